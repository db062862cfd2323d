"""Many games stepped by one call, with the caller playing every seat."""

from __future__ import annotations

import copy
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from dicefort.envs.core.batch_base import DEFAULT_MAX_TURNS as DEFAULT_MAX_TURNS
from dicefort.envs.core.batch_base import BatchBase, game_indices, integers
from dicefort.envs.core.state import Rows, State
from dicefort.envs.engine.batch_kernels import batch_kernel
from dicefort.envs.engine.batch_rules import (
    BEGIN,
    CHECK,
    OBSERVE,
    PICK,
    STEP,
    STEP_AND_WAIT,
    BatchArrays,
)
from dicefort.envs.engine.checksums import UNSEALED, seal_moved
from dicefort.envs.engine.rules import MOVER, NOBODY
from dicefort.envs.engine.stepping import DECISIONS, EPISODE, EPISODE_KEY, STREAM_KEY, TURNS
from dicefort.envs.engine.worker_pool import WorkerPool
from dicefort.support.arrays import Flags, Floats, Ints, Masks
from dicefort.support.checks import IllegalActionError, true_or_false, whole_number
from dicefort.support.errors import InputError
from dicefort.support.threads import usable_cores

if TYPE_CHECKING:
    from dicefort.envs.core.game import Game

_AGENTS_SEED = 1 << 64  # Beyond the seeds that people choose.


class Batch(BatchBase):
    """Many games that step together, in which you play every seat. `Game.batch` makes one.

    Read `observations`, `masks` and `to_move`, and call `step` with an action for each game. The
    next step overwrites those arrays and `states`, so copy whatever you keep. An ended game
    restarts at once, unless the batch was made with `restart=False`.

    `game` is the `Game`, and `size` the number of games. `forfeits` counts the illegal actions that
    each game has ever been given. `memories` is a dict in which an agent may keep its memory, under
    a key of its own. Calls from several threads take turns.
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
        super().__init__(game, size, max_turns, on_illegal)
        self.restart = true_or_false("restart", restart)
        self.threads = usable_cores() if threads is None else whole_number("threads", threads, 1)
        self.forfeits: Ints = np.zeros(size, np.int64)
        self.memories: dict[object, Any] = {}
        self._last_episodes: list[tuple[object, Ints]] = []  # Agents need not be hashable.
        self._is_watched = False  # Whether a caller may hold `states` or `final_states`.
        self._for_agents: Batch | None = None
        self._source: weakref.ref[Batch] | None = None
        self.arrays = BatchArrays(
            config=game.config,
            states=np.zeros((size, game.state_size), np.int64),
            final_states=np.zeros((size, game.state_size), np.int64),
            clocks=self._new_clocks(seed, streams),
            observations=np.zeros((size, game.observation_size), np.float32),
            masks=np.zeros((size, game.num_actions), np.int8),
            to_move=np.zeros(size, np.int64),
            rows=np.arange(size, dtype=np.int64),
            actions=np.zeros(size, np.int64),
            rewards=np.zeros((size, game.num_players), np.float32),
            terminated=np.zeros(size, np.bool_),
            truncated=np.zeros(size, np.bool_),
        )
        """For kernels that are built on `batch_rules`."""
        self._pool = self._new_pool()
        self._all_rows: Ints = np.arange(size, dtype=np.int64)
        self._selected = self._all_rows
        self._last_step = (self._all_rows[:0], np.zeros(0, np.bool_))
        self.begin(self._all_rows)

    def _new_pool(self) -> WorkerPool:
        game = self.game
        return WorkerPool(
            batch_kernel(game.rules, game.known_config),
            self.arrays,
            self.threads,
            game.scratch_size,
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pool": None, "_for_agents": None, "_source": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._pool = self._new_pool()

    @property
    def observations(self) -> Floats:
        """What each game's mover sees, as a float32 array of shape (size, observation_size)."""
        return self.arrays.observations

    @property
    def masks(self) -> Masks:
        """An int8 array of shape (size, num_actions), with 1 for each legal action."""
        return self.arrays.masks

    @property
    def to_move(self) -> Ints:
        """Each game's mover, as an array of shape (size,). It is -1 where an ended game waits."""
        return self.arrays.to_move

    @property
    def states(self) -> Ints:
        """Each game's state row, which simulators, searches, solvers and agents take."""
        self._watch()
        return self.arrays.states

    @property
    def final_states(self) -> Ints:
        """The state row in which each game's latest episode ended or was truncated."""
        self._watch()
        return self.arrays.final_states

    def states_at(self, rows: Ints) -> Ints:
        """Return a copy of `states` at the indices `rows`, without slowing later steps."""
        states = self.arrays.states.take(rows, axis=0)
        return states if self._is_watched else self.game.seal(states)

    @property
    def turns(self) -> Ints:
        """The turns taken in each game's current episode."""
        return self.arrays.clocks[:, TURNS].copy()

    @property
    def is_remembered(self) -> bool:
        """Whether any agent has shown that it has memory of these games."""
        return bool(self.memories or self._last_episodes)

    def episode_starts(self, agent: object, rows: ArrayLike | None = None) -> Flags:
        """Return a boolean for each game in `rows` (by default, all): whether it is new to `agent`.

        An agent with memory passes itself, and clears its memory where the answer is True. That is
        at its first call in each episode, for each seat that it plays.
        """
        last = next((episodes for asker, episodes in self._last_episodes if asker is agent), None)
        if last is None:
            last = np.zeros((self.size, self.game.num_players), np.int64)
            self._last_episodes.append((agent, last))
        rows = self.chosen_rows(rows)
        seats, episodes = self.to_move[rows], self.arrays.clocks[rows, EPISODE]
        is_start: Flags = last[rows, seats] != episodes
        last[rows, seats] = episodes
        return is_start

    def for_agents(self) -> Batch:
        """Return the same games as agents may see them: with other dice to come, and no secrets."""
        if self._source:
            return self
        self._watch()
        arrays, hide = self.arrays, self.game.hide
        if (seen := self._for_agents) is None:
            seen = self._for_agents = copy.copy(self)
            seen._source = weakref.ref(self)
            seen.arrays = arrays._replace(
                states=hide(arrays.states),
                final_states=hide(arrays.final_states),
                clocks=self._new_clocks(_AGENTS_SEED, None),
                rows=self._all_rows.copy(),
                actions=arrays.actions.copy(),
            )
            seen._selected, seen._pool = self._all_rows, seen._new_pool()
        elif self.game.hidden_fields is not None:
            seen.states[:], seen.final_states[:] = hide(arrays.states), hide(arrays.final_states)
        clocks = seen.arrays.clocks
        for counter in (EPISODE, DECISIONS, TURNS):
            clocks[:, counter] = arrays.clocks[:, counter]
        clocks[:, EPISODE_KEY] = clocks[:, STREAM_KEY] ^ clocks[:, EPISODE]
        seen._last_step, seen.max_turns = self._last_step, self.max_turns
        return seen

    def state_dict(self) -> dict[str, Any]:
        """Return the live arrays that decide all that follows. Overwrite them to rewind."""
        arrays = self.arrays
        live = {
            name: getattr(arrays, name) for name in ("clocks", "observations", "masks", "to_move")
        }
        for name, states in ("states", arrays.states), ("final_states", arrays.final_states):
            # Checksums are not stored, and are made again for whatever is copied in.
            live[name], states[:, -1] = states[:, :-1], UNSEALED
        self._is_watched = False
        return live

    def step(
        self, actions: ArrayLike, rows: ArrayLike | None = None
    ) -> tuple[Floats, Flags, Flags]:
        """Play `actions`, one for each game, and return `(rewards, terminated, truncated)`.

        `rewards` is a float32 array of shape (games, num_players), with what this step paid each
        seat. The other two are boolean arrays of shape (games,). All three are new.

        To step only some of the games, give their ascending indices as `rows`. The actions and the
        results then have an entry for each of those.
        """
        arrays = self.arrays
        with self._pool.lock:
            chosen = self._select(rows)
            count = len(chosen)
            arrays.actions[:count] = integers("actions", actions, count)
            if self._is_watched:  # The caller may have edited them.
                self.game.as_rows(arrays.states if rows is None else arrays.states[chosen])
            self._check_actions(chosen)
            self._pool.run(STEP if self.restart else STEP_AND_WAIT, self.max_turns, count)
            terminated, truncated = arrays.terminated[:count], arrays.truncated[:count]
            self._last_step = (chosen, terminated | truncated)
            self._random_attempts = 0
            self.seal(chosen)
            return arrays.rewards[:count].copy(), terminated.copy(), truncated.copy()

    def final_observations(self, seats: ArrayLike) -> Floats:
        """Return how `seats` saw the endings of the games that the last step ended.

        Give a single seat, or one for every game, to get shape (size, observation_size), with zeros
        for the games that go on. Give one for each ended game to get only their observations.
        """
        rows, has_ended = self._last_step
        ended = rows[has_ended]
        endings = self.game.seal(self.arrays.final_states[ended])
        given = np.full(self.size, seats) if np.ndim(seats) == 0 else np.asarray(seats)
        if len(given) != self.size:
            viewers = integers("seats", given, len(ended))
            return self.game.observations(endings, viewers)
        viewers = integers("seats", given, self.size)[ended]
        observations = np.zeros_like(self.observations)
        observations[ended] = self.game.observations(endings, viewers)
        return observations

    def random_actions(self) -> Ints:
        """Return a uniformly random legal action for each game, without disturbing the dice."""
        if self._source and (source := self._source()):
            return source.random_actions()  # They must follow its seed.
        with self._pool.lock:
            self._pool.run(PICK, self._random_attempts, self.size)
            self._random_attempts += 1
            return self.arrays.actions.copy()

    def begin(self, rows: ArrayLike, start: State | Rows | None = None) -> None:
        """Start a new episode in the games whose ascending indices are `rows`.

        By default each rolls an opening. `start` may be one `State` for them all to begin from, or
        a state or state row for each.
        """
        if start is not None:
            # A copy, since these may be the batch's own rows.
            start = self.game.as_rows([start] if isinstance(start, State) else start).copy()
            if (start[:, MOVER] == NOBODY).any():
                raise InputError("an episode cannot begin from a finished game")
        with self._pool.lock:
            chosen = self._select(rows)
            if start is not None and len(start) not in (1, len(chosen)):
                raise InputError(f"{len(chosen)} games cannot begin from {len(start)} states")
            self._pool.run(BEGIN, 0, len(chosen))
            if start is not None:
                self.arrays.states[chosen], self.to_move[chosen] = start, start[:, MOVER]
                self._pool.run(OBSERVE, 0, len(chosen))
            self.seal(chosen)

    def seal(self, rows: Ints) -> None:
        """Renew the checksums of the games at `rows`, after a kernel has moved them.

        Checksums are made only once somebody has read `states`.
        """
        if self._is_watched:
            for states in self.arrays.states, self.arrays.final_states:
                seal_moved(self.game.checksum_keys, states, rows)

    def _watch(self) -> None:
        if not self._is_watched:
            with self._pool.lock:
                self._is_watched = True
                self.seal(self._all_rows)

    def _state_and_clock(self, row: int) -> tuple[Ints, Ints]:
        return self.states_at(np.array([row]))[0], self.arrays.clocks[row]

    def _select(self, rows: ArrayLike | None) -> Ints:
        """Make `rows` (default: all) the games that the next jobs are about."""
        chosen = self._all_rows if rows is None else self._check_rows(rows)
        if chosen is not self._selected:
            self.arrays.rows[: len(chosen)] = self._selected = chosen
        return chosen

    def _check_rows(self, rows: ArrayLike) -> Ints:
        chosen = integers("rows", rows, game_indices(rows).size).copy()
        if len(chosen) and (
            chosen[0] < 0 or chosen[-1] >= self.size or (chosen[1:] <= chosen[:-1]).any()
        ):
            raise InputError(f"rows must be ascending indices from 0 to {self.size - 1}")
        return chosen

    def _check_actions(self, rows: Ints) -> None:
        """Raise, or count the forfeits, before any game has moved."""
        game = self.game
        if not self.restart and (waiting := rows[self.to_move[rows] == NOBODY]).size:
            raise IllegalActionError(f"game {waiting[0]} has ended, so no action is legal")
        if self._pool.run(CHECK, game.num_actions, len(rows)) == 0:
            return
        actions = self.arrays.actions[: len(rows)]
        self.forfeits[self._refuse(rows, self.states_at(rows), actions)] += 1
