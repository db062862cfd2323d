"""Runs in the peers' Python: for each line `GAME SIZE CALLS`, prints Pgx's steps per second.

Choosing random legal actions, stepping and restarting are one jitted call, and calls are queued
without waiting for each other. `ppo:NAME` times updates of PPO instead, and `mctx:NAME` searches.
"""

import functools
import sys
import time

import jax
import pgx
from pgx.experimental import act_randomly, auto_reset
from pgx_mctx import GumbelSearch
from pgx_ppo import SelfPlayPpo


class RandomPlay:
    def __init__(self, name, size):
        env = pgx.make(name)
        step = jax.vmap(auto_reset(env.step, env.init))

        @jax.jit
        def play(state, key):
            key, choice, chance = jax.random.split(key, 3)
            actions = act_randomly(choice, state.legal_action_mask)
            return step(state, actions, jax.random.split(chance, size)), key

        self.play, self.size = play, size
        first, self.key = jax.random.split(jax.random.PRNGKey(0))
        self.state = jax.jit(jax.vmap(env.init))(jax.random.split(first, size))

    def run(self, calls):
        began = time.perf_counter()
        for _ in range(calls):
            self.state, self.key = self.play(self.state, self.key)
        jax.block_until_ready(self.state)
        return calls * self.size / (time.perf_counter() - began)


if __name__ == "__main__":
    print(f"Pgx {pgx.__version__}, JAX {jax.__version__} on {jax.default_backend()}", flush=True)

    @functools.cache
    def games(name, size):
        kind, _, game = name.rpartition(":")
        return {"": RandomPlay, "ppo": SelfPlayPpo, "mctx": GumbelSearch}[kind](game, size)

    for line in sys.stdin:
        name, size, calls = line.split()
        print(games(name, int(size)).run(int(calls)), flush=True)
