"""From starting Python to a first step, move or update, with full caches and with empty ones."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import Settings, print_table

from dicefort.envs.boards import generate_board

_BATCH_STEP = (
    "import dicefort; batch = dicefort.make_game('{}').batch(4096); "
    "batch.step(batch.random_actions())"
)
_AEC_STEP = (
    "from dicefort.envs import {}_v0 as game; env = game.env(); env.reset(seed=0); "
    "env.step(int(env.last()[0]['action_mask'].argmax()))"
)
_FIRST_MOVE = (
    "import dicefort; game = dicefort.make_game('{}'); "
    "dicefort.load_agent('pretrained', game).choose(game.open(0).state)"
)
_GYMNASIUM_STEP = (
    "import gymnasium; env = gymnasium.make('dicefort.envs:dicefort/{}-v0', **{}); "
    "env.step(env.reset(seed=0)[1]['action_mask'].argmax())"
)
_FIRST_UPDATE = "import dicefort, sys; dicefort.train('fortress', callback=lambda _: sys.exit())"
_PEAK_MEMORY = "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def _seconds(arguments: list[str], **variables: str) -> float:
    began = time.perf_counter()
    command = [sys.executable, *arguments]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | variables)
    return time.perf_counter() - began


def start_up(settings: Settings) -> None:
    def warm(*arguments: str) -> float:
        _seconds([*arguments])
        return statistics.median(_seconds([*arguments]) for _ in range(settings.repeats))

    rows = [("`dicefort --help`", warm("-m", "dicefort", "--help"))]
    for name in ("fortress", "fortify"):
        batch_step, game = _BATCH_STEP.format(name), name.title()
        rows.append((f"{game}, first batch step", warm("-c", batch_step)))
        rows.append((f"{game}, first AEC step", warm("-c", _AEC_STEP.format(name))))
        rows.append((f"{game}, `pretrained`'s first move", warm("-c", _FIRST_MOVE.format(name))))
    print_table(["From starting Python", "Seconds"], [[what, f"{s:.2f}"] for what, s in rows])
    if sys.platform == "linux":
        programs = (_FIRST_MOVE.format(name) + _PEAK_MEMORY for name in ("fortress", "fortify"))
        peak = max(int(subprocess.check_output([sys.executable, "-c", each])) for each in programs)
        print(f"\nUp to that first move, Python takes {peak // 1024} MB at most.")


def _first_runs(folder: Path) -> list[dict[str, list[str]]]:
    """Python's arguments for each run. The runs of one group share their caches."""
    board, file = generate_board(100, seed=0), str(folder / "large.json")
    Path(file).write_text(json.dumps(board.to_json()))
    fortress = {"to_move": 0, "walls": [[4, 5, 6], [3]], "monsters": [[4], [1, 2, 3]]}
    fortify = {"to_move": 0, "roll": 3, "counters": [board.nodes[0], board.nodes[-1]], "forts": {}}
    move = ["-m", "dicefort", "move", "pretrained", "--position"]
    return [
        {"Fortress, first Gymnasium step": ["-c", _GYMNASIUM_STEP.format("Fortress", {})]},
        {
            "Fortify, first Gymnasium step": ["-c", _GYMNASIUM_STEP.format("Fortify", {})],
            "Then on 100 nodes": ["-c", _GYMNASIUM_STEP.format("Fortify", {"board": file})],
        },
        {"Fortress, `move pretrained`": [*move, json.dumps(fortress)]},
        {"100 nodes, `move pretrained`": [*move, json.dumps(fortify), "--board", file]},
        {"First update of `train fortress`": ["-c", _FIRST_UPDATE]},
    ]


def _cpu_seconds(arguments: list[str], folder: str) -> float:
    """Of a whole process that keeps its caches and outputs in `folder`."""
    variables = os.environ | {"NUMBA_CACHE_DIR": folder, "DICEFORT_CACHE": folder}
    before = os.times()
    command = [sys.executable, *arguments]
    subprocess.run(command, check=True, capture_output=True, env=variables, cwd=folder)
    after = os.times()
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system


def with_empty_caches(settings: Settings) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for group in _first_runs(Path(folder)):
            empty = tempfile.mkdtemp(dir=folder)
            rows += [[what, f"{_cpu_seconds(run, empty):.1f}"] for what, run in group.items()]
    print_table(["With empty caches", "CPU seconds"], rows)
