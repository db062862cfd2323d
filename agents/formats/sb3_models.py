"""Users' own MaskablePPO models, as agents and as checkpoints."""

import copy
import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor, MlpExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnvWrapper, VecNormalize
from torch import nn
from torch.overrides import TorchFunctionMode

from dicefort.agents.base import Agent, softmax
from dicefort.agents.formats.checkpoints import checkpoint_content
from dicefort.agents.networks.base import Network, NetworkAgent, legal_logits
from dicefort.agents.networks.modules import ACTIVATIONS, Mlp
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.networks.torch_networks import MlpNetwork, inference
from dicefort.agents.networks.trainable import TrainableNetwork
from dicefort.envs.adapters.common import MASK
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.errors import InputError
from dicefort.support.outputs import Output

# A policy that changes any of these computes more than its layers do.
_POLICY_METHODS = (
    *("predict", "_predict", "obs_to_tensor", "extract_features"),
    *("get_distribution", "_get_action_dist_from_latent", "predict_values"),
)
_GRAPH_KEYS = {"nodes", "adjacency", "node_mask", "globals"}
_STEPS_TO_AN_ENDING = 100
_LEAST_SHARE = 0.75  # Of the smallest reward, with room for rounding.
_AS_FUNCTION = "a function f(observations, masks) that prepares the observations and calls predict"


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
        raise InputError(
            f"{path} is a Stable-Baselines3 archive, and loading one unpickles it, which can run "
            f"any code. If you trust it, say so: {path}:trust=true in a spec, or trust=True"
        )
    try:
        with global_generators_kept():
            return MaskablePPO.load(path, device="cpu")
    except Exception as error:  # Unpickling can raise anything.
        raise InputError(f"{path} does not hold a MaskablePPO model: {error!r}") from error


def save_checkpoint(
    model: object,
    game: Game | str,
    path: str | os.PathLike[str],
    *,
    trust: bool = False,
    force: bool = False,
) -> Path:
    """Write `model` to `path` as a checkpoint, which `load_agent` opens, and return its `Path`.

    `model` is a MaskablePPO model with a plain `MlpPolicy`, or the agent that `learn` returns. It
    may also be the path of a MaskablePPO .zip, which runs code as it loads and so needs `trust`.
    `game` is the `Game` that it plays, or a name. A checkpoint is a .safetensors file.

    Without `force`, it replaces only a file that it wrote itself and that is unchanged.
    """
    game, output = as_game(game), Output("save_checkpoint", force)
    if Path(path).suffix.lower() in (".zip", ".onnx"):
        raise InputError(f"a checkpoint is a safetensors file, so it cannot be named {path}")
    output.check(path)
    if isinstance(model, str | os.PathLike):
        model = load_archive(Path(model), trust)
    if not isinstance(model, MaskablePPO | NetworkAgent):
        raise InputError(
            f"expected a MaskablePPO model or a network's agent, not {type(model).__name__}"
        )
    agent = adopt_model(model, game) if isinstance(model, MaskablePPO) else model.for_game(game)
    if not isinstance(agent.network, TrainableNetwork):
        raise InputError(
            "a checkpoint holds an MlpPolicy on the box layout, with the default feature extractor,"
            f" one of the activations {', '.join(ACTIVATIONS)}, no code of its own and no "
            "normalised observations; this model can still be passed to dicefort.evaluate"
        )
    steps = model.num_timesteps if isinstance(model, MaskablePPO) else 0
    output.write({Path(path): checkpoint_content(agent.network, path, steps)})
    return Path(path)


def adopt_model(
    model: Any,
    game: Game,
    seed: int | None = 0,
    temperature: float = 0.0,
    *,
    any_variant: bool = False,
) -> Agent:
    """A snapshot of the model, which further training does not change.

    With `any_variant`, as in an exam on unseen boards, it plays wherever its sizes fit.
    """
    if not isinstance(model, MaskablePPO):
        raise InputError(f"{type(model).__name__} knows no action masks; use MaskablePPO")
    states = _sample_states(game)
    normalisers = _normalisers_of(model, game, states)
    if not any_variant:
        _check_variant(model, game)
    caller = _ModelNetwork(model, normalisers, game)
    is_plain = not normalisers and _inherits(model, MaskablePPO, "predict")
    plain = _as_plain_network(caller, states) if is_plain else None
    if plain:
        _undo_reward_scale(model, plain)
    agent = (plain or caller).agent(seed, temperature)
    agent.name = type(model).__name__
    return agent


def _as_plain_network(caller: "_ModelNetwork", states: Ints) -> MlpNetwork | None:
    """Our own network with the model's weights, if it plays the same."""
    if (layers := sharing_weights(caller.policy, caller.game)) is None:
        return None
    # Built anew, as from a checkpoint, so that a hook on a layer shows as a difference.
    module = _empty_module(layers.shape, caller.game)
    module.load_state_dict(layers.module.state_dict(), assign=True)
    network = MlpNetwork(layers.shape, caller.game, module.cpu().float())
    ours, theirs = (softmax(each.logits(states), 1) for each in (network, caller))
    predicted = ours[np.arange(len(states)), caller.best_actions(states)]
    difference = max(np.abs(ours - theirs).max(), (ours.max(axis=1) - predicted).max())
    return network if difference < 1e-4 else None


def _check_variant(model: MaskablePPO, game: Game) -> None:
    """Our observation spaces name their game, and an archive keeps the model's space."""
    env, known = model.get_env(), [model.observation_space]
    if env is not None:
        known.append(env.observation_space)
        if isinstance(env.unwrapped, DummyVecEnv):
            known += [each.unwrapped.observation_space for each in env.unwrapped.envs]
    known += [part for each in known if isinstance(each, spaces.Dict) for part in each.values()]
    learnt = dict(each.dicefort_game for each in known if hasattr(each, "dicefort_game"))
    if learnt and game.name_and_options not in learnt:
        own = next(iter(learnt.values()))
        alike = ", whose board or options differ" if own == str(game) else ""
        raise InputError(
            f"the model was trained for {own}, so it cannot play {game}{alike}. To play it there "
            "all the same, give it that game's env: MaskablePPO.load(path, env), or "
            "model.set_env(env) with as many games as before"
        )


def _undo_reward_scale(model: MaskablePPO, network: MlpNetwork) -> None:
    """Under `VecNormalize` a critic learns scaled rewards, and search mixes in real ones."""
    if (env := model.get_vec_normalize_env()) is None:
        if vars(model).get("_last_original_obs") is not None:  # An archive lacks the scale.
            network.has_values = False
    elif env.norm_reward:
        module: Any = network.module
        for weights in module.value[-1].parameters():
            weights.data *= float(np.sqrt(env.ret_rms.var + env.epsilon))
    if _had_other_rewards(model, network.game):
        network.has_values = False


def _had_other_rewards(model: MaskablePPO, game: Game) -> bool:
    """Whether its last episodes paid far more or less than the game does, as a wrapper's may."""
    paid = max((abs(episode["r"]) for episode in model.ep_info_buffer or ()), default=0)
    if not paid:
        return False
    batch, sizes = game.batch(64), set[float]()
    for _ in range(_STEPS_TO_AN_ENDING):
        if (has_ended := batch.step(batch.random_actions())[1]).any():
            sizes.update(np.abs(game.returns(batch.final_states[has_ended])).flat)
    sizes.discard(0)
    # With many seats, a model that has lost all its last games was paid only the smallest.
    return bool(sizes and not min(sizes) * _LEAST_SHARE <= paid <= max(sizes) * 2)


def _sample_states(game: Game) -> Ints:
    batch, states = game.batch(8), []
    for _ in range(16):
        states.append(batch.states.copy())
        batch.step(batch.random_actions())
    return np.concatenate(states)


class _Normaliser(NamedTuple):
    """What a `VecNormalize` does to one key, or to the box. It cannot itself be copied twice."""

    key: str | None
    mean: Doubles
    deviation: Doubles
    clip: float

    def apply(self, seen: Any) -> Any:
        scaled = ((seen if self.key is None else seen[self.key]) - self.mean) / self.deviation
        clipped = scaled.clip(-self.clip, self.clip).astype(np.float32)
        return clipped if self.key is None else seen | {self.key: clipped}


def _observed(space: spaces.Space[Any], game: Game, states: Ints) -> Any:
    """What the movers see, in the layout that `space` has."""
    seen = game.observations(states)
    if not isinstance(space, spaces.Dict):
        return seen
    masks = game.masks(states)
    graph = game.as_graph(seen, masks) if _GRAPH_KEYS & space.keys() else {MASK: masks}
    return {key: graph.get(key, seen) for key in space}


def _listed(shapes: dict[str | None, object]) -> str:
    return ", ".join(f"{shape} for {key}" if key else str(shape) for key, shape in shapes.items())


def _normalisers_of(model: MaskablePPO, game: Game, states: Ints) -> list[_Normaliser]:
    """Innermost first. A model whose observations are changed in other ways is refused."""
    space, key = model.observation_space, None
    sample = _observed(space, game, states)
    parts: Any = {None: space}
    if isinstance(space, spaces.Dict):
        parts = space.spaces
        key = "globals" if "globals" in parts else next((k for k in parts if k != MASK), MASK)
    else:
        sample = {None: sample}
    box, actions = parts[key], getattr(model.action_space, "n", None)
    if actions != game.num_actions or any(parts[k].shape != sample[k].shape[1:] for k in parts):
        expected = _listed({name: part.shape for name, part in parts.items()})
        given = _listed({name: part.shape[1:] for name, part in sample.items()})
        raise InputError(
            f"the model takes observed numbers of shape {expected}, and acts in "
            f"{model.action_space}. But {game} gives {given}, and has {game.num_actions} actions"
        )
    env, normalisers = model.get_env(), list[_Normaliser]()
    while isinstance(env, VecEnvWrapper):
        if isinstance(env, VecNormalize) and env.norm_obs:
            by_key: Any = env.obs_rms if isinstance(env.obs_rms, dict) else {None: env.obs_rms}
            normalisers[:0] = [
                _Normaliser(name, each.mean.copy(), np.sqrt(each.var + env.epsilon), env.clip_obs)
                for name, each in by_key.items()
            ]
        env = env.venv

    # An archive's only trace of the wrappers is the last observations of training, which it keeps.
    last, unnormalised = (vars(model).get(name) for name in ("_last_obs", "_last_original_obs"))
    seen = None if normalisers else last if key is None or last is None else last[key]
    is_raw = (box.low == 0).all() and (box.high == 1).all()
    if seen is not None:
        is_raw = seen.min() >= 0 and (seen.max() <= 1 if is_raw else seen.max() == 1)
        # Some flags, such as the viewer's being the mover, are always on.
        always_on = (sample[key] == 1).all(axis=0)
        is_raw = is_raw and (not always_on.any() or (seen[..., always_on] == 1).any())
    if unnormalised is not None and not model.get_vec_normalize_env():
        if seen is None or not is_raw:
            raise InputError(
                "the model was trained under VecNormalize, whose statistics it does not hold. Load "
                "it with them: MaskablePPO.load(path, VecNormalize.load(statistics, env))"
                + "; or with no env, if only rewards were normalised"
                * (seen is None)
            )
    elif isinstance(env, DummyVecEnv):
        is_raw = is_raw and _passes_unchanged(env.envs[0], game.observations(states)[-1])
    if not is_raw:
        raise InputError(
            "the model was trained on observations that a wrapper, such as NormalizeObservation, "
            f"had changed, and a match would not change them. Pass {_AS_FUNCTION}; or train "
            "without the wrapper, since observations already run from 0 to 1"
        )
    return normalisers


def _passes_unchanged(env: gymnasium.Env[Any, Any], observation: np.ndarray) -> bool:
    while isinstance(env, gymnasium.Wrapper):
        wrapper, env = env, env.env
        changes = isinstance(wrapper, gymnasium.ObservationWrapper)
        if changes and env.observation_space.shape == observation.shape:
            changed = wrapper.observation(observation.copy())  # type: ignore[attr-defined]
            if isinstance(changed, np.ndarray) and not np.allclose(changed, observation):
                return False
    return True


def _inherits(thing: object, base: type, *methods: str) -> bool:
    """Whether neither its class nor the object itself replaces one of those methods of `base`."""
    return all(
        getattr(getattr(thing, name, None), "__func__", None) is getattr(base, name)
        for name in methods
    )


def sharing_weights(policy: Any, game: Game) -> MlpNetwork | None:
    """Our network around an MlpPolicy's own layers; None if it has any other parts or code."""
    activations = [name for name, kind in ACTIVATIONS.items() if kind is policy.activation_fn]
    extractors = type(policy.pi_features_extractor), type(policy.vf_features_extractor)
    if (
        (*extractors, type(policy.mlp_extractor)) != (*[FlattenExtractor] * 2, MlpExtractor)
        or not activations
        or not _inherits(policy, MaskableActorCriticPolicy, *_POLICY_METHODS)
    ):
        return None
    actor = nn.Sequential(*policy.mlp_extractor.policy_net, policy.action_net)
    critic = nn.Sequential(*policy.mlp_extractor.value_net, policy.value_net)
    shape = NetworkShape(
        hidden=_hidden_widths(actor), value_hidden=_hidden_widths(critic), activation=activations[0]
    )
    module = _empty_module(shape, game)
    expected = str(module), [*module.state_dict()]
    module.policy, module.value = actor, critic
    is_plain = (str(module), [*module.state_dict()]) == expected
    return MlpNetwork(shape, game, module) if is_plain else None


def _empty_module(shape: NetworkShape, game: Game) -> Mlp:
    with torch.device("meta"):
        return Mlp(shape, game, values_every_seat=False)


def _hidden_widths(stack: nn.Sequential) -> list[int]:
    return [layer.out_features for layer in stack if isinstance(layer, nn.Linear)][:-1]


class _ModelNetwork(Network):
    """Calls a copy of the model: `predict` for its best move, and its policy for the logits."""

    has_values = is_thread_safe = False

    def __init__(self, model: MaskablePPO, normalisers: list[_Normaliser], game: Game) -> None:
        super().__init__(NetworkShape(hidden=[]), game)
        self.policy, self._normalisers = _snapshot(model.policy), normalisers
        self._predictor = self.policy
        if not _inherits(model, MaskablePPO, "predict"):
            self._predictor = copy.copy(model)
            self._predictor.policy = self.policy

    def best_actions(self, states: Ints) -> Ints:
        seen, masks = self._inputs(states)
        with inference(self.policy):
            answer = self._predictor.predict(seen, deterministic=True, action_masks=masks)
        return np.asarray(answer[0], np.int64)

    def logits(self, states: Ints) -> Doubles:
        seen, masks = self._inputs(states)
        with inference(self.policy):
            choice = self.policy.get_distribution(self.policy.obs_to_tensor(seen)[0], masks)
        return legal_logits(self.game, states, choice.distribution.logits.cpu().numpy())

    def _inputs(self, states: Ints) -> tuple[Any, np.ndarray]:
        seen = _observed(self.policy.observation_space, self.game, states)
        for normaliser in self._normalisers:
            seen = normaliser.apply(seen)
        return seen, self.game.masks(states).view(np.bool_)


class _WithoutGraphs(TorchFunctionMode):
    """`deepcopy` refuses the results that a policy keeps from its last update."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **kwargs or {})


def _snapshot(policy: Any) -> Any:
    try:
        with _WithoutGraphs():
            return copy.deepcopy(policy, {id(policy.optimizer): None}).eval()
    except (TypeError, RuntimeError) as error:
        raise InputError(f"the policy cannot be copied ({error}); pass {_AS_FUNCTION}") from error
