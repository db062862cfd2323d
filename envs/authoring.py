"""All that a game's author imports, besides `dicefort.Game` and `dicefort.register_game`.

A game is six functions, each marked with `rule` and gathered in `Rules`. They work on two int64
arrays: `config`, which never changes, and `state`. Number your own fields from `CONFIG_HEADER` and
`STATE_HEADER`. The engine's fields come before those:

- `config[PLAYERS]` and `config[SIDES]` count the seats and the sides.
- `state[MOVER]` is the seat to move, or `NOBODY` once the game is over.
- `state[DIE]` is the number of faces of the die that must land next, or 0.
- `state[OUT]` has a bit for each seat whose side has lost.

The other names each have their own help:

- Rules may call `allow`, `allow_nothing`, `count_legal`, `end_game`, `left_of` and `right_of`.
  `check_game` finds their mistakes.
- `whole_number`, `list_of` and `mapping_with` check options and positions, and an `Event` tells
  what happened.
- `Hooks` holds the optional parts: a `Heuristic`, `Help`, `Words` with their `Note`s, and
  `Features`, which are listed by `add_feature`.
- A picture begins with `new_scene`, and leaves its top `HEADING_HEIGHT` pixels free. Draw on it
  with `Box`, `Line`, `Polygon`, `Text`, `Paint`, `mark`, `die` and `colour_of`.

These names keep working in later releases. The modules that they come from are internal.
"""

from dicefort.envs.core.features import Features as Features
from dicefort.envs.core.features import add_feature as add_feature
from dicefort.envs.core.hooks import Help as Help
from dicefort.envs.core.hooks import Heuristic as Heuristic
from dicefort.envs.core.hooks import Hooks as Hooks
from dicefort.envs.core.rule_checks import check_game as check_game
from dicefort.envs.core.state import Event as Event
from dicefort.envs.core.words import Note as Note
from dicefort.envs.core.words import Words as Words
from dicefort.envs.drawing.pieces import HEADING_HEIGHT as HEADING_HEIGHT
from dicefort.envs.drawing.pieces import colour_of as colour_of
from dicefort.envs.drawing.pieces import die as die
from dicefort.envs.drawing.pieces import mark as mark
from dicefort.envs.drawing.pieces import new_scene as new_scene
from dicefort.envs.drawing.scene import Box as Box
from dicefort.envs.drawing.scene import Line as Line
from dicefort.envs.drawing.scene import Paint as Paint
from dicefort.envs.drawing.scene import Polygon as Polygon
from dicefort.envs.drawing.scene import Text as Text
from dicefort.envs.engine.compile import rule as rule
from dicefort.envs.engine.rules import CONFIG_HEADER as CONFIG_HEADER
from dicefort.envs.engine.rules import DIE as DIE
from dicefort.envs.engine.rules import MOVER as MOVER
from dicefort.envs.engine.rules import NOBODY as NOBODY
from dicefort.envs.engine.rules import OUT as OUT
from dicefort.envs.engine.rules import PLAYERS as PLAYERS
from dicefort.envs.engine.rules import SIDES as SIDES
from dicefort.envs.engine.rules import STATE_HEADER as STATE_HEADER
from dicefort.envs.engine.rules import Rules as Rules
from dicefort.envs.engine.rules import allow as allow
from dicefort.envs.engine.rules import allow_nothing as allow_nothing
from dicefort.envs.engine.rules import count_legal as count_legal
from dicefort.envs.engine.rules import end_game as end_game
from dicefort.envs.engine.rules import left_of as left_of
from dicefort.envs.engine.rules import right_of as right_of
from dicefort.support.checks import list_of as list_of
from dicefort.support.checks import mapping_with as mapping_with
from dicefort.support.checks import whole_number as whole_number
