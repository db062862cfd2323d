"""What every network can do."""

import itertools
import os
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from dicefort.agents.networks.shapes import Activation, NetworkShape
from dicefort.agents.values import Evaluator
from dicefort.envs.core.game import Game
from dicefort.support.arrays import Doubles, Ints

ACTIVATIONS: dict[Activation, type[nn.Module]] = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "leaky_relu": nn.LeakyReLU,
}

# Finite, so that an illegal action's probability times its logarithm is 0 rather than NaN.
ILLEGAL_LOGIT = -1e9

# A policy that follows values makes a move e times likelier for each so much reward.
REWARD_PER_LOGIT = 0.01

if hasattr(os, "register_at_fork"):
    # A forked child would wait for ever on the OpenMP threads that it did not inherit.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class Network(nn.Module):
    """A function of observations and masks alone, so that it can run without the engine."""

    values_every_seat = True

    def __init__(self, shape: NetworkShape, game: Game) -> None:
        super().__init__()
        self.shape = shape
        self.game = game

    @property
    def moves_at_once(self) -> int:
        """How many legal moves' worth of states one call should be given."""
        return 8192

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        """The logit of each action, with ILLEGAL_LOGIT where the boolean mask is False."""
        raise NotImplementedError

    def evaluator(self) -> Evaluator:
        raise NotImplementedError

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(next(self.parameters()).device)


def layers(sizes: Sequence[int], activation: Activation) -> nn.Sequential:
    """Linear layers from `sizes[0]` to `sizes[-1]`, with the activation between them."""
    stack: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(sizes):
        stack += [nn.Linear(inputs, outputs), ACTIVATIONS[activation]()]
    return nn.Sequential(*stack[:-1])


def to_numpy(tensor: Tensor) -> Doubles:
    """A network's answer. Finite weights can still overflow, so it is checked."""
    answer = tensor.cpu().numpy().astype(np.float64)
    if not np.isfinite(answer).all():
        raise ValueError("a network gave NaN or infinite values: its weights are far too large")
    return answer


def by_seat(relative: Doubles, viewers: Ints) -> Doubles:
    """Columns that begin at each row's viewer, put in the order of the seats."""
    players = relative.shape[1]
    return np.take_along_axis(relative, (np.arange(players) - viewers[:, None]) % players, axis=1)


def from_seat(values: Doubles, viewers: Ints) -> Doubles:
    """The inverse of `by_seat`."""
    return by_seat(values, -viewers)
