"""The base of networks that neither play nor train in torch. Their weights are one flat array."""

import sys
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from dicefort.agents.networks.base import finite, legal_logits
from dicefort.agents.networks.layers import Gradient
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.networks.trainable import (
    Arrays,
    Stored,
    TrainableNetwork,
    check_fit,
    shapes_of,
)
from dicefort.agents.values import total_values
from dicefort.envs.core.game import Game
from dicefort.envs.engine.rules import MOVER
from dicefort.support.arrays import Doubles, Floats, Ints

Backward = Callable[[Floats, Gradient], None]
"""Adds to the parameters' gradient, given the loss's gradient by each output."""

_CACHE_LINE = 64


def aligned_empty(length: int) -> Floats:
    """A vector that lies across cache lines takes twice as long to load."""
    return _aligned(np.empty(length + _CACHE_LINE, np.float32), length)


def aligned_zeros(length: int) -> Floats:
    return _aligned(np.zeros(length + _CACHE_LINE, np.float32), length)


def _aligned(spare: Floats, length: int) -> Floats:
    skipped = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[skipped : skipped + length]


class CompiledNetwork(TrainableNetwork):
    """A subclass defines `__init__`, `arrays`, `randomise` and `forward`."""

    parameters: Floats
    """From `aligned_zeros`, and a whole number of vectors long. `arrays` gives views of it."""
    first_layer_size = 0
    """The parameters after so many learn at the optimiser's `later_layers_rate`."""
    hidden_matrices: tuple[int, int, int] | None = None
    """If the last parameters are a stack of matrices that Muon can train, its shape."""
    states_at_once = sys.maxsize
    """The most that `forward` should be given, since it keeps their layers for the way back."""

    def __init__(self, shape: NetworkShape, game: Game, has_policy: bool) -> None:
        """The weights begin at 0."""
        super().__init__(shape, game)
        self.has_policy = has_policy

    @abstractmethod
    def randomise(self, rng: np.random.Generator) -> None: ...

    @abstractmethod
    def forward(self, states: Ints, picks: Ints) -> tuple[Floats, Backward]:
        """`outputs`, and the way back through them. Several threads may call it at once."""

    @classmethod
    def new(cls, shape: NetworkShape, game: Game, for_values: bool, seed: int) -> Self:
        network = cls(shape, game, has_policy=not for_values)
        network.randomise(np.random.default_rng(seed))
        return network

    @classmethod
    def restore(cls, shape: NetworkShape, game: Game, stored: Stored) -> Self:
        network = cls(shape, game, stored.has_policy)
        check_fit(shapes_of(network.arrays()), stored.arrays, stored.path)
        network.load_arrays(stored.arrays)
        return network

    def load_arrays(self, arrays: Arrays) -> None:
        for name, view in self.arrays().items():
            view[:] = arrays[name]

    def shares_weights(self, other: TrainableNetwork) -> bool:
        """`for_game` must copy them where a variant has other inputs."""
        return isinstance(other, CompiledNetwork) and other.parameters is self.parameters

    def can_seed(self, game: Game, for_values: bool) -> bool:
        return game == self.game and self.has_policy != for_values

    def outputs(self, states: Ints, picks: Ints) -> Floats:
        return self.forward(states, picks)[0]

    def logits(self, states: Ints) -> Doubles:
        if not self.has_policy:
            return super().logits(states)
        return self._logits_in(states, self.outputs(states, states[:, MOVER]))

    def values(self, states: Ints) -> Doubles:
        return self.values_in(states, self.outputs(states, states[:, MOVER]))

    def logits_and_values(self, states: Ints) -> tuple[Doubles, Doubles]:
        outputs = self.outputs(states, states[:, MOVER])
        return self._logits_in(states, outputs), self.values_in(states, outputs)

    def values_in(self, states: Ints, outputs: Floats) -> Doubles:
        return total_values(self.game, states, finite(outputs[:, self.game.num_actions :]))

    def _logits_in(self, states: Ints, outputs: Floats) -> Doubles:
        return legal_logits(self.game, states, outputs[:, : self.game.num_actions])

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, parameters=aligned_zeros(len(state["parameters"])))
        self.parameters[:] = state["parameters"]
