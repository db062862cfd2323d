"""Fortify as a `Game`: its options, and its moves in words."""

import hashlib
import itertools
import json
import math
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.envs.core.hooks import FileOption, Hooks
from dicefort.envs.core.state import Event, State
from dicefort.envs.engine.bits import words_for
from dicefort.envs.engine.rules import FACES, LEGAL_AT, MOVER, PLAYERS, SIDES
from dicefort.envs.fortify import positions
from dicefort.envs.fortify.boards import (
    DEFAULT_BOARD,
    Board,
    BoardSource,
    BoardsSource,
    board_option,
    builtin_names,
    load_board,
    load_boards,
    preview,
)
from dicefort.envs.fortify.boards.sources import read_upload
from dicefort.envs.fortify.layout import (
    BOARDS,
    COUNTERS,
    DESTROYED,
    NEVER,
    NODE_SETS,
    NODE_WORDS,
    PLACING,
    ROLL,
    SUDDEN_DEATH,
    board_start,
    moves_leave_ruins,
)
from dicefort.envs.fortify.observation import added_sections, sections
from dicefort.envs.fortify.paths import UNREACHED, trace_path, walk_origins
from dicefort.envs.fortify.rules import RULES
from dicefort.envs.fortify.tables import board_config, many_boards_config
from dicefort.envs.fortify.walks import scratch_size
from dicefort.support.arrays import Ints
from dicefort.support.checks import whole_number
from dicefort.support.errors import InputError

MAX_SUDDEN_DEATH = 1_000_000


class NoBoardError(InputError, AttributeError):
    """`hasattr` and `inspect` expect Python's own error."""


class Fortify(Game):
    """Fortify, in which players walk a graph by the roll of a die, and block each other with forts.

    Make one with `make_game("fortify", ...)`, which takes these options:

    - `num_players` is from 2 to 6.
    - `teams` is 2 for four or six players, or 3 for six. By default, each player is alone.
    - `board` is a built-in board's name, a file, a networkx graph, a `Board`, or a dict such as
      `{"edges": [["a", "b"], ...]}`. The default is "marches".
    - `boards`, in place of `board`, is a list of boards or a folder of them. Each game is played on
      one, drawn by chance.
    - `sudden_death` is a number of turns. After that many, each move leaves a ruin where it began.
      Nobody may enter a ruin, so games end.

    The attribute `boards` is a tuple of all its `Board`s. `num_nodes` counts the nodes of the
    largest, to which actions and observations are padded. With N nodes, action `i` goes to node
    `i`, action `N + i` neutralises the fort on node `i`, and action `2 * N` fortifies.
    """

    name = "fortify"
    rules = RULES
    hooks = Hooks(
        heuristic="dicefort.envs.fortify.heuristic:HEURISTIC",
        features="dicefort.envs.fortify.features:features",
        graph="dicefort.envs.fortify.graph_layout:as_graph",
        pretrained="dicefort.agents.pretrained.fortify:network_name",
        training_variant="dicefort.envs.fortify.variants:training_variant",
        horizon="dicefort.envs.fortify.variants:horizon",
        solver="dicefort.agents.solvers.fortify.solution:FortifySolution",
        picture="dicefort.envs.fortify.picture:fortify_scene",
        words="dicefort.envs.fortify.words:WORDS",
        help="dicefort.envs.fortify.words:HELP",
        table="dicefort.envs.fortify.table_view:VIEW",
        variants="dicefort.envs.fortify.variants:VARIANTS",
        file_options={"board": FileOption(builtin_names, read_upload, preview, plural="boards")},
        openspiel={"players": 2, "teams": 0, "board": "", "boards": "", "sudden_death": NEVER},
    )
    # Two players on one board of up to 64 nodes: a counter and one word of forts for each.
    usual_config: ClassVar = {
        PLAYERS: 2,
        SIDES: 2,
        NODE_WORDS: 1,
        NODE_SETS: 2,
        LEGAL_AT: COUNTERS + 4,
        SUDDEN_DEATH: NEVER,
        BOARDS: 0,
    }

    def __init__(
        self,
        num_players: int = 2,
        teams: int | None = None,
        board: BoardSource | None = None,
        *,
        boards: BoardsSource | None = None,
        sudden_death: int | None = None,
    ) -> None:
        players = whole_number("num_players", num_players, 2, 6)
        self.teams = None if teams is None else whole_number("teams", teams, 2, 3)
        if self.teams and (players % self.teams or players == self.teams):
            raise InputError(
                f"{players} players cannot form {self.teams} equal teams of two or more: "
                "teams=2 needs 4 or 6 players, and teams=3 needs 6"
            )
        if sudden_death is not None:
            sudden_death = whole_number("sudden_death", sudden_death, 0, MAX_SUDDEN_DEATH)
        self.sudden_death, self.draws_board = sudden_death, boards is not None
        self.boards = _boards_for(players, board, boards)
        self.most_faces = max(FACES, len(self.boards))
        self.num_nodes = nodes = max(len(each.nodes) for each in self.boards)
        sides, words, has_ruins = self.teams or players, words_for(nodes), sudden_death is not None
        sets = sides + has_ruins
        usual_size = sections(players, sides, nodes)[-1]
        super().__init__(
            options={"num_players": players, "teams": self.teams} | self._other_options(),
            num_players=players,
            num_sides=sides,
            num_actions=2 * nodes + 1,
            observation_size=added_sections(usual_size, nodes, has_ruins, self.draws_board)[-1],
            state_fields=COUNTERS + players + sets * words + has_ruins + self.draws_board,
            config_fields=[nodes, words, sets, NEVER if sudden_death is None else sudden_death],
            scratch_size=scratch_size(nodes, words),
        )
        if self.draws_board:
            self.config = many_boards_config(self.config, self.boards)
        else:
            self.config = board_config(self.config, self.board)

    def _other_options(self) -> dict[str, Any]:
        """What is off is left out, since stored files and caches are keyed by the options."""
        stored = [board_option(board) for board in self.boards]
        options: dict[str, Any] = {"boards": stored} if self.draws_board else {"board": stored[0]}
        if self.sudden_death is not None:
            options["sudden_death"] = self.sudden_death
        return options

    def differs_only_in_house_rules(self, other: Game) -> bool:
        return isinstance(other, Fortify) and self._setting == other._setting

    # Boards.

    @cached_property
    def board(self) -> Board:
        """The game's one `Board`. In a game made with `boards`, use `State.board` instead."""
        if self.draws_board:
            raise NoBoardError(
                f"{self} draws its board at each start: use state.board or game.boards, "
                "or give board in place of boards"
            )
        return self.boards[0]

    def require_one_board(self, purpose: str) -> None:
        """Raise an `InputError` if the game draws its board, since `purpose` needs just one."""
        if self.draws_board:
            raise InputError(
                f"{purpose} needs a game of one board, but {self} draws its board at each start: "
                "give board in place of boards"
            )

    def board_of(self, array: Ints) -> Board:
        return self.boards[positions.board_index(self.config, array) or 0]

    # Positions and words.

    def describe(self, action: int) -> str:
        """Return `action` in words, such as "go to Gate".

        A game of many boards gives the node's number. `State.describe` gives its name.
        """
        return self._in_words(action, () if self.draws_board else self.board.nodes)

    def describe_in(self, array: Ints, action: int) -> str:
        if not self.draws_board:
            return self.describe(action)
        return self._in_words(action, self.board_of(array).nodes)

    def _in_words(self, action: int, names: tuple[str, ...]) -> str:
        kind, node = divmod(self.check_action(action), self.num_nodes)
        name = names[node] if node < len(names) else f"node number {node}"
        return (f"go to {name}", f"neutralise {name}", "fortify")[kind]

    def write_position(self, array: Ints) -> dict[str, Any]:
        return positions.write_position(self.config, self.boards, array)

    def read_position(self, position: object, array: Ints) -> None:
        positions.read_position(self.config, self.boards, position, array, self.new_scratch())

    def openings(self) -> list[tuple[float, State]]:
        """Return every possible first decision, as a list of (probability, `State`)."""
        dice = [self.num_players, *[len(self.boards)] * self.draws_board]
        rolls = itertools.product(*(range(1, faces + 1) for faces in dice))
        return [(1 / math.prod(dice), self.open(faces).state) for faces in rolls]

    def narrate_move(self, before: Ints, action: int, after: Ints) -> list[Event]:
        seat, names = int(before[MOVER]), self.board_of(before).nodes
        kind, node = divmod(action, self.num_nodes)
        name = names[before[COUNTERS + seat] if kind == 2 else node]
        if before[PLACING]:
            return [Event("place", seat, f"Player {seat} places on {name}.", {"node": name})]
        if kind == 0:
            events = self._narrate_walk(before, node)
        elif kind == 1:
            text = f"Player {seat} neutralises the fort on {name}."
            events = [Event("neutralise", seat, text, {"node": name})]
        else:
            events = [Event("fortify", seat, f"Player {seat} fortifies {name}.", {"node": name})]
        if moves_leave_ruins(self.config, after) and not moves_leave_ruins(self.config, before):
            text = f"Player {seat}'s turn was the last before sudden death: moves now leave ruins."
            events.append(Event("sudden_death", seat, text))
        return events

    def _narrate_walk(self, before: Ints, node: int) -> list[Event]:
        seat, names = int(before[MOVER]), self.board_of(before).nodes
        config = self.config[board_start(self.config, before) :]
        origins = walk_origins(config, before, before[ROLL], self.new_scratch())
        path = [names[step] for step in trace_path(config, origins, node)]
        start, name = path[0], path[-1]
        way = f"round a loop, back to {name}" if start == name else f"from {start} to {name}"
        events = [Event("move", seat, f"Player {seat} moves {way}.", {"node": name, "path": path})]
        if moves_leave_ruins(config, before):
            events.append(
                Event("ruin", seat, f"Player {seat} leaves a ruin on {start}.", {"node": start})
            )
        return events

    def narrate_die(self, before: Ints, face: int, after: Ints) -> list[Event]:
        if before[PLACING]:
            return self._narrate_opening(after)
        seat = int(before[MOVER])
        events = super().narrate_die(before, face, after)
        if after[COUNTERS + seat] == DESTROYED:
            cause, reason = self._why_destroyed(before, face)
            text = f"Player {seat} is destroyed: {reason}."
            events.append(Event("destroyed", seat, text, {"cause": cause, "roll": face}))
        return events

    def _narrate_opening(self, after: Ints) -> list[Event]:
        first, index = int(after[MOVER]), positions.board_index(self.config, after)
        if index is None:
            return []
        events = [Event("start", first, f"Player {first} wins the roll and places first.")]
        if self.draws_board:
            name = self.boards[index].name
            text = f"Board {index} is drawn: {name}."
            events.insert(0, Event("board", first, text, {"board": index, "name": name}))
        return events

    def _why_destroyed(self, before: Ints, face: int) -> tuple[str, str]:
        config = self.config[board_start(self.config, before) :]
        origins = walk_origins(config, before, face, self.new_scratch())
        ends = np.flatnonzero(origins[-1] != UNREACHED).tolist()
        walk = f"walk of {_counted(face, 'line')}"
        start = before[COUNTERS + before[MOVER]]
        if not ends:
            return "blocked", f"no {walk} is open"
        if start not in ends:
            return "teammate", f"every {walk} ends on a teammate"
        others = " or on a teammate" * (len(ends) > 1)
        return "ruin", f"every {walk} ends on the ruin that it would leave{others}"

    @cached_property
    def _setting(self) -> list[object]:
        """A board's name and drawing do not matter: only its nodes and lines."""
        digests = " ".join(board.digest for board in self.boards)
        if self.draws_board:
            digests = f"boards {hashlib.sha256(digests.encode()).hexdigest()[:16]}"
        return [self.name, self.num_players, self.teams, digests]

    @cached_property
    def name_and_options(self) -> str:
        rule = [] if self.sudden_death is None else [self.sudden_death]
        return json.dumps([*self._setting, *rule])

    def __str__(self) -> str:
        teams = f" in {self.teams} teams" if self.teams else ""
        where = f"board {self.boards[0].name}"
        if self.draws_board:
            where = _counted(len(self.boards), "board")
        if self.sudden_death is not None:
            where += f", sudden death after {_counted(self.sudden_death, 'turn')}"
        return f"fortify ({self.num_players} players{teams}, {where})"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _boards_for(
    players: int, board: BoardSource | None, boards: BoardsSource | None
) -> tuple[Board, ...]:
    if boards is None:
        loaded: tuple[Board, ...] = (load_board(DEFAULT_BOARD if board is None else board),)
    elif board is None:
        loaded = load_boards(boards)
    else:
        raise InputError("give board or boards, not both")
    for index, each in enumerate(loaded):
        if players > len(each.nodes):
            which = "the board" if boards is None else f"board {index} ({each.name})"
            raise InputError(
                f"{players} players need {players} nodes, but {which} has {len(each.nodes)}"
            )
    return loaded
