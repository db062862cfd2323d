"""How soon `dicefort train fortress` and a default MaskablePPO win 45% against perfect play."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from timing import Settings, print_table

import dicefort

GOAL = 0.45
TARGET_RATIO = 15
GAMES_PER_TEST = 20_000
_FINER = 4  # Our run keeps this many times its usual checkpoints, at the same total cost.
_TESTS_OF_THE_PEER = 30


class Progress(NamedTuple):
    seconds: float
    steps: int
    win_rate: float

    def cells(self) -> list[str]:
        reached = "" if self.win_rate >= GOAL else "not in "
        return [f"{reached}{self.seconds:,.0f}", f"{self.steps:,}", f"{self.win_rate:.1%}"]


def _win_rate(agent: object) -> float:
    result = dicefort.evaluate(agent, "fortress", against="perfect", games=GAMES_PER_TEST)
    return result.adjusted_win_rate


def our_run(*options: str) -> Progress:
    """The first checkpoint to reach the goal, or the last; timed from starting the command."""
    from dicefort.agents.runs import RunFolder
    from dicefort.training.loading import load_recipe

    recipe = load_recipe("fortress", {})
    every = (recipe.evaluation.every or recipe.steps // 10) // _FINER
    changes = {"every": every, "games": recipe.evaluation.games // _FINER, "keep": 1000}
    command = [sys.executable, "-m", "dicefort", "train", "fortress"]
    command += [f"--set=evaluation.{key}={value}" for key, value in changes.items()]
    with tempfile.TemporaryDirectory() as folder:
        # A short run first, so that compilation is left out.
        warm_up = [*command, "--out", str(Path(folder, "first")), "--steps", "1"]
        subprocess.run(warm_up, check=True, stdout=sys.stderr)
        began, out = time.time(), Path(folder, "run")
        subprocess.run([*command, "--out", str(out), *options], check=True, stdout=sys.stderr)
        for steps, file in RunFolder(out).checkpoints():
            progress = Progress(file.stat().st_mtime - began, steps, _win_rate(file))
            if progress.win_rate >= GOAL:
                break
    return progress


def default_ppo(most_seconds: float) -> Progress:
    """Only its time in `learn` counts: neither imports nor these tests do."""
    import gymnasium
    from sb3_contrib import MaskablePPO

    env = gymnasium.make("dicefort.envs:dicefort/Fortress-v0", opponent="heuristic")
    model = MaskablePPO("MlpPolicy", env, seed=0)
    model.learn(model.n_steps)  # Compiles.
    progress = Progress(0.0, 0, 0.0)
    while progress.seconds < most_seconds and progress.win_rate < GOAL:
        began = time.perf_counter()
        while time.perf_counter() - began < most_seconds / _TESTS_OF_THE_PEER:
            model.learn(model.n_steps, reset_num_timesteps=False)
        seconds = progress.seconds + time.perf_counter() - began
        progress = Progress(seconds, model.num_timesteps, _win_rate(model))
        print("MaskablePPO:", *progress.cells(), file=sys.stderr)
    return progress


def against_default_ppo(settings: Settings) -> None:
    ours = our_run()
    rows = [["`dicefort train fortress`", *ours.cells(), "", ""]]
    if ours.win_rate >= GOAL:
        theirs = default_ppo(TARGET_RATIO * ours.seconds)
        ratio = f"{'' if theirs.win_rate >= GOAL else 'over '}{theirs.seconds / ours.seconds:.1f}x"
        rows[0][-2:] = [ratio, f"{TARGET_RATIO}x"]
        rows.append(["MaskablePPO at its defaults", *theirs.cells(), "", ""])
    print_table(["Learner", f"Seconds to {GOAL:.0%}", "Steps", "Wins", "Sooner", "Target"], rows)
