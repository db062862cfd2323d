"""Fortress as a `Game`: its options, and its moves in words."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dicefort.envs.arrays import Doubles, Ints
from dicefort.envs.checks import true_or_false, whole_number
from dicefort.envs.engine.rules import DIE, FACES, MOVER, OUT, right_of
from dicefort.envs.fortress import loaded, positions
from dicefort.envs.fortress.hands import EMPTY_HAND, unpack
from dicefort.envs.fortress.layout import (
    DICE_EACH,
    NUM_ACTIONS,
    WALL,
    monsters_at,
    seats_end,
    split_action,
    wall_at,
)
from dicefort.envs.fortress.observation import SEAT_SIZE
from dicefort.envs.fortress.rules import RULES, next_roller
from dicefort.envs.game import Game
from dicefort.envs.state import Event, State

MAX_STAKE_UNIT = 10**9
_LEAST_VARIETY = 1e-3


class Fortress(Game):
    name = "fortress"
    rules = RULES

    def __init__(
        self,
        num_players: int = 2,
        gambling: bool = False,
        stake_unit: int = 1,
        dice_weights: ArrayLike | None = None,
        bag: bool = True,
    ) -> None:
        players = whole_number("num_players", num_players, 2, 6)
        self.gambling = true_or_false("gambling", gambling)
        self.stake_unit = whole_number("stake_unit", stake_unit, 1, MAX_STAKE_UNIT)
        self.bag = true_or_false("bag", bag)
        options: dict[str, Any] = {"num_players": players, "gambling": self.gambling}
        if self.gambling:
            options["stake_unit"] = self.stake_unit
        thresholds: list[int] = []
        weights = None if dice_weights is None else _check_weights(dice_weights, players)
        if weights is not None and np.ptp(weights, axis=1).any():
            self.fair_dice = False
            options |= {"dice_weights": weights.tolist(), "bag": self.bag}
            cumulative = weights.cumsum(axis=1)
            shares = cumulative / cumulative[:, -1:]
            thresholds = (shares * 2**loaded.THRESHOLD_BITS).astype(np.int64).ravel().tolist()
        hidden_fields = 0 if self.fair_dice else players * DICE_EACH * loaded.FIELDS_PER_DIE
        super().__init__(
            options=options,
            num_players=players,
            num_actions=NUM_ACTIONS,
            observation_size=players * SEAT_SIZE,
            state_fields=seats_end(players) + hidden_fields,
            config_fields=[
                self.stake_unit if self.gambling else 0,
                not self.fair_dice,
                self.bag,
                *thresholds,
            ],
        )

    def describe(self, action: int) -> str:
        monster, kind, face = split_action(self.check_action(action))
        return f"monster {monster} {'attacks wall' if kind == WALL else 'fights monster'} {face}"

    def write_position(self, array: Ints) -> dict[str, Any]:
        return positions.write_position(self.config, array)

    def read_position(self, position: object, array: Ints) -> None:
        positions.read_position(self.config, position, array)

    def openings(self) -> list[tuple[float, State]]:
        chances, states = self.opening_arrays()
        return [(p, State(self, array)) for p, array in zip(chances.tolist(), states, strict=True)]

    def opening_arrays(self) -> tuple[Doubles, Ints]:
        """`openings`, as an array of probabilities and one of states."""
        self.require_fair_dice("listing openings")
        if self.num_players > 2:
            raise ValueError(f"{self} has many millions of openings: too many to list")
        return positions.two_player_openings(self.config, self.state_size)

    def narrate_move(self, before: Ints, action: int, after: Ints) -> list[Event]:
        monster, kind, face = split_action(action)
        seat = int(before[MOVER])
        target = right_of(self.config, seat)
        details = {"monster": monster, "target_seat": target, "target": face}
        if kind != WALL:
            text = f"Player {seat}'s monster {monster} fights player {target}'s monster {face}."
            return [Event("fight", seat, text, details)]
        text = f"Player {seat}'s monster {monster} breaks player {target}'s wall die {face}."
        events = [Event("attack", seat, text, details)]
        if after[OUT]:
            text = f"Player {target} is destroyed: their last wall die is gone."
            events.append(Event("destroyed", target, text, {"cause": "last_wall"}))
        return events

    def narrate_die(self, before: Ints, face: int, after: Ints) -> list[Event]:
        seat = int(next_roller(self.config, before))
        if before[wall_at(seat)] != EMPTY_HAND:
            text = f"Player {seat} re-rolls their monster: a {face}."
            return [Event("roll", seat, text, {"face": face})]
        if after[DIE]:
            tied = after[monsters_at(seat)] == EMPTY_HAND
            return [Event("tie", seat, "The start is tied: everyone rolls again.")] if tied else []
        first = int(after[MOVER])
        text = f"Player {first} starts, with the lowest wall: {sum(unpack(after[wall_at(first)]))}."
        return [Event("start", first, text)]

    def __str__(self) -> str:
        money = ", for money" if self.gambling else ""
        dice = "" if self.fair_dice else ", loaded dice"
        return f"fortress ({self.num_players} players{money}{dice})"


def _check_weights(dice_weights: ArrayLike, players: int) -> Doubles:
    shape = f"{players} rows (players) of {FACES} numbers (faces)"
    try:
        weights = np.array(dice_weights, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"dice_weights must be {shape}") from None
    if weights.shape != (players, FACES):
        raise ValueError(f"dice_weights must be {shape}, not of shape {weights.shape}")
    totals = weights.sum(axis=1, keepdims=True)
    if not (np.isfinite(totals).all() and (weights >= 0).all() and (totals > 0).all()):
        raise ValueError("dice_weights must be finite and not negative, and no row all zero")
    chances = weights / totals
    usual_faces = chances.argmax(axis=1)
    # Dice that never vary could tie for the start for ever.
    fixed = usual_faces[chances.max(axis=1) > 1 - _LEAST_VARIETY]
    if len(fixed) > 1:
        lowest_possible = (chances >= _LEAST_VARIETY / FACES).argmax(axis=1)
        if (fixed == lowest_possible.min()).sum() > 1:
            raise ValueError(
                "dice_weights would tie the opening roll for ever: two players' dice nearly "
                f"always show {lowest_possible.min() + 1}, and no die rolls lower"
            )
    return weights
