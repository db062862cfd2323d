"""What the learning algorithms share: a network, its schedule, and a state that can be saved."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np

from dicefort.agents.base import Agent
from dicefort.agents.networks.kinds import AnyNetwork, new_network
from dicefort.agents.networks.sparse import SparseNetwork
from dicefort.support.arrays import Floats, Ints
from dicefort.support.errors import InputError
from dicefort.training.games import TrainingGames
from dicefort.training.opponents import PAST, PastSelves
from dicefort.training.recipe import Recipe, Schedule
from dicefort.training.sparse_adam import Loss, SparseAdam

Arrays = Mapping[str, np.ndarray]

_THREAD_SAFE_DEVICES = ("cpu", "cuda")


class Optimiser(Protocol):
    def running(self, threads: int, rng: np.random.Generator) -> AbstractContextManager[None]: ...
    def predict(self, states: Ints, use: Callable[[Floats, slice], object]) -> None: ...
    def add_gradient(self, states: Ints, seats: Ints, loss: Loss) -> None: ...
    def step(self, learning_rate: float, max_norm: float | None = None) -> None: ...
    def state_dict(self) -> dict[str, np.ndarray]: ...
    def load_state_dict(self, saved: Arrays) -> None: ...
    def is_finite(self) -> bool: ...


class Learner(ABC):
    """Each update draws its chance from the seed and its own step count, so that no generator
    has a state to save, and a resumed run goes on exactly as an unbroken one would.
    """

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.game, self.steps = recipe, recipe.make_game(), 0
        self.progress = 0.0
        """The share of the run that was done before this update, which the schedules follow."""
        self.network, self.optimiser = self.make_network()
        self.player = self.network
        """The network that plays. Agents call it from several threads, which `mps` cannot take,
        so there it is a copy on the CPU."""
        is_safe = recipe.device.startswith(_THREAD_SAFE_DEVICES)
        if not (is_safe or isinstance(self.network, SparseNetwork)):
            self.player = copy.deepcopy(self.network).cpu()
        temperature = 0.0 if recipe.algorithm == "td" else 1.0
        self.past = PastSelves(self.player, temperature) if recipe.opponents.get(PAST) else None
        self.games: list[TrainingGames] = []
        self.teacher: Agent | None = None
        """While there is one, updates imitate it."""
        self.count_model_calls: Callable[[int], None] | None = None
        """Is told of the states that the learner gets from the rules, outside its games."""

    def make_network(self) -> tuple[AnyNetwork, Optimiser]:
        recipe = self.recipe
        network = new_network(recipe.network, self.game, recipe.algorithm, recipe.seed)
        if isinstance(network, SparseNetwork):
            if recipe.device != "cpu":
                raise InputError(
                    f"cannot train on device {recipe.device!r}: this network is compiled for the "
                    "CPU. Leave the device out, or choose a network that runs in torch, such as "
                    'kind = "mlp" with value_hidden'
                )
            return network, SparseAdam(network, recipe.threads, recipe.optimiser)
        from dicefort.training.torch_adam import TorchAdam

        return network, TorchAdam(network, recipe)

    @abstractmethod
    def learn_once(self, rng: np.random.Generator) -> dict[str, float]:
        """Play a rollout and learn from it; return figures to log."""

    @property
    def steps_per_update(self) -> int:
        return self.recipe.settings.games * self.recipe.settings.rollout

    def share_of(self, schedule: Schedule) -> float:
        """What a schedule now leaves of its starting value."""
        done = min(self.progress, 1.0)
        return {"constant": 1, "linear": 1 - done, "cosine": (1 + math.cos(math.pi * done)) / 2}[
            schedule
        ]

    @property
    def learning_rate(self) -> float:
        settings = self.recipe.settings
        return settings.learning_rate * self.share_of(settings.learning_rate_schedule)

    def learn_from(self, rng: np.random.Generator) -> dict[str, float]:
        self._update_player()
        if self.past and not self.teacher:
            self.past.choose(self.progress, rng)
        with self.optimiser.running(self.recipe.threads, rng):
            return self.learn_once(rng)

    def update(self, progress: float | None = None) -> dict[str, float]:
        """`progress` is for a run whose budget is not the recipe's steps alone."""
        self.progress = self.steps / self.recipe.steps if progress is None else progress
        rate = self.learning_rate
        figures = self.learn_from(np.random.default_rng([self.recipe.seed, self.steps]))
        self.steps += self.steps_per_update
        if not (np.isfinite(list(figures.values())).all() and self.optimiser.is_finite()):
            raise InputError(
                f"training diverged at step {self.steps:,}: the loss or a weight is NaN or "
                "infinite; try a lower learning_rate"
            )
        return figures | {"learning_rate": rate}

    def agent(self) -> Agent:
        """The network as it now is, which may go on learning."""
        self._update_player()
        return self.player.agent()

    def _update_player(self) -> None:
        if self.player is not self.network:
            self.player.load_arrays(self.network.arrays())

    def game_arrays(self) -> dict[str, np.ndarray]:
        """The live arrays of the games under way."""
        return {
            f"{index}/{name}": array
            for index, games in enumerate(self.games)
            for name, array in games.batch.state_dict().items()
        }

    def state_dict(self) -> dict[str, np.ndarray]:
        parts = {"games": self.game_arrays(), "past": self.past.state_dict() if self.past else {}}
        saved = {f"{part}/{key}": each for part in parts for key, each in parts[part].items()}
        return saved | self.optimiser.state_dict() | {"steps": np.array(self.steps)}

    def load_state_dict(self, saved: Arrays) -> None:
        self.steps = int(saved["steps"].item())
        for key, array in self.game_arrays().items():
            array[...] = saved[f"games/{key}"]
        if self.past:
            self.past.load_state_dict(
                {key.removeprefix("past/"): saved[key] for key in saved if key.startswith("past/")}
            )
        self.optimiser.load_state_dict(saved)
        if not self.optimiser.is_finite():
            raise InputError("a weight is NaN or infinite")
