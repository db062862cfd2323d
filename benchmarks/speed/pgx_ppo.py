"""The learners' peer: self-play PPO on Pgx, with each whole update one jitted call.

It has one trunk of two 128-wide layers, and takes one pass over each rollout.
"""

import itertools
import time

import jax
import jax.numpy as jnp
import pgx
from pgx.experimental import auto_reset

ROLLOUT, MINIBATCH, HIDDEN = 8, 2048, (128, 128)
LAMBDA, CLIP, ENTROPY, LEARNING_RATE = 0.7, 0.2, 0.02, 1e-3


def predict(layers, observations, masks):
    """Log-probabilities, and the mover's value."""
    units = observations.reshape(len(observations), -1).astype(jnp.float32)
    for weights, biases in layers[:-1]:
        units = jax.nn.relu(units @ weights + biases)
    outputs = units @ layers[-1][0] + layers[-1][1]
    return jax.nn.log_softmax(jnp.where(masks, outputs[:, :-1], -1e9)), outputs[:, -1]


def loss(layers, observations, masks, actions, old_logs, advantages, returns):
    logs, values = predict(layers, observations, masks)
    ratios = jnp.exp(logs[jnp.arange(len(actions)), actions] - old_logs)
    surrogate = jnp.minimum(ratios * advantages, ratios.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(logs) * logs).sum(1)
    return (jnp.square(values - returns) - surrogate - ENTROPY * entropy).mean()


def descend(learnt, minibatch):
    layers, mean, square = learnt
    gradient = jax.grad(loss)(layers, *minibatch)
    mean = jax.tree.map(lambda old, new: 0.9 * old + 0.1 * new, mean, gradient)
    square = jax.tree.map(lambda old, new: 0.99 * old + 0.01 * new**2, square, gradient)
    changes = jax.tree.map(lambda top, under: top / (jnp.sqrt(under) + 1e-6), mean, square)
    layers = jax.tree.map(lambda old, change: old - LEARNING_RATE * change, layers, changes)
    return (layers, mean, square), None


class SelfPlayPpo:
    def __init__(self, name, games):
        env, key = pgx.make(name), jax.random.PRNGKey(0)
        step, rows = jax.vmap(auto_reset(env.step, env.init)), jnp.arange(games)

        @jax.jit
        def update(learnt, state, key):
            def play(state, key):
                seen = state.observation, state.legal_action_mask
                logs, values = predict(learnt[0], *seen)
                actions = jax.random.categorical(key, logs)
                after = step(state, actions, jax.random.split(key, games))
                rewards = after.rewards[rows, state.current_player]
                signs = jnp.where(after.terminated, 0.0, -1.0)
                return after, ((*seen, actions, logs[rows, actions]), (values, rewards, signs))

            def look_back(later, now):
                values, rewards, signs = now
                advantages = rewards + signs * (later[0] + LAMBDA * later[1]) - values
                return (values, advantages), advantages

            key, playing, shuffling = jax.random.split(key, 3)
            state, (moves, results) = jax.lax.scan(play, state, jax.random.split(playing, ROLLOUT))
            last = predict(learnt[0], state.observation, state.legal_action_mask)[1]
            advantages = jax.lax.scan(look_back, (last, 0 * last), results, reverse=True)[1]
            order = jax.random.permutation(shuffling, games * ROLLOUT).reshape(-1, MINIBATCH)
            columns = (*moves, advantages, advantages + results[0])
            minibatches = [each.reshape(-1, *each.shape[2:])[order] for each in columns]
            return jax.lax.scan(descend, learnt, minibatches)[0], state, key

        state = jax.vmap(env.init)(jax.random.split(key, games))
        sizes = [state.observation[0].size, *HIDDEN, env.num_actions + 1]
        layers = [
            (jax.random.normal(key, shape) / shape[0] ** 0.5, jnp.zeros(shape[1]))
            for shape in itertools.pairwise(sizes)
        ]
        zeros = jax.tree.map(jnp.zeros_like, layers)
        self.update, self.games, self.carried = update, games, ((layers, zeros, zeros), state, key)

    def run(self, calls):
        began = time.perf_counter()
        for _ in range(calls):
            self.carried = self.update(*self.carried)
        jax.block_until_ready(self.carried)
        return calls * self.games * ROLLOUT / (time.perf_counter() - began)
