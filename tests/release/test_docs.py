import re
import shlex
import sys
import tomllib

import pytest
import typer.main

import dicefort
from dicefort.cli import app
from dicefort.suite import load_baselines
from dicefort.suite.scoring import score_of
from dicefort.suite.sweeps.config import Sweep
from dicefort.suite.tasks import suite_task
from dicefort.training.loading import load_recipe
from dicefort.training.sources import recipe_names
from helpers.pages import PAGES, page_text, table_under
from helpers.paths import ROOT


def blocks(name, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page_text(name))


PROGRAMS = {page.stem: found for page in PAGES if (found := blocks(page.stem, "python"))}


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_python_blocks_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    namespace = {"__name__": "__main__"}
    for number, block in enumerate(PROGRAMS[name], 1):
        exec(compile(block, f"<{name}, block {number}>", "exec"), namespace)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = r"""(?:\]\(|src=")(?!http)([^)#"]*)(?:#([^)]+))?[)"]"""
    for target, anchor in re.findall(links, page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)$", path.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_code_names_only_pages_that_exist():
    folders = (each for each in ROOT.iterdir() if each.name != "build" and each.name[0] != ".")
    code = "\n".join(file.read_text("utf-8") for each in folders for file in each.rglob("*.py"))
    named = {ROOT / name for name in re.findall(r"docs/[\w/-]+\.md", code)}
    assert named and named <= set(PAGES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_call_goes_through_a_module_that_import_dicefort_leaves_out(page):
    assert re.findall(r"`dicefort(?:\.\w+){2,}\(", page.read_text("utf-8")) == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/[\w/-]+\.md)", page_text("README"))
    assert {ROOT / name for name in listed} == set(PAGES[1:])


def test_the_commands_have_the_flags_that_they_are_given():
    shell = "".join(block for page in PAGES for block in blocks(page.stem, "sh"))
    lines = re.findall(r"(?m)^dicefort (.*)$", shell.replace("\\\n", ""))
    assert lines
    for line in lines:
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        flags = {flag for each in command.params for flag in each.opts + each.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= flags, line


@pytest.mark.parametrize("name", ["benchmarking", "suite"])
def test_the_sweep_files_are_valid(name):
    assert [Sweep.model_validate(tomllib.loads(block)) for block in blocks(name, "toml")]


def test_the_guides_sweep_of_maps_has_the_settings_of_the_baselines():
    shipped = {each.label: each.settings for each in load_baselines(tasks="maps").algorithms}
    listed = tomllib.loads(blocks("benchmarking", "toml")[1])["algorithms"]
    assert [each["settings"] for each in listed] == [shipped["ppo-mlp-maps"], shipped["ppo-graph"]]


def test_the_table_of_scores_is_the_suites_scale():
    tasks = map(suite_task, ["fortress", "fortify"])
    for (_, *scores), task in zip(table_under("suite", "The score"), tasks, strict=True):
        zero, gaps = task.random_reward, (1, 0.5, 0.1, 0.01, 0)
        assert scores == [f"{score_of(gap * zero, zero, task):.2f}" for gap in gaps]


def test_the_changelog_begins_with_this_release():
    newest = re.search(r"(?m)^## (.*)$", (ROOT / "CHANGELOG.md").read_text("utf-8"))[1]
    assert dicefort.__version__.startswith(newest)


def test_the_listed_recipe_has_every_key_at_its_default():
    [listing] = blocks("training", "toml")
    defaults = load_recipe({"game": "fortress"})
    assert load_recipe(tomllib.loads(listing)) == defaults

    def keys(table):
        inner = {key: each for key, each in table.items() if isinstance(each, dict)}
        return {key: set(inner.get(key, ())) for key in table if key != "game"}

    uncommented = tomllib.loads(re.sub(r"(?m)^# ", "", listing))
    assert keys(uncommented) == keys(defaults.model_dump())


def test_every_built_in_recipe_is_listed():
    algorithms = {row[0]: row[1] for row in table_under("training", "Built-in recipes")}
    page = page_text("training")
    for name in recipe_names():
        assert f"`{name}`" in page
        assert load_recipe(name).algorithm == algorithms.get(name, "td")
