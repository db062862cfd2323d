"""Answering "here is a position, give me a move", for `dicefort move` and `dicefort serve`."""

import functools
import json
import secrets
import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from dicefort.agents.base import Agent, ScoringAgent
from dicefort.agents.levels import RankedMove, at_level, ranked_moves
from dicefort.agents.specs import load_agent
from dicefort.agents.wins import immediate_wins
from dicefort.envs.core.built_in import BUILT_IN
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import consult, legal_answer
from dicefort.envs.core.registry import make_game
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves
from dicefort.play.names import MAX_PLAYERS
from dicefort.support.checks import whole_number
from dicefort.support.errors import InputError
from dicefort.support.text import decode

_DECIMALS = 9


class Move(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    action: int
    """Its number in the game's action space."""
    text: str
    """The move in words."""
    value: float
    """See value_kind."""
    wins: bool
    """Whether it wins at once."""


class Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    action: int
    """The move that the agent plays."""
    text: str
    """That move in words."""
    moves: list[Move]
    """Every legal move, best first."""
    value_kind: Literal["reward", "probability"]
    """The mover's expected reward; or, from an agent without values, how likely it is to play."""
    agent: str
    """Who answered."""
    game: str
    """The game and variant that the position was read in."""


def read_json(content: bytes, what: str) -> Any:
    """JSON in any Unicode encoding. A repeated key is refused, since one value would be lost."""

    def without_repeats(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).most_common(1):
            if count > 1:
                raise InputError(f"it gives {key[:100]!r} twice")
        return dict(pairs)

    try:
        return json.loads(decode(content, what), object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{what} is not valid JSON: {error}") from None


def game_shown_by(position: object, named_options: Collection[str]) -> Game:
    """The built-in game, seating and stakes whose positions have the most similar form."""
    given = position if isinstance(position, Mapping) else {}

    def likeness(game: Game) -> tuple[int, int]:
        blank = game.write_position(np.zeros(game.state_size, np.int64))
        lists = [key for key in blank.keys() & given.keys() if isinstance(blank[key], list)]
        seated = sum(
            isinstance(given[key], list) and len(given[key]) == len(blank[key]) for key in lists
        )
        return -len(blank.keys() ^ given.keys()), seated

    game = max(_plain_variants(), key=likeness)
    for key, option in game.hooks.file_options.items():
        if key not in named_options and option.plural not in named_options:
            warnings.warn(
                f"a position does not show its {key}, and none is named, so it is read in {game}",
                stacklevel=2,
            )
    return game


@functools.cache
def _plain_variants() -> list[Game]:
    games = []
    for name in BUILT_IN:
        for players in range(2, MAX_PLAYERS + 1):
            for stakes in {}, {"gambling": True}:
                with suppress(ValueError):  # Not every game is played for money.
                    games.append(make_game(name, num_players=players, **stakes))
    return games


def read_position(game: Game, position: object) -> State:
    """A refusal names the variant, which the asker may have left to be assumed."""
    try:
        return game.from_position(position)
    except InputError as error:
        files = game.hooks.file_options
        unseen = " or ".join(k for k, value in game.options.items() if k in files or value is None)
        advice = f" A position does not show its {unseen}, so name any other." * bool(unseen)
        raise InputError(f"{error}. It was read in {game}.{advice}") from None


def load_at_level(spec: str, game: Game, level: str | None) -> Agent:
    agent = load_agent(spec, game)
    if level is not None:
        agent = at_level(agent, level)
        agent.name = spec
    return agent


def answer(agent: Agent, state: State, seed: int | None = None) -> Answer:
    """Without a seed, a level or `random` draws afresh. One seed would bias every move alike."""
    game = agent.game
    agent.reseed(secrets.randbits(63) if seed is None else whole_number("seed", seed, 0))
    if isinstance(agent, ScoringAgent) and agent.compiled_policy():
        # The same choice, from the kernels that rank the moves. The policy would compile its own.
        (chosen,) = consult(agent.name, agent.best_actions, game.hide(state.array[None].copy()))
    else:
        chosen = consult(agent.name, agent.choose, state)
    (action,) = legal_answer(agent.name, game, state.array[None], [chosen]).tolist()
    if agent.ranks_moves or agent.is_uniform:
        ranked = consult(agent.name, ranked_moves, agent, state)
    else:  # It only chooses, and if asked again might choose otherwise.
        moves = Moves(game, state.array[None])
        pairs = zip(moves.actions.tolist(), immediate_wins(moves).tolist(), strict=True)
        ranked = [RankedMove(each, float(each == action), wins) for each, wins in pairs]
    if not np.isfinite([each.value for each in ranked]).all():
        raise InputError(f"agent {agent.name!r} gave a value that is not finite")
    ranked.sort(key=lambda each: (not each.wins, -each.value, each.action != action))
    return Answer(
        action=action,
        text=state.describe(action),
        moves=[
            Move(action=each, text=state.describe(each), value=round(value, _DECIMALS), wins=wins)
            for each, value, wins in ranked
        ],
        value_kind="reward" if agent.values_moves else "probability",
        agent=agent.name,
        game=str(game),
    )
