"""What the learning algorithms share: a network, its schedule, and a state that can be saved."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from dicefort.agents.networks.agent import NetworkAgent, make_network
from dicefort.training.recipe import Recipe

_ADAM_FIELDS = ("step", "exp_avg", "exp_avg_sq")


class Learner(ABC):
    """Each update draws its chance from the seed and its own step count, so that no generator
    has a state to save, and a resumed run goes on exactly as an unbroken one would.
    """

    def __init__(self, recipe: Recipe, learning_rate: float, values_every_seat: bool) -> None:
        self.recipe = recipe
        self.game = recipe.make_game()
        self.device = usable_device(recipe.device)
        self.steps = 0
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.seed)
            self.network = make_network(recipe.network, self.game, values_every_seat)
            self.trained = self.add_trained_parts().to(self.device)
        self._learning_rate = learning_rate
        self.optimiser = torch.optim.Adam(
            self.trained.parameters(), learning_rate, eps=1e-6, fused=True
        )

    def add_trained_parts(self) -> torch.nn.Module:
        """The network with anything else that has weights to learn."""
        return self.network

    @abstractmethod
    def learn_once(self, rng: np.random.Generator) -> dict[str, float]:
        """Play a rollout, add it to `steps` and learn from it; return figures to log."""

    @abstractmethod
    def memory(self) -> dict[str, np.ndarray]:
        """The live arrays of the games under way."""

    @property
    def share_left(self) -> float:
        return max(1 - self.steps / self.recipe.steps, 0.0)

    @property
    def learning_rate(self) -> float:
        return self._learning_rate * self.share_left

    def update(self) -> dict[str, float]:
        rate = self.learning_rate
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        figures = self.learn_once(np.random.default_rng([self.recipe.seed, self.steps]))
        if not (np.isfinite(list(figures.values())).all() and self._is_finite()):
            raise ValueError(
                f"training diverged at step {self.steps:,}: the loss or a weight is NaN or "
                "infinite; try a lower learning_rate"
            )
        return figures | {"learning_rate": rate}

    def agent(self) -> NetworkAgent:
        """The network as it now is, and as it goes on learning."""
        return NetworkAgent(self.network)

    def snapshot(self) -> dict[str, Tensor]:
        tensors = {f"games/{key}": torch.tensor(array) for key, array in self.memory().items()}
        for name, weights in self.trained.named_parameters():
            tensors[f"weights/{name}"] = weights.detach().cpu()
            for field in _ADAM_FIELDS:
                tensors[f"{field}/{name}"] = self.optimiser.state[weights][field].cpu()
        return tensors | {"steps": torch.tensor(self.steps)}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.steps = int(tensors["steps"])
        for key, array in self.memory().items():
            array[...] = tensors[f"games/{key}"].numpy()
        for name, weights in self.trained.named_parameters():
            weights.data.copy_(tensors[f"weights/{name}"])
            self.optimiser.state[weights] = {
                field: tensors[f"{field}/{name}"].to(self.device, copy=True)
                for field in _ADAM_FIELDS
            }
        if not self._is_finite():
            raise ValueError("a weight is NaN or infinite")

    def _is_finite(self) -> bool:
        return all(weights.isfinite().all() for weights in self.trained.parameters())


def usable_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise ValueError(f"cannot train on device {name!r}: {reason}") from None
    return device


@contextmanager
def tuned_torch(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    # The gradients of unlikely moves are subnormal numbers, which processors are slow at.
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)
