"""Events tell what happened: the next position can be rebuilt from them alone."""

import json
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

import dicefort
from helpers.models import model_of, random_game, random_graph, random_states
from helpers.variants import VARIANTS, make


def retell_fortress(position, events):
    walls, monsters = position["walls"], position["monsters"]
    move, *rest = events
    mine, enemy, theirs = (move.details[key] for key in ("monster", "target_seat", "target"))
    assert move.seat == position["to_move"]
    monsters[move.seat].remove(mine)
    if move.kind == "attack":
        walls[enemy].remove(theirs)
        ending = [] if walls[enemy] else [("destroyed", enemy, {"cause": "last_wall"})]
        assert [(event.kind, event.seat, event.details) for event in rest] == ending
        return position | {"to_move": enemy if walls[enemy] else None}
    assert [event.kind for event in events] == ["fight"] + ["roll"] * (1 + (mine == theirs))
    monsters[enemy].remove(theirs)
    if mine != theirs:
        monsters[move.seat if mine > theirs else enemy].append(min(max(mine, theirs) + 1, 6))
    for roll in rest:
        monsters[roll.seat].append(roll.details["face"])
    return position | {"to_move": enemy, "monsters": list(map(sorted, monsters))}


def assert_is_walk(model, table, path):
    assert (path[0], len(path)) == (table.counters[table.to_move], table.roll + 1)
    assert all(there in model.neighbours[here] for here, there in pairwise(path))
    assert all(path[step] != path[step + 2] for step in range(len(path) - 2))
    assert all(model.may_enter(table, node) for node in path)


def retell_fortify(model, position, events):
    counters, forts = position["counters"], position["forts"]
    assert events[0].seat == position["to_move"]
    model, turns_left = model.on(model.read(position)), position.get("turns_left")
    is_turn = events[0].kind != "place"
    assert ("sudden_death" in [event.kind for event in events]) == (is_turn and turns_left == 1)
    if is_turn and turns_left:
        position["turns_left"] -= 1
    for event in events:
        node = event.details.get("node")
        if event.kind == "ruin":
            forts.pop(node, None)
            position["ruins"] = sorted([*position["ruins"], node], key=model.index.get)
        if event.kind == "move":
            assert_is_walk(model, model.read(position), event.details["path"])
            assert event.details["path"][-1] == node
        if event.kind in ("place", "move"):
            counters[event.seat] = node
        if event.kind in ("place", "fortify"):
            forts[node] = model.sides[event.seat]
        if event.kind == "neutralise":
            del forts[node]
        if event.kind == "roll":
            position.update(to_move=event.seat, roll=event.details["face"])
        if event.kind == "destroyed":
            ends = model.walk_ends(model.read(position))
            cause = "ruin" if counters[event.seat] in ends else "teammate" if ends else "blocked"
            assert event.seat == position["to_move"]
            assert event.details == {"cause": cause, "roll": position["roll"]}
            counters[event.seat] = None
            position.update(to_move=None, roll=None, out=sorted([*position["out"], event.seat]))
    return position


def assert_events_tell(state, after, events):
    expected = after.position()
    if state.game.name == "fortress":
        told = retell_fortress(state.position(), events)
    else:
        told = retell_fortify(model_of(state.game), state.position(), events)
        if events[-1].kind == "place":  # No event says who places next.
            told["to_move"] = after.to_move
    assert told == expected
    for event in events:
        assert f"Player {event.seat}" in str(event)
        assert json.loads(json.dumps([event.seat, event.details])) == [event.seat, event.details]


@pytest.mark.parametrize("variant", VARIANTS)
def test_events_of_played_games(variant):
    game, rng = make(variant), np.random.default_rng(0)
    for _ in range(3):
        for state, _, after, events in random_game(game, rng):
            assert_events_tell(state, after, events)


@pytest.mark.parametrize("seed", range(6))
def test_every_move_has_a_legal_path_and_every_destruction_its_cause(seed):
    rng = np.random.default_rng(seed)
    graph = [nx.complete_graph(7), random_graph(9, 2, rng), random_graph(80, 60, rng)][seed % 3]
    game = dicefort.make_game("fortify", num_players=6, teams=2 + seed % 2, board=graph)
    for state in random_states(game, rng, 12):
        for action in state.legal_actions()[-8:]:
            assert_events_tell(state, *state.step(action, rng))
