"""Saving chosen games of a match as replays."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dicefort.envs.core.replay import Replay
from dicefort.evaluation.matches import Round, Step, Watcher
from dicefort.support.arrays import Flags
from dicefort.support.checks import one_of, whole_number
from dicefort.support.outputs import Output

MAX_REPLAYS = 100_000

_NAME = re.compile(r"game-\d{6,}\.json")
_KINDS: dict[str, Callable[[Round], Flags]] = {
    "any": lambda played: np.ones(len(played), np.bool_),
    "wins": lambda played: played.endings().won,
    "losses": lambda played: played.endings().lost,
    "truncated": lambda played: played.truncated,
}


class Recorder(Watcher):
    """Keeps the first `count` games of a kind, to be saved under their numbers in the match."""

    def __init__(
        self, folder: str | os.PathLike[str], kind: str, count: int, output: Output
    ) -> None:
        self._is_wanted = _KINDS[one_of("kind of replay", kind, _KINDS)]
        self._count = whole_number("the number of replays", count, 1, MAX_REPLAYS)
        self._folder, self._output = Path(folder), output
        self._earlier_replays()
        self._folder.mkdir(parents=True, exist_ok=True)
        self._steps: list[tuple[NDArray[np.int32], NDArray[np.int32]]] = []
        self.names = ["agent", "against"]
        """Of the match's players."""
        self.files: dict[Path, str] = {}

    def follow(self, played: Round, step: Step) -> None:
        if len(self.files) < self._count:
            self._steps.append((step.rows.astype(np.int32), step.actions.astype(np.int32)))

    def end(self, played: Round) -> None:
        seats = np.arange(played.game.num_players)
        for row in np.flatnonzero(self._is_wanted(played))[: self._count - len(self.files)]:
            actions = self._actions_of(row)
            keys = [played.batch.dice_key(row, decision) for decision in range(len(actions) + 1)]
            names = [self.names[each] for each in played.players_at(seats, row, len(self.names))]
            replay = Replay.from_batch_keys(
                played.game, keys, actions, players=names, truncated=played.truncated[row]
            )
            self.files[self._path(played.first_game + row)] = replay.dumps()
        self._steps.clear()

    def save(self, others: Mapping[Path, str]) -> None:
        """Write the replays and `others`, or nothing. An earlier match's replays make way."""
        stale = [path for path in self._earlier_replays() if path not in self.files]
        self._output.write({**self.files, **others})
        for path in stale:
            path.unlink()

    def _path(self, number: int) -> Path:
        return self._folder / f"game-{number:06}.json"

    def _earlier_replays(self) -> list[Path]:
        """Any of them may have the number of a new one, so each must be replaceable."""
        self._output.check(self._path(0))
        found = [path for path in self._folder.glob("game-*") if _NAME.fullmatch(path.name)]
        for path in sorted(found):
            self._output.check(path)
        return found

    def _actions_of(self, row: int) -> list[int]:
        history: list[int] = []
        for rows, actions in self._steps:
            place = rows.searchsorted(np.int32(row))
            if place == len(rows) or rows[place] != row:
                break
            history.append(int(actions[place]))
        return history
