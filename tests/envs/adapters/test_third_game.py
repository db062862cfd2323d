"""examples/pig.py gets every interface with no change to the package."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test

import dicefort
from helpers.episodes import DRIVERS
from helpers.examples import load_example

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def pig():
    return load_example("pig.py")


def test_its_rules(pig):
    game = dicefort.make_game("pig", goal=20)
    assert sorted((p, s.to_move) for p, s in game.openings()) == [(0.5, 0), (0.5, 1)]
    state = game.from_position({"to_move": 0, "scores": [10, 3], "pot": 6})
    ((_, held),) = state.outcomes(pig.HOLD)
    assert held.position() == {"to_move": 1, "scores": [16, 3], "pot": 0}
    assert held.legal_actions() == [pig.ROLL]
    wins = sum(p for p, after in state.outcomes(pig.ROLL) if after.returns() == [1, -1])
    assert wins == pytest.approx(3 / 6)


def test_checkers_pass(pig):
    api_test(dicefort.make_aec_env("pig", goal=20), num_cycles=100)
    parallel_api_test(dicefort.make_parallel_env("pig", goal=20), num_cycles=100)
    env = gymnasium.make("dicefort.envs:dicefort/Game-v0", game="pig", render_mode="ansi")
    check_env(env.unwrapped, skip_render_check=True)
    assert "scores" in env.unwrapped.render()


@pytest.mark.parametrize("adapter", DRIVERS)
def test_every_adapter_pays_its_returns(pig, adapter):
    driver = DRIVERS[adapter]("pig", goal=20)
    driver.reset(0)
    last = driver.episode()[-1]
    assert last.terminated
    assert all(reward == driver.state.returns()[seat] != 0 for seat, reward in last.rewards.items())


def test_a_game_that_ends_before_the_learner_moves_is_dealt_again(pig):
    env = gymnasium.make_vec("dicefort.envs:dicefort/Game-v0", 200, game="pig", goal=2)
    _, info = env.reset(seed=0)
    assert (env.core.batch.to_move == info["seat"]).all()
    assert np.all(info["action_mask"][:, pig.ROLL])


@pytest.mark.slow
def test_ppo_learns_it(pig):
    assert pig.main().win_interval[0] > 0.65
