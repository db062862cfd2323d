"""TD's steps a second with the graph network, and how much of the matrix throughput that uses."""

import statistics
import time
from dataclasses import replace

import numpy as np
from timing import Settings, print_table, race, rate, runner

from dicefort.agents.networks.fortify.graph_inputs import GRAPH_INPUTS, NODE_INPUTS
from dicefort.envs.boards import generate_boards
from dicefort.support.threads import usable_cores
from dicefort.training.in_memory import make_learner
from dicefort.training.loading import load_recipe

# The nodes of each row's boards, and how many games it plays side by side.
SIZES = {24: 512, 96: 128, 1024: 64}
_SIDE = 1024


def learner_on(nodes: int, games: int):
    """The recipe `fortify-graph`, for two players on boards of one size."""
    boards = generate_boards(games // 8, nodes, styles="roads")
    variants = {"variants.boards": boards, "variants.generated_boards": 0, "variants.seatings": []}
    return make_learner(load_recipe("fortify-graph", variants | {"td.games": games}))


def flops_per_step(shape, nodes: int) -> int:
    """In matrix products: a pass to play, a pass to learn, and the way back."""
    first = (nodes * NODE_INPUTS + GRAPH_INPUTS) * shape.channels
    later = shape.layers * (nodes + 1) * 2 * shape.channels**2
    return 2 * (3 * first + 4 * later)


def flops_per_core() -> float:
    """Of NumPy's BLAS on a large float32 product, by CPU time."""
    square, seconds = np.ones((_SIDE, _SIDE), np.float32), []
    for _ in range(10):
        began = time.process_time()
        square @ square
        seconds.append(time.process_time() - began)
    return 2 * _SIDE**3 / statistics.median(seconds)


def training(settings: Settings) -> None:
    settings, rows = replace(settings, steps=min(settings.steps, 3)), []
    for nodes, games in SIZES.items():
        learner = learner_on(nodes, games)
        update = runner(learner.updates().__next__, learner.steps_per_update)
        most = flops_per_core() * min(usable_cores(), learner.recipe.threads)
        (steps,) = race(settings, update)
        used = steps * flops_per_step(learner.recipe.network, nodes)
        figures = rate(steps), rate(steps * nodes), f"{used / 1e9:.0f}", f"{most / 1e9:.0f}"
        rows.append([f"{nodes:,}", *figures, f"{used / most:.0%}"])
    print_table(["Nodes", "Steps/s", "Nodes/s", "GFLOP/s", "BLAS's GFLOP/s", "Share"], rows)
