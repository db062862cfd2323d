"""`evaluate` and `tournament` replace only their own files, and write all of them or none."""

import pytest

import dicefort
from dicefort.evaluation.matches import Match
from dicefort.support import outputs

EVALUATE = ["evaluate", "heuristic", "--game", "fortress", "--games", 20, "--no-luck"]
TOURNAMENT = ["tournament", "heuristic", "--game", "fortress", "--games", 20, "--workers", 0]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ([*EVALUATE, "--csv", "my.csv"], "my.csv"),
        ([*EVALUATE, "--report", "index.html"], "index.html"),
        ([*EVALUATE, "--replays", "."], "game-000003.json"),
        ([*TOURNAMENT, "--csv", "my.csv"], "my.csv"),
        ([*TOURNAMENT, "--report", "index.html"], "index.html"),
    ],
)
def test_a_users_file_is_kept_unless_forced(cli, tmp_path, monkeypatch, command, name):
    (tmp_path / name).write_text("mine")
    with monkeypatch.context() as patch:
        patch.setattr(Match, "play", lambda *_: pytest.fail("games were played first"))
        code, _, err = cli(*command)
    assert (code, name in err, "--force" in err) == (2, True, True)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}
    assert cli(*command, "--force")[0] == 0
    assert (tmp_path / name).read_text() != "mine"
    assert cli(*command, "--seed", 1)[0] == 0


def test_one_command_does_not_replace_the_others_file(cli):
    assert [cli(*each, "--csv", "a.csv")[0] for each in (EVALUATE, TOURNAMENT)] == [0, 2]


def test_a_match_replaces_the_replays_of_the_last_and_nothing_else(tmp_path):
    def save(count, **settings):
        terms = {"games": 20, "luck": False, "replays": tmp_path, "replay_count": count}
        return dicefort.evaluate("random", "fortress", **terms, **settings).replays

    (tmp_path / "game-notes.json").write_text("mine")
    save(5)
    assert {*save(2), str(tmp_path / "game-notes.json")} == set(map(str, tmp_path.iterdir()))
    (tmp_path / "game-000001.json").write_text("edited")
    with pytest.raises(dicefort.InputError, match="force=True"):
        save(1)
    assert len(save(2, force=True)) == 2


def test_a_full_disk_leaves_every_earlier_file_and_still_gives_the_result(
    cli, tmp_path, monkeypatch
):
    command = [*EVALUATE, "--replays", "games", "--report", "a.html", "--csv", "a.csv"]
    cli(*command)
    before, synced = contents(tmp_path), outputs.synced

    def filling(path):
        if "a.csv" in path.name:
            raise OSError(28, "No space left on device")
        return synced(path)

    monkeypatch.setattr(outputs, "synced", filling)
    code, out, err = cli(*command, "--seed", 1, "--replay-kind", "losses")
    assert (code, "Score" in out, "a.csv" in err) == (2, True, True)
    assert contents(tmp_path) == before


def test_a_match_that_fails_leaves_no_replays(tmp_path):
    def stop(done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        dicefort.evaluate(
            "random", "fortress", games=40_000, luck=False, replays=tmp_path, on_progress=stop
        )
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("command", [[*EVALUATE, "--replays"], [*TOURNAMENT, "--out"]])
def test_one_name_for_a_report_and_a_folder_is_refused(cli, tmp_path, command):
    assert cli(*command, "a.csv", "--csv", "a.csv")[0] == 2
    assert list(tmp_path.iterdir()) == []
