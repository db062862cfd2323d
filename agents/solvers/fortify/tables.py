"""Fortify as an `Arena`, built by the engine's own rules."""

from collections.abc import Callable

import numpy as np

from dicefort.agents.solvers.arena import Arena
from dicefort.agents.solvers.fortify.numbering import count_positions, numbers_of, states_at
from dicefort.agents.solvers.iteration import solve_arena
from dicefort.agents.solvers.policies import STATES_AT_ONCE, Players, Policy
from dicefort.agents.values import Evaluator, best_values
from dicefort.envs.core.tree import Moves, roll_every_way
from dicefort.envs.engine.rules import FACES, LEGAL_AT, MOVER, NOBODY
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.layout import PLACING
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.progress import Report, part_of

NodeFinder = Callable[[Ints], np.ndarray]
"""From states that are about to roll, to their nodes."""

_POSITIONS_AT_ONCE = STATES_AT_ONCE // 2


def arena_parts(
    game: Fortify,
    mover: int,
    policy: Policy | None,
    numbers: Ints,
    nodes_of: NodeFinder,
    report: Report,
) -> list[Arena]:
    """A node for each of the numbered positions, with `mover` to roll."""
    parts = []
    for first in range(0, len(numbers), _POSITIONS_AT_ONCE):
        rolling = states_at(game, mover, numbers[first : first + _POSITIONS_AT_ONCE])
        parts.append(_arena_part(game, policy, rolling, nodes_of))
        report(first / len(numbers))
    return parts


def _arena_part(game: Fortify, policy: Policy | None, rolling: Ints, nodes_of: NodeFinder) -> Arena:
    outcomes = roll_every_way(game, rolling)
    rolled, by_face = outcomes.states, outcomes.children.reshape(-1, FACES)
    legal = rolled[:, game.config[LEGAL_AT]][by_face]
    # What an action does is the same whichever roll allowed it, so each is played once.
    any_roll = rolling.copy()
    any_roll[:, game.config[LEGAL_AT]] = np.bitwise_or.reduce(legal, axis=1)
    moves = Moves(game, game.seal(any_roll))
    options, chances = np.zeros_like(legal), np.zeros(len(moves))
    if policy is None:
        places = np.arange(len(moves)) - moves.starts[moves.parents]
        allowed = legal[moves.parents] >> moves.actions[:, None] & 1
        options = np.add.reduceat(allowed << places[:, None], moves.starts[:-1])
    else:
        alive = rolled[:, MOVER] != NOBODY
        answers = np.zeros((len(rolled), game.num_actions))
        answers[alive] = policy(rolled[alive])
        chances = answers[by_face].mean(axis=1)[moves.parents, moves.actions]
    return Arena(
        moves.starts.astype(np.uint32),
        nodes_of(moves.afterstates).astype(np.uint32),
        options.astype(np.uint32),
        chances,
        (legal == 0).mean(axis=1),
    )


class TableEvaluator(Evaluator):
    """Values from a table of positions before the roll. Placing is searched to its end."""

    def __init__(
        self, game: Fortify, table: Doubles, nodes_of: NodeFinder, players: Players = (None, None)
    ) -> None:
        super().__init__(game)
        self.table, self.nodes_of, self.players = table, nodes_of, players

    def move_values(self, moves: Moves) -> Doubles:
        after = moves.afterstates
        placing = after[:, PLACING] == 1
        if not placing.any():
            return self._before_roll(after)
        values = np.empty((len(after), 2))
        values[placing] = self.values(after[placing])
        values[~placing] = self._before_roll(after[~placing])
        return values

    def decision_values(self, states: Ints) -> Doubles:
        moves = Moves(self.game, states)
        by_move = self.move_values(moves)
        values = best_values(moves, by_move)
        for seat, policy in enumerate(self.players):
            rows = states[:, MOVER] == seat
            if policy is not None and rows.any():
                first_seats = moves.by_action(by_move[:, 0], 0.0)[rows]
                values[rows] = np.outer((policy(states[rows]) * first_seats).sum(axis=1), [1, -1])
        return values

    def _before_roll(self, states: Ints) -> Doubles:
        first_seats = self.table[self.nodes_of(states)] * (1 - 2 * states[:, MOVER])
        return np.stack([first_seats, -first_seats], axis=1)


def evaluator_of(game: Fortify, players: Players, report: Report) -> Evaluator:
    """Values when each seat plays its best or follows a policy, which need not be symmetric."""
    count = count_positions(len(game.board.nodes))

    def nodes_of(states: Ints) -> Ints:
        return numbers_of(game, states) + count * states[:, MOVER]

    def parts_of(seat: int) -> list[Arena]:
        share = part_of(report, seat / 4, (seat + 1) / 4)
        return arena_parts(game, seat, players[seat], np.arange(count), nodes_of, share)

    solved = solve_arena(Arena.join(parts_of(0) + parts_of(1)), part_of(report, 0.5, 1))
    return TableEvaluator(game, solved.values, nodes_of, players)
