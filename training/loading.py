"""Making a whole recipe of three layers: what its source states, what is derived, and changes.

A change changes one key. Nothing is derived without a record of its origin, which a run prints.
"""

import copy
import re
import tomllib
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from dicefort.agents.networks.kinds import KINDS, network_class
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.envs.core.registry import changed_options
from dicefort.support.errors import InputError
from dicefort.support.toml_files import validate
from dicefort.training.algorithms import ALGORITHMS, TABLES, learner_class
from dicefort.training.opponents import SELF
from dicefort.training.recipe import SECTIONS, OptimiserSettings, Recipe
from dicefort.training.sources import (
    RecipeSource,
    Source,
    Table,
    graph_fine_tuning,
    read_source,
    tuned_for,
)
from dicefort.training.warm_start import InitLoader, begins_from_graph, init_loader, widths_of_init

_FEWEST_UPDATES, _FEWEST_GAMES = 200, 128
_EVALUATIONS = 10
# Keys that only qualify another.
_NEEDS = {
    "init_steps": "init",
    "variants.generated_styles": "variants.generated_boards",
    "variants.generated_nodes": "variants.generated_boards",
}

Settings = Mapping[str, Any]
"""With keys like `ppo.epochs`."""


class Resolved(NamedTuple):
    recipe: Recipe
    source: Source
    derived: dict[str, str]
    """What each derived key was derived from, such as "the budget"."""
    unused: list[str]
    """The user's keys that this run has no use for, though the recipe may serve others too."""
    load_init: InitLoader


def load_recipe(source: RecipeSource, changes: Settings | None = None) -> Recipe:
    """A recipe from a name, a file, a table or a game."""
    return resolve(read_source(source), changes or {}).recipe


def resolve(source: Source, changes: Settings, trusted: Collection[str] | None = ()) -> Resolved:
    """A stored recipe may run only the code that a change or `trusted` names; with None, any."""
    changes = settings_in(changes)
    layers, load = _Layers(source, changes), init_loader()
    if source.is_built_in:
        _suit_to_game(layers)
        layers.derive("init", for_init := _suited_to_init(layers, load))
        layers.derive("the budget", _smaller_updates(layers, changed(layers.base(), for_init)))
    if kind := kind_needed(layers.base().get("network"), layers.recipe().algorithm):
        layers.derive("the other settings", {"network.kind": kind})
    recipe = layers.recipe()
    if "boards" in recipe.game and (recipe.algorithm, recipe.network.kind) == ("td", "sparse"):
        layers.derive("the game", {"network.any_board": True})
    _check_effects(recipe, source, changes)
    if source.run and trusted is not None:  # Before `init` is loaded.
        _check_trust(recipe, source, {*trusted, *_specs_in(changes)})
    if "network.hidden" not in layers.fixed:
        layers.derive("init", widths_of_init(recipe, load))
    layers.derive("the budget", {"evaluation.every": -(-recipe.steps // _EVALUATIONS)})
    layers.derive("the kind of network", _defaults_of(layers.recipe()))
    recipe = layers.recipe()
    return Resolved(recipe, source, layers.origins, _unused(recipe, layers.fixed), load)


class _Layers:
    """A user's own keys are fixed. Those of a built-in recipe give way to what is derived."""

    def __init__(self, source: Source, changes: Settings) -> None:
        self.source, self.changes = source, changes
        given = changed({} if source.is_built_in else source.table, changes)
        self.fixed = settings_in(given).keys()
        self.origins: dict[str, str] = {}
        self._derived: dict[str, Any] = {}

    def derive(self, origin: str, settings: Settings) -> None:
        stated = settings_in(self.base())
        for key, value in settings.items():
            if key not in self.fixed and value != stated.get(key):
                self._derived[key], self.origins[key] = value, origin

    def base(self) -> Table:
        """The table that the changes apply to."""
        return changed(self.source.table, self._derived)

    def recipe(self) -> Recipe:
        return validate(Recipe, changed(self.base(), self.changes), self.source.label)


def _suit_to_game(layers: _Layers) -> None:
    """Fill in the tuned settings that a built-in recipe lacks for this game and algorithm."""
    of_game = {key: each for key, each in layers.changes.items() if key.split(".")[0] == "game"}
    only_game = changed({"game": layers.source.table["game"]}, of_game)
    game = validate(Recipe, only_game, layers.source.label).make_game()
    if "boards" in game.options and (stated := layers.source.table.get("variants")):
        # Whoever brings boards means to train on them, and not only to be evaluated there.
        none = {"boards": [], "generated_boards": 0}
        layers.derive("the game", {f"variants.{key}": none[key] for key in none if key in stated})
    own, asked = layers.source.table.get("algorithm"), layers.changes.get("algorithm")
    if own is None or (own == "td" and asked is None and not game.fair_dice):
        layers.derive("the game", settings_in(tuned_for(game, asked)))
    elif (
        str(asked) in ALGORITHMS
        and (heading := ALGORITHMS[str(asked)].table) != ALGORITHMS[own].table
    ):
        layers.derive("the game", settings_in({heading: tuned_for(game, asked).get(heading, {})}))


def _suited_to_init(layers: _Layers, load: InitLoader) -> Settings:
    """A sparse network could only imitate a graph network, and would begin weaker than it."""
    recipe = layers.recipe()
    if {"network.kind", "network.hidden"} & layers.fixed or recipe.network.kind != "sparse":
        return {}
    if recipe.network.activation != "relu" or layers.changes.get("network.any_board") is False:
        return {}  # No graph network is like that.
    if recipe.algorithm != "td" or not begins_from_graph(recipe, load):
        return {}
    has_opponents = any(key.startswith("opponents") for key in layers.changes)
    suited = settings_in(graph_fine_tuning(spars=not has_opponents))
    if "td.max_turns" in layers.fixed:  # The user's limit must be the one that ends games.
        del suited["td.round_limits"]
    return suited


def _smaller_updates(layers: _Layers, built_in: Table) -> Settings:
    """A short run would get too few updates from a built-in recipe's large ones."""
    recipe = layers.recipe()
    heading = ALGORITHMS[recipe.algorithm].table
    if "games" not in (tuned := built_in.get(heading, {})):
        return {}
    tuned = recipe.settings.model_dump() | tuned  # It lacks any key that the user has fixed.
    games, minibatch = tuned["games"], tuned["minibatch"]
    while games > _FEWEST_GAMES and recipe.steps < _FEWEST_UPDATES * games * tuned["rollout"]:
        games, minibatch = games // 2, max(minibatch // 2, _FEWEST_GAMES)
    return {f"{heading}.games": games, f"{heading}.minibatch": minibatch}


def kind_needed(network: object, algorithm: str) -> str | None:
    """The kind for a `[network]` table that names none, if a sparse network cannot serve."""
    network = network if isinstance(network, Mapping) else {}
    if "kind" in network:
        return None
    if "channels" in network or (network.get("any_board") and algorithm == "ppo"):
        return "graph"
    if "value_hidden" in network or network.get("hidden") == [] or algorithm == "maskable-ppo":
        return "mlp"
    return None


def _defaults_of(recipe: Recipe) -> Settings:
    """Adam's settings, as the kind of network and then the algorithm amend them."""
    learner, adam = learner_class(recipe.algorithm), {"optimiser": OptimiserSettings().model_dump()}
    of_network = learner.network_class(recipe.network).recipe_defaults
    return {**settings_in(adam), **of_network, **learner.recipe_defaults}


def _check_effects(recipe: Recipe, source: Source, changes: Settings) -> None:
    """Refuse a change that would be ignored."""
    label, algorithm, shape = source.label, recipe.algorithm, recipe.network
    for other in source.table.keys() & {*TABLES} - {ALGORITHMS[algorithm].table}:
        if "algorithm" not in {*source.table, *changes}:
            raise InputError(
                f"{label} has settings for {other}, but would train with {algorithm}: "
                f'add algorithm = "{other}" at the top'
            )
    if changes.get("network.any_board") is False and shape.any_board:
        raise InputError("network.any_board cannot be false: a graph network plays any board")
    if recipe.settings.model_dump().get("sparring_from") is not None and shape.kind != "graph":
        raise InputError('td.sparring_from needs a network of kind "graph"')
    for key in changes:
        if why := _why_ignored(key, recipe):
            raise InputError(f"{label}: {key} would have no effect: it {why}")


def _unused(recipe: Recipe, keys: Collection[str]) -> list[str]:
    """A key at its default is not listed, since a run's `recipe.toml` has them all."""
    given = settings_in(recipe.model_dump(exclude_defaults=True))
    own_layers = {"network.hidden", "network.activation"} if recipe.network.imports_code else ()
    return [
        key for key in keys if key in given and (key in own_layers or _why_ignored(key, recipe))
    ]


def _why_ignored(key: str, recipe: Recipe) -> str | None:
    algorithm, shape, (table, _, name) = recipe.algorithm, recipe.network, key.partition(".")
    if table in {*TABLES} - {ALGORITHMS[algorithm].table}:
        return f"trains with {algorithm}, not {table}"
    if table == "network" and name not in ("kind", *(own := network_class(shape, False).keys)):
        others = (k for k in KINDS if name in network_class(NetworkShape(kind=k), False).keys)
        return (
            f"trains a network of kind {shape.kind}, whose keys are {', '.join(own)}. "
            f"Set network.kind too, to {next(others)}"
        )
    if key in ("td.discount_to_heuristic", "td.discount_from") and recipe.settings.gamma == 1:
        return "has no td.gamma below 1"
    if table == "td" and (value := recipe.settings.model_dump().get(name)) is not None:
        has_partner = any(share for spec, share in recipe.opponents.items() if spec != SELF)
        if name == "sparring_from" and not has_partner:
            return "has no opponents but self"
        if name in ("sparring_from", "discount_from"):
            return _why_unreached(value, recipe)
        if name == "round_limits" and 2 * min(value) >= recipe.settings.max_turns:
            return f"stops its games at td.max_turns = {recipe.settings.max_turns}"
    if key == "variants.size_groups":
        if not network_class(shape, False).mixes_boards:
            return f"trains a network of kind {shape.kind}, which has a batch for each board"
        if len(recipe.variants.boards) + recipe.variants.generated_boards < 2:
            return "has no variants.boards or variants.generated_boards to divide"
    if key in _NEEDS and not settings_in(recipe.to_table()).get(_NEEDS[key]):
        return f"has no {_NEEDS[key]}"
    return None


def _check_trust(recipe: Recipe, source: Source, trusted: set[str]) -> None:
    if untrusted := recipe.specs_that_run_code() - trusted:
        raise InputError(
            f"the run in {source.run} uses {min(untrusted)}, which can run any code. "
            "If you trust it, add --trust (in Python, trust=True)"
        )


def _specs_in(changes: Settings) -> set[str]:
    return {*map(str, changes.values()), *changed({}, changes).get("opponents", ())}


def _why_unreached(turn: int, recipe: Recipe) -> str | None:
    if turn >= recipe.settings.max_turns:
        return f"stops its games at td.max_turns = {recipe.settings.max_turns}"
    if limits := recipe.settings.model_dump()["round_limits"]:
        seated = (each.get("num_players", 0) for each in recipe.variants.seatings)
        if turn >= max(limits) * max([recipe.make_game().num_players, *seated]):
            return f"stops its games at td.round_limits = {limits}"
    return None


def settings_in(table: Mapping[str, Any]) -> dict[str, Any]:
    """A table's values by keys like `ppo.epochs`. The game and the opponents each stay whole."""
    settings: dict[str, Any] = {}
    for key, value in table.items():
        if key in SECTIONS and isinstance(value, Mapping):
            settings |= {f"{key}.{name}": each for name, each in value.items()}
        else:
            settings[key] = value
    return settings


def changed(original: Table, changes: Settings) -> Table:
    table = copy.deepcopy(original)
    if isinstance(table.get("game"), str):
        table["game"] = {"name": table["game"]}
    if isinstance(table.get("game"), dict):
        options = (key.removeprefix("game.") for key in changes if re.fullmatch(r"game\.\w+", key))
        table["game"] = changed_options(table["game"], dict.fromkeys(options))
    for key, value in changes.items():
        # An opponent's spec may have dots of its own.
        *headings, name = key.split(".", 1 if key.startswith("opponents.") else -1)
        section = table
        for heading in headings:
            section = section.setdefault(heading, {SELF: 1} if heading == "opponents" else {})
            if not isinstance(section, dict):
                raise InputError(f"cannot set {key}: {heading} is not a table")
        section[name] = copy.deepcopy(value)
    return table


def parse_change(text: str) -> tuple[str, Any]:
    """`key=value`, where the value is TOML, or else plain text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise InputError(f"a setting is written key=value, as in ppo.epochs=2, unlike {text!r}")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key, value
