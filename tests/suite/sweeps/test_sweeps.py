import csv
import json
import math
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import filelock
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dicefort
from dicefort.suite.sweeps.config import Sweep
from dicefort.suite.sweeps.plan import Plan
from dicefort.support.errors import InputError
from dicefort.support.toml_files import validate
from helpers.paths import ROOT
from helpers.processes import dask_cluster, running, wait_for

LEARNER = """
import os, pathlib, time
import numpy as np
from helper import greedy

print("loading")

def train(task, steps, seed, noise=0.0, signals=None):
    print("learning")
    if signals:
        with open(pathlib.Path(signals, "started"), "a") as log:
            print(task.name, seed, noise, os.getpid(), file=log)
        while (task.name, seed, noise) == ("ring", 1, 0) and os.path.exists(f"{signals}/hold"):
            pathlib.Path(signals, "held").write_text(str(os.getpid()))
            time.sleep(0.1)
    scale = float(pathlib.Path(__file__).with_name("scale.txt").read_text())
    env, values = task.vector_env(50), np.zeros(task.game.num_actions)
    env.reset()
    while task.steps_taken < steps:
        masks = env.action_masks()
        actions = (np.random.random(masks.shape) * masks).argmax(axis=1)
        np.add.at(values, actions, env.step(actions)[1] + noise * scale * np.random.randn(50))
        task.report(greedy(values))
    np.save(task.out / "values.npy", values)
    return greedy(values)

def broken(task, steps, seed):
    if seed == 1:
        raise RuntimeError("<b>diverged</b>")
    return "random"
"""
HELPER = """
import numpy as np
greedy = lambda values: lambda _, masks: np.where(masks, values, -np.inf).argmax(axis=1)
"""
OWN = 'name = "a", game = "fortify"'
KEPT = (".npy", ".safetensors")
SWEEP = """
tasks = [
  { name = "three", game = "fortress-3p" },
  { name = "ring", game = "fortify", options = { board = "ring.csv" } },
]
seeds = 2
steps = 500
games = 60
curve_points = 2
files = ["scale.txt"]

[[algorithms]]
name = "learner:train"
label = "bandit"
settings = { signals = %s }
grid = { noise = [0, 1] }
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A user's folder, which is not the working one."""
    monkeypatch.chdir(tmp_path)
    files = {
        "learner.py": LEARNER,
        "helper.py": HELPER,
        "scale.txt": "0.5",
        "ring.csv": "a,b\nb,c\nc,d\nd,e\ne,a\na,c\ne,f\n",
        "renamed.csv": "1,2\n2,3\n3,4\n4,5\n5,1\n1,3\n5,6\n",
        "study.toml": SWEEP % json.dumps(str(tmp_path)),
    }
    Path("project").mkdir()
    for name, text in files.items():
        Path("project", name).write_text(text)
    return tmp_path / "project"


def started():
    """Each run that began, as (task, seed, noise)."""
    return [tuple(line.split()[:3]) for line in Path("started").read_text().splitlines()]


def findings(report):
    untimed = dict.fromkeys(["seconds", "cpu_seconds", "curve_costs"])
    runs, algorithms = ([each | untimed for each in report[key]] for key in ("runs", "algorithms"))
    return runs, report["tasks"], algorithms, report["improvements"], report["failures"]


def returned(folder):
    """The runs' files, but for TensorBoard's, which hold the time."""
    paths = (path for path in Path(folder, "runs").rglob("*.*") if path.suffix in KEPT)
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def read_report(folder):
    return json.loads(Path(folder, "report.json").read_text())


def test_a_sweep_reports_every_run_and_a_second_call_repeats_none(project, cli):
    code, printed, _ = cli("sweep", project / "study.toml", "--workers", 0, "--json")
    report = json.loads(printed)
    assert code == 0 and report == read_report("sweeps/study")
    assert {each["label"] for each in report["algorithms"]} == {"bandit noise=0", "bandit noise=1"}
    zeros = {task["name"]: task["random_reward"] for task in report["tasks"]}
    for run in report["runs"]:
        gap = run["reward"] / zeros[run["task"]]
        assert run["score"] == pytest.approx(1 - math.asinh(gap / 0.05) / math.asinh(20))
        assert [steps // 250 for steps, _ in run["curve"]] == [1, 2]
    for each in report["algorithms"]:
        scores = sorted(run["score"] for run in report["runs"] if run["algorithm"] == each["label"])
        assert each["iqm"] == pytest.approx((scores[1] + scores[2]) / 2)
    with Path("sweeps/study/runs.csv").open() as file:
        scores = [float(row["score"]) for row in csv.DictReader(file)]
    assert scores == [run["score"] for run in report["runs"]]
    assert "raw_reward,raw_win_rate" in Path("sweeps/study/runs.csv").read_text()
    assert Path("sweeps/study/report.html").read_text().count("<img") == 6

    code, printed, _ = cli("sweep", project / "study.toml")
    assert code == 0 and "Jobs run: 0. Finished earlier: 10." in printed
    assert "Suite version 2" in printed and "baseline:" not in printed
    assert len(started()) == 8
    assert findings(read_report("sweeps/study")) == findings(report)


@pytest.mark.parametrize("validation", [[], ["grid3x3"]])
def test_only_the_final_result_of_an_own_task_sees_its_test_boards(
    tmp_path, monkeypatch, validation
):
    monkeypatch.setattr("dicefort.suite.sweeps.report.drawings", lambda result: [])

    def algorithm(task, steps, seed):
        def factory(game, seed):
            print(game.board.name, file=log)
            return "random"

        with (task.out / "boards").open("w") as log:
            task.score(factory)
            task.count(steps // 2)
            task.report(factory)
        return "random"

    boards = {"training_boards": ["petersen"], "test_boards": ["marches"]}
    task = {"name": "mine", "game": "fortify", "validation_boards": validation, **boards}
    study = {"algorithms": [algorithm], "tasks": [task], "seeds": 1, "games": 8}
    (run,) = dicefort.sweep(study, tmp_path, workers=0).runs
    assert (tmp_path / run.folder / "boards").read_text().split() == 2 * (
        validation or ["petersen"]
    )


def test_a_failed_run_is_reported_and_names_stay_text(project, cli):
    (project / "odd.toml").write_text("""
        tasks = [{ name = "three", game = "fortress-3p" }]
        seeds = 2
        games = 30
        algorithms = ["learner:broken", { name = "heuristic", label = "=<i>[red]|$x$" }]
    """)
    code, printed, _ = cli("sweep", project / "odd.toml", "--workers", 0, "--out", "out")
    assert code == 1
    assert all(text in printed for text in ("=<i>[red]|$x$", "<b>diverged</b>", "(1 of 2)"))
    report = read_report("out")
    assert [each["iqm"] for each in report["algorithms"]] == [pytest.approx(1), None]
    assert [each["job"] for each in report["failures"]] == ["learner:broken on three, seed 1"]
    page = Path("out/report.html").read_text()
    assert "<i>" not in page and "<b>" not in page and "&lt;b&gt;diverged" in page
    assert "'=<i>" in Path("out/summary.csv").read_text()
    assert r"=\<i>[red]\|\$x\$" in Path("out/report.md").read_text()


def test_a_function_is_an_algorithm_and_overspending_shows(tmp_path):
    def spendthrift(task, steps, seed):
        task.count(2 * steps)
        return "heuristic"

    described = {"algorithms": [spendthrift], "tasks": ["fortress"], "seeds": 1, "budget": 0.5}
    result = dicefort.sweep(described | {"games": 3}, tmp_path, workers=0)
    assert [(run.steps, run.over_budget) for run in result.runs] == [(2_000_000, True)]
    assert not result.tasks[0].is_standard and result.algorithms[0].iqm_interval is None
    assert (
        "over a budget of steps or model calls: spendthrift"
        in (tmp_path / "report.html").read_text()
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('algorithms = ["pop"]', "unknown algorithm 'pop'; did you mean 'ppo'?"),
        ('algorithms = ["learner.train"]', "Name your own as module:function"),
        ('algorithms = ["learner.py:train"]', "Name a module without its .py"),
        ('algorithms = ["absent:train"]', "No module named 'absent'"),
        ('algorithms = ["helper:greedy"]', "cannot be called as function(task, steps, seed"),
        ('algorithms = [{name = "learner:train", grid = {noize = [1]}}]', "did you mean 'noise'?"),
        ('algorithms = [{name = "random", setings = {}}]', "did you mean 'settings'?"),
        ('algorithms = [{name = "random", grid = {a = []}}]', "algorithms[0].grid.a: list should"),
        ('algorithms = ["random", "random"]', "listed twice; give each a label"),
        ('tasks = ["fortres"]', "did you mean 'fortress'?"),
        ('tasks = [{name = "fortify", reference = "random"}]', "fortify is fixed"),
        ('tasks = [{name = "a", game = "fortify", options = {board = "no.csv"}}]', "no.csv"),
        ("seeds = [1, 1]", "the seed 1 is listed twice"),
        ("seeds = 0", "the number of seeds must be from 1"),
        ("seed = 3", "did you mean 'seeds'?"),
        ("steps = 5\nbudget = 0.5", "steps or budget, not both"),
        ("budget = nan", "budget: should be"),
        ('files = ["../secret"]', "under the sweep's folder"),
        ('files = ["absent.npy"]', "nothing is at"),
        ("format_version = 2\nnovelty = 1", "upgrade dicefort"),
        ("suite_version = 3", "for version 3 of the suite"),
        ("suite_version = 1", "leave out suite_version"),
        ('tasks = ["fortify-realm"]', '{ name = "fortify-realm", game = "fortify-realm" }'),
        (
            f"tasks = [{{{OWN}, validation_boards = ['realm'], test_boards = ['realm']}}]",
            "would see it",
        ),
        (
            f"tasks = [{{{OWN}, validation_boards = ['ring.csv'], test_boards = ['renamed.csv']}}]",
            "ring.csv has the same lines as the test board renamed.csv",
        ),
        ('tasks = ["maps", "maps-8"]', "the task 'maps-8' is listed twice"),
        ('tasks = [{name = "exact", reference = "random"}]', "exact is fixed"),
        (f"tasks = [{{{OWN}, opponent = 'random', reference = 'random'}}]", "not both"),
        (f"tasks = [{{{OWN}, opponent = 'heuristic'}}]", "up to 10 nodes"),
        (f"tasks = [{{{OWN}, opponent = 'heuristic', test_boards = ['ring.csv']}}]", "one board"),
        ('algorithms = [{name = "td", cannot_play = {fortres = "x"}}]', "mean 'fortress'?"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_runs(project, cli, text, message):
    usual = "" if text.startswith("algorithms") else 'algorithms = ["random"]\n'
    (project / "bad.toml").write_text(usual + text)
    code, _, error = cli("sweep", project / "bad.toml")
    assert code == 2 and message in error
    assert not Path("sweeps").exists()


def test_a_folder_in_use_or_holding_other_work_is_refused(project, cli):
    Path("mine").mkdir()
    Path("mine/report.html").write_text("my own")
    code, _, error = cli("sweep", project / "study.toml", "--out", "mine")
    assert code == 2 and "report.html already exists" in error
    assert Path("mine/report.html").read_text() == "my own"
    Path("busy/finished-jobs").mkdir(parents=True)
    with filelock.FileLock("busy/finished-jobs/.lock"):
        code, _, error = cli("sweep", project / "study.toml", "--out", "busy")
    assert code == 2 and "another sweep is running" in error


WORDS = st.sampled_from(
    ["random", "fortress", "fortify", "a", "", ":", "petersen", "\0", "x" * 300]
)
KEYS = st.sampled_from(["name", "grid", "settings", "game", "options", "board", "test_boards"])
VALUES = st.recursive(
    WORDS | st.integers() | st.floats() | st.booleans(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=200)
@given(st.sampled_from(list(Sweep.model_fields)), VALUES)
def test_any_description_gives_a_plan_or_a_plain_error(tmp_path, key, value):
    described = {"algorithms": ["random"], "tasks": ["fortress"], key: value}
    try:
        assert Plan(validate(Sweep, described, "the sweep"), tmp_path).runs
    except (InputError, OSError) as error:
        assert str(error)


@pytest.mark.parametrize("how", ["SIGKILL", pytest.param("SIGINT", marks=pytest.mark.slow)])
def test_an_interrupted_sweep_repeats_no_finished_job(project, how):
    if os.name == "nt":
        pytest.skip("needs POSIX signals")
    Path("hold").touch()
    with running("-m", "dicefort", "sweep", project / "study.toml", "--workers", 1) as process:
        wait_for(lambda: Path("held").exists())
        wait_for(lambda: len(list(Path("sweeps/study/finished-jobs").glob("*.json"))) == 8)
        process.send_signal(getattr(signal, how))
        assert process.wait(60) != 0
    Path("hold").unlink()
    before = started()
    result = dicefort.sweep(project / "study.toml", workers=0)
    assert (result.jobs_reused, result.jobs_run, len(result.runs)) == (8, 2, 8)
    assert started() == [*before, ("ring", "1", "0"), ("ring", "1", "1")]


@pytest.mark.slow
def test_dask_gives_the_local_results_even_when_a_worker_is_killed(project, tmp_path):
    pytest.importorskip("distributed")
    text = (project / "study.toml").read_text()
    ours = '[[algorithms]]\nname = "ppo"\nmost_seeds = 1'
    (project / "study.toml").write_text(f"{text}\n{ours}")
    local = dicefort.sweep(project / "study.toml", "local", workers=2).to_json()
    assert len(local["runs"]) == len(returned("local")) == 10
    with dask_cluster(tmp_path / "cluster") as (address, _, workers):
        Path("started").unlink()
        Path("hold").touch()
        command = ["sweep", project / "study.toml", "--out", "hit", "--scheduler", address]
        with running("-m", "dicefort", *command) as client:
            held = psutil.Process(wait_for(lambda: int(Path("held").read_text())))
            project.rename("out of reach")  # Workers have only what travelled.
            (victim,) = (worker for worker in workers if worker.pid == held.ppid())
            victim.kill()
            wait_for(lambda: started().count(("ring", "1", "0")) == 2)
            Path("hold").unlink()
            assert client.wait(180) == 0
    assert findings(read_report("hit")) == findings(local)
    assert returned("hit") == returned("local")


@pytest.mark.slow
def test_a_game_of_the_users_own_runs_on_workers_but_needs_a_reference_above_random(project):
    shutil.copy(ROOT / "examples" / "pig.py", project)
    (project / "pig.toml").write_text("""
        imports = ["pig"]
        algorithms = ["random"]
        tasks = [{ name = "pig", game = "pig", reference = "random" }]
        seeds = 1
        games = 20
    """)
    command = ["sweep", project / "pig.toml", "--workers", "1", "--json"]
    ended = subprocess.run([sys.executable, "-m", "dicefort", *command], capture_output=True)
    (failure,) = json.loads(ended.stdout)["failures"]
    assert failure["job"] == "the scale of pig" and "not clearly better" in failure["error"]
    (kept,) = Path("sweeps/pig/finished-jobs").glob("*.json")
    assert json.loads(kept.read_text())["value"]["games"] == 20
