"""Gumbel search (Danihelka et al., 2022) from many roots at once, with a node for every die.

Three choices differ from the paper's or mctx's. Each was tried both ways on the Fortress positions
of benchmarks/regret.py. With 4, 16 and 200 simulations, this search loses 16.3, 13.0 and 4.8
thousandths of reward a move.

- The paper's mixed value also stands for the untried rolls of a visited move. With the critic's
  value of the position in its place, the losses are 16.8, 16.4 and 6.3.
- Sigma takes values in units of reward. Stretching each node's values from 0 to 1, as mctx does,
  gives 20.4, 13.1 and 5.7.
- A decision backs up its best move, which makes small endgames exact. The mean over its visits is
  within noise of that: 16.3, 12.7 and 5.1.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dicefort.agents.base import softmax
from dicefort.agents.search.descent import (
    VALUE_WEIGHT,
    finding_leaves,
    plant,
    simulating,
    write_root_logits,
)
from dicefort.agents.search.forest import Edges, Forest, Nodes, Settings, back_up_all, empty_pools
from dicefort.agents.search.guide import Guide, estimate, load_guide
from dicefort.agents.values import for_movers
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.envs.core.scoring import Workspace, new_workspace
from dicefort.envs.core.simulator import Simulator
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.dice import seed_key
from dicefort.envs.engine.rules import MOVER, NOBODY
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.checks import true_or_false, whole_number
from dicefort.support.errors import InputError
from dicefort.support.threads import in_parallel

MAX_SIMULATIONS = 1_000_000

_MAX_CONSIDERED = 16
_SIMULATIONS_PER_CONSIDERED = 5
_WEIGHT_WITHOUT_POLICY = 100.0  # Then the values alone must make the root's policy sharp.

_MAX_TREE_BYTES = 400_000_000
_NODES_PER_SIMULATION = 3
_EDGES_PER_NODE = 8
_SIMULATIONS_PER_CALL = 4096  # Ctrl-C cannot interrupt a kernel.


class Summary(NamedTuple):
    """What a search found, for each of the roots' moves."""

    visits: Ints
    values: Doubles
    """(moves, seats): total rewards."""
    logits: Doubles
    """Of the improved policy."""
    weights: Doubles
    """Of the mover's value in that logit."""
    chosen: Ints
    """For each root: the best, with its noise, of the moves that halving kept."""


class SearchResult(NamedTuple):
    """What `search` found. Each array has a row for each state.

    - `actions` has the move to play.
    - `policy` is the improved policy, a target for training, of shape (states, num_actions).
    - `values` is the reward still to come to each mover, of shape (states,).
    - `visits` counts the simulations of each action, with shape (states, num_actions).
    - `seat_values` is the reward still to come to each seat, of shape (states, num_players).
    """

    actions: Ints
    policy: Doubles
    values: Doubles
    visits: Ints
    seat_values: Doubles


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
    """Run a Gumbel tree search from each of `states` at once, and return a `SearchResult`.

    - `game` is a `Game` or a name. Its dice must be fair.
    - `states` is state rows, or a list of `State`s. Their games must not be over.
    - `network` judges new positions. It is a spec, an agent, an `Evaluator`, a torch module, or a
      function `f(observations, masks)` that returns `(logits, values)`. The logits have shape
      (states, num_actions). A value is the reward still to come to the mover, or to each seat from
      the mover on.
    - `sims` is the number of simulations from each state. Each calls the network once for all.
    - With `noise`, the actions sample the improved policy, as self-play needs, and each call draws
      afresh unless you give a `seed`. Without it, they are the best moves found, and the same at
      every call.
    - `simulator` may be a task's simulator, which then counts the search's model calls.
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
    found = run_search(moves, load_guide(network, game), sims, key, gumbels, simulator.count)
    policy = softmax(moves.by_action(found.logits, -np.inf), 1.0)
    weighted = policy[moves.parents, moves.actions, None] * found.values
    to_go = np.add.reduceat(weighted, moves.starts[:-1]) - game.returns(roots)
    return SearchResult(
        moves.actions[found.chosen],
        policy,
        to_go[np.arange(len(roots)), roots[:, MOVER]],
        moves.by_action(found.visits.astype(np.float64), 0).astype(np.int64),
        to_go,
    )


def run_search(
    moves: Moves,
    guide: Guide,
    simulations: int,
    key: int,
    noise: Doubles,
    count: Callable[[int], None] = lambda simulations: None,
) -> Summary:
    """It stops early if the trees outgrow `_MAX_TREE_BYTES` each."""
    game, roots = moves.game, len(moves.states)
    forest = _new_forest(moves, _settings(guide, simulations), noise)
    plant(game.config, forest, moves.states, key)
    work = new_workspace(game, guide.heuristic.memory_size if guide.heuristic else 0)
    at_once = max(_SIMULATIONS_PER_CALL // max(roots, 1), 1) if guide.heuristic else 1
    _simulate(moves, guide, work, 1, forest)  # A root's first visit only evaluates it.
    forest.first_values[:] = for_movers(moves, forest.edges.untried[: len(moves)])
    for done in range(0, simulations, at_once):
        more = min(at_once, simulations - done)
        count(roots * more)
        simulate = functools.partial(_simulate, moves, guide, work, 1 + done + more)
        while not in_parallel(simulate, [forest])[0]:  # As a part, it sees if its caller has left.
            if 2 * _bytes_of(forest.nodes, forest.edges) > roots * _MAX_TREE_BYTES:
                return _summarise(moves, forest)
            forest = _doubled(game, forest)
    return _summarise(moves, forest)


def _settings(guide: Guide, simulations: int) -> Settings:
    if guide.network is not None:
        return Settings(simulations, _MAX_CONSIDERED, VALUE_WEIGHT, True, False)
    # Every move has a value already, so a few visits are better spent on the best of them.
    considered = min(max(simulations // _SIMULATIONS_PER_CONSIDERED, 2), _MAX_CONSIDERED)
    return Settings(simulations, considered, _WEIGHT_WITHOUT_POLICY, False, guide.before_roll)


def _simulate(moves: Moves, guide: Guide, work: Workspace, visits: int, forest: Forest) -> bool:
    """Bring each root up to `visits`, and return whether there was room.

    Without a compiled heuristic this is one round, so each root must be one visit short.
    """
    game, roots = moves.game, len(moves.states)
    if guide.heuristic:
        return simulating(game.rules, guide.heuristic)(game.config, forest, roots, visits, work)
    leaves = np.empty(roots, np.int64)
    if not finding_leaves(game.rules)(game.config, forest, work.scratch, leaves):
        return False
    decisions = leaves[forest.nodes.edge_counts[leaves] > 0]
    estimates = np.empty(0), np.empty((0, 0)), np.empty((0, 0))
    if len(decisions):
        estimates = estimate(guide, Moves(game, game.seal(forest.nodes.states.take(decisions, 0))))
    back_up_all(forest, leaves, *(np.require(each, float, ["C", "A", "W"]) for each in estimates))
    return True


def _summarise(moves: Moves, forest: Forest) -> Summary:
    edges, at_roots = forest.edges, slice(len(moves))
    visits = edges.visits[at_roots].astype(np.int64)
    values = edges.found[at_roots] + edges.untried[at_roots]
    most = np.maximum.reduceat(visits, moves.starts[:-1])[moves.parents]
    logits = np.empty(len(moves))
    write_root_logits(forest, len(moves.states), logits)
    chosen = moves.best(np.where(visits == most, forest.noise + logits, -np.inf))
    return Summary(visits, values, logits, forest.settings.root_weight + most, chosen)


def _new_forest(moves: Moves, settings: Settings, noise: Doubles) -> Forest:
    affordable = _MAX_TREE_BYTES // _bytes_of(*empty_pools(moves.game, 1, _EDGES_PER_NODE))
    nodes = len(moves.states) * min(1 + _NODES_PER_SIMULATION * settings.simulations, affordable)
    nodes = max(nodes, 2)  # Shorter arrays count as contiguous, and would be compiled for anew.
    pools = empty_pools(moves.game, nodes, len(moves) + _EDGES_PER_NODE * nodes)
    return Forest(*pools, np.zeros(2, np.int64), noise, np.zeros(len(moves)), settings)


def _doubled(game: Game, forest: Forest) -> Forest:
    nodes, edges = empty_pools(game, 2 * len(forest.nodes.visits), 2 * len(forest.edges.visits))
    for old, new in zip(_arrays(forest.nodes, forest.edges), _arrays(nodes, edges), strict=True):
        new[: len(old)] = old
    return forest._replace(nodes=nodes, edges=edges)


def _arrays(nodes: Nodes, edges: Edges) -> list[np.ndarray]:
    return [*nodes, *edges]


def _bytes_of(nodes: Nodes, edges: Edges) -> int:
    return sum(array.nbytes for array in _arrays(nodes, edges))
