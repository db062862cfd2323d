"""Sudden death and drawn boards at the table, in the browser and in a terminal."""

import io

import networkx as nx
import pytest

import dicefort
from dicefort import Replay
from dicefort.envs.boards import generate_boards
from dicefort.play import launch, server
from dicefort.play.table import LONG_GAME_TURNS
from helpers.browser import DESKTOP, SCREENS, Player
from helpers.replays import from_position

expect = pytest.importorskip("playwright.sync_api").expect

LAST_TURN = {"to_move": 0, "roll": 1, "counters": ["0", "23"], "forts": {"23": 1}, "turns_left": 1}


def stalled_game(players):
    """Each player fortifies the same node on every turn."""
    position = {"to_move": 0, "roll": 6, "counters": ["0", "23"]}
    moves = [("fortify", 6)] * LONG_GAME_TURNS
    return from_position(dicefort.make_game("fortify"), position, *moves, players=players)


@pytest.mark.parametrize("player", [SCREENS["360x640"]], indirect=True)
def test_a_game_is_set_up_with_sudden_death_and_played_to_its_review(player):
    page = player.page
    player.set_up("#game-fortify", "#sudden-death", countdown="at once", seat_1="Random agent")
    assert player.has_turn()
    page.click("#rules")
    expect(page.locator("#rules-dialog")).to_contain_text("is not part of Bryan Griffiths's game")
    page.keyboard.press("Escape")
    replay = player.play_out()
    assert (replay.game.sudden_death, replay.state.is_over) == (0, True)
    expect(page.locator(".ruin")).to_have_count(len(replay.state.position()["ruins"]))
    expect(page.locator(".review")).to_contain_text("Luck and skill")
    expect(page.locator(".countdown")).to_have_count(0)


def test_the_countdown_and_the_ruins_follow_the_position_on_show(player):
    page, game = player.page, dicefort.make_game("fortify", sudden_death=20)
    player.open(game, LAST_TURN, ("go to 1", 1), ("go to 17", 2))
    expect(page.locator(".ruin title")).to_have_text(["The ruin of 23"])
    expect(page.locator(".fort")).to_have_count(0)
    expect(page.locator(".countdown.begun")).to_contain_text("each move leaves a ruin")
    page.click("#hint")
    expect(page.locator(".tag.chance.best").first).to_be_visible()
    for name, screen in SCREENS.items():
        player.resize(screen)
        assert player.sees(".countdown"), name
        assert player.sees(".controls"), name
    page.click("#move-0")
    expect(page.locator(".countdown")).to_have_text("Sudden death in 1 turn")
    expect(page.locator(".ruin")).to_have_count(0)


@pytest.mark.parametrize("player", [SCREENS["360x640"]], indirect=True)
def test_a_stalled_game_offers_a_new_one_with_sudden_death(player):
    player.load(stalled_game(["person", "random"]))
    assert player.sees("#cure")
    player.page.click("#cure")
    player.form()
    expect(player.page.locator("#sudden-death")).to_be_checked()
    player.set_up()
    assert player.has_turn()
    replay = player.save()
    assert (replay.game.sudden_death, replay.players) == (20, ("person", "random"))
    expect(player.page.locator("#cure")).to_have_count(0)


def test_a_game_of_many_boards_is_played_on_the_one_drawn(browser):
    towns = nx.cycle_graph(["Ash", "Bay", "Cove", "Dun", "Elm"])
    game = dicefort.make_game("fortify", boards=[towns, *generate_boards(2, (6, 9))])
    replay = next(
        each for seed in range(50) if (each := Replay(game, seed)).state.position()["board"] == 0
    )
    with launch.serving(server.create_app(game, ["person"] * 2, seed=3)) as url:
        player = Player(browser[0], url, DESKTOP)
        page = player.page
        expect(page.locator("#board option:checked")).to_have_text("3 boards")
        player.set_up()
        assert player.has_turn()
        expect(page.locator(".node title")).to_have_text(list(player.save().state.board.nodes))
        page.click("#new-game")
        player.set_up(board="Petersen")
        assert player.has_turn()
        assert player.save().game.board.name == "petersen"
        page.click("#new-game")
        player.load(replay)
        page.get_by_role("button", name="place on Cove").click()
        expect(page.locator(".news")).to_contain_text("places on Cove")
        player.leave()


def test_the_terminal_shows_the_countdown_and_the_ruins(cli, monkeypatch, tmp_path):
    from_position(dicefort.make_game("fortify", sudden_death=20), LAST_TURN, ("go to 1", 1)).save(
        tmp_path / "a.json"
    )
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\n17\n"))
    code, out, _ = cli("play", "--replay", tmp_path / "a.json", "--terminal", "--seed", 1)
    assert code == 0
    for expected in "last before sudden death", "%  go to 17", "(23*)", "* a ruin", "Ruins: 23":
        assert expected in out


def test_the_terminal_offers_sudden_death_and_says_how_to_seat_an_agent(cli, monkeypatch, tmp_path):
    stalled_game(["person", "runs/gone"]).save(tmp_path / "a.json")
    monkeypatch.setattr("sys.stdin", io.StringIO("fortify\n"))
    out = " ".join(cli("play", "--replay", tmp_path / "a.json", "--terminal")[1].split())
    assert "takes that seat. Give --agent to seat an agent again." in out
    assert out.count("--sudden-death 20") == 1
