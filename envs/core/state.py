"""One position of a game: immutable, hashable, and free of any dice still to come."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dicefort.envs.core.tree import afterstates, roll_every_way
from dicefort.envs.core.words import text
from dicefort.envs.engine.dice import KEY_BITS, draw_keys
from dicefort.envs.engine.rules import DIE, MOVER, NOBODY, OUT
from dicefort.support.arrays import Floats, Ints, Masks, as_array
from dicefort.support.checks import IllegalActionError, list_of, whole_number
from dicefort.support.errors import InputError

if TYPE_CHECKING:
    from dicefort.envs.core.game import Game

Rows: TypeAlias = "Ints | Sequence[State]"
"""Many states: the rows of an array, as a batch or a simulator gives them, or `State`s."""


@dataclass(frozen=True)
class Event:
    """Something that happened in a game, such as a move or a roll.

    `kind` names it in a word, such as "roll". `seat` is the player that it concerns, `text` tells
    it in a sentence, and `details` is a dict of JSON values.
    """

    kind: str
    seat: int
    text: str
    details: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.text


class Transition(NamedTuple):
    """The result of an opening or a move.

    `state` is the next decision or the ending. `events` lists what happened, and `dice` the faces
    in the order that they fell.
    """

    state: State
    events: list[Event]
    dice: list[int]


class State:
    """One moment of a game: a decision that a player must make, or an ending.

    Get one from `Game.new_state` or `Game.from_position`. `State(game, array)` makes one from a
    `Game` and a single state row, such as `batch.states[0]`.

    States are immutable and hashable. They are equal when they look the same to the players,
    wherever loaded dice lie.
    """

    __slots__ = ("_bytes", "_game")

    def __init__(self, game: Game, array: ArrayLike) -> None:
        if (row := as_array("a state", array)).ndim != 1:
            raise InputError(f"a state is one row, such as states[0], not shape {row.shape}")
        self._game = game
        self._bytes = game.as_rows(row[None]).tobytes()

    @property
    def game(self) -> Game:
        """The `Game` that this is a state of."""
        return self._game

    @property
    def array(self) -> Ints:
        """This state's row, as a read-only int64 array."""
        return np.frombuffer(self._bytes, np.int64)

    @property
    def to_move(self) -> int | None:
        """The seat that must decide, or None once the game is over."""
        mover = int(self.array[MOVER])
        return None if mover == NOBODY else mover

    @property
    def is_over(self) -> bool:
        """Whether the game has ended."""
        return self.to_move is None

    @property
    def board(self) -> Any:
        """The board that this state is on, in a game that has one."""
        return self.game.board_of(self.array)

    def describe(self, action: int) -> str:
        """Return `action` in words. In Fortify, they use the names on this state's board."""
        return self.game.describe_in(self.array, action)

    def has_lost(self, seat: int) -> bool:
        """Return whether the whole side of `seat` is out of the game."""
        return bool(self.array[OUT] >> self.game.check_seat(seat) & 1)

    def position(self) -> dict[str, Any]:
        """Return this state as a dict of JSON values, which `Game.from_position` reads."""
        return self.game.write_position(self.array)

    def mask(self) -> Masks:
        """Return an int8 array of shape (num_actions,), with 1 for each legal action."""
        mask: Masks = self.game.masks(self.array[None])[0]
        return mask

    def legal_actions(self) -> list[int]:
        """Return the legal actions in ascending order. A finished game has none."""
        actions: list[int] = self.mask().nonzero()[0].tolist()
        return actions

    def observe(self, seat: int) -> dict[str, Any]:
        """Return what `seat` sees, as a dict with an "observation" and an "action_mask".

        The first is float32, of shape (observation_size,). The second is as `mask` gives it, or all
        zeros if another seat is to move.
        """
        seat = self.game.check_seat(seat)
        observation: Floats = self.game.observations(self.array[None], np.array([seat]))[0]
        mask = self.mask() if seat == self.to_move else np.zeros(self.game.num_actions, np.int8)
        return {"observation": observation, "action_mask": mask}

    def returns(self) -> list[float]:
        """Return a list of each seat's reward so far."""
        returns: list[float] = self.game.returns(self.array[None])[0].tolist()
        return returns

    def step(self, action: int, rng: np.random.Generator) -> tuple[State, list[Event]]:
        """Play the legal `action`, and roll the dice that follow with the NumPy generator `rng`.

        Return the next decision or the ending, and a list of the `Event`s on the way. This state is
        not changed.
        """
        action = self._check_legal(action)
        state, events, _ = self.advance(action, int(draw_keys(rng, 1)[0]))
        return state, events

    def advance(self, action: int, dice: int | Sequence[int]) -> Transition:
        """Play the legal `action` with the given `dice`, and return the `Transition`.

        `dice` is a list of the faces that fall, or an integer key that fixes them, such as
        `Batch.dice_key` gives.
        """
        action = self._check_legal(action)
        game, array = self.game, self.array.copy()
        game.kernels.play(game.config, array, action, key_of(dice) or 0)
        return settle(game, game.seal(array), dice, game.narrate_move(self.array, action, array))

    def outcomes(self, action: int) -> list[tuple[float, State]]:
        """Return all that the legal `action` can lead to, as a list of (probability, `State`).

        Each is a different decision or ending. This is refused for loaded dice.
        """
        self.game.require_fair_dice("listing outcomes")
        actions = np.array([self._check_legal(action)])
        return distinct_outcomes(self.game, afterstates(self.game, self.array[None], actions)[0])

    def _check_legal(self, action: int) -> int:
        action = self.game.check_action(action)
        if self.is_over:
            raise IllegalActionError("the game is over, so no action is legal")
        if not self.mask()[action]:
            raise IllegalActionError(self.game.why_illegal(self.array, action))
        return action

    @property
    def _seen(self) -> bytes:
        hidden = self._game.hidden_fields
        return self._bytes if hidden is None else np.delete(self.array[:-1], hidden).tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._seen == other._seen and self.game == other.game

    def __hash__(self) -> int:
        return hash(self._seen)

    def __reduce__(self) -> tuple[Any, ...]:
        return State, (self.game, self.array)

    def __repr__(self) -> str:
        return f"State({self.game.name}, {self.position()})"

    def __str__(self) -> str:
        return text(self)

    def _repr_svg_(self) -> str:
        """What a notebook shows. Drawing builds on this module, so it is found by name."""
        return str(resolve_name("dicefort.envs.drawing:svg")(self))


def key_of(dice: int | Sequence[int]) -> int | None:
    """The key that `dice` is; None if it lists faces."""
    if isinstance(dice, int | np.integer):
        return whole_number("a dice key", dice, 0, (1 << KEY_BITS) - 1)
    return None


def settle(game: Game, array: Ints, dice: int | Sequence[int], events: list[Event]) -> Transition:
    """Land dice on `array` until it is at a decision or over, adding to `events`."""
    faces: list[int] = []
    scratch = game.new_scratch()
    key = key_of(dice)
    given = list_of("the dice", dice) if key is None else ()
    while array[DIE]:
        if key is not None:
            face = game.kernels.draw(game.config, array, key, len(faces))
        elif len(faces) < len(given):
            face = whole_number("a die", given[len(faces)], 1, int(array[DIE]))
        else:
            raise InputError(f"more dice are rolled here than the {len(given)} given")
        before = array.copy()
        game.kernels.land(game.config, array, face, scratch)
        events += game.narrate_die(before, face, game.seal(array))
        faces.append(face)
    if len(given) > len(faces):
        raise InputError(f"{len(given)} dice are given, but {len(faces)} are rolled here")
    return Transition(State(game, game.seal(array)), events, faces)


def distinct_outcomes(game: Game, rolling: Ints) -> list[tuple[float, State]]:
    outcomes = roll_every_way(game, rolling[None])
    chances: defaultdict[int, float] = defaultdict(float)
    for child, chance in zip(outcomes.children.tolist(), outcomes.chances.tolist(), strict=True):
        chances[child] += chance
    return [(chance, State(game, outcomes.states[child])) for child, chance in chances.items()]
