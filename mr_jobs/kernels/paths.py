"""Sum over the paths u → z → v, for several scores in one pass: S = first[sources] @ diag(share) @ second.

Terms are added from the highest-numbered z down, so the biggest hubs come last. That lets a row leave their long
lists unread, add their terms for a few nodes afterwards, and still get the same bits.
"""

import math
from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.accumulator import Sums, Table, touch
from mrlink.mr_jobs.kernels.hubs import Unread, find_unread
from mrlink.mr_jobs.kernels.instructions import add_four, larger, prefetch, prefetch_list
from mrlink.mr_jobs.kernels.jit import helper, inline
from mrlink.mr_jobs.kernels.matrix import row_of, value_at

SIZE_GROUP = 64


class Paths(NamedTuple):
    """A family of scores over the same paths. Score c gains share[z, c] * (mix[c] · (w_uz, w_zv, 1)) from each."""

    first: Matrix
    second: Matrix
    arriving: Matrix  # the transpose of second
    share: Array  # [z, c], with 1 or 4 columns
    share_rows: Array  # [entry of first] its row of share, where only the hubs have theirs by number; else empty
    mix: Array  # [c, 3]; without rows when every path weighs 1
    divisor: Array  # [c, 3] see divisor_of(); zeros for a score that is the plain sum, and no rows if all are
    least_arriving: Array  # [v // SIZE_GROUP] the size of the shortest of those rows, if any score is divided


@inline
def share_row(paths: Paths, first_at: int) -> int:
    return paths.share_rows[first_at] if len(paths.share_rows) else paths.first.indices[first_at]  # type: ignore[no-any-return]


@inline
def factors(paths: Paths, first_at: int, c: int) -> tuple[float, float, float]:
    """A weighted path adds (fixed + slope * w_zv) * share."""
    fixed = paths.mix[c, 0] * value_at(paths.first, first_at) + paths.mix[c, 2]
    return fixed, paths.mix[c, 1], paths.share[share_row(paths, first_at), c]


@inline
def path_term(paths: Paths, c: int, first_at: int, second_at: int) -> float:
    if not len(paths.mix):
        return float(paths.share[share_row(paths, first_at), c])
    fixed, slope, share = factors(paths, first_at, c)
    return float((fixed + slope * value_at(paths.second, second_at)) * share)


@inline
def is_divided(divisor: Array, c: int) -> bool:
    return bool(divisor[c, 0] or divisor[c, 2])


@inline
def terms_of(divisor: Array, c: int) -> tuple[float, float, float]:
    """As numbers, which a loop keeps in registers."""
    return divisor[c, 0], divisor[c, 1], divisor[c, 2]


@inline
def divisor_of(terms: tuple[float, float, float], left: float, right: float, shared: float) -> float:
    """What a count of shared nodes is divided by, given the sizes of the two ends' sets. It rises with right."""
    of_sizes, of_shared, of_root = terms
    linear = of_sizes * (left + right) + of_shared * shared
    return linear + of_root * math.sqrt(left * right) if of_root else linear


@helper
def count_and_fetch(paths: Paths, middles: Array) -> int:
    """The number of paths through these nodes. Meanwhile the heads of their lists load, all at once."""
    second, total = paths.second, 0
    for z in middles:
        prefetch(paths.share, z * paths.share.shape[1] * (not len(paths.share_rows)))
        prefetch(second.indices, second.indptr[z])
        prefetch(second.indices, second.indptr[z] + 16)
        total += second.indptr[z + 1] - second.indptr[z]
    return total


@helper
def add_lists(paths: Paths, sums: Sums, table: Table, count: int, low: int, high: int) -> int:
    """Add up the paths through first.indices[low:high]. Returns the new count of nodes reached."""
    middles, second = paths.first.indices, paths.second
    width = paths.share.shape[1]
    for at in range(high - 1, low - 1, -1):
        later = middles[larger(at - 2, low)]
        prefetch_list(second.indices, second.indptr[later], second.indptr[later + 1] - second.indptr[later])
        z = middles[at]
        if len(paths.mix):
            for c in range(len(paths.mix)):
                count = _add_weighted(paths, sums, table, count, at, c)
        elif width == 1:
            count = _add_one(sums, table, count, row_of(second, z), paths.share[share_row(paths, at), 0])
        else:
            count = _add_four(sums, table, count, row_of(second, z), paths.share[share_row(paths, at)])
    return count


@inline
def _add_weighted(paths: Paths, sums: Sums, table: Table, count: int, first_at: int, c: int) -> int:
    second, z, width = paths.second, paths.first.indices[first_at], np.uint64(paths.share.shape[1])
    (fixed, slope, share), values = factors(paths, first_at, c), sums.values[c:]
    for at in range(np.uint64(second.indptr[z]), np.uint64(second.indptr[z + 1])):
        place, count = touch(sums.slot, sums.nodes, table, count, second.indices[at])
        values[place * width] += (fixed + slope * second.values[at]) * share
    return count


@inline
def _add_one(sums: Sums, table: Table, count: int, reached: Array, share: float) -> int:
    for v in reached:
        place, count = touch(sums.slot, sums.nodes, table, count, v)
        sums.values[place] += share
    return count


@inline
def _add_four(sums: Sums, table: Table, count: int, reached: Array, shares: Array) -> int:
    for v in reached:
        place, count = touch(sums.slot, sums.nodes, table, count, v)
        add_four(sums.values, place << np.uint64(2), shares)
    return count


@inline
def add_unread(
    paths: Paths, unread: Unread, hubs: int, first_at: int, v: int, signature: np.uint64, values: Array, cell: int
) -> None:
    """Add to values[cell:] the paths to v through the unread hubs, which are first.indices[first_at:][:hubs]."""
    for found in range(find_unread(unread, hubs, paths.arriving, v, signature) - 1, -1, -1):
        i = unread.found[found]
        for c in range(len(paths.mix)):
            fixed, slope, share = factors(paths, first_at + i, c)
            values[cell + c] += (fixed + slope * paths.arriving.values[unread.found_at[found]]) * share
        for c in range(0 if len(paths.mix) else paths.share.shape[1]):
            values[cell + c] += paths.share[unread.hubs[i], c]
