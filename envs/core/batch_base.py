"""What a batch is on any device: its limits, its dice streams, and its answer to bad actions."""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from dicefort.envs.core.state import State
from dicefort.envs.engine.dice import branch, branch_key, seed_key
from dicefort.envs.engine.stepping import CLOCK_SIZE, DECISIONS, EPISODE_KEY, STREAM_KEY
from dicefort.support.arrays import Ints, as_array
from dicefort.support.checks import IllegalActionError, one_of, whole_number
from dicefort.support.errors import InputError

if TYPE_CHECKING:
    from dicefort.envs.core.game import Game

DEFAULT_MAX_TURNS = 1000
MAX_GAMES = 1 << 24
_NO_TURN_LIMIT = 1 << 62


def check_limits(max_turns: int | None, on_illegal: str) -> tuple[int, str]:
    """The turn limit as a number, and the policy for masked-out actions."""
    limit = _NO_TURN_LIMIT if max_turns is None else max_turns
    return (
        whole_number("max_turns", limit, 1, _NO_TURN_LIMIT),
        one_of("on_illegal", on_illegal, ["forfeit", "raise"]),
    )


def raise_or_warn(problem: str, on_illegal: str, has_warned: bool) -> None:
    """Answer a masked-out action. Unless this raises, its mover is to forfeit."""
    if on_illegal == "raise":
        raise IllegalActionError(problem)
    if not has_warned:
        warnings.warn(f"{problem}; an illegal action forfeits, so obey the mask", stacklevel=5)


def integers(what: str, values: ArrayLike, count: int) -> Ints:
    """`values` in the form that kernels take, if they are `count` integers."""
    array = as_array(what, values)
    if array.dtype.kind not in "iu" and array.size:
        raise InputError(f"{what} must be integers, not {array.dtype}")
    if array.shape != (count,):
        raise InputError(f"{what} must have shape ({count},), not {array.shape}")
    return array if array.dtype == np.int64 and array.flags.carray else array.astype(np.int64)


def game_indices(rows: ArrayLike) -> np.ndarray:
    """`rows` as an array. State rows are easily given in their place."""
    indices = as_array("rows", rows)
    if indices.ndim > 1:
        raise InputError(
            f"rows must be the indices of games in the batch, not an array of shape {indices.shape}"
        )
    return indices


class BatchBase(ABC):
    def __init__(self, game: Game, size: int, max_turns: int | None, on_illegal: str) -> None:
        self.game = game
        self.size = whole_number("the number of games", size, 1, MAX_GAMES)
        self._max_turns, self.on_illegal = check_limits(max_turns, on_illegal)
        self._random_attempts = 0
        self.has_warned = False

    @property
    def max_turns(self) -> int:
        """The number of turns after which a game is truncated. Set it to None for no limit."""
        return self._max_turns

    @max_turns.setter
    def max_turns(self, limit: int | None) -> None:
        self._max_turns = check_limits(limit, self.on_illegal)[0]

    def __len__(self) -> int:
        return self.size

    def chosen_rows(self, rows: ArrayLike | None) -> Ints:
        """Return the indices of the games in `rows`: indices, a boolean mask, or None for all."""
        indices: Ints = np.arange(self.size, dtype=np.int64)
        if rows is not None:
            indices = indices[game_indices(rows)] if np.size(rows) else indices[:0]
        return indices

    def state(self, row: int) -> State:
        """Return the `State` of the game whose index is `row`."""
        return State(self.game, self._state_and_clock(self._check_row(row))[0])

    def dice_key(self, row: int, decision: int | None = None) -> int:
        """Return the integer key that fixes the dice after a `decision` of the game at index `row`.

        Decision 0 is the opening of the current episode, and the default is the decision that is
        due. `Replay.from_batch_keys` retraces a game from its keys.
        """
        clock = self._state_and_clock(self._check_row(row))[1]
        decision = int(clock[DECISIONS]) + 1 if decision is None else decision
        return branch_key(int(clock[EPISODE_KEY]), whole_number("decision", decision, 0))

    @abstractmethod
    def _state_and_clock(self, row: int) -> tuple[Ints, Ints]: ...

    def _check_row(self, row: int) -> int:
        return whole_number("the game's index", row, 0, self.size - 1)

    def _new_clocks(self, seed: int | None, streams: ArrayLike | None) -> Ints:
        clocks = np.zeros((self.size, CLOCK_SIZE), np.int64)
        ids = integers("streams", np.arange(self.size) if streams is None else streams, self.size)
        clocks[:, STREAM_KEY] = branch(seed_key(seed), ids)  # type: ignore[arg-type]
        return clocks

    def _refuse(self, rows: Ints, states: Ints, actions: Ints) -> Ints:
        """Given that some action is illegal: raise, or return the rows that forfeit."""
        game = self.game
        for action in (actions.min(), actions.max()):
            game.check_action(int(action))
        masked = np.flatnonzero(game.masks(states)[np.arange(len(rows)), actions] == 0)
        first = masked[0]
        problem = f"game {rows[first]}: {game.why_illegal(states[first], int(actions[first]))}"
        raise_or_warn(problem, self.on_illegal, self.has_warned)
        self.has_warned = True
        return rows[masked]
