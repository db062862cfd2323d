"""`make_jax_env` beside Pgx. Both run the same JAX program, with only the env changed."""

import runpy
from dataclasses import replace
from pathlib import Path

from timing import Runner, Settings, print_ratios, race, runner

import dicefort

GAMES, PEER = ("fortress", "fortify"), "connect_four"
SIZE, LOOP, PPO_SIZE = 4096, 50, 1024
PPO_FILE = Path(__file__).parents[2] / "examples/pipelines/jax_ppo.py"


def _envs() -> list:
    import pgx

    return [*map(dicefort.make_jax_env, GAMES), pgx.make(PEER)]


def _repeating(advance, state, steps: int) -> Runner:
    import jax

    def call():
        nonlocal state
        state = advance(state)

    return runner(call, steps, lambda: jax.block_until_ready(state))


def act_by_hash(key, masks):
    """For each game, the legal action whose place has the highest hash, salted by one draw.

    Pgx's `act_randomly` draws a number for every action, which costs more than a step of ours.
    """
    import jax

    places = jax.numpy.arange(masks.size, dtype="uint32").reshape(masks.shape)
    actions, bits = places[0], jax.random.bits(key, (), "uint32") + places * 0x61C88647
    for multiplier in (0x7FEB352D, 0x2C1B3C6D):
        bits = (bits ^ (bits >> 15)) * multiplier
    scores = (masks * (bits >> 16 << 8 | actions)).astype("int32")  # The low byte is the action.
    return scores.astype("float32").max(axis=1).astype("int32") & 0xFF  # XLA is faster on floats.


def _random_play(env, choose, wrap: bool = True) -> Runner:
    import jax
    from pgx.experimental import auto_reset

    step = jax.vmap(auto_reset(env.step, env.init) if wrap else env.step)

    def play(_, carried):
        state, key = carried
        keys = jax.random.split(key, SIZE + 2)
        return step(state, choose(keys[0], state.legal_action_mask), keys[2:]), keys[1]

    keys = jax.random.split(jax.random.key(0), SIZE + 1)
    first = jax.jit(jax.vmap(env.init))(keys[1:]), keys[0]
    loop = jax.jit(lambda carried: jax.lax.fori_loop(0, LOOP, play, carried))
    return _repeating(loop, first, SIZE * LOOP)


def _rows(label: str, ours: list[float], theirs: float) -> list[tuple[str, float, str, float]]:
    return [
        (f"{name.title()}, {label}", mine, f"Pgx `{PEER}`", theirs)
        for name, mine in zip(GAMES, ours, strict=True)
    ]


def random_play(settings: Settings) -> None:
    from pgx.experimental import act_randomly

    settings = replace(settings, steps=max(settings.steps // LOOP, 1))
    resetting = [dicefort.make_jax_env(name, auto_reset=True) for name in GAMES]
    *ours, theirs = race(
        settings,
        *(_random_play(env, act_by_hash, wrap=False) for env in resetting),
        *(_random_play(env, act_by_hash) for env in _envs()),
    )
    rows = _rows("`auto_reset=True`", ours[:2], theirs) + _rows("Pgx's wrapper", ours[2:], theirs)
    *ours, theirs = race(settings, *(_random_play(env, act_randomly) for env in _envs()))
    print_ratios(rows + _rows("Pgx's wrapper and `act_randomly`", ours, theirs))


def one_file_of_ppo(settings: Settings) -> None:
    example = runpy.run_path(str(PPO_FILE))

    def learning(env) -> Runner:
        update, first = example["make_learner"](env, PPO_SIZE, 0)
        return _repeating(lambda learner: update(learner)[0], first, PPO_SIZE * example["ROLLOUT"])

    settings = replace(settings, steps=min(settings.steps, 10))
    *ours, theirs = race(settings, *map(learning, _envs()))
    print_ratios(_rows("`jax_ppo.py`", ours, theirs))
