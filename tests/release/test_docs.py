import re
import sys
import tomllib
from pathlib import Path

import pytest

import dicefort
from dicefort.training.loading import load_recipe
from dicefort.training.sources import recipe_names
from helpers.pages import DOCS, PAGES, table_under

ROOT = DOCS.parent


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text("utf-8"))


PROGRAMS = {page.name: found for page in PAGES if (found := blocks(page, "python"))}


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
    for target, _, anchor in re.findall(
        r"\]\((?!http)([^)#]*)(#([^)]+))?\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)$", path.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text("utf-8")))
    assert listed == {Path(page).name for page in PAGES[1:]}


def test_the_changelog_begins_with_this_release():
    newest = re.search(r"(?m)^## (.*)$", (ROOT / "CHANGELOG.md").read_text("utf-8"))[1]
    assert dicefort.__version__.startswith(newest)


def test_the_listed_recipe_has_every_key_at_its_default():
    [listing] = blocks(DOCS / "training.md", "toml")
    defaults = load_recipe({"game": "fortress"})
    assert load_recipe(tomllib.loads(listing)) == defaults

    def keys(table):
        inner = {key: each for key, each in table.items() if isinstance(each, dict)}
        return {key: set(inner.get(key, ())) for key in table if key != "game"}

    uncommented = tomllib.loads(re.sub(r"(?m)^# ", "", listing))
    assert keys(uncommented) == keys(defaults.model_dump())


def test_every_built_in_recipe_is_listed():
    algorithms = {row[0]: row[1] for row in table_under("training", "Built-in recipes")}
    page = (DOCS / "training.md").read_text("utf-8")
    for name in recipe_names():
        assert f"`{name}`" in page
        assert load_recipe(name).algorithm == algorithms.get(name, "td")
