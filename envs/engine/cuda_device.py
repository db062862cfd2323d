"""Running Numba's CUDA kernels on torch's memory and stream, or in Numba's simulator."""

import functools
import re
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from numba import cuda

from dicefort.envs.engine.cuda_kernels import CudaKernel
from dicefort.support.checks import import_extra
from dicefort.support.errors import InputError

_BLOCK = 128


@functools.cache
def _compiled(kernel: CudaKernel) -> Any:
    """With a signature given, a launch does not inspect the types of its arguments."""
    if not numba.config.ENABLE_CUDASIM:
        _announce_compilation()
    return cuda.jit(numba.void(*kernel.signature))(kernel.function)


@functools.cache
def _announce_compilation() -> None:
    print("dicefort: compiling game code for the GPU", file=sys.stderr)


class CudaDevice:
    """Torch's current GPU. With NUMBA_ENABLE_CUDASIM=1 it is simulated, on CPU tensors."""

    def __init__(self, name: str) -> None:
        self.is_simulated = bool(numba.config.ENABLE_CUDASIM)
        self.device = torch.device("cpu") if self.is_simulated else _real_device(name)
        self._mark = None if self.is_simulated else torch.cuda.Event()

    def threads_for(self, items: int, most: int) -> int:
        """How many threads a launch for `items` starts: up to `most`, rounded up to blocks."""
        blocks, block = _grid(min(items, max(most, 1)))
        return blocks * block

    def view(self, tensor: torch.Tensor) -> Any:
        """The tensor's memory as a kernel's argument. It keeps the tensor alive."""
        return tensor.numpy() if self.is_simulated else cuda.as_cuda_array(tensor, sync=False)

    def host_flag(self) -> Any:
        """One word of the host's memory that kernels can write to, with nothing copied."""
        return np.zeros(1, np.int64) if self.is_simulated else cuda.mapped_array(1, np.int64)

    def launch(self, kernel: CudaKernel, threads: int, *arguments: Any) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Grid size")  # The caller chose the batch's size.
            if self.is_simulated:  # Hashes overflow by design, and NumPy's scalars warn.
                warnings.filterwarnings("ignore", "overflow encountered", RuntimeWarning)
                _compiled(kernel)[_grid(threads)](*arguments)
            else:
                stream = cuda.external_stream(torch.cuda.current_stream(self.device).cuda_stream)
                _compiled(kernel)[(*_grid(threads), stream)](*arguments)

    def record(self, queue_work: Callable[[], None]) -> Callable[[], None]:
        """The same work as a CUDA graph: launching from Python takes longer than a kernel runs.

        The work is also done once here, which compiles and loads its kernels.
        """
        queue_work()
        if self.is_simulated:
            return queue_work
        graph = torch.cuda.CUDAGraph()
        # Freeing memory waits for the device, which would spoil the recording.
        with torch.cuda.stream(torch.cuda.Stream(self.device)), cuda.defer_cleanup():
            graph.capture_begin(capture_error_mode="relaxed")  # Leaves other threads free.
            try:
                queue_work()
            finally:
                graph.capture_end()
        return graph.replay

    def mark(self) -> None:
        """Record an event on torch's current stream."""
        if self._mark is not None:
            self._mark.record()

    def wait_for_mark(self) -> None:
        if self._mark is not None:
            self._mark.synchronize()


def _grid(threads: int) -> tuple[int, int]:
    return -(-threads // _BLOCK), min(threads, _BLOCK)


def _real_device(name: str) -> torch.device:
    if not torch.cuda.is_available():
        raise InputError(f"device {name!r} needs an NVIDIA GPU, and torch finds none")
    import_extra("numba_cuda", "cuda")
    current = torch.cuda.current_device()
    # Numba binds each thread to one GPU: the one that is current when it first needs one.
    if (index := re.search(r"\d+$", name)) and int(index[0]) != current:
        raise InputError(f"a batch runs on the current GPU: call torch.cuda.set_device({index[0]})")
    return torch.device("cuda", current)
