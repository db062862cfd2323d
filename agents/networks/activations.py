"""The activations other than ReLU, for a sparse network. Each is 0 at 0, as its padding needs."""

import math
from typing import get_args

from dicefort.agents.networks.shapes import Activation
from dicefort.envs.engine.compile import routine, rule
from dicefort.support.arrays import Floats

NAMES = get_args(Activation)
RELU, TANH, ELU, GELU, SILU = map(NAMES.index, ("relu", "tanh", "elu", "gelu", "silu"))

_LEAK = 0.01


@rule
def _value_and_derivative(activation: int, x: float) -> tuple[float, float]:
    if activation == TANH:
        value = math.tanh(x)
        return value, 1 - value * value
    if activation == GELU:
        below = (1 + math.erf(x / math.sqrt(2))) / 2
        return x * below, below + x * math.exp(-x * x / 2) / math.sqrt(2 * math.pi)
    if activation == SILU:
        sigmoid = 1 / (1 + math.exp(-x))
        return x * sigmoid, sigmoid * (1 + x * (1 - sigmoid))
    if x > 0:
        return x, 1.0
    if activation == ELU:
        return math.expm1(x), math.exp(x)
    return _LEAK * x, _LEAK


@routine
def activate(activation: int, hidden: Floats, first: int, width: int, units: int) -> None:
    """Activate `width` sums in place, and put each one's derivative `units` further on."""
    for unit in range(first, first + width):
        hidden[unit], hidden[unit + units] = _value_and_derivative(activation, hidden[unit])
