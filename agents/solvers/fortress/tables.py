"""The value of every Fortress position, when each seat plays its best or follows a policy.

Walls only shrink, so pairs of walls are solved from the smallest up, a bundle of lanes at a time.
"""

import itertools
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dicefort.agents.solvers.fortress import fights
from dicefort.agents.solvers.fortress.fronts import (
    FALLEN,
    SIZES,
    all_fronts,
    hands_of,
    wall_attacks,
)
from dicefort.agents.solvers.fortress.long_fights import Lane, skip_ahead
from dicefort.agents.solvers.policies import STATES_AT_ONCE, Players, Policy
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.fortress.game import Fortress
from dicefort.envs.fortress.layout import HIGHEST_WALL, WALL_DICE
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.progress import Report, silently
from dicefort.support.threads import in_parallel

_LANES = 32
_SETTLED = 1e-12
_SWEEPS_PER_CHECK = 4
_SWEEPS_PER_SKIP = 400
_MOST_SWEEPS = 50_000
_WORST = -1.0


class _Bundle(NamedTuple):
    """Pairs of walls. Each field has an entry for each seat."""

    sizes: tuple[int, int]
    first_fronts: tuple[Ints, Ints]

    @property
    def work(self) -> int:
        rows = len(hands_of(self.sizes[0])) * len(hands_of(self.sizes[1]))
        return rows * len(self.first_fronts[0])


def value_tables(
    game: Fortress,
    players: Players,
    report: Report = silently,
    endless: float = 0.0,
    wall_dice: int = 2 * WALL_DICE,
) -> tuple[Doubles, Doubles]:
    """For each seat to move, its expected reward by its own front and the enemy's.

    Only positions with at most `wall_dice` dice in both walls together are filled in.
    With best play on both sides, iteration starts from `endless`, what a game without end is
    worth to seat 0. Every start gives the same table: neither player can gain by stalling.
    """
    count = len(all_fronts(game.gambling))
    alike = players[0] is players[1] and not endless
    first = np.zeros((count, count))
    tables = first, first if alike else np.zeros((count, count))
    stages = [list(_bundles(game, dice, alike)) for dice in range(2, wall_dice + 1)]
    total, done = sum(bundle.work for stage in stages for bundle in stage), []

    def solve_bundle(bundle: _Bundle) -> None:
        sides = [_Side(game, seat, players[seat], bundle, tables[1 - seat]) for seat in (0, 1)]
        if (players[0] is None) != (players[1] is None):
            _start_from_below(*(sides if players[0] is None else sides[::-1]))
        else:
            sides[1].values[:] = -endless
        _settle(*sides)
        for side, table in zip(sides, tables, strict=True):
            table[side.own, side.enemy] = side.decisions
        done.append(bundle.work)
        report(sum(done) / total)

    for stage in stages:
        if players == (None, None):
            in_parallel(solve_bundle, stage)
        else:  # Agents need not be safe to call from several threads.
            for bundle in stage:
                solve_bundle(bundle)
    return tables


def _bundles(game: Fortress, dice: int, alike: bool) -> Iterator[_Bundle]:
    """All pairs of walls with so many dice in all; in one order only, if the seats are alike."""
    fronts = all_fronts(game.gambling)
    for sizes in itertools.product(SIZES, SIZES):
        pairs = np.array(list(itertools.product(*map(fronts.walls_of, sizes))))
        pairs = pairs[pairs[:, 0] <= pairs[:, 1]] if alike else pairs
        if sum(sizes) == dice:
            for at in range(0, len(pairs), _LANES):
                yield _Bundle(sizes, (pairs[at : at + _LANES, 0], pairs[at : at + _LANES, 1]))


class _Side:
    """One seat's decisions in a bundle."""

    def __init__(
        self, game: Fortress, seat: int, policy: Policy | None, bundle: _Bundle, replies: Doubles
    ) -> None:
        """`replies` is the enemy's table, complete for all smaller walls."""
        fronts = all_fronts(game.gambling)
        self.fights = graph = fights.fights_between(bundle.sizes[seat], bundle.sizes[1 - seat])
        self.own = graph.own_offsets[:, None] + bundle.first_fronts[seat]
        self.enemy = graph.enemy_offsets[:, None] + bundle.first_fronts[1 - seat]
        rows, lanes = self.own.shape
        self.values = np.zeros((rows + len(graph.landings), lanes))
        self.decisions = self.values[:rows]
        self.exits = np.empty((rows, lanes))
        self.chances: Doubles | None = None
        prizes = fronts.stakes / HIGHEST_WALL if game.gambling else np.ones(len(fronts))
        attacks = (*wall_attacks(game.gambling), prizes, replies)
        if policy is None:
            _best_exits(attacks, self.own, self.enemy, self.exits)
            return
        self.chances = np.empty((len(graph.actions), lanes))
        self.leaves = np.empty((rows, lanes))
        # Whole lanes at a time: an agent that looks ahead then meets the same outcomes often.
        step = max(STATES_AT_ONCE // rows, 1)
        for first in range(0, lanes, step):
            own, enemy = (each[:, first : first + step].T for each in (self.own, self.enemy))
            answer = policy(fronts.decisions(game, seat, own.ravel(), enemy.ravel()))
            answer = answer.reshape(len(own), rows, -1)
            _mean_exits(attacks, self.own, self.enemy, first, answer, self.exits, self.leaves)
            _fight_chances(graph.starts, graph.actions, first, answer, self.chances)

    def sweep(self, enemy: "_Side", exits: Doubles | None = None) -> None:
        graph, exits = self.fights, self.exits if exits is None else exits
        fights.land_dice(enemy.fights.landings, enemy.values)
        if self.chances is None:
            fights.choose_best(graph.starts, graph.replies, exits, enemy.values, self.values)
        else:
            fights.follow_policy(
                graph.starts, graph.replies, self.chances, exits, enemy.values, self.values
            )

    def lane(self, index: int) -> Lane:
        chances = None if self.chances is None else self.chances[:, index]
        return Lane(self.fights, self.values[:, index], self.exits[:, index], chances)


def _start_from_below(responder: _Side, follower: _Side) -> None:
    """Start at 0 where the responder can keep the fights going for ever, elsewhere at the worst.

    From there values only rise, to the truth. From a higher start, a responder who can stall
    would keep an early over-estimate for ever.
    """
    no_exits = np.full_like(responder.exits, _WORST)
    doomed = -1
    while doomed < (doomed := int(np.count_nonzero(follower.decisions))):
        responder.sweep(follower, no_exits)
        follower.sweep(responder, follower.leaves)
        np.sign(follower.decisions, out=follower.decisions)
    responder.sweep(follower, no_exits)
    np.sign(responder.decisions, out=responder.decisions)
    follower.sweep(responder)


def _settle(first: _Side, second: _Side) -> None:
    # If both sides choose, holding their moves fixed could take values past the truth.
    may_skip = first.chances is not None or second.chances is not None
    for sweeps in range(_SWEEPS_PER_CHECK, _MOST_SWEEPS + 1, _SWEEPS_PER_CHECK):
        change = second.decisions.copy()
        for _ in range(_SWEEPS_PER_CHECK):
            first.sweep(second)
            second.sweep(first)
        change -= second.decisions
        if (largest := np.abs(change, out=change).max()) < _SETTLED:
            return
        if may_skip and not sweeps % _SWEEPS_PER_SKIP:
            slowest = int(change.max(axis=0).argmax())
            skip_ahead(first.lane(slowest), second.lane(slowest))
    warnings.warn(
        f"the result is not exact: some fights last so long that their values still move by "
        f"{largest / _SWEEPS_PER_CHECK:.0e} a sweep after {_MOST_SWEEPS:,} sweeps",
        stacklevel=1,
    )


_Attacks = tuple[Ints, Ints, Ints, Doubles, Doubles]


@rule
def _attack_value(attacks: _Attacks, attack: int, own: int, enemy: int) -> float:
    _, _, left, prizes, replies = attacks
    value: float = prizes[enemy] if left[attack] == FALLEN else -replies[left[attack], own]
    return value


@kernel
def _best_exits(attacks: _Attacks, own: Ints, enemy: Ints, exits: Doubles) -> None:
    starts = attacks[0]
    for row in range(len(own)):
        for lane in range(own.shape[1]):
            front, best = enemy[row, lane], _WORST
            for attack in range(starts[front], starts[front + 1]):
                best = max(best, _attack_value(attacks, attack, own[row, lane], front))
            exits[row, lane] = best


@kernel
def _mean_exits(
    attacks: _Attacks,
    own: Ints,
    enemy: Ints,
    first: int,
    answer: Doubles,
    exits: Doubles,
    leaves: Doubles,
) -> None:
    """`answer` is for the lanes from `first` on. `leaves` is its chance of attacking a wall."""
    starts, actions = attacks[:2]
    for lane in range(first, first + len(answer)):
        for row in range(len(own)):
            front = enemy[row, lane]
            exits[row, lane] = leaves[row, lane] = 0
            for attack in range(starts[front], starts[front + 1]):
                chance = answer[lane - first, row, actions[attack]]
                exits[row, lane] += chance * _attack_value(attacks, attack, own[row, lane], front)
                leaves[row, lane] += chance


@kernel
def _fight_chances(
    starts: Ints, actions: Ints, first: int, answer: Doubles, chances: Doubles
) -> None:
    for lane in range(len(answer)):
        for row in range(answer.shape[1]):
            for fight in range(starts[row], starts[row + 1]):
                chances[fight, first + lane] = answer[lane, row, actions[fight]]
