import errno
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort.agents.solvers.cache import cache_folder, cached_tables, table_path

HOUSE = dicefort.make_game("fortify", board=nx.house_graph())
HOUSE_VALUE = pytest.approx(0.2776304, abs=1e-7)
BUILDING = "dicefort: solving"

# Builds a small table slowly. Given "die", it is killed while the file is being written.
BUILDER = """
import os, sys, time
import numpy as np
from dicefort.agents.solvers.cache import cached_tables

def build():
    print("built")
    time.sleep(0.5)
    return {"values": np.arange(1000.0)}

if "die" in sys.argv:
    os.fsync = lambda file: os._exit(9)
print(cached_tables("toy", "key", build)["values"].sum())
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DICEFORT_CACHE", str(tmp_path / "tables"))
    return tmp_path / "tables"


def first_value(game=HOUSE):
    return dicefort.solve(game).value(game.openings()[0][1])


def start_builder(*arguments):
    command = [sys.executable, "-c", BUILDER, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_a_table_is_built_once_and_mapped(folder, monkeypatch, capsys):
    assert dicefort.solve(HOUSE).path.parent == folder
    assert BUILDING in capsys.readouterr().err
    monkeypatch.setenv("DICEFORT_CACHE", str(shutil.copytree(folder, folder.with_name("copy"))))
    assert first_value() == HOUSE_VALUE
    assert BUILDING not in capsys.readouterr().err
    table = dicefort.solve(HOUSE).tables["values"]
    assert isinstance(table.base, np.memmap)
    assert not table.flags.writeable


def test_boards_share_a_table_only_if_their_lines_match():
    def path_on(graph):
        return dicefort.solve(dicefort.make_game("fortify", board=graph)).path

    renamed = nx.relabel_nodes(nx.house_graph(), dict(enumerate("abcde")))
    assert path_on(renamed) == path_on(nx.house_graph()) != path_on(nx.bull_graph())


def test_only_the_latest_superseded_table_is_kept(folder):
    built = [("toy", "first"), ("toy-b", "first"), ("toy", "second"), ("toy", "third")]
    for seconds, (name, key) in enumerate(built):
        cached_tables(name, key, lambda: {"values": np.zeros(3)})
        os.utime(table_path(name, key), (seconds, seconds))
    assert {path.stem for path in folder.iterdir()} == {
        table_path(*each).stem for each in built[1:]
    }


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def another_boards(content):
    return dicefort.solve(dicefort.make_game("fortify", board=nx.bull_graph())).path.read_bytes()


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: flipped(content, 20),
        lambda content: flipped(content, len(content) // 3),
        lambda content: content.replace(b"<f8", b"<i8", 1),
        lambda content: b"someone else's file",
        another_boards,
    ],
)
def test_a_damaged_table_is_rebuilt(damage, folder, monkeypatch):
    whole = dicefort.solve(HOUSE).path
    copy = folder.with_name("copy") / whole.name
    copy.parent.mkdir()
    copy.write_bytes(damage(whole.read_bytes()))
    monkeypatch.setenv("DICEFORT_CACHE", str(copy.parent))
    assert first_value() == HOUSE_VALUE
    assert copy.read_bytes() == whole.read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="a mapped file cannot be changed")
def test_damage_is_noticed_by_a_process_that_has_the_table_open():
    path = dicefort.solve(HOUSE).path
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    assert first_value() == HOUSE_VALUE
    assert path.read_bytes() == whole


def test_an_unusable_folder_keeps_the_table_in_memory(folder, capsys):
    folder.write_text("a file is in the way")
    assert [first_value(), first_value()] == [HOUSE_VALUE] * 2
    assert dicefort.solve(HOUSE).path is None
    message = capsys.readouterr().err
    assert message.count(BUILDING) == message.count("DICEFORT_CACHE") == 1


def test_a_full_disk_leaves_no_part_of_a_table(folder, monkeypatch):
    def no_room(file):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_room)
    assert first_value() == HOUSE_VALUE
    assert {path.suffix for path in folder.iterdir()} <= {".lock"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have their own conventions")
def test_the_default_folder_follows_xdg(tmp_path, monkeypatch):
    monkeypatch.delenv("DICEFORT_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache_folder() == tmp_path / "dicefort"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have their own conventions")
def test_a_user_without_a_home(tmp_path, monkeypatch):
    for variable in "DICEFORT_CACHE", "XDG_CACHE_HOME", "HOME":
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    monkeypatch.chdir(tmp_path)
    assert first_value() == HOUSE_VALUE
    assert not list(Path().iterdir())


def test_two_processes_build_once():
    builders = [start_builder(), start_builder()]
    printed = sorted(word for each in builders for word in each.communicate()[0].split())
    assert printed == ["499500.0", "499500.0", "built"]


def test_threads_build_once(capsys):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(first_value, [HOUSE] * 3)) == [HOUSE_VALUE] * 3
    assert capsys.readouterr().err.count(BUILDING) == 1


def test_a_builder_that_dies_while_writing_leaves_nothing_in_the_way(folder):
    start_builder("die").communicate()
    assert list(folder.glob("*.partial"))
    assert start_builder().communicate()[0].split() == ["built", "499500.0"]
    assert not list(folder.glob("*.partial"))
