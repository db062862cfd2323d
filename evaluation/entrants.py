"""Who plays in a tournament, and under what name."""

import os
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dicefort.agents.spec_syntax import Spec
from dicefort.agents.specs import game_of, load_agent, parse_spec, stored_path
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.support.checks import list_of, whole_number

ANCHOR = "random"
MAX_ENTRANTS = 100


class Entrant(NamedTuple):
    """A spec or agent; for a run's checkpoint, also the run's name and the training steps."""

    name: str
    agent: object
    run: str | None = None
    steps: int | None = None


def enter(agents: object, game: Game | str | None, checkpoints: int) -> tuple[Game, list[Entrant]]:
    """The game and the entrants, the anchor first. Each has been loaded once, as a check."""
    checkpoints = whole_number("checkpoints", checkpoints, 0)
    given = _named(agents)
    game = game_of(*(agent for _, agent in given)) if game is None else as_game(game)
    entrants = {ANCHOR: Entrant(ANCHOR, ANCHOR)}
    for name, agent in given:
        if isinstance(agent, str) and agent == ANCHOR and name in (None, ANCHOR):
            continue
        own_name = load_agent(agent, game).name
        for entrant in _checkpoints_of(Entrant(name or own_name, agent), checkpoints):
            if entrant.run:
                load_agent(entrant.agent, game)
            unique, copies = entrant.name, 1
            while unique in entrants:
                copies += 1
                unique = f"{entrant.name} ({copies})"
            entrants[unique] = entrant._replace(name=unique)
    whole_number(f"the number of agents, with {ANCHOR!r},", len(entrants), 2, MAX_ENTRANTS)
    return game, list(entrants.values())


def _named(agents: object) -> list[tuple[str | None, object]]:
    if isinstance(agents, Mapping):
        return [(str(name), agent) for name, agent in agents.items()]
    if isinstance(agents, str | os.PathLike):
        return [(None, agents)]
    return [(None, agent) for agent in list_of("agents", agents)]


def _checkpoints_of(entrant: Entrant, most: int) -> list[Entrant]:
    """Up to `most` of a run's checkpoints, evenly spaced back from its last; or the entrant."""
    if not most or not isinstance(entrant.agent, str | os.PathLike):
        return [entrant]
    spec = parse_spec(entrant.agent)
    if (folder := stored_path(spec)) is None or not folder.is_dir():
        return [entrant]
    from dicefort.agents.formats.runs import RunFolder

    saved = RunFolder(folder).checkpoints()
    places = np.linspace(len(saved) - 1, 0, min(most, len(saved))).round().astype(int)
    return [
        Entrant(
            f"{entrant.name}@{steps}",
            str(Spec(str(path), spec.options)) if spec.options else path,
            entrant.name,
            steps,
        )
        for steps, path in (saved[place] for place in places[::-1])
    ] or [entrant]
