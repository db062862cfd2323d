"""Asking agents for their policies, so that a solver can play against them."""

from collections.abc import Callable

from dicefort.envs.arrays import Doubles, Ints

Policy = Callable[[Ints], Doubles]
"""From decisions to (decisions, actions) probabilities."""
Players = tuple[Policy | None, Policy | None]
"""Each seat's policy, or None where it plays its best."""

STATES_AT_ONCE = 2048
