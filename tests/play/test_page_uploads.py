"""An uploaded board is previewed, and the player says how to read it."""

import pytest

from helpers.browser import SCREENS

expect = pytest.importorskip("playwright.sync_api").expect

METRO = "Hub,Ash,Birch,Cedar\nHub,Dale,Elm,Fir\nDale,Gum,Birch,Holly\n"
ROADS = "R1,A,Ash,Birch\nR2,A,Birch,Cedar\nR3,B,Cedar,Dale\nR1,B,Dale,Elm\nR2,B,Elm,Ash\n"


@pytest.fixture
def page(player):
    player.form()
    player.page.select_option("#seat-1", label="Person")
    player.page.click("#game-fortify")
    player.form()
    return player.page


def shows(page, *names):
    titles = page.locator(".setup .node title")
    expect(titles).to_have_text(sorted(names))


def started(player):
    player.set_up()
    assert player.has_turn()
    return {frozenset(edge) for edge in player.save().game.board.edges}


def lines(*pairs):
    return {frozenset(pair.split("-")) for pair in pairs}


@pytest.mark.parametrize("player", [SCREENS["360x640"]], indirect=True)
def test_the_picture_follows_the_form_and_the_columns(player, page):
    player.upload("#board-file", "metro.csv", METRO)
    expect(page.locator(".rows th")).to_have_text(["1", "2", "3", "4"])
    expect(page.locator(".rows td")).to_have_text(METRO.replace(",", " ").split())
    page.check("#form-paths")
    shows(page, "Hub", "Ash", "Birch", "Cedar", "Dale", "Elm", "Fir", "Gum", "Holly")
    page.uncheck("#column-4")
    shows(page, "Hub", "Ash", "Birch", "Dale", "Elm", "Gum")
    page.select_option("#board", label="Petersen")
    expect(page.locator(".rows")).to_have_count(0)
    page.select_option("#board", label="metro.csv (yours)")
    expect(page.locator("#column-4")).not_to_be_checked()
    assert started(player) == lines(
        "Hub-Ash", "Ash-Birch", "Hub-Dale", "Dale-Elm", "Dale-Gum", "Gum-Birch"
    )


def test_a_lines_two_ends_are_ticked_and_no_other_board_is_started_meanwhile(player, page):
    player.upload("#board-file", "roads.csv", ROADS)
    expect(page.locator("#refusal")).to_contain_text("roads.csv")
    expect(page.locator(".setup .map")).to_have_count(0)
    page.click("#start")
    expect(page.locator("#notice")).to_contain_text("Say how to read “roads.csv”")
    page.check("#form-lines")
    expect(page.locator("#upload")).to_have_text("Upload a board…")
    for column in 1, 3, 4:
        page.check(f"#column-{column}")
    shows(page, "Ash", "Birch", "Cedar", "Dale", "Elm")
    expect(page.locator("#column-1")).not_to_be_checked()
    expect(page.locator("#refusal")).to_have_count(0)
    assert started(player) == lines("Ash-Birch", "Birch-Cedar", "Cedar-Dale", "Dale-Elm", "Elm-Ash")


@pytest.mark.slow
def test_a_node_may_stand_after_its_neighbours(player, page):
    player.upload("#board-file", "m.csv", "b,c,a\na,c,b\nb,d,c\nc,,d\n")
    page.check("#form-neighbours")
    expect(page.locator("#upload")).to_have_text("Upload a board…")
    for column in 1, 2, 3:
        page.check(f"#column-{column}")
    page.select_option("#node-column", label="Column 3")
    expect(page.locator("#reading")).to_contain_text("4 nodes, 4 lines")
    assert started(player) == lines("a-b", "a-c", "b-c", "c-d")


def test_a_file_that_is_not_unicode_is_read_in_the_encoding_chosen_and_kept(player, page):
    player.upload("#board-file", "m.csv", "from,to\nŁódź,Ulm\nUlm,Bonn\nBonn,Łódź\n", "cp1250")
    expect(page.locator("#refusal")).to_contain_text("line 2 is not UTF-8")
    page.select_option("#encoding", label="Western European (Windows-1252)")
    expect(page.locator(".rows")).to_contain_text("£ódŸ")
    page.select_option("#encoding", label="Central European (Windows-1250)")
    shows(page, "Bonn", "Ulm", "Łódź")
    expect(page.locator("#form-lines")).to_be_checked()
    player.form()
    page.reload()
    expect(page.locator("#board option", has_text="m.csv")).to_have_count(1)
    shows(page, "Bonn", "Ulm", "Łódź")
    player.upload("#board-file", "m.json", '{"edges": [["a", "b"], ["b", "c"], ["c", "a"]]}')
    shows(page, "a", "b", "c")
    expect(page.locator(".upload")).to_be_empty()
