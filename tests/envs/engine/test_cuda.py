"""The CUDA batch: simulated everywhere, compiled where numba-cuda is, run where a GPU is."""

import os
import subprocess
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import pytest
import torch

import dicefort
from helpers import devices
from helpers.paths import TESTS
from helpers.variants import make

HAS_NUMBA_CUDA = find_spec("numba_cuda") is not None
needs_gpu = pytest.mark.skipif(
    not (HAS_NUMBA_CUDA and torch.cuda.is_available()), reason="needs a GPU and the cuda extra"
)


def simulate(code):
    """The simulator must be chosen before Numba is imported, so it takes a process."""
    path = os.pathsep.join([str(TESTS), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1", "PYTHONPATH": path}
    program = f"from helpers.devices import *\nfrom helpers.examples import load_example\n{code}"
    ended = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    assert "RuntimeWarning" not in ended.stderr


def test_simulated_games_are_the_cpus_and_bad_input_is_refused():
    simulate(
        "check_same_games('fortress', 4, 24); check_same_games('fortify', 4, 24); check_refusals()"
    )


@pytest.mark.slow
def test_every_variant_is_the_same_in_the_simulator():
    simulate("for variant in GAMES: check_same_games(variant, 4, 24)")


@pytest.mark.slow
def test_simulated_threads_may_each_take_several_games():
    simulate(
        "import dicefort.envs.core.cuda_batch as module\n"
        "module._SCRATCH_WORDS = 2 * make('fortify').scratch_size\n"
        "check_same_games('fortify', 5, 24)"
    )


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
@pytest.mark.parametrize("device", ["cuda", "cuda:0", torch.device("cuda")])
def test_without_a_gpu_the_error_says_so(device):
    with pytest.raises(ValueError, match="needs an NVIDIA GPU"):
        make("fortress").batch(4, device=device)


def test_the_cpus_own_options_are_refused():
    with pytest.raises(ValueError, match="'cpu' alone"):
        make("fortress").batch(4, device="cuda", restart=False)


@pytest.mark.slow
@pytest.mark.skipif(not HAS_NUMBA_CUDA, reason="needs the cuda extra")
@pytest.mark.parametrize("name", ["fortress", "fortify"])
def test_the_kernels_compile_to_ptx_with_every_rule_inlined(name, monkeypatch):
    from numba import cuda

    from dicefort.envs.engine.cuda_kernels import cuda_kernels

    # Numba asks the current GPU what to compile called functions for.
    hopper = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: hopper)
    for function, signature in cuda_kernels(dicefort.make_game(name).rules):
        ptx, _ = cuda.compile_ptx(function, signature, cc=hopper.compute_capability)
        assert ".entry" in ptx
        assert "call.uni" not in ptx


@needs_gpu
@pytest.mark.parametrize("variant", devices.GAMES)
def test_a_gpus_games_are_the_cpus(variant):
    devices.check_same_games(variant, 1000, 120)


@needs_gpu
def test_a_gpu_refuses_bad_input():
    devices.check_refusals()


@needs_gpu
def test_steps_keep_their_order_on_a_busy_side_stream():
    game = make("fortify")
    cpu = game.batch(4096)
    with torch.cuda.stream(torch.cuda.Stream()):
        gpu = game.batch(4096, device="cuda")
        ballast = torch.rand((4096, 4096), device="cuda")
        for _ in range(20):
            ballast @ ballast
            gpu.step(gpu.random_actions() + 0)
            seen = gpu.observations + 0
            cpu.step(cpu.random_actions())
            devices.assert_same(seen, cpu.observations)


@needs_gpu
def test_a_step_copies_nothing_to_the_host():
    batch = make("fortress").batch(4096, device="cuda")
    batch.step(batch.random_actions())
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        batch.step(batch.random_actions())
        torch.cuda.synchronize()
    names = [event.name for event in profile.events()]
    assert any("advance_games" in name for name in names)
    assert not any("DtoH" in name for name in names)
