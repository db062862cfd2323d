"""The shipped baselines: what the package holds, what the docs say, and that they repeat."""

from dataclasses import replace
from statistics import fmean

import pytest

from dicefort.suite.algorithms import run_trial
from dicefort.suite.scoring import score_of
from dicefort.suite.sweeps.config import Sweep
from dicefort.suite.sweeps.plan import Plan
from dicefort.suite.sweeps.report import baseline_tables
from dicefort.suite.sweeps.summary import aggregates, collect, load_baselines, task_mean
from dicefort.suite.tasks import SETS, suite_task
from dicefort.support.toml_files import read_model
from helpers.pages import page_text
from helpers.paths import ROOT

FILES = {"default": "baselines", "exact": "baselines-exact", "maps": "baselines-maps"}
SHIPPED = load_baselines()


def score_range(run):
    """Within the evaluation's 95% interval."""
    task = suite_task(run.task)
    return [score_of(run.reward + side * run.margin, task.random_reward, task) for side in (-1, 1)]


@pytest.mark.parametrize("tasks", SETS)
def test_they_are_runs_of_their_sweep_file_at_the_full_budgets(tasks):
    file, shipped = ROOT / f"configs/{FILES[tasks]}.toml", load_baselines(tasks=tasks)
    plan = Plan(read_model(file, Sweep), file.parent)
    planned = collect("", plan)
    assert shipped.tasks == planned.tasks and all(task.is_standard for task in shipped.tasks)
    assert {a.label: (a.name, a.settings, a.cannot_play) for a in shipped.algorithms} == {
        a.label: (a.name, a.settings, a.cannot_play) for a in planned.algorithms
    }
    assert sorted((run.algorithm, run.task, run.seed) for run in shipped.runs) == sorted(
        (variant.label, task.name, seed) for seed, task, variant in plan.runs
    )
    for run in shipped.runs:
        task = suite_task(run.task)
        assert 0.98 <= task.share_spent(run.steps, run.model_calls) <= 1.05
        assert run.score == pytest.approx(score_of(run.reward, task.random_reward, task), abs=1e-3)
        assert len(run.curve) == 10


def test_a_label_that_two_sets_share_is_one_algorithm():
    shipped = [each for tasks in SETS for each in load_baselines(tasks=tasks).algorithms]
    kinds = {(each.label, each.name, repr(each.settings)) for each in shipped}
    assert len(kinds) == len({each.label for each in shipped}) < len(shipped)


@pytest.mark.parametrize(("tasks", "figure"), [("exact", "score"), ("maps", "training_score")])
def test_each_learns_to_be_clearly_between_random_and_the_best_play(tasks, figure):
    shipped = load_baselines(tasks=tasks)
    for label, task in {(run.algorithm, run.task) for run in shipped.runs}:
        low, high = task_mean(shipped, label, task, figure).interval
        assert 0 < low < high < 0.9, (label, task)


def test_a_seed_on_a_slow_machine_does_not_move_the_cost():
    runs = [replace(run, cpu_seconds=900 if run.seed == 0 else 10) for run in SHIPPED.runs]
    for each in aggregates(replace(SHIPPED, runs=runs), SHIPPED.algorithms):
        assert each.cpu_seconds == 10 * (len(SHIPPED.tasks) - len(each.cannot_play))


@pytest.mark.parametrize("tasks", SETS)
def test_the_docs_have_their_tables(tasks):
    assert baseline_tables(load_baselines(tasks=tasks)) in page_text("baselines")


@pytest.mark.parametrize("label", [each.label for each in SHIPPED.algorithms])
def test_none_is_at_the_top_of_the_scale_on_more_than_two_tasks(label):
    cells = filter(None, (SHIPPED.runs_of(label, task.name) for task in SHIPPED.tasks))
    assert sum(fmean(score_range(run)[1] for run in cell) >= 1 for cell in cells) <= 2


@pytest.mark.parametrize("task", [task.name for task in SHIPPED.tasks])
def test_the_dice_move_a_score_by_less_than_a_quarter_of_the_baselines_spread(task):
    cells = [
        SHIPPED.runs_of(a.label, task) for a in SHIPPED.algorithms if task not in a.cannot_play
    ]
    means = [fmean(run.score for run in cell) for cell in cells]
    widest = max(high - low for cell in cells for low, high in map(score_range, cell))
    deviation = widest / (2 * 1.96)
    assert deviation < (max(means) - min(means)) / 4


@pytest.mark.slow
def test_a_new_seed_lands_among_the_shipped_ones(tmp_path):
    (baseline,) = (each for each in SHIPPED.algorithms if each.label == "td")
    task, runs = suite_task("fortress"), SHIPPED.runs_of("td", "fortress")
    found = run_trial(baseline.name, baseline.settings, task, 5, 1, tmp_path)
    low, high = min(r.reward - r.margin for r in runs), max(r.reward + r.margin for r in runs)
    assert low - found["margin"] <= found["reward"] <= high + found["margin"]
