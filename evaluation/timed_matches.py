"""Matches that end on time, however long a game takes."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from dicefort.agents.base import Agent
from dicefort.agents.values import Evaluator
from dicefort.evaluation.luck import LuckMeter
from dicefort.evaluation.matches import Match, Round, Step, Watcher
from dicefort.evaluation.results import Scoreboard
from dicefort.support.progress import Report, silently

_FIRST_ROTATIONS, _GROWTH = 2, 8
_SAFE_SHARE = 0.8  # Of the time that is left, for the next round.


class Timer:
    """Counts `seconds` from when it is made. They may be infinite."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self._began = seconds, time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    @property
    def left(self) -> float:
        return max(self.seconds - self.elapsed, 0)

    @property
    def share_used(self) -> float:
        return min(self.elapsed / self.seconds, 1) if self.seconds else 1


class _OutOfTimeError(Exception):
    pass


class TimedMatch(Match, Watcher):
    """A match of up to `games` games, in rounds that are sized to the time that is left.

    A round that runs out of time is dropped whole, since its quick games alone are no fair sample.
    """

    def run(
        self,
        agent: Agent,
        against: Agent,
        judge: Evaluator | None,
        seconds: float,
        report: Report = silently,
    ) -> dict[str, Any] | None:
        """The figures of an `Evaluation`, with luck by `judge`; None if no round ended in time."""
        self._timer, self._report = Timer(seconds), report
        meter = LuckMeter(judge, agent.name) if judge else None
        board = Scoreboard(meter)
        with suppress(_OutOfTimeError), self.seating([agent, against]) as players:
            self.play(players, [each for each in (self, meter, board) if each])
        return board.figures() if board.games else None

    def follow(self, played: Round, step: Step) -> None:
        self._report(max(self._timer.share_used, played.first_game / self.games))
        if not self._timer.left:
            raise _OutOfTimeError

    def _rounds(self) -> Iterator[Round]:
        first, size = 0, _FIRST_ROTATIONS
        while size := min(size, self.rotations - first, self._rotations_at_once):
            began = self._timer.elapsed
            yield Round(self.game, range(first, first + size), self.seed, self.max_turns)
            took = max(self._timer.elapsed - began, 1e-6)
            first += size
            size = int(size * min(_SAFE_SHARE * self._timer.left / took, _GROWTH))
