"""Levels of difficulty, for any agent that has values or a policy.

`expert` is the agent itself. A lower level takes any immediate win, and otherwise samples a softmax
of `move_scores`, so it makes many small mistakes and few gross ones.
"""

import copy
import hashlib
from typing import NamedTuple

import numpy as np

from dicefort.agents.base import Agent, RandomAgent, ScoringAgent, softmax
from dicefort.agents.calibration import SHARES, calibrate, sample_positions
from dicefort.agents.solvers.cache import Tables, cached_tables
from dicefort.agents.values import Evaluator, GreedyAgent
from dicefort.agents.wins import immediate_wins, only_wins
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.checks import one_of
from dicefort.support.errors import InputError

EXPERT = "expert"
LEVELS = (*SHARES, EXPERT)
LEAST_LOG_CHANCE = -100.0

# Raise it whenever calibration would give other temperatures, so that stored ones are left behind.
_METHOD_VERSION = 5
_FINGERPRINT_POSITIONS = 48


class LevelAgent(ScoringAgent):
    """An agent, `expert`, at a lower level. One with `frozen_levels` plays them as released."""

    def __init__(self, expert: Agent, level: str, seed: int | None) -> None:
        self._frozen = getattr(expert, "frozen_levels", None)
        super().__init__(expert.game, seed, (self._frozen or temperatures(expert))[level])
        self.expert, self.level = expert, level
        self.name = f"{expert.name}:level={level}"
        self.evaluator: Evaluator | None = getattr(expert, "evaluator", None)

    def scores(self, states: Ints) -> Doubles:
        if self._frozen and self.evaluator:
            return self.evaluator.score_actions(states)
        return only_wins(self.game, states, move_scores(self.expert, states))


class RankedMove(NamedTuple):
    action: int
    value: float
    """The mover's expected reward; or from a policy, the move's probability, and 1 for a win."""
    wins: bool


def expert_of(agent: Agent) -> Agent:
    return agent.expert if isinstance(agent, LevelAgent) else agent


def has_values(agent: Agent) -> bool:
    """Whether it chooses by the values of moves. A critic beside a policy does not count."""
    agent = expert_of(agent)
    judging = getattr(type(getattr(agent, "evaluator", None)), "move_values", Evaluator.move_values)
    return isinstance(agent, GreedyAgent) or judging is not Evaluator.move_values


def has_levels(agent: Agent) -> bool:
    """Whether it has values or a policy, and not only a choice."""
    inner = getattr(agent, "inner", None)
    if inner is not None and not isinstance(agent, ScoringAgent):
        return callable(getattr(inner, "policy", None))
    has_policy = type(agent).probabilities not in (Agent.probabilities, RandomAgent.probabilities)
    return has_policy or has_values(agent)


def move_scores(agent: Agent, states: Ints) -> Doubles:
    """(states, actions): values to the mover if the agent has them, or else its policy's logits."""
    agent = expert_of(agent)
    if has_values(agent):
        evaluator: Evaluator = agent.evaluator  # type: ignore[attr-defined]
        return evaluator.score_actions(states)
    with np.errstate(divide="ignore"):
        is_scoring = isinstance(agent, ScoringAgent)
        logits = agent.scores(states) if is_scoring else np.log(agent.probabilities(states))  # type: ignore[attr-defined]
    is_legal = agent.game.masks(states).view(np.bool_)
    logits = logits - np.where(is_legal, logits, -np.inf).max(axis=1, keepdims=True)
    return np.where(is_legal, np.maximum(logits, LEAST_LOG_CHANCE), -np.inf)


def ranked_moves(source: Agent | Evaluator, state: State) -> list[RankedMove]:
    """A decision's legal moves, best first. No estimate comes before, or exceeds, a real win."""
    agent = GreedyAgent(source) if isinstance(source, Evaluator) else source
    game = agent.game
    if game.check_state(state).is_over:
        raise InputError("the game is over, so there is nothing to choose")
    moves = Moves(game, game.hide(state.array[None].copy()))
    scores, wins = move_scores(agent, moves.states)[:, moves.actions], immediate_wins(moves)
    if has_values(agent):
        values = np.where(wins, game.returns(moves.afterstates)[:, state.to_move], scores[0])
        values[~wins] = np.minimum(values[~wins], values[wins].min(initial=np.inf))
    else:
        values = np.where(wins, 1.0, softmax(scores, 1.0)[0])
    order = np.lexsort((-scores[0], -values, ~wins))
    return [RankedMove(int(moves.actions[i]), float(values[i]), bool(wins[i])) for i in order]


def temperatures(agent: Agent) -> dict[str, float]:
    """Each level's, in the units of `move_scores`; 0 for `expert`. Found once, and then cached.

    The cache knows an agent by its scores in fixed positions, wherever its weights are kept.
    """
    agent = expert_of(agent)
    if not has_levels(agent):
        raise InputError(f"agent {agent.name!r} has neither values nor a policy, so has no levels")
    if isinstance(agent, ScoringAgent) and agent.temperature:  # Levels lead up to its best play.
        agent = copy.copy(agent)
        agent.temperature = 0.0
    scores = move_scores(agent, sample_positions(agent.game, _FINGERPRINT_POSITIONS))
    digest = hashlib.sha256(agent.game.identity.encode() + scores.astype("<f4").tobytes())

    def build() -> Tables:
        return {"temperatures": calibrate(agent, lambda states: move_scores(agent, states))}

    found = cached_tables(f"levels/{digest.hexdigest()[:20]}", str(_METHOD_VERSION), build)
    return dict(zip(LEVELS, [*found["temperatures"].tolist(), 0.0], strict=True))


def at_level(agent: Agent, level: str, seed: int | None = 0) -> Agent:
    agent = expert_of(agent)
    return agent if one_of("level", level, LEVELS) == EXPERT else LevelAgent(agent, level, seed)
