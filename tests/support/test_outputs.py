"""The one rule for outputs, by itself. `test_writers.py` holds each command to it."""

import errno
import hashlib
import itertools
import json
import os
import shutil
import threading

import pytest

from dicefort import InputError
from dicefort.support import outputs
from dicefort.support.outputs import Output

OLD = {"weights": "old weights", "parts/rules": "old rules", "agent": "old agent"}
NEW = {name: text.replace("old", "new") for name, text in OLD.items()}


def visible(folder):
    files = [path for path in folder.rglob("[!.]*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_command_replaces_its_own_file_and_leaves_nothing_beside_it(tmp_path):
    for text in "first", "second":
        Output("evaluate").write({tmp_path / "a.csv": text})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.csv": "second"}


@pytest.mark.parametrize("writer", ["user", "another command", "edited"])
def test_any_other_file_needs_force(tmp_path, writer):
    path = tmp_path / "a.csv"
    if writer != "user":
        Output("evaluate" if writer == "edited" else "tournament").write({path: "theirs"})
    if writer != "another command":
        path.write_text("mine")
    before = path.read_text()
    with pytest.raises(InputError, match=r"a\.csv already exists.*--force"):
        Output("evaluate").write({tmp_path / "other.html": "new", path: "new"})
    assert visible(tmp_path) == {"a.csv": before}
    Output("evaluate", force=True).write({path: "new"})
    assert path.read_text() == "new"


def test_an_empty_file_has_nothing_to_lose(tmp_path):
    (tmp_path / "a").touch()
    Output("evaluate").write({tmp_path / "a": "new"})
    assert visible(tmp_path) == {"a": "new"}


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["folder"], "folder is a folder"),
        (["file/a"], "file is a file, not a folder"),
        (["a", "folder/../a"], "named for two outputs"),
        ([os.devnull], "not an ordinary file"),
    ],
)
def test_a_name_that_cannot_be_a_file_is_refused_even_with_force(tmp_path, names, cause):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match=cause):
        Output("evaluate", force=True).check(*(tmp_path / name for name in names))


def test_without_a_home_the_file_is_written_but_not_replaced(tmp_path, monkeypatch):
    (tmp_path / "file").write_text("")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    Output("evaluate").write({tmp_path / "a": "first"})
    with pytest.raises(InputError, match="--force"):
        Output("evaluate").write({tmp_path / "a": "second"})
    assert (tmp_path / "a").read_text() == "first"


def test_a_folder_takes_its_record_along(tmp_path):
    Output("export", folder=tmp_path / "here").write(OLD)
    there = shutil.move(tmp_path / "here", tmp_path / "there")
    Output("export", folder=there).write(NEW)
    assert visible(there) == NEW


def test_a_record_of_version_1_still_vouches(tmp_path):
    (tmp_path / "agent").write_text("old")
    record = {"agent": hashlib.sha256(b"old").hexdigest()}
    (tmp_path / ".dicefort-export.json").write_text(json.dumps(record))
    Output("export", folder=tmp_path).write(NEW)
    assert visible(tmp_path) == NEW


def fail_at(monkeypatch, module, name, call, fail):
    calls, real = itertools.count(), getattr(module, name)
    monkeypatch.setattr(
        module, name, lambda *given: fail() if next(calls) == call else real(*given)
    )


def no_space():
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("module", "name", "call"),
    [*((os, "fsync", call) for call in range(4)), *((outputs, "move", call) for call in range(6))],
)
def test_a_failed_write_names_a_file_and_keeps_the_old_output(
    tmp_path, monkeypatch, module, name, call
):
    output = Output("export", folder=tmp_path)
    output.write(OLD)
    fail_at(monkeypatch, module, name, call, no_space)
    with pytest.raises(OSError, match=f"No space left on device: '{tmp_path}"):
        output.write(NEW)
    assert visible(tmp_path) == OLD
    assert not list(tmp_path.rglob("*.partial"))
    output.write(NEW)
    assert visible(tmp_path) == NEW


def test_a_folders_record_is_not_read_again_for_each_file(tmp_path, monkeypatch):
    output, files = Output("boards", folder=tmp_path), {f"{at}.json": "{}" for at in range(20)}
    output.write(files)
    reads, read = [], outputs._read_record
    monkeypatch.setattr(outputs, "_read_record", lambda path: reads.append(path) or read(path))
    output.write(files)
    assert 0 < len(reads) < 5


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("call", range(6))
def test_a_killed_write_leaves_no_mixture_and_can_be_run_again(tmp_path, monkeypatch, call):
    output = Output("export", folder=tmp_path)
    output.write(OLD)
    if not (child := os.fork()):
        try:
            fail_at(monkeypatch, outputs, "move", call, lambda: os._exit(9))
            output.write(NEW)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    left = visible(tmp_path)
    assert left.items() <= OLD.items() or left.items() <= NEW.items()
    assert "agent" not in left or left == OLD
    output.write(NEW)
    assert visible(tmp_path) == NEW
    assert not list(tmp_path.rglob("*.partial"))


@pytest.mark.parametrize("call", range(6))
def test_ctrl_c_just_after_a_move_keeps_the_old_output(tmp_path, monkeypatch, call):
    output, calls, move = Output("export", folder=tmp_path), itertools.count(), outputs.move

    def interrupted(source, target):
        move(source, target)
        if next(calls) == call:
            raise KeyboardInterrupt

    output.write(OLD)
    monkeypatch.setattr(outputs, "move", interrupted)
    with pytest.raises(KeyboardInterrupt):
        output.write(NEW)
    assert visible(tmp_path) == OLD


def test_two_writers_at_once_leave_the_files_of_one(tmp_path, monkeypatch):
    output, calls, move = Output("export", folder=tmp_path), itertools.count(), outputs.move
    rival = threading.Thread(target=output.write, args=[NEW])

    def overtaken(source, target):
        move(source, target)
        if next(calls) == 0:
            rival.start()
            rival.join(0.2)  # It should have to wait for its turn.

    monkeypatch.setattr(outputs, "move", overtaken)
    output.write(OLD)
    rival.join()
    assert visible(tmp_path) == NEW


def test_a_folder_that_cannot_be_written_is_refused_before_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: path != tmp_path)  # Even for root.
    with pytest.raises(InputError, match=f"no permission to write in {tmp_path}$"):
        Output("evaluate").check(tmp_path / "new" / "a.csv")
