"""Fortify's boards: loading, generating and saving them. Each function has its own help.

- `load_board` gives the `Board` of a built-in name, a file or a graph, and `load_boards` gives
  many. `BoardSource` and `BoardsSource` are the types that they take.
- `builtin_names` lists the built-in boards, of which `DEFAULT_BOARD` is the default.
- `examine_board` also says how a file was read, and `read_board_bytes` reads a file's content.
  `FORMS` lists what a table's rows may hold.
- `generate_board` and `generate_boards` make new maps. `isomorphism_hash` helps to tell them apart.
- `save_board` and `save_boards` write JSON files, and `layout` says where to draw each node.

A board has at most `MAX_NODES` nodes, a file at most `MAX_FILE_BYTES` bytes, and a game at most
`MAX_BOARDS` boards.
"""

from dicefort.envs.fortify.boards import *  # noqa: F403
