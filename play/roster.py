"""Who may take a seat. Requests pick a name from here; agent specs come from the command line."""

from collections.abc import Sequence

from dicefort.agents.base import Agent
from dicefort.agents.pretrained import has_pretrained
from dicefort.agents.solvers import is_solvable
from dicefort.agents.specs import game_of, load_agent
from dicefort.envs.core.game import Game
from dicefort.support.checks import one_of

PERSON = "person"
DEFAULT_LEVEL = "medium"
LEVELS = ("random", "easy", "medium", "hard", "expert", "perfect")

# The work of a search grows with a board's lines to the power of its depth.
_MOST_LINES_AT_DEPTH = {3: 120, 2: 600}


def level_spec(level: str, game: Game) -> str:
    """The agent that plays a level: a pretrained network where there is one, or else a search."""
    if one_of("level", level, LEVELS) in ("random", "perfect"):
        return level
    if has_pretrained(game):
        return f"pretrained:level={level}"
    if level == "easy":
        return "heuristic:temperature=0.15"
    depth = {"medium": 1, "hard": 2, "expert": 3}[level] if game.fair_dice else 1
    lines = game.hooks.table.lines(game)
    while depth > 1 and lines > _MOST_LINES_AT_DEPTH[depth]:
        depth -= 1
    return "heuristic" if depth == 1 else f"expectimax:depth={depth}"


def _own_game(spec: str) -> Game | None:
    try:
        return game_of(spec)
    except ValueError:  # It names no game. If the spec is faulty, loading it will say so.
        return None


def _plays(spec: str, game: Game) -> bool:
    """Whether an agent that was trained for another variant, as on other boards, takes this one."""
    try:
        load_agent(spec, game)
    except ValueError:
        return False
    return True


class Roster:
    """A person, the levels, and `guests`: specs, each with the game it was trained for, if any."""

    def __init__(self, guests: Sequence[str] = ()) -> None:
        self.guests = {spec: _own_game(spec) for spec in guests if spec not in (PERSON, *LEVELS)}

    def choices(self, game: Game) -> list[str]:
        """The names that may sit at `game`. Levels that would all play alike are offered once."""
        levels: dict[str, str] = {}
        for level in LEVELS:
            if level != "perfect" or is_solvable(game):
                levels.setdefault(level_spec(level, game), level)
        guests = [
            spec for spec, own in self.guests.items() if own in (None, game) or _plays(spec, game)
        ]
        return [PERSON, *levels.values(), *guests]

    def agent(self, name: str, game: Game, seed: int | None) -> Agent:
        """The agent of a level or a guest. No other name is ever read as a spec."""
        one_of("agent", name, [*LEVELS, *self.guests])
        return load_agent(name if name in self.guests else level_spec(name, game), game, seed)
