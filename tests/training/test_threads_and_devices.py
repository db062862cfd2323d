import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dicefort
from dicefort.agents import values
from dicefort.agents.networks.torch_networks import TorchNetwork
from dicefort.training import learner
from dicefort.training.in_memory import learning_recipe, make_learner


@pytest.mark.parametrize("algorithm", ["ppo", "maskable-ppo"])
def test_runs_in_two_threads_give_the_weights_of_runs_in_turn(tmp_path, algorithm):
    def weights(name, seed):
        recipe = {
            "game": "fortress",
            "algorithm": algorithm,
            "network": {"kind": "mlp", "hidden": [16], "activation": "tanh"},
            "ppo": {"games": 16, "rollout": 8, "minibatch": 32},
            "evaluation": {"games": 4, "prefer": "latest"},
        }
        run = dicefort.train(recipe, tmp_path / f"{name}{seed}", seed=seed, steps=768, quiet=True)
        return run.checkpoints()[-1][1].read_bytes()

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(weights, ["together"] * 2, [0, 1]))
    assert together == [weights("alone", 0), weights("alone", 1)]


@pytest.mark.parametrize(("game", "kind"), [("fortress", "mlp"), ("fortify-petersen", "walk")])
def test_a_device_like_mps_gets_one_thread_and_no_doubles(monkeypatch, game, kind):
    """There is no such device here, so the CPU is treated as one."""

    def trained():
        recipe = learning_recipe(game, "td", 64, 0, kind=kind, games=8, rollout=4)
        made = make_learner(recipe)
        assert len(list(made.updates())) == 2
        return made, dicefort.evaluate(made.agent(), games=20, luck=False).mean_reward

    def tensor(network, array, real=TorchNetwork.tensor):
        sent.append((network, array.dtype, threading.current_thread()))
        return real(network, array)

    def in_another_thread(work, game, states, *options):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(work, states).result()

    game, sent = dicefort.make_task(game).game, []
    usual, reward = trained()
    monkeypatch.setattr(learner, "_THREAD_SAFE_DEVICES", ())
    monkeypatch.setattr(TorchNetwork, "tensor", tensor)
    for module in values, dicefort.agents.networks.base:
        monkeypatch.setattr(module, "in_chunks", in_another_thread)
    made, same_reward = trained()
    on_device = {each[1:] for each in sent if each[0] is made.network}
    assert {thread for _, thread in on_device} == {threading.current_thread()}
    assert np.float64 not in [dtype for dtype, _ in on_device]
    assert same_reward == reward
    for name, array in usual.network.arrays().items():
        assert (made.network.arrays()[name] == array).all()
