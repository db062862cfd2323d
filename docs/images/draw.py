"""Draw the docs' pictures of the games and the maps again: `python docs/images/draw.py`."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import dicefort
from dicefort.envs.boards import generate_board, load_board, save_board
from dicefort.envs.drawing import save_picture

FOLDER = Path(__file__).parent
FORTRESS = {"to_move": 0, "walls": [[4, 5, 6], [3, 5]], "monsters": [[2, 4], [1, 2, 3]]}


def fortify_midgame() -> dicefort.State:
    """A position from a random game of three, once everyone has built a few forts."""
    game, rng = dicefort.make_game("fortify", num_players=3), np.random.default_rng(4)
    state = game.new_state(rng)
    while state.is_over or len(state.position()["forts"]) < 7 or len(state.legal_actions()) < 3:
        if state.is_over or state.position()["out"]:
            state = game.new_state(rng)
        state, _ = state.step(int(rng.choice(state.legal_actions())), rng)
    return state


if __name__ == "__main__":
    save_picture(dicefort.make_game("fortress").from_position(FORTRESS), FOLDER / "fortress.png")
    save_picture(fortify_midgame(), FOLDER / "fortify.png")
    for name in ("marches", "highlands", "realm"):
        save_picture(load_board(name), FOLDER / f"{name}.png")
    with tempfile.TemporaryDirectory() as scratch:
        save_board(generate_board(32, 1, "open"), f"{scratch}/open.json")
        command = [sys.executable, "-m", "dicefort", "boards", "improve", f"{scratch}/open.json"]
        outputs = [f"{scratch}/out.json", "--force", "--picture", FOLDER / "improved.png"]
        subprocess.run([*command, *outputs], check=True)
