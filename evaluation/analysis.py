"""The review of one game: chances move by move, luck against skill, and blunders."""

import os
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dicefort.agents.specs import load_evaluator
from dicefort.envs.core.replay import Move, Replay
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import afterstates, roll_every_way
from dicefort.evaluation.win_chances import ValueFunction, WinChances, best_value_function, settled
from dicefort.support.arrays import Doubles
from dicefort.support.errors import InputError

BLUNDER = 0.05


@dataclass(frozen=True)
class MoveReview:
    """The review of one move. Chances are those of winning the game, from 0 to 1.

    - `number` counts the moves from 1, and `seat` is the mover.
    - `action` was played, and `best_action` was best. `move` and `best_move` are the same in words.
    - `cost` is the chance that the mover gave up by that, and `blunder` says whether it was large.
    - `luck` is what the dice that followed added to the mover's chance.
    - `chances` has each seat's chance once those dice had fallen.
    - `note` names a known kind of position, and `note_meaning` explains it. Both may be None.
    """

    number: int
    seat: int
    action: int
    move: str
    best_action: int
    best_move: str
    cost: float
    blunder: bool
    luck: float
    chances: list[float]
    note: str | None
    note_meaning: str | None = None


@dataclass(frozen=True)
class Split:
    """How one seat's value went from `start` to `end`. Four parts add up to the difference.

    - `luck` is what the dice gave it.
    - `skill` is what its own side's moves cost, against the best ones.
    - `opponents` is what the other sides' moves gave it.
    - `unexplained` is the judge changing its mind as it sees more. It is 0 with exact values.
    """

    start: float
    luck: float
    skill: float
    opponents: float
    unexplained: float
    end: float


@dataclass(frozen=True)
class Analysis:
    """The review of one game, which `analyze` returns.

    - `game` and `players` name what was played, and by whom.
    - `exact` says whether the values are a solver's, and `basis` says where they come from.
    - `opening_chances` has each seat's chance of winning at the first decision.
    - `moves` has a `MoveReview` for each move.
    - `chance_split` has a `Split` for each seat, which divides its result into luck and skill. It
      is in chance of winning. `reward_split` is the same in reward, which is what counts in a game
      for money.
    """

    game: str
    players: list[str]
    exact: bool
    basis: str
    opening_chances: list[float]
    moves: list[MoveReview]
    chance_split: list[Split]
    reward_split: list[Split]

    @property
    def blunders(self) -> list[MoveReview]:
        """The `MoveReview`s of the moves that were blunders, in the order of play."""
        return [move for move in self.moves if move.blunder]

    def to_json(self) -> dict[str, Any]:
        """Return the review as the dict of JSON values that `dicefort analyze --json` prints."""
        return asdict(self)


def analyze(
    replay: Replay | str | os.PathLike[str], judge: object = None, blunder: float = BLUNDER
) -> Analysis:
    """Review a game move by move, and return an `Analysis` of its chances, luck and blunders.

    `replay` is a `Replay`, or the path of a saved one. `judge` values the positions, and is an
    `Evaluator` or an agent that has values. By default it is the solver, or else the pretrained
    network, or else the heuristic. A move is a blunder if it gives up at least `blunder` of the
    mover's chance of winning, so 0.05 means five percentage points.
    """
    if not 0 < blunder <= 1:
        raise InputError(f"the blunder threshold must be above 0 and at most 1, not {blunder}")
    if not isinstance(replay, Replay):
        replay = Replay.load(replay)
    game, states = replay.game, replay.states
    value_function = (
        best_value_function(game) if judge is None else ValueFunction(*load_evaluator(judge, game))
    )
    to_chances = WinChances(states[0])

    # Each quantity below is a (2, seats) array: in reward, and in chance of winning.
    def ranked_actions(state: State) -> tuple[list[int], Doubles]:
        """The legal actions, best first, and their values. An ending has one value, no action."""
        if state.is_over:
            return [], settled(state)[None]
        options = value_function.options(state, to_chances, sure_endings=False)
        return options.actions, np.stack([options.values, options.chances], axis=1)

    actions, q_values = ranked_actions(states[0])
    opening = q_values[0]
    even = np.array([np.zeros(game.num_players), to_chances.even])
    start = opening if replay.from_position else even
    luck, skill, opponents = opening - start, np.zeros_like(start), np.zeros_like(start)
    reviews = []
    for number, move in enumerate(replay.moves, 1):
        best = actions[0]
        change = q_values[actions.index(move.action)] - q_values[0]
        on_movers_side = np.array(game.sides) == game.sides[move.seat]
        skill += change * on_movers_side
        opponents += change * ~on_movers_side
        rolled, expected = (
            value_function.rewards_and_chances(move.before, values, to_chances)
            for values in _rolled_and_expected(value_function, move)
        )
        move_luck = rolled - expected
        luck += move_luck
        actions, q_values = ranked_actions(move.after)
        cost = max(0.0, -float(change[1, move.seat]))
        note = game.hooks.words.note(move.before)
        reviews.append(
            MoveReview(
                number=number,
                seat=move.seat,
                action=move.action,
                move=move.before.describe(move.action),
                best_action=best,
                best_move=move.before.describe(best),
                cost=cost,
                blunder=cost >= blunder,
                luck=float(move_luck[1, move.seat]),
                chances=q_values[0, 1].tolist(),
                note=note.name if note else None,
                note_meaning=note.meaning if note else None,
            )
        )
    end = q_values[0]
    unexplained = end - start - luck - skill - opponents
    parts = np.stack([start, luck, skill, opponents, unexplained, end], axis=-1)
    in_reward, in_chance = ([Split(*seat) for seat in unit] for unit in parts.tolist())
    return Analysis(
        game=str(game),
        players=list(replay.players),
        exact=value_function.exact,
        basis=value_function.basis,
        opening_chances=opening[1].tolist(),
        moves=reviews,
        chance_split=in_chance,
        reward_split=in_reward,
    )


def _rolled_and_expected(value_function: ValueFunction, move: Move) -> tuple[Doubles, Doubles]:
    """The values after the dice that fell, and their average over all that could have."""
    game = move.before.game
    outcomes = roll_every_way(
        game, afterstates(game, move.before.array[None], np.array([move.action]))
    )
    values = value_function.evaluator.values(
        game.hide(np.concatenate([outcomes.states, move.after.array[None]]))
    )
    return values[-1], outcomes.expectation(values)[0]
