"""A folder of finished jobs: for each key a record, and an archive of the job's files."""

import io
import json
import zipfile
from functools import cached_property
from pathlib import Path

from dicefort.support.checks import check_format_version
from dicefort.support.files import write_atomically
from dicefort.support.jobs import keys
from dicefort.support.jobs.payload import digest
from dicefort.support.jobs.workers import Reply

FORMAT_VERSION = 1


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def keys_of_0_2(self) -> set[str]:
        stored = (path.stem for path in self.folder.glob("*.json"))
        return {key for key in stored if not key.startswith(keys.PREFIX)}

    def write(self, key: str, label: str, reply: Reply) -> None:
        record = {"format_version": FORMAT_VERSION, "label": label, "seconds": reply.seconds}
        if reply.files:
            write_atomically(self.folder / f"{key}.zip", reply.files)
            record["files"] = digest(reply.files)
        text = json.dumps(record | {"value": json.loads(reply.value)})
        write_atomically(self.folder / f"{key}.json", text)

    def read(self, key: str) -> Reply | None:
        """A kept result; None if there is none or it is damaged, so that the job runs again."""
        path, archive = self.folder / f"{key}.json", self.folder / f"{key}.zip"
        try:
            record = json.loads(path.read_bytes())
            version = record["format_version"]
        except (FileNotFoundError, ValueError, KeyError, TypeError, RecursionError):
            return None
        check_format_version(str(path), version, FORMAT_VERSION)
        if "value" not in record or not isinstance(record.get("seconds"), float):
            return None
        files = archive.read_bytes() if "files" in record and archive.exists() else b""
        if record.get("files", digest(b"")) != digest(files) or (files and not _is_sound(files)):
            return None
        return Reply(json.dumps(record["value"]), record["seconds"], files=files)


def _is_sound(files: bytes) -> bool:
    """Whether it is an archive of files that all lie within the folder that it is opened in."""
    try:
        with zipfile.ZipFile(io.BytesIO(files)) as archive:
            paths = [Path(name) for name in archive.namelist()]
    except zipfile.BadZipFile:
        return False
    return all(path.parts and not path.anchor and ".." not in path.parts for path in paths)
