"""A resumed run is the same experiment, and runs no code unless it is trusted."""

import json
import shutil
import sys

import pytest
import tomli_w
from safetensors.numpy import load_file, save

import dicefort
from dicefort.training.run_writer import resume_header

UPDATE = 64
MARKING = """
from pathlib import Path
from helpers.modules import ActorCritic as network
Path("ran").touch()
def agent(game, seed):
    return lambda observations, masks: masks.argmax(axis=1)
"""


def tiny(**more):
    return {
        "game": {"name": "fortress"},
        "steps": 2 * UPDATE,
        "network": {"hidden": [8]},
        "ppo": {"games": 16, "rollout": 4, "minibatch": 32},
        "evaluation": {"games": 2},
    } | more


@pytest.fixture
def module(tmp_path, monkeypatch):
    """A user's module in the working folder, which leaves a mark when it is imported."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "marking.py").write_text(MARKING)
    yield tmp_path / "marking.py"
    sys.modules.pop("marking", None)


@pytest.mark.parametrize(
    "changes",
    [
        {"evaluation.against": "py:marking:agent"},
        {"opponents.py:marking:agent": 1},
        {"init": "py:marking:agent", "init_steps": 1},
        {"network.kind": "py:marking:network"},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_a_stored_run_imports_nothing_without_trust(cli, module, changes):
    dicefort.train(tiny(), "run", changes=changes)
    del sys.modules["marking"]
    (mark := module.with_name("ran")).unlink()
    for arguments in (
        ["fortress", "--out=run", "--resume"],
        ["run/recipe.toml", "--out=run", "--resume"],
        ["run/recipe.toml", "--out=again"],
    ):
        code, _, error = cli("train", *arguments)
        assert (code, "add --trust" in error, mark.exists()) == (2, True, False)
    assert cli("train", "run/recipe.toml", "--resume", "--steps=192", "--trust")[0] == 0
    assert cli("train", "run/recipe.toml", "--out=again", "--trust")[0] == 0
    assert mark.exists()
    # Whoever names the code themselves needs no more.
    assert (
        len(dicefort.train(tiny(), "run", steps=256, changes=changes, resume=True).metrics()) == 4
    )


def test_a_checkpoint_cannot_borrow_the_trust_of_a_harmless_recipe(cli, module):
    theirs = dicefort.train(tiny(), "theirs", changes={"network.kind": "py:marking:network"})
    del sys.modules["marking"]
    (mark := module.with_name("ran")).unlink()
    run = dicefort.train(tiny(), "run", changes={"evaluation.prefer": "highest"})
    shutil.copy(theirs.best, run.best)
    # With a better score earlier in the run, resuming leaves the best checkpoint as it is.
    header = resume_header(path := run.path / "resume.safetensors")
    header["metrics"][0]["mean_reward"] = 2
    path.write_bytes(save(load_file(path), {"dicefort": json.dumps(header)}))
    code, _, error = cli("train", "fortress", "--out=run", "--resume")
    assert (code, "If you trust it" in error, mark.exists()) == (2, True, False)


@pytest.mark.parametrize(
    "spec", [" py:marking:agent", "mcts:net=py:marking:agent", "model.zip:trust=true"]
)
@pytest.mark.parametrize("key", ["init", "evaluation"])
def test_no_spelling_of_stored_code_is_loaded_even_to_find_its_widths(module, key, spec):
    recipe = {"game": {"name": "fortress"}, key: spec if key == "init" else {"against": spec}}
    module.with_name("run.json").write_text(json.dumps({"format_version": 1, "recipe": recipe}))
    module.with_name("recipe.toml").write_text(tomli_w.dumps(recipe))
    for config in "fortress", "recipe.toml":
        with pytest.raises(ValueError, match="If you trust it"):
            dicefort.train(config, ".", resume=True)
    assert not module.with_name("ran").exists()


@pytest.mark.parametrize(
    "changes",
    [
        {"evaluation.against": "rival"},
        {"evaluation.against": "expectimax:depth=1:net=rival/best.safetensors"},
        {"opponents.rival/best.safetensors:temperature=1": 1},
    ],
)
def test_an_opponent_whose_file_has_changed_is_refused(tmp_path, monkeypatch, changes):
    monkeypatch.chdir(tmp_path)
    first, second = (dicefort.train(tiny(), name, seed=len(name)) for name in ("rival", "b"))
    run, kept = dicefort.train(tiny(), "run", changes=changes), first.best.read_bytes()
    before = (run.path / "run.json").read_bytes()
    shutil.copy(second.best, first.best)
    with pytest.raises(ValueError, match=r"rival.* has changed since the run in run began"):
        dicefort.train(tiny(), "run", steps=192, resume=True)
    assert (run.path / "run.json").read_bytes() == before
    first.best.write_bytes(kept)
    assert dicefort.train(tiny(), "run", steps=192, resume=True).metrics()[-1]["steps"] == 192


def test_an_opponent_whose_module_has_changed_is_refused(module):
    dicefort.train(tiny(), "run", changes={"evaluation.against": "py:marking:agent"})
    module.write_text(MARKING.replace("masks.argmax", "(-masks).argmin"))
    with pytest.raises(ValueError, match="py:marking:agent has changed"):
        dicefort.train("fortress", "run", resume=True, trust=True)


@pytest.mark.parametrize("name", ["mine.toml", "run/recipe.toml"])
def test_an_edit_of_the_recipe_counts_as_a_change(tmp_path, name):
    (tmp_path / "mine.toml").write_text(tomli_w.dumps(tiny(seed=1)))
    folder, path = dicefort.train(tmp_path / "mine.toml", tmp_path / "run", seed=2), tmp_path / name
    path.write_text(path.read_text().replace("steps = 128", "steps = 256"))
    run = dicefort.train(path, folder, resume=True)
    assert (run.metrics()[-1]["steps"], run.recipe["seed"]) == (256, 2)
    path.write_text(edited := path.read_text().replace("rollout = 4", "rollout = 8"))
    with pytest.raises(ValueError, match=r"another ppo\.rollout: 8"):
        dicefort.train(path, folder, resume=True)
    assert path.read_text() == edited


def test_an_edit_back_to_the_default_variant_is_a_change_too(tmp_path):
    dicefort.train(tiny(game={"name": "fortress", "gambling": True}), tmp_path)
    with pytest.raises(ValueError, match="another game"):
        dicefort.train(tiny(), tmp_path, resume=True)


def test_evaluations_follow_a_longer_budget_unless_they_were_asked_for(tmp_path):
    for name, changes, every in ("a", {}, 128), ("b", {"evaluation.every": 640}, 640):
        dicefort.train(tiny(), tmp_path / name, changes=changes)
        run = dicefort.train("fortress", tmp_path / name, steps=1280, resume=True)
        assert run.recipe["evaluation"]["every"] == every
        assert run.metrics()[-2]["steps"] == 1280 - every


def test_a_compiled_run_that_0_2_took_from_the_gpu_goes_on_where_it_really_ran(tmp_path):
    run = dicefort.train(tiny(), tmp_path)
    record = run.record | {"recipe": run.recipe | {"device": "cuda"}}
    (tmp_path / "run.json").write_text(json.dumps(record))
    assert dicefort.train("fortress", tmp_path, steps=192, resume=True).recipe["device"] == "cpu"
