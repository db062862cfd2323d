"""What a network tells the search about new decisions."""

from typing import Any

import numpy as np

from dicefort.agents.external import FunctionAgent
from dicefort.agents.levels import expert_of, has_values
from dicefort.agents.policy_value import PolicyValueAgent
from dicefort.agents.specs import load_agent, load_evaluator
from dicefort.agents.values import CheckedEvaluator
from dicefort.envs.core.game import Game
from dicefort.envs.core.tree import Moves
from dicefort.support.arrays import Doubles


class Guide:
    """From a spec, agent, evaluator, torch module, or `f(observations, masks)`."""

    def __init__(self, network: Any, game: Game) -> None:
        self.agent: Any = expert_of(load_agent(network, game))
        if isinstance(self.agent, FunctionAgent):  # Here it gives logits and values, not actions.
            self.agent = PolicyValueAgent(self.agent.function, game)
        self.evaluator = CheckedEvaluator(load_evaluator(self.agent, game)[0])
        self.has_move_values = has_values(self.agent) or not hasattr(self.agent, "scores")
        """If not, it has a policy, and each move starts from the value of its state."""

    def estimate(self, moves: Moves) -> tuple[Doubles, Doubles]:
        """Each move's logit, and each seat's total reward as (moves, seats)."""
        if self.has_move_values:
            return np.zeros(len(moves)), self.evaluator.move_values(moves)
        if isinstance(self.agent, PolicyValueAgent):
            logits, values = self.agent.logits_and_values(moves)
        else:
            logits = self.agent.scores(moves.states)[moves.parents, moves.actions]
            values = self.evaluator.values(moves.states)
        return logits, values.take(moves.parents, axis=0)
