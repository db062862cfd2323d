"""A user's torch module as an agent."""

import itertools
import threading
from typing import Any

import torch
from torch import nn

from dicefort.agents.policy_value import PolicyValueAgent
from dicefort.envs.core.game import Game
from dicefort.support.arrays import Floats, Masks
from dicefort.support.errors import InputError

_ONE_AT_A_TIME = threading.RLock()  # A call switches the module's mode, and then switches it back.


class TorchAgent(PolicyValueAgent):
    """Plays `module(observations)`, which gives logits or probabilities, alone or with values.

    At temperature 0 it plays the likeliest legal move, and at 1 it samples the module's policy.
    The module is not copied, so the agent follows its training. It is called in evaluation mode.
    """

    def __init__(
        self, module: nn.Module, game: Game | str, temperature: float = 0.0, seed: int | None = None
    ) -> None:
        if not isinstance(module, nn.Module):
            raise InputError(f"TorchAgent takes a torch.nn.Module, not {type(module).__name__}")
        super().__init__(self._forward, game, temperature, seed)
        self.module, self.name = module, type(module).__name__

    def _forward(self, observations: Floats, masks: Masks) -> Any:
        module, inputs = self.module, torch.from_numpy(observations)
        tensors = itertools.chain(module.parameters(), module.buffers())
        inputs = inputs.to(next((each for each in tensors if each.is_floating_point()), inputs))
        with _ONE_AT_A_TIME, torch.no_grad(), torch.autocast(inputs.device.type, enabled=False):
            training = [part for part in module.modules() if part.training]
            for part in training:
                part.training = False
            try:
                return module(inputs)
            finally:
                for part in training:
                    part.training = True
