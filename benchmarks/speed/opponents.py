"""One learner in each game of a Gymnasium vector env, with agents in the other seats."""

from dataclasses import replace

import gymnasium
from timing import Runner, Settings, print_table, race, rate, runner

from dicefort.envs.boards import generate_board

SIZE = 1024
GAMES = {
    "Fortress": {"game": "fortress"},
    "Fortify": {"game": "fortify"},
    "Fortify, teams": {"game": "fortify-teams"},
    "Fortify, 24 generated nodes": {"game": "fortify", "board": generate_board(24, 4242)},
}
OPPONENTS = ("heuristic", "pretrained")

_STEPS_TO_MIX = 30


def _learning(game: dict[str, object], opponent: str) -> Runner:
    # In this mode no action is ignored, so each one that is counted is a move.
    options = game | {"opponent": opponent, "autoreset_mode": "SameStep"}
    env = gymnasium.make_vec("dicefort.envs:dicefort/Game-v0", SIZE, **options)
    env.reset(seed=0)
    batch = env.core.batch  # type: ignore[attr-defined]
    run = runner(lambda: env.step(batch.random_actions()), SIZE)
    run(_STEPS_TO_MIX)
    return run


def in_the_vector_env(settings: Settings) -> None:
    # A step takes milliseconds here, where the batch's takes a fraction of one.
    settings = replace(settings, steps=max(settings.steps // 10, 1))
    rows = [
        [name, *map(rate, race(settings, *(_learning(game, each) for each in OPPONENTS)))]
        for name, game in GAMES.items()
    ]
    print_table(["Learner steps/s", *(f"Against `{each}`" for each in OPPONENTS)], rows)
