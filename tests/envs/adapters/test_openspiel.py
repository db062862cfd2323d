import copy
import json
import pickle
import sys

import networkx as nx
import numpy as np
import pytest

import dicefort
from helpers.variants import FAIR_VARIANTS, make

pyspiel = pytest.importorskip("pyspiel")
openspiel = pytest.importorskip("dicefort.envs.adapters.openspiel")


@pytest.mark.parametrize("variant", FAIR_VARIANTS)
def test_random_sim_test(variant):
    game = openspiel.load(make(variant), max_turns=15)
    pyspiel.random_sim_test(game, num_sims=1, serialize=True, verbose=False)


@pytest.mark.parametrize(
    ("name", "variant"),
    [
        ("dicefort_fortress", "fortress"),
        ("dicefort_fortress(players=4,gambling=true,stake_unit=3)", "fortress-4-money"),
        ("dicefort_fortify(players=3,board=grid3x3)", "fortify-3"),
        ("dicefort_fortify(players=4,teams=2,max_turns=30)", "fortify-2v2"),
    ],
)
def test_games_load_by_name(name, variant):
    game = pyspiel.load_game(name)
    assert game.game == make(variant)
    pyspiel.random_sim_test(game, num_sims=1, serialize=True, verbose=False)


@pytest.mark.parametrize("name", ["a,b.csv", "map (1).csv", "x=1).csv", "100%2C é\n.csv"])
def test_a_board_file_of_any_name_is_serialised_with_the_game(tmp_path, name):
    path = tmp_path / name
    path.write_text('from,to\n"Ely, (N)",a=b\na=b,Hythe\nHythe,"Ely, (N)"\n')
    game = pyspiel.load_game("dicefort_fortify", {"board": str(path), "max_turns": 9})
    state = game.new_initial_state().child(0).child(1)
    text = pyspiel.serialize_game_and_state(game, state)
    path.unlink()
    again, same = pyspiel.deserialize_game_and_state(text)
    assert (again.game, str(same), same.history()) == (game.game, str(state), [0, 1])
    assert str(pyspiel.load_game(str(game))) == str(again) == str(game)
    assert pickle.loads(pickle.dumps(game)).game == game.game


@pytest.mark.parametrize("variant", ["fortress-3", "fortify-3"])
def test_chance_nodes_are_the_dice_of_our_own_states(variant):
    game, rng = make(variant), np.random.default_rng(0)
    theirs = openspiel.load(game).new_initial_state()
    state, _, dice = game.open(1)
    while True:
        for face in dice:
            assert theirs.is_chance_node()
            theirs.apply_action(face - 1)
        assert theirs.game_state == state
        if state.is_over:
            break
        assert theirs.legal_actions() == state.legal_actions()
        assert theirs.observation_tensor(0) == state.observe(0)["observation"].tolist()
        action = int(rng.choice(state.legal_actions()))
        theirs.apply_action(action)
        state, _, dice = state.advance(action, 1 + len(theirs.history()))
    assert theirs.is_terminal() and theirs.returns() == state.returns()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])
def test_games_and_states_can_be_copied(clone):
    game = pyspiel.load_game("dicefort_fortify(board=petersen)")
    state = game.new_initial_state().child(1)
    assert clone(game).game == game.game
    assert str(clone(state).child(3)) == str(state.child(3))


def test_mistakes_are_refused():
    with pytest.raises(ValueError, match="fair dice"):
        openspiel.load(make("fortress-loaded"))
    state = openspiel.load("fortify").new_initial_state()
    with pytest.raises(ValueError, match="chance outcome"):
        state.apply_action(2)
    with pytest.raises(ValueError, match="illegal"):
        state.child(0).apply_action(48)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "position", "least_states"),
    [
        (
            dicefort.make_game("fortify", board=nx.Graph(["ab", "bc", "ca", "cd"])),
            None,
            500,
        ),
        (
            dicefort.make_game("fortress"),
            {"to_move": 0, "walls": [[5], [6]], "monsters": [[2], [3]]},
            40,
        ),
        (
            dicefort.make_game("fortress"),
            {"to_move": 1, "walls": [[4, 6], [5]], "monsters": [[1], [2, 3]]},
            250,
        ),
    ],
    ids=["fortify-4-nodes", "fortress-1-wall-each", "fortress-2-walls-to-1"],
)
def test_openspiels_value_iteration_agrees_with_our_solver(game, position, least_states):
    pytest.importorskip("cvxpy")
    from open_spiel.python.algorithms.value_iteration import value_iteration

    usual_depth = sys.getrecursionlimit()
    sys.setrecursionlimit(20_000)  # OpenSpiel lists the states depth first.
    try:
        theirs = openspiel.load(game, position, max_turns=None)
        values = value_iteration(theirs, depth_limit=-1, threshold=1e-9, cyclic_game=True)
    finally:
        sys.setrecursionlimit(usual_depth)
    solution, differences = dicefort.solve(game), []
    for text, value_to_seat_0 in values.items():
        if (mover := json.loads(text)["to_move"]) is not None:
            ours = solution.value(game.from_position(json.loads(text)))
            differences.append(abs((-ours if mover else ours) - value_to_seat_0))
    print(f"{len(differences)} decisions differ by at most {max(differences):.1e}")
    assert len(differences) >= least_states and max(differences) < 1e-5


def python_random_bot(seat, game):
    from open_spiel.python.bots.uniform_random import UniformRandomBot

    return UniformRandomBot(seat, np.random.RandomState(0))


@pytest.mark.parametrize(
    "make_bot",
    [
        lambda seat, game: pyspiel.make_uniform_random_bot(seat, 1),
        lambda seat, game: pyspiel.make_stateful_random_bot(game, seat, 1),
        python_random_bot,
    ],
)
def test_a_bot_plays_its_own_seat_and_no_other(make_bot):
    game = openspiel.load("fortress")
    bots = [make_bot(seat, game) for seat in (0, 1)]

    def evaluate(given):
        return dicefort.evaluate(openspiel.BotPlayer(given, game), games=20, luck=False)

    for given in bots, dict(enumerate(bots)), lambda seat: make_bot(seat, game):
        assert evaluate(given).games == 20
    for given in bots[0], bots[::-1], {1: bots[1]}, bots[:1]:
        with pytest.raises(ValueError, match=r"a bot for each|2 entries"):
            evaluate(given)
    lone = openspiel.BotPlayer(bots[1], game)
    env = dicefort.make_sb3_vec_env("fortress", 4, lone, seat=0, seed=0)
    env.reset()
    env.step(env.action_masks().argmax(axis=1))


def test_a_lone_bot_with_no_seat_of_its_own_plays_them_all():
    game = openspiel.load("fortress")
    bot = pyspiel.make_policy_bot(game, 0, 1, pyspiel.UniformPolicy())
    assert dicefort.evaluate(openspiel.BotPlayer(bot, game), games=20, luck=False).games == 20


def test_the_search_that_would_crash_is_refused():
    game = openspiel.load("fortress")
    bot = pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, 0), 2, 10, 10, False, 0, False)
    with pytest.raises(ValueError, match=r"mcts\.MCTSBot"):
        openspiel.BotPlayer(bot, game)


def test_states_without_a_history_have_information_states_of_their_own():
    game = openspiel.load("fortress")
    states = [game.state_at(game.game.open(key).state) for key in range(5)]
    states += [state.child(state.legal_actions()[0]) for state in states]
    assert len({state.information_state_string(0) for state in states}) == 10


@pytest.mark.parametrize("stakes", [[100, 100], [100, 3, 900], [5, 6, 7]])
def test_the_utility_bounds_hold_a_positions_stakes(stakes):
    players = len(stakes)
    position = {"to_move": 0, "walls": [[2]] * players, "monsters": [[3]] * players}
    ours = dicefort.make_game("fortress", num_players=players, gambling=True)
    game = openspiel.load(ours, position | {"stakes": stakes})
    assert game.min_utility() == pytest.approx(-max(*stakes, 18) / 18)
    pyspiel.random_sim_test(game, num_sims=5, serialize=False, verbose=False)
