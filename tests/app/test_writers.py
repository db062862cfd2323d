"""Every command and function that writes to a user's path follows the one rule."""

from pathlib import Path

import pytest

import dicefort
from dicefort.envs import drawing
from dicefort.envs.boards import load_board, save_board
from helpers.paths import FIXTURES

REPLAY = FIXTURES / "replays/fortress.json"
MATCH = ["--game=fortress", "--games=2", "--no-luck"]
SWEEP = 'algorithms = ["random"]\ntasks = ["fortress"]\nseeds = 1\nsteps = 1\ngames = 2\n'

# Each one's arguments, and a file that they make it write.
COMMANDS = {
    "evaluate --csv": (["evaluate", "random", *MATCH, "--csv=a.csv"], "a.csv"),
    "evaluate --report": (["evaluate", "random", *MATCH, "--report=a.html"], "a.html"),
    "evaluate --replays": (["evaluate", "random", *MATCH, "--replays=a"], "a/game-000000.json"),
    "tournament": (["tournament", "heuristic", *MATCH[:2], "--workers=0", "--csv=a.csv"], "a.csv"),
    "export --onnx": (["export", "pretrained", "--board=petersen", "--onnx=a.onnx"], "a.onnx.json"),
    "export --web": (["export", "pretrained", "--board=petersen", "--web=a"], "a/index.html"),
    "boards generate": (["boards", "generate", "a.json"], "a.json"),
    "boards convert": (["boards", "convert", "petersen", "a.json"], "a.json"),
    "boards show": (["boards", "show", "petersen", "--games=2", "--picture=a.svg"], "a.svg"),
    "replay": (["replay", REPLAY, "--gif=a.gif"], "a.gif"),
    "sweep": (["sweep", "study.toml", "--workers=0", "--out=a"], "a/report.html"),
}
FUNCTIONS = {
    "a.json": lambda path, **force: dicefort.Replay.load(REPLAY).save(path, **force),
    "a.svg": lambda path, **force: drawing.save_picture(load_board("petersen"), path, **force),
    "board.json": lambda path, **force: save_board(load_board("petersen"), path, **force),
}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_replaces_its_own_file_and_a_users_only_with_force(
    cli, tmp_path, monkeypatch, name
):
    monkeypatch.chdir(tmp_path)
    Path("study.toml").write_text(SWEEP)
    arguments, path = COMMANDS[name][0], Path(COMMANDS[name][1])
    assert [cli(*arguments)[0] for _ in range(2)] == [0, 0]
    path.write_bytes(mine := path.read_bytes() + b" ")
    before = files_in(tmp_path)
    code, _, error = cli(*arguments)
    assert (code, path.name in error, "--force" in error) == (2, True, True)
    assert files_in(tmp_path) == before
    assert cli(*arguments, "--force")[0] == 0
    assert path.read_bytes() != mine


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_does_the_same(tmp_path, name):
    write, path = FUNCTIONS[name], tmp_path / name
    write(path)
    write(path)
    path.write_text("mine")
    with pytest.raises(dicefort.InputError, match="force=True"):
        write(path)
    assert files_in(tmp_path) == {path: b"mine"}
    write(path, force=True)
    assert path.read_bytes() != b"mine"


def test_a_board_is_not_replaced_by_the_results_on_it(cli, tmp_path):
    (board := tmp_path / "my.csv").write_text("a,b\nb,c\nc,a\n")
    code, _, error = cli(
        "evaluate", "heuristic", "--game=fortify", "--board", board, "--csv", board
    )
    assert (code, "--force" in error, board.read_text()) == (2, True, "a,b\nb,c\nc,a\n")
