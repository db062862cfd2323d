"""Counting what an algorithm spends on a task, in whichever process it does so."""

import mmap
import os
import secrets
import sys
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from dicefort.agents.base import Agent
from dicefort.envs.adapters.learner import LearnerBatch
from dicefort.envs.adapters.mixtures import Mixture, Player
from dicefort.envs.core.batch import Batch
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import Opponent
from dicefort.envs.core.simulator import Simulator
from dicefort.suite.kept import is_built_in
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


class ChargedPlayer(Opponent):
    """An algorithm's own policy in another seat. It hides any compiled form, so it is asked."""

    def __init__(self, agent: Opponent, steps: Counter, calls: Counter) -> None:
        self.agent, self.steps, self.calls = agent, steps, calls
        self.name, self.game = agent.name, agent.game

    def act(self, batch: Batch, rows: Ints) -> ArrayLike:
        agent = self.agent
        self.steps.add(len(rows))
        if isinstance(agent, Agent) and agent.values_moves and agent.evaluator:
            # Only the first moves of a search can be seen from here.
            before_roll = agent.evaluator.before_roll or agent.evaluator.is_search
            self.calls.add(count_successors(batch.game, batch.states[rows], before_roll))
        return agent.act(batch, rows)

    def reseed(self, seed: int) -> None:
        self.agent.reseed(seed)


def charged(player: Opponent, steps: Counter, calls: Counter) -> Opponent:
    """A built-in agent is part of the environment. Any other player is the algorithm's."""
    is_free = isinstance(player, ChargedPlayer) or is_built_in(player)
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
        core.opponent = self._charged(core.opponent)
        core.teammate = core.teammate and self._charged(core.teammate)
        try:
            return self.call(*arguments, **keywords)
        finally:
            core.opponent, core.teammate = players

    def _charged(self, player: Player) -> Player:
        if not isinstance(player, Mixture):
            return charged(player, *self.counters)
        agents = tuple(charged(agent, *self.counters) for agent in player.agents)
        return replace(player, agents=agents)


def count_other_seats(core: LearnerBatch, steps: Counter, calls: Counter) -> None:
    for method in "begin", "step":
        setattr(core, method, _ChargingOtherSeats(getattr(core, method), core, (steps, calls)))
