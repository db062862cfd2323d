import copy
import pickle
from xml.etree import ElementTree

import matplotlib
import networkx as nx
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import dicefort
from dicefort.envs import drawing
from dicefort.envs.boards import Board, generate_board, load_board
from dicefort.envs.drawing.pieces import mark
from dicefort.envs.drawing.window import Window
from helpers.variants import VARIANTS, make

FORTRESS = {"to_move": 0, "walls": [[4, 5, 6], [3, 4]], "monsters": [[1, 2], [1, 2, 3]]}
FORTIFY = {"to_move": 1, "roll": 4, "counters": ["0", "8"], "forts": {"0": 0, "5": 1}}


def first_and_last(game):
    batch = game.batch(1, restart=False, max_turns=None)
    first = batch.state(0)
    while batch.to_move[0] >= 0:
        batch.step(batch.random_actions())
    return first, dicefort.State(game, batch.final_states[0])


def words_in(svg):
    return [each.text for each in ElementTree.fromstring(svg).findall("{*}text")]


def patches_of(pixels, colour, least_area):
    patches, _ = ndimage.label((pixels == list(bytes.fromhex(colour))).all(axis=2))
    return int((np.bincount(patches.ravel())[1:] >= least_area).sum())


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_is_drawn_at_one_size_from_start_to_end(variant):
    first, last = first_and_last(make(variant))
    before, after = drawing.image(first), drawing.image(last)
    assert (before.dtype, before.shape[2], before.shape) == (np.uint8, 3, after.shape)
    assert before.shape[0] % 16 == before.shape[1] % 16 == 0
    assert (before != after).any()
    assert words_in(first._repr_svg_())[0].startswith(f"Player {first.to_move} to ")
    ending = words_in(drawing.svg(last))[0]
    winners = [seat for seat in range(last.game.num_players) if not last.has_lost(seat)]
    assert [int(letter) for letter in ending if letter.isdigit()] == winners
    assert str(last).splitlines()[0].endswith(ending)


def test_fortress_as_text():
    game = dicefort.make_game("fortress", gambling=True)
    assert drawing.text(game.from_position(FORTRESS | {"stakes": [15, 12]})).splitlines() == [
        "fortress (2 players, for money): Player 0 to move",
        "> Player 0  wall [4][5][6]  monsters [1][2]     stake 15  attacks 1",
        "  Player 1  wall [3][4]     monsters [1][2][3]  stake 12  attacks 0",
    ]


def test_fortify_as_text():
    text = drawing.text(dicefort.make_game("fortify", board="grid3x3").from_position(FORTIFY))
    assert "Player 1 to move, with a 4" in text
    rows = [line.replace("-", " ").split() for line in text.splitlines() if line.count("(") == 3]
    assert rows == [["(0@0#0)", "(1)", "(2)"], ["(3)", "(4)", "(5#1)"], ["(6)", "(7)", "(8@1)"]]
    assert "> Player 1: on 8; forts: 5" in text


def test_dice_show_their_pips():
    pixels = drawing.image(dicefort.make_game("fortress").from_position(FORTRESS))
    assert patches_of(pixels[170:], "2b2a28", 100) == 4 + 5 + 6 + 3 + 4


def test_the_roll_the_counters_and_the_forts_all_show():
    game = dicefort.make_game("fortify", board="grid3x3")
    changes = [{}, {"roll": 2}, {"counters": ["1", "8"]}, {"forts": {"5": 1}}, {"forts": {"5": 0}}]
    pictures = [drawing.image(game.from_position(FORTIFY | change)) for change in changes]
    assert len({picture.tobytes() for picture in pictures}) == len(changes)


def test_sides_differ_in_shape():
    assert len({tuple(mark(side, (0, 0), 1).points) for side in range(6)}) == 6


def test_names_stay_text():
    names = ["<b>&", "$x$", '"]]>', "東京", "Ελλάς", "a\nb", "long " * 39 + "end"]
    game = dicefort.make_game("fortify", board=nx.path_graph(names))
    state = game.new_state(np.random.default_rng(0))
    shown = words_in(drawing.svg(state, caption="<i>"))
    assert {*names[:5], "a b", "<i>"} <= set(shown)
    assert any(word.startswith("long") and word.endswith("end") and "…" in word for word in shown)
    assert drawing.image(state).ndim == 3
    assert all(name in drawing.text(state) for name in names)


def test_names_that_no_font_has_are_still_told_apart():
    def picture(first, second):
        places = {first: (0, 0), second: (1, 0)}
        return drawing.image(Board.build([(first, second)], coordinates=places))

    assert (picture("\U0010fff0", "\U0010fff1") != picture("\U0010fff1", "\U0010fff0")).any()


@pytest.mark.parametrize("board", [generate_board(1024), load_board(nx.path_graph(2))])
def test_the_largest_and_smallest_boards_name_every_node_on_the_page(board):
    page = ElementTree.fromstring(board._repr_svg_())
    names = page.findall("{*}text")[2:]
    assert tuple(name.text for name in names) == board.nodes
    for axis, size in (("x", "width"), ("y", "height")):
        assert all(0 < float(name.get(axis)) < int(page.get(size)) <= 2048 for name in names)


def test_a_boards_caption_counts_its_lines():
    assert ">2 nodes, 1 line<" in drawing.svg(Board.build([("a", "b")]))
    assert ">3 nodes, 2 lines<" in drawing.svg(Board.build([("a", "b"), ("b", "c")]))


def test_a_third_game_shows_its_position():
    fortress = dicefort.make_game("fortress")

    class Third(dicefort.Game):
        name, rules, describe = "third", fortress.rules, str

        def write_position(self, array):
            return {"score": [3, 7]}

    game = Third(options={}, num_players=2, num_actions=72, observation_size=1, state_fields=11)
    state = dicefort.State(game, game.seal(fortress.from_position(FORTRESS).array.copy()))
    assert drawing.text(state) == "third (2 players): Player 0 to move\nscore: [3, 7]"
    assert "score: [3, 7]" in words_in(drawing.svg(state))
    assert drawing.image(state).std() > 0


def test_saved_pictures(tmp_path):
    board = load_board("petersen")
    for name in ("a.PNG", "a.svg"):
        drawing.save_picture(board, tmp_path / name)
    with Image.open(tmp_path / "a.PNG") as picture:
        assert (np.array(picture) == drawing.image(board)).all()
    assert (tmp_path / "a.svg").read_bytes().decode() == drawing.svg(board)


def test_a_window_with_no_display_warns_once_and_can_be_copied():
    matplotlib.use("agg")
    window, frame = Window(), np.zeros((16, 16, 3), np.uint8)
    with pytest.warns(UserWarning, match="no display") as caught:
        window.show(frame)
        window.show(frame)
    window.close()
    assert len(caught) == 1
    assert pickle.loads(pickle.dumps(window)).title == copy.deepcopy(window).title == "dicefort"
