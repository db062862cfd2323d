"""Pgx, in a process of its own."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from timing import Runner

_WORKER = Path(__file__).with_name("pgx_worker.py")


@contextmanager
def pgx(python: Path, backend: str) -> Iterator[Callable[[str, int], Runner]]:
    """Gives a function from a game's name and a batch size to its runner."""
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    if backend == "cpu":
        environment["JAX_PLATFORMS"] = "cpu"
    command = [str(python), str(_WORKER)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, text=True) as worker:

        def answer() -> str:
            if line := worker.stdout.readline().strip():
                return line
            raise SystemExit(f"Pgx failed in {command[0]}")

        def runner_of(name: str, size: int) -> Runner:
            def run(calls: int) -> float:
                print(name, size, calls, file=worker.stdin, flush=True)
                return float(answer())

            return run

        versions = answer()
        if not versions.endswith(backend):
            raise SystemExit(f"The comparison needs Pgx on the {backend}, but found {versions}")
        yield runner_of
    print(f"\n{versions}.")
