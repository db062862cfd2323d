"""The folder that a sweep or a merged report is written into, and what must not be lost there."""

import itertools
import os
import warnings
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from dicefort.suite.sweeps.folders import STORE
from dicefort.suite.sweeps.plan import RUNS
from dicefort.suite.sweeps.report import FIGURES, REPORT, file_names, report_files
from dicefort.suite.sweeps.results import SweepResult, read_result
from dicefort.support.errors import InputError
from dicefort.support.files import move, write_atomically
from dicefort.support.outputs import Output

EARLIER = "earlier"
# Release 0.2 kept no record of its files, so they are known by what each kind holds.
_MARKS = {
    ".json": b"suite_version",
    ".html": b"Suite version",
    ".md": b"Suite version",
    ".tex": b"% Scores",
    ".csv": b"algorithm,",
    ".svg": b"matplotlib",
    ".pdf": b"Matplotlib",
}


class Destination:
    """Making one refuses, before any work, a folder whose files the report could not replace.

    A sweep's results that new ones replace are kept in `earlier/N`, with their report.
    """

    def __init__(self, folder: Path, command: str, tasks: Sequence[str], force: bool) -> None:
        self.folder, self._force, self._command = folder, force, command
        self._output = Output(command, folder=folder)
        self._previous = self._read_previous()
        self._earlier: Path | None = None
        self._old_names: list[str] = []
        if previous := self._previous:
            self._old_names = file_names([task.name for task in previous.tasks])
        self._unrecorded = self._files_of_0_2()
        if not force:
            self._refuse_links()
        self._check(file_names(tasks))

    def set_aside(self, path: Path) -> None:
        """Take a file out of a run's folder. The report goes too, since it is of the old runs."""
        place = self._keep_report(announce=True) / path.relative_to(self.folder)
        place.parent.mkdir(parents=True, exist_ok=True)
        self._remove(reversed(self._old_names))
        self._old_names = []
        move(path, place)

    def write(self, result: SweepResult) -> None:
        files = report_files(result)
        self._check(files)
        if self._is_lost_to(result):
            self._keep_report(announce=True)
        elif self._unrecorded:  # Nothing says whether the user has edited them.
            self._keep_report(announce=False)
        Output(self._command, True, self.folder).write(files)
        # A figure that cannot be drawn this time must not stay on from earlier results.
        self._remove(name for name in self._old_names if name not in files)

    def _is_lost_to(self, result: SweepResult) -> bool:
        """Whether the folder's own sweep has runs that `result` lacks."""
        if self._command != "sweep" or self._previous is None:
            return False
        scores = {(run.algorithm, run.task, run.seed): run.score for run in result.runs}
        runs = self._previous.runs
        return any(scores.get((run.algorithm, run.task, run.seed)) != run.score for run in runs)

    def _keep_report(self, announce: bool) -> Path:
        """Copy the report into a new `earlier/N`, unless that is done; returns that folder."""
        if self._earlier is None:
            places = (self.folder / EARLIER / str(number) for number in itertools.count(1))
            self._earlier = next(each for each in places if not os.path.lexists(each))
            for name in self._old_names:
                if (path := self.folder / name).is_file() and not path.is_symlink():
                    write_atomically(self._earlier / name, path.read_bytes())
            if announce:
                warnings.warn(
                    f"{self.folder} held results of other settings or code, which are now in "
                    f"{self._earlier}",
                    stacklevel=1,
                )
        return self._earlier

    def _read_previous(self) -> SweepResult | None:
        path = self.folder / REPORT
        if not path.is_file() or not path.stat().st_size:
            return None
        try:
            return read_result(path)
        except InputError:
            if self._is_ours(REPORT) and not self._force:  # A later release wrote it.
                raise
            return None

    def _files_of_0_2(self) -> set[str]:
        paths = {name: self.folder / name for name in self._old_names}
        present = {name: path for name, path in paths.items() if path.is_file()}
        has_record = any(map(self._is_ours, present.keys() & {REPORT, "report.md"}))
        if has_record or (self.folder / STORE).is_dir() != (self._command == "sweep"):
            return set()
        return {name for name, path in present.items() if _MARKS[path.suffix] in path.read_bytes()}

    def _is_ours(self, name: str) -> bool:
        try:
            self._output.check(name)
        except InputError:
            return False
        return True

    def _check(self, names: Collection[str]) -> None:
        Output(self._command, True, self.folder).check(*names)
        if not self._force:
            self._output.check(*(name for name in names if name not in self._unrecorded))

    def _remove(self, names: Iterable[str]) -> None:
        for name in names:
            if name in self._unrecorded or self._is_ours(name):
                (self.folder / name).unlink(missing_ok=True)

    def _refuse_links(self) -> None:
        """A folder from elsewhere could otherwise have files written anywhere."""
        home = self.folder.resolve()
        for part in (self.folder / name for name in (STORE, RUNS, FIGURES, EARLIER)):
            inner = part.rglob("*") if part.name in (STORE, RUNS) else ()
            for path in itertools.chain([part], inner):
                if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(home):
                    raise InputError(
                        f"{path} is a link that leads out of {self.folder}; remove it, or write "
                        "through it with --force (in Python, force=True)"
                    )
