"""The benchmark suite: a fixed list of tasks. Any change to one is a new `SUITE_VERSION`."""

from dataclasses import dataclass

from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import game_with, named_game
from dicefort.envs.fortify.variants import UNSEEN_TRAINING_SEEDS, unseen_board
from dicefort.support.checks import one_of

SUITE_VERSION = 1
DEFAULT_GAMES = 4000

_UNSEEN = "fortify-unseen"
_UNSEEN_TEST_SEEDS = range(9100, 9104)

# name: (step budget, reference, what it tests)
_SUITE = {
    "fortress": (2_000_000, "perfect", "solved, and mostly luck"),
    "fortress-money": (2_000_000, "perfect", "solved, with rewards that vary in size"),
    "fortress-3p": (2_000_000, "heuristic", "three players, one loser"),
    "fortress-3p-money": (2_000_000, "heuristic", "three players; a survivor can lose money"),
    "fortress-loaded": (2_000_000, "heuristic", "dice with a hidden bias"),
    "fortify-petersen": (2_000_000, "perfect", "solved, on 10 nodes"),
    "fortify": (5_000_000, "heuristic", "sparse rewards, on the default map"),
    "fortify-4p": (5_000_000, "heuristic", "four players, with eliminations"),
    "fortify-teams": (5_000_000, "heuristic", "two against two"),
    "fortify-realm": (10_000_000, "heuristic", "long games, on 48 nodes"),
    _UNSEEN: (10_000_000, "heuristic", "trained on 16 boards, scored on 4 others"),
}
TASK_NAMES = tuple(_SUITE)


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
    about: str = ""


def suite_task(name: str) -> Task:
    steps, reference, about = _SUITE[one_of("task", name, _SUITE)]
    if name == _UNSEEN:
        training, test = _on_boards(UNSEEN_TRAINING_SEEDS), _on_boards(_UNSEEN_TEST_SEEDS)
    else:
        training = test = (named_game(name),)
    return Task(name, training, test, steps, reference, about=about)


def _on_boards(seeds: range) -> tuple[Game, ...]:
    return tuple(game_with(_UNSEEN, {"board": unseen_board(seed)}) for seed in seeds)
