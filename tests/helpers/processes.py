"""Real processes for tests: waiting on them, and a Dask cluster on the loopback address."""

import json
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_for(condition, seconds=180):
    """The first true value of `condition()`. It may raise while a file is yet to be written."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(FileNotFoundError, ValueError):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError(f"waited {seconds} s for {condition}")


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def running(*arguments, **options):
    """`python ARGUMENTS`, killed on leaving."""
    if sys.platform != "win32":
        # Tests run as a background job ignore SIGINT, and a child would inherit that.
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([sys.executable, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def dask_cluster(folder, workers=2):
    """Gives the address, the scheduler's process and the workers', each in a folder of its own."""
    with ExitStack() as stack:

        def start(name, program, *arguments):
            (folder / name).mkdir(parents=True)
            command = ["-m", f"distributed.cli.{program}", *arguments, *_LOOPBACK]
            return stack.enter_context(running(*command, cwd=folder / name))

        record = folder / "scheduler.json"
        scheduler = start("scheduler", "dask_scheduler", "--port", 0, "--scheduler-file", record)
        address = wait_for(lambda: json.loads(record.read_text())["address"])
        options = [address, "--nthreads", 1, "--no-nanny", "--local-directory", "."]
        started = [start(f"worker-{index}", "dask_worker", *options) for index in range(workers)]
        yield address, scheduler, started
