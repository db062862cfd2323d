"""Writing a run folder, so that a crash at any moment leaves one that can be resumed."""

import json
import math
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

import dicefort
from dicefort.agents.formats import runs
from dicefort.agents.formats.checkpoints import write_checkpoint
from dicefort.agents.formats.headers import METADATA_KEY
from dicefort.agents.formats.runs import RunFolder, is_run_folder
from dicefort.evaluation.reports.tables import csv_text
from dicefort.support.checks import check_format_version
from dicefort.support.errors import InputError
from dicefort.support.files import write_atomically
from dicefort.support.threads import usable_cores
from dicefort.training.learner import Learner
from dicefort.training.recipe import Recipe
from dicefort.training.sources import RECIPE_FILE

RUNS = Path("runs")
RESUME_FILE = "resume.safetensors"
RESUME_FORMAT_VERSION = 2
_LOCK_FILE = ".lock"
_LIBRARIES = ("gymnasium", "numba", "numpy", "sb3-contrib", "stable-baselines3", "torch")

Metrics = dict[str, float]
Notes = dict[str, Any]
"""What `run.json` says of the recipe: which keys were derived or changed, and the like."""


def new_folder(name: str) -> Path:
    """Make `runs/NAME-N`, numbered after every earlier run of that name."""
    for number in count(max(_numbered_folders(name), default=0) + 1):
        try:
            (folder := RUNS / f"{name}-{number}").mkdir(parents=True)
        except FileExistsError:
            if not RUNS.is_dir():
                raise
        else:
            break
    return folder


def latest_folder(name: str) -> Path:
    if not (folders := _numbered_folders(name)):
        raise InputError(f"there is no run of {name} in {RUNS}/ to resume; name one with --out")
    return folders[max(folders)]


def _numbered_folders(name: str) -> dict[int, Path]:
    parts = ((*each.name.rpartition("-")[::2], each) for each in RUNS.glob("*-*"))
    return {int(end): each for start, end, each in parts if start == name and end.isdecimal()}


@contextmanager
def claimed(folder: Path, resume: bool) -> Iterator[None]:
    """Hold the folder against other runs. Unless resuming, it must be new or empty."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK_FILE)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"another training run is using {folder}") from None
    try:
        if not resume:
            require_unused(folder)
        yield
    finally:
        lock.release()


def require_unused(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder for a run")
    if is_run_folder(folder):
        raise InputError(
            f"{folder} already holds a run, which is never overwritten: "
            "continue it with --resume, or choose another --out"
        )
    if any(not each.name.startswith(".") for each in folder.glob("*")):
        raise InputError(f"{folder} already exists and is not empty: choose another --out")


class RunWriter:
    """Records a learner's progress in a claimed folder, and first restores any saved there."""

    def __init__(self, folder: Path, learner: Learner, notes: Notes, is_shaped: bool) -> None:
        self.learner, self.is_shaped = learner, is_shaped
        self._features_version = learner.network.features_version
        self.metrics: list[Metrics] = []
        if (folder / RESUME_FILE).exists():
            self._restore(folder / RESUME_FILE)
        elif (folder / runs.BEST_FILE).exists():
            raise InputError(f"the run in {folder} cannot be resumed: {RESUME_FILE} is missing")
        asked = learner.recipe.steps
        if asked < learner.steps and asked < RunFolder(folder).recipe["steps"]:
            raise InputError(f"the run in {folder} has taken {learner.steps:,} steps already")
        _write_recipe(folder, learner.recipe, notes)
        self.run = RunFolder(folder)
        for leftover in folder.rglob(".*.partial"):
            leftover.unlink()
        if self.metrics and self.metrics[-1]["steps"] == learner.steps:
            self._follow_up_checkpoint()

    def checkpoint(self, metrics: Metrics) -> None:
        """Keep the network with its evaluation. The resume file commits both."""
        steps = self.learner.steps
        write_checkpoint(self.learner.network, self.run.checkpoint_at(steps), steps)
        self.metrics.append(metrics)
        self.save_for_resuming()
        self._follow_up_checkpoint()

    def save_for_resuming(self) -> None:
        header = {
            "format_version": RESUME_FORMAT_VERSION,
            "metrics": self.metrics,
            "is_shaped": self.is_shaped,
            "features_version": self._features_version,
        }
        arrays = {
            key: np.asarray(each, order="C") for key, each in self.learner.state_dict().items()
        }
        write_atomically(
            self.run.path / RESUME_FILE, save(arrays, {METADATA_KEY: json.dumps(header)})
        )

    def _restore(self, path: Path) -> None:
        header = resume_header(path)
        if (was_shaped := header.get("is_shaped", False)) != self.is_shaped:
            began = "with" if was_shaped else "without"
            raise InputError(
                f"the run in {path.parent} began {began} shape_rewards, and must go on so"
            )
        if header.get("features_version") != self._features_version:
            raise InputError(
                f"the run in {path.parent} read version {header.get('features_version')} of the "
                f"features, but the game now gives version {self._features_version}"
            )
        with _blaming(path):
            saved = load_file(path)
            if header["format_version"] == 1:  # PPO's one batch had no number.
                saved |= {key.replace("games/", "games/0/"): saved[key] for key in saved}
            self.learner.load_state_dict(saved)
            self.metrics = list(map(_with_score, header["metrics"]))

    def _follow_up_checkpoint(self) -> None:
        """What follows from the latest checkpoint. Resuming repeats it, in case of a crash."""
        prefers_latest = self.learner.recipe.evaluation.prefer == "latest"
        own, other = ("reward_high", "reward_low") if prefers_latest else ("mean_reward",) * 2
        if self.metrics[-1][own] >= max(row[other] for row in self.metrics):
            best = self.run.path / runs.BEST_FILE
            write_checkpoint(self.learner.network, best, self.learner.steps)
        write_atomically(self.run.path / runs.METRICS_FILE, csv_text(self.metrics))
        self._thin_checkpoints()

    def _thin_checkpoints(self) -> None:
        """Drop the checkpoints whose going leaves the smallest gap. The latest stays."""
        saved = self.run.checkpoints()
        while len(saved) > self.learner.recipe.evaluation.keep:
            steps = [0, *(each for each, _ in saved)]
            gaps = [after - before for before, after in zip(steps, steps[2:], strict=False)]
            saved.pop(gaps.index(min(gaps)))[1].unlink()


def _with_score(row: Metrics) -> Metrics:
    """Before 0.3 a row had only wins, which are the score if every game was finished."""
    if "score" in row:
        return row
    wins, low, high = (
        math.nan if row["truncated"] else row[key] for key in ("win_rate", "win_low", "win_high")
    )
    scores = {"score": wins, "score_low": low, "score_high": high}
    return row | scores | {"unfinished": 0 * wins, "lost": 1 - wins}


def resume_header(path: Path) -> dict[str, Any]:
    with _blaming(path), safe_open(path, "numpy") as file:
        header: dict[str, Any] = json.loads(file.metadata()[METADATA_KEY])
        format_version = header["format_version"]
    check_format_version(str(path), format_version, RESUME_FORMAT_VERSION)
    return header


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, KeyError, TypeError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or not this run's: {error!r}") from None


def _write_recipe(folder: Path, recipe: Recipe, notes: Notes) -> None:
    """A resumed run keeps the record of how it began."""
    record = {
        "format_version": runs.FORMAT_VERSION,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "seed": recipe.seed,
        "machine": f"{platform.system()} {platform.machine()}, {usable_cores()} cores",
        "versions": {
            "dicefort": dicefort.__version__,
            "python": platform.python_version(),
            **{library: version(library) for library in _LIBRARIES},
        },
    }
    if is_run_folder(folder):
        record = RunFolder(folder).record
    table = recipe.to_table()
    record |= notes | {"recipe": table}
    write_atomically(folder / runs.RUN_FILE, json.dumps(record, indent=1))
    write_atomically(folder / RECIPE_FILE, tomli_w.dumps(table))
