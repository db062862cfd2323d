"""TorchRL's PPO in self-play on the parallel env, with one network for all seats."""

import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

import dicefort

GAME = dicefort.make_game("fortify", num_players=3, board="grid3x3")
FRAMES_PER_BATCH, EPOCHS, MINIBATCHES = 512, 4, 2


def head(outputs, name):
    network = MLP(GAME.observation_size, outputs, num_cells=[128, 128])
    return TensorDictModule(network, [("player", "observation")], [("player", name)])


def train(steps=4096, seed=0):
    torch.manual_seed(seed)
    table = dicefort.make_parallel_env(GAME, layout="box", on_illegal="raise")
    env = PettingZooWrapper(table, seed=seed)
    logits, critic = head(GAME.num_actions, "logits"), head(1, "state_value")
    # Off-turn seats have one legal action, so their steps teach the critic alone.
    actor = ProbabilisticActor(
        logits,
        in_keys={"logits": ("player", "logits"), "mask": ("player", "action_mask")},
        out_keys=[env.action_key],
        distribution_class=MaskedCategorical,
        distribution_kwargs={"neg_inf": -1e9},
        return_log_prob=True,
    )
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.01, critic_coeff=0.5)
    ppo.set_keys(
        reward=env.reward_key,
        action=env.action_key,
        value=("player", "state_value"),
        done=("player", "done"),
        terminated=("player", "terminated"),
    )
    ppo.make_value_estimator(gamma=1.0, lmbda=0.8)
    optimizer = torch.optim.Adam(ppo.parameters(), 3e-3)
    collector = Collector(
        env,
        actor,
        frames_per_batch=FRAMES_PER_BATCH,
        total_frames=steps,
        auto_register_policy_transforms=False,
    )
    for rollout in collector:
        with torch.no_grad():
            ppo.value_estimator(rollout, params=ppo.critic_network_params)
        for _ in range(EPOCHS):
            for chosen in torch.randperm(FRAMES_PER_BATCH).chunk(MINIBATCHES):
                losses = ppo(rollout[chosen])
                loss = losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
    collector.shutdown()

    @torch.no_grad()
    def torchrl_ppo(observations, masks):
        scores = logits.module(torch.as_tensor(observations))
        return scores.masked_fill(torch.as_tensor(masks == 0), -torch.inf).argmax(1).numpy()

    return torchrl_ppo


if __name__ == "__main__":
    print(dicefort.evaluate(train(), GAME, against="random"))
