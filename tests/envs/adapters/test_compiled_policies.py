"""Compiled policies choose, and play the other seats, exactly as their agents' Python code does."""

import functools
import json
import os
import signal
import threading

import gymnasium
import numpy as np
import pytest

import dicefort
from dicefort.agents.heuristics import heuristic_evaluator
from dicefort.agents.values import Evaluator, GreedyAgent
from dicefort.envs.adapters import other_seats
from dicefort.envs.core.policies import UNDECIDED, CompiledPolicy
from dicefort.envs.core.tree import Moves, roll_every_way
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import count_legal, nth_legal
from helpers import frozen_play
from helpers.frozen_play import env_digest, make
from helpers.paths import FIXTURES

RELEASED = json.loads((FIXTURES / "play_v1.json").read_text("utf-8"))
ANY_GAME = "dicefort.envs:dicefort/Game-v0"
PLAY, DECLINE_SOME, CHEAT, FAIL = range(4)


@rule
def choose_last(config, state, manner):
    moves = count_legal(config, state)
    if manner[0] == FAIL:
        raise ValueError("no idea")
    if manner[0] == CHEAT:
        return 10_000
    if manner[0] == DECLINE_SOME and moves % 2:
        return UNDECIDED
    return nth_legal(config, state, moves - 1)


class LastIsBest(Evaluator):
    def __init__(self, game, manner):
        super().__init__(game)
        self.manner = manner

    def preferences(self, states):
        return self.game.masks(states) * np.arange(1.0, self.game.num_actions + 1)

    def compiled_policy(self):
        return CompiledPolicy(choose_last, lambda: np.array([self.manner]))


class Last(GreedyAgent):
    """Plays its last legal action."""

    def __init__(self, game, manner=PLAY):
        super().__init__(LastIsBest(game, manner))
        self.manner = manner


class InPython:
    """Hides an agent's compiled policy."""

    def __init__(self, agent):
        self.agent = agent

    def act(self, batch, rows):
        return self.agent.scores(batch.states[rows]).argmax(axis=1)


def compiled_policy_of(agent):
    return dicefort.load_agent(agent).compiled_policy()


def heuristic(game):
    return dicefort.load_agent("heuristic", game)


@pytest.mark.parametrize("variant", RELEASED["heuristic"])
def test_the_heuristic_plays_as_released(variant):
    assert frozen_play.heuristic_digest(variant) == RELEASED["heuristic"][variant]


@pytest.mark.parametrize("seating", RELEASED["envs"])
def test_seeded_envs_play_as_released(seating):
    assert frozen_play.seating_digest(seating) == RELEASED["envs"][seating]


@pytest.mark.parametrize("variant", ["fortress", "fortress-3", "pig"])
def test_a_moves_value_is_the_mean_over_its_dice_to_the_last_bit(variant):
    game = make(variant)
    batch, evaluator = game.batch(200), heuristic_evaluator(game)
    for _ in range(8):
        batch.step(batch.random_actions())
    moves = Moves(game, batch.states)
    outcomes = roll_every_way(game, moves.afterstates)
    expected = outcomes.expectation(evaluator.values(outcomes.states))
    assert np.array_equal(evaluator.move_values(moves), expected)


@pytest.mark.parametrize(
    ("variant", "players", "max_turns"),
    [
        ("pig", [heuristic], None),
        ("fortress", [heuristic], 5),
        ("fortify-2v2", [heuristic], 1000),
        ("fortify-2v2v2", [heuristic, heuristic], 40),
        ("fortify-2v2", [heuristic, Last], 600),
        ("fortify-2v2", [Last, functools.partial(Last, manner=DECLINE_SOME)], 60),
    ],
)
def test_both_paths_give_the_same_games(variant, players, max_turns, monkeypatch):
    game = make(variant)
    agents = [player(game) for player in players]
    expected = env_digest(game, *map(InPython, agents), steps=10, max_turns=max_turns)
    if all(getattr(agent, "manner", PLAY) == PLAY for agent in agents):
        monkeypatch.setattr("dicefort.envs.adapters.learner.ask", None)
    assert env_digest(game, *agents, steps=10, max_turns=max_turns) == expected


def test_a_small_env_does_without_the_kernel(monkeypatch):
    monkeypatch.setattr(other_seats, "_playing", None)
    env_digest(make("fortress"), "heuristic", games=other_seats.FEWEST_GAMES - 1, steps=2)


@pytest.mark.parametrize("method", ["act", "actions", "choose", "probabilities", "scores"])
def test_overriding_how_an_agent_chooses_withdraws_its_policy(method):
    evaluator = heuristic_evaluator(make("fortress"))
    own = {method: lambda *arguments: None}
    assert compiled_policy_of(type("Renamed", (GreedyAgent,), {})(evaluator))
    assert not compiled_policy_of(type("Changed", (GreedyAgent,), own)(evaluator))
    vars(patched := GreedyAgent(evaluator)).update(own)
    assert not compiled_policy_of(patched)


def test_a_temperature_withdraws_the_policy():
    assert not compiled_policy_of(dicefort.load_agent("heuristic:temperature=0.1", "fortress"))


@pytest.mark.parametrize(
    ("manner", "error"), [(CHEAT, "made an illegal"), (FAIL, "raised .* idea")]
)
def test_a_policys_fault_names_its_agent(manner, error):
    game = make("fortify-2v2")
    with pytest.raises(ValueError, match=f"'Last' {error}"):
        env_digest(game, Last(game, manner))


def test_an_agent_of_another_game_is_refused():
    env = gymnasium.make_vec(ANY_GAME, 100, game="fortress")
    env.core.opponent = heuristic(make("fortress-3"))
    with pytest.raises(ValueError, match="plays fortress"):
        env.reset(seed=0)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.filterwarnings("ignore:.*forfeits")
def test_ctrl_c_stops_games_with_no_turn_limit():
    game = make("fortify-2v2")
    env = gymnasium.make_vec(
        ANY_GAME, 200, game=game, opponent="heuristic", max_turns=None, on_illegal="forfeit"
    )
    env.reset(seed=0)
    timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        while True:  # Each learner forfeits, and waits for its teammate's game.
            env.step(env.action_masks().argmin(axis=1))
    env.reset()
    assert (env.core.batch.to_move == env.core.seats).all()
