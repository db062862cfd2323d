"""An agent with memory."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from dicefort.agents.base import Agent
from dicefort.agents.external import has_memory
from dicefort.envs.core.batch import Batch
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import AgentError
from dicefort.envs.core.registry import as_game
from dicefort.support.arrays import Floats, Ints, Masks
from dicefort.support.checks import whole_number

Step = Callable[[Floats, Masks, Floats], tuple[ArrayLike, ArrayLike]]


class RecurrentAgent(Agent):
    """An agent with memory, which plays your function `step` in `game`, a `Game` or a name.

    `step(observations, masks, memory)` gets NumPy arrays with a row for each decision, and returns
    `(actions, memory)`. The memory is float32, of shape (decisions, `memory_size`). Each seat of
    each game has its own row, which is zero when the game begins. `seed` starts the generator
    `rng`, from which `step` may draw.

    It plays in batches, environments and matches, but cannot answer a single position.
    """

    reads_batch = True

    def __init__(
        self, step: Step, game: Game | str, memory_size: int, seed: int | None = None
    ) -> None:
        super().__init__(as_game(game), seed)
        self.step, self.memory_size = step, whole_number("memory_size", memory_size, 1)

    def actions(self, states: Ints) -> Ints:
        """Raise an error, since `states` alone do not tell what the agent remembers. Use `act`."""
        raise has_memory(self.name)

    def act(self, batch: Batch, rows: ArrayLike | None = None) -> Ints:
        rows = self._decisions(batch, rows)[0]
        shape = (len(batch), self.game.num_players, self.memory_size)
        if self not in batch.memories:
            batch.memories[self] = np.zeros(shape, np.float32)
        memories, seats = batch.memories[self], batch.to_move[rows]
        before = np.where(batch.episode_starts(self, rows)[:, None], 0, memories[rows, seats])
        actions, after = self.step(batch.observations[rows], batch.masks[rows], before)
        if np.shape(after) != before.shape:
            raise AgentError(
                f"agent {self.name!r} must return memory of shape {before.shape}, "
                f"not {tuple(np.shape(after))}"
            )
        memories[rows, seats] = np.asarray(after)
        return np.asarray(actions)
