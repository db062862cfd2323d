"""Who a learner plays against: itself, its past selves, and any other agents."""

import copy
from collections.abc import Mapping

import numpy as np

from dicefort.agents.base import Agent
from dicefort.agents.networks.trainable import TrainableNetwork
from dicefort.agents.specs import load_agent
from dicefort.envs.core.batch import Batch
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import Opponent, ask_each
from dicefort.support.arrays import Flags, Ints
from dicefort.support.errors import InputError

SELF, PAST = "self", "past"
PAST_SELVES = 8
"""So many are kept, from evenly spaced moments of a run."""


class PastSelves:
    """Earlier weights of a network. One set plays at a time, as `network`."""

    def __init__(self, learning: TrainableNetwork, temperature: float) -> None:
        self.learning, self.temperature = learning, temperature
        self.network = copy.deepcopy(learning)
        self.kept: list[dict[str, np.ndarray]] = []

    def choose(self, progress: float, rng: np.random.Generator) -> None:
        """`progress` is the share of the run that is done."""
        if len(self.kept) <= progress * PAST_SELVES:
            self.kept.append({name: each.copy() for name, each in self.learning.arrays().items()})
        self.network.load_arrays(self.kept[rng.integers(len(self.kept))])

    def state_dict(self) -> dict[str, np.ndarray]:
        return {
            f"{index}/{name}": each
            for index, arrays in enumerate(self.kept)
            for name, each in arrays.items()
        }

    def load_state_dict(self, saved: Mapping[str, np.ndarray]) -> None:
        names = self.network.arrays()
        self.kept = [
            {name: saved[f"{index}/{name}"] for name in names}
            for index in range(len(saved) // len(names))
        ]


class Opponents(Opponent):
    """Each of `size` games keeps one opponent, and they share the games by their weights."""

    name = "opponents"
    reads_batch = False

    def __init__(
        self,
        weights: Mapping[str, float],
        game: Game,
        size: int,
        past: PastSelves | None,
        present: Agent | None = None,
    ) -> None:
        """`present` plays the games of `self`, unless the learner takes all their seats."""
        self.game, self.size = game, size
        self.agents: list[Opponent | None] = []
        weights = {spec: weight for spec, weight in sorted(weights.items()) if weight}
        cumulative = np.cumsum(list(weights.values())) / sum(weights.values())
        self._owners = np.searchsorted(cumulative, (np.arange(size) + 0.5) / size)
        self.is_self: Flags = np.array([spec == SELF for spec in weights])[self._owners]
        for index, spec in enumerate(weights):
            if index not in self._owners:
                raise InputError(f"opponent {spec!r} has too small a share of {size} games to play")
            if spec == PAST and past:
                self.agents.append(past.network.for_game(game).agent(0, past.temperature))
            else:
                self.agents.append(present if spec == SELF else load_agent(spec, game))

    def reseed(self, seed: int) -> None:
        for index, agent in enumerate(self.agents):
            if agent:
                agent.reseed(seed + index)

    def act(self, batch: Batch, rows: Ints) -> Ints:
        return ask_each(self.agents, self._owners[rows], batch, rows)
