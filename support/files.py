"""Writing files so that a crash or a full disk never leaves half of one."""

import os
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

# Windows refuses to replace a file that a reader, or a virus scanner, has open at that moment.
_WAITS = (0.02, 0.1, 0.5, 2.0) if sys.platform == "win32" else ()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a hidden file beside `path` that takes its place once it is completely written."""
    target = Path(path)
    with staging(target) as partial:
        with synced(partial) as file:
            yield file
        move(partial, target)


@contextmanager
def staging(target: Path) -> Iterator[Path]:
    """An unused hidden name beside `target`, removed afterwards. An OSError names `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        yield partial
    except OSError as error:
        if error.filename not in (None, str(partial)):
            raise
        raise OSError(error.errno, error.strerror or str(error), str(target)) from error
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """A write to a full disk raises an error that names no file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error


@contextmanager
def synced(path: Path) -> Iterator[BinaryIO]:
    """Open a new file that is on the disk once the block ends."""
    with path.open("xb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def move(source: Path, target: Path) -> None:
    for seconds in _WAITS:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(seconds)
    source.replace(target)


def write_atomically(path: str | os.PathLike[str], content: bytes | str) -> None:
    """For files in a folder of our own. A path that a user names goes through `outputs`."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
