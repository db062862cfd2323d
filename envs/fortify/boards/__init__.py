"""Fortify's boards: built in, from a graph, or from a file."""

from dicefort.envs.fortify.boards.board import MAX_NODES, Board
from dicefort.envs.fortify.boards.coordinates import layout
from dicefort.envs.fortify.boards.files import MAX_FILE_BYTES, read_board_bytes, save_board
from dicefort.envs.fortify.boards.generator import generate_board
from dicefort.envs.fortify.boards.sources import (
    DEFAULT_BOARD,
    BoardSource,
    board_option,
    builtin_names,
    load_board,
)

__all__ = [
    "DEFAULT_BOARD",
    "MAX_FILE_BYTES",
    "MAX_NODES",
    "Board",
    "BoardSource",
    "board_option",
    "builtin_names",
    "generate_board",
    "layout",
    "load_board",
    "read_board_bytes",
    "save_board",
]
