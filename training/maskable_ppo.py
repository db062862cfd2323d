"""Stock sb3-contrib MaskablePPO, which learns one seat of each game of the native `VecEnv`."""

import math
from typing import ClassVar

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger

from dicefort.agents.formats.sb3_models import global_generators_kept, sharing_weights
from dicefort.agents.networks.modules import ACTIVATIONS
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.networks.torch_networks import MlpNetwork
from dicefort.envs.adapters.sb3 import SB3VecEnv
from dicefort.support.arrays import Floats
from dicefort.support.errors import InputError
from dicefort.training.games import RewardShaper
from dicefort.training.learner import Figures, Learner, Variant
from dicefort.training.opponents import SELF, Opponents
from dicefort.training.ppo import FIGURES, PpoSettings
from dicefort.training.torch_adam import TorchAdam, usable_device
from dicefort.training.variants import VariantSettings


class _OngoingGames(SB3VecEnv):
    def reset(self) -> Floats:
        """Every `learn` begins with this, and must find the games where they were."""
        return self.core.observations()


class MaskablePpoLearner(Learner):
    Settings = PpoSettings
    settings: PpoSettings
    recipe_defaults: ClassVar = {"optimiser.epsilon": 1e-5, "ppo.max_grad_norm": 0.5}
    can_imitate = False

    @classmethod
    def network_class(cls, shape: NetworkShape) -> type[MlpNetwork]:
        return MlpNetwork

    def make_network(self) -> tuple[MlpNetwork, TorchAdam]:
        recipe, settings, shape = self.recipe, self.settings, self.recipe.network
        if shape.kind != "mlp":
            raise InputError(f'maskable-ppo trains a network of kind "mlp", not {shape.kind!r}')
        if shape.any_board or recipe.variants != VariantSettings():
            raise InputError("maskable-ppo cannot train a network with any_board, or on [variants]")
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
        self.model.set_logger(Logger(None, []))
        # SB3 would make one for every update, each in a reference cycle with a step's arrays.
        self.callback = ConvertCallback(None)
        network = sharing_weights(self.model.policy, self.game)
        assert network is not None
        return network, TorchAdam(network, recipe, self.model.policy.optimizer)

    def make_variants(self, shape_rewards: RewardShaper | None) -> list[Variant]:
        """None, since its games are in its environment."""
        core = self.env.core
        core.opponent, core.teammate = (
            self.add_opponents(weights, self.game, core.size, self.player.agent(0, 1.0))
            for weights in (self.recipe.opponents, {SELF: 1})
        )
        core.reset(self.recipe.seed)
        return []

    def learn_once(self, rng: np.random.Generator) -> Figures:
        model, settings = self.model, self.settings
        model.ent_coef = settings.entropy * self.decay(settings.entropy_schedule)
        for players in self.opponents:
            players.reseed(int(rng.integers(1 << 31)))
        with global_generators_kept():
            np.random.seed(rng.integers(1 << 32))  # SB3 shuffles its minibatches with it.
            model.learn(self.steps_per_update, self.callback, log_interval=None)  # type: ignore[arg-type]
        return {name: float(model.logger.name_to_value[f"train/{name}"]) for name in FIGURES}

    def game_arrays(self) -> dict[str, np.ndarray]:
        core = self.env.core
        return core.batch.state_dict() | {name: getattr(core, name) for name in core.ARRAYS}
