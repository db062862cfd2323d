"""Monte Carlo tree search, with a chance node for every die.

A simulation walks down the tree, by UCB at decisions and by rolling at chance nodes, and expands
the leaf it finds. The heuristic, or a given evaluator, scores the new nodes. Values are backed up
as expectimax does (the best child at a decision, the mean at a die), which is far less noisy than
averaging playouts.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dicefort.agents.base import Agent
from dicefort.agents.external import CheckedEvaluator
from dicefort.agents.heuristics import REWARD_SO_FAR, heuristic_of
from dicefort.agents.search.expectimax import DISCOUNT, NET_OPTIONS, net_option
from dicefort.agents.search.gumbel import MAX_SIMULATIONS, NetworkSearch, SearchAgent
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.specs import load_evaluator
from dicefort.agents.values import Evaluator, GreedyAgent
from dicefort.envs.core.game import Game
from dicefort.envs.core.hooks import Heuristic
from dicefort.envs.core.scoring import scoring
from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.dice import below, branch, seed_key
from dicefort.envs.engine.rules import DIE, MOVER, NOBODY, Rules, copy_state, count_legal, nth_legal
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.checks import whole_number
from dicefort.support.threads import in_parallel

DEFAULT_SIMULATIONS = 200
EXPLORATION = 0.3

_MAX_TREE_WORDS = 1 << 25  # A search whose tree is full stops early.
_NODES_PER_SIMULATION = 64
_ROOM_FOR_ONE_EXPANSION = 4096
_ROOTS_AT_ONCE = 64
_SIMULATIONS_PER_CALL = 4096  # Ctrl-C cannot interrupt a call.

# Columns of `Tree.links`.
PARENT = 0
FIRST_CHILD = 1
CHILDREN = 2
VISITS = 3
_LINK_COLUMNS = 4

ROOT = 0


class Tree(NamedTuple):
    states: Ints
    links: Ints
    values: Doubles


@rule
def add_node(tree: Tree, node: int, parent: int, state: Ints) -> None:
    copy_state(state, tree.states[node])
    tree.links[node, PARENT] = parent
    tree.links[node, CHILDREN] = tree.links[node, VISITS] = 0


@rule
def children_of(tree: Tree, node: int) -> range:
    first = tree.links[node, FIRST_CHILD]
    return range(first, first + tree.links[node, CHILDREN])


@rule
def best_child(tree: Tree, node: int, exploration: float) -> int:
    mover = tree.states[node, MOVER]
    bonus = exploration * math.sqrt(math.log(1 + tree.links[node, VISITS]))
    best, highest = node, -math.inf
    for child in children_of(tree, node):
        promise = tree.values[child, mover] + bonus / math.sqrt(1 + tree.links[child, VISITS])
        if promise > highest:
            best, highest = child, promise
    return best


@rule
def find_leaf(tree: Tree, key: int) -> int:
    node = ROOT
    while tree.links[node, CHILDREN]:
        if tree.states[node, DIE]:
            face = below(branch(key, node), tree.states[node, DIE])
            node = tree.links[node, FIRST_CHILD] + face
        else:
            node = best_child(tree, node, EXPLORATION)
        tree.links[node, VISITS] += 1
    tree.links[ROOT, VISITS] += 1
    return node


@rule
def back_up(tree: Tree, node: int) -> None:
    if not tree.links[node, CHILDREN]:
        return
    if tree.states[node, DIE]:
        for seat in range(tree.values.shape[1]):
            total = 0.0
            for child in children_of(tree, node):
                total += tree.values[child, seat]
            tree.values[node, seat] = total / tree.states[node, DIE]
    else:
        best = best_child(tree, node, 0.0)
        for seat in range(tree.values.shape[1]):
            tree.values[node, seat] = DISCOUNT * tree.values[best, seat]


@rule
def back_up_path(tree: Tree, node: int) -> None:
    while node != NOBODY:
        back_up(tree, node)
        node = tree.links[node, PARENT]


@kernel
def _back_up_expansion(tree: Tree, leaf: int, first_new: int, size: int) -> None:
    for node in range(size - 1, first_new - 1, -1):
        back_up(tree, node)
    back_up_path(tree, leaf)


@rule
def key_of_root(root: Ints, key: int) -> int:
    for word in root:
        key = branch(key, word)
    return key


class _Kernels(NamedTuple):
    search: Callable[..., None]
    grow: Callable[..., tuple[int, int]]


@functools.cache
def _kernels(rules: Rules, heuristic: Heuristic) -> _Kernels:
    play, land = rules.play, rules.land
    score, scores_rolling_states = scoring(rules, heuristic), heuristic.before_roll

    @rule
    def add_children(config: Ints, tree: Tree, node: int, size: int, scratch: Ints) -> int:
        """Return the tree's new size."""
        state = tree.states[node]
        children = state[DIE] if state[DIE] else count_legal(config, state)
        if size + children > len(tree.states):
            return size
        tree.links[node, FIRST_CHILD], tree.links[node, CHILDREN] = size, children
        for rank in range(children):
            add_node(tree, size + rank, node, state)
            if state[DIE]:
                land(config, tree.states[size + rank], rank + 1, scratch)
            else:
                play(config, tree.states[size + rank], nth_legal(config, state, rank), 0)
        return size + children

    @rule
    def expand(config: Ints, tree: Tree, leaf: int, size: int, scratch: Ints) -> int:
        """Grow the tree under `leaf` until the heuristic can score every new leaf."""
        first_new = node = size
        size = add_children(config, tree, leaf, size, scratch)
        while node < size:
            if tree.states[node, DIE] and not scores_rolling_states:
                size = add_children(config, tree, node, size, scratch)
            if not tree.links[node, CHILDREN]:
                score(config, tree.states[node], scratch, tree.values[node])
            node += 1
        for node in range(size - 1, first_new - 1, -1):
            back_up(tree, node)
        return size

    @kernel
    def search(
        config: Ints,
        roots: Ints,
        starts: Ints,
        simulations: int,
        agent_key: int,
        tree: Tree,
        scratch: Ints,
        progress: Ints,
        move_values: Doubles,
    ) -> None:
        """Carry on from `progress`: the root, its simulations so far, and its tree's size."""
        index, simulation, size = progress[0], progress[1], progress[2]
        key = key_of_root(roots[index], agent_key)
        for _ in range(_SIMULATIONS_PER_CALL):
            if simulation == 0:
                add_node(tree, ROOT, NOBODY, roots[index])
                key, size = key_of_root(roots[index], agent_key), 1
            node = find_leaf(tree, branch(key, simulation))
            size = expand(config, tree, node, size, scratch)
            back_up_path(tree, node)
            simulation += 1
            if simulation == simulations or size + _ROOM_FOR_ONE_EXPANSION > len(tree.states):
                for rank, child in enumerate(children_of(tree, ROOT)):
                    for seat in range(tree.values.shape[1]):
                        move_values[starts[index] + rank, seat] = tree.values[child, seat]
                index, simulation = index + 1, 0
                if index == len(roots):
                    break
        progress[0], progress[1], progress[2] = index, simulation, size

    @kernel
    def grow(
        config: Ints, tree: Tree, size: int, agent_key: int, simulation: int, scratch: Ints
    ) -> tuple[int, int]:
        """One simulation, up to its backing up. Return the leaf and the tree's new size."""
        leaf = find_leaf(tree, branch(key_of_root(tree.states[ROOT], agent_key), simulation))
        return leaf, expand(config, tree, leaf, size, scratch)

    return _Kernels(search, grow)


class TreeSearch(Evaluator):
    """Its dice follow from the seed and the position, so it is the same each time it is asked.

    `leaves` scores new decisions; by default the game's heuristic does, in compiled code.
    """

    def __init__(
        self,
        game: Game,
        simulations: int = DEFAULT_SIMULATIONS,
        seed: int | None = 0,
        leaves: Evaluator | None = None,
    ) -> None:
        super().__init__(game)
        game.require_fair_dice("search")
        self.simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self.key = seed_key(seed)
        self.leaves = None if leaves is None else CheckedEvaluator(load_evaluator(leaves, game)[0])
        self.may_put_off_wins, self.is_search = leaves is None, True
        wanted = min(simulations * _NODES_PER_SIMULATION, _MAX_TREE_WORDS // game.state_size)
        self._nodes = wanted + 2 * _ROOM_FOR_ONE_EXPANSION

    def reseed(self, seed: int) -> None:
        self.key = seed_key(seed)

    def move_values(self, moves: Moves) -> Doubles:
        game = self.game
        if self.leaves is not None:
            at_once = max(_MAX_TREE_WORDS // (self._nodes * game.state_size), 1)
            groups = np.split(moves.states, range(at_once, len(moves.states), at_once))
            return np.concatenate([self._search_together(roots, self.leaves) for roots in groups])
        search = _kernels(game.rules, heuristic_of(game)).search
        values = np.empty((len(moves), game.num_players))

        def search_from(first: int) -> None:
            rows, tree = slice(first, first + _ROOTS_AT_ONCE), self._new_tree()
            roots, starts, scratch = moves.states[rows], moves.starts[rows], game.new_scratch()
            progress = np.zeros(3, np.int64)
            arguments = (roots, starts, self.simulations, self.key, tree, scratch, progress, values)
            while progress[0] < len(roots):  # As a part, each call sees if the caller has left.
                in_parallel(lambda config: search(config, *arguments), [game.config])

        in_parallel(search_from, range(0, len(moves.states), _ROOTS_AT_ONCE))
        return values

    def _search_together(self, roots: Ints, leaves: Evaluator) -> Doubles:
        """The trees grow in step, so that one call of `leaves` serves them all."""
        config, scratch = self.game.config, self.game.new_scratch()
        grow = _kernels(self.game.rules, REWARD_SO_FAR).grow
        trees, sizes = [self._new_tree() for _ in roots], [1] * len(roots)
        for tree, root in zip(trees, roots, strict=True):
            add_node(tree, ROOT, NOBODY, root)
        for simulation in range(self.simulations):
            grown = []
            for index, (tree, first) in enumerate(zip(trees, sizes, strict=True)):
                if first + _ROOM_FOR_ONE_EXPANSION <= self._nodes:
                    leaf, size = grow(config, tree, first, self.key, simulation, scratch)
                    sizes[index] = size
                    new = first + np.flatnonzero(tree.states[first:size, DIE] == 0)
                    grown.append((tree, new, (leaf, first, size)))
            if not grown:
                break
            found = np.concatenate([tree.states[new] for tree, new, _ in grown])
            values = leaves.values(self.game.seal(found))
            for tree, new, expansion in grown:
                tree.values[new], values = values[: len(new)], values[len(new) :]
                _back_up_expansion(tree, *expansion)
        return np.concatenate([tree.values[children_of(tree, ROOT)] for tree in trees])

    def _new_tree(self) -> Tree:
        return Tree(
            np.empty((self._nodes, self.game.state_size), np.int64),
            np.empty((self._nodes, _LINK_COLUMNS), np.int64),
            np.empty((self._nodes, self.game.num_players)),
        )


def build(spec: Spec, game: Game, seed: int | None) -> Agent:
    spec.allow_only("sims", "net", "temperature", *NET_OPTIONS)
    simulations = spec.integer("sims", DEFAULT_SIMULATIONS, 1, MAX_SIMULATIONS)
    network, temperature = net_option(spec, game, seed), spec.number("temperature", 0.0)
    leaves = getattr(network, "evaluator", None)
    if network is None or isinstance(leaves, CheckedEvaluator):  # A formula of the user's own.
        return GreedyAgent(TreeSearch(game, simulations, seed, leaves), seed, temperature)
    return SearchAgent(NetworkSearch(network, game, simulations, seed), seed, temperature)
