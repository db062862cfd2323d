"""Asking agents for their policies, so that a solver can play against them."""

from collections.abc import Callable

import numpy as np

from dicefort.agents.base import Agent
from dicefort.envs.core.opponents import AgentError, consult
from dicefort.envs.engine.compile import kernel
from dicefort.support.arrays import Doubles, Ints, Masks

Policy = Callable[[Ints], Doubles]
"""From decisions to (decisions, actions) probabilities."""
Players = tuple[Policy | None, Policy | None]
"""Each seat's policy, or None where it plays its best."""

STATES_AT_ONCE = 2048

_PROBED_AT_ONCE = 128
_SAME_CHANCE = 1e-6
_SUM_TOLERANCE = 1e-3
_ALL_FINE = -1


class AgentPolicy:
    """An agent's policy, checked at every call.

    A share of the positions is also put to the agent with the seats swapped. That shows whether
    the other seat needs solving too, and whether the agent rolls dice of its own that its stated
    probabilities leave out: a best response would foresee those rolls, and win too much.
    """

    def __init__(self, agent: Agent, swap_seats: Callable[[Ints], Ints]) -> None:
        self.agent, self.swap_seats = agent, swap_seats
        self.depends_on_seat = False

    def __call__(self, states: Ints) -> Doubles:
        chances = self._ask(states)
        # An odd stride, so as not to fall into step with the order of the positions.
        probed = slice(None, None, len(states) // _PROBED_AT_ONCE | 1)
        swapped = self._ask(self.swap_seats(states[probed]))
        if _differ(chances[probed], swapped):
            # A network's rounding depends on the size of the batch, so compare like with like.
            again = self._ask(states[probed])
            if _differ(again, self._ask(states[probed])):
                raise AgentError(
                    f"agent {self.agent.name!r} answers the same position differently each time, "
                    "so its policy is unknown; an exact result needs an agent that is "
                    "deterministic, or defines policy or probabilities"
                )
            self.depends_on_seat |= _differ(again, swapped)
        return chances

    def _ask(self, states: Ints) -> Doubles:
        game, name = self.agent.game, self.agent.name
        stated = consult(name, self.agent.probabilities, states.copy())
        answer = consult(name, np.ascontiguousarray, stated, np.float64)
        masks = game.masks(states)
        if answer.shape != masks.shape:
            raise AgentError(
                f"agent {name!r} must give probabilities of shape {masks.shape}, not {answer.shape}"
            )
        chances = np.empty(masks.shape)
        if (wrong := _normalise(answer, masks, chances)) != _ALL_FINE:
            raise AgentError(
                f"the probabilities of agent {name!r} must be shares of 1 among the legal actions, "
                f"but are not in the position {game.write_position(states[wrong])}"
            )
        return chances


def _differ(first: Doubles, second: Doubles) -> bool:
    return bool(np.abs(first - second).max(initial=0) > _SAME_CHANCE)


@kernel
def _normalise(answer: Doubles, masks: Masks, chances: Doubles) -> int:
    """Make each row sum to exactly 1, since a loop would magnify a leak; or return a bad row."""
    for row in range(len(answer)):
        total = 0.0
        for action in range(answer.shape[1]):
            if answer[row, action]:
                if answer[row, action] < 0 or not masks[row, action]:
                    return row
                total += answer[row, action]
        if not abs(total - 1) <= _SUM_TOLERANCE:
            return row
        for action in range(answer.shape[1]):
            chances[row, action] = answer[row, action] * (1 / total)
    return _ALL_FINE
