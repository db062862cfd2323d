"""From a sweep's description to its jobs."""

import functools
import itertools
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dicefort.agents.external import PREFIX, import_object
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.specs import AGENT_NAMES
from dicefort.envs.boards import board_option, load_board
from dicefort.evaluation.jobs import attach_agent, revision_of
from dicefort.suite.algorithms import (
    Algorithm,
    check_algorithm,
    is_our_learner,
    is_users_own,
    run_trial,
)
from dicefort.suite.kept import names_nothing_else
from dicefort.suite.own_tasks import TaskEntry
from dicefort.suite.scoring import random_reward
from dicefort.suite.sweeps.config import AlgorithmEntry, Sweep, refuse_repeats
from dicefort.suite.sweeps.results import BASELINE, job_label
from dicefort.suite.tasks import Task
from dicefort.support.errors import InputError
from dicefort.support.jobs.payload import Attachment, Packer, attach_code, digest
from dicefort.support.jobs.runner import Job

MAX_RUNS = 100_000
RUNS = "runs"
_WINDOWS_DEVICES = re.compile(r"aux|con|nul|prn|(com|lpt)[0-9]")


@dataclass(frozen=True)
class Variant:
    """An algorithm with one value for each setting: a row of the report."""

    label: str
    algorithm: str | Algorithm
    settings: dict[str, Any]
    most_seeds: int | None
    cannot_play: dict[str, str]

    @property
    def name(self) -> str:
        return _name_of(self.algorithm)

    @functools.cached_property
    def attached_settings(self) -> dict[str, Any]:
        """The files and code that our learners' settings name travel, and count in a job's key."""
        if not is_our_learner(self.algorithm):
            return self.settings
        settings = self.settings
        if self.algorithm == "maskable-ppo":  # 0.2's played `heuristic`, so its jobs must differ.
            settings = {"opponents": {"self": 1.0}} | settings
        return {name: _attach_setting(name, value) for name, value in settings.items()}


class Plan:
    """Paths in `sweep` start from `folder`."""

    def __init__(self, sweep: Sweep, folder: Path) -> None:
        self.sweep, self._folder = sweep, folder
        variants = sum(math.prod(map(len, each.grid.values())) for each in sweep.algorithms)
        if (count := variants * len(sweep.tasks) * len(sweep.seeds)) > MAX_RUNS:
            raise InputError(f"this sweep has {count:,} runs; the limit is {MAX_RUNS:,}")
        for module in sweep.imports:
            import_object(f"{module}:__name__")
        self.variants = [variant for entry in sweep.algorithms for variant in _variants(entry)]
        labels = [variant.label for variant in self.variants]
        refuse_repeats("algorithm", labels, "; give each a label of its own")
        if any(label.startswith(BASELINE) for label in labels):
            raise InputError(f"labels that begin with {BASELINE!r} are the shipped baselines'")
        self.tasks = [self._task(entry) for entry in sweep.tasks]
        self.unscaled = [task for task in self.tasks if task.random_reward is None]
        self._files = dict(pair for name in sweep.files for pair in self._data_files(name))
        # Seed by seed, so that an interrupted sweep has touched everything.
        self.runs = [
            (seed, task, variant)
            for count, seed in enumerate(sweep.seeds)
            for task, variant in itertools.product(self.tasks, self.variants)
            if count < (variant.most_seeds or math.inf) and task.name not in variant.cannot_play
        ]

    def check_algorithms(self, on_cluster: bool) -> None:
        for variant in self.variants:
            # What a user's module imports may be installed only on the workers.
            if not (on_cluster and _modules_of(variant.algorithm)):
                check_algorithm(variant.algorithm, variant.settings, variant.label, self.tasks[0])

    def users_modules(self) -> set[str]:
        modules = {module for each in self.variants for module in _modules_of(each.algorithm)}
        ours = [each.attached_settings for each in self.variants if is_our_learner(each.algorithm)]
        return modules | Packer(ours).modules

    def scale_job(self, task: Task) -> Job:
        """Random's reward on the boards of the final results."""
        boards = () if self.sweep.exam else task.validation_games
        task = replace(task, steps=0, validation_games=boards)
        arguments, former = {"task": task}, {"task": self._in_0_2(task)}
        label, revision = f"the scale of {task.name}", _revision(task)
        return Job(label, random_reward, arguments, arguments_in_0_2=former, revision=revision)

    def run_job(self, seed: int, task: Task, variant: Variant, folder: Path) -> Job:
        arguments = {
            "algorithm": _attach_algorithm(variant.algorithm),
            "settings": variant.attached_settings,
            "task": task,
            "seed": seed,
            "curve_points": self.sweep.curve_points,
            "exam": self.sweep.exam,
        }
        run = variant.label, task.name, seed
        out, former = folder / run_folder(*run), {"task": self._in_0_2(task)}
        revision = _revision(task, variant.algorithm, *variant.settings.values())
        return Job(job_label(*run), run_trial, arguments, self._files, out, former, revision)

    def _in_0_2(self, task: Task) -> list[object]:
        """A task as it stood in 0.2's keys: with the suite's version, and no default validation."""
        validation = task.validation_games
        if self.sweep.exam and validation == task.training_games:
            validation = ()
        facts = task.name, task.training_games, task.test_games, task.steps, task.reference
        added = [] if task.best_response is None else [task.best_response]  # No key then had it.
        return [Task, [*facts, task.games, task.random_reward, 2, validation, *added]]

    def _task(self, entry: TaskEntry) -> Task:
        task = entry.task(self._folder)
        steps = (entry.steps or self.sweep.steps or task.steps) * (self.sweep.budget or 1)
        games = entry.games or self.sweep.games or task.games
        return replace(task, steps=max(round(steps), 1), games=games)

    def _data_files(self, name: str) -> Iterator[tuple[str, Path]]:
        if Path(name).anchor or ".." in Path(name).parts:
            raise InputError(f"files must lie under the sweep's folder, unlike {name}")
        path = self._folder / name
        if not path.exists():
            raise InputError(f"the sweep lists {name} under files, but nothing is at {path}")
        for each in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if each.is_file() and "__pycache__" not in each.parts:
                yield each.relative_to(self._folder).as_posix(), each


def _revision(task: Task, *values: object) -> list[str]:
    """Any of `values` may be an agent's spec, or hold several, as `opponents` does."""
    held = (each if isinstance(each, dict | list) else [each] for each in values)
    games = *task.training_games, *task.validation_games, *task.test_games
    return revision_of(itertools.chain([task.reference], *held), games)


def _variants(entry: AlgorithmEntry) -> Iterator[Variant]:
    for values in itertools.product(*entry.grid.values()):
        chosen = dict(zip(entry.grid, values, strict=True))
        words = [entry.label or _name_of(entry.name)]
        words += [f"{key}={value}" for key, value in chosen.items()]
        settings = entry.settings | chosen
        yield Variant(" ".join(words), entry.name, settings, entry.most_seeds, entry.cannot_play)


def run_folder(label: str, task: str, seed: int) -> str:
    return f"{RUNS}/{file_name(label)}/{file_name(task)}/seed-{seed}"


def file_name(text: str) -> str:
    """A name that any file system takes, and that differs for different texts."""
    plain = re.sub(r"[^a-z0-9_=-]+", "-", text.lower())[:60]
    if _WINDOWS_DEVICES.fullmatch(plain):  # Such a name is reserved with any suffix too.
        plain += "-"
    return text if plain == text else f"{plain}.{digest(ascii(text).encode())[:8]}"


def _name_of(algorithm: str | Algorithm) -> str:
    if isinstance(algorithm, str):
        return algorithm
    return str(getattr(algorithm, "__name__", type(algorithm).__name__))


def _modules_of(algorithm: str | Algorithm) -> tuple[str, ...]:
    is_reference = isinstance(algorithm, str) and is_users_own(algorithm)
    return attach_code(str(algorithm)).modules if is_reference else ()


def _attach_setting(name: str, value: Any) -> object:
    match name, value:
        case "kind", str() if value.startswith(PREFIX):
            return Attachment((PREFIX,)) + attach_code(value.removeprefix(PREFIX))
        case "init" | "opponent", _:
            is_built_in = isinstance(value, str) and names_nothing_else(Spec.parse(value))
            return value if is_built_in else attach_agent(value)
        case "opponents", dict():
            return {
                spec if spec in ("self", "past") else _attach_setting("opponent", spec): share
                for spec, share in value.items()
            }
        case "boards", list():
            return [
                board_option(load_board(each)) if isinstance(each, str | os.PathLike) else each
                for each in value
            ]
    return value


def _attach_algorithm(algorithm: str | Algorithm) -> object:
    if not isinstance(algorithm, str):
        return algorithm
    if is_users_own(algorithm):
        return attach_code(algorithm)
    return attach_agent(algorithm) if Spec.parse(algorithm).target in AGENT_NAMES else algorithm
