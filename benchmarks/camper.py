"""A player of Fortify who builds a loop of forts, and stays on it for as long as it safely can.

People find this plan in their first few games. No shipped network was trained against it.
"""

import networkx as nx
import numpy as np

import dicefort
from dicefort.agents.base import ScoringAgent

LOYALTY = 0.25  # The reward, by the heuristic's values, that it gives up to stay on its loop.


class Camper(ScoringAgent):
    def __init__(self, game):
        super().__init__(game, seed=0)
        self.judge = dicefort.load_agent("heuristic", game).evaluator
        graph = nx.Graph(dict(enumerate(map(list, game.board.neighbours))))
        loops = nx.minimum_cycle_basis(graph)
        # A short loop is soon built, and one with few ways in is hard to attack.
        self.loop = min(loops, key=lambda loop: (2 * len(loop) + nx.cut_size(graph, loop), loop))

    def scores(self, states):
        nodes, observations = self.game.num_nodes, self.game.observations(states)
        is_home = observations[:, self.loop].any(axis=1)  # It begins with the mover's counter.
        bonus = np.zeros((len(states), self.game.num_actions))
        bonus[:, self.loop] = LOYALTY
        bonus[is_home, nodes:] = LOYALTY  # Neutralising and fortifying both stay put.
        return self.judge.score_actions(states) + bonus
