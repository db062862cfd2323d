"""Adam for a compiled network. It visits only the weights that a minibatch has touched."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dicefort.agents.networks.compiled import CompiledNetwork, aligned_zeros
from dicefort.agents.networks.layers import Gradient
from dicefort.agents.networks.vectors import LANES, Vector, load, root, store, total
from dicefort.envs.engine.compile import kernel, rule
from dicefort.support.arrays import Flags, Floats, Ints
from dicefort.support.errors import InputError
from dicefort.support.threads import in_parallel
from dicefort.training.muon import muon_step
from dicefort.training.optimiser import NO_MUON, Loss, Optimiser

if TYPE_CHECKING:
    from dicefort.training.recipe import Recipe

_TINY = 1e-25
_FEWEST_TO_SHARE = 2048  # Vectors.


class _Adam(NamedTuple):
    parameters: Floats
    mean: Floats
    square: Floats
    gradients: Floats
    """With a row for each shard, as `touched` has."""
    touched: Flags
    first_layer_size: int
    beta_1: float
    beta_2: float
    epsilon: float
    later_layers_rate: float


class CompiledAdam(Optimiser):
    def __init__(self, network: CompiledNetwork, recipe: "Recipe") -> None:
        if recipe.device != "cpu":
            raise InputError(
                f"cannot train on device {recipe.device!r}: this network is compiled for the "
                "CPU. Leave the device out, or choose a network that runs in torch, such as "
                'kind = "mlp" with value_hidden'
            )
        self.shards = shards = recipe.threads
        size = len(network.parameters)
        self._adam = _Adam(
            network.parameters,
            aligned_zeros(size),
            aligned_zeros(size),
            aligned_zeros(shards * size).reshape(shards, size),
            np.zeros((shards, size // LANES), np.bool_),
            network.first_layer_size,
            **{name: float(value) for name, value in recipe.optimiser if name != "muon"},
        )
        self._muon_shape = network.hidden_matrices if recipe.optimiser.muon else None
        if recipe.optimiser.muon and not network.hidden_matrices:
            raise InputError(NO_MUON)
        self._steps = np.zeros((), np.int64)

    def add_gradient(self, network: CompiledNetwork, states: Ints, picks: Ints, loss: Loss) -> None:
        adam, slices = self._adam, self.slices(network, len(states))

        def add_shard(shard: int) -> None:
            gradient, last = (
                Gradient(adam.gradients[shard], adam.touched[shard]),
                slices[shard].stop,
            )
            for first in range(slices[shard].start, last, network.states_at_once):
                rows = slice(first, min(first + network.states_at_once, last))
                outputs, backward = network.forward(states[rows], picks[rows])
                backward(loss(outputs, rows), gradient)

        in_parallel(add_shard, range(len(slices)))

    def step(self, learning_rate: float, max_norm: float | None = None) -> None:
        self._steps += 1
        adam, steps = self._adam, int(self._steps)
        rate = learning_rate * math.sqrt(1 - adam.beta_2**steps) / (1 - adam.beta_1**steps)
        scale = 1.0
        if max_norm is not None:
            scale = max_norm / max(math.sqrt(_squared_norm(adam, self._touched())), max_norm)
        if self._muon_shape:
            self._step_by_muon(self._muon_shape, learning_rate * adam.later_layers_rate, scale)
        touched = self._touched()
        parts = np.array_split(touched, min(self.shards, len(touched) // _FEWEST_TO_SHARE + 1))
        in_parallel(lambda part: _update(adam, part, rate, scale), parts)
        adam.touched[:] = False

    def _touched(self) -> Ints:
        """Where each vector begins that any shard has added to."""
        return np.flatnonzero(self._adam.touched.any(axis=0)) * LANES

    def _step_by_muon(self, shape: tuple[int, ...], learning_rate: float, scale: float) -> None:
        """Adam then finds these weights untouched. Its mean holds Muon's momentum."""
        adam, first = self._adam, len(self._adam.parameters) - math.prod(shape)
        gradient = adam.gradients[:, first:].sum(axis=0).reshape(shape) * scale
        weights, momentum = adam.parameters[first:].reshape(shape), adam.mean[first:].reshape(shape)
        muon_step(weights, momentum, gradient, learning_rate)
        adam.gradients[:, first:], adam.touched[:, first // LANES :] = 0, False

    def state_dict(self) -> dict[str, np.ndarray]:
        adam = self._adam
        moments = {"exp_avg": adam.mean, "exp_avg_sq": adam.square}
        return {"weights": adam.parameters, **moments, "step": self._steps}

    def load_state_dict(self, saved: Mapping[str, np.ndarray]) -> None:
        for name, array in self.state_dict().items():
            array[...] = saved[name].reshape(array.shape)
            if not np.isfinite(array).all():
                raise InputError(f"a number in {name} is NaN or infinite")

    def is_finite(self) -> bool:
        """Of the later layers: the first is large, and is checked with each checkpoint."""
        return bool(np.isfinite(self._adam.parameters[self._adam.first_layer_size :]).all())


@rule
def _whole_gradient(adam: _Adam, first: int) -> Vector:
    gradient = load(adam.gradients[0], first)
    for shard in range(1, len(adam.gradients)):
        gradient += load(adam.gradients[shard], first)
    return gradient


@kernel
def _squared_norm(adam: _Adam, touched: Ints) -> float:
    norm = 0.0
    for at in touched:
        gradient = _whole_gradient(adam, at)
        norm += total(gradient * gradient)
    return norm


@kernel
def _update(adam: _Adam, touched: Ints, rate: float, scale: float) -> None:
    beta_1, beta_2 = adam.beta_1, adam.beta_2
    for at in touched:
        gradient = _whole_gradient(adam, at) * scale
        mean = beta_1 * load(adam.mean, at) + (1 - beta_1) * gradient
        square = beta_2 * load(adam.square, at) + (1 - beta_2) * gradient * gradient
        # Neither may decay into subnormal numbers, which processors are slow at.
        mean, square = mean + _TINY - _TINY, square + _TINY
        factor = 1.0 if at < adam.first_layer_size else adam.later_layers_rate
        change = rate * factor * mean / (root(square) + adam.epsilon)
        store(adam.parameters, at, load(adam.parameters, at) - change)
        store(adam.mean, at, mean)
        store(adam.square, at, square)
        for shard in range(len(adam.gradients)):
            store(adam.gradients[shard], at, gradient * 0)
