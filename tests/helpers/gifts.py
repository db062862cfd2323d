"""A game in which only a learner that credits each reward to the right seat does well.

Each move promises a point to some side, and it is paid during the next player's move. Which side
an action means depends on a die.
"""

import dicefort
from dicefort.envs.authoring import (
    DIE,
    MOVER,
    PLAYERS,
    SIDES,
    STATE_HEADER,
    Features,
    Hooks,
    Rules,
    add_feature,
    allow,
    allow_nothing,
    end_game,
    right_of,
    rule,
)

MOVES = 7
MADE, SHIFT, PROMISED, POINTS = range(STATE_HEADER, STATE_HEADER + 4)


@rule
def start(config, state, key):
    state[DIE] = config[SIDES]


@rule
def land(config, state, face, scratch):
    state[DIE], state[SHIFT] = 0, face - 1
    for action in range(config[SIDES]):
        allow(config, state, action)


@rule
def play(config, state, action, key):
    allow_nothing(config, state)
    if state[MADE]:
        state[POINTS + state[PROMISED]] += 1
    state[PROMISED] = (state[MOVER] + action + state[SHIFT]) % config[SIDES]
    state[MADE], state[SHIFT] = state[MADE] + 1, 0
    state[MOVER], state[DIE] = right_of(config, state[MOVER]), config[SIDES]
    if state[MADE] == MOVES:
        state[POINTS + state[PROMISED]] += 1
        end_game(config, state)
    return 1


@rule
def forfeit(config, state):
    end_game(config, state)


@rule
def payoff(config, state, seat):
    paid = state[POINTS] + state[POINTS + 1] + state[POINTS + 2]
    return (state[POINTS + seat % config[SIDES]] - paid / config[SIDES]) / MOVES


@rule
def observe(config, state, seat, out):
    out[state[SHIFT]] = 1
    out[3 + (state[PROMISED] - seat) % config[SIDES]] = state[MADE] > 0
    out[6 + (state[MOVER] - seat) % config[PLAYERS]] = 1
    out[10 + state[MADE]] = 1


@rule
def write_features(config, state, seat, scratch, out):
    add_feature(out, state[SHIFT], 1)
    add_feature(out, 3 + (state[PROMISED] - seat) % config[SIDES], 1)
    add_feature(out, 6, payoff(config, state, seat))


class Gifts(dicefort.Game):
    name = "gifts"
    rules = Rules(start, play, land, forfeit, payoff, observe)

    def __init__(self, num_players=3, sides=3):
        super().__init__(
            options={"num_players": num_players, "sides": sides},
            num_players=num_players,
            num_sides=sides,
            num_actions=sides,
            observation_size=11 + MOVES,
            state_fields=POINTS + 3,
        )

    def describe(self, action):
        return f"gift {action}"

    def write_position(self, array):
        return {"fields": array.tolist()}


class FeaturedGifts(Gifts):
    name = "featured-gifts"
    size = 7
    hooks = Hooks(features=lambda game, _: Features(write_features, {"all": [game.size]}, most=3))


dicefort.register_game("gifts", Gifts)
dicefort.register_game("featured-gifts", FeaturedGifts)


def share_kept(agent):
    """How often the agent gives the point to its own side."""
    batch = agent.game.batch(300, seed=3)
    kept = []
    for _ in range(MOVES):
        kept.append((agent.act(batch) + batch.states[:, SHIFT]) % agent.game.num_sides == 0)
        batch.step(batch.random_actions())
    return sum(each.mean() for each in kept) / MOVES
