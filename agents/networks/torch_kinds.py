"""Making the networks that run in torch: the built-in kinds, and users' own modules."""

import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from dicefort.agents.external import PREFIX, import_object
from dicefort.agents.networks.base import ILLEGAL_LOGIT, Network, layers
from dicefort.agents.networks.fortify.walk import WalkNetwork
from dicefort.agents.networks.mlp import Mlp
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.policy_value import are_probabilities
from dicefort.envs.core.game import Game
from dicefort.support.errors import InputError

_CRITIC_LAYERS = (128, 128)
_LEAST_PROBABILITY = 1e-30  # Its logarithm and that one's gradient are finite.


def make_network(
    shape: NetworkShape,
    game: Game,
    values_every_seat: bool,
    needs_critic: bool = False,
    seed: int = 0,
) -> Network:
    """A network with fresh weights. With `needs_critic`, one that has none is given one."""
    if shape.any_board and shape.kind != "walk":
        raise InputError('any_board needs a network of kind "sparse" or "walk"')
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if shape.imports_code:
            own = _users_module(shape, game)
            return (own if own.has_critic else WithCritic(own)).eval()
        if shape.kind == "walk":
            network = WalkNetwork(shape, game, has_values=values_every_seat).float()
            return WithCritic(network) if needs_critic else network
        return Mlp(shape, game, values_every_seat)


class WithCritic(Network):
    """A policy, and a plain stack of layers that learns the viewer's return to go."""

    values_every_seat = False

    def __init__(self, network: Network) -> None:
        super().__init__(network.shape, network.game)
        self.network = network
        self.critic = layers([self.game.observation_size, *_CRITIC_LAYERS, 1], "relu")

    @property
    def moves_at_once(self) -> int:
        return self.network.moves_at_once

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        logits: Tensor = self.network(observations, masks)
        return logits

    def values(self, observations: Tensor) -> Tensor:
        to_go: Tensor = self.critic(observations)
        return to_go

    def for_game(self, game: Game) -> Network:
        """The critic knows one board, so it stays behind."""
        return self if game == self.game else self.network.for_game(game)


def _users_module(shape: NetworkShape, game: Game) -> "UsersModule":
    factory = import_object(shape.kind.removeprefix(PREFIX))
    try:
        if not isinstance(module := factory(game), nn.Module):
            raise TypeError(f"it made {type(module).__name__}")
    except Exception as error:
        raise InputError(
            f"{shape.kind} must take the game, and make a torch module that takes "
            f"observations: {type(error).__name__}: {error}"
        ) from error
    return UsersModule(shape, game, module)


class UsersModule(Network):
    """`module(observations)` gives logits or probabilities, alone or with values."""

    def __init__(self, shape: NetworkShape, game: Game, module: nn.Module) -> None:
        super().__init__(shape, game)
        self.module, name = module, shape.kind if shape.imports_code else "the agent"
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
        self.has_critic, self.values_every_seat = bool(values), values == allowed[-1]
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
