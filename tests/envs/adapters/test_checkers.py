"""Each library's own checker, on every variant."""

import gymnasium
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import (
    api_test,
    parallel_api_test,
    parallel_seed_test,
    seed_test,
    state_test,
)
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from dicefort.envs import fortify_v0, fortress_v0
from helpers.variants import VARIANTS

MODULES = {"fortress": fortress_v0, "fortify": fortify_v0}

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning",
    # Checkers ignore masks, and PettingZoo's exempts only its own games from these remarks.
    "ignore:.*an illegal action forfeits",
    "ignore:Observation is not a NumPy array",
    "ignore:Observation space for each agent probably should be",
    "ignore:Action mask numpy array is all zeros",
)


@pytest.mark.parametrize("layout", ["dict", "box"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_pettingzoo_checkers(variant, layout):
    name, options = VARIANTS[variant]

    def aec():
        return MODULES[name].env(layout=layout, max_turns=60, **options)

    def parallel():
        return MODULES[name].parallel_env(layout=layout, max_turns=30, **options)

    api_test(aec(), num_cycles=100)
    seed_test(aec, num_cycles=20)
    parallel_api_test(parallel(), num_cycles=100)
    parallel_seed_test(parallel)
    state_test(aec(), parallel())


def test_pettingzoo_checkers_on_the_rllib_layout():
    api_test(fortify_v0.raw_env(layout="rllib", num_players=3), num_cycles=50)
    parallel_api_test(fortress_v0.parallel_env(layout="rllib"), num_cycles=50)


@pytest.mark.parametrize("layout", ["box", "dict"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_gymnasium_and_sb3_checkers(variant, layout):
    name, options = VARIANTS[variant]
    env = gymnasium.make(
        f"dicefort.envs:dicefort/{name.title()}-v0", layout=layout, max_turns=40, **options
    )
    check_env(env.unwrapped, skip_render_check=True)
    sb3_check_env(env)


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="this PettingZoo has no registry")
def test_pettingzoo_registry():
    aec = pettingzoo.make("aec", "dicefort/fortress_v0", num_players=3)
    parallel = pettingzoo.make("parallel", "dicefort/fortify-v0", board="petersen")
    assert isinstance(aec, pettingzoo.AECEnv) and aec.max_num_agents == 3
    assert isinstance(parallel, pettingzoo.ParallelEnv) and len(parallel.game.board.nodes) == 10
