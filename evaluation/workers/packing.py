"""Turning a call into bytes and files that any machine can run, and running it there."""

import hashlib
import io
import json
import pickle
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import game_names, register_game
from dicefort.evaluation.workers.parcels import File, Parcel, read_travelling
from dicefort.evaluation.workers.sources import own_digest, trace


class Reply(NamedTuple):
    value: str = "null"
    """The function's result, as JSON."""
    seconds: float = 0.0
    error: str | None = None
    details: str = ""


@dataclass
class Cargo:
    """The files that a run's jobs need, each held once, by their place in a worker's folder."""

    contents: dict[str, bytes] = field(default_factory=dict)
    originals: dict[str, Path] = field(default_factory=dict)
    _traced: dict[frozenset[str], dict[str, str]] = field(default_factory=dict)

    def add_modules(self, modules: frozenset[str]) -> dict[str, str]:
        """Take the user's modules in; returns each file's digest and each library's version."""
        if modules not in self._traced:
            sources, versions = trace(modules)
            digests = {place: self.add(place, path) for place, path in sources.items()}
            self._traced[modules] = digests | versions
        return self._traced[modules]

    def add(self, place: str, path: Path) -> str:
        """Take a file in; returns the digest of its content."""
        if place not in self.contents:
            self.contents[place], self.originals[place] = read_travelling(path), path
        elif path != self.originals.get(place) and read_travelling(path) != self.contents[place]:
            raise ValueError(f"two different files would both travel as {place}; one is {path}")
        return hashlib.sha256(self.contents[place]).hexdigest()

    def is_current(self) -> bool:
        """Whether the user's files still hold what the jobs' keys were made from."""
        return all(
            path.is_file() and path.read_bytes() == self.contents[place]
            for place, path in self.originals.items()
        )


def unload(contents: Mapping[str, bytes], folder: Path) -> None:
    for place, content in contents.items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        (folder / place).write_bytes(content)


class CannotTravelError(ValueError):
    """A call holds something that exists only in this process."""


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles a value, and notes the modules and files that it needs."""

    def __init__(self, value: object) -> None:
        buffer = io.BytesIO()
        super().__init__(buffer)
        self.modules: set[str] = set()
        self.files: dict[str, bytes] = {}
        self.games: dict[str, type[Game]] = {}
        try:
            self.dump(value)
            self.dump(self.games)
        except (pickle.PicklingError, TypeError, ValueError, RuntimeError) as error:
            raise CannotTravelError(str(error)) from error
        self.pickled = buffer.getvalue()

    def persistent_id(self, value: object) -> object:
        if not isinstance(value, Parcel):
            return None
        self.modules.update(value.modules)
        self.files |= {part.place: part.content for part in value.parts if isinstance(part, File)}
        return [part if isinstance(part, str) else File(part.place, b"") for part in value.parts]

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, type | FunctionType) and value.__module__:
            self.modules.add(value.__module__)
        elif isinstance(value, Game):
            if type(value).__module__ == "__main__":  # Its compiled rules cannot be pickled.
                raise ValueError(f"{value} is defined in a script or notebook; move it to a module")
            self.games[value.name] = type(value)
        return super().reducer_override(value)


class _Unpacker(pickle.Unpickler):
    def __init__(self, pickled: bytes, folder: Path) -> None:
        super().__init__(io.BytesIO(pickled))
        self.folder = folder

    def persistent_load(self, parts: Any) -> str:
        return Parcel(tuple(parts)).text(self.folder)


def pack(
    function: Callable[..., Any],
    arguments: Mapping[str, Any],
    files: Mapping[str, Path],
    cargo: Cargo,
) -> tuple[str, bytes]:
    """The key of a call's result, and the call as bytes. Its files go into `cargo`."""
    packer = _Packer((function, dict(arguments)))
    cargo.contents |= packer.files
    code = cargo.add_modules(frozenset(packer.modules))
    data = {place: cargo.add(place, path) for place, path in files.items()}
    facts = [own_digest(), function, arguments, code, data]
    return hashlib.sha256(repr(_canonical(facts)).encode()).hexdigest()[:32], packer.pickled


def _canonical(value: object) -> object:
    """Pickles of equal values can differ, so they stand only for what has no plainer form."""
    if value is None or isinstance(value, str | int | float | Parcel):
        return value
    if isinstance(value, Mapping):
        return sorted((repr(key), repr(_canonical(each))) for key, each in value.items())
    if isinstance(value, list | tuple):
        return [_canonical(each) for each in value]
    if isinstance(value, Game):
        return value.identity
    if is_dataclass(value) and not isinstance(value, type):
        return _canonical([type(value), [getattr(value, each.name) for each in fields(value)]])
    return hashlib.sha256(_Packer(value).pickled).hexdigest()


def unpack(pickled: bytes, folder: Path) -> tuple[Callable[..., Any], dict[str, Any]]:
    unpacker = _Unpacker(pickled, folder)
    function, arguments = unpacker.load()
    for name, game in unpacker.load().items():
        if name not in game_names():
            register_game(name, game)
    return function, arguments


def with_paths(value: Any, folder: Path) -> Any:
    """`value` with its parcels opened in `folder`, for a call that cannot be pickled."""
    if isinstance(value, Parcel):
        unload({part.place: part.content for part in value.parts if isinstance(part, File)}, folder)
        return value.text(folder)
    if type(value) is dict:
        return {key: with_paths(each, folder) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(with_paths(each, folder) for each in value)
    return value


def attempt(load: Callable[[], tuple[Callable[..., Any], dict[str, Any]]]) -> Reply:
    """Make the call that `load` gives. Whatever goes wrong is part of the reply."""
    started = time.perf_counter()
    try:
        function, arguments = load()
        value = json.dumps(function(**arguments), default=_plain)
    except (Exception, SystemExit) as error:
        message = f"{type(error).__name__}: {error}"
        return Reply("null", time.perf_counter() - started, message, traceback.format_exc())
    return Reply(value, time.perf_counter() - started)


def _plain(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a job must return JSON values, not {type(value).__name__}")
