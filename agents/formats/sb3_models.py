"""Users' own MaskablePPO models, as agents and as checkpoints."""

import copy
import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import FlattenExtractor, MlpExtractor
from torch import nn

from dicefort.agents.base import Agent, ScoringAgent
from dicefort.agents.formats.checkpoints import write_checkpoint
from dicefort.agents.networks.base import ACTIVATIONS, NetworkAgent, to_numpy
from dicefort.agents.networks.mlp import Mlp
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.networks.sparse import SparseAgent
from dicefort.envs.adapters.common import MASK
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.support.arrays import Doubles, Ints


@contextmanager
def global_generators_kept() -> Iterator[None]:
    """Stable-Baselines3 seeds and draws from the global generators, which are the user's."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def load_archive(path: Path, trusted: bool) -> MaskablePPO:
    if not trusted:
        raise ValueError(
            f"{path} is a Stable-Baselines3 archive, and loading one unpickles it, which can run "
            f"any code. If you trust it, say so: {path}:trust=true in a spec, or trust=True"
        )
    try:
        with global_generators_kept():
            return MaskablePPO.load(path, device="cpu")
    except Exception as error:  # Unpickling can raise anything.
        raise ValueError(f"{path} does not hold a MaskablePPO model: {error!r}") from error


def save_checkpoint(
    model: object, game: Game | str, path: str | os.PathLike[str], *, trust: bool = False
) -> Path:
    """Save a MaskablePPO model, its `.zip` (given `trust`) or a network agent as a checkpoint."""
    game = as_game(game)
    if Path(path).suffix.lower() in (".zip", ".onnx"):
        raise ValueError(f"a checkpoint is a safetensors file, so it cannot be named {path}")
    if isinstance(model, str | os.PathLike):
        model = load_archive(Path(model), trust)
    if not isinstance(model, MaskablePPO | NetworkAgent | SparseAgent):
        raise ValueError(f"expected a MaskablePPO model, not {type(model).__name__}")
    agent = adopt_model(model, game) if isinstance(model, MaskablePPO) else model.for_game(game)
    if not isinstance(agent, NetworkAgent | SparseAgent):
        raise ValueError(
            "a checkpoint holds an MlpPolicy on the box layout, with the default feature extractor "
            f"and one of the activations {', '.join(ACTIVATIONS)}; this model can still be "
            "passed to dicefort.evaluate"
        )
    write_checkpoint(agent.network, path, getattr(model, "num_timesteps", 0))
    return Path(path)


def adopt_model(model: Any, game: Game, seed: int | None = 0, temperature: float = 0.0) -> Agent:
    """A copy of the model's network where that is possible, or else a view of the model."""
    if not isinstance(model, MaskablePPO):
        raise ValueError(f"{type(model).__name__} knows no action masks; use MaskablePPO")
    if (normaliser := model.get_vec_normalize_env()) and normaliser.norm_obs:
        raise ValueError(
            "the model reads observations through VecNormalize, which a match would not apply; "
            "train with norm_obs=False, since observations already run from 0 to 1"
        )
    space = model.observation_space
    box: Any = space
    if isinstance(space, spaces.Dict):
        box = next((part for key, part in space.items() if key != MASK), None)
    actions = getattr(model.action_space, "n", None)
    if box is None or box.shape != (game.observation_size,) or actions != game.num_actions:
        raise ValueError(
            f"the model observes {space} and acts in {model.action_space}, but {game} has "
            f"{game.observation_size} observed numbers and {game.num_actions} actions"
        )
    network = sharing_weights(model.policy, game)
    if network is None:
        return _ModelAgent(model, game, seed, temperature)
    agent = NetworkAgent(copy.deepcopy(network).cpu(), seed, temperature)
    agent.name = type(model).__name__
    return agent


def sharing_weights(policy: Any, game: Game) -> Mlp | None:
    """Our network around an MlpPolicy's own layers; None if it has any other parts."""
    activations = [name for name, kind in ACTIVATIONS.items() if kind is policy.activation_fn]
    parts = type(policy.features_extractor), type(policy.mlp_extractor)
    if parts != (FlattenExtractor, MlpExtractor) or not activations:
        return None
    actor = nn.Sequential(*policy.mlp_extractor.policy_net, policy.action_net)
    critic = nn.Sequential(*policy.mlp_extractor.value_net, policy.value_net)
    shape = NetworkShape(
        hidden=_hidden_widths(actor), value_hidden=_hidden_widths(critic), activation=activations[0]
    )
    with torch.device("meta"):
        network = Mlp(shape, game, values_every_seat=False)
    network.policy, network.value = actor, critic
    return network


def _hidden_widths(stack: nn.Sequential) -> list[int]:
    return [layer.out_features for layer in stack if isinstance(layer, nn.Linear)][:-1]


class _ModelAgent(ScoringAgent):
    def __init__(
        self, model: MaskablePPO, game: Game, seed: int | None, temperature: float
    ) -> None:
        super().__init__(game, seed, temperature)
        self.name = type(model).__name__
        self.model_policy: Any = model.policy

    def scores(self, states: Ints) -> Doubles:
        policy, masks = self.model_policy, self.game.masks(states)
        seen: Any = self.game.observations(states)
        if isinstance(policy.observation_space, spaces.Dict):
            seen = {key: masks if key == MASK else seen for key in policy.observation_space}
        policy.set_training_mode(False)
        with torch.no_grad():
            choice = policy.get_distribution(policy.obs_to_tensor(seen)[0], masks)
        return to_numpy(choice.distribution.logits)
