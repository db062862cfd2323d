import base64
import dataclasses
from itertools import combinations

import pytest

import dicefort
from dicefort.evaluation.intervals import Interval
from dicefort.evaluation.reports import standings
from dicefort.evaluation.standings import Rating
from helpers.browser import CHROMIUM, OFFLINE

LONG = "runs/{}/lr=0.0003-entropy=0.01-width=256-and-a-very-long-common-ending"
BOXES = (
    "all => all.map(each => ({...each.getBoundingClientRect().toJSON(), text: each.textContent}))"
)


@pytest.fixture(scope="module")
def tab():
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE).new_page()


def overlap(a, b):
    return all(
        min(a[high], b[high]) - max(a[low], b[low]) > 2
        for low, high in (("left", "right"), ("top", "bottom"))
    )


@pytest.mark.parametrize("width", [390, 1280])
def test_long_and_close_names_are_whole_apart_and_legible(tab, width):
    runs = [LONG.format("a"), LONG.format("b")]
    shares = 0.5, 0.4, 0.2, 0.4
    ratings = [Rating(n, *shares, 500, Interval(490, 510), 2) for n in ("perfect", "pretrained")]
    ratings += [Rating(run, *shares, 90, Interval(80, 99), 2, run, 1_250_000) for run in runs]
    names = [each.agent for each in ratings]
    result = dataclasses.replace(
        dicefort.tournament({"other": "random"}, "fortress", 2, workers=0),
        ratings=ratings,
        scores=dict.fromkeys(names, dict.fromkeys(names, 0.5)),
    )
    tab.set_viewport_size({"width": width, "height": 800})
    tab.set_content(standings.page(result))
    assert max(cell["right"] for cell in tab.locator("td").evaluate_all(BOXES)) <= width
    plots = tab.locator("img").evaluate_all("all => all.map(each => [each.currentSrc, each.width])")
    assert len(plots) == 2
    for source, shown in plots:
        tab.set_content(base64.b64decode(source.partition(",")[2]).decode())
        frame, *texts = tab.locator("svg, text").evaluate_all(BOXES)
        assert shown >= 0.9 * frame["width"]
        assert all(name in "".join(each["text"] for each in texts) for name in names)
        assert all(
            frame["left"] <= each["left"] < each["right"] <= frame["right"] for each in texts
        )
        assert not any(overlap(a, b) for a, b in combinations(texts, 2))
