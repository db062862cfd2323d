"""Levels of difficulty, for any agent that has values or a policy.

`expert` is the agent itself. A lower level takes any immediate win, and otherwise samples a softmax
of `move_scores`, so it makes many small mistakes and few gross ones.
"""

import copy
import functools
import hashlib
from typing import NamedTuple

import numpy as np

from dicefort.agents.base import Agent, ScoringAgent, softmax
from dicefort.agents.calibration import STRENGTHS, Score, calibrate, sample_positions
from dicefort.agents.solvers.cache import Tables, cached_tables
from dicefort.agents.values import Evaluator, GreedyAgent
from dicefort.agents.wins import immediate_wins, only_wins
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.checks import one_of
from dicefort.support.errors import InputError

EXPERT = "expert"
LEVELS = (*STRENGTHS, EXPERT)
LEAST_LOG_CHANCE = -100.0

# Raise it whenever calibration would give other temperatures, so that stored ones are left behind.
_METHOD_VERSION = 5
_FINGERPRINT_POSITIONS = 48


class LevelAgent(ScoringAgent):
    """An agent, `expert`, at a lower level: it samples a softmax of `score(states)`."""

    def __init__(
        self, expert: Agent, level: str, score: Score, temperature: float, seed: int | None
    ) -> None:
        super().__init__(expert.game, seed, temperature)
        self.expert, self.level, self._score = expert, level, score
        self.name = f"{expert.name}:level={level}"
        self.evaluator, self.values_moves = expert.evaluator, expert.values_moves

    def scores(self, states: Ints) -> Doubles:
        return self._score(states)


class RankedMove(NamedTuple):
    action: int
    value: float
    """The mover's expected reward; or from a policy, the move's probability, and 1 for a win."""
    wins: bool


def expert_of(agent: Agent) -> Agent:
    return agent.expert if isinstance(agent, LevelAgent) else agent


def level_of(agent: Agent) -> str:
    return agent.level if isinstance(agent, LevelAgent) else EXPERT


def move_scores(agent: Agent, states: Ints) -> Doubles:
    """(states, actions): values to the mover if the agent has them, or else its policy's logits."""
    agent = expert_of(agent)
    if agent.values_moves and agent.evaluator:
        return agent.evaluator.score_actions(states)
    logits = agent.scores(states)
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
    if agent.values_moves:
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
    if not agent.ranks_moves:
        raise InputError(f"agent {agent.name!r} has neither values nor a policy, so has no levels")
    if agent.temperature:  # Levels lead up to its best play.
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
    if one_of("level", level, LEVELS) == EXPERT:
        return agent
    if agent.frozen_levels and agent.evaluator:
        score = agent.evaluator.score_actions
        return LevelAgent(agent, level, score, agent.frozen_levels[level], seed)
    score_with_wins = functools.partial(_scores_with_wins, agent)
    return LevelAgent(agent, level, score_with_wins, temperatures(agent)[level], seed)


def _scores_with_wins(agent: Agent, states: Ints) -> Doubles:
    return only_wins(agent.game, states, move_scores(agent, states))
