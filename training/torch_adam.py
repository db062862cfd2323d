"""Adam for a torch network."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch

from dicefort.agents.networks.torch_networks import TorchNetwork
from dicefort.agents.networks.trainable import TrainableNetwork
from dicefort.support.arrays import Ints
from dicefort.support.errors import InputError
from dicefort.training.generators import holding_generators
from dicefort.training.optimiser import NO_MUON, Loss, Optimiser
from dicefort.training.recipe import Recipe

_ADAM_FIELDS = ("step", "exp_avg", "exp_avg_sq")


def usable_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"cannot train on device {name!r}: {reason}") from None
    return device


class TorchAdam(Optimiser):
    def __init__(
        self, network: TrainableNetwork, recipe: Recipe, adam: torch.optim.Optimizer | None = None
    ) -> None:
        assert isinstance(network, TorchNetwork)
        settings = recipe.optimiser
        if settings.muon:
            raise InputError(NO_MUON)
        if settings.later_layers_rate != 1:
            raise InputError(
                "optimiser.later_layers_rate must be 1 for a network that runs in torch"
            )
        self.network, self.module = network, network.module.to(usable_device(recipe.device))
        self.adam = adam or torch.optim.Adam(self.module.parameters(), fused=True)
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

    def add_gradient(self, network: TorchNetwork, states: Ints, picks: Ints, loss: Loss) -> None:
        if len(states):
            network.module.train()
            outputs = network.forward(states, picks)
            network.module.eval()
            gradient = loss(outputs.detach().cpu().numpy(), slice(0, len(states)))
            outputs.backward(network.tensor(gradient))

    def step(self, learning_rate: float, max_norm: float | None = None) -> None:
        for group in self.adam.param_groups:
            group["lr"] = learning_rate
        if max_norm is not None:
            torch.nn.utils.clip_grad_norm_(self.module.parameters(), max_norm)
        self.adam.step()
        self.adam.zero_grad()

    def state_dict(self) -> dict[str, np.ndarray]:
        saved = {f"weights/{name}": array for name, array in self.network.arrays().items()}
        for name, weights in self.module.named_parameters():
            for field, tensor in self.adam.state.get(weights, {}).items():
                saved[f"{field}/{name}"] = tensor.cpu().numpy()
        return saved

    def load_state_dict(self, saved: Mapping[str, np.ndarray]) -> None:
        network = self.network
        network.load_arrays({name: saved[f"weights/{name}"] for name in network.arrays()})
        names = {weights: name for name, weights in self.module.named_parameters()}
        ordered = [names[each] for group in self.adam.param_groups for each in group["params"]]
        state = {
            index: {field: torch.tensor(saved[f"{field}/{name}"]) for field in _ADAM_FIELDS}
            for index, name in enumerate(ordered)
            if f"step/{name}" in saved  # Weights that are frozen or unused have no moments.
        }
        self.adam.load_state_dict(self.adam.state_dict() | {"state": state})

    def is_finite(self) -> bool:
        return all(weights.isfinite().all() for weights in self.module.parameters())
