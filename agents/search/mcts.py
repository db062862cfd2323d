"""The tree search as an evaluator, and the `mcts` agent that plays it."""

from collections.abc import Callable

import numpy as np

from dicefort.agents.base import Agent
from dicefort.agents.heuristics import heuristic_evaluator
from dicefort.agents.search.expectimax import NET_OPTIONS, net_option
from dicefort.agents.search.guide import load_guide
from dicefort.agents.search.gumbel import MAX_SIMULATIONS, Summary, run_search
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.values import Evaluator, GreedyAgent, for_movers
from dicefort.agents.wins import only_wins
from dicefort.envs.core.game import Game
from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.dice import seed_key
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.checks import whole_number
from dicefort.support.threads import in_parallel

DEFAULT_SIMULATIONS = 200

_SIMULATIONS_AT_ONCE = 1 << 16
_SIMULATIONS_PER_THREAD = 1 << 13
_MARGIN = 1e-6


class TreeSearch(Evaluator):
    """Gumbel tree search, without noise. It is an `Evaluator`, and plays as an agent.

    `game` is a `Game` or a name, and its dice must be fair. It runs `simulations` simulations for
    each decision, with dice that follow from `seed` and the position alone. `leaves` judges new
    positions. It is an `Evaluator` or any network that `search` takes, and by default the game's
    heuristic.
    """

    is_search = True

    def __init__(
        self,
        game: Game | str,
        simulations: int = DEFAULT_SIMULATIONS,
        seed: int | None = 0,
        leaves: object = None,
    ) -> None:
        super().__init__(game)
        game = self.game
        game.require_fair_dice("search")
        self.simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self.key = seed_key(seed)
        self.guide = load_guide(heuristic_evaluator(game) if leaves is None else leaves, game)
        self.may_put_off_wins = self.guide.may_put_off_wins

    def reseed(self, seed: int) -> None:
        self.key = seed_key(seed)
        self.guide.evaluator.reseed(seed)

    def move_values(self, moves: Moves) -> Doubles:
        return self._search(moves.states, _values)

    def preferences(self, states: Ints) -> Doubles:
        """Return the scores that it plays by in `states`, with shape (states, num_actions).

        If `leaves` has a policy, moves that were hardly searched are told apart by their prior.
        """
        if self.guide.network is None:
            return super().preferences(states)
        return only_wins(self.game, states, self._search(states, _scores))

    def _search(self, states: Ints, read: Callable[[Moves, Summary], Doubles]) -> Doubles:
        def search_group(roots: Ints) -> Doubles:
            moves = Moves(self.game, roots)
            noise = np.zeros(len(moves))
            return read(moves, run_search(moves, self.guide, self.simulations, self.key, noise))

        # A network wants large batches. Compiled searches share the cores instead.
        budget = _SIMULATIONS_PER_THREAD if self.guide.heuristic else _SIMULATIONS_AT_ONCE
        size = max(budget // self.simulations, 1)
        groups = np.split(states, range(size, len(states), size))
        if self.guide.heuristic:
            return np.concatenate(in_parallel(search_group, groups))
        return np.concatenate([search_group(group) for group in groups])


def _values(moves: Moves, found: Summary) -> Doubles:
    """(moves, seats). A move that halving dropped was searched less, so it may not come first."""
    chosen = found.chosen[moves.parents]
    own, values = for_movers(moves, found.values), found.values.copy()
    too_high = np.flatnonzero((own >= own[chosen]) & (chosen != np.arange(len(moves))))
    values[too_high] = values[chosen[too_high]]
    values[too_high, moves.movers[too_high]] -= _MARGIN
    return values


def _scores(moves: Moves, found: Summary) -> Doubles:
    """(states, actions): the improved policy's logits in units of reward, with the choice first."""
    scores = found.logits / found.weights
    ceilings = scores[found.chosen][moves.parents] - _MARGIN
    ceilings[found.chosen] = np.inf
    return moves.by_action(np.minimum(scores, ceilings), -np.inf)


def build(spec: Spec, game: Game, seed: int | None) -> Agent:
    spec.allow_only("sims", "net", "temperature", *NET_OPTIONS)
    simulations = spec.integer("sims", DEFAULT_SIMULATIONS, 1, MAX_SIMULATIONS)
    search = TreeSearch(game, simulations, seed, net_option(spec, game, seed))
    return GreedyAgent(search, seed, spec.number("temperature", 0.0))
