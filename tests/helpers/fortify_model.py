"""Fortify, slowly and literally, sharing nothing with the engine.

A `Table` is a position. Chances and rewards are exact fractions.
"""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from fractions import Fraction

FACES = range(1, 7)


def natural_order(name):
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


@dataclass(frozen=True)
class Table:
    to_move: int | None
    roll: int | None
    counters: tuple
    out: frozenset
    forts: frozenset  # of (node, side)
    returns: tuple = field(compare=False)
    ruins: frozenset = frozenset()
    turns_left: int | None = None  # None without sudden death.
    board: int | None = None  # None in a game of one board.

    def position(self):
        position = {
            "to_move": self.to_move,
            "roll": self.roll,
            "counters": list(self.counters),
            "out": sorted(self.out),
            "forts": dict(self.forts),
        }
        if self.turns_left is not None:
            position["ruins"] = sorted(self.ruins, key=natural_order)
            position["turns_left"] = self.turns_left
        return position if self.board is None else position | {"board": self.board}


def with_counter(table, seat, node):
    return replace(table, counters=(*table.counters[:seat], node, *table.counters[seat + 1 :]))


def with_fort(table, node, side):
    """The table with a side's mark on a node, or for None with no mark there."""
    forts = {fort for fort in table.forts if fort[0] != node}
    return replace(table, forts=frozenset(forts if side is None else forts | {(node, side)}))


class Fortify:
    def __init__(self, nodes, edges, num_players=2, teams=None, sudden_death=None, padded=None):
        self.nodes = sorted(nodes, key=natural_order)
        self.sudden_death, self.padded = sudden_death, padded or len(nodes)
        self.index = {node: index for index, node in enumerate(self.nodes)}
        self.neighbours = {node: set() for node in nodes}
        for one, other in edges:
            self.neighbours[one].add(other)
            self.neighbours[other].add(one)
        self.players = num_players
        self.sides = [seat % teams if teams else seat for seat in range(num_players)]

    def on(self, table):
        return self

    def read(self, position):
        table = Table(
            to_move=position["to_move"],
            roll=position["roll"],
            counters=tuple(position["counters"]),
            out=frozenset(),
            forts=frozenset(position["forts"].items()),
            returns=(0,) * self.players,
            ruins=frozenset(position.get("ruins", ())),
            turns_left=position.get("turns_left"),
            board=position.get("board"),
        )
        for seat in position["out"]:
            table = self.destroy(table, seat)
        return table

    def openings(self):
        nobody, nothing = (None,) * self.players, frozenset()
        empty = Table(None, None, nobody, nothing, nothing, (0,) * self.players)
        empty = replace(empty, turns_left=self.sudden_death)
        chance = Fraction(1, self.players)
        return {replace(empty, to_move=seat): chance for seat in range(self.players)}

    def may_enter(self, table, node):
        """Whether the node is no ruin, and holds no counter or fort of the mover's opponents."""
        side = self.sides[table.to_move]
        if node in table.ruins:
            return False
        if node in table.counters and self.sides[table.counters.index(node)] != side:
            return False
        return not any((node, other) in table.forts for other in self.sides if other != side)

    def walk_ends(self, table):
        """Where a walk as long as the roll can end, on a teammate or not."""
        last_lines = {(None, table.counters[table.to_move])}
        for _ in range(table.roll):
            last_lines = {
                (here, there)
                for came_from, here in last_lines
                for there in self.neighbours[here]
                if there != came_from
            }
            open_nodes = {n for n in {n for _, n in last_lines} if self.may_enter(table, n)}
            last_lines = {line for line in last_lines if line[1] in open_nodes}
        return {node for _, node in last_lines}

    def moves(self, table):
        """{action: (verb, node)}"""
        if table.to_move is None:
            return {}
        if table.roll is None:
            free = [node for node in self.nodes if node not in table.counters]
            return {self.index[node]: ("place", node) for node in free}
        here = table.counters[table.to_move]
        others = set(table.counters) - {here}
        if table.turns_left == 0:
            others.add(here)
        moves = {self.index[node]: ("move", node) for node in self.walk_ends(table) - others}
        if table.roll == 6:
            moves[2 * self.padded] = ("fortify", here)
        if table.roll == 1:
            for node, _ in table.forts:
                if node in self.neighbours[here]:
                    moves[self.padded + self.index[node]] = ("neutralise", node)
        return moves

    def legal_actions(self, table):
        return sorted(self.moves(table))

    def outcomes(self, table, action):
        verb, node = self.moves(table)[action]
        mover = table.to_move
        if verb == "move" and table.turns_left == 0:
            start = table.counters[mover]
            table = replace(with_fort(table, start, None), ruins=table.ruins | {start})
        if verb != "place" and table.turns_left:
            table = replace(table, turns_left=table.turns_left - 1)
        if verb in ("place", "move"):
            table = with_counter(table, mover, node)
        if verb in ("place", "fortify"):
            table = with_fort(table, node, self.sides[mover])
        if verb == "neutralise":
            table = with_fort(table, node, None)
        if verb == "place":
            return self.pass_placing(table, mover)
        return self.begin_turn(table, mover + 1)

    def forfeit(self, table):
        mover, placing = table.to_move, table.roll is None
        table = self.destroy(table, mover)
        if table.to_move is None:
            return {table: Fraction(1)}
        return self.pass_placing(table, mover) if placing else self.begin_turn(table, mover + 1)

    def pass_placing(self, table, placer):
        for distance in range(1, self.players):
            seat = (placer - distance) % self.players
            if table.counters[seat] is None and seat not in table.out:
                return {replace(table, to_move=seat): Fraction(1)}
        return self.begin_turn(table, placer)

    def begin_turn(self, table, seat):
        """The next decisions or endings when the turn reaches a seat, which may be destroyed."""
        seat %= self.players
        if seat in table.out:
            return self.begin_turn(table, seat + 1)
        chances = Counter()
        for roll in FACES:
            rolled = replace(table, to_move=seat, roll=roll)
            if self.moves(rolled):
                following = {rolled: 1}
            elif (destroyed := self.destroy(rolled, seat)).to_move is None:
                following = {destroyed: 1}
            else:
                following = self.begin_turn(destroyed, seat + 1)
            for result, chance in following.items():
                chances[result] += Fraction(1, 6) * chance
        return dict(chances)

    def destroy(self, table, seat):
        table = replace(with_counter(table, seat, None), out=table.out | {seat})
        alive = {side for other, side in enumerate(self.sides) if other not in table.out}
        returns = list(table.returns)
        for member, side in enumerate(self.sides):
            if side == self.sides[seat] and side not in alive:
                returns[member] -= Fraction(1, len(set(self.sides)) - 1)
            if alive == {side}:
                returns[member] += 1
        table = replace(table, returns=tuple(returns))
        return replace(table, to_move=None, roll=None) if len(alive) == 1 else table


class ManyBoards:
    """A game that draws one of `models`, and is then that game."""

    def __init__(self, models):
        self.models = models

    def on(self, table):
        return self.models[table.board]

    def read(self, position):
        return self.models[position["board"]].read(position)

    def openings(self):
        return {
            replace(table, board=board): chance / len(self.models)
            for board, model in enumerate(self.models)
            for table, chance in model.openings().items()
        }

    def legal_actions(self, table):
        return self.on(table).legal_actions(table)

    def outcomes(self, table, action):
        return self.on(table).outcomes(table, action)

    def forfeit(self, table):
        return self.on(table).forfeit(table)
