"""What a player may rely on at the table, kind by kind."""

import json
import re

import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort.envs.boards import load_board
from dicefort.envs.fortify.boards import generate_board
from helpers.browser import BROWSER, PHONE, Player, centre
from helpers.replays import from_position, random_game
from helpers.variants import make

expect = pytest.importorskip("playwright.sync_api").expect

WALKING = {"to_move": 0, "roll": 2, "counters": ["8", "23"]}
PLACING = {"to_move": 0, "roll": None, "counters": [None, None]}
CAN_WIN = {"to_move": 0, "walls": [[6, 6], [3], [5, 5]], "monsters": [[6], [1, 2], [1, 1]]}
DUEL = {"to_move": 0, "walls": [[6, 6], [5, 6]], "monsters": [[2, 5], [1, 4]]}
FIGHTS = {"to_move": 0, "walls": [[5, 6, 6], [6, 6, 6]], "monsters": [[1, 3, 5], [1, 3, 4]]}
on_a_phone = pytest.mark.parametrize("player", [PHONE], indirect=True, ids=["phone"])


def view_box(page):
    return [float(part) for part in page.locator(".map").get_attribute("viewBox").split()]


def towns(size):
    board = generate_board(size, seed=1).to_json()
    graph = nx.relabel_nodes(nx.Graph(map(tuple, board["edges"])), lambda node: f"Town {node}")
    return dicefort.make_game("fortify", board=graph)


# One gesture makes one move.


@pytest.mark.parametrize("gesture", ["double click", "two clicks", "two Enters", "held Enter"])
def test_a_gesture_does_not_play_the_next_persons_move(player, gesture):
    # With every node joined, the next move can be made wherever the pointer is.
    game, page = dicefort.make_game("fortify", board=nx.complete_graph(9)), player.page
    player.open(game, {"to_move": 1, "roll": None, "counters": ["0", None]})
    spot = centre(page.locator(".pick").first)
    page.clock.install(time=0)
    page.clock.pause_at(1000)
    if gesture == "double click":
        page.mouse.dblclick(*spot, delay=70)
    elif gesture == "two clicks":
        page.mouse.click(*spot)
        page.wait_for_selector("[data-revision='1']")
        page.clock.run_for(150)
        page.mouse.click(*spot)
    else:
        page.keyboard.press("ArrowRight")
        page.keyboard.down("Enter")
        page.wait_for_selector("[data-revision='1']")
        if gesture == "two Enters":
            page.keyboard.up("Enter")
            page.clock.run_for(150)
        else:
            page.clock.fast_forward(2000)
        page.keyboard.down("Enter")
    assert player.moves() == 1
    page.clock.run_for(600)
    page.mouse.click(*spot)
    assert player.moves() == 2


@pytest.mark.slow
def test_a_double_click_on_a_hint_or_on_undo_acts_once(player):
    page = player.page
    player.load(random_game(make("fortify"), most_moves=12, players=["person"] * 2))
    page.dblclick("#hint", delay=70)
    page.mouse.dblclick(*centre(page.locator(".hint").last), delay=100)
    assert player.moves() == 13
    expect(page.locator("#counter")).to_have_text("13 / 13")
    page.dblclick("#undo", delay=70)
    assert player.moves() == 12


@pytest.mark.parametrize(("name", "position"), [("fortress", DUEL), ("fortify", WALKING)])
def test_a_double_enter_only_begins_a_move(player, name, position):
    page = player.page
    player.open(make(name), position)
    page.clock.install(time=0)
    page.clock.pause_at(1000)
    if name == "fortress":
        page.locator(".attacker").first.focus()
    for pause, moves in (90, 0), (600, 0), (0, 1):
        page.keyboard.press("Enter")
        assert player.moves() == moves
        page.clock.run_for(pause)


# Only the player changes what they have chosen.

ENEMY_FOUR = "#die-1-monsters-2"


def played(player):
    assert player.moves() == 1
    (move,) = (replay := player.save()).moves
    return replay.game.describe(move.action)


@pytest.mark.parametrize("passing", ["pointer", "focus"])
def test_passing_over_the_hints_shows_a_move_but_chooses_none(player, passing):
    page = player.page
    player.open(make("fortress"), FIGHTS)
    page.click("#hint")
    expect(page.locator(".hint").first).to_contain_text("Monster 5 fights monster 4")
    row = page.locator(".hint", has_text="Monster 1 fights monster 4")
    row.hover() if passing == "pointer" else row.focus()
    expect(page.locator(f"#die-0-monsters-0.shown, {ENEMY_FOUR}.shown")).to_have_count(2)
    page.click(ENEMY_FOUR)
    assert played(player) == "monster 5 fights monster 4"


def test_a_late_hint_leaves_the_chosen_monster(player):
    page = player.page
    player.open(make("fortress"), FIGHTS)
    held = player.hold("hint")
    page.click("#hint")
    page.click("#die-0-monsters-1")
    player.release(held)
    expect(page.locator(".hint").first).to_be_visible()
    page.click(ENEMY_FOUR)
    assert played(player) == "monster 3 fights monster 4"
    expect(page.locator(".chosen")).to_have_count(0)


def test_a_late_hint_leaves_the_focus_where_the_player_has_moved_it(player):
    page = player.page
    player.open(make("fortify"), WALKING)
    worst = page.request.get(f"{player.table}/hint").json()["choices"][-1]
    held = player.hold("hint")
    page.keyboard.press("h")
    page.focus(f"#pick-{worst['action']}")
    player.release(held)
    expect(page.locator(".hint").first).to_be_visible()
    page.keyboard.press("Enter")
    assert played(player) == worst["text"]


def test_paused_agents_stay_paused(player):
    page = player.page
    player.form()
    held = player.hold("reply")
    player.upload("#replay-file", "a.json", random_game(make("fortress"), most_moves=5).dumps())
    page.select_option("#pace", "slow")
    page.keyboard.press("p")
    player.release(held)
    moves = player.moves()
    page.keyboard.type(",,,,pp")
    page.keyboard.press("End")
    expect(page.locator(".prompt p")).to_have_text("Paused.")
    page.reload()
    expect(page.locator(".prompt p")).to_have_text("Paused.")
    assert player.moves() == moves
    page.click("#pause")
    assert not player.has_turn()


# An estimate is not a certainty.


def test_a_win_comes_first_and_is_the_only_certainty(player):
    page = player.page
    player.open(make("fortress-3"), CAN_WIN)
    page.click("#hint")
    expect(page.locator(".hint").first).to_have_text("Monster 6 attacks wall 3 wins at once100%")
    assert [text.endswith("100%") for text in page.locator(".hint").all_inner_texts()] == [1, 0, 0]
    expect(page.locator(".hint.best")).to_have_count(1)
    page.click("#tab-review")
    expect(page.locator(".legend b")).to_have_text([">99%", "<1%", ">99%"])


def test_for_money_the_hint_ranks_by_coins_and_the_pot_is_shared_out(player):
    game, page = dicefort.make_game("fortress", num_players=3, gambling=True), player.page
    position = CAN_WIN | {"stakes": [18, 6, 10]}
    player.open(game, position, players=["person", "random", "random"])
    expect(page.locator(".pot")).to_have_text("The pot is 34 coins.")
    page.click("#hint")
    expect(page.locator(".hint .coins").first).to_have_text("\N{MINUS SIGN}1.0 coins")
    expect(page.locator(".slot .chance.best")).to_have_text(["\N{MINUS SIGN}1.0"] * 2)
    page.locator(".hint").first.click()
    expect(page.locator(".prompt h2")).to_have_text("You survive, but lose 1 coin")
    expect(page.locator(".prompt p")).to_contain_text("paid out: 17 to Blue, 17 to Green.")


# Nothing fails silently, and no message outlives its cause.


def test_a_person_who_takes_over_a_seat_is_told_and_credited(player):
    page = player.page
    player.open(make("fortress"), DUEL, players=["runs/a", "person"])
    expect(page.locator("#notice")).to_contain_text("Blue was played by “runs/a”")
    expect(page.locator(".keep small")).to_have_text(["Person", "Person"])
    player.click_move()
    expect(page.locator("#notice")).to_be_empty()
    assert player.save().players == ("person", "person")
    page.click("#undo")
    expect(page.locator("#notice")).to_contain_text("runs/a")


def test_a_tab_that_is_out_of_date_says_so(player):
    page = player.page
    player.open(make("fortify"), WALKING)
    attempts = {".pick >> nth=0": "was not made", "#undo": "Nothing was undone", "#hint": "no hint"}
    for revision, (control, message) in enumerate(attempts.items()):
        action = page.request.get(player.table).json()["choices"][0]["action"]
        page.request.post(f"{player.table}/move", data={"revision": revision, "action": action})
        page.click(control)
        expect(page.locator("#notice")).to_contain_text(f"{message}. The game had moved on")
        assert player.moves() == revision + 1
    player.click_move()
    expect(page.locator("#notice")).to_be_empty()
    page.goto(page.url + "x")
    expect(page.locator("#notice")).to_contain_text("no longer on the server")


@pytest.mark.slow
def test_a_silent_server_is_reported_until_it_answers(player):
    page = player.page
    player.form()
    page.select_option("#seat-1", label="Person")
    page.route("**/api/**", lambda request: request.abort())
    page.click("#gambling")
    expect(page.locator(".setup")).to_contain_text("does not answer")
    page.unroute_all()
    page.click("#start")
    assert player.has_turn()
    page.route("**/api/**", lambda request: request.abort())
    page.click("#save")
    expect(page.locator("#notice")).to_contain_text("not saved. The server does not answer")
    page.unroute_all()
    expect(page.locator("#notice")).to_be_empty()


@pytest.mark.parametrize("arrives", [True, False], ids=["answer lost", "request lost"])
def test_a_move_is_called_unmade_only_once_that_is_known(player, arrives):
    page = player.page
    player.open(make("fortify"), WALKING)

    def lose(route):
        if arrives:
            action = page.request.get(player.table).json()["choices"][0]["action"]
            page.request.post(route.request.url, data={"revision": 0, "action": action})
        route.abort()

    held = player.hold("menu")
    page.route("**/move", lose)
    player.click_move()
    expect(page.locator("#notice")).to_contain_text("not yet known")
    expect(page.locator("#notice")).not_to_contain_text("not made")
    player.release(held)
    if arrives:
        expect(page.locator("#counter")).to_have_text("1 / 1")
        expect(page.locator("#notice")).to_be_empty()
    else:
        expect(page.locator("#notice")).to_contain_text("not made. The request did not reach")


def test_the_words_fit_the_game(player):
    page, dice = player.page, [5, 5, 5, 2, 2, 2, 6, 5, 4, 1, 1, 2]
    player.load(dicefort.Replay(make("fortress"), dice, ["person"] * 2))
    expect(page.locator(".clashes")).to_have_text(
        "Orange starts, with the lowest monsters (4) of those whose walls tie at 15."
    )
    page.click("#tab-review")
    expect(page.locator(".review")).to_contain_text("No move has been made.")
    expect(page.locator(".review")).not_to_contain_text("Well played")
    page.click("#rules")
    expect(page.locator("dialog")).to_contain_text("among equal walls the lowest monster total")
    expect(page.locator("dialog")).not_to_contain_text("map")
    page.keyboard.press("Escape")
    page.click("#new-game")
    player.open(make("fortify"), WALKING)
    page.click("#rules")
    expect(page.locator("dialog")).to_contain_text("Move the map")


@pytest.mark.slow
def test_waits_are_shown_and_impatience_does_no_harm(player):
    page = player.page
    player.form()
    page.click("#players-4")
    player.form()
    for seat in 1, 2:
        page.select_option(f"#seat-{seat}", label="Person")
    page.check("#loaded")
    player.form()
    held = player.hold("variants")
    page.click("#players-3")
    page.click("#start")
    expect(page.locator("#start")).to_have_text("Setting the table…")
    player.release(held)
    assert player.has_turn()
    expect(page.locator(".keep")).to_have_count(3)
    held = player.hold("hint")
    page.click("#hint")
    expect(page.locator(".prompt p")).to_contain_text("Working out the hint")
    page.keyboard.press("h")
    player.release(held)
    assert player.has_turn()
    expect(page.locator(".prompt p")).to_contain_text("estimated")


@pytest.mark.slow
def test_start_waits_for_an_upload_and_never_plays_another_board(player):
    page = player.page
    player.form()
    page.select_option("#seat-1", label="Person")
    page.click("#game-fortify")
    for text, outcome in ("a\nb\nc\n", "#notice"), ("a,b\nb,c\nc,a\n", "#variant"):
        player.form()
        held = player.hold("boards")
        player.upload("#board-file", "m.csv", text)
        page.click("#start")
        expect(page.locator("#start")).to_have_text("Setting the table…")
        player.release(held)
        expect(page.locator(outcome)).to_contain_text("m.csv")


@pytest.mark.slow
def test_a_failure_is_no_longer_told_once_a_retry_works(player):
    page = player.page
    for route in "**/reply", "**/review*":
        page.route(route, lambda request: request.fulfill(status=500), times=1)

    def retry(control):
        expect(page.locator("#notice")).to_contain_text("The server failed")
        page.click(control)
        assert player.has_turn()
        expect(page.locator("#notice")).to_be_empty()

    player.open(make("fortress"), DUEL, players=["random", "person"])
    retry("#next")
    page.click("#tab-review")
    retry("#tab-review")


# A player can see what matters.


@on_a_phone
def test_the_first_screen_has_the_actions_and_who_was_destroyed(player):
    game, page = dicefort.make_game("fortify", num_players=3, board="realm"), player.page
    corner = game.board.nodes[0]
    walled_in = {node: 1 for edge in game.board.edges if corner in edge for node in edge}
    counters = [corner, "22", "47"]
    position = {"to_move": 0, "roll": 1, "counters": counters, "forts": walled_in | {corner: 0}}
    player.open(game, position)
    for part in ".prompt", ".actions .neutralise", "#pause", "#last":
        assert player.sees(part), part

    page.click("#new-game")
    player.hold("reply")
    replay = from_position(game, position | {"to_move": 2}, players=["person", "random", "random"])
    replay.play(replay.state.legal_actions()[0], [3, 2])
    player.upload("#replay-file", "game.json", replay.dumps())
    expect(page.locator(".prompt h2")).to_contain_text("You are out")
    expect(page.locator(".prompt p")).to_contain_text("Blue is destroyed: no walk of 3 lines")
    expect(page.locator(".prompt .death .die")).to_have_attribute("aria-label", "3")
    assert player.sees(".prompt")


LABELS = """(labels) => labels.map((label) => {
    const { left, right } = label.getBoundingClientRect();
    const size = parseFloat(getComputedStyle(label).fontSize) * label.getScreenCTM().a;
    return { name: label.textContent, size, left, right };
})"""


@pytest.mark.slow
def test_names_are_whole_and_readable_and_the_map_pans_and_zooms(player):
    game, page = towns(60), player.page
    player.open(game, PLACING)
    labels = page.locator(".label").evaluate_all(LABELS)
    assert {label["name"] for label in labels} == set(game.board.nodes)
    assert min(label["size"] for label in labels) > 11.9

    whole = view_box(page)
    page.mouse.move(*centre(page.locator(".map")))
    page.mouse.wheel(0, -120)
    expect(page.locator(".map-frame.zoomed")).to_be_visible()
    page.keyboard.press("+")
    zoomed = view_box(page)
    assert zoomed[2] == pytest.approx(whole[2] / 1.4**2)
    page.keyboard.press("Shift+ArrowDown")
    assert view_box(page)[1] > zoomed[1]
    page.keyboard.press("ArrowRight")
    x, y = centre(page.locator(".pick:focus"))
    before = view_box(page)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + (60 if before[0] > 0 else -60), y, steps=3)
    page.mouse.up()
    assert view_box(page)[0] != before[0]
    assert player.moves() == 0
    page.keyboard.press("Enter")
    assert player.moves() == 1
    assert view_box(page)[2] == zoomed[2]
    page.click("#zoom-whole")
    assert view_box(page)[2] == pytest.approx(whole[2], rel=0.05)


@pytest.mark.slow
@pytest.mark.skipif(BROWSER != "chromium", reason="two fingers need Chromium's own protocol")
def test_a_phone_pinches_the_map_and_redraws_it_when_turned(browser):
    player = Player(*browser, PHONE, has_touch=True)
    names = ["Saint-Martin-de-Ré", "Saint-Malo-de-Ré", "Llanfairpwllgwyngyll", "A", "B", "C"]
    board = load_board(nx.cycle_graph(names))
    player.open(dicefort.make_game("fortify", board=board), PLACING)
    page = player.page
    labels = page.locator(".label").evaluate_all(LABELS)
    assert {label["name"] for label in labels} == set(names)
    assert all(0 < label["left"] < label["right"] < PHONE["width"] for label in labels)

    whole, (x, y) = view_box(page), centre(page.locator(".map"))
    touch = page.context.new_cdp_session(page)
    for kind, apart in ("touchStart", 30), ("touchMove", 45), ("touchMove", 60), ("touchEnd", 0):
        fingers = [{"x": x + side * apart, "y": y, "id": side + 1} for side in (-1, 1) if apart]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert view_box(page)[2] < 0.7 * whole[2]
    assert player.moves() == 0
    upright = page.locator(".map").get_attribute("viewBox")
    page.set_viewport_size({"width": PHONE["height"], "height": PHONE["width"]})
    expect(page.locator(".map")).not_to_have_attribute("viewBox", upright)
    assert player.sees(".map-frame")
    assert player.sees("#last")
    player.leave()


def test_a_map_that_is_upside_down_can_be_flipped(player):
    page, places = player.page, {"north": [0, 0], "west": [-1, 1], "south": [0, 2]}
    board = {"edges": list(nx.cycle_graph(places).edges), "coordinates": places}
    player.form()
    page.select_option("#seat-1", label="Person")
    page.click("#game-fortify")
    player.upload("#board-file", "m.json", json.dumps(board))
    page.click("#flip")
    player.set_up()
    assert player.has_turn()
    north, south = (centre(page.locator(".label", has_text=name)) for name in ("north", "south"))
    assert north[1] < south[1]


def test_clustered_towns_are_drawn_apart_with_north_up():
    places = {"a": (0, 0), "b": (0.01, 0.002), "c": (0.3, 3), "d": (0.31, 3.01), "e": (-1, 1)}
    graph = nx.cycle_graph(places)
    for name, (x, y) in places.items():
        graph.nodes[name].update(x=x, y=y)
    game = dicefort.make_game("fortify", board=graph)
    drawn = game.hooks.table.variant(game)["map"]
    a, b, c, d, e = np.array(drawn["points"])
    assert max(drawn["size"]) < 700
    assert min(np.linalg.norm(a - b), np.linalg.norm(c - d)) > 90
    assert c[1] < e[1] < a[1]


@pytest.mark.slow
def test_large_text_does_not_overprint_and_the_move_list_stays_put(player):
    page = player.page
    player.load(random_game(towns(60), most_moves=30, players=["person"] * 2))
    page.evaluate("document.documentElement.style.fontSize = '200%'")
    page.click("#hint")
    expect(page.locator(".hint").first).to_be_visible()
    fit = "(rows) => rows.every((row) => row.scrollHeight <= row.clientHeight)"
    assert page.locator(".hint").evaluate_all(fit)
    panel = page.locator(".panel")
    assert panel.evaluate("(it) => it.scrollTop") > 500
    panel.evaluate("(it) => new Promise((done) => { it.onscroll = done; it.scrollTop = 40; })")
    page.locator(".hint").first.click()
    assert player.moves() == 31
    assert panel.evaluate("(it) => it.scrollTop") == pytest.approx(40, abs=0.5)


@pytest.mark.slow
def test_a_teams_blunders_name_the_teammate(player):
    player.load(random_game(make("fortify-2v2"), seed=1))
    expect(player.page.locator(".moment .told").first).to_contain_text(
        re.compile("(Blue|Orange) [AB]: ")
    )


# The keyboard works wherever the focus is.


def test_keys_work_from_the_pace_and_among_hints_and_lead_to_the_best_move(player):
    page, keys = player.page, player.page.keyboard
    player.open(make("fortress"), DUEL)
    page.focus("#pace")
    keys.press("Home")
    expect(page.locator("#pace")).to_have_value("instant")
    page.focus("#pace")
    keys.press("h")
    page.locator(".hint").first.focus()
    keys.press("ArrowDown")
    expect(page.locator(".hint").nth(1)).to_be_focused()
    best = int(page.locator(".hint").first.get_attribute("data-action"))
    keys.type("hh")
    expect(page.locator(".attacker.chosen")).to_be_focused()
    keys.press("Enter")
    keys.press("Shift")  # Any other key shows that the next Enter is no echo.
    keys.press("Enter")
    assert player.moves() == 1
    assert player.save().moves[0].action == best


@pytest.mark.slow
def test_looking_back_or_at_the_review_does_not_stop_the_agents(player):
    page, keys = player.page, player.page.keyboard
    player.form()
    held = player.hold("reply")
    seats = ["person", "random", "random"]
    position = {"to_move": 0, "roll": 1, "counters": ["8", "23", "14"]}
    game = dicefort.make_game("fortify", num_players=3)
    replay = from_position(game, position, ("go to 9", 1), players=seats)
    player.upload("#replay-file", "game.json", replay.dumps())
    expect(page.locator(".prompt p")).to_have_text("Thinking…")
    keys.press("ArrowLeft")  # It is meant for the moves to come.
    expect(page.locator("#counter")).to_have_text("1 / 1")
    keys.press(",")
    expect(page.locator(".prompt h2")).to_have_text("The opening")
    page.click("#tab-review")
    keys.press("ArrowRight")
    player.release(held)
    assert player.has_turn()
    expect(page.locator(".chart")).to_contain_text("move 3")


# Getting back.


def test_a_slow_answer_does_not_replace_the_screen_asked_for_since(player):
    page = player.page
    player.open(make("fortress"), DUEL)
    table = player.table
    page.evaluate("history.back()")
    player.form()
    held = player.hold("tables/")
    with page.expect_request(table):
        page.evaluate("history.forward()")
    with page.expect_response("**/variants"):
        page.evaluate("history.back()")
    with page.expect_event("requestfinished", lambda request: request.url == table):
        player.release(held)
    player.resize(PHONE)  # By now the page has had the answer.
    assert page.locator(".table").count() == 0
    player.form()


def test_the_way_back_to_a_game_and_undo_only_of_what_is_on_show(player):
    page = player.page
    player.open(make("fortify"), WALKING, ("go to 10", 1))
    page.click("#new-game")
    page.get_by_role("link", name="after 1 move").first.click()
    page.click("#first")
    page.keyboard.press("u")
    expect(page.locator("#notice")).to_contain_text("go to the latest position first")
    assert player.moves() == 1
    page.keyboard.press("End")
    expect(page.locator("#notice")).to_be_empty()
