"""What an export's page takes from the table: its drawing code, its words and its colours."""

from pathlib import Path
from typing import Any

from dicefort.envs.core.game import Game
from dicefort.play import views
from dicefort.support.errors import InputError

_TABLE = Path(views.__file__).with_name("page")
_SHARED = "dom gestures hints keyboard moves pieces prompt rules"
_SCRIPTS = {"fortify": "fortify labels map viewport walks", "fortress": "clashes fortress"}
_OPTIONAL_RULES = {"Teams": "teams", "Sudden death": "sudden_death", "For money": "gambling"}


def table_files(game: Game) -> dict[str, Path]:
    """By their names in an export."""
    scripts = [f"scripts/{name}.js" for name in f"{_SHARED} {_SCRIPTS[game.name]}".split()]
    styles = [f"styles/{name}.css" for name in ("base", "table", "panels", game.name)]
    return {f"table/{Path(name).name}": _TABLE / name for name in [*scripts, *styles, "icon.svg"]}


def page_of(game: Game, title: str | None) -> dict[str, Any]:
    if title is not None and not title.strip():
        raise InputError("the page's title is empty")
    tagline, rules = game.hooks.help
    in_force = {
        key for key, value in game.options.items() if value is not None and value is not False
    }
    return {
        "title": title or game.name.capitalize(),
        "tagline": tagline,
        "rules": {
            heading: text
            for heading, text in rules.items()
            if heading not in _OPTIONAL_RULES or _OPTIONAL_RULES[heading] in in_force
        },
        **views.seating(game),
    }
