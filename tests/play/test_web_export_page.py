"""A web export's page, in Chromium."""

import functools
import http.server
import os
import re
import threading
from contextlib import contextmanager

import networkx as nx
import pytest

import dicefort
from dicefort.play.web_export import export_web
from helpers.browser import CHROMIUM, OFFLINE
from helpers.variants import make
from helpers.web_export import BOARDS, NAMES


@contextmanager
def served(folder):
    """The export's page on a phone, from Python's own server, with seeded dice and no pauses."""
    playwright = pytest.importorskip("playwright.sync_api")
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    server, problems = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler), []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/"
    with server, playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport={"width": 360, "height": 740})
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda sent: sent.url.startswith(url) or problems.append(sent.url))
        page.add_init_script(
            """let seed = 1;
            Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
            const later = setTimeout;
            window.setTimeout = (work) => later(work, 0);"""
        )
        page.goto(url)
        try:
            yield page
        finally:
            server.shutdown()
    assert not problems


def has_turn(page):
    settled = page.wait_for_selector("body:is([data-turn=you], [data-turn=nobody])")
    return settled.get_attribute("data-turn") == "you"


def play_out(page):
    while has_turn(page):
        if page.locator(".attacker").count():
            page.locator(".attacker").first.dispatch_event("click")
        page.locator(".target, [data-action]").first.dispatch_event("click")
    return page.inner_text("#status")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"), [("fortress", {}), ("fortify", {"board": BOARDS["names"]})]
)
def test_the_page_plays_a_game_from_a_static_server(name, options, tmp_path):
    game = dicefort.make_game(name, **options)
    with served(export_web("pretrained", tmp_path, game, title=NAMES[2])) as page:
        page.select_option("#level", "hard")
        page.reload()
        assert re.match(r"(Victory!|Defeat.) \w+ wins\s+\w+ is destroyed: ", play_out(page))
        assert (page.input_value("#level"), page.title()) == ("hard", NAMES[2])
        assert "Hard agent" in page.inner_text("main")
        assert "Orange" in page.inner_text("#log")
        assert page.locator("#rules dt").all_inner_texts()[:2] == ["Set-up", "Your turn"]
        assert not re.search("Teams|Sudden death|For money", page.inner_text("#rules"))
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        if options:
            assert set(page.locator(".label").all_text_contents()) >= {"__proto__", "Łódź"}
        page.click("#again")
        assert has_turn(page)
        assert not page.locator("img").count()


@pytest.mark.slow
def test_the_page_counts_down_to_ruins_and_is_played_by_keys(tmp_path):
    game = dicefort.make_game("fortify", board=nx.grid_2d_graph(4, 4), sudden_death=2)
    with served(export_web("pretrained", tmp_path, game)) as page:
        assert has_turn(page)
        assert "Sudden death in 2 turns" in page.inner_text("#status")
        assert "Sudden death" in page.inner_text("#rules")
        while has_turn(page):
            moves = page.locator("#log .move").count()
            page.keyboard.press("ArrowRight")
            page.keyboard.press("Enter")
            assert page.locator("#log .move").count() > moves
            has_turn(page)
            assert page.evaluate("document.activeElement.matches('[data-pick], #again')")
        assert page.locator(".ruin").count() > 0
        page.keyboard.press("Home")
        assert not page.locator(".ruin").count()
        page.click("#resume")
        assert "is destroyed: " in page.inner_text("#status")
        face = page.get_attribute("#status .death .die", "aria-label")
        assert f"walk of {face} line" in page.inner_text("#status")
        assert "undefined" not in page.text_content("main")


@pytest.mark.slow
def test_a_reload_plays_the_newest_export_and_shows_its_payout(tmp_path):
    export_web("pretrained", tmp_path, "fortify-petersen")
    for path in tmp_path.rglob("*"):  # A browser keeps a file for a tenth of its age.
        os.utime(path, (1e9, 1e9))
    with served(tmp_path) as page:
        assert has_turn(page)
        export_web("pretrained", tmp_path, make("fortress-4-money"))
        page.reload()
        result = play_out(page)
        assert page.inner_text("h1") == "Fortress"
        stakes = [int(text.split()[1]) for text in page.locator(".stake").all_text_contents()]
        assert f"The pot of {sum(stakes)} coins is paid out" in result
        gain = sum(map(int, re.findall(r"(\d+) to Blue", result))) - stakes[0]
        assert result.startswith("Victory") == (gain > 0)
        assert (
            page.locator(".coins").first.inner_text().replace("\u2212", "-").startswith(f"{gain:+}")
        )
