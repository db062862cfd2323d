"""Using finished sweep folders: merging their reports, and finding their agents."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dicefort.agents.formats.headers import read_header
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.specs import game_of
from dicefort.envs.core.game import Game
from dicefort.suite.kept import CHECKPOINT_FILE, ONNX_FILE, names_nothing_else
from dicefort.suite.sweeps.report import REPORT_FILES, write_report
from dicefort.suite.sweeps.results import (
    AlgorithmSummary,
    Failure,
    Run,
    SweepResult,
    TaskSummary,
    job_label,
    read_result,
)
from dicefort.suite.sweeps.summary import summarise
from dicefort.suite.tasks import suite_task, task_names
from dicefort.support.checks import one_of
from dicefort.support.errors import InputError

STORE = "finished-jobs"

Folder = str | os.PathLike[str]


def is_sweep_folder(path: Folder) -> bool:
    return os.path.isdir(Path(path, STORE)) or os.path.isfile(Path(path, "report.json"))  # noqa: PTH112, PTH113


def read_folder(folder: Folder) -> SweepResult:
    if not Path(folder, "report.json").is_file():
        if is_sweep_folder(folder):
            raise InputError(f"the sweep in {folder} has not finished: run it again to finish it")
        raise InputError(f"{folder} is not a sweep's folder: it has no report.json")
    return read_result(Path(folder, "report.json"))


def report(folders: Folder | Sequence[Folder], out: Folder | None = None) -> SweepResult:
    """One report on the runs of all these sweeps, written into `out`. Nothing runs again."""
    given = [folders] if isinstance(folders, str | os.PathLike) else folders
    sources = list({Path(each).resolve(): Path(each) for each in given}.values())
    if not sources:
        raise InputError("a report needs at least one sweep folder")
    target = report_folder(sources, out)
    result = summarise(_merged({each: read_folder(each) for each in sources}, target))
    if [each.resolve() for each in sources] != [target.resolve()]:
        if (target / STORE).exists():
            raise InputError(f"{target} has a sweep's own report: choose another folder (--out)")
        if (target / "report.json").exists():
            read_folder(target)  # An earlier report may be replaced, but nothing else.
        else:
            refuse_other_work(target)
    write_report(result, target)
    return result


def report_folder(sources: Sequence[Path], out: Folder | None) -> Path:
    if out is not None:
        return Path(out)
    return sources[0] if len({each.resolve() for each in sources}) == 1 else Path("sweeps/merged")


def refuse_other_work(folder: Path) -> None:
    for name in REPORT_FILES:
        if (folder / name).exists():
            raise InputError(f"{folder / name} is not a sweep's: choose another folder (--out)")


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
            moved = run.folder and Path(os.path.relpath(path / run.folder, target)).as_posix()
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


def _differences(first: TaskSummary, second: TaskSummary) -> str:
    pairs = ((key, getattr(second, key), value) for key, value in vars(first).items())
    return "; ".join(f"{key} is {new}, not {old}" for key, new, old in pairs if new != old)


def _is_same(
    known: AlgorithmSummary, other: AlgorithmSummary, its_runs: list[Run], runs: dict[str, Run]
) -> bool:
    twins = ((run, runs.get(job_label(known.label, run.task, run.seed), run)) for run in its_runs)
    agrees = all((run.reward, run.steps) == (twin.reward, twin.steps) for run, twin in twins)
    return agrees and (known.name, known.settings) == (other.name, other.settings)


def kept_agents(folder: Folder, task: str | None = None) -> tuple[Game, dict[str, str]]:
    """The game of one of a sweep's tasks, and the spec of each run's agent by a name.

    `task` may be left out if there is only one. Of several boards, the game is the first test one.
    """
    result = read_folder(folder)
    names = [each.name for each in result.tasks]
    if task is None and len(names) > 1:
        raise InputError(f"{folder} has several tasks; name one as the game: {', '.join(names)}")
    task = one_of(f"task of {folder}:", task or names[0], names)
    runs = [run for run in result.runs if run.task == task]
    agents = {
        f"{run.algorithm}, seed {run.seed}": spec
        for run in runs
        if (spec := _spec_of(run, Path(folder)))
    }
    if not agents:
        raise InputError(f"no agent of {task} was kept in {folder}: only networks can be")
    if lost := dict.fromkeys(run.algorithm for run in runs if not _spec_of(run, Path(folder))):
        warnings.warn(f"left out, since their agents are code: {', '.join(lost)}", stacklevel=2)
    if task in task_names(result.suite_version):
        return suite_task(task, result.suite_version).test_games[0], agents
    return game_of(*agents.values()), agents


def _spec_of(run: Run, folder: Path) -> str | None:
    """Never one that would import code, whatever the report says."""
    if not (run.agent and run.folder):
        return None
    spec = Spec.parse(run.agent)
    if names_nothing_else(spec):
        return run.agent
    path = (folder / run.folder / spec.target).absolute()
    if spec.target not in (CHECKPOINT_FILE, ONNX_FILE) or "trust" in spec.options:
        return None
    if not path.is_file():
        raise InputError(f"the agent {path} is missing: run its sweep again to restore it")
    is_code = spec.target == CHECKPOINT_FILE and read_header(path).network.imports_code
    return None if is_code else str(Spec(str(path), spec.options))
