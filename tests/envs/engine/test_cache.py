"""The compilation cache: never stale, and never a cause of failure."""

import os
import subprocess
import sys

import pytest

ANNOUNCEMENT = "compiling game code"
RULE = """
from dicefort.envs.engine.compile import rule
from bonus import BONUS

@rule
def score(face):
    return face * 2 + BONUS
"""
KERNEL = """
from dicefort.envs.engine.compile import kernel
from scoring import score

@kernel
def run(face):
    return score(face)
"""
FOR_FLOATS = "import running; running.run(5.0)"


class Project:
    """A kernel, the rule it calls and the rule's constant, each in a file of its own."""

    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"
        for name, text in {"bonus": "BONUS = 1", "scoring": RULE, "running": KERNEL}.items():
            self.write(name, text)

    def write(self, module, text):
        (self.folder / f"{module}.py").write_text(text)

    def run(self, first="", **variables):
        """The kernel's answer in a new process, and whether it was compiled there."""
        ended = subprocess.run(
            [sys.executable, "-B", "-c", f"{first}\nimport running\nprint(running.run(5))"],
            cwd=self.folder,
            env=os.environ | {"NUMBA_CACHE_DIR": str(self.cache)} | variables,
            capture_output=True,
            text=True,
        )
        assert ended.returncode == 0, ended.stderr
        return int(ended.stdout), ANNOUNCEMENT in ended.stderr


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_the_cache_is_used_until_a_rule_or_constant_in_another_file_is_edited(project):
    assert project.run() == (11, True)
    assert project.run() == (11, False)
    project.write("scoring", RULE.replace("* 2", "* 3"))
    assert project.run() == (16, True)
    project.write("bonus", "BONUS = 2")
    assert project.run() == (17, True)


@pytest.mark.slow
def test_a_process_that_outlives_an_edit_does_not_cache_old_code_as_new(project):
    edit = f"import scoring; open('scoring.py', 'w').write({RULE.replace('* 2', '* 3')!r})"
    assert project.run(edit) == (11, True)
    assert project.run() == (16, True)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_rebuilt(project, suffix):
    project.run()
    (file,) = project.cache.rglob(f"running.*.{suffix}")
    file.write_bytes(file.read_bytes()[:50])
    assert project.run() == (11, True)
    assert project.run() == (11, False)


@pytest.mark.slow
def test_no_two_processors_or_signatures_share_a_file(project):
    """Each run finds no index, as when it races another."""
    for first, processor in [("", {}), ("", {"NUMBA_CPU_NAME": "generic"}), (FOR_FLOATS, {})]:
        for index in project.cache.rglob("*.nbi"):
            index.unlink()
        project.run(first, **processor)
    assert len(list(project.cache.rglob("running.*.1.nbc"))) == 3
    assert project.run(FOR_FLOATS) == (11, False)


def test_kernels_run_where_no_cache_folder_can_be_made(project):
    # Nothing can be made under a plain file, whoever runs the tests.
    blocker = project.folder / "__pycache__"
    blocker.touch()
    folders = ("NUMBA_CACHE_DIR", "HOME", "XDG_CACHE_HOME", "LOCALAPPDATA")
    assert project.run(**dict.fromkeys(folders, str(blocker / "below"))) == (11, True)
    assert not list(project.folder.rglob("*.nbi"))


@pytest.mark.slow
def test_two_games_cached_by_different_processes_run_in_one():
    def play(*names):
        code = (
            "import dicefort, sys\n"
            "for name in sys.argv[1:]:\n"
            "    batch = dicefort.make_game(name).batch(64)\n"
            "    batch.step(batch.random_actions())\n"
            "    print(batch.states.sum())"
        )
        return subprocess.check_output([sys.executable, "-c", code, *names], text=True)

    assert play("fortress") + play("fortify") == play("fortress", "fortify")


def test_a_rule_that_calls_a_jitted_function_is_not_cached(project):
    jitted = "import numba, bonus\nextra = numba.njit(lambda: bonus.BONUS)\n"
    project.write("scoring", jitted + RULE.replace("+ BONUS", "+ extra()"))
    assert project.run() == (11, True)
    project.write("bonus", "BONUS = 2")
    assert project.run() == (12, True)
    assert not list(project.cache.rglob("running.*"))
