"""A user's action values as an agent."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from dicefort.agents.external import name_of
from dicefort.agents.networks.base import NetworkAgent
from dicefort.agents.networks.functions import FunctionNetwork
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game
from dicefort.support.arrays import Floats, Masks
from dicefort.support.errors import InputError


class QAgent(NetworkAgent):
    """An agent that plays by your action values `q` in `game`, a `Game` or a name.

    `q` is a torch module, or a function of NumPy arrays. It takes observations of shape
    (states, observation_size). It returns the mover's reward still to come after each action, of
    shape (states, num_actions).

    The agent plays the legal action with the highest value, and takes that value as the state's.
    `q` is not copied, so the agent follows its training.
    """

    def __init__(self, q: Callable[[Any], Any], game: Game | str) -> None:
        if not callable(q):
            raise InputError(f"QAgent takes a function or a torch module, not {type(q).__name__}")
        super().__init__(FunctionNetwork(self._forward, as_game(game), name_of(q)))
        self.q, self.name = q, name_of(q)
        is_module = "torch" in sys.modules and isinstance(q, sys.modules["torch"].nn.Module)
        self.module: Any = q if is_module else None

    def for_game(self, game: Game) -> NetworkAgent:
        if type(self) is QAgent and self.looks_alike(game):
            return QAgent(self.q, game)
        return super().for_game(game)

    def _forward(self, observations: Floats, masks: Masks) -> tuple[np.ndarray, np.ndarray]:
        if self.module is None:
            values = np.asarray(self.q(observations))
        else:
            from dicefort.agents.torch_agent import call_module

            values = call_module(self.module, observations).float().cpu().numpy()
        if values.shape != masks.shape:
            raise InputError(f"its action values must have shape {masks.shape}, not {values.shape}")
        return values, np.where(masks, values, -np.inf).max(axis=1)
