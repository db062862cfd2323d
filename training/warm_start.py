"""Starting a run from an existing agent: by copying its weights, or else by imitating it."""

import functools
import sys
from collections.abc import Callable

import numpy as np

from dicefort.agents.base import Agent
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.networks.trainable import TrainableNetwork
from dicefort.agents.specs import load_agent, load_evaluator
from dicefort.envs.core.game import Game
from dicefort.evaluation.reports.tables import printable
from dicefort.support.errors import InputError
from dicefort.training.algorithms import learner_class
from dicefort.training.generators import holding_generators
from dicefort.training.learner import Learner
from dicefort.training.recipe import Recipe

_IMITATION_STREAM = 1 << 62

InitLoader = Callable[[str, Game | None], Agent]


def init_loader() -> InitLoader:
    """For one run, which then loads `init` once for each game. A later run may find it changed."""
    return functools.cache(holding_generators()(load_agent))


def begins_from_graph(recipe: Recipe, load: InitLoader) -> bool:
    """Whether the recipe's `init` is a graph network whose weights its algorithm could copy."""
    as_graph = recipe.model_copy(update={"network": NetworkShape(kind="graph")})
    return _source_of(as_graph, load) is not None


def widths_of_init(recipe: Recipe, load: InitLoader) -> dict[str, object]:
    """The changes that let the weights of a recipe's `init` be copied."""
    if (source := _source_of(recipe, load)) is None:
        return {}
    theirs, ours = (
        shape.model_dump(include={*source.keys} - {"any_board"})
        for shape in (source.shape, recipe.network)
    )
    return {f"network.{key}": width for key, width in theirs.items() if width != ours[key]}


def warm_start(learner: Learner, quiet: bool, load: InitLoader | None = None) -> None:
    recipe, load = learner.recipe, load or init_loader()
    if recipe.init is None:
        return
    if (source := _source_of(recipe, load)) and learner.network.copy_from(source):
        return
    unlike = f"{recipe.init} is not this run's network in kind, widths or algorithm"
    if not learner.can_imitate:
        raise InputError(f"{unlike}, and {recipe.algorithm} can only copy weights")
    teacher = functools.partial(load, recipe.init)
    try:
        for game in (variant.games.game for variant in learner.variants):
            agent = teacher(game)
            if learner.learns_values:
                load_evaluator(agent, game)
    except ValueError as error:
        raise InputError(f"{unlike}, so it must be imitated; but {error}") from error
    if not quiet:
        print(
            printable(f"Imitating {recipe.init} for {recipe.init_steps:,} steps"), file=sys.stderr
        )
    learner.teacher = teacher
    for steps in range(0, recipe.init_steps, learner.steps_per_update):
        learner.run_update(np.random.default_rng([recipe.seed, _IMITATION_STREAM, steps]))
    learner.teacher = None


def _source_of(recipe: Recipe, load: InitLoader) -> TrainableNetwork | None:
    """The network of `init`, if it is of the kind that the recipe trains."""
    if recipe.init is None:
        return None
    game = recipe.make_game()
    try:
        agent = load(recipe.init, game)
    except ValueError as error:
        try:  # As on the board before it was edited.
            agent = load(recipe.init, None)
        except ValueError:
            raise error from None
    learner, shape, source = learner_class(recipe.algorithm), recipe.network, agent.network
    kind = learner.network_class(shape)
    if not isinstance(source, kind) or type(source) is not kind or source.game.name != game.name:
        return None
    is_alike = (source.shape.kind, source.shape.activation) == (shape.kind, shape.activation)
    return source if is_alike and source.can_seed(game, learner.learns_values) else None
