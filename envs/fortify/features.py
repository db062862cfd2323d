"""Fortify's features: what each counter's surroundings are like, and where things stand.

The first kind name no node, so a network that reads only them plays any board and seating. Each
is a few small facts, which together index one table.
"""

from collections.abc import Sequence

import numpy as np

from dicefort.envs.core.features import Axis, FeatureList, Features, add_feature, table_starts
from dicefort.envs.engine.bits import (
    WORD_BITS,
    count_bits,
    lowest_bit,
    unsigned,
    without_lowest_bit,
    word_of,
)
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import FACES, MOVER, PLAYERS, SIDES, right_of
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.layout import (
    BOARD_INDEX,
    BOARDS,
    COUNTERS,
    DESTROYED,
    NEVER,
    NODE_WORDS,
    NODES,
    PLACING,
    ROLL,
    SUDDEN_DEATH,
    board_start,
    forts_at,
    has_sudden_death,
    neighbour_word,
    side_of,
    turns_left_at,
)
from dicefort.envs.fortify.regions import (
    BESIDE_FORTS,
    CORE,
    DISTANCE,
    ENEMY_FORTS,
    JUNCTIONS,
    LANDINGS,
    LOOPS,
    OPEN_LOOPS,
    RADIUS,
    REGION,
    set_at,
    survey_size,
    take_survey,
)
from dicefort.envs.fortify.sites import SITE_KINDS, site_kinds
from dicefort.support.arrays import Ints

MOST_PLAYERS = 6
MOST_PAIRED_NODES = 128
"""Tables of pairs grow with the square of the board, so larger boards go without."""
MOST_PLACES = 1 << 15
"""A place is a node of one of the boards. A game with more has only the features of any board."""
USUAL_REGION = 8
"""The nodes of a larger region share this much weight."""
COUNTDOWN = 32
"""Sudden death has features from this many turns ahead. Until then, it is as if it were off."""
MOST_ROOM = 31

# What a seat is to the viewer. Two players need only the first two.
VIEWER_TO_MOVE, ENEMY, TEAMMATE, VIEWER, ENEMY_TO_MOVE = range(5)

# `scratch` begins with where each table starts, or ABSENT.
TURN, UNPLACED, SITES, LOOP_COUNTS, STANDINGS, SPOTS, GROUND, ROLLS, BARRIERS = range(9)
PLACES, FORTS, ROLLED, COUNTER_PAIRS, FORT_PAIRS = range(9, 14)
TURNS_LEFT, ROOM, LAST_ROLLS = range(14, 17)
ABSENT = -1
_TABLES = (
    *("turn", "unplaced", "sites", "loops", "standings", "spots", "ground", "rolls", "barriers"),
    *("places", "forts", "rolled", "counter pairs", "fort pairs"),
    *("turns left", "room", "last rolls"),
)
# Then come these two numbers, the surveys of each seat and of its enemies, a walk's scratch, and
# each place's kind of site.
_SITES_START = len(_TABLES)
_PLACE_COUNT = _SITES_START + 1
_SURVEYS_AT = _SITES_START + 2

SPOT_KINDS = 4 * 4 * 3 * 4 * 2 * 2
ROLL_KINDS = 4 * 2 * 2 * 3 * 2


@rule
def _survey_at(config: Ints, seat: int) -> int:
    at: int = _SURVEYS_AT + seat * survey_size(config[NODE_WORDS])
    return at


@rule
def _place_of(config: Ints, node: int) -> int:
    place: int = config[BOARD_INDEX] * config[NODES] + node
    return place


@rule
def _merge_enemies(config: Ints, state: Ints, seat: int, scratch: Ints, merged: Ints) -> None:
    """The union of the enemies' regions and cores, and the fewest loops that any of them has."""
    merged[LOOPS] = 3
    for word in range(config[NODE_WORDS]):
        for nodes in range(REGION, JUNCTIONS + 1):
            merged[set_at(nodes, word)] = 0
    for other in range(config[PLAYERS]):
        if side_of(config, other) != side_of(config, seat) and state[COUNTERS + other] >= 0:
            survey = scratch[_survey_at(config, other) :]
            merged[LOOPS] = min(merged[LOOPS], survey[LOOPS])
            for word in range(config[NODE_WORDS]):
                for nodes in range(REGION, JUNCTIONS + 1):
                    merged[set_at(nodes, word)] |= survey[set_at(nodes, word)]


@rule
def _has(survey: Ints, nodes: int, word: int, bit: int) -> int:
    member: int = survey[set_at(nodes, word)] >> bit & 1
    return member


@rule
def _spot_kind(own: Ints, enemy: Ints, forts: int, word: int, bit: int) -> int:
    """A node's part in each side's loops, and the forts on it and beside it."""
    kind: int = min(own[LOOPS], 3) * 4 + enemy[LOOPS]
    kind = kind * 3 + _has(own, CORE, word, bit) + _has(own, JUNCTIONS, word, bit)
    kind = kind * 4 + _has(enemy, REGION, word, bit) + _has(enemy, CORE, word, bit)
    kind += _has(enemy, JUNCTIONS, word, bit)
    return (kind * 2 + (forts >> bit & 1)) * 2 + _has(own, BESIDE_FORTS, word, bit)


@rule
def _add_rolls(
    config: Ints, own: Ints, enemy: Ints, first: int, weight: float, out: FeatureList
) -> None:
    """For each roll, how many nodes it offers, and the best kinds among them."""
    for roll in range(FACES):
        choices = in_core = in_enemy_core = at_enemy_junction = beside_fort = 0
        for word in range(config[NODE_WORDS]):
            nodes = own[set_at(LANDINGS + roll, word)]
            choices += count_bits(nodes)
            in_core |= nodes & own[set_at(CORE, word)]
            in_enemy_core |= nodes & enemy[set_at(CORE, word)]
            at_enemy_junction |= nodes & enemy[set_at(JUNCTIONS, word)]
            beside_fort |= nodes & own[set_at(BESIDE_FORTS, word)]
        kind = (min(choices, 3) * 2 + (own[LOOPS] > 0)) * 2 + (in_core != 0)
        kind = (kind * 3 + (in_enemy_core != 0) + (at_enemy_junction != 0)) * 2 + (beside_fort != 0)
        add_feature(out, first + roll * ROLL_KINDS + kind, weight)


@rule
def _add_ground(
    config: Ints, forts: Ints, own: Ints, enemy: Ints, first: int, weight: float, out: FeatureList
) -> None:
    """Each node of the region, by its kind and by whether no, one or several rolls land on it."""
    for word in range(config[NODE_WORDS]):
        once = twice = 0
        for roll in range(FACES):
            twice |= once & own[set_at(LANDINGS + roll, word)]
            once |= own[set_at(LANDINGS + roll, word)]
        waiting = own[set_at(REGION, word)]
        while waiting:
            bit, waiting = lowest_bit(waiting), without_lowest_bit(waiting)
            kind = _spot_kind(own, enemy, forts[word], word, bit)
            add_feature(out, first + kind * 3 + (once >> bit & 1) + (twice >> bit & 1), weight)


@rule
def _add_barriers(
    config: Ints, node: int, own: Ints, first: int, weight: float, out: FeatureList
) -> None:
    """Each enemy fort at the region's edge, by what neutralising it would join up."""
    for word in range(config[NODE_WORDS]):
        waiting = own[set_at(ENEMY_FORTS, word)]
        while waiting:
            bit, waiting = lowest_bit(waiting), without_lowest_bit(waiting)
            inside = lines = 0
            for other in range(config[NODE_WORDS]):
                near = neighbour_word(config, word * WORD_BITS + bit, other)
                inside += count_bits(near & own[set_at(REGION, other)])
                lines += count_bits(near)
            if inside:
                kind = (min(own[LOOPS], 3) * 3 + min(inside, 3) - 1) * 3 + min(lines - inside, 2)
                is_next = neighbour_word(config, node, word) >> bit & 1
                add_feature(out, first + kind * 2 + is_next, weight)


@rule
def _add_surroundings(
    config: Ints, state: Ints, seat: int, role: int, weight: float, scratch: Ints, out: FeatureList
) -> None:
    node, forts = state[COUNTERS + seat], state[forts_at(config, side_of(config, seat)) :]
    own, enemy = scratch[_survey_at(config, seat) :], scratch[_survey_at(config, config[PLAYERS]) :]
    _merge_enemies(config, state, seat, scratch, enemy)
    size = built = 0
    for word in range(config[NODE_WORDS]):
        size += count_bits(own[set_at(REGION, word)])
        built += count_bits(forts[word])
    loops = (role * 8 + min(own[LOOPS], 7)) * 8 + min(own[OPEN_LOOPS], 7)
    standing = (role * 8 + min(built, 7)) * (RADIUS + 1) + own[DISTANCE]
    spot = _spot_kind(own, enemy, forts[word_of(node)], word_of(node), node % WORD_BITS)
    site = scratch[scratch[_SITES_START] + _place_of(config, node)]
    add_feature(out, scratch[SITES] + role * SITE_KINDS + site, weight)
    add_feature(out, scratch[LOOP_COUNTS] + loops, weight)
    add_feature(out, scratch[STANDINGS] + standing, weight)
    add_feature(out, scratch[SPOTS] + role * SPOT_KINDS + spot, weight)
    _add_rolls(config, own, enemy, scratch[ROLLS] + role * FACES * ROLL_KINDS, weight, out)
    share = weight * USUAL_REGION / max(size, USUAL_REGION)
    _add_ground(config, forts, own, enemy, scratch[GROUND] + role * SPOT_KINDS * 3, share, out)
    _add_barriers(config, node, own, scratch[BARRIERS] + role * 4 * 3 * 3 * 2, weight, out)
    if has_sudden_death(config) and state[turns_left_at(config)] < COUNTDOWN:
        # Ruins use up a region, so its size counts for more as they come nearer.
        turns_left = state[turns_left_at(config)]
        stage = (turns_left > 0) + (turns_left > 4) + (turns_left > 12)
        room = (role * 4 + stage) * (MOST_ROOM + 1) + min(size, MOST_ROOM)
        add_feature(out, scratch[ROOM] + room, weight)
        if turns_left == 0:
            first = scratch[LAST_ROLLS] + role * FACES * ROLL_KINDS
            _add_rolls(config, own, enemy, first, weight, out)


@rule
def _add_forts(
    config: Ints, state: Ints, viewer: int, first: int, width: int, out: FeatureList
) -> None:
    """Into a table of (whether it is an enemy's, node), whose rows are `width` apart."""
    for side in range(config[SIDES]):
        row = first + (side != side_of(config, viewer)) * width
        for word in range(config[NODE_WORDS]):
            waiting = state[unsigned(forts_at(config, side) + word)]
            while waiting:
                add_feature(out, row + word * WORD_BITS + lowest_bit(waiting), 1)
                waiting = without_lowest_bit(waiting)


@rule
def _add_places(
    config: Ints, state: Ints, viewer: int, seat: int, role: int, scratch: Ints, out: FeatureList
) -> None:
    nodes, places = config[NODES], scratch[_PLACE_COUNT]
    here = _place_of(config, state[COUNTERS + seat])
    place = role * places + here
    add_feature(out, scratch[PLACES] + place, 1)
    if state[ROLL] and seat == state[MOVER]:
        add_feature(out, scratch[ROLLED] + (state[ROLL] - 1) * places + here, 1)
    if scratch[FORT_PAIRS] != ABSENT:
        _add_forts(config, state, viewer, scratch[FORT_PAIRS] + place * 2 * nodes, nodes, out)
        if seat != viewer and state[COUNTERS + viewer] >= 0:
            add_feature(out, scratch[COUNTER_PAIRS] + place * nodes + state[COUNTERS + viewer], 1)


@rule
def _role_of(config: Ints, state: Ints, viewer: int, seat: int) -> int:
    if seat == viewer:
        return VIEWER_TO_MOVE if seat == state[MOVER] else VIEWER
    if side_of(config, seat) == side_of(config, viewer):
        return TEAMMATE
    return ENEMY_TO_MOVE if seat == state[MOVER] else ENEMY


@rule
def write(config: Ints, state: Ints, viewer: int, scratch: Ints, out: FeatureList) -> None:
    board = config[board_start(config, state) :] if config[BOARDS] else config
    if board[NODE_WORDS] == config[NODE_WORDS]:  # Always: this hands on the known constant.
        _write_on(board, state, viewer, scratch, out)


@rule
def _write_on(config: Ints, state: Ints, viewer: int, scratch: Ints, out: FeatureList) -> None:
    walk_scratch = scratch[_survey_at(config, config[PLAYERS] + 1) :]
    allies = enemies = wait = 0
    seat = state[MOVER]
    for _ in range(config[PLAYERS]):
        if seat == viewer:
            wait = allies + enemies
        if state[COUNTERS + seat] != DESTROYED:
            is_ally = side_of(config, seat) == side_of(config, viewer)
            allies, enemies = allies + is_ally, enemies + (not is_ally)
        if state[COUNTERS + seat] >= 0:
            take_survey(config, state, seat, walk_scratch, scratch[_survey_at(config, seat) :])
        seat = right_of(config, seat)
    turn = (((config[SIDES] > 2) * 4 + allies) * MOST_PLAYERS + enemies) * MOST_PLAYERS + wait
    add_feature(out, scratch[TURN] + turn * 2 + state[PLACING], 1)
    if has_sudden_death(config) and state[turns_left_at(config)] < COUNTDOWN:
        add_feature(out, scratch[TURNS_LEFT] + state[turns_left_at(config)], 1)
    if scratch[FORTS] != ABSENT:
        first = scratch[FORTS] + _place_of(config, 0)
        _add_forts(config, state, viewer, first, scratch[_PLACE_COUNT], out)
    for seat in range(config[PLAYERS]):
        role = _role_of(config, state, viewer, seat)
        is_ally = side_of(config, seat) == side_of(config, viewer)
        weight = 1 / max(allies if is_ally else enemies, 1)
        if state[COUNTERS + seat] >= 0:
            _add_surroundings(config, state, seat, role, weight, scratch, out)
            if scratch[PLACES] != ABSENT:
                _add_places(config, state, viewer, seat, role, scratch, out)
        elif state[COUNTERS + seat] != DESTROYED:
            add_feature(out, scratch[UNPLACED] + role, weight)


@rule
def bounds(config: Ints, state: Ints, seat: int) -> tuple[float, float]:
    return -1 / (config[SIDES] - 1), 1.0


def features(game: Fortify, any_variant: bool) -> Features:
    nodes, players = game.num_nodes, game.num_players
    roles = ENEMY + 1 if players == 2 and not any_variant else ENEMY_TO_MOVE + 1
    tables: dict[str, list[Axis]] = {
        "turn": [2, 4, MOST_PLAYERS, MOST_PLAYERS, 2],
        "unplaced": [roles],
        "sites": [roles, SITE_KINDS],
        "loops": [roles, 8, 8],
        "standings": [roles, 8, RADIUS + 1],
        "spots": [roles, SPOT_KINDS],
        "ground": [roles, SPOT_KINDS, 3],
        "rolls": [roles, FACES, ROLL_KINDS],
        "barriers": [roles, 4, 3, 3, 2],
    }
    if not any_variant and len(game.boards) * nodes <= MOST_PLACES:
        places, names = _names_of_places(game), nodes if game.draws_board else game.board.nodes
        tables |= {"places": [roles, places], "forts": [2, places], "rolled": [FACES, places]}
        if len(places) * nodes <= MOST_PAIRED_NODES**2:
            tables["counter pairs"] = [roles, places, names]
            tables["fort pairs"] = [roles, places, 2, names]
    if game.sudden_death is not None:
        tables["turns left"] = [COUNTDOWN]
        tables["room"] = [roles, 4, MOST_ROOM + 1]
        tables["last rolls"] = [roles, FACES, ROLL_KINDS]
    for_sudden_death = 0 if game.sudden_death is None else 1 + players * (1 + FACES)
    is_plain = game.sudden_death is None and not game.draws_board
    known = ((NODE_WORDS, 1), *[(BOARDS, 0), (SUDDEN_DEATH, NEVER)] * is_plain)
    return Features(
        write,
        tables,
        most=1 + nodes + players * (2 * nodes + FACES + 7) + for_sudden_death,
        before_roll=True,
        bounds=bounds,
        scratch=_new_scratch(game, dict(zip(tables, table_starts(tables), strict=False))),
        known=known if nodes <= WORD_BITS else (),
        in_tensors="dicefort.agents.networks.fortify.features:TensorFeatures" if is_plain else None,
    )


def _names_of_places(game: Fortify) -> Sequence[str]:
    if not game.draws_board:
        return game.board.nodes
    boards = (f"{index} {board.digest}" for index, board in enumerate(game.boards))
    return [f"{board} {node}" for board in boards for node in range(game.num_nodes)]


def _new_scratch(game: Fortify, starts: dict[str, int]) -> Ints:
    first_site = _survey_at(game.config, game.num_players + 1) + game.scratch_size
    places = len(game.boards) * game.num_nodes
    scratch = np.zeros(first_site + places, np.int64)
    scratch[:_SURVEYS_AT] = [*(starts.get(name, ABSENT) for name in _TABLES), first_site, places]
    sites = scratch[first_site:].reshape(len(game.boards), game.num_nodes)
    for index, board in enumerate(game.boards):
        sites[index, : len(board.nodes)] = site_kinds(board)
    return scratch
