"""Rows of X_t = restart * I + X_(t-1) @ diag(scale) @ A, for PPR and Katz, and the levels of PropFlow.

Every sum runs from the highest-numbered z down, whether it is pushed from z or pulled by v.

The last multiply is most of the work, and its best K can be found without most of it. With rate[z] = X[u,z] *
scale[z], a score is the sum of rate over v's neighbours. Push rate[z] only to those v with rate[z] * reach[v] >= tau,
which is the head of z's list, and every score is short by less than tau. Lower tau until it is well under the K-th
best, and sum in full the few candidates that are within tau of it.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from mr_jobs.kernels.best import Best, close_row, is_barred, offer, open_row, restart
from mr_jobs.kernels.jit import helper, inline, kernel, prefetch
from mr_jobs.kernels.matrix import value_at
from mr_jobs.runtime.arrays import Array
from mr_jobs.runtime.sparse import Matrix

_ONE = np.uint64(1)
_TINY = 5e-324  # a sum that underflows still has to mark its node as touched
_FIRST_TAU = 0.4
_LAST_TAU = 0.6
_MAX_EAGER = 256


class Walk(NamedTuple):
    forward: Matrix
    backward: Matrix  # its transpose
    scale: Array  # [z]
    restart: float
    flows: bool  # PropFlow: only nodes reached for the first time pass anything on, and all levels add up
    reach: Array  # [v] falling, and at least the total weight of v's row in backward
    head: Array  # [z] the first node of z's row in forward


class Walker(NamedTuple):
    """One thread's scratch space. The arrays by node are all zero between rows."""

    nodes: Array  # the current row of X, in falling order
    values: Array
    touched: Array
    sums: Array  # [node]
    rate: Array  # [node]
    received: Array  # [node] PropFlow's earlier levels
    reached: Array  # the nodes that have received
    cursor: Array  # [entry] how far its list has been pushed
    gain: Array  # [entry] rate * reach of the next node in its list
    bits: Array  # a bit for each node, then a bit for each word of those


@inline
def _add(sums: Array, touched: Array, count: int, v: int, amount: float) -> int:
    before = sums[v]
    sums[v] = before + amount
    touched[np.uint64(count)] = v
    return count + int(before == 0)


@helper
def _sort_falling(touched: Array, bits: Array, nodes: Array) -> None:
    words = len(bits) * 64 // 65
    for v in touched:
        bits[v >> 6] |= _ONE << np.uint64(v & 63)
        bits[words + (v >> 12)] |= _ONE << np.uint64(v >> 6 & 63)
    count = 0
    for group in range(len(bits) - words - 1, -1, -1):
        marks, bits[words + group] = bits[words + group], 0
        while marks:
            mark = np.uint64(63) - leading_zeros(marks)
            marks ^= _ONE << mark
            at = group * 64 + np.int64(mark)
            word, bits[at] = bits[at], 0
            while word:
                bit = np.uint64(63) - leading_zeros(word)
                word ^= _ONE << bit
                nodes[count] = at * 64 + np.int64(bit)
                count += 1


@helper
def _multiply(walk: Walk, walker: Walker, size: int, u: int, reached: int) -> tuple[int, int]:
    """Replace the current row by the next one. Returns its size, and the number of nodes that flow has reached."""
    links, sums, touched, count = walk.forward, walker.sums, walker.touched, 0
    for i in range(size):
        z = walker.nodes[i]
        prefetch(links.indices, links.indptr[walker.nodes[min(i + 2, size - 1)]])
        rate = max(walker.values[i] * walk.scale[z], _TINY)
        if len(links.values):
            for at in range(links.indptr[z], links.indptr[z + 1]):
                count = _add(sums, touched, count, links.indices[at], max(rate * links.values[at], _TINY))
        else:
            for v in links.indices[links.indptr[z] : links.indptr[z + 1]]:
                count = _add(sums, touched, count, v, rate)
    if walk.restart:
        count = _add(sums, touched, count, u, walk.restart)
    _sort_falling(touched[:count], walker.bits, walker.nodes)
    size = 0
    for v in walker.nodes[:count]:
        value, sums[v] = sums[v], 0
        if walk.flows:
            before = walker.received[v]
            reached = _add(walker.received, walker.reached, reached, v, value)
            if before:
                continue
        walker.nodes[size], walker.values[size] = v, value
        size += 1
    return size, reached


@helper
def walk_on(walk: Walk, walker: Walker, x: Matrix, row: int, u: int, steps: int) -> tuple[int, int]:
    """Load a row of X, and multiply it so many times."""
    size, reached = x.indptr[row + 1] - x.indptr[row], np.int64(0)
    for i in range(size):
        walker.nodes[i], walker.values[i] = x.indices[x.indptr[row] + i], x.values[x.indptr[row] + i]
    if walk.flows:
        reached = _add(walker.received, walker.reached, reached, u, 1.0)
    for _ in range(steps):
        size, reached = _multiply(walk, walker, size, u, reached)
    return size, reached


@helper
def set_rates(walk: Walk, walker: Walker, size: int) -> None:
    for i in range(size):
        walker.rate[walker.nodes[i]] = max(walker.values[i] * walk.scale[walker.nodes[i]], _TINY)


@helper
def pull(walk: Walk, walker: Walker, v: int) -> float:
    """v's entry after one more multiply."""
    links, total = walk.backward, walker.received[v] if walk.flows else 0.0
    for at in range(links.indptr[v + 1] - 1, links.indptr[v] - 1, -1):
        total += walker.rate[links.indices[np.uint64(at)]] * value_at(links, at)
    return float(total)


@helper
def clear(walker: Walker, size: int, reached: int) -> None:
    for z in walker.nodes[:size]:
        walker.rate[z] = 0
    for v in walker.reached[:reached]:
        walker.received[v] = 0


@helper
def _push(walk: Walk, walker: Walker, size: int, count: int, tau: float, eager: int) -> tuple[int, float]:
    """Push on down each list while the gain is at least tau, or the node is numbered below eager.

    Returns the number of nodes touched, and the most that any score can still be short by.
    """
    links, sums, touched, reach = walk.forward, walker.sums, walker.touched, walk.reach
    chosen, short, busy = walker.touched[len(walker.sums) + 1 :], 0.0, 0
    for i in range(size):
        gain = walker.gain[i]
        due = (gain >= tau) | (walk.head[walker.nodes[i]] < eager)
        chosen[np.uint64(busy)] = i
        busy += due
        short = max(short, gain * (not due))
    for j in range(busy):
        prefetch(links.indices, walker.cursor[chosen[min(j + 8, busy - 1)]])
        i = chosen[j]
        z = walker.nodes[i]
        rate, at, end, gain = walker.rate[z], np.uint64(walker.cursor[i]), np.uint64(links.indptr[z + 1]), 0.0
        while at < end:
            v = links.indices[at]
            if rate * reach[v] < tau and v >= eager:
                gain = rate * reach[v]
                break
            amount = max(rate * links.values[at], _TINY) if len(links.values) else rate
            count = _add(sums, touched, count, v, amount)
            at += _ONE
        walker.cursor[i], walker.gain[i] = at, gain
        short = max(short, gain)
    return count, short


@helper
def _offer_last_multiply(best: Best, walk: Walk, walker: Walker, size: int, reached: int) -> None:
    sums, touched, count, top_gain = walker.sums, walker.touched, np.int64(0), 0.0
    for v in walker.reached[:reached]:
        count = _add(sums, touched, count, v, walker.received[v])
    for i in range(size):
        z = walker.nodes[i]
        walker.cursor[i], walker.gain[i] = walk.forward.indptr[z], walker.rate[z] * walk.reach[walk.head[z]]
        top_gain = max(top_gain, walker.gain[i])
    # Summing a hub in full costs more than the whole row, so the biggest get every push, in the first round.
    eager = len(sums) if best.k >= len(sums) and best.floor[0] <= 0 else 0
    while eager < min(_MAX_EAGER, len(sums)) and walk.backward.indptr[eager + 1] - walk.backward.indptr[eager] > size:
        eager += 1

    # The row before this multiply gives a first idea of the K-th best.
    offer(best, 0, walker.nodes[:size], walker.values, 1)
    known = best.size[0] == best.k or best.floor[0] > 0
    tau, below = best.bar[0] * _FIRST_TAU if known else top_gain / 8, eager
    while True:
        count, short = _push(walk, walker, size, count, max(tau, _TINY), below)
        restart(best, 0)
        offer(best, 0, touched[:count], sums, 0)
        if short <= _LAST_TAU * best.bar[0] and short < best.bar[0]:
            break
        tau, below = min(max(0.8 * _LAST_TAU * best.bar[0], tau / 8), short), 0

    if eager < len(sums):
        # The leaders go first: their full scores raise the bar for the rest.
        finalists, leaders = walker.touched[len(sums) + 1 :], best.size[0]
        for i in range(leaders):
            finalists[i] = best.nodes[0, best.start[0] + i]
        restart(best, 0)
        for i in range(leaders):
            v = finalists[i]
            sums[v] = sums[v] if v < eager else pull(walk, walker, v)
            offer(best, 0, finalists[i : i + 1], sums, 0)
            sums[v] = -np.inf
        for i in range(count):
            v = touched[i]
            if (sums[v] + short) * (1 + 1e-9) >= best.bar[0] and not is_barred(best, v):
                sums[v] = sums[v] if v < eager else pull(walk, walker, v)
                offer(best, 0, touched[i : i + 1], sums, 0)
    for v in touched[:count]:
        sums[v] = 0


@kernel
def walk_lists(best: Best, sources: Array, first_row: int, x: Matrix, steps: int, walk: Walk, walker: Walker) -> int:
    """The best entries of X after so many more multiplies."""
    for row in range(first_row, len(sources)):
        if not open_row(best, sources[row]):
            return row
        size, reached = walk_on(walk, walker, x, row, sources[row], steps - 1)
        set_rates(walk, walker, size)
        _offer_last_multiply(best, walk, walker, size, reached)
        clear(walker, size, reached)
        close_row(best, row)
    return len(sources)


@kernel
def walk_rows(best: Best, sources: Array, first_row: int, x: Matrix, steps: int, walk: Walk, walker: Walker) -> int:
    """All of X after so many more multiplies, written where lists would be."""
    for row in range(first_row, len(sources)):
        first = best.start[0]
        if first + best.k > best.nodes.shape[1]:
            return row
        size, _ = walk_on(walk, walker, x, row, sources[row], steps)
        for i in range(size):
            best.nodes[0, first + i], best.scores[0, first + i] = walker.nodes[i], walker.values[i]
        best.start[0] = best.ends[0, row + 1] = first + size
    return len(sources)


@kernel
def walk_pairs(sources: Array, asked: Matrix, x: Matrix, steps: int, walk: Walk, walker: Walker) -> None:
    """Fill in the values of the asked entries of X after so many more multiplies."""
    for row in range(len(sources)):
        size, reached = walk_on(walk, walker, x, row, sources[row], steps - 1)
        set_rates(walk, walker, size)
        for at in range(asked.indptr[row], asked.indptr[row + 1]):
            asked.values[at] = pull(walk, walker, asked.indices[at])
        clear(walker, size, reached)
