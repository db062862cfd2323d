import pytest

from dicefort.play import launch, server
from helpers.browser import DESKTOP, PATIENCE_MS, Player, launch_browser


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=PATIENCE_MS)
    with launch.serving(server.create_app(seed=3)) as url, playwright.sync_playwright() as driver:
        launched = launch_browser(driver)
        yield launched, url
        launched.close()


@pytest.fixture
def player(browser, request):
    player = Player(*browser, getattr(request, "param", DESKTOP))
    yield player
    player.leave()
