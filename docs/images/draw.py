"""Draw the docs' pictures again: `python docs/images/draw.py [NAME ...]`.

Plots of the suite are from the shipped baselines. `opponent` needs Playwright and `chromium`.
The table's picture is a screenshot.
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
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

import dicefort
from dicefort.envs.boards import generate_board, load_board, save_board
from dicefort.envs.drawing import save_picture
from dicefort.suite import load_baselines
from dicefort.suite.sweeps import statistics

FOLDER = Path(__file__).resolve().parent
SEEDED_DICE = "let seed = 7; Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;"
FORTRESS = {"to_move": 0, "walls": [[4, 5, 6], [3, 5]], "monsters": [[2, 4], [1, 2, 3]]}
EXACT_TASK = "exact-spindle"
EXACT_NAMES = {
    "dqn": "DQN",
    "double-dqn": "Double DQN",
    "ppo-mlp": "PPO",
    "q-learning": "Tabular Q-learning",
}
MAPS_NAMES = {"ppo-mlp-maps": "PPO with a plain network", "ppo-graph": "PPO with a graph network"}
BOARDS = (1, 8, 64, 512)
STYLE = {"axes.spines.right": False, "axes.spines.top": False, "legend.frameon": False}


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


def draw_mean(axes, x, seeds, **style) -> None:
    """The mean of (seeds, points), with its 95% interval."""
    seeds = np.array(seeds)
    low, high = np.array([statistics.mean(point[None]).interval for point in seeds.T]).T
    (line,) = axes.plot(x, seeds.mean(axis=0), marker="o", markersize=3.5, **style)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.13, linewidth=0)


def draw_exact(axes, figure: str, labels) -> None:
    baselines = load_baselines(tasks="exact")
    for label in labels:
        runs = baselines.runs_of(label, EXACT_TASK)
        steps = np.mean([[steps for steps, _ in run.curve] for run in runs], axis=0)
        draw_mean(
            axes, steps, [run.curve_figures[figure] for run in runs], label=EXACT_NAMES[label]
        )
    axes.axhline(0, color="black", linewidth=1)
    axes.set(xlabel=f"steps on {EXACT_TASK}", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def truth() -> None:
    figure = Figure(figsize=(9.5, 3.3), layout="constrained")
    regret, bias = figure.subplots(1, 2)
    draw_exact(regret, "regret", EXACT_NAMES)
    regret.set(title="How far from the best policy?", ylabel="exact regret", ylim=(0, None))
    draw_exact(bias, "bias", EXACT_NAMES)
    bias.set(title="How far from the optimal values?", ylabel="estimate less V*")
    figure.legend(*regret.get_legend_handles_labels(), loc="outside right center")
    figure.savefig(FOLDER / "truth.png", dpi=130)


def bias() -> None:
    figure = Figure(figsize=(5.5, 3.2), layout="constrained")
    axes = figure.subplots()
    draw_exact(axes, "bias", ["dqn", "double-dqn"])
    axes.set(ylabel="bias: estimate less V*")
    axes.legend(loc="lower right")
    figure.savefig(FOLDER / "bias.png", dpi=130)


def generalisation() -> None:
    baselines, figure = load_baselines(tasks="maps"), Figure(figsize=(8, 3.2), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (label, name) in zip(panels, MAPS_NAMES.items(), strict=True):
        runs = list(zip(*(baselines.runs_of(label, f"maps-{n}") for n in BOARDS), strict=True))
        seen = [[run.training_score for run in seed] for seed in runs]
        unseen = [[run.score for run in seed] for seed in runs]
        draw_mean(axes, BOARDS, seen, label="on training boards", linestyle="--")
        draw_mean(axes, BOARDS, unseen, label="on unseen boards")
        axes.set(title=name, xscale="log", xlabel="training boards")
        axes.set_xticks(BOARDS, map(str, BOARDS))
        axes.minorticks_off()
    panels[0].set(ylabel="score", ylim=(0, None))
    panels[0].legend(loc="upper left")
    figure.savefig(FOLDER / "generalisation.png", dpi=130)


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
    drawers = games, truth, bias, generalisation, improved, curve, opponent
    pictures = {draw.__name__: draw for draw in drawers}
    mpl.rcParams.update(STYLE)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name in sys.argv[1:] or pictures:
            pictures[name]()
