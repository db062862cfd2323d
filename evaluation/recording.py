"""Saving chosen games of a match as replays."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dicefort.envs.core.replay import Replay
from dicefort.evaluation.matches import Round, Step, Watcher
from dicefort.support.arrays import Flags
from dicefort.support.checks import one_of, whole_number
from dicefort.support.errors import InputError

MAX_REPLAYS = 100_000

_KINDS: dict[str, Callable[[Round], Flags]] = {
    "any": lambda played: np.ones(len(played), np.bool_),
    "wins": lambda played: played.endings().won,
    "losses": lambda played: played.endings().lost,
    "truncated": lambda played: played.truncated,
}


class Recorder(Watcher):
    """Saves the first `count` games of a kind in `folder`, each under its number in the match."""

    def __init__(
        self, folder: str | os.PathLike[str], kind: str, count: int, agent: str, against: str
    ) -> None:
        self._agent, self._against = agent, against
        self._is_wanted = _KINDS[one_of("kind of replay", kind, _KINDS)]
        self._count = whole_number("the number of replays", count, 1, MAX_REPLAYS)
        self._folder = Path(folder)
        self._folder.mkdir(parents=True, exist_ok=True)
        if any(self._folder.glob("game-*.json")):
            raise InputError(f"{self._folder} already holds replays; name another folder")
        self._steps: list[tuple[NDArray[np.int32], NDArray[np.int32]]] = []
        self.saved: list[str] = []

    def follow(self, played: Round, step: Step) -> None:
        if len(self.saved) < self._count:
            self._steps.append((step.rows.astype(np.int32), step.actions.astype(np.int32)))

    def end(self, played: Round) -> None:
        for row in np.flatnonzero(self._is_wanted(played))[: self._count - len(self.saved)]:
            actions = self._actions_of(row)
            keys = [played.batch.dice_key(row, decision) for decision in range(len(actions) + 1)]
            names = [
                self._agent if side == played.sides[row] else self._against
                for side in played.game.sides
            ]
            replay = Replay.from_batch_keys(
                played.game, keys, actions, players=names, truncated=played.truncated[row]
            )
            path = self._folder / f"game-{played.first_game + row:06}.json"
            replay.save(path)
            self.saved.append(str(path))
        self._steps.clear()

    def _actions_of(self, row: int) -> list[int]:
        history: list[int] = []
        for rows, actions in self._steps:
            place = rows.searchsorted(np.int32(row))
            if place == len(rows) or rows[place] != row:
                break
            history.append(int(actions[place]))
        return history
