"""A checkpoint: one safetensors file, with a `Header` as its metadata. Nothing is pickled."""

import os
from pathlib import Path

import torch
from safetensors.torch import load_file, save

from dicefort.agents.formats.headers import METADATA_KEY, Header, read_header
from dicefort.agents.networks.agent import make_network
from dicefort.agents.networks.base import Network
from dicefort.envs.core.game import Game
from dicefort.support.files import write_atomically


def header_of(network: Network, steps: int) -> Header:
    return Header.of(network.game, network.shape, network.values_every_seat, steps)


def write_checkpoint(network: Network, path: str | os.PathLike[str], steps: int) -> None:
    weights = {name: each.cpu().contiguous() for name, each in network.state_dict().items()}
    _check_finite(weights, f"the network for {path}")
    metadata = {METADATA_KEY: header_of(network, steps).model_dump_json()}
    write_atomically(path, save(weights, metadata))


def read_checkpoint(path: Path, game: Game, *, stand_in: bool = False) -> Network:
    """The stored network, if it plays `game`; or as a `stand_in`, if only its sizes fit."""
    header = read_header(path)
    if not (stand_in or (header.network.any_board and header.own_game(path).name == game.name)):
        header.check_plays(game, path)
    weights = load_file(path)
    # A network on the meta device takes no memory, whatever size the header claims.
    with torch.device("meta"):
        wanted = make_network(header.network, game, header.values_every_seat).state_dict()
    for name in sorted({*wanted, *weights}):
        if name not in wanted or name not in weights or wanted[name].shape != weights[name].shape:
            raise ValueError(f"the weights in {path} do not fit the network it describes: {name}")
    _check_finite(weights, str(path))
    with torch.random.fork_rng(devices=[]):
        network = make_network(header.network, game, header.values_every_seat)
    network.load_state_dict(weights)
    return network


def _check_finite(weights: dict[str, torch.Tensor], owner: str) -> None:
    for name, tensor in weights.items():
        if not tensor.float().isfinite().all():
            raise ValueError(f"{owner} has NaN or infinite weights in {name}")
