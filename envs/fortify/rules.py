"""The rules of Fortify."""

from dicefort.envs.engine.bits import add_bit, has_bit, remove_bit
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import (
    DIE,
    FACES,
    LEGAL_AT,
    MOVER,
    NOBODY,
    OUT,
    PLAYERS,
    SIDES,
    Rules,
    allow,
    allow_nothing,
    count_legal,
    end_game,
    left_of,
    right_of,
)
from dicefort.envs.fortify.layout import (
    BEING_DRAWN,
    BOARDS,
    COUNTERS,
    DESTROYED,
    FORTIFYING_ROLL,
    NEUTRALISING_ROLL,
    NODE_WORDS,
    NODES,
    OWN_NODES,
    PLACING,
    ROLL,
    SUDDEN_DEATH,
    UNDRAWN,
    UNPLACED,
    board_at,
    board_start,
    fortify_action,
    forts_at,
    has_sudden_death,
    moves_leave_ruins,
    neighbour_slots,
    neutralise_action,
    ruins_at,
    side_of,
    turns_left_at,
)
from dicefort.envs.fortify.observation import observe
from dicefort.envs.fortify.walks import begin_walk, extend_walk, frontier_word
from dicefort.support.arrays import Ints

# Forts.


@rule
def has_fort(config: Ints, state: Ints, node: int) -> bool:
    forts = 0
    for side in range(config[SIDES]):
        forts |= has_bit(state, forts_at(config, side), node)
    return forts == 1


@rule
def erase_fort(config: Ints, state: Ints, node: int) -> None:
    for side in range(config[SIDES]):
        remove_bit(state, forts_at(config, side), node)


@rule
def fortify(config: Ints, state: Ints, seat: int) -> None:
    erase_fort(config, state, state[COUNTERS + seat])
    add_bit(state, forts_at(config, side_of(config, seat)), state[COUNTERS + seat])


# The set-up.


@rule
def start(config: Ints, state: Ints, key: int) -> None:
    for seat in range(config[PLAYERS]):
        state[COUNTERS + seat] = UNPLACED
    state[PLACING] = 1
    if has_sudden_death(config):
        state[turns_left_at(config)] = config[SUDDEN_DEATH]
    if config[BOARDS]:
        state[board_at(config)] = UNDRAWN
    # The roll for first place, ties re-rolled, is one die with a face for each seat.
    state[DIE] = config[PLAYERS]


@rule
def forbid_stopping_on_others(config: Ints, state: Ints) -> None:
    for seat in range(config[PLAYERS]):
        if seat != state[MOVER] and state[COUNTERS + seat] >= 0:
            remove_bit(state, config[LEGAL_AT], state[COUNTERS + seat])


@rule
def offer_places(config: Ints, state: Ints) -> None:
    for node in range(config[board_start(config, state) + OWN_NODES]):
        allow(config, state, node)
    forbid_stopping_on_others(config, state)


@rule
def land_opening(config: Ints, state: Ints, face: int) -> None:
    """One of many boards is drawn second, so that the other dice fall as on that board alone."""
    if not config[BOARDS]:
        state[MOVER] = face - 1
    elif state[board_at(config)] == UNDRAWN:
        state[MOVER] = face - 1
        state[board_at(config)] = BEING_DRAWN
        state[DIE] = config[BOARDS]
        return
    else:
        state[board_at(config)] = face - 1
    offer_places(config, state)


@rule
def pass_placing(config: Ints, state: Ints) -> None:
    """Placing passes to the left, and the last to place moves first."""
    seat = state[MOVER]
    for _ in range(config[PLAYERS] - 1):
        seat = left_of(config, seat)
        if state[COUNTERS + seat] == UNPLACED:
            state[MOVER] = seat
            offer_places(config, state)
            return
    state[PLACING] = 0
    hand_die_to(config, state, state[MOVER])


# A turn.


@rule
def hand_die_to(config: Ints, state: Ints, seat: int) -> None:
    """The first player from `seat` to the right who is still on the board is to roll."""
    while state[COUNTERS + seat] == DESTROYED:
        seat = right_of(config, seat)
    state[MOVER] = seat
    state[ROLL] = 0
    state[DIE] = FACES


@rule
def offer_turn(config: Ints, state: Ints, scratch: Ints) -> None:
    mover, roll = state[MOVER], state[ROLL]
    board = config[board_start(config, state) :] if config[BOARDS] else config
    size = begin_walk(config, state, mover, scratch)
    for _ in range(roll):
        size = extend_walk(board, scratch, size)
    for word in range(config[NODE_WORDS]):
        state[config[LEGAL_AT] + word] |= frontier_word(scratch, word)
    forbid_stopping_on_others(config, state)
    if moves_leave_ruins(config, state):
        remove_bit(state, config[LEGAL_AT], state[COUNTERS + mover])
    if roll == FORTIFYING_ROLL:
        allow(config, state, fortify_action(config))
    if roll == NEUTRALISING_ROLL:
        for slot in neighbour_slots(board, state[COUNTERS + mover]):
            if has_fort(config, state, board[slot]):
                allow(config, state, neutralise_action(config, board[slot]))


@rule
def land(config: Ints, state: Ints, face: int, scratch: Ints) -> None:
    state[DIE] = 0
    if state[PLACING]:
        land_opening(config, state, face)
        return
    state[ROLL] = face
    offer_turn(config, state, scratch)
    if count_legal(config, state) == 0:
        destroy_mover(config, state)


@rule
def play(config: Ints, state: Ints, action: int, key: int) -> int:
    mover = state[MOVER]
    allow_nothing(config, state)
    if state[PLACING]:
        state[COUNTERS + mover] = action
        fortify(config, state, mover)
        pass_placing(config, state)
        return 0
    if action < config[NODES]:
        if moves_leave_ruins(config, state):
            erase_fort(config, state, state[COUNTERS + mover])
            add_bit(state, ruins_at(config), state[COUNTERS + mover])
        state[COUNTERS + mover] = action
    elif action == fortify_action(config):
        fortify(config, state, mover)
    else:
        erase_fort(config, state, action - config[NODES])
    if has_sudden_death(config) and state[turns_left_at(config)]:
        state[turns_left_at(config)] -= 1
    hand_die_to(config, state, right_of(config, mover))
    return 1


# The end.


@rule
def count_sides_left(config: Ints, state: Ints) -> int:
    sides = 0
    for side in range(config[SIDES]):
        sides += 1 - ((state[OUT] >> side) & 1)
    return sides


@rule
def destroy_mover(config: Ints, state: Ints) -> None:
    mover = state[MOVER]
    allow_nothing(config, state)
    state[COUNTERS + mover] = DESTROYED
    mark_lost_sides(config, state)
    if count_sides_left(config, state) == 1:
        state[PLACING] = state[ROLL] = 0
        end_game(config, state)
    elif state[PLACING]:
        pass_placing(config, state)
    else:
        hand_die_to(config, state, mover)


@rule
def mark_lost_sides(config: Ints, state: Ints) -> None:
    living_sides = 0
    for seat in range(config[PLAYERS]):
        if state[COUNTERS + seat] != DESTROYED:
            living_sides |= 1 << side_of(config, seat)
    for seat in range(config[PLAYERS]):
        if not (living_sides >> side_of(config, seat)) & 1:
            state[OUT] |= 1 << seat


@rule
def payoff(config: Ints, state: Ints, seat: int) -> float:
    if (state[OUT] >> seat) & 1:
        return float(-1 / (config[SIDES] - 1))
    return 1.0 if state[MOVER] == NOBODY else 0.0


RULES = Rules(start, play, land, destroy_mover, payoff, observe)
