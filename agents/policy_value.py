"""Agents made of a user's network: a function of arrays, or a torch module."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from dicefort.agents.base import ScoringAgent
from dicefort.agents.values import Evaluator, total_values
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import AgentError, consult
from dicefort.envs.core.registry import as_game
from dicefort.envs.core.tree import Moves
from dicefort.support.arrays import Doubles, Floats, Ints, Masks
from dicefort.support.errors import InputError

_STATES_AT_ONCE = 8192
_LEAST_LOGIT = -1e30  # Stands for the logarithm of 0, and fits a float32.
_ROUNDING, _ROUNDING_OF_HALVES = 1e-4, 1e-2  # Of a sum of probabilities.


def are_probabilities(answer: np.ndarray, rounding: float = _ROUNDING) -> bool:
    """Whether every row is a distribution, as a softmax leaves it. Logits have no cause to be."""
    return bool(answer.min() >= 0 and np.abs(answer.sum(axis=1) - 1).max() <= rounding)


class PolicyValueAgent(ScoringAgent):
    """Plays `network(observations, masks)`, which gives logits or probabilities, and maybe values.

    Values are the reward still to come: the mover's, or each seat's from the mover on.
    """

    def __init__(
        self,
        network: Callable[[Floats, Masks], Any],
        game: Game | str,
        temperature: float = 0.0,
        seed: int | None = None,
    ) -> None:
        if not (isinstance(temperature, Real) and 0 <= float(temperature) < np.inf):
            raise InputError(f"temperature must be a number, 0 or more, not {temperature!r}")
        super().__init__(as_game(game), seed, temperature)
        self.name = getattr(network, "__name__", type(network).__name__)
        self.function: Callable[[Floats, Masks], Any] = network
        self.evaluator = _Critic(self)

    def scores(self, states: Ints) -> Doubles:
        scores = np.empty((len(states), self.game.num_actions))
        for first in range(0, len(states), _STATES_AT_ONCE):
            moves = Moves(self.game, states[first : first + _STATES_AT_ONCE])
            scores[first : first + _STATES_AT_ONCE] = moves.by_action(self._ask(moves)[0], -np.inf)
        return scores

    def logits_and_values(self, moves: Moves) -> tuple[Doubles, Doubles]:
        """Each move's logit, and each seat's total reward in each state."""
        logits, answer = self._ask(moves)
        count, players = len(moves.states), self.game.num_players
        if answer is None:
            raise AgentError(f"network {self.name!r} must return (logits, values) to judge states")
        values = self._checked("values", answer, (count,), (count, 1), (count, players))
        return logits, total_values(self.game, moves.states, self._finite("values", values))

    def _ask(self, moves: Moves) -> tuple[Doubles, Any]:
        game, states = self.game, moves.states
        answer = consult(self.name, self.function, game.observations(states), game.masks(states))
        is_pair = isinstance(answer, tuple | list) and len(answer) == 2
        if isinstance(answer, list) and len(states) == 2:  # It may be a row of logits for each.
            is_pair = is_pair and np.ndim(answer[0]) == 2
        policy, values = answer if is_pair else (answer, None)
        policy = getattr(policy, "logits", policy)  # It may be a Categorical.
        is_half = getattr(getattr(policy, "dtype", None), "itemsize", None) == 2
        policy = self._checked("logits", policy, (len(states), game.num_actions))
        logits = policy[moves.parents, moves.actions].astype(np.float64)
        if are_probabilities(policy, _ROUNDING_OF_HALVES if is_half else _ROUNDING):
            logits = np.log(logits, out=np.full_like(logits, _LEAST_LOGIT), where=logits > 0)
        self._finite("logits of legal actions", np.maximum.reduceat(logits, moves.starts[:-1]))
        return np.maximum(logits, _LEAST_LOGIT), values

    def _checked(self, what: str, answer: Any, *shapes: tuple[int, ...]) -> np.ndarray:
        if hasattr(answer, "detach"):
            answer = answer.detach().float().cpu()
        array = consult(self.name, np.asarray, answer)
        for shape in shapes:  # `squeeze()` drops the batch's axis too, when it has one state.
            if array.dtype.kind in "fiu" and array.shape in (
                shape,
                tuple(n for n in shape if n != 1),
            ):
                return array.reshape(shape)
        raise AgentError(
            f"network {self.name!r} must return {what} of shape {shapes[0]}, "
            f"not {array.dtype} of shape {array.shape}"
        )

    def _finite(self, what: str, numbers: np.ndarray) -> Doubles:
        if not np.isfinite(numbers).all():
            raise AgentError(f"network {self.name!r} gave NaN or infinite {what}")
        return numbers.astype(np.float64)


class _Critic(Evaluator):
    def __init__(self, agent: PolicyValueAgent) -> None:
        super().__init__(agent.game)
        self.agent = agent

    def decision_values(self, states: Ints) -> Doubles:
        return self.agent.logits_and_values(Moves(self.game, states))[1]
