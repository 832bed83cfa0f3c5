"""Small loops over sparse rows, and the rounding of scores."""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.instructions import prefetch, prefetch_ahead, smaller
from mrlink.mr_jobs.kernels.jit import inline, kernel, view


@view
def row_of(matrix: Matrix, u: int) -> Array:
    return matrix.indices[matrix.indptr[u] : matrix.indptr[u + 1]]


@inline
def value_at(matrix: Matrix, position: int) -> float:
    return float(matrix.values[position]) if len(matrix.values) else 1.0


@inline
def last_at_most(indices: Array, low: int, at: int, node: int) -> int:
    """The last position in [low, at] that holds node or less, else low - 1. Gallops, so a hub's row is not read."""
    step = 1
    while at - step >= low and indices[at - step] > node:
        at, step = at - step, step * 2
    while step > 1:
        step //= 2
        if at - step >= low and indices[at - step] > node:
            at -= step
    return at - 1


@inline
def entry_of(matrix: Matrix, u: int, v: int) -> float:
    """Or 0. The row must be sorted."""
    low, at = matrix.indptr[u], matrix.indptr[u + 1] - 1
    if at >= low and matrix.indices[at] > v:
        at = last_at_most(matrix.indices, low, at, v)
    return value_at(matrix, at) if at >= low and matrix.indices[at] == v else 0.0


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
def transpose(matrix: Matrix, result: Matrix) -> None:
    """The result's row pointers start at zero. They count the entries, and then run back down from each row's end."""
    columns, ends = matrix.indices, result.indptr
    for at in range(len(columns)):
        prefetch_ahead(ends, columns, at)
        ends[columns[at]] += 1
    for v in range(1, len(ends)):
        ends[v] += ends[v - 1]
    for u in range(len(matrix.indptr) - 2, -1, -1):
        for at in range(matrix.indptr[u + 1] - 1, matrix.indptr[u] - 1, -1):
            prefetch(ends, columns[at - smaller(at, 32)])
            prefetch(result.indices, ends[columns[at - smaller(at, 16)]] - 1)
            ends[columns[at]] -= 1
            result.indices[ends[columns[at]]] = u
            if len(matrix.values):
                result.values[ends[columns[at]]] = matrix.values[at]


@kernel
def value_sums(indptr: Array, values: Array, sums: Array, squares: Array) -> None:
    """Each row's sum and sum of squares, added from left to right on every machine."""
    for row in range(len(sums)):
        total, square = 0.0, 0.0
        for value in values[indptr[row] : indptr[row + 1]]:
            total += value
            square += value * value
        sums[row], squares[row] = total, square
