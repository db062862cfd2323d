"""Which network plays each variant of Fortify: its own if it has one, or the one for any board."""

from pathlib import Path

from dicefort.agents.pretrained import first_shipped
from dicefort.envs.core.hooks import Pretrained
from dicefort.envs.core.registry import named_game
from dicefort.envs.fortify.game import Fortify

_WITH_OWN_NETWORKS = ("fortify", "fortify-petersen", "fortify-4p", "fortify-teams")


def _weights(game: Fortify, version: int) -> Path | None:
    if version == 1 and (game.draws_board or game.sudden_death is not None):
        return None  # Its networks read one board's lines, and no ruins.
    own = [name for name in _WITH_OWN_NETWORKS if named_game(name) == game]
    return first_shipped(version, *own, "fortify-any-board")


PRETRAINED = Pretrained(_weights, {"easy": 0.1, "medium": 0.05, "hard": 0.028})
