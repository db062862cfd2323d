"""A change changes one key, and whatever is derived is printed and stored."""

import json
import tomllib

import numpy as np
import pytest

import dicefort
from dicefort.training import learn
from dicefort.training.in_memory import learning_recipe, make_learner
from dicefort.training.loading import load_recipe, resolve, settings_in
from dicefort.training.sources import read_source
from helpers.variants import make

LOADED = [[1, 1, 1, 1, 1, 5], [5, 1, 1, 1, 1, 1]]
SMALL = {"games": 16, "rollout": 4, "minibatch": 32, "hidden": [8]}


def differences(first, second):
    first, second = settings_in(first.to_table()), settings_in(second.to_table())
    return {key for key in first | second if first.get(key) != second.get(key)}


@pytest.mark.parametrize("steps", [{}, {"steps": 100_000}])
@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("fortress-ppo", "network.activation", "tanh"),
        ("fortify", "network.activation", "gelu"),
        ("fortress-ppo", "network.kind", "mlp"),
        ("fortress-ppo", "network.hidden", [32]),
        ("fortress-ppo", "ppo.games", 1000),
        ("fortress-ppo", "ppo.rollout", 64),
        ("fortify", "optimiser.beta_2", 0.999),
        ("fortify-realm", "td.epochs", 4),
        ("fortress-loaded", "ppo.entropy", 0.0),
        ("fortress", "seed", 3),
    ],
)
def test_a_change_changes_one_key(name, key, value, steps):
    assert differences(load_recipe(name, steps), load_recipe(name, steps | {key: value})) == {key}


def test_a_table_of_changes_changes_only_its_keys():
    changed = load_recipe("fortress", {"evaluation": {"against": "random"}})
    assert differences(load_recipe("fortress"), changed) == {"evaluation.against"}


@pytest.mark.parametrize(
    ("name", "changes", "kept"),
    [
        ("fortress-ppo", {"steps": 500_000}, "ppo.learning_rate"),
        ("fortress-ppo", {"network.kind": "dice"}, "steps"),
        ("fortress-ppo", {"algorithm": "maskable-ppo"}, "ppo.entropy"),
        ("fortify", {"network.kind": "walk"}, "td.gamma"),
        ("fortify", {"algorithm": "ppo"}, "steps"),
        ("fortify-teams", {"init": "pretrained", "network.any_board": True}, "steps"),
    ],
)
def test_whatever_else_changes_is_recorded_as_derived(name, changes, kept):
    before, after = load_recipe(name), resolve(read_source(name), changes)
    others = differences(before, after.recipe) - changes.keys()
    unused = "ppo." if after.recipe.algorithm == "td" else "td."
    defaults = settings_in({"ppo": type(before.ppo)().model_dump()})
    now = settings_in(after.recipe.to_table())
    for key in others - after.derived.keys():
        assert key.startswith(unused) or now[key] == defaults[key]
    assert kept not in others


@pytest.mark.parametrize("name", ["fortress", "fortress-3p"])
def test_loaded_dice_train_by_ppo_however_they_are_given(name):
    players = load_recipe(name).make_game().num_players
    weights = [*LOADED, [1] * 6][:players]
    game = dicefort.make_game("fortress", num_players=players, dice_weights=weights)
    recipe = load_recipe(name, {"game.dice_weights": weights})
    assert (recipe.algorithm, recipe.to_table()) == ("ppo", load_recipe(game).to_table())
    assert load_recipe(name, {"game.dice_weights": weights, "algorithm": "td"}).algorithm == "td"


def test_a_users_recipe_is_never_scaled_to_its_budget():
    own = load_recipe("fortress-ppo").to_table()
    assert differences(load_recipe(own), load_recipe(own, {"steps": 100})) == {"steps"}


def test_a_run_prints_and_stores_what_was_derived(cli, tmp_path):
    flags = ["--steps=1000", "--set=evaluation.games=2", f"--set=game.dice_weights={LOADED}"]
    code, _, printed = cli("train", "fortress", *flags, "--out", tmp_path)
    stored = settings_in(tomllib.loads((tmp_path / "recipe.toml").read_text()))
    expected = {
        "algorithm": "ppo",
        "ppo.entropy": 0.3,
        "ppo.games": 128,
        "evaluation.every": 100,
        "optimiser.beta_2": 0.99,
        "optimiser.later_layers_rate": 0.15,
    }
    assert code == 0
    for key, value in expected.items():
        assert stored[key] == value
        assert f"{key} = {json.dumps(value)}" in printed.partition(" steps ")[0]
    assert "Derived from the budget: ppo.games = 128, ppo.minibatch = 128" in printed
    again = resolve(read_source(tmp_path / "recipe.toml"), {})
    assert (settings_in(again.recipe.to_table()), again.derived) == (stored, {})


@pytest.mark.parametrize(
    ("stated", "unused"),
    [
        ({"algorithm": "td", "ppo": {"epochs": 3}}, ["ppo.epochs"]),
        ({"network": {"kind": "sparse", "channels": 8}}, ["network.channels"]),
        ({"network": {"kind": "py:helpers.modules:Net", "hidden": [8]}}, ["network.hidden"]),
        ({"init_steps": 5}, ["init_steps"]),
        (load_recipe("fortress").to_table(), []),
    ],
)
def test_a_recipes_keys_that_have_no_effect_are_listed(stated, unused):
    assert resolve(read_source({"game": "fortress"} | stated), {}).unused == unused


def test_a_run_prints_the_keys_that_it_does_not_use(tmp_path, capsys):
    recipe = {"game": "fortress", "init_steps": 5, "ppo": {"games": 16}, "evaluation": {"games": 2}}
    dicefort.train(recipe, tmp_path, steps=1)
    assert "This run has no use for: init_steps" in capsys.readouterr().err


@pytest.mark.parametrize("algorithm", ["ppo", "maskable-ppo"])
def test_the_recipe_has_the_settings_of_a_torch_networks_adam(algorithm):
    network = {"kind": "mlp", "value_hidden": [8]}
    recipe = learning_recipe(make("fortress"), algorithm, 1, 0, beta_1=0.5, **network, **SMALL)
    (group,) = make_learner(recipe).optimiser.adam.param_groups
    assert (group["betas"], group["eps"]) == ((0.5, 0.999), recipe.optimiser.epsilon)
    assert (recipe.optimiser.beta_2, recipe.optimiser.later_layers_rate) == (0.999, 1)
    assert recipe.ppo.max_grad_norm == {"ppo": None, "maskable-ppo": 0.5}[algorithm]


@pytest.mark.parametrize("key", ["beta_1", "beta_2", "epsilon", "later_layers_rate"])
def test_each_setting_of_the_compiled_adam_takes_effect(key):
    usual, other = (learn("fortress", "ppo", 128, **SMALL, **more) for more in ({}, {key: 0.5}))
    assert not np.allclose(usual.network.parameters, other.network.parameters)


@pytest.mark.parametrize(("game", "kind"), [("fortress", "mlp"), ("fortify-petersen", "walk")])
def test_a_torch_network_is_discounted_by_td_too(game, kind):
    def mean_size(gamma):
        agent = learn(game, "td", 2000, kind=kind, gamma=gamma, learning_rate=0.02, **SMALL)
        batch = agent.game.batch(200)
        for _ in range(4):
            batch.step(batch.random_actions())
        return np.abs(agent.evaluator.score_actions(batch.states)[batch.masks == 1]).mean()

    assert mean_size(0) < mean_size(1)
