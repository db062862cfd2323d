"""Time and measure built-in recipes, for docs/reference/training.md. Keep the cores idle.

python benchmarks/recipes.py [--seeds N] [--out DIR] [RECIPE ...]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from strength import heading, points, row

import dicefort
from dicefort.agents.solvers import is_solvable
from dicefort.envs.boards import generate_board, save_board

OWN_MAP = "own-map"
USUAL = ["fortress", "fortress-ppo", "fortify", "fortify-ppo", OWN_MAP]


def train(recipe, seed, folder, *options):
    """The seconds that the whole command takes."""
    arguments = [recipe]
    if recipe == OWN_MAP:
        save_board(generate_board(48, 4242), folder.with_suffix(".json"))
        arguments = ["fortify", "--board", folder.with_suffix(".json")]
    command = [sys.executable, "-m", "dicefort", "train", *arguments, f"--seed={seed}", *options]
    began = time.perf_counter()
    subprocess.run([*command, "--out", folder], check=True, stdout=sys.stderr)
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=USUAL)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, help="keep the runs here")
    given = parser.parse_args()
    heading("Recipe", "Seconds", "Against", "Score", "Each seed")
    with tempfile.TemporaryDirectory() as scratch:
        for recipe in given.recipes:
            train(
                recipe, 0, Path(scratch, recipe), "--steps=1", "--set=evaluation.games=2"
            )  # Compiles.
            runs = [Path(given.out or scratch, f"{recipe}-{seed}") for seed in range(given.seeds)]
            seconds = [train(recipe, seed, run) for seed, run in enumerate(runs)]
            game = dicefort.load_agent(runs[0]).game
            against, games = (
                ("perfect", 40_000) if is_solvable(game) else ("pretrained:version=2", 1000)
            )
            scores = [points(run, game, against, games)[0] for run in runs]
            each = ", ".join(f"{score:.2%}" for score in scores)
            median = f"{statistics.median(scores):.1%}"
            row(f"`{recipe}`", f"{statistics.median(seconds):.0f}", f"`{against}`", median, each)


if __name__ == "__main__":
    main()
