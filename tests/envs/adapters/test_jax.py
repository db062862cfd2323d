"""`make_jax_env`. The quick tests use Pig, whose rules compile soonest."""

import functools
import pickle
import re
import sys
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

import jax
import numpy as np
import pytest

import dicefort
from dicefort.envs.authoring import rule
from dicefort.envs.engine.stepping import EPISODE, EPISODE_KEY, STREAM_KEY
from dicefort.envs.engine.xla_ffi import check_header
from dicefort.envs.engine.xla_handler import KEY_RADIX
from helpers.examples import load_example
from helpers.variants import VARIANTS, make

pig = load_example("pig.py")
FAULTY_GOAL = 13
KEYS = np.random.default_rng(0).integers(2**32, size=(64, 2), dtype=np.uint32)
KEY = KEYS[0]


@rule
def forfeit(config, state):
    if config[pig.GOAL] == FAULTY_GOAL:
        raise ValueError("a fault")
    pig.forfeit(config, state)


class Pig(pig.Pig):
    rules = pig.Pig.rules._replace(forfeit=forfeit)


@pytest.fixture(scope="module")
def env():
    return dicefort.make_jax_env(Pig(20))


def assert_equal(first, second):
    jax.tree.map(functools.partial(np.testing.assert_array_equal, strict=True), first, second)


def assert_plays_as_a_batch(env, game):
    """With the same dice, and an action that may be illegal now and then."""
    max_turns, rng = env.max_turns, np.random.default_rng(0)
    batch = game.batch(len(KEYS), max_turns=max_turns, on_illegal="forfeit", restart=False)
    batch.has_warned = True
    dice_keys = KEYS.astype(np.int64) @ [KEY_RADIX, 1]
    batch.arrays.clocks[:, STREAM_KEY], batch.arrays.clocks[:, EPISODE] = dice_keys, 0
    batch.begin(np.arange(len(KEYS)))
    batch.arrays.clocks[:, EPISODE_KEY] = dice_keys
    state, step = jax.vmap(env.init)(KEYS), jax.vmap(env.step)
    terminated, truncated = np.zeros((2, len(KEYS)), bool)
    while (live := np.flatnonzero(batch.to_move >= 0)).size:
        actions = batch.random_actions()
        actions[:8] = rng.integers(game.num_actions, size=8)
        rewards = np.zeros((len(KEYS), game.num_players), np.float32)
        rewards[live], terminated[live], truncated[live] = batch.step(actions[live], live)
        state = step(state, actions, KEYS)
        rows = batch.states
        assert_equal(
            (state.states, state.observation, state.rewards, state.terminated, state.truncated),
            (game.hide(rows), batch.observations, rewards, terminated, truncated),
        )
        assert_equal(state.legal_action_mask, (batch.masks == 1) | terminated[:, None])
        assert_equal(state.current_player, rows[:, 0].clip(0).astype(np.int32))
    assert terminated.any() and batch.forfeits.any()
    return truncated


def test_a_third_game_plays_as_a_batch_does_up_to_the_turn_limit():
    assert assert_plays_as_a_batch(dicefort.make_jax_env(Pig(20), max_turns=12), pig.Pig(20)).any()


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_plays_as_a_batch_does(variant):
    game = make(variant)
    assert_plays_as_a_batch(dicefort.make_jax_env(game, max_turns=40), game)


def test_auto_reset_gives_a_new_game_with_the_old_ones_rewards_and_flags():
    plain, resetting = (
        dicefort.make_jax_env(Pig(8), max_turns=3, auto_reset=each) for each in (False, True)
    )
    state, endings, going_on = jax.vmap(plain.init)(KEYS), 0, np.zeros(len(KEYS), bool)
    for turn in range(1, 8):
        actions, keys = np.full(len(KEYS), pig.ROLL), np.roll(KEYS, turn, axis=0)
        before = state.replace(terminated=going_on, truncated=going_on)
        old = jax.device_get(jax.vmap(plain.step)(before, actions, keys))
        new = jax.vmap(plain.init)(keys).replace(
            rewards=old.rewards, terminated=old.terminated, truncated=old.truncated
        )
        state = jax.vmap(resetting.step)(state, actions, keys)
        ended = old.terminated | old.truncated
        for rows, expected in (ended, new), (~ended, old):
            pick = functools.partial(np.compress, rows, axis=0)
            assert_equal(*jax.tree.map(pick, jax.device_get((state, expected))))
        endings += np.array([old.terminated.sum(), old.truncated.sum()])
    assert endings.all()


def test_a_rule_that_raises_fails_the_call():
    env = dicefort.make_jax_env(Pig(FAULTY_GOAL))
    with pytest.raises(Exception, match="a rule of the game raised an error"):
        jax.block_until_ready(env.step(env.init(KEY), pig.HOLD, KEY))


def test_made_up_states_never_reach_the_rules(env):
    real = env.init(KEY)
    blank = env.step(jax.tree.map(np.zeros_like, real), 0, KEY)
    assert blank.terminated and blank.legal_action_mask.all()
    assert not blank.rewards.any() and not blank.observation.any()
    for index in range(len(real._words)):
        words = np.array(real._words)
        words[index] ^= 1 << 30
        altered = env.step(real.replace(_words=words), 0, KEY)
        assert altered.terminated and np.isnan([*altered.rewards, *altered.observation]).all()
    with pytest.raises(dicefort.InputError, match="altered"):
        _ = altered.game_state


@pytest.mark.slow
@pytest.mark.parametrize("game", ["fortress", "fortify"])
def test_an_action_outside_the_space_forfeits(game):
    env = dicefort.make_jax_env(game)
    state = env.init(KEY)
    legal = int(np.argmax(state.legal_action_mask))
    outside = [-1, legal - env.num_actions, env.num_actions, 128, 2**31 - 1, 2**32 + legal]
    with jax.enable_x64(True):
        after = jax.vmap(env.step, (None, 0, None))(state, np.array(outside), KEY)
    assert np.all(after.terminated)
    assert np.all(np.asarray(after.rewards)[:, int(state.current_player)] == -1)
    assert env.step(state, np.int64(outside[-1]), KEY).terminated


@pytest.mark.slow
def test_equal_keys_give_equal_games_under_any_transformation(env):
    from pgx.experimental import auto_reset

    def play(key):
        def roll(state, key):
            state = auto_reset(env.step, env.init)(state, pig.ROLL, key)
            return state, state

        return jax.lax.scan(roll, env.init(key), jax.random.split(key, 50))[1]

    flat = jax.device_get(jax.jit(jax.vmap(play))(KEYS))
    assert len(np.unique(flat.observation, axis=0)) == len(KEYS)
    assert flat.terminated.sum(1).min() > 0
    assert_equal(np.abs(flat.rewards).sum(2) == 2, flat.terminated)
    assert not flat._step_count[flat.terminated].any()
    with jax.enable_x64(True):
        typed = jax.random.wrap_key_data(KEYS.reshape(4, 16, 2))
        nested = jax.device_get(jax.jit(jax.vmap(jax.vmap(play), in_axes=1, out_axes=1))(typed))
    assert_equal(jax.tree.map(lambda field: field.reshape(-1, *field.shape[2:]), nested), flat)


@pytest.mark.slow
def test_a_loop_runs_under_shard_map(env):
    @jax.vmap
    def play(state, key):
        return jax.lax.fori_loop(0, 3, lambda _, state: env.step(state, pig.ROLL, key), state)

    mesh = jax.sharding.Mesh(jax.devices()[:1], ("games",))
    split = jax.sharding.PartitionSpec("games")
    sharded = jax.jit(jax.shard_map(play, mesh=mesh, in_specs=split, out_specs=split))
    state = jax.vmap(env.init)(KEYS)
    assert_equal(sharded(state, KEYS), play(state, KEYS))


@pytest.mark.slow
def test_pgxs_own_checker_passes(monkeypatch):
    import pgx

    def act_randomly(key, masks):
        return jax.random.categorical(key, jax.numpy.log(masks))

    # It knows only the ids of Pgx's games, and its own sampler fails on a single game.
    checker = sys.modules[pgx.api_test.__module__]
    monkeypatch.setattr(checker, "EnvId", Literal["fortress"])
    monkeypatch.setattr(checker, "act_randomly", jax.jit(act_randomly))
    pgx.api_test(dicefort.make_jax_env("fortress"), 3)


@pytest.mark.slow
def test_mctx_finds_winning_moves_with_the_env_as_its_model():
    import mctx

    env, rng = dicefort.make_jax_env("fortress"), np.random.default_rng(0)
    batch, simulator = env.game.batch(256), env.game.simulator()
    for _ in range(12):
        batch.step(batch.random_actions())
    rows, actions = batch.masks.nonzero()
    wins = np.zeros(batch.masks.shape, bool)
    wins[rows, actions] = simulator.step(batch.states[rows], actions, rng)[2]
    can_win = wins.any(1) & (batch.masks > wins).any(1)
    assert can_win.sum() > 10

    def guess(state):
        logits = jax.numpy.where(state.legal_action_mask, 0.0, -1e9)
        return {"prior_logits": logits, "value": 0 * logits[:, 0]}

    def expand(_, key, actions, state):
        after = jax.vmap(env.step, (0, 0, None))(state, actions, key)
        reward = after.rewards[np.arange(len(actions)), state.current_player]
        discount = jax.numpy.where(after.terminated, 0.0, -1.0)
        return mctx.RecurrentFnOutput(reward=reward, discount=discount, **guess(after)), after

    @jax.jit
    def search(state):
        root, illegal = mctx.RootFnOutput(embedding=state, **guess(state)), ~state.legal_action_mask
        return mctx.gumbel_muzero_policy(
            None, KEY, root, expand, 32, illegal, max_depth=1, gumbel_scale=0.0
        ).action

    chosen = search(env.state_at(batch.states[can_win]))
    assert wins[can_win, np.asarray(chosen)].all()


@pytest.mark.slow
def test_states_convert_both_ways_and_each_seat_has_its_view():
    env = dicefort.make_jax_env("fortify", num_players=3, board="grid3x3")
    ours = env.game.new_state(np.random.default_rng(0))
    ours = ours.step(4, np.random.default_rng(0))[0]
    state = env.state_at(ours)
    assert (state.game_state, state.current_player) == (ours, ours.to_move)
    assert_equal(env.observe(state), state.observation)
    views = jax.vmap(env.observe, (None, 0))(state, np.arange(-1, 4))
    assert_equal(views[1:4], np.stack([ours.observe(seat)["observation"] for seat in range(3)]))
    assert np.isnan(views[::4]).all()
    assert_equal(pickle.loads(pickle.dumps(env)).state_at(ours), state)


@pytest.mark.slow
def test_a_picture_has_every_game(env):
    picture = ElementTree.fromstring(jax.vmap(env.init)(KEYS[:3]).to_svg())
    assert len({(cell.get("x"), cell.get("y")) for cell in picture}) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda env, state: env.step(state, 0), "the dice come from a key"),
        (lambda env, state: env.init(0), "must be a JAX key"),
        (lambda env, state: env.init(KEYS), "one key.*vmap"),
        (lambda env, state: env.step(state, 0.0, KEY), "action must be an integer"),
        (lambda env, state: env.step(state, [0], KEY), "one integer.*vmap"),
        (lambda env, state: env.step(jax.vmap(env.init)(KEYS), 0, KEY), "shape.*vmap"),
        (lambda env, state: env.step(jax.tree.map(np.float32, state), 0, KEY), "must be uint32"),
        (lambda env, state: env.step(state.game_state, 0, KEY), "not State"),
        (lambda env, state: env.observe(state, 2), "seat"),
        (lambda env, state: dicefort.make_jax_env(Pig(21)).observe(state), "another variant"),
        (lambda env, state: dicefort.make_jax_env(env.game, max_turns=0), "max_turns"),
        (lambda env, state: dicefort.make_jax_env(env.game, autoreset=True), "mean 'auto_reset'"),
    ],
)
def test_mistakes_are_named(env, mistake, message):
    with pytest.raises(dicefort.InputError, match=message):
        mistake(env, env.init(KEY))


@pytest.mark.parametrize(
    ("old", "new", "refusal"),
    [
        (r"API_MINOR \d+", "API_MINOR 99", None),
        (r"XLA_FFI_Future\* future;", r"\g<0> int64_t added;", None),
        (r"API_MAJOR 0", "API_MAJOR 1", "this jaxlib has version 1"),
        (r"API_MINOR \d+", "API_MINOR 2", "this jaxlib has version 0.2"),
        (r"int64_t rank;", "int32_t rank;", "XLA_FFI_Buffer has other fields"),
        (r"void\*\* args;", r"\g<0> void* added;", "XLA_FFI_CallFrame has other fields"),
        (r"struct XLA_FFI_Array", "struct Renamed", "XLA_FFI_Array has other fields"),
    ],
)
def test_only_a_header_with_the_same_layout_is_accepted(old, new, refusal):
    header = Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h").read_text("utf-8")
    changed, count = re.subn(old, new, header)
    assert count
    if refusal is None:
        check_header(changed)
    else:
        with pytest.raises(dicefort.InputError, match=refusal):
            check_header(changed)
