"""The tables of the rules pages say what the games do."""

import inspect
import json

import numpy as np
import pytest

import dicefort
from dicefort.envs.adapters.pettingzoo_envs import GameAECEnv
from support.models import random_game
from support.pages import table_under
from support.variants import VARIANTS, make

both_games = pytest.mark.parametrize("name", ["fortress", "fortify"])


def defaults_of(factory):
    parameters = inspect.signature(factory).parameters.values()
    return {each.name: repr(each.default) for each in parameters if each.default is not each.empty}


def documented_defaults(page, heading):
    return {row[0]: row[1].replace('"', "'") for row in table_under(page, heading)}


@both_games
def test_options(name):
    assert documented_defaults(name, "Options") == defaults_of(type(make(name)))


def test_limits():
    documented = documented_defaults("fortress", "Turn limit and illegal moves")
    defaults = defaults_of(GameAECEnv)
    assert documented == {option: defaults[option] for option in ("max_turns", "on_illegal")}


@both_games
def test_actions(name):
    for *_, example, words in table_under(name, "Actions"):
        assert make(name).describe(int(example)) == words


@both_games
def test_sizes(name):
    for options, actions, entries in table_under(name, "Sizes"):
        game = dicefort.make_game(name, **json.loads(options))
        assert (game.num_actions, game.observation_size) == (int(actions), int(entries))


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
    versions = [row[0] for row in table_under(name, "Versions")]
    assert versions == [f"{name}_v{v}" for v in range(make(name).observation_version + 1)]
