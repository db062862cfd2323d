"""The suite's evaluation protocol, and the scale on which `random` is 0 and the reference 1."""

import inspect
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from dicefort.agents.external import own_game
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.specs import load_agent
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import AgentError
from dicefort.evaluation.harness import evaluate
from dicefort.suite.exact import play_exactly
from dicefort.suite.tasks import Task
from dicefort.support.errors import InputError

# Far from the seeds that people train with, so that no agent is scored on dice it has seen.
_FIRST_VALIDATION_SEED, _FIRST_EXAM_SEED = 2 << 40, 3 << 40
_RANDOM_GAMES_PER_GAME = 4
_FEWEST_RANDOM_GAMES = 1000
_ROUNDING = 1e-6
# The shortfall, as a share of random's, below which the scale turns from logarithmic to linear.
# Where the game is solved the noise shrinks with it; against any other reference it does not.
_SOLVED_RESOLUTION, _RESOLUTION = 0.001, 0.05


@dataclass(frozen=True)
class Measurement:
    """How an agent did on a task, against the agent that the task measures it by.

    - `reward` is its mean reward in a game, which is what is scored. `margin` is half the width of
      the 95% interval of that, and `luck_adjusted` says whether luck was taken out of it.
    - `raw_reward` and `win_rate` never have luck taken out.
    - `games` counts the games, and `truncated` those that reached the turn limit.
    - `regret` is how much less `reward` is than the best possible. It is None if that is unknown.
    - `bias` is the mean of the agent's value estimates less the optimal values, and `error` is the
      root mean square of those differences. They are None unless the task has a fixed opponent and
      the agent has values.
    """

    reward: float
    margin: float
    luck_adjusted: bool
    raw_reward: float
    win_rate: float
    games: int
    truncated: int
    regret: float | None = None
    bias: float | None = None
    error: float | None = None


def measure(
    learned: object, task: Task, seed: int, exam: bool = False, *, for_curve: bool = False
) -> Measurement:
    """How an algorithm's result does against the task's reference.

    With `for_curve`, a regret that would be slow to work out exactly is sampled.
    """
    games = task.test_games if exam else task.validation_games or task.test_games
    first_dice = _FIRST_EXAM_SEED if exam else _FIRST_VALIDATION_SEED
    if task.best_response is None:
        found = _against_reference(learned, task, games, seed, first_dice)
    else:
        agent = player_of(learned, games[0], seed)
        found = Measurement(**play_exactly(agent, task, first_dice + seed, for_curve))
    return replace(found, regret=task.regret_of(found.reward))


def measure_on_seen_boards(learned: object, task: Task, seed: int) -> float | None:
    """The reward on its training boards, if the task is a test of generalisation."""
    if not task.training_boards:
        return None
    return measure(learned, replace(task, validation_games=(task.seen_game(),)), seed).reward


def _against_reference(
    learned: object, task: Task, games: tuple[Game, ...], seed: int, first_dice: int
) -> Measurement:
    count, results = len(games), []
    for index, game in enumerate(games):
        agent = player_of(learned, game, seed)
        dice, share = first_dice + seed * count + index, math.ceil(task.games / count)
        with _explaining_size(task, game):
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


@contextmanager
def _explaining_size(task: Task, game: Game) -> Iterator[None]:
    try:
        yield
    except AgentError as error:
        if game.observation_size in (each.observation_size for each in task.training_games):
            raise
        raise AgentError(
            f"{error}. {task.name} is examined on boards of another size: return a "
            "factory(game, seed) whose agents play any size, or list the task in cannot_play"
        ) from error


def _luck_by(task: Task, game: Game) -> object:
    if not game.fair_dice:
        return task.reference == "perfect"
    is_good_judge = Spec.parse(task.reference).target in ("perfect", "pretrained")
    return task.reference if is_good_judge else True


def random_reward(task: Task) -> float:
    """The zero of the task's scale. It takes more games than a run, since every score shares it."""
    if task.random_reward is not None:
        return task.random_reward
    games = max(task.games * _RANDOM_GAMES_PER_GAME, _FEWEST_RANDOM_GAMES)
    found = measure("random", replace(task, games=games), seed=0)
    if found.reward + found.margin + _ROUNDING >= (task.best_reward or 0):
        top = "the best response to " * bool(task.fixed_opponent) + task.reference
        raise InputError(
            f"the reference of {task.name}, {top}, is not clearly better than random "
            f"(which gets {found.reward:+.3f} against it), so it gives no scale for scores"
        )
    return found.reward


def score_of(reward: float, zero: float, task: Task) -> float:
    """1 is the best reward, if that is known. Otherwise it is the reference's against itself, which
    is exactly 0: seats rotate, and rewards sum to zero.

    The shortfall is on a log scale. `asinh` carries that through 0, to agents that win.
    """
    top = task.best_reward or 0
    shortfall = (top - reward) / (top - zero)
    resolution = _RESOLUTION if task.best_reward is None else _SOLVED_RESOLUTION
    return 1 - math.asinh(shortfall / resolution) / math.asinh(1 / resolution)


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
