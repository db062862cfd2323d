"""The benchmark suite: fixed lists of tasks. Any change to one is a new version."""

from dataclasses import dataclass, replace
from typing import Any

from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import game_with, named_game
from dicefort.envs.fortify.variants import UNSEEN_TRAINING_SEEDS, unseen_board
from dicefort.support.checks import one_of, whole_number

NEWEST_VERSION = 2
DEFAULT_GAMES = 4000
MODEL_CALLS_PER_STEP = 10

_UNSEEN = "fortify-unseen"
_UNSEEN_TEST_SEEDS, _UNSEEN_VALIDATION_SEEDS = range(9100, 9104), range(9200, 9204)
_PRETRAINED = "pretrained:version=2"

# The fields of each `Task`, from `steps` on.
_SUITES: dict[int, dict[str, tuple[Any, ...]]] = {
    1: {
        "fortress": (2_000_000, "perfect"),
        "fortress-money": (2_000_000, "perfect"),
        "fortress-3p": (2_000_000, "heuristic"),
        "fortress-3p-money": (2_000_000, "heuristic"),
        "fortress-loaded": (2_000_000, "heuristic"),
        "fortify-petersen": (2_000_000, "perfect"),
        "fortify": (5_000_000, "heuristic"),
        "fortify-4p": (5_000_000, "heuristic"),
        "fortify-teams": (5_000_000, "heuristic"),
        "fortify-realm": (10_000_000, "heuristic"),
        _UNSEEN: (10_000_000, "heuristic"),
    },
    2: {
        "fortress": (2_000_000, "perfect", 10_000, -0.724),
        "fortress-money": (2_000_000, "perfect", 10_000, -0.576),
        "fortress-loaded": (2_000_000, _PRETRAINED, 200_000, -0.569),
        "fortify-petersen": (2_000_000, "perfect", 4000, -0.954),
        "fortify": (4_000_000, _PRETRAINED, 1000, -1.0),
        "fortify-4p": (4_000_000, _PRETRAINED, 1000, -0.333),
        "fortify-teams": (4_000_000, _PRETRAINED, 800, -1.0),
        _UNSEEN: (2_000_000, _PRETRAINED, 2000, -1.0),
    },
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
    version: int = 1
    validation_games: tuple[Game, ...] = ()
    """They stand in for `test_games` until the exam, so that tuning cannot fit those."""

    @property
    def model_budget(self) -> int | None:
        return self.steps * MODEL_CALLS_PER_STEP if self.version > 1 else None

    def share_spent(self, steps: int, model_calls: int) -> float:
        """Of the budget of steps or that of model calls, whichever is more."""
        return max(steps / self.steps, model_calls / self.model_budget if self.model_budget else 0)


def task_names(version: int) -> list[str]:
    return list(_SUITES[whole_number("suite_version", version, 1, NEWEST_VERSION)])


def suite_task(name: str, version: int = 1) -> Task:
    one_of(f"task of suite version {version}:", name, task_names(version))
    if name == _UNSEEN:
        training, test = _on_boards(UNSEEN_TRAINING_SEEDS), _on_boards(_UNSEEN_TEST_SEEDS)
    else:
        training = test = (named_game(name),)
    validation = _on_boards(_UNSEEN_VALIDATION_SEEDS) if name == _UNSEEN and version > 1 else ()
    task = Task(name, training, test, *_SUITES[version][name])
    return replace(task, version=version, validation_games=validation)


def _on_boards(seeds: range) -> tuple[Game, ...]:
    return tuple(game_with(_UNSEEN, {"board": unseen_board(seed)}) for seed in seeds)
