"""From expected rewards to chances of winning, and each move's worth to its mover."""

import functools
from typing import NamedTuple

import numpy as np

from dicefort.agents.pretrained import has_pretrained
from dicefort.agents.solvers import Solution
from dicefort.agents.specs import load_evaluator
from dicefort.agents.values import Evaluator
from dicefort.agents.wins import immediate_wins
from dicefort.envs.core.game import Game
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.rules import MOVER, NOBODY
from dicefort.evaluation.luck import reference_evaluator
from dicefort.support.arrays import Doubles, Flags


class WinChances:
    """Turns values into chances, for positions of the game that `start` is from.

    A game has one ending for each side: that side is the one loser, or the one winner.
    Expected rewards are a mixture of those endings' rewards, so the mixture can be solved for.
    That holds for any number of players, for teams, and for unequal stakes.
    """

    def __init__(self, start: State) -> None:
        game = start.game
        endings = [_ending(start, side) for side in range(game.num_sides)]
        self._wins = np.array([_survivors(ending) for ending in endings])
        rewards_and_total = np.array([[*ending.returns(), 1.0] for ending in endings])
        self._unmix = np.linalg.pinv(rewards_and_total)

    def __call__(self, state: State, values: Doubles, least: float = 0.0) -> Doubles:
        """Each seat's chance, from (..., seats) values of `state` or of its moves."""
        if state.is_over:
            return _survivors(state)
        ones = np.ones((*values.shape[:-1], 1))
        mixture = np.concatenate([values, ones], axis=-1) @ self._unmix
        # Estimates can stray outside what the endings allow, or favour a side that is out.
        possible = (self._wins <= _survivors(state)).all(axis=1)
        for floor in 1e-15, least:
            mixture = np.maximum(mixture, floor) * possible
            mixture /= mixture.sum(axis=-1, keepdims=True)
        chances: Doubles = mixture @ self._wins
        return chances

    @property
    def even(self) -> Doubles:
        """Each seat's chance when no ending is likelier than another, as before the first roll."""
        chances: Doubles = self._wins.mean(axis=0)
        return chances


def _survivors(state: State) -> Doubles:
    return np.array([not state.has_lost(seat) for seat in range(state.game.num_players)], float)


def _ending(start: State, first_side: int) -> State:
    """The end that comes when the sides resign one by one, from `first_side` on."""
    game, array = start.game, start.array.copy()
    seats = range(game.num_players)
    for seat in sorted(seats, key=lambda seat: (game.sides[seat] - first_side) % game.num_sides):
        if array[MOVER] != NOBODY:
            array[MOVER] = seat
            game.kernels.forfeit(game.config, array)
    return State(game, array)


class Options(NamedTuple):
    """A decision's legal actions, best first, with (actions, seats) values and chances."""

    actions: list[int]
    values: Doubles
    chances: Doubles
    wins: Flags
    """Whether each wins at once. Those come first, and no estimate is as sure."""


class ValueFunction(NamedTuple):
    """An evaluator, and how far to trust it."""

    evaluator: Evaluator
    source: str

    @property
    def exact(self) -> bool:
        return isinstance(self.evaluator, Solution)

    @property
    def doubt(self) -> float:
        """The least chance that is left to any ending that is still possible."""
        return 0.0 if self.exact else 0.001

    @property
    def basis(self) -> str:
        """One sentence on where the values come from."""
        if self.exact:
            return "Exact: these are the chances under perfect play."
        dice = "" if self.evaluator.game.fair_dice else ", which takes the dice to be fair"
        return f"Estimated by {self.source}{dice}."

    def options(self, state: State, to_chances: WinChances | None = None) -> Options:
        """The best move is the likeliest to win; or for money, the one that gains most."""
        game, seat = state.game, state.to_move
        moves = Moves(game, game.hide(state.array[None].copy()))
        values, wins = self.evaluator.move_values(moves).astype(float), immediate_wins(moves)
        ends = np.flatnonzero(moves.afterstates[:, MOVER] == NOBODY)
        values[ends] = game.returns(moves.afterstates[ends])
        chances = (to_chances or WinChances(state))(state, values, self.doubt)
        for move in ends:
            chances[move] = _survivors(State(game, moves.afterstates[move]))
        if wins.any() and not self.exact:
            least = values[wins][values[wins, seat].argmin()]
            values[~wins & (values[:, seat] > least[seat])] = least
        worth = values if game.hooks.table.coins(game) else chances
        order = np.lexsort((-values[:, seat], -worth[:, seat], ~wins))
        return Options(moves.actions[order].tolist(), values[order], chances[order], wins[order])


@functools.lru_cache(maxsize=8)
def best_value_function(game: Game) -> ValueFunction:
    """The solver where the game is solved, else the pretrained network, else the heuristic."""
    evaluator, exact = reference_evaluator(game)
    if exact:
        return ValueFunction(evaluator, "the solver")
    if has_pretrained(game):
        return ValueFunction(load_evaluator("pretrained", game)[0], "the pretrained network")
    return ValueFunction(evaluator, "the heuristic")
