"""RLlib's PPO in self-play on the AEC env's `rllib` layout, with no Ray cluster.

Starting Ray contacts cloud metadata addresses, so the EnvRunner and the Learner run right here.
"""

import os

os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # Ray reads this as it is imported.

import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule

import dicefort

GAME = dicefort.make_game("fortify", num_players=3, board="grid3x3")
STEPS_PER_UPDATE = 1024


class Table(PettingZooEnv):
    def __init__(self, config=None):
        super().__init__(dicefort.make_aec_env(GAME, layout="rllib", on_illegal="raise"))


def train(steps=6_000, seed=0):
    module = RLModuleSpec(ActionMaskingTorchRLModule, model_config={"fcnet_hiddens": [128, 128]})
    config = (
        PPOConfig()
        .environment(Table, disable_env_checking=True)  # The check ignores masks.
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=module)
        .training(lr=3e-3, gamma=1.0, lambda_=0.8, entropy_coeff=0.01, use_kl_loss=False)
        .debugging(seed=seed)
    )
    runner = MultiAgentEnvRunner(config)
    learner = config.build_learner(spaces=runner.get_spaces())
    for sampled in range(0, steps, STEPS_PER_UPDATE):
        runner.module.set_state(learner.module.get_state(inference_only=True))
        learner.update(
            episodes=runner.sample(num_timesteps=STEPS_PER_UPDATE),
            timesteps={"num_env_steps_sampled_lifetime": sampled},
            num_epochs=4,
            minibatch_size=256,
            shuffle_batch_per_epoch=True,
        )
    runner.stop()

    def rllib_ppo(observations, masks):
        view = {
            "observations": torch.as_tensor(observations),
            "action_mask": torch.as_tensor(masks),
        }
        output = learner.module["shared"].forward_inference({"obs": view})
        return output["action_dist_inputs"].argmax(1).numpy()

    return rllib_ppo


if __name__ == "__main__":
    print(dicefort.evaluate(train(), GAME, against="random"))
