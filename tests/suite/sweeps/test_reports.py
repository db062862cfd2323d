"""What a sweep leaves: its report, its runs' files, and reports that merge sweeps."""

import base64
import csv
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import dicefort
from dicefort.agents.values import Evaluator
from dicefort.evaluation.reports.tables import Table
from dicefort.suite.sweeps import report as report_files
from dicefort.suite.sweeps.folders import kept_agents
from dicefort.suite.sweeps.latex import latex
from dicefort.suite.sweeps.merging import report
from dicefort.suite.sweeps.plan import file_name
from dicefort.suite.sweeps.summary import load_baselines
from helpers.paths import FIXTURES

LABEL = "a long name, with 100% of its_differences in the middle"


def planner(task, steps, seed, player="heuristic", width=1):
    (task.out / "notes").mkdir()
    (task.out / "notes" / f"{player}.txt").write_text(f"seed {seed}")
    task.count_model_calls(task.model_budget // 2)
    task.report("random")
    task.count_model_calls(task.model_budget // 2)
    if player == "broken":
        raise RuntimeError("diverged")
    return (lambda observations, masks: masks.argmax(axis=1)) if player == "code" else player


def sweep(out, algorithms=(planner,), **changes):
    described = {"tasks": ["fortress"], "steps": 2048, "games": 64}
    described |= {"algorithms": list(algorithms), "seeds": 2, "curve_points": 2}
    return dicefort.sweep(described | changes, out, workers=0)


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def undrawn(monkeypatch, tmp_path):
    monkeypatch.setattr(report_files, "drawings", lambda result: [])
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    grid = {"name": planner, "label": LABEL, "grid": {"player": ["heuristic", "code"]}}
    return folder, sweep(folder, [grid, {"name": "ppo", "settings": {"kind": "mlp"}}])


def test_each_algorithm_has_its_track_its_costs_and_the_area_under_its_curve(study):
    folder, result = study
    facts = {a.label: (a.track, a.inputs, a.steps, a.model_calls) for a in result.algorithms}
    assert facts == {
        "ppo": ("model-free", "observation", 2048, 0),
        f"{LABEL} player=heuristic": ("model-based", "state", 0, 20480),
        f"{LABEL} player=code": ("model-based", "observation", 0, 20480),
    }
    run = result.runs[0]
    (_, middle), (_, last) = run.curve
    assert run.auc == pytest.approx(middle / 4 + (middle + last) / 4)
    row = rows_of(folder / "runs.csv")[0]
    assert float(row["adjusted_reward"]) == run.reward != float(row["raw_reward"])
    assert "reward" not in row and "win_rate" not in row and row["hardware"] and row["torch"]


def test_the_baselines_stand_beside_the_users_algorithms_and_are_not_run(study):
    folder, result = study
    shipped = [run for run in load_baselines().runs if run.task == "fortress"]
    assert result.jobs_run == 6 and shipped
    assert [run.score for run in result.baseline_runs] == [run.score for run in shipped]
    for name in "report.html", "report.md", "summary.csv", "table.tex", "figures/profiles.svg":
        assert "baseline: td" in (folder / name).read_text("utf-8")
    chances = {(each.algorithm, each.over): each.probability for each in result.improvements}
    assert chances["ppo", "baseline: td"] == 0


def test_figures_are_files_in_which_names_are_whole(study):
    figures = study[0] / "figures"
    for name in "iqm", "improvement", "profiles", "cpu-time", "curves-fortress":
        assert (figures / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        texts = re.findall(r"<text[^>]*>([^<]*)", (figures / f"{name}.svg").read_text("utf-8"))
        assert f"{LABEL} player=code" in " ".join(texts)


def test_the_page_names_both_sides_of_each_comparison_in_full(study):
    page = (study[0] / "report.html").read_text("utf-8")
    pictures = re.findall(r'base64,([^"]*)', page.partition("improvement, drawn")[2])
    assert len(pictures) == 2  # For a phone, and for a wide screen.
    for picture in pictures:
        texts = re.findall(r"<text[^>]*>([^<]*)", base64.b64decode(picture).decode())
        assert f"{LABEL} player=heuristic &gt; {LABEL} player=code" in " ".join(texts)


def test_no_figure_outlives_its_results_and_the_users_own_are_safe(study, undrawn):
    shutil.copytree(study[0], "out")
    Path("out/figures/iqm-edited.pdf").write_text("mine")
    with pytest.warns(UserWarning, match="now in out.earlier.1"):
        sweep("out", seeds=1)
    assert [path.name for path in Path("out/figures").iterdir()] == ["iqm-edited.pdf"]


def test_what_goes_into_a_paper_says_that_the_budget_was_not_the_baselines(study):
    table = (study[0] / "table.tex").read_text("utf-8")
    assert r"the others 0.102\% of it" in table.partition(r"\end{tabular}")[0]
    for name in "iqm", "improvement", "profiles", "cpu-time":
        assert "0.102% of the baselines" in (study[0] / f"figures/{name}.svg").read_text("utf-8")


def test_the_report_counts_the_runs_on_each_machine(study):
    shipped = [(run.machine["hardware"], run.machine["dicefort"]) for run in study[1].baseline_runs]
    text = (study[0] / "report.md").read_text("utf-8")
    assert "All 6 runs ran on" in text and len(set(shipped)) == 3
    for hardware, release in set(shipped):
        count = shipped.count((hardware, release))
        line = f"{count} of 21 runs of the baselines ran on {hardware}, dicefort {release}"
        assert line in text.replace("\\", "")


def test_the_papers_table_and_the_spreadsheets_have_each_tasks_interval_and_regret(study):
    folder, result = study
    (row,) = (row for row in rows_of(folder / "tasks.csv") if row["algorithm"] == "ppo")
    runs, table = result.runs_of("ppo", "fortress"), (folder / "table.tex").read_text("utf-8")
    assert [run.regret for run in runs] == [-run.reward for run in runs]
    for figure, places in ("score", 2), ("regret", 3):
        first, second = (getattr(run, figure) for run in runs)
        mean, margin = (first + second) / 2, 12.7062 * abs(first - second) / 2
        found = [float(row[figure + end]) for end in ("", "_low", "_high")]
        assert found == pytest.approx([mean, mean - margin, mean + margin], abs=1e-5)
        assert "{} [{}, {}]".format(*(f"{each:z.{places}f}" for each in found)) in table
    assert all(
        float(row["regret"]) > 0
        for name in ("runs", "curves")
        for row in rows_of(folder / f"{name}.csv")
    )


def test_no_text_acts_in_latex():
    lines = latex(Table("Scores", ["a", "b"], [[r"[1]\input{x}&~^--", "5%_$#\nλω"]])).splitlines()
    assert lines[5] == (
        r"{[1]\textbackslash{}input\{x\}\&\textasciitilde{}\textasciicircum{}-{}-} & "
        r"{5\%\_\$\#\textbackslash{}n$\lambda$$\omega$} \\"
    )


def test_kept_agents_play_as_they_did(study, undrawn):
    folder, result = study
    with pytest.warns(UserWarning, match="were not kept: .* player=code"):
        agents = kept_agents(folder)[1]
    again = sweep("again", [lambda task, steps, seed: agents["ppo, seed 1"]], seeds=[1])
    assert again.runs[0].reward == result.runs_of("ppo", "fortress")[1].reward


@pytest.mark.filterwarnings("ignore:left out")
def test_a_tournament_of_sweep_folders_gives_cross_play(study, undrawn, cli):
    def entrants(*arguments):
        code, printed, _ = cli("tournament", *arguments, "--games", 2, "--workers", 0, "--json")
        assert code == 0
        return json.loads(printed)["game"], set(json.loads(printed)["pairwise"]) - {"random"}

    folder, own = study[0], {"name": "mine", "game": "fortress", "options": {"num_players": 3}}
    kept = {f"{LABEL} player=heuristic", "ppo, seed 0", "ppo, seed 1"}
    assert entrants(folder, "perfect") == ("fortress", {*kept, "perfect"})
    sweep("two", tasks=["fortress", own], seeds=1)
    both = {"two: planner", *(f"{folder}: {name}" for name in kept)}
    assert entrants(folder, "two", "--game", "fortress") == ("fortress", both)

    sweep("money", tasks=["fortress-money"], seeds=1)
    Path("begun/finished-jobs").mkdir(parents=True)
    for arguments, message in [
        (["two"], "name one as the game: fortress, mine"),
        (["two", "--game", "fortify"], "unknown task of two"),
        (["two", "--game", "mine"], "kept no network of mine"),
        ([folder, "money"], "on different games"),
        (["begun"], "has not finished"),
    ]:
        code, _, error = cli("tournament", *arguments)
        assert code == 2 and message in error


def test_a_users_agent_is_never_taken_for_one_of_ours(undrawn):
    class Namesake(Evaluator):
        name = "heuristic"

        def decision_values(self, states):
            return np.zeros((len(states), 2))

    class Linear(dicefort.Agent):
        network = np.zeros(3)

        def actions(self, states):
            return self.game.masks(states).argmax(axis=1)

    kinds = [
        {"name": lambda task, steps, seed, kind=kind: kind(task.game), "label": kind.__name__}
        for kind in (Namesake, Linear)
    ]
    assert [(run.agent, run.track, run.inputs) for run in sweep("out", kinds, seeds=1).runs] == [
        (None, "model-based", "state"),
        (None, "model-free", "state"),
    ]


@pytest.mark.parametrize("ending", [torch.nn.Identity(), torch.nn.Softmax(1)])
def test_a_torch_module_is_kept_without_its_code(undrawn, ending):
    pytest.importorskip("onnxruntime")

    def algorithm(task, steps, seed):
        layer = torch.nn.Linear(task.game.observation_size, task.game.num_actions)
        return dicefort.TorchAgent(torch.nn.Sequential(layer, ending), task.game)

    (run,) = sweep("out", [algorithm], seeds=1).runs
    (spec,) = kept_agents("out")[1].values()
    assert (run.inputs, run.track, run.agent) == ("observation", "model-free", "kept-agent.onnx")
    assert sweep("again", [lambda task, steps, seed: spec], seeds=1).runs[0].reward == run.reward


@pytest.mark.filterwarnings("ignore:.* held results")
def test_a_runs_files_follow_its_result_and_the_users_own_stay(undrawn):
    def files(player):
        result = sweep("out", [{"name": planner, "settings": {"player": player}}], seeds=1)
        return result.jobs_run, sorted(path.name for path in notes.iterdir())

    notes = Path("out/runs/planner/fortress/seed-0/notes")
    assert files("random") == (1, ["random.txt"])
    (notes / "mine.txt").touch()
    assert files("broken") == (1, ["broken.txt", "mine.txt"])
    assert files("random") == (0, ["mine.txt", "random.txt"])
    next(Path("out/finished-jobs").glob("*.zip")).write_bytes(b"damaged")
    assert files("random") == (1, ["mine.txt", "random.txt"])


def test_any_label_has_a_folder_of_its_own():
    names = [file_name(label) for label in ("a", "A", "a/", "a ", "..", "é" * 300, "\ud800")]
    assert len({name.lower() for name in names}) == 7
    assert all(re.fullmatch(r"[a-z-]+(\.\w{8})?", name) for name in names)


@pytest.mark.parametrize("label", ["aux", "CON", "nul", "com1", "LPT9"])
def test_no_folder_has_the_name_of_a_windows_device(label):
    assert file_name(label).partition(".")[0] != label.lower()


def test_sweeps_on_two_drives_merge(undrawn, monkeypatch):
    def no_way(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    sweep("a", seeds=1)
    monkeypatch.setattr(os.path, "relpath", no_way)
    (run,) = report("a", "merged").runs
    assert Path("merged", run.folder, "notes/heuristic.txt").read_text() == "seed 0"


def test_a_task_that_cannot_be_played_counts_as_0_with_its_reason(undrawn):
    entry = {"name": planner, "cannot_play": {"fortress-loaded": "it needs fair dice"}}
    result = sweep("out", [entry], tasks=["fortress", "fortress-loaded"], seeds=1)
    assert result.algorithms[0].mean == result.runs[0].score / 2
    assert "counts as 0: it needs fair dice" in Path("out/report.md").read_text()


def test_merged_sweeps_give_the_report_of_one_that_ran_everything(undrawn, cli):
    whole = sweep("whole", [planner, "random"], seeds=3)
    sweep("a", [planner, "random"], seeds=[0, 1])
    sweep("b", [planner, "random"], seeds=[1, 2])
    code, printed, _ = cli("report", "a", "b", "a/", "--json")
    assert code == 0 and json.loads(printed)["seeds"] == [0, 1, 2]
    merged = report("sweeps/merged", "other")
    assert (merged.algorithms, merged.improvements) == (whole.algorithms, whole.improvements)
    last = merged.runs_of("planner", "fortress")[-1]
    assert Path("other", last.folder, "notes/heuristic.txt").read_text() == "seed 2"


def test_merging_never_mixes_what_differs_nor_hides_a_failure(undrawn):
    sweep("a", seeds=1)
    sweep("b", [{"name": planner, "settings": {"width": 2}}], seeds=[1])
    sweep("c", [{"name": planner, "settings": {"player": "broken"}}], seeds=1)
    merged = report(["a", "b", "c"], "out")
    assert {each.label: each.seeds for each in merged.algorithms} == {
        "planner": 1,
        "planner (b)": 1,
        "planner (c)": 0,
    }
    assert [each.job for each in merged.failures] == ["planner (c) on fortress, seed 0"]

    sweep("short", seeds=1, steps=100)
    Path("mine").mkdir()
    Path("mine/report.json").write_text("[]")
    for folders, out, message in [
        (["a", "short"], "out", "steps is 100, not 2048"),
        (["a", FIXTURES / "studies_v1/sweep"], "out", "different suite versions"),
        (["a", "absent"], "out", "has no report.json"),
        (["a", "b"], "a", "a sweep's own report"),
        (["a", "b"], "mine", "report.json already exists"),
    ]:
        with pytest.raises(ValueError, match=message):
            report(folders, out)


@pytest.mark.parametrize("release", ["v1", "v2", "0_2"])
def test_stored_reports_open_whole(tmp_path, request, release):
    if release != "v1":  # Only its plots are unlike those of a new sweep.
        request.getfixturevalue("undrawn")
    folder = shutil.copytree(FIXTURES / f"studies_{release}/sweep", tmp_path / "sweep")
    stored = json.loads((folder / "report.json").read_text("utf-8"))
    now = report(folder).to_json()
    assert now["suite_version"] == stored["suite_version"]
    assert bool(now["baselines"]) == (release != "v1")
    for part in "tasks", "algorithms", "runs":
        for old, new in zip(stored[part], now[part], strict=True):
            figures = [key for key in old if not key.endswith("_interval")]
            assert [new[key] for key in figures] == [
                pytest.approx(old[key]) if isinstance(old[key], float) else old[key]
                for key in figures
            ]
    solved = {task["name"] for task in stored["tasks"] if task["reference"] == "perfect"}
    for run in now["runs"]:
        assert run["regret"] == (-run["reward"] if run["task"] in solved else None)
    assert report(folder, tmp_path / "again").runs[0].score == stored["runs"][0]["score"]
    if release == "v2":
        game, agents = kept_agents(folder)
        assert dicefort.load_agent(agents["ppo, seed 0"]).game == game
