"""Two-hop scores of given pairs, and the nodes behind them, from the intersection of two sorted rows."""

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.instructions import larger
from mrlink.mr_jobs.kernels.jit import inline, kernel
from mrlink.mr_jobs.kernels.matrix import entry_of, last_at_most, row_of
from mrlink.mr_jobs.kernels.paths import Paths, divisor_of, is_divided, path_term, terms_of

_MOST_SHARED = 256  # users of two items. Those with the fewest items come first, and add most


@inline
def next_shared(one: Matrix, u: int, i: int, other: Matrix, v: int, j: int) -> tuple[int, int]:
    """The positions of the next node that both rows hold, going down from i and j, or (-1, -1)."""
    while i >= one.indptr[u] and j >= other.indptr[v]:
        if one.indices[i] == other.indices[j]:
            return i, j
        if one.indices[i] > other.indices[j]:
            i = last_at_most(one.indices, one.indptr[u], i, other.indices[j])
        else:
            j = last_at_most(other.indices, other.indptr[v], j, one.indices[i])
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


@inline
def _is_marked(marks: Array, v: int) -> bool:
    return bool(v < len(marks) and marks[v])


@inline
def _keep_if_strong(middles: Array, terms: Array, z: int, term: float) -> None:
    at = len(middles) - 1
    if term > terms[at]:
        while at > 0 and term > terms[at - 1]:
            middles[at], terms[at] = middles[at - 1], terms[at - 1]
            at -= 1
        middles[at], terms[at] = z, term


@kernel
def strongest_middles(
    sources: Array, targets: Array, paths: Paths, unnamed: Array, middles: Array, terms: Array
) -> None:
    """middles[pair, :] gets the nodes that add most to score 0, largest first, and terms (from 0) how much.

    The nodes that unnamed marks, as far as it reaches, are left out.
    """
    first, arriving = paths.first, paths.arriving
    for pair in range(len(sources)):
        u, v = sources[pair], targets[pair]
        i, j = next_shared(first, u, first.indptr[u + 1] - 1, arriving, v, arriving.indptr[v + 1] - 1)
        while i >= 0:
            if not _is_marked(unnamed, first.indices[i]):
                _keep_if_strong(middles[pair], terms[pair], first.indices[i], path_term(paths, 0, i, j))
            i, j = next_shared(first, u, i - 1, arriving, v, j - 1)


@kernel
def strongest_items(
    users: Array, targets: Array, own: Matrix, holders: Matrix, unnamed: Array, items: Array, terms: Array
) -> None:
    """The same for the user's own items that most of a walk to the target starts with, by the users that they share."""
    for pair in range(len(users)):
        v = targets[pair]
        for item in row_of(own, users[pair]):
            i, j, total = holders.indptr[item + 1], holders.indptr[v + 1], 0.0
            for _ in range(0 if _is_marked(unnamed, item) else _MOST_SHARED):
                i, j = next_shared(holders, item, i - 1, holders, v, j - 1)
                if i < 0:
                    break
                total += 1 / larger(len(row_of(own, holders.indices[i])), 1)
            _keep_if_strong(items[pair], terms[pair], item, total / larger(len(row_of(holders, item)), 1))


@kernel
def entries(matrix: Matrix, sources: Array, targets: Array, values: Array) -> None:
    """The matrix's value for each pair, or 0."""
    for pair in range(len(sources)):
        values[pair] = entry_of(matrix, sources[pair], targets[pair])
