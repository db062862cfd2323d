"""The suite's evaluation protocol, and the scale on which `random` is 0 and the reference 1."""

import inspect
import math
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from dicefort.agents.specs import load_agent
from dicefort.envs.core.game import Game
from dicefort.evaluation.harness import evaluate
from dicefort.suite.tasks import Task

# Far from the seeds that people train with, so that no agent is scored on dice it has seen.
_FIRST_TEST_SEED = 1 << 40
_RANDOM_GAMES_PER_GAME = 4
_FEWEST_RANDOM_GAMES = 1000


@dataclass(frozen=True)
class Measurement:
    reward: float
    """The mean against the reference; with the luck taken out where the game is solved."""
    margin: float
    """Half the width of its 95% interval."""
    win_rate: float
    games: int
    truncated: int


def measure(learned: object, task: Task, seed: int) -> Measurement:
    """How an algorithm's result does against the task's reference, on its test games."""
    count, is_solved = len(task.test_games), task.reference == "perfect"
    results = []
    for index, game in enumerate(task.test_games):
        agent = player_of(learned, game, seed)
        dice = _FIRST_TEST_SEED + seed * count + index
        share = math.ceil(task.games / count)
        results.append(evaluate(agent, game, task.reference, share, dice, luck=is_solved))
    intervals = [each.adjusted_interval or each.interval for each in results]
    return Measurement(
        reward=fmean(
            each.mean_reward if each.adjusted_reward is None else each.adjusted_reward
            for each in results
        ),
        margin=math.hypot(*((high - low) / 2 for low, high in intervals)) / count,
        win_rate=fmean(each.win_rate for each in results),
        games=sum(each.games for each in results),
        truncated=sum(each.truncated for each in results),
    )


def random_reward(task: Task) -> float:
    """The zero of the task's scale. It takes more games than a run, since every score shares it."""
    games = max(task.games * _RANDOM_GAMES_PER_GAME, _FEWEST_RANDOM_GAMES)
    found = measure("random", replace(task, games=games), seed=0)
    if found.reward + found.margin >= 0:
        raise ValueError(
            f"the reference of {task.name}, {task.reference}, is not clearly better than random "
            f"(which gets {found.reward:+.3f} against it), so it gives no scale for scores"
        )
    return found.reward


def score_of(reward: float, zero: float) -> float:
    """Against itself the reference expects exactly 0: seats rotate, and rewards sum to zero."""
    return 1 - reward / zero


def player_of(learned: Any, game: Game, seed: int) -> object:
    """An algorithm's result as a player of `game`, which may be on a board it never saw."""
    if learned is None:
        raise ValueError("the algorithm returned None, not an agent")
    if _is_factory(learned):
        return load_agent(learned(game, seed), game, seed)
    own = getattr(learned, "game", None)
    if own != game and hasattr(learned, "for_game"):
        return learned.for_game(game)
    if isinstance(own, Game) and own != game:
        raise ValueError(
            f"the algorithm's agent plays only {own}, but is scored on {game}: return a "
            "factory(game, seed), or an agent with a for_game(game) method"
        )
    return learned


def _is_factory(learned: Any) -> bool:
    """`factory(game, seed)` and `f(observations, masks)` differ only in their names."""
    try:
        return next(iter(inspect.signature(learned).parameters), None) == "game"
    except (TypeError, ValueError):
        return False
