"""Training in memory, for sweeps and scripts that want an agent and no run folder."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from dicefort.agents.base import Agent
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.support.checks import one_of
from dicefort.training.algorithms import ALGORITHMS, learner_class
from dicefort.training.games import RewardShaper
from dicefort.training.generators import holding_generators
from dicefort.training.learner import Learner, Meter
from dicefort.training.loading import kind_needed, load_recipe
from dicefort.training.recipe import OptimiserSettings, Recipe
from dicefort.training.variants import VariantSettings
from dicefort.training.warm_start import warm_start


@holding_generators()
def make_learner(
    recipe: Recipe, shape_rewards: RewardShaper | None = None, meter: Meter | None = None
) -> Learner:
    return learner_class(recipe.algorithm)(recipe, shape_rewards, meter)


def learning_recipe(game: Game, algorithm: str, steps: int, seed: int, **settings: Any) -> Recipe:
    """The built-in recipe, changed by keys that are given without the name of their table."""
    table = ALGORITHMS[one_of("algorithm", algorithm, ALGORITHMS)].table
    tables: dict[str, type[BaseModel]] = {
        "network": NetworkShape,
        table: learner_class(table).Settings,
        "variants": VariantSettings,
        "optimiser": OptimiserSettings,
    }
    homes = {key: f"{name}." for name, model in tables.items() for key in model.model_fields}
    homes |= dict.fromkeys(["device", "threads", "init", "init_steps", "opponents"], "")
    if settings.get("boards") or settings.get("generated_boards"):
        settings = {"any_board": True} | settings
    if not game.hooks.training_variant:  # A sweep gives its settings to every task.
        settings.pop("channels", None)
    if kind := kind_needed(settings, algorithm):
        settings["kind"] = kind
    changes = {homes[one_of("setting", key, homes)] + key: each for key, each in settings.items()}
    return load_recipe(game, changes | {"algorithm": algorithm, "steps": steps, "seed": seed})


def learn(
    game: Game | str,
    algorithm: str,
    steps: int,
    seed: int = 0,
    on_progress: Callable[[int, Agent], object] | None = None,
    *,
    shape_rewards: RewardShaper | None = None,
    **settings: Any,
) -> Agent:
    """Train an agent in memory, with no run folder or evaluations, and return the `Agent`.

    - `game` is a `Game` or a name, and `algorithm` is "ppo", "td" or "maskable-ppo".
    - `steps` is how many decisions to learn from, and `seed` fixes the run.
    - `on_progress(steps, agent)` is called after each update, with the steps so far.
    - `shape_rewards` is as in `train`.
    - `settings` change the built-in recipe. Give each key without the name of its table, as in
      `learning_rate=0.001` or `hidden=[64, 64]`.
    """
    recipe = learning_recipe(as_game(game), algorithm, steps, seed, **settings)
    learner = make_learner(recipe, shape_rewards)
    warm_start(learner, quiet=True)
    for _ in learner.updates():
        if on_progress:
            on_progress(learner.steps, learner.agent())
    return learner.agent()
