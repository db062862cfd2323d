"""The table itself, its levels, and playing in a terminal."""

import io
import socket
import sys
from typing import ClassVar

import networkx as nx
import numpy as np
import pytest

import dicefort
from dicefort import Replay
from dicefort.agents.pretrained import FOLDER
from dicefort.envs.core.batch import DEFAULT_MAX_TURNS
from dicefort.play.roster import Roster, level_spec
from dicefort.play.table import Table
from helpers.first_networks import first_network
from helpers.variants import make


@pytest.fixture
def type_in(cli, monkeypatch):
    def run(typed, *arguments):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        return cli("play", *arguments, "--terminal", "--seed", 1)

    return run


def until_person(table):
    while table.awaits_agent:
        table.reply()
    return table.replay.state


def test_undo_takes_back_the_replies_and_does_not_reroll():
    table = Table.deal(make("fortress-3"), ["person", "medium", "medium"], seed=5)
    with pytest.raises(ValueError, match="nothing to undo"):
        table.undo()
    before = until_person(table)
    fight = before.legal_actions()[-1]
    table.play(fight)
    after = until_person(table)
    table.undo()
    assert table.replay.state == before
    assert table.play(fight).dice
    assert until_person(table) == after


class Peeker(dicefort.Agent):
    """Notes every state that it is shown."""

    shown: ClassVar = []

    def choose(self, state):
        self.shown.append(state.array.copy())
        return state.legal_actions()[0]


def test_no_agent_is_shown_the_loaded_dice(monkeypatch):
    game = make("fortress-loaded")
    monkeypatch.setattr(Roster, "agent", lambda *_: Peeker(game))
    table = Table.deal(game, ["easy"] * game.num_players, seed=0)
    until_person(table)
    shown, real = np.array(Peeker.shown), np.array([each.array for each in table.replay.states])
    assert (game.hide(real) != real).any()
    assert (game.hide(shown) == shown).all()


@pytest.mark.parametrize(
    ("choose", "message"), [(lambda *_: 1 / 0, "ZeroDivisionError"), (lambda *_: -1, "illegal")]
)
def test_an_agent_that_fails_is_named(monkeypatch, choose, message):
    game = make("fortress")
    monkeypatch.setattr(Roster, "agent", lambda *_: Peeker(game))
    table = Table.deal(game, ["easy"] * 2, seed=0)
    monkeypatch.setattr(Peeker, "choose", choose)
    with pytest.raises(ValueError, match=f"agent 'Peeker' .*{message}"):
        table.reply()


def test_an_agent_with_memory_is_refused_before_the_page_is_served(cli, tmp_path, monkeypatch):
    (tmp_path / "mindful.py").write_text(
        "import dicefort\n"
        "def make(game, seed):\n"
        "    return dicefort.RecurrentAgent(print, game, 4)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("dicefort.play.launch.serve", lambda *_: pytest.fail("it was served"))
    code, _, err = cli("play", "--no-browser", "--port", 0, "--agent", "py:mindful:make")
    assert (code, "cannot take a seat" in err) == (2, True)


def test_the_turn_limit_ends_a_game_and_placing_does_not_count():
    game = dicefort.make_game("fortify", board=nx.complete_graph(13))
    table = Table.deal(game, ["person", "person"], seed=0)
    while not table.is_finished:
        table.play(table.replay.state.legal_actions()[0])
    assert table.replay.truncated
    assert len(table.replay.moves) == DEFAULT_MAX_TURNS + 2
    table.undo()
    assert table.awaits_person


@pytest.mark.parametrize("variant", ["fortress", "fortress-loaded", "fortify-3", "fortify"])
def test_every_level_on_offer_can_move(variant):
    game = make(variant)
    person, *levels = Roster().choices(game)
    assert person == "person"
    assert "medium" in levels
    assert ("perfect" in levels) == (variant == "fortress")
    for level in levels:
        move = Table.deal(game, [level] * game.num_players, seed=0).reply()
        assert move.action in move.before.legal_actions()


def test_every_seating_has_the_networks_levels():
    games = [
        dicefort.make_game(name, num_players=players)
        for name in ("fortress", "fortify")
        for players in range(2, 7)
    ]
    assert {level_spec("hard", game) for game in games} == {"pretrained:level=hard"}


def test_a_guest_is_not_offered_where_it_cannot_play():
    guests = [
        f"{first_network('fortress')}:level=hard",
        "perfect:level=easy",
        "heuristic:level=hard",
    ]
    roster = Roster(guests)
    offered = [
        [name for name in roster.choices(make(variant)) if name in guests]
        for variant in ("fortress", "fortress-6")
    ]
    assert offered == [guests, ["heuristic:level=hard"]]


@pytest.mark.parametrize("variant", ["fortress-3", "fortress-loaded", "fortify"])
def test_a_loaded_game_keeps_its_dice_and_replies_through_undo(variant):
    game = make(variant)
    first = Table.deal(game, ["person", *["random"] * (game.num_players - 1)], seed=2)
    for _ in range(3):
        first.play(until_person(first).legal_actions()[-1])
    until_person(first)
    table = Table(Replay.loads(first.replay.dumps()), seed=99)
    for _ in range(3):
        table.undo()
    for _ in range(3):
        table.play(until_person(table).legal_actions()[-1])
    until_person(table)
    assert table.replay.dumps() == first.replay.dumps()
    assert table.replay.state.array.tolist() == first.replay.state.array.tolist()


def test_a_run_keeps_its_seat_however_its_path_is_written(monkeypatch):
    monkeypatch.chdir(FOLDER)
    saved = Replay(make("fortress"), 0, ["person", "v2/fortress.safetensors"])
    table = Table(saved, Roster(["./v2//fortress.safetensors"]))
    assert (table.seats[1], table.absent) == ("./v2//fortress.safetensors", {})


@pytest.mark.parametrize("variant", ["fortress-3", "fortress-4-money", "fortress-loaded"])
def test_hints_put_a_win_first_and_are_sure_of_nothing_else(variant):
    game, wins = make(variant), 0
    for seed in range(12):
        table = Table.deal(game, ["person"] * game.num_players, seed=seed)
        while not table.is_finished:
            state, hint = table.replay.state, table.hint()
            ends = [state.advance(action, 0).state.is_over for action in hint.actions]
            assert ends == sorted(ends, reverse=True) == hint.wins.tolist()
            chances = hint.chances[:, state.to_move]
            assert (chances[ends] == 1).all()
            assert (abs(chances[~hint.wins] - 0.5) < 0.4995).all()
            ranked = (hint.values if game.gambling else hint.chances)[:, state.to_move].tolist()
            assert ranked == sorted(ranked, reverse=True)
            wins += ends[0] and len(ends) > 1
            table.play(hint.actions[0])
    assert wins > 5


def test_a_guest_is_offered_wherever_it_can_play():
    petersen, ring = (
        dicefort.make_game("fortify", board=board) for board in ("petersen", nx.cycle_graph(13))
    )
    anywhere, tied = (
        str(FOLDER / "v2" / f"fortify-{name}.safetensors") for name in ("any-board", "petersen")
    )
    guests = ["mcts", anywhere, tied, f"expectimax:net={tied}"]
    roster = Roster(guests)
    offered = [
        [name for name in roster.choices(game) if name in guests]
        for game in (petersen, ring, make("fortress"))
    ]
    assert offered == [guests, ["mcts", anywhere], ["mcts"]]


def test_an_archive_that_names_no_game_is_offered_in_all(tmp_path):
    (archive := tmp_path / "model.zip").touch()
    assert Roster([str(archive)]).guests == {str(archive): None}


@pytest.mark.parametrize(
    "game", [["fortress"], ["fortify", "--players", 4, "--teams", 2, "--board", "petersen"]]
)
def test_a_whole_game_in_the_terminal(type_in, tmp_path, game):
    every_node = "".join(f"{node}\nneutralise {node}\n" for node in range(10))
    code, out, _ = type_in(f"{every_node}fortify\n" * 500, *game, "--save", tmp_path / "a.json")
    assert code == 0
    assert "is destroyed" in out
    assert "Luck and skill" in out
    saved = Replay.load(tmp_path / "a.json")
    assert saved.state.is_over
    assert saved.players[:2] == ("person", "medium")


def test_the_terminals_commands(type_in, tmp_path):
    path = tmp_path / "my game.json"
    typed = f"undo\n999\nhint\nrules\ngo to 3\nmoves\nsave {path}\nundo\nsave {path}\nquit\n"
    code, out, _ = type_in(typed, "fortify", "--people", 2)
    assert code == 0
    for expected in ["nothing to undo", "'999' is no legal move", "%  go to 3", "On a 6"]:
        assert expected in out
    assert "already exists" in out
    assert len(Replay.load(path).moves) == 1

    code, out, _ = type_in("7\n", "--replay", path, "--save", tmp_path / "more.json")
    assert (code, "unfinished" in out) == (0, True)
    assert [move.action for move in Replay.load(tmp_path / "more.json").moves] == [3, 7]


def test_the_terminal_saves_after_every_move(cli, tmp_path, monkeypatch):
    path, typed, saved = tmp_path / "a.json", ["1", "1", "undo", "hint", "quit"], []

    def answer(prompt):
        saved.append(len(Replay.load(path).moves))
        return typed.pop(0)

    monkeypatch.setattr("builtins.input", answer)
    game = ["--players", 3, "--people", 3, "--gambling"]
    _, out, _ = cli("play", *game, "--terminal", "--save", path)
    assert saved == [0, 1, 2, 1, 1]
    assert "The pot is" in out
    assert "the best move gains most" in out


def test_a_game_that_could_not_be_saved_is_not_begun(type_in):
    code, out, err = type_in("", "--people", 2, "--save", f"{__file__}/a.json")
    assert (code, out) == (2, "")
    assert "test_table.py" in err


def test_a_failing_agent_loses_no_moves(type_in, tmp_path, monkeypatch):
    (tmp_path / "tiring.py").write_text(
        "def make(game, seed):\n"
        "    lives = [1, 2, 3]\n"
        "    return lambda observations, masks: lives.pop() and masks.argmax(axis=1)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    saved = tmp_path / "a.json"
    code, _, err = type_in("", "--people", 0, "--agent", "py:tiring:make", "--save", saved)
    assert code == 2
    assert "py:tiring:make" in err
    assert len(Replay.load(saved).moves) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["chess"], "unknown game"),
        (["--agent", "heurstic"], "did you mean 'heuristic'"),
        (["--agent", "mcts:sims=0"], "sims"),
        (["--people", 3], "--people must be from 0 to 2"),
        (["--port", 70000], "port must be"),
        (["--save", "a.json"], "goes with --terminal"),
        (["fortify", "--replay", "a.json"], "holds its own game"),
        (["--terminal", "--save", __file__], "already exists"),
        (["fortify", "--agent", "perfect"], "cannot be solved"),
    ],
)
def test_bad_arguments_exit_2(cli, monkeypatch, arguments, message):
    monkeypatch.setattr("dicefort.play.launch.serve", lambda *_: pytest.fail("it was served"))
    code, _, err = cli("play", "--no-browser", "--port", 0, *arguments)
    assert code == 2
    assert message in err


def test_a_port_that_is_taken_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        code, _, err = cli("play", "--no-browser", "--port", port)
    assert code == 2
    assert f"cannot listen on port {port}" in err


def test_a_games_name_serves_a_table_a_replay_and_an_agent():
    game = dicefort.make_game("fortress", num_players=3)
    assert Table.deal("fortress-3p", ["person"] * 3).game == game
    assert dicefort.Replay("fortress-3p", 7).state == game.open(7).state
    assert dicefort.Agent("fortress-3p").game == game
