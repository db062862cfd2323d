"""What a network tells the search about new decisions."""

from typing import Any

import numpy as np

from dicefort.agents.external import CheckedEvaluator, UsersAgent
from dicefort.agents.levels import expert_of
from dicefort.agents.networks.functions import FunctionNetwork
from dicefort.agents.specs import load_agent, load_evaluator
from dicefort.envs.core.game import Game
from dicefort.envs.core.tree import Moves
from dicefort.support.arrays import Doubles


class Guide:
    """From a spec, agent, evaluator, torch module, or `f(observations, masks)`."""

    def __init__(self, network: Any, game: Game) -> None:
        agent = expert_of(load_agent(network, game))
        if isinstance(agent, UsersAgent) and agent.is_function:  # Here it gives logits and values.
            agent = FunctionNetwork(agent.inner, game, agent.name).agent()
        self.evaluator = CheckedEvaluator(load_evaluator(agent, game)[0])
        self.network = agent.network if agent.network and agent.network.has_policy else None
        self.has_move_values = self.network is None
        """If not, it has a policy, and each move starts from the value of its state."""

    def estimate(self, moves: Moves) -> tuple[Doubles, Doubles]:
        """Each move's logit, and each seat's total reward as (moves, seats)."""
        if self.network is None:
            return np.zeros(len(moves)), self.evaluator.move_values(moves)
        logits, values = self.network.logits_and_values(moves.states)
        return logits[moves.parents, moves.actions], values.take(moves.parents, axis=0)
