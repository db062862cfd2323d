"""A table that may mean two boards is refused with its rows, and one choice settles it."""

import pytest

from dicefort.envs.boards import Board, examine, preview
from dicefort.envs.core.hooks import AmbiguousFileError
from dicefort.support.errors import InputError

ROADS = b"R1;A;Ash;Bay;3.4\nR1;A;Bay;Cove;0.9\nR2;A;Cove;Dun;2.7\nR2;B;Dun;Ash;0.8\nR3;B;Bay;Elm;3"


def board(lines):
    return Board.build(tuple(line.split("-")) for line in lines.split())


def refusal(content, **choice):
    with pytest.raises(AmbiguousFileError) as caught:
        examine(content, "map.csv", **choice)
    return caught.value


def test_a_refusal_shows_the_rows_and_one_command():
    error = refusal(ROADS)
    assert error.reason == "board file map.csv: line 1: 'Ash' may be a node, or only a note"
    assert str(error).splitlines()[1:-1] == [
        "  column  1   2  3     4     5",
        "  line 1  R1  A  Ash   Bay   3.4",
        "  line 2  R1  A  Bay   Cove  0.9",
        "  line 3  R2  A  Cove  Dun   2.7",
        "  line 4  R2  B  Dun   Ash   0.8",
        "To read columns 3 and 4 as lines (5 nodes, 5 lines, such as Ash - Bay):",
        "  dicefort boards convert map.csv map.json --form lines --columns 3,4",
    ]


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (ROADS, "Ash-Bay Bay-Cove Cove-Dun Dun-Ash Bay-Elm"),
        (
            b"Ash;Bay;Cove\nAsh;Dun;Elm\nDun;Fen;Cove",
            "Ash-Bay Bay-Cove Ash-Dun Dun-Elm Dun-Fen Fen-Cove",
        ),
        (b"Ash;Bay;Cove;\nDun;Bay;Elm;Fen;", "Ash-Bay Bay-Cove Dun-Bay Bay-Elm Elm-Fen"),
        (b"Ash -> Bay -> Cove\nDun -> Bay", "Ash-Bay Bay-Cove Dun-Bay"),
        (b"1;Ash;Bay\n1;Bay;Pier9\n2B;Pier9;Ash", "Ash-Bay Bay-Pier9 Pier9-Ash"),
        (b"1.\tAsh-Bay\t2.5\n2.\tBay-Cove\t3.5\n3.\tCove-Ash\t1.5", "Ash-Bay Bay-Cove Cove-Ash"),
        (b",Ash,Bay,Cove,Note\nAsh,0,1,0,\nBay,1,0,1,old\nCove,0,1,0,", "Ash-Bay Bay-Cove"),
        (b"Ici,Voisine\nAsh,Bay\nBay,Cove", "Ash-Bay Bay-Cove"),
        (b"Ash,Bay,Cove\nBay,Dun", "Ash-Bay Ash-Cove Bay-Dun"),
        (
            b"Line,Stop 1,Stop 2,Stop 3\nRed,Ash,Bay,Cove\nBlue,Dun,Bay",
            "Ash-Bay Bay-Cove Bay-Dun",
        ),
        (b"U1,Ash,Bay,Cove\nU2,Dun,Bay", "Ash-Bay Bay-Cove Bay-Dun"),
    ],
)
def test_the_suggested_choice_gives_the_map(content, lines):
    error = refusal(content)
    assert not any(word in error.reason for word in ("disconnected", "--", "dicefort"))
    assert examine(content, **error.suggestion).board == board(lines)


@pytest.mark.parametrize(
    "text",
    [
        "2 3 0¶1 3 0¶1 2 4¶3 0 0",
        "shire,town,links_to¶W,Ash,Bay¶W,Ash,Cove¶E,Bay,Cove¶,,Ash¶,,Bay",
        ",a,b,c,d¶a,0,1,999,999¶b,1,0,2,999¶c,999,2,0,1¶d,999,999,1,0",
        "Ash -> Bay : 3¶Bay -> Cove : 3¶Cove -> Dun : 4",
        "Town,Next,Connections¶1,4,3¶1,3,1¶1,5,3¶2,4,2¶2,5,2¶3,4,2",
        "Town,Next,Connections¶1,3,2¶1,4,2¶2,3,1",
        "Ash Elm¶Ash Bay 3¶Bay Cove 4¶Cove Dun 1¶Dun Elm 2",
        "6 5¶1 2¶1 3¶3 4¶3 5¶5 6",
        "nodes 5¶1 2¶1 3¶3 4¶3 5",
        "0 5 towns ID¶1 2 0¶1 3 7¶3 4 2¶3 5 1",
        "Ash Old Bay¶Ash Cove¶Cove Dun¶Dun Old Bay",
    ],
)
@pytest.mark.parametrize("choice", [{}, {"columns": "1,1"}])
def test_no_choice_is_suggested_without_evidence(text, choice):
    assert refusal(text.replace("¶", "\n").encode(), **choice).suggestion == {}


def test_names_with_spaces_between_spaces_have_a_remedy():
    assert "put them in double quotes" in refusal(b"Ash Old Bay\nAsh Cove\nCove Old Bay").reason
    for content in (
        b'Ash "Old Bay"\nAsh Cove\n"Old Bay" Cove',
        b"Ash      Old Bay  3\nAsh      Cove     4\nOld Bay  Cove     12",
        b"Ash: Old Bay Cove\nOld Bay: Ash Cove\nCove: Ash Old Bay",
    ):
        edges = examine(content).board.edges
        assert edges == (("Ash", "Cove"), ("Ash", "Old Bay"), ("Cove", "Old Bay"))


def test_a_reading_that_leads_nowhere_is_shown_and_not_called_disconnected():
    error = refusal(b"10,Ash,11-2;12-5\n11,Bay,10-2\n12,Cove,10-5")
    assert "disconnected" not in str(error)
    assert "line 2  11  Bay" in str(error)


def test_a_map_in_parts_is_called_disconnected():
    with pytest.raises(InputError, match="line 3: the board has disconnected parts") as caught:
        examine(b"Ash,Bay,1\nBay,Cove,2\nDun,Elm,3")
    assert not isinstance(caught.value, AmbiguousFileError)


@pytest.mark.parametrize("columns", ["3,4", "3-4", [3, 4], "Here, there", ["HERE", 4], "3,There"])
def test_columns_by_number_or_title(columns):
    reading = examine(b"My map\nRoad;Class;Here;There;km\n" + ROADS, columns=columns)
    assert reading.board == board("Ash-Bay Bay-Cove Cove-Dun Dun-Ash Bay-Elm")
    assert (reading.form, reading.columns) == ("lines", (3, 4))


@pytest.mark.parametrize(
    ("content", "form", "columns"),
    [
        (b"Line,Stop 1,Stop 2,Stop 3\nRed,Ash,Bay,Cove\nBlue,Bay,Dun", "paths", "2-"),
        (b'Line,Stops\nRed,"Ash, Bay, Cove"\nBlue,"Bay, Dun"', "paths", "Stops"),
        (b"7,Bay,Ash/Cove,2\n9,Dun,Bay,1", "neighbours", "2,3"),
        (b"7,Bay,Ash;Cove;Dun,3\n9,Dun,Bay,1", None, "2,3"),
        (b",Ash,Bay,Cove,Dun,Total\nAsh,,1,,,1\nBay,,,1,1,2\nCove\nDun", "matrix", "1-5"),
    ],
)
def test_each_form_in_chosen_columns(content, form, columns):
    assert examine(content, "map", form, columns).board == board("Ash-Bay Bay-Cove Bay-Dun")


def test_a_first_row_that_a_choice_passes_over_is_reported():
    [warning] = examine(b"Oban,Mull\nAsh,Bay\nBay,Cove", "map", columns="1,2").warnings
    assert warning == "board file map: line 1 is read as titles"


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"columns": "0,1"}, "columns 1 to 5, unlike 0"),
        ({"columns": [3, 6]}, "columns 1 to 5, unlike 6"),
        ({"columns": "3,3"}, "chosen twice"),
        ({"columns": "From,To"}, "unknown column 'From'"),
        ({"columns": "2-4", "form": "lines"}, "two ends, not 3"),
        ({"columns": "3,4,5"}, "two ends, not 3"),
        ({"form": "matrix"}, "not a matrix"),
        ({"columns": "3,5"}, "may not be nodes"),
    ],
)
def test_a_wrong_choice_is_asked_again(choice, cause):
    error = refusal(ROADS, **choice)
    assert cause in error.reason
    assert error.suggestion == {"form": "lines", "columns": [3, 4]}


def test_a_preview_has_the_columns_that_are_numbered():
    assert preview(b"# Roads\n\n,Ash,Bay\n,Bay,Cove,3") == [
        ["", "Ash", "Bay", ""],
        ["", "Bay", "Cove", "3"],
    ]
    assert preview(b"graph { a -- b }") == []
    with pytest.raises(InputError, match="graph format, which has no form or columns"):
        examine(b"graph { a -- b }", columns="1,2")
