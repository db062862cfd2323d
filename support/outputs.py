"""The one rule for files that a user asks for.

Without `force`, a command replaces only what that same command wrote there before, and what nobody
has changed since. A record of each file's digest tells these from the user's own. An output that
is a folder keeps its record inside, so that it can be moved. Any other record lies in the user's
state folder, which keeps their own folders clean.
"""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from dicefort.support.errors import InputError
from dicefort.support.files import move, staging, synced, write_atomically
from dicefort.support.interruptions import unwinding_on_sigterm

FORMAT_VERSION = 2
"""Of a record. Version 1, in web exports, was a bare table of one digest for each name."""

FilePath = str | os.PathLike[str]
_Digests = dict[str, list[str]]


@dataclass(frozen=True)
class Output:
    """What `command` writes: loose files, or with `folder`, files whose names start there."""

    command: str
    force: bool = False
    folder: Path | None = None
    is_repeatable: bool = True
    """False for what cannot be made again, as a played game: then even our own needs `force`."""
    record_suffix: str = ".json"

    def check(self, *names: FilePath | None) -> None:
        """Refuse what `write` would refuse, so that a command can do so before its work."""
        paths = [self._path(name) for name in names if name is not None]
        seen: set[Path] = set()
        for path in paths:
            if path.is_dir():
                raise InputError(f"{path} is a folder; choose another name for the file")
            if path.exists() and not path.is_file():
                raise InputError(f"{path} is not an ordinary file; choose another name")
            home = next((each for each in path.parents if each.exists()), path.parent)
            if home.is_file():
                raise InputError(f"{home} is a file, not a folder; choose another name")
            if not os.access(home, os.W_OK):
                raise InputError(f"cannot write {path}: no permission to write in {home.resolve()}")
            if path.resolve() in seen:
                raise InputError(f"{path} is named for two outputs; give each its own name")
            seen.add(path.resolve())
        if not self.force and (theirs := self._theirs(paths)):
            exists, it = ("exists", "it") if len(theirs) == 1 else ("exist", "them")
            why = f", and {self.command} did not write {it} or you have changed {it} since"
            raise InputError(
                f"{', '.join(theirs)} already {exists}{why * self.is_repeatable}; choose another "
                f"name, or replace {it} with --force (in Python, force=True)"
            )

    def write(self, files: Mapping[Path, bytes | str] | Mapping[str, bytes | str]) -> None:
        """Write all of `files` or none. The last appears last, and so shows the rest are whole."""
        contents = {
            self._path(name): content.encode() if isinstance(content, str) else content
            for name, content in files.items()
        }
        with _turn_to_write(contents):
            self.check(*files)
            self._replace(contents)

    def _replace(self, contents: dict[Path, bytes]) -> None:
        new = {path: [_digest(content)] for path, content in contents.items()}
        with unwinding_on_sigterm(), ExitStack() as stack:
            partials = {}
            for path, content in contents.items():
                partials[path] = stack.enter_context(staging(path))
                with synced(partials[path]) as file:
                    file.write(content)
            # Both generations are ours meanwhile, so that a killed command can be run again.
            self._record({path: old + new[path] for path, old in self._recorded(new).items()})
            _swap_in(partials)
        with suppress(OSError):
            self._record(new)
            if len(new) > 1:  # Listing a folder for each of its lone files would be quadratic.
                _remove_abandoned(new)

    def _path(self, name: FilePath) -> Path:
        return Path(self.folder or "", name)

    def _theirs(self, paths: list[Path]) -> list[str]:
        # An empty file, such as `tempfile` makes, has nothing to lose.
        at_risk = [
            path for path in paths if path.is_symlink() or (path.exists() and path.stat().st_size)
        ]
        return [
            str(path)
            for path, digests in self._recorded(at_risk).items()
            if path.is_symlink()
            or not (self.is_repeatable and digests and _digest(path.read_bytes()) in digests)
        ]

    def _entry(self, path: Path) -> tuple[Path, str]:
        """The record that covers `path`, and its name there."""
        if self.folder is not None:
            name = path.relative_to(self.folder).as_posix()
            return self.folder / f".dicefort-{self.command}{self.record_suffix}", name
        place = os.fsencode(path.parent.resolve() / path.name)
        key = _digest(self.command.encode() + b"\0" + place)
        return _state_folder() / f"{key}.json", path.name

    def _recorded(self, paths: Iterable[Path]) -> dict[Path, list[str]]:
        entries = {path: self._entry(path) for path in paths}
        records = {record: _read_record(record) for record in dict(entries.values())}
        return {path: records[record].get(name, []) for path, (record, name) in entries.items()}

    def _record(self, digests: Mapping[Path, Iterable[str]]) -> None:
        records: dict[Path, _Digests] = {}
        for path, known in digests.items():
            record, name = self._entry(path)
            if record not in records:
                records[record] = _read_record(record)
            records[record][name] = list(known)
        for record, files in records.items():
            try:
                write_atomically(
                    record, json.dumps({"format_version": FORMAT_VERSION, "files": files})
                )
            except OSError:
                # With no home folder the output is still written, and replacing it needs force.
                if self.folder is not None:
                    raise


def _state_folder() -> Path:
    from platformdirs import user_state_path

    return user_state_path("dicefort") / "outputs"


@contextmanager
def _turn_to_write(paths: Iterable[Path]) -> Iterator[None]:
    """Two commands that wrote one output at once would leave some files of each."""
    from filelock import FileLock

    with ExitStack() as stack:
        for folder in sorted({os.fsencode(path.parent.resolve()) for path in paths}):
            with suppress(OSError, NotImplementedError):  # As with no home folder.
                stack.enter_context(FileLock(_state_folder() / f"{_digest(folder)}.lock"))
        yield


def _read_record(path: Path) -> _Digests:
    """A record that is missing, damaged or newer vouches for nothing."""
    with suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
        record = json.loads(path.read_bytes())
        if "format_version" not in record:
            return {name: [digest] for name, digest in record.items()}
        if record["format_version"] == FORMAT_VERSION:
            return {name: list(digests) for name, digests in record["files"].items()}
    return {}


def _remove_abandoned(paths: Collection[Path]) -> None:
    """Remove what a killed command was writing to these paths."""
    for folder in {path.parent for path in paths}:
        for partial in folder.glob(".*.????????.partial"):
            if folder / partial.name[1:].rsplit(".", 2)[0] in paths:
                partial.unlink()


def _swap_in(partials: dict[Path, Path]) -> None:
    """Every old file leaves before a new one comes, so that not even a kill leaves a mixture."""
    if len(partials) == 1:
        [(path, partial)] = partials.items()
        move(partial, path)
        return
    with ExitStack() as old_files, ExitStack() as undo:
        for path in reversed(partials):
            if os.path.lexists(path):
                aside = old_files.enter_context(staging(path))
                undo.callback(_put_back, aside, path)  # First, since Ctrl-C may follow the move.
                move(path, aside)
        for path, partial in partials.items():
            undo.callback(path.unlink, missing_ok=True)
            move(partial, path)
        undo.pop_all()


def _put_back(aside: Path, path: Path) -> None:
    with suppress(FileNotFoundError):
        move(aside, path)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
