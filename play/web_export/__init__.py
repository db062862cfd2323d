"""Exporting a network as an ES module, for browsers and Node.

`common/` has the files that every export gets, and a folder named after a game has that game's.
"""

import hashlib
import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import dicefort
from dicefort.agents.base import Agent
from dicefort.agents.calibration import SHARES, sample_positions
from dicefort.agents.levels import (
    EXPERT,
    at_level,
    expert_of,
    has_values,
    move_scores,
    ranked_moves,
    temperatures,
)
from dicefort.agents.specs import load_agent
from dicefort.envs.core.game import Game
from dicefort.envs.core.state import State
from dicefort.play.web_export.weights import network_of
from dicefort.support.errors import InputError
from dicefort.support.files import write_atomically

FORMAT_VERSION = 1
SOURCES = Path(__file__).parent
MANIFEST = ".dicefort-export.json"
"""The digest of each file as it was written, which tells ours from a user's."""

_TEST_POSITIONS = 208


def export_web(
    agent: object,
    folder: str | os.PathLike[str],
    game: Game | str | None = None,
    *,
    force: bool = False,
) -> Path:
    """Write the module into `folder`. Only `force` replaces a file that is not an export's own."""
    player, folder = load_agent(agent, game), Path(folder)
    game, expert = player.game, expert_of(player)
    if game.name not in {path.parent.name for path in SOURCES.glob("*/rules.js")}:
        raise InputError(f"the rules of {game.name} have no JavaScript form: use dicefort serve")
    network, weights = network_of(expert)
    if getattr(expert, "temperature", 0):
        raise InputError("an export has levels in place of a temperature: leave it out")
    sources = [*(SOURCES / "common").iterdir(), *(SOURCES / game.name).iterdir()]
    files = {path.name: path.read_bytes() for path in sources if path.is_file()}
    files |= {"weights.safetensors": weights, "package.json": b'{ "type": "module" }\n'}
    if not force:
        _check_replaceable(folder, [*files, "agent.json", "tests.json"])

    description = {
        "format_version": FORMAT_VERSION,
        "dicefort_version": dicefort.__version__,
        "title": str(game),
        "game": game.name,
        "options": {key: value for key, value in game.options.items() if key != "board"},
        "players": game.num_players,
        "sides": game.num_sides,
        "values": "reward" if has_values(expert) else "probability",
        "levels": temperatures(expert),
        "default_level": getattr(player, "level", EXPERT),
        "network": network | {"adler32": zlib.adler32(weights)},
        "actions": [game.describe(action) for action in range(game.num_actions)],
    }
    if board := game.hooks.table.variant(game).get("map"):
        description["board"] = {key: board[key] for key in ("nodes", "lines", "points", "size")}
    files["agent.json"] = _json_lines(description)
    files["tests.json"] = _json_lines(_answers(expert))
    for name, content in files.items():
        write_atomically(folder / name, content)
    write_atomically(folder / MANIFEST, _json_lines({n: _digest(c) for n, c in files.items()}))
    return folder


def _answers(expert: Agent) -> list[dict[str, Any]]:
    """Positions, with the moves best first, and each one's probability at each lower level."""
    game, cases = expert.game, []
    states = sample_positions(game, _TEST_POSITIONS)
    chosen = move_scores(expert, states).argmax(axis=1).tolist()
    chances = {level: at_level(expert, level).probabilities(states) for level in SHARES}
    for row, array in enumerate(states):
        state = State(game, array)
        moves = [
            {"action": action, "text": game.describe(action), "value": round(value, 7)}
            | {level: round(float(each[row, action]), 7) for level, each in chances.items()}
            for action, value, _ in ranked_moves(expert, state)
        ]
        cases.append({"position": state.position(), "action": chosen[row], "moves": moves})
    return cases


def _check_replaceable(folder: Path, names: list[str]) -> None:
    ours: dict[str, str] = {}
    with suppress(OSError, ValueError, TypeError):
        ours = dict(json.loads((folder / MANIFEST).read_bytes()))
    paths = [folder / name for name in sorted(names) if os.path.lexists(folder / name)]
    if theirs := [
        path.name
        for path in paths
        if not (path.is_file() and _digest(path.read_bytes()) == ours.get(path.name))
    ]:
        raise InputError(
            f"{folder} has {', '.join(theirs)}, which an export did not write or which you have "
            "changed since; choose another folder, or replace them with --force"
        )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _json_lines(value: dict[str, Any] | list[Any]) -> bytes:
    """JSON with one line for each entry, which keeps long lists readable."""
    if isinstance(value, list):
        return ("[\n" + ",\n".join(map(json.dumps, value)) + "\n]\n").encode()
    lines = [f"  {json.dumps(key)}: {json.dumps(each)}" for key, each in value.items()]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()
