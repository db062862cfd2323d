"""Make the baselines that ship with the suite, from configs/baselines.toml.

python benchmarks/baselines.py run FOLDER     whatever is in neither the package nor FOLDER
python benchmarks/baselines.py pack FOLDER    add FOLDER's runs to the package, and to the docs
python benchmarks/baselines.py noise FOLDER   how far one agent's score varies with the dice
"""

import argparse
import json
import re
import sys
from dataclasses import asdict, replace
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
from dicefort.suite.sweeps.summary import aggregates, collect, scored
from dicefort.support.files import write_atomically
from dicefort.support.toml_files import read_model

ROOT = Path(__file__).resolve().parents[1]
SWEEP = read_model(ROOT / "configs/baselines.toml", Sweep)
PACKED = ROOT / f"configs/baselines-v{SWEEP.suite_version}.json"
TABLES = re.compile(r"(?s)(?<=<!-- baselines -->\n).*(?=\n<!-- end -->)")


def finished(folder):
    """The runs in the package or in `folder`, by their jobs' labels."""
    runs = read_result(PACKED).runs if PACKED.exists() else []
    runs += [TypeAdapter(Run).validate_json(path.read_bytes()) for path in folder.glob("*.json")]
    return {job_label(run.algorithm, run.task, run.seed): run for run in runs}


def run(plan, folder, workers):
    done = finished(folder)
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


def pack(plan, folder):
    done = finished(folder)
    labels = [job_label(variant.label, task.name, seed) for seed, task, variant in plan.runs]
    runs = [replace(done[label], folder=None, agent=None) for label in labels if label in done]
    result = replace(collect(SWEEP.title, plan), runs=runs)
    result = replace(result, algorithms=aggregates(result, result.algorithms))
    # Five places are far more than the noise leaves. A line for each run keeps diffs short.
    record = json.loads(
        json.dumps(result.to_json()), parse_float=lambda text: round(float(text), 5)
    )
    write_atomically(
        PACKED, re.sub(r'(\{"(algorithm|label)": )', r"\n\1", json.dumps(record)) + "\n"
    )
    page = ROOT / "docs/suite.md"
    tables = baseline_tables(read_result(PACKED))
    write_atomically(page, TABLES.sub(lambda _: tables, page.read_text("utf-8")))
    print(f"{len(runs)} of {len(labels)} runs are packed")


def noise(plan, folder, seeds=5):
    """Of the best baseline's agent, whose score the log scale moves most."""
    done = finished(folder).values()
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
    given = parser.parse_args()
    sys.path.append(str(ROOT / "examples"))
    whole = Plan(SWEEP, ROOT / "configs")
    if given.command == "run":
        sys.exit(run(whole, given.folder, given.workers))
    {"pack": pack, "noise": noise}[given.command](whole, given.folder)
