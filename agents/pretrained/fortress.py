"""Which network plays each variant of Fortress. Loaded dice are played as fair ones."""

from pathlib import Path

from dicefort.agents.pretrained import first_shipped
from dicefort.envs.core.hooks import Pretrained
from dicefort.envs.fortress.game import Fortress


def _weights(game: Fortress, version: int) -> Path | None:
    name = "fortress" if game.num_players == 2 else f"fortress-{game.num_players}p"
    if version == 1:
        return first_shipped(version, name + "-money" * game.gambling)
    return first_shipped(version, name, "fortress-any-seating")


PRETRAINED = Pretrained(_weights, {"easy": 0.3, "medium": 0.12, "hard": 0.05})
