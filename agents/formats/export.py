"""Exporting a network to ONNX: observation and mask in, action probabilities out."""

import io
import os
import warnings

import torch
from torch import Tensor, nn

from dicefort.agents.formats.checkpoints import header_of
from dicefort.agents.formats.headers import METADATA_KEY
from dicefort.agents.formats.onnx_agent import ACTION_MASK, OBSERVATION, PROBABILITIES
from dicefort.agents.networks.agent import NetworkAgent
from dicefort.agents.networks.base import Network
from dicefort.agents.specs import load_agent
from dicefort.envs.core.game import Game
from dicefort.support.checks import import_extra
from dicefort.support.files import write_atomically

OPSET = 17


class _Policy(nn.Module):
    def __init__(self, network: Network, temperature: float) -> None:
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
    if not isinstance(player, NetworkAgent):
        raise ValueError(
            f"agent {player.name!r} is not a plain network, so it cannot be exported: "
            "give a run folder, a checkpoint or pretrained, without search or a level"
        )
    network, example = player.network, player.game.batch(3)
    names = [OBSERVATION, ACTION_MASK, PROBABILITIES]
    traced = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Tracing is deprecated, but ten times as quick.
        torch.onnx.export(
            _Policy(network, player.temperature or 1.0),
            (network.tensor(example.observations), network.tensor(example.masks)),
            traced,  # type: ignore[arg-type]
            input_names=names[:2],
            output_names=names[2:],
            dynamic_axes={name: {0: "games"} for name in names},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(traced.getvalue())
    onnx.helper.set_model_props(model, {METADATA_KEY: header_of(network, 0).model_dump_json()})
    write_atomically(path, model.SerializeToString())
