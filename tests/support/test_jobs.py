import errno
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import dicefort
from dicefort.agents.external import import_object
from dicefort.evaluation.jobs import attach_agent, run_jobs
from dicefort.support import threads
from dicefort.support.jobs.payload import attach_code, attach_file
from dicefort.support.jobs.runner import Job
from helpers.processes import dask_cluster, has_ended, running, wait_for


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def call(reference, label="job", **arguments):
    """A job that calls a function in a file of the test's own."""
    return Job(
        label,
        lambda code, **given: import_object(code)(**given),
        {"code": attach_code(reference), **arguments},
    )


def test_failures_and_deaths_do_not_stop_the_other_jobs(capfd):
    Path("work.py").write_text("""
import os, pathlib, sys
def do(what):
    print("chatter")
    if what == "die" or (what == "die once" and not os.path.exists("died")):
        pathlib.Path("died").touch()
        os._exit(7)
    if what == "exit":
        sys.exit(3)
    return {"fine": os.getpid(), "die once": "recovered", "odd": object()}[what]
""")
    kinds = ["die once", "die", "raise", "exit", "odd", "fine"]
    outcomes = run_jobs([call("work:do", what=what) for what in kinds], store="kept", workers=1)
    assert [outcome.error for outcome in outcomes] == [
        None,
        "its process died in each of 2 attempts (exit code 7)",
        "KeyError: 'raise'",
        "SystemExit: 3",
        "TypeError: a job must return JSON values, not object",
        None,
    ]
    assert outcomes[0].value == "recovered"
    assert "work.py" in outcomes[2].details
    assert has_ended(outcomes[-1].value)
    assert len(list(Path("kept").iterdir())) == 2
    printed = capfd.readouterr()
    assert not printed.out and "chatter" in printed.err


def test_a_script_needs_no_main_guard():
    Path("script.py").write_text("""
from dicefort.support.jobs.runner import Job, run_jobs
print("start")
def square(number):
    return number * number
jobs = [Job("square", square, {"number": number}) for number in range(4)]
print([outcome.value for outcome in run_jobs(jobs, workers=2)])
""")
    assert (
        subprocess.check_output([sys.executable, "script.py"], text=True) == "start\n[0, 1, 4, 9]\n"
    )


def test_a_result_is_reused_until_anything_behind_it_changes():
    Path("pack").mkdir()
    Path("pack/__init__.py").touch()
    for name in ("pack/part.py", "helper.py", "unrelated.py", "weights.onnx", "data.txt"):
        Path(name).write_text("#")
    Path("agent.py").write_text("def make():\n    import helper\n    from pack import part")

    def is_reused(label="job", board="petersen", seed=0):
        arguments = {
            "agents": [attach_agent("py:agent:make"), attach_agent("expectimax:net=weights.onnx")],
            "game": dicefort.make_game("fortify", board=board),
            "seed": seed,
        }
        job = Job(label, lambda **_: np.arange(2), arguments, {"data.txt": Path("data.txt")})
        (outcome,) = run_jobs([job], store="kept", workers=0)
        assert outcome.value == [0, 1]
        return outcome.reused

    assert not is_reused()
    Path("unrelated.py").write_text("# edited")
    assert is_reused(label="renamed")
    assert not is_reused(seed=1) and not is_reused(board="grid3x3")
    for name in ("agent.py", "helper.py", "pack/part.py", "weights.onnx", "data.txt"):
        Path(name).write_text(Path(name).read_text() + "\n# edited")
        assert not is_reused(), name
        assert is_reused()


SCRIPT = """
from dataclasses import dataclass
from dicefort.support.jobs.runner import Job, run_jobs
@dataclass
class Network:
    width: int | None = 3
    def size(self):
        return Network().width if "b" in {"a", "b", "c", "d"} else 0
(outcome,) = run_jobs([Job("job", lambda: Network().size())], store="kept", workers=0)
print(outcome.value, outcome.reused)
"""


def test_a_scripts_own_classes_are_known_by_their_code_in_every_process():
    def run(name, text, hashing):
        Path(name).write_text(text)
        environment = os.environ | {"PYTHONHASHSEED": hashing}
        return subprocess.check_output([sys.executable, name], text=True, env=environment).strip()

    assert run("first.py", SCRIPT, "1") == "3 False"
    assert run("second.py", f"# Moved down a line.\n{SCRIPT}", "2") == "3 True"
    assert run("first.py", SCRIPT.replace('if "b"', 'if "e"'), "1") == "0 False"


def test_a_module_edited_midway_runs_as_it_was_when_the_jobs_began():
    Path("first.py").write_text("def edit():\n    open('second.py', 'w').write('get = lambda: 22')")
    Path("second.py").write_text("get = lambda: 1")
    assert run_jobs([call("first:edit"), call("second:get")], workers=1)[1].value == 1


def test_damaged_results_are_redone_and_newer_ones_refused():
    jobs = [Job("job", lambda: "answer")]
    run_jobs(jobs, store="kept", workers=0)
    (path,) = Path("kept").iterdir()
    whole = path.read_bytes()
    for damaged in (whole[:20], b"", b"[]", b"\xff\x00", b'{"format_version": 1}'):
        path.write_bytes(damaged)
        (outcome,) = run_jobs(jobs, store="kept", workers=0)
        assert (outcome.value, outcome.reused) == ("answer", False)
    path.write_text(json.dumps(json.loads(whole) | {"format_version": 2}))
    with pytest.raises(ValueError, match="newer"):
        run_jobs(jobs, store="kept", workers=0)


def test_a_full_disk_stops_the_run_and_loses_no_kept_result(monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    jobs = [Job("job", lambda number: number, {"number": number}) for number in range(2)]
    run_jobs(jobs[:1], store="kept", workers=0)
    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space.*kept"):
        patch.setattr(os, "fsync", no_space)
        run_jobs(jobs, store="kept", workers=0)
    assert [each.reused for each in run_jobs(jobs, store="kept", workers=0)] == [True, False]
    assert len(list(Path("kept").iterdir())) == 2


def test_a_kill_while_a_result_is_written_loses_only_that_result(monkeypatch):
    jobs = [Job("job", lambda number: number, {"number": number}) for number in range(2)]
    run_jobs(jobs[:1], store="kept", workers=0)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: shutil.copytree("kept", "killed"))
        run_jobs(jobs, store="kept", workers=0)
    assert len(list(Path("killed").iterdir())) == 2
    outcomes = run_jobs(jobs, store="killed", workers=0)
    assert [(each.value, each.reused) for each in outcomes] == [(0, True), (1, False)]


def test_what_cannot_be_pickled_runs_in_this_process():
    Path("note.txt").write_text("hello")
    arguments = {"lock": threading.Lock(), "note": attach_file("note.txt")}
    job = Job("job", lambda lock, note: [os.getpid(), Path(note).read_text()], arguments)
    assert run_jobs([job])[0].value == [os.getpid(), "hello"]


def test_a_worker_ends_with_its_parent():
    Path("script.py").write_text("""
import os, pathlib, time
from dicefort.support.jobs.runner import Job, run_jobs
run_jobs([Job("job", lambda: [pathlib.Path("pid").write_text(str(os.getpid())), time.sleep(999)])])
""")
    with running("script.py"):
        worker = wait_for(lambda: int(Path("pid").read_text()))
    wait_for(lambda: has_ended(worker), seconds=60)


posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals and fork")
FORKING = """
import multiprocessing, os, pathlib, tempfile, time
from dicefort.support.jobs.runner import Job, run_jobs
def work():
    tempfile.mkdtemp()
    pool = multiprocessing.get_context("fork").Pool(2)
    pids = [os.getpid(), *(child.pid for child in multiprocessing.active_children())]
    pathlib.Path("pids").write_text(str(pids))
    pool.map(time.sleep, [999, 999])
run_jobs([Job("job", work)])
"""


@posix_only
@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stopped_run_leaves_no_process_and_no_temporary_folder(tmp_path, how):
    Path("script.py").write_text(FORKING)
    (scratch := tmp_path / "scratch").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch)}
    with running("script.py", env=environment, start_new_session=True) as process:
        pids = wait_for(lambda: json.loads(Path("pids").read_text()))
        # Ctrl-C reaches every process of the terminal.
        (os.killpg if how == "SIGINT" else os.kill)(process.pid, getattr(signal, how))
        assert process.wait(60) != 0
    wait_for(lambda: all(map(has_ended, pids)), seconds=60)
    assert len(pids) == 3 and not list(scratch.iterdir())


@posix_only
def test_a_death_is_noticed_while_a_forked_child_lives_on():
    Path("work.py").write_text("""
import os, time
def die():
    if os.fork() == 0:
        while not os.path.exists("noticed"):
            time.sleep(0.05)
    os._exit(5)
""")
    try:
        assert "exit code 5" in run_jobs([call("work:die")])[0].error
    finally:
        Path("noticed").touch()


def test_a_crash_does_not_disturb_a_job_beside_it():
    Path("work.py").write_text("""
import os, time
def crash():
    while not os.path.exists("started"):
        time.sleep(0.05)
    os._exit(1)
def outlast():
    open("started", "x").close()
    while not os.path.exists("crashed"):
        time.sleep(0.05)
""")
    jobs = [call("work:crash"), call("work:outlast")]
    crashed, other = run_jobs(jobs, workers=2, on_done=lambda _: Path("crashed").touch())
    assert "died" in crashed.error and other.error is None


def test_a_job_finds_an_ordinary_python():
    Path("argparse.py").write_text("raise SystemExit")
    job = Job("job", lambda: __import__("multiprocessing").get_start_method())
    assert run_jobs([job])[0].value in ("fork", "spawn", "forkserver")


def test_workers_share_the_cores():
    jobs = [Job("job", lambda n: threads.usable_cores(), {"n": n}) for n in range(2)]
    share = max(threads.usable_cores() // 2, 1)
    assert [outcome.value for outcome in run_jobs(jobs, workers=2)] == [share, share]


def test_a_daemon_can_run_jobs_as_a_dask_nannys_worker_must():
    script = """
import multiprocessing
from dicefort.support.jobs.runner import Job, run_jobs
multiprocessing.current_process().daemon = True
print(run_jobs([Job("job", lambda: 7)])[0].value)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "7\n"


@pytest.mark.parametrize("is_listening", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_an_unreachable_scheduler_is_a_clear_error(is_listening):
    pytest.importorskip("distributed")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if is_listening:
            silent.listen()
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"cannot reach a Dask scheduler at '{address}'"):
            run_jobs([Job("job", lambda: 1)], scheduler=address)


@pytest.mark.slow
def test_a_cluster_follows_edits_outlives_crashes_and_reports_a_lost_scheduler(tmp_path):
    pytest.importorskip("distributed")
    with dask_cluster(tmp_path / "cluster", workers=1) as (address, scheduler, _):
        for answer in (1, 22):
            Path("edited.py").write_text(f"get = lambda: {answer}")
            jobs = [Job("crash", lambda: os._exit(1)), call("edited:get")]
            crashed, finished = run_jobs(jobs, scheduler=address)
            assert "died" in crashed.error and finished.value == answer
        with pytest.raises(ValueError, match="cannot be sent to a cluster"):
            run_jobs([Job("job", print, {"lock": threading.Lock()})], scheduler=address)
        jobs = [Job("quick", lambda: 1), Job("endless", lambda: threading.Event().wait(999))]
        with pytest.raises(ConnectionError, match="lost the Dask scheduler"):
            run_jobs(jobs, store="kept", scheduler=address, on_done=lambda _: scheduler.kill())
        assert run_jobs(jobs[:1], store="kept")[0].reused
