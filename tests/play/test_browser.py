"""Whole games on the page, and its main uses."""

import networkx as nx
import pytest

import dicefort
from dicefort.envs.core.registry import named_game
from dicefort.play import launch, server
from dicefort.play.roster import Roster
from helpers.browser import DESKTOP, PHONE, Player
from helpers.examples import load_example
from helpers.replays import from_position
from helpers.variants import make

expect = pytest.importorskip("playwright.sync_api").expect


def slow(*values, id):
    return pytest.param(*values, id=id, marks=pytest.mark.slow)


FORTIFY = "#game-fortify"


@pytest.mark.parametrize(
    ("player", "clicks", "board", "options"),
    [
        pytest.param(DESKTOP, [], None, {"num_players": 2}, id="fortress"),
        pytest.param(
            PHONE, [FORTIFY, "#players-4", "#teams-2"], "Petersen", {"teams": 2}, id="teams"
        ),
        slow(PHONE, ["#players-3", "#gambling"], None, {"gambling": True}, id="money"),
        slow(PHONE, ["#loaded", "#players-6"], None, {"num_players": 6, "bag": True}, id="loaded"),
        slow(DESKTOP, [FORTIFY], None, {"board": "marches"}, id="fortify"),
    ],
    indirect=["player"],
)
def test_a_whole_game_by_clicking(player, clicks, board, options):
    player.set_up(*clicks, **({"board": board} if board else {}))
    replay, page = player.play_out(), player.page
    assert options.items() <= replay.game.options.items()
    assert replay.state.is_over
    assert any(move.seat == 0 for move in replay.moves)
    won = "Victory" if replay.state.returns()[0] > 0 else "You survive"
    expect(page.locator(".prompt h2")).to_contain_text(
        "Defeat" if replay.state.has_lost(0) else won
    )
    expect(page.locator(".prompt p")).to_contain_text("is destroyed: ")
    expect(page.locator(".chart polyline")).to_have_count(replay.game.num_sides)
    assert player.fits()
    page.click("#tab-moves")
    expect(page.locator(".move")).to_have_count(len(replay.moves) + 1)


@pytest.mark.slow
@pytest.mark.parametrize("clicks", [[], [FORTIFY]], ids=["fortress", "fortify"])
def test_a_whole_game_by_keyboard(player, clicks):
    player.set_up(*clicks)
    keys = player.page.keyboard
    assert player.has_turn()
    for key in ["ArrowRight", "ArrowRight", "ArrowLeft"]:
        keys.press(key)
    expect(player.page.locator("[data-pick]").first).to_be_focused()
    while player.has_turn():
        keys.press("Enter")
        keys.press("Shift")  # Any other key shows that the next Enter is no echo.
    moves = len(player.save().moves)
    keys.press("Home")
    keys.press(".")
    expect(player.page.locator("#counter")).to_have_text(f"1 / {moves}")
    keys.press("End")
    keys.press("u")
    expect(player.page.locator(".prompt h2")).to_contain_text("Your move")


def test_hint_fight_reload_and_undo(player):
    position = {"to_move": 0, "walls": [[6], [6]], "monsters": [[5], [4]]}
    player.load(from_position(make("fortress"), position))
    page = player.page
    page.click("#hint")
    expect(page.locator(".hint")).to_have_text(["Monster 5 fights monster 483%"])
    expect(page.locator(".hints .basis")).to_contain_text("Exact")
    page.click(".target")
    expect(page.locator("#counter")).to_have_text("1 / 1")
    (rolled,) = player.save().moves[0].dice
    page.reload()
    rerolled = page.locator("[data-fate=re-rolled] .after .die")
    expect(rerolled).to_have_attribute("aria-label", str(rolled))
    page.click("#undo")
    expect(page.locator("#counter")).to_have_text("0 / 0")


@pytest.mark.slow
def test_fortify_shows_destinations_paths_and_both_uses_of_a_one(player):
    game, page = make("fortify"), player.page
    position = {"to_move": 0, "roll": 4, "counters": ["8", "23"], "forts": {"9": 0}}
    replay = from_position(game, position)
    player.load(replay)
    rings = page.locator(".pick").evaluate_all("(all) => all.map((one) => +one.dataset.action)")
    assert rings == replay.state.legal_actions()
    page.locator(".pick").first.hover()
    expect(page.locator(".trail.planned .sign")).to_have_text(["1", "2", "3", "4"])

    page.click("#new-game")
    player.load(from_position(game, position | {"roll": 1}))
    expect(page.get_by_role("button", name="go to 9")).to_be_visible()
    page.get_by_role("button", name="Neutralise 9").click()
    expect(page.locator(".fort")).to_have_count(0)


@pytest.mark.slow
def test_an_uploaded_boards_names_stay_text(player):
    names = ["<img src=x>", "<b>Château</b>", "__proto__", "constructor", *"abcdefghi"]
    lines = "".join(f"{a},{b}\n" for a, b in nx.cycle_graph(names).edges)
    page = player.page
    player.form()
    page.click(FORTIFY)
    player.upload("#board-file", "<b>loop.csv", "a,<i>b\n<i>b,<i>b\n")
    expect(page.locator("#refusal")).to_contain_text("Board file <b>loop.csv: line 2")
    assert page.locator("main i, .upload b").count() == 0
    player.upload("#board-file", "<i>ring.csv", f"from,to\n{lines}")
    expect(page.locator("#board option:checked")).to_contain_text("<i>ring")
    expect(page.locator(".caution")).to_have_count(0)
    expect(page.locator(".rows")).to_contain_text("<img src=x>")
    assert page.locator("main img, .upload b").count() == 0
    player.set_up(seat_1="Person")
    page.get_by_role("button", name="place on <img src=x>").click()
    expect(page.locator(".news")).to_contain_text("places on <img src=x>.")
    assert set(player.play_out().game.board.nodes) == set(names)
    assert page.locator("main img, main i, .map b, .told b").count() == 0


@pytest.mark.slow
def test_watching_agents_and_pausing_them(player):
    page = player.page
    player.set_up("#players-3", seat_0="Random agent")
    assert not player.has_turn()
    moves = len(player.save().moves)
    page.click("#first")
    page.select_option("#pace", "slow")
    page.click("#next")
    expect(page.locator("#counter")).to_have_text(f"1 / {moves}")
    expect(page.locator("#pause")).to_have_text("Play")
    page.select_option("#pace", "instant")
    page.click("#pause")
    expect(page.locator(".prompt h2")).to_contain_text("share the win")


@pytest.mark.slow
def test_the_review_of_a_loaded_replay_shows_the_better_move(player):
    position = {"to_move": 0, "walls": [[6], [6]], "monsters": [[6], [4]]}
    moves = [("monster 6 fights monster 4", 6), ("monster 6 attacks wall 6",)]
    replay, page = from_position(dicefort.make_game("fortress"), position, *moves), player.page
    player.form()
    player.upload("#replay-file", "bad.json", replay.dumps().replace('"dice": []', '"dice": [1]'))
    expect(page.locator("#notice")).to_contain_text("move 2 breaks the rules")
    player.load(replay)
    page.click(".moment")
    expect(page.locator(".prompt h2")).to_have_text("Better: monster 6 attacks wall 6")
    expect(page.locator(".slot.shown")).to_have_count(2)
    page.click("#rules")
    expect(page.locator("dialog")).to_contain_text("Fortress in brief")


def untrained(game, path):
    from dicefort.agents.formats.checkpoints import write_checkpoint
    from dicefort.agents.networks.kinds import new_network
    from dicefort.agents.networks.shapes import NetworkShape

    write_checkpoint(new_network(NetworkShape(hidden=[8]), game, True), path, steps=0)
    return str(path)


@pytest.mark.slow
def test_loaded_dice_are_those_of_a_run_and_another_run_says_why_it_has_no_seat(browser, tmp_path):
    usual, other = [[1, 1, 1, 1, 1, 5], [5, 1, 1, 1, 1, 1]], [[1, 1, 1, 1, 1, 2]] * 2
    games = [dicefort.make_game("fortress", dice_weights=each) for each in (other, usual)]
    runs = [untrained(game, tmp_path / f"{at}.safetensors") for at, game in enumerate(games)]
    with launch.serving(server.create_app(roster=Roster(runs), seed=0)) as url:
        player = Player(browser[0], url, DESKTOP)
        player.form()
        player.page.check("#loaded")
        expect(player.page.locator("#seat-1")).to_contain_text(runs[0])
        expect(player.page.locator(".run")).to_contain_text("it was trained with other dice")
        player.leave()


def test_loaded_dice_are_otherwise_those_of_the_named_variant(player):
    player.set_up("#loaded", seat_1="Person")
    assert player.has_turn()
    assert player.save().game == named_game("fortress-loaded")


@pytest.mark.slow
def test_a_checkpoint_from_the_command_line_brings_its_own_board(browser, tmp_path):
    game = dicefort.make_game("fortify", board=nx.path_graph(13))
    path = untrained(game, tmp_path / "a.safetensors")
    with launch.serving(server.create_app(roster=Roster([path]), seed=0)) as url:
        player = Player(browser[0], url, PHONE)
        player.set_up(".run")
        replay = player.play_out()
        player.leave()
    assert (replay.game, replay.players) == (game, ("person", path))


@pytest.mark.slow
def test_a_third_game_is_played_with_its_picture_and_buttons(browser):
    game = load_example("pig.py").Pig(goal=10)
    with launch.serving(server.create_app(game, seed=0)) as url:
        player = Player(browser[0], url, PHONE)
        player.set_up()
        expect(player.page.locator(".board pre")).to_contain_text("pot: 0")
        expect(player.page.locator(".picture svg")).to_contain_text("0 of 10")
        replay = player.play_out()
        expect(player.page.locator(".chart polyline")).to_have_count(2)
        player.page.click("#tab-moves")
        rolls = sum(len(move.dice) for move in replay.moves)
        expect(player.page.locator(".move:not(#move-0)", has_text="rolls a")).to_have_count(rolls)
        player.leave()
    assert (replay.game, replay.state.is_over) == (game, True)
