"""A CUDA batch's jobs: its kernels, bound to its tensors, queued on torch's current stream."""

import functools

import torch
from torch import Tensor

from dicefort.envs.engine.batch_rules import STEP, BatchArrays
from dicefort.envs.engine.cuda_device import CudaDevice, compiled
from dicefort.envs.engine.cuda_kernels import cuda_kernels, shared_scratch_size
from dicefort.envs.engine.rules import ACTIONS, Rules

# On large boards there are fewer threads than games, so that their scratch fits in this.
_SCRATCH_WORDS = 1 << 26


class CudaJobs:
    def __init__(
        self, rules: Rules, scratch_size: int, max_turns: int, gpu: CudaDevice, **tensors: Tensor
    ) -> None:
        """`tensors` are the fields of `BatchArrays`."""
        config = tuple(tensors["config"].tolist())
        self._gpu, self._size, self._max_turns = gpu, len(tensors["actions"]), max_turns
        self._num_actions = config[ACTIONS]
        self._kernels = kernels = cuda_kernels(rules, config, scratch_size)
        self._arrays = BatchArrays(**{name: gpu.view(each) for name, each in tensors.items()})
        shared = max(shared_scratch_size(scratch_size), 1)
        self._threads = gpu.threads_for(self._size, _SCRATCH_WORDS // shared)
        self._scratch = gpu.view(self._zeros(shared, self._threads).T)
        self._brake = self._zeros(1)
        self._alarm = gpu.host_flag()
        for kernel in kernels.pick, kernels.check, kernels.advance:
            compiled(kernel)  # Not in the middle of a recording.
        self._first_pick = gpu.record(functools.partial(self._queue_pick, 0))
        self._check_and_step = gpu.record(self._queue_check_and_step)

    def pick(self, attempt: int) -> None:
        if attempt:
            self._queue_pick(attempt)
        else:
            self._first_pick()

    def step_if_legal(self) -> None:
        """The step is queued before the check's verdict is in, which keeps the GPU busy."""
        self._alarm[0] = 0
        self._check_and_step()

    def advance(self, job: int) -> None:
        """Begin or step, whatever the actions are."""
        self._brake.zero_()
        self._queue_advance(job)

    def observe_endings(self, seats: Tensor, out: Tensor) -> None:
        arrays, gpu = self._arrays, self._gpu
        arguments = (arrays.config, arrays.final_states, gpu.view(seats), gpu.view(out))
        self._alarm[0] = 0
        gpu.launch(self._kernels.observe, self._size, *arguments, self._alarm)
        gpu.mark()

    def was_refused(self) -> bool:
        """Wait to hear if `step_if_legal` met a bad action, or `observe_endings` a bad seat."""
        self._gpu.wait_for_mark()
        return bool(self._alarm[0])

    def _queue_pick(self, attempt: int) -> None:
        arrays = self._arrays
        arguments = (arrays.config, arrays.states, arrays.clocks, attempt, arrays.actions)
        self._gpu.launch(self._kernels.pick, self._size, *arguments)

    def _queue_check_and_step(self) -> None:
        arrays, gpu = self._arrays, self._gpu
        arguments = (arrays.config, arrays.states, self._num_actions, arrays.actions)
        self._brake.zero_()
        gpu.launch(self._kernels.check, self._size, *arguments, gpu.view(self._brake), self._alarm)
        gpu.mark()
        self._queue_advance(STEP)

    def _queue_advance(self, job: int) -> None:
        arguments = (job, self._max_turns, self._arrays, self._scratch, self._gpu.view(self._brake))
        self._gpu.launch(self._kernels.advance, self._threads, *arguments)

    def _zeros(self, *shape: int) -> Tensor:
        return torch.zeros(shape, dtype=torch.int64, device=self._gpu.device)
