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
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(target)) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _replace(partial: Path, target: Path) -> None:
    for seconds in _WAITS:
        with suppress(PermissionError):
            partial.replace(target)
            return
        time.sleep(seconds)
    partial.replace(target)


def write_atomically(path: str | os.PathLike[str], content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
