"""Monte Carlo tree search, with a chance node for every die.

A simulation walks down the tree, by UCB at decisions and by rolling at chance nodes, and expands
the leaf it finds. The heuristic scores the new nodes. Values are backed up as expectimax does
(the best child at a decision, the mean at a die), which is far less noisy than averaging playouts.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dicefort.agents.base import Agent
from dicefort.agents.heuristics import heuristic_of, scoring
from dicefort.agents.search.expectimax import DISCOUNT
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.values import Evaluator, GreedyAgent
from dicefort.envs.core.game import Game
from dicefort.envs.core.hooks import Heuristic
from dicefort.envs.core.tree import Moves
from dicefort.envs.engine.compile import kernel, rule
from dicefort.envs.engine.dice import below, branch, seed_key
from dicefort.envs.engine.rules import DIE, MOVER, NOBODY, Rules, copy_state, count_legal, nth_legal
from dicefort.support.arrays import Doubles, Ints
from dicefort.support.threads import in_parallel

DEFAULT_SIMULATIONS = 200
MAX_SIMULATIONS = 1_000_000
EXPLORATION = 0.3

_MAX_TREE_WORDS = 1 << 25  # A search whose tree is full stops early.
_NODES_PER_SIMULATION = 64
_ROOM_FOR_ONE_EXPANSION = 4096
_ROOTS_AT_ONCE = 64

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


@functools.cache
def _search_kernel(rules: Rules, heuristic: Heuristic) -> Callable[..., None]:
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
        move_values: Doubles,
    ) -> None:
        for index in range(len(roots)):
            key = agent_key
            for word in roots[index]:
                key = branch(key, word)
            add_node(tree, ROOT, NOBODY, roots[index])
            size = 1
            for simulation in range(simulations):
                node = find_leaf(tree, branch(key, simulation))
                size = expand(config, tree, node, size, scratch)
                while node != NOBODY:
                    back_up(tree, node)
                    node = tree.links[node, PARENT]
                if size + _ROOM_FOR_ONE_EXPANSION > len(tree.states):
                    break
            for rank, child in enumerate(children_of(tree, ROOT)):
                for seat in range(tree.values.shape[1]):
                    move_values[starts[index] + rank, seat] = tree.values[child, seat]

    return search


class TreeSearch(Evaluator):
    """Its dice follow from the seed and the position, so it is the same each time it is asked."""

    def __init__(self, game: Game, simulations: int, seed: int | None) -> None:
        super().__init__(game)
        self.simulations = simulations
        self.key = seed_key(seed)

    def move_values(self, moves: Moves) -> Doubles:
        game = self.game
        search = _search_kernel(game.rules, heuristic_of(game))
        wanted = self.simulations * _NODES_PER_SIMULATION
        nodes = min(wanted, _MAX_TREE_WORDS // game.state_size) + 2 * _ROOM_FOR_ONE_EXPANSION
        values = np.empty((len(moves), game.num_players))

        def search_from(first: int) -> None:
            tree = Tree(
                np.empty((nodes, game.state_size), np.int64),
                np.empty((nodes, _LINK_COLUMNS), np.int64),
                np.empty((nodes, game.num_players)),
            )
            rows = slice(first, first + _ROOTS_AT_ONCE)
            roots, starts, scratch = moves.states[rows], moves.starts[rows], game.new_scratch()
            search(game.config, roots, starts, self.simulations, self.key, tree, scratch, values)

        in_parallel(search_from, range(0, len(moves.states), _ROOTS_AT_ONCE))
        return values


def build(spec: Spec, game: Game, seed: int | None) -> Agent:
    spec.allow_only("sims", "temperature")
    simulations = spec.integer("sims", DEFAULT_SIMULATIONS, 1, MAX_SIMULATIONS)
    game.require_fair_dice("search")
    return GreedyAgent(TreeSearch(game, simulations, seed), seed, spec.number("temperature", 0.0))
