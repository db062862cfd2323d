"""One learner in each game of a batch, with the other seats played for it.

The Gymnasium envs, their vector form and the SB3 `VecEnv` are thin layers over `LearnerBatch`.
"""

import secrets
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dicefort.envs.adapters.common import ResetNeededError
from dicefort.envs.adapters.forfeits import AUTO, ForfeitTally, check_env_limits
from dicefort.envs.adapters.mixtures import Mixture, Player
from dicefort.envs.adapters.other_seats import Ledger, book, play_compiled
from dicefort.envs.core.batch import DEFAULT_MAX_TURNS, Batch
from dicefort.envs.core.batch_base import integers
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import Opponent, ask, ask_each
from dicefort.envs.core.state import State
from dicefort.envs.engine.batch_kernels import count_illegal
from dicefort.envs.engine.compile import kernel
from dicefort.envs.engine.dice import below, branch, draw_keys
from dicefort.envs.engine.rules import MOVER
from dicefort.support.arrays import Flags, Floats, Ints, Masks
from dicefort.support.checks import whole_number
from dicefort.support.errors import InputError

MAX_DEALS = 200
MAX_WAIT = 10_000
"""With no turn limit, an episode is truncated once its learner has waited this many turns."""


class LearnerStep(NamedTuple):
    """New arrays, with an entry for each game that moved."""

    rewards: Floats
    terminated: Flags
    truncated: Flags
    illegal_actions: Ints


class LearnerBatch:
    """Between calls, each game is at its learner's decision, or has `ended` and waits for `begin`.

    A learner's episode ends when its side is out or the game is over. A game that ends before
    the learner's first decision is dealt again. `opponent` and `teammate` may be replaced at
    any time; `change` also takes what `load` can make a player of. The rest of what changes in play
    is `batch`, the arrays named in `ARRAYS`, and the keys from which a `Mixture` draws.
    """

    ARRAYS = ("seats", "seat_keys", "owed", "ended")

    def __init__(
        self,
        game: Game,
        size: int,
        opponent: Player,
        teammate: Player | None = None,
        seat: int | None = None,
        seed: int | None = None,
        max_turns: int | None = DEFAULT_MAX_TURNS,
        on_illegal: str = AUTO,
    ) -> None:
        self.game, self.opponent, self.teammate = game, opponent, teammate
        self.load: Callable[[Any, Game], Player] | None = None
        self.max_turns, self.on_illegal = max_turns, on_illegal
        self.seat = None if seat is None else game.check_seat(seat)
        self.batch = self._new_batch(size, seed)
        self.size = size = self.batch.size
        self.seats: Ints = np.zeros(size, np.int64)
        """Each learner's seat."""
        self.seat_keys: Ints = np.zeros(size, np.int64)
        self._episode_keys: Ints = np.zeros(size, np.int64)
        self.owed: Floats = np.zeros(size, np.float32)
        """Reward that has not reached the learner yet."""
        self.ended: Flags = np.ones(size, np.bool_)
        self._player_seeds = None if seed is None else self._seed_players(seed)
        self._is_fresh = True
        self._tally = ForfeitTally()

    def reset(self, seed: int | None = None, position: object = None) -> None:
        """Begin every game. A seed restarts the dice, the seats and the other players' chance."""
        if position is not None:
            self.game.from_position(position)  # Refuse a bad one before anything changes.
        if seed is None and self._player_seeds is None:
            seed = secrets.randbits(63)  # Only now, so that copies of a new env play apart.
        if seed is not None:
            has_warned, self.batch = self.batch.has_warned, self._new_batch(self.size, seed)
            self.batch.has_warned = has_warned
            self._player_seeds = self._seed_players(seed)
            self._is_fresh = True
        self.begin(np.arange(self.size), position)

    def change(self, name: str, value: Any) -> None:
        """Set `opponent`, `teammate`, `seat`, `max_turns` or `on_illegal`. The games go on."""
        if name == "seat":
            value = None if value is None else self.game.check_seat(value)
        elif name in ("max_turns", "on_illegal"):
            limits = {"max_turns": self.max_turns, "on_illegal": self.on_illegal, name: value}
            self.batch.max_turns, self.batch.on_illegal = check_env_limits(**limits)
            if name == "max_turns" and value is not None:
                value = self.batch.max_turns  # A plain integer, which a spec can write as JSON.
        else:
            if self.load and (value is not None or name == "opponent"):
                value = self.load(value, self.game)
            if self._player_seeds is not None:
                _reseed(value, self._player_seeds)
        setattr(self, name, value)

    def begin(self, rows: Ints, position: object = None) -> None:
        """Start the next episode of these games, and play on to each learner's first decision."""
        if not rows.size:
            return
        self._tally.episodes += len(rows)
        # Kept through any new deals, or opponents who win early would be met too seldom.
        self._episode_keys[rows] = self.seat_keys[rows]
        # A new batch has dealt already; using that deal gives a seed the same games everywhere.
        is_dealt, self._is_fresh = self._is_fresh and position is None, False
        for _ in range(MAX_DEALS):
            _draw_seats(self.seat_keys, rows, self.game.num_players, self.seats)
            if position is not None:
                self.batch.begin(rows, self._states_at(position, rows))
                self.seats[rows] = self.batch.to_move[rows]
            elif not is_dealt:
                self.batch.begin(rows)
            if self.seat is not None:
                self.seats[rows] = self.seat
            self.owed[rows], self.ended[rows] = 0, False
            self._play_others(rows, np.zeros(self.size, np.bool_))
            rows, is_dealt = rows[self.ended[rows]], False
            if not rows.size:
                return
        raise InputError(
            f"the learner got no decision in {MAX_DEALS} games running: "
            "check its seat, the position and max_turns"
        )

    def step(self, actions: ArrayLike, rows: Ints | None = None) -> LearnerStep:
        """Play each learner's action, and the other seats' until its next decision or its end.

        Given `rows`, only those games move, and the actions and results are theirs.
        """
        some = slice(None) if rows is None else rows
        if self.ended[some].any():
            raise ResetNeededError("no episode is under way: call reset() before step()")
        moving, terminated = np.arange(self.size)[some], np.zeros(self.size, np.bool_)
        if self._tally.dominates and self.on_illegal == AUTO:
            self._refuse_forfeits(moving, integers("actions", actions, len(moving)))
        forfeits = self.batch.forfeits.copy()
        self._book(moving, *self.batch.step(actions, rows), terminated)
        self._play_others(moving, terminated)
        rewards = self.owed[some].copy()
        self.owed[:] = 0
        truncated, forfeits = self.ended & ~terminated, self.batch.forfeits - forfeits
        if count := int(np.count_nonzero(forfeits)):
            self._tally.add(count)
        return LearnerStep(rewards, terminated[some], truncated[some], forfeits[some])

    def drawn(self) -> dict[str, Ints]:
        """For "opponent" and "teammate", if it is a mixture: the index of each game's agent."""
        roles = ("opponent", self.opponent, 1), ("teammate", self.teammate, 2)  # Seats have 0.
        return {
            role: player.draw(self._episode_keys, stream)
            for role, player, stream in roles
            if isinstance(player, Mixture)
        }

    def observations(self) -> Floats:
        """What each learner sees, as a new array: its decision, or the end of its episode."""
        observations = self.batch.observations.copy()
        if (rows := self.ended.nonzero()[0]).size:
            observations[rows] = self.final_observations(rows)
        return observations

    def final_observations(self, rows: Ints) -> Floats:
        """How the learners of these games, which have ended and not begun again, saw the end."""
        return self.game.observations(self.batch.states_at(rows), self.seats[rows])

    def masks(self) -> Masks:
        """Each learner's legal actions, as a new array."""
        masks = self.batch.masks.copy()
        if (rows := self.ended.nonzero()[0]).size:
            masks[rows] = self.final_masks(rows)
        return masks

    def final_masks(self, rows: Ints) -> Masks:
        """Action 0 alone, as a pass, unless the turn limit fell at the learner's own decision.

        None is empty, since a policy cannot sample from an empty mask.
        """
        is_mover = self.batch.arrays.states[rows, MOVER] == self.seats[rows]
        masks: Masks = self.batch.masks[rows] * is_mover[:, None]
        masks[~is_mover, 0] = 1
        return masks

    def state(self, row: int) -> State:
        return State(self.game, self.states(np.array([row]))[0])

    def states(self, rows: Ints) -> Ints:
        """As a player knows them, so that a learner's search cannot use loaded dice."""
        if self._is_fresh:
            raise ResetNeededError("call reset() first: no game has begun")
        return self.game.hide(self.batch.states_at(rows))

    def _new_batch(self, size: int, seed: int | None) -> Batch:
        limits = check_env_limits(self.max_turns, self.on_illegal)
        return self.game.batch(size, seed, "cpu", *limits, restart=False)

    def _refuse_forfeits(self, rows: Ints, actions: Ints) -> None:
        game = self.game
        if count_illegal(game.config, self.batch.arrays.states, game.num_actions, rows, actions):
            raise self._tally.refusal()

    def _play_others(self, rows: Ints, terminated: Flags) -> None:
        try:
            for opponent, theirs in self._agents_of("opponent", self.opponent, rows):
                mates = opponent if self.teammate is None else self.teammate
                for teammate, shared in self._agents_of("teammate", mates, theirs):
                    self._play_with(opponent, teammate, shared, terminated)
        except BaseException:
            self.ended[rows] = True  # Or the learner would go on to play another's seat.
            raise

    def _agents_of(self, role: str, player: Player, rows: Ints) -> Iterator[tuple[Opponent, Ints]]:
        """Each agent that has the role in some of those games, and its games."""
        if not isinstance(player, Mixture):
            yield player, rows
            return
        drawn = self.drawn()[role][rows]
        for index in np.unique(drawn).tolist():
            yield player.agents[index], rows[drawn == index]

    def _play_with(
        self, opponent: Opponent, teammate: Opponent, rows: Ints, terminated: Flags
    ) -> None:
        batch, ledger = self.batch, Ledger(self.seats, self.owed, terminated, self.ended)
        # The teammates of a destroyed learner may never finish.
        last_turns = batch.turns + MAX_WAIT if self.max_turns is None else None
        while (rows := rows[~self.ended[rows] & (batch.to_move[rows] != self.seats[rows])]).size:
            if (asked := play_compiled(batch, rows, ledger, opponent, teammate)).size:
                actions = self._ask(opponent, teammate, asked)
                self._book(asked, *batch.step(actions, asked), terminated)
            if last_turns is not None:
                self.ended |= batch.turns >= last_turns

    def _ask(self, opponent: Opponent, teammate: Opponent, rows: Ints) -> Ints:
        if teammate is opponent:
            return ask(opponent, self.batch, rows)
        is_teammate = (self.batch.to_move[rows] - self.seats[rows]) % self.game.num_sides == 0
        return ask_each([opponent, teammate], is_teammate, self.batch, rows)

    def _book(
        self, rows: Ints, rewards: Floats, is_over: Flags, is_cut_off: Flags, terminated: Flags
    ) -> None:
        ledger = Ledger(self.seats, self.owed, terminated, self.ended)
        _book(ledger, rows, self.batch.arrays.states, rewards, is_over, is_cut_off)

    def _states_at(self, position: object, rows: Ints) -> Ints:
        """A position leaves out what players cannot see, so each game is dealt its own."""
        dealers = (np.random.default_rng(self.batch.dice_key(row)) for row in rows.tolist())
        if self.game.fair_dice:
            return self.game.from_position(position, next(dealers)).array[None]
        return np.array([self.game.from_position(position, dealer).array for dealer in dealers])

    def _seed_players(self, seed: int) -> np.random.Generator:
        """Returns the source of seeds for players who join later."""
        seating, seeds = np.random.default_rng(whole_number("seed", seed, 0)).spawn(2)
        self.seat_keys[:] = draw_keys(seating, self.size)
        for player in (self.opponent, self.teammate):
            _reseed(player, seeds)
        return seeds


def _reseed(player: Player | None, seeds: np.random.Generator) -> None:
    seed = int(seeds.integers(1 << 31))  # Drawn even for nobody, so that later ones do not shift.
    if player is not None:
        player.reseed(seed)


@kernel
def _draw_seats(keys: Ints, rows: Ints, players: int, seats: Ints) -> None:
    for row in rows:
        keys[row] = branch(keys[row], 0)
        seats[row] = below(keys[row], players)


@kernel
def _book(
    ledger: Ledger, rows: Ints, states: Ints, rewards: Floats, is_over: Flags, is_cut_off: Flags
) -> None:
    for entry, row in enumerate(rows):
        book(ledger, row, states[row], rewards[entry], is_over[entry], is_cut_off[entry])
