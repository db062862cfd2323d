"""What a sweep of version 2 leaves: its report, its runs' files, and reports that merge sweeps."""

import base64
import csv
import json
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

FIXTURES = Path(__file__).parents[1] / "fixtures"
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
    described = {"suite_version": 2, "tasks": ["fortress"], "steps": 2048, "games": 64}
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


def test_no_figure_outlives_its_results_and_the_users_own_are_safe(undrawn):
    sweep("out", seeds=1)
    Path("out/figures").mkdir()
    for name in "iqm.pdf", "curves-fortress.svg", "iqm-edited.pdf":
        Path("out/figures", name).touch()
    shutil.copytree("out/figures", "paper/figures")
    sweep("out", seeds=1)
    assert [path.name for path in Path("out/figures").iterdir()] == ["iqm-edited.pdf"]
    with pytest.raises(ValueError, match=r"iqm\.pdf is not a sweep's"):
        sweep("paper", seeds=1)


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


def test_a_torch_module_is_kept_without_its_code(undrawn):
    pytest.importorskip("onnxruntime")

    def algorithm(task, steps, seed):
        layer = torch.nn.Linear(task.game.observation_size, task.game.num_actions)
        return dicefort.TorchAgent(layer, task.game)

    (run,) = sweep("out", [algorithm], seeds=1).runs
    (spec,) = kept_agents("out")[1].values()
    assert (run.inputs, run.track, run.agent) == ("observation", "model-free", "kept-agent.onnx")
    assert sweep("again", [lambda task, steps, seed: spec], seeds=1).runs[0].reward == run.reward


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
        (["a", "b"], "mine", "is not a sweep's report"),
    ]:
        with pytest.raises(ValueError, match=message):
            report(folders, out)


@pytest.mark.parametrize("version", [1, 2])
def test_stored_reports_open_whole(undrawn, version):
    folder = shutil.copytree(FIXTURES / f"studies_v{version}/sweep", Path("sweep"))
    stored = json.loads((folder / "report.json").read_text("utf-8"))
    now = report(folder).to_json()
    assert now["algorithms"] == stored["algorithms"] and now["tasks"] == stored["tasks"]
    assert all(a.items() <= b.items() for a, b in zip(stored["runs"], now["runs"], strict=True))
    if version > 1:
        game, agents = kept_agents(folder)
        assert dicefort.load_agent(agents["ppo, seed 0"]).game == game
