"""A user's torch module as an agent."""

import itertools
import math
import threading
from numbers import Real
from typing import Any

import torch
from torch import nn

from dicefort.agents.networks.base import NetworkAgent
from dicefort.agents.networks.functions import FunctionNetwork
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.support.arrays import Floats, Masks
from dicefort.support.errors import InputError

_ONE_AT_A_TIME = threading.RLock()  # A call switches the module's mode, and then switches it back.


class TorchAgent(NetworkAgent):
    """An agent that plays your torch `module` in `game`, a `Game` or a name.

    The module takes observations of shape (states, observation_size). It returns logits or
    probabilities of shape (states, num_actions), alone or in a pair with values. Illegal actions
    are masked for it. A value is the reward still to come: the mover's, of shape (states,), or each
    seat's from the mover on, of shape (states, num_players).

    At `temperature` 0 it plays the likeliest legal move, and at 1 it samples the module's policy.
    `seed` fixes those samples. The module is called in evaluation mode. It is not copied, so the
    agent follows its training.
    """

    def __init__(
        self, module: nn.Module, game: Game | str, temperature: float = 0.0, seed: int | None = None
    ) -> None:
        if not isinstance(module, nn.Module):
            raise InputError(f"TorchAgent takes a torch.nn.Module, not {type(module).__name__}")
        if not (isinstance(temperature, Real) and 0 <= float(temperature) < math.inf):
            raise InputError(f"temperature must be a number, 0 or more, not {temperature!r}")
        name = type(module).__name__
        super().__init__(FunctionNetwork(self._forward, as_game(game), name), seed, temperature)
        self.module: nn.Module = module
        self.name = name

    def for_game(self, game: Game) -> NetworkAgent:
        if type(self) is TorchAgent and self.looks_alike(game):
            return TorchAgent(self.module, game, self.temperature)
        return super().for_game(game)

    def _forward(self, observations: Floats, masks: Masks) -> Any:
        return call_module(self.module, observations)


def call_module(module: nn.Module, observations: Floats) -> Any:
    """In evaluation mode, on the module's own device and in its own type."""
    tensors = itertools.chain(module.parameters(), module.buffers())
    inputs = torch.from_numpy(observations)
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
