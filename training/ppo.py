"""Self-play with sb3-contrib's MaskablePPO: the other seats sample from the current policy."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import Space
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import BasePolicy
from torch import Tensor, nn

from dicefort.agents.formats.sb3_models import global_generators_kept
from dicefort.agents.networks.base import Network, layers
from dicefort.agents.networks.mlp import Mlp
from dicefort.envs.adapters.sb3 import SB3VecEnv
from dicefort.envs.core.batch import Batch
from dicefort.support.arrays import Ints
from dicefort.training.learner import Learner
from dicefort.training.recipe import Recipe

_LOGGED = ("policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction")
_CRITIC_LAYERS = (128, 128)


class Players:
    """Samples moves from the network: for the learner, and as the environment's opponent."""

    def __init__(self, network: Network, seed: int) -> None:
        self.network = network
        self.rng = np.random.default_rng(seed)

    def sample(self, chances: Tensor) -> Tensor:
        # A GPU sums in parallel, and its rounding could leave a gap for an illegal action.
        cumulative = chances.cpu().cumsum(1)
        shares = torch.from_numpy(1 - self.rng.random((len(chances), 1), np.float32))
        return torch.searchsorted(cumulative, shares * cumulative[:, -1:])[:, 0]

    def act(self, batch: Batch, rows: Ints) -> Ints:
        network = self.network
        masks = network.tensor(batch.masks[rows].view(np.bool_))
        with torch.no_grad():
            logits = network(network.tensor(batch.observations[rows]), masks)
            return self.sample(logits.softmax(1)).numpy()


class NetworkPolicy(MaskableActorCriticPolicy):
    """Shows our networks to MaskablePPO. It skips SB3's distributions, which cost as much again."""

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        schedule: object,
        learner: "PpoLearner",
    ) -> None:
        BasePolicy.__init__(self, observation_space, action_space)  # Builds no layers of its own.
        self.players, self.critic = learner.players, learner.critic
        self.network, self.optimizer = learner.network, learner.optimiser

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        chances = self.network(obs, self.network.tensor(action_masks)).softmax(1)
        actions = self.players.sample(chances).to(chances.device)
        return actions, self.critic(obs), chances.gather(1, actions[:, None])[:, 0].log()

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        raw = self.network(obs, action_masks.bool())
        logits = raw.log_softmax(1)
        entropy = -(raw.softmax(1) * logits).sum(1)
        return self.critic(obs), logits.gather(1, actions[:, None])[:, 0], entropy

    def predict_values(self, obs: Any) -> Tensor:
        return self.critic(obs)


class PpoLearner(Learner):
    def __init__(self, recipe: Recipe) -> None:
        self.settings = settings = recipe.ppo
        super().__init__(recipe, settings.learning_rate, values_every_seat=False)
        self.players = Players(self.network, recipe.seed)
        self.env = SB3VecEnv(
            self.game,
            settings.games,
            self.players,
            seed=recipe.seed,
            max_turns=settings.max_turns,
            on_illegal="raise",
        )
        self.model = MaskablePPO(
            NetworkPolicy,
            self.env,
            n_steps=settings.rollout,
            batch_size=settings.minibatch,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip_range,
            policy_kwargs={"learner": self},
            device=self.device,
        )
        # SB3 would make one for every update, each in a reference cycle with a step's arrays.
        self.callback = ConvertCallback(None)
        self.model.set_logger(Logger(None, []))
        self.model._last_obs = self.env.reset()
        self.model._last_episode_starts = np.zeros(settings.games, np.bool_)

    def add_trained_parts(self) -> nn.Module:
        if isinstance(self.network, Mlp):
            self.critic: Callable[[Tensor], Tensor] = self.network.critic
            return self.network
        critic = self.critic = layers([self.game.observation_size, *_CRITIC_LAYERS, 1], "relu")
        return nn.ModuleDict({"network": self.network, "critic": critic})

    def learn_once(self, rng: np.random.Generator) -> dict[str, float]:
        model, rate, steps = self.model, self.learning_rate, self.model.n_steps * self.model.n_envs
        self.players.rng = rng
        model.lr_schedule = lambda _: rate
        model.ent_coef = self.settings.entropy * self.share_left
        model._last_obs = self.env.core.observations()
        with global_generators_kept():
            np.random.seed(rng.integers(1 << 32))  # SB3 shuffles its minibatches with it.
            model.learn(steps, self.callback, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        self.steps += steps
        return {name: float(model.logger.name_to_value[f"train/{name}"]) for name in _LOGGED}

    def memory(self) -> dict[str, np.ndarray]:
        core = self.env.core
        return core.batch.state_dict() | {name: getattr(core, name) for name in core.ARRAYS}
