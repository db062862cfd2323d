"""Record a Minari dataset with Q* labels, recover its env, and clone the behaviour.

Each episode's `infos["q_values"]` has a row for each observation, with -inf for illegal actions.
"""

import argparse
import os
import tempfile
import warnings
from unittest import mock

import gymnasium
import minari
import networkx as nx
import numpy as np
import torch
from minari.data_collector import EpisodeBuffer
from torch import nn

import dicefort

GAME = dicefort.make_game("fortify", board=nx.lollipop_graph(4, 3))
ENV_ID = "dicefort.envs:dicefort/Fortify-v0"
DATASET_ID = "dicefort/fortify/medium-v0"
OPPONENT, EPSILON = "heuristic", 0.2

# Minari asks for an author and a link to the code. Give yours before you publish a dataset.
warnings.filterwarnings("ignore", "`(author|author_email|code_permalink)` is set to None")


def record(episodes, seed):
    """Play the best response, with a random move now and then, for one episode in each env."""
    best, rng = dicefort.solve(GAME, against=OPPONENT), np.random.default_rng(seed)
    # Minari stores the env's arguments as JSON, so they are options and a spec, and no objects.
    arguments = {**GAME.options, "opponent": OPPONENT, "on_illegal": "raise"}
    envs = gymnasium.make_vec(ENV_ID, episodes, **arguments)
    observations, info = envs.reset(seed=seed)
    views, steps, lengths = [], [], np.zeros(episodes, int)
    while True:
        masks, q_values = info["action_mask"], best.q_values(envs.unwrapped.states)
        views.append((observations, masks, q_values))
        if lengths.all():
            break
        explores = rng.random((episodes, 1)) < EPSILON
        actions = np.where(explores, masks * rng.random(masks.shape), q_values).argmax(axis=1)
        observations, rewards, terminated, truncated, info = envs.step(actions)
        steps.append((actions, rewards, terminated, truncated))
        lengths[(lengths == 0) & (terminated | truncated)] = len(steps)

    observations, masks, q_values = map(np.array, zip(*views, strict=True))
    actions, rewards, terminated, truncated = map(np.array, zip(*steps, strict=True))
    buffers = [
        EpisodeBuffer(
            observations=observations[: end + 1, env],
            actions=actions[:end, env],
            rewards=rewards[:end, env],
            terminations=terminated[:end, env],
            truncations=truncated[:end, env],
            infos={"action_mask": masks[: end + 1, env], "q_values": q_values[: end + 1, env]},
        )
        for env, end in enumerate(lengths)
    ]
    env = gymnasium.make(ENV_ID, **arguments)
    minari.create_dataset_from_buffers(
        DATASET_ID,
        buffers,
        env=env,
        eval_env=env,
        algorithm_name=f"epsilon-greedy on Q*, with epsilon {EPSILON}",
        description=f"Fortify against `{OPPONENT}`, with the exact Q* of every observation.",
        ref_min_score=dicefort.solve(GAME, agent="random", against=OPPONENT).mean_reward,
        ref_max_score=best.mean_reward,
    )


def clone(dataset, seed, updates=2000):
    """Fit a policy to the dataset's actions, by cross-entropy over the legal ones."""
    episodes = list(dataset.iterate_episodes())
    observations = torch.tensor(np.concatenate([each.observations[:-1] for each in episodes]))
    masks = torch.tensor(np.concatenate([each.infos["action_mask"][:-1] for each in episodes]))
    actions = torch.tensor(np.concatenate([each.actions for each in episodes]))
    torch.manual_seed(seed)
    policy = nn.Sequential(
        nn.Linear(observations.shape[1], 128), nn.ReLU(), nn.Linear(128, masks.shape[1])
    )
    optimiser = torch.optim.Adam(policy.parameters(), 3e-3)
    for rows in torch.randint(len(actions), (updates, 256)):
        logits = policy(observations[rows]).masked_fill(masks[rows] == 0, -torch.inf)
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits, actions[rows]).backward()
        optimiser.step()
    return policy


def recorded_regret(dataset):
    """What the dataset's moves gave away in a mean episode, by their labels."""
    total = 0.0
    for episode in dataset.iterate_episodes():
        q_values = episode.infos["q_values"][:-1]
        total += (q_values.max(axis=1) - q_values[np.arange(len(episode)), episode.actions]).sum()
    return total / dataset.total_episodes


def play(env, agent, seed, episodes=500):
    """The agent's mean return in the env."""
    total = 0.0
    for episode in range(episodes):
        env.reset(seed=seed + episode)
        is_over = False
        while not is_over:
            _, reward, terminated, truncated, _ = env.step(agent.choose(env.unwrapped.game_state))
            total, is_over = total + reward, terminated or truncated
    return total / episodes


def train(episodes=1000, seed=0, folder=None):
    """The clone. The dataset is kept only if a `folder` is given for it."""
    with (
        tempfile.TemporaryDirectory() as temporary,
        mock.patch.dict(os.environ, MINARI_DATASETS_PATH=str(folder or temporary)),
    ):
        record(episodes, seed)
        dataset = minari.load_dataset(DATASET_ID)
        env = dataset.recover_environment()
        game = env.unwrapped.game
        agent = dicefort.TorchAgent(clone(dataset, seed), game)
        print(f"{dataset.total_steps} steps, with regret {recorded_regret(dataset):.3f} an episode")

    exact = dicefort.solve(game, agent=agent, against=OPPONENT).mean_reward
    regret = dicefort.solve(game, against=OPPONENT).mean_reward - exact
    print(f"The clone's regret is {regret:.3f}, and its expected return is {exact:.3f}")
    print(f"In the recovered env, its mean return is {play(env, agent, seed):.3f}")
    return agent


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", help="keep the dataset here, as in ~/.minari/datasets")
    print(dicefort.evaluate(train(folder=parser.parse_args().folder), GAME, against="random"))
