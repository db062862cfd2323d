"""A game that draws its board is, once it has drawn, the game on that board alone."""

import itertools
import json
from functools import partial

import gymnasium
import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort.envs.boards import MAX_BOARDS, generate_board, load_board, save_board, save_boards
from dicefort.envs.core.registry import game_with, stored_game
from dicefort.training.loading import load_recipe

fortify = partial(dicefort.make_game, "fortify")

# The same size twice, where remembered walks could be confused; and more than one word of nodes.
SMALL = [generate_board(12, 0, "open"), generate_board(12, 1, "open"), load_board("grid3x3")]
LARGE = [*SMALL, generate_board(70, 2)]


def alone(state):
    position = state.position()
    del position["board"]
    return game_with(state.game, {"board": state.board}).from_position(position)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "maps").mkdir()
    for name, board in zip(["map2", "map10", "map11"], SMALL, strict=True):
        save_board(board, tmp_path / "maps" / f"{name}.json")
    (tmp_path / "maps" / ".DS_Store").write_bytes(b"\0")
    return tmp_path / "maps"


def test_each_start_draws_a_board_evenly_and_apart_from_the_first_seat():
    batch = fortify(boards=SMALL).batch(3000, max_turns=1)
    positions = (batch.state(row).position() for row in range(3000))
    first = np.array([(each["board"], each["to_move"]) for each in positions])
    assert np.abs(np.bincount(first @ [2, 1]) - 500).max() < 80
    for _ in range(3):
        batch.step(batch.random_actions())
    kept = [batch.state(row).board == SMALL[first[row, 0]] for row in range(3000)]
    assert np.mean(kept) == pytest.approx(1 / 3, abs=0.04)


def test_a_list_of_one_board_gets_the_dice_of_that_board_alone():
    listed, single = fortify(boards=["marches"]).batch(16), fortify().batch(16)
    for _ in range(60):
        actions = single.random_actions()
        assert np.array_equal(listed.step(actions)[0], single.step(actions)[0])
        assert np.array_equal(listed.observations[:, :107], single.observations)


@pytest.mark.parametrize("name", ["heuristic", "pretrained", "pretrained:version=2"])
@pytest.mark.parametrize(
    "options",
    [{"boards": SMALL}, {"boards": LARGE, "num_players": 4, "teams": 2, "sudden_death": 3}],
    ids=["small", "large"],
)
def test_agents_play_each_board_as_they_play_it_alone(name, options):
    game = fortify(**options)
    agent, batch = dicefort.load_agent(name, game), game.batch(12)
    singles = {
        board: dicefort.load_agent(name, game_with(game, {"board": board})) for board in game.boards
    }
    for _ in range(12):
        for row, action in enumerate(agent.act(batch)):
            state = batch.state(row)
            single = alone(state)
            assert state.describe(action) == single.describe(singles[state.board].choose(single))
        batch.step(batch.random_actions())


def test_the_games_of_a_rotation_share_their_board_and_luck_leaves_no_bias():
    game = fortify(boards=SMALL, sudden_death=6)
    mirrored = dicefort.evaluate("heuristic", game, "heuristic", 200)
    assert (mirrored.mean_reward, mirrored.adjusted_reward) == (0, pytest.approx(0, abs=1e-9))
    result = dicefort.evaluate("heuristic", game, "random", 3000)
    assert result.interval.low < result.adjusted_reward < result.interval.high


def test_the_most_boards_can_be_played_listed_and_replayed():
    boards = [load_board(nx.path_graph(nodes)) for nodes in (2, 3)] * (MAX_BOARDS // 2)
    game = fortify(boards=boards)
    assert len(game.openings()) == 2 * MAX_BOARDS
    replay = dicefort.Replay(game, [1, MAX_BOARDS])
    assert dicefort.Replay.loads(replay.dumps()).state.position()["board"] == MAX_BOARDS - 1


def test_a_folder_gives_its_files_in_natural_order_and_is_stored_whole(folder):
    game = fortify(boards=folder)
    assert game.boards == tuple(SMALL)
    assert stored_game("fortify", json.loads(json.dumps(game.options))) == game
    assert game != fortify(boards=SMALL[::-1])
    for path in str(folder), [str(folder / "map2.json")]:
        with pytest.raises(ValueError, match=r"must be a list|unknown built-in board"):
            stored_game("fortify", {"boards": path})


def test_a_folder_may_hold_notes_and_pictures_but_no_file_that_might_be_a_board(folder):
    for name in "README", "Readme.txt", "notes.md", "map2.PNG", "map2.json~", "Thumbs.db":
        (folder / name).write_text("My maps\nMy notes\n")  # This would pass for two lines.
    (folder / "old").mkdir()
    assert fortify(boards=folder).boards == tuple(SMALL)
    assert fortify(boards=["petersen", folder]).boards == (load_board("petersen"), *SMALL)
    (folder / "map3.xlsx").write_bytes(b"PK\3\4")
    for options, cause in [
        ({"boards": folder}, "map3.xlsx: it is not text"),
        ({"boards": folder / "old"}, "holds no board files"),
        ({"board": folder}, "is a folder.*--boards"),
    ]:
        with pytest.raises(ValueError, match=cause):
            fortify(**options)


def test_a_saved_set_has_only_boards_as_json_and_can_be_saved_again_beside_notes(tmp_path):
    save_boards(SMALL[::-1], tmp_path)
    (tmp_path / "README.md").write_text("Mine")
    save_boards(SMALL, tmp_path)
    assert fortify(boards=sorted(tmp_path.glob("*.json"))).boards == tuple(SMALL)


def test_an_env_that_was_given_a_generator_can_be_made_again_from_its_spec():
    env = gymnasium.make("dicefort.envs:dicefort/Fortify-v0", boards=(each for each in SMALL))
    assert gymnasium.make(env.spec).unwrapped.game == fortify(boards=SMALL)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"boards": []}, "at least one board"),
        ({"boards": iter([])}, "in a list if it is read twice"),
        ({"boards": ""}, "is no folder"),
        ({"boards": ["marches"], "board": "marches"}, "not both"),
        ({"boards": ["marches", nx.path_graph(3)], "num_players": 4}, r"board 1 \(custom\) has 3"),
        ({"boards": ["marches", nx.empty_graph(3)]}, r"boards\[1\]: .*disconnected"),
        ({"boards": "marches"}, "is no folder"),
        ({"boards": nx.path_graph(3)}, "give a single one as board"),
        ({"boards": {"marches", "petersen"}}, "give a list"),
        ({"boards": 3}, "not int"),
        ({"boards": itertools.repeat("petersen")}, "at most 4,096 boards"),
        ({"boards": [nx.path_graph(1024)] * 257}, "at most 256 boards"),
        ({"boards": [load_board(nx.complete_graph(64))] * 300}, "524,288 lines"),
    ],
)
def test_bad_boards_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        fortify(**options)


def test_a_position_names_its_board_by_number_or_by_a_name_that_no_other_has():
    game = fortify(boards=["marches", "petersen", "marches"])
    position = {"to_move": 0, "roll": 6, "counters": ["0", "1"]}
    assert game.from_position(position | {"board": "petersen"}).position()["board"] == 1
    assert fortify(boards=["petersen"]).from_position(position).position()["board"] == 0
    for given, cause in [
        ({}, "names no board"),
        ({"board": 3}, "from 0 to 2"),
        ({"board": "marches"}, "2 boards are named"),
        ({"board": "realm"}, "unknown board"),
        ({"board": 1, "forts": {"20": 0}}, "unknown node"),
    ]:
        with pytest.raises(ValueError, match=cause):
            game.from_position(position | given)


@pytest.mark.parametrize("option", [{"boards": ["petersen"]}, {"sudden_death": 5}], ids=str)
def test_what_cannot_take_an_option_refuses_it(option, tmp_path):
    game = game_with("fortify-petersen", option)
    for attempt, cause in [
        (lambda: dicefort.solve(game), "cannot be solved"),
        (
            lambda: dicefort.export_onnx("pretrained:version=2", tmp_path / "a.onnx", game),
            "only the engine",
        ),
    ]:
        with pytest.raises(ValueError, match=cause):
            attempt()
    assert not any(tmp_path.iterdir())


def test_there_is_no_one_board_to_read_or_export(tmp_path):
    game = fortify(boards=SMALL)
    with pytest.raises(ValueError, match="draws its board"):
        _ = game.board
    with pytest.raises(ValueError, match="web export"):
        dicefort.export_web("pretrained", tmp_path, game)


def test_the_command_line_takes_a_folder_in_place_of_a_tasks_board(cli, folder):
    flags = ["--game", "fortify-petersen", "--boards", folder, "--sudden-death", 0]
    game = fortify(boards=folder, sudden_death=0)
    code, out, _ = cli("evaluate", "heuristic", *flags, "--games", 20, "--json")
    assert (code, json.loads(out)["options"]) == (0, game.options)
    state = game.open([1, 3]).state
    answer = json.loads(
        cli("move", "heuristic", *flags, "--json", "--position", json.dumps(state.position()))[1]
    )
    assert answer["text"] == f"go to {state.board.nodes[answer['action']]}"


@pytest.mark.parametrize("boards", ['"maps"', '["maps/map2.json", "maps/map10.json", "grid3x3"]'])
def test_a_recipe_finds_boards_beside_it_and_a_change_replaces_them(folder, boards):
    recipe = folder.parent / "recipe.toml"
    recipe.write_text(f'[game]\nname = "fortify-petersen"\nboards = {boards}\nsudden_death = 9\n')
    assert load_recipe(recipe).make_game() == fortify(boards=SMALL, sudden_death=9)
    changed = load_recipe(recipe, {"game.board": "realm"})
    assert changed.make_game() == fortify(board="realm", sudden_death=9)


def test_td_on_many_boards_gives_a_network_for_any_board(cli, folder, tmp_path):
    run = ["--out", tmp_path / "run", "--steps", 2000, "--set", "evaluation.games=4"]
    assert cli("train", "fortify", "--boards", folder, "--sudden-death", 5, *run)[0] == 0
    result = dicefort.evaluate(str(tmp_path / "run"), "fortify-petersen", games=4, luck=False)
    assert result.options["board"] == "petersen"


@pytest.mark.parametrize("name", ["fortify-graph", "fortify-any-board"])
def test_a_built_in_recipe_trains_on_the_boards_that_it_is_given(name):
    own, given = load_recipe(name).variants, {"game.boards": ["petersen", "marches"]}
    variants = load_recipe(name, given).variants
    assert (variants.boards, variants.generated_boards, variants.seatings) == ([], 0, own.seatings)
    both = load_recipe(name, given | {"variants.generated_boards": 5})
    assert both.variants.generated_boards == 5


def test_a_game_of_many_boards_has_no_board():
    game = fortify(boards=SMALL)
    assert not hasattr(game, "board")
    with pytest.raises(dicefort.InputError, match=r"use state\.board"):
        _ = game.board


def test_openspiel_takes_both_options_and_keeps_the_boards_in_its_string(folder):
    pyspiel = pytest.importorskip("pyspiel")
    import dicefort.envs.adapters.openspiel  # noqa: F401

    theirs = pyspiel.load_game("dicefort_fortify", {"boards": str(folder), "sudden_death": 0})
    assert "maps" not in str(theirs)
    assert pyspiel.load_game(str(theirs)).game == fortify(boards=SMALL, sudden_death=0)
    assert pyspiel.load_game("dicefort_fortify").game == fortify()


def test_a_network_for_these_boards_alone_tells_every_place_of_every_board_apart():
    """Two boards that are alike but for their numbering differ only in the features of places."""
    from dicefort.agents.networks.shapes import NetworkShape
    from dicefort.agents.networks.sparse import SparseNetwork

    game = fortify(boards=[nx.cycle_graph("abcde"), nx.cycle_graph("acebd")])
    network = SparseNetwork(NetworkShape(kind="sparse"), game, has_policy=True)
    seen = set()
    for board, counters in itertools.product(range(2), itertools.permutations("abcde", 2)):
        position = {"board": board, "to_move": 0, "roll": 6, "counters": list(counters)}
        found, starts = network.encode(game.from_position(position).array[None], np.array([0]))
        seen.add(frozenset(found.indices[: starts[1]].tolist()))
    assert len(seen) == 2 * 5 * 4


def test_the_checks_of_a_users_game_pass_on_more_boards_than_a_usual_die_has_faces():
    from dicefort.envs.core.rule_checks import MAX_FACES, check_game

    check_game(fortify(boards=SMALL * MAX_FACES, sudden_death=2))
