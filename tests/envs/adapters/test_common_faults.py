"""Faults that other environments have, looked for in every adapter."""

import copy
import os
import pickle
import random
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

import dicefort
from helpers.episodes import DRIVERS, transcript
from helpers.paths import TESTS
from helpers.variants import VARIANTS, make

every_adapter = pytest.mark.parametrize("adapter", DRIVERS)

# Seat 1 is walled in: only a 1 or a 6 saves it.
ON_GRID = {"to_move": 0, "roll": 1, "counters": ["0", "8"], "out": [], "forts": {"5": 0, "7": 0}}
LAST_WALL = {"to_move": 1, "walls": [[1], [6, 6, 6]], "monsters": [[1, 1, 1], [6]]}


def totals(steps):
    summed = Counter()
    for step in steps:
        summed.update(step.rewards)
    return summed


@every_adapter
@pytest.mark.parametrize("variant", VARIANTS)
def test_summed_rewards_are_the_games_returns(variant, adapter):
    driver = DRIVERS[adapter](make(variant), max_turns=80)
    for seed in range(2):
        driver.reset(seed)
        steps = driver.episode()
        state, last = driver.state, steps[-1]
        for seat, total in totals(steps).items():
            assert total == pytest.approx(state.returns()[seat], abs=1e-6)
        assert last.terminated != last.truncated
        if len(last.rewards) == 1:
            (seat,) = last.rewards
            assert last.terminated == (state.is_over or state.has_lost(seat))
            assert last.observation == state.observe(seat)["observation"].tolist()
        else:
            assert last.terminated == state.is_over


@every_adapter
def test_an_episode_from_a_position_pays_only_what_follows(adapter):
    game = dicefort.make_game("fortify", num_players=3, board="grid3x3")
    position = ON_GRID | {"counters": ["0", "8", None], "out": [2]}
    driver = DRIVERS[adapter](game)
    driver.reset(0, position)
    paid = totals(driver.episode())
    assert driver.state.is_over and driver.state.returns()[2] == -0.5
    assert paid[0] == driver.state.returns()[0] and paid[2] == 0


@pytest.mark.parametrize("teams", [None, 2, 3])
def test_no_turn_is_skipped_after_eliminations(teams):
    env = dicefort.make_aec_env("fortify", num_players=6, teams=teams, board="grid3x3")
    rng, several_at_once = np.random.default_rng(0), 0
    for seed in range(25):
        env.reset(seed=seed)
        while not env.game_state.is_over:
            before = env.game_state.position()
            assert env.agent_selection == f"player_{before['to_move']}"
            assert env.agents == env.possible_agents
            env.step(rng.choice(env.game_state.legal_actions()))
            after = env.game_state.position()
            several_at_once += len(after["out"]) - len(before["out"]) > 1
            if before["roll"] is not None and not env.game_state.is_over:
                to_the_right = [(before["to_move"] + places) % 6 for places in range(1, 7)]
                assert after["to_move"] == next(s for s in to_the_right if s not in after["out"])
        retired = []
        for agent in env.agent_iter():
            retired.append(agent)
            env.step(None)
        assert sorted(retired) == env.possible_agents
    assert several_at_once


@every_adapter
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])
@pytest.mark.parametrize("variant", ["fortress-loaded", "fortify-2v2"])
def test_a_copy_continues_identically_and_independently(variant, clone, adapter):
    driver = DRIVERS[adapter](make(variant), max_turns=30)
    driver.reset(0)
    driver.step()
    twin = clone(driver)

    def this_episode_and_the_next(each):
        rest = each.episode()
        each.reset()
        return rest, each.episode()

    assert this_episode_and_the_next(twin) == this_episode_and_the_next(driver)


def test_seed_0_reproduces_across_processes():
    everything = "[transcript(a, g, 0) for a in DRIVERS for g in ('fortress', 'fortify')]"
    other = subprocess.run(
        [sys.executable, "-c", f"from helpers.episodes import *; print({everything})"],
        cwd=TESTS,
        env=os.environ | {"PYTHONHASHSEED": "17"},
        capture_output=True,
        text=True,
        check=True,
    )
    here = [transcript(adapter, game, 0) for adapter in DRIVERS for game in ("fortress", "fortify")]
    assert other.stdout.strip() == str(here)


@every_adapter
def test_an_unseeded_reset_continues_the_stream(adapter):
    def three_episodes(seed, disturbance):
        driver, episodes = DRIVERS[adapter]("fortress"), []
        for each in (seed, None, None):
            np.random.seed(disturbance)
            random.seed(disturbance)
            driver.reset(each)
            episodes.append(str(driver.episode()))
        return episodes

    first = three_episodes(0, 1)
    assert first == three_episodes(0, 2)
    assert len({*first, *three_episodes(1, 1), *three_episodes(None, 1)}) == 9


@every_adapter
def test_seeding_again_repeats_the_episode(adapter):
    driver, episodes = DRIVERS[adapter]("fortress-3p"), []
    for seed in (5, 6, 5):
        driver.reset(seed)
        episodes.append(driver.episode())
    assert episodes[0] == episodes[2] != episodes[1]


def rotated(position, game):
    """Everybody moves one seat to the right."""
    seats = game.num_players
    moved = position | {"to_move": (position["to_move"] + 1) % seats}
    for key in {"walls", "monsters", "stakes", "counters"} & set(position):
        moved[key] = position[key][-1:] + position[key][:-1]
    if "forts" in position:
        moved["out"] = [(seat + 1) % seats for seat in position["out"]]
        moved["forts"] = {n: (side + 1) % game.num_sides for n, side in position["forts"].items()}
    return moved


@pytest.mark.parametrize("variant", VARIANTS)
def test_rotating_the_seats_rotates_the_observations(variant):
    game = make(variant)
    driver, other = DRIVERS["aec"](game, max_turns=25), dicefort.make_aec_env(game)
    agents = other.possible_agents
    driver.reset(1)
    while not any(driver.env.last()[2:4]):
        other.reset(options={"position": rotated(driver.state.position(), game)})
        for agent, neighbour in zip(agents, agents[1:] + agents[:1], strict=True):
            np.testing.assert_equal(driver.env.observe(agent), other.observe(neighbour))
        driver.step()


@every_adapter
def test_truncation_is_never_termination(adapter):
    driver = DRIVERS[adapter]("fortress", max_turns=2)  # No wall falls in two turns.
    for seed in range(4):
        driver.reset(seed)
        steps = driver.episode()
        assert steps[-1].truncated and not steps[-1].terminated and not driver.state.is_over
        assert not any(totals(steps).values())


@every_adapter
def test_a_win_on_the_last_turn_is_a_win(adapter):
    driver = DRIVERS[adapter]("fortress", max_turns=1)
    driver.choose = lambda mask: np.flatnonzero(mask)[0]  # The wall comes before the monsters.
    driver.reset(0, LAST_WALL)
    (step,) = driver.episode()
    assert step.terminated and not step.truncated and step.rewards[1] == 1


@every_adapter
@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        ("fortress", {"num_players": 7}, "num_players must be from 2 to 6"),
        ("fortify", {"num_players": 5, "teams": 2}, "teams"),
        ("fortress", {"gambing": True}, "did you mean 'gambling'"),
        ("fortress", {"max_turn": 5}, "did you mean 'max_turns'"),
        ("fortify-petersen", {"on_ilegal": "raise"}, "did you mean 'on_illegal'"),
        ("fortres", {}, "did you mean 'fortress'"),
        ("fortress", {"max_turns": 0}, "max_turns"),
        ("fortress", {"on_illegal": "ignore"}, "on_illegal"),
        ("fortress", {"render_mode": "svg"}, "render_mode"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_bad_options_are_refused_with_the_cause(adapter, game, options, cause):
    with pytest.raises(ValueError, match=cause):
        DRIVERS[adapter](game, **options)


@every_adapter
def test_a_bad_position_or_seed_is_refused(adapter):
    driver = DRIVERS[adapter]("fortress")
    with pytest.raises(ValueError, match="walls"):
        driver.reset(0, {"to_move": 0})
    with pytest.raises(ValueError, match="seed"):
        driver.reset(-1)
