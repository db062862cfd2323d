"""Fortify's boards: built in, from a graph, or from a file."""

from dicefort.envs.fortify.boards.board import MAX_NODES as MAX_NODES
from dicefort.envs.fortify.boards.board import Board as Board
from dicefort.envs.fortify.boards.coordinates import layout as layout
from dicefort.envs.fortify.boards.files import FORMS as FORMS
from dicefort.envs.fortify.boards.files import MAX_FILE_BYTES as MAX_FILE_BYTES
from dicefort.envs.fortify.boards.files import examine as examine
from dicefort.envs.fortify.boards.files import preview as preview
from dicefort.envs.fortify.boards.files import read_board_bytes as read_board_bytes
from dicefort.envs.fortify.boards.generator import generate_board as generate_board
from dicefort.envs.fortify.boards.generator import generate_boards as generate_boards
from dicefort.envs.fortify.boards.generator import isomorphism_hash as isomorphism_hash
from dicefort.envs.fortify.boards.many import MAX_BOARDS as MAX_BOARDS
from dicefort.envs.fortify.boards.many import BoardsSource as BoardsSource
from dicefort.envs.fortify.boards.many import load_boards as load_boards
from dicefort.envs.fortify.boards.saving import save_board as save_board
from dicefort.envs.fortify.boards.saving import save_boards as save_boards
from dicefort.envs.fortify.boards.sources import DEFAULT_BOARD as DEFAULT_BOARD
from dicefort.envs.fortify.boards.sources import BoardSource as BoardSource
from dicefort.envs.fortify.boards.sources import board_option as board_option
from dicefort.envs.fortify.boards.sources import builtin_names as builtin_names
from dicefort.envs.fortify.boards.sources import examine_board as examine_board
from dicefort.envs.fortify.boards.sources import load_board as load_board
