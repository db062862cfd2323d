"""The tables that a server holds, and the limits on them."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from dicefort.envs.core.game import Game
from dicefort.envs.core.replay import Replay
from dicefort.play.names import MAX_PLAYERS
from dicefort.play.table import Table
from dicefort.support.errors import InputError

MAX_TABLES = 32
MAX_LINES = 4000
MAX_REPLAY_MOVES = 5000


class UnknownTableError(LookupError):
    pass


class StaleViewError(Exception):
    """The page acted on a position that has since changed, in another tab or by a double click."""


@dataclass
class HeldTable:
    table: Table
    id: str = field(default_factory=lambda: secrets.token_urlsafe(9))
    revision: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class Room:
    """Holds the `MAX_TABLES` most recently used tables."""

    def __init__(self) -> None:
        self._tables: OrderedDict[str, HeldTable] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, table: Table) -> HeldTable:
        held = HeldTable(table)
        with self._lock:
            self._tables[held.id] = held
            while len(self._tables) > MAX_TABLES:
                self._tables.popitem(last=False)
        return held

    def under_way(self) -> list[HeldTable]:
        """The unfinished games, the most recently used first."""
        with self._lock:
            return [held for held in reversed(self._tables.values()) if not held.table.is_finished]

    @contextmanager
    def visit(self, table_id: str, revision: int | None = None) -> Iterator[HeldTable]:
        """Have a table to oneself. With `revision`, only if it has not changed since."""
        with self._lock:
            if table_id not in self._tables:
                raise UnknownTableError("that game is no longer on the server")
            self._tables.move_to_end(table_id)
            held = self._tables[table_id]
        with held.lock:
            if revision not in (None, held.revision):
                raise StaleViewError("the game has moved on")
            yield held


def check_game_fits(game: Game) -> Game:
    if game.num_players > MAX_PLAYERS:
        raise InputError(f"the page seats up to {MAX_PLAYERS} players, not {game.num_players}")
    if (lines := game.hooks.table.lines(game)) > MAX_LINES:
        raise InputError(f"the table takes boards of up to {MAX_LINES:,} lines, not {lines:,}")
    return game


def check_replay_fits(replay: Replay) -> Replay:
    check_game_fits(replay.game)
    if (moves := len(replay.moves)) > MAX_REPLAY_MOVES:
        raise InputError(
            f"the table takes replays of up to {MAX_REPLAY_MOVES:,} moves, not {moves:,}"
        )
    return replay
