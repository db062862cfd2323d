"""Fortify as a `Game`: its options, and its moves in words."""

import itertools
import json
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.envs.core.hooks import FileOption, Hooks
from dicefort.envs.core.state import Event
from dicefort.envs.engine.bits import WORD_BITS, words_for
from dicefort.envs.engine.rules import LEGAL_AT, MOVER, PLAYERS, SIDES
from dicefort.envs.fortify import positions
from dicefort.envs.fortify.boards import (
    DEFAULT_BOARD,
    Board,
    BoardSource,
    board_option,
    builtin_names,
    load_board,
    preview,
)
from dicefort.envs.fortify.boards.sources import read_upload
from dicefort.envs.fortify.layout import (
    COUNTERS,
    DESTROYED,
    NEIGHBOUR_STARTS,
    NODE_WORDS,
    PLACING,
    ROLL,
)
from dicefort.envs.fortify.observation import sections
from dicefort.envs.fortify.paths import UNREACHED, trace_path, walk_origins
from dicefort.envs.fortify.rules import RULES
from dicefort.envs.fortify.walks import scratch_size
from dicefort.support.arrays import Ints
from dicefort.support.checks import whole_number
from dicefort.support.errors import InputError


class Fortify(Game):
    name = "fortify"
    rules = RULES
    hooks = Hooks(
        heuristic="dicefort.envs.fortify.heuristic:HEURISTIC",
        features="dicefort.envs.fortify.features:features",
        pretrained="dicefort.agents.pretrained.fortify:PRETRAINED",
        training_variant="dicefort.envs.fortify.variants:training_variant",
        solver="dicefort.agents.solvers.fortify.solution:FortifySolution",
        picture="dicefort.envs.fortify.picture:fortify_scene",
        words="dicefort.envs.fortify.words:WORDS",
        help="dicefort.envs.fortify.words:HELP",
        table="dicefort.envs.fortify.table_view:VIEW",
        variants="dicefort.envs.fortify.variants:VARIANTS",
        file_options={"board": FileOption(builtin_names, read_upload, preview)},
        openspiel={"players": 2, "teams": 0, "board": ""},
    )
    # Two players on up to 64 nodes: a counter and one word of forts for each.
    usual_config: ClassVar = {PLAYERS: 2, SIDES: 2, NODE_WORDS: 1, LEGAL_AT: COUNTERS + 4}

    def __init__(
        self, num_players: int = 2, teams: int | None = None, board: BoardSource = DEFAULT_BOARD
    ) -> None:
        players = whole_number("num_players", num_players, 2, 6)
        self.teams = None if teams is None else whole_number("teams", teams, 2, 3)
        if self.teams and (players % self.teams or players == self.teams):
            raise InputError(
                f"{players} players cannot form {self.teams} equal teams of two or more: "
                "teams=2 needs 4 or 6 players, and teams=3 needs 6"
            )
        self.board = load_board(board)
        nodes, sides = len(self.board.nodes), self.teams or players
        if players > nodes:
            raise InputError(f"{players} players need {players} nodes, but the board has {nodes}")
        super().__init__(
            options={
                "num_players": players,
                "teams": self.teams,
                "board": board_option(self.board),
            },
            num_players=players,
            num_sides=sides,
            num_actions=2 * nodes + 1,
            observation_size=sections(players, sides, nodes)[-1],
            state_fields=COUNTERS + players + sides * words_for(nodes),
            config_fields=[nodes, words_for(nodes), *_neighbour_table(self.board)],
            scratch_size=scratch_size(nodes, words_for(nodes)),
        )

    def describe(self, action: int) -> str:
        kind, node = divmod(self.check_action(action), len(self.board.nodes))
        name = self.board.nodes[node]
        return (f"go to {name}", f"neutralise {name}", "fortify")[kind]

    def write_position(self, array: Ints) -> dict[str, Any]:
        return positions.write_position(self.config, self.board, array)

    def read_position(self, position: object, array: Ints) -> None:
        positions.read_position(self.config, self.board, position, array, self.new_scratch())

    def narrate_move(self, before: Ints, action: int, after: Ints) -> list[Event]:
        seat, names = int(before[MOVER]), self.board.nodes
        kind, node = divmod(action, len(names))
        name = names[node]
        if before[PLACING]:
            return [Event("place", seat, f"Player {seat} places on {name}.", {"node": name})]
        if kind == 0:
            origins = walk_origins(self.config, before, before[ROLL], self.new_scratch())
            path = [names[step] for step in trace_path(self.config, origins, node)]
            way = (
                f"round a loop, back to {name}" if path[0] == name else f"from {path[0]} to {name}"
            )
            text = f"Player {seat} moves {way}."
            return [Event("move", seat, text, {"node": name, "path": path})]
        if kind == 1:
            text = f"Player {seat} neutralises the fort on {name}."
            return [Event("neutralise", seat, text, {"node": name})]
        name = names[before[COUNTERS + seat]]
        return [Event("fortify", seat, f"Player {seat} fortifies {name}.", {"node": name})]

    def narrate_die(self, before: Ints, face: int, after: Ints) -> list[Event]:
        if before[PLACING]:
            first = int(after[MOVER])
            return [Event("start", first, f"Player {first} wins the roll and places first.")]
        seat = int(before[MOVER])
        events = super().narrate_die(before, face, after)
        if after[COUNTERS + seat] == DESTROYED:
            walk = f"walk of {face} line{'s' * (face > 1)}"
            if (walk_origins(self.config, before, face, self.new_scratch())[-1] != UNREACHED).any():
                cause, reason = "teammate", f"every {walk} ends on a teammate"
            else:
                cause, reason = "blocked", f"no {walk} is open"
            text = f"Player {seat} is destroyed: {reason}."
            events.append(Event("destroyed", seat, text, {"cause": cause, "roll": face}))
        return events

    @cached_property
    def name_and_options(self) -> str:
        """A board's name and drawing do not matter: only its nodes and lines."""
        return json.dumps([self.name, self.num_players, self.teams, self.board.digest])

    def __str__(self) -> str:
        teams = f" in {self.teams} teams" if self.teams else ""
        return f"fortify ({self.num_players} players{teams}, board {self.board.name})"


def _neighbour_table(board: Board) -> list[int]:
    """What `neighbour_slots` and `neighbour_word` read."""
    first = NEIGHBOUR_STARTS + len(board.nodes) + 1
    starts = itertools.accumulate(map(len, board.neighbours), initial=first)
    joined = np.zeros((len(board.nodes), words_for(len(board.nodes)) * WORD_BITS), np.bool_)
    for node, neighbours in enumerate(board.neighbours):
        joined[node, neighbours] = True
    sets = np.packbits(joined, axis=1, bitorder="little").view("<i8").T
    return [*starts, *itertools.chain.from_iterable(board.neighbours), *sets.ravel().tolist()]
