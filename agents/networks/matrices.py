"""The product of two small matrices, for kernels. A BLAS would bring threads of its own."""

from typing import NamedTuple

from dicefort.agents.networks.vectors import HALF, load_half, store
from dicefort.envs.engine.bits import unsigned
from dicefort.envs.engine.compile import rule
from dicefort.support.arrays import Floats


class Matrix(NamedTuple):
    """A view of a flat array: entry (i, j) is `values[first + i * down + j * across]`."""

    values: Floats
    first: int
    down: int
    across: int


@rule
def transposed(matrix: Matrix) -> Matrix:
    return Matrix(matrix.values, matrix.first, matrix.across, matrix.down)


@rule
def add_product(
    out: Matrix, left: Matrix, right: Matrix, rows: int, depth: int, width: int
) -> None:
    """`out += left @ right`. The rows of `out` and `right` must be whole, unbroken vectors."""
    values, last = out.values, rows - 1
    for lane in range(0, width, HALF):
        # Six rows share each load from `right`, and their sums just fit in AVX2's registers.
        # Past the end, the last row is repeated.
        for a in range(0, rows, 6):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            e, f = min(a + 4, last), min(a + 5, last)
            at, down = out.first + lane, out.down
            sum_a, sum_b = load_half(values, at + a * down), load_half(values, at + b * down)
            sum_c, sum_d = load_half(values, at + c * down), load_half(values, at + d * down)
            sum_e, sum_f = load_half(values, at + e * down), load_half(values, at + f * down)
            for inner in range(depth):
                vector = load_half(right.values, right.first + inner * right.down + lane)
                column = left.first + inner * left.across
                sum_a += left.values[unsigned(column + a * left.down)] * vector
                sum_b += left.values[unsigned(column + b * left.down)] * vector
                sum_c += left.values[unsigned(column + c * left.down)] * vector
                sum_d += left.values[unsigned(column + d * left.down)] * vector
                sum_e += left.values[unsigned(column + e * left.down)] * vector
                sum_f += left.values[unsigned(column + f * left.down)] * vector
            store(values, at + a * down, sum_a)
            store(values, at + b * down, sum_b)
            store(values, at + c * down, sum_c)
            store(values, at + d * down, sum_d)
            store(values, at + e * down, sum_e)
            store(values, at + f * down, sum_f)
