"""PPO's steps a second beside its peers', all with the same network and settings."""

import time
from dataclasses import replace
from unittest import mock

from batches import busy_processes
from peers import pgx
from timing import Runner, Settings, print_ratios, print_table, race, rate, runner

import dicefort

GAMES, ROLLOUT, MINIBATCH, HIDDEN = 2048, 8, 2048, [128, 128]
_UPDATES_A_REPEAT = 20


def our_ppo(name: str, threads: int) -> Runner:
    from dicefort.training.in_memory import make_learner
    from dicefort.training.loading import load_recipe

    settings = {"games": GAMES, "rollout": ROLLOUT, "minibatch": MINIBATCH, "epochs": 1}
    recipe = {
        "game": name,
        "steps": 10**12,
        "threads": threads,
        "network": {"kind": "mlp", "hidden": HIDDEN},
        "ppo": settings | {"learning_rate": 1e-3},
    }
    return runner(make_learner(load_recipe(recipe)).updates().__next__, GAMES * ROLLOUT)


def stock_ppo() -> Runner:
    """It plays against `random`, and has a trunk each for the policy and the value."""
    import torch
    from sb3_contrib import MaskablePPO

    env = dicefort.make_sb3_vec_env("fortress", GAMES, seed=0)
    network = {"net_arch": HIDDEN, "activation_fn": torch.nn.ReLU}
    model = MaskablePPO(
        "MlpPolicy", env, n_steps=ROLLOUT, batch_size=MINIBATCH, n_epochs=1, policy_kwargs=network
    )
    return runner(lambda: model.learn(GAMES * ROLLOUT, reset_num_timesteps=False), GAMES * ROLLOUT)


def share_in_layers(run: Runner) -> float:
    """Of one thread's time: in the kernels that multiply by the weights, forwards and back."""
    from dicefort.agents.networks import layers

    spent = []

    def timed(kernel):
        def call(*arguments):
            began = time.perf_counter()
            kernel(*arguments)
            spent.append(time.perf_counter() - began)

        return call

    with mock.patch.multiple(
        layers, forward=timed(layers.forward), backward=timed(layers.backward)
    ):
        seconds = _UPDATES_A_REPEAT * GAMES * ROLLOUT / run(_UPDATES_A_REPEAT)
    return sum(spent) / seconds


def against_peers(settings: Settings) -> None:
    settings = replace(settings, steps=min(settings.steps, _UPDATES_A_REPEAT))
    fortress, fortify, alone = our_ppo("fortress", 2), our_ppo("fortify", 2), our_ppo("fortress", 1)
    with pgx(settings.peers, "cpu") as peer:
        *ours, theirs = race(settings, fortress, fortify, peer("ppo:connect_four", GAMES))
        mine, stock = race(replace(settings, steps=3), fortress, stock_ppo())
        jitted = "Jitted PPO on Pgx `connect_four`"
        print_ratios(
            [
                ("PPO, Fortress", ours[0], jitted, theirs),
                ("PPO, Fortify", ours[1], jitted, theirs),
                ("PPO, Fortress", mine, "MaskablePPO on our `VecEnv`", stock),
            ]
        )
    rows = []
    for others in (0, 1, 2):
        with busy_processes(others):
            one, two = race(replace(settings, repeats=min(settings.repeats, 3)), alone, fortress)
        rows.append([str(others), rate(one), rate(two), f"{two / one:.2f}x"])
    print()
    print_table(["Other busy processes", "1 thread", "2 threads", "Gain"], rows)
    print(
        "\nMatrix products, with the rest of the forward and backward passes, "
        f"take {share_in_layers(alone):.0%} of one thread's time."
    )
