"""Interleaved timing, and Markdown tables."""

import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

Runner = Callable[[int], float]
"""Makes that many calls, and returns the game steps per second."""

_SHORTEST_REPEAT = 0.3  # Seconds.


@dataclass(frozen=True)
class Settings:
    repeats: int = 5
    steps: int = 300
    peers: Path = Path(sys.executable)


def runner(call: Callable[[], object], games: int, finish: Callable[[], object] = int) -> Runner:
    """Time `call`, which takes a step in `games` games. `finish` waits for queued work."""

    def run(calls: int) -> float:
        began = time.perf_counter()
        for _ in range(calls):
            call()
        finish()
        return calls * games / (time.perf_counter() - began)

    return run


def race(settings: Settings, *runners: Runner) -> list[float]:
    """Each one's median rate, over repeats that take turns so that all meet the same noise."""
    lengths = []
    for run in runners:
        run(2)  # Compiles.
        trial = max(settings.steps // 10, 1)
        began = time.perf_counter()
        run(trial)
        calls_per_second = trial / (time.perf_counter() - began)
        lengths.append(max(settings.steps, int(_SHORTEST_REPEAT * calls_per_second)))
    repeats = [
        [run(length) for run, length in zip(runners, lengths, strict=True)]
        for _ in range(settings.repeats)
    ]
    return [statistics.median(rates) for rates in zip(*repeats, strict=True)]


def rate(steps_per_second: float) -> str:
    if steps_per_second < 1e6:
        return f"{round(steps_per_second, -2):,.0f}"
    return f"{steps_per_second / 1e6:,.1f}M"


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)


def print_ratios(rows: Sequence[tuple[str, float, str, float]]) -> None:
    """Each row has our name and rate, and the peer's."""
    print_table(
        ["dicefort", "Steps/s", "Peer", "Steps/s", "Ratio"],
        [
            [name, rate(ours), peer, rate(theirs), f"{ours / theirs:.1f}x"]
            for name, ours, peer, theirs in rows
        ],
    )
