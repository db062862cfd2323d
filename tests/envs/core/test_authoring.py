"""The mistakes of a game's author, each made in a copy of examples/pig.py."""

import json
import re
import runpy

import pytest

import dicefort
from dicefort.envs import authoring
from dicefort.envs.core import registry
from helpers.examples import EXAMPLES, load_example
from helpers.pages import page_text
from helpers.paths import FIXTURES

PIG = (EXAMPLES / "pig.py").read_text("utf-8")


@pytest.fixture
def define(tmp_path, monkeypatch):
    others = {name: factory for name, factory in registry._FACTORIES.items() if name != "pig"}
    monkeypatch.setattr(registry, "_FACTORIES", others)

    def define(right, wrong):
        assert right in PIG
        (tmp_path / "mine.py").write_text(PIG.replace(right, wrong, 1), "utf-8")
        return runpy.run_path(tmp_path / "mine.py")

    return define


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("observation_size=4", "observation_size=3", "observe reaches past.*observation_size 3"),
        ("state_fields=SCORES + 2", "state_fields=SCORES + 1", r"writes state\[5\], but.* is 5"),
        ("    allow(config, state, ROLL)\n", "", "land leaves a decision with no legal action"),
        ("allow(config, state, HOLD)", "allow(config, state, 2)", "not below num_actions, 2"),
        ("    allow_nothing(config, state)\n", "", "still allowed: call allow_nothing"),
        ("    state[DIE] = 0\n", "    return\n", "the dice never stop"),
        ("state[DIE] = 6", "state[DIE] = 101", r"state\[DIE\] after play must be from 0 to 100"),
        ("    return 1  #", "    #", "play must return 1.*returned None"),
        ("state[MOVER] = face - 1", "state[MOVER] = face - 4", "not a seat"),
        ("    end_game(config, state)\n", "", "forfeit leaves seat . to move, though it is out"),
        ("else 1.0", "else 2.0", "payoff must return -1 to 1, but returned 2.0"),
        ("out[3] = seat == state[MOVER]", "out[3] = 2", r"out\[3\] is 2"),
        ("state[POT] = TOSS", "state[POT] = TOS", "start raised NameError"),
        ("state[POT] = TOSS", "config[GOAL] = 1", "start raised.*read-only"),
        ("@rule\ndef start", "def start", "start cannot be compiled: decorate start with @rule"),
        ("state[DIE] = 2", "state[DIE] = len([key, key])", r"cannot make a list.*mine.py, line \d"),
        ("state[DIE] = 2", "state[DIE] = 2 + key.bit_count() * 0", r"'bit_count'.*mine.py, line"),
        ("@rule\ndef estimate", "def estimate", "heuristic cannot be compiled: decorate estimate"),
        ("values[1 - mover] =", "values[2] =", "the heuristic raised IndexError"),
        ("lead / config[GOAL]", "lead / (lead - lead)", "heuristic must write finite values"),
        ("values[1 - mover] = -", "return -", "must write into values, and return nothing"),
        ("Heuristic(estimate)", "estimate", r"must be Heuristic\(score\)"),
        ('position["pot"] if', 'position["pit"] if', "the picture of .* failed: KeyError: 'pit'"),
        ("    return scene\n", "", "a picture must be a Scene"),
        ("new_scene(640,", 'new_scene(640 + 16 * position["pot"],', "one size for all states"),
        ("picture=draw", 'picture="nowhere:draw"', "cannot load the picture hook 'nowhere:draw'"),
        ("help=HELP", "help={}", "the help hook must be a Help"),
        ('name = "pig"', 'name = "hog"', "Pig.name must be the name that it is registered by"),
        ('options={"goal": self.goal}', "options={}", "makes another game"),
        ('options={"goal": self.goal}', 'options={"aim": 1}', "constructor's arguments.*'aim'"),
    ],
)
def test_a_mistake_is_named(define, right, wrong, cause):
    define(right, wrong)
    with pytest.raises(ValueError, match=cause):
        dicefort.make_aec_env("pig", goal=20)


@pytest.mark.parametrize(
    ("method", "mistake", "cause"),
    [
        ("write_position", lambda self, array: {"pot": array[3]}, "must give JSON values"),
        ("read_position", lambda self, position, array: None, "does not give back the state"),
    ],
)
def test_a_mistake_in_positions_is_named(method, mistake, cause):
    with pytest.raises(ValueError, match=cause):
        authoring.check_game(type("Mine", (load_example("pig.py").Pig,), {method: mistake})())


def test_a_class_may_be_defined_again_but_not_replaced_by_another(define):
    for _ in range(2):
        latest = define("", "")["Pig"]
    assert registry._FACTORIES["pig"] is latest
    with pytest.raises(ValueError, match="already registered"):
        dicefort.register_game("fortress", latest)


def test_a_stored_game_that_is_not_registered_says_what_to_do():
    with pytest.raises(ValueError, match=r"unknown game 'mine'.*--import"):
        registry.stored_game("mine", {})


@pytest.mark.parametrize("name", [name for name in dir(authoring) if name[0] != "_"])
def test_each_name_is_pinned_and_documented(name):
    pinned = json.loads((FIXTURES / "interface.json").read_bytes())
    assert f"dicefort.envs.authoring:{name}" in pinned["python"]
    assert re.search(rf"[`@\[]{name}\b", page_text("new-game"))


def test_reading_what_scratch_held_before_is_named(define):
    defined = define("    state[DIE] = 0\n", "    state[DIE] = 0\n    face += scratch[0]\n")
    game = defined["Pig"]()
    game.scratch_size = 1
    with pytest.raises(ValueError, match="land reads scratch before writing it"):
        authoring.check_game(game)
