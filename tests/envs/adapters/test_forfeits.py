"""A learner that ignores the mask is stopped, but a first try at an env is not."""

import gymnasium
import numpy as np
import pytest
from stable_baselines3 import PPO

import dicefort

FORTRESS = "dicefort.envs:dicefort/Fortress-v0"
REMEDY = 'ignoring the action mask.*MaskablePPO.*on_illegal="forfeit"'

pytestmark = pytest.mark.filterwarnings("ignore:.*an illegal action forfeits")


def single(choose, steps, **options):
    env = gymnasium.make(FORTRESS, **options)
    _, info = env.reset(seed=0)
    for _ in range(steps):
        *_, terminated, truncated, info = env.step(choose(info["action_mask"]))
        if terminated or truncated:
            _, info = env.reset()


def vector(choose, steps, **options):
    envs = gymnasium.make_vec(FORTRESS, 2, **options)
    _, info = envs.reset(seed=0)
    for _ in range(steps):
        *_, info = envs.step([choose(mask) for mask in info["action_mask"]])


def sb3(choose, steps, **options):
    envs = dicefort.make_sb3_vec_env("fortress", 1, seed=0, **options)
    envs.reset()
    for _ in range(steps):
        envs.step(np.array([choose(mask) for mask in envs.action_masks()]))


def aec(choose, steps, **options):
    env = dicefort.make_aec_env("fortress", **options)
    env.reset(seed=0)
    for _ in range(steps):
        env.step(choose(env.last()[0]["action_mask"]))
        if any(env.terminations.values()):
            env.reset()


def parallel(choose, steps, **options):
    env = dicefort.make_parallel_env("fortress", **options)
    seen, _ = env.reset(seed=0)
    for _ in range(steps):
        seen, *_ = env.step({name: choose(view["action_mask"]) for name, view in seen.items()})
        if not env.agents:
            seen, _ = env.reset()


def careless(share):
    """Ignores the mask in this share of its moves."""
    rng = np.random.default_rng(0)
    return lambda mask: int(rng.integers(len(mask)) if rng.random() < share else mask.argmax())


@pytest.mark.parametrize("play", [single, vector, sb3, aec, parallel])
def test_every_adapter_stops_a_long_run_of_forfeits_unless_they_were_asked_for(play):
    play(careless(1), 1000)
    with pytest.raises(ValueError, match=REMEDY):
        play(careless(1), 2048)
    play(careless(1), 2048, on_illegal="forfeit")


def test_stock_ppo_is_stopped_with_the_remedy():
    model = PPO("MlpPolicy", dicefort.make_sb3_vec_env("fortress", 64), seed=0)
    with pytest.raises(ValueError, match=REMEDY):
        model.learn(40_000)
    assert model.num_timesteps < 10_000


def step_carelessly(envs, share, steps):
    rng, forfeits = np.random.default_rng(0), 0
    for _ in range(steps):
        masks = envs.action_masks()
        actions = np.where(rng.random(len(masks)) < share, masks.argmin(1), masks.argmax(1))
        forfeits += envs.step(actions)[-1]["illegal_actions"].sum()
    return forfeits


def test_a_large_batch_may_be_tried_briefly():
    envs = gymnasium.make_vec(FORTRESS, 1024)
    envs.reset(seed=0)
    assert step_carelessly(envs, 1, 100) > 50_000


def test_occasional_forfeits_go_on_and_do_not_hide_a_later_run_of_them():
    envs = gymnasium.make_vec(FORTRESS, 512)
    envs.reset(seed=0)
    assert step_carelessly(envs, 0.02, 1000) > 8000
    with pytest.raises(ValueError, match=REMEDY):
        step_carelessly(envs, 1, 250)


def test_a_stop_changes_nothing_and_play_can_go_on():
    envs = gymnasium.make_vec(FORTRESS, 64, autoreset_mode="SameStep")
    envs.reset(seed=0)
    step_carelessly(envs, 1, 100)
    before = envs.get_attr("game_state")
    with pytest.raises(ValueError, match=REMEDY):
        step_carelessly(envs, 1, 1)
    assert envs.get_attr("game_state") == before
    assert step_carelessly(envs, 0, 1) == 0
    envs.set_attr("on_illegal", "forfeit")
    assert step_carelessly(envs, 1, 1) == 64
