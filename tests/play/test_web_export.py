"""The web export, played by Node against the engine."""

import copy
import errno
import json
import re
import shutil

import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.envs.boards import generate_board
from dicefort.envs.core.state import State
from dicefort.play.web_export import SOURCES, export_web
from dicefort.support import outputs
from dicefort.training.loading import load_recipe
from dicefort.training.sources import recipe_names
from helpers.examples import load_example
from helpers.first_networks import first_network
from helpers.paths import FIXTURES
from helpers.variants import FIRST_VARIANTS, make
from helpers.web_export import (
    BOARDS,
    NAMES,
    check_against_engine,
    decisions,
    needs_node,
    node,
    noisy_agent,
)

STORED = FIXTURES / "web_export_v1"

pytestmark = needs_node


@pytest.mark.parametrize(
    ("variant", "version"), [("fortress-4-money", 3), ("fortify-2v2v2", 2), ("fortify-2v2v2", 3)]
)
def test_node_plays_as_the_engine_does(variant, version, tmp_path):
    agent = dicefort.load_agent(f"pretrained:version={version}", make(variant))
    check_against_engine(agent, tmp_path, 500)


@pytest.mark.slow
@pytest.mark.parametrize("variant", [*FIRST_VARIANTS, "fortify-4p"])
def test_node_plays_thousands_of_positions_of_every_variant(variant, tmp_path):
    game = make(variant) if variant in FIRST_VARIANTS else variant
    check_against_engine(dicefort.load_agent("pretrained", game), tmp_path, 2000)


@pytest.mark.parametrize("board", ["tree", "tail", pytest.param("large", marks=pytest.mark.slow)])
def test_node_plays_on_odd_boards(board, tmp_path):
    game = dicefort.make_game("fortify", num_players=3, board=BOARDS[board])
    check_against_engine(noisy_agent(game, NetworkShape(kind="sparse", hidden=[4])), tmp_path, 200)


@pytest.mark.parametrize(
    ("kind", "algorithm", "options"),
    [
        ("sparse", "td", {"num_players": 3, "sudden_death": 6}),
        ("mlp", "ppo", {"num_players": 4, "teams": 2, "sudden_death": 3}),
        pytest.param("sparse", "ppo", {"sudden_death": 0}, marks=pytest.mark.slow),
        pytest.param("sparse", "td", {"sudden_death": 36}, marks=pytest.mark.slow),
    ],
)
def test_node_plays_sudden_death(kind, algorithm, options, tmp_path):
    game = dicefort.make_game("fortify", board=generate_board(30, 0, "roads"), **options)
    agent = noisy_agent(game, NetworkShape(kind=kind, hidden=[4]), algorithm)
    assert any(State(game, row).position()["ruins"] for row in decisions(agent, 400))
    check_against_engine(agent, tmp_path, 400)


@pytest.mark.parametrize(
    ("variant", "kind", "activation"),
    [
        (each, kind, "relu")
        for each in ("fortress-4-money", "fortify-2v2")
        for kind in ("sparse", "mlp")
    ]
    + [
        pytest.param("fortress", "mlp", each, marks=pytest.mark.slow)
        for each in ("tanh", "elu", "silu", "leaky_relu")
    ],
)
def test_node_plays_policies(variant, kind, activation, tmp_path):
    shape = NetworkShape(kind=kind, hidden=[9, 5], activation=activation)
    check_against_engine(noisy_agent(make(variant), shape, "ppo"), tmp_path, 200)


@pytest.mark.slow
@pytest.mark.parametrize("name", recipe_names())
def test_node_plays_the_network_of_every_built_in_recipe(name, tmp_path):
    recipe = load_recipe(name)
    agent = noisy_agent(recipe.make_game(), recipe.network, recipe.algorithm)
    check_against_engine(agent, tmp_path, 100)


def test_the_openings_are_the_engines(tmp_path):
    game = make("fortress-4-money")
    openings = [game.open(key) for key in range(150)]
    assert any(len(opening.dice) > 24 for opening in openings)
    calls = [["start", None, None, opening.dice] for opening in openings]
    answers = node(export_web("pretrained", tmp_path, game), calls)
    assert [each["position"] for each in answers] == [each.state.position() for each in openings]


def spoilt(position, rng, names):
    """With one part changed, added or dropped, which may leave it good."""
    position = copy.deepcopy(position)
    holder = position
    while True:
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        key = keys[rng.integers(len(keys))]
        if not (isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.8):
            break
        holder = holder[key]
    values = [None, True, -1, 0, 1, 2, 3, 6, 7, 1.5, "1", [], [0], [1, 3], [2, 2], {}, *names]
    value, change = values[rng.integers(len(values))], rng.integers(6)
    if change == 0:
        del holder[key]
    elif change > 1:
        holder[key] = value
    elif isinstance(holder, list):
        holder.append(value)
    else:
        holder[str(rng.choice(["stakes", "toString", *names]))] = value
    return position


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("fortress", {}),
        ("fortress", {"num_players": 3, "gambling": True}),
        ("fortify", {"num_players": 4, "teams": 2, "board": BOARDS["names"]}),
        ("fortify", {"board": BOARDS["names"], "sudden_death": 1}),
    ],
)
def test_it_refuses_the_positions_that_the_engine_refuses(name, options, tmp_path):
    agent = dicefort.load_agent("pretrained", game := dicefort.make_game(name, **options))
    rng, rows = np.random.default_rng(0), decisions(agent, 1500)
    given = [spoilt(State(game, row).position(), rng, NAMES) for row in rows] + [None, [], "{}"]
    answers = node(export_web(agent, tmp_path), [["moves", each] for each in given])
    refused = 0
    for position, answer in zip(given, answers, strict=True):
        try:
            legal = game.from_position(position).legal_actions()
        except ValueError as error:
            refused += 1
            assert answer["kind"] == "Error"
            assert answer["error"].split()[0] == str(error).split()[0]
        else:
            assert sorted(move["action"] for move in answer) == legal
    assert 100 < refused < len(given) - 30


def test_levels_draw_their_moves_and_bad_options_are_refused(tmp_path):
    position = {"to_move": 0, "walls": [[4, 5, 6], [3, 4]], "monsters": [[1, 4], [1, 2, 3]]}
    winning = {"to_move": 0, "walls": [[4, 5, 6], [3]], "monsters": [[4], [1, 2, 3]]}
    draws = [[0.5 + 6 * (n + 0.5) / 200] for n in range(200)]
    calls = [["policy", position], ["choose", position, {"level": "eazy"}]]
    calls += [["choose", position, "easy"], ["step", position, 0, []]]
    calls += [["step", position, {"action": 23}, []]]
    calls += [["choose", each, {}, [*draw]] for each in (position, winning) for draw in draws]
    folder = export_web("pretrained:level=easy", tmp_path, "fortress")
    policy, level, options, step, whole_move, *chosen = node(folder, calls)
    assert 'unknown level "eazy"' in level["error"]
    assert "must be a plain object" in options["error"]
    assert "action 0 is illegal" in step["error"]
    assert "takes a move's action" in whole_move["error"]
    assert len(policy) == 8
    for move in policy:
        share = sum(each["action"] == move["action"] for each in chosen[:200]) / 200
        assert share == pytest.approx(move["probability"], abs=0.006)
    assert {each["text"] for each in chosen[200:]} == {"monster 4 attacks wall 3"}


def check_stored_answers(folder):
    cases = json.loads((folder / "tests.json").read_bytes())
    calls = [["moves", case["position"]] for case in cases]
    calls += [["policy", case["position"], {"level": "hard"}] for case in cases]
    answers = node(folder, calls)
    for case, moves, policy in zip(cases, answers, answers[len(cases) :], strict=False):
        stored = {move["text"]: move for move in case["moves"]}
        assert {move["text"]: move["value"] for move in moves} == pytest.approx(
            {text: move["value"] for text, move in stored.items()}, abs=2e-5
        )
        assert case["action"] == case["moves"][0]["action"]
        for move in policy:
            assert move["probability"] == pytest.approx(stored[move["text"]]["hard"], abs=5e-4)


def test_the_command_writes_test_positions_that_the_module_passes(cli, tmp_path):
    code, printed, _ = cli("export", "pretrained", "--game", "fortress-3p", "--web", tmp_path / "a")
    assert (code, "agent.js" in printed) == (0, True)
    check_stored_answers(tmp_path / "a")
    assert "--web DIR" in cli("export", "pretrained", "--game", "fortress")[2]


def test_the_command_says_how_the_exported_agents_games_go(cli, tmp_path):
    def report(*flags):
        printed = cli("export", "pretrained", "--board", board, "--web", tmp_path / "a", *flags)[1]
        share, turns = re.search(r"(\d+)% were unfinished.* took ([\d,]+) turns", printed).groups()
        return int(share), int(turns.replace(",", "")), "add --sudden-death" in printed

    nx.write_edgelist(nx.complete_graph(14), board := tmp_path / "dense.txt", data=False)
    share, turns, advises = report()
    assert (share > 50, turns, advises) == (True, 1000, True)
    share, turns, advises = report("--sudden-death", 5)
    assert (share, 5 < turns < 30, advises) == (0, True, False)


def test_a_map_can_be_turned_over_and_the_page_named(cli, tmp_path):
    def described(*flags):
        assert cli("export", "pretrained", "--board", "petersen", "--web", tmp_path, *flags)[0] == 0
        return json.loads((tmp_path / "agent.json").read_bytes())

    plain, changed = described(), described("--flip-y", "--title", "Keeps")
    assert (plain["page"]["title"], changed["page"]["title"]) == ("Fortify", "Keeps")
    points, height = np.array(plain["board"]["points"]), plain["board"]["size"][1]
    assert changed["board"]["points"] == pytest.approx(points * [1, -1] + [0, height], abs=0.2)
    assert (
        "no board"
        in cli("export", "pretrained", "--game=fortress", "--flip-y", "--web", tmp_path)[2]
    )


def test_the_command_says_what_map_it_read_and_how_to_turn_it_over(cli, tmp_path):
    def printed(board, *flags):
        return cli("export", "pretrained", "--board", board, "--web", tmp_path / "a", *flags)[1]

    (table := tmp_path / "a.csv").write_text("a,b\nb,c\nc,d\n")
    places = {"a": [0, 0], "b": [1, 0], "c": [1, 1]}
    placed = {"edges": [["a", "b"], ["b", "c"]], "coordinates": places}
    (drawing := tmp_path / "a.json").write_text(json.dumps(placed))
    assert re.search(r"3 nodes, 2 lines\.\n.*upside down, add --flip-y", printed(drawing))
    assert "--flip-y" not in printed(drawing, "--flip-y") + printed(table) + printed("grid3x3")
    assert "--flip-y does nothing" in printed(table, "--flip-y")
    placed["edges"].append(["c", "twin"])
    places["twin"] = places["c"]
    drawing.write_text(json.dumps(placed))
    assert "add --flip-y" in printed(drawing)


def test_stored_data_still_plays_and_other_data_is_refused(tmp_path):
    for source in SOURCES / "common", SOURCES / "fortify", STORED:
        shutil.copytree(source, tmp_path, dirs_exist_ok=True)
    check_stored_answers(tmp_path)
    (tmp_path / "weights.safetensors").write_bytes(b"<html>Not found</html>")
    with pytest.raises(AssertionError, match=r"weights\.safetensors is damaged"):
        node(tmp_path, [])
    (tmp_path / "agent.json").write_text('{"format_version": 3}')
    with pytest.raises(AssertionError, match="format version 3"):
        node(tmp_path, [])


def test_it_replaces_its_own_files_and_no_others(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    export_web("pretrained", tmp_path, "fortify-petersen")
    export_web("pretrained", tmp_path, "fortify")
    (tmp_path / "index.html").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(ValueError, match=r"index\.html already exists"):
        export_web("pretrained", tmp_path, "fortress")
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before
    export_web("pretrained", tmp_path, "fortify", force=True)
    assert (tmp_path / "index.html").read_text() != (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("step", ["synced", "move"])
def test_an_export_that_fails_leaves_the_last_one_and_can_be_repeated(tmp_path, monkeypatch, step):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("[!.]*.*")}

    def failing(path, *rest):
        if path.name.startswith(".agent.json") and not failed:
            failed.append(path)
            raise OSError(errno.ENOSPC, "No space left on device", str(path))
        return real(path, *rest)

    export_web("pretrained", tmp_path, "fortify-petersen")
    before, failed, real = contents(), [], getattr(outputs, step)
    monkeypatch.setattr(outputs, step, failing)
    with pytest.raises(OSError, match=r"agent\.json"):
        export_web("pretrained", tmp_path, "fortress")
    assert contents() == before
    export_web("pretrained", tmp_path, "fortress")
    check_stored_answers(tmp_path)


def test_the_command_checks_both_forms_before_it_writes_either(cli, tmp_path):
    web, model = tmp_path / "web", tmp_path / "a.onnx"
    command = ["export", "pretrained", "--board", "petersen", "--onnx", model, "--web"]
    assert "two outputs" in cli(*command, model)[2]
    model.write_text("mine")
    assert "a.onnx already exists" in cli(*command, web)[2]
    assert "is a file, not a folder" in cli(*command, model, "--force")[2]
    assert (list(tmp_path.iterdir()), model.read_text()) == ([model], "mine")
    assert cli(*command, web, "--force")[0] == 0
    assert dicefort.load_agent(model).game == make("fortify-petersen")
    check_stored_answers(web)


def test_the_title_names_the_dice_that_the_page_rolls(tmp_path):
    export_web("pretrained", tmp_path, "fortress-loaded")
    assert json.loads((tmp_path / "agent.json").read_text())["title"] == str(make("fortress"))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("heuristic", "not a plain network"),
        ("expectimax:net=pretrained", "not a plain network"),
        ("pretrained:temperature=1", "in place of a temperature"),
        pytest.param(
            first_network("fortress"), "is a dice network", id="dice", marks=pytest.mark.slow
        ),
    ],
)
def test_what_cannot_be_exported_is_refused_before_anything_is_written(spec, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        export_web(spec, tmp_path / "out", "fortress")
    assert not (tmp_path / "out").exists()


def test_a_game_of_many_boards_is_refused(tmp_path):
    with pytest.raises(ValueError, match="plays one board"):
        export_web("pretrained", tmp_path, make("fortify-boards"))


def test_a_users_game_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no JavaScript form"):
        export_web("heuristic", tmp_path, load_example("pig.py").Pig())
