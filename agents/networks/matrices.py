"""The product of two small matrices, for kernels. A BLAS would bring threads of its own."""

from typing import NamedTuple

from dicefort.agents.networks.vectors import LANES, load, store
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
    for lane in range(0, width, LANES):
        # Four rows share each load from `right`. Past the end, the last row is repeated.
        for a in range(0, rows, 4):
            b, c, d = min(a + 1, rows - 1), min(a + 2, rows - 1), min(a + 3, rows - 1)
            at = out.first + lane
            sum_a, sum_b = load(out.values, at + a * out.down), load(out.values, at + b * out.down)
            sum_c, sum_d = load(out.values, at + c * out.down), load(out.values, at + d * out.down)
            for inner in range(depth):
                vector = load(right.values, right.first + inner * right.down + lane)
                column = left.first + inner * left.across
                sum_a += left.values[unsigned(column + a * left.down)] * vector
                sum_b += left.values[unsigned(column + b * left.down)] * vector
                sum_c += left.values[unsigned(column + c * left.down)] * vector
                sum_d += left.values[unsigned(column + d * left.down)] * vector
            store(out.values, at + a * out.down, sum_a)
            store(out.values, at + b * out.down, sum_b)
            store(out.values, at + c * out.down, sum_c)
            store(out.values, at + d * out.down, sum_d)
