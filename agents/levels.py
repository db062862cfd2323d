"""Levels of difficulty, for any agent that has values or a policy.

`expert` is the agent itself. A lower level takes any immediate win, and otherwise samples a softmax
of `move_scores`. It is nearly greedy, except in a *lapse*, when the temperature follows the spread
of the position's scores. So the scores' units do not matter, and most mistakes are small. Lapses
are rarer where games are long, so that a whole game has about as many on any map.

The web export's agent.js and formats/onnx_policy.py repeat the rule.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dicefort.agents.base import Agent, ScoringAgent, softmax
from dicefort.agents.values import Evaluator, GreedyAgent
from dicefort.agents.wins import immediate_wins, only_wins
from dicefort.envs.core.game import Game
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.checks import one_of
from dicefort.support.errors import InputError

Score = Callable[[Ints], Doubles]

EXPERT = "expert"
RELATIVE_TEMPERATURES = {"easy": 14.0, "medium": 5.5, "hard": 2.6}
"""In a lapse. The unit is the mean of the moves' gaps to the best, divided by their number."""
LEVELS = (*RELATIVE_TEMPERATURES, EXPERT)
LEAST_TEMPERATURE = 0.002
"""Far above rounding errors, so that every runtime treats equal moves alike."""
LEAST_LOG_CHANCE = -100.0

_SHORT_GAME = 13  # Turns. In a game no longer than this, every move is a lapse.


class LevelAgent(ScoringAgent):
    """An agent, `expert`, at a lower level. `score` gives the logarithms of its policy."""

    def __init__(self, expert: Agent, level: str, score: Score, seed: int | None) -> None:
        super().__init__(expert.game, seed, temperature=1.0)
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


def lapse_rate(game: Game) -> float:
    """The share of a lower level's moves that are lapses."""
    horizon = game.hooks.horizon
    return _SHORT_GAME / max(horizon(game), _SHORT_GAME) if horizon else 1.0


def level_probabilities(scores: Doubles, relative_temperature: float, rate: float) -> Doubles:
    """From (states, actions) scores, which are -inf for the moves that must not be played."""
    is_allowed = scores > -np.inf
    gaps = scores.max(axis=1, keepdims=True) - scores
    unit = gaps.sum(axis=1, keepdims=True, where=is_allowed) / is_allowed.sum(axis=1)[:, None] ** 2
    in_lapse = softmax(-gaps / (LEAST_TEMPERATURE + relative_temperature * unit), 1.0)
    return rate * in_lapse + (1 - rate) * softmax(scores, LEAST_TEMPERATURE)


def described_levels() -> dict[str, dict[str, float]]:
    """As exports store them. A bare number would be taken for their first format's temperature."""
    return {
        level: {"relative_temperature": RELATIVE_TEMPERATURES.get(level, 0.0)} for level in LEVELS
    }


def at_level(agent: Agent, level: str, seed: int | None = 0) -> Agent:
    agent = expert_of(agent)
    if one_of("level", level, LEVELS) == EXPERT:
        return agent
    if not agent.ranks_moves:
        raise InputError(f"agent {agent.name!r} has neither values nor a policy, so has no levels")
    rule = RELATIVE_TEMPERATURES[level], lapse_rate(agent.game)
    return LevelAgent(agent, level, functools.partial(_log_probabilities, agent, *rule), seed)


def _log_probabilities(
    agent: Agent, relative_temperature: float, rate: float, states: Ints
) -> Doubles:
    scores = only_wins(agent.game, states, move_scores(agent, states))
    with np.errstate(divide="ignore"):
        logarithms: Doubles = np.log(level_probabilities(scores, relative_temperature, rate))
    return logarithms
