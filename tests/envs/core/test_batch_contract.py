"""What a batch promises its caller."""

import copy
import pickle
import random
import subprocess
import sys
import warnings

import numpy as np
import pytest

import dicefort
from helpers.paths import TESTS
from helpers.variants import VARIANTS, make

every_variant = pytest.mark.parametrize("variant", VARIANTS)
SAMPLE = ["fortress-4-money", "fortress-loaded", "fortify-2v2"]
some_variants = pytest.mark.parametrize("variant", SAMPLE)


def history(batch, steps=40, games=None):
    """All that random play shows in the first `games` games, as bytes."""
    shown = []
    for _ in range(steps):
        actions = batch.random_actions()
        shown += [actions, *batch.step(actions)]
        shown += [batch.observations.copy(), batch.masks.copy(), batch.to_move.copy()]
    return b"".join(array[:games].tobytes() for array in shown)


@every_variant
def test_a_batch_game_is_retraced_from_its_dice_keys(variant):
    game, size = make(variant), 3
    batch = game.batch(size, seed=1, max_turns=25)
    states = [game.open(batch.dice_key(row, 0)).state for row in range(size)]
    paid, episodes = np.zeros((size, game.num_players)), 0
    while episodes < 2 * size:
        for row, state in enumerate(states):
            assert (batch.state(row).array == state.array).all()
            assert batch.to_move[row] == state.to_move
            seen = state.observe(state.to_move)
            assert (batch.observations[row] == seen["observation"]).all()
            assert (batch.masks[row] == seen["action_mask"]).all()
        actions = batch.random_actions()
        states = [
            s.advance(actions[row], batch.dice_key(row)).state for row, s in enumerate(states)
        ]
        rewards, terminated, truncated = batch.step(actions)
        assert (rewards.dtype, rewards.shape) == (np.float32, paid.shape)
        assert terminated.tolist() == [state.is_over for state in states]
        paid += rewards
        assert np.allclose(paid, [state.returns() for state in states], rtol=0, atol=1e-6)
        for row in np.flatnonzero(terminated | truncated):
            for seat in range(game.num_players):
                final = batch.final_observations(np.full(size, seat))[row]
                assert (final == states[row].observe(seat)["observation"]).all()
            states[row], paid[row] = game.open(batch.dice_key(row, 0)).state, 0
            episodes += 1


def test_final_observations_take_a_seat_for_each_game_or_for_each_ended_game():
    batch = make("fortress-3").batch(50)
    while (ended := batch.step(batch.random_actions())[1]).sum() < 3:
        pass
    seats = np.arange(50) % 3
    whole = batch.final_observations(seats)
    assert whole[ended].any(axis=1).all()
    assert not whole[~ended].any()
    assert (batch.final_observations(seats[ended]) == whole[ended]).all()
    assert (batch.final_observations(1)[seats == 1] == whole[seats == 1]).all()
    for wrong in (seats + 3, seats - 3, seats / 1, np.zeros(51, int)):
        with pytest.raises(ValueError, match="seat"):
            batch.final_observations(wrong)


@some_variants
def test_results_do_not_depend_on_batch_size_or_threads(variant):
    game = make(variant)
    alone, shared = (game.batch(2500, 7, max_turns=9, threads=threads) for threads in (1, 3))
    assert history(alone, 15) == history(shared, 15)
    small, large = game.batch(3, 7, max_turns=9), game.batch(50, 7, max_turns=9)
    assert history(small) == history(large, games=3)


@some_variants
def test_games_on_one_stream_get_the_same_dice(variant):
    game = make(variant)
    assert history(game.batch(2, streams=[4, 0]), games=1) != history(game.batch(1))
    batch = game.batch(3, streams=[4, 0, 4])
    history(batch)
    assert batch.state(0) == batch.state(2) != batch.state(1)


@some_variants
def test_only_the_seed_decides_the_dice(variant):
    game = make(variant)
    expected = history(game.batch(4, seed=0))
    np.random.seed(1)
    random.seed(1)
    assert history(game.batch(4, seed=0)) == expected
    assert history(game.batch(4, seed=1)) != expected
    assert history(game.batch(4, seed=None)) != history(game.batch(4, seed=None))


def test_seed_0_is_the_same_in_another_process():
    script = (
        "import runpy, sys; tests = runpy.run_path(sys.argv[1]); make = tests['make']\n"
        "for name in tests['SAMPLE']:\n"
        "    sys.stdout.buffer.write(tests['history'](make(name).batch(4)))"
    )
    command = [sys.executable, "-c", script, __file__]
    other = subprocess.run(command, cwd=TESTS, capture_output=True, check=True)
    assert other.stdout == b"".join(history(make(name).batch(4, seed=0)) for name in SAMPLE)


@some_variants
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda batch: pickle.loads(pickle.dumps(batch))])
def test_a_copy_continues_identically_and_independently(variant, clone):
    batch = make(variant).batch(5, max_turns=20)
    history(batch, 8)
    twin = clone(batch)
    assert history(twin) == history(batch)


@some_variants
def test_asking_for_random_actions_leaves_the_dice_alone(variant):
    asked, unasked = (make(variant).batch(8) for _ in range(2))
    for _ in range(20):
        asked.random_actions()
        for batch in (asked, unasked):
            batch.step(batch.masks.argmax(axis=1))
    assert (asked.states == unasked.states).all()


@some_variants
def test_stepping_some_games_leaves_the_others_as_they_were(variant):
    together, apart = (make(variant).batch(6) for _ in range(2))
    for _ in range(30):
        actions = together.random_actions()
        rewards = together.step(actions)[0]
        for rows in ([1, 4], [0, 2, 3, 5]):
            assert (apart.step(actions[rows], rows)[0] == rewards[rows]).all()
    assert (apart.observations == together.observations).all()


@every_variant
def test_the_turn_limit_truncates_counting_neither_placing_nor_fatal_rolls(variant):
    game, limit = make(variant), 9
    placing = game.num_players if game.name == "fortify" else 0
    batch, free = game.batch(300, max_turns=limit), game.batch(300, max_turns=None)
    running = np.ones(300, bool)
    for decision in range(1, placing + limit + 1):
        actions = batch.random_actions()
        rewards, terminated, truncated = batch.step(actions)
        free_rewards, free_terminated, _ = free.step(actions)
        assert (rewards == free_rewards).all()
        assert (terminated == free_terminated).all()
        running &= ~terminated
        assert (truncated == (running & (decision == placing + limit))).all()
    assert truncated.any()
    assert (batch.final_states[truncated] == free.states[truncated]).all()
    assert not batch.turns[truncated].any()


def test_a_win_on_the_last_turn_is_a_win():
    game = make("fortress")
    batch = game.batch(2, max_turns=1)
    position = {"to_move": 0, "walls": [[6], [1]], "monsters": [[1], [1]]}
    batch.begin([0, 1], game.from_position(position))
    rewards, terminated, truncated = batch.step(batch.state(0).legal_actions())
    assert rewards.tolist() == [[1, -1], [0, 0]]
    assert (terminated.tolist(), truncated.tolist()) == ([True, False], [False, True])


def test_the_default_limit_is_a_thousand_turns():
    game = dicefort.make_game("fortress", dice_weights=[[1, 0, 0, 0, 0, 0], [1] * 6], bag=False)
    batch, turns, truncated = game.batch(1), 0, [False]
    while not truncated[0]:  # The highest action is always a fight, so no wall falls.
        truncated = batch.step([batch.state(0).legal_actions()[-1]])[2]
        turns += 1
    assert turns == 1000


def test_an_episode_from_a_position_pays_only_what_happens_after_it():
    game = make("fortify-3")
    position = {"to_move": 0, "roll": 6, "counters": ["0", "8", None], "out": [2]}
    batch = game.batch(1, restart=False)
    batch.begin([0], game.from_position(position))
    paid = np.zeros(3)
    while batch.to_move[0] >= 0:
        paid += batch.step(batch.random_actions())[0][0]
    assert (sorted(paid[:2]), paid[2]) == ([-0.5, 1], 0)
    with pytest.raises(ValueError, match="has ended"):
        batch.step([0])


@some_variants
@pytest.mark.parametrize("on_illegal", ["raise", "forfeit"])
def test_refused_actions_leave_the_games_and_their_dice_untouched(variant, on_illegal):
    game = make(variant)
    batch = game.batch(4, on_illegal=on_illegal)
    legal = batch.masks.argmax(axis=1)
    refused = [
        ([*legal[:3], -1], "outside the action space"),
        ([*legal[:3], game.num_actions], "outside the action space"),
        (np.full(4, 2**63, np.uint64), "outside the action space"),
        (legal.astype(float), "must be integers"),
        (legal.astype(bool), "must be integers"),
        ([None] * 4, "must be integers"),
        (legal[:3], "shape"),
        (legal[:, None], "shape"),
        (legal[0], "shape"),
    ]
    if on_illegal == "raise":
        refused.append(([*legal[:3], batch.masks[3].argmin()], "game 3: action .* is illegal"))
    for actions, cause in refused:
        with pytest.raises(ValueError, match=cause):
            batch.step(actions)
    assert not batch.forfeits.any()
    assert history(batch) == history(game.batch(4))


@pytest.mark.parametrize("form", [list, np.int8, np.uint64, lambda a: a.repeat(2)[::2]])
def test_actions_may_be_integers_of_any_kind(form):
    plain, other = (make("fortress").batch(4) for _ in range(2))
    actions = plain.random_actions()
    plain.step(actions)
    other.step(form(actions))
    assert (plain.states == other.states).all()


def test_forfeits_warn_once_and_are_counted():
    batch = make("fortress").batch(2, on_illegal="forfeit")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(3):
            mover = batch.to_move[1]
            rewards, terminated, _ = batch.step([batch.masks[0].argmax(), batch.masks[1].argmin()])
            assert (terminated[1], rewards[1, mover]) == (True, -1)
    assert len(caught) == 1
    assert batch.forfeits.tolist() == [0, 3]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"size": 0}, "number of games"),
        ({"size": 2.0}, "number of games"),
        ({"size": 10**12}, "number of games"),
        ({"seed": -1}, "seed"),
        ({"seed": "0"}, "seed"),
        ({"device": "tpu"}, "device"),
        ({"max_turns": 0}, "max_turns"),
        ({"on_illegal": "forfiet"}, "did you mean 'forfeit'"),
        ({"streams": [0]}, "streams"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_arguments_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        make("fortress").batch(**{"size": 2} | arguments)


def test_rows_and_states_that_are_not_the_batchs_are_refused():
    batch = make("fortress").batch(3)
    for takes_indices in batch.begin, batch.chosen_rows:
        with pytest.raises(ValueError, match="rows must be the indices of games"):
            takes_indices(batch.states)
    for rows in ([3], [-1], [1, 1], [2, 0]):
        with pytest.raises(ValueError, match="rows must be ascending"):
            batch.step([0] * len(rows), rows)
    with pytest.raises(ValueError, match="index"):
        batch.state(3)
    with pytest.raises(ValueError, match="this state is of"):
        batch.begin([0], make("fortress-money").batch(1).state(0))
