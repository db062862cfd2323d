"""The suite's evaluation protocol, and the scale on which `random` is 0 and the reference 1."""

import inspect
import math
import sys
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from dicefort.agents.external import own_game
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.specs import load_agent
from dicefort.envs.core.game import Game
from dicefort.evaluation.harness import evaluate
from dicefort.suite.tasks import Task
from dicefort.support.errors import InputError

# Far from the seeds that people train with, so that no agent is scored on dice it has seen.
_FIRST_VALIDATION_SEED, _FIRST_EXAM_SEED = 2 << 40, 3 << 40
_RANDOM_GAMES_PER_GAME = 4
_FEWEST_RANDOM_GAMES = 1000
# The gap, as a share of random's, below which the scale turns from logarithmic to linear. Against
# `perfect` the noise shrinks with the gap; against any other reference it does not.
_SOLVED_RESOLUTION, _RESOLUTION = 0.001, 0.05


@dataclass(frozen=True)
class Measurement:
    reward: float
    """The mean against the reference, which is what is scored."""
    margin: float
    """Half the width of its 95% interval."""
    luck_adjusted: bool
    """Whether the luck is taken out of `reward`. It never is of the next two."""
    raw_reward: float
    win_rate: float
    games: int
    truncated: int


def measure(learned: object, task: Task, seed: int, exam: bool = False) -> Measurement:
    """How an algorithm's result does against the task's reference."""
    games = task.test_games if exam else task.validation_games or task.test_games
    count, results = len(games), []
    for index, game in enumerate(games):
        agent = player_of(learned, game, seed)
        dice = (_FIRST_EXAM_SEED if exam else _FIRST_VALIDATION_SEED) + seed * count + index
        share = math.ceil(task.games / count)
        results.append(evaluate(agent, game, task.reference, share, dice, _luck_by(task, game)))
    intervals = [each.adjusted_interval or each.interval for each in results]
    return Measurement(
        reward=fmean(
            each.mean_reward if each.adjusted_reward is None else each.adjusted_reward
            for each in results
        ),
        margin=math.hypot(*((high - low) / 2 for low, high in intervals)) / count,
        luck_adjusted=results[0].adjusted_reward is not None,
        raw_reward=fmean(each.mean_reward for each in results),
        win_rate=fmean(each.win_rate for each in results),
        games=sum(each.games for each in results),
        truncated=sum(each.truncated for each in results),
    )


def _luck_by(task: Task, game: Game) -> object:
    if not game.fair_dice:
        return task.reference == "perfect"
    return task.reference if Spec.parse(task.reference).target == "pretrained" else True


def random_reward(task: Task) -> float:
    """The zero of the task's scale. It takes more games than a run, since every score shares it."""
    if task.random_reward is not None:
        return task.random_reward
    games = max(task.games * _RANDOM_GAMES_PER_GAME, _FEWEST_RANDOM_GAMES)
    found = measure("random", replace(task, games=games), seed=0)
    if found.reward + found.margin >= 0:
        raise InputError(
            f"the reference of {task.name}, {task.reference}, is not clearly better than random "
            f"(which gets {found.reward:+.3f} against it), so it gives no scale for scores"
        )
    return found.reward


def score_of(reward: float, zero: float, task: Task) -> float:
    """Against itself the reference expects exactly 0: seats rotate, and rewards sum to zero.

    The gap is on a log scale. `asinh` carries that through 0, to agents that win.
    """
    gap = reward / zero
    resolution = _SOLVED_RESOLUTION if task.reference == "perfect" else _RESOLUTION
    return 1 - math.asinh(gap / resolution) / math.asinh(1 / resolution)


def player_of(learned: Any, game: Game, seed: int) -> object:
    """An algorithm's result as a player of `game`, which may be on a board it never saw."""
    if learned is None:
        raise InputError("the algorithm returned None, not an agent")
    if _is_factory(learned):
        return load_agent(_on_any_board(learned(game, seed), game, seed), game, seed)
    own = own_game(learned)
    if own != game and hasattr(learned, "for_game"):
        return learned.for_game(game)
    if own is not None and own != game:
        raise InputError(
            f"the algorithm's agent plays only {own}, but must play {game}: return a "
            "factory(game, seed), or an agent with a for_game(game) method"
        )
    return _on_any_board(learned, game, seed)


def _on_any_board(learned: object, game: Game, seed: int) -> object:
    """Outside the suite, a MaskablePPO model is refused on a board that it did not learn on."""
    library = sys.modules.get("sb3_contrib")
    if library is None or not isinstance(learned, library.MaskablePPO):
        return learned
    from dicefort.agents.formats.sb3_models import adopt_model

    return adopt_model(learned, game, seed, any_variant=True)


def _is_factory(learned: Any) -> bool:
    """`factory(game, seed)` and `f(observations, masks)` differ only in their names."""
    try:
        return next(iter(inspect.signature(learned).parameters), None) == "game"
    except (TypeError, ValueError):
        return False
