import itertools
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import networkx as nx
import pytest

import dicefort
from dicefort.agents.base import RandomAgent
from dicefort.envs.boards import load_board
from dicefort.play import launch, server
from dicefort.play.guards import MAX_REQUEST_BYTES
from dicefort.play.room import MAX_TABLES
from dicefort.play.roster import Roster
from helpers.replays import from_position, random_game
from helpers.variants import make

TWO_PEOPLE = {"game": "fortress", "seats": ["person", "person"]}


@pytest.fixture(scope="module")
def client():
    app = server.create_app(roster=Roster(["expectimax:depth=1"]), seed=0)
    with launch.serving(app) as url, connect(url) as client:
        yield client


def connect(url):
    return httpx.Client(base_url=url, timeout=600, trust_env=False)


def load(client, replay):
    return client.post("api/replays", content=replay.dumps()).json()


def test_the_page_loads_nothing_from_elsewhere(client):
    assert "default-src 'self'" in client.get("").headers["content-security-policy"]
    assert client.get("docs").status_code == 404
    page = Path(server.__file__).parent / "page"
    for file in page.rglob("*.*"):
        addresses = set(re.findall(r"https?://[^\"']+", file.read_text("utf-8")))
        assert addresses <= {"http://www.w3.org/2000/svg"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "example.invalid"}, 403),
        ({"Host": "127.0.0.1.example.invalid"}, 403),
        ({"Origin": "http://example.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_our_own_page_is_answered(client, headers, status):
    assert client.post("api/tables", json=TWO_PEOPLE, headers=headers).status_code == status


def test_requests_are_bounded(client):
    assert client.post("api/replays", content=b" " * (MAX_REQUEST_BYTES + 1)).status_code == 413
    assert client.post("api/replays", content=iter([b"{}"])).status_code == 411
    dense = {"game": "fortify", "options": {"board": load_board(nx.complete_graph(91)).to_json()}}
    assert "up to 4,000 lines" in client.post("api/variants", json=dense).json()["error"]


def test_the_least_recently_used_table_makes_room(client):
    def deal():
        return "api/tables/" + client.post("api/tables", json=TWO_PEOPLE).json()["id"]

    in_use, idle, *_ = (deal() for _ in range(MAX_TABLES))
    client.get(in_use)
    deal()
    assert (client.get(in_use).status_code, client.get(idle).status_code) == (200, 404)


@pytest.mark.parametrize("spec", ["py:os:getcwd", ".", "expectimax:depth=8", "hard:depth=8"])
def test_a_request_cannot_name_an_agent_spec(client, spec):
    refused = client.post("api/tables", json=TWO_PEOPLE | {"seats": ["person", spec]})
    assert "unknown player" in refused.json()["error"]
    replay = random_game(make("fortress"), most_moves=1)
    replay.players = (spec, spec)
    assert load(client, replay)["people"] == [True, True]


def test_a_request_cannot_name_a_file(client, tmp_path):
    board = tmp_path / "ring.csv"
    board.write_text("a,b\nb,c\nc,a\n")
    variant = {"game": "fortify", "options": {"board": str(board)}}
    assert "unknown built-in board" in client.post("api/variants", json=variant).json()["error"]
    uploaded = client.post("api/boards", params={"name": str(board)}, content=b"x,y\ny,z\nz,x\n")
    assert uploaded.json()["edges"] == [["x", "y"], ["x", "z"], ["y", "z"]]


def test_only_an_ambiguous_file_is_offered_its_readings(client):
    def upload(content, **query):
        return client.post("api/boards", params=query, content=content).json()

    doubtful = b"a,b,c\nb,c,d\nc,d,a\nd,a,e\n"
    readings = upload(doubtful)["readings"]
    assert list(readings) == ["lines", "neighbours", "paths"]
    assert {form: upload(doubtful, form=form)["reading"] for form in readings} == readings
    assert list(upload(b"a,b\nb,#REF!\n", name="--form.csv")) == ["error"]


def test_an_upload_is_previewed_and_read_as_chosen(client):
    def upload(route, **query):
        return client.post(f"api/{route}", params=query, content=content).json()

    content = "1,Łódź,Ulm\n2,Ulm,Bonn\n".encode("cp1250")
    assert upload("previews") == {"rows": [], "needs_encoding": True}
    rows = upload("previews", encoding="cp1250")["rows"]
    assert rows == [["1", "Łódź", "Ulm"], ["2", "Ulm", "Bonn"]]
    board = upload("boards", encoding="cp1250", form="lines", columns="2,3")
    assert (board["form"], board["columns"]) == ("lines", [2, 3])
    assert {*map(frozenset, board["edges"])} == {*(frozenset(row[1:]) for row in rows)}


def test_no_message_sends_the_player_to_a_terminal(client, monkeypatch):
    files = [b"a,b,c\nb,c,d\nc,d,a\nd,a,e\n", b"K\xf6ln,Ulm\n", b'{"edges": [[1, 2]]}', b"a\n", b""]
    choices = [{}, {"form": "matrix"}, {"columns": "9"}, {"columns": "1"}, {"encoding": "x"}]
    answers = [
        client.post("api/boards", params=query, content=content)
        for content, query in itertools.product(files, choices)
    ]
    replay = random_game(make("fortress"), most_moves=1, players=["runs/a", "person"]).dumps()
    for content in replay, replay.replace('"fortress"', '"chess"'), replay[:50]:
        answers.append(client.post("api/replays", content=content))
    monkeypatch.setattr(server.views, "summary", lambda _: 1 / 0)
    answers.append(failure := client.get("api/menu", headers={"Connection": "close"}))
    assert (failure.status_code, "ZeroDivisionError" in failure.json()["error"]) == (500, True)

    page = (Path(server.__file__).parent / "page").rglob("*.*")
    sources = [file.read_text("utf-8") for file in page]
    assert not [text for text in sources if re.search("terminal|dicefort [a-z]", text)]
    texts = [answer.text for answer in answers]
    assert not [text for text in texts if re.search("terminal|dicefort [a-z]| --[a-z]|\\(--", text)]


def test_the_frameworks_refusals_have_our_form(client):
    unreadable = {"content": b"[" * 100_000, "headers": {"Content-Type": "application/json"}}
    responses = client.post("api/tables", **unreadable), client.get("api/nothing")
    assert [(each.status_code, *each.json()) for each in responses] == [
        (400, "error"),
        (404, "error"),
    ]


def test_an_agents_exit_is_a_refusal(client, monkeypatch):
    watched = TWO_PEOPLE | {"seats": ["random"] * 2}
    url = "api/tables/" + client.post("api/tables", json=watched).json()["id"]
    monkeypatch.setattr(RandomAgent, "choose", lambda *_: sys.exit(3))
    for route, body in (f"{url}/reply", {"revision": 0}), ("api/tables", watched):
        refused = client.post(route, json=body)
        assert (refused.status_code, "SystemExit: 3" in refused.text) == (400, True)


def test_an_agent_from_the_command_line_takes_a_seat(client):
    seats = {"seats": ["expectimax:depth=1"] * 2}
    view = client.post("api/tables", json=TWO_PEOPLE | seats).json()
    url = f"api/tables/{view['id']}"
    assert (
        "an agent is to move" in client.post(f"{url}/move", json={"revision": 0, "action": 0}).text
    )
    assert client.post(f"{url}/reply", json={"revision": 0}).json()["first"] == 1


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"action": 5}, 400),
        ({"action": 10**30}, 400),
        ({"action": "6"}, 400),
        ({"action": 6, "dice": [6]}, 400),
        ({"action": 6, "revision": 1}, 409),
    ],
)
def test_a_bad_move_changes_nothing(client, body, status):
    position = {"to_move": 0, "walls": [[6], [6]], "monsters": [[1], [1]]}
    view = load(client, from_position(make("fortress"), position))
    url = f"api/tables/{view['id']}"
    refused = client.post(f"{url}/move", json={"revision": 0} | body)
    assert (refused.status_code, list(refused.json())) == (status, ["error"])
    assert client.get(url).json() == view


@pytest.mark.parametrize(
    ("move", "fates"),
    [
        (("monster 3 fights monster 3", 1, 3), [("re-rolled", 3), ("re-rolled", 1)]),
        (("monster 3 fights monster 5", 6), [("re-rolled", 6), ("grows", 6)]),
        (("monster 6 fights monster 5", 5), [("stays", 6), ("re-rolled", 5)]),
        (("monster 6 attacks wall 4",), [("gone", None), ("gone", None)]),
    ],
)
def test_a_clash_says_what_became_of_both_dice(client, move, fates):
    position = {"to_move": 0, "walls": [[6, 6], [4, 6]], "monsters": [[3, 6], [3, 5]]}
    clash = load(client, from_position(make("fortress"), position, move))["frames"][1]["clash"]
    assert [(die["fate"], die.get("became")) for die in clash] == fates


def test_a_node_named_like_a_player_keeps_its_name(client):
    game = dicefort.make_game("fortify", board=nx.cycle_graph(["Player 0", "b", "c"]))
    position = {"to_move": 0, "roll": None, "counters": [None, None]}
    view = load(client, from_position(game, position, ("go to Player 0",)))
    assert view["frames"][1]["events"][0]["text"] == "Blue places on Player 0."


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="a child cannot be sent Ctrl-C")
def test_the_command_serves_a_replay_until_ctrl_c(tmp_path):
    random_game(make("fortress")).save(tmp_path / "a.json")
    command = [sys.executable, "-m", "dicefort", "play", "--no-browser", "--port", "0"]
    with subprocess.Popen(
        [*command, "--replay", tmp_path / "a.json"],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            line = process.stdout.readline()
            url, table = re.search(r"(http://127\.0\.0\.1:\d+/)#(\S+)", line).groups()
            with connect(url) as client:
                assert client.get(f"api/tables/{table}").json()["result"]["winners"]
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()
