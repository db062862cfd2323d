"""An opponent or teammate that is drawn for each episode."""

import copy
import json
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers.vector import NumpyToTorch

import dicefort
from dicefort.agents.recurrent import RecurrentAgent
from helpers.episodes import DRIVERS

FORTRESS, FORTIFY = "dicefort.envs:dicefort/Fortress-v0", "dicefort.envs:dicefort/Fortify-v0"
MIXTURE = {"random": 1, "heuristic": 3}


class Witness:
    """Notes the game and the seat of each move that it makes."""

    def __init__(self):
        self.moves = []

    def act(self, batch, rows):
        self.moves += zip(rows.tolist(), batch.to_move[rows].tolist(), strict=True)
        return batch.masks[rows].argmax(axis=1)

    def take(self):
        moves, self.moves = self.moves, []
        return moves


def play(envs, steps=12):
    return [envs.step(envs.action_masks().argmax(axis=1)) for _ in range(steps)]


def draws(env, episodes=20):
    return [env.reset(seed=None if n else 0)[1]["opponent"] for n in range(episodes)]


def test_draws_follow_the_weights_whatever_the_seat_and_the_last_draw():
    weights = {Witness(): 0, Witness(): 0.5, Witness(): np.int64(0), Witness(): np.float32(1.5)}
    envs = gymnasium.make_vec(FORTRESS, 4000, opponent=weights)
    first, second = envs.reset(seed=0)[1], envs.reset()[1]
    assert set(second["opponent"]) == {1, 3}
    for among in first["seat"] == 0, second["seat"] == 0, first["opponent"] == 3:
        assert np.mean(second["opponent"][among] == 3) == pytest.approx(0.75, abs=0.04)


def test_an_opponent_that_may_win_before_the_learner_moves_keeps_its_share():
    def never_wins(observations, masks):
        return np.full(len(masks), harmless)

    position = {"to_move": 1, "walls": [[1], [6, 6, 6]], "monsters": [[1, 1, 1], [6]]}
    state = dicefort.make_game("fortress").from_position(position)
    (harmless,) = [a for a in state.legal_actions() if "wall" not in state.game.describe(a)]
    weights = {"random": 1, never_wins: 1}
    envs = gymnasium.make_vec(FORTRESS, 4000, opponent=weights, seat=0)
    _, info = envs.reset(seed=0, options={"position": position})
    assert info["opponent"].mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_info_names_the_one_agent_that_plays_each_episode(mode):
    agents = Witness(), Witness(), Witness()
    weights = dict.fromkeys(agents, 1)
    envs = gymnasium.make_vec(FORTRESS, 30, opponent=weights, num_players=3, autoreset_mode=mode)
    before, waiting, changes = envs.reset(seed=0)[1]["opponent"], np.zeros(30, bool), 0
    for _ in range(40):
        _, _, terminated, _, info = play(envs, 1)[0]
        now, restarted = info["opponent"], terminated if mode == "SameStep" else waiting
        assert (now == before)[~restarted].all()
        if mode == "SameStep":
            assert (info["final_info"]["opponent"] == before).all()
        for index, agent in enumerate(agents):
            assert all(index in (before[row], now[row]) for row, _ in agent.take())
        changes, before, waiting = changes + (now != before).sum(), now, terminated
    assert changes > 30


def test_sb3_tells_of_the_episode_that_the_step_was_in():
    theirs = dicefort.make_sb3_vec_env("fortress", 8, MIXTURE, seed=3)
    ours = gymnasium.make_vec(FORTRESS, 8, opponent=MIXTURE, autoreset_mode="SameStep")
    np.testing.assert_equal(theirs.reset(), ours.reset(seed=3)[0])
    for step, (*_, info) in zip(play(theirs, 30), play(ours, 30), strict=True):
        assert [each["opponent"] for each in step[3]] == info["final_info"]["opponent"].tolist()


@pytest.mark.parametrize("own_mixture", [False, True])
def test_a_teammate_is_the_drawn_opponent_or_has_a_draw_of_its_own(own_mixture):
    rivals, mates = (Witness(), Witness()), (Witness(), Witness())
    options = {"opponent": dict.fromkeys(rivals, 1), "num_players": 4, "teams": 2, "seat": 0}
    teammate = dict.fromkeys(mates, 1) if own_mixture else None
    envs = gymnasium.make_vec(FORTIFY, 40, teammate=teammate, **options)
    _, info = envs.reset(seed=0)
    assert ("teammate" in info) == own_mixture
    mates, role = (mates, "teammate") if own_mixture else (rivals, "opponent")
    assert (info[role] != info["opponent"]).any() == own_mixture
    moves = [(agent, *move) for agent in {*rivals, *mates} for move in agent.take()]
    assert {seat for *_, seat in moves} == {1, 2, 3}
    for agent, row, seat in moves:
        assert agent is (mates[info[role][row]] if seat == 2 else rivals[info["opponent"][row]])


def test_each_game_of_a_large_batch_goes_as_against_its_own_opponent_alone():
    def first_steps(opponent):
        envs = gymnasium.make_vec(FORTRESS, 70, opponent=opponent)
        info = envs.reset(seed=0)[1]
        return play(envs, 2)[-1][0], info.get("opponent")

    agents = ["heuristic", Witness()]  # The first is compiled.
    mixed, drawn = first_steps(dict.fromkeys(agents, 1))
    for index, agent in enumerate(agents):
        assert ((mixed == first_steps(agent)[0]).all(axis=1) >= (drawn == index)).all()
        assert (mixed != first_steps(agent)[0]).any()


def test_the_seed_alone_decides_the_draws():
    env = gymnasium.make(FORTRESS, opponent=MIXTURE)
    few, many = (draws(gymnasium.make_vec(FORTRESS, size, opponent=MIXTURE)) for size in (1, 9))
    assert draws(env) == draws(env) == [each[0] for each in few] == [each[0] for each in many]
    assert set(draws(env)) == {0, 1}


def test_a_recurrent_opponent_begins_each_of_its_episodes_with_no_memory():
    def count(observations, masks, memory):
        seen.append(int(memory.item()))
        return masks.argmax(axis=1), memory + 1

    seen, episodes = [], 0
    weights = {RecurrentAgent(count, "fortress", 1): 1, "random": 1}
    driver = DRIVERS["gym"]("fortress", opponent=weights)
    for episode in range(12):
        driver.reset(None if episode else 0)
        driver.episode()
        assert seen == list(range(len(seen)))
        episodes += bool(seen)
        seen.clear()
    assert 0 < episodes < 12


@pytest.mark.parametrize("adapter", ["gym", "vector", "sb3"])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_plays_on_alike(adapter, clone):
    driver = DRIVERS[adapter]("fortress", opponent=MIXTURE | {Witness(): 2})
    driver.reset(0)
    driver.step()
    twin = clone(driver)
    for _ in range(4):
        assert twin.episode() == driver.episode()
        twin.reset(), driver.reset()


def test_the_spec_and_the_setting_follow_a_change_to_a_mixture_and_back():
    env, weights = gymnasium.make(FORTRESS), {"random": np.int64(1), "heuristic": 3}
    assert "opponent" not in env.reset(seed=0)[1]
    env.unwrapped.set_opponent(weights)
    weights["random"] = 99
    assert json.loads(env.spec.to_json())["kwargs"]["opponent"] == MIXTURE
    assert {agent.name: weight for agent, weight in env.unwrapped.opponent.items()} == MIXTURE
    assert draws(gymnasium.make(EnvSpec.from_json(env.spec.to_json()))) == draws(env)
    env.unwrapped.set_opponent(env.unwrapped.opponent)
    assert draws(gymnasium.make(env.spec)) == draws(env)
    env.unwrapped.set_opponent("random")
    assert "opponent" not in env.reset()[1]


def test_a_new_mixture_holds_from_the_next_move():
    envs, newcomer = gymnasium.make_vec(FORTRESS, 6, opponent=MIXTURE), Witness()
    envs.reset(seed=0)
    envs.set_attr("opponent", {"random": 0, "heuristic": 0, newcomer: 1})
    assert play(envs, 1)[0][-1]["opponent"].tolist() == [2] * 6
    assert len(newcomer.take()) == 6


def test_info_converts_to_tensors():
    envs = gymnasium.make_vec(FORTRESS, 5, opponent=MIXTURE)
    assert NumpyToTorch(envs).reset(seed=0)[1]["opponent"].tolist() == draws(envs, 1)[0].tolist()


@pytest.mark.parametrize(
    ("opponent", "cause"),
    [
        *(({"random": 1, "heuristic": bad}, "'heuristic' has") for bad in (-1, "3", None, True)),
        *(({"random": bad}, "finite number") for bad in (np.nan, np.inf)),
        *((nobody, "weight above 0") for nobody in ({}, {"random": 0})),
        ({"random": 1, "heuristc": 0}, "did you mean 'heuristic'"),
        (["random", "heuristic"], "or a mixture such as"),
    ],
)
def test_a_bad_mixture_is_refused_and_changes_nothing(opponent, cause):
    with pytest.raises(dicefort.InputError, match=cause):
        dicefort.make_sb3_vec_env("fortress", 2, opponent)
    env = gymnasium.make(FORTRESS, opponent=MIXTURE)
    before = draws(env)
    with pytest.raises(dicefort.InputError, match=cause):
        env.unwrapped.set_opponent(opponent)
    assert (draws(env), env.spec.kwargs["opponent"]) == (before, MIXTURE)
