"""Finding recipes, built in or on disk, and changing their settings."""

import copy
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dicefort import configs
from dicefort.agents.formats.runs import is_run_folder
from dicefort.agents.networks.kinds import is_compiled
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import VARIANTS, file_options, game_names, named_game
from dicefort.support.checks import unknown
from dicefort.support.errors import InputError
from dicefort.support.toml_files import read_toml, validate
from dicefort.training.opponents import SELF
from dicefort.training.recipe import ALGORITHMS, Recipe, game_table
from dicefort.training.warm_start import with_widths_of_init

BUILT_IN = Path(configs.__file__).parent / "recipes"
RECIPE_FILE = "recipe.toml"
"""In a run folder."""

_FEWEST_UPDATES, _FEWEST_GAMES = 200, 128
# For a game with no recipe. At the defaults, the policy settles before it tells states apart.
_PPO_FOR_ANY_GAME = {"learning_rate": 0.02, "entropy": 0.2, "minibatch": 256}
_VARIANT_KEYS = ("boards", "generated_boards", "generated_styles", "seatings")

RecipeSource = Recipe | Game | Mapping[str, Any] | str | os.PathLike[str]


def recipe_names() -> list[str]:
    return sorted(file.stem for file in BUILT_IN.glob("*.toml"))


def load_recipe(source: RecipeSource, changes: Mapping[str, Any] | None = None) -> Recipe:
    """A recipe from a name, a file, a table or a game; `changes` have keys like `ppo.epochs`."""
    changes, label = changes or {}, recipe_label(source)
    built_in = _built_in_table(source, changes.get("algorithm"))
    table = _changed(built_in or _users_table(source), changes)
    recipe = validate(Recipe, table, label)
    if built_in and not is_compiled(recipe.network, recipe.algorithm):
        recipe = validate(Recipe, _changed(_untuned(built_in), changes), label)
    elif built_in:
        recipe = validate(Recipe, _changed(_scaled_down(built_in, recipe.steps), changes), label)
    if "td" in table and "algorithm" not in table:
        raise InputError(
            f"{label} has settings for td, but would train with {recipe.algorithm}: "
            'add algorithm = "td" at the top'
        )
    for key in changes:
        if (other := key.partition(".")[0]) in {"ppo", "td"} - {ALGORITHMS[recipe.algorithm]}:
            raise InputError(
                f"{key} would have no effect: {label} trains with {recipe.algorithm}, not {other}"
            )
    asked = _changed({} if built_in else table, changes).get("network", {})
    has_widths = asked.keys() & {"hidden", "value_hidden", "channels"}
    return recipe if has_widths else with_widths_of_init(recipe)


def _changed(original: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    table = copy.deepcopy(original)
    if isinstance(table.get("game"), str):
        table["game"] = {"name": table["game"]}
    for key, value in changes.items():
        *headings, name = key.split(".")
        section = table
        for heading in headings:
            section = section.setdefault(heading, {SELF: 1} if heading == "opponents" else {})
            if not isinstance(section, dict):
                raise InputError(f"cannot set {key}: {heading} is not a table")
        section[name] = value
    return table


def _scaled_down(table: dict[str, Any], steps: int) -> dict[str, Any]:
    """A short run would get too few updates from a built-in recipe's large ones."""
    heading = ALGORITHMS[table["algorithm"]]
    settings = dict(table.get(heading, {}))
    while settings.get("games", 0) > _FEWEST_GAMES and (
        steps < _FEWEST_UPDATES * settings["games"] * settings["rollout"]
    ):
        settings["games"] //= 2
        settings["minibatch"] = max(settings["minibatch"] // 2, _FEWEST_GAMES)
    return table | {heading: settings}


def _untuned(table: dict[str, Any]) -> dict[str, Any]:
    """Built-in recipes are tuned for compiled networks. A torch one would take hours over them."""
    kept = {key: table[key] for key in ("algorithm", "game", "network") if key in table}
    variants = {key: each for key, each in table.get("td", {}).items() if key in _VARIANT_KEYS}
    return kept | ({"td": variants} if variants else {})


def recipe_label(source: RecipeSource) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the recipe"


def parse_change(text: str) -> tuple[str, Any]:
    """`key=value`, where the value is TOML, or else plain text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise InputError(f"a setting is written key=value, as in ppo.epochs=2, unlike {text!r}")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key, value


def _built_in_table(source: RecipeSource, algorithm: object) -> dict[str, Any] | None:
    """A named recipe; or the built-in settings for a game and algorithm, on this variant."""
    if isinstance(source, str) and source in recipe_names():
        table = read_toml(BUILT_IN / f"{source}.toml")
        if algorithm in (None, table["algorithm"]):
            return table
        source = validate(Recipe, table, source).make_game()
    elif isinstance(source, str) and source in (*game_names(), *VARIANTS):
        source = named_game(source)
    if not isinstance(source, Game):
        return None
    # TD takes the dice to be fair, and lists all that they can do; PPO learns from play alone.
    algorithm = algorithm or ("td" if source.name in recipe_names() and source.fair_dice else "ppo")
    name = source.name if algorithm == "td" else f"{source.name}-ppo"
    untried = {"ppo": _PPO_FOR_ANY_GAME} if algorithm == "ppo" else {}
    table = read_toml(BUILT_IN / f"{name}.toml") if name in recipe_names() else untried
    return table | {"algorithm": algorithm, "game": game_table(source)}


def _users_table(source: RecipeSource) -> dict[str, Any]:
    if isinstance(source, Recipe):
        return source.to_table()
    if isinstance(source, Mapping):
        return dict(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a recipe is a name, a path or a Recipe, not {type(source).__name__}")
    path = Path(source)
    if is_run_folder(path):
        raise InputError(
            f"{path} is a run, not a recipe. To continue it: "
            f"dicefort train {path / RECIPE_FILE} --out {path} --resume"
        )
    if path.suffix or len(path.parts) > 1 or path.is_file():
        return _with_boards_beside(read_toml(path), path.parent)
    raise unknown("game or recipe", str(source), {*recipe_names(), *game_names(), *VARIANTS})


def _with_boards_beside(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A board file is looked for beside the recipe first, and then in the working folder."""

    def located(option: str, value: object) -> object:
        is_file = isinstance(value, str) and value not in file_options()[option].names()
        return folder / str(value) if is_file and (folder / str(value)).is_file() else value

    game, td = table.get("game"), table.get("td")
    if isinstance(game, dict):
        game |= {key: located(key, game[key]) for key in game.keys() & file_options()}
    if isinstance(td, dict) and isinstance(td.get("boards"), list):
        td["boards"] = [located("board", board) for board in td["boards"]]
    return table
