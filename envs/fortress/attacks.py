"""Which attacks the dice allow. Only their faces matter, so the answers are looked up."""

from collections.abc import Callable

import numpy as np

from dicefort.envs.engine.bits import bit_of, word_of, words_for
from dicefort.envs.engine.compile import rule
from dicefort.envs.fortress.hands import ALL_FACES
from dicefort.envs.fortress.layout import MONSTER, NUM_ACTIONS, WALL, split_action
from dicefort.support.arrays import Ints

ACTION_WORDS = words_for(NUM_ACTIONS)


def _by_faces(face_needed: Callable[[int, int, int], int | None]) -> Ints:
    """For each set of faces, the set of actions whose needed face is among them."""
    table = np.zeros((ALL_FACES + 1, ACTION_WORDS), np.int64)
    for action in range(NUM_ACTIONS):
        if face := face_needed(*split_action(action)):
            has_face = np.arange(len(table)) >> (face - 1) & 1
            table[:, word_of(action)] |= has_face * bit_of(action)
    return table


# A monster may fight any monster, but attack only a wall die that is no higher than itself.
_BY_MONSTERS = _by_faces(
    lambda own, kind, target: own if kind == MONSTER or target <= own else None
)
_ON_WALL = _by_faces(lambda own, kind, target: target if kind == WALL else None)
_ON_MONSTERS = _by_faces(lambda own, kind, target: target if kind == MONSTER else None)


@rule
def attacks_word(monsters: int, enemy_wall: int, enemy_monsters: int, word: int) -> int:
    """One word of the set of actions that these hands allow."""
    targets = (
        _ON_WALL[enemy_wall & ALL_FACES, word] | _ON_MONSTERS[enemy_monsters & ALL_FACES, word]
    )
    attacks: int = _BY_MONSTERS[monsters & ALL_FACES, word] & targets
    return attacks
