"""Who may take a seat. Requests pick a name from here; agent specs come from the command line."""

import functools
import os
from collections.abc import Sequence

from dicefort.agents.base import Agent
from dicefort.agents.pretrained import has_pretrained
from dicefort.agents.solvers import is_solvable
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.specs import game_of, load_agent
from dicefort.envs.core.game import Game
from dicefort.support.checks import one_of

PERSON = "person"
DEFAULT_LEVEL = "medium"
LEVELS = ("random", "easy", "medium", "hard", "expert", "perfect")


def level_spec(level: str, game: Game) -> str:
    """The agent that plays a level: a pretrained network where there is one, or else a search."""
    if one_of("level", level, LEVELS) in ("random", "perfect"):
        return level
    if has_pretrained(game):
        return f"pretrained:level={level}"
    if not game.fair_dice:
        return f"heuristic:level={level}"
    return "expectimax:depth=3" if level == "expert" else f"expectimax:depth=2:level={level}"


def _own_game(spec: str) -> Game | None:
    try:
        return game_of(spec)
    except ValueError:  # It names no game. If the spec is faulty, loading it will say so.
        return None


def _plays(guest: str, game: Game) -> bool:
    """Found without solving the game, which would hold up the preview."""
    if Spec.parse(guest).target == "perfect":
        return is_solvable(game)
    try:
        load_agent(guest, game)
    except ValueError:
        return False
    return True


def _canonical(name: str) -> object:
    """The same for "runs/a", "runs/a/" and "./runs/a". Nothing is opened."""
    try:
        spec = Spec.parse(name)
    except ValueError:
        return name
    return os.path.abspath(os.path.expanduser(spec.target)), spec.options  # noqa: PTH100, PTH111


class Roster:
    """A person, the levels, and `guests`: specs, each with the game it was trained for, if any."""

    def __init__(self, guests: Sequence[str] = ()) -> None:
        self.guests = {spec: _own_game(spec) for spec in guests if spec not in (PERSON, *LEVELS)}
        self._plays = functools.lru_cache(_plays)

    def choices(self, game: Game) -> list[str]:
        """The names that may sit at `game`."""
        levels = [level for level in LEVELS if level != "perfect" or is_solvable(game)]
        return [PERSON, *levels, *(spec for spec in self.guests if self._plays(spec, game))]

    def find(self, name: str, game: Game) -> str | None:
        """The choice that a replay's label names, if any."""
        choices = self.choices(game)
        alike = (guest for guest in self.guests if _canonical(guest) == _canonical(name))
        return next((each for each in (name, *alike) if each in choices), None)

    def agent(self, name: str, game: Game, seed: int | None) -> Agent:
        """The agent of a level or a guest. No other name is ever read as a spec."""
        one_of("agent", name, [*LEVELS, *self.guests])
        return load_agent(name if name in self.guests else level_spec(name, game), game, seed)
