"""Every state of a small game, found by playing its rules, and solving it against an agent.

This serves any game for two with fair dice. A game's own solver reaches far larger ones.
"""

import functools
from typing import TYPE_CHECKING

import numpy as np

from dicefort.agents.solvers.arena import MOST_MOVES, Arena
from dicefort.agents.solvers.exact_values import ExactValues, MatchupSolver, for_both_seats
from dicefort.agents.solvers.iteration import solve_arena
from dicefort.agents.solvers.policies import STATES_AT_ONCE, AgentPolicy
from dicefort.agents.solvers.state_index import StateIndex
from dicefort.envs.core.game import Game
from dicefort.envs.core.tree import Moves, roll_every_way
from dicefort.envs.engine.rules import FACES, MOVER, NOBODY
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.errors import InputError
from dicefort.support.progress import Report

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_STATES = 1_100_000
"""Decisions of either seat, and endings."""

_EXPANDED_AT_ONCE = 1024


class GameGraph:
    """The `states` that any play can reach, and the `afterstates` between a move and its dice.

    State `i` has the moves `starts[i]:starts[i + 1]`. Each has one of `parents`, of `actions`, and
    of `targets`, which are afterstates. `outcomes` has the chances from afterstates to states.
    """

    def __init__(self, game: Game) -> None:
        self.game = game
        self.states, self.afterstates = StateIndex(game), StateIndex(game)
        opening_chances, openings = game.opening_arrays()
        opened = self.states.add(openings)
        pieces, done = [], 0
        while done < len(self.states):
            if len(self.states) > MAX_STATES:
                raise InputError(
                    f"{game} has too many states to list: the limit is {MAX_STATES:,}, which "
                    "takes in Fortify without sudden death on any board of up to 7 nodes"
                )
            last = min(done + _EXPANDED_AT_ONCE, len(self.states))
            pieces.append(self._expand(done, last))
            done = last
        parents, actions, targets, rolls, children, chances = map(
            np.concatenate, zip(*pieces, strict=True)
        )
        self.parents: Ints = parents
        self.actions: Ints = actions
        self.targets: Ints = targets
        self.starts: Ints = np.searchsorted(parents, np.arange(done + 1))
        self.outcomes = _matrix(chances, rolls, children, (len(self.afterstates), done))
        self.openings = np.bincount(opened, opening_chances, done)
        """Each state's chance of being the first decision."""
        self.movers: Ints = self.states.rows[:, MOVER].copy()
        self.returns = game.returns(self.states.rows)

    def _expand(self, first: int, last: int) -> tuple[np.ndarray, ...]:
        moves, known = Moves(self.game, self.states.rows[first:last]), len(self.afterstates)
        targets = self.afterstates.add(moves.afterstates)
        found = roll_every_way(self.game, self.afterstates.rows[known:])
        rolls = np.arange(known, len(self.afterstates)).repeat(np.diff(found.starts))
        children = self.states.add(found.states)[found.children]
        return first + moves.parents, moves.actions, targets, rolls, children, found.chances

    def chances(self, policy: AgentPolicy, seat: int) -> Doubles:
        """How likely the policy makes each of the seat's moves; 0 for the other seat's."""
        chances = np.zeros(len(self.actions))
        for first in range(0, len(self.states), 2 * STATES_AT_ONCE):
            last = min(first + 2 * STATES_AT_ONCE, len(self.states))
            if (own := self.movers[first:last] == seat).any():
                answers = np.zeros((last - first, self.game.num_actions))
                answers[own] = policy(self.states.rows[first:last][own])
                moves = slice(self.starts[first], self.starts[last])
                chances[moves] = answers[self.parents[moves] - first, self.actions[moves]]
        return chances

    def steps(self, chances: Doubles) -> "csr_array":
        """(states, afterstates), from a chance for each move. A chance of 0 is stored too."""
        shape = len(self.states), len(self.afterstates)
        return _matrix(chances, self.parents, self.targets, shape)


def _matrix(chances: Doubles, rows: Ints, columns: Ints, shape: tuple[int, int]) -> "csr_array":
    """Entries in the same place add up. Short indices carry over into every product."""
    from scipy import sparse

    return sparse.csr_array((chances, (rows.astype(np.int32), columns.astype(np.int32))), shape)


@functools.lru_cache(maxsize=2, typed=True)
def graph_of(game: Game) -> GameGraph:
    return GameGraph(game)


def graph_solver(game: Game) -> MatchupSolver:
    graph = graph_of(game)
    if np.diff(graph.starts).max() > MOST_MOVES:
        raise InputError(f"{game} has a decision with over {MOST_MOVES} moves: too many to solve")
    if _may_stall_after_a_reward(graph):
        raise InputError(
            f"{game} can go on for ever after paying a reward, but the solver counts endless play "
            "as 0 in all; tabular_mdp takes such a game"
        )
    return MatchupSolver(functools.partial(GraphValues, graph))


def _may_stall_after_a_reward(graph: GameGraph) -> bool:
    steps = graph.steps(np.ones(len(graph.targets)))
    is_paid, may_stall = graph.returns.any(axis=1), graph.movers != NOBODY
    while (may_stall & is_paid).any():
        still = steps @ (graph.outcomes @ ~may_stall == 0) > 0
        if (still == may_stall).all():
            return True
        may_stall = still
    return False


class GraphValues(ExactValues):
    """The values when `seat` follows `own`, or else plays its best, and the other follows `enemy`.

    In the arena, each step changes sides. So states have the seat's value, and afterstates the
    enemy's. An ending is a gamble on one sure win, which is the last node.
    """

    def __init__(
        self,
        graph: GameGraph,
        seat: int,
        own: AgentPolicy | None,
        enemy: AgentPolicy,
        report: Report,
    ) -> None:
        super().__init__(graph.game)
        self._graph, self._seat = graph, seat
        if 1 - seat not in enemy.prepared:
            enemy.prepared[1 - seat] = graph.chances(enemy, 1 - seat)
        chances = enemy.prepared[1 - seat] + (0 if own is None else graph.chances(own, seat))
        scale = np.abs(graph.returns).max() or 1.0
        arena, nodes = _arena(graph, chances, graph.returns[:, seat] / scale)
        if own is None:
            choosing = nodes[np.flatnonzero(graph.movers == seat)]
            counts = np.diff(arena.starts)[choosing, None].astype(np.int64)
            arena.options[choosing] = (1 << counts) - 1
        values, delays = solve_arena(arena, report)
        states, afterstates = np.split(nodes[:-1], [len(graph.states)])
        self._by_state, self._by_afterstate = scale * values[states], -scale * values[afterstates]
        self._delays = delays[afterstates]

    def decision_values(self, states: Ints) -> Doubles:
        return for_both_seats(self._by_state[self._graph.states.find(states)], self._seat)

    def move_values(self, moves: Moves) -> Doubles:
        return for_both_seats(self._by_afterstate[self._targets(moves)], self._seat)

    def delays(self, moves: Moves) -> Doubles:
        return self._delays[self._targets(moves)]

    def _targets(self, moves: Moves) -> Ints:
        graph = self._graph
        shifts = graph.starts[graph.states.find(moves.states)] - moves.starts[:-1]
        targets: Ints = graph.targets[np.arange(len(moves)) + shifts[moves.parents]]
        return targets


def _arena(graph: GameGraph, chances: Doubles, rewards: Doubles) -> tuple[Arena, Ints]:
    """An arena in which nobody chooses, and the nodes of the states, the afterstates and a win."""
    from scipy import sparse

    wins = (graph.movers == NOBODY) * (1 + rewards) / 2
    blocks = [
        [None, graph.steps(chances), sparse.csr_array(wins[:, None])],
        [graph.outcomes, None, None],
        [None, None, sparse.csr_array((1, 1))],
    ]
    moves = sparse.block_array(blocks, format="csr")
    fatal = np.zeros(moves.shape[0])
    fatal[: len(wins)], fatal[-1] = (graph.movers == NOBODY) - wins, 1
    # A sweep carries values furthest if each node comes after those that it leads to.
    last_parents = np.zeros(len(graph.afterstates))
    np.maximum.at(last_parents, graph.targets, graph.parents)
    order = np.argsort(-np.concatenate([np.arange(len(wins)), last_parents + 0.5, [np.inf]]))
    nodes, moves = np.argsort(order), moves[order]
    options = np.zeros((len(nodes), FACES), np.uint32)
    targets = nodes[moves.indices].astype(np.uint32)
    return Arena(moves.indptr.astype(np.uint32), targets, options, moves.data, fatal[order]), nodes
