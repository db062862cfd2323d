"""Saving a board as node-link JSON, which keeps the coordinates."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dicefort.envs.fortify.boards.board import Board
from dicefort.envs.fortify.boards.formats.json_graphs import FORMAT_VERSION, VERSION_KEY
from dicefort.envs.fortify.boards.many import board_files
from dicefort.support.errors import InputError
from dicefort.support.outputs import Output


def save_board(board: Board, path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Write `board`, a `Board`, to the .json file `path`, with its coordinates.

    Without `force`, it replaces only a file that it wrote itself and that is unchanged.
    """
    if Path(path).suffix.lower() != ".json":
        raise InputError(f"a board is saved as JSON, so {os.fspath(path)} must end in .json")
    Output("save_board", force).write({Path(path): board_json(board)})


def save_boards(
    boards: Sequence[Board], folder: str | os.PathLike[str], *, force: bool = False
) -> None:
    """Write `boards`, a list of `Board`s, into `folder` as 00000.json, 00001.json and so on.

    `boards=` reads a whole folder, so this one may hold no other boards. Without `force`, it
    replaces only files that it wrote itself and that are unchanged.
    """
    folder = Path(folder)
    if folder.suffix.lower() == ".json":
        raise InputError(f"several boards are saved in a folder, so {folder} must not end in .json")
    files = {f"{number:05}.json": board_json(board) for number, board in enumerate(boards)}
    present = board_files(folder) if folder.is_dir() else []
    if others := [path.name for path in present if path.name not in files]:
        raise InputError(
            f"{folder} also holds {others[0]}, which would be read as one of these boards; "
            "choose a new or empty folder"
        )
    # `Path.glob("*.json")` finds hidden files too, and must find only boards.
    Output("save_boards", force, folder, record_suffix=".record").write(files)


def board_json(board: Board) -> str:
    """JSON that `networkx.node_link_graph` reads too, with a node or a line to a row."""
    nodes: list[dict[str, Any]] = [{"id": name} for name in board.nodes]
    for node, (x, y) in zip(nodes, board.coordinates or (), strict=False):
        node |= {"x": x, "y": y}
    edges = [{"source": first, "target": second} for first, second in board.edges]

    def rows(entries: list[dict[str, Any]]) -> str:
        return ",".join(f"\n  {json.dumps(entry, ensure_ascii=False)}" for entry in entries)

    graph = json.dumps({"name": board.name, VERSION_KEY: FORMAT_VERSION})
    return (
        f'{{"directed": false, "multigraph": false, "graph": {graph},\n'
        f' "nodes": [{rows(nodes)}],\n "edges": [{rows(edges)}]}}\n'
    )
