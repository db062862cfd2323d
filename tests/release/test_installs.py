"""The package as users get it: from a wheel, outside the checkout."""

import json
import os
import re
import shutil
import site
import subprocess
import sys
import tomllib
import urllib.request
import venv
import zipfile
from pathlib import Path

import pytest

import dicefort
from helpers.paths import ROOT

SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
PIP = [sys.executable, "-m", "pip", "-q"]

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX paths")


def source_files():
    """Each file that the wheel must hold, by its path inside it."""
    return {
        (Path(*package.split(".")) / file.relative_to(ROOT / folder)).as_posix()
        for package, folder in SETUP["package-dir"].items()
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }


def test_every_folder_is_listed_as_a_package():
    folders = {".".join(Path(file).parent.parts) for file in source_files()}
    assert folders == set(SETUP["packages"])


def test_only_networks_import_torch():
    program = (
        "import sys, dicefort; from dicefort.envs import fortify_v0; import dicefort.cli;"
        "fortify_v0.env().reset(); dicefort.evaluate('heuristic', 'fortify', games=2);"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("onnx", ["export", "pretrained", "--game", "fortress", "--onnx", "a.onnx"], "onnx"),
        ("fastapi", ["play", "--no-browser"], "play"),
        ("uvicorn", ["play", "--no-browser"], "play"),
    ],
)
def test_a_missing_extra_names_the_command_that_adds_it(cli, monkeypatch, module, arguments, extra):
    monkeypatch.setitem(sys.modules, module, None)
    code, _, error = cli(*arguments)
    assert code == 2
    assert sys.executable in error
    assert error.endswith(f' -m pip install "dicefort[{extra}]"\n')


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of what git would commit, so a file that it ignores is missed here too."""
    folder = tmp_path_factory.mktemp("clone")
    for name in SETUP["package-dir"].values():
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / file, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test"]):
        subprocess.run([*git, *command], check=True)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    """Built from a git URL, in the form that the reference gives."""
    folder, url = tmp_path_factory.mktemp("wheel"), f"git+file://localhost{clone}"
    flags = ["--no-deps", "--no-build-isolation", "--no-index", "-w", folder]
    subprocess.run([*PIP, "wheel", *flags, f"dicefort[play] @ {url}"], check=True)
    return folder / f"dicefort-{dicefort.__version__}-py3-none-any.whl"


@pytest.mark.slow
@posix_only
def test_the_wheel_holds_every_file(wheel):
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if "dist-info" not in name} == source_files()


@pytest.mark.slow
@posix_only
def test_the_wheel_works_beside_a_users_own_folders_and_with_no_home(wheel, tmp_path):
    project, environment = tmp_path / "project", tmp_path / "venv"
    venv.create(environment, symlinks=True)
    install = [*PIP, "--python", environment / "bin" / "python", "install"]
    subprocess.run([*install, "--no-deps", wheel], check=True)
    # The libraries are borrowed. A path in a .pth file does not bring the editable install along.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    # What a missing extra asks for must not need dicefort to be in an index.
    subprocess.run([*install, "--no-index", "dicefort[play]"], check=True)
    for folder in ("envs", "agents"):
        (project / folder).mkdir(parents=True)
        (project / folder / "__init__.py").write_text("raise SystemExit('the wrong package')")
    homeless = {"PATH": os.environ["PATH"], "HOME": os.devnull, "PYTHONPATH": str(project)}

    def command(*arguments):
        return {
            "args": [environment / "bin" / "dicefort", *arguments],
            "cwd": project,
            "env": homeless,
        }

    def output(*arguments):
        return subprocess.check_output(**command(*arguments), text=True)

    def served(arguments, path="", body=None):
        started = command(*arguments, "--port=0")
        with subprocess.Popen(**started, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = re.search(r"http://127.0.0.1:\d+", server.stdout.readline())[0]
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                return direct.open(f"{address}/{path}", body, timeout=120).read()
            finally:
                server.kill()

    assert output("--version").split() == ["dicefort", dicefort.__version__]
    trained = output("train", "fortress", "--steps=1", "--set=evaluation.games=2", "--json")
    flags = ["--game=fortress", "--no-luck", "--json", "--games=500"]
    match = output("evaluate", "pretrained", "--against", json.loads(trained)["run"], *flags)
    assert json.loads(match)["interval"][0] > 0
    assert b"<html" in served(["play", "--no-browser"])

    output("export", "pretrained", "--game=fortress", "--web=web")
    case = json.loads((project / "web/tests.json").read_text())[0]
    question = json.dumps({"position": case["position"]}).encode()
    answer = json.loads(served(["serve", "pretrained"], "api/move", question))
    assert answer["action"] == case["action"]

    study = 'suite_version = 2\nalgorithms = ["heuristic"]\ntasks = ["fortress-loaded"]\nseeds = 1'
    (project / "study.toml").write_text(study)
    assert "ppo-features" in output("sweep", "study.toml", "--workers=0")
