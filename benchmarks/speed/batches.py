"""The batch: against Pgx, by threads, by size, on busy cores and on a GPU."""

import subprocess
import sys
import tracemalloc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np
from peers import pgx
from timing import Runner, Settings, print_ratios, print_table, race, rate, runner

import dicefort
from dicefort.envs.boards import generate_board, generate_boards
from dicefort.support.threads import usable_cores

GAMES = ("fortress", "fortify")
PGX_GAMES = ("tic_tac_toe", "connect_four")
SIZE = 4096
LARGE_SIZE = 400_000
GPU_SIZE = 65_536
_STEPS_TO_MIX = 200  # All games begin together, and openings cost less than middle games.


def random_play(game: dicefort.Game, size: int, steps_to_mix: int, **options: object) -> Runner:
    batch = game.batch(size, **options)
    finish = sys.modules["torch"].cuda.synchronize if "device" in options else int
    run = runner(lambda: batch.step(batch.random_actions()), size, finish)
    run(steps_to_mix)
    return run


def _usual_play(name: str, **options: object) -> Runner:
    return random_play(dicefort.make_game(name), SIZE, _STEPS_TO_MIX, **options)


def _race_pgx(settings: Settings, backend: str, size: int, **options: object) -> None:
    ours = [random_play(dicefort.make_game(name), size, _STEPS_TO_MIX, **options) for name in GAMES]
    with pgx(settings.peers, backend) as peer:
        rows = []
        for name, run, peer_game in zip(GAMES, ours, PGX_GAMES, strict=True):
            mine, theirs = race(settings, run, peer(peer_game, size))
            label = f"{name.title()}, batch of {size:,}"
            rows.append((label, mine, f"Pgx `{peer_game}`", theirs))
        print_ratios(rows)


def against_pgx(settings: Settings) -> None:
    _race_pgx(settings, "cpu", SIZE)


def on_a_gpu(settings: Settings) -> None:
    import torch

    if not torch.cuda.is_available():
        print("Unmeasured: torch finds no GPU.")
        return
    print(f"{torch.cuda.get_device_name()}.\n")
    _race_pgx(settings, "gpu", GPU_SIZE, device="cuda")


def _writing_outputs(name: str) -> Runner:
    """Filling one block as large as all that a step writes for its caller."""
    batch = dicefort.make_game(name).batch(SIZE)
    actions = batch.random_actions()
    outputs = (actions, *batch.step(actions), batch.observations, batch.masks, batch.to_move)
    block = np.empty(sum(each.nbytes for each in outputs), np.uint8)
    return runner(lambda: block.fill(1), SIZE)


def threads_and_floor(settings: Settings) -> None:
    rows = []
    for name in GAMES:
        runners = _usual_play(name, threads=1), _usual_play(name, threads=2), _writing_outputs(name)
        one, two, floor = race(settings, *runners)
        gain, distance = f"{two / one:.2f}x", f"{floor / one:.1f}x"
        rows.append([name.title(), rate(one), rate(two), gain, rate(floor), distance])
    header = ["Steps/s", "1 thread", "2 threads", "Gain", "Writing outputs alone"]
    print_table([*header, "Time of 1 thread over that"], rows)


def scaling(settings: Settings) -> None:
    fortress, fortify = map(dicefort.make_game, GAMES)
    boards = (generate_board(nodes, 0, "open") for nodes in (24, 240))
    small, large = (dicefort.make_game("fortify", board=board) for board in boards)
    pairs = [
        [("Fortress", fortress, SIZE), ("Fortress", fortress, LARGE_SIZE)],
        [("Fortify", fortify, SIZE), ("Fortify", fortify, LARGE_SIZE)],
        [("Fortify, 24 generated nodes", small, SIZE), ("Fortify, 240 nodes", large, SIZE)],
    ]
    few_repeats = replace(settings, repeats=min(settings.repeats, 3))
    rows = []
    for pair in pairs:
        # The large batches mix during their first repeat, which the median leaves out.
        runners = [random_play(game, n, _STEPS_TO_MIX if n == SIZE else 1) for _, game, n in pair]
        for (name, game, size), speed in zip(pair, race(few_repeats, *runners), strict=True):
            rows.append([name, f"{size:,}", f"{1e9 / speed:,.0f}", f"{_bytes_each(game, size):,}"])
    print_table(["Game", "Batch", "Nanoseconds a step", "Peak bytes a game"], rows)


def many_boards(settings: Settings) -> None:
    boards = generate_boards(256, nodes=24, seed=0)
    cases = {
        "One board": {"board": boards[0]},
        "One board, `sudden_death=20`": {"board": boards[0], "sudden_death": 20},
        "2 boards": {"boards": boards[:2]},
        "256 boards": {"boards": boards},
    }
    games = [dicefort.make_game("fortify", **options) for options in cases.values()]
    speeds = race(settings, *(random_play(game, SIZE, _STEPS_TO_MIX, threads=1) for game in games))
    rows = [
        [name, str(game.observation_size), rate(speed), f"{speed / speeds[2]:.0%}"]
        for name, game, speed in zip(cases, games, speeds, strict=True)
    ]
    print_table(["24 nodes, 1 thread", "Observation", "Steps/s", "Of 2 boards"], rows)


def _bytes_each(game: dicefort.Game, size: int) -> int:
    tracemalloc.start()
    random_play(game, size, 2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak // size


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    # Each also ends by itself, in case this process is killed.
    spin = "import time\nend = time.time() + 120\nwhile time.time() < end: pass"
    with ExitStack() as stack:
        for _ in range(count):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", spin]))
            stack.callback(process.kill)
        yield


def on_busy_cores(settings: Settings) -> None:
    rows = []
    for name in GAMES:
        runners = _usual_play(name, threads=1), _usual_play(name)
        for count in sorted({1, usable_cores()}):
            with busy_processes(count):
                rows.append([name.title(), str(count), *map(rate, race(settings, *runners))])
    print_table(["Steps/s", "Other busy processes", "1 thread", "Default threads"], rows)
