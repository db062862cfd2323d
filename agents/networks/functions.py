"""A user's function of arrays as a network."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dicefort.agents.networks.base import Network
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.values import total_values
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import AgentError, answer_array, consult
from dicefort.support.arrays import Doubles, Floats, Ints, Masks

_LEAST_LOGIT = -1e30  # Stands for the logarithm of 0, and fits a float32.
_ROUNDING, _ROUNDING_OF_HALVES = 1e-4, 1e-2  # Of a sum of probabilities.


def are_probabilities(answer: np.ndarray, rounding: float = _ROUNDING) -> bool:
    """Whether every row is a distribution, as a softmax leaves it. Logits have no cause to be."""
    return bool(answer.min() >= 0 and np.abs(answer.sum(axis=1) - 1).max() <= rounding)


class FunctionNetwork(Network):
    """`function(observations, masks)` gives logits or probabilities, and perhaps values.

    Values are the reward still to come: the mover's, or each seat's from the mover on.
    """

    moves_at_once = 1 << 17  # It may be on a GPU.
    is_thread_safe = False

    def __init__(self, function: Callable[[Floats, Masks], Any], game: Game, name: str) -> None:
        super().__init__(NetworkShape(hidden=[]), game)
        self.function, self.name = function, name

    def logits(self, states: Ints) -> Doubles:
        return self._ask(states)[0]

    def values(self, states: Ints) -> Doubles:
        return self.logits_and_values(states)[1]

    def gives_values(self, states: Ints) -> bool:
        """Only its answer can tell."""
        return self._ask(states)[1] is not None

    def logits_and_values(self, states: Ints) -> tuple[Doubles, Doubles]:
        logits, answer = self._ask(states)
        count, players = len(states), self.game.num_players
        if answer is None:
            raise AgentError(f"network {self.name!r} must return (logits, values) to judge states")
        values = self._checked("values", answer, (count,), (count, 1), (count, players))
        return logits, total_values(self.game, states, self._finite("values", values))

    def _ask(self, states: Ints) -> tuple[Doubles, Any]:
        game, masks = self.game, self.game.masks(states)
        answer = consult(self.name, self.function, game.observations(states), masks.copy())
        is_pair = isinstance(answer, tuple | list) and len(answer) == 2
        if isinstance(answer, list) and len(states) == 2:  # It may be a row of logits for each.
            is_pair = is_pair and np.ndim(answer[0]) == 2
        policy, values = answer if is_pair else (answer, None)
        policy = getattr(policy, "logits", policy)  # It may be a Categorical.
        is_half = getattr(getattr(policy, "dtype", None), "itemsize", None) == 2
        policy, legal = self._checked("logits", policy, masks.shape), np.flatnonzero(masks != 0)
        logits = policy.take(legal).astype(np.float64)  # Few are legal, and a search asks often.
        if are_probabilities(policy, _ROUNDING_OF_HALVES if is_half else _ROUNDING):
            logits = np.log(logits, out=np.full_like(logits, _LEAST_LOGIT), where=logits > 0)
        table = np.full(masks.shape, -np.inf)
        if not np.isfinite(logits).all():  # Some legal actions may be ruled out, but not all.
            table.put(legal, logits)
            self._finite("logits of legal actions", table.max(axis=1))
        table.put(legal, np.maximum(logits, _LEAST_LOGIT))
        return table, values

    def _checked(self, what: str, answer: Any, *shapes: tuple[int, ...]) -> np.ndarray:
        if hasattr(answer, "detach"):
            answer = answer.detach().float().cpu()
        demand = f"network {self.name!r} must return {what} of shape {shapes[0]}"
        array = answer_array(demand, answer)
        for shape in shapes:  # `squeeze()` drops the batch's axis too, when it has one state.
            if array.dtype.kind in "fiu" and array.shape in (
                shape,
                tuple(n for n in shape if n != 1),
            ):
                return array.reshape(shape)
        raise AgentError(f"{demand}, not {array.dtype} of shape {array.shape}")

    def _finite(self, what: str, numbers: np.ndarray) -> Doubles:
        if not np.isfinite(numbers).all():
            raise AgentError(f"network {self.name!r} gave NaN or infinite {what}")
        return numbers.astype(np.float64)
