"""What other libraries' wrappers and tools expect of an env, and changing one as it runs."""

import copy
import functools
import warnings

import gymnasium
import networkx as nx
import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector
from pettingzoo.utils.conversions import turn_based_aec_to_parallel
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

import dicefort
from dicefort.envs import fortress_v0
from dicefort.envs.adapters import learner

FORTRESS, FORTIFY = "dicefort.envs:dicefort/Fortress-v0", "dicefort.envs:dicefort/Fortify-v0"


def steps_of(envs, count, seed=0):
    """The first legal action each time; games that wait for it are reset."""
    _, info = envs.reset(seed=seed)
    for _ in range(count):
        *step, info = envs.step(info["action_mask"].argmax(1))
        yield *step, info
        ended = step[2] | step[3]
        if envs.metadata["autoreset_mode"] == AutoresetMode.DISABLED and ended.any():
            _, info = envs.reset(options={"reset_mask": ended})


@pytest.mark.parametrize("layout", ["box", "dict"])
@pytest.mark.parametrize("mode", [{}, {"autoreset_mode": "Disabled"}])
def test_each_autoreset_mode_follows_gymnasiums_own(mode, layout):
    options = {"opponent": "heuristic", "max_turns": 12, "layout": layout}
    native = gymnasium.make_vec(FORTRESS, 1, **mode, **options)
    looped = gymnasium.make_vec(FORTRESS, 1, "sync", mode, **options)
    endings = np.zeros(2)
    for ours, theirs in zip(steps_of(native, 80), steps_of(looped, 80), strict=True):
        np.testing.assert_equal(ours, theirs)
        endings += ours[2][0], ours[3][0]
    assert endings.all()


@pytest.mark.parametrize("layout", ["box", "dict", "rllib"])
def test_an_episodes_last_mask_is_a_pass_or_the_learners_legal_actions(layout):
    env, kinds = gymnasium.make(FORTRESS, layout=layout, max_turns=15), set()
    for seed in range(30):
        _, info = env.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            seen, _, terminated, truncated, info = env.step(info["action_mask"].argmax())
        state = env.unwrapped.game_state
        is_deciding = state.to_move == info["seat"]
        masks = [info["action_mask"], env.unwrapped.action_masks()]
        for mask in masks if layout == "box" else [*masks, seen["action_mask"]]:
            assert list(mask.nonzero()[0]) == (list(state.legal_actions()) if is_deciding else [0])
        kinds.add((terminated, is_deciding))
    assert kinds == {(True, False), (False, False), (False, True)}


@pytest.mark.parametrize("layout", ["box", "dict"])
def test_every_mode_plays_the_same_episodes_and_has_no_empty_mask(layout):
    def episodes(mode):
        envs = gymnasium.make_vec(
            FORTRESS, 7, autoreset_mode=mode, opponent="heuristic", layout=layout
        )
        played = [[] for _ in range(7)]
        for seen, rewards, terminated, _, info in steps_of(envs, 70):
            assert info["action_mask"].any(axis=1).all() and seen in envs.observation_space
            np.testing.assert_equal(envs.action_masks(), info["action_mask"])
            assert not rewards[~terminated].any()
            for row in np.flatnonzero(terminated):
                played[row].append(rewards[row])
                assert mode != "SameStep" or info["final_info"]["action_mask"][row].any()
        return [each[:4] for each in played]

    assert episodes("SameStep") == episodes("NextStep") == episodes("Disabled")


def test_a_mode_is_checked_and_belongs_to_one_env():
    with pytest.raises(ValueError, match="NextStep"):
        gymnasium.make_vec(FORTRESS, autoreset_mode="next_step")
    envs = gymnasium.make_vec(FORTRESS, 2, autoreset_mode="Disabled")
    usual = gymnasium.make_vec("CartPole-v1").metadata["autoreset_mode"]
    assert gymnasium.make_vec(FORTRESS).metadata["autoreset_mode"] == usual
    envs.reset(seed=0)
    with pytest.raises(gymnasium.error.ResetNeeded, match="reset_mask"):
        for _ in range(100):
            envs.step(envs.action_masks().argmax(axis=1))


@pytest.mark.parametrize(
    "wrap",
    [
        vector.NormalizeObservation,
        vector.FlattenObservation,
        vector.NormalizeReward,
        functools.partial(vector.TransformObservation, func=np.sqrt),
        functools.partial(vector.ReshapeObservation, shape=(4, 19)),
        functools.partial(vector.RescaleObservation, min_obs=-1, max_obs=1),
        functools.partial(vector.DtypeObservation, dtype=np.float64),
        functools.partial(vector.ClipReward, min_reward=0),
    ],
)
def test_stock_vector_wrappers_work_by_default(wrap):
    envs = gymnasium.make_vec(FORTRESS, 4, on_illegal="raise")
    envs = vector.RecordEpisodeStatistics(wrap(envs))
    lengths, restarting, endings = np.zeros(4, int), np.zeros(4, bool), 0
    for _, _, terminated, _, info in steps_of(envs, 40):
        lengths = np.where(restarting, 0, lengths + 1)
        if (restarting := terminated).any():
            np.testing.assert_equal(info["episode"]["l"][terminated], lengths[terminated])
            endings += 1
    assert endings


@pytest.mark.parametrize("layout", ["box", "dict"])
def test_final_observations_convert_to_tensors(layout):
    envs, endings = gymnasium.make_vec(FORTRESS, 4, layout=layout, autoreset_mode="SameStep"), 0
    for *_, info in steps_of(envs, 20):
        for numbers, seen in zip(
            torch.from_dlpack(info["final_obs"].copy()), info["final_obs"], strict=True
        ):
            box = seen["observation"] if isinstance(seen, dict) else seen
            np.testing.assert_equal(numbers.numpy(), 0 if seen is None else box)
            endings += seen is not None
    assert endings


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_numpy_to_torch_works_through_endings(mode):
    pytest.importorskip("array_api_compat")
    envs = vector.NumpyToTorch(gymnasium.make_vec(FORTRESS, 4, autoreset_mode=mode))
    assert sum(step[2].sum() for step in steps_of(envs, 20)) > 0


def test_lists_of_seeds_are_read_as_gymnasium_reads_them():
    envs = gymnasium.make_vec(FORTRESS, 3)
    np.testing.assert_equal(envs.reset(seed=[1, None, 3])[0], envs.reset(seed=[1, None, 3])[0])
    assert (envs.reset(seed=[None] * 3)[0] != envs.reset(seed=[None] * 3)[0]).any()
    with pytest.raises(ValueError, match="3 entries"):
        envs.reset(seed=[1, 2])


@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make(FORTRESS),
        lambda: gymnasium.make_vec(FORTRESS, 2),
        lambda: dicefort.make_sb3_vec_env("fortress", 2),
        lambda: fortress_v0.parallel_env(),
    ],
)
def test_copies_of_a_new_env_play_their_own_games(make):
    env = make()
    assert len({repr(copy.deepcopy(env).reset()) for _ in range(8)}) > 5


def test_other_libraries_options_are_refused_as_they_expect():
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as refusal:
        gymnasium.make(FORTRESS, frameskip=1)
    assert isinstance(refusal.value, ValueError)
    with pytest.raises(ValueError, match="max_turns"):
        gymnasium.make_vec(FORTRESS, 2, max_episode_steps=5)
    with pytest.raises(ValueError, match="max_turns"):
        fortress_v0.env(max_cycles=5)
    with pytest.raises(ValueError, match="takes its seed in reset"):
        gymnasium.make_vec(FORTRESS, 2, seed=0)


def test_a_misspelt_option_is_matched_with_those_of_its_own_interface():
    with pytest.raises(ValueError, match="did you mean 'opponent'"):
        gymnasium.make(FORTRESS, opponents={"random": 1})
    with pytest.raises(ValueError, match="did you mean 'opponent'"):
        dicefort.make_sb3_vec_env("fortress", 2, opponents={"random": 1})
    with pytest.raises(ValueError, match=r"'opponent'\. Choices: .*layout"):
        fortress_v0.env(opponent="random")


def test_an_env_given_as_a_game_says_where_its_game_is():
    env = gymnasium.make(FORTRESS)
    with pytest.raises(dicefort.InputError, match=r"env\.unwrapped\.game"):
        dicefort.load_agent("random", env)
    assert dicefort.load_agent("random", env.unwrapped.game).game.name == "fortress"


@pytest.mark.slow
def test_torchrl_makes_the_env_by_its_id():
    env = pytest.importorskip("torchrl.envs").GymEnv("dicefort/Fortress-v0")
    assert env.reset()["observation"].shape == (dicefort.make_game("fortress").observation_size,)


def test_infos_that_a_wrapper_has_returned_stay_as_they_were():
    env = turn_based_aec_to_parallel(fortress_v0.env())
    seen, infos = env.reset(seed=0)
    returned, copies = [], []
    while env.agents:
        seen, *_, infos = env.step({name: seen[name]["action_mask"].argmax() for name in seen})
        returned.append(infos)
        copies.append(copy.deepcopy(infos))
    assert returned == copies and len(copies) > 2


def test_sb3_evaluates_in_the_games_own_rewards():
    envs = VecNormalize(dicefort.make_sb3_vec_env("fortress", 4, seed=0), norm_obs=False)
    model = MaskablePPO("MlpPolicy", envs, seed=0)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        rewards, _ = evaluate_policy(model, envs, 40, return_episode_rewards=True)
    assert set(rewards) == {-1, 1} and envs.unwrapped.metadata["render_fps"]


MANY = {
    "native": lambda: gymnasium.make_vec(FORTRESS, 3, autoreset_mode="SameStep"),
    "sync": lambda: gymnasium.make_vec(FORTRESS, 3, "sync", {"autoreset_mode": "SameStep"}),
    "sb3": lambda: VecNormalize(dicefort.make_sb3_vec_env("fortress", 3), norm_obs=False),
    "dummy": lambda: make_vec_env(FORTRESS, 3),
}


def call(envs, *arguments):
    return (envs.env_method if isinstance(envs, VecEnv) else envs.call)(*arguments)


def started(interface):
    envs = MANY[interface]()
    if isinstance(envs, VecEnv):
        envs.seed(0)
        envs.reset()
    else:
        envs.reset(seed=0)
    return envs


def play(envs, steps):
    return [envs.step(np.argmax(call(envs, "action_masks"), axis=1)) for _ in range(steps)]


@pytest.mark.parametrize("interface", MANY)
def test_one_call_changes_the_opponent_and_the_seed_still_holds(interface):
    def against(opponent):
        envs = started(interface)
        call(envs, "set_opponent", opponent)
        return np.array([step[0] for step in play(envs, 6)]).tobytes()

    model = MaskablePPO("MlpPolicy", gymnasium.make(FORTRESS), seed=0)
    opponents = ["heuristic", "heuristic:temperature=1", lambda _, masks: masks.argmax(1), model]
    games = [against(opponent) for opponent in opponents]
    assert len(set(games)) == 4 and games == [against(opponent) for opponent in opponents]
    for wrong in "heuristc", None, dicefort.load_agent("random", "fortify"):
        with pytest.raises(ValueError):
            call(started(interface), "set_opponent", wrong)


@pytest.mark.parametrize("interface", ["native", "sync", "sb3"])
def test_set_attr_changes_what_it_names_and_the_games_go_on(interface):
    envs = started(interface)
    before = envs.get_attr("game_state")
    changes = {"opponent": "heuristic", "seat": 1, "max_turns": 4, "on_illegal": "raise"}
    for name, value in changes.items():
        with pytest.raises(ValueError):
            envs.set_attr(name, -1)
        envs.set_attr(name, value)
    assert envs.get_attr("game_state") == before
    assert envs.get_attr("opponent")[0].name == "heuristic"
    steps = play(envs, 8)
    dones = [step[2] if interface == "sb3" else step[2] | step[3] for step in steps]
    assert (np.sum(dones, axis=0) >= 3).all() and list(envs.get_attr("seat")) == [1, 1, 1]
    with pytest.raises(ValueError, match="illegal"):
        envs.step(np.argmin(call(envs, "action_masks"), axis=1))


@pytest.mark.parametrize("interface", MANY)
def test_a_batch_answers_for_its_games_as_a_list_of_envs_does(interface):
    envs = started(interface)
    method = envs.env_method if isinstance(envs, VecEnv) else envs.call
    assert all(method("set_wrapper_attr", "max_turns", force=True, value=7))
    assert list(method("get_wrapper_attr", "max_turns")) == [7] * 3
    assert not any(method("set_wrapper_attr", "other", 1, force=False))
    assert not any(method("has_wrapper_attr", "other"))
    assert envs.get_attr("action_space")[0] == gymnasium.spaces.Discrete(72)


def test_a_module_with_its_own_act_becomes_the_opponent_as_it_would_at_the_start():
    class Module(torch.nn.Linear):
        def act(self, observation): ...

    envs = started("native")
    envs.call("set_opponent", Module(76, 72))
    assert isinstance(envs.opponent, dicefort.TorchAgent) and play(envs, 2)


def test_np_random_decides_the_games_as_in_gymnasiums_own_envs():
    def games(env, **options):
        return np.array([env.reset(**options)[0], env.reset()[0], env.reset()[0]])

    one, other = gymnasium.make(FORTRESS), gymnasium.make(FORTRESS)
    np.testing.assert_equal(games(one), games(other, seed=one.np_random_seed))
    assert (games(one, seed=1) != games(other)).any()
    one.np_random, other.np_random = np.random.default_rng(5), np.random.default_rng(5)
    np.testing.assert_equal(games(one), games(other))


def test_render_mode_may_be_set_later():
    for env in gymnasium.make(FORTRESS).unwrapped, fortress_v0.env():
        env.reset(seed=0)
        env.render_mode = "ansi"
        assert env.render() == str(env.game_state)


def test_what_a_batch_cannot_change_is_refused():
    for envs in started("native"), started("sb3"):
        with pytest.raises(ValueError, match="make another"):
            envs.set_attr("num_players", 3)
    with pytest.raises(ValueError, match="for all"):
        started("native").set_attr("seat", [0, 1, 0])


@pytest.mark.parametrize("size", [8, 64])
def test_a_learner_does_not_wait_for_ever_on_teams_that_stall(size, monkeypatch):
    monkeypatch.setattr(learner, "MAX_WAIT", 300)
    options = {"num_players": 4, "teams": 2, "board": nx.grid_2d_graph(6, 6), "max_turns": None}
    envs = gymnasium.make_vec(FORTIFY, size, opponent="heuristic", **options)
    assert any(truncated.any() for *_, truncated, _ in steps_of(envs, 200))
