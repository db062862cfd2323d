"""What holds for the states and observations of every variant."""

import copy
import json
import pickle

import numpy as np
import pytest

import dicefort
from helpers.models import random_game, random_states
from helpers.variants import FAIR_VARIANTS, VARIANTS, make

every_variant = pytest.mark.parametrize("variant", VARIANTS)


def decisions(variant):
    """Some from play, and some that no game may reach."""
    game, rng = make(variant), np.random.default_rng(0)
    return [step[0] for step in random_game(game, rng, 12)] + random_states(game, rng, 10)


def ending(variant):
    game = make(variant)
    batch = game.batch(8)
    while not (terminated := batch.step(batch.random_actions())[1]).any():
        pass
    return dicefort.State(game, batch.final_states[terminated.argmax()])


@every_variant
def test_positions_round_trip_through_json(variant):
    game = make(variant)
    for state in decisions(variant):
        again = game.from_position(json.loads(json.dumps(state.position())))
        assert (again, hash(again), again.position()) == (state, hash(state), state.position())
        assert again.returns() == state.returns()


def test_dice_are_read_in_any_order_and_written_ascending():
    position = {
        "to_move": 0,
        "walls": [[6, 4, 5], (4, 3)],
        "monsters": [[2, 1], np.array([3, 1, 2])],
    }
    assert make("fortress").from_position(position).position() == {
        "to_move": 0,
        "walls": [[4, 5, 6], [3, 4]],
        "monsters": [[1, 2], [1, 2, 3]],
    }


@every_variant
def test_states_are_equal_exactly_when_their_positions_are(variant):
    states = decisions(variant) + decisions(variant)
    assert len(set(states)) == len({json.dumps(state.position()) for state in states})
    assert states[0] != states[0].position()


def test_the_same_position_in_another_game_is_another_state():
    position = {"to_move": 0, "walls": [[6], [6]], "monsters": [[5], [4]], "stakes": [9, 9]}
    games = [dicefort.make_game("fortress", gambling=True, stake_unit=unit) for unit in (1, 2)]
    assert games[0].from_position(position) != games[1].from_position(position)


@every_variant
def test_nothing_that_a_state_hands_out_can_change_it(variant):
    state = decisions(variant)[5]
    before = state.array.copy(), state.position(), state.legal_actions(), state.returns()
    state.step(state.legal_actions()[0], np.random.default_rng(0))
    for value in [*state.position().values(), state.legal_actions(), state.returns()]:
        if isinstance(value, list | dict):
            value.clear()
    for array in [state.mask(), *state.observe(state.to_move).values()]:
        array[:] = 0
    for name in ("to_move", "game", "array", "anything"):
        with pytest.raises(AttributeError):
            setattr(state, name, 1)
    with pytest.raises(ValueError, match="read-only"):
        state.array[0] = 1
    assert (state.array == before[0]).all()
    assert (state.position(), state.legal_actions(), state.returns()) == before[1:]


@every_variant
def test_a_copy_plays_on_as_the_original_does(variant):
    state = decisions(variant)[5]
    copies = [copy.copy(state), copy.deepcopy(state)]
    copies += [pickle.loads(pickle.dumps(state, protocol)) for protocol in (0, 5)]
    action = state.legal_actions()[-1]
    after, events = state.step(action, np.random.default_rng(1))
    for twin in copies:
        assert (twin, hash(twin), twin.game) == (state, hash(state), state.game)
        twin_after, twin_events = twin.step(action, np.random.default_rng(1))
        assert (twin_after.array.tolist(), twin_events) == (after.array.tolist(), events)


@every_variant
def test_a_game_is_rebuilt_from_its_options_and_differs_from_the_others(variant):
    game = make(variant)
    rebuilt = dicefort.make_game(game.name, **json.loads(json.dumps(game.options)))
    assert (rebuilt, hash(rebuilt)) == (game, hash(game))
    assert [other for other in VARIANTS if make(other) == game] == [variant]


@every_variant
def test_masks_list_the_legal_actions_for_the_mover_alone(variant):
    game = make(variant)
    for state in decisions(variant):
        legal = state.legal_actions()
        assert legal == sorted(legal) != []
        assert {type(action) for action in legal} == {int}
        assert (state.mask().dtype, state.mask().shape) == (np.int8, (game.num_actions,))
        for seat in range(game.num_players):
            seen = state.observe(seat)
            assert seen.keys() == {"observation", "action_mask"}
            assert np.flatnonzero(seen["action_mask"]).tolist() == legal * (seat == state.to_move)
    assert len({game.describe(action) for action in range(game.num_actions)}) == game.num_actions


@every_variant
def test_an_ending_has_no_mover_and_sums_to_zero(variant):
    state = ending(variant)
    assert (state.is_over, state.to_move, state.legal_actions()) == (True, None, [])
    assert sum(state.returns()) == pytest.approx(0, abs=1e-12)
    assert any(state.returns())
    for seat in range(state.game.num_players):
        assert not state.observe(seat)["action_mask"].any()
    with pytest.raises(ValueError, match="game is over"):
        state.step(0, np.random.default_rng(0))
    with pytest.raises(ValueError, match="game is over"):
        state.game.from_position(state.position())


@pytest.mark.parametrize("variant", ["fortress", "fortify"])
def test_a_refused_action_leaves_the_generator_alone(variant):
    state, rng = decisions(variant)[5], np.random.default_rng(0)
    untouched = rng.bit_generator.state
    masked = int(state.mask().argmin())
    for action in (masked, -1, state.game.num_actions, 2**70, 1.0, True, None, "1", [1]):
        cause = "is illegal in the position" if action is masked else "outside the action space"
        with pytest.raises(ValueError, match=cause):
            state.step(action, rng)
        with pytest.raises(ValueError, match=cause):
            state.outcomes(action)
    assert rng.bit_generator.state == untouched


@every_variant
def test_the_global_generator_is_neither_read_nor_moved(variant):
    played = []
    for seed in (1, 2):
        np.random.seed(seed)
        played.append(decisions(variant))
        assert np.random.random() == np.random.RandomState(seed).random()
    assert played[0] == played[1]


@pytest.mark.parametrize("variant", FAIR_VARIANTS)
def test_the_faces_that_fell_retrace_a_step(variant):
    game = make(variant)
    opening = game.open(np.int64(5))
    assert game.open(opening.dice) == opening == game.open(5)
    for key, state in enumerate(decisions(variant)):
        action = state.legal_actions()[0]
        transition = state.advance(action, key)
        assert state.advance(action, transition.dice) == transition


@pytest.mark.parametrize(
    ("dice", "cause"),
    [
        ([], "more dice are rolled"),
        ([1, 1], "2 dice are given, but 1"),
        ([7], "from 1 to 6"),
        ([2.0], "whole number"),
        (None, "must be a list"),
        (-1, "dice key"),
        (2**63, "dice key"),
    ],
)
def test_wrong_dice_are_refused(dice, cause):
    position = {"to_move": 0, "walls": [[6], [6]], "monsters": [[5], [4]]}
    state = make("fortress").from_position(position)
    with pytest.raises(ValueError, match=cause):
        state.advance(state.legal_actions()[0], dice)


def test_a_seat_or_generator_of_the_wrong_kind_is_refused():
    state = decisions("fortress")[0]
    for seat in (-1, 2, None, "0"):
        with pytest.raises(ValueError, match="seat must be"):
            state.observe(seat)
    with pytest.raises(TypeError, match="numpy Generator"):
        state.game.new_state(0)
