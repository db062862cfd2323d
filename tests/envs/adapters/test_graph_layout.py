"""`layout="graph"` and `Game.as_graph`, against positions and the flat layouts."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import dicefort
from dicefort.envs.boards import generate_board
from helpers.variants import MIXED, make

ID = "dicefort.envs:dicefort/Game-v0"
VARIANTS = ["fortify-3", "fortify-ruins", "fortify-boards", "fortify-2v2-boards-ruins"]


def graph_of(state, seat):
    """What the docs say, written from the position."""
    game, position, board = state.game, state.position(), state.board
    size, players, sides = game.num_nodes, game.num_players, game.num_sides
    seats = [(seat + place) % players for place in range(players)]
    nodes, adjacency = np.zeros((size, players + sides + 1)), np.zeros((size, size))
    for place, other in enumerate(seats):
        if position["counters"][other] is not None:
            nodes[board.index(position["counters"][other]), place] = 1
    for name, side in position["forts"].items():
        nodes[board.index(name), players + (side - seat) % sides] = 1
    nodes[[board.index(name) for name in position.get("ruins", [])], -1] = 1
    for one, other in (map(board.index, edge) for edge in board.edges):
        adjacency[one, other] = adjacency[other, one] = 1
    is_placing = position["roll"] is None and not state.is_over
    shared = [*(position["roll"] == face for face in range(1, 7)), is_placing]
    shared += [each == state.to_move for each in seats]
    shared += [each in position["out"] for each in seats]
    shared += [game.sudden_death is not None]
    shared += [position.get("turns_left", 0) / (game.sudden_death or 1)]
    return {
        "nodes": nodes,
        "adjacency": adjacency,
        "node_mask": np.arange(size) < len(board.nodes),
        "globals": np.float32(shared),
        "action_mask": state.observe(seat)["action_mask"],
    }


def any_legal(masks, rng):
    return (masks * (1 + rng.random(masks.shape))).argmax(axis=-1)


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_seat_sees_its_position(variant):
    env, rng = dicefort.make_aec_env(make(variant), layout="graph"), np.random.default_rng(0)
    for seed in range(4):
        env.reset(seed=seed)
        for _ in env.agent_iter(40):
            for seat, agent in enumerate(env.possible_agents):
                np.testing.assert_equal(env.observe(agent), graph_of(env.game_state, seat))
            if env.game_state.is_over:
                break
            env.step(any_legal(env.last()[0]["action_mask"], rng))


@pytest.mark.parametrize(
    "options",
    [
        {"board": "petersen", "num_players": 6, "teams": 3},
        {"board": "petersen", "sudden_death": 0},
        {"boards": MIXED, "num_players": 3, "sudden_death": 3},
        {"boards": ["petersen", generate_board(70, seed=0)]},
    ],
)
def test_as_graph_gives_what_the_vector_env_does_through_endings(options):
    game, rng = dicefort.make_game("fortify", **options), np.random.default_rng(0)
    flat, graphs = (
        gymnasium.make_vec(ID, 16, game=game, layout=layout, max_turns=25)
        for layout in ("box", "graph")
    )
    seen, graph, endings = flat.reset(seed=0)[0], graphs.reset(seed=0)[0], 0
    for _ in range(60):
        assert graphs.observation_space.contains(graph)
        np.testing.assert_equal(game.as_graph(seen), graph)
        np.testing.assert_equal(game.as_graph(seen[3]), {key: graph[key][3] for key in graph})
        actions = any_legal(graph["action_mask"], rng)
        seen, (graph, _, terminated, *_) = flat.step(actions)[0], graphs.step(actions)
        endings += terminated.sum()
    assert endings


def test_as_graph_reads_the_lines_of_boards_that_its_game_lacks():
    game, other = (
        dicefort.make_game("fortify", boards=[generate_board(14, seed=seed), "petersen"])
        for seed in (0, 1)
    )
    batch = other.batch(32)
    for _ in range(6):
        batch.step(batch.random_actions())
    assert (game.as_graph(batch.observations)["action_mask"] == batch.masks).all()


def test_final_observations_are_graphs():
    game, rng = make("fortify-2v2-boards-ruins"), np.random.default_rng(0)
    sb3, flat = (dicefort.make_sb3_vec_env(game, 8, seed=0, layout=way) for way in ("graph", "box"))
    vector = gymnasium.make_vec(ID, 8, game=game, layout="graph", autoreset_mode="SameStep")
    np.testing.assert_equal(sb3.reset(), game.as_graph(flat.reset()))
    graph, endings = vector.reset(seed=0)[0], 0
    for _ in range(30):
        actions = any_legal(graph["action_mask"], rng)
        graph, *_, info = vector.step(actions)
        (sb3_graph, _, done, infos), flat_infos = sb3.step(actions), flat.step(actions)[3]
        np.testing.assert_equal(sb3_graph, graph)
        for row in np.flatnonzero(done):
            expected = game.as_graph(flat_infos[row]["terminal_observation"])
            np.testing.assert_equal(infos[row]["terminal_observation"], expected)
            np.testing.assert_equal(info["final_obs"][row], expected)
            np.testing.assert_equal(game.as_graph(np.from_dlpack(info["final_obs"])[row]), expected)
            endings += 1
    assert endings


@pytest.mark.filterwarnings(
    "error::UserWarning",
    "ignore:.*an illegal action forfeits",
    "ignore:Observation space for each agent probably should be",
    "ignore:Observation is not a NumPy array",
    "ignore:Action mask numpy array is all zeros",
    "ignore:Your observation (nodes|adjacency) has an unconventional shape",
)
@pytest.mark.parametrize("variant", ["fortify-3", "fortify-2v2-boards-ruins"])
def test_the_libraries_checkers_pass(variant):
    options = {"game": make(variant), "layout": "graph", "max_turns": 40}
    api_test(dicefort.make_aec_env(**options), num_cycles=50)
    parallel_api_test(dicefort.make_parallel_env(**options), num_cycles=50)
    env = gymnasium.make(ID, **options)
    check_env(env.unwrapped, skip_render_check=True)
    sb3_check_env(env)


def test_other_games_and_other_arrays_are_refused():
    for maker in (
        lambda: dicefort.make_aec_env("fortress", layout="graph"),
        lambda: gymnasium.make_vec(ID, 2, game="fortress", layout="graph"),
        lambda: dicefort.make_sb3_vec_env("fortress", 2, layout="graph"),
    ):
        with pytest.raises(ValueError, match=r"fortress .* has no graph layout"):
            maker()
    game = make("fortify-3")
    batch = game.batch(2)
    for _ in range(3):
        batch.step(batch.random_actions())
    without_pieces = batch.observations.copy()
    without_pieces[1, : game.num_nodes] = 0
    for arguments, cause in [
        ((batch.observations[:, 1:],), "flat observations are numbers of shape"),
        ((game.as_graph(batch.observations),), "flat observations are numbers of shape"),
        ((batch.observations, batch.masks[:1]), "do not go with"),
        ((without_pieces,), "observation 1 is not one of fortify"),
    ]:
        with pytest.raises(ValueError, match=cause):
            game.as_graph(*arguments)
