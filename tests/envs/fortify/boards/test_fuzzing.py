"""Any file gives a board or our own error, and a board written plainly reads back as itself."""

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dicefort.envs.boards import FORMS, Board, generate_board, read_board_bytes
from dicefort.support.errors import InputError
from helpers.paths import FIXTURES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SAMPLES = sorted((FIXTURES / "boards").iterdir())
PIECES = [*"ab012,;\t \n\n\r\"'#-{}|é\0\ufeff", "from", "to", "source", "->", "sep=", "node1", ".0"]
CHOICES = st.tuples(
    st.sampled_from([None, *FORMS]), st.sampled_from([None, "1", "2,1", "2-", "to"])
)
KEYS = ["nodes", "edges", "links", "id", "source", "target", "x", "y", "pos", "data", "elements"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.floats() | st.sampled_from(["", "a", "b"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*KEYS, "coordinates", "graph"]), inner, max_size=4)
    ),
    max_leaves=12,
)


def read_or_refuse(content, filename, form=None, columns=None):
    try:
        board = read_board_bytes(content, filename, form=form, columns=columns)
    except InputError as error:
        assert str(error).startswith(f"board file {filename}: ")
    else:
        assert Board.from_json(json.loads(json.dumps(board.to_json(), allow_nan=False))) == board


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(PIECES), max_size=30).map("".join).map(str.encode) | st.binary(),
    CHOICES,
)
def test_edge_lists(content, choice):
    read_or_refuse(content, "map.csv")
    read_or_refuse(content, "map.csv", *choice)


@given(VALUES, VALUES, VALUES)
def test_json(whole, node, link):
    read_or_refuse(json.dumps(whole).encode(), "map.json")
    for nodes, links in (([node, "b"], [["a", "b"]]), (["a", "b"], [link])):
        read_or_refuse(json.dumps({"nodes": nodes, "links": links}).encode(), "map.json")


@settings(max_examples=200)
@given(st.sampled_from(SAMPLES), st.integers(0, 2500), st.integers(0, 40), st.binary(max_size=3))
def test_damaged_files(sample, start, length, patch):
    content = sample.read_bytes()
    start %= len(content)
    read_or_refuse(content[:start] + patch + content[start + length :], sample.name)


@given(
    st.integers(4, 30),
    st.randoms(use_true_random=False),
    st.sampled_from(",;\t "),
    st.sampled_from(["{}", "n{}", "Town {}", "é,{};"]),
    st.booleans(),
    st.booleans(),
)
def test_written_boards_read_back(size, rng, separator, naming, header, weights):
    lines = generate_board(size, size, "open").edges
    edges = [[naming.format(node) for node in line] for line in lines]
    rng.shuffle(edges)
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL * ("," in naming))
    writer.writerows([["from", "to", "weight"][: 2 + weights]] * header)
    writer.writerows([*edge, rng.randint(1, 9)][: 2 + weights] for edge in edges)
    assert read_board_bytes(file.getvalue().encode(), "map.csv") == Board.build(map(tuple, edges))
