"""The networks that ship with dicefort. A version has only the files that it added or replaced."""

from collections.abc import Iterable
from pathlib import Path

from dicefort.agents.base import Agent
from dicefort.agents.spec_syntax import Spec
from dicefort.envs.core.game import Game
from dicefort.support.errors import InputError

FOLDER = Path(__file__).parent
OLDEST_VERSION, NEWEST_VERSION = 2, 3


def weights_for(spec: Spec, game: Game) -> Path | None:
    """The checkpoint that a `pretrained` spec plays this variant with, if there is one."""
    if spec.options.get("version") == "1":
        raise InputError(
            "version 1 of pretrained has been removed: leave the version out for the strongest, "
            "or give version=2 for one that will not change"
        )
    version = spec.integer("version", NEWEST_VERSION, OLDEST_VERSION, NEWEST_VERSION)
    if not game.hooks.pretrained:
        return None
    name = f"{game.hooks.pretrained(game)}.safetensors"
    paths = (FOLDER / f"v{each}" / name for each in range(version, OLDEST_VERSION - 1, -1))
    return next(filter(Path.exists, paths))


def follows_newest(spec: Spec) -> bool:
    """Whether it is `pretrained`, or a search over it, with no version."""
    return "pretrained" in (spec.target, spec.options.get("net")) and "version" not in spec.options


def upgraded_weights(games: Iterable[Game]) -> list[str]:
    """The files that the newest version plays these games with, in place of the oldest's."""
    paths = filter(None, (weights_for(Spec("pretrained", {}), game) for game in games))
    names = {path.relative_to(FOLDER).as_posix() for path in paths}
    return sorted(name for name in names if not name.startswith(f"v{OLDEST_VERSION}/"))


def has_pretrained(game: Game) -> bool:
    return game.hooks.pretrained is not None


def build(spec: Spec, game: Game, seed: int | None) -> Agent:
    spec.allow_only("temperature", "version")
    temperature = spec.number("temperature", 0.0)
    if (path := weights_for(spec, game)) is None:
        raise InputError(
            f"there is no pretrained agent for {game}: use expectimax, or make one with "
            "dicefort train"
        )

    from dicefort.agents.formats.checkpoints import read_checkpoint

    return read_checkpoint(path, game, stand_in=True).agent(seed, temperature)
