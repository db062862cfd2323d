"""Warm starts, opponents, users' modules, callbacks, shaped rewards and schedules."""

import json
from unittest.mock import Mock

import numpy as np
import pytest

import dicefort
from dicefort.envs.authoring import Features, Hooks
from dicefort.envs.boards import Board, load_board
from dicefort.training import learn
from dicefort.training.in_memory import learning_recipe, make_learner
from helpers import gifts
from helpers.gifts import SHIFT, share_kept
from helpers.variants import make

SMALL = {"games": 64, "rollout": 8, "minibatch": 256}
UPDATE = 512


def tiny(game="fortress", algorithm="ppo", updates=4, **more):
    table = "td" if algorithm == "td" else "ppo"
    recipe = {"game": game, "algorithm": algorithm, "steps": updates * UPDATE, table: SMALL}
    return recipe | {"network": {"hidden": [16]}, "evaluation": {"games": 4}} | more


def decisions(game):
    batch = game.batch(300, seed=2)
    for _ in range(4):
        batch.step(batch.random_actions())
    return batch.states


def agreement(first, second):
    states = decisions(first.game)
    return (first.actions(states) == second.actions(states)).mean()


@pytest.mark.parametrize(
    ("algorithm", "kind"), [("ppo", "sparse"), ("td", "sparse"), ("maskable-ppo", "mlp")]
)
def test_a_run_starts_from_the_weights_and_widths_of_another(tmp_path, algorithm, kind):
    first = dicefort.train(tiny(algorithm=algorithm), tmp_path / "a")
    table = "td" if algorithm == "td" else "ppo"
    changes = {"init": first, f"{table}.learning_rate": 1e-9}
    recipe = tiny(algorithm=algorithm, network={"kind": kind})
    second = dicefort.train(recipe, tmp_path / "b", seed=5, changes=changes)
    assert second.recipe["network"]["hidden"] == [16]
    assert agreement(*map(dicefort.load_agent, (first, second))) > 0.99


@pytest.mark.parametrize("algorithm", ["ppo", "td"])
def test_weights_follow_their_nodes_names_to_an_edited_board(tmp_path, algorithm):
    old = load_board("petersen")
    new = Board.build([*old.edges, ("00", old.nodes[3])])
    first = dicefort.train(tiny("fortify-petersen", algorithm), tmp_path)
    game, source = dicefort.make_game("fortify", board=new), dicefort.load_agent(first).network
    target = learn(game, algorithm, 1, init=first, learning_rate=1e-12, **SMALL).network
    places = [new.index(name) for name in old.nodes]
    assert places != list(range(10))
    kept = target.tables()["fort pairs"][:, places][:, :, :, places]
    assert kept == pytest.approx(source.tables()["fort pairs"], abs=1e-6)
    assert np.abs(kept).max() > 1e-3
    assert target.tables()["places"][:, new.index("00")] == pytest.approx(0, abs=1e-6)
    if algorithm == "ppo":
        heads = target.arrays()["head.weight"], source.arrays()["head.weight"]
        assert heads[0][places] == pytest.approx(heads[1][:10], abs=1e-6)
        assert heads[0][-3:] == pytest.approx(heads[1][-3:], abs=1e-6)


@pytest.mark.parametrize("spec", ["pretrained", "pretrained:version=2"])
def test_the_network_for_any_board_starts_a_run_on_one_at_its_own_strength(spec):
    game = dicefort.make_game("fortify", board="highlands")
    agent = learn(game, "td", 1, init=spec, learning_rate=1e-12, **SMALL)
    assert agreement(agent, dicefort.load_agent(spec, game)) > 0.99


@pytest.mark.parametrize("algorithm", ["ppo", "td"])
def test_any_other_agent_is_imitated(algorithm):
    teacher = dicefort.load_agent("heuristic", "fortress")
    plain, taught = (
        learn("fortress", algorithm, 1, init="heuristic", init_steps=steps, **SMALL)
        for steps in (0, 100_000)
    )
    assert agreement(taught, teacher) > max(0.6, agreement(plain, teacher) + 0.2)


@pytest.mark.parametrize("init", ["pretrained", "heuristic"])
def test_each_run_loads_its_init_once(tmp_path, monkeypatch, init):
    load = Mock(wraps=dicefort.load_agent)
    monkeypatch.setattr("dicefort.training.warm_start.load_agent", load)
    changes = {"init": init, "init_steps": 1, "td.games": 2, "evaluation.games": 2}
    for runs in 1, 2:
        dicefort.train("fortress", tmp_path / str(runs), steps=1, changes=changes)
        assert load.call_count == runs


def test_opponents_share_the_games_by_their_weights(tmp_path, monkeypatch):
    (tmp_path / "counting.py").write_text(
        "rows = set()\n"
        "class Agent:\n"
        "    def __init__(self, game, seed): pass\n"
        "    def act(self, batch, chosen):\n"
        "        rows.update(chosen.tolist())\n"
        "        return batch.masks[chosen].argmax(1)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    learn("fortress", "ppo", 1, opponents={"self": 2, "py:counting:Agent": 1, "past": 1}, **SMALL)
    assert __import__("counting").rows == set(range(16, 32))


def test_the_flags_reach_the_recipe(cli, tmp_path):
    flags = ["--algorithm=ppo", "--init=heuristic", "--set=init_steps=1", "--steps=1"]
    flags += ["--opponent=self", "--opponent=past", "--opponent=self", "--set=evaluation.games=2"]
    code, out, _ = cli("train", "fortress-3p", *flags, "--out", tmp_path, "--json")
    recipe = json.loads((tmp_path / "run.json").read_text())["recipe"]
    assert (code, recipe["algorithm"], recipe["init"]) == (0, "ppo", "heuristic")
    assert (recipe["opponents"], recipe["game"]["num_players"]) == ({"self": 2, "past": 1}, 3)
    assert json.loads(out)["results"][0]["agent"] == str(tmp_path)


@pytest.mark.parametrize("algorithm", ["ppo", "td"])
@pytest.mark.parametrize("name", ["ActorCritic", "every_seat", "logits_only"])
def test_a_users_module_trains_and_is_imported_again_only_with_trust(tmp_path, name, algorithm):
    kind = f"py:helpers.modules:{name}"
    run = dicefort.train(tiny("fortress-3p", algorithm, 1, network={"kind": kind}), tmp_path)
    with pytest.raises(ValueError, match="trust=true"):
        dicefort.load_agent(run)
    with pytest.raises(ValueError, match="If you trust it"):
        dicefort.train("fortress", tmp_path, resume=True)
    agent = dicefort.load_agent(f"{tmp_path}:trust=true")
    assert np.isfinite(agent.evaluator.values(decisions(agent.game))).all()
    assert agreement(agent, agent) == 1  # Dropout is off.


def test_a_callback_sees_each_update_and_stops_a_run_that_can_go_on(tmp_path):
    seen = []

    def on_update(figures):
        seen.append(figures)
        return figures["steps"] < 3 * UPDATE

    recipe = tiny(updates=6, evaluation={"games": 4, "every": 2 * UPDATE})
    run = dicefort.train(recipe, tmp_path / "stopped", callback=on_update)
    assert [each["steps"] // UPDATE for each in seen] == [1, 2, 3]
    assert ["win_rate" in each for each in seen] == [False, True, False]
    assert all(each["value_loss"] > 0 for each in seen)
    assert run.checkpoints()[-1][0] == 3 * UPDATE
    dicefort.train(recipe, run.path, resume=True, callback=seen.append)
    whole = dicefort.train(recipe, tmp_path / "whole")
    assert run.checkpoints()[-1][1].read_bytes() == whole.checkpoints()[-1][1].read_bytes()


def test_ppo_learns_from_shaped_rewards_and_resumes_only_with_them(tmp_path):
    def generous(before, actions, after, rewards):
        assert (after[:, 3] == before[:, 3] + 1).all()
        return -rewards - ((actions + before[:, SHIFT]) % 3 == 0)[:, None]

    run = dicefort.train(tiny("gifts", updates=30), tmp_path, shape_rewards=generous)
    assert share_kept(dicefort.load_agent(run.checkpoints()[-1][1])) < 0.05
    with pytest.raises(ValueError, match="began with shape_rewards"):
        dicefort.train("gifts", tmp_path, resume=True)


@pytest.mark.parametrize(
    ("schedule", "shares"),
    [("linear", [1, 0.75, 0.5, 0.25]), ("cosine", [1, 0.854, 0.5, 0.146]), ("constant", [1] * 4)],
)
def test_schedules(tmp_path, schedule, shares):
    seen, changes = [], {"ppo.learning_rate_schedule": schedule, "ppo.learning_rate": 0.01}
    dicefort.train(tiny(), tmp_path, changes=changes, callback=seen.append)
    assert [100 * each["learning_rate"] for each in seen] == pytest.approx(shares, abs=1e-3)


@pytest.mark.parametrize(
    ("recipe", "options", "cause"),
    [
        (tiny(network={"kind": "py:helpers.modules:too_few_logits"}), {}, r"shape \(3, 72\)"),
        (tiny(network={"kind": "py:helpers.modules:nothing"}), {}, "cannot load"),
        (tiny(network={"kind": "sparce"}), {}, "did you mean 'sparse'"),
        (tiny(algorithm="maskable-ppo", network={"kind": "sparse"}), {}, 'of kind "mlp"'),
        ("fortress", {"changes": {"algorithm": "maskable-ppo", "network.kind": "sparse"}}, '"mlp"'),
        (tiny(algorithm="maskable-ppo", network={"any_board": True}), {}, "any_board"),
        (tiny(opponents={"self": 0}), {}, "above 0"),
        (tiny(opponents={"self": 1000, "random": 1}), {}, "too small a share"),
        (tiny(opponents={"heuristc": 1}), {}, "did you mean 'heuristic'"),
        (tiny(init="nobody"), {}, "unknown agent"),
        (tiny(algorithm="td", init="random"), {}, "does not judge"),
        (tiny(algorithm="td"), {"shape_rewards": print}, "takes shape_rewards"),
        (tiny("fortify", network={"any_board": True, "kind": "sparse"}), {}, "any_board"),
        (tiny(network={"value_hidden": [4], "kind": "sparse"}), {}, "no value_hidden"),
    ],
)
def test_mistakes_are_refused_before_a_folder_is_made(tmp_path, recipe, options, cause):
    with pytest.raises(ValueError, match=cause):
        dicefort.train(recipe, tmp_path / "run", **options)
    assert not list(tmp_path.iterdir())


def test_shaped_rewards_of_the_wrong_shape_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"shape \(64, 2\)"):
        dicefort.train(tiny(), tmp_path, shape_rewards=lambda *given: given[-1][:, 0])


def test_a_game_cut_off_at_an_opponents_move_is_valued_at_the_learners():
    settings = {"opponents": {"random": 1}, "max_turns": 5, **SMALL}
    games = (
        make_learner(learning_recipe(make("fortress"), "ppo", 1, 0, **settings)).variants[0].games
    )
    games.begin_rollout(np.random.default_rng(0))
    steps = [games.step(games.batch.random_actions()) for _ in range(9)]
    assert sum(step.truncated.sum() for step in steps) > 100
    for step in steps:
        assert (step.following[:, 0] == np.arange(64) % 2)[step.truncated].all()


def test_an_onnx_file_is_imitated_rather_than_copied_as_zeros(tmp_path):
    dicefort.export_onnx(
        learn("gifts", "td", 20_000, learning_rate=0.01, **SMALL), tmp_path / "a.onnx"
    )
    taught = learn("gifts", "td", 1, init=tmp_path / "a.onnx", init_steps=20_000, **SMALL)
    assert share_kept(taught) > 0.9
    with pytest.raises(ValueError, match="cannot be read back"):
        dicefort.save_checkpoint(dicefort.load_agent(tmp_path / "a.onnx"), "gifts", tmp_path / "b")


def test_a_run_does_not_resume_on_other_features(tmp_path, monkeypatch):
    dicefort.train(tiny("featured-gifts", updates=1), tmp_path)
    newer = Hooks(features=lambda *_: Features(gifts.write_features, {"all": [7]}, 3, version=2))
    monkeypatch.setattr(gifts.FeaturedGifts, "hooks", newer)
    with pytest.raises(ValueError, match="read version 1 of the features"):
        dicefort.train("featured-gifts", tmp_path, resume=True)
