"""Observations are laid out as the rules pages say, hold all that is visible, and never change."""

import json
import re

import numpy as np
import pytest

import dicefort
from helpers.models import random_game, random_states
from helpers.pages import table_under
from helpers.paths import FIXTURES
from helpers.variants import VARIANTS, make

# Written once, at the first release. A new layout gets a new version and a record of its own.
RECORD = json.loads((FIXTURES / "observations_v0.json").read_bytes())


def states_of(variant):
    game, rng = make(variant), np.random.default_rng(0)
    return [step[2] for step in random_game(game, rng, 30)] + random_states(game, rng, 15)


def documented_parts(game, entries):
    """Cut the last axis into the parts that the game's page lists. A length reads like `P * N`."""
    nodes = game.num_nodes if game.name == "fortify" else 0
    sizes = {"P": game.num_players, "S": len(set(game.sides)), "N": nodes}
    sizes["N(N - 1) / 2"] = nodes * (nodes - 1) // 2
    rows = table_under(game.name, "Observations")
    rows = [row for row in rows if re.match(r"(With (\w+):)?", row[2])[2] in (None, *game.options)]
    lengths = [np.prod([int(sizes.get(f, f)) for f in row[1].split(" * ")]) for row in rows]
    assert sum(lengths) == entries.shape[-1]
    parts = np.split(entries, np.cumsum(lengths)[:-1], axis=-1)
    return {row[0]: part for row, part in zip(rows, parts, strict=True)}


def the_one(flags, names=None):
    """Which entry is set, if any."""
    assert flags.sum() <= 1
    return (names or range(len(flags)))[flags.argmax()] if flags.any() else None


def read_fortress(game, observation, seat):
    parts = documented_parts(game, np.roll(observation.reshape(game.num_players, -1), seat, axis=0))

    def dice(hand):
        faces = sorted(entry % 6 + 1 for entry in np.flatnonzero(hand))
        assert hand.tolist() == [faces.count(face) > k for k in range(3) for face in range(1, 7)]
        return faces

    position = {
        "to_move": the_one(parts["To move"][:, 0]),
        "walls": [dice(hand) for hand in parts["Wall"]],
        "monsters": [dice(hand) for hand in parts["Monsters"]],
    }
    stakes = [round(share * 18 * game.stake_unit) for share in parts["Stake"][:, 0]]
    return position | ({"stakes": stakes} if any(stakes) else {})


def read_fortify(game, observation, seat):
    parts = documented_parts(game, observation)
    index = read_board(game, parts) if "Lines" in parts else 0
    nodes = game.boards[index].nodes
    counters = np.roll(parts["Counters"].reshape(-1, game.num_nodes), seat, axis=0)
    forts = np.roll(parts["Forts"].reshape(-1, game.num_nodes), game.sides[seat], axis=0)
    position = {
        "to_move": the_one(np.roll(parts["To move"], seat)),
        "roll": the_one(parts["Roll"], range(1, 7)),
        "counters": [the_one(plane, nodes) for plane in counters],
        "out": np.flatnonzero(np.roll(parts["Destroyed"], seat)).tolist(),
        "forts": {nodes[node]: side for side, node in np.argwhere(forts)},
    }
    assert parts["Placing"] == (position["roll"] is None and position["to_move"] is not None)
    if "Ruins" in parts:
        position["ruins"] = [nodes[node] for node in np.flatnonzero(parts["Ruins"])]
        position["turns_left"] = round(parts["Turns left"][0] * game.sudden_death)
    return position | {"board": index} if "Lines" in parts else position


def read_board(game, parts):
    """The index of the one board that has the observed nodes and lines."""
    pairs = np.transpose(np.tril_indices(game.num_nodes, -1))[parts["Lines"] == 1]
    seen = np.flatnonzero(parts["Nodes"]).tolist(), sorted(pairs[:, ::-1].tolist())
    drawn = [
        (list(range(len(board.nodes))), [list(map(board.index, line)) for line in board.edges])
        for board in game.boards
    ]
    return drawn.index(seen)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_seat_can_read_the_whole_position_from_its_observation(variant):
    game = make(variant)
    read = read_fortress if game.name == "fortress" else read_fortify
    for index, state in enumerate(states_of(variant)):
        for seat in {index % game.num_players, state.to_move or 0}:
            observation = state.observe(seat)["observation"]
            assert (observation.dtype, observation.shape) == (np.float32, (game.observation_size,))
            assert observation.min() >= 0
            assert observation.max() <= 1
            assert read(game, observation, seat) == state.position()


def rotated(game, position):
    """The position after everyone has moved one seat to the right."""
    players, sides = game.num_players, len(set(game.sides))
    moved = position | {"to_move": (position["to_move"] + 1) % players}
    for key in {"walls", "monsters", "stakes", "counters"} & position.keys():
        moved[key] = position[key][-1:] + position[key][:-1]
    if "forts" in position:
        moved["out"] = [(seat + 1) % players for seat in position["out"]]
        moved["forts"] = {node: (side + 1) % sides for node, side in position["forts"].items()}
    return moved


@pytest.mark.parametrize("variant", VARIANTS)
def test_rotating_the_seats_rotates_the_observations(variant):
    game = make(variant)
    for state in random_states(game, np.random.default_rng(0), 12):
        moved = game.from_position(rotated(game, state.position()))
        assert moved.returns() == np.roll(state.returns(), 1).tolist()
        for seat in range(game.num_players):
            seen, seen_moved = state.observe(seat), moved.observe((seat + 1) % game.num_players)
            assert all((seen[key] == seen_moved[key]).all() for key in seen)


@pytest.mark.parametrize("index", range(len(RECORD["cases"])))
def test_version_0_is_as_recorded(index):
    case = RECORD["cases"][index]
    game = dicefort.make_game(case["game"], **case["options"])
    state = game.from_position(case["position"])
    if "then" in case:  # An ending cannot be read as a position.
        state = state.advance(case["then"]["action"], case["then"]["dice"]).state
    expected = np.zeros(case["size"], np.float32)
    expected[case["ones"]] = 1
    for entry, value in case["fractions"]:
        expected[entry] = value
    seen = state.observe(case["seat"])
    assert game.observation_version == RECORD["observation_version"]
    assert seen["observation"].tolist() == expected.tolist()
    assert np.flatnonzero(seen["action_mask"]).tolist() == case["legal"]
