"""The tables of the rules pages say what the games do."""

import inspect

import numpy as np
import pytest

from dicefort.envs.adapters.pettingzoo_envs import GameAECEnv
from helpers.models import random_game
from helpers.pages import page_text, table_under
from helpers.variants import VARIANTS, make

both_games = pytest.mark.parametrize("name", ["fortress", "fortify"])


def defaults_of(factory):
    parameters = inspect.signature(factory).parameters.values()
    return {each.name: repr(each.default) for each in parameters if each.default is not each.empty}


def documented_defaults(name, heading):
    return {row[0]: row[1].replace('"', "'") for row in table_under(name, heading)}


@both_games
def test_options(name):
    assert documented_defaults(name, "Options") == defaults_of(type(make(name)))


def test_limits():
    documented, defaults = documented_defaults("environments", "Options"), defaults_of(GameAECEnv)
    for option in "max_turns", "on_illegal", "render_mode":
        assert documented[option] == defaults[option]


@both_games
def test_actions(name):
    for *_, example, words in table_under(name, "Actions"):
        assert make(name).describe(int(example)) == words


def test_sizes():
    fortress, fortify = make("fortress"), make("fortify")
    assert f"`Discrete({fortress.num_actions})`" in page_text("fortress")
    assert f"{fortress.observation_size // 2} entries for each seat" in page_text("fortress")
    assert fortify.num_actions == 2 * len(fortify.board.nodes) + 1
    assert f"`marches` has {len(fortify.board.nodes)}" in page_text("fortify")


@both_games
def test_events(name):
    happened = {}
    for variant in (variant for variant in VARIANTS if variant.startswith(name)):
        game, rng = make(variant), np.random.default_rng(0)
        events = [event for key in range(30) for event in game.open(key).events]
        events += [event for *_, step in random_game(game, rng, 100) for event in step]
        happened |= {event.kind: ", ".join(event.details) for event in events}
    assert {row[0]: row[1] for row in table_under(name, "Events")} == happened


@both_games
def test_versions(name):
    assert f"`{name}_v{make(name).observation_version}`" in page_text(name)
