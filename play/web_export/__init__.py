"""Exporting a network as an ES module, for browsers and Node.

`common/` has the files that every export gets, and a folder named after a game has that game's.
"""

import json
import os
import zlib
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
from dicefort.play.web_export.weights import network_of
from dicefort.support.errors import InputError
from dicefort.support.outputs import Output

FORMAT_VERSION = 2
SOURCES = Path(__file__).parent

_TEST_POSITIONS = 208
# agent.json comes last, since nothing plays without it.
_MADE = ("package.json", "weights.safetensors", "tests.json", "agent.json")


def export_web(
    agent: object,
    folder: str | os.PathLike[str],
    game: Game | str | None = None,
    *,
    force: bool = False,
) -> Path:
    """Write the module into `folder`. Only `force` replaces a file that is not an export's own."""
    player, output = load_agent(agent, game), Output("export", force, Path(folder))
    output.check(*web_names(player.game))
    output.write(web_files(player))
    return Path(folder)


def web_names(game: Game) -> list[str]:
    return [*(path.name for path in _sources(game)), *_MADE]


def _sources(game: Game) -> list[Path]:
    if game.name not in {path.parent.name for path in SOURCES.glob("*/rules.js")}:
        raise InputError(f"the rules of {game.name} have no JavaScript form: use dicefort serve")
    if "boards" in game.options:
        raise InputError(f"a web export plays one board, unlike {game}: choose one with --board")
    paths = [*(SOURCES / "common").iterdir(), *(SOURCES / game.name).iterdir()]
    return sorted(path for path in paths if path.is_file())


def web_files(player: Agent) -> dict[str, bytes]:
    game, expert = player.game, expert_of(player)
    files = {path.name: path.read_bytes() for path in _sources(game)}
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
        "network": network | {"adler32": zlib.adler32(weights)},
        "actions": [game.describe(action) for action in range(game.num_actions)],
    }
    if board := game.hooks.table.variant(game).get("map"):
        description["board"] = board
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
