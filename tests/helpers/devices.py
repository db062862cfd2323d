"""Checks of a CUDA batch against the CPU's. They run on a GPU, and in Numba's simulator."""

import copy
import warnings

import numpy as np
import pytest
import torch

import dicefort
from helpers.variants import VARIANTS, make

# More than 64 nodes, so that sets of nodes take several words.
LARGE_BOARD = "ladder-70"


def game_named(variant):
    if variant != LARGE_BOARD:
        return make(variant)
    import networkx

    return dicefort.make_game("fortify", board=networkx.circular_ladder_graph(35))


GAMES = [*VARIANTS, LARGE_BOARD]


def assert_same(tensor, array):
    on_host = tensor.cpu().numpy()
    assert (on_host.dtype, on_host.shape) == (array.dtype, array.shape)
    assert on_host.tobytes() == array.tobytes()


def check_same_games(variant, size, steps):
    """Random play with some forfeits, under a turn limit that some games reach."""
    game = game_named(variant)
    options = {"seed": 5, "max_turns": steps // 3, "on_illegal": "forfeit"}
    cpu, gpu = game.batch(size, **options), game.batch(size, device="cuda", **options)
    seats, endings = np.arange(size) % game.num_players, np.zeros(2, int)
    for step in range(steps):
        if step == steps // 2:
            gpu = copy.deepcopy(gpu)
        actions, tensor = cpu.random_actions(), gpu.random_actions()
        assert_same(tensor, actions)
        if step % 2:
            tensor[0] = actions[0] = int(cpu.masks[0].argmin())
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*forfeits")
            results, tensors = cpu.step(actions), gpu.step(tensor)
        for tensor, array in zip(tensors, results, strict=True):
            assert tensor.device == gpu.device
            assert_same(tensor, array)
        for name in ("observations", "masks", "to_move", "turns", "forfeits"):
            assert_same(getattr(gpu, name), getattr(cpu, name))
        assert np.array_equal(gpu.states, cpu.states)
        if (ended := results[1] | results[2]).any():
            for viewers in (1, seats, seats[ended]):
                assert_same(gpu.final_observations(viewers), cpu.final_observations(viewers))
        endings += [results[1].sum(), results[2].sum()]
    assert endings.all(), "both endings must have been compared"
    assert (gpu.state(1), gpu.dice_key(1)) == (cpu.state(1), cpu.dice_key(1))


def check_refusals():
    game = make("fortress")
    cpu, gpu = game.batch(3), game.batch(3, device="cuda")
    legal = gpu.random_actions()
    masked = torch.as_tensor(cpu.masks.argmin(axis=1), device=gpu.device)
    for actions, cause in [
        (masked, "game 0: action .* is illegal"),
        (legal + game.num_actions, "outside the action space"),
        (legal - 2**40, "outside the action space"),
        (legal.float(), "must be integers"),
        (legal.bool(), "must be integers"),
        (legal[:2], r"shape \(3,\)"),
        (legal[:, None], r"shape \(3,\)"),
        ([0.5, 1, 2], "must be integers"),
    ]:
        with pytest.raises(ValueError, match=cause):
            gpu.step(actions)
    # Nothing has moved, and an agent's answer is taken from the host.
    answer = dicefort.load_agent("random", game).act(gpu)
    gpu.step(answer), cpu.step(answer)
    gpu.step(torch.as_tensor(answer := cpu.random_actions(), device=gpu.device).int())
    cpu.step(answer)
    assert_same(gpu.observations, cpu.observations)

    ended = game.batch(3, device="cuda")
    ended.max_turns = 1
    assert ended.step(ended.random_actions())[2].all()
    for seats in (2, torch.tensor([0, 1, 2]), [0, -1, 0]):
        with pytest.raises(ValueError, match="seat"):
            ended.final_observations(seats)
