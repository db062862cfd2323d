"""Digests of seeded play. The first release made those in fixtures/play_v1.json."""

import hashlib

import gymnasium
import numpy as np

import dicefort
from helpers.examples import load_example
from helpers.variants import FIRST_VARIANTS

GAMES = FIRST_VARIANTS | {
    "fortify-realm-2v2": ("fortify", {"board": "realm", "num_players": 4, "teams": 2}),
    "pig": ("pig", {}),
}
SEATINGS = {
    "fortress": ("fortress", "heuristic", None),
    "fortify": ("fortify", "heuristic", None),
    "teams": ("fortify-2v2", "heuristic", None),
    "random-teams": ("fortify-2v2v2", "random", None),
    "random-teammate": ("fortify-2v2", "heuristic", "random"),
}


def make(variant):
    load_example("pig.py")
    name, options = GAMES[variant]
    return dicefort.make_game(name, **options)


def heuristic_digest(variant, games=100, steps=60):
    """The heuristic's choices, in games where a third of the moves are random."""
    game, digest = make(variant), hashlib.sha256()
    if variant == "pig":  # It had no heuristic of its own then.
        game.hooks = game.hooks.only()
    agent, batch = dicefort.load_agent("heuristic", game), game.batch(games)
    for step in range(steps):
        actions = agent.act(batch)
        digest.update(actions.astype("<i8").tobytes())
        batch.step(np.where((np.arange(games) + step) % 3, actions, batch.random_actions()))
    return digest.hexdigest()[:16]


def env_digest(game, opponent, teammate=None, games=100, steps=20, **options):
    """All that a vector env tells a learner."""
    options |= {
        "game": game,
        "opponent": opponent,
        "teammate": teammate,
        "autoreset_mode": "SameStep",
    }
    env = gymnasium.make_vec("dicefort.envs:dicefort/Game-v0", games, **options)
    digest = hashlib.sha256(env.reset(seed=0)[0].tobytes())
    for _ in range(steps):
        *results, info = env.step(env.core.batch.random_actions())
        info["final_info"]["action_mask"][:, 0] = 0  # The first release's endings had no pass.
        final = [*info["final_obs"][info["_final_obs"]], info["final_info"]["action_mask"]]
        for array in (*results, info["action_mask"], info["seat"], *final):
            digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def seating_digest(seating):
    variant, opponent, teammate = SEATINGS[seating]
    return env_digest(make(variant), opponent, teammate)
