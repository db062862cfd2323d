"""What a network or an evaluator tells the search about new decisions."""

from typing import NamedTuple

import numpy as np

from dicefort.agents.external import CheckedEvaluator, UsersAgent
from dicefort.agents.heuristics import HeuristicEvaluator
from dicefort.agents.levels import expert_of
from dicefort.agents.networks.base import Network, NetworkValues
from dicefort.agents.networks.functions import FunctionNetwork
from dicefort.agents.specs import load_agent, load_evaluator
from dicefort.agents.values import Evaluator
from dicefort.envs.core.game import Game
from dicefort.envs.core.hooks import Heuristic
from dicefort.envs.core.tree import Moves
from dicefort.support.arrays import Doubles


class Guide(NamedTuple):
    evaluator: Evaluator
    network: Network | None
    """What gives a policy and values, or None if the evaluator values the moves."""
    heuristic: Heuristic | None
    """The evaluator's compiled rule, if it has one."""
    before_roll: bool
    """Whether a move's value is its own, rather than a mean of the values of its outcomes."""
    may_put_off_wins: bool


class Estimates(NamedTuple):
    """Values are total rewards. A table that the search has no use for has no columns."""

    logits: Doubles
    """One for each move."""
    move_values: Doubles
    """(moves, seats)."""
    values: Doubles
    """(states, seats)."""


def load_guide(source: object, game: Game) -> Guide:
    """From a spec, agent, evaluator, torch module, or `f(observations, masks)`."""
    network = None
    if not isinstance(source, Evaluator):
        source = agent = expert_of(load_agent(source, game))
        if isinstance(agent, UsersAgent) and agent.is_function:  # Here it gives logits and values.
            source = agent = FunctionNetwork(agent.inner, game, agent.name).agent()
        network = agent.network if agent.network and agent.network.has_policy else None
    evaluator = load_evaluator(source, game)[0]
    if type(evaluator) is HeuristicEvaluator:
        return Guide(evaluator, None, evaluator.heuristic, evaluator.heuristic.before_roll, True)
    checked = evaluator if isinstance(evaluator, CheckedEvaluator) else CheckedEvaluator(evaluator)
    is_critic = isinstance(evaluator, NetworkValues) and evaluator.network.has_policy
    before_roll = checked.before_roll and not is_critic
    return Guide(checked, network, None, before_roll, evaluator.may_put_off_wins)


def estimate(guide: Guide, moves: Moves) -> Estimates:
    unused = np.empty((0, 0))
    if guide.network:
        logits, values = guide.network.logits_and_values(moves.states)
        return Estimates(logits[moves.parents, moves.actions], unused, values)
    values = unused if guide.before_roll else guide.evaluator.values(moves.states)
    return Estimates(np.zeros(len(moves)), guide.evaluator.move_values(moves), values)
