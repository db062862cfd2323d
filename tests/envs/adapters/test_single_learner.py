"""The Gymnasium envs, their vector form and the SB3 VecEnv."""

import sys
import types

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor

import dicefort

FORTRESS, FORTIFY = "dicefort.envs:dicefort/Fortress-v0", "dicefort.envs:dicefort/Fortify-v0"
POSITION = {"to_move": 1, "walls": [[4, 5, 6], [3, 4]], "monsters": [[1, 2], [1, 2, 3]]}


def any_legal(masks, rng):
    return (masks * (1 + rng.random(masks.shape))).argmax(axis=-1)


def noisy_player(game, seed):
    rng = np.random.default_rng(seed)
    return lambda observations, masks: any_legal(masks, rng)


class Witness:
    """Plays at random, and notes the seats that it is asked to play."""

    def __init__(self):
        self.seats = set()

    def act(self, batch, rows):
        self.seats.update(batch.to_move[rows].tolist())
        return batch.random_actions()[rows]


def test_the_learner_takes_each_seat_equally_often_and_is_always_to_move():
    env = gymnasium.make_vec(FORTRESS, 3000, num_players=3, autoreset_mode="SameStep")
    _, info = env.reset(seed=0)
    assert np.bincount(info["seat"]).min() > 900
    rng = np.random.default_rng(0)
    for _ in range(15):
        assert (env.core.batch.to_move == info["seat"]).all()
        assert info["action_mask"].any(axis=1).all()
        *_, info = env.step(any_legal(info["action_mask"], rng))
    assert np.bincount(info["seat"]).min() > 900


def test_seats_and_dice_do_not_depend_on_the_number_of_envs():
    few, many = (gymnasium.make_vec(FORTIFY, size, opponent=Witness()) for size in (3, 50))
    np.testing.assert_equal(few.reset(seed=2)[0], many.reset(seed=2)[0][:3])


def test_opponent_and_teammate_play_their_own_seats():
    opponent, teammate = Witness(), Witness()
    env = dicefort.make_sb3_vec_env(
        "fortify", 8, opponent, teammate, seat=1, seed=0, max_turns=20, num_players=6, teams=2
    )
    env.reset()
    for _ in range(5):
        env.step(env.action_masks().argmax(axis=1))
    assert (opponent.seats, teammate.seats) == ({0, 2, 4}, {3, 5})


def test_a_destroyed_learner_shares_its_teams_result():
    env = gymnasium.make(FORTIFY, num_players=4, teams=2, board="grid3x3")
    rng, posthumous_wins = np.random.default_rng(0), 0
    for seed in range(30):
        _, info = env.reset(seed=seed)
        terminated = False
        while not terminated:
            _, reward, terminated, _, info = env.step(any_legal(info["action_mask"], rng))
        state = env.unwrapped.game_state
        assert state.is_over and reward == state.returns()[info["seat"]]
        posthumous_wins += reward == 1 and info["seat"] in state.position()["out"]
    assert posthumous_wins


@pytest.mark.parametrize("max_turns", [12, 1000])
def test_compiled_random_teams_play_as_the_batchs_random_actions_do(max_turns):
    def play(opponent):
        options = {"num_players": 6, "teams": 3, "board": "petersen", "max_turns": max_turns}
        env = gymnasium.make_vec(FORTIFY, 40, opponent=opponent, **options)
        env.reset(seed=0)
        steps = [env.step(env.action_masks().argmax(axis=1)) for _ in range(12)]
        return steps, env.core.batch.state_dict()

    np.testing.assert_equal(play("random"), play(Witness()))


def test_with_a_position_the_learner_is_its_mover_unless_seated():
    free, seated = gymnasium.make(FORTRESS), gymnasium.make(FORTRESS, seat=0)
    for seed in range(5):
        assert free.reset(seed=seed, options={"position": POSITION})[1]["seat"] == 1
        assert free.unwrapped.game_state.position() == POSITION
        assert seated.reset(seed=seed, options={"position": POSITION})[1]["seat"] == 0
        assert seated.unwrapped.game_state.to_move == 0


def test_a_learner_that_can_never_move_is_an_error():
    env = gymnasium.make(FORTRESS, seat=0, max_turns=1)
    with pytest.raises(ValueError, match="no decision"):
        env.reset(options={"position": POSITION})


@pytest.mark.parametrize("opponent", ["random", "heuristic", "py:noisy:noisy_player"])
def test_a_seed_fixes_the_opponent_too(opponent, monkeypatch):
    module = types.ModuleType("noisy")
    module.noisy_player = noisy_player
    monkeypatch.setitem(sys.modules, "noisy", module)
    env = gymnasium.make_vec(FORTRESS, 20, opponent=opponent)

    def play():
        env.reset(seed=0)
        return [env.step(env.action_masks().argmax(axis=1))[0] for _ in range(5)]

    np.testing.assert_equal(play(), play())


def test_an_opponents_illegal_move_names_it_and_ends_the_episode():
    def cheat(observations, masks):
        return masks.argmin(axis=1)

    env = gymnasium.make(FORTRESS, opponent=cheat)
    env.reset(options={"position": POSITION})
    action = env.unwrapped.game_state.legal_actions()[0]
    with pytest.raises(ValueError, match="'cheat' made an illegal move"):
        env.step(action)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(action)


def test_the_learners_illegal_action_forfeits_or_raises():
    env = gymnasium.make(FORTRESS)
    with pytest.warns(UserWarning, match="forfeits") as warned:
        for seed in range(3):
            _, info = env.reset(seed=seed)
            assert info["illegal_actions"] == 0
            _, reward, terminated, _, info = env.step(info["action_mask"].argmin())
            assert (reward, terminated, info["illegal_actions"]) == (-1, True, 1)
    assert len(warned) == 1
    strict = gymnasium.make_vec(FORTRESS, 4, on_illegal="raise")
    _, info = strict.reset(seed=0)
    before = strict.core.batch.states.copy()
    for bad in (info["action_mask"].argmin(axis=1), [72] * 4, [0.0] * 4, [0] * 3, None):
        with pytest.raises(ValueError):
            strict.step(bad)
    np.testing.assert_equal(strict.core.batch.states, before)
    strict.step(info["action_mask"].argmax(axis=1))


@pytest.mark.parametrize("layout", ["box", "dict", "rllib"])
def test_the_vector_env_follows_gymnasiums_own(layout):
    native = gymnasium.make_vec(FORTRESS, 1, layout=layout, autoreset_mode="SameStep")
    looped = gymnasium.make_vec(
        FORTRESS, 1, "sync", {"autoreset_mode": AutoresetMode.SAME_STEP}, layout=layout
    )
    assert native.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
    assert native.observation_space == looped.observation_space
    native, looped = DictInfoToList(native), DictInfoToList(looped)
    np.testing.assert_equal(native.reset(seed=0), looped.reset(seed=0))
    endings = 0
    for _ in range(40):
        actions = native.unwrapped.action_masks().argmax(axis=1)
        step = native.step(actions)
        np.testing.assert_equal(step, looped.step(actions))
        endings += "final_obs" in step[-1][0]
    assert endings > 2


def test_vector_results_are_fresh_and_keep_their_keys():
    env = gymnasium.make_vec(FORTRESS, 5)
    observations, first = env.reset(seed=[1, 2, 3, 4, 5])
    kept = observations.copy(), first["action_mask"].copy()
    for _ in range(10):
        assert env.step(env.action_masks().argmax(axis=1))[-1].keys() == first.keys()
    np.testing.assert_equal((observations, first["action_mask"]), kept)


def test_a_reset_mask_restarts_only_its_games():
    env = RecordEpisodeStatistics(gymnasium.make_vec(FORTRESS, 3))
    before, _ = env.reset(seed=0)
    after, _ = env.reset(options={"reset_mask": np.array([False, True, False])})
    assert (before != after).any(axis=1).tolist() == [False, True, False]


@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
def test_sb3_reports_each_episode_as_a_monitor_would():
    plain = dicefort.make_sb3_vec_env("fortress-3p-money", 16, seed=0)
    watched = VecMonitor(dicefort.make_sb3_vec_env("fortress-3p-money", 16, seed=0))
    np.testing.assert_equal(plain.reset(), watched.reset())
    episodes = 0
    for _ in range(20):
        actions = np.stack(watched.env_method("action_masks")).argmax(axis=1)
        for ours, theirs in zip(plain.step(actions)[3], watched.step(actions)[3], strict=True):
            if "episode" in theirs:
                assert ours["episode"] == {**theirs["episode"], "t": ours["episode"]["t"]}
                episodes += 1
    assert episodes > 16


def test_maskable_ppo_finds_the_masks():
    env = dicefort.make_sb3_vec_env("fortify-petersen", 16, on_illegal="raise")
    assert env.has_attr("action_masks") and not env.has_attr("no_such_thing")
    model = MaskablePPO("MlpPolicy", env, n_steps=32, n_epochs=1, batch_size=256, seed=0).learn(512)
    assert {episode["r"] for episode in model.ep_info_buffer} == {-1, 1}
    assert -1 <= evaluate_policy(model, env, 16)[0] <= 1


def test_sb3s_set_attr_changes_the_opponent():
    env, newcomer = dicefort.make_sb3_vec_env("fortress", 4, seat=0, seed=0), Witness()
    env.reset()
    env.set_attr("opponent", newcomer)
    env.step(env.action_masks().argmax(axis=1))
    assert newcomer.seats == {1} and env.get_attr("opponent", 2) == [newcomer]
    with pytest.raises(ValueError, match="for all"):
        env.set_attr("opponent", newcomer, indices=0)
