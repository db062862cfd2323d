"""Fortify as an `Arena`, built by the engine's own rules."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from dicefort.agents.solvers.arena import Arena
from dicefort.agents.solvers.exact_values import ExactValues, for_both_seats
from dicefort.agents.solvers.fortify.numbering import states_at
from dicefort.agents.solvers.iteration import Solved
from dicefort.agents.solvers.policies import STATES_AT_ONCE, Policy
from dicefort.envs.core.tree import Moves, roll_every_way
from dicefort.envs.engine.rules import FACES, LEGAL_AT, MOVER, NOBODY
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.layout import PLACING
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.progress import Report

if TYPE_CHECKING:
    from scipy.sparse import csr_array

NodeFinder = Callable[[Ints], np.ndarray]
"""From states that are about to roll, to their nodes."""

_POSITIONS_AT_ONCE = STATES_AT_ONCE // 2


class Turns:
    """Positions before the roll, with their decisions and moves: a run of an arena's nodes."""

    def __init__(self, game: Fortify, rolling: Ints, nodes_of: NodeFinder) -> None:
        outcomes = roll_every_way(game, rolling)
        rolled = outcomes.states[outcomes.children]
        legal = rolled[:, game.config[LEGAL_AT]].reshape(-1, FACES)
        # What an action does is the same whichever roll allowed it, so each is played once.
        any_roll = rolling.copy()
        any_roll[:, game.config[LEGAL_AT]] = np.bitwise_or.reduce(legal, axis=1)
        moves = Moves(game, game.seal(any_roll))
        self._legal, self._parents, self._actions = legal, moves.parents, moves.actions
        self._decisions = rolled[rolled[:, MOVER] != NOBODY]
        self._arena = Arena(
            moves.starts.astype(np.uint32),
            nodes_of(moves.afterstates).astype(np.uint32),
            np.zeros(legal.shape, np.uint32),
            np.zeros(len(moves)),
            (legal == 0).mean(axis=1),
        )

    def choosing(self) -> Arena:
        """For a mover who plays their best."""
        starts = self._arena.starts.astype(np.int64)
        places = np.arange(len(self._parents)) - starts[self._parents]
        allowed = self._legal[self._parents] >> self._actions[:, None] & 1
        options = np.add.reduceat(allowed << places[:, None], starts[:-1])
        return self._arena._replace(options=options.astype(np.uint32))

    def following(self, policy: Policy, nodes: int) -> tuple[Arena, "csr_array"]:
        """For a mover who follows a policy. Also, for each position and roll, where they go."""
        from scipy import sparse

        answers = policy(self._decisions)
        decisions, actions = answers.nonzero()
        chances, rolls = answers[decisions, actions], np.flatnonzero(self._legal)[decisions]
        move_at = np.empty((len(self._legal), answers.shape[1]), np.int64)
        move_at[self._parents, self._actions] = np.arange(len(self._parents))
        moves = move_at[rolls // FACES, actions]
        starts = np.searchsorted(rolls, np.arange(self._legal.size + 1)).astype(np.int32)
        targets = self._arena.targets[moves].astype(np.int32)
        return (
            self._arena._replace(chances=np.bincount(moves, chances, len(self._parents)) / FACES),
            sparse.csr_array((chances, targets, starts), (self._legal.size, nodes)),
        )


def turns_at(
    game: Fortify, mover: int, numbers: Ints, nodes_of: NodeFinder, report: Report
) -> Iterator[Turns]:
    """The numbered positions with `mover` to roll, some at a time."""
    for first in range(0, len(numbers), _POSITIONS_AT_ONCE):
        rolling = states_at(game, mover, numbers[first : first + _POSITIONS_AT_ONCE])
        yield Turns(game, rolling, nodes_of)
        report(first / len(numbers))


class TableValues(ExactValues):
    """Values from a table of positions before the roll. Placing is searched to its end."""

    def __init__(self, game: Fortify, solved: Solved, nodes_of: NodeFinder) -> None:
        super().__init__(game)
        self.solved, self.nodes_of = solved, nodes_of

    def move_values(self, moves: Moves) -> Doubles:
        after = moves.afterstates
        placing = after[:, PLACING] == 1
        if not placing.any():
            return self._before_roll(after)
        values = np.empty((len(after), 2))
        values[placing] = self.values(after[placing])
        values[~placing] = self._before_roll(after[~placing])
        return values

    def delays(self, moves: Moves) -> Doubles:
        rolling = moves.afterstates[:, PLACING] == 0
        delays = np.zeros(len(moves))
        delays[rolling] = self.solved.delays[self.nodes_of(moves.afterstates[rolling])]
        return delays

    def _before_roll(self, states: Ints) -> Doubles:
        return for_both_seats(self.solved.values[self.nodes_of(states)], states[:, MOVER])
