import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import torch

import dicefort
from dicefort.agents.networks.fortify import graph
from dicefort.envs.boards import generate_boards
from dicefort.envs.core.scoring import score_states
from dicefort.envs.core.tree import Moves
from dicefort.envs.fortify.variants import training_variant
from dicefort.suite.learners import recipe_for
from dicefort.training import learn
from dicefort.training.in_memory import learning_recipe, make_learner
from dicefort.training.loading import load_recipe
from dicefort.training.muon import WEIGHT_DECAY, muon_step
from helpers.graph_networks import decisions

SMALL = {"kind": "graph", "layers": 2, "games": 64, "rollout": 8, "minibatch": 128}
BOARDS = ["grid3x3", nx.bull_graph(), nx.lollipop_graph(4, 3), nx.ladder_graph(4)]
TINY = {"td.games": 8, "td.rollout": 4, "td.minibatch": 16, "evaluation.games": 2}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    changes = TINY | {"variants.generated_boards": 13, "network.channels": 12, "network.layers": 1}
    folder = tmp_path_factory.mktemp("graph")
    return dicefort.train("fortify-graph", folder, steps=640, changes=changes, quiet=True)


def share_of_random_regret(agent, game):
    batch, costs = game.batch(200, seed=9), np.zeros(2)
    players = agent.for_game(game), dicefort.load_agent("random", game)
    for _ in range(12):
        values = dicefort.solve(game).score_actions(batch.states)
        losses = np.where(batch.masks, values.max(axis=1, keepdims=True) - values, 0)
        costs += [(each.probabilities(batch.states) * losses).sum() for each in players]
        batch.step(batch.random_actions())
    return costs[0] / costs[1]


@pytest.mark.parametrize(
    ("algorithm", "steps", "more"),
    [
        ("td", 15_000, {}),
        ("ppo", 25_000, {}),
        ("td", 1, {"init": "heuristic", "init_steps": 10_000, "learning_rate": 0.001}),
    ],
)
def test_training_lowers_exact_regret_on_a_board_that_it_never_saw(algorithm, steps, more):
    # From the first four alone, it learns that any corner of a triangle is a good start.
    boards = [*BOARDS, *generate_boards(20, (5, 7), exclude=[nx.house_graph()])]
    agent = learn("fortify", algorithm, steps, boards=boards, **SMALL, **more)
    house = dicefort.make_game("fortify", board=nx.house_graph())
    assert share_of_random_regret(agent, house) < 0.2


@pytest.mark.parametrize("algorithm", ["td", "ppo"])
def test_the_weights_do_not_depend_on_the_free_cores_or_much_on_memory(algorithm, monkeypatch):
    def weights():
        settings = SMALL | {"rollout": 2, "threads": 2, "seatings": [{"num_players": 3}]}
        return learn("fortify", algorithm, 256, muon=False, **settings).network.parameters

    expected = weights()
    monkeypatch.setattr(graph, "usable_cores", lambda: 5)
    np.testing.assert_array_equal(weights(), expected)
    monkeypatch.setattr(graph, "_FLOATS_AT_ONCE", 10_000)
    assert np.isclose(weights(), expected, atol=1e-4).mean() > 0.99


def test_muon_steps_as_torchs_does():
    rng = np.random.default_rng(0)
    start = rng.normal(0, 0.1, (2, 16, 8)).astype(np.float32)
    ours, momentum = start.copy(), np.zeros_like(start)
    theirs = [torch.tensor(each, requires_grad=True) for each in start]
    muon = torch.optim.Muon(theirs, 0.01, WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw")
    for gradient in rng.normal(size=(5, *start.shape)).astype(np.float32):
        muon_step(ours, momentum, gradient, 0.01)
        for matrix, each in zip(theirs, gradient, strict=True):
            matrix.grad = torch.tensor(each)
        muon.step()
    expected = torch.stack(theirs).detach().numpy() - start
    # Torch iterates in bfloat16.
    assert np.linalg.norm(ours - start - expected) < 0.03 * np.linalg.norm(expected)


def test_init_copies_the_weights_and_sizes_to_another_board_and_seating(run):
    game = dicefort.make_game("fortify", num_players=3, board="petersen", sudden_death=5)
    settings = {"games": 2, "rollout": 1, "learning_rate": 1e-9}
    agent = learn(game, "td", 1, kind="graph", init=run.path, **settings)
    assert (agent.network.shape.channels, agent.network.shape.layers) == (12, 1)
    source = dicefort.load_agent(run.checkpoints()[-1][1]).network
    np.testing.assert_allclose(agent.network.parameters, source.parameters, atol=1e-6)


def test_it_plays_at_a_level_and_in_a_search_without_torch(run):
    program = f"""
import sys, dicefort
run = {str(run.path)!r}
game = dicefort.make_game("fortify", board="grid3x3", sudden_death=3)
for spec in run, run + ":level=easy", "expectimax:depth=2:net=" + run, "mcts:sims=8:net=" + run:
    assert dicefort.evaluate(spec, game, games=2, luck=False).games == 2
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-P", "-c", program], check=True)


def test_its_onnx_file_plays_another_board_and_seating(cli, run, tmp_path):
    code, printed, _ = cli("export", run.path, "--onnx", tmp_path / "out.onnx")
    assert (code, "fortify on any board" in printed) == (0, True)
    variant = "--board", "grid3x3", "--players", 3, "--sudden-death", 5
    assert cli("evaluate", tmp_path / "out.onnx", *variant, "--games", 3)[0] == 0


@pytest.mark.parametrize(
    ("game", "settings", "cause"),
    [
        ("fortress", {"kind": "graph"}, "plays only fortify"),
        ("fortify", {"kind": "graph", "hidden": [64]}, "whose keys are channels, layers"),
        ("fortify", {"kind": "graph", "activation": "tanh"}, "relu"),
        ("fortify", {"layers": 3, "kind": "sparse"}, "kind too, to graph"),
        ("fortify", {"muon": True}, 'needs a network of kind "graph"'),
        ("fortify", {"muon": True, "kind": "mlp"}, 'needs a network of kind "graph"'),
    ],
)
def test_settings_that_it_cannot_heed_are_refused(game, settings, cause):
    with pytest.raises(ValueError, match=cause):
        learn(game, "td", 1, **settings)


def test_the_recipes_boards_have_the_sizes_densities_and_hubs_of_real_maps():
    variants = load_recipe("fortify-graph").variants
    styles, sizes = variants.generated_styles * 12, variants.generated_nodes
    boards = [training_variant(index, style, sizes)["board"] for index, style in enumerate(styles)]
    assert {len(board.nodes) for board in boards} == set(sizes)
    densities = [len(board.edges) / len(board.nodes) for board in boards]
    assert min(densities) < 1.2 < 2.2 < max(densities)
    assert max(len(near) for board in boards for near in board.neighbours) >= 10
    assert all(nx.is_connected(nx.Graph(board.edges)) for board in boards)


def test_with_no_future_the_values_are_the_heuristics_if_it_is_discounted_to():
    game = dicefort.make_game("fortify", board="petersen")
    moves = Moves(game, decisions(game, 20, 20))
    expected = dicefort.load_agent("heuristic", game).evaluator.move_values(moves)

    def error(**settings):
        agent = learn(
            game, "td", 10_000, gamma=0.0, trace=0.0, exploration=1.0, **SMALL, **settings
        )
        return np.abs(agent.evaluator.move_values(moves) - expected).mean()

    assert error(discount_to_heuristic=True) < error() / 2


def test_each_group_of_sizes_meets_each_seating():
    boards = [nx.cycle_graph(nodes) for nodes in (9, 4, 7, 5)]
    variants = {"boards": boards, "size_groups": 2, "seatings": [{}, {"num_players": 3}]}
    recipe = learning_recipe(dicefort.make_game("fortify"), "td", 1, 0, **SMALL, **variants)
    games = [variant.games.game for variant in make_learner(recipe).variants]
    found = {(game.num_players, *(len(board.nodes) for board in game.boards)) for game in games}
    assert found == {(2, 4, 5), (2, 7, 9), (3, 4, 5), (3, 7, 9)}


def learner_for(game, **settings):
    return make_learner(learning_recipe(game, "td", 1, 0, **SMALL | settings))


def test_a_sparring_partner_plays_only_a_side_that_trails_and_only_from_its_turn_on():
    game = dicefort.make_game("fortify", board=nx.complete_graph(8))
    learner = learner_for(
        game, opponents={"heuristic": 1}, sparring_from=30, rollout=50, exploration=1.0
    )
    (variant,), turns, values = learner.variants, [], []
    judge = dicefort.load_agent("heuristic", game).evaluator

    def act(batch, rows):
        states = batch.states[rows]
        turns.extend(batch.turns[rows])
        values.extend(
            score_states(game, game.hooks.heuristic, states)[
                np.arange(len(rows)), batch.to_move[rows]
            ]
        )
        return judge.score_actions(states).argmax(axis=1)

    variant.games.opponents.act = act
    (examples,) = learner.play(variant, np.random.default_rng(0))
    assert min(turns) == 30 and max(values) < -0.2
    assert len(examples.states) == 50 * 64


def test_what_a_sparring_partner_gives_away_counts_in_the_targets():
    game = dicefort.make_game("fortify", board="petersen")
    shipped = dicefort.load_agent("pretrained", "fortify-realm").network

    def leaders_chance(trace, **settings):
        sizes = {"layers": shipped.shape.layers, "games": 256, "rollout": 16}
        learner = learner_for(game, trace=trace, exploration=0.0, **sizes, **settings)
        learner.network.copy_from(shipped)
        (examples,) = learner.play(learner.variants[0], np.random.default_rng(0))
        leaders = score_states(game, game.hooks.heuristic, examples.states).argmax(axis=1)
        return examples.targets[np.arange(len(leaders)), leaders].mean()

    # The games are the same at either trace, so the gain is all in what later moves give away.
    sparring = {"opponents": {"random": 1}, "sparring_from": 0}
    gain = leaders_chance(1.0, **sparring) - leaders_chance(0.0, **sparring)
    assert gain > 3 * abs(leaders_chance(1.0) - leaders_chance(0.0))


def test_openings_can_be_explored_more_than_the_rest():
    game = dicefort.make_game("fortify", board=nx.complete_graph(8))
    learner = learner_for(game, exploration=0.0, opening_exploration=1.0)
    games, rng, explored = learner.variants[0].games, np.random.default_rng(0), []
    for _ in range(4):  # Two placings and two turns.
        actions, explores = learner.choose_actions(games, games.batch.masks.argmax(axis=1), rng)
        games.step(actions)
        explored.append(explores.mean())
    assert min(explored[:3]) > 0.6 and explored[3] == 0


def test_early_turns_are_not_discounted():
    def targets(**settings):
        game = dicefort.make_game("fortify", board=nx.complete_graph(8))
        learner = learner_for(game, trace=0.0, rollout=12, discount_to_heuristic=True, **settings)
        (examples,) = learner.play(learner.variants[0], np.random.default_rng(0))
        return examples.targets.reshape(12, -1)

    never, always = targets(gamma=0.5, discount_from=100), targets(gamma=0.5)
    late = targets(gamma=0.5, discount_from=4)
    assert np.allclose(late[:6], never[:6])  # Two placings and four turns.
    assert np.allclose(late[6:], always[6:])
    assert not np.allclose(late[6], never[6]) and not np.allclose(late[5], always[5])


@pytest.mark.parametrize("opponents", [{"self": 1}, {"heuristic": 1}])
def test_each_game_is_cut_off_at_its_own_limit(opponents):
    game = dicefort.make_game("fortify", board=nx.complete_graph(12), num_players=3)
    learner = learner_for(game, games=32, rollout=1, round_limits=[2, 8], opponents=opponents)
    variant, rng, longest = learner.variants[0], np.random.default_rng(0), 0
    for _ in range(30):
        learner.play(variant, rng)
        longest = np.maximum(longest, variant.games.batch.turns)
    limits = learner.turn_limits(variant.games)
    assert (limits.min(), np.median(limits)) == (6, 12) and 22 <= limits.max() <= 24
    assert (longest < limits).all() and (longest >= limits - 3).all()


def test_only_a_graph_network_spars():
    with pytest.raises(ValueError, match='sparring_from needs a network of kind "graph"'):
        load_recipe("fortify", {"td.sparring_from": 5})


def test_a_built_in_recipe_goes_on_training_the_graph_network_that_it_begins_from():
    on_map = {"game.board": "highlands", "init": "pretrained"}
    shipped = dicefort.load_agent("pretrained", "fortify-realm").network.shape
    recipe = load_recipe("fortify", on_map)
    assert (recipe.network.kind, recipe.network.layers) == ("graph", shipped.layers)
    assert recipe.td.sparring_from is not None
    assert load_recipe("fortify", on_map | {"opponents.random": 1}).td.sparring_from is None
    assert load_recipe("fortify", on_map | {"td.sparring_from": 5}).td.sparring_from == 5
    assert load_recipe("fortify", on_map | {"td.games": 512}).td.minibatch == recipe.td.minibatch
    assert recipe.td.round_limits
    assert load_recipe("fortify", on_map | {"td.max_turns": 2000}).td.round_limits is None
    only_sparse = {"kind": "sparse", "hidden": [32], "activation": "tanh", "any_board": False}
    changes = [{f"network.{key}": value} for key, value in only_sparse.items()]
    for change in *changes, {"init": "heuristic"}:
        assert load_recipe("fortify", on_map | change).network.kind == "sparse"


def test_a_recipe_whose_graph_network_is_derived_may_spar():
    stated = {"game": "fortify", "algorithm": "td", "opponents": {"random": 1}}
    recipe = load_recipe(stated | {"network": {"channels": 8}, "td": {"sparring_from": 5}})
    assert (recipe.network.kind, recipe.td.sparring_from) == ("graph", 5)


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("fortify-graph", {"td.sparring_from": 5}, "no opponents but self"),
        ("fortify-graph", {"td.sparring_from": 5, "opponents.random": 0}, "no opponents but self"),
        ("fortify-graph", {"td.sparring_from": 120, "opponents.random": 1}, "max_turns = 120"),
        ("fortify", {"td.discount_from": 30, "td.gamma": 1.0}, "no td.gamma below 1"),
        ("fortify", {"td.discount_from": 300, "td.gamma": 0.9}, "max_turns = 300"),
        ("fortify", {"td.round_limits": [150, 400]}, "max_turns = 300"),
        (
            "fortify",
            {"td.discount_from": 40, "td.gamma": 0.9, "td.round_limits": [5, 20]},
            "round_limits",
        ),
        ("fortify-any-board", {"variants.size_groups": 2}, "a batch for each board"),
        ("fortify", {"variants.size_groups": 2, "network.kind": "graph"}, "no variants.boards"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(name, changes, cause):
    with pytest.raises(ValueError, match=f"{next(iter(changes))} would have no effect: .*{cause}"):
        load_recipe(name, changes)


def test_a_tasks_boards_can_be_grouped_by_size():
    games = tuple(dicefort.make_game("fortify", board=nx.cycle_graph(nodes)) for nodes in (4, 5))
    variants = recipe_for("td", games, 1, 0, SMALL | {"size_groups": 2}).variants
    assert (len(variants.boards), variants.size_groups) == (2, 2)
