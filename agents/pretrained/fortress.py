"""Which network plays each variant of Fortress. Loaded dice are played as fair ones."""

from dicefort.envs.fortress.game import Fortress


def network_name(game: Fortress) -> str:
    return "fortress" if game.num_players == 2 else "fortress-any-seating"
