"""Two-hop scores of given pairs, and the nodes behind them, from the intersection of two sorted rows."""

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.jit import inline, kernel
from mrlink.mr_jobs.kernels.matrix import value_at
from mrlink.mr_jobs.kernels.paths import Paths, divisor_of, is_divided, path_term, terms_of


@inline
def _last_at_most(indices: Array, low: int, at: int, node: int) -> int:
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
def next_shared(one: Matrix, u: int, i: int, other: Matrix, v: int, j: int) -> tuple[int, int]:
    """The positions of the next node that both rows hold, going down from i and j, or (-1, -1)."""
    while i >= one.indptr[u] and j >= other.indptr[v]:
        if one.indices[i] == other.indices[j]:
            return i, j
        if one.indices[i] > other.indices[j]:
            i = _last_at_most(one.indices, one.indptr[u], i, other.indices[j])
        else:
            j = _last_at_most(other.indices, other.indptr[v], j, one.indices[i])
    return -1, -1


@kernel
def two_hop_pairs(sources: Array, targets: Array, paths: Paths, scores: Array) -> None:
    """The sums scores[c, pair], which start at 0. paths.second is the transpose here, like paths.arriving."""
    first, arriving = paths.first, paths.arriving
    for pair in range(len(sources)):
        u, v = sources[pair], targets[pair]
        i, j = next_shared(first, u, first.indptr[u + 1] - 1, arriving, v, arriving.indptr[v + 1] - 1)
        while i >= 0:
            for c in range(len(scores)):
                scores[c, pair] += path_term(paths, c, i, j)
            i, j = next_shared(first, u, i - 1, arriving, v, j - 1)


@kernel
def divide_pairs(divisor: Array, left: Array, right: Array, scores: Array) -> None:
    """Turn those of scores[c, pair] that have a divisor into ratios, given the sizes of each pair's two sets."""
    for c in range(len(divisor)):
        for pair in range(len(left) if is_divided(divisor, c) else 0):
            if scores[c, pair]:
                scores[c, pair] /= divisor_of(terms_of(divisor, c), left[pair], right[pair], scores[c, pair])


@kernel
def strongest_middles(sources: Array, targets: Array, paths: Paths, middles: Array, terms: Array) -> None:
    """middles[pair, :] gets the nodes that add most to score 0, largest first, and terms (from 0) how much."""
    first, arriving, last = paths.first, paths.arriving, middles.shape[1] - 1
    for pair in range(len(sources)):
        u, v = sources[pair], targets[pair]
        i, j = next_shared(first, u, first.indptr[u + 1] - 1, arriving, v, arriving.indptr[v + 1] - 1)
        while i >= 0:
            z = first.indices[i]
            term, at = path_term(paths, 0, i, j), last
            if term > terms[pair, last]:
                while at > 0 and term > terms[pair, at - 1]:
                    middles[pair, at], terms[pair, at] = middles[pair, at - 1], terms[pair, at - 1]
                    at -= 1
                middles[pair, at], terms[pair, at] = z, term
            i, j = next_shared(first, u, i - 1, arriving, v, j - 1)


@kernel
def entries(matrix: Matrix, sources: Array, targets: Array, values: Array) -> None:
    """The matrix's value for each pair, or 0."""
    for pair in range(len(sources)):
        low, at = matrix.indptr[sources[pair]], matrix.indptr[sources[pair] + 1] - 1
        if at >= low and matrix.indices[at] > targets[pair]:
            at = _last_at_most(matrix.indices, low, at, targets[pair])
        values[pair] = value_at(matrix, at) if at >= low and matrix.indices[at] == targets[pair] else 0.0
