"""Sharing jobs of a fraction of a millisecond between threads.

Waking a thread and passing it the GIL takes about as long as stepping a thousand games. So a
helper, once woken, stays in compiled code and watches a *notice board* for further jobs, until
none has come for a moment. A job is cut into pieces. Each member takes those of its own share,
which are in its core's cache, and then any that are left: nobody waits for a helper to arrive.
"""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

import numpy as np

from dicefort.envs.engine.atomics import exchange, fetch_add, load
from dicefort.envs.engine.compile import compiled_for, kernel, rule
from dicefort.envs.engine.pacing import Pacer
from dicefort.support.arrays import Ints
from dicefort.support.threads import helper_pool, usable_cores

Work = Callable[[int, int, int, int, Ints, Any], int]
"""`(job, detail, first, last, scratch, arrays)`: do a job for those items; return a tally."""

ITEMS_WORTH_A_THREAD = 1024
_PIECE = 128
_PATIENCE = 300_000  # Looks at the board before giving up: one or two tenths of a millisecond.

# The board. Words that different threads write at once lie in different cache lines.
_LINE = 16
_JOB = 0
_DETAIL = 1
_ITEMS = 2
_MEMBERS = 3
_PIECES_EACH = 4
_UNFINISHED = _LINE
_TALLY = _LINE + 1

_CALLER = 0
_STILL_BUSY = -1


@rule
def _pieces_left_at(member: int) -> int:
    return _LINE * (2 + member)


@rule
def _post(board: Ints, job: int, detail: int, items: int, members: int) -> None:
    each = -(-items // (_PIECE * members))
    board[_JOB], board[_DETAIL], board[_ITEMS], board[_PIECES_EACH] = job, detail, items, each
    board[_UNFINISHED], board[_TALLY] = each * members, 0
    exchange(board, _MEMBERS, members)
    for member in range(members):
        exchange(board, _pieces_left_at(member), each)


@rule
def _claim(board: Ints, member: int) -> int:
    """The first item of a piece that is now this member's to do, or -1."""
    members = load(board, _MEMBERS)
    for step in range(members):
        owner = (member + step) % members
        if load(board, _pieces_left_at(owner)) > 0:
            left = fetch_add(board, _pieces_left_at(owner), -1)
            if left > 0:
                first: int = ((owner + 1) * board[_PIECES_EACH] - left) * _PIECE
                return first
    return -1


@rule
def _wait_until(board: Ints, at: int, positive: bool) -> bool:
    """Whether, within a moment, that word of the board became positive or stopped being so."""
    for _ in range(_PATIENCE):  # noqa: SIM110 (Numba compiles no generators)
        if (load(board, at) > 0) == positive:
            return True
    return False


def crew_kernel(work: Work) -> Callable[..., int]:
    """The kernel that a `Crew` runs. `work` is a `routine`, and its tallies are not negative."""

    @rule
    def do_all(job: int, detail: int, items: int, scratch: Ints, arrays: Any) -> int:
        """Called from a kernel as well as from a rule, `work` would be compiled twice."""
        return work(job, detail, 0, items, scratch, arrays)

    @rule
    def do_pieces(member: int, board: Ints, scratch: Ints, arrays: Any) -> None:
        pieces = tally = 0
        first = _claim(board, member)
        while first >= 0:
            last = min(first + _PIECE, board[_ITEMS])
            tally += work(board[_JOB], board[_DETAIL], first, last, scratch, arrays)
            pieces += 1
            first = _claim(board, member)
        if pieces:
            fetch_add(board, _TALLY, tally)
            fetch_add(board, _UNFINISHED, -pieces)

    @kernel
    def serve(
        job: int,
        detail: int,
        items: int,
        members: int,
        member: int,
        board: Ints,
        scratch: Ints,
        arrays: Any,
    ) -> int:
        if members == 1:
            return do_all(job, detail, items, scratch, arrays)
        if member == _CALLER:
            _post(board, job, detail, items, members)
            do_pieces(member, board, scratch, arrays)
            return load(board, _TALLY) if _wait_until(board, _UNFINISHED, False) else _STILL_BUSY
        while _wait_until(board, _pieces_left_at(member), True):
            do_pieces(member, board, scratch, arrays)
        return 0

    return serve


class Crew:
    """Up to `threads` threads, the caller's included, that run `serve` on one set of arrays."""

    def __init__(
        self, serve: Callable[..., int], arrays: Any, threads: int, scratch_size: int
    ) -> None:
        self.threads = min(threads, usable_cores())
        self.lock = threading.RLock()
        """Held around jobs that belong together, since there is one board and one scratch."""
        self._arrays = arrays
        self._scratch_size = scratch_size
        self._board = np.zeros(_pieces_left_at(self.threads), np.int64)
        self._as_caller = self._as_member(_CALLER)
        self._serve = compiled_for(serve, 0, 0, 0, 1, *self._as_caller)
        self._process = os.getpid()
        self._helpers: dict[int, Future[None]] = {}
        self._present: set[int] = set()
        self._pacer = Pacer()

    def run(self, job: int, detail: int, items: int) -> int:
        """Do a job for every item, and return the sum of the tallies."""
        members = min(self.threads, items // ITEMS_WORTH_A_THREAD)
        if members < 2:
            return self._serve(job, detail, items, 1, *self._as_caller)
        began = time.perf_counter()
        if not self._pacer.should_share(job, began):
            tally = self._serve(job, detail, items, 1, *self._as_caller)
            self._pacer.note_alone(job, items, began, time.perf_counter())
            return tally
        try:
            if len(self._present) < members - 1 or self._process != os.getpid():
                self._summon(members)
            tally = self._serve(job, detail, items, members, *self._as_caller)
        except BaseException:
            self._dismiss()  # No helper may still be writing when the caller moves on.
            raise
        if tally == _STILL_BUSY:
            tally = self._dismiss()
        self._pacer.note_shared(job, items, began, time.perf_counter())
        return tally

    def _summon(self, members: int) -> None:
        if self._process != os.getpid():  # A forked child has none of its parent's helpers.
            self._process, self._helpers, self._present = os.getpid(), {}, set()
        for member in range(1, members):
            if member not in self._present:
                with suppress(RuntimeError):  # No thread can start, as when Python is exiting.
                    self._start_helper(member, members)

    def _start_helper(self, member: int, members: int) -> None:
        pool, present = helper_pool(self._process), self._present
        helper = pool.submit(self._help, member, members)
        self._helpers[member] = helper
        present.add(member)
        helper.add_done_callback(lambda _: present.discard(member))

    def _help(self, member: int, members: int) -> None:
        arguments = (0, 0, 0, members, *self._as_member(member))
        self._serve(*arguments)
        # Leaving takes the GIL, which the caller may give up only to post another job.
        while self._board[_pieces_left_at(member)] > 0:
            self._serve(*arguments)

    def _dismiss(self) -> int:
        """Sleep until every helper has left, and return the last job's tally."""
        started = [helper for helper in self._helpers.values() if not helper.cancel()]
        wait(started)
        tally = int(self._board[_TALLY])
        self._board.fill(0)
        self._helpers.clear()
        for helper in started:
            helper.result()  # Raises what a rule raised there.
        return tally

    def _as_member(self, member: int) -> tuple[int, Ints, Ints, Any]:
        """The last of `serve`'s arguments. Padding keeps scratches from sharing a cache line."""
        scratch = np.zeros(self._scratch_size + 2 * _LINE, np.int64)[_LINE:-_LINE]
        return member, self._board, scratch, self._arrays
