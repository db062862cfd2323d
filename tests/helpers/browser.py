"""The table's page in a headless browser, used as a player would: by clicks and keys."""

import os
import shutil

import pytest

from dicefort import Replay
from helpers.replays import from_position

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 740}
SCREENS = {
    f"{width}x{height}": {"width": width, "height": height}
    for width, height in [(360, 640), (375, 667), (390, 740), (1366, 650), (667, 375), (740, 360)]
}
BROWSER = os.environ.get("DICEFORT_TEST_BROWSER", "chromium")
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,  # Its background services then reach nothing.
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "ui.prefersReducedMotion": 1,
}
# The first request may have to compile the rules and solve the game.
PATIENCE_MS = 180_000


def launch_browser(driver):
    """Chromium, or with DICEFORT_TEST_BROWSER=firefox an ordinary Firefox, over WebDriver BiDi."""
    if BROWSER == "firefox":
        path = shutil.which("firefox-esr") or shutil.which("firefox")
        assert path, "firefox is not on PATH"
        return driver.firefox.launch(
            channel="moz-firefox", executable_path=path, firefox_user_prefs=FIREFOX_PREFERENCES
        )
    assert BROWSER == "chromium", "DICEFORT_TEST_BROWSER must be chromium or firefox"
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH")
    return driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


class Player:
    def __init__(self, browser, url, viewport, **context):
        self.url, self.errors, self.requested = url, [], []
        self.page = page = browser.new_page(viewport=viewport, reduced_motion="reduce", **context)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on("request", lambda request: self.requested.append(request.url))
        # Firefox also runs this on the blank page, which has no storage.
        page.add_init_script("if (location.host) localStorage.setItem('pace', 'instant')")
        page.goto(url)

    def leave(self):
        self.page.close()
        assert not self.errors, self.errors
        assert all(address.removeprefix("blob:").startswith(self.url) for address in self.requested)

    def set_up(self, *clicks, **selections):
        for target in clicks:
            self.form()
            self.page.click(target)
        for name, label in selections.items():
            self.form()
            self.page.select_option(f"#{name.replace('_', '-')}", label=label)
        self.form()
        assert self.fits()
        self.page.click("#start")

    def form(self):
        self.page.wait_for_selector(".setup[aria-busy=false] #start")

    def has_turn(self):
        """Wait until a person is to move or the game has ended, and say which."""
        settled = ".table:not([aria-busy=true]):is([data-awaits=person], [data-awaits=nobody])"
        return self.page.wait_for_selector(settled).get_attribute("data-awaits") == "person"

    def click_move(self):
        if self.page.locator(".keeps").count():
            self.page.locator(".attacker").last.click()
            self.page.locator(".target").first.click()
        else:
            self.page.locator("[data-pick]").first.click()

    def play_out(self):
        while self.has_turn():
            self.click_move()
        return self.save()

    def save(self):
        if BROWSER == "firefox":  # It saves the file, but does not tell the driver of a blob.
            return Replay.loads(self.page.request.get(f"{self.table}/replay").body())
        with self.page.expect_download() as download:
            self.page.click("#save")
        return Replay.load(download.value.path())

    def upload(self, field, name, text, encoding="utf-8"):
        file = {"name": name, "mimeType": "text/plain", "buffer": text.encode(encoding)}
        self.page.set_input_files(field, file)

    def load(self, replay):
        self.form()
        self.upload("#replay-file", "game.json", replay.dumps())
        self.page.wait_for_selector(".table:not([aria-busy=true])")

    def open(self, game, position, *moves, players=None):
        self.load(from_position(game, position, *moves, players=players))

    def moves(self):
        """How many the server holds, once the page has nothing left to send."""
        self.page.wait_for_selector(".table:not([aria-busy=true])")
        return len(self.page.request.get(self.table).json()["frames"]) - 1

    @property
    def table(self):
        return self.page.url.replace("#", "api/tables/")

    def hold(self, route):
        """Keep the page's requests to a route waiting, in the list that is returned."""
        held = []
        self.page.route(f"**/{route}*", lambda request: held.append(request))
        return held

    def release(self, held):
        for request in held:
            request.continue_()
        self.page.unroute_all()

    def sees(self, selector):
        """Whether there is such a thing, and all of each is on the screen with nothing on top."""
        return self.page.locator(selector).evaluate_all(
            """(elements) => elements.length > 0 && elements.every((element) => {
                const { left, right, top, bottom } = element.getBoundingClientRect();
                return [top + 2, bottom - 2].every((y) =>
                    element.contains(document.elementFromPoint((left + right) / 2, y)));
            })"""
        )

    def resize(self, viewport):
        """Returns once the page has drawn itself for the new size."""
        self.page.set_viewport_size(viewport)
        self.page.wait_for_function("(width) => innerWidth === width", arg=viewport["width"])
        for _ in range(3):
            self.page.evaluate("() => new Promise(requestAnimationFrame)")

    def fits(self):
        return self.page.evaluate(
            """() => [document.documentElement, ...document.querySelectorAll(".keep, .stage")]
                .every((element) => element.scrollWidth <= element.clientWidth)"""
        )
