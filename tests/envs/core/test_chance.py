"""Sampled dice follow the listed chances, and loaded dice their weights.

Seeds are fixed, so the significance level only says how unlucky a right engine could be.
"""

from collections import Counter
from math import comb

import numpy as np
import pytest
from scipy import stats

import dicefort
from helpers.fortress_model import FACES, MONSTER, WALL, action_of
from helpers.variants import make

LEVEL = 1e-4
FAIR = [1] * 6
CROWDED = {"to_move": 0, "roll": 6, "counters": ["0", "1", "4", "2"]}


def only(face):
    return [int(each == face) for each in FACES]


def assert_follows(counts, chances):
    assert set(counts) <= set(chances)
    observed = np.array([counts[outcome] for outcome in chances])
    expected = observed.sum() * np.array(list(chances.values()), float)
    assert stats.chisquare(observed, expected).pvalue > LEVEL


def count_states(game, arrays):
    return Counter(dicefort.State(game, array) for array in arrays)


def positions(batch):
    return [batch.state(row).position() for row in range(len(batch))]


def decision(case):
    if case == "fatal rolls":
        game = dicefort.make_game("fortify", num_players=4, board="grid3x3")
        return game.from_position(CROWDED), game.num_actions - 1
    position = {"to_move": 0, "walls": [[3, 4], [5, 6]], "monsters": [[1, 2], [2, 5]]}
    target = {"one die": 5, "two dice": 2}[case]
    return make("fortress").from_position(position), action_of(2, MONSTER, target)


@pytest.mark.parametrize("case", ["one die", "two dice", "fatal rolls"])
@pytest.mark.parametrize("sampler", ["step", "batch"])
def test_sampled_dice_follow_outcomes(case, sampler):
    state, action = decision(case)
    if sampler == "step":
        rng = np.random.default_rng(0)
        counts = Counter(state.step(action, rng)[0] for _ in range(2000))
    else:
        batch = state.game.batch(30_000, restart=False)
        batch.begin(np.arange(len(batch)), state)
        batch.step(np.full(len(batch), action))
        counts = count_states(state.game, batch.states)
    assert_follows(counts, {after: chance for chance, after in state.outcomes(action)})


def test_the_first_placer_follows_openings():
    game, rng = make("fortify-6"), np.random.default_rng(0)
    chances = {state: chance for chance, state in game.openings()}
    assert_follows(count_states(game, game.batch(6000).states), chances)
    assert_follows(Counter(game.new_state(rng) for _ in range(600)), chances)


def test_fortress_deals_follow_openings():
    game = make("fortress")
    chances, states = game.opening_arrays()
    # There are too many openings to count each, so they are pooled by an arbitrary checksum.
    weights = np.random.default_rng(0).integers(1, 1000, game.state_size)
    pools, sampled = states @ weights % 101, game.batch(100_000).states @ weights % 101
    assert_follows(Counter(sampled.tolist()), dict(enumerate(np.bincount(pools, chances))))


@pytest.mark.parametrize("between", ["neighbouring games", "decisions", "episodes", "seeds"])
def test_dice_are_independent(between):
    game, size = make("fortress"), 7200
    state = game.from_position({"to_move": 0, "walls": [[6], [6]], "monsters": [[6], [1]]})

    def roll(batch, again=False):
        """Seat 1's monster meets a 6, so it is rolled whichever seat moves."""
        if again:
            actions = [action_of(face, MONSTER, 6) for face in first]
        else:
            batch.begin(np.arange(size), state)
            actions = np.full(size, action_of(6, MONSTER, 1))
        batch.step(actions)
        return [position["monsters"][1][0] for position in positions(batch)]

    batch = game.batch(size, seed=0)
    first = roll(batch)
    if between == "neighbouring games":
        first, second = first[::2], first[1::2]
    elif between == "seeds":
        second = roll(game.batch(size, seed=1))
    else:
        second = roll(batch, again=between == "decisions")
    pairs = Counter(zip(first, second, strict=True))
    assert_follows(pairs, {(one, other): 1 / 36 for one in FACES for other in FACES})


def test_random_actions_are_uniform_and_independent_of_the_dice():
    state, _ = decision("one die")
    batch = state.game.batch(20_000)
    batch.begin(np.arange(len(batch)), state)
    actions, legal = batch.random_actions(), state.legal_actions()
    batch.step(actions)
    after = [batch.state(row) for row in range(len(batch))]
    chances = {(a, s): chance / len(legal) for a in legal for chance, s in state.outcomes(a)}
    assert_follows(Counter(zip(actions.tolist(), after, strict=True)), chances)


def loaded(weights, bag):
    return dicefort.make_game("fortress", num_players=len(weights), dice_weights=weights, bag=bag)


def all_faces(position, seat):
    return position["walls"][seat] + position["monsters"][seat]


def test_a_die_rolls_by_its_weights():
    weights = [0, 0.5, 1, 0, 2, 4.5]
    deals = positions(loaded([weights, only(1)], bag=False).batch(2000))
    counts = Counter(face for position in deals for face in all_faces(position, 0))
    assert_follows(counts, {face: weights[face - 1] / 8 for face in (2, 3, 5, 6)})


def test_without_the_bag_players_keep_their_dice_through_every_roll():
    game = loaded([[1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 0, 0], [0, 0, 0, 0, 1, 1]], bag=False)
    rng, rolled = np.random.default_rng(0), {0: set(), 1: set(), 2: set()}
    for _ in range(10):
        state = game.new_state(rng)
        assert all((f - 1) // 2 == s for s in range(3) for f in all_faces(state.position(), s))
        while not state.is_over:
            state, events = state.step(rng.choice(state.legal_actions()), rng)
            for event in events:
                if event.kind == "roll":
                    rolled[event.seat].add(event.details["face"])
    assert rolled == {0: {1, 2}, 1: {3, 4}, 2: {5, 6}}


def test_the_bag_deals_every_die_at_random():
    game = loaded([only(6), [1, 1, 1, 1, 1, 0], [1, 1, 1, 1, 1, 0]], bag=True)
    batch = game.batch(4000)
    sixes = np.array([[all_faces(p, seat).count(6) for seat in range(3)] for p in positions(batch)])
    assert (sixes.sum(axis=1) == 6).all()
    chances = Counter()
    for held in range(7):
        chances[min(held, 5)] += comb(6, held) * comb(12, 6 - held) / comb(18, 6)
    for seat in range(3):
        assert_follows(Counter(np.minimum(sixes[:, seat], 5).tolist()), chances)


def test_the_bag_is_mixed_before_each_game():
    batch = loaded([only(6), [1, 1, 1, 1, 1, 0]], bag=True).batch(1)
    held = set()
    for _ in range(30):
        batch.begin([0])
        held.add(all_faces(batch.state(0).position(), 0).count(6))
    assert len(held) > 2


def test_a_die_from_the_bag_keeps_its_bias():
    game = loaded([only(1), [0, 0, 0, 0, 1, 1], [0, 0, 0, 0, 1, 1]], bag=True)
    rng, seen = np.random.default_rng(0), Counter()
    for _ in range(30):
        state = game.new_state(rng)
        for _ in range(12):
            # Only a grown die hides its kind, so fights are kept to equal dice and to sixes.
            mine, theirs = (state.position()["monsters"][(state.to_move + n) % 3] for n in (0, 1))
            fights = [(a, b) for a in mine for b in theirs if a == b or max(a, b) == 6]
            if not fights:
                break
            a, b = fights[rng.integers(len(fights))]
            after, _ = state.step(action_of(a, MONSTER, b), rng)
            for was, now in zip(*(s.position()["monsters"] for s in (state, after)), strict=True):
                assert was.count(1) == now.count(1)
            seen[min(a, b) == 1] += 1
            state = after
    assert min(seen[True], seen[False]) > 20


def test_chance_decides_which_of_equal_dice_goes_into_the_wall():
    """A die that shows 6 is of the kind that always does, or of the kind that also rolls 5s."""
    game = loaded([only(6), [0, 0, 0, 0, 1, 1]], bag=True)
    batch = game.batch(20_000)
    rows = np.flatnonzero([p["monsters"] == [[6] * 3, [5, 6, 6]] for p in positions(batch)])
    # Five of the eleven sixes can roll a 5, and each is as likely as another to be a monster.
    batch.step(np.full(len(rows), action_of(6, MONSTER, 6)), rows)
    fives = Counter(batch.state(row).position()["monsters"][0][0] for row in rows)
    assert_follows(fives, {5: 5 / 22, 6: 17 / 22})


def test_chance_decides_which_of_equal_monsters_fights_or_attacks():
    """From one deal, the same move must sometimes take one kind of die and sometimes the other."""
    game = loaded([only(6), [1, 0, 0, 0, 0, 0.002]], bag=True)
    position = {"to_move": 0, "walls": [[6, 6], [6, 6]], "monsters": [[6, 6], [6, 6]]}
    fight, attack = action_of(6, MONSTER, 6), action_of(6, WALL, 6)

    def share_of_ones(state, actions, seat):
        batch = game.batch(400)
        batch.begin(np.arange(400), state)
        for action in actions:
            batch.step(np.full(400, action))
        return np.mean([1 in p["monsters"][seat] for p in positions(batch)])

    deals = [game.from_position(position, np.random.default_rng(seed)) for seed in range(8)]
    for seat, actions in [(0, [fight]), (1, [fight]), (0, [attack, fight])]:
        shares = np.array([share_of_ones(deal, actions, seat) for deal in deals])
        assert np.allclose(shares, np.round(2 * shares) / 2, atol=0.1)
        assert (abs(shares - 0.5) < 0.1).any()


def test_players_do_not_see_a_bias():
    game, fair = make("fortress-loaded"), make("fortress-3")
    batch = game.batch(20)
    for row in range(20):
        state = batch.state(row)
        twin = fair.from_position(state.position())
        assert (batch.observations[row] == twin.observe(state.to_move)["observation"]).all()
        dealt_again = game.from_position(state.position(), np.random.default_rng(row))
        assert (dealt_again, hash(dealt_again)) == (state, hash(state))


@pytest.mark.parametrize("options", [{"bag": False}, {"dice_weights": [FAIR, [0.5] * 6]}])
def test_with_fair_dice_the_bag_changes_nothing(options):
    assert dicefort.make_game("fortress", **options) == make("fortress")


def test_loaded_outcomes_are_refused():
    game = make("fortress-loaded")
    state = game.new_state(np.random.default_rng(0))
    for listing in (game.openings, lambda: state.outcomes(state.legal_actions()[0])):
        with pytest.raises(ValueError, match="needs fair dice"):
            listing()


@pytest.mark.parametrize(
    ("weights", "bag"),
    [
        ([only(6), only(6)], False),
        ([only(6), only(6)], True),
        ([only(1), only(6)], True),  # Both may draw three of each.
        ([only(1), only(1), FAIR], False),
        ([only(1), only(1), FAIR], True),
        ([only(2), only(3), only(5)], True),
        ([only(3), only(3), only(6), [1, 1, 0, 0, 0, 0]], True),  # Sixes can shield the low dice.
        ([only(2), only(2), [0.001, 0, 0, 0, 0, 1]], False),
        ([[1e-9, 0, 0, 0, 0, 1], only(6)], False),
    ],
)
def test_weights_that_could_tie_for_ever_are_refused(weights, bag):
    with pytest.raises(ValueError, match="tie the opening roll for ever"):
        loaded(weights, bag)


@pytest.mark.parametrize(
    ("weights", "bag"),
    [
        ([only(1), only(6)], False),
        ([only(6), FAIR], True),
        ([only(6), only(6), FAIR], True),
        ([only(1), only(6), FAIR], True),
        ([only(2), only(2), FAIR], False),
        ([only(3), only(3), only(2)], False),
    ],
)
def test_fixed_dice_are_allowed_where_a_tie_must_break(weights, bag):
    assert loaded(weights, bag).batch(200).masks.any(axis=1).all()
