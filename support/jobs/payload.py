"""Turning calls into bytes and files that any machine can run."""

import hashlib
import io
import os
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from dicefort.support.errors import InputError
from dicefort.support.files import naming
from dicefort.support.jobs.sources import trace

MAX_FILE_BYTES = 1 << 30


class CannotPickleError(InputError):
    """A call holds something that exists only in this process."""


@dataclass(frozen=True)
class File:
    place: str
    """Its path within a worker's folder."""
    content: bytes = field(default=b"", repr=False, compare=False)


@dataclass(frozen=True)
class Attachment:
    """An argument that reaches a job as text: its parts joined, with the path of each file's copy.

    It may stand within lists, tuples and dicts, also as a key.
    """

    parts: tuple[str | File, ...]
    modules: tuple[str, ...] = ()

    def __add__(self, other: "Attachment") -> "Attachment":
        return Attachment(self.parts + other.parts, self.modules + other.modules)


def attach_file(path: str | os.PathLike[str]) -> Attachment:
    """The job gets the path of a copy."""
    content = _read(Path(path))
    return Attachment((File(f".attached/{digest(content)}{Path(path).suffix}", content),))


def attach_code(reference: str) -> Attachment:
    """The job gets `module:name` as it is, and can import it."""
    module = reference.partition(":")[0]
    is_name = all(part.isidentifier() for part in module.split("."))
    return Attachment((reference,), (module,) if is_name else ())


def opened(value: Any, folder: Path) -> Any:
    """`value` with its attachments as text. Files that `folder` lacks are written there."""
    if isinstance(value, File):
        if not (path := folder / value.place).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with naming(path):
                path.write_bytes(value.content)
        return str(path)
    if isinstance(value, Attachment):
        return "".join(opened(value.parts, folder))
    if type(value) is dict:
        return {opened(key, folder): opened(each, folder) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(opened(each, folder) for each in value)
    return value


def dump(pickler: pickle.Pickler, value: object) -> None:
    try:
        pickler.dump(value)
    except (pickle.PicklingError, TypeError, ValueError, RuntimeError) as error:
        raise CannotPickleError(str(error)) from error


class Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles a value, and notes the modules and files that it needs."""

    def __init__(self, value: object) -> None:
        buffer = io.BytesIO()
        super().__init__(buffer)
        self.modules: set[str] = set()
        self.files: dict[str, File] = {}
        dump(self, value)
        self.pickled = buffer.getvalue()

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, File):  # Its content is sent once, in the payload.
            self.files[value.place] = value
            return File, (value.place,)
        if isinstance(value, Attachment):
            self.modules.update(value.modules)
        elif isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, type | FunctionType) and value.__module__:
            self.modules.add(value.__module__)
        return super().reducer_override(value)

    @staticmethod
    def identity(value: object) -> str | None:
        """Text that stands for `value` in a job's key, if it is not to be known by its pickle."""
        return None


class Payload:
    """The files that a run's jobs need, each held once, by their place in a worker's folder."""

    def __init__(self) -> None:
        self.files: dict[str, File] = {}
        self._originals: dict[str, Path] = {}
        self._traced: dict[frozenset[str], tuple[dict[str, str], dict[str, str]]] = {}

    def add_modules(self, modules: frozenset[str]) -> tuple[dict[str, str], dict[str, str]]:
        """Take the user's modules in; returns each file's digest and each library's version."""
        if modules not in self._traced:
            sources, versions = trace(modules)
            self._traced[modules] = self.add_files(sources), versions
        return self._traced[modules]

    def add_files(self, paths: Mapping[str, Path]) -> dict[str, str]:
        """Take files in; returns the digest of each."""
        for place, path in paths.items():
            if place not in self.files:
                self.files[place], self._originals[place] = File(place, _read(path)), path
            elif path != self._originals.get(place) and _read(path) != self.files[place].content:
                raise InputError(f"two different files would both travel as {place}; one is {path}")
        return {place: digest(self.files[place].content) for place in paths}

    def is_current(self) -> bool:
        """Whether the user's files still hold what the jobs' keys were made from."""
        return all(
            path.is_file() and path.read_bytes() == self.files[place].content
            for place, path in self._originals.items()
        )


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _read(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is too large to travel with a job: the limit is 1 GiB")
    return path.read_bytes()
