"""Starting a run from an existing agent: by copying its weights, or else by imitating it."""

import sys
from collections.abc import Sequence

import numpy as np

from dicefort.agents.formats.onnx_agent import OnnxLayers
from dicefort.agents.networks.kinds import AnyNetwork, is_compiled
from dicefort.agents.networks.sparse import SparseNetwork
from dicefort.agents.specs import load_agent, load_evaluator
from dicefort.envs.core.features import Axis
from dicefort.evaluation.reports.tables import printable
from dicefort.support.errors import InputError
from dicefort.training.generators import holding_generators
from dicefort.training.learner import Learner
from dicefort.training.recipe import Recipe

_IMITATION_STREAM = 1 << 62


def widths_of_init(recipe: Recipe) -> dict[str, object]:
    """The changes that let the weights of a recipe's `init` be copied."""
    if recipe.init is None or (source := _source_of(recipe)) is None:
        return {}
    widths = {key: getattr(source.shape, key) for key in ("hidden", "value_hidden", "channels")}
    return {
        f"network.{key}": width
        for key, width in widths.items()
        if width != getattr(recipe.network, key)
    }


def warm_start(learner: Learner, quiet: bool) -> None:
    recipe, network = learner.recipe, learner.network
    if recipe.init is None:
        return
    source = _source_of(recipe)
    if isinstance(network, SparseNetwork) and isinstance(source, SparseNetwork):
        if source.shape.hidden == network.shape.hidden:
            _copy_by_name(source, network)
            return
    elif source and _shapes_of(source) == _shapes_of(network):
        network.load_arrays(source.arrays())
        return
    unlike = f"{recipe.init} is not this run's network in kind, widths or algorithm"
    if recipe.algorithm == "maskable-ppo":
        raise InputError(f"{unlike}, and maskable-ppo can only copy weights")
    try:
        with holding_generators():
            learner.teacher = load_agent(recipe.init, learner.game)
        if recipe.algorithm == "td":
            load_evaluator(learner.teacher, learner.game)
    except ValueError as error:
        raise InputError(f"{unlike}, so it must be imitated; but {error}") from error
    if not quiet:
        print(
            printable(f"Imitating {recipe.init} for {recipe.init_steps:,} steps"), file=sys.stderr
        )
    for steps in range(0, recipe.init_steps, learner.steps_per_update):
        learner.learn_from(np.random.default_rng([recipe.seed, _IMITATION_STREAM, steps]))
    learner.teacher = None


@holding_generators()
def _source_of(recipe: Recipe) -> AnyNetwork | None:
    """The network of `init`, if it is of the kind that the recipe trains."""
    game = recipe.make_game()
    try:
        agent = load_agent(recipe.init, game)
    except ValueError as error:
        try:  # As on the board before it was edited.
            agent = load_agent(recipe.init)
        except ValueError:
            raise error from None
    source: AnyNetwork | None = getattr(agent, "network", None)
    if isinstance(source, OnnxLayers):
        return None
    if source is None or (source.game.name, source.shape.kind) != (game.name, recipe.network.kind):
        return None
    if isinstance(source, SparseNetwork) != is_compiled(recipe.network, recipe.algorithm):
        return None
    if source.shape.activation != recipe.network.activation:
        return None
    if not isinstance(source, SparseNetwork):
        return source if source.game == game else None
    # The observation's entries have no names to follow to another variant.
    can_follow = source.game == game or "observation" not in source.features.tables
    return source if can_follow and source.has_policy == (recipe.algorithm != "td") else None


def _shapes_of(network: AnyNetwork) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in network.arrays().items()}


def _copy_by_name(source: SparseNetwork, target: SparseNetwork) -> None:
    """Features and actions that the source does not have begin at 0."""
    target.parameters[:] = 0
    old, new = source.tables(), target.tables()
    for name in old.keys() & new.keys():
        _copy_common(
            old[name], source.features.tables[name], new[name], target.features.tables[name]
        )
    for (name, theirs), ours in zip(source.arrays().items(), target.arrays().values(), strict=True):
        if name.startswith("head."):
            _copy_common(theirs, [_output_names(source)], ours, [_output_names(target)])
        elif name != "layer0.weight":
            ours[:] = theirs


def _output_names(network: SparseNetwork) -> list[str]:
    actions = [network.game.describe(action) for action in range(network.logits)]
    if len(set(actions)) < len(actions):
        actions = [f"action {action}" for action in range(network.logits)]
    return [*actions, *(f"\0value {place}" for place in range(network.outputs - network.logits))]


def _copy_common(
    old: np.ndarray, old_axes: Sequence[Axis], new: np.ndarray, new_axes: Sequence[Axis]
) -> None:
    taken, given = [], []
    for pair in zip(old_axes, new_axes, strict=True):
        before, after = (
            {
                name: place
                for place, name in enumerate(range(axis) if isinstance(axis, int) else axis)
            }
            for axis in pair
        )
        common = [name for name in before if name in after]
        taken.append(np.array([before[name] for name in common], int))
        given.append(np.array([after[name] for name in common], int))
    new[np.ix_(*given)] = old[np.ix_(*taken)]
