"""What differs on Windows, as far as it can be staged elsewhere."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from dicefort.support import files
from helpers.paths import FIXTURES


def dicefort_writing(encoding, *arguments):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    command = [sys.executable, "-m", "dicefort", *arguments]
    return subprocess.run(command, env=environment, capture_output=True, encoding=encoding)


@pytest.mark.slow
def test_a_name_that_the_output_cannot_encode_fails_nothing(tmp_path):
    replay = FIXTURES / "replays/fortress.json"
    done = dicefort_writing("cp1252", "replay", replay, "--gif", tmp_path / "\u57ce.gif")
    assert (done.returncode, done.stdout[-12:]) == (0, "\\u57ce.gif.\n")


@pytest.mark.slow
def test_a_board_from_excel_is_refused_with_both_remedies(tmp_path):
    board = tmp_path / "a.csv"
    board.write_bytes("a,b\nb,M\u00fchle\nM\u00fchle,a\n".encode("cp1252"))
    done = dicefort_writing("cp1252", "solve", "fortify", "--board", board, "--players", "4")
    assert done.returncode == 2
    assert "line 2 is not UTF-8; save the file as UTF-8, or name its encoding" in done.stderr


@pytest.mark.parametrize(("refusals", "content"), [(2, "new"), (3, "old")])
def test_replacing_waits_a_while_for_a_reader(tmp_path, monkeypatch, refusals, content):
    target, replace, left = tmp_path / "a.csv", Path.replace, iter(range(refusals))
    target.write_bytes(b"old")

    def grudgingly(source, destination):
        if next(left, None) is not None:
            raise PermissionError(13, "Access is denied")
        replace(source, destination)

    monkeypatch.setattr(files, "_WAITS", (0, 0))
    monkeypatch.setattr(Path, "replace", grudgingly)
    if content == "old":
        with pytest.raises(PermissionError, match=r"a\.csv"):
            files.write_atomically(target, "new")
    else:
        files.write_atomically(target, "new")
    assert (target.read_text("utf-8"), list(tmp_path.iterdir())) == (content, [target])
