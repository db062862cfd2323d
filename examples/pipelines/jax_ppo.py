"""Self-play PPO in one file of JAX, with each whole update one jitted call.

`make_learner` takes any env with Pgx's interface, for any number of players.
"""

import argparse
import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax.example_libraries import optimizers
from pgx.experimental import auto_reset

import dicefort

GAME = dicefort.make_game("fortify", num_players=3, board="grid3x3")
ROLLOUT, EPOCHS, MINIBATCHES, HIDDEN = 16, 2, 4, (128, 128)
LEARNING_RATE, GAE_LAMBDA, CLIP, ENTROPY_WEIGHT = 3e-3, 0.9, 0.2, 0.01


def new_layers(env, seed):
    """The outputs are a logit for each action, then a value for each player."""
    rng = np.random.default_rng(seed)
    sizes = [np.prod(env.observation_shape), *HIDDEN, env.num_actions + env.num_players]
    return [
        (jnp.float32(rng.normal(0, inputs**-0.5, (inputs, outputs))), jnp.zeros(outputs, "float32"))
        for inputs, outputs in itertools.pairwise(sizes)
    ]


def forward(layers, observations):
    """It works on NumPy's arrays too."""
    units = observations.reshape(len(observations), -1).astype("float32")
    for weights, biases in layers[:-1]:
        units = (units @ weights + biases).clip(min=0)
    return units @ layers[-1][0] + layers[-1][1]


def predict(layers, observations, masks, movers):
    """The log-probabilities, and the values by seat. The network's begin with the mover's."""
    logits, values = jnp.split(forward(layers, observations), [masks.shape[1]], axis=1)
    seats = jnp.arange(values.shape[1])
    by_seat = jnp.take_along_axis(values, (seats - movers[:, None]) % len(seats), axis=1)
    return jax.nn.log_softmax(jnp.where(masks, logits, -1e9)), by_seat


def view_of(state):
    return state.observation, state.legal_action_mask, state.current_player


def pick(rows, columns):
    return jnp.take_along_axis(rows, columns[:, None], axis=1)[:, 0]


def loss(layers, view, actions, old_log_probs, advantages, returns):
    log_probs, values = predict(layers, *view)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    ratio = jnp.exp(pick(log_probs, actions) - old_log_probs)
    gain = jnp.minimum(ratio * advantages, ratio.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(1)
    return 0.5 * jnp.square(values - returns).mean() - (gain + ENTROPY_WEIGHT * entropy).mean()


def make_learner(env, num_envs, seed):
    """`update`, and the first state to give it. It returns the next state, and the weights."""
    step = jax.vmap(auto_reset(env.step, env.init))
    start_adam, apply_adam, layers_of = optimizers.adam(LEARNING_RATE)

    def collect(layers, state, key):
        """A rollout with each player's advantage. The rare turn limit counts as an ending."""

        def play(state, key):
            keys, view = jax.random.split(key, num_envs + 1), view_of(state)
            log_probs, values = predict(layers, *view)
            actions = jax.random.categorical(keys[0], log_probs)
            state = step(state, actions, keys[1:])
            outcome = values, state.rewards, state.terminated | state.truncated
            return state, ((view, actions, pick(log_probs, actions)), outcome)

        def look_back(later, outcome):
            (next_values, advantages), (values, rewards, ended) = later, outcome
            future = ~ended[:, None] * (next_values + GAE_LAMBDA * advantages)
            advantages = rewards + future - values
            return (values, advantages), (advantages, advantages + values)

        state, (moves, outcomes) = jax.lax.scan(play, state, jax.random.split(key, ROLLOUT))
        last_values = predict(layers, *view_of(state))[1]
        last = last_values, jnp.zeros_like(last_values)
        targets = jax.lax.scan(look_back, last, outcomes, reverse=True)[1]
        view, actions, log_probs, advantages, returns = jax.tree.map(
            lambda column: column.reshape(-1, *column.shape[2:]), (*moves, *targets)
        )
        return state, (view, actions, log_probs, pick(advantages, view[2]), returns)

    @jax.jit
    def update(learner):
        (count, adam), state, key = learner
        key, playing, shuffling = jax.random.split(key, 3)
        state, rollout = collect(layers_of(adam), state, playing)

        def descend(optimizer, chosen):
            count, adam = optimizer
            minibatch = jax.tree.map(lambda column: column[chosen], rollout)
            gradient = optimizers.clip_grads(jax.grad(loss)(layers_of(adam), *minibatch), 0.5)
            return (count + 1, apply_adam(count, gradient, adam)), None

        epochs = jnp.tile(jnp.arange(num_envs * ROLLOUT), (EPOCHS, 1))
        order = jax.random.permutation(shuffling, epochs, axis=1, independent=True)
        minibatches = order.reshape(EPOCHS * MINIBATCHES, -1)
        optimizer = jax.lax.scan(descend, (count, adam), minibatches)[0]
        return (optimizer, state, key), layers_of(optimizer[1])

    keys = jax.random.split(jax.random.key(seed), num_envs + 1)
    optimizer = jnp.int32(0), start_adam(new_layers(env, seed))
    return update, (optimizer, jax.jit(jax.vmap(env.init))(keys[1:]), keys[0])


def train(steps=50_000, seed=0, num_envs=128):
    update, learner = make_learner(dicefort.make_jax_env(GAME), num_envs, seed)
    for _ in range(0, steps, num_envs * ROLLOUT):
        learner, layers = update(learner)
    layers = jax.device_get(layers)

    def jax_ppo(observations, masks):
        """In NumPy, since JAX would compile again for each number of rows."""
        logits = forward(layers, observations)[:, : masks.shape[1]]
        return np.where(masks, logits, -np.inf).argmax(1)

    return jax_ppo


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    for flag in ("--steps", "--seed", "--num-envs"):
        parser.add_argument(flag, type=int)
    print(dicefort.evaluate(train(**vars(parser.parse_args())), GAME, against="random"))
