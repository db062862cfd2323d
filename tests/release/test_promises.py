"""What a release promises: its names and flags stay, and what it stored still opens.

The interface pins the names that the docs show. Never make a stored fixture again.
"""

import inspect
import json
import re
import shutil
from pkgutil import resolve_name

import httpx
import numpy as np
import pytest
import typer.main
from safetensors.numpy import load_file

import dicefort
from dicefort.agents.base import softmax
from dicefort.agents.formats.runs import RunFolder
from dicefort.cli import app
from dicefort.envs.core.registry import VARIANTS, named_game
from dicefort.play import launch, server, service
from dicefort.training.loading import load_recipe, resolve
from dicefort.training.resuming import resumed
from dicefort.training.sources import read_source
from helpers.first_networks import first_network
from helpers.pages import PAGES, page_text, table_under
from helpers.paths import FIXTURES

INTERFACE = json.loads((FIXTURES / "interface.json").read_text())
DOCUMENTED = "\n".join(
    code for page in PAGES for code in re.findall(r"(?s)```.*?```|`[^`]+`", page.read_text("utf-8"))
)
STORED = FIXTURES / "agents_v1"
STORED_V2 = FIXTURES / "agents_v2"
POLICIES = {
    f"{folder.name}/{name}": cases
    for folder in (STORED, STORED_V2)
    for name, cases in json.loads((folder / "policies.json").read_text()).items()
}


def commands(command=None, name="dicefort"):
    command = command or typer.main.get_command(app)
    found = {name: [flag for each in command.params for flag in each.opts + each.secondary_opts]}
    for word, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{name} {word}")
    return found


@pytest.mark.parametrize("name", INTERFACE["python"])
def test_a_public_name_keeps_its_parameters_in_order(name):
    promised, found = INTERFACE["python"][name], resolve_name(name)
    if promised is not None:
        assert list(inspect.signature(found).parameters)[: len(promised)] == promised


def test_the_docs_show_every_pinned_name():
    words = set(re.findall(r"\w+", DOCUMENTED))
    assert [name for name in INTERFACE["python"] if re.split("[:.]", name)[-1] not in words] == []


def test_every_name_that_the_docs_import_or_spell_out_is_pinned():
    shown = set(re.findall(r"\bdicefort(?:\.\w+)+", DOCUMENTED))
    for module, names in re.findall(r"from (dicefort\S*) import (.*)", DOCUMENTED):
        shown |= {f"{module}.{name}" for name in names.split(", ")}
    pinned = {name.replace(":", ".") for name in INTERFACE["python"]}
    assert [name for name in shown - pinned if not inspect.ismodule(resolve_name(name))] == []


def test_commands_keep_their_flags_and_new_ones_are_pinned():
    assert {name: set(flags) for name, flags in commands().items()} == {
        name: set(flags) for name, flags in INTERFACE["commands"].items()
    }


def test_the_tables_routes_are_all_pinned_and_documented():
    paths = server.create_app().openapi()["paths"]
    served = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    documented = {row[0].replace("ID", "{table_id}") for row in table_under("play", "Routes")}
    assert served == set(INTERFACE["routes"]) == documented


def test_the_tables_routes_keep_their_requests_and_answers():
    answers, table_id = {}, None

    def call(route, **request):
        method, path = route.format(table_id=table_id).split()
        answers[route] = client.request(method, path, **request).raise_for_status().json()
        return answers[route]

    with (
        launch.serving(server.create_app()) as url,
        httpx.Client(base_url=url, timeout=600, trust_env=False) as client,
    ):
        call("GET /api/menu")
        board = call("POST /api/boards", params={"name": "a.csv"}, content="a,b\nb,c\nc,a\n")
        call("POST /api/previews", params={"name": "a.csv"}, content="a,b\nb,c\nc,a\n")
        call("POST /api/variants", json={"game": "fortify", "options": {"board": board}})
        wanted = {"game": "fortress", "options": {}, "seats": ["person", "random"], "seed": 1}
        view = call("POST /api/tables", json=wanted)
        table_id, table = view["id"], "/api/tables/{table_id}"
        assert view["awaits"] == "person"
        best = call(f"GET {table}/hint", params={"revision": 0})["choices"][0]
        assert {"action", "text", "chance"} <= best.keys()
        moved = call(f"POST {table}/move", json={"revision": 0, "action": best["action"]})
        assert (moved["first"], moved["awaits"]) == (1, "agent")
        assert {"position", "events"} <= moved["frames"][0].keys()
        call(f"POST {table}/reply", json={"revision": 1})
        assert len(call(f"GET {table}/review", params={"revision": 2})["moves"]) == 2
        assert len(call("POST /api/replays", json=call(f"GET {table}/replay"))["frames"]) == 3
        call(f"POST {table}/undo", json={"revision": 2})
        assert call(f"GET {table}") == view | {"revision": 3}
    for route, keys in INTERFACE["routes"].items():
        assert set(keys) <= answers[route].keys(), route


def test_the_move_service_keeps_its_routes_and_fields():
    promised, made = INTERFACE["service"], service.create_app({"random": None})
    assert {f"{max(each.methods - {'HEAD'})} {each.path}" for each in made.routes} == set(
        promised["routes"]
    )
    assert set(promised["request"]) <= service.Question.model_fields.keys()
    schemas = made.openapi()["components"]["schemas"]
    for name, fields in promised["answers"].items():
        assert set(fields) <= schemas[name]["properties"].keys()


@pytest.mark.parametrize("name", dicefort.__all__)
def test_each_root_name_is_pinned_and_in_the_reference(name):
    assert f"dicefort:{name}" in INTERFACE["python"]
    assert f"`{name}" in page_text("api")


@pytest.mark.parametrize("name", POLICIES)
def test_a_stored_agent_still_plays_as_it_did(name):
    agent = dicefort.load_agent(f"{FIXTURES / name}:temperature=1")
    for case in POLICIES[name]:
        policy = agent.policy(agent.game.from_position(case["position"]))
        assert list(policy) == case["actions"]
        assert np.array(list(policy.values())) == pytest.approx(case["chances"], abs=1e-4)


@pytest.mark.parametrize("name", ["ppo-run", "td-run", "ppo-mlp-run", "ppo-walk-run", "td-mlp-run"])
def test_a_stored_run_opens_whole_and_resumes(tmp_path, name):
    run = RunFolder(shutil.copytree(STORED / name, tmp_path / name))
    assert load_recipe(run.path / "recipe.toml").make_game() == run.game
    assert [row["steps"] for row in run.metrics()] == [steps for steps, _ in run.checkpoints()]
    dicefort.train(run.path / "recipe.toml", tmp_path / "afresh")
    before = load_file(run.checkpoints()[-1][1])
    longer = dicefort.train(run.path / "recipe.toml", run.path, steps=192, resume=True)
    assert [row["steps"] for row in longer.metrics()] == [64, 128, 192]
    after = load_file(longer.checkpoints()[-1][1])
    moved = [
        np.abs(after.get(key, after.get(f"network.{key}")) - before[key]).max() for key in before
    ]
    assert 0 < max(moved) < 0.01
    assert (
        len(dicefort.train(run.path / "recipe.toml", run.path, steps=256, resume=True).metrics())
        == 4
    )


@pytest.mark.parametrize("name", ["td-run", "ppo-run", "ppo-tanh-run", "maskable-ppo-run"])
def test_a_half_finished_run_of_0_2_ends_as_it_would_have(tmp_path, name):
    folder = shutil.copytree(STORED_V2 / name, tmp_path / name)
    before = RunFolder(folder).metrics()
    run = dicefort.train(folder / "recipe.toml", folder, resume=True)
    assert [row["steps"] for row in run.metrics()] == [64, 128, 192, 256]
    for then, now in zip(before, run.metrics(), strict=False):
        assert then.items() <= now.items()
        assert now["score"] == then["win_rate"]
    ours = load_file(run.checkpoints()[-1][1])
    for key, theirs in load_file(STORED_V2 / f"{name}-unbroken.safetensors").items():
        assert ours[key] == pytest.approx(theirs, abs=1e-4)


def test_a_run_of_0_2_on_a_list_of_boards_goes_on(tmp_path):
    shutil.unpack_archive(STORED_V2 / "td-boards-run.zip", tmp_path)  # It is mostly zeros.
    run = RunFolder(tmp_path)
    before = dicefort.load_agent(run).network.parameters
    longer = dicefort.train(run.path / "recipe.toml", run.path, steps=192, resume=True)
    assert [row["steps"] for row in longer.metrics()] == [64, 128, 192]
    assert longer.game == run.game and longer.recipe["variants"]["generated_boards"] == 1
    after = dicefort.load_agent(longer.checkpoints()[-1][1]).network.parameters
    assert 0 < np.abs(after - before).max() < 0.01


def test_the_networks_that_0_1_shipped_play_as_they_did():
    easy = {"fortress": 0.3, "fortify": 0.1}  # Its temperatures for that level.
    for case in json.loads((STORED / "pretrained.json").read_text()):
        game = dicefort.make_game(case["game"], **case["options"])
        state, action = game.from_position(case["position"]), case["action"]
        name = next((name for name in VARIANTS if named_game(name) == game), "fortify-any-board")
        agent = dicefort.load_agent(first_network(name), game)
        assert agent.choose(state) == action
        policy = softmax(agent.evaluator.score_actions(state.array[None]), easy[game.name])
        assert policy[0, action] == pytest.approx(case["easy"], abs=1e-3)


def test_a_run_of_0_2_goes_on_against_the_pretrained_that_it_began_against(tmp_path):
    shutil.unpack_archive(STORED_V2 / "td-boards-run.zip", tmp_path)
    record = RunFolder(tmp_path).record
    record["recipe"]["evaluation"]["against"] = "pretrained"
    (tmp_path / "run.json").write_text(json.dumps(record))
    for steps in 192, 256:
        changes = {"evaluation.against": "pretrained", "steps": steps}
        run = dicefort.train("fortify", tmp_path, changes=changes, resume=True)
        assert run.recipe["evaluation"]["against"] == "pretrained:version=2"


@pytest.mark.parametrize("stored", [STORED, STORED_V2])
def test_an_earlier_run_takes_the_flags_that_named_pretrained(tmp_path, stored):
    folder = shutil.copytree(stored / "td-run", tmp_path / "run")
    record, search = RunFolder(folder).record, "mcts:net=pretrained"
    record["recipe"] |= {"init": "pretrained", "opponents": {"self": 1, search: 2}}
    (folder / "run.json").write_text(json.dumps(record))
    changes = {"init": "pretrained", f"opponents.{search}": 2}
    asked = resolve(read_source(RunFolder(folder).game), changes)
    recipe = resumed(folder, asked, changes, trust=False).recipe
    assert recipe.init == "pretrained:version=2"
    assert recipe.opponents == {"self": 1, f"{search}:version=2": 2}
