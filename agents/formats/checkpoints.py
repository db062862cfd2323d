"""A checkpoint: one safetensors file, with a `Header` as its metadata. Nothing is pickled."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike
from safetensors.numpy import load_file, save

from dicefort.agents.formats.headers import METADATA_KEY, Header, read_header
from dicefort.agents.formats.runs import CHECKPOINTS, RunFolder, is_run_folder
from dicefort.agents.networks.kinds import network_class
from dicefort.agents.networks.trainable import Arrays, Stored, TrainableNetwork
from dicefort.envs.core.game import Game
from dicefort.support.errors import InputError
from dicefort.support.files import write_atomically

# After 50,000 steps with two to four players, TD's error was at most 0.11, and PPO's at least 0.18.
_MOST_BELLMAN_ERROR = 0.125


def write_checkpoint(
    network: TrainableNetwork,
    path: str | os.PathLike[str],
    steps: int,
    dtype: DTypeLike = np.float32,
) -> None:
    """For a folder of our own, such as a run's."""
    write_atomically(path, checkpoint_content(network, path, steps, dtype))


def checkpoint_content(
    network: TrainableNetwork,
    path: str | os.PathLike[str],
    steps: int,
    dtype: DTypeLike = np.float32,
) -> bytes:
    arrays = network.stored_arrays(dtype)
    _check_finite(arrays, f"the network for {path}")
    metadata = {METADATA_KEY: Header.of(network, steps).model_dump_json()}
    packed = {name: array.copy(order="C") for name, array in arrays.items()}
    return save(packed, metadata)


def read_checkpoint(
    path: Path, game: Game | None = None, *, stand_in: bool = False, trust: bool = False
) -> TrainableNetwork:
    """The stored network, if it plays `game`; or as a `stand_in`, if only its sizes fit."""
    header = read_header(path)
    shape, own = header.network, header.own_game(path)
    kind, game = network_class(shape, may_compile=header.features_version is not None), game or own
    is_moved = game != own and kind.plays_variant(shape, own, game)
    if not (stand_in or is_moved):
        header.check_plays(game, path)
    if shape.imports_code and not trust:
        raise InputError(
            f"the network of {path} is {shape.kind}, and importing it can run any code. "
            "If you trust it, add :trust=true to the spec"
        )
    try:
        arrays = load_file(path)
    except (TypeError, KeyError) as error:
        raise InputError(f"{path} holds numbers of a type that is not read: {error}") from None
    _check_finite(arrays, str(path))
    stored = Stored(path, arrays, header.has_policy, header.values_every_seat)
    if shape.kind == "walk" and header.dicefort_version.startswith("0.1."):
        stored = stored._replace(values_every_seat=_learnt_values(header, stored))
    network = kind.restore(shape, own if is_moved else game, stored)
    header.check_features(network.features_version, path)
    return network.for_game(game)


def _learnt_values(header: Header, stored: Stored) -> bool:
    """Version 0.1 stored a walk's logits from PPO just as it did values, so the file does not say.

    Its run does. Away from that, outputs count as values if they fit the Bellman equation.
    """
    folder = stored.path.absolute().parent
    folder = folder.parent if folder.name == CHECKPOINTS else folder
    if is_run_folder(folder):
        return RunFolder(folder).recipe.get("algorithm") != "ppo"
    from dicefort.agents.formats.first_networks import WalkNetwork, bellman_error

    as_values = stored._replace(values_every_seat=True)
    network = WalkNetwork.restore(header.network, header.own_game(stored.path), as_values)
    return bellman_error(network) < _MOST_BELLMAN_ERROR


def _check_finite(arrays: Arrays, owner: str) -> None:
    for name, array in arrays.items():
        with np.errstate(over="ignore"):
            if not np.isfinite(array.astype(np.float32, copy=False)).all():
                raise InputError(f"{owner} has NaN or infinite weights in {name}")
