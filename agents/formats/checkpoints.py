"""A checkpoint: one safetensors file, with a `Header` as its metadata. Nothing is pickled."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike
from safetensors.numpy import load_file, save

from dicefort.agents.formats.headers import METADATA_KEY, Header, read_header
from dicefort.agents.formats.runs import CHECKPOINTS, RunFolder, is_run_folder
from dicefort.agents.networks.kinds import AnyNetwork
from dicefort.agents.networks.sparse import SparseNetwork, array_shapes, features_of
from dicefort.envs.core.game import Game
from dicefort.support.errors import InputError
from dicefort.support.files import write_atomically

if TYPE_CHECKING:
    from dicefort.agents.networks.base import Network

Arrays = dict[str, np.ndarray]

# Most of a sparse network's features never occur, so only the rows that are not 0 are stored.
_FIRST_LAYER, _STORED_ROWS = "layer0.weight", "layer0.rows"

# After 50,000 steps with two to four players, TD's error was at most 0.11, and PPO's at least 0.18.
_MOST_BELLMAN_ERROR = 0.125


def write_checkpoint(
    network: AnyNetwork, path: str | os.PathLike[str], steps: int, dtype: DTypeLike = np.float32
) -> None:
    """For a folder of our own, such as a run's."""
    write_atomically(path, checkpoint_content(network, path, steps, dtype))


def checkpoint_content(
    network: AnyNetwork, path: str | os.PathLike[str], steps: int, dtype: DTypeLike = np.float32
) -> bytes:
    """`dtype` is that of a sparse network's first layer, which is nearly all of it."""
    arrays: Arrays = network.arrays()
    if isinstance(network, SparseNetwork):
        rows = np.flatnonzero(arrays[_FIRST_LAYER].any(axis=1)).astype(np.int32)
        arrays |= {_FIRST_LAYER: arrays[_FIRST_LAYER][rows].astype(dtype), _STORED_ROWS: rows}
    _check_finite(arrays, f"the network for {path}")
    metadata = {METADATA_KEY: Header.of(network, steps).model_dump_json()}
    packed = {name: array.copy(order="C") for name, array in arrays.items()}
    return save(packed, metadata)


def read_checkpoint(
    path: Path, game: Game | None = None, *, stand_in: bool = False, trust: bool = False
) -> AnyNetwork:
    """The stored network, if it plays `game`; or as a `stand_in`, if only its sizes fit."""
    header = read_header(path)
    game = game or header.own_game(path)
    if not (stand_in or (header.network.any_board and header.own_game(path).name == game.name)):
        header.check_plays(game, path)
    if header.network.imports_code and not trust:
        raise InputError(
            f"the network of {path} is {header.network.kind}, and importing it can run any code. "
            "If you trust it, add :trust=true to the spec"
        )
    try:
        arrays = load_file(path)
    except (TypeError, KeyError) as error:
        raise InputError(f"{path} holds numbers of a type that is not read: {error}") from None
    _check_finite(arrays, str(path))
    if header.features_version is not None:
        return _read_sparse(header, game, arrays, path)
    network = _read_torch(header, game, arrays, path)
    if header.network.kind == "walk" and header.dicefort_version.startswith("0.1."):
        # Only shipped networks stand in, and TD trained those.
        has_values = stand_in or _learnt_values(network, header, path)
        network.has_values = network.values_every_seat = has_values
    return network


def _read_sparse(header: Header, game: Game, arrays: Arrays, path: Path) -> SparseNetwork:
    own_game = header.own_game(path) if header.network.any_board else game
    features = features_of(own_game, header.network, header.has_policy)
    header.check_features(features, path)
    rows = arrays.pop(_STORED_ROWS, np.zeros(()))
    if rows.ndim != 1 or rows.dtype.kind != "i" or ((rows < 0) | (rows >= features.size)).any():
        raise InputError(f"the weights in {path} do not fit the game's features")
    outputs = game.num_actions + game.num_players if header.has_policy else 1
    _check_fit(array_shapes(len(rows), header.network.hidden, outputs), arrays, path)
    network = SparseNetwork(header.network, own_game, header.has_policy)
    for name, view in network.arrays().items():
        view[rows if name == _FIRST_LAYER else ...] = arrays[name]
    return network.for_game(game)


def _read_torch(header: Header, game: Game, arrays: Arrays, path: Path) -> "Network":
    import torch

    from dicefort.agents.networks.torch_kinds import make_network

    shape, has_critic = header.network, any(name.startswith("critic.") for name in arrays)
    own_game = header.own_game(path) if has_critic else game
    if not shape.imports_code:
        with torch.device("meta"):  # There it takes no memory, whatever size the header claims.
            wanted = make_network(shape, own_game, header.values_every_seat, has_critic)
        _check_fit({name: each.shape for name, each in wanted.state_dict().items()}, arrays, path)
    network = make_network(shape, own_game, header.values_every_seat, has_critic)
    _check_fit({name: each.shape for name, each in network.arrays().items()}, arrays, path)
    network.load_arrays(arrays)
    return network.for_game(game)


def _learnt_values(network: "Network", header: Header, path: Path) -> bool:
    """Version 0.1 stored PPO's logits just as it did TD's values, so the file does not say.

    Its run does. Away from that, outputs count as values if they fit the Bellman equation.
    """
    folder = path.absolute().parent
    folder = folder.parent if folder.name == CHECKPOINTS else folder
    if is_run_folder(folder):
        return RunFolder(folder).recipe.get("algorithm") != "ppo"
    from dicefort.agents.networks.fortify.walk import bellman_error

    return bellman_error(network.for_game(header.own_game(path))) < _MOST_BELLMAN_ERROR


def _check_fit(shapes: Mapping[str, tuple[int, ...]], arrays: Arrays, path: Path) -> None:
    for name in sorted({*shapes, *arrays}):
        if name not in shapes or name not in arrays or shapes[name] != arrays[name].shape:
            raise InputError(f"the weights in {path} do not fit the network it describes: {name}")


def _check_finite(arrays: Arrays, owner: str) -> None:
    for name, array in arrays.items():
        with np.errstate(over="ignore"):
            if not np.isfinite(array.astype(np.float32, copy=False)).all():
                raise InputError(f"{owner} has NaN or infinite weights in {name}")
