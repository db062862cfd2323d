"""One report from several finished sweeps."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dicefort.suite.sweeps.destination import Destination
from dicefort.suite.sweeps.folders import STORE, Folder, read_folder
from dicefort.suite.sweeps.results import (
    AlgorithmSummary,
    Failure,
    Run,
    SweepResult,
    TaskSummary,
    job_label,
)
from dicefort.suite.sweeps.summary import summarise
from dicefort.support.errors import InputError


def report(
    folders: Folder | Sequence[Folder], out: Folder | None = None, *, force: bool = False
) -> SweepResult:
    """One report on the runs of all these sweeps, written into `out`. Nothing runs again."""
    given = [folders] if isinstance(folders, str | os.PathLike) else folders
    sources = list({Path(each).resolve(): Path(each) for each in given}.values())
    if not sources:
        raise InputError("a report needs at least one sweep folder")
    target = _report_folder(sources, out)
    result = summarise(_merged({each: read_folder(each) for each in sources}, target))
    is_a_sweeps = (target / STORE).is_dir()
    if is_a_sweeps and [each.resolve() for each in sources] != [target.resolve()] and not force:
        raise InputError(f"{target} has a sweep's own report: choose another folder (--out)")
    tasks = [task.name for task in result.tasks]
    Destination(target, "sweep" if is_a_sweeps else "report", tasks, force).write(result)
    return replace(result, folder=target)


def _report_folder(sources: Sequence[Path], out: Folder | None) -> Path:
    if out is not None:
        return Path(out)
    return sources[0] if len({each.resolve() for each in sources}) == 1 else Path("sweeps/merged")


def _merged(sweeps: dict[Path, SweepResult], target: Path) -> SweepResult:
    """Algorithms with one label are one, unless their settings or a seed's results differ."""
    if len({each.suite_version for each in sweeps.values()}) > 1:
        versions = ", ".join(f"{path} has {each.suite_version}" for path, each in sweeps.items())
        raise InputError(f"scores of different suite versions cannot be compared: {versions}")
    tasks: dict[str, TaskSummary] = {}
    algorithms: dict[str, AlgorithmSummary] = {}
    runs: dict[str, Run] = {}
    failures: dict[str, Failure] = {}
    for path, sweep in sweeps.items():
        for task in sweep.tasks:
            if differences := _differences(tasks.setdefault(task.name, task), task):
                raise InputError(f"{task.name} in {path} is unlike an earlier one: {differences}")
        failed, labels = {each.job: each for each in sweep.failures}, {}
        for algorithm in sweep.algorithms:
            label = old = algorithm.label
            own = [run for run in sweep.runs if run.algorithm == old]
            while label in algorithms and not _is_same(algorithms[label], algorithm, own, runs):
                label += f" ({path})"
            cannot_play = algorithms.get(label, algorithm).cannot_play | algorithm.cannot_play
            algorithms[label] = replace(algorithm, label=label, cannot_play=cannot_play)
            labels[old] = label
            for task in sweep.tasks:
                for seed in sweep.seeds:
                    if failure := failed.pop(job_label(old, task.name, seed), None):
                        job = job_label(label, task.name, seed)
                        failures[job] = replace(failure, job=job)
        failures |= failed
        for run in sweep.runs:
            label = labels.get(run.algorithm, run.algorithm)
            moved = run.folder and _path_from(target, path / run.folder)
            renamed = replace(run, algorithm=label, folder=moved)
            runs.setdefault(job_label(label, run.task, run.seed), renamed)
    return SweepResult(
        ", ".join(dict.fromkeys(each.title for each in sweeps.values())),
        list(dict.fromkeys(seed for each in sweeps.values() for seed in each.seeds)),
        list(tasks.values()),
        list(algorithms.values()),
        [],
        list(runs.values()),
        [each for job, each in failures.items() if job not in runs],
        suite_version=next(iter(sweeps.values())).suite_version,
    )


def _path_from(start: Path, path: Path) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), start.resolve())).as_posix()
    except ValueError:  # No relative path leads to another drive on Windows.
        return path.resolve().as_posix()


def _differences(first: TaskSummary, second: TaskSummary) -> str:
    pairs = ((key, getattr(second, key), value) for key, value in vars(first).items())
    return "; ".join(f"{key} is {new}, not {old}" for key, new, old in pairs if new != old)


def _is_same(
    known: AlgorithmSummary, other: AlgorithmSummary, its_runs: list[Run], runs: dict[str, Run]
) -> bool:
    twins = ((run, runs.get(job_label(known.label, run.task, run.seed), run)) for run in its_runs)
    agrees = all((run.reward, run.steps) == (twin.reward, twin.steps) for run, twin in twins)
    return agrees and (known.name, known.settings) == (other.name, other.settings)
