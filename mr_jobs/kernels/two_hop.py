"""Sum over the paths u → z → v, for several scores in one pass: S = first[sources] @ diag(share) @ second.

Terms are added from the highest-numbered z down, so the biggest hubs come last. That lets a row leave their long
lists unread and still get the same bits: a candidate's links to the hubs are bits of one word, and a node reached
through hubs alone is looked for only while the hubs' shares together could lift it into the list.
"""

import math
from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.accumulator import Sums, Table, is_touched, open_table, touch
from mrlink.mr_jobs.kernels.best import Best, bar_for, close_row, keeps_all, offer, open_row
from mrlink.mr_jobs.kernels.instructions import (
    add_four,
    any_of_four,
    larger,
    leading_zeros,
    prefetch,
    prefetch_list,
    smaller,
)
from mrlink.mr_jobs.kernels.jit import helper, inline, kernel
from mrlink.mr_jobs.kernels.matrix import row_of, value_at

MAX_HUBS = 64
BATCH = 256
SIZE_GROUP = 64
_ONE = np.uint64(1)


class Paths(NamedTuple):
    """A family of scores over the same paths. Score c gains share[z, c] * (mix[c] · (w_uz, w_zv, 1)) from each."""

    first: Matrix
    second: Matrix
    arriving: Matrix  # the transpose of second
    share: Array  # [z, c], with 1 or 4 columns
    mix: Array  # [c, 3]; without rows when every path weighs 1
    divisor: Array  # [c, 3] see divisor_of(); zeros for a score that is the plain sum, and no rows if all are
    least_arriving: Array  # [v // SIZE_GROUP] the size of the shortest of those rows, if any score is divided
    hubs: int  # the nodes below this number are hubs
    hub_bits: Array  # [v] bit z is set when hub z links to v


@inline
def _factors(paths: Paths, first_at: int, c: int) -> tuple[float, float, float]:
    """A weighted path adds (fixed + slope * w_zv) * share."""
    fixed = paths.mix[c, 0] * value_at(paths.first, first_at) + paths.mix[c, 2]
    return fixed, paths.mix[c, 1], paths.share[paths.first.indices[first_at], c]


@inline
def path_term(paths: Paths, z: int, c: int, first_at: int, second_at: int) -> float:
    if not len(paths.mix):
        return float(paths.share[z, c])
    fixed, slope, share = _factors(paths, first_at, c)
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
def _count_and_fetch(paths: Paths, middles: Array) -> int:
    """The number of paths through these nodes. Meanwhile the heads of their lists load, all at once."""
    second, total = paths.second, 0
    for z in middles:
        prefetch(paths.share, z * paths.share.shape[1])
        prefetch(second.indices, second.indptr[z])
        prefetch(second.indices, second.indptr[z] + 16)
        total += second.indptr[z + 1] - second.indptr[z]
    return total


@helper
def add_lists(paths: Paths, sums: Sums, table: Table, low: int, high: int) -> int:
    """Add up the paths through first.indices[low:high]. Returns the number of nodes reached."""
    middles, second = paths.first.indices, paths.second
    width, count = paths.share.shape[1], 0
    for at in range(high - 1, low - 1, -1):
        later = middles[larger(at - 2, low)]
        prefetch_list(second.indices, second.indptr[later], second.indptr[later + 1] - second.indptr[later])
        z = middles[at]
        if len(paths.mix):
            for c in range(len(paths.mix)):
                count = _add_weighted(paths, sums, table, count, at, c)
        elif width == 1:
            count = _add_one(sums, table, count, row_of(second, z), paths.share[z, 0])
        else:
            count = _add_four(sums, table, count, row_of(second, z), paths.share[z])
    sums.clock[0] += count
    return count


@inline
def _add_weighted(paths: Paths, sums: Sums, table: Table, count: int, first_at: int, c: int) -> int:
    second, z, width = paths.second, paths.first.indices[first_at], np.uint64(paths.share.shape[1])
    (fixed, slope, share), values = _factors(paths, first_at, c), sums.values[c:]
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
def _add_hubs(share: Array, bits: np.uint64, values: Array, cell: int) -> None:
    while bits:
        z = np.uint64(63) - leading_zeros(bits)
        bits ^= _ONE << z
        for c in range(share.shape[1]):
            values[cell + c] += share[z, c]


@inline
def _set_bound(paths: Paths, sums: Sums, bits: np.uint64) -> None:
    for c in range(len(sums.bound)):
        sums.bound[c] = 0
    _add_hubs(paths.share, bits, sums.bound, 0)


@helper
def _offer_and_clear(best: Best, nodes: Array, values: Array, width: int) -> None:
    for m in range(len(best.size) if len(nodes) else 0):
        offer(best, m, nodes, values[m:], width)
    for cell in range(len(values)):
        values[cell] = 0


@helper
def _find_hopefuls(best: Best, sums: Sums, nodes: Array, values: Array, width: int) -> int:
    """The places of the nodes that the hubs' bound could lift into some list. Few are, so there is no branch."""
    hopefuls, count, bars, high_bars = sums.hopefuls, np.uint64(0), sums.bars[0], sums.bars[1]
    for c in range(width):
        bars[c], high_bars[c] = best.bar[c] - sums.bound[c], best.high_bar[c] - sums.bound[c]
    bar, high_bar, last = bars[0], high_bars[0], best.last[0]
    for i in range(len(nodes)):
        v, hopefuls[count] = nodes[i], i
        if width == 1:
            count += np.uint64(values[i] >= bar_for(v, bar, high_bar, last))
        else:
            count += np.uint64(any_of_four(values, 4 * i, v, bars, high_bars, best.last))
    return int(np.int64(count))


@helper
def _divide(best: Best, paths: Paths, c: int, nodes: Array, values: Array) -> None:
    """Turn counts into ratios. Most cannot reach the bar, which a bound shows without fetching the node's size."""
    own, width, bar = float(len(row_of(paths.first, best.source[0]))), paths.share.shape[1], best.bar[c]
    terms = terms_of(paths.divisor, c)
    for i in range(len(nodes)):
        v, cell = nodes[i], np.uint64(i * width)
        shared, values[cell] = values[cell], 0.0
        least_size = larger(paths.least_arriving[v // np.uint32(SIZE_GROUP)], shared)
        if shared >= bar * divisor_of(terms, own, least_size, shared):
            values[cell] = shared / divisor_of(terms, own, float(len(row_of(paths.arriving, v))), shared)


@helper
def _offer_reached(best: Best, paths: Paths, sums: Sums, count: int, hubs: np.uint64) -> None:
    """Offer the nodes reached so far, and complete their sums with the hubs where that could matter."""
    width, hub_bits, hopefuls, first, step = paths.share.shape[1], paths.hub_bits, sums.hopefuls, 0, 32
    _set_bound(paths, sums, hubs)
    while first < count:
        nodes, values = sums.nodes[first : smaller(first + step, count)], sums.values[first * width :]
        for c in range(len(paths.divisor)):
            if is_divided(paths.divisor, c):
                _divide(best, paths, c, nodes, values[c:])
        kept = _find_hopefuls(best, sums, nodes, values, width)
        for i in range(kept):
            at = hopefuls[i]
            hopefuls[i] = nodes[at]
            prefetch(hub_bits, nodes[at] if hubs else 0)
            for c in range(width):
                values[i * width + c] = values[at * width + c]
        for i in range(kept if hubs else 0):
            _add_hubs(paths.share, hub_bits[hopefuls[i]] & hubs, values, i * width)
        _offer_and_clear(best, hopefuls[:kept], values[: len(nodes) * width], width)
        first, step = first + step, smaller(2 * step, BATCH)


@helper
def _offer_hub_lists(best: Best, paths: Paths, sums: Sums, table: Table, hubs: np.uint64) -> None:
    """Offer the nodes reached through hubs alone, each from the shortest list that holds it."""
    width, unread = paths.share.shape[1], hubs
    while unread:
        z = np.uint64(63) - leading_zeros(unread)
        _set_bound(paths, sums, unread)
        followers, first, step = row_of(paths.second, np.uint32(z)), 0, 16
        while first < len(followers):
            # Past the head of the list, a node with no second hub cannot enter, and further on none can.
            hopeful = alone = False
            for m in range(len(best.size)):
                bar = bar_for(followers[first], best.bar[m], best.high_bar[m], best.last[m])
                hopeful |= sums.bound[m] >= bar
                alone |= paths.share[z, m] >= bar
            if not hopeful:
                break
            count = 0
            for v in followers[first : first + step]:
                bits = paths.hub_bits[v] & hubs
                can_enter, in_shorter_list = alone or bits != _ONE << z, bits & ~unread
                if can_enter and not in_shorter_list and not is_touched(sums, table, v):
                    sums.hopefuls[count] = v
                    _add_hubs(paths.share, bits, sums.values, count * width)
                    count += 1
            _offer_and_clear(best, sums.hopefuls[:count], sums.values[: count * width], width)
            first, step = first + step, smaller(2 * step, BATCH)
        unread ^= _ONE << z


@kernel
def two_hop_lists(best: Best, sources: Array, first_row: int, paths: Paths, sums: Sums) -> int:
    """Each source's best K. Returns the next row to do, which is before the end if the lists need more room."""
    width = paths.share.shape[1]
    for row in range(first_row, len(sources)):
        u = sources[row]
        if not open_row(best, sources, row):
            return row
        low, high, hubs = paths.first.indptr[u], paths.first.indptr[u + 1], np.uint64(0)
        while low < high and paths.first.indices[low] < paths.hubs:
            hubs |= _ONE << np.uint64(paths.first.indices[low])
            low += 1
        table = open_table(sums, _count_and_fetch(paths, paths.first.indices[low:high]))
        count = add_lists(paths, sums, table, low, high)
        if keeps_all(best, 0) and not hubs and not len(paths.divisor):
            _offer_and_clear(best, sums.nodes[:count], sums.values[: count * width], width)
        else:
            _offer_reached(best, paths, sums, count, hubs)
        if hubs:
            _offer_hub_lists(best, paths, sums, table, hubs)
        close_row(best, row)
    return len(sources)
