"""The package as users get it: from a wheel, outside the checkout."""

import json
import os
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

ROOT = Path(__file__).parents[2]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]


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


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX paths")
def test_the_wheel_works_beside_a_users_own_folders_and_with_no_home(tmp_path):
    source, project, environment = (tmp_path / name for name in ("source", "project", "venv"))
    for folder in SETUP["package-dir"].values():
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    pip = [sys.executable, "-m", "pip", "-q"]
    build = ["wheel", "--no-deps", "--no-build-isolation", "--no-index", "-w", tmp_path, source]
    subprocess.run([*pip, *build], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if "dist-info" not in name} == source_files()

    venv.create(environment, symlinks=True)
    python = environment / "bin" / "python"
    subprocess.run([*pip, "--python", python, "install", "--no-deps", wheel], check=True)
    # The libraries are borrowed. A path in a .pth file does not bring the editable install along.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    # What a missing extra asks for must not need dicefort to be in an index.
    subprocess.run(
        [*pip, "--python", python, "install", "--no-index", "dicefort[play]"], check=True
    )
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

    assert output("--version").split() == ["dicefort", dicefort.__version__]
    trained = output("train", "fortress", "--steps=1", "--set=evaluation.games=2", "--json")
    flags = ["--game=fortress", "--no-luck", "--json", "--games=500"]
    match = output("evaluate", "pretrained", "--against", json.loads(trained)["run"], *flags)
    assert json.loads(match)["interval"][0] > 0
    play = command("play", "--no-browser", "--port=0")
    with subprocess.Popen(**play, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(word for word in server.stdout.readline().split() if "127.0.0.1" in word)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"<html" in direct.open(address, timeout=120).read()
        finally:
            server.kill()
