import os
import signal
import sys

import pytest
from hypothesis import HealthCheck, settings

# Tests run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# A background job starts with SIGINT ignored, and a test of Ctrl-C would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def records_of_outputs(tmp_path_factory):
    """Keep the records of what the tests write out of the developer's own."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture
def cli(capsys):
    """Run the command line in this process; gives the exit code, stdout and stderr."""
    from dicefort.cli import main

    def run(*arguments):
        path = list(sys.path)
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        sys.path[:] = path
        return stopped.value.code or 0, *capsys.readouterr()

    return run
