"""Muon (Jordan et al., 2024): momentum whose singular values are all brought near to 1."""

import math

import numpy as np

from dicefort.support.arrays import Floats

MOMENTUM = 0.95
WEIGHT_DECAY = 0.01

_NEWTON_SCHULZ, _ITERATIONS = (3.4445, -4.775, 2.0315), 5
_ADAMS_USUAL_STEP = 0.2  # As a root mean square. Matching it lets one learning rate serve both.
_TINY = 1e-25


def muon_step(weights: Floats, momentum: Floats, gradient: Floats, learning_rate: float) -> None:
    """Each array is a stack of matrices with no more columns than rows."""
    momentum += (1 - MOMENTUM) * (gradient - momentum)
    # A dead unit's must not decay into subnormal numbers, which processors are slow at.
    momentum[np.abs(momentum) < _TINY] = 0
    direction = _orthogonalised(gradient + MOMENTUM * (momentum - gradient))
    weights *= 1 - learning_rate * WEIGHT_DECAY
    weights -= learning_rate * _ADAMS_USUAL_STEP * math.sqrt(weights.shape[1]) * direction


def _orthogonalised(matrices: Floats) -> Floats:
    a, b, c = _NEWTON_SCHULZ
    norms = np.linalg.norm(matrices, axis=(1, 2), keepdims=True)
    found: Floats = matrices / np.maximum(norms, 1e-7)
    for _ in range(_ITERATIONS):
        gram = found.swapaxes(1, 2).copy() @ found
        found[:] = a * found + found @ (b * gram + c * gram @ gram)
    return found
