"""Pairing a game with its literal model, and making boards and positions to compare them on."""

import networkx as nx
import numpy as np

from helpers.fortify_model import Fortify, ManyBoards
from helpers.fortress_model import Fortress


def model_of(game):
    """Loaded dice get the fair model: the same outcomes are possible, with other chances."""
    if game.name == "fortress":
        options = game.options
        return Fortress(game.num_players, options["gambling"], options.get("stake_unit", 1))
    rules = game.num_players, game.options["teams"], game.options.get("sudden_death")
    largest = max(len(board.nodes) for board in game.boards)
    models = [Fortify(board.nodes, board.edges, *rules, largest) for board in game.boards]
    return ManyBoards(models) if "boards" in game.options else models[0]


def random_graph(nodes, extra_lines, rng):
    """A random tree with up to `extra_lines` more lines."""
    graph = nx.random_labeled_tree(nodes, seed=int(rng.integers(2**31)))
    graph.add_edges_from(
        (one, other)
        for one, other in rng.integers(nodes, size=(extra_lines, 2)).tolist()
        if one != other
    )
    return graph


def random_position(game, rng):
    """A position that need not be reachable. In Fortify the mover may have no legal action."""
    return (_fortress_position if game.name == "fortress" else _fortify_position)(game, rng)


def _fortress_position(game, rng):
    sizes = rng.integers(1, 4, game.num_players)
    position = {
        "to_move": int(rng.integers(game.num_players)),
        "walls": [sorted(rng.integers(1, 7, size).tolist()) for size in sizes],
        "monsters": [sorted(rng.integers(1, 7, size).tolist()) for size in np.roll(sizes, -1)],
    }
    if game.options["gambling"]:
        highest = 18 * game.options["stake_unit"]
        position["stakes"] = rng.integers(1, highest + 1, game.num_players).tolist()
    return position


def _fortify_position(game, rng):
    seats, index = range(game.num_players), int(rng.integers(len(game.boards)))
    board = game.boards[index]
    mover = int(rng.integers(game.num_players))
    rival = rng.choice([seat for seat in seats if game.sides[seat] != game.sides[mover]])
    out = [seat for seat in seats if seat not in (mover, rival) and rng.random() < 0.25]
    placing = rng.random() < 0.15
    unplaced = [seat for seat in seats if placing and (seat == mover or rng.random() < 0.5)]

    # Counters stand close together, or on a large board they would never meet.
    graph = nx.Graph(board.edges)
    nearby = list(nx.bfs_tree(graph, str(rng.choice(board.nodes))))[: 3 * game.num_players]
    places = rng.permutation(nearby).tolist()
    counters = [None if seat in out + unplaced else places[seat] for seat in seats]

    density = rng.choice([0.05, 0.3, 0.7])
    forts = {
        node: game.sides[counters.index(node)] if node in counters else int(rng.choice(game.sides))
        for node in board.nodes
        if rng.random() < density
    }
    roll = None if placing else int(rng.integers(1, 7))
    position = {"to_move": mover, "roll": roll, "counters": counters, "out": out, "forts": forts}
    if (turns := game.options.get("sudden_death")) is not None:
        left = min(turns, int(rng.choice([0, 0, 0, 1, 2, turns])))
        free = [node for node in board.nodes if node not in forts and node not in counters]
        ruins = [node for node in free if not (placing or left) and rng.random() < 0.2]
        position |= {"ruins": ruins, "turns_left": left}
    return position | {"board": index} if "boards" in game.options else position


def random_game(game, rng, decisions=60):
    """The steps of one game of random play, as (state, action, next state, events)."""
    state = game.new_state(rng)
    for _ in range(decisions):
        action = int(rng.choice(state.legal_actions()))
        after, events = state.step(action, rng)
        yield state, action, after, events
        if after.is_over:
            return
        state = after


def random_states(game, rng, count):
    """Decisions, reachable or not."""
    model, states = model_of(game), []
    while len(states) < count:
        position = random_position(game, rng)
        if model.legal_actions(model.read(position)):
            states.append(game.from_position(position))
    return states
