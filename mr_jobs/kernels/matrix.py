"""Small loops over sparse rows, and the rounding of scores."""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.instructions import prefetch_ahead
from mrlink.mr_jobs.kernels.jit import inline, kernel, view


@view
def row_of(matrix: Matrix, u: int) -> Array:
    return matrix.indices[matrix.indptr[u] : matrix.indptr[u + 1]]


@inline
def value_at(matrix: Matrix, position: int) -> float:
    return float(matrix.values[position]) if len(matrix.values) else 1.0


@inline
def rounded(score: float) -> float:
    """To 36 significant bits, half to even, so that rounding noise does not break ties."""
    bits = np.float64(score).view(np.int64)
    return float(np.int64((bits + 0xFFFF + ((bits >> 17) & 1)) & ~0x1FFFF).view(np.float64))


@kernel
def round_all(scores: Array, result: Array) -> None:
    for i in range(len(scores)):
        result[i] = rounded(scores[i])


@kernel
def row_sums(matrix: Matrix, rows: Array, vector: Array, sums: Array) -> None:
    """The matrix's pattern times a vector, for the given rows."""
    for i in range(len(rows)):
        total = 0.0
        for position in range(matrix.indptr[rows[i]], matrix.indptr[rows[i] + 1]):
            prefetch_ahead(vector, matrix.indices, position)
            total += vector[matrix.indices[position]]
        sums[i] = total


@kernel
def value_sums(indptr: Array, values: Array, sums: Array, squares: Array) -> None:
    """Each row's sum and sum of squares, added from left to right on every machine."""
    for row in range(len(sums)):
        total, square = 0.0, 0.0
        for value in values[indptr[row] : indptr[row + 1]]:
            total += value
            square += value * value
        sums[row], squares[row] = total, square
