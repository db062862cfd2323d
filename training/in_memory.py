"""Training in memory, for sweeps and scripts that want an agent and no run folder."""

from collections.abc import Callable
from typing import Any

from dicefort.agents.networks.agent import NetworkAgent
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.support.checks import one_of
from dicefort.training.learner import Learner, tuned_torch
from dicefort.training.loading import default_table, load_recipe
from dicefort.training.recipe import LearnerSettings, PpoSettings, Recipe, TdSettings

_SETTINGS: dict[str, type[LearnerSettings]] = {"ppo": PpoSettings, "td": TdSettings}


def make_learner(recipe: Recipe) -> Learner:
    if recipe.algorithm == "td":
        from dicefort.training.td import TdLearner

        return TdLearner(recipe)
    from dicefort.training.ppo import PpoLearner

    return PpoLearner(recipe)


def learning_recipe(game: Game, algorithm: str, steps: int, seed: int, **settings: Any) -> Recipe:
    """The built-in recipe, changed by keys of its algorithm's table or its network's."""
    own = _SETTINGS[one_of("algorithm", algorithm, _SETTINGS)].model_fields
    homes = dict.fromkeys(NetworkShape.model_fields, "network.")
    homes |= dict.fromkeys(own, f"{algorithm}.") | {"device": "", "threads": ""}
    if settings.get("boards") or settings.get("generated_boards"):
        settings = {"any_board": True} | settings
    changes = {homes[one_of("setting", key, homes)] + key: each for key, each in settings.items()}
    return load_recipe(default_table(game, algorithm), changes | {"steps": steps, "seed": seed})


def learn(
    game: Game | str,
    algorithm: str,
    steps: int,
    seed: int = 0,
    on_progress: Callable[[int, NetworkAgent], object] | None = None,
    **settings: Any,
) -> NetworkAgent:
    """Train by self-play with "ppo" or "td", calling `on_progress` after each update."""
    recipe = learning_recipe(as_game(game), algorithm, steps, seed, **settings)
    with tuned_torch(recipe.threads):
        learner = make_learner(recipe)
        while learner.steps < steps:
            learner.update()
            if on_progress:
                on_progress(learner.steps, learner.agent())
    return learner.agent()
