"""Dense arithmetic in one fixed order. BLAS and LAPACK choose theirs by the processor, so their last bits differ."""

import math

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.instructions import prefetch, smaller
from mrlink.mr_jobs.kernels.jit import inline, kernel
from mrlink.mr_jobs.kernels.matrix import value_at

_MAX_SWEEPS = 30
_NEGLIGIBLE = 1e-9


@kernel
def sum_rows(links: Matrix, rows: Array, left: Array, right: Array, vectors: Array, sums: Array) -> None:
    """diag(left) @ links[rows] @ diag(right) @ vectors, added to sums."""
    width = vectors.shape[1]
    for i in range(len(rows)):
        total = sums[i]
        for at in range(links.indptr[rows[i]], links.indptr[rows[i] + 1]):
            later = links.indices[smaller(at + 4, len(links.indices) - 1)]
            prefetch(right, later)
            for column in range(0, width, 16):
                prefetch(vectors, later * width + column)
            z = links.indices[at]
            factor, vector = sums.dtype.type(left[i] * value_at(links, at) * right[z]), vectors[z]
            for column in range(width):
                total[column] += factor * vector[column]


@kernel
def round_rows(rows: Array, length: float, whole: Array, scales: Array) -> None:
    """Each row as a scale, times whole numbers that make a vector of about this length."""
    for i in range(len(rows)):
        row, result, squares = rows[i], whole[i], 0.0
        for column in range(len(row)):
            squares += np.float64(row[column]) * np.float64(row[column])
        scales[i] = math.sqrt(squares) / length
        factor = 1 / scales[i] if squares else 0.0
        for column in range(len(row)):
            result[column] = np.rint(row[column] * factor)


@inline
def _rotate(one: Array, other: Array, cosine: float, sine: float) -> None:
    for at in range(len(one)):
        one[at], other[at] = cosine * one[at] - sine * other[at], sine * one[at] + cosine * other[at]


@kernel
def diagonalize(matrix: Array, vectors: Array) -> None:
    """Jacobi's method, for a symmetric matrix with entries up to 1. vectors start as I, and end as eigenvector rows."""
    for _ in range(_MAX_SWEEPS):
        done = True
        for p in range(len(matrix)):
            for q in range(p + 1, len(matrix)):
                off, first, second = matrix[p, q], matrix[p, p], matrix[q, q]
                if abs(off) < _NEGLIGIBLE:
                    continue
                done, ratio = False, (second - first) / (2 * off)
                tangent = math.copysign(1.0, ratio) / (abs(ratio) + math.sqrt(ratio * ratio + 1))
                cosine = 1 / math.sqrt(tangent * tangent + 1)
                _rotate(vectors[p], vectors[q], cosine, tangent * cosine)
                _rotate(matrix[p], matrix[q], cosine, tangent * cosine)
                matrix[p, p], matrix[q, q] = first - tangent * off, second + tangent * off
                matrix[p, q] = matrix[q, p] = 0
                for at in range(len(matrix)):
                    matrix[at, p], matrix[at, q] = matrix[p, at], matrix[q, at]
        if done:
            return
