"""Running Numba's CUDA kernels on torch's memory and stream, or in Numba's simulator."""

import functools
import re
import sys
import warnings
from typing import Any

import numba
import numpy as np
import torch
from numba import cuda

from dicefort.envs.checks import import_extra
from dicefort.envs.engine.cuda_kernels import CudaKernel

_BLOCK = 128


@functools.cache
def _compiled(kernel: CudaKernel) -> Any:
    """With a signature given, a launch does not inspect the types of its arguments."""
    return cuda.jit(numba.void(*kernel.signature))(kernel.function)


@functools.cache
def _announce_compilation() -> None:
    print("dicefort: compiling game code for the GPU", file=sys.stderr)


class CudaDevice:
    """Torch's current GPU. With NUMBA_ENABLE_CUDASIM=1 it is simulated, on CPU tensors."""

    def __init__(self, name: str) -> None:
        self.is_simulated = bool(numba.config.ENABLE_CUDASIM)
        self.device = torch.device("cpu") if self.is_simulated else _real_device(name)
        self._launchers: dict[tuple[Any, int, int], Any] = {}

    def threads_for(self, items: int, most: int) -> int:
        """How many threads a launch for `items` starts, if it is to start about `most` at most."""
        blocks, block = _grid(min(items, max(most, 1)))
        return blocks * block

    def view(self, tensor: torch.Tensor) -> Any:
        """The tensor's memory as a kernel's argument. It keeps the tensor alive."""
        return tensor.numpy() if self.is_simulated else cuda.as_cuda_array(tensor, sync=False)

    def host_flag(self) -> Any:
        """One word of the host's memory that kernels can write to, with nothing copied."""
        return np.zeros(1, np.int64) if self.is_simulated else cuda.mapped_array(1, np.int64)

    def launch(self, kernel: CudaKernel, threads: int, *arguments: Any) -> None:
        if self.is_simulated:
            with warnings.catch_warnings():  # Hashes overflow by design; NumPy's scalars warn.
                warnings.filterwarnings("ignore", "overflow encountered", RuntimeWarning)
                _compiled(kernel)[_grid(threads)](*arguments)
            return
        stream = torch.cuda.current_stream(self.device).cuda_stream
        key = (kernel.function, threads, stream)
        if key not in self._launchers:
            _announce_compilation()
            with warnings.catch_warnings():  # The batch's size is the caller's choice.
                warnings.filterwarnings("ignore", ".*Grid size")
                settings = (*_grid(threads), cuda.external_stream(stream))
                self._launchers[key] = _compiled(kernel)[settings]
        self._launchers[key](*arguments)

    def wait(self) -> None:
        """Return when all that is queued on torch's current stream has run."""
        if not self.is_simulated:
            queued = torch.cuda.Event()
            queued.record(torch.cuda.current_stream(self.device))
            queued.synchronize()


def _grid(threads: int) -> tuple[int, int]:
    return -(-threads // _BLOCK), min(threads, _BLOCK)


def _real_device(name: str) -> torch.device:
    if not torch.cuda.is_available():
        raise ValueError(f"device {name!r} needs an NVIDIA GPU, and torch finds none")
    import_extra("numba_cuda", "cuda")
    current = torch.cuda.current_device()
    # Numba binds each thread to one GPU: the one that is current when it first needs one.
    if (index := re.search(r"\d+$", name)) and int(index[0]) != current:
        raise ValueError(f"a batch runs on the current GPU: call torch.cuda.set_device({index[0]})")
    return torch.device("cuda", current)
