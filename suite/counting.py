"""Counting what an algorithm spends on a task, in whichever process it does so."""

import mmap
import os
import secrets
import sys
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from dicefort.agents.values import Evaluator, GreedyAgent
from dicefort.envs.adapters.learner import LearnerBatch
from dicefort.envs.core.batch import Batch
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import name_of, reseed
from dicefort.envs.core.simulator import Simulator
from dicefort.suite.kept import is_built_in, values_moves
from dicefort.support.arrays import Ints
from dicefort.support.files import naming
from dicefort.training.successors import count_successors

_COUNT_BYTES = 8


class Counter:
    """Every copy, forked or pickled, counts in a small file of its own; `total` adds them up."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="dicefort-", ignore_cleanup_errors=True)
        self.__setstate__(self._scratch.name)

    def __getstate__(self) -> str:
        return str(self.folder)

    def __setstate__(self, folder: str) -> None:
        self.folder = Path(folder)
        self._process: int | None = None
        self._lock = threading.Lock()

    def add(self, count: int) -> None:
        with self._lock:
            if self._process != os.getpid():
                path = self.folder / secrets.token_hex(8)
                with naming(path), path.open("x+b", buffering=0) as file:
                    file.write(bytes(_COUNT_BYTES))
                    self._count = memoryview(mmap.mmap(file.fileno(), _COUNT_BYTES)).cast("q")
                self._process = os.getpid()
            self._count[0] += count

    @property
    def total(self) -> int:
        counts = (path.read_bytes() for path in self.folder.iterdir())
        return sum(int.from_bytes(count, sys.byteorder) for count in counts)


@dataclass
class _CountedStep:
    step: Callable[..., Any]
    counter: Counter
    is_batch: bool

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        result = self.step(*arguments, **keywords)
        if self.is_batch:
            self.counter.add(len(result[0]))
        elif [*arguments, *keywords.values()][0] is not None:  # PettingZoo's step after the end.
            self.counter.add(1)
        return result


def count_steps(stepper: Any, counter: Counter, is_batch: bool) -> None:
    """Count what `stepper.step` plays. It is patched, not wrapped, as libraries check its type.

    A batch's step returns first an array with an entry for each action.
    """
    stepper.step = _CountedStep(stepper.step, counter, is_batch)


class CountedSimulator(Simulator):
    def __init__(self, game: Game, counter: Counter) -> None:
        super().__init__(game)
        self._counter = counter

    def count(self, calls: int) -> None:
        self._counter.add(int(calls))


class ChargedPlayer:
    """An algorithm's own policy in another seat. It hides any compiled form, so it is asked."""

    def __init__(self, agent: Any, steps: Counter, calls: Counter) -> None:
        self.agent, self.name, self.steps, self.calls = agent, name_of(agent), steps, calls

    def act(self, batch: Batch, rows: Ints) -> ArrayLike:
        self.steps.add(len(rows))
        if values_moves(self.agent):
            before_roll = _values_before_roll(self.agent)
            self.calls.add(count_successors(batch.game, batch.states[rows], before_roll))
        actions: ArrayLike = self.agent.act(batch, rows)
        return actions

    def reseed(self, seed: int) -> None:
        reseed(self.agent, seed)


def _values_before_roll(agent: Any) -> bool:
    """A search counts as one that does, since only its first moves can be seen from here."""
    if not isinstance(agent, GreedyAgent):
        return bool(agent.network.features.before_roll)
    evaluator = getattr(agent.evaluator, "inner", agent.evaluator)
    return type(evaluator).move_values is not Evaluator.move_values


def charged(player: Any, steps: Counter, calls: Counter) -> Any:
    """A built-in agent is part of the environment. Any other player is the algorithm's."""
    is_free = player is None or isinstance(player, ChargedPlayer) or is_built_in(player)
    return player if is_free else ChargedPlayer(player, steps, calls)


@dataclass
class _ChargingOtherSeats:
    """The players are looked at in each call, since they may be replaced at any time."""

    call: Callable[..., Any]
    core: LearnerBatch
    counters: tuple[Counter, Counter]

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        core = self.core
        players = core.opponent, core.teammate
        core.opponent, core.teammate = (charged(each, *self.counters) for each in players)
        try:
            return self.call(*arguments, **keywords)
        finally:
            core.opponent, core.teammate = players


def count_other_seats(core: LearnerBatch, steps: Counter, calls: Counter) -> None:
    for method in "begin", "step":
        setattr(core, method, _ChargingOtherSeats(getattr(core, method), core, (steps, calls)))
