"""Tianshou's DQN, which obeys masks, in self-play on the AEC env."""

import logging

import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import dicefort

GAME = dicefort.make_game("fortify", num_players=3, board="grid3x3")
NUM_ENVS, MAX_TURNS = 32, 24

# Tianshou's statistics warn at every collection that a reward has one entry for each seat.
logging.getLogger("tianshou.data.stats").setLevel(logging.ERROR)


def make_env():
    return PettingZooEnv(dicefort.make_aec_env(GAME, max_turns=MAX_TURNS, on_illegal="raise"))


def train(steps=10_000, seed=0):
    np.random.seed(seed)
    torch.manual_seed(seed)
    env = make_env()
    network = Net(
        state_shape=GAME.observation_size, action_shape=GAME.num_actions, hidden_sizes=[128, 128]
    )
    policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.3)
    # Tianshou bootstraps from whoever moves n steps later, often a rival, so look to the end.
    dqn = DQN(
        policy=policy,
        optim=AdamOptimizerFactory(lr=1e-3),
        gamma=0.9,
        n_step_return_horizon=GAME.num_players + MAX_TURNS,
    )
    self_play = MultiAgentOffPolicyAlgorithm(algorithms=[dqn] * GAME.num_players, env=env)
    envs = DummyVectorEnv([make_env] * NUM_ENVS)
    envs.seed(seed)
    buffer = VectorReplayBuffer(steps, NUM_ENVS)
    self_play.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(self_play, envs, buffer, exploration_noise=True),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=32 * NUM_ENVS,
            update_step_num_gradient_steps_per_sample=0.01,
            batch_size=512,
            multi_agent_return_reduction=lambda returns: returns[:, 0],
            show_progress=False,
            verbose=False,
        )
    )

    def tianshou_dqn(observations, masks):
        return policy(Batch(obs=Batch(obs=observations, mask=masks), info=None)).act

    return tianshou_dqn


if __name__ == "__main__":
    print(dicefort.evaluate(train(), GAME, against="random"))
