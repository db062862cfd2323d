"""The benchmark suite: a fixed list of tasks. Any change to it is a new version."""

from dataclasses import dataclass

from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import VARIANTS, game_with, named_game
from dicefort.envs.fortify.variants import UNSEEN_TRAINING_SEEDS, unseen_board
from dicefort.support.checks import one_of
from dicefort.support.errors import InputError

SUITE_VERSION = 2
DEFAULT_GAMES = 4000
MODEL_CALLS_PER_STEP = 10

_UNSEEN = "fortify-unseen"
_UNSEEN_TEST_SEEDS, _UNSEEN_VALIDATION_SEEDS = range(9100, 9104), range(9200, 9204)
_PRETRAINED = "pretrained:version=2"

# The fields of each `Task`, from `steps` on.
TASKS: dict[str, tuple[int, str, int, float]] = {
    "fortress": (2_000_000, "perfect", 10_000, -0.724),
    "fortress-money": (2_000_000, "perfect", 10_000, -0.576),
    "fortress-loaded": (2_000_000, _PRETRAINED, 200_000, -0.569),
    "fortify-petersen": (2_000_000, "perfect", 4000, -0.954),
    "fortify": (4_000_000, _PRETRAINED, 1000, -1.0),
    "fortify-4p": (4_000_000, _PRETRAINED, 1000, -0.333),
    "fortify-teams": (4_000_000, _PRETRAINED, 800, -1.0),
    _UNSEEN: (2_000_000, _PRETRAINED, 2000, -1.0),
}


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

    @property
    def model_budget(self) -> int:
        return self.steps * MODEL_CALLS_PER_STEP

    def share_spent(self, steps: int, model_calls: int) -> float:
        """Of the budget of steps or that of model calls, whichever is more."""
        return max(steps / self.steps, model_calls / self.model_budget)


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
    if isinstance(name, str) and name in VARIANTS and name not in TASKS:
        raise InputError(
            f"{name} is a game, but no task of the suite. In a sweep's tasks, make it one of your "
            f'own: {{ name = "{name}", game = "{name}" }}'
        )
    if one_of("task", name, TASKS) == _UNSEEN:
        seeds = UNSEEN_TRAINING_SEEDS, _UNSEEN_TEST_SEEDS, _UNSEEN_VALIDATION_SEEDS
        training, test, validation = map(_on_boards, seeds)
        return Task(name, training, test, *TASKS[name], validation)
    games = (named_game(name),)
    return Task(name, games, games, *TASKS[name])


def _on_boards(seeds: range) -> tuple[Game, ...]:
    return tuple(game_with(_UNSEEN, {"board": unseen_board(seed)}) for seed in seeds)
