"""What the algorithms ask of an optimiser, whichever kind of network it trains."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from dicefort.agents.networks.trainable import TrainableNetwork
from dicefort.envs.engine.rules import MOVER
from dicefort.support.arrays import Floats, Ints
from dicefort.support.threads import in_parallel

Loss = Callable[[Floats, slice], Floats]
"""From the outputs for a slice of a minibatch, the gradient of the minibatch's loss by them."""

NO_MUON = 'optimiser.muon needs a network of kind "graph"'


class Optimiser(ABC):
    """Its methods take the network as it plays the states' variant. The weights are the same."""

    shards = 1
    """Each minibatch is cut into so many, however many cores are free, so that runs repeat."""

    def predict(
        self, network: TrainableNetwork, states: Ints, use: Callable[[Floats, slice], object]
    ) -> None:
        """Give `use` the outputs for each slice of these decisions, perhaps in several threads."""

        def predict_slice(rows: slice) -> None:
            use(network.outputs(states[rows], states[rows, MOVER]), rows)

        in_parallel(predict_slice, self.slices(network, len(states)))

    def slices(self, network: TrainableNetwork, count: int) -> list[slice]:
        shards = min(self.shards, -(-count // network.fewest_to_share))
        return [slice(count * n // shards, count * (n + 1) // shards) for n in range(shards)]

    def running(self, threads: int, rng: np.random.Generator) -> AbstractContextManager[None]:
        """Holds any global settings for one update."""
        return nullcontext()

    @abstractmethod
    def add_gradient(self, network: Any, states: Ints, picks: Ints, loss: Loss) -> None:
        """Of a loss on `network.outputs(states, picks)`."""

    @abstractmethod
    def step(self, learning_rate: float, max_norm: float | None = None) -> None: ...

    @abstractmethod
    def state_dict(self) -> dict[str, np.ndarray]:
        """With the weights."""

    @abstractmethod
    def load_state_dict(self, saved: Mapping[str, np.ndarray]) -> None: ...

    @abstractmethod
    def is_finite(self) -> bool: ...
