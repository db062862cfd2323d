"""From starting Python to the first step, and to the command line's help."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

from timing import Settings, print_table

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
        with tempfile.TemporaryDirectory() as empty:
            cold = _seconds(["-c", batch_step], NUMBA_CACHE_DIR=empty)
        rows.append((f"{game}, first batch step with an empty cache", cold))
    print_table(["From starting Python", "Seconds"], [[what, f"{s:.2f}"] for what, s in rows])
    if sys.platform == "linux":
        programs = (_FIRST_MOVE.format(name) + _PEAK_MEMORY for name in ("fortress", "fortify"))
        peak = max(int(subprocess.check_output([sys.executable, "-c", each])) for each in programs)
        print(f"\nUp to that first move, Python takes {peak // 1024} MB at most.")
