"""Pgx, in an environment and a process of its own."""

import os
import subprocess
import sys
import venv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from timing import Runner

_HERE = Path(__file__).parent
_JAX = {"cpu": "jax==0.10.2", "gpu": "jax[cuda12]==0.10.2"}


def _own_python(backend: str) -> Path:
    folder = _HERE.parents[1] / f".venv-pgx-{backend}"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    wanted, done = ["pgx==2.6.0", "mctx==0.0.71", _JAX[backend]], folder / "installed-with-mctx"
    if not done.exists():
        print(f"Installing Pgx in {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True)
        install = [str(python), "-m", "pip", "install", "--quiet", *wanted]
        subprocess.run(install, check=True, stdout=sys.stderr)
        done.touch()
    return python


@contextmanager
def pgx(python: Path | None, backend: str) -> Iterator[Callable[[str, int], Runner]]:
    """Gives a function from a game's name and a batch size to its runner."""
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    if backend == "cpu":
        environment["JAX_PLATFORMS"] = "cpu"
    command = [str(python or _own_python(backend)), str(_HERE / "pgx_worker.py")]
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
