"""The networks that run in torch: each is a module of observations, fed from the engine."""

import ctypes
import functools
import os
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from dicefort.agents.external import PREFIX, import_object
from dicefort.agents.networks.base import finite, legal_logits
from dicefort.agents.networks.modules import ActorCritic, Mlp, UsersModule, WithCritic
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
from dicefort.support.errors import InputError

_OMP_PAUSE_SOFT = 1

# A forked child would wait for ever on OpenMP threads that it did not inherit. If they are ended
# before the fork, each process starts its own. OpenMP before 5.0 leaves only doing without them.
if hasattr(os, "register_at_fork"):
    if _end_threads := getattr(ctypes.CDLL(None), "omp_pause_resource_all", None):
        os.register_at_fork(before=functools.partial(_end_threads, _OMP_PAUSE_SOFT))
    else:
        os.register_at_fork(after_in_child=functools.partial(torch.set_num_threads, 1))


@contextmanager
def inference(module: nn.Module) -> Iterator[None]:
    """No gradients, and full precision even inside the caller's `torch.autocast`."""
    device = next(module.parameters()).device
    with torch.inference_mode(), torch.autocast(device.type, enabled=False):
        yield


class TorchNetwork(TrainableNetwork):
    """A subclass defines `make_module`."""

    recipe_defaults: ClassVar = {
        "optimiser.beta_2": 0.999,
        "optimiser.epsilon": 1e-6,
        "optimiser.later_layers_rate": 1.0,
    }

    def __init__(self, shape: NetworkShape, game: Game, module: ActorCritic) -> None:
        super().__init__(shape, game)
        self.module = module.eval()
        self.has_values, self.values_every_seat = module.has_values, module.values_every_seat

    @staticmethod
    @abstractmethod
    def make_module(shape: NetworkShape, game: Game, for_values: bool) -> ActorCritic: ...

    @classmethod
    def stored_module(cls, shape: NetworkShape, game: Game, stored: Stored) -> ActorCritic:
        return cls.make_module(shape, game, stored.values_every_seat)

    @classmethod
    def new(cls, shape: NetworkShape, game: Game, for_values: bool, seed: int) -> Self:
        if shape.any_board and "any_board" not in cls.keys:
            raise InputError(f"a network of kind {shape.kind} cannot have any_board")
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            network = cls(shape, game, cls.make_module(shape, game, for_values))
        network.values_every_seat |= for_values
        return network

    @classmethod
    def restore(cls, shape: NetworkShape, game: Game, stored: Stored) -> Self:
        if not shape.imports_code:
            with torch.device("meta"):  # There it takes no memory, whatever size a file claims.
                wanted = cls.stored_module(shape, game, stored).state_dict()
            check_fit(shapes_of(wanted), stored.arrays, stored.path)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            network = cls(shape, game, cls.stored_module(shape, game, stored))
        check_fit(shapes_of(network.arrays()), stored.arrays, stored.path)
        network.load_arrays(stored.arrays)
        network.values_every_seat |= stored.values_every_seat
        return network

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: each.cpu().numpy() for name, each in self.module.state_dict().items()}

    def load_arrays(self, arrays: Arrays) -> None:
        self.module.load_state_dict({name: torch.tensor(each) for name, each in arrays.items()})

    def logits(self, states: Ints) -> Doubles:
        if not self.has_policy:
            return super().logits(states)
        with inference(self.module):
            logits = self.module(self.observations(states), self._masks(states))
        return legal_logits(self.game, states, logits.cpu().numpy())

    def values(self, states: Ints) -> Doubles:
        with inference(self.module):
            to_go = self.module.values(self.observations(states))
            if self.values_every_seat:
                to_go = self._for_every_seat(states, to_go)
        return total_values(self.game, states, finite(to_go.cpu().numpy()))

    def outputs(self, states: Ints, picks: Ints) -> Floats:
        with torch.no_grad():
            return self.forward(states, picks).cpu().numpy()

    def forward(self, states: Ints, picks: Ints) -> Tensor:
        """`outputs`, for autograd."""
        inputs = self.observations(states), self._masks(states)
        logits, to_go = self.module.logits_and_values(*inputs)
        return torch.cat([logits, self._for_every_seat(states, to_go)], 1).float()

    def _for_every_seat(self, states: Ints, to_go: Tensor) -> Tensor:
        """A module may give only the viewer's value. Each other seat's is from its own view."""
        players, movers = self.game.num_players, states[:, MOVER]
        if self.module.values_every_seat:
            return to_go
        if self.game.num_sides == 2:
            return to_go * self.tensor(np.resize(np.array([1, -1], np.float32), players))
        views = (self.observations(states, (movers + n) % players) for n in range(1, players))
        return torch.cat([to_go, *map(self.module.values, views)], 1)

    def observations(self, states: Ints, seats: Ints | None = None) -> Tensor:
        return self.tensor(self.game.observations(states, seats))

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(next(self.module.parameters()).device)

    def _masks(self, states: Ints) -> Tensor:
        return self.tensor(self.game.masks(states).view(np.bool_))


class MlpNetwork(TorchNetwork):
    keys = ("hidden", "activation", "value_hidden")

    @staticmethod
    def make_module(shape: NetworkShape, game: Game, for_values: bool) -> ActorCritic:
        return Mlp(shape, game, values_every_seat=for_values)


class UsersNetwork(TorchNetwork):
    @staticmethod
    def make_module(shape: NetworkShape, game: Game, for_values: bool) -> ActorCritic:
        factory = import_object(shape.kind.removeprefix(PREFIX))
        try:
            if not isinstance(module := factory(game), nn.Module):
                raise TypeError(f"it made {type(module).__name__}")
        except Exception as error:
            raise InputError(
                f"{shape.kind} must take the game, and make a torch module that takes "
                f"observations: {type(error).__name__}: {error}"
            ) from error
        own = UsersModule(module, game, shape.kind)
        return own if own.has_values else WithCritic(own, game)
