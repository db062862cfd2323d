"""The search's peer: mctx's Gumbel search on Pgx, with each whole search one jitted call."""

import itertools
import time

import jax
import jax.numpy as jnp
import mctx
import pgx
from pgx_ppo import HIDDEN, predict

SIMULATIONS = 64


class GumbelSearch:
    def __init__(self, name, roots):
        env, key = pgx.make(name), jax.random.PRNGKey(0)
        self.state = jax.vmap(env.init)(jax.random.split(key, roots))
        sizes = [self.state.observation[0].size, *HIDDEN, env.num_actions + 1]
        layers = [
            (jax.random.normal(key, shape) / shape[0] ** 0.5, jnp.zeros(shape[1]))
            for shape in itertools.pairwise(sizes)
        ]

        def expand(layers, key, actions, state):
            after = jax.vmap(env.step)(state, actions)
            logits, values = predict(layers, after.observation, after.legal_action_mask)
            rewards, goes_on = (
                after.rewards[jnp.arange(roots), state.current_player],
                ~after.terminated,
            )
            return mctx.RecurrentFnOutput(
                reward=rewards, discount=-1.0 * goes_on, prior_logits=logits, value=values * goes_on
            ), after

        @jax.jit
        def search(layers, state):
            logits, values = predict(layers, state.observation, state.legal_action_mask)
            root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=state)
            found = mctx.gumbel_muzero_policy(
                layers, key, root, expand, SIMULATIONS, invalid_actions=~state.legal_action_mask
            )
            return found.action, found.action_weights

        self.search, self.layers, self.roots = search, layers, roots

    def run(self, calls):
        began = time.perf_counter()
        for _ in range(calls):
            jax.block_until_ready(self.search(self.layers, self.state))
        return calls * self.roots * SIMULATIONS / (time.perf_counter() - began)
