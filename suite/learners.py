"""Our own learners, as algorithms of the suite."""

import functools
from collections.abc import Mapping
from typing import Any

from dicefort.agents.base import Agent
from dicefort.agents.networks.trainable import TrainableNetwork, shapes_of
from dicefort.envs.core.game import Game
from dicefort.suite.counting import charged
from dicefort.suite.trial import Trial
from dicefort.support.errors import InputError
from dicefort.training.algorithms import learner_class
from dicefort.training.in_memory import learning_recipe, make_learner
from dicefort.training.learner import Meter
from dicefort.training.recipe import Recipe
from dicefort.training.warm_start import warm_start

_USUAL_CALLS_PER_STEP = 50


def train(algorithm: str, task: Trial, steps: int, seed: int, **settings: Any) -> object:
    if learner_class(algorithm).learns_values:  # The recipe sizes its updates by the steps.
        steps = max(task.model_budget // _USUAL_CALLS_PER_STEP, 1)
    if task.opponent:
        settings = {"opponents": {task.opponent: 1}} | settings
    meter = Meter(task.count, task.count_model_calls, lambda each: charged(each, *task.counters))
    learner = make_learner(recipe_for(algorithm, task.games, steps, seed, settings), meter=meter)

    def portable() -> object:
        agent, network = learner.agent(), learner.player
        is_tied = not (learner.learns_values or network.shape.any_board)
        return functools.partial(_on_board, network) if is_tied else agent

    warm_start(learner, quiet=True)
    for figures in learner.updates(lambda: task.spent):
        task.log(figures)
        task.report(portable())
    return portable()


def recipe_for(
    algorithm: str, games: tuple[Game, ...], steps: int, seed: int, settings: Mapping[str, Any]
) -> Recipe:
    """Of several boards, a network that can play any learns on all, and another on the first."""
    if len(games) > 1 and "size_groups" in settings:  # It would be refused without boards.
        settings = {"boards": [game.options["board"] for game in games], **settings}
    recipe = learning_recipe(games[0], algorithm, steps, seed, **settings)
    if "boards" in games[0].options and recipe.network.kind == "sparse":
        # Otherwise it would have weights for each board, and could play no other.
        return learning_recipe(games[0], algorithm, steps, seed, **{"any_board": True, **settings})
    if len(games) == 1 or not (recipe.network.any_board or learner_class(algorithm).learns_values):
        return recipe
    boards = [game.options["board"] for game in games]
    return learning_recipe(games[0], algorithm, steps, seed, **{"boards": boards, **settings})


def _on_board(network: TrainableNetwork, game: Game, seed: int) -> Agent:
    """The same weights, on any board with as many nodes as their own."""
    if game == network.game:
        return network.agent()
    other = type(network).new(network.shape, game, False, seed)
    if shapes_of(other.arrays()) != shapes_of(network.arrays()):
        raise InputError(
            f"this {network.shape.kind} network has learnt {network.game}, so cannot play boards "
            'of another size: set kind = "graph", or list the task in cannot_play'
        )
    other.load_arrays(network.arrays())
    return other.agent()
