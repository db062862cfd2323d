"""Finding recipes, built in or on disk, and changing their settings."""

import copy
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dicefort import configs
from dicefort.agents.formats.runs import is_run_folder
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import VARIANTS, game_names, named_game
from dicefort.envs.fortify.boards import builtin_names
from dicefort.support.checks import unknown
from dicefort.support.toml_files import read_toml, validate
from dicefort.training.recipe import Recipe, game_table

BUILT_IN = Path(configs.__file__).parent / "recipes"
RECIPE_FILE = "recipe.toml"
"""In a run folder."""

RecipeSource = Recipe | Game | Mapping[str, Any] | str | os.PathLike[str]


def recipe_names() -> list[str]:
    return sorted(file.stem for file in BUILT_IN.glob("*.toml"))


def load_recipe(source: RecipeSource, changes: Mapping[str, Any] | None = None) -> Recipe:
    """A recipe from a name, a file, a table or a game; `changes` have keys like `ppo.epochs`."""
    table = copy.deepcopy(_table_of(source))
    if isinstance(table.get("game"), str):
        table["game"] = {"name": table["game"]}
    for key, value in (changes or {}).items():
        *headings, name = key.split(".")
        section = table
        for heading in headings:
            section = section.setdefault(heading, {})
            if not isinstance(section, dict):
                raise ValueError(f"cannot set {key}: {heading} is not a table")
        section[name] = value
    recipe = validate(Recipe, table, recipe_label(source))
    if "td" in table and "algorithm" not in table:
        raise ValueError(
            f"{recipe_label(source)} has settings for td, but would train with {recipe.algorithm}: "
            'add algorithm = "td" at the top'
        )
    for key in changes or {}:
        if (algorithm := key.partition(".")[0]) in {"ppo", "td"} - {recipe.algorithm}:
            raise ValueError(
                f"{key} would have no effect: {recipe_label(source)} trains with "
                f"{recipe.algorithm}, not {algorithm}"
            )
    return recipe


def recipe_label(source: RecipeSource) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the recipe"


def parse_change(text: str) -> tuple[str, Any]:
    """`key=value`, where the value is TOML, or else plain text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise ValueError(f"a setting is written key=value, as in ppo.epochs=2, unlike {text!r}")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key, value


def default_table(game: Game, algorithm: str) -> dict[str, Any]:
    """The built-in settings for this game and algorithm, put to work on this variant."""
    name = game.name if algorithm == "td" else f"{game.name}-{algorithm}"
    table = read_toml(BUILT_IN / f"{name}.toml") if name in recipe_names() else {}
    return table | {"algorithm": algorithm, "game": game_table(game)}


def _table_for(game: Game) -> dict[str, Any]:
    """TD needs tuning for its game and takes dice to be fair; PPO learns from play alone."""
    return default_table(game, "td" if game.name in recipe_names() and game.fair_dice else "ppo")


def _table_of(source: RecipeSource) -> dict[str, Any]:
    if isinstance(source, Recipe):
        return source.to_table()
    if isinstance(source, Game):
        return _table_for(source)
    if isinstance(source, Mapping):
        return dict(source)
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"a recipe is a name, a path or a Recipe, not {type(source).__name__}")
    if source in recipe_names():
        return read_toml(BUILT_IN / f"{source}.toml")
    if isinstance(source, str) and source in (*game_names(), *VARIANTS):
        return _table_for(named_game(source))
    path = Path(source)
    if is_run_folder(path):
        raise ValueError(
            f"{path} is a run, not a recipe. To continue it: "
            f"dicefort train {path / RECIPE_FILE} --out {path} --resume"
        )
    if path.suffix or len(path.parts) > 1 or path.is_file():
        return _with_boards_beside(read_toml(path), path.parent)
    raise unknown("game or recipe", str(source), {*recipe_names(), *game_names(), *VARIANTS})


def _with_boards_beside(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A board file is looked for beside the recipe first, and then in the working folder."""

    def located(board: object) -> object:
        is_file = isinstance(board, str) and board not in builtin_names()
        return folder / str(board) if is_file and (folder / str(board)).is_file() else board

    game, td = table.get("game"), table.get("td")
    if isinstance(game, dict) and "board" in game:
        game["board"] = located(game["board"])
    if isinstance(td, dict) and isinstance(td.get("boards"), list):
        td["boards"] = [located(board) for board in td["boards"]]
    return table
