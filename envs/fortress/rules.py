"""The rules of Fortress."""

from dicefort.envs.engine.bits import lowest_bit
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.dice import branch
from dicefort.envs.engine.rules import (
    DIE,
    FACES,
    LEGAL_AT,
    MOVER,
    NOBODY,
    OUT,
    PLAYERS,
    Rules,
    allow_nothing,
    end_game,
    fair_die,
    left_of,
    right_of,
)
from dicefort.envs.fortress import loaded
from dicefort.envs.fortress.attacks import ACTION_WORDS, attacks_word
from dicefort.envs.fortress.hands import (
    EMPTY_HAND,
    highest,
    total,
    with_die,
    without_die,
)
from dicefort.envs.fortress.layout import (
    DICE_EACH,
    HIGHEST_WALL,
    LOADED,
    STAKE_UNIT,
    WALL,
    WALL_DICE,
    in_air_at,
    monsters_at,
    split_action,
    stake_at,
    wall_at,
)
from dicefort.envs.fortress.observation import observe
from dicefort.support.arrays import Ints

# The set-up.


@rule
def start(config: Ints, state: Ints, key: int) -> None:
    if config[LOADED]:
        loaded.deal(config, state, key)
    throw_all(config, state)


@rule
def throw_all(config: Ints, state: Ints) -> None:
    for seat in range(config[PLAYERS]):
        state[wall_at(seat)] = state[monsters_at(seat)] = EMPTY_HAND
        state[in_air_at(seat)] = DICE_EACH
    if config[LOADED]:
        loaded.throw_all(config, state)
    state[DIE] = FACES


@rule
def build_wall(config: Ints, state: Ints, seat: int) -> None:
    for _ in range(WALL_DICE):
        face = highest(state[monsters_at(seat)])
        # The bag has put the dice in random order, so the first of equal ones is a fair pick.
        retire_monster(config, state, seat, face, 0)
        state[wall_at(seat)] = with_die(state[wall_at(seat)], face)
    state[stake_at(seat)] = total(state[wall_at(seat)]) * config[STAKE_UNIT]


@rule
def starting_rank(wall: int, monsters: int) -> int:
    """The lowest rank starts: by wall total, then by monster total."""
    return total(wall) * (HIGHEST_WALL + 1) + total(monsters)


@rule
def starter(config: Ints, state: Ints) -> int:
    """The seat that starts, or NOBODY on a tie."""
    first, lowest = NOBODY, 0
    for seat in range(config[PLAYERS]):
        rank = starting_rank(state[wall_at(seat)], state[monsters_at(seat)])
        if seat == 0 or rank < lowest:
            first, lowest = seat, rank
        elif rank == lowest:
            first = NOBODY
    return first


@rule
def finish_opening(config: Ints, state: Ints) -> None:
    for seat in range(config[PLAYERS]):
        build_wall(config, state, seat)
    first = starter(config, state)
    if first == NOBODY:
        throw_all(config, state)
    else:
        state[MOVER] = first


# A turn.


@rule
def offer_attacks(config: Ints, state: Ints) -> None:
    monsters, target = state[monsters_at(state[MOVER])], right_of(config, state[MOVER])
    enemy_wall, enemy_monsters = state[wall_at(target)], state[monsters_at(target)]
    for word in range(ACTION_WORDS):
        state[config[LEGAL_AT] + word] = attacks_word(monsters, enemy_wall, enemy_monsters, word)


@rule
def play(config: Ints, state: Ints, action: int, key: int) -> int:
    monster, kind, face = split_action(action)
    attacker = state[MOVER]
    target = right_of(config, attacker)
    allow_nothing(config, state)
    state[MOVER] = target
    if kind == WALL:
        retire_monster(config, state, attacker, monster, key)
        state[wall_at(target)] = without_die(state[wall_at(target)], face)
        if state[wall_at(target)] == EMPTY_HAND:
            eliminate(config, state, target)
        else:
            offer_attacks(config, state)
    else:
        fight(config, state, attacker, monster, face, key)
        fight(config, state, target, face, monster, branch(key, 0))
        state[DIE] = FACES
    return 1


@rule
def fight(config: Ints, state: Ints, seat: int, face: int, enemy_face: int, key: int) -> None:
    """What a fight does to one of its two monsters: it grows if it is higher, or is re-rolled."""
    others = without_die(state[monsters_at(seat)], face)
    grows = face > enemy_face
    grown = min(face + 1, FACES)
    state[monsters_at(seat)] = others | with_die(others, grown) * grows  # No branch to mispredict.
    state[in_air_at(seat)] = 0 if grows else 1
    if config[LOADED]:
        loaded.turn(config, state, seat, face, grown if grows else loaded.IN_AIR, key)


@rule
def retire_monster(config: Ints, state: Ints, seat: int, face: int, key: int) -> None:
    state[monsters_at(seat)] = without_die(state[monsters_at(seat)], face)
    if config[LOADED]:
        loaded.turn(config, state, seat, face, loaded.RETIRED, key)


# Dice.


@rule
def next_roller(config: Ints, state: Ints) -> int:
    """The first seat from the mover on with a die in the air."""
    seat: int = state[MOVER]
    for _ in range(config[PLAYERS] - 1):
        if state[in_air_at(seat)]:
            break
        seat = right_of(config, seat)
    return seat


@rule
def dice_in_air(config: Ints, state: Ints) -> int:
    dice = 0
    for seat in range(config[PLAYERS]):
        dice += state[in_air_at(seat)]
    return dice


@rule
def draw(config: Ints, state: Ints, key: int) -> int:
    if config[LOADED]:
        return loaded.draw_face(config, state, next_roller(config, state), key)
    return fair_die(config, state, key)


@rule
def land(config: Ints, state: Ints, face: int, scratch: Ints) -> None:
    seat = next_roller(config, state)
    state[monsters_at(seat)] = with_die(state[monsters_at(seat)], face)
    state[in_air_at(seat)] -= 1
    if config[LOADED]:
        loaded.turn(config, state, seat, loaded.IN_AIR, face, 0)
    if dice_in_air(config, state):
        return
    state[DIE] = 0
    if state[wall_at(seat)] == EMPTY_HAND:
        finish_opening(config, state)
    if not state[DIE]:
        offer_attacks(config, state)


# The end.


@rule
def eliminate(config: Ints, state: Ints, seat: int) -> None:
    state[wall_at(seat)] = EMPTY_HAND
    state[OUT] = 1 << seat
    end_game(config, state)


@rule
def forfeit(config: Ints, state: Ints) -> None:
    eliminate(config, state, state[MOVER])


@rule
def coins_won(config: Ints, state: Ints, seat: int, loser: int) -> int:
    if seat == loser:
        return 0
    pot = 0
    for player in range(config[PLAYERS]):
        pot += state[stake_at(player)]
    survivors: int = config[PLAYERS] - 1
    # Spare coins go to the loser's attacker first, then on past the loser to the right.
    place_in_line = 0 if seat == left_of(config, loser) else (seat - loser) % config[PLAYERS]
    return pot // survivors + (place_in_line < pot % survivors)


@rule
def payoff(config: Ints, state: Ints, seat: int) -> float:
    if not state[OUT]:
        return 0.0
    loser = lowest_bit(state[OUT])
    if config[STAKE_UNIT]:
        net_coins = coins_won(config, state, seat, loser) - state[stake_at(seat)]
        return float(net_coins / (HIGHEST_WALL * config[STAKE_UNIT]))
    return -1.0 if seat == loser else float(1 / (config[PLAYERS] - 1))


RULES = Rules(start, play, land, forfeit, payoff, observe, draw)
