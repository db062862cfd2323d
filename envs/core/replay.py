"""A recorded game: its moves, and the dice as they fell, stored as versioned JSON."""

from __future__ import annotations

import json
import os
import re
import reprlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game, stored_game
from dicefort.envs.core.state import Event, State, Transition, key_of, settle
from dicefort.support.checks import (
    check_format_version,
    list_of,
    mapping_with,
    true_or_false,
    whole_number,
)
from dicefort.support.errors import InputError
from dicefort.support.outputs import Output
from dicefort.support.text import decode

FORMAT = "dicefort-replay"
FORMAT_VERSION = 2
"""Version 1 had no keys."""
MAX_REPLAY_BYTES = 32 << 20  # A game of many boards is stored with them all.
MAX_MOVES = 100_000
UNKNOWN = "unknown"


class Move(NamedTuple):
    """One decision of a replay, and all that followed it up to the next.

    `seat` played `action` in the state `before`, which led to the state `after`. `dice` lists the
    faces that fell in between, and `events` what happened.
    """

    seat: int
    action: int
    dice: list[int]
    events: list[Event]
    before: State
    after: State


class Replay:
    """A record of one game. It grows only through the rules, so it is always a legal game.

    `Replay.load` opens a saved one. To record your own, construct one and call `play`:

    - `game` is a `Game` or a name.
    - `opening` is the `State` to begin from, a list of the faces of the opening roll, or an integer
      key that fixes those faces.
    - `players` has a name for each seat.

    The attribute `moves` lists each `Move` so far. `truncated` says whether the turn limit stopped
    the game.
    """

    def __init__(
        self,
        game: Game | str,
        opening: int | Sequence[int] | State,
        players: Sequence[str] | None = None,
    ) -> None:
        self.game = game = as_game(game)
        self.players = _check_players(game, players)
        self.truncated = False
        self.from_position = isinstance(opening, State)
        if isinstance(opening, State):
            self.opening = Transition(game.check_state(opening), [], [])
        else:
            self.opening = game.open(opening)
        self.moves: list[Move] = []
        self.keys = [0 if isinstance(opening, State) else key_of(opening) or 0]
        """For the opening and each move: the key that chose what no face shows, such as a deal."""

    @classmethod
    def from_batch_keys(
        cls,
        game: Game | str,
        keys: Sequence[int],
        actions: Sequence[int],
        players: Sequence[str] | None = None,
        truncated: bool = False,
    ) -> Replay:
        """Return the replay of an episode of `game` that was played in a batch.

        `actions` lists its moves. `keys[d]` is `batch.dice_key(row, d)`, where 0 is the opening, so
        there is one more key than actions. `players` has a name for each seat, and `truncated` says
        whether the turn limit stopped the episode.
        """
        if len(keys) <= len(actions):
            raise InputError(f"{len(actions)} actions need {len(actions) + 1} dice keys")
        replay = cls(game, int(keys[0]), players)
        for action, key in zip(actions, keys[1:], strict=False):
            replay.play(action, int(key))
        replay.truncated = bool(truncated)
        return replay

    @property
    def state(self) -> State:
        """The latest `State`."""
        return self.moves[-1].after if self.moves else self.opening.state

    @property
    def states(self) -> list[State]:
        """A list of the first decision, and then the state after each move."""
        return [self.opening.state, *(move.after for move in self.moves)]

    def play(self, action: int, dice: int | Sequence[int], key: int = 0) -> Move:
        """Add the legal `action` to the game, and return its `Move`.

        `dice` lists the faces that fall before the next decision, or is an integer key that fixes
        them. When you list the faces of loaded dice, the integer `key` fixes which die lies where.
        """
        game, before = self.game, self.state
        after, events, faces = before.advance(action, dice)
        if key and game.hidden_fields:
            array = before.array.copy()
            game.kernels.play(game.config, array, int(action), key)
            after = settle(game, array, faces, []).state
        assert before.to_move is not None
        self.keys.append(key or key_of(dice) or 0)
        self.moves.append(Move(before.to_move, int(action), faces, events, before, after))
        return self.moves[-1]

    def rewind(self, moves: int) -> None:
        """Keep only the first `moves` moves, and drop the rest."""
        del self.moves[whole_number("the number of moves", moves, 0, len(self.moves)) :]
        del self.keys[moves + 1 :]
        self.truncated = False

    # Files.

    def to_json(self) -> dict[str, Any]:
        """Return the replay as a dict of JSON values, which `from_json` reads."""
        start = self.opening.state.position() if self.from_position else self.opening.dice
        keys = [{"key": f"{key:x}"} if key and self.game.hidden_fields else {} for key in self.keys]
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "game": self.game.name,
            "options": self.game.options,
            "players": list(self.players),
            "truncated": self.truncated,
            "position" if self.from_position else "opening": start,
            **keys[0],
            "moves": [
                {"action": move.action, "dice": move.dice, **key}
                for move, key in zip(self.moves, keys[1:], strict=True)
            ],
        }

    def dumps(self) -> str:
        """Return the replay as JSON text with one move on each line, which `loads` reads."""
        stored = self.to_json()
        moves = ",".join(f"\n  {json.dumps(move)}" for move in stored.pop("moves"))
        header = "".join(f' "{key}": {json.dumps(value)},\n' for key, value in stored.items())
        text = f'{{\n{header} "moves": [{moves}\n ]\n}}\n'
        if len(text) > MAX_REPLAY_BYTES:
            raise InputError(
                f"a replay has at most {MAX_REPLAY_BYTES >> 20} MiB, and this one of {self.game} "
                f"would take {len(text) / 2**20:.0f}"
            )
        return text

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the replay to `path` as JSON.

        Without `force`, it replaces only a file that it wrote itself and that is unchanged.
        """
        Output("Replay.save", force).write({Path(path): self.dumps()})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Replay:
        """Return the replay that is saved in the file `path`."""
        with Path(path).open("rb") as file:
            content = file.read(MAX_REPLAY_BYTES + 1)
        try:
            return cls.loads(content)
        except InputError as error:
            raise InputError(f"{os.fspath(path)}: {error}") from None

    @classmethod
    def loads(cls, content: bytes | str) -> Replay:
        """Return the replay in `content`, which is JSON text or the bytes of a file."""
        if len(content) > MAX_REPLAY_BYTES:
            raise InputError(f"a replay has at most {MAX_REPLAY_BYTES >> 20} MiB")
        try:
            text = content if isinstance(content, str) else decode(content, "the replay")
            stored = json.loads(text.lstrip("\ufeff"))
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"this is not a replay, or not all of one (bad JSON: {error})"
            ) from None
        return cls.from_json(stored)

    @classmethod
    def from_json(cls, stored: object) -> Replay:
        """Return the replay in `stored`, a dict such as `to_json` gives.

        Every move is played through the rules, and an `InputError` names the first that breaks one.
        """
        if not isinstance(stored, Mapping) or stored.get("format") != FORMAT:
            raise InputError(f'this is not a replay: it lacks "format": "{FORMAT}"')
        check_format_version("the replay", stored.get("version"), FORMAT_VERSION)
        start = "position" if "position" in stored else "opening"
        required = ["format", "version", "game", start, "moves"]
        mapping_with("the replay", stored, required, ["options", "players", "truncated", "key"])
        game = stored_game(stored["game"], stored.get("options", {}))
        players = _check_players(game, stored.get("players"))
        try:
            if start == "position":
                replay = cls(game, game.from_position(stored[start]), players)
            else:
                replay = cls(game, faces := list_of("its dice", stored[start]), players)
                replay.keys[0] = _stored_key(stored)
                replay.opening = settle(game, game.started(replay.keys[0]), faces, [])
        except InputError as error:
            raise InputError(f"the {start} breaks the rules: {error}") from None
        moves = list_of("moves", stored["moves"])
        whole_number("the number of moves", len(moves), 0, MAX_MOVES)
        for number, move in enumerate(moves, 1):
            try:
                given = mapping_with("the move", move, ["action", "dice"], ["key"])
                replay.play(given["action"], list_of("its dice", given["dice"]), _stored_key(given))
            except InputError as error:
                raise InputError(f"move {number} breaks the rules: {error}") from None
        replay.truncated = true_or_false("truncated", stored.get("truncated", False))
        if replay.truncated and replay.state.is_over:
            raise InputError("the replay is marked truncated, but its game is over")
        return replay

    def __repr__(self) -> str:
        return f"<replay of {self.game}, {len(self.moves)} moves>"


def _stored_key(holder: Mapping[str, Any]) -> int:
    """Keys are text, since JavaScript would round so large a number."""
    key = holder.get("key", "0")
    if not (isinstance(key, str) and re.fullmatch("[0-7]?[0-9a-f]{1,15}", key)):
        raise InputError(f"its key must be 63 bits in hexadecimal, not {reprlib.repr(key)}")
    return int(key, 16)


def _check_players(game: Game, players: object) -> tuple[str, ...]:
    if players is None:
        return (UNKNOWN,) * game.num_players
    names = tuple(list_of("players (one a seat)", players, game.num_players))
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"players must be names, not {reprlib.repr(names)}")
    return names
