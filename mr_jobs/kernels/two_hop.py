"""Sum over the paths u → z → v, for several scores in one pass: S = first[sources] @ diag(share) @ second.

Terms are added from the highest-numbered z down, so the biggest hubs come last. That lets a row leave their long
lists unread and still get the same bits: a candidate's links to the hubs are bits of one word, and a node reached
through hubs alone is looked for only while the hubs' shares together could lift it into the list.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from mr_jobs.kernels.best import Best, close_row, could_enter, offer, open_row
from mr_jobs.kernels.jit import helper, inline, kernel, prefetch
from mr_jobs.kernels.matrix import row_of, value_at
from mr_jobs.runtime.arrays import Array
from mr_jobs.runtime.sparse import Matrix

MAX_HUBS = 64
BATCH = 256
_AHEAD = 24
_ONE = np.uint64(1)


class Paths(NamedTuple):
    """A family of scores over the same paths. Score c gains share[z, c] * (mix[c] · (w_uz, w_zv, 1)) from each."""

    first: Matrix
    second: Matrix
    arriving: Matrix  # the transpose of second
    share: Array  # [z, c], with 1 or 4 columns
    mix: Array  # [c, 3]; without rows when every path weighs 1
    overlap: int  # the score, if any, to divide by the size of the union, as Jaccard does; else -1
    hubs: int  # the nodes below this number are hubs
    hub_bits: Array  # [v] bit z is set when hub z links to v


class Sums(NamedTuple):
    """One thread's accumulator. Sums are packed in the order of first touch, so that they stay in the cache."""

    slot: Array  # [node] clock + its place in nodes, or less than clock if this row has not touched it
    clock: Array  # [1]
    nodes: Array
    values: Array  # [place * width + c], all zero between rows
    bound: Array  # [c]


@inline
def path_term(paths: Paths, z: int, c: int, first_at: int, second_at: int) -> float:
    if not len(paths.mix):
        return float(paths.share[z, c])
    weight = paths.mix[c, 0] * value_at(paths.first, first_at) + paths.mix[c, 1] * value_at(paths.second, second_at)
    return float((weight + paths.mix[c, 2]) * paths.share[z, c])


@inline
def overlap_ratio(paths: Paths, u: int, v: int, shared: float) -> float:
    return shared / (len(row_of(paths.first, u)) + len(row_of(paths.arriving, v)) - shared)


@helper
def start_clock(sums: Sums) -> int:
    if sums.clock[0] + len(sums.slot) >= 1 << 32:
        for v in range(len(sums.slot)):
            sums.slot[v] = 0
        sums.clock[0] = 1
    return int(sums.clock[0])


@inline
def touch(slot: Array, nodes: Array, clock: int, count: int, v: int) -> tuple[np.uint64, int]:
    """v's place, and the new count of places. No branch: whether v is new cannot be predicted."""
    place = slot[v] - clock
    new = place >> 63
    place ^= (place ^ count) & new
    slot[v] = place + clock
    nodes[np.uint64(count)] = v
    return np.uint64(place), count - new


@helper
def add_lists(paths: Paths, sums: Sums, clock: int, low: int, high: int) -> int:
    """Add up the paths through first.indices[low:high]. Returns the number of nodes reached."""
    middles, second, slot, nodes, values = paths.first.indices, paths.second, sums.slot, sums.nodes, sums.values
    width, count, last = paths.share.shape[1], 0, len(second.indices) - 1
    for at in range(high - 1, low - 1, -1):
        prefetch(second.indptr, middles[max(at - 6, 0)])
        prefetch(paths.share, middles[max(at - 6, 0)] * width)
        prefetch(second.indices, second.indptr[middles[max(at - 3, 0)]])
        for v in row_of(second, middles[max(at - 1, 0)])[:_AHEAD]:
            prefetch(slot, v)
        z = middles[at]
        span = range(np.uint64(second.indptr[z]), np.uint64(second.indptr[z + 1]))
        if len(paths.mix):
            for position in span:
                place, count = touch(slot, nodes, clock, count, second.indices[position])
                for c in range(len(paths.mix)):
                    values[np.int64(place) * width + c] += path_term(paths, z, c, at, np.int64(position))
        elif width == 1:
            a = paths.share[z, 0]
            for position in span:
                prefetch(slot, second.indices[min(position + np.uint64(_AHEAD), np.uint64(last))])
                place, count = touch(slot, nodes, clock, count, second.indices[position])
                values[place] += a
        else:
            a, b, c_, d = paths.share[z, 0], paths.share[z, 1], paths.share[z, 2], paths.share[z, 3]
            for position in span:
                prefetch(slot, second.indices[min(position + np.uint64(_AHEAD), np.uint64(last))])
                place, count = touch(slot, nodes, clock, count, second.indices[position])
                cell = place << np.uint64(2)
                values[cell] += a
                values[cell + np.uint64(1)] += b
                values[cell + np.uint64(2)] += c_
                values[cell + np.uint64(3)] += d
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
    for m in range(len(best.size)):
        offer(best, m, nodes, values[m:], width)
    for cell in range(len(nodes) * width):
        values[cell] = 0


@helper
def _offer_with_hubs(best: Best, paths: Paths, sums: Sums, count: int, hubs: np.uint64) -> None:
    """Complete the sums of the nodes reached so far, where the hubs could lift them into a list."""
    width, hub_bits = paths.share.shape[1], paths.hub_bits
    _set_bound(paths, sums, hubs)
    for first in range(0, count, BATCH):
        nodes, values = sums.nodes[first : min(first + BATCH, count)], sums.values[first * width :]
        kept = 0
        for i in range(len(nodes)):
            hopeful = False
            for m in range(len(best.size)):
                hopeful |= values[i * width + m] + sums.bound[m] >= best.bar[m]
            if hopeful:
                prefetch(hub_bits, nodes[i])
                nodes[kept] = nodes[i]
                for c in range(width):
                    values[kept * width + c] = values[i * width + c]
                kept += 1
        for i in range(kept):
            _add_hubs(paths.share, hub_bits[nodes[i]] & hubs, values, i * width)
        for cell in range(kept * width, len(nodes) * width):
            values[cell] = 0
        _offer_and_clear(best, nodes[:kept], values, width)


@helper
def _offer_hub_lists(best: Best, paths: Paths, sums: Sums, clock: int, hubs: np.uint64) -> None:
    """Offer the nodes reached through hubs alone, each from the shortest list that holds it."""
    width, unread = paths.share.shape[1], hubs
    while unread:
        z = np.uint64(63) - leading_zeros(unread)
        _set_bound(paths, sums, unread)
        followers, first, step = row_of(paths.second, np.uint32(z)), 0, 16
        while first < len(followers):
            hopeful = False
            for m in range(len(best.size)):
                hopeful |= could_enter(best, m, sums.bound[m], followers[first])
            if not hopeful:
                break
            # Past the head of the list, a node with no second hub cannot enter.
            alone = False
            for m in range(len(best.size)):
                alone |= could_enter(best, m, paths.share[z, m], followers[first])
            count = 0
            for v in followers[first : first + step]:
                bits = paths.hub_bits[v] & hubs
                if (alone or bits != _ONE << z) and not bits & ~unread and sums.slot[v] < clock:
                    sums.nodes[count] = v
                    _add_hubs(paths.share, bits, sums.values, count * width)
                    count += 1
            _offer_and_clear(best, sums.nodes[:count], sums.values, width)
            first, step = first + step, min(2 * step, BATCH)
        unread ^= _ONE << z


@kernel
def two_hop_lists(best: Best, sources: Array, first_row: int, paths: Paths, sums: Sums) -> int:
    width = paths.share.shape[1]
    for row in range(first_row, len(sources)):
        u = sources[row]
        if not open_row(best, u):
            return row
        low, high, hubs = paths.first.indptr[u], paths.first.indptr[u + 1], np.uint64(0)
        while low < high and paths.first.indices[low] < paths.hubs:
            hubs |= _ONE << np.uint64(paths.first.indices[low])
            low += 1
        clock = start_clock(sums)
        count = add_lists(paths, sums, clock, low, high)
        sums.clock[0] += count
        if paths.overlap >= 0:
            for i in range(count):
                cell = i * width + paths.overlap
                sums.values[cell] = overlap_ratio(paths, u, sums.nodes[i], sums.values[cell])
        if hubs:
            _offer_with_hubs(best, paths, sums, count, hubs)
            _offer_hub_lists(best, paths, sums, clock, hubs)
        else:
            _offer_and_clear(best, sums.nodes[:count], sums.values, width)
        close_row(best, row)
    return len(sources)


@kernel
def join_rows(
    starts: Array, ends: Array, nodes: Array, values: Array, sums: Sums,
    indptr: Array, joined_nodes: Array, joined: Array,
) -> None:  # fmt: skip
    """Line up several methods' rows: joined[m, entry] for every node that any of them lists. joined starts at 0."""
    for row in range(starts.shape[1]):
        clock, count, first = start_clock(sums), 0, indptr[row]
        for m in range(len(starts)):
            room = joined[m, first:]
            for at in range(starts[m, row], ends[m, row]):
                place, count = touch(sums.slot, joined_nodes[first:], clock, count, nodes[at])
                room[place] = values[at]
        sums.clock[0] += count
        indptr[row + 1] = first + count
