"""From expected rewards to chances of winning, and each move's value to its mover."""

import functools
from typing import NamedTuple

import numpy as np

from dicefort.agents.pretrained import has_pretrained
from dicefort.agents.solvers import Solution
from dicefort.agents.specs import load_evaluator
from dicefort.agents.values import Evaluator
from dicefort.agents.wins import immediate_wins
from dicefort.envs.core.built_in import BUILT_IN
from dicefort.envs.core.game import Game
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.rules import MOVER, NOBODY
from dicefort.evaluation.luck import reference_evaluator
from dicefort.support.arrays import Doubles, Flags

MIN_CHANCE = 0.001
"""The least chance that an estimate leaves to any ending that is still possible."""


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
        self._rewards = np.array([ending.returns() for ending in endings])
        self._unmix = np.linalg.pinv(np.column_stack([self._rewards, np.ones(len(endings))]))

    def __call__(self, state: State, values: Doubles) -> Doubles:
        """Each seat's chance, from exact (..., seats) values of `state` or of its moves."""
        chances: Doubles = self._mixture(state, values) @ self._wins
        return chances

    def estimated(self, state: State, values: Doubles) -> Doubles:
        """The same from estimates, which leave `MIN_CHANCE` to each possible ending.

        A network values each seat apart, so no mixture may fit them all. The mover's chance then
        follows its own value alone, as its choice of move does, and the others share the rest.
        """
        seat, possible = state.to_move, self._possible(state)
        mixture = self._mixture(state, values)
        rewards, won = self._rewards[:, seat], self._wins[:, seat] > 0
        if np.ptp(rewards) and np.ptp(self._wins[possible, seat]):
            own = ((values[..., seat, None] - rewards.min()) / np.ptp(rewards)).clip(0, 1)
            for endings, chance in (won, own), (~won, 1 - own):
                mixture[..., endings] *= chance / mixture[..., endings].sum(axis=-1, keepdims=True)
        mixture = (1 - MIN_CHANCE * possible.sum()) * mixture + MIN_CHANCE * possible
        chances: Doubles = mixture @ self._wins
        return chances

    def rewards(self, chances: Doubles) -> Doubles:
        """What (..., seats) chances are worth. A pot's spare coins count as evenly shared."""
        if_won, if_lost = (
            (self._rewards * endings).sum(axis=0) / endings.sum(axis=0).clip(1)
            for endings in (self._wins, 1 - self._wins)
        )
        rewards: Doubles = chances * if_won + (1 - chances) * if_lost
        return rewards

    def _possible(self, state: State) -> Flags:
        return np.asarray((self._wins <= _survivors(state)).all(axis=1))

    def _mixture(self, state: State, values: Doubles) -> Doubles:
        ones = np.ones((*values.shape[:-1], 1))
        mixture = np.concatenate([values, ones], axis=-1) @ self._unmix
        # Estimates can stray outside what the endings allow, or favour a side that is out.
        mixture = np.maximum(mixture, 1e-15) * self._possible(state)
        normalised: Doubles = mixture / mixture.sum(axis=-1, keepdims=True)
        return normalised

    @property
    def even(self) -> Doubles:
        """Each seat's chance when no ending is likelier than another, as before the first roll."""
        chances: Doubles = self._wins.mean(axis=0)
        return chances


def _survivors(state: State) -> Doubles:
    return np.array([not state.has_lost(seat) for seat in range(state.game.num_players)], float)


def settled(ending: State) -> Doubles:
    """The (2, seats) rewards and chances of a game that is over."""
    return np.array([ending.returns(), _survivors(ending)])


def _ending(start: State, first_side: int) -> State:
    """The end that comes when the sides resign one by one, from `first_side` on."""
    game, array = start.game, start.array.copy()
    seats = range(game.num_players)
    for seat in sorted(seats, key=lambda seat: (game.sides[seat] - first_side) % game.num_sides):
        if array[MOVER] != NOBODY:
            array[MOVER] = seat
            game.kernels.forfeit(game.config, array)
    return State(game, game.seal(array))


class Options(NamedTuple):
    """The legal `actions` of a decision, best first, and what each is worth.

    `values` has each seat's expected total reward after each action, and `chances` each seat's
    chance of winning. Both have shape (actions, num_players). `wins` says whether each action wins
    at once. Those come first, and no estimate is as sure.
    """

    actions: list[int]
    values: Doubles
    chances: Doubles
    wins: Flags


class ValueFunction(NamedTuple):
    """An evaluator, and its name in words."""

    evaluator: Evaluator
    source: str

    @property
    def exact(self) -> bool:
        return isinstance(self.evaluator, Solution)

    @property
    def basis(self) -> str:
        """One sentence on where the values come from."""
        if self.exact:
            return "Exact: these are the chances under perfect play."
        dice = "" if self.evaluator.game.fair_dice else ", which takes the dice to be fair"
        return f"Estimated by {self.source}{dice}."

    def rewards_and_chances(self, state: State, values: Doubles, to_chances: WinChances) -> Doubles:
        """The evaluator's (..., seats) values as (2, ..., seats) rewards and chances that agree."""
        if self.exact:
            return np.array([values, to_chances(state, values)])
        chances = to_chances.estimated(state, values)
        # Another game's rewards may depend on a score, which its chances say nothing of.
        rewards = to_chances.rewards(chances) if state.game.name in BUILT_IN else values
        return np.array([rewards, chances])

    def options(
        self, state: State, to_chances: WinChances | None = None, sure_endings: bool = True
    ) -> Options:
        """Ranked by the mover's value. Without `sure_endings`, even a win is an estimate."""
        game, seat = state.game, state.to_move
        moves = Moves(game, game.hide(state.array[None].copy()))
        values, wins = self.evaluator.move_values(moves).astype(float), immediate_wins(moves)
        ends = np.flatnonzero(moves.afterstates[:, MOVER] == NOBODY)
        values[ends] = game.returns(moves.afterstates[ends])
        if wins.any() and not self.exact:
            least = values[wins][values[wins, seat].argmin()]
            values[~wins & (values[:, seat] > least[seat])] = least
        rewards, chances = self.rewards_and_chances(state, values, to_chances or WinChances(state))
        if sure_endings:
            for move in ends:
                rewards[move], chances[move] = settled(State(game, moves.afterstates[move]))
        order = np.lexsort((-values[:, seat], ~wins))
        return Options(moves.actions[order].tolist(), rewards[order], chances[order], wins[order])


@functools.lru_cache(maxsize=8, typed=True)
def best_value_function(game: Game) -> ValueFunction:
    """The solver where the game is solved, else the pretrained network, else the heuristic."""
    evaluator, exact = reference_evaluator(game)
    if exact:
        return ValueFunction(evaluator, "the solver")
    if has_pretrained(game):
        return ValueFunction(load_evaluator("pretrained", game)[0], "the pretrained network")
    return ValueFunction(evaluator, "the heuristic")
