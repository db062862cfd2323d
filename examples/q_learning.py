"""Tabular Q-learning (Watkins, 1989), as an algorithm of the suite: "q_learning:train"."""

import numpy as np

import dicefort


def train(task, steps, seed, num_envs=128, epsilon=0.2, decay=0.7):
    """An action's nth update has the step size `n ** -decay`. Nothing is discounted."""
    game, rng = task.game, np.random.default_rng(seed)
    # Row 0 stays at 0, for the states that have not been met.
    values, visits = np.zeros((2, 2 * (steps + num_envs) + 1, game.num_actions), np.float32)
    rows = {}

    def rows_of(observations):
        return np.array([rows.setdefault(key, len(rows) + 1) for key in keys_of(observations)])

    def q(observations):
        return values[[rows.get(key, 0) for key in keys_of(observations)]]

    agent, envs = dicefort.QAgent(q, game), task.vector_env(num_envs)
    observations, info = envs.reset()
    states, restarts = rows_of(observations), np.zeros(num_envs, bool)
    while task.spent < 1:
        explores = rng.random((num_envs, 1)) < epsilon
        preferences = np.where(explores, rng.random((num_envs, game.num_actions)), values[states])
        actions = np.where(info["action_mask"], preferences, -np.inf).argmax(axis=1)
        observations, rewards, terminated, truncated, info = envs.step(actions)
        following = rows_of(observations)
        best = np.where(info["action_mask"], values[following], -np.inf).max(axis=1)
        targets = rewards + ~terminated * best
        for env in np.flatnonzero(~restarts):  # The step after an ending only restarts its game.
            cell = states[env], actions[env]
            visits[cell] += 1
            values[cell] += visits[cell] ** -decay * (targets[env] - values[cell])
        states, restarts = following, terminated | truncated
        task.report(agent)
    return agent


def keys_of(observations):
    """Each row as bytes. Fortify's observations hold only 0 and 1."""
    packed = np.packbits(observations > 0, axis=1)
    return packed.view(f"V{packed.shape[1]}").ravel().tolist()
