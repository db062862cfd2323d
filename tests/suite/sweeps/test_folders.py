"""Continuing in a folder: finished work is reused, and nothing that lies there is lost."""

import errno
import io
import itertools
import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest

import dicefort
from dicefort.evaluation.reports import standings
from dicefort.suite.sweeps import report as report_files
from dicefort.suite.sweeps.folders import kept_agents
from dicefort.suite.sweeps.merging import report
from dicefort.support.jobs import sources
from dicefort.support.jobs.payload import digest
from helpers.paths import FIXTURES

RUN = Path("runs/writer/fortress-loaded/seed-0")
NETWORK = """import torch
def make(game):
    return torch.nn.Linear(game.observation_size, game.num_actions)
"""


@pytest.fixture(autouse=True)
def undrawn(monkeypatch, tmp_path):
    monkeypatch.setattr(report_files, "drawings", lambda result: [])
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stored(tmp_path):
    """An installed 0.2 made the sweep and the first tournament."""
    shutil.copytree(FIXTURES / "studies_0_2", tmp_path, dirs_exist_ok=True)
    with sources.importing_afresh(["stored_learner"]):
        yield


def writer(task, steps, seed, text="first"):
    (task.out / "weights.txt").write_text(text)
    return "random"


def sweep(out="out", force=False, text="first", **changes):
    algorithm = {"name": writer, "settings": {"text": text}}
    study = {"algorithms": [algorithm], "tasks": ["fortress-loaded"], "seeds": 1, "games": 8}
    return dicefort.sweep(study | changes, out, workers=0, force=force)


def contents(folder, pattern="*"):
    paths = (path for path in Path(folder).rglob(pattern) if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.name != ".lock"}


def untouched(*folders):
    paths = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    return {
        path: (path.stat().st_ino, path.stat().st_mtime_ns, path.read_bytes())
        for path in paths
        if path.name != ".lock"
    }


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def test_a_sweep_of_0_2_is_continued_with_every_job_reused(stored, recwarn):
    before, old = untouched("sweep/runs", "sweep/finished-jobs"), contents("sweep", "report.*")
    for _ in range(2):
        result = dicefort.sweep("study.toml", "sweep", workers=0)
        assert (result.jobs_run, result.jobs_reused) == (0, 7)
    for now, then in zip(
        result.to_json()["runs"], json.loads(old[Path("report.json")])["runs"], strict=True
    ):
        assert {key: now[key] for key in then} == then
    assert untouched("sweep/runs", "sweep/finished-jobs") == before
    assert contents("sweep/earlier/1", "report.*") == old and not Path("sweep/earlier/2").exists()
    assert not recwarn.list


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("study.toml", "temperature = 0.5", "temperature = 0.7"),
        ("stored_learner.py", "task.count(steps)", "task.count(steps - 1)"),
    ],
)
def test_a_change_of_the_users_reruns_its_jobs_and_keeps_what_they_left(stored, name, old, new):
    ppo, mine = untouched("sweep/runs/ppo"), contents("sweep/runs/mine", "[!.]*")
    edit(name, old, new)
    with pytest.warns(UserWarning, match="now in sweep.earlier.1"):
        result = dicefort.sweep("study.toml", "sweep", workers=0)
    assert (result.jobs_run, result.jobs_reused) == (4, 3)
    assert untouched("sweep/runs/ppo") == ppo and contents("sweep/earlier/1/runs/mine") == mine
    assert report("sweep/earlier/1", "then").algorithms[0].settings == {"temperature": 0.5}


def test_a_tournament_of_0_2_is_continued_with_every_match_reused(stored):
    def play():
        return dicefort.tournament(agents, "fortress-loaded", 20, out="tournament", workers=0)

    ppo = "sweep/runs/ppo/fortress-loaded/seed-0/kept-agent.safetensors"
    agents = {"heuristic": "heuristic", "mine": "py:stored_learner:make", "ppo": ppo}
    before, then = untouched("tournament"), json.loads(Path("tournament.json").read_text())
    result = play()
    assert (result.reused, result.pairwise) == (6, then["pairwise"])
    matches = {path: each for path, each in untouched("tournament").items() if path.suffix}
    assert matches == before
    assert "heuristic" in standings.page(result) and len(standings.records(result)) == 4
    edit("stored_learner.py", "argmax", "argmax ")
    assert play().reused == 3


@pytest.mark.filterwarnings("ignore:.*held results of other settings")
@pytest.mark.parametrize("changed", ["network", "init", "opponents", "boards"])
def test_a_changed_file_that_a_learners_settings_name_reruns_its_jobs(changed):
    def write_files(version):
        Path("own_network.py").write_text(NETWORK + f"# Version {version}.\n")
        Path("map.csv").write_text("a,b\nb,c\nc,d\nd,a\n" + "a,c\n" * version)
        shutil.copy(kept[version], "start.safetensors")

    def jobs_run():
        result = sweep(algorithms=[{"name": name, "settings": settings}], tasks=[task], steps=64)
        assert not result.failures
        return result.jobs_run

    small = {"kind": "mlp", "hidden": [8], "games": 8}
    name, task, settings = {
        "network": ("ppo", "fortress-loaded", {"kind": "py:own_network:make", "games": 8}),
        "init": ("ppo", "fortress-loaded", small | {"init": "start.safetensors"}),
        "opponents": ("ppo", "fortress-loaded", small | {"opponents": {"start.safetensors": 1}}),
        "boards": ("td", "fortify", {"boards": ["map.csv"], "games": 8}),
    }[changed]
    kept = [FIXTURES / "studies_0_2/sweep/runs/ppo/fortress-loaded/seed-0/kept-agent.safetensors"]
    kept.append(Path("other.safetensors"))
    kept[1].write_bytes(kept[0].read_bytes()[:-4] + bytes(4))
    write_files(0)
    assert [jobs_run(), jobs_run()] == [1, 0]
    write_files(1)
    assert jobs_run() == 1


def test_a_key_stays_the_same_in_every_release():
    """A change to these would make every user's finished jobs run again."""
    tasks = ["fortress-loaded", {"name": "mine", "game": "fortify-petersen"}]
    sweep(algorithms=["heuristic"], tasks=tasks)
    dicefort.tournament(["heuristic"], "fortress", 2, out="out/finished-jobs", workers=0)
    keys = sorted(path.stem[4:12] for path in Path("out/finished-jobs").glob("*.json"))
    assert keys == ["67e85a74", "6e0f97e6", "83e6c877", "88b79d23"]


def test_a_folder_of_version_1_keeps_its_results_when_todays_suite_runs_there():
    shutil.copytree(FIXTURES / "studies_v1/sweep", "out")
    before = contents("out")
    with pytest.warns(UserWarning, match="now in out.earlier.1"):
        assert sweep().suite_version == 2
    kept = contents("out") | contents("out/earlier/1")
    assert {name: kept[name] for name in before} == before
    assert len(report("out/earlier/1").runs) == 4


def test_a_runs_files_are_replaced_only_by_that_same_run():
    sweep()
    (Path("out") / RUN / "weights.txt").write_text("edited")
    assert sweep().jobs_reused == 1 and not Path("out/earlier").exists()
    with pytest.warns(UserWarning, match="held results of other settings"):
        sweep(text="second")
        assert sweep().jobs_reused == 1
    places = "out/earlier/1", "out/earlier/2", "out"
    found = [Path(place, RUN, "weights.txt").read_text() for place in places]
    assert found == ["edited", "second", "first"]


def test_each_study_in_python_has_its_own_folder_and_shares_finished_jobs():
    first, other = sweep(None), sweep(None, text="second")
    before = contents(first.folder)
    longer = sweep(None, seeds=2)
    assert len({first.folder, other.folder, longer.folder}) == 3
    assert (longer.jobs_reused, longer.jobs_run) == (1, 1)
    assert contents(first.folder) == before and sweep(None).folder == first.folder
    assert (longer.folder / RUN / "weights.txt").read_text() == "first"


@pytest.mark.parametrize("earlier", [None, "ours", "studies_v1", "studies_0_2"])
@pytest.mark.parametrize("name", ["table.tex", "report.html", "figures/profiles.pdf"])
def test_a_users_file_is_replaced_only_by_force(earlier, name):
    if earlier == "ours":
        sweep()
    elif earlier:
        shutil.copytree(FIXTURES / earlier / "sweep", "out")
    Path("out", name).parent.mkdir(parents=True, exist_ok=True)
    Path("out", name).write_text("mine")
    before = contents("out")
    with pytest.raises(ValueError, match=f"{Path(name).name} already exists"):
        sweep(seeds=2)
    assert contents("out") == before


def test_force_replaces_it_for_both_commands(cli):
    sweep()
    Path("study.toml").write_text('algorithms = ["random"]\ntasks = ["fortress-loaded"]\ngames = 2')
    for command in ["sweep", "study.toml", "--workers", 0], ["report", "out"]:
        (folder := Path(command[0])).mkdir()
        (folder / "runs.csv").write_text("mine")
        assert cli(*command, "--out", folder)[0] == 2
        assert cli(*command, "--out", folder, "--force")[0] == 0
        assert (folder / "runs.csv").read_text().startswith("algorithm,")
        assert cli(*command, "--out", folder)[0] == 0


def test_a_full_disk_is_named_at_every_write_and_leaves_the_report_whole(monkeypatch):
    def fsync(_):
        if not next(room, False):
            raise OSError(errno.ENOSPC, "No space left on device")

    sweep()
    before, named = contents("out", "*.csv"), []
    monkeypatch.setattr(os, "fsync", fsync)
    for writes in itertools.count():
        room, folder = iter([True] * writes), shutil.copytree("out", Path(f"out-{writes}"))
        try:
            sweep(folder, seeds=2)
            break
        except OSError as error:
            named.append(Path(error.filename).name)
        assert contents(folder, "*.csv") == before
        assert len(json.loads((folder / "report.json").read_text())["runs"]) == 1
    assert {"weights.txt", "runs.csv", "report.json"} <= set(named)


@pytest.mark.parametrize("link", ["runs", RUN, "finished-jobs/.lock", "figures", "earlier"])
def test_nothing_is_written_through_a_link_in_the_folder(tmp_path, link):
    Path("elsewhere").mkdir()
    Path("out", link).parent.mkdir(parents=True)
    Path("out", link).symlink_to(tmp_path / "elsewhere")
    with pytest.raises(ValueError, match="leads out of"):
        sweep()
    assert not list(Path("elsewhere").iterdir())


def test_an_archive_with_a_file_outside_its_folder_counts_as_damaged():
    sweep()
    (path,), packed = Path("out/finished-jobs").glob("*.json"), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("../../../../../outside.txt", "text")
    path.with_suffix(".zip").write_bytes(packed.getvalue())
    path.write_text(json.dumps(json.loads(path.read_text()) | {"files": digest(packed.getvalue())}))
    assert sweep().jobs_run == 1 and not list(Path().rglob("outside.txt"))


@pytest.mark.parametrize("agent", ["py:marker:make", "expectimax:net=py:marker:make"])
def test_an_agent_that_a_stored_result_names_is_never_imported(agent):
    Path("marker.py").write_text("open('imported', 'w')")
    sweep()
    (path,) = Path("out/finished-jobs").glob("*.json")
    edit(path, '"agent": "random"', f'"agent": "{agent}"')
    assert sweep().runs[0].agent == report("out", "merged").runs[0].agent == agent
    with pytest.raises(ValueError, match="no agent of fortress-loaded was kept"):
        kept_agents("merged")
    assert not Path("imported").exists()


def test_a_tournament_that_a_checkout_of_0_2_stored_is_continued_too(stored):
    out = "tournament-from-a-checkout"
    result = dicefort.tournament(["heuristic"], "fortify-petersen", 20, luck=True, out=out)
    assert result.reused == 1
