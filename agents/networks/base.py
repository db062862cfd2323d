"""What every torch network can do, and the agent that plays one."""

import ctypes
import functools
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from dicefort.agents.base import ScoringAgent
from dicefort.agents.networks.shapes import Activation, NetworkShape
from dicefort.agents.values import Evaluator, in_chunks, total_values
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import AgentError
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.errors import InputError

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

_OMP_PAUSE_SOFT = 1

# A forked child would wait for ever on OpenMP threads that it did not inherit. If they are ended
# before the fork, each process starts its own. OpenMP before 5.0 leaves only doing without them.
if hasattr(os, "register_at_fork"):
    if _end_threads := getattr(ctypes.CDLL(None), "omp_pause_resource_all", None):
        os.register_at_fork(before=functools.partial(_end_threads, _OMP_PAUSE_SOFT))
    else:
        os.register_at_fork(after_in_child=functools.partial(torch.set_num_threads, 1))


class Network(nn.Module):
    """A function of observations and masks alone, so that it can run without the engine."""

    values_every_seat = True
    has_values = True
    """False if only its policy was trained, so that it cannot judge positions."""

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

    def values(self, observations: Tensor) -> Tensor:
        """The return to go: the viewer's alone, or every seat's from the viewer on."""
        raise NotImplementedError

    def logits_and_values(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        return self(observations, masks), self.values(observations)

    def evaluator(self) -> Evaluator:
        return TorchCritic(self)

    def agent(self, seed: int | None = 0, temperature: float = 0.0) -> "NetworkAgent":
        return NetworkAgent(self, seed, temperature)

    def for_game(self, game: Game) -> "Network":
        """The same weights, shared rather than copied, on another board or seating."""
        if game != self.game:
            raise InputError(f"this network has learnt {self.game} alone, so cannot play {game}")
        return self

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: each.cpu().numpy() for name, each in self.state_dict().items()}

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.load_state_dict({name: torch.tensor(each) for name, each in arrays.items()})

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(next(self.parameters()).device)


class TorchCritic(Evaluator):
    def __init__(self, network: Network) -> None:
        super().__init__(network.game)
        self.network = network

    def decision_values(self, states: Ints) -> Doubles:
        game, network = self.game, self.network
        with inference(network):
            to_go = to_numpy(network.values(network.tensor(game.observations(states))))
        return total_values(game, states, to_go)


class NetworkAgent(ScoringAgent):
    """Plays the likeliest move; at temperature 1, each move with the network's probability."""

    def __init__(self, network: Network, seed: int | None = 0, temperature: float = 0.0) -> None:
        super().__init__(network.game, seed, temperature)
        self.network = network
        self.evaluator = network.evaluator() if network.has_values else None

    def scores(self, states: Ints) -> Doubles:
        return in_chunks(self._logits, self.game, states, self.network.moves_at_once)

    def for_game(self, game: Game) -> "NetworkAgent":
        """This agent on another board or seating, if its network is not tied to one."""
        return self.network.for_game(game).agent(temperature=self.temperature)

    def _logits(self, states: Ints) -> Doubles:
        network, masks = self.network, self.game.masks(states).view(np.bool_)
        with inference(network):
            logits = network(network.tensor(self.game.observations(states)), network.tensor(masks))
            if not logits.sum().isfinite():
                raise AgentError(f"the network of agent {self.name!r} gave NaN or infinite scores")
        return to_numpy(logits)


@contextmanager
def inference(module: nn.Module) -> Iterator[None]:
    """No gradients, and full precision even inside the caller's `torch.autocast`."""
    device = next(module.parameters()).device
    with torch.inference_mode(), torch.autocast(device.type, enabled=False):
        yield


def layers(sizes: Sequence[int], activation: Activation) -> nn.Sequential:
    """Linear layers from `sizes[0]` to `sizes[-1]`, with the activation between them."""
    stack: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(sizes):
        stack += [nn.Linear(inputs, outputs, dtype=torch.float32), ACTIVATIONS[activation]()]
    return nn.Sequential(*stack[:-1])


def to_numpy(tensor: Tensor) -> Doubles:
    """A network's answer. Finite weights can still overflow, so it is checked."""
    answer = tensor.cpu().numpy().astype(np.float64)
    if not np.isfinite(answer).all():
        raise InputError("a network gave NaN or infinite values: its weights are far too large")
    return answer
