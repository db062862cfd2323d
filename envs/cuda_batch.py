"""A batch whose games live on a GPU, and which takes and gives torch tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from dicefort.envs.arrays import Ints
from dicefort.envs.batch_base import BatchBase, integers
from dicefort.envs.engine.batch_rules import BEGIN, STEP
from dicefort.envs.engine.cuda_device import CudaDevice
from dicefort.envs.engine.cuda_jobs import CudaJobs
from dicefort.envs.engine.stepping import CLOCK_SIZE, TURNS

if TYPE_CHECKING:
    from dicefort.envs.game import Game


class CudaBatch(BatchBase[CudaJobs]):
    """The same games as `Batch`, bit for bit. All work is queued on torch's current stream.

    `observations`, `masks` and `to_move` are overwritten by the next step. Tables are stored
    column by column, so they are not `is_contiguous()`. A batch belongs to one thread at a time.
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
        self._jobs = self._new_jobs()
        self._jobs.advance(BEGIN)

    def _new_jobs(self) -> CudaJobs:
        return CudaJobs(
            self.game.rules,
            self.game.scratch_size,
            self.max_turns,
            CudaDevice(str(self.device)),
            config=torch.from_numpy(self.game.config).to(self.device),
            states=self._states,
            final_states=self._final_states,
            clocks=self._clocks,
            observations=self.observations,
            masks=self.masks,
            to_move=self.to_move,
            rows=torch.arange(self.size, device=self.device),
            actions=self._actions,
            rewards=self._rewards,
            terminated=self._endings[:, 0],
            truncated=self._endings[:, 1],
        )

    @property
    def states(self) -> Ints:
        """A copy on the host, for agents, which judge positions there."""
        return _on_host(self._states)

    @property
    def turns(self) -> Tensor:
        """The turns taken in each game's current episode."""
        return self._clocks[:, TURNS].clone()

    def step(self, actions: Tensor | ArrayLike) -> tuple[Tensor, Tensor, Tensor]:
        """Play one action in every game; return new tensors: rewards, terminated, truncated."""
        self._actions.copy_(self._integers("actions", actions, self.size))
        self._jobs.step_if_legal()
        results = self._results()
        if self._jobs.was_refused():
            rows = self._refuse(np.arange(self.size), self.states, _on_host(self._actions))
            self.forfeits[torch.from_numpy(rows).to(self.device)] += 1
            self._jobs.advance(STEP)
            results = self._results()
        self._random_attempts = 0
        return results

    def random_actions(self) -> Tensor:
        """A uniformly chosen legal action for each game. The dice are not disturbed."""
        self._jobs.pick(self._random_attempts)
        self._random_attempts += 1
        return self._actions.clone()

    def final_observations(self, seats: Tensor | ArrayLike) -> Tensor:
        """As `Batch.final_observations`. A seat for each ended game makes torch count those."""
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
        self._jobs.observe_endings(viewers, observations)
        if self._jobs.was_refused():
            raise ValueError(f"each state needs one seat from 0 to {self.game.num_players - 1}")
        return observations.mul_(has_ended[:, None])

    def _state_and_clock(self, row: int) -> tuple[Ints, Ints]:
        return _on_host(self._states[row]), _on_host(self._clocks[row])

    def _results(self) -> tuple[Tensor, Tensor, Tensor]:
        terminated, truncated = self._endings.clone().unbind(1)
        return self._rewards.clone(), terminated, truncated

    def _integers(self, what: str, values: Tensor | ArrayLike, count: int) -> Tensor:
        if not isinstance(values, Tensor):
            return torch.from_numpy(integers(what, values, count))
        if values.is_floating_point() or values.is_complex() or values.dtype == torch.bool:
            raise ValueError(f"{what} must be integers, not {values.dtype}")
        if values.shape != (count,):
            raise ValueError(f"{what} must have shape ({count},), not {tuple(values.shape)}")
        return values

    def _column(self) -> Tensor:
        return torch.zeros(self.size, dtype=torch.int64, device=self.device)

    def _table(self, width: int, dtype: torch.dtype = torch.int64) -> Tensor:
        return torch.zeros((width, self.size), dtype=dtype, device=self.device).T


def _on_host(tensor: Tensor) -> Ints:
    return np.array(tensor.cpu().numpy(), order="C")
