"""Which network plays each variant of Fortify: its own if it has one, or the one for any board."""

from dicefort.envs.core.registry import named_game
from dicefort.envs.fortify.game import Fortify

_WITH_OWN_NETWORKS = ("fortify", "fortify-petersen", "fortify-4p", "fortify-teams")


def network_name(game: Fortify) -> str:
    own = (name for name in _WITH_OWN_NETWORKS if named_game(name) == game)
    return next(own, "fortify-any-board")
