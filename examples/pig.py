"""Pig, as a third game. Run this file to see it get an env, a batch, training and evaluation.

Roll as often as you dare, adding the faces to a pot. Holding banks the pot and passes the die;
a 1 loses the pot and passes the die. The first whose score and pot reach the goal wins.
"""

import dicefort
from dicefort.envs.authoring import (
    CONFIG_HEADER,
    DIE,
    HEADING_HEIGHT,
    MOVER,
    NOBODY,
    OUT,
    STATE_HEADER,
    Box,
    Help,
    Heuristic,
    Hooks,
    Paint,
    Rules,
    Text,
    allow,
    allow_nothing,
    colour_of,
    end_game,
    list_of,
    mapping_with,
    mark,
    new_scene,
    rule,
    whole_number,
)

ROLL, HOLD = 0, 1  # Actions.
GOAL = CONFIG_HEADER  # The config's own field.
POT, SCORES = STATE_HEADER, STATE_HEADER + 1  # The state's own: the pot, then a score a seat.
TOSS = -1  # The pot while a coin chooses who starts.


@rule
def offer_actions(config, state):
    allow_nothing(config, state)
    allow(config, state, ROLL)
    if state[POT] > 0:
        allow(config, state, HOLD)


@rule
def pass_die(config, state):
    state[POT] = 0
    state[MOVER] = 1 - state[MOVER]
    offer_actions(config, state)


@rule
def eliminate(config, state, seat):
    state[OUT] = 1 << seat
    end_game(config, state)


@rule
def start(config, state, key):
    state[POT] = TOSS
    state[DIE] = 2


@rule
def play(config, state, action, key):
    if action == ROLL:
        allow_nothing(config, state)
        state[DIE] = 6
    else:
        state[SCORES + state[MOVER]] += state[POT]
        pass_die(config, state)
    return 1  # Every move counts towards `max_turns`.


@rule
def land(config, state, face, scratch):
    state[DIE] = 0
    if state[POT] == TOSS:
        state[MOVER] = face - 1
        pass_die(config, state)
    elif face == 1:
        pass_die(config, state)
    else:
        state[POT] += face
        offer_actions(config, state)
        if state[SCORES + state[MOVER]] + state[POT] >= config[GOAL]:
            eliminate(config, state, 1 - state[MOVER])


@rule
def forfeit(config, state):
    eliminate(config, state, state[MOVER])


@rule
def payoff(config, state, seat):
    if state[MOVER] != NOBODY:
        return 0.0
    return -1.0 if (state[OUT] >> seat) & 1 else 1.0


@rule
def observe(config, state, seat, out):
    out[0] = state[SCORES + seat] / config[GOAL]
    out[1] = state[SCORES + 1 - seat] / config[GOAL]
    out[2] = min(max(state[POT], 0) / config[GOAL], 1.0)
    out[3] = seat == state[MOVER]


@rule
def estimate(config, state, scratch, values):
    """The lead, counting the pot as the mover's. One move ahead, that holds at about 20."""
    mover = state[MOVER]
    lead = state[SCORES + mover] + state[POT] - state[SCORES + 1 - mover]
    values[mover] = lead / config[GOAL]
    values[1 - mover] = -values[mover]


def draw(state):
    """A track for each seat, with the score in its colour and then the pot in gold."""
    position, goal = state.position(), state.game.goal
    scene, left, length = new_scene(640, HEADING_HEIGHT + 176), 80, 528
    for seat, score in enumerate(position["scores"]):
        y = HEADING_HEIGHT + 36 + 80 * seat
        has_pot = seat == state.to_move or (state.is_over and not state.has_lost(seat))
        pot = position["pot"] if has_pot else 0
        for points, colour in (goal, "#ffffff"), (score + pot, "#f0c860"), (score, colour_of(seat)):
            if points:
                scene.add(Box(left, y, length * min(points / goal, 1), 28, 2, Paint(colour)))
        label = f"Player {seat}: {score} of {goal}" + (f", and {pot} in the pot" if pot else "")
        scene.add(mark(seat, (48, y + 14), 13), Text(left, y - 16, label, 16, "#2b2a28"))
    return scene


HELP = Help(
    "Roll as often as you dare, and bank the pot before a 1 takes it.",
    {
        "Your turn": "Roll, adding the face to the pot, or hold to bank it. A 1 loses the pot.",
        "The end": "The first whose score and pot reach the goal wins.",
    },
)


class Pig(dicefort.Game):
    name = "pig"
    rules = Rules(start, play, land, forfeit, payoff, observe)
    hooks = Hooks(
        heuristic=Heuristic(estimate), picture=draw, help=HELP, variants={"pig-100": {"goal": 100}}
    )

    def __init__(self, goal=50):
        self.goal = whole_number("goal", goal, 2, 1000)
        super().__init__(
            options={"goal": self.goal},
            num_players=2,
            num_actions=2,
            observation_size=4,
            state_fields=SCORES + 2,
            config_fields=[self.goal],
        )

    def describe(self, action):
        return ("roll", "hold")[self.check_action(action)]

    def write_position(self, array):
        mover, scores = int(array[MOVER]), array[SCORES : SCORES + 2].tolist()
        return {
            "to_move": None if mover == NOBODY else mover,
            "scores": scores,
            "pot": int(array[POT]),
        }

    def read_position(self, position, array):
        given = mapping_with("the position", position, ["to_move", "scores", "pot"])
        array[MOVER] = mover = whole_number("to_move", given["to_move"], 0, 1)
        for seat, score in enumerate(list_of("scores", given["scores"], 2)):
            array[SCORES + seat] = whole_number("a score", score, 0, self.goal - 1)
        array[POT] = whole_number("pot", given["pot"], 0, self.goal - 1 - array[SCORES + mover])
        array[DIE] = 0
        offer_actions(self.config, array)


dicefort.register_game("pig", Pig)


def main():
    from dicefort.training import learn

    env = dicefort.make_aec_env("pig", render_mode="ansi")
    env.reset(seed=0)
    print(env.render())

    game = dicefort.make_game("pig")
    batch, finished = game.batch(4096), 0
    for _ in range(100):
        _, terminated, _ = batch.step(batch.random_actions())
        finished += terminated.sum()
    print(f"{finished} random games finished in 100 steps of a batch")

    agent = learn(game, "ppo", steps=100_000, games=256)
    result = dicefort.evaluate(agent, game, against="random", games=2000)
    print(f"PPO scores {result.score:.0%} against random")
    return result


if __name__ == "__main__":
    main()
