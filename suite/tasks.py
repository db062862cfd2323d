"""The benchmark suite: fixed tasks, in three sets. Any change to a task is a new version."""

import functools
from dataclasses import dataclass, field
from typing import NamedTuple

from dicefort.envs.boards import load_board
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import VARIANTS, game_with, named_game
from dicefort.envs.fortify.variants import MAPS, UNSEEN_TRAINING_SEEDS, unseen_board
from dicefort.support.checks import one_of
from dicefort.support.errors import InputError
from dicefort.support.jobs.keys import OPTIONAL

SUITE_VERSION = 2
DEFAULT_GAMES = 4000
MODEL_CALLS_PER_STEP = 10
TRAINING_OPPONENT = "heuristic"

_UNSEEN = "fortify-unseen"
_UNSEEN_TEST_SEEDS, _UNSEEN_VALIDATION_SEEDS = range(9100, 9104), range(9200, 9204)
_PRETRAINED = "pretrained:version=2"
_MOST_TRAINING_BOARDS_SCORED = 32


class Definition(NamedTuple):
    """A task's numbers. Its training game is the variant that has its name."""

    steps: int
    reference: str
    games: int
    random_reward: float
    best_response: float | None = None


TASKS = {
    "fortress": Definition(2_000_000, "perfect", 10_000, -0.724),
    "fortress-money": Definition(2_000_000, "perfect", 10_000, -0.576),
    "fortress-loaded": Definition(2_000_000, _PRETRAINED, 200_000, -0.569),
    "fortify-petersen": Definition(2_000_000, "perfect", 4000, -0.954),
    "fortify": Definition(4_000_000, _PRETRAINED, 1000, -1.0),
    "fortify-4p": Definition(4_000_000, _PRETRAINED, 1000, -0.333),
    "fortify-teams": Definition(4_000_000, _PRETRAINED, 800, -1.0),
    _UNSEEN: Definition(2_000_000, _PRETRAINED, 2000, -1.0),
}
"""The default set."""
_EXACT = {
    "exact-gem": Definition(30_000, "heuristic", 4000, -0.612907831, 0.041944004),
    "exact-prism": Definition(40_000, "heuristic", 4000, -0.49156426, 0.111512216),
    "exact-spindle": Definition(60_000, "heuristic", 4000, -0.900746793, 0.212949191),
    "exact-grid": Definition(100_000, "heuristic", 16_000, -0.733327195, 0.037617065),
}
_MAPS = dict.fromkeys(
    ["maps-1", "maps-8", "maps-64", "maps-512", "maps-larger"],
    Definition(200_000, "perfect", 4800, -0.928),
)
SETS = {"default": TASKS, "exact": _EXACT, "maps": _MAPS}
DEFINITIONS = TASKS | _EXACT | _MAPS


@dataclass(frozen=True)
class Task:
    """Learn for `steps` steps on `training_games`, then play `reference` on `test_games`.

    The evaluation's `games` are shared equally between the test games.
    """

    name: str
    training_games: tuple[Game, ...]
    test_games: tuple[Game, ...]
    steps: int
    reference: str
    games: int = DEFAULT_GAMES
    random_reward: float | None = None
    """The zero of the scale, if that is part of the task. Otherwise it is measured."""
    validation_games: tuple[Game, ...] = ()
    """They stand in for `test_games` until the exam, so that tuning cannot fit those."""
    best_response: float | None = field(default=None, metadata=OPTIONAL)
    """What a best response earns against `reference`. With it, the task is to find that response:
    the reference is also the opponent in training."""

    @property
    def model_budget(self) -> int:
        return self.steps * MODEL_CALLS_PER_STEP

    def share_spent(self, steps: int, model_calls: int) -> float:
        """Of the budget of steps or that of model calls, whichever is more."""
        return max(steps / self.steps, model_calls / self.model_budget)

    @property
    def fixed_opponent(self) -> str | None:
        return None if self.best_response is None else self.reference

    @property
    def best_reward(self) -> float | None:
        """The most that any agent can expect against the reference, if that is known."""
        return 0.0 if self.reference == "perfect" else self.best_response

    def regret_of(self, reward: float) -> float | None:
        return None if self.best_reward is None else self.best_reward - reward

    @property
    def training_boards(self) -> int | None:
        """How many its game draws from, if it is examined on others: a test of generalisation."""
        boards = self.training_games[0].options.get("boards")
        return len(boards) if boards and self.test_games != self.training_games else None

    def seen_game(self) -> Game:
        """Where such a task has its training score. Each board may have to be solved.

        It keeps a largest board, so that observations and actions are padded as in training.
        """
        (game,) = self.training_games
        boards = game.options["boards"]
        largest = max(boards, key=lambda board: len(load_board(board).nodes))
        scored = boards[:_MOST_TRAINING_BOARDS_SCORED]
        return game_with(game, {"boards": scored if largest in scored else [*scored, largest]})


def check_suite_version(wanted: object) -> None:
    if wanted == 1:
        raise InputError(
            "version 1 of the suite has been removed, since it counted steps unfairly: leave out "
            "suite_version to run today's suite. `dicefort report FOLDER` still opens old results"
        )
    if wanted != SUITE_VERSION:
        raise InputError(
            f"this is for version {wanted!r} of the suite, but this dicefort has version "
            f"{SUITE_VERSION}"
        )


def suite_task(name: str) -> Task:
    if isinstance(name, str) and name in SETS:
        raise InputError(f"{name} is a set of tasks; name one of them: {', '.join(SETS[name])}")
    if isinstance(name, str) and name in VARIANTS and name not in DEFINITIONS:
        raise InputError(
            f"{name} is a game, but no task of the suite. Give make_task the Game itself; or in a "
            f'sweep\'s tasks, make it one of your own: {{ name = "{name}", game = "{name}" }}'
        )
    steps, reference, games, zero, best = DEFINITIONS[one_of("task", name, DEFINITIONS)]
    training, test, validation = _games_of(name)
    return Task(name, training, test, steps, reference, games, zero, validation, best)


@functools.cache
def _games_of(name: str) -> list[tuple[Game, ...]]:
    """For training, the exam and validation."""
    if name == _UNSEEN:  # A game for each board, so that observations do not show the lines.
        return [
            tuple(game_with(name, {"board": unseen_board(seed)}) for seed in seeds)
            for seeds in (UNSEEN_TRAINING_SEEDS, _UNSEEN_TEST_SEEDS, _UNSEEN_VALIDATION_SEEDS)
        ]
    game = named_game(name)
    if name not in _MAPS:
        return [(game,), (game,), ()]
    held_out = (game_with(game, {"boards": MAPS[part]}) for part in ("test", "validation"))
    return [(game,), *((each,) for each in held_out)]
