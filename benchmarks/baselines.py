"""Make the baselines that ship with the suite, from configs/baselines*.toml.

python benchmarks/baselines.py run FOLDER     whatever is in neither the package nor FOLDER
python benchmarks/baselines.py pack FOLDER    add FOLDER's runs to the package, and to the docs
python benchmarks/baselines.py noise FOLDER   how far one agent's score varies with the dice

Over five exams, the best agent's score ranged over 0.13 on `fortify-4p`, and under 0.06 on the rest
of the default set.
"""

import argparse
import json
import re
import sys
from dataclasses import asdict, replace
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import fmean, stdev

from pydantic import TypeAdapter

import dicefort
from dicefort.evaluation.jobs import run_jobs
from dicefort.suite.scoring import measure, score_of
from dicefort.suite.sweeps.config import Sweep
from dicefort.suite.sweeps.plan import Plan, file_name
from dicefort.suite.sweeps.report import baseline_tables
from dicefort.suite.sweeps.results import Run, job_label, read_result
from dicefort.suite.sweeps.summary import aggregates, baselines_file, collect, scored
from dicefort.suite.tasks import SETS
from dicefort.support.files import write_atomically
from dicefort.support.toml_files import read_model

ROOT = Path(__file__).resolve().parents[1]


def finished(folder, tasks, stale=()):
    """The runs in the package or in `folder`, by their jobs' labels."""

    def by_label(runs):
        return {job_label(run.algorithm, run.task, run.seed): run for run in runs}

    packed = by_label(read_result(path).runs if (path := baselines_file(tasks)).exists() else [])
    new = [TypeAdapter(Run).validate_json(path.read_bytes()) for path in folder.glob("*.json")]
    is_stale = {label for label in packed for pattern in stale if fnmatchcase(label, pattern)}
    return {label: run for label, run in packed.items() if label not in is_stale} | by_label(new)


def run(plan, folder, done, workers):
    # Within a seed, one algorithm after another, since an aggregate needs every task.
    runs = sorted(plan.runs, key=lambda each: (each[0], plan.variants.index(each[2])))
    jobs = {job.label: (job, each) for each in runs for job in [plan.run_job(*each, folder)]}

    def keep(outcome):
        label, (seed, task, variant) = outcome.job.label, jobs[outcome.job.label][1]
        print(
            f"{label}: {outcome.details or outcome.error or f'{outcome.seconds:.0f} s'}", flush=True
        )
        if not outcome.error:
            found = scored(variant.label, task, seed, outcome.value, task.random_reward)
            write_atomically(folder / f"{file_name(label)}.json", json.dumps(asdict(found)))

    missing = [job for label, (job, _) in jobs.items() if label not in done]
    print(f"{len(missing)} of {len(jobs)} runs are missing", flush=True)
    return any(each.error for each in run_jobs(missing, workers=workers, on_done=keep))


def pack(plan, tasks, done):
    labels = [job_label(variant.label, task.name, seed) for seed, task, variant in plan.runs]
    runs = [replace(done[label], folder=None, agent=None) for label in labels if label in done]
    result = replace(collect(plan.sweep.title, plan), runs=runs)
    result = replace(result, algorithms=aggregates(result, result.algorithms))
    # Five places are far more than the noise leaves. A line for each run keeps diffs short.
    record = json.loads(
        json.dumps(result.to_json()), parse_float=lambda text: round(float(text), 5)
    )
    record["tasks"] = result.to_json()["tasks"]  # Their figures are definitions.
    packed, page = baselines_file(tasks), ROOT / "docs/reference/baselines.md"
    text = re.sub(r'(\{"(algorithm|label)": )', r"\n\1", json.dumps(record))
    write_atomically(packed.resolve(), text + "\n")
    place = re.compile(rf"(?s)(?<=<!-- baselines: {tasks} -->\n).*?(?=\n<!-- end -->)")
    tables = baseline_tables(read_result(packed))
    write_atomically(page, place.sub(lambda _: tables, page.read_text("utf-8")))
    print(f"{len(runs)} of {len(labels)} runs are packed")


def noise(plan, folder, done, seeds=5):
    """Of the best baseline's agent, whose score the log scale moves most."""
    done = done.values()
    for task in plan.tasks:
        means = {
            each.label: fmean(scores)
            for each in plan.variants
            if (
                scores := [
                    r.score for r in done if (r.algorithm, r.task) == (each.label, task.name)
                ]
            )
        }
        best = max(means, key=means.get)
        path = min(folder.glob(f"runs/{best}/{task.name}/*/kept-agent.*[xs]"))
        agent = dicefort.load_agent(path)
        rewards = (measure(agent, task, seed, exam=True).reward for seed in range(seeds))
        scores = [score_of(reward, task.random_reward, task) for reward in rewards]
        print(
            f"{task.name}: {best} has deviation {stdev(scores):.3f} and range "
            f"{max(scores) - min(scores):.3f}; {len(means)} baselines span "
            f"{max(means.values()) - min(means.values()):.3f}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("command", choices=["run", "pack", "noise"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--tasks", choices=SETS, default="default")
    parser.add_argument(
        "--stale",
        action="append",
        default=[],
        metavar="PATTERN",
        help="runs in the package to do again, such as 'td on *' or '* on fortify, seed 0'",
    )
    given = parser.parse_args()
    sys.path.append(str(ROOT / "examples"))
    name = baselines_file(given.tasks).name.rpartition("-")[0]
    whole = Plan(read_model(ROOT / f"configs/{name}.toml", Sweep), ROOT / "configs")
    known = finished(given.folder, given.tasks, given.stale)
    if given.command == "run":
        sys.exit(run(whole, given.folder, known, given.workers))
    if given.command == "pack":
        pack(whole, given.tasks, known)
    else:
        noise(whole, given.folder, known)
