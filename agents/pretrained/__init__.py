"""The networks that ship with dicefort."""

from pathlib import Path

from dicefort.agents.base import Agent
from dicefort.agents.spec_syntax import Spec
from dicefort.envs.core.game import Game
from dicefort.support.errors import InputError

FOLDER = Path(__file__).parent
NEWEST_VERSION = 2


def first_shipped(version: int, *names: str) -> Path | None:
    paths = (FOLDER / f"v{version}" / f"{name}.safetensors" for name in names)
    return next((path for path in paths if path.exists()), None)


def has_pretrained(game: Game) -> bool:
    shipped = game.hooks.pretrained
    return bool(shipped and shipped.weights(game, NEWEST_VERSION))


def build(spec: Spec, game: Game, seed: int | None) -> Agent:
    spec.allow_only("temperature", "version")
    temperature = spec.number("temperature", 0.0)
    version = spec.integer("version", NEWEST_VERSION, 1, NEWEST_VERSION)
    shipped = game.hooks.pretrained
    if shipped is None or (path := shipped.weights(game, version)) is None:
        which = f" in version {version}" * (version < NEWEST_VERSION)
        raise InputError(
            f"there is no pretrained agent for {game}{which}: use expectimax, or make one with "
            "dicefort train"
        )

    from dicefort.agents.formats.checkpoints import read_checkpoint

    agent = read_checkpoint(path, game, stand_in=True).agent(seed, temperature)
    agent.frozen_levels = shipped.first_levels if version == 1 else None
    return agent
