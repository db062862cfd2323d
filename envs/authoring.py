"""All that a game's author imports, besides `dicefort.Game` and `dicefort.register_game`.

These names keep working in later releases. The modules that they come from are internal.
"""

from dicefort.envs.core.rule_checks import check_game
from dicefort.envs.core.state import Event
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
    "MOVER",
    "NOBODY",
    "OUT",
    "PLAYERS",
    "SIDES",
    "STATE_HEADER",
    "Event",
    "Rules",
    "allow",
    "allow_nothing",
    "check_game",
    "count_legal",
    "end_game",
    "left_of",
    "list_of",
    "mapping_with",
    "right_of",
    "rule",
    "whole_number",
]
