"""All that a game's author imports, besides `dicefort.Game` and `dicefort.register_game`.

These names keep working in later releases. The modules that they come from are internal.
"""

from dicefort.envs.core.hooks import Help, Heuristic, Hooks
from dicefort.envs.core.rule_checks import check_game
from dicefort.envs.core.state import Event
from dicefort.envs.core.words import Note, Words
from dicefort.envs.drawing.pieces import HEADING_HEIGHT, colour_of, die, mark, new_scene
from dicefort.envs.drawing.scene import Box, Line, Paint, Polygon, Text
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import (
    CONFIG_HEADER,
    DIE,
    MOVER,
    NOBODY,
    OUT,
    PLAYERS,
    SIDES,
    STATE_HEADER,
    Rules,
    allow,
    allow_nothing,
    count_legal,
    end_game,
    left_of,
    right_of,
)
from dicefort.support.checks import list_of, mapping_with, whole_number

__all__ = [
    "CONFIG_HEADER",
    "DIE",
    "HEADING_HEIGHT",
    "MOVER",
    "NOBODY",
    "OUT",
    "PLAYERS",
    "SIDES",
    "STATE_HEADER",
    "Box",
    "Event",
    "Help",
    "Heuristic",
    "Hooks",
    "Line",
    "Note",
    "Paint",
    "Polygon",
    "Rules",
    "Text",
    "Words",
    "allow",
    "allow_nothing",
    "check_game",
    "colour_of",
    "count_legal",
    "die",
    "end_game",
    "left_of",
    "list_of",
    "mapping_with",
    "mark",
    "new_scene",
    "right_of",
    "rule",
    "whole_number",
]
