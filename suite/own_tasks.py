"""A task as a user describes it: one of the suite's, or one of their own."""

import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import networkx as nx
from pydantic import BaseModel, ConfigDict, Field, field_validator

from dicefort.agents.solvers import solve
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.specs import AGENT_NAMES
from dicefort.envs.boards import Board, isomorphism_hash, load_board
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import game_with, with_files_beside
from dicefort.suite.tasks import DEFINITIONS, SETS, TASKS, Task, suite_task
from dicefort.support.errors import InputError

OWN_TASK_STEPS = 2_000_000
_PLACES = 9  # A best response's reward is part of a job's key, which rounding must not move.

Steps = Annotated[int, Field(ge=1, le=10**12)]
Games = Annotated[int, Field(ge=1, le=10**9)]
Text = Annotated[str, Field(min_length=1, max_length=500)]


class TaskEntry(BaseModel):
    """A task of the suite, or a set of them; or, with `game`, a task of the user's own."""

    model_config = ConfigDict(extra="forbid", strict=True)

    name: Text
    steps: Steps | None = None
    games: Games | None = None
    game: Any = None
    options: dict[str, Any] = {}
    reference: Text | None = None
    opponent: Text | None = None
    """In place of `reference`: the task is to find the best response to it."""
    training_boards: list[Any] = []
    validation_boards: list[Any] = []
    """By default, the training boards."""
    test_boards: list[Any] = []

    @field_validator("game")
    @classmethod
    def _is_name_or_game(cls, game: object) -> object:
        if not isinstance(game, str | Game | None):
            raise InputError(f"must be a game or its name, not {game!r:.80}")
        return game

    @field_validator("training_boards", "validation_boards", "test_boards", mode="before")
    @classmethod
    def _as_list(cls, boards: object) -> object:
        """A game's `boards` may be a tuple or one path, so these may too."""
        if isinstance(boards, str | os.PathLike):
            return [boards]
        return list(boards) if isinstance(boards, tuple) else boards

    def check(self) -> None:
        own = self.model_fields_set - {"name", "steps", "games"}
        if own and self.name in (TASKS if self.game else {*DEFINITIONS, *SETS}):
            raise InputError(f"{self.name} is fixed: to set {min(own)}, give the task another name")
        if own and self.game is None:
            raise InputError(f"{self.name} is a task of your own, so it needs a game")

    def expanded(self) -> list["TaskEntry"]:
        """Itself, or an entry for each task of the set that it names."""
        self.check()
        if self.game is not None or self.name not in SETS:
            return [self]
        return [self.model_copy(update={"name": name}) for name in SETS[self.name]]

    def task(self, folder: Path) -> Task:
        """Its boards' paths start from `folder`."""
        if self.game is None:
            task = suite_task(self.name)
        else:
            try:
                task = self._own_task(folder)
            except ValueError as error:
                raise InputError(f"task {self.name}: {error}") from error
        return replace(task, steps=self.steps or task.steps, games=self.games or task.games)

    def _own_task(self, folder: Path) -> Task:
        if self.reference and self.opponent:
            raise InputError("give reference or opponent, not both")
        reference = self.reference or self.opponent or "heuristic"
        spec = Spec.parse(reference)
        if spec.target not in AGENT_NAMES or "net" in spec.options:
            role = "opponent" if self.opponent else "reference"
            raise InputError(f"a task's {role} must be a built-in agent, not {reference!r}")
        training, validation, test = self._games(folder)
        task = Task(self.name, training, test, OWN_TASK_STEPS, reference)
        if not self.opponent:
            return task if validation == test else replace(task, validation_games=validation)
        if len({*training, *validation, *test}) > 1:
            raise InputError("a task with an opponent has one board, to learn and be examined on")
        best = solve(training[0], against=reference).mean_reward
        return replace(task, best_response=round(best, _PLACES))

    def _games(self, folder: Path) -> list[tuple[Game, ...]]:
        """For training, validation and the exam. If one draws its board, they all do."""

        def game_on(**boards: Any) -> Game:
            return game_with(self.game, with_files_beside(self.options | boards, folder))

        training = tuple(game_on(board=each) for each in self.training_boards) or (game_on(),)

        def held_out(boards: list[Any]) -> tuple[Game, ...]:
            if boards and "boards" in training[0].options:
                return (game_on(boards=boards),)
            return tuple(game_on(board=each) for each in boards) or training

        validation, test = held_out(self.validation_boards), held_out(self.test_boards)
        if self.test_boards:
            if self.validation_boards and (shared := _shared_board(validation, test)):
                raise InputError(f"the validation board {shared}, so tuning would see it")
            # Only such a task's report calls its test boards unseen.
            if "boards" in training[0].options and (shared := _shared_board(training, test)):
                warnings.warn(
                    f"in task {self.name}, the training board {shared}, so the generalisation gap "
                    "will be too small. generate_boards(exclude=...) keeps sets of boards apart",
                    stacklevel=1,
                )
        return [training, validation, test]


def _shared_board(games: tuple[Game, ...], test: tuple[Game, ...]) -> str | None:
    """In words, a board of `games` that is isomorphic to one of `test`, if there is any."""
    by_hash = defaultdict(list)
    for board in _boards_of(test):
        by_hash[isomorphism_hash(board)].append(board)
    for board in _boards_of(games):
        for other in by_hash[isomorphism_hash(board)]:
            if nx.vf2pp_is_isomorphic(nx.Graph(board.edges), nx.Graph(other.edges)):
                return (
                    f"{board.name} has the same lines as the test board {other.name}, whatever "
                    "their nodes are called"
                )
    return None


def _boards_of(games: tuple[Game, ...]) -> Iterator[Board]:
    for game in games:
        yield from map(load_board, game.options.get("boards") or [game.options["board"]])
