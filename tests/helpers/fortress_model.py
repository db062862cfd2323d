"""Fortress, slowly and literally, sharing nothing with the engine.

A `Table` is a position. Chances and rewards are exact fractions.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import product

FACES = range(1, 7)
WALL, MONSTER = 0, 1


def action_of(monster, kind, target):
    return 12 * (monster - 1) + 6 * kind + (target - 1)


@dataclass(frozen=True)
class Table:
    to_move: int | None
    walls: tuple
    monsters: tuple
    stakes: tuple | None
    returns: tuple = field(compare=False)

    def position(self):
        position = {
            "to_move": self.to_move,
            "walls": [list(dice) for dice in self.walls],
            "monsters": [list(dice) for dice in self.monsters],
        }
        return position if self.stakes is None else position | {"stakes": list(self.stakes)}


def swap(hands, seat, old, new=None):
    """The hands after one of a seat's dice has changed its face, or left."""
    dice = list(hands[seat])
    dice.remove(old)
    if new is not None:
        dice.append(new)
    return (*hands[:seat], tuple(sorted(dice)), *hands[seat + 1 :])


class Fortress:
    def __init__(self, num_players=2, gambling=False, stake_unit=1):
        self.players = num_players
        self.gambling = gambling
        self.stake_unit = stake_unit

    def read(self, position):
        return Table(
            to_move=position["to_move"],
            walls=tuple(tuple(sorted(dice)) for dice in position["walls"]),
            monsters=tuple(tuple(sorted(dice)) for dice in position["monsters"]),
            stakes=tuple(position["stakes"]) if self.gambling else None,
            returns=(0,) * self.players,
        )

    def right_of(self, seat):
        return (seat + 1) % self.players

    def deal(self, rolls):
        """The table after each player has rolled these six dice, or None if all roll afresh."""
        walls = tuple(tuple(sorted(roll)[3:]) for roll in rolls)
        monsters = tuple(tuple(sorted(roll)[:3]) for roll in rolls)
        lowest_wall = min(map(sum, walls))
        tied = [seat for seat in range(self.players) if sum(walls[seat]) == lowest_wall]
        lowest_monsters = min(sum(monsters[seat]) for seat in tied)
        tied = [seat for seat in tied if sum(monsters[seat]) == lowest_monsters]
        if len(tied) > 1:
            return None
        stakes = tuple(sum(wall) * self.stake_unit for wall in walls) if self.gambling else None
        return Table(tied[0], walls, monsters, stakes, (0,) * self.players)

    def openings(self):
        hands = Counter(tuple(sorted(roll)) for roll in product(FACES, repeat=6))
        ways = Counter()
        for rolls in product(hands, repeat=self.players):
            if table := self.deal(rolls):
                ways[table] = 1
                for roll in rolls:
                    ways[table] *= hands[roll]
        standing = ways.total()
        return {table: Fraction(count, standing) for table, count in ways.items()}

    def moves(self, table):
        """{action: (monster, kind, target)}"""
        if table.to_move is None:
            return {}
        enemy = self.right_of(table.to_move)
        moves = []
        for monster in table.monsters[table.to_move]:
            moves += [(monster, WALL, die) for die in table.walls[enemy] if die <= monster]
            moves += [(monster, MONSTER, die) for die in table.monsters[enemy]]
        return {action_of(*move): move for move in moves}

    def legal_actions(self, table):
        return sorted(self.moves(table))

    def outcomes(self, table, action):
        monster, kind, target = self.moves(table)[action]
        mover, enemy = table.to_move, self.right_of(table.to_move)
        table = replace(table, to_move=enemy)
        if kind == WALL:
            table = replace(
                table,
                walls=swap(table.walls, enemy, target),
                monsters=swap(table.monsters, mover, monster),
            )
            return {table if table.walls[enemy] else self.eliminate(table, enemy): Fraction(1)}

        if monster == target:
            results = list(product(FACES, FACES))
        elif monster > target:
            results = [(min(monster + 1, 6), face) for face in FACES]
        else:
            results = [(face, min(target + 1, 6)) for face in FACES]
        chances = Counter()
        for mine, theirs in results:
            monsters = swap(swap(table.monsters, mover, monster, mine), enemy, target, theirs)
            chances[replace(table, monsters=monsters)] += Fraction(1, len(results))
        return dict(chances)

    def forfeit(self, table):
        loser = table.to_move
        walls = tuple(() if seat == loser else wall for seat, wall in enumerate(table.walls))
        return {self.eliminate(replace(table, walls=walls), loser): Fraction(1)}

    def eliminate(self, table, loser):
        seats = range(self.players)
        if not self.gambling:
            share = Fraction(1, self.players - 1)
            returns = tuple(-1 if seat == loser else share for seat in seats)
            return replace(table, to_move=None, returns=returns)

        # The pot is dealt out a coin at a time, in turn order from the loser's attacker.
        won = [0] * self.players
        pot = sum(table.stakes)
        seat = (loser - 1) % self.players
        while pot:
            if seat != loser:
                won[seat] += 1
                pot -= 1
            seat = self.right_of(seat)
        scale = 18 * self.stake_unit
        returns = tuple(Fraction(won[seat] - table.stakes[seat], scale) for seat in seats)
        return replace(table, to_move=None, returns=returns)
