"""Environments that share their episodes between a task's training boards."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dicefort.agents.environments import GymEnv
from dicefort.envs.adapters.common import ResetNeededError
from dicefort.envs.adapters.learner import LearnerBatch, LearnerStep
from dicefort.envs.adapters.pettingzoo_envs import GameAECEnv, GameParallelEnv, _Players
from dicefort.envs.adapters.single import SingleGame
from dicefort.envs.core.batch_base import integers
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import game_with
from dicefort.envs.core.state import State
from dicefort.suite.kept import is_built_in
from dicefort.suite.scoring import player_of
from dicefort.support.arrays import Flags, Floats, Ints, Masks
from dicefort.support.checks import whole_number
from dicefort.support.errors import InputError

_PLAYERS = ("opponent", "teammate")
_SETTINGS = (*_PLAYERS, "seat", "max_turns", "on_illegal")


class LearnersOnBoards:
    """Stands in for the `LearnerBatch` of an env, with one for each board.

    With as many rows as boards or more, each row keeps its board. With fewer, a row moves on to
    another board at each episode.
    """

    def __init__(self, cores: Sequence[LearnerBatch], size: int) -> None:
        self.cores, self.size, self.game = cores, size, cores[0].game
        self._show_settings()
        self._slot_count = sum(core.size for core in cores)
        self._slots = np.arange(size)
        """Each row's game. Slots are dealt to the boards in turn."""
        self._seeds: dict[int, int] | None = None
        """Of the boards that have not been played on since the last seed."""

    @property
    def batch(self) -> SimpleNamespace:
        """No one batch holds these games, and an env reads only its masks."""
        return SimpleNamespace(masks=self.masks())

    @property
    def seats(self) -> Ints:
        return self._gather(None, lambda core, rows: core.seats[rows])

    @property
    def ended(self) -> Flags:
        return self._gather(None, lambda core, rows: core.ended[rows])

    def reset(self, seed: int | None = None, position: object = None) -> None:
        if seed is not None or self._seeds is None:
            rng = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
            self._seeds = dict(enumerate(rng.integers(1 << 63, size=len(self.cores)).tolist()))
            first = self.size * rng.integers(self._slot_count // self.size)
            self._slots = first + np.arange(self.size)
        self.begin(np.arange(self.size), position)

    def begin(self, rows: Ints, position: object = None) -> None:
        self._slots[rows] = (self._slots[rows] + self.size) % self._slot_count
        for board, _, own in self._by_board(rows):
            if self._seeds and board in self._seeds:
                self.cores[board].reset(self._seeds.pop(board), position)
            else:
                self.cores[board].begin(own, position)

    def step(self, actions: ArrayLike, rows: Ints | None = None) -> LearnerStep:
        rows = np.arange(self.size) if rows is None else rows
        if self.ended[rows].any():
            raise ResetNeededError("no episode is under way: call reset() before step()")
        chosen, kinds = integers("actions", actions, len(rows)), (np.float32, bool, bool, np.int64)
        results: list[Any] = [np.zeros(len(rows), kind) for kind in kinds]
        for board, places, own in self._by_board(rows):
            stepped = self.cores[board].step(chosen[places], own)
            for result, part in zip(results, stepped, strict=True):
                result[places] = part
        return LearnerStep(*results)

    def change(self, name: str, value: Any) -> None:
        values = [_for(core.game, value) if name in _PLAYERS else value for core in self.cores]
        for core, each in zip(self.cores, values, strict=True):
            core.change(name, each)
        self._show_settings()

    def drawn(self) -> dict[str, Ints]:
        def indices(role: str) -> Ints:
            return self._gather(None, lambda core, rows: core.drawn()[role][rows])

        return {role: indices(role) for role in self.cores[0].drawn()}

    def observations(self) -> Floats:
        return self._gather(None, lambda core, rows: core.observations()[rows])

    def masks(self) -> Masks:
        return self._gather(None, lambda core, rows: core.masks()[rows])

    def final_observations(self, rows: Ints) -> Floats:
        return self._gather(rows, LearnerBatch.final_observations)

    def final_masks(self, rows: Ints) -> Masks:
        return self._gather(rows, LearnerBatch.final_masks)

    def state(self, row: int) -> State:
        own, board = divmod(int(self._slots[row]), len(self.cores))
        return self.cores[board].state(own)

    def states(self, rows: Ints) -> Ints:
        raise InputError(
            "each of this env's boards is a game of its own, so no one array holds its states: "
            'use call("game_state"), or make the env with game= one of task.games'
        )

    def _show_settings(self) -> None:
        """An env reads them here. Every board has the same."""
        for name in _SETTINGS:
            setattr(self, name, getattr(self.cores[0], name))

    def _by_board(self, rows: Ints) -> Iterator[tuple[int, Ints, Ints]]:
        """Each board that `rows` are on, their places in `rows`, and their rows in its core."""
        own, boards = np.divmod(self._slots[rows], len(self.cores))
        for board in np.unique(boards).tolist():
            places = np.flatnonzero(boards == board)
            yield board, places, own[places]

    def _gather(
        self, rows: Ints | None, read: Callable[[LearnerBatch, Ints], np.ndarray]
    ) -> np.ndarray:
        groups = list(self._by_board(np.arange(self.size) if rows is None else rows))
        parts = np.concatenate([read(self.cores[board], own) for board, _, own in groups])
        return parts[np.argsort(np.concatenate([places for _, places, _ in groups]))]


def learner_env(
    make: Callable[..., Any], games: Sequence[Game], /, **options: Any
) -> tuple[Any, Sequence[LearnerBatch]]:
    """The env that `make(game, **options)` gives, but on all of `games`; and its cores."""
    if len(games) == 1:
        env = make(games[0], **options)
        return env, [env.core]
    _check_alike(games)

    def on(game: Game, **size: int) -> Any:
        players = {name: _for(game, options[name]) for name in _PLAYERS if name in options}
        return make(game, **options | players | size)

    env, count = on(games[0]), len(games)
    size = env.core.size
    slots = range(size * -(-count // size))
    cores = [
        on(game, **{"num_envs": len(slots[board::count])} if "num_envs" in options else {}).core
        for board, game in enumerate(games)
    ]
    env.core = LearnersOnBoards(cores, size)
    return env, cores


def gym_env(game: str, variants: Sequence[dict[str, Any]], **options: Any) -> GymEnv:
    """The entry point in the spec of a Gymnasium env on several boards."""
    env: GymEnv = learner_env(GymEnv, [game_with(game, each) for each in variants], **options)[0]
    return env


class _PlayersOnBoards(_Players):
    """Each episode is on the next board, which is then the env's `game`."""

    def __init__(self, games: Sequence[Game], **options: Any) -> None:
        _check_alike(games)
        super().__init__(games[0], **options)
        limits = self._single.max_turns, self._single.on_illegal
        self._singles = [self._single, *(SingleGame(game, *limits) for game in games[1:])]
        self._rng, self._board = np.random.default_rng(), 0

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Any:
        if len(self._singles) > 1:
            if seed is not None:
                self._rng = np.random.default_rng(whole_number("seed", seed, 0))
                self._board = int(self._rng.integers(len(self._singles)))
            self._board = (self._board + 1) % len(self._singles)
            self._single, seed = self._singles[self._board], int(self._rng.integers(1 << 63))
            self.game = self._single.game
        return super().reset(seed, options)  # type: ignore[misc]


class AECEnvOnBoards(_PlayersOnBoards, GameAECEnv):
    pass


class ParallelEnvOnBoards(_PlayersOnBoards, GameParallelEnv):
    pass


def _check_alike(games: Sequence[Game]) -> None:
    if len({(game.observation_size, game.num_actions) for game in games}) > 1:
        raise InputError(
            "the task's boards differ in size, so no one environment holds them all: make one for "
            "each, with game= one of task.games"
        )


def _for(game: Game, player: Any) -> object:
    """An opponent or teammate, which may have been made for another board."""
    if isinstance(player, Mapping):
        return {_for(game, agent): weight for agent, weight in player.items()}
    if is_built_in(player):
        return player.name
    try:
        return None if player is None else player_of(player, game, 0)
    except InputError as error:
        raise InputError(f"{error}. To train on one board alone, give game=task.game") from error
