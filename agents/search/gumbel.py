"""Search with a network from many roots at once, and the agent that plays it."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dicefort.agents.base import ScoringAgent
from dicefort.agents.search import forest as trees
from dicefort.agents.search.forest import Forest
from dicefort.agents.search.guide import Guide
from dicefort.agents.values import Evaluator, GreedyAgent, for_movers
from dicefort.agents.wins import only_wins
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.envs.core.simulator import Simulator
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.dice import seed_key
from dicefort.envs.engine.rules import MOVER, NOBODY
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.checks import true_or_false, whole_number
from dicefort.support.errors import InputError

MAX_SIMULATIONS = 1_000_000
MOST_CONSIDERED = 16

_SIMULATIONS_AT_ONCE = 1 << 16
_NODES_PER_SIMULATION = 3
_EDGES_PER_NODE = 8
# With few visits values are noisy, so a policy should outweigh them. See `Forest.least_weight`.
_WEIGHT_BESIDE_POLICY = 15.0
_WEIGHT_OF_MOVE_VALUES = 100.0
_ROUNDING = 1e-6


class SearchResult(NamedTuple):
    actions: Ints
    policy: Doubles
    """(states, actions): the improved policy, a target for training."""
    values: Doubles
    """The reward still to come to each mover."""
    visits: Ints
    """(states, actions)."""
    seat_values: Doubles
    """(states, seats): the reward still to come to each seat."""


def search(
    game: Game | str,
    states: Ints | Sequence[State],
    network: object,
    sims: int = 64,
    seed: int | None = None,
    *,
    noise: bool = True,
    simulator: Simulator | None = None,
) -> SearchResult:
    """Run `sims` simulations from each of a simulator's states, calling `network` once a round.

    `network` is a spec, an agent, a torch module, or `f(observations, masks) -> (logits, values)`.
    With `noise`, the actions sample an improved policy, as self-play needs, and each call draws
    afresh unless given a `seed`. Without, they are the best found, and the same at every call.
    `simulator.count` is told of every state that the search makes.
    """
    game = as_game(game)
    game.require_fair_dice("search")
    sims = whole_number("sims", sims, 1, MAX_SIMULATIONS)
    simulator = game.simulator() if simulator is None else simulator
    if simulator.game != game:
        raise InputError(f"the simulator is of {simulator.game}, not of {game}")
    roots = game.as_rows(states)
    if (over := np.flatnonzero(roots[:, MOVER] == NOBODY)).size:
        raise InputError(f"state {over[0]}: the game is over, so there is nothing to search")
    noise = true_or_false("noise", noise)
    moves, key = Moves(game, roots), seed_key(0 if seed is None and not noise else seed)
    gumbels = np.random.default_rng(key).gumbel(size=len(moves)) * noise
    found = _Search(moves, Guide(network, game), gumbels, key).run(sims, simulator.count)
    to_go = found.values - game.returns(roots)
    return SearchResult(
        moves.actions[moves.best(found.preferences())],
        moves.by_action(found.policy(), 0.0),
        to_go[np.arange(len(roots)), roots[:, MOVER]],
        moves.by_action(found.visits(), 0).astype(np.int64),
        to_go,
    )


@functools.lru_cache(maxsize=8)
def _schedule(sims: int) -> Ints:
    """(actions considered, sims): how many visits the action of each simulation must have had."""
    table = np.tile(np.arange(sims), (MOST_CONSIDERED + 1, 1))
    for considered in range(2, MOST_CONSIDERED + 1):
        phases, left = math.ceil(math.log2(considered)), considered
        sweeps: list[int] = []
        while sum(sweeps) < sims:
            sweeps += [left] * max(sims // (phases * left), 1)
            left = max(left // 2, 2)
        table[considered] = np.repeat(np.arange(len(sweeps)), sweeps)[:sims]
    return table


class _Search:
    """The roots' edges come first in the forest, so they are numbered as their moves are."""

    def __init__(self, moves: Moves, guide: Guide, noise: Doubles, key: int) -> None:
        self.game, self.moves, self.guide, self.noise = moves.game, moves, guide, noise
        self.keys = moves.states[:, -1] ^ key  # A checksum is a key that follows from the position.

    def run(self, sims: int, count: Callable[[int], None] | None = None) -> "_Search":
        game, roots = self.game, self.moves.states
        nodes = len(roots) * (1 + _NODES_PER_SIMULATION * sims)
        self.forest = self._new_forest(nodes, len(self.moves) + _EDGES_PER_NODE * nodes)
        trees.plant(game.config, self.forest, roots, self.keys)
        leaves, scratch = np.arange(len(roots)), game.new_scratch()
        considered = np.minimum(np.diff(self.moves.starts), MOST_CONSIDERED)
        descend = trees.descending(game.rules)
        self._evaluate(leaves)
        for visits in _schedule(sims).T:
            if count:
                count(len(leaves))
            wanted = (self.noise, visits[considered], scratch, leaves)
            done = descend(game.config, self.forest, 0, *wanted)
            while done < len(leaves):
                self._enlarge()
                done = descend(game.config, self.forest, done, *wanted)
            self._evaluate(leaves)
        return self

    def visits(self) -> Doubles:
        return self.forest.edges[: len(self.moves), trees.VISITS].astype(np.float64)

    def policy(self) -> Doubles:
        return self.forest.scores[: len(self.moves), trees.POLICY].astype(np.float64)

    def move_values(self) -> Doubles:
        columns = slice(trees.VALUES, trees.VALUES + self.game.num_players)
        return self.forest.scores[: len(self.moves), columns].astype(np.float64)

    def preferences(self) -> Doubles:
        """In units of reward. A move that halving dropped stays below the best that it kept."""
        moves, visits = self.moves, self.visits()
        most = np.maximum.reduceat(visits, moves.starts[:-1])[moves.parents]
        logits = self.noise + self.forest.scores[: len(moves), trees.LOGIT]
        scores = for_movers(moves, self.move_values())
        scores += logits / (self.forest.least_weight + most)
        if self.guide.has_move_values:  # Then few visits add no noise.
            return scores
        best = moves.best(np.where(visits == most, scores, -np.inf))[moves.parents]
        return np.where(visits == most, scores, np.minimum(scores, scores[best] - _ROUNDING))

    def _evaluate(self, leaves: Ints) -> None:
        states = self.game.seal(self.forest.states.take(leaves, axis=0))
        self.values = self.game.returns(states)
        if (is_live := states[:, MOVER] != NOBODY).any():
            logits, estimates = self.guide.estimate(Moves(self.game, states[is_live]))
            estimates = np.require(estimates, requirements=["C", "A", "W"])
            trees.set_estimates(self.forest, leaves[is_live], logits.astype(np.float32), estimates)
        trees.back_up(self.forest, leaves, self.values, self.guide.has_move_values)

    def _new_forest(self, nodes: int, edges: int) -> Forest:
        if edges > np.iinfo(np.int32).max:
            raise InputError("the trees would be too large: search fewer states at a time")
        return Forest(
            np.empty((nodes, self.game.state_size), np.int64),
            np.empty((nodes, trees.NODE_COLUMNS), np.int32),
            np.empty((edges, trees.EDGE_COLUMNS), np.int32),
            np.empty((edges, trees.VALUES + 2 * self.game.num_players), np.float32),
            np.zeros(2, np.int64),
            _WEIGHT_OF_MOVE_VALUES if self.guide.has_move_values else _WEIGHT_BESIDE_POLICY,
        )

    def _enlarge(self) -> None:
        old = self.forest
        self.forest = self._new_forest(2 * len(old.nodes), 2 * len(old.edges))
        for name in ("states", "nodes", "edges", "scores", "used"):
            source = getattr(old, name)
            getattr(self.forest, name)[: len(source)] = source


class NetworkSearch(Evaluator):
    """It adds no noise, and its dice follow from the seed and the position."""

    is_search = True

    def __init__(self, network: object, game: Game, sims: int, seed: int | None = 0) -> None:
        super().__init__(game)
        game.require_fair_dice("search")
        self.sims = whole_number("sims", sims, 1, MAX_SIMULATIONS)
        self.guide, self.key = Guide(network, game), seed_key(seed)

    def reseed(self, seed: int) -> None:
        self.key = seed_key(seed)

    def move_values(self, moves: Moves) -> Doubles:
        return self.in_groups(moves.states, _Search.move_values)

    def in_groups(self, states: Ints, read: Callable[[_Search], Doubles]) -> Doubles:
        at_once = max(_SIMULATIONS_AT_ONCE // self.sims, 1)
        groups = (
            Moves(self.game, each)
            for each in np.split(states, range(at_once, len(states), at_once))
        )
        searches = (_Search(each, self.guide, np.zeros(len(each)), self.key) for each in groups)
        return np.concatenate([read(each.run(self.sims)) for each in searches])


class SearchAgent(GreedyAgent):
    evaluator: NetworkSearch
    best_actions = ScoringAgent.best_actions

    def scores(self, states: Ints) -> Doubles:
        preferences = self.evaluator.in_groups(states, _Search.preferences)
        return only_wins(
            self.game, states, Moves(self.game, states).by_action(preferences, -np.inf)
        )
