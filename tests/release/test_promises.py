"""What a release promises: its names and flags stay, and what it stored still opens.

Add to the fixtures when the interface grows. Never remove from them, or make them again.
"""

import importlib
import inspect
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import typer.main

import dicefort
from dicefort.agents.runs import RunFolder
from dicefort.cli import app
from dicefort.training.recipes import load_recipe
from support.pages import DOCS

FIXTURES = Path(__file__).parents[1] / "fixtures"
INTERFACE = json.loads((FIXTURES / "interface.json").read_text())
STORED = FIXTURES / "agents_v1"
POLICIES = json.loads((STORED / "policies.json").read_text())


def find(dotted):
    module, _, path = dotted.partition(":")
    found = importlib.import_module(module)
    for name in path.split("."):
        found = getattr(found, name)
    return found


def commands(command=None, name="dicefort"):
    command = command or typer.main.get_command(app)
    found = {name: [flag for each in command.params for flag in each.opts + each.secondary_opts]}
    for word, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{name} {word}")
    return found


@pytest.mark.parametrize("name", INTERFACE["python"])
def test_a_public_name_keeps_its_parameters_in_order(name):
    promised, found = INTERFACE["python"][name], find(name)
    if promised is not None:
        assert list(inspect.signature(found).parameters)[: len(promised)] == promised


def test_commands_keep_their_flags_and_new_ones_are_pinned():
    assert {name: set(flags) for name, flags in commands().items()} == {
        name: set(flags) for name, flags in INTERFACE["commands"].items()
    }


@pytest.mark.parametrize("name", dicefort.__all__)
def test_each_root_name_is_pinned_and_in_the_reference(name):
    assert f"dicefort:{name}" in INTERFACE["python"]
    assert f"`{name}" in (DOCS / "reference.md").read_text("utf-8")


@pytest.mark.parametrize("name", POLICIES)
def test_a_stored_agent_still_plays_as_it_did(name):
    agent = dicefort.load_agent(f"{STORED / name}:temperature=1")
    for case in POLICIES[name]:
        policy = agent.policy(agent.game.from_position(case["position"]))
        assert list(policy) == case["actions"]
        assert np.array(list(policy.values())) == pytest.approx(case["chances"], abs=1e-4)


@pytest.mark.parametrize("name", ["ppo-run", "td-run"])
def test_a_stored_run_opens_whole_and_resumes(tmp_path, name):
    run = RunFolder(shutil.copytree(STORED / name, tmp_path / name))
    assert load_recipe(run.path / "recipe.toml").make_game() == run.game
    assert [row["steps"] for row in run.metrics()] == [steps for steps, _ in run.checkpoints()]
    longer = dicefort.train(run.path / "recipe.toml", run.path, steps=192, resume=True)
    assert [row["steps"] for row in longer.metrics()] == [64, 128, 192]
