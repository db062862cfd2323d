"""The tuned parts of the kernels, against plain Python."""

import os
import subprocess
import sys

import networkx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dicefort
from dicefort.envs.engine import bits
from dicefort.envs.engine.compile import kernel
from helpers.variants import make

WORDS = st.integers(-(2**63), 2**63 - 1)


def describe_set(words, flags, numbers, ranked):
    bits.write_flags(words, 0, flags)
    bits.write_flags(words, 0, numbers)
    for rank in range(len(ranked)):
        ranked[rank] = bits.nth_member(words, 0, len(words), rank)
    return bits.lowest_bit(words[0]), bits.without_lowest_bit(words[0]), bits.count_bits(words[0])


@pytest.mark.parametrize("describe", [describe_set, kernel(describe_set)], ids=["plain", "jitted"])
@given(st.lists(WORDS, min_size=1, max_size=3), st.integers(0, 63))
def test_sets_of_bits(describe, words, unused):
    array = np.array(words, np.int64)
    expected = np.array([word >> bit & 1 for word in words for bit in range(64)])
    members, length = np.flatnonzero(expected), len(expected) - unused
    flags, numbers = np.full(length + 8, 7, np.int8), np.full(length + 8, 7, np.float32)
    ranked = np.zeros_like(members)
    lowest, rest, count = describe(array, flags[:length], numbers[:length], ranked)
    assert flags.tolist() == numbers.tolist() == [*expected[:length], *[7] * 8]
    assert ranked.tolist() == members.tolist()
    assert (lowest, count) == (min([*members, 64]), expected[:64].sum())
    assert int(rest) % 2**64 == sum(2 ** int(bit) for bit in members[members < 64][1:])


@pytest.mark.parametrize("name", ["fortress", "fortify"])
def test_code_compiled_for_the_usual_config_plays_like_the_general_code(name, monkeypatch):
    game = make(name)
    assert all(game.config[field] == value for field, value in game.usual_config.items())
    usual = game.batch(300, max_turns=50)
    monkeypatch.setattr(game, "usual_config", {})
    general = game.batch(300, max_turns=50)
    for _ in range(120):
        results = [
            (*b.step(b.random_actions()), *b.state_dict().values()) for b in (usual, general)
        ]
        assert all(map(np.array_equal, *results))


def walk_ends(neighbours, start, closed, roll):
    """By the last line walked, which is all that the next step depends on."""
    lines = {(None, start)}
    for _ in range(roll):
        lines = {
            (node, further)
            for before, node in lines
            for further in neighbours[node]
            if further != before and further not in closed
        }
    return {node for _, node in lines}


@pytest.mark.parametrize(
    "graph",
    [
        networkx.cycle_graph(64),
        networkx.wheel_graph(65),
        networkx.lollipop_graph(12, 120),
        networkx.connected_watts_strogatz_graph(1024, 4, 0.2, seed=0),
        networkx.random_regular_graph(3, 200, seed=0),
    ],
    ids=["cycle", "wheel", "lollipop", "small-world", "cubic"],
)
def test_walks_that_cross_words_of_nodes(graph):
    game, rng = dicefort.make_game("fortify", board=graph), np.random.default_rng(0)
    neighbours = {node: list(graph[node]) for node in graph}
    for roll in [2, 3, 4, 5, 6] * 12:
        start, enemy, *forts = rng.permutation(len(graph))[: 2 + len(graph) // 6].tolist()
        expected = walk_ends(neighbours, start, {enemy, *forts}, roll)
        position = {
            "to_move": 0,
            "roll": roll,
            "counters": [str(start), str(enemy)],
            "forts": {str(node): 1 for node in forts},
        }
        if expected or roll == 6:
            moves = game.from_position(position).mask()[: len(graph)]
            assert set(np.flatnonzero(moves).tolist()) == expected
        else:
            with pytest.raises(ValueError, match="no legal action"):
                game.from_position(position)


@pytest.mark.slow
def test_the_densest_board_of_the_largest_size():
    nodes = 1024
    game = dicefort.make_game("fortify", board=networkx.complete_graph(nodes))
    for roll in range(1, 7):
        state = game.from_position({"to_move": 0, "roll": roll, "counters": ["700", "3"]})
        # Only a triangle or more leads back to the start.
        unreachable = [3] if roll > 2 else [3, 700]
        assert np.flatnonzero(state.mask()[:nodes] == 0).tolist() == unreachable


@pytest.mark.slow
def test_a_processor_without_special_instructions_plays_the_same_games():
    program = (
        "import dicefort; batch = dicefort.make_game('fortress').batch(64)\n"
        "for _ in range(60): batch.step(batch.random_actions())\n"
        "print(batch.states.tolist(), batch.observations.tolist(), batch.masks.tolist())"
    )
    here, plain = (
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | processor)
        for processor in ({}, {"NUMBA_CPU_NAME": "generic"})
    )
    assert here == plain
