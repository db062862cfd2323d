"""`dicefort move` and `dicefort serve`."""

import copy
import io
import json
import random
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import httpx
import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort.envs.core.registry import named_game
from dicefort.play import launch, service
from helpers.browser import CHROMIUM, OFFLINE
from helpers.processes import running
from helpers.variants import make

SITE = "http://localhost:5173"
WON = {"to_move": 0, "walls": [[4, 5, 6], [3]], "monsters": [[4], [1, 2, 3]]}
OPEN = {"to_move": 0, "walls": [[4, 5, 6], [3, 4]], "monsters": [[1, 4], [1, 2, 3]]}
WALKING = {"to_move": 0, "roll": 2, "counters": ["0", "7"], "out": [], "forts": {"0": 0, "7": 1}}
JUNK = [None, True, -1, 0, 1, 2, 6, 7, 10**30, 0.5, float("nan"), "", "0", "\ud800", "é\0", [], {}]
JUNK += [[[]], [None], [[1] * 6], {"": {}}, {"nodes": 1, "edges": 1}, "fortify", "petersen"]

pytestmark = pytest.mark.filterwarnings("ignore:a position does not show|the request")


def connect(url):
    return httpx.Client(base_url=url, timeout=600, trust_env=False)


@pytest.fixture(scope="module")
def client():
    served = dict.fromkeys(["pretrained", "random", "heuristic", "expectimax:depth=1"])
    with launch.serving(service.create_app(served, [f"{SITE}/game.html"])) as url:
        yield connect(url)


def ask(client, position=OPEN, **fields):
    return client.post("api/move", content=json.dumps({"position": position} | fields))


def move(cli, agent, position, *flags):
    code, out, err = cli("move", agent, "--position", json.dumps(position), "--json", *flags)
    assert code == 0, err
    return json.loads(out)


@pytest.mark.parametrize("variant", ["fortress", "fortress-3p-money", "fortify", "fortify-4p"])
def test_both_give_the_agents_move_in_the_game_that_the_position_shows(cli, client, variant):
    game, rng = named_game(variant), np.random.default_rng(0)
    agent, state = dicefort.load_agent("pretrained", game), game.new_state(rng)
    for _ in range(5):
        found = ask(client, state.position()).json()
        assert found == move(cli, "pretrained", state.position())
        action, values = agent.choose(state), agent.evaluator.score_actions(state.array[None])[0]
        assert (found["action"], found["game"]) == (action, str(game))
        assert found["text"] == found["moves"][0]["text"] == game.describe(action)
        expected = {each: values[each] for each in np.flatnonzero(values > -np.inf)}
        assert {each["action"]: each["value"] for each in found["moves"]} == pytest.approx(expected)
        state = state.step(action, rng)[0]


def test_a_position_comes_from_a_file_or_a_pipe_in_any_unicode(cli, tmp_path, monkeypatch):
    content = json.dumps(WON).encode("utf-16")
    (tmp_path / "a.json").write_bytes(content)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    for source in tmp_path / "a.json", "-":
        code, out, _ = cli("move", "heuristic", "--position", source)
        assert (code, out.splitlines()[0]) == (0, "monster 4 attacks wall 3 (action 38)")
    code, _, err = cli("move", "heuristic", "--position", tmp_path / "b.json")
    assert (code, "neither a JSON object nor a file" in err) == (2, True)


def test_a_board_that_is_taken_for_granted_is_named(cli):
    with pytest.warns(UserWarning, match="does not show its board.*marches"):
        move(cli, "random", WALKING)
    assert "petersen" in move(cli, "random", WALKING, "--board", "petersen")["game"]


def last(game, seed):
    return lambda observations, masks: print("thinking") or masks.cumsum(1).argmax(1)


def test_agents_without_values_give_probabilities(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", sys.modules[__name__])
    found = move(cli, "py:mine:last", OPEN)
    chances = {each["action"]: each["value"] for each in found["moves"]}
    assert found["value_kind"] == "probability"
    assert chances == {action: action == found["action"] == max(chances) for action in chances}
    uniform = [each["value"] for each in move(cli, "random", OPEN)["moves"]]
    assert uniform == pytest.approx([1 / len(chances)] * len(chances))


def mindful(game, seed):
    return dicefort.RecurrentAgent(lambda _, masks, memory: (masks.argmax(1), memory), game, 4)


@pytest.mark.parametrize("command", [["move", "--position", json.dumps(OPEN)], ["serve"]])
def test_an_agent_with_memory_is_refused(cli, monkeypatch, command):
    monkeypatch.setitem(sys.modules, "mine", sys.modules[__name__])
    monkeypatch.setattr(launch, "listen", lambda *_: pytest.fail("it was served"))
    code, _, err = cli(*command, "py:mine:mindful")
    assert (code, "has memory" in err) == (2, True)


def test_a_seed_fixes_a_draw_and_a_level_takes_a_win(cli, client):
    def actions(position, seeds, **fields):
        return [ask(client, position, seed=each, **fields).json()["action"] for each in seeds]

    drawn = actions(OPEN, range(20), level="easy")
    assert len(set(drawn)) > 1
    assert drawn == actions(OPEN, range(20), level="easy")
    assert drawn[3] == move(cli, "pretrained:level=easy", OPEN, "--seed", 3)["action"]
    assert len(set(actions(OPEN, [None] * 30, agent="random"))) > 1
    assert set(actions(WON, range(20), level="easy")) == {38}


def board(graph):
    return {"board": dicefort.make_game("fortify", board=graph).options["board"]}


def test_a_request_changes_the_served_variant_only_if_it_asks_to():
    served = service.Service({"random": make("fortify-petersen")})

    def game(**fields):
        return served.answer(service.Question(position=WALKING, **fields)).game

    assert game() == game(game="fortify") == str(make("fortify-petersen"))
    assert game(options={"board": "marches"}) == str(make("fortify"))
    assert game(options=board(nx.cycle_graph(9))) != game()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"agent": "py:os:getcwd"}, "unknown agent"),
        ({"agent": "pretrained:version=2"}, "unknown agent"),
        ({"level": "eazy"}, "did you mean 'easy'"),
        ({"level": "easy", "agent": "random"}, "has no levels"),
        ({"seed": -1}, "seed must be"),
        ({"postion": {}}, "postion"),
        ({"game": "fortress-3p"}, "must have 3 entries"),
        ({"position": OPEN | {"to_move": None}}, "the game is over"),
        ({"position": WALKING | {"counters": ["0", "Rome"]}}, "Rome"),
        ({"game": "fortify", "options": {"board": __file__}}, "unknown built-in board"),
        ({"game": "fortify", "options": board(nx.cycle_graph(401))}, "400 lines"),
        (
            {"agent": "expectimax:depth=1", "game": "fortify", "options": board(nx.cycle_graph(9))},
            "only a built-in board",
        ),
    ],
)
def test_a_bad_request_is_refused_with_the_cause(client, fields, cause):
    response = ask(client, **fields)
    assert (response.status_code, cause in response.json()["error"]) == (400, True)


def test_a_refused_position_is_told_which_variant_was_assumed(cli, client):
    teams = {"to_move": 0, "roll": 1, "counters": ["0", "7", "9", "12"], "forts": {"9": 0}}
    refusals = [
        ask(client, teams).json()["error"],
        cli("move", "random", "--position", json.dumps(teams))[2],
    ]
    for refusal in refusals:
        assert "read in fortify (4 players, board marches)" in refusal
        assert "does not show its teams" in refusal
    assert ask(client, teams, options={"teams": 2}).status_code == 200


def test_the_description_has_every_key_of_each_games_positions(client):
    operation = client.get("openapi.json").json()["paths"]["/api/move"]["post"]
    request = operation["requestBody"]["content"]["application/json"]["schema"]
    forms = request["properties"]["position"]["anyOf"][:2]
    fullest = dicefort.make_game("fortify", boards=["petersen", "grid3x3"], sudden_death=5)
    for form, game in zip(forms, [make("fortress-money"), fullest], strict=True):
        assert form["properties"].keys() == game.open(0).state.position().keys()
        (example,) = form["examples"]
        for left_out in None, *example:
            response = ask(client, {key: example[key] for key in example if key != left_out})
            assert (response.status_code == 400) == (left_out in form["required"])


def fails_with_three(game, seed):
    def choose_badly(observations, masks):
        return masks.argmax(1) + 0 // (3 - game.num_players)

    return choose_badly


def test_an_agents_failure_is_logged_with_its_traceback_and_a_hang_up_is_not(
    monkeypatch, caplog, capfd
):
    monkeypatch.setitem(sys.modules, "mine", sys.modules[__name__])
    with launch.serving(service.create_app({"py:mine:fails_with_three": None})) as url:
        client = connect(url)
        with socket.create_connection((client.base_url.host, client.base_url.port)) as leaver:
            leaver.sendall(b"POST /api/move HTTP/1.1\r\nHost: localhost\r\n")
            leaver.sendall(b"Content-Length: 99\r\n\r\n{")
            assert ask(client).status_code == 200
        assert ask(client, seed=-1).status_code == 400
        assert not caplog.text
        error = ask(client, {"to_move": 0, "walls": [[1]] * 3, "monsters": [[1]] * 3}).json()
    assert "raised ZeroDivisionError" in error["error"]
    assert "in choose_badly" in caplog.text
    assert "ClientDisconnect" not in caplog.text + capfd.readouterr().err


def test_a_body_must_be_small_and_unambiguous(client):
    for content, status in [
        (b" " * (service.MAX_BYTES + 1), 413),
        (b"[" * 100_000, 400),
        (json.dumps({"position": OPEN}).replace('"to_move": 0', '"to_move": 0, "to_move": 1'), 400),
    ]:
        assert client.post("api/move", content=content).status_code == status


def test_a_full_queue_turns_requests_away(client, monkeypatch):
    release, respond = threading.Event(), service._respond
    monkeypatch.setattr(service, "MAX_WAITING", 2)
    monkeypatch.setattr(service, "_respond", lambda *given: release.wait(60) and respond(*given))
    with ThreadPoolExecutor(3) as pool:
        statuses = []
        for each in as_completed([pool.submit(ask, client) for _ in range(3)]):
            statuses.append(each.result().status_code)
            release.set()
    assert statuses == [429, 200, 200]


def test_only_a_named_origin_is_let_in(client):
    preflight = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "a"}
    for origin, status in (SITE, 200), ("http://localhost:5174", 403), ("null", 403):
        for response in (
            client.options("api/move", headers={"Origin": origin} | preflight),
            client.post("api/move", json={"position": OPEN}, headers={"Origin": origin}),
        ):
            allowed = response.headers.get("access-control-allow-origin")
            assert (response.status_code, allowed) == (status, SITE if status == 200 else None)
    assert client.get("docs", headers={"Host": "rebound.test"}).status_code == 403


@pytest.mark.parametrize("origin", ["*", "null", "localhost:5173", "file:///a.html", "http://*.a"])
def test_what_is_not_one_site_cannot_be_allowed(cli, origin):
    code, _, err = cli("serve", "random", "--allow-origin", origin)
    assert (code, "not a site's address" in err) == (2, True)


def mutated(value, rng):
    """`value`, with one part of it replaced, removed or repeated."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(JUNK)
    value, chance = copy.copy(value), rng.random()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance < 0.1:
        del value[key]
    elif chance < 0.2 and isinstance(value, list):
        value.append(value[key])
    else:
        value[key] = mutated(value[key], rng)
    return value


def test_damaged_requests_get_an_answer_or_a_cause(cli, client):
    rng, statuses = random.Random(0), []
    loaded = {"gambling": True, "stake_unit": 2, "dice_weights": [[1, 1, 1, 1, 1, 5]]}
    good = [
        {"position": OPEN, "agent": "pretrained", "level": "expert", "seed": 1},
        {"position": OPEN | {"stakes": [15, 7]}, "game": "fortress", "options": loaded},
        {"position": WALKING, "agent": "heuristic"},
        {"position": WALKING, "options": {"teams": None} | board(nx.cycle_graph(9))},
    ]
    for index in range(800):
        content = json.dumps(mutated(rng.choice(good), rng)).encode()
        if index % 10 == 0:
            content = content[: rng.randrange(len(content))] + rng.randbytes(2)
        response = client.post("api/move", content=content)
        assert response.json().keys() & {"action", "error"}, content
        statuses.append(response.status_code)
    assert set(statuses) == {200, 400}
    damaged = [json.dumps(mutated(rng.choice(good)["position"], rng)) for _ in range(100)]
    assert {cli("move", "heuristic", f"--position={each}")[0] for each in damaged} == {0, 2}


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
def test_the_page_describes_and_tries_the_service_with_nothing_from_elsewhere(client):
    playwright, requested = pytest.importorskip("playwright.sync_api"), []
    with playwright.sync_playwright() as browsers:
        page = browsers.chromium.launch(executable_path=CHROMIUM, args=OFFLINE).new_page()
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"{client.base_url}docs")
        page.get_by_text("level: string, optional").wait_for()
        page.get_by_text("Each seat's wall").wait_for()
        page.get_by_role("button").click()
        playwright.expect(page.get_by_role("status")).to_contain_text('"action"', timeout=60_000)
    assert all(url.startswith(str(client.base_url)) for url in requested)


SLOW_AGENT = """
import sys, time
def make(game, seed):
    def play(observations, masks):
        if game.num_players == 3:
            sys.exit(0)
        if game.num_players == 4:
            print("thinking", flush=True)
            time.sleep(600)
        return masks.argmax(1)
    return play
"""


@pytest.mark.slow
def test_the_command_outlives_an_agents_exit_and_ctrl_c_stops_it_at_work(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW_AGENT)
    command = ["-m", "dicefort", "serve", "py:slow:make", "--port", 0]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with ThreadPoolExecutor() as pool, running(*command, cwd=tmp_path, **pipes) as process:
        client = connect(re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0])
        two, three, four = (
            {"to_move": 0, "walls": [[1]] * n, "monsters": [[1]] * n} for n in (2, 3, 4)
        )
        assert [ask(client, each).status_code for each in (three, two)] == [400, 200]
        pool.submit(ask, client, four)
        assert process.stdout.readline() == "thinking\n"
        process.send_signal(signal.SIGINT)
        code, log = process.wait(60), process.stderr.read()
        # The only traceback is that of the agent's exit.
        assert (code, log.count("Traceback"), log.splitlines()[-1]) == (0, 1, "SystemExit: 0")
