"""Torch modules of observations and masks alone, which can therefore run without the engine."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from dicefort.agents.networks.functions import are_probabilities
from dicefort.agents.networks.shapes import Activation, NetworkShape
from dicefort.envs.core.game import Game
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

_CRITIC_LAYERS = (128, 128)
_LEAST_PROBABILITY = 1e-30  # Its logarithm and that one's gradient are finite.


def layers(sizes: Sequence[int], activation: Activation) -> nn.Sequential:
    """Linear layers from `sizes[0]` to `sizes[-1]`, with the activation between them."""
    stack: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(sizes):
        stack += [nn.Linear(inputs, outputs, dtype=torch.float32), ACTIVATIONS[activation]()]
    return nn.Sequential(*stack[:-1])


class ActorCritic(nn.Module):
    has_values = True
    values_every_seat = False

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        """The logit of each action, with ILLEGAL_LOGIT where the boolean mask is False."""
        raise NotImplementedError

    def values(self, observations: Tensor) -> Tensor:
        """The return to go: the viewer's alone, or every seat's from the viewer on."""
        raise NotImplementedError

    def logits_and_values(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        return self(observations, masks), self.values(observations)


class Mlp(ActorCritic):
    """A policy and a value function, each a plain stack of layers after any fixed `inputs`."""

    def __init__(
        self,
        shape: NetworkShape,
        game: Game,
        values_every_seat: bool,
        inputs: tuple[nn.Module, int] | None = None,
    ) -> None:
        super().__init__()
        self.values_every_seat = values_every_seat
        self.inputs, size = inputs or (nn.Identity(), game.observation_size)
        seats = game.num_players if values_every_seat else 1
        value_hidden = shape.hidden if shape.value_hidden is None else shape.value_hidden
        self.policy = layers([size, *shape.hidden, game.num_actions], shape.activation)
        self.value = layers([size, *value_hidden, seats], shape.activation)

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        return torch.where(masks, self.policy(self.inputs(observations)), ILLEGAL_LOGIT)

    def values(self, observations: Tensor) -> Tensor:
        to_go: Tensor = self.value(self.inputs(observations))
        return to_go


class WithCritic(ActorCritic):
    """A policy, and a plain stack of layers that learns the viewer's return to go."""

    def __init__(self, policy: ActorCritic, game: Game) -> None:
        super().__init__()
        self.network = policy
        self.critic = layers([game.observation_size, *_CRITIC_LAYERS, 1], "relu")

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        logits: Tensor = self.network(observations, masks)
        return logits

    def values(self, observations: Tensor) -> Tensor:
        to_go: Tensor = self.critic(observations)
        return to_go


class UsersModule(ActorCritic):
    """`module(observations)` gives logits or probabilities, alone or with values."""

    def __init__(self, module: nn.Module, game: Game, name: str) -> None:
        super().__init__()
        self.module = module
        try:
            self.eval().float()
            with torch.no_grad():
                parts = self._answer(torch.from_numpy(game.batch(3).observations))
        except Exception as error:
            raise InputError(
                f"the torch module of {name} must take observations: "
                f"{type(error).__name__}: {error}"
            ) from error
        logits, *values = (tuple(getattr(part, "shape", ())) for part in parts)
        allowed = [[], [(3,)], [(3, 1)], [(3, game.num_players)]]
        if logits != (3, game.num_actions) or values not in allowed:
            raise InputError(
                f"for 3 observations, {name} must give logits of shape (3, "
                f"{game.num_actions}), alone or with values of shape (3,) or (3, "
                f"{game.num_players}); it gave shapes {[logits, *values]}"
            )
        self.has_values, self.values_every_seat = bool(values), values == allowed[-1]
        self.gives_probabilities = are_probabilities(parts[0].detach().numpy())

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        return self._logits(self._answer(observations)[0], masks)

    def values(self, observations: Tensor) -> Tensor:
        return self._answer(observations)[1].reshape(len(observations), -1)

    def logits_and_values(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        policy, values = self._answer(observations)
        return self._logits(policy, masks), values.reshape(len(observations), -1)

    def _answer(self, observations: Tensor) -> list[Tensor]:
        answer = self.module(observations)
        policy, *values = answer if isinstance(answer, tuple | list) else [answer]
        return [policy.logits if isinstance(policy, Categorical) else policy, *values]

    def _logits(self, policy: Tensor, masks: Tensor) -> Tensor:
        if self.gives_probabilities:
            policy = policy.clamp(min=_LEAST_PROBABILITY).log()
        return torch.where(masks, policy, ILLEGAL_LOGIT)
