"""Bringing a job's files into its folder, without losing anything that lies there."""

import io
import json
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from dicefort.support.checks import check_format_version
from dicefort.support.files import write_atomically
from dicefort.support.jobs.payload import digest

FORMAT_VERSION = 2
"""Of the listing, which says what job left which files. Version 1 was a bare list of names."""
_LISTING = ".returned.json"


def bring_back(
    files: bytes, folder: Path, key: str | None, reused: bool, set_aside: Callable[[Path], None]
) -> None:
    """Open the archive `files` of the job `key` in `folder`.

    A job that is `reused` only gets back what is missing. One that ran again replaces what it left
    before. Another job's files, and anything else in the way, are given to `set_aside`.
    """
    new = _opened(files)
    owner, listed = _read_listing(folder / _LISTING)
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    present = {
        name: path
        for name, path in paths.items()
        if (name in listed or name in new) and (path.is_file() or path.is_symlink())
    }
    if owner is None:
        is_own = all(_holds(path, digest(new.get(name, b""))) for name, path in present.items())
    else:
        is_own = owner == key
    if not (is_own and reused and listed):
        for name, path in present.items():
            if is_own and _holds(path, listed.get(name) or digest(new.get(name, b""))):
                path.unlink()
            else:
                set_aside(path)
        present = {}
        if new or listed:
            digests = {name: digest(content) for name, content in new.items()}
            listing = {"format_version": FORMAT_VERSION, "job": key, "files": digests}
            write_atomically(folder / _LISTING, json.dumps(listing))
    for name, content in new.items():
        if name not in present:
            write_atomically(folder / name, content)


def _opened(files: bytes) -> dict[str, bytes]:
    if not files:
        return {}
    with zipfile.ZipFile(io.BytesIO(files)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _holds(path: Path, wanted: str) -> bool:
    return path.is_file() and digest(path.read_bytes()) == wanted


def _read_listing(path: Path) -> tuple[str | None, dict[str, str | None]]:
    """The job's key and each file's digest, where they are known."""
    version, owner, listed = FORMAT_VERSION, None, {}
    with suppress(FileNotFoundError, ValueError, TypeError, KeyError, RecursionError):
        listing = json.loads(path.read_bytes())
        if isinstance(listing, list):
            return None, dict.fromkeys(listing)
        version = listing["format_version"]
        owner, listed = listing["job"], dict(listing["files"])
    check_format_version(str(path), version, FORMAT_VERSION)
    return owner, listed
