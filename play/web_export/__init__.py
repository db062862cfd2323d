"""Exporting a network as an ES module, for browsers and Node.

`common/` has the files that every export gets, and a folder named after a game has that game's.
The page draws with the table's own scripts and styles, which are copied into `table/`.
"""

import json
import os
from pathlib import Path
from typing import Any

import dicefort
from dicefort.agents.base import Agent
from dicefort.agents.levels import (
    RELATIVE_TEMPERATURES,
    at_level,
    described_levels,
    expert_of,
    level_of,
    move_scores,
    ranked_moves,
)
from dicefort.agents.samples import sample_positions
from dicefort.agents.specs import load_agent
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import game_with
from dicefort.envs.core.state import State
from dicefort.play.web_export.boards import board_fields, for_any_board
from dicefort.play.web_export.page import page_of, table_files
from dicefort.play.web_export.weights import network_of
from dicefort.support.errors import InputError
from dicefort.support.outputs import Output

FORMAT_VERSION = 2
SOURCES = Path(__file__).parent

_TEST_POSITIONS = 208
_ANY_BOARD = "any-board.safetensors"
# agent.json comes last, since nothing plays without it.
_MADE = ("package.json", "weights.safetensors", "tests.json", "agent.json")


def export_web(
    agent: object,
    folder: str | os.PathLike[str],
    game: Game | str | None = None,
    *,
    force: bool = False,
    title: str | None = None,
    flip_y: bool = False,
) -> Path:
    """Write a network agent into `folder` as a JavaScript module, and return the folder's `Path`.

    The module is agent.js, which has the rules too. index.html is a page to play against it.

    - `agent` is "pretrained", a run folder, a checkpoint or another agent that plays a network.
    - `game` is a `Game` of Fortress or Fortify, or a name. You may leave it out if the agent was
      made for one.
    - `title` is the page's title, in place of the game's name.
    - `flip_y` turns the page's map over, for a board whose y points down.
    - Without `force`, it replaces only files that an export wrote and that are unchanged.
    """
    player, output = load_agent(agent, game), Output("export", force, Path(folder))
    output.check(*web_names(player.game))
    output.write(web_files(agent, player, title, flip_y))
    return Path(folder)


def web_names(game: Game) -> list[str]:
    return [*_sources(game), _ANY_BOARD, *_MADE]


def _sources(game: Game) -> dict[str, Path]:
    if game.name not in {path.parent.name for path in SOURCES.glob("*/rules.js")}:
        raise InputError(f"the rules of {game.name} have no JavaScript form: use dicefort serve")
    if "boards" in game.options:
        raise InputError(
            f"a web export's page plays one board, unlike {game}: choose one with --board"
        )
    paths = [*(SOURCES / "common").iterdir(), *(SOURCES / game.name).iterdir()]
    return {path.name: path for path in sorted(paths) if path.is_file()} | table_files(game)


def web_files(source: object, player: Agent, title: str | None, flip_y: bool) -> dict[str, bytes]:
    """`player` was loaded from `source`, which may have another network for other boards."""
    game, expert = player.game, expert_of(player)
    files = {name: path.read_bytes() for name, path in _sources(game).items()}
    linked = json.dumps([name for name in files if name.endswith((".js", ".css"))])
    files["index.html"] = files["index.html"].replace(b"__FILES__", linked.encode())
    network, weights = network_of(expert)
    if expert.temperature:
        raise InputError("a web export has levels in place of a temperature: leave it out")
    description = {
        "format_version": FORMAT_VERSION,
        "dicefort_version": dicefort.__version__,
        "title": str(_with_fair_dice(game)),
        "game": game.name,
        "options": {key: value for key, value in game.options.items() if key != "board"},
        "players": game.num_players,
        "sides": game.num_sides,
        "values": "reward" if expert.values_moves else "probability",
        "levels": described_levels(),
        "default_level": level_of(player),
        "network": network,
        "actions": [game.describe(action) for action in range(game.num_actions)],
        "page": page_of(game, title),
    }
    description |= board_fields(game, flip_y)
    if general := for_any_board(source, expert):
        other_network, other_weights = network_of(general)
        if other_weights != weights:
            other_network["file"], files[_ANY_BOARD] = _ANY_BOARD, other_weights
        description["any_board"] = {"network": other_network}
    package = b'{ "type": "module" }\n'
    made = package, weights, _json_lines(_answers(expert)), _json_lines(description)
    return files | dict(zip(_MADE, made, strict=True))


def _with_fair_dice(game: Game) -> Game:
    """The variant that the module's own rules play."""
    return game if game.fair_dice else game_with(game, {"dice_weights": None})


def _answers(expert: Agent) -> list[dict[str, Any]]:
    """Positions, with the moves best first, and each one's probability at each lower level."""
    game, cases = expert.game, []
    states = sample_positions(game, _TEST_POSITIONS)
    chosen = move_scores(expert, states).argmax(axis=1).tolist()
    chances = {
        level: at_level(expert, level).probabilities(states) for level in RELATIVE_TEMPERATURES
    }
    for row, array in enumerate(states):
        state = State(game, array)
        moves = [
            {"action": action, "text": game.describe(action), "value": round(value, 7)}
            | {level: round(float(each[row, action]), 7) for level, each in chances.items()}
            for action, value, _ in ranked_moves(expert, state)
        ]
        cases.append({"position": state.position(), "action": chosen[row], "moves": moves})
    return cases


def _json_lines(value: dict[str, Any] | list[Any]) -> bytes:
    """JSON with one line for each entry, which keeps long lists readable."""
    if isinstance(value, list):
        return ("[\n" + ",\n".join(map(json.dumps, value)) + "\n]\n").encode()
    lines = [f"  {json.dumps(key)}: {json.dumps(each)}" for key, each in value.items()]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()
