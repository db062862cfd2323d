"""Stock sb3-contrib MaskablePPO, which learns one seat of each game of the native `VecEnv`."""

import math

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger

from dicefort.agents.formats.sb3_models import global_generators_kept, sharing_weights
from dicefort.agents.networks.base import ACTIVATIONS, Network
from dicefort.envs.adapters.sb3 import SB3VecEnv
from dicefort.envs.core.opponents import reseed
from dicefort.support.arrays import Floats
from dicefort.support.errors import InputError
from dicefort.training.learner import Learner
from dicefort.training.opponents import SELF, Opponents
from dicefort.training.ppo import FIGURES
from dicefort.training.recipe import Recipe
from dicefort.training.torch_adam import TorchAdam, usable_device


class _OngoingGames(SB3VecEnv):
    def reset(self) -> Floats:
        """Every `learn` begins with this, and must find the games where they were."""
        return self.core.observations()


class MaskablePpoLearner(Learner):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        core = self.env.core
        core.opponent = self.opponents = Opponents(
            recipe.opponents, self.game, core.size, self.past, self.player.agent(0, 1.0)
        )
        core.teammate = self.player.agent(0, 1.0)
        core.reset(recipe.seed)
        self.model.set_logger(Logger(None, []))
        # SB3 would make one for every update, each in a reference cycle with a step's arrays.
        self.callback = ConvertCallback(None)

    def make_network(self) -> tuple[Network, TorchAdam]:
        recipe, settings, shape = self.recipe, self.recipe.ppo, self.recipe.network
        if shape.kind != "mlp":
            raise InputError(f'maskable-ppo trains a network of kind "mlp", not {shape.kind!r}')
        if shape.any_board:
            raise InputError("maskable-ppo cannot train a network with any_board")
        nobody = Opponents({SELF: 1}, self.game, settings.games, None)
        self.env = _OngoingGames(self.game, settings.games, nobody, max_turns=settings.max_turns)
        critic = shape.hidden if shape.value_hidden is None else shape.value_hidden
        with global_generators_kept():
            torch.default_generator.manual_seed(recipe.seed)
            self.model = MaskablePPO(
                "MlpPolicy",
                self.env,
                lambda _: self.learning_rate,
                n_steps=settings.rollout,
                batch_size=settings.minibatch,
                n_epochs=settings.epochs,
                gamma=settings.gamma,
                gae_lambda=settings.gae_lambda,
                clip_range=settings.clip_range,
                normalize_advantage=settings.normalise_advantages,
                vf_coef=settings.value_coefficient,
                max_grad_norm=settings.max_grad_norm or math.inf,
                policy_kwargs={
                    "net_arch": {"pi": shape.hidden, "vf": critic},
                    "activation_fn": ACTIVATIONS[shape.activation],
                },
                device=usable_device(recipe.device),
            )
        network = sharing_weights(self.model.policy, self.game)
        assert network is not None
        return network, TorchAdam(network, recipe, self.model.policy.optimizer)

    def learn_once(self, rng: np.random.Generator) -> dict[str, float]:
        model, settings = self.model, self.recipe.ppo
        model.ent_coef = settings.entropy * self.share_of(settings.entropy_schedule)
        for player in self.opponents, self.env.core.teammate:
            reseed(player, int(rng.integers(1 << 31)))
        with global_generators_kept():
            np.random.seed(rng.integers(1 << 32))  # SB3 shuffles its minibatches with it.
            model.learn(self.steps_per_update, self.callback, log_interval=None)  # type: ignore[arg-type]
        return {name: float(model.logger.name_to_value[f"train/{name}"]) for name in FIGURES}

    def game_arrays(self) -> dict[str, np.ndarray]:
        core = self.env.core
        return core.batch.state_dict() | {name: getattr(core, name) for name in core.ARRAYS}
