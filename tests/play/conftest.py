import pytest

from dicefort.play import launch, server
from support.browser import CHROMIUM, DESKTOP, OFFLINE, PATIENCE_MS, Player


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH")
    playwright.expect.set_options(timeout=PATIENCE_MS)
    with launch.serving(server.create_app(seed=3)) as url, playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        yield chromium, url
        chromium.close()


@pytest.fixture
def player(browser, request):
    player = Player(*browser, getattr(request, "param", DESKTOP))
    yield player
    player.leave()
