"""What a web export adds for Fortify: its map, and an agent for maps that come at run time."""

import os
from typing import Any

from dicefort.agents.base import Agent
from dicefort.agents.levels import expert_of
from dicefort.agents.specs import load_agent
from dicefort.envs.core.game import Game
from dicefort.envs.fortify.boards.board import size_in_words
from dicefort.envs.fortify.boards.coordinates import is_drawn_from_coordinates
from dicefort.envs.fortify.boards.sources import board_option
from dicefort.envs.fortify.game import Fortify
from dicefort.support.errors import InputError


def board_fields(game: Game, flip_y: bool) -> dict[str, Any]:
    """For `agent.json`."""
    if isinstance(game, Fortify):
        drawn = Fortify(board=game.board.flipped()) if flip_y else game
        return {"board": {"name": game.board.name, **game.hooks.table.variant(drawn)["map"]}}
    if flip_y:
        raise InputError(f"{game.name} has no board to turn over")
    return {}


def remarks_on_map(game: Game, flip_y: bool) -> list[str]:
    """What a maker should check of their own map. No file says which way is up."""
    if not isinstance(game, Fortify) or isinstance(board_option(game.board), str):
        return []
    remarks = [f"The map has {size_in_words(game.board)}."]
    if not is_drawn_from_coordinates(game.board):
        if flip_y:
            remarks.append("It is not drawn from coordinates, so --flip-y does nothing.")
    elif not flip_y:
        remarks.append("It is drawn with y pointing up. If it looks upside down, add --flip-y.")
    return remarks


def for_any_board(source: object, expert: Agent) -> Agent | None:
    """The agent that `source` is on a board that it has never seen, if it plays there at all."""
    if not isinstance(expert.game, Fortify):
        return None
    # With sudden death, since a sparse network drops that rule's features in a game without it.
    unseen = Fortify(board={"edges": [["a", "b"], ["b", "c"], ["c", "a"]]}, sudden_death=0)
    try:
        agent = load_agent(source if isinstance(source, str | os.PathLike) else expert, unseen)
    except InputError:
        return None
    agent = expert_of(agent)
    return agent if agent.network and agent.network.shape.any_board else None
