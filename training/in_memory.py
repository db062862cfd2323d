"""Training in memory, for sweeps and scripts that want an agent and no run folder."""

from collections.abc import Callable
from typing import Any

from dicefort.agents.base import Agent
from dicefort.agents.networks.kinds import is_compiled
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.support.checks import one_of
from dicefort.support.errors import InputError
from dicefort.training.games import RewardShaper
from dicefort.training.generators import holding_generators
from dicefort.training.learner import Learner
from dicefort.training.loading import kind_needed, load_recipe
from dicefort.training.ppo import PpoLearner
from dicefort.training.recipe import (
    ALGORITHMS,
    LearnerSettings,
    OptimiserSettings,
    PpoSettings,
    Recipe,
    TdSettings,
)
from dicefort.training.td import TdLearner
from dicefort.training.warm_start import warm_start

_SETTINGS: dict[str, type[LearnerSettings]] = {"ppo": PpoSettings, "td": TdSettings}


@holding_generators()
def make_learner(recipe: Recipe, shape_rewards: RewardShaper | None = None) -> Learner:
    """Those that need torch are imported only when they are asked for."""
    if recipe.algorithm == "ppo":
        return PpoLearner(recipe, shape_rewards)
    if shape_rewards:
        raise InputError(f'only algorithm = "ppo" takes shape_rewards, not {recipe.algorithm}')
    if recipe.algorithm == "maskable-ppo":
        from dicefort.training.maskable_ppo import MaskablePpoLearner

        return MaskablePpoLearner(recipe)
    if is_compiled(recipe.network, recipe.algorithm):
        return TdLearner(recipe)
    from dicefort.training.td_torch import TorchTdLearner

    return TorchTdLearner(recipe)


def learning_recipe(game: Game, algorithm: str, steps: int, seed: int, **settings: Any) -> Recipe:
    """The built-in recipe, changed by keys of its algorithm's, network's or optimiser's table."""
    table = ALGORITHMS[one_of("algorithm", algorithm, ALGORITHMS)]
    homes = dict.fromkeys(NetworkShape.model_fields, "network.")
    homes |= dict.fromkeys(_SETTINGS[table].model_fields, f"{table}.")
    homes |= dict.fromkeys(OptimiserSettings.model_fields, "optimiser.")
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
    """Train with "ppo", "td" or "maskable-ppo", calling `on_progress` after each update."""
    recipe = learning_recipe(as_game(game), algorithm, steps, seed, **settings)
    learner = make_learner(recipe, shape_rewards)
    warm_start(learner, quiet=True)
    while learner.steps < steps:
        learner.update()
        if on_progress:
            on_progress(learner.steps, learner.agent())
    return learner.agent()
