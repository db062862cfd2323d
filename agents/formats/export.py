"""Exporting a network to ONNX, with a JSON file that says how to read it."""

import copy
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
from dicefort.agents.calibration import sample_positions
from dicefort.agents.formats import onnx_agent as names
from dicefort.agents.formats.headers import METADATA_KEY, Header
from dicefort.agents.levels import LevelAgent, has_values, temperatures
from dicefort.agents.networks.base import ILLEGAL_LOGIT, NetworkAgent
from dicefort.agents.networks.shapes import REWARD_PER_LOGIT
from dicefort.agents.networks.sparse import SparseAgent, SparseNetwork
from dicefort.agents.networks.sparse_tensors import SparseLayers, SparsePolicy, reads_observations
from dicefort.agents.specs import load_agent
from dicefort.envs.core.game import Game
from dicefort.support.checks import import_extra
from dicefort.support.errors import InputError
from dicefort.support.files import write_atomically

OPSET = 17
DESCRIPTION_VERSION = 1
_CHECKED_POSITIONS, _CHECKED_MOVES = 64, 256
_TOLERANCE = 1e-3


class _Policy(nn.Module):
    def __init__(self, network: nn.Module, temperature: float, gives_rewards: bool) -> None:
        super().__init__()
        self.network, self.temperature, self.gives_rewards = network, temperature, gives_rewards

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        is_legal = action_mask.bool()
        logits: Tensor = self.network(observation, is_legal)
        values = logits * REWARD_PER_LOGIT if self.gives_rewards else logits.log_softmax(1)
        return (logits / self.temperature).softmax(1), torch.where(is_legal, values, ILLEGAL_LOGIT)


def export_onnx(
    agent: object, path: str | os.PathLike[str], game: Game | str | None = None
) -> None:
    """Write a network agent, or a spec for one, to `path`, and its description to `path`.json."""
    import_extra("onnx", "onnx")
    player = load_agent(agent, game)
    content, description = onnx_model(player, Path(path)), _description(player)
    write_atomically(path, content)
    write_atomically(f"{os.fspath(path)}.json", description)


def _value_kind(player: Agent) -> str:
    return names.REWARD if has_values(player) else names.LOG_PROBABILITY


def onnx_model(player: Agent, path: Path) -> bytes:
    """The content of the ONNX file for `path`, checked against the agent."""
    onnx = import_extra("onnx", "onnx")
    if not isinstance(player, NetworkAgent | SparseAgent):
        raise InputError(f"agent {player.name!r} cannot be exported to ONNX: {_obstacle(player)}")
    network, example = player.network, player.game.batch(2)
    kind = _value_kind(player)
    if isinstance(network, SparseNetwork) and not reads_observations(network):
        slots = torch.zeros(2, network.features.most)
        inputs = {names.FEATURES: slots.long(), names.WEIGHTS: slots}
        traced, temperature = _trace(SparseLayers(network), inputs, [names.OUTPUTS]), 1.0
    else:
        masks = torch.from_numpy(example.masks)
        masks = masks * (masks.cumsum(1) <= 2)  # Every move of a large board would take gigabytes.
        inputs = {
            names.OBSERVATION: torch.from_numpy(example.observations),
            names.ACTION_MASK: masks,
        }
        is_sparse, temperature = isinstance(network, SparseNetwork), player.temperature or 1.0
        module = SparsePolicy(network) if is_sparse else copy.deepcopy(network)  # type: ignore[arg-type]
        policy = _Policy(module, temperature, kind == names.REWARD)  # type: ignore[arg-type]
        traced = _trace(policy, inputs, [names.PROBABILITIES, names.VALUES])
    model = onnx.load_from_string(traced)
    header = Header.of(network, 0).model_dump_json()
    onnx.helper.set_model_props(model, {METADATA_KEY: header, names.VALUE_KIND: kind})
    content: bytes = model.SerializeToString()
    _check_copy(player, names.OnnxFile(path, content), temperature)
    return content


def _obstacle(player: Agent) -> str:
    if isinstance(player, LevelAgent):
        return "export it without the level, since the JSON file beside the model has every level"
    if hasattr(player, "model_policy"):
        return (
            "a MaskablePPO model must have a plain MlpPolicy on the box layout, with the default "
            "feature extractor, no code of its own and no normalised observations. "
            "This one can still be evaluated and served"
        )
    return "it is not a plain network, such as a run folder, a checkpoint or pretrained"


def _trace(module: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str]) -> bytes:
    traced, device = io.BytesIO(), next(module.parameters()).device
    for part in module.modules():
        # A buffer that is not persistent is written out at each use: 100 MB for a large board.
        for name, buffer in list(part.named_buffers(recurse=False)):
            part.register_buffer(name, buffer)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Tracing is deprecated, but ten times as quick.
        torch.onnx.export(
            module.eval(),
            tuple(each.to(device) for each in inputs.values()),
            traced,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {0: "games"} for name in [*inputs, *outputs]},
            opset_version=OPSET,
            dynamo=False,
        )
    return traced.getvalue()


def _check_copy(player: NetworkAgent | SparseAgent, file: names.OnnxFile, heat: float) -> None:
    """A trace follows one path through a user's module, and may miss the others."""
    game = player.game
    states = sample_positions(game, _CHECKED_POSITIONS)[::-1]
    states = states[np.argsort(game.masks(states).sum(1) > _CHECKED_MOVES, kind="stable")]
    states = states[: max(3, (game.masks(states).sum(1).cumsum() <= _CHECKED_MOVES).sum())]
    problem = f"agent {player.name!r} cannot be exported to ONNX, since a trace of its network"
    try:
        copied = softmax(file.agent(game, 0, 0.0).scores(states), 1.0)
    except Exception as error:  # onnxruntime's errors have no common base.
        raise InputError(f"{problem} fails: {error}") from error
    # Rounding moves probabilities further at a low temperature.
    if np.abs(copied - softmax(player.scores(states), heat)).max() > _TOLERANCE / min(heat, 1.0):
        raise InputError(f"{problem} plays differently. Does its code branch on its input?")


def _description(player: Agent) -> str:
    game = player.game
    board = getattr(game, "board", None)
    fields = {
        "format_version": DESCRIPTION_VERSION,
        "game": game.name,
        "options": game.options,
        "observation_version": game.observation_version,
        "observation_size": game.observation_size,
        "nodes": getattr(board, "nodes", []),
        "lines": getattr(board, "edges", []),
        "actions": [game.describe(action) for action in range(game.num_actions)],
        names.VALUE_KIND: _value_kind(player),
        "levels": temperatures(player),
    }
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in fields.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"
