"""The JSON metadata of checkpoints and exported models: what was trained, and for which game."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

import dicefort
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.networks.trainable import TrainableNetwork
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import stored_game
from dicefort.support.checks import check_format_version
from dicefort.support.errors import InputError

FORMAT_VERSION = 2
"""Version 2 adds sparse networks, users' modules, and a critic beside a walk network."""
METADATA_KEY = "dicefort"


class Header(BaseModel):
    format_version: int
    dicefort_version: str
    game: str
    options: dict[str, Any]
    """As `make_game` takes them, the board included."""
    observation_version: int
    network: NetworkShape
    values_every_seat: bool
    steps: int
    features_version: int | None = None
    """Of a compiled network's features; None for a torch network."""
    has_policy: bool = True

    @classmethod
    def of(cls, network: TrainableNetwork, steps: int) -> "Header":
        game = network.game
        return cls(
            format_version=FORMAT_VERSION,
            dicefort_version=dicefort.__version__,
            game=game.name,
            options=game.options,
            observation_version=game.observation_version,
            network=network.shape,
            values_every_seat=network.values_every_seat,
            steps=steps,
            features_version=network.features_version,
            has_policy=network.has_policy,
        )

    @classmethod
    def parse(
        cls, metadata: dict[str, str] | None, path: Path, newest: int = FORMAT_VERSION
    ) -> "Header":
        if not metadata or METADATA_KEY not in metadata:
            raise InputError(f"{path} was not made by dicefort: it lacks dicefort's metadata")
        try:
            fields = json.loads(metadata[METADATA_KEY])
            version = fields["format_version"]
        except (ValueError, TypeError, KeyError, RecursionError):
            raise InputError(f"the metadata of {path} is damaged") from None
        check_format_version(str(path), version, newest)
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"]))
            raise InputError(
                f"the metadata of {path} is wrong: {place}: {problem['msg']}"
            ) from None

    def own_game(self, path: Path) -> Game:
        try:
            game = stored_game(self.game, self.options)
        except InputError as error:
            raise InputError(f"cannot make the game of {path}: {error}") from None
        if game.observation_version != self.observation_version:
            raise InputError(
                f"{path} reads version {self.observation_version} of the observation, "
                f"but {game.name} gives version {game.observation_version}"
            )
        return game

    def check_features(self, version: int | None, path: Path) -> None:
        if version != self.features_version:
            raise InputError(
                f"{path} reads version {self.features_version} of the features, "
                f"but {self.game} gives version {version}"
            )

    def check_plays(self, game: Game, path: Path) -> None:
        own = self.own_game(path)
        if own == game:
            return
        alike = ", whose board or options differ" if str(own) == str(game) else ""
        raise InputError(f"{path} was trained for {own}, so it cannot play {game}{alike}")


def read_header(path: Path) -> Header:
    """The header of a checkpoint, read without torch."""
    try:
        with safe_open(path, "numpy") as file:
            return Header.parse(file.metadata(), path)
    except SafetensorError as error:
        raise InputError(
            f"{path} is not a checkpoint, or is truncated or damaged: {error}"
        ) from None
