"""A batch whose games live on a GPU, and which takes and gives torch tensors."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from dicefort.envs.core.batch_base import BatchBase, integers
from dicefort.envs.engine.batch_rules import BEGIN, STEP, BatchArrays
from dicefort.envs.engine.cuda_device import CudaDevice
from dicefort.envs.engine.cuda_kernels import cuda_kernels
from dicefort.envs.engine.stepping import CLOCK_SIZE, TURNS
from dicefort.support.arrays import Ints
from dicefort.support.errors import InputError

if TYPE_CHECKING:
    from dicefort.envs.core.game import Game

# On large boards there are fewer threads than games, so that their scratch fits in this.
_SCRATCH_WORDS = 1 << 26
_CONNECTIONS = {
    "_gpu",
    "_kernels",
    "_arrays",
    "_scratch",
    "_bad_input",
    "_check",
    "_first_pick",
    "_step",
}


class CudaBatch(BatchBase):
    """A batch on a GPU, which takes and gives torch tensors. `Game.batch` makes one.

    It plays the same games as `Batch`, bit for bit, and queues its work on torch's current stream.
    `observations`, `masks` and `to_move` have the same shapes as there, and the next step
    overwrites them. They are stored column by column, so they are not `is_contiguous()`. A batch
    belongs to one thread at a time.
    """

    def __init__(
        self,
        game: Game,
        size: int,
        seed: int | None,
        max_turns: int | None,
        on_illegal: str,
        streams: ArrayLike | None,
        device: str,
    ) -> None:
        super().__init__(game, size, max_turns, on_illegal)
        clocks = self._new_clocks(seed, streams)
        self.device = CudaDevice(device).device

        self.observations = self._table(game.observation_size, torch.float32)
        self.masks = self._table(game.num_actions, torch.int8)
        self.to_move = self._column()
        self.forfeits = self._column()
        """How many illegal actions each game has been given since the batch was made."""
        self._states = self._table(game.state_size)
        self._final_states = self._table(game.state_size)
        self._clocks = self._table(CLOCK_SIZE).copy_(torch.from_numpy(clocks))
        self._actions = self._column()
        self._rewards = self._table(game.num_players, torch.float32)
        self._endings = self._table(2, torch.bool)  # Terminated, truncated.
        self._skip_step = self._actions.new_zeros(1)
        self._connect()
        self._queue_advance(BEGIN)

    def _connect(self) -> None:
        """Give the kernels their views of the tensors, and record the usual launches."""
        game = self.game
        self._gpu = gpu = CudaDevice(str(self.device))
        self._kernels = cuda_kernels(game.rules)
        self._threads = gpu.threads_for(self.size, _SCRATCH_WORDS // max(game.scratch_size, 1))
        self._arrays = BatchArrays(
            config=gpu.view(torch.from_numpy(game.config).to(self.device)),
            states=gpu.view(self._states),
            final_states=gpu.view(self._final_states),
            clocks=gpu.view(self._clocks),
            observations=gpu.view(self.observations),
            masks=gpu.view(self.masks),
            to_move=gpu.view(self.to_move),
            rows=gpu.view(torch.arange(self.size, device=self.device)),
            actions=gpu.view(self._actions),
            rewards=gpu.view(self._rewards),
            terminated=gpu.view(self._endings[:, 0]),
            truncated=gpu.view(self._endings[:, 1]),
        )
        scratch = self._actions.new_zeros((max(game.scratch_size, 1), self._threads))
        self._scratch = gpu.view(scratch.T)
        self._bad_input = gpu.host_flag()
        self._check = gpu.record(self._queue_check)
        self._first_pick = gpu.record(functools.partial(self._queue_pick, 0))
        self._skip_step.fill_(1)  # So that recording the step does not advance the games.
        self._step = gpu.record(functools.partial(self._queue_advance, STEP))
        self._recorded_max_turns = self.max_turns
        self._skip_step.zero_()
        gpu.mark()
        gpu.wait_for_mark()  # That check may still set the flag for illegal actions.

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _CONNECTIONS}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._connect()

    @property
    def states(self) -> Ints:
        """Each game's state row, copied to the host as a NumPy array."""
        return self.game.seal(_on_host(self._states))

    def states_at(self, rows: Ints) -> Ints:
        """Return the state rows of the games at the indices `rows`, as a NumPy array."""
        return self.states[rows]

    @property
    def turns(self) -> Tensor:
        """The turns taken in each game's current episode."""
        return self._clocks[:, TURNS].clone()

    def step(self, actions: Tensor | ArrayLike) -> tuple[Tensor, Tensor, Tensor]:
        """Play `actions`, one for each game, and return `(rewards, terminated, truncated)`.

        They are new tensors. `rewards` has shape (size, num_players), and the others (size,).
        """
        if self.max_turns != self._recorded_max_turns:
            self._connect()  # A recorded launch keeps its arguments.
        self._actions.copy_(self._integers("actions", actions, self.size))
        self._bad_input[0] = 0
        self._check()
        self._gpu.mark()
        # Queued before the check ends, to keep the GPU busy. A bad action cancels the step.
        results = self._step_and_copy()
        self._gpu.wait_for_mark()
        if self._bad_input[0]:
            rows = self._refuse(np.arange(self.size), self.states, _on_host(self._actions))
            self.forfeits[torch.from_numpy(rows).to(self.device)] += 1
            self._skip_step.zero_()
            results = self._step_and_copy()
        self._random_attempts = 0
        return results

    def random_actions(self) -> Tensor:
        """Return a uniformly random legal action for each game, without disturbing the dice."""
        if self._random_attempts:
            self._queue_pick(self._random_attempts)
        else:
            self._first_pick()
        self._random_attempts += 1
        return self._actions.clone()

    def final_observations(self, seats: Tensor | ArrayLike) -> Tensor:
        """Return how `seats` saw the endings of the last step, as `Batch.final_observations` does.

        Giving one seat for each ended game is slower, since torch must then count those games.
        """
        has_ended = self._endings.any(1)
        viewers = self._column()
        if np.ndim(seats) == 0:
            viewers.fill_(self.game.check_seat(torch.as_tensor(seats).item()))
        elif np.shape(seats) == (self.size,):
            viewers.copy_(self._integers("seats", seats, self.size)).mul_(has_ended)
        else:
            given = self._integers("seats", seats, int(has_ended.sum()))
            viewers[has_ended] = given.to(self.device, torch.int64)
            return self.final_observations(viewers)[has_ended]
        observations = torch.empty_like(self.observations)
        arrays, gpu = self._arrays, self._gpu
        arguments = (arrays.final_states, gpu.view(viewers), gpu.view(observations))
        self._bad_input[0] = 0
        gpu.launch(self._kernels.observe, self.size, arrays.config, *arguments, self._bad_input)
        gpu.mark()
        gpu.wait_for_mark()
        if self._bad_input[0]:
            raise InputError(f"each state needs one seat from 0 to {self.game.num_players - 1}")
        return observations.mul_(has_ended[:, None])

    def _state_and_clock(self, row: int) -> tuple[Ints, Ints]:
        return self.game.seal(_on_host(self._states[row])), _on_host(self._clocks[row])

    def _step_and_copy(self) -> tuple[Tensor, Tensor, Tensor]:
        self._step()
        terminated, truncated = self._endings.clone().unbind(1)
        return self._rewards.clone(), terminated, truncated

    def _queue_pick(self, attempt: int) -> None:
        arrays = self._arrays
        arguments = (arrays.config, arrays.states, arrays.clocks, attempt, arrays.actions)
        self._gpu.launch(self._kernels.pick, self.size, *arguments)

    def _queue_check(self) -> None:
        arrays, gpu = self._arrays, self._gpu
        arguments = (arrays.config, arrays.states, self.game.num_actions, arrays.actions)
        self._skip_step.zero_()
        gpu.launch(
            self._kernels.check, self.size, *arguments, gpu.view(self._skip_step), self._bad_input
        )

    def _queue_advance(self, job: int) -> None:
        arguments = (
            job,
            self.max_turns,
            self._arrays,
            self._scratch,
            self._gpu.view(self._skip_step),
        )
        self._gpu.launch(self._kernels.advance, self._threads, *arguments)

    def _integers(self, what: str, values: Tensor | ArrayLike, count: int) -> Tensor:
        if not isinstance(values, Tensor):
            return torch.from_numpy(integers(what, values, count))
        if values.is_floating_point() or values.is_complex() or values.dtype == torch.bool:
            raise InputError(f"{what} must be integers, not {values.dtype}")
        if values.shape != (count,):
            raise InputError(f"{what} must have shape ({count},), not {tuple(values.shape)}")
        return values

    def _column(self) -> Tensor:
        return torch.zeros(self.size, dtype=torch.int64, device=self.device)

    def _table(self, width: int, dtype: torch.dtype = torch.int64) -> Tensor:
        return torch.zeros((width, self.size), dtype=dtype, device=self.device).T


def _on_host(tensor: Tensor) -> Ints:
    return np.array(tensor.cpu().numpy(), order="C")
