"""The batched model against `State`, and its answers to bad input."""

import pickle
from collections import Counter

import numpy as np
import pytest

import dicefort
from helpers.variants import FAIR_VARIANTS, VARIANTS, make


def random_moves(simulator, states, rng):
    masks = simulator.masks(states)
    return (masks * (1 + rng.random(masks.shape))).argmax(axis=1)


def midgames(simulator, rng, count=24, moves=9):
    found = [simulator.new(count, rng)]
    for _ in range(moves):
        after, _, ended = simulator.step(found[-1], random_moves(simulator, found[-1], rng), rng)
        found.append(after[~ended])
    return rng.permutation(np.concatenate(found))[:count]


@pytest.mark.parametrize("variant", VARIANTS)
def test_whole_games_agree_with_states_and_pay_their_returns(variant):
    simulator, rng = make(variant).simulator(), np.random.default_rng(0)
    states = simulator.new(16, rng)
    paid, endings = simulator.returns(states), 0
    for _ in range(400):
        for row in states[:1]:
            state = simulator.state(row)
            seen = state.observe(state.to_move)
            assert simulator.to_move(states)[0] == state.to_move
            assert (simulator.observations(states)[0] == seen["observation"]).all()
            assert (simulator.masks(states)[0] == seen["action_mask"]).all()
            assert (simulator.stack([state])[0] == row).all()
        states, rewards, ended = simulator.step(states, random_moves(simulator, states, rng), rng)
        assert paid + rewards == pytest.approx(simulator.returns(states))
        assert (ended == (simulator.to_move(states) == -1)).all()
        states, paid, endings = states[~ended], (paid + rewards)[~ended], endings + ended.sum()
    assert endings


@pytest.mark.parametrize("variant", FAIR_VARIANTS)
def test_outcomes_are_those_of_each_state(variant):
    simulator, rng = make(variant).simulator(), np.random.default_rng(1)
    states = np.tile(midgames(simulator, rng), (50, 1))
    actions = random_moves(simulator, states, rng)
    parents, chances, after = simulator.outcomes(states, actions)
    assert np.bincount(parents, chances) == pytest.approx(np.ones(len(states)))
    for parent in range(0, len(states), 47):
        own = parents == parent
        listed = simulator.state(states[parent]).outcomes(actions[parent])
        assert [simulator.state(row) for row in after[own]] == [state for _, state in listed]
        assert chances[own] == pytest.approx([chance for chance, _ in listed])


def test_steps_fall_as_often_as_outcomes_say():
    game, rng = dicefort.make_game("fortress"), np.random.default_rng(2)
    simulator = game.simulator()
    position = {"to_move": 0, "walls": [[6, 6], [6, 6]], "monsters": [[2, 2], [2, 3]]}
    state = simulator.stack([game.from_position(position)])
    action = simulator.masks(state).argmax(axis=1)
    _, chances, outcomes = simulator.outcomes(state, action)
    after = simulator.step(state.repeat(72_000, axis=0), action.repeat(72_000), rng)[0]
    counts = Counter(map(bytes, after))
    assert len(counts) == len(outcomes) == 36
    assert [counts[bytes(row)] / 72_000 for row in outcomes] == pytest.approx(chances, rel=0.1)


def test_rows_can_be_sliced_stored_and_read_only():
    simulator, rng = make("fortress").simulator(), np.random.default_rng(3)
    states = simulator.new(6, rng)
    masks, frozen = simulator.masks(states), states.copy()
    frozen.flags.writeable = False
    assert (simulator.masks(np.asfortranarray(states)[::-2]) == masks[::-2]).all()
    assert (pickle.loads(pickle.dumps(simulator)).masks(frozen) == masks).all()
    assert [len(each) for each in simulator.outcomes(simulator.stack([]), [])] == [0, 0, 0]


@pytest.mark.parametrize("variant", ["fortress", "fortress-loaded", "fortify"])
def test_any_altered_state_is_refused(variant):
    simulator, rng = make(variant).simulator(), np.random.default_rng(4)
    states = midgames(simulator, rng, 8)
    actions = random_moves(simulator, states, rng)
    readers = [simulator.masks, simulator.observations, simulator.returns, simulator.to_move]
    readers.append(lambda rows: simulator.step(rows, actions, rng))
    for trial in range(1000):
        altered, row = states.copy(), rng.integers(len(states))
        altered[row, rng.integers(states.shape[1])] ^= 1 << rng.integers(63)
        with pytest.raises(ValueError, match=f"state {row} was altered"):
            readers[trial % len(readers)](altered)


def test_other_arrays_and_bad_actions_are_refused_with_the_cause():
    simulator, rng = make("fortress").simulator(), np.random.default_rng(5)
    states = simulator.new(2, rng)
    legal, illegal = simulator.masks(states).argmax(axis=1), simulator.masks(states).argmin(axis=1)
    for wrong in (states[0], states[:, 1:], states.astype(float), None, "states"):
        with pytest.raises(ValueError, match="are int64 rows of shape"):
            simulator.masks(wrong)
    for wrong in (np.zeros_like(states), make("fortress-money").simulator().new(2, rng)):
        with pytest.raises(ValueError, match="not a state of this fortress"):
            simulator.masks(wrong)
    for actions, cause in [
        ([legal[0], illegal[1]], r"state 1: action \d+ .* is illegal"),
        ([legal[0], 72], "outside the action space"),
        ([-1, legal[1]], "outside the action space"),
        (legal[:1], r"shape \(2,\)"),
        (legal * 1.0, "must be integers"),
    ]:
        with pytest.raises(ValueError, match=cause):
            simulator.outcomes(states, actions)
    ended = np.zeros(1, bool)
    while not ended.any():
        states, _, ended = simulator.step(states, random_moves(simulator, states, rng), rng)
    with pytest.raises(ValueError, match="the game is over"):
        simulator.step(states[ended][:1], [0], rng)
