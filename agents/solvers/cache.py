"""Solved tables on disk: built once, checked, and memory-mapped.

A file is one `.npy` record, with a field for each array and a checksum. The checksum covers the
file's name too, so a table that is damaged, or is another game's, is built again.
"""

import hashlib
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from dicefort.support.files import replacing

Tables = dict[str, NDArray[Any]]

# Part of each file's name, so that releases with different formats can share a folder.
FORMAT_VERSION = 1
_CHECKSUM = "checksum"
_KEPT_OPEN = 8

_open: dict[Path, tuple[object, Tables]] = {}


def cache_folder() -> Path:
    if chosen := os.environ.get("DICEFORT_CACHE"):
        return Path(os.path.expanduser(chosen))  # noqa: PTH111  (Path's raises without a home)
    return platformdirs.user_cache_path("dicefort", appauthor=False)


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def table_path(name: str, key: str) -> Path | None:
    """Where the tables belong; None for a user who has no home."""
    try:
        folder = cache_folder()
    except RuntimeError:
        return None
    homeless = str(folder).startswith("~")
    return None if homeless else folder / f"{name}-v{FORMAT_VERSION}-{short_digest(key)}.npy"


def cached_tables(name: str, key: str, build: Callable[[], Tables]) -> Tables:
    """The read-only tables of `name`, as built by the code that `key` identifies.

    Where they cannot be stored, this process keeps them.
    """
    path = table_path(name, key)
    label = path or Path(name, key)
    stamp, tables = _open.get(label, (None, None))
    if tables is None or stamp != _stamp(path):
        tables = build() if path is None else _read(path) or _build_once(path, build)
    for table in tables.values():
        table.flags.writeable = False
    _open[label] = _stamp(path), tables
    for oldest in list(_open)[:-_KEPT_OPEN]:
        _open.pop(oldest, None)
    return tables


def _stamp(path: Path | None) -> object:
    """Something that changes whenever the file does."""
    if path is not None:
        with suppress(OSError):
            status = path.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def _build_once(path: Path, build: Callable[[], Tables]) -> Tables:
    with _turn_to_build(path):
        if tables := _read(path):
            return tables
        tables = build()
        try:
            _write(path, tables)
        except OSError as error:
            print(
                f"dicefort: the table stays in memory, since {path.parent} cannot hold it "
                f"({error.strerror}); DICEFORT_CACHE names another folder",
                file=sys.stderr,
            )
            return tables
    _remove_superseded(path)
    return _read(path) or tables


def _remove_superseded(path: Path) -> None:
    """Keep only the latest other table of this name, so that two installs can share the folder."""
    name = path.name.rsplit("-", 2)[0]
    with suppress(OSError):
        others = set(path.parent.glob(f"{name}-v*.npy")) - {path}
        for old in sorted(others, key=lambda other: other.stat().st_mtime_ns)[:-1]:
            old.unlink()
            old.with_suffix(".lock").unlink(missing_ok=True)


@contextmanager
def _turn_to_build(path: Path) -> Iterator[None]:
    """Wait for any other builder. The lock only saves work: writing is atomic without it."""
    from filelock import FileLock

    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
            for abandoned in path.parent.glob(f".{path.name}.*.partial"):
                abandoned.unlink()
        yield


def _checksum(path: Path, tables: Tables) -> int:
    layout = [(name, table.dtype.str, table.shape) for name, table in tables.items()]
    checksum = zlib.crc32(repr((path.name, layout)).encode())
    for table in tables.values():
        checksum = zlib.crc32(table.data, checksum)
    return checksum


def _write(path: Path, tables: Tables) -> None:
    fields = {**tables, _CHECKSUM: np.array(_checksum(path, tables), np.uint32)}
    layout = [(name, field.dtype, field.shape) for name, field in fields.items()]
    record = np.zeros((), np.dtype(layout, align=True))
    for name, field in fields.items():
        record[name] = field
    with replacing(path) as file:
        np.save(file, record)


def _read(path: Path) -> Tables | None:
    try:
        record = np.lib.format.open_memmap(path, mode="r")
        tables = {name: np.asarray(record[name]) for name in record.dtype.names or ()}
        return tables if tables.pop(_CHECKSUM) == _checksum(path, tables) else None
    except Exception:  # A damaged header can raise nearly anything while it is parsed.
        return None
