import dataclasses
import errno
import functools
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import tomli_w
import torch
from filelock import FileLock
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.summary.writer.record_writer import RecordWriter

import dicefort
from dicefort.agents.formats.runs import RunFolder
from dicefort.suite import scoring
from dicefort.suite.tasks import suite_task
from dicefort.training import trainer
from dicefort.training.compiled_adam import CompiledAdam
from dicefort.training.learner import Learner
from dicefort.training.loading import load_recipe

SMALL = {"games": 16, "rollout": 4, "minibatch": 32}
UPDATE = 64


def tiny(algorithm="ppo", game="fortress", updates=6, network=None, **settings):
    return {
        "game": game,
        "algorithm": algorithm,
        "steps": updates * UPDATE,
        "network": {"hidden": [8]} | (network or {}),
        algorithm.removeprefix("maskable-"): SMALL | settings,
        "evaluation": {"games": 4, "every": 2 * UPDATE},
    }


OPPONENTS = {"self": 1, "past": 1, "random": 1}
RECIPES = {
    "ppo": tiny(game="fortress-3p"),
    "ppo-walk": tiny(game="fortify-petersen", network={"kind": "walk"}),
    "ppo-module": tiny(network={"kind": "py:helpers.modules:ActorCritic"}),
    "ppo-opposed": tiny(game="fortify-teams")
    | {"opponents": OPPONENTS, "init": "heuristic", "init_steps": 99},
    "maskable-ppo": tiny("maskable-ppo", "fortify-teams") | {"opponents": OPPONENTS},
    "td": tiny("td"),
    "td-graph": tiny("td", "fortify", network={"kind": "graph"}, generated_boards=2)
    | {"opponents": OPPONENTS},
    "ppo-graph": tiny(game="fortify-teams", network={"kind": "graph"}),
    "td-opposed": tiny("td", "fortify", network={"any_board": True}, generated_boards=2)
    | {"opponents": OPPONENTS},
    "td-any-board": tiny(
        "td", "fortify-petersen", network={"kind": "walk", "any_board": True}, generated_boards=2
    ),
}


def final_weights(run):
    return load_file(run.checkpoints()[-1][1])


def same_weights(first, second):
    first, second = final_weights(first), final_weights(second)
    return all(torch.equal(first[name], second[name]) for name in first)


def test_the_command_leaves_a_whole_run_folder_and_prints_a_table(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny.toml").write_text(tomli_w.dumps(tiny()))
    code, table, progress = cli("train", "tiny.toml", "--seed", 7, "--players", 3, "--gambling")
    assert code == 0
    assert "heuristic" in table
    assert progress.count("against heuristic") == 3
    run = RunFolder("runs/tiny-1")
    assert run.game == dicefort.make_game("fortress", num_players=3, gambling=True)
    assert (run.record["seed"], run.record["versions"]["numpy"]) == (7, np.__version__)
    assert load_recipe(run.path / "recipe.toml") == load_recipe(run.recipe)
    assert [steps for steps, _ in run.checkpoints()] == [128, 256, 384]
    assert run.best.read_bytes() == run.checkpoint_at(384).read_bytes()
    assert (run.path / "strength.png").read_bytes().startswith(b"\x89PNG")
    logs = EventAccumulator(str(run.path / "tensorboard")).Reload()
    assert [event.step for event in logs.Scalars("evaluation/win_rate")] == [128, 256, 384]
    assert (
        json.loads(cli("train", "tiny.toml", "--json")[1])["run"] == os.fspath(run.path)[:-1] + "2"
    )
    assert json.loads(cli("evaluate", run.path, "--games", 3, "--json")[1])["games"] == 3
    assert cli("evaluate", "heuristic", "--against", run.path, "--games", 3)[0] == 0
    assert cli("evaluate", f"expectimax:depth=1:net={run.path}", "--games", 3)[0] == 0


def test_progress_leads_with_a_score_that_shares_unfinished_games(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(trainer, "evaluate", functools.partial(dicefort.evaluate, max_turns=8))
    (row,) = dicefort.train(tiny(updates=1), tmp_path, changes={"evaluation.games": 50}).metrics()
    assert 0 < row["unfinished"] < 1
    assert row["win_rate"] + row["unfinished"] + row["lost"] == pytest.approx(1)
    assert row["score"] == pytest.approx(row["win_rate"] + row["unfinished"] / 2)
    assert f"heuristic: score {row['score']:.1%} (won" in capsys.readouterr().err


def test_what_a_network_prints_stays_out_of_the_json(cli, tmp_path, monkeypatch):
    (tmp_path / "loud_network.py").write_text(
        "from helpers.modules import ActorCritic\n"
        "class Loud(ActorCritic):\n"
        "    def forward(self, observations):\n"
        "        print('thinking')\n"
        "        return super().forward(observations)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    recipe = tmp_path / "loud.toml"
    recipe.write_text(tomli_w.dumps(tiny(updates=1, network={"kind": "py:loud_network:Loud"})))
    code, out, err = cli("train", recipe, "--out", tmp_path / "run", "--json")
    assert (code, len(json.loads(out)["results"])) == (0, 2)
    assert "thinking" in err


def test_nothing_is_overwritten(tmp_path):
    run = dicefort.train(tiny(updates=1), tmp_path / "run")
    before = run.best.read_bytes()
    with pytest.raises(ValueError, match="never overwritten"):
        dicefort.train(tiny(), run.path, seed=1)
    with pytest.raises(ValueError, match=r"is a run.*recipe\.toml --out .* --resume"):
        dicefort.train(run.path, resume=True)
    with pytest.raises(ValueError, match="another seed"):
        dicefort.train(tiny(), run.path, seed=1, resume=True)
    with pytest.raises(ValueError, match="is of fortress"):
        dicefort.train("fortify", run.path, resume=True)
    with pytest.raises(ValueError, match="is of fortress"):
        dicefort.train("fortress-3p", run.path, resume=True)
    with pytest.raises(ValueError, match="64 steps already"):
        dicefort.train(tiny(), run.path, steps=10, resume=True)
    (run.path / "resume.safetensors").unlink()
    with pytest.raises(ValueError, match="cannot be resumed"):
        dicefort.train(tiny(), run.path, resume=True)
    with FileLock(run.path / ".lock"), pytest.raises(ValueError, match="another training run"):
        dicefort.train(tiny(), run.path, resume=True)
    with pytest.raises(ValueError, match="not empty"):
        dicefort.train(tiny(), tmp_path)
    assert run.best.read_bytes() == before
    assert list(tmp_path.iterdir()) == [run.path]


def at_update(monkeypatch, number, act):
    update = Learner.run_update

    def patched(learner, rng):
        if learner.steps == (number - 1) * UPDATE:
            act()
        return update(learner, rng)

    monkeypatch.setattr(Learner, "run_update", patched)


@pytest.mark.parametrize("name", RECIPES)
def test_an_interrupted_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch, name):
    whole = dicefort.train(RECIPES[name], tmp_path / "whole")
    with monkeypatch.context() as patch:
        at_update(patch, 3, lambda: signal.raise_signal(signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            dicefort.train(RECIPES[name], tmp_path / "broken")
    torch.manual_seed(99)
    np.random.seed(99)
    with monkeypatch.context() as patch:
        at_update(patch, 3, lambda: pytest.fail("an update was repeated"))
        resumed = dicefort.train(RECIPES[name], tmp_path / "broken", resume=True)
    assert same_weights(whole, resumed)
    assert [row["steps"] for row in resumed.metrics()] == [128, 256, 384]


def test_the_seed_matters_and_the_global_generators_are_left_alone(tmp_path):
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    runs = [dicefort.train(tiny(updates=1), tmp_path / str(seed), seed=seed) for seed in (0, 1)]
    assert not same_weights(*runs)
    assert torch.equal(before[0], torch.get_rng_state())
    assert (before[1] == np.random.get_state()[1]).all()


@pytest.mark.parametrize("writes", range(4))
def test_a_full_disk_loses_nothing_already_saved(tmp_path, monkeypatch, writes):
    allowed, flush = iter(range(writes)), os.fsync

    def fill_up(descriptor):
        if next(allowed, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        flush(descriptor)

    with monkeypatch.context() as patch:
        at_update(patch, 3, lambda: patch.setattr(os, "fsync", fill_up))
        with pytest.raises(OSError, match="No space left"):
            dicefort.train(tiny(), tmp_path)
    assert dicefort.load_agent(tmp_path).game.name == "fortress"
    resumed = dicefort.train(tiny(), tmp_path, resume=True)
    assert [row["steps"] for row in resumed.metrics()] == [128, 256, 384]


def test_a_disk_that_fills_under_the_logs_is_one_error_that_names_them(tmp_path, monkeypatch):
    def fill_up(writer, record):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        at_update(patch, 4, lambda: patch.setattr(RecordWriter, "write", fill_up))
        with pytest.raises(OSError, match=r"No space left.*tfevents"):
            dicefort.train(tiny(), tmp_path)
    dicefort.train(tiny(), tmp_path, resume=True)
    logs = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    steps = [event.step // UPDATE for event in logs.Scalars("train/value_loss")]
    assert steps == [1, 2, 3, 4, 5, 6]


@pytest.mark.slow
def test_a_kill_during_any_write_leaves_a_run_that_resumes_to_the_same_end(tmp_path, monkeypatch):
    recipe, remains = tiny(updates=3) | {"evaluation": {"games": 4, "every": UPDATE}}, []

    def copy_what_a_kill_would_leave(descriptor):
        remains.append(shutil.copytree(tmp_path / "whole", tmp_path / str(len(remains))))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", copy_what_a_kill_would_leave)
        whole = dicefort.train(recipe, tmp_path / "whole")
    assert len(remains) >= 13
    for folder in remains:
        (partial,) = folder.rglob("*.partial")
        partial.write_bytes(partial.read_bytes()[:50])
        resumed = dicefort.train(recipe, folder, resume=(folder / "run.json").exists())
        assert same_weights(resumed, whole)
        assert resumed.best.read_bytes() == whole.best.read_bytes()
        assert [row["steps"] for row in resumed.metrics()] == [64, 128, 192]


def test_checkpoints_are_not_chosen_on_the_dice_of_the_suites_exam(tmp_path, monkeypatch):
    seeds = []

    def spy(agent, game, against, games, seed, luck):
        seeds.append(seed)
        return dicefort.evaluate(agent, game, against, games, seed, luck)

    monkeypatch.setattr(trainer, "evaluate", spy)
    monkeypatch.setattr(scoring, "evaluate", spy)
    run = dicefort.train(tiny(updates=1), tmp_path)
    scoring.measure(run, dataclasses.replace(suite_task("fortress"), games=3), seed=0)
    assert len(set(seeds)) == 2


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("weights", lambda weights: weights * torch.nan, "not this run's.*NaN"),
        ("games/0/states", lambda states: states[:3], "not this run's.*shape"),
    ],
)
def test_a_resume_file_that_is_wrong_inside_is_refused(tmp_path, name, spoil, cause):
    run, path = dicefort.train(tiny("td", updates=1), tmp_path), tmp_path / "resume.safetensors"
    checkpoint = run.checkpoint_at(UPDATE).read_bytes()
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    tensors = {key: each.clone() for key, each in load_file(path).items()}
    save_file(tensors | {name: spoil(tensors[name])}, path, metadata)
    with pytest.raises(ValueError, match=cause):
        dicefort.train("fortress", tmp_path, steps=2 * UPDATE, resume=True)
    assert run.best.read_bytes() == checkpoint


def test_a_run_that_diverges_stops_with_its_checkpoints_intact(tmp_path, monkeypatch):
    step = torch.optim.Adam.step

    def overshoot(optimiser):
        step(optimiser)
        optimiser.param_groups[0]["params"][0].data.fill_(torch.inf)

    at_update(monkeypatch, 3, lambda: monkeypatch.setattr(torch.optim.Adam, "step", overshoot))
    with pytest.raises(ValueError, match="diverged at step 192"):
        dicefort.train(tiny("td", network={"kind": "mlp"}, minibatch=UPDATE), tmp_path)
    assert dicefort.evaluate(tmp_path, games=2, luck=False).games == 2


@pytest.mark.parametrize("algorithm", ["ppo", "td"])
def test_a_sparse_run_that_diverges_stops_too(tmp_path, monkeypatch, algorithm):
    step = CompiledAdam.step

    def overshoot(optimiser, *_):
        step(optimiser, np.inf)

    at_update(monkeypatch, 3, lambda: monkeypatch.setattr(CompiledAdam, "step", overshoot))
    with pytest.raises(ValueError, match="diverged at step 192"):
        dicefort.train(tiny(algorithm), tmp_path)
    assert dicefort.evaluate(tmp_path, games=2, luck=False).games == 2


def test_a_run_can_be_made_longer_and_its_checkpoints_are_thinned(tmp_path):
    dicefort.train(tiny(updates=2), tmp_path, changes={"evaluation.keep": 3})
    run = dicefort.train("fortress", tmp_path, steps=16 * UPDATE, resume=True)
    assert [row["steps"] // UPDATE for row in run.metrics()] == list(range(2, 17, 2))
    steps = [each // UPDATE for each, _ in run.checkpoints()]
    assert (len(steps), steps[-1]) == (3, 16)
    assert np.diff([0, *steps]).max() <= 8


def test_damaged_and_newer_run_folders_are_refused(tmp_path):
    run = dicefort.train(tiny(updates=1), tmp_path)
    (tmp_path / "resume.safetensors").write_bytes(b"half")
    with pytest.raises(ValueError, match=r"resume\.safetensors is damaged"):
        dicefort.train(tiny(), tmp_path, resume=True)
    (tmp_path / "run.json").write_text(json.dumps(run.record | {"format_version": 2}))
    with pytest.raises(ValueError, match="upgrade dicefort"):
        dicefort.load_agent(tmp_path)
    (tmp_path / "run.json").write_text("{")
    with pytest.raises(ValueError, match=r"run\.json is damaged"):
        dicefort.load_agent(tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_process_killed_again_and_again_still_ends_with_the_same_weights(tmp_path):
    """A checkpoint follows every update, so most of the time goes to writing one."""
    recipe, folder = tiny(updates=40), tmp_path / "killed"
    recipe["evaluation"] |= {"every": UPDATE, "keep": 40}
    (tmp_path / "r.toml").write_text(tomli_w.dumps(recipe))
    command = [sys.executable, "-m", "dicefort", "train", tmp_path / "r.toml", "--out", folder]
    for attempt, (ending, code) in enumerate([("SIGKILL", -9), ("SIGTERM", 143), ("SIGKILL", -9)]):
        with subprocess.Popen(command + ["--resume"] * bool(attempt)) as process:
            while len(list(folder.glob("checkpoints/step-*"))) < 3 + 8 * attempt:
                assert process.poll() is None
                time.sleep(0.001)
            process.send_signal(getattr(signal, ending))
        assert process.returncode == code
        for _, checkpoint in RunFolder(folder).checkpoints():
            dicefort.load_agent(checkpoint)
    resumed = dicefort.train(recipe, folder, resume=True)
    assert same_weights(resumed, dicefort.train(recipe, tmp_path / "whole"))
    assert not list(folder.rglob("*.partial"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", ["ppo-walk", "ppo-module", "maskable-ppo", "td-any-board"])
def test_training_on_a_gpu_leaves_a_checkpoint_for_the_cpu(tmp_path, name):
    run = dicefort.train(RECIPES[name], tmp_path, device="cuda")
    assert dicefort.evaluate(run, games=6, luck=False).games == 6


@pytest.mark.parametrize(("prefer", "best"), [("highest", 128), ("latest", 256), (None, 256)])
def test_the_latest_checkpoint_is_preferred_unless_clearly_worse(
    tmp_path, monkeypatch, prefer, best
):
    rewards, measure = iter([0.5, 0.4, 0.2]), trainer._measure

    def rigged(*arguments):
        mean = next(rewards)
        found = {"mean_reward": mean, "reward_low": mean - 0.1, "reward_high": mean + 0.1}
        return measure(*arguments) | found

    monkeypatch.setattr(trainer, "_measure", rigged)
    run = dicefort.train(tiny(), tmp_path, changes=prefer and {"evaluation.prefer": prefer})
    assert run.best.read_bytes() == run.checkpoint_at(best).read_bytes()
