"""Fortress as a `Game`: its options, and its moves in words."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from dicefort.envs.core.game import Game
from dicefort.envs.core.hooks import Hooks
from dicefort.envs.core.state import Event, State
from dicefort.envs.engine.rules import (
    ACTIONS,
    DIE,
    FACES,
    LEGAL_AT,
    LEGAL_WORDS,
    MOVER,
    OBSERVATION_SIZE,
    OUT,
    PLAYERS,
    right_of,
)
from dicefort.envs.fortress import loaded, positions
from dicefort.envs.fortress.hands import EMPTY_HAND, unpack
from dicefort.envs.fortress.layout import (
    DICE_EACH,
    LOADED,
    NUM_ACTIONS,
    WALL,
    monsters_at,
    seats_end,
    split_action,
    wall_at,
)
from dicefort.envs.fortress.observation import SEAT_SIZE
from dicefort.envs.fortress.rules import RULES, next_roller
from dicefort.envs.fortress.weights import check_weights, thresholds
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.checks import true_or_false, whole_number
from dicefort.support.errors import InputError

MAX_STAKE_UNIT = 10**9


class Fortress(Game):
    """Fortress, in which players attack each other's walls of dice with monsters of dice.

    Make one with `make_game("fortress", ...)`, which takes these options:

    - `num_players` is from 2 to 6.
    - `gambling` plays for money, so that rewards vary in size.
    - `stake_unit` is the coins staked for each pip. It changes only how finely the pot divides.
    - `dice_weights` loads the dice. It has a row for each player, with the relative chances of the
      faces 1 to 6 on the dice that they bring.
    - `bag` mixes all the players' loaded dice. With False, players keep their own.
    """

    name = "fortress"
    rules = RULES
    hooks = Hooks(
        heuristic="dicefort.envs.fortress.heuristic:HEURISTIC",
        features="dicefort.envs.fortress.features:features",
        pretrained="dicefort.agents.pretrained.fortress:network_name",
        solver="dicefort.agents.solvers.fortress.solution:FortressSolution",
        picture="dicefort.envs.fortress.picture:fortress_scene",
        words="dicefort.envs.fortress.words:WORDS",
        help="dicefort.envs.fortress.words:HELP",
        table="dicefort.envs.fortress.table_view:VIEW",
        variants={
            "fortress": {},
            "fortress-3p": {"num_players": 3},
            "fortress-money": {"gambling": True},
            "fortress-3p-money": {"num_players": 3, "gambling": True},
            "fortress-loaded": {"dice_weights": [[1, 1, 1, 1, 1, 5], [5, 1, 1, 1, 1, 1]]},
        },
        openspiel={"players": 2, "gambling": False, "stake_unit": 1},
    )
    usual_config: ClassVar = {
        PLAYERS: 2,
        LOADED: 0,
        LEGAL_AT: seats_end(2),
        LEGAL_WORDS: 2,
        ACTIONS: NUM_ACTIONS,
        OBSERVATION_SIZE: 2 * SEAT_SIZE,
    }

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
        state_fields = seats_end(players)
        biases: list[int] = []
        weights = None if dice_weights is None else check_weights(dice_weights, players, self.bag)
        if weights is not None and np.ptp(weights, axis=1).any():
            self.fair_dice = False
            options |= {"dice_weights": weights.tolist(), "bag": self.bag}
            biases = thresholds(weights)
            state_fields += players * DICE_EACH * loaded.FIELDS_PER_DIE
            self.hidden_fields = slice(seats_end(players), state_fields)
        super().__init__(
            options=options,
            num_players=players,
            num_actions=NUM_ACTIONS,
            observation_size=players * SEAT_SIZE,
            state_fields=state_fields,
            config_fields=[
                self.stake_unit if self.gambling else 0,
                not self.fair_dice,
                self.bag,
                *biases,
            ],
        )

    def describe(self, action: int) -> str:
        monster, kind, face = split_action(self.check_action(action))
        return f"monster {monster} {'attacks wall' if kind == WALL else 'fights monster'} {face}"

    def write_position(self, array: Ints) -> dict[str, Any]:
        return positions.write_position(self.config, array)

    def read_position(self, position: object, array: Ints) -> None:
        positions.read_position(self.config, position, array)

    def deal(self, states: Ints, keys: Ints) -> None:
        positions.deal_loaded_dice(self.config, states, keys)

    def openings(self) -> list[tuple[float, State]]:
        chances, states = self.opening_arrays()
        return [(p, State(self, array)) for p, array in zip(chances.tolist(), states, strict=True)]

    def opening_arrays(self) -> tuple[Doubles, Ints]:
        self.require_fair_dice("listing openings")
        if self.num_players > 2:
            raise InputError(f"{self} has many millions of openings: too many to list")
        chances, states = positions.two_player_openings(self.config, self.state_size)
        return chances, self.seal(states)

    def narrate_move(self, before: Ints, action: int, after: Ints) -> list[Event]:
        monster, kind, face = split_action(action)
        seat = int(before[MOVER])
        target = right_of(self.config, seat)
        details = {"monster": monster, "target_seat": target, "target": face}
        if kind != WALL:
            text = f"Player {seat}'s monster {monster} fights player {target}'s monster {face}"
            if monster != face and (higher := max(monster, face)) < FACES:
                text += f": the {higher} grows to {higher + 1}"
            return [Event("fight", seat, f"{text}.", details)]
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
        walls = [sum(unpack(after[wall_at(each)])) for each in range(self.num_players)]
        reason = f"the lowest wall: {walls[first]}"
        if walls.count(walls[first]) > 1:
            monsters = sum(unpack(after[monsters_at(first)]))
            reason = f"the lowest monsters ({monsters}) of those whose walls tie at {walls[first]}"
        return [Event("start", first, f"Player {first} starts, with {reason}.")]

    def __str__(self) -> str:
        money = ", for money" if self.gambling else ""
        dice = "" if self.fair_dice else ", loaded dice"
        return f"fortress ({self.num_players} players{money}{dice})"
