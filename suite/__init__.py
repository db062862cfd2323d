"""The benchmark suite: its tasks, a run on one, and sweeps over many."""

from typing import Any


def __getattr__(name: str) -> Any:
    """`load_baselines` loads on first use, since a worker needs no statistics."""
    if name != "load_baselines":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from dicefort.suite.sweeps.summary import load_baselines

    return load_baselines
