"""Keeping a user's torch module as an ONNX file, which plays without the module's code."""

from pathlib import Path

import torch
from torch import Tensor

from dicefort.agents.formats.export import onnx_model
from dicefort.agents.networks.base import ILLEGAL_LOGIT, Network
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.torch_agent import TorchAgent
from dicefort.support.files import write_atomically


class _Policy(Network):
    has_values = False

    def __init__(self, agent: TorchAgent) -> None:
        super().__init__(NetworkShape(hidden=[]), agent.game)
        self.module = agent.module

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        answer = self.module(observations)
        logits = answer if isinstance(answer, Tensor) else answer[0]
        return torch.where(masks, logits, ILLEGAL_LOGIT)


def keep_module(agent: TorchAgent, path: Path) -> None:
    write_atomically(path, onnx_model(_Policy(agent).eval().agent(), path))
