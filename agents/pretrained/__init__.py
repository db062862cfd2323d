"""The networks that ship with dicefort, and their levels of difficulty."""

from pathlib import Path

from dicefort.agents.base import Agent
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.values import GreedyAgent
from dicefort.envs.core.game import Game

FOLDER = Path(__file__).parent
NEWEST_VERSION = 2
LEVELS = ("easy", "medium", "hard", "expert")


def first_shipped(version: int, *names: str) -> Path | None:
    paths = (FOLDER / f"v{version}" / f"{name}.safetensors" for name in names)
    return next((path for path in paths if path.exists()), None)


def has_pretrained(game: Game) -> bool:
    shipped = game.hooks.pretrained
    return bool(shipped and shipped.weights(game, NEWEST_VERSION))


def build(spec: Spec, game: Game, seed: int | None) -> Agent:
    spec.allow_only("level", "temperature", "version")
    level, temperature = spec.choice("level", "expert", LEVELS), spec.number("temperature", 0.0)
    version = spec.integer("version", NEWEST_VERSION, 1, NEWEST_VERSION)
    if level != "expert" and temperature:
        raise ValueError("a level sets how carelessly pretrained plays, so it takes no temperature")
    shipped = game.hooks.pretrained
    if shipped is None or (path := shipped.weights(game, version)) is None:
        which = f" in version {version}" * (version < NEWEST_VERSION)
        raise ValueError(
            f"there is no pretrained agent for {game}{which}: use expectimax, or make one with "
            "dicefort train"
        )

    from dicefort.agents.formats.checkpoints import read_checkpoint

    network = read_checkpoint(path, game, stand_in=True)
    if level == "expert":
        return network.agent(seed, temperature)
    return GreedyAgent(network.evaluator(), seed, shipped.carelessness[level])
