"""Bad options and positions are refused with their cause, and fuzzed ones never crash."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dicefort
from helpers.models import model_of, random_position
from helpers.variants import VARIANTS, make

FAIR = [1] * 6
MISSING = object()


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("fortres", {}, "did you mean 'fortress'"),
        (None, {}, "unknown game"),
        ("fortress", {"num_players": 7}, "num_players must be from 2 to 6, not 7"),
        ("fortress", {"num_players": 1}, "num_players must be from 2 to 6, not 1"),
        ("fortress", {"num_players": 2.5}, "num_players must be a whole number"),
        ("fortress", {"num_player": 3}, "did you mean 'num_players'"),
        ("fortress", {"teams": 2}, "unknown fortress option 'teams'"),
        ("fortress", {"gambling": "no"}, "gambling must be True or False"),
        ("fortress", {"bag": 0}, "bag must be True or False"),
        ("fortress", {"gambling": True, "stake_unit": 0}, "stake_unit must be from 1"),
        ("fortress", {"gambling": True, "stake_unit": 0.5}, "stake_unit must be a whole number"),
        ("fortress", {"dice_weights": FAIR}, "2 rows .* of 6 numbers"),
        ("fortress", {"dice_weights": [FAIR] * 3}, "2 rows .* of 6 numbers"),
        ("fortress", {"dice_weights": [FAIR, [1] * 5]}, "2 rows .* of 6 numbers"),
        ("fortress", {"dice_weights": [FAIR, ["1"] * 6]}, "2 rows .* of 6 numbers"),
        ("fortress", {"dice_weights": [FAIR, [1j] * 6]}, "2 rows .* of 6 numbers"),
        ("fortress", {"dice_weights": [FAIR, [0] * 6]}, "no row all zero"),
        ("fortress", {"dice_weights": [FAIR, [-1, 1, 1, 1, 1, 1]]}, "not negative"),
        ("fortress", {"dice_weights": [FAIR, [np.nan] * 6]}, "finite"),
        ("fortress", {"dice_weights": [FAIR, [1e308] * 6]}, "finite"),
        ("fortify", {"num_players": 7}, "num_players must be from 2 to 6, not 7"),
        ("fortify", {"num_players": 5, "teams": 2}, "5 players cannot form 2 equal teams"),
        ("fortify", {"num_players": 4, "teams": 3}, "4 players cannot form 3 equal teams"),
        ("fortify", {"teams": 2}, "2 players cannot form 2 equal teams"),
        ("fortify", {"num_players": 4, "teams": 1}, "teams must be from 2 to 3"),
        ("fortify", {"num_players": 4, "teams": True}, "teams must be a whole number"),
        ("fortify", {"num_players": 4, "board": nx.cycle_graph(3)}, "4 players need 4 nodes"),
        ("fortify", {"board": nx.path_graph(1025)}, "1,024"),
        ("fortify", {"board": "petersn"}, "did you mean 'petersen'"),
        ("fortify", {"board": 5}, "board must be"),
        ("fortify", {"gambling": True}, "unknown fortify option 'gambling'"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_bad_options(name, options, cause):
    with pytest.raises(ValueError, match=cause):
        dicefort.make_game(name, **options)


FORTRESS = {"to_move": 0, "walls": [[4, 5, 6], [3, 4]], "monsters": [[1, 2], [1, 2, 3]]}
GOOD = {
    "fortress": FORTRESS,
    "fortress-money": FORTRESS | {"stakes": [15, 12]},
    "fortify-3": {
        "to_move": 1,
        "roll": 1,
        "counters": ["0", "8", None],
        "out": [2],
        "forts": {"0": 0, "3": 1, "4": 2},
    },
    "fortify-2v2": {"to_move": 0, "roll": 6, "counters": ["0", "1", "2", "3"]},
}


@pytest.mark.parametrize(
    ("variant", "change", "cause"),
    [
        ("fortress", {"to_move": 2}, "to_move must be from 0 to 1"),
        ("fortress", {"to_move": -1}, "to_move must be from 0 to 1"),
        ("fortress", {"to_move": True}, "to_move must be a whole number"),
        ("fortress", {"to_move": None}, "the game is over"),
        ("fortress", {"walls": MISSING}, "lacks 'walls'"),
        ("fortress", {"monster": []}, "did you mean 'monsters'"),
        ("fortress", {"walls": [[4, 5, 6]]}, "walls .* must have 2 entries"),
        ("fortress", {"walls": ["456", "34"]}, r"walls\[0\] must be a list"),
        ("fortress", {"walls": [[4, 5, 7], [3, 4]]}, r"a die in walls\[0\] must be from 1 to 6"),
        ("fortress", {"monsters": [[0, 2], [1, 2, 3]]}, r"a die in monsters\[0\] must be from 1"),
        ("fortress", {"monsters": [[1.5, 2], [1, 2, 3]]}, "whole number"),
        ("fortress", {"walls": [[4, 5, 6], [3]]}, "player 0 has 2 monsters, but must have as many"),
        ("fortress", {"walls": [[], [3]], "monsters": [[1], []]}, r"walls\[0\] has 0 dice"),
        ("fortress", {"walls": [[1] * 4, [3]], "monsters": [[1], [1] * 4]}, "has 4 dice"),
        ("fortress", {"stakes": [15, 12]}, "not for money"),
        ("fortress-money", {"stakes": MISSING}, "lacks 'stakes'"),
        ("fortress-money", {"stakes": [15]}, "stakes must have 2 entries"),
        ("fortress-money", {"stakes": [15, -1]}, r"stakes\[1\] must be from 1"),
        ("fortress-money", {"stakes": [15, 2**63]}, r"stakes\[1\] must be from 1"),
        ("fortress-money", {"stakes": [15, 0.5]}, r"stakes\[1\] must be a whole number"),
        ("fortify-3", {"to_move": 3}, "to_move must be from 0 to 2"),
        ("fortify-3", {"to_move": 2}, "player 2, who is out"),
        ("fortify-3", {"roll": 0}, "roll must be from 1 to 6"),
        ("fortify-3", {"roll": 7}, "roll must be from 1 to 6"),
        ("fortify-3", {"roll": MISSING}, "lacks 'roll'"),
        ("fortify-3", {"roll": None}, "player 1 has placed"),
        ("fortify-3", {"roll": 5}, "no legal action with a roll of 5"),
        ("fortify-3", {"counters": ["0", "8"]}, "must have 3 entries"),
        ("fortify-3", {"counters": ["0", "9", None]}, "unknown node '9'"),
        ("fortify-3", {"counters": [0, 8, None]}, "node names are strings"),
        ("fortify-3", {"counters": ["8", "8", None]}, "share node '8'"),
        ("fortify-3", {"counters": ["0", "4", None]}, "stands on an enemy fort"),
        ("fortify-3", {"counters": ["0", "8", "7"]}, "player 2 is out, but has a counter"),
        ("fortify-3", {"counters": [None, "8", None], "out": [0, 2]}, "the game is over"),
        ("fortify-3", {"out": []}, "player 2 has no counter"),
        ("fortify-3", {"out": [2, 2]}, "twice"),
        ("fortify-3", {"out": [3]}, "a seat in out must be from 0 to 2"),
        ("fortify-3", {"out": 2}, "out must be a list"),
        ("fortify-3", {"forts": {"z": 0}}, "unknown node 'z'"),
        ("fortify-3", {"forts": {"1": 3}}, "side of the fort on '1' must be from 0 to 2"),
        ("fortify-3", {"forts": ["1"]}, "forts must map"),
        ("fortify-2v2", {"forts": {"2": 2}}, "side of the fort on '2' must be from 0 to 1"),
        ("fortify-2v2", {"counters": ["0", "1", "0", "3"]}, "share node '0'"),
        ("fortify-2v2", {"counters": ["0", None, "2", None], "out": [1, 3]}, "the game is over"),
    ],
)
def test_bad_positions(variant, change, cause):
    game = make(variant)
    assert game.from_position(GOOD[variant]).legal_actions()
    position = {
        key: value for key, value in (GOOD[variant] | change).items() if value is not MISSING
    }
    with pytest.raises(ValueError, match=cause):
        game.from_position(position)


def test_too_many_openings_are_refused():
    with pytest.raises(ValueError, match="too many to list"):
        make("fortress-3").openings()


SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-1, 7),
    st.integers(0, 9).map(str),
    st.integers(),
    st.floats(),
    st.text(max_size=3),
)
JSON = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=6,
)


POSITION_WORDS = ["position", "walls", "monsters", "stakes", "node", "fort", "player"]
POSITION_WORDS += ["ruin", "turns_left", "board"]


def slots_of(value):
    """Every (container, key) inside a JSON value."""
    if isinstance(value, list | dict):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots_of(value[key])


@settings(max_examples=150)
@given(st.sampled_from(list(VARIANTS)), st.integers(0, 2**32), SCALARS | JSON | st.just(MISSING))
def test_a_damaged_position_is_refused_or_read_as_the_model_reads_it(variant, seed, value):
    game, rng = make(variant), np.random.default_rng(seed)
    holder = [random_position(game, rng)]
    slots = list(slots_of(holder))
    container, key = slots[rng.integers(len(slots))]
    if value is MISSING and container is not holder:
        del container[key]
    else:
        container[key] = value
    try:
        state = game.from_position(holder[0])
    except ValueError as error:
        assert any(word in str(error) for word in [*GOOD["fortify-3"], *POSITION_WORDS])
        return
    model = model_of(game)
    defaults = {"out": [], "forts": {}}
    if "sudden_death" in game.options:
        defaults["turns_left"] = 0 if holder[0].get("ruins") else game.sudden_death
    table = model.read(defaults | holder[0])
    assert model.read(state.position()) == table
    assert state.legal_actions() == model.legal_actions(table) != []
    after, _ = state.step(state.legal_actions()[0], rng)
    assert model.read(after.position()) in model.outcomes(table, state.legal_actions()[0])


def assert_refused_or_playable(name, options):
    try:
        game = dicefort.make_game(name, **options)
    except ValueError as error:
        assert any(word in str(error) for word in [*options, "players", "node", "line"])
        return
    assert dicefort.make_game(name, **game.options) == game
    batch = game.batch(8)
    for _ in range(10):
        batch.step(batch.random_actions())
    assert batch.masks.any(axis=1).all()


@settings(max_examples=100)
@given(st.data())
def test_fuzzed_options_are_refused_or_playable(data):
    name, options = VARIANTS[data.draw(st.sampled_from(list(VARIANTS)))]
    own = {
        "fortress": ["gambling", "stake_unit", "dice_weights", "bag"],
        "fortify": ["teams", "board"],
    }
    option = data.draw(st.sampled_from(["num_players", *own[name]]))
    assert_refused_or_playable(name, options | {option: data.draw(SCALARS | JSON)})


FIXED_DIE = st.integers(0, 5).map(lambda face: np.eye(6)[face].tolist())
ANY_DIE = st.lists(st.sampled_from([0, 0, 1e-300, 1e-3, 1, 1e300]), min_size=6, max_size=6)


@settings(max_examples=100)
@given(st.lists(FIXED_DIE | ANY_DIE, min_size=2, max_size=6), st.booleans())
def test_fuzzed_weights_are_refused_or_reach_a_first_move(weights, bag):
    options = {"num_players": len(weights), "dice_weights": weights, "bag": bag}
    assert_refused_or_playable("fortress", options)
