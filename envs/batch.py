"""Many games stepped by one call, with the caller playing every seat."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from dicefort.envs.arrays import Flags, Floats, Ints, Masks
from dicefort.envs.checks import IllegalActionError, one_of, true_or_false, whole_number
from dicefort.envs.engine.batch_kernels import (
    BatchArrays,
    batch_kernels,
    count_illegal,
    key_streams,
    random_actions,
)
from dicefort.envs.engine.dice import branch_key, seed_key
from dicefort.envs.engine.rules import MOVER, NOBODY
from dicefort.envs.engine.stepping import CLOCK_SIZE, DECISIONS, EPISODE_KEY, TURNS
from dicefort.envs.engine.threads import in_parallel, usable_cores
from dicefort.envs.state import State

if TYPE_CHECKING:
    from dicefort.envs.game import Game

DEFAULT_MAX_TURNS = 1000
MAX_GAMES = 1 << 24
_NO_TURN_LIMIT = 1 << 62
_GAMES_WORTH_A_THREAD = 1024


def check_limits(max_turns: int | None, on_illegal: str) -> tuple[int, str]:
    """The turn limit as a number, and the policy for masked-out actions."""
    limit = _NO_TURN_LIMIT if max_turns is None else max_turns
    return (
        whole_number("max_turns", limit, 1, _NO_TURN_LIMIT),
        one_of("on_illegal", on_illegal, ["forfeit", "raise"]),
    )


class Batch:
    """`observations`, `masks`, `to_move` and `states` are overwritten by the next step.

    Games with the same entry in `streams` (default: their index) get the same dice. With
    `restart=False` an ended game waits, with `to_move` -1, for `begin`. A batch belongs to one
    thread at a time.
    """

    def __init__(
        self,
        game: Game,
        size: int,
        seed: int | None,
        max_turns: int | None,
        on_illegal: str,
        streams: ArrayLike | None,
        restart: bool,
        threads: int | None,
    ) -> None:
        self.game = game
        self.size = size = whole_number("the number of games", size, 1, MAX_GAMES)
        self.max_turns, self.on_illegal = check_limits(max_turns, on_illegal)
        self.restart = true_or_false("restart", restart)
        self.threads = usable_cores() if threads is None else whole_number("threads", threads, 1)
        self.forfeits: Ints = np.zeros(size, np.int64)
        """How many illegal actions each game has been given since the batch was made."""
        self._arrays = BatchArrays(
            states=np.zeros((size, game.state_size), np.int64),
            final_states=np.zeros((size, game.state_size), np.int64),
            clocks=np.zeros((size, CLOCK_SIZE), np.int64),
            observations=np.zeros((size, game.observation_size), np.float32),
            masks=np.zeros((size, game.num_actions), np.int8),
            to_move=np.zeros(size, np.int64),
        )
        self._all_rows: Ints = np.arange(size, dtype=np.int64)
        self._last_step = (self._all_rows[:0], np.zeros(0, np.bool_))
        self._random_attempts = 0
        stream_ids = self._all_rows if streams is None else _integers("streams", streams, size)
        key_streams(seed_key(seed), stream_ids, self._arrays.clocks)
        self.begin(self._all_rows)

    def __len__(self) -> int:
        return self.size

    @property
    def observations(self) -> Floats:
        return self._arrays.observations

    @property
    def masks(self) -> Masks:
        return self._arrays.masks

    @property
    def to_move(self) -> Ints:
        return self._arrays.to_move

    @property
    def states(self) -> Ints:
        return self._arrays.states

    @property
    def final_states(self) -> Ints:
        """How each game's latest finished or truncated episode ended."""
        return self._arrays.final_states

    @property
    def turns(self) -> Ints:
        """The turns taken in each game's current episode."""
        return self._arrays.clocks[:, TURNS].copy()

    def memory(self) -> dict[str, Any]:
        """The live arrays that decide all that follows. Copying saved ones into them rewinds."""
        return self._arrays._asdict()

    def state(self, row: int) -> State:
        return State(self.game, self.states[self._check_row(row)])

    def step(
        self, actions: ArrayLike, rows: ArrayLike | None = None
    ) -> tuple[Floats, Flags, Flags]:
        """Play one action in every game, or in `rows` alone (ascending indices).

        Returns new arrays with an entry for each action: rewards per seat, terminated, truncated.
        """
        game = self.game
        chosen = self._all_rows if rows is None else self._check_rows(rows)
        count = len(chosen)
        moves = _integers("actions", actions, count)
        self._check_actions(chosen, moves)
        rewards = np.empty((count, game.num_players), np.float32)
        terminated, truncated = np.empty(count, np.bool_), np.empty(count, np.bool_)
        step_games = batch_kernels(game.rules).step
        shares = max(min(self.threads, count // _GAMES_WORTH_A_THREAD), 1)

        def step_share(share: int) -> None:
            step_games(
                count * share // shares,
                count * (share + 1) // shares,
                game.new_scratch(),
                game.config,
                self._arrays,
                chosen,
                moves,
                self.max_turns,
                self.restart,
                rewards,
                terminated,
                truncated,
            )

        in_parallel(step_share, range(shares))
        self._last_step = (chosen, terminated | truncated)
        self._random_attempts = 0
        return rewards, terminated, truncated

    def final_observations(self, seats: ArrayLike) -> Floats:
        """How `seats` saw the end of the games that the last step ended; a row for each seat.

        Give one seat for each ended game, or one for every game of the batch (or a single seat),
        in which case the rows of the other games are zero.
        """
        rows, has_ended = self._last_step
        ended = rows[has_ended]
        given = np.full(self.size, seats) if np.ndim(seats) == 0 else np.asarray(seats)
        if len(given) != self.size:
            viewers = _integers("seats", given, len(ended))
            return self.game.observations(self.final_states[ended], viewers)
        viewers = _integers("seats", given, self.size)[ended]
        observations = np.zeros_like(self.observations)
        observations[ended] = self.game.observations(self.final_states[ended], viewers)
        return observations

    def random_actions(self) -> Ints:
        """A uniformly chosen legal action for each game. The dice are not disturbed."""
        actions = np.empty(self.size, np.int64)
        arrays = self._arrays
        random_actions(
            self.game.config, arrays.states, arrays.clocks, self._random_attempts, actions
        )
        self._random_attempts += 1
        return actions

    def begin(self, rows: ArrayLike, start: State | Ints | None = None) -> None:
        """Start the next episode of these games: from a roll, a state, or a state row for each."""
        game, chosen = self.game, self._check_rows(rows)
        if isinstance(start, State):
            start = game.check_state(start).array[None]
        if start is not None and (game.as_rows(start)[:, MOVER] == NOBODY).any():
            raise ValueError("an episode cannot begin from a finished game")
        kernels = batch_kernels(game.rules)
        kernels.begin(game.config, self._arrays, chosen, game.new_scratch())
        if start is not None:
            self.states[chosen] = start
            kernels.show(game.config, self._arrays, chosen)

    def dice_key(self, row: int, decision: int | None = None) -> int:
        """The key of the dice after a decision (default: the next) of a game's current episode.

        Decision 0 is the opening. `Game.open` and `State.advance` retrace a game from its keys.
        """
        clock = self._arrays.clocks[self._check_row(row)]
        decision = int(clock[DECISIONS]) + 1 if decision is None else decision
        return branch_key(int(clock[EPISODE_KEY]), whole_number("decision", decision, 0))

    def _check_row(self, row: int) -> int:
        return whole_number("the game's index", row, 0, self.size - 1)

    def _check_rows(self, rows: ArrayLike) -> Ints:
        chosen = _integers("rows", rows, np.size(rows)).copy()
        if len(chosen) and (
            chosen[0] < 0 or chosen[-1] >= self.size or (chosen[1:] <= chosen[:-1]).any()
        ):
            raise ValueError(f"rows must be ascending indices from 0 to {self.size - 1}")
        return chosen

    def _check_actions(self, rows: Ints, actions: Ints) -> None:
        """Raise, or count the forfeits, before any game has moved."""
        game = self.game
        if not self.restart and (waiting := rows[self.to_move[rows] == NOBODY]).size:
            raise IllegalActionError(f"game {waiting[0]} has ended, so no action is legal")
        illegal = count_illegal(game.config, self.states, game.num_actions, rows, actions)
        if illegal == 0:
            return
        for action in (actions.min(), actions.max()):
            game.check_action(int(action))
        masked = np.flatnonzero(game.masks(self.states[rows])[np.arange(len(rows)), actions] == 0)
        row, action = rows[masked[0]], int(actions[masked[0]])
        problem = f"game {row}: {game.why_illegal(self.states[row], action)}"
        if self.on_illegal == "raise":
            raise IllegalActionError(problem)
        if not self.forfeits.any():
            warnings.warn(f"{problem}; an illegal action forfeits", stacklevel=3)
        self.forfeits[rows[masked]] += 1


def _integers(what: str, values: ArrayLike, count: int) -> Ints:
    array = np.asarray(values)
    if array.dtype.kind not in "iu" and array.size:
        raise ValueError(f"{what} must be integers, not {array.dtype}")
    if array.shape != (count,):
        raise ValueError(f"{what} must have shape ({count},), not {array.shape}")
    return array if array.dtype == np.int64 and array.flags.carray else array.astype(np.int64)
