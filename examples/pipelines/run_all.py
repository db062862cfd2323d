"""Run the pipelines, and fail unless each ends clearly above `random`.

A library that dicefort's own environment may lack gets a separate one. That is layered over the
current environment, so only what is missing or pinned differently is installed.
"""

import argparse
import importlib
import importlib.metadata
import site
import subprocess
import sys
import sysconfig
import time
import venv
from pathlib import Path
from typing import Any, NamedTuple

LEAST_REWARD = 0.1  # The whole 95% interval must be above this; `random` scores 0.


class Pipeline(NamedTuple):
    example: str
    library: str
    requirement: str | None = None
    settings: dict[str, Any] | None = None
    make: str = "train"
    games: int = 3000


PIPELINES = {
    "sb3": Pipeline("sb3_ppo", "sb3-contrib"),
    "sb3-subprocess": Pipeline("sb3_ppo", "sb3-contrib", settings={"processes": 2}),
    "single-file": Pipeline("single_file_ppo", "torch"),
    "single-file-self-play": Pipeline("single_file_ppo", "torch", settings={"self_play": True}),
    "jax": Pipeline("jax_ppo", "jax", "jax==0.10.2 pgx==2.6.0"),
    "supersuit": Pipeline("supersuit_ppo", "supersuit", "supersuit==3.11.0"),
    "torchrl": Pipeline("torchrl_ppo", "torchrl", "torchrl==0.15.0"),
    "tianshou": Pipeline("tianshou_dqn", "tianshou", "tianshou==2.1.0"),
    "rllib": Pipeline("rllib_ppo", "ray", "ray[rllib]==2.61.0"),
    "minari": Pipeline("minari_bc", "minari", "minari[hdf5]==0.6.0"),
    "openspiel": Pipeline(
        "openspiel_mcts", "open_spiel", "open_spiel==2.0.2", make="make_player", games=180
    ),
}


def run_here(name):
    import dicefort

    pipeline, started = PIPELINES[name], time.perf_counter()
    example = importlib.import_module(pipeline.example)
    agent = getattr(example, pipeline.make)(**pipeline.settings or {})
    result = dicefort.evaluate(agent, example.GAME, "random", pipeline.games, luck=False)
    low, high = result.interval
    print(
        f"{name}: {pipeline.library} {importlib.metadata.version(pipeline.library)}, "
        f"score {result.score:.0%}, reward {result.mean_reward:.2f} ({low:.2f} to {high:.2f}), "
        f"{time.perf_counter() - started:.0f} s"
    )
    return low > LEAST_REWARD


def python_with(requirement, folder):
    """The interpreter of an environment in `folder`: this one, with `requirement` on top."""
    venv.create(folder, symlinks=sys.platform != "win32")
    paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
    layers = "".join(f"import site; site.addsitedir({each!r})\n" for each in site.getsitepackages())
    Path(paths["purelib"], "dicefort_layer.pth").write_text(layers, encoding="utf-8")
    python = Path(paths["scripts"], "python")
    same_torch = f"torch=={importlib.metadata.version('torch')}"
    install = [python, "-m", "pip", "install", "--quiet", *requirement.split(), same_torch]
    subprocess.run(install, check=True)
    return python


def run_apart(name, environments):
    requirement = PIPELINES[name].requirement
    try:
        python = python_with(requirement, environments / name) if requirement else sys.executable
        subprocess.run([python, __file__, "--here", name], check=True)
    except subprocess.CalledProcessError:
        return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(PIPELINES)}")
    parser.add_argument("--environments", type=Path, default=Path("build/pipelines"))
    parser.add_argument("--here", action="store_true", help="use this environment and process")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(PIPELINES):
        parser.error(f"unknown pipeline {min(unknown)}; choose from {', '.join(PIPELINES)}")
    environments = arguments.environments.absolute()
    failed = [
        name
        for name in arguments.names or PIPELINES
        if not (run_here(name) if arguments.here else run_apart(name, environments))
    ]
    if failed:
        sys.exit(f"failed, or not clearly above random: {', '.join(failed)}")


if __name__ == "__main__":
    main()
