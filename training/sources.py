"""Where a recipe comes from: a built-in name, a game, a file or a table."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dicefort import configs
from dicefort.agents.formats.runs import is_run_folder
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import VARIANTS, as_game, game_names, with_files_beside
from dicefort.support.checks import unknown
from dicefort.support.errors import InputError
from dicefort.support.toml_files import read_toml
from dicefort.training.recipe import Recipe, game_table, migrated

BUILT_IN = Path(configs.__file__).parent / "recipes"
RECIPE_FILE = "recipe.toml"
"""In a run folder."""

# For a game with no recipe. At the defaults, the policy settles before it tells states apart.
_PPO_FOR_ANY_GAME = {"learning_rate": 0.02, "entropy": 0.2, "minibatch": 256}

RecipeSource = Recipe | Game | Mapping[str, Any] | str | os.PathLike[str]
Table = dict[str, Any]


class Source(NamedTuple):
    table: Table
    """What it states, which for a game is only that game."""
    label: str
    is_built_in: bool = False
    run: Path | None = None
    """The run folder that stored it."""


def recipe_names() -> list[str]:
    return sorted(file.stem for file in BUILT_IN.glob("*.toml"))


def read_source(source: RecipeSource) -> Source:
    label = os.fspath(source) if isinstance(source, str | os.PathLike) else "the recipe"
    if isinstance(source, str) and source in recipe_names():
        return Source(read_toml(BUILT_IN / f"{source}.toml"), label, is_built_in=True)
    if isinstance(source, Game) or (
        isinstance(source, str) and source in (*game_names(), *VARIANTS)
    ):
        return Source({"game": game_table(as_game(source))}, label, is_built_in=True)
    if isinstance(source, Recipe):
        return Source(source.to_table(), label)
    if isinstance(source, Mapping):
        return Source(migrated(dict(source)), label)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a recipe is a name, a path or a Recipe, not {type(source).__name__}")
    path = Path(source)
    if is_run_folder(path):
        raise InputError(
            f"{path} is a run, not a recipe. To continue it: "
            f"dicefort train {path / RECIPE_FILE} --out {path} --resume"
        )
    if not (path.suffix or len(path.parts) > 1 or path.is_file()):
        raise unknown("game or recipe", str(source), {*recipe_names(), *game_names(), *VARIANTS})
    table = _with_boards_beside(migrated(read_toml(path)), path.parent)
    is_stored = path.name == RECIPE_FILE and is_run_folder(path.parent)
    return Source(table, label, run=path.parent if is_stored else None)


def tuned_for(game: Game, algorithm: object = None) -> Table:
    """The built-in settings for a game and an algorithm, which by default is the strongest."""
    # TD takes the dice to be fair, and lists all that they can do; PPO learns from play alone.
    algorithm = algorithm or ("td" if game.name in recipe_names() and game.fair_dice else "ppo")
    name = game.name if algorithm == "td" else f"{game.name}-{algorithm}"
    table: Table = {"ppo": _PPO_FOR_ANY_GAME} if algorithm == "ppo" else {}
    if name in recipe_names():
        table = read_toml(BUILT_IN / f"{name}.toml")
        del table["game"]
    return {"algorithm": algorithm} | table


def graph_fine_tuning(spars: bool) -> Table:
    """For a run that begins from a graph network: as `pretrained` learnt, but in gentler steps."""
    td = read_toml(BUILT_IN / "fortify-graph-long.toml")["td"]
    td |= {"games": 256, "rollout": 16, "minibatch": 512, "epochs": 1, "learning_rate": 0.0007}
    table = {"steps": 1_000_000, "network": {"kind": "graph"}, "evaluation": {"games": 100}}
    if not spars:
        del td["sparring_from"]
    return table | {"td": td} | ({"opponents": {"self": 1, "heuristic": 3}} if spars else {})


def _with_boards_beside(table: Table, folder: Path) -> Table:
    """A board file is looked for beside the recipe first, and then in the working folder."""
    if isinstance(table.get("game"), dict):
        table["game"] = with_files_beside(table["game"], folder)
    if isinstance(variants := table.get("variants"), dict) and "boards" in variants:
        variants["boards"] = with_files_beside(variants, folder)["boards"]
    return table
