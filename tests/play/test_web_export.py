"""The web export, played by Node against the engine, and its page in Chromium."""

import copy
import errno
import functools
import http.server
import itertools
import json
import os
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort.agents import levels
from dicefort.agents.base import softmax
from dicefort.agents.networks.kinds import new_network
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.wins import immediate_wins
from dicefort.envs.boards import generate_board
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves
from dicefort.play.web_export import SOURCES, export_web
from dicefort.support import outputs
from dicefort.training.loading import load_recipe
from dicefort.training.sources import recipe_names
from helpers.browser import CHROMIUM, OFFLINE
from helpers.examples import load_example
from helpers.paths import FIXTURES
from helpers.variants import FIRST_VARIANTS, make

DRIVER = Path(__file__).with_name("web_export_driver.mjs")
STORED = FIXTURES / "web_export_v1"
NAMES = [
    "__proto__",
    "constructor",
    "<img src=x onerror=alert(1)>",
    '"</script>`${x}`',
    "Łódź",
    "7",
]
BOARDS = {
    "tree": nx.balanced_tree(2, 4),
    "tail": nx.lollipop_graph(4, 14),
    "names": nx.relabel_nodes(nx.wheel_graph(6), dict(enumerate(NAMES))),
    "large": generate_board(140, 3, "open"),
}

pytestmark = pytest.mark.skipif(shutil.which("node") is None, reason="node is not on PATH")


def node(folder, calls):
    done = subprocess.run(
        ["node", DRIVER, folder], input=json.dumps(calls).encode(), capture_output=True, timeout=120
    )
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def decisions(agent, count):
    """From games in which half the moves are the agent's, so that some last long."""
    batch, rng, found = agent.game.batch(count // 50, seed=5), np.random.default_rng(5), []
    for _ in range(50):
        found.append(batch.states.copy())
        batch.step(np.where(rng.random(len(batch)) < 0.7, agent.act(batch), batch.random_actions()))
    return np.concatenate(found)


def check_against_engine(agent, folder, count, variant=None):
    """With `variant`, an earlier export in `folder` is loaded with those options."""
    game, rows = agent.game, decisions(agent, count)
    if variant is None:
        export_web(agent, folder)
    states, some = [State(game, row) for row in rows], range(0, count, 7)
    positions, scores = [state.position() for state in states], levels.move_scores(agent, rows)
    legal = Moves(game, rows)
    wins = legal.by_action(immediate_wins(legal), 0.0) > 0
    values = scores if agent.values_moves else np.where(wins, 1, softmax(scores, 1.0))
    chosen, chances = agent.actions(rows), levels.at_level(agent, "medium").probabilities(rows)
    steps = [states[row].advance(chosen[row], row) for row in some]
    calls = [[method, position] for method in ("moves", "choose") for position in positions]
    calls += [["policy", positions[row], {"level": "medium"}] for row in some]
    calls += [
        ["step", positions[row], int(chosen[row]), step.dice]
        for row, step in zip(some, steps, strict=True)
    ]
    answers = iter(node(folder, [["load", variant or {}], *calls]))
    assert next(answers)["title"] == str(game).replace(", loaded dice", "")

    found = np.full(scores.shape, np.nan)
    for row, winning in zip(found, wins, strict=True):
        moves = next(answers)
        assert all(move["wins"] == winning[move["action"]] for move in moves)
        row[[move["action"] for move in moves]] = listed = [move["value"] for move in moves]
        assert listed == sorted(listed, reverse=True)
        assert all(move["text"] == game.describe(move["action"]) for move in moves)
    is_legal = game.masks(rows).astype(bool)
    assert (~np.isnan(found) == is_legal).all()
    assert np.abs(found[is_legal] - values[is_legal]).max() < 2e-5
    picked = [next(answers)["action"] for _ in states]
    assert (scores[range(count), chosen] - scores[range(count), picked]).max() < 1e-5
    for row in some:
        policy = {move["action"]: move["probability"] for move in next(answers)}
        listed = [policy.get(action, 0) for action in range(game.num_actions)]
        assert np.abs(listed - chances[row]).max() < 2e-4
    for after, events, dice in steps:
        step, seats = next(answers), range(game.num_players)
        assert step["position"] == after.position()
        assert [roll["face"] for roll in step["rolls"]] == dice
        assert step.get("path") == events[0].details.get("path")
        deaths = [event for event in events if event.kind == "destroyed"]
        assert step["destroyed"] == [{"seat": each.seat, **each.details} for each in deaths]
        assert step["winners"] == [s for s in seats if after.is_over and not after.has_lost(s)]
        assert ("coins" in step) == (after.is_over and game.options.get("gambling", False))
        if "coins" in step:
            coins = game.returns(after.array[None])[0] * 18 * game.stake_unit
            assert step["coins"] == coins.round().tolist()


@pytest.mark.parametrize("variant", ["fortress-4-money", "fortify-2v2v2"])
def test_node_plays_as_the_engine_does(variant, tmp_path):
    check_against_engine(dicefort.load_agent("pretrained", make(variant)), tmp_path, 500)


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


def noisy_agent(game, shape, algorithm="td"):
    """Every weight counts, so that no wrong feature can go unseen."""
    network, rng = new_network(shape, game, algorithm == "td"), np.random.default_rng(0)
    arrays = network.arrays().items()
    network.load_arrays(
        {name: rng.normal(0, 0.2, each.shape).astype("f4") for name, each in arrays}
    )
    return network.agent()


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


def edges_of(graph):
    return {"edges": [[str(one), str(other)] for one, other in graph.edges]}


ROADS = {"edges": [list(edge) for edge in generate_board(30, 0, "roads").edges]}
UNEXPORTED = [
    {"board": ROADS, "suddenDeath": None},
    {"board": edges_of(nx.wheel_graph(11)), "players": 3, "suddenDeath": 0},
    {"board": ROADS, "players": 6, "teams": 3, "suddenDeath": 9},
    {"board": edges_of(BOARDS["tail"]), "players": 4, "teams": 2, "suddenDeath": 3},
    {"board": edges_of(nx.grid_2d_graph(7, 10)), "players": 5, "suddenDeath": 40},
]


def game_of(variant):
    names = {"players": "num_players", "suddenDeath": "sudden_death"}
    return dicefort.make_game("fortify", **{names.get(key, key): variant[key] for key in variant})


@pytest.mark.parametrize("algorithm", ["td", "ppo"])
def test_a_graph_network_plays_variants_that_were_not_exported(algorithm, tmp_path):
    game = dicefort.make_game("fortify", board="petersen", sudden_death=5)
    agent = noisy_agent(game, NetworkShape(kind="graph", channels=10, layers=2), algorithm)
    check_against_engine(agent, tmp_path, 100)
    assert not (tmp_path / "any-board.safetensors").exists()
    for variant in UNEXPORTED:
        check_against_engine(
            agent.network.for_game(game_of(variant)).agent(), tmp_path, 250, variant
        )


@pytest.mark.parametrize(("board", "has_its_own"), [("petersen", True), ("grid3x3", False)])
def test_pretrained_plays_variants_that_were_not_exported(board, has_its_own, tmp_path):
    export_web("pretrained", tmp_path, dicefort.make_game("fortify", board=board))
    assert (tmp_path / "any-board.safetensors").exists() == has_its_own
    for variant in UNEXPORTED[::2]:
        agent = dicefort.load_agent("pretrained", game_of(variant))
        check_against_engine(agent, tmp_path, 100, variant)


def test_a_network_keeps_what_it_knows_of_a_rule_that_was_not_exported(tmp_path):
    variant = {"board": ROADS, "suddenDeath": 6}
    agent = noisy_agent(game_of(variant), NetworkShape(kind="sparse", hidden=[4], any_board=True))
    dicefort.save_checkpoint(agent, agent.game, stored := tmp_path / "a.safetensors")
    export_web(stored, tmp_path, "fortify-petersen")
    check_against_engine(dicefort.load_agent(stored, agent.game), tmp_path, 100, variant)


def test_a_network_of_one_board_refuses_another(tmp_path):
    game = make("fortify-petersen")
    export_web(noisy_agent(game, NetworkShape(kind="sparse", hidden=[4])), tmp_path)
    own = {"board": {"edges": [edge[::-1] for edge in game.board.edges]}, "players": 2}
    same, *others = node(
        tmp_path, [["load", each] for each in (own, UNEXPORTED[0], {"players": 3})]
    )
    assert same["title"] == str(game)
    assert [f"plays only {game}" in each["error"] for each in others] == [True, True]
    [refusal] = node(export_web("pretrained", tmp_path, "fortress"), [["load", {"players": 3}]])
    assert 'unknown key in the options: "players"' in refusal["error"]


def test_it_refuses_the_variants_that_python_refuses_and_numbers_nodes_alike(tmp_path):
    names = [*NAMES, "n10", "n2", "n02", "n", "N", "10"]
    names += ["\uffee", "😀" * 200, "9" * 30, "9" * 29 + "8"]
    paths = [names, [3, 10, 2], ["a"], ["a", "a"], ["a", "b", "b"], ["a", ""], ["a", "x" * 201]]
    paths += [["a", "b\0"], ["a", "\ud800"], ["a", "b\tc"], range(1024), range(1025)]
    boards = [{"edges": [*map(list, itertools.pairwise(path))]} for path in paths]
    boards += [
        {"edges": edges} for edges in ("ab", [["a"]], ["ab"], [[1, 2], [3, 4]], [[1, 2], [2, 1]])
    ]
    boards += [{}, {"edges": [[1, 2]], "lines": []}, {"edges": [[1, 2]], "coordinates": []}]
    variants = [{"board": board} for board in boards] + [
        {"board": {"edges": [[1, 2]]}, "players": 3}
    ]
    variants += [
        {"board": ROADS, "players": players, "teams": teams}
        for players in (1, 2, 3, 4, 6, 7, 2.5, "2")
        for teams in (None, 0, 2, 3, 4)
    ]
    variants += [{"board": ROADS, "suddenDeath": each} for each in (-1, 0, 1, 10**6, 10**7, True)]
    export_web("pretrained", tmp_path, "fortify-petersen")
    refused = 0
    for variant, answer in zip(
        variants, node(tmp_path, [["load", v] for v in variants]), strict=True
    ):
        try:
            game = game_of(variant)
        except ValueError as error:
            refused += 1
            assert answer["kind"] == "Error"
            words = answer["error"].replace('"', "'").split()
            assert words[1:3] == str(error).split()[1:3]
        else:
            assert (answer["title"], answer["sides"]) == (str(game), game.num_sides)
            assert answer["board"]["lines"] == [*map(list, game.board.edges)]
            assert answer["actions"] == [*map(game.describe, range(game.num_actions))]
    assert len(variants) - refused == 15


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
    calls += [["choose", each, {}, [*draw]] for each in (position, winning) for draw in draws]
    folder = export_web("pretrained:level=easy", tmp_path, "fortress")
    policy, level, options, step, *chosen = node(folder, calls)
    assert 'unknown level "eazy"' in level["error"]
    assert "must be a plain object" in options["error"]
    assert "action 0 is illegal" in step["error"]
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
        pytest.param("pretrained:version=1", "is a dice network", marks=pytest.mark.slow),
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


@contextmanager
def served(folder):
    """The export's page on a phone, from Python's own server, with seeded dice and no pauses."""
    playwright = pytest.importorskip("playwright.sync_api")
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    server, problems = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler), []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/"
    with server, playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport={"width": 360, "height": 740})
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda sent: sent.url.startswith(url) or problems.append(sent.url))
        page.add_init_script(
            """let seed = 1;
            Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
            const later = setTimeout;
            window.setTimeout = (work) => later(work, 0);"""
        )
        page.goto(url)
        try:
            yield page
        finally:
            server.shutdown()
    assert not problems


def has_turn(page):
    settled = page.wait_for_selector("body:is([data-turn=you], [data-turn=nobody])")
    return settled.get_attribute("data-turn") == "you"


def play_out(page):
    while has_turn(page):
        if page.locator(".attacker").count():
            page.locator(".attacker").first.dispatch_event("click")
        page.locator(".target, [data-action]").first.dispatch_event("click")
    return page.inner_text("#status")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"), [("fortress", {}), ("fortify", {"board": BOARDS["names"]})]
)
def test_the_page_plays_a_game_from_a_static_server(name, options, tmp_path):
    game = dicefort.make_game(name, **options)
    with served(export_web("pretrained", tmp_path, game, title=NAMES[2])) as page:
        page.select_option("#level", "hard")
        page.reload()
        assert re.match(r"(Victory!|Defeat.) \w+ wins\s+\w+ is destroyed: ", play_out(page))
        assert (page.input_value("#level"), page.title()) == ("hard", NAMES[2])
        assert "Hard agent" in page.inner_text("main")
        assert "Orange" in page.inner_text("#log")
        assert page.locator("#rules dt").all_inner_texts()[:2] == ["Set-up", "Your turn"]
        assert not re.search("Teams|Sudden death|For money", page.inner_text("#rules"))
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        if options:
            assert set(page.locator(".label").all_text_contents()) >= {"__proto__", "Łódź"}
        page.click("#again")
        assert has_turn(page)
        assert not page.locator("img").count()


@pytest.mark.slow
def test_the_page_counts_down_to_ruins_and_is_played_by_keys(tmp_path):
    game = dicefort.make_game("fortify", board=nx.grid_2d_graph(4, 4), sudden_death=2)
    with served(export_web("pretrained", tmp_path, game)) as page:
        assert has_turn(page)
        assert "Sudden death in 2 turns" in page.inner_text("#status")
        assert "Sudden death" in page.inner_text("#rules")
        while has_turn(page):
            moves = page.locator("#log .move").count()
            page.keyboard.press("ArrowRight")
            page.keyboard.press("Enter")
            assert page.locator("#log .move").count() > moves
            has_turn(page)
            assert page.evaluate("document.activeElement.matches('[data-pick], #again')")
        assert page.locator(".ruin").count() > 0
        page.keyboard.press("Home")
        assert not page.locator(".ruin").count()
        page.click("#resume")
        assert "is destroyed: " in page.inner_text("#status")


@pytest.mark.slow
def test_a_reload_plays_the_newest_export_and_shows_its_payout(tmp_path):
    export_web("pretrained", tmp_path, "fortify-petersen")
    for path in tmp_path.rglob("*"):  # A browser keeps a file for a tenth of its age.
        os.utime(path, (1e9, 1e9))
    with served(tmp_path) as page:
        assert has_turn(page)
        export_web("pretrained", tmp_path, make("fortress-4-money"))
        page.reload()
        result = play_out(page)
        assert page.inner_text("h1") == "Fortress"
        stakes = [int(text.split()[1]) for text in page.locator(".stake").all_text_contents()]
        assert f"The pot of {sum(stakes)} coins is paid out" in result
        gain = sum(map(int, re.findall(r"(\d+) to Blue", result))) - stakes[0]
        assert result.startswith("Victory") == (gain > 0)
        assert (
            page.locator(".coins").first.inner_text().replace("\u2212", "-").startswith(f"{gain:+}")
        )
