"""Measure dicefort and its peers side by side, for docs/reference/performance.md.

python benchmarks/speed [SECTION ...]

A rate is the median of its repeats, in which the contestants take turns. Compiling is left out.
"""

import argparse
import platform
from importlib.metadata import version
from pathlib import Path

import aec
import batches
import graph_network
import inside_jax
import learning
import opponents
import searching
import starting
from timing import Settings

from dicefort.support.threads import usable_cores

SECTIONS = {
    "batch": batches.against_pgx,
    "aec": aec.against_peers,
    "opponents": opponents.in_the_vector_env,
    "threads": batches.threads_and_floor,
    "scaling": batches.scaling,
    "boards": batches.many_boards,
    "busy": batches.on_busy_cores,
    "start": starting.start_up,
    "cold": starting.with_empty_caches,
    "training": learning.against_peers,
    "graph": graph_network.training,
    "search": searching.against_mctx,
    "jax": inside_jax.random_play,
    "jax-ppo": inside_jax.one_file_of_ppo,
    "gpu": batches.on_a_gpu,
}
ONLY_WHEN_NAMED = ("gpu",)


def processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor()


def main() -> None:
    usual = [name for name in SECTIONS if name not in ONLY_WHEN_NAMED]
    parser = argparse.ArgumentParser("python benchmarks/speed", description=__doc__)
    parser.add_argument(
        "sections",
        nargs="*",
        metavar="SECTION",
        help=f"by default {', '.join(usual)}; also {', '.join(ONLY_WHEN_NAMED)}",
    )
    parser.add_argument("--repeats", type=int, default=Settings.repeats)
    parser.add_argument("--steps", type=int, default=Settings.steps, help="the fewest in a repeat")
    parser.add_argument(
        "--peers",
        type=Path,
        default=Settings.peers,
        help="another Python with Pgx and mctx, as for a JAX that has CUDA",
    )
    given = parser.parse_args()
    if unknown := set(given.sections) - set(SECTIONS):
        parser.error(f"no section {min(unknown)!r}; choose from {', '.join(SECTIONS)}")
    if min(given.repeats, given.steps) < 1:
        parser.error("--repeats and --steps must be at least 1")
    versions = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", "torch"))
    print(
        f"{processor()}, {usable_cores()} cores, {platform.system()}, "
        f"Python {platform.python_version()}, {versions}."
    )
    for name in given.sections or usual:
        print(f"\n<!-- python benchmarks/speed {name} -->\n", flush=True)
        SECTIONS[name](Settings(given.repeats, given.steps, given.peers))


main()
