"""Draw the docs' pictures again: `python docs/images/draw.py [NAME ...]`.

`opponent` needs Playwright and `chromium`. The table's picture is a screenshot.
"""

import contextlib
import functools
import http.server
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import matplotlib as mpl
import numpy as np

import dicefort
from dicefort.envs.boards import generate_board, load_board, save_board
from dicefort.envs.drawing import save_picture

FOLDER = Path(__file__).resolve().parent
SEEDED_DICE = "let seed = 7; Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;"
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


def blocks(guide: str, language: str) -> list[str]:
    text = (FOLDER.parent / f"{guide}.md").read_text("utf-8")
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", text)


def games() -> None:
    fortress = dicefort.make_game("fortress").from_position(FORTRESS)
    save_picture(fortress, FOLDER / "fortress.png", force=True)
    save_picture(fortify_midgame(), FOLDER / "fortify.png", force=True)
    for name in ("marches", "highlands", "realm"):
        save_picture(load_board(name), FOLDER / f"{name}.png", force=True)


def improved() -> None:
    save_board(generate_board(32, 1, "open"), "open.json")
    command = [sys.executable, "-m", "dicefort", "boards", "improve", "open.json", "out.json"]
    subprocess.run([*command, "--force", "--picture", FOLDER / "improved.png"], check=True)


def curve() -> None:
    """The pipeline guide's own code draws it."""
    with mpl.rc_context({"figure.figsize": (5.5, 3.2), "figure.constrained_layout.use": True}):
        exec("\n".join(blocks("pipelines", "python")), {})
    shutil.copy("curve.png", FOLDER)


def opponent() -> None:
    """The shipping guide's page, a few moves into a game."""
    from playwright.sync_api import sync_playwright

    Path("my-map.csv").write_text(blocks("shipping", "csv")[0], "utf-8")
    game = dicefort.make_game("fortify", board="my-map.csv", sudden_death=20)
    folder = dicefort.export_web("pretrained", "opponent", game)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as driver:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        offline = ["--disable-background-networking", "--disable-component-update"]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        page = browser.new_page(viewport={"width": 1100, "height": 680}, reduced_motion="reduce")
        page.add_init_script(SEEDED_DICE)
        page.goto(f"http://127.0.0.1:{server.server_port}")
        for _ in range(5):
            page.wait_for_selector("body[data-turn=you]")
            page.locator("[data-pick]").last.dispatch_event("click")
        page.wait_for_selector("body[data-turn=you]")
        page.screenshot(path=FOLDER / "opponent.png")
        server.shutdown()


if __name__ == "__main__":
    pictures = {draw.__name__: draw for draw in (games, improved, curve, opponent)}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name in sys.argv[1:] or pictures:
            pictures[name]()
