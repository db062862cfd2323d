import contextlib
import textwrap

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dicefort
from dicefort.agents.spec_syntax import Spec
from helpers.variants import FAIR_VARIANTS, VARIANTS, make


def played_batch(game, size=24, steps=6):
    batch = game.batch(size, seed=1)
    for _ in range(steps):
        batch.step(batch.random_actions())
    return batch


def check_agent(spec, game, size=24):
    agent, batch = dicefort.load_agent(spec, game), played_batch(game, size)
    rows = np.arange(0, size, 2)
    actions = agent.act(batch, rows)
    assert batch.masks[rows, actions].all()
    assert len(agent.act(batch, [])) == 0
    for row, action in zip(rows[:3], actions, strict=False):
        state = batch.state(row)
        policy = agent.policy(state)
        assert sum(policy.values()) == pytest.approx(1)
        assert {action, agent.choose(state)} <= set(policy) <= set(state.legal_actions())


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("spec", ["random", "heuristic", "heuristic:temperature=0.1"])
def test_baselines_play_every_variant(spec, variant):
    check_agent(spec, make(variant))


@pytest.mark.parametrize("variant", FAIR_VARIANTS)
@pytest.mark.parametrize("spec", ["expectimax:depth=2", "mcts:sims=20"])
def test_search_plays_every_variant_with_fair_dice(spec, variant):
    check_agent(spec, make(variant), size=6)


def test_random_is_uniform_and_seeded():
    game = make("fortify")
    state = game.new_state(np.random.default_rng(0))
    batch = game.batch(24_000)
    batch.begin(np.arange(len(batch)), state)
    first, again, other = (dicefort.load_agent("random", game, s).act(batch) for s in (0, 0, 1))
    assert np.bincount(first) == pytest.approx(np.full(24, 1000), abs=130)
    assert (first == again).all()
    assert (first != other).any()


def test_only_a_key_and_equals_sign_start_an_option():
    assert Spec.parse(r"expectimax:depth=2:net=C:\runs\a:b") == Spec(
        "expectimax", {"depth": "2", "net": r"C:\runs\a:b"}
    )
    assert Spec.parse("py:my.module:name") == Spec("py:my.module:name", {})


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("heuristc", "did you mean 'heuristic'"),
        ("", "names no agent"),
        ("expectimax:dept=2", "did you mean 'depth'"),
        ("expectimax:depth=0", "depth must be from 1"),
        ("expectimax:depth=two", "depth must be a whole number"),
        ("expectimax:depth=1:depth=2", "twice"),
        ("expectimax:net=perfect", "net must be"),
        ("mcts:sims=-4", "sims must be from 1"),
        ("random:depth=1", "unknown option"),
        ("heuristic:temperature=nan", "temperature must be a number"),
        ("pretrained:level=eazy", "did you mean 'easy'"),
        ("runs/nowhere", "no run folder or checkpoint"),
        ("py:no_such_module:make", "No module named"),
        ("py:json", "module:name"),
    ],
)
def test_bad_specs_name_their_cause(spec, cause):
    with pytest.raises(ValueError, match=cause):
        dicefort.load_agent(spec, "fortress")


@pytest.mark.parametrize("spec", ["expectimax", "mcts"])
def test_search_refuses_loaded_dice(spec):
    with pytest.raises(ValueError, match="fair dice"):
        dicefort.load_agent(spec, make("fortress-loaded"))


WORDS = ["random", "heuristic", "mcts", "expectimax", ":", "=", "depth", "sims", "net", "1", "~"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=7).map("".join))
def test_any_text_gives_an_agent_or_a_clear_error(spec):
    with contextlib.suppress(ValueError):
        assert dicefort.load_agent(spec, "fortress").name == spec


@pytest.fixture
def users_module(tmp_path, monkeypatch):
    (tmp_path / "users_bots.py").write_text(
        textwrap.dedent("""
            import dicefort

            class Last:
                def choose(self, state):
                    return state.legal_actions()[-1]

            class Sub(dicefort.Agent):
                def choose(self, state):
                    return state.legal_actions()[0]

            class Acting(dicefort.Agent):
                def __init__(self, game, seed):
                    self.game = game

                def act(self, batch, rows):
                    return batch.masks[rows].argmax(axis=1)

            class Batched:
                def act(self, batch, rows):
                    return batch.masks[rows].argmax(axis=1)

            def function(game, seed): return lambda observations, masks: masks.argmax(axis=1)
            def chooser(game, seed): return Last()
            def batched(game, seed): return Batched()
            def illegal(game, seed): return lambda observations, masks: masks.argmin(axis=1)
            def outside(game, seed): return lambda observations, masks: masks.argmax(axis=1) - 99
            def shapeless(game, seed): return lambda observations, masks: masks
            def floats(game, seed): return lambda observations, masks: masks.argmax(axis=1) / 1
            def raises(game, seed): return lambda observations, masks: 1 / 0
            def nothing(game, seed): return None
            def pair(game, seed): return lambda observations, masks: (masks.argmax(axis=1), None)
            def ragged(game, seed): return lambda observations, masks: [[0], [0, 1]]
            def maskless(game, seed): return lambda observations: observations.argmax(axis=1)

            class Stateless(dicefort.Agent):
                def choose(self):
                    return 0
        """)
    )
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.usefixtures("users_module")
@pytest.mark.parametrize("name", ["function", "chooser", "batched", "Sub", "Acting"])
def test_users_agents_get_the_whole_interface(name):
    check_agent(f"py:users_bots:{name}", make("fortress"))


@pytest.mark.usefixtures("users_module")
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("illegal", "illegal move"),
        ("outside", "outside the action space"),
        ("shapeless", "shape"),
        ("floats", "integers"),
        ("raises", "ZeroDivisionError"),
        ("nothing", "not NoneType"),
        ("pair", "returned a tuple of 2 parts"),
        ("ragged", "does not form an array"),
        ("maskless", "takes 1 positional argument but 2 were given"),
        ("Stateless", "takes 1 positional argument but 2 were given"),
    ],
)
def test_a_faulty_agent_is_named_with_its_fault(cli, name, cause):
    spec = f"py:users_bots:{name}"
    code, _, error = cli("evaluate", spec, "--game", "fortress", "--games", 4, "--no-luck")
    assert code == 2
    assert cause in error
    assert spec in error


def test_an_agent_refuses_another_game_and_a_finished_one():
    agent, rng = dicefort.load_agent("heuristic", "fortress"), np.random.default_rng(0)
    with pytest.raises(ValueError, match="3 players"):
        agent.choose(make("fortress-3").new_state(rng))
    state = agent.game.new_state(rng)
    while not state.is_over:
        state, _ = state.step(agent.choose(state), rng)
    with pytest.raises(ValueError, match="over"):
        agent.choose(state)


def test_a_seed_reaches_a_users_opponent():
    class Dicey:
        rng = np.random.default_rng()

        def choose(self, state):
            return self.rng.choice(state.legal_actions())

    def first_observations():
        return dicefort.make_sb3_vec_env("fortify", 32, opponent=Dicey(), seed=0).reset()

    assert (first_observations() == first_observations()).all()
