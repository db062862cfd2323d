"""Exporting a network to ONNX, with a JSON file that says how to read it."""

import io
import json
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from dicefort.agents.base import Agent, softmax
from dicefort.agents.formats import onnx_agent as names
from dicefort.agents.formats.headers import METADATA_KEY, Header
from dicefort.agents.formats.onnx_policy import Policy, moves_in_tensors, network_of
from dicefort.agents.levels import LevelAgent, described_levels, expert_of, lapse_rate, level_of
from dicefort.agents.networks.fortify.graph import GraphNetwork
from dicefort.agents.networks.fortify.graph_arrays import graph_network_inputs
from dicefort.agents.networks.fortify.graph_tensors import GraphPolicy
from dicefort.agents.networks.sparse import SparseNetwork
from dicefort.agents.networks.sparse_tensors import SparseLayers, reads_observations
from dicefort.agents.networks.torch_networks import TorchNetwork
from dicefort.agents.samples import sample_positions
from dicefort.agents.specs import load_agent
from dicefort.envs.core.built_in import BUILT_IN
from dicefort.envs.core.game import Game
from dicefort.support.checks import import_extra
from dicefort.support.errors import InputError
from dicefort.support.outputs import Output

OPSET = 17
DESCRIPTION_VERSION = 2
_CHECKED_POSITIONS, _CHECKED_MOVES = 64, 256
_TOLERANCE = 1e-3
# Besides the first, which counts games, the axes of a graph network's model that have no one size.
_GRAPH_AXES = {
    "node_inputs": ["nodes"],
    "lines": ["lines"],
    "counters": ["sides", "nodes"],
    "side_mask": ["sides"],
    names.SIDE_VALUES: ["actions", "sides"],
    **{
        name: ["actions"]
        for name in ("effects", names.ACTION_MASK, names.PROBABILITIES, names.VALUES)
    },
}


def export_onnx(
    agent: object,
    path: str | os.PathLike[str],
    game: Game | str | None = None,
    *,
    force: bool = False,
) -> None:
    """Write a network agent to `path` as an ONNX model. This needs the `onnx` extra.

    `agent` is anything that `load_agent` takes, if it plays a network. `game` is a `Game` or a
    name, which you may leave out if the agent was made for one. A description of the model is
    written beside it, with ".json" added to the name.

    The model takes "observation" and "action_mask", or for a graph network what
    `graph_network_inputs` gives. It returns "probabilities" and "values", each of shape
    (states, num_actions).

    Without `force`, it replaces only files that an export wrote and that are unchanged.
    """
    output = Output("export", force)
    output.check(*onnx_paths(path))
    output.write(onnx_files(load_agent(agent, game), Path(path)))


def onnx_paths(path: str | os.PathLike[str]) -> tuple[Path, Path]:
    """The model's, and its description's."""
    return Path(path), Path(f"{Path(path)}.json")


def onnx_files(player: Agent, path: Path) -> dict[Path, bytes]:
    contents = onnx_model(player, path), _description(player).encode()
    return dict(zip(onnx_paths(path), contents, strict=True))


def plays_any_board(player: Agent) -> bool:
    """Whether its model is for every board and seating."""
    return isinstance(expert_of(player).network, GraphNetwork)


def _value_kind(player: Agent) -> str:
    return names.REWARD if player.values_moves else names.LOG_PROBABILITY


def onnx_model(player: Agent, path: Path) -> bytes:
    """The content of the ONNX file for `path`, checked against the agent."""
    onnx = import_extra("onnx", "onnx")
    network, example = _exportable(player), player.game.batch(2)
    if isinstance(network, GraphNetwork):
        arrays = graph_network_inputs(player.game, example.states)
        inputs = {name: torch.from_numpy(array) for name, array in arrays.items()}
        outputs = [names.PROBABILITIES, names.VALUES, *[names.SIDE_VALUES] * player.values_moves]
        traced = _trace(GraphPolicy(player, network), inputs, outputs, _GRAPH_AXES)
    elif isinstance(network, SparseNetwork) and not reads_observations(network):
        if player.game.name in BUILT_IN:  # Nobody else could work its features out.
            raise InputError(
                f"agent {player.name!r} cannot be exported to ONNX: only the engine finds a sparse "
                f"network's features in {player.game}. Use dicefort serve, or train an mlp"
            )
        slots = torch.zeros(2, network.features.most)
        inputs = {names.FEATURES: slots.long(), names.WEIGHTS: slots}
        traced = _trace(SparseLayers(network), inputs, [names.OUTPUTS], {})
    else:
        masks = torch.from_numpy(example.masks)
        masks = masks * (masks.cumsum(1) <= 2)  # Every move of a large board would take gigabytes.
        inputs = {
            names.OBSERVATION: torch.from_numpy(example.observations),
            names.ACTION_MASK: masks,
        }
        traced = _trace(Policy(player, network), inputs, [names.PROBABILITIES, names.VALUES], {})
    model = onnx.load_from_string(traced)
    if isinstance(network, GraphNetwork):
        # Tracing drops unused inputs, but every such model should take the same ones.
        kept = {each.name for each in model.graph.input}
        for name in (name for name in arrays if name not in kept):
            kind = onnx.helper.np_dtype_to_tensor_dtype(arrays[name].dtype)
            axes = ["games", *_GRAPH_AXES.get(name, [])]
            model.graph.input.append(onnx.helper.make_tensor_value_info(name, kind, axes))
    header = Header.of(network, 0).model_copy(update={"format_version": names.FORMAT_VERSION})
    metadata = {
        METADATA_KEY: header.model_dump_json(),
        names.VALUE_KIND: _value_kind(player),
        names.LEVEL: level_of(player),
        names.TEMPERATURE: str(float(expert_of(player).temperature)),
    }
    onnx.helper.set_model_props(model, metadata)
    content: bytes = model.SerializeToString()
    _check_copy(expert_of(player), path, content)
    return content


def _exportable(player: Agent) -> SparseNetwork | TorchNetwork | GraphNetwork:
    expert, refusal = expert_of(player), f"agent {player.name!r} cannot be exported to ONNX"
    if isinstance(expert.network, GraphNetwork):
        return expert.network
    if (network := network_of(player)) is None:
        raise InputError(
            f"{refusal}: it is not a plain network of a kind that has that form, such as a sparse, "
            "graph or mlp run or checkpoint, pretrained, a torch module, or a MaskablePPO model "
            "with a plain MlpPolicy on the box layout, the default feature extractor, "
            "no code of its own and no normalised observations. It can still be evaluated and "
            "served"
        )
    if isinstance(player, LevelAgent) and moves_in_tensors(player.game) is None:
        raise InputError(
            f"{refusal}: this level needs the engine to try each move. Export it without the "
            "level, since the JSON file beside the model has every level"
        )
    return network


def _trace(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    axes: Mapping[str, list[str]],
) -> bytes:
    traced = io.BytesIO()
    for part in module.modules():
        # A buffer that is not persistent is written out at each use: 100 MB for a large board.
        for name, buffer in list(part.named_buffers(recurse=False)):
            part.register_buffer(name, buffer)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Tracing is deprecated, but ten times as quick.
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            traced,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={
                name: dict(enumerate(["games", *axes.get(name, [])]))
                for name in [*inputs, *outputs]
            },
            opset_version=OPSET,
            dynamo=False,
        )
    return traced.getvalue()


def _check_copy(player: Agent, path: Path, content: bytes) -> None:
    """A trace follows one path through a user's module, and may miss the others."""
    game = player.game
    states = sample_positions(game, _CHECKED_POSITIONS)[::-1]
    states = states[np.argsort(game.masks(states).sum(1) > _CHECKED_MOVES, kind="stable")]
    states = states[: max(3, (game.masks(states).sum(1).cumsum() <= _CHECKED_MOVES).sum())]
    problem = f"agent {player.name!r} cannot be exported to ONNX, since a trace of its network"
    try:
        copied = softmax(names.OnnxFile(path, content).agent(game, 0, 0.0).scores(states), 1.0)
    except Exception as error:  # onnxruntime's errors have no common base.
        raise InputError(f"{problem} fails: {error}") from error
    if np.abs(copied - softmax(player.scores(states), 1.0)).max() > _TOLERANCE:
        raise InputError(f"{problem} plays differently. Does its code branch on its input?")


def _description(player: Agent) -> str:
    game = player.game
    board = None if "boards" in game.options else getattr(game, "board", None)
    fields = {
        "format_version": DESCRIPTION_VERSION,
        "game": game.name,
        "options": game.options,
        "any_board": plays_any_board(player),
        "observation_version": game.observation_version,
        "observation_size": game.observation_size,
        "nodes": getattr(board, "nodes", []),
        "lines": getattr(board, "edges", []),
        "actions": [game.describe(action) for action in range(game.num_actions)],
        names.VALUE_KIND: _value_kind(player),
        "levels": described_levels(),
        "lapse_rate": lapse_rate(game),
        names.LEVEL: level_of(player),
        names.TEMPERATURE: float(expert_of(player).temperature),
    }
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in fields.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"
