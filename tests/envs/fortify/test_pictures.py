"""Pictures and text show ruins, the countdown, and the board that a state is on."""

import networkx as nx
import numpy as np
from PIL import Image

import dicefort
from dicefort import Replay
from dicefort.envs import drawing
from dicefort.envs.boards import generate_board
from dicefort.envs.drawing.pieces import FAINT_INK
from dicefort.envs.fortify.map_plan import plan_map
from dicefort.play.animation import save_gif
from helpers.replays import random_game

POSITION = {"to_move": 0, "roll": 1, "counters": ["0", "23"]}


def test_ruins_and_the_countdown_are_drawn_and_written():
    game = dicefort.make_game("fortify", sudden_death=20)
    waiting = game.from_position(POSITION | {"turns_left": 7})
    ruined = game.from_position(POSITION | {"ruins": ["8", "14"]})
    for show in str, drawing.svg:
        assert "Sudden death in 7 turns" in show(waiting)
        assert "each move leaves a ruin" in show(ruined)
        assert "udden death" not in show(dicefort.make_game("fortify").from_position(POSITION))
    assert ("(8*)" in str(ruined), "*" in str(waiting)) == (True, False)
    for state, expected in (waiting, []), (ruined, ["8", "14"]):
        pixels, places = drawing.image(state), plan_map(game.board).centres
        assert expected == [
            name
            for name, (x, y) in zip(game.board.nodes, places, strict=True)
            if f"#{bytes(pixels[round(y) + 11, round(x) - 8]).hex()}" == FAINT_INK
        ]


def test_each_state_is_drawn_on_its_own_board_and_all_at_one_size(tmp_path):
    boards = [nx.path_graph(["Ash", "Bay", "Cove"]), generate_board(30, 0, "ring"), "petersen"]
    game, sizes = dicefort.make_game("fortify", boards=boards, sudden_death=2), set()
    for index in range(3):
        state = game.from_position(
            {"board": index, "to_move": 0, "roll": None, "counters": [None, None]}
        )
        for shown in str(state), drawing.svg(state):
            assert ("Cove" in shown, "ring-30-0" in shown) == (index == 0, index == 1)
        sizes.add(drawing.image(state).shape)
    assert len(sizes) == 1
    replay = Replay.loads(random_game(game, most_moves=3).dumps())
    save_gif(replay, tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as gif:
        assert np.asarray(gif.convert("RGB")).shape in sizes
