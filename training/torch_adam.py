"""Adam for a torch network, with the interface of `SparseAdam`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from dicefort.agents.networks.base import Network
from dicefort.agents.networks.seats import from_seat
from dicefort.envs.engine.rules import MOVER
from dicefort.support.arrays import Floats, Ints
from dicefort.support.errors import InputError
from dicefort.training.generators import holding_generators
from dicefort.training.recipe import Recipe
from dicefort.training.sparse_adam import Loss

_ADAM_FIELDS = ("step", "exp_avg", "exp_avg_sq")


def usable_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"cannot train on device {name!r}: {reason}") from None
    return device


class TorchAdam:
    def __init__(
        self, network: Network, recipe: Recipe, adam: torch.optim.Optimizer | None = None
    ) -> None:
        settings = recipe.optimiser
        if settings.later_layers_rate != 1:
            raise InputError(
                "optimiser.later_layers_rate must be 1 for a network that runs in torch"
            )
        self.network = network.to(usable_device(recipe.device))
        self.adam = adam or torch.optim.Adam(network.parameters(), fused=True)
        for group in self.adam.param_groups:
            group.update(betas=(settings.beta_1, settings.beta_2), eps=settings.epsilon)

    @contextmanager
    def running(self, threads: int, rng: np.random.Generator) -> Iterator[None]:
        """Torch's global settings for one update. Dropout and the like follow from `rng`."""
        with holding_generators(), torch.random.fork_rng(devices=[]):
            before = torch.get_num_threads()
            torch.set_num_threads(threads)
            # The gradients of unlikely moves are subnormal numbers, which processors are slow at.
            torch.set_flush_denormal(True)
            try:
                torch.default_generator.manual_seed(int(rng.spawn(1)[0].integers(1 << 63)))
                yield
            finally:
                torch.set_flush_denormal(False)
                torch.set_num_threads(before)

    def predict(self, states: Ints, use: Callable[[Floats, slice], object]) -> None:
        with torch.no_grad():
            use(self._outputs(states).cpu().numpy(), slice(0, len(states)))

    def add_gradient(self, states: Ints, seats: Ints, loss: Loss) -> None:
        self.network.train()
        outputs = self._outputs(states)
        self.network.eval()
        gradient = loss(outputs.detach().cpu().numpy(), slice(0, len(states)))
        outputs.backward(self.network.tensor(gradient))

    def step(self, learning_rate: float, max_norm: float | None = None) -> None:
        for group in self.adam.param_groups:
            group["lr"] = learning_rate
        if max_norm is not None:
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), max_norm)
        self.adam.step()
        self.adam.zero_grad()

    def state_dict(self) -> dict[str, np.ndarray]:
        saved = {f"weights/{name}": array for name, array in self.network.arrays().items()}
        for name, weights in self.network.named_parameters():
            for field, tensor in self.adam.state.get(weights, {}).items():
                saved[f"{field}/{name}"] = tensor.cpu().numpy()
        return saved

    def load_state_dict(self, saved: Mapping[str, np.ndarray]) -> None:
        network = self.network
        network.load_arrays({name: saved[f"weights/{name}"] for name in network.arrays()})
        names = {weights: name for name, weights in network.named_parameters()}
        ordered = [names[each] for group in self.adam.param_groups for each in group["params"]]
        state = {
            index: {field: torch.tensor(saved[f"{field}/{name}"]) for field in _ADAM_FIELDS}
            for index, name in enumerate(ordered)
            if f"step/{name}" in saved  # Weights that are frozen or unused have no moments.
        }
        self.adam.load_state_dict(self.adam.state_dict() | {"state": state})

    def is_finite(self) -> bool:
        return all(weights.isfinite().all() for weights in self.network.parameters())

    def _outputs(self, states: Ints) -> Tensor:
        """As a sparse network's: the logits, and each seat's return to go from the mover on."""
        network, game = self.network, self.network.game
        masks = network.tensor(game.masks(states).view(np.bool_))
        logits, values = network.logits_and_values(network.tensor(game.observations(states)), masks)
        if not network.values_every_seat and game.num_sides == 2:
            values = values * network.tensor(
                np.resize(np.array([1, -1], np.float32), game.num_players)
            )
        elif not network.values_every_seat:  # Each other seat's is found from its own view.
            seats = from_seat(
                np.tile(np.arange(game.num_players), (len(states), 1)), states[:, MOVER]
            )
            views = (network.tensor(game.observations(states, each)) for each in seats.T[1:])
            values = torch.cat([values, *map(network.values, views)], 1)
        return torch.cat([logits, values], 1).float()
