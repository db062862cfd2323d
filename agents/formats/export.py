"""Exporting a network to ONNX: observation and mask in, action probabilities out."""

import io
import os
import warnings
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from dicefort.agents.formats import onnx_agent as names
from dicefort.agents.formats.headers import METADATA_KEY, Header
from dicefort.agents.networks.base import NetworkAgent
from dicefort.agents.networks.sparse import SparseAgent, SparseNetwork
from dicefort.agents.networks.sparse_tensors import SparseLayers, SparsePolicy, reads_observations
from dicefort.agents.specs import load_agent
from dicefort.envs.core.game import Game
from dicefort.support.checks import import_extra
from dicefort.support.files import write_atomically

OPSET = 17


class _Policy(nn.Module):
    def __init__(self, network: nn.Module, temperature: float) -> None:
        super().__init__()
        self.network = network
        self.temperature = temperature

    def forward(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        logits: Tensor = self.network(observation, action_mask.bool())
        return (logits / self.temperature).softmax(1)


def export_onnx(
    agent: object, path: str | os.PathLike[str], game: Game | str | None = None
) -> None:
    """Write the policy of a network agent, or of a spec for one, to `path`."""
    onnx = import_extra("onnx", "onnx")
    player = load_agent(agent, game)
    if not isinstance(player, NetworkAgent | SparseAgent):
        raise ValueError(
            f"agent {player.name!r} is not a plain network, so it cannot be exported: "
            "give a run folder, a checkpoint or pretrained, without search or a level"
        )
    network, example = player.network, player.game.batch(2)
    if isinstance(network, SparseNetwork) and not reads_observations(network):
        slots = torch.zeros(2, network.features.most)
        inputs = {names.FEATURES: slots.long(), names.WEIGHTS: slots}
        traced = _trace(SparseLayers(network), inputs, names.OUTPUTS)
    else:
        masks = torch.from_numpy(example.masks)
        masks = masks * (masks.cumsum(1) <= 2)  # Every move of a large board would take gigabytes.
        inputs = {
            names.OBSERVATION: torch.from_numpy(example.observations),
            names.ACTION_MASK: masks,
        }
        module = SparsePolicy(network) if isinstance(network, SparseNetwork) else network
        traced = _trace(_Policy(module, player.temperature or 1.0), inputs, names.PROBABILITIES)
    model = onnx.load_from_string(traced)
    onnx.helper.set_model_props(model, {METADATA_KEY: Header.of(network, 0).model_dump_json()})
    write_atomically(path, model.SerializeToString())


def _trace(module: nn.Module, inputs: Mapping[str, Tensor], output: str) -> bytes:
    traced, device = io.BytesIO(), next(module.parameters()).device
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Tracing is deprecated, but ten times as quick.
        torch.onnx.export(
            module.eval(),
            tuple(each.to(device) for each in inputs.values()),
            traced,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=[output],
            dynamic_axes={name: {0: "games"} for name in [*inputs, output]},
            opset_version=OPSET,
            dynamo=False,
        )
    return traced.getvalue()
