"""An env that is made again from its spec, as Minari does, plays the same games."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.envs.registration import EnvSpec

FORTRESS, FORTIFY = "dicefort.envs:dicefort/Fortress-v0", "dicefort.envs:dicefort/Fortify-v0"
CHANGES = {
    "opponent": "heuristic",
    "teammate": "heuristic",
    "seat": np.int64(1),
    "max_turns": np.int64(9),
    "on_illegal": "raise",
    "render_mode": "ansi",
}


def episodes(env):
    steps = []
    for seed in range(5):
        _, info = env.reset(seed=seed)
        ended = False
        while not ended:
            seen, reward, terminated, truncated, info = env.step(info["action_mask"].argmax())
            steps.append((seen.tobytes(), reward, ended := terminated or truncated))
    return steps


@pytest.mark.parametrize("name", CHANGES)
def test_the_spec_follows_each_setting_through_wrappers_that_have_read_it(name):
    options = {"num_players": 4, "teams": 2, "board": "petersen", "max_turns": 40}
    env = gymnasium.make(FORTIFY, max_episode_steps=99, **options)
    env = gymnasium.wrappers.RecordEpisodeStatistics(env)
    assert env.spec.kwargs == {"game": "fortify", **options}
    setattr(env.unwrapped, name, CHANGES[name])
    stored = EnvSpec.from_json(env.spec.to_json())
    assert stored == env.spec and stored.kwargs[name] == CHANGES[name]
    assert episodes(gymnasium.make(stored)) == episodes(env)


def test_a_vector_envs_spec_follows():
    envs = gymnasium.make_vec(FORTRESS, 3)
    envs.call("set_opponent", "heuristic")
    envs.set_attr("seat", 1)
    np.testing.assert_equal(gymnasium.make_vec(envs.spec).reset(seed=0), envs.reset(seed=0))
    looped = gymnasium.make_vec(FORTRESS, 2, "sync")
    looped.call("set_opponent", "heuristic")
    assert [spec.kwargs["opponent"] for spec in looped.get_attr("spec")] == ["heuristic"] * 2


def test_the_spec_has_the_network_that_the_env_plays_against():
    module = torch.nn.Linear(76, 72)
    given, changed = gymnasium.make(FORTRESS, opponent=module), gymnasium.make(FORTRESS)
    changed.unwrapped.set_opponent(module)
    torch.nn.init.normal_(module.weight)
    for env in given, changed:
        assert episodes(gymnasium.make(env.spec)) == episodes(env)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_change_reaches_no_other_env_and_no_copy_of_the_spec(clone):
    env = gymnasium.make(FORTRESS, opponent="random")
    kept, remade, twin = clone(env.spec), gymnasium.make(env.spec), clone(env)
    env.unwrapped.set_opponent("heuristic")
    twin.unwrapped.set_opponent("expectimax")
    with pytest.raises(ValueError):
        env.unwrapped.set_opponent("heuristc")
    opponents = [spec.kwargs["opponent"] for spec in (kept, remade.spec, env.spec, twin.spec)]
    assert opponents == ["random", "random", "heuristic", "expectimax"]
    assert "opponent" not in gymnasium.spec("dicefort/Fortress-v0").kwargs
