"""Rows of X_t = restart * I + X_(t-1) @ diag(scale) @ A, for PPR and Katz, and the levels of PropFlow.

Every sum runs from the highest-numbered z down, whether it is pushed from z or pulled by v.
"""

from typing import NamedTuple

import numpy as np

from mr_jobs.kernels.best import Best
from mr_jobs.kernels.jit import helper, inline, kernel, larger, leading_zeros, prefetch, smaller
from mr_jobs.runtime.arrays import Array
from mr_jobs.runtime.sparse import Matrix

GROUP_WORDS = 64
_ONE, _WORD, _GROUP = np.uint64(1), np.uint64(6), np.uint64(12)
TINY = 5e-324  # a sum that underflows still has to mark its node as touched


class Giant(NamedTuple):
    """Node 0, if its list is too long to walk for each of its neighbours. Otherwise the arrays are empty.

    By linearity its share of the last two multiplies is a multiple of one vector, which is worked out once.
    """

    linked: Array  # [z]
    gain: Array  # [v] the sum of scale over the neighbours that v shares with it
    by_gain: Array  # the nodes, from the highest gain down


class Walk(NamedTuple):
    forward: Matrix
    backward: Matrix  # its transpose
    scale: Array  # [z]
    restart: float
    flows: bool  # PropFlow: only nodes reached for the first time pass anything on, and all levels add up
    reach: Array  # [v] falling, and at least the total weight of v's row in backward
    mean_weight: float
    head_reach: Array  # [z] of the first node of z's row in forward
    giant: Giant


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
    next_reach: Array  # [entry] of the next node in its list
    bin: Array  # [entry] of its rate
    rates: Array  # [bin, 3] the number of rates there, their sum, and the reach above which they are pushed
    owed: Array  # [1] what the giant has not passed on to its neighbours outside the row
    bits: Array  # one for each node
    groups: Array  # whether any of GROUP_WORDS words of bits is set


@inline
def add(sums: Array, touched: Array, count: int, v: int, amount: float) -> int:
    before = sums[v]
    sums[v] = before + amount
    touched[np.uint64(count)] = v
    return count + int(before == 0)


@inline
def _add_and_mark(walker: Walker, v: int, amount: float) -> None:
    walker.sums[v] += amount
    walker.bits[np.uint64(v) >> _WORD] |= _ONE << (np.uint64(v) & np.uint64(63))
    walker.groups[np.uint64(v) >> _GROUP] = True


@helper
def _marked_nodes(walker: Walker) -> int:
    """List the marked nodes in falling order, and clear their marks."""
    bits, nodes, count = walker.bits, walker.nodes, np.uint64(0)
    for group in range(len(walker.groups) - 1, -1, -1):
        if not walker.groups[group]:
            continue
        walker.groups[group] = False
        # A branch on each word and each bit would be mispredicted, so words are listed first, and bits go by fours.
        words, found = walker.touched, np.uint64(0)
        for at in range(group * GROUP_WORDS + GROUP_WORDS - 1, group * GROUP_WORDS - 1, -1):
            words[found] = at
            found += np.uint64(bits[np.uint64(at)] != 0)
        for at in words[:found]:
            word, bits[at] = bits[at], 0
            while word:
                for _ in range(4):
                    bit = np.uint64(63) - leading_zeros(word | _ONE)
                    nodes[count] = np.uint64(at) << _WORD | bit
                    count += np.uint64(word != 0)
                    word &= ~(_ONE << bit)
    return int(np.int64(count))


@helper
def _multiply(walk: Walk, walker: Walker, size: int, u: int, reached: int, defer: bool) -> tuple[int, int]:
    """Replace the current row by the next one. Returns its size, and the number of nodes that flow has reached."""
    links, sums, owed = walk.forward, walker.sums, 0.0
    if defer and size and walker.nodes[size - 1] == 0:
        size, owed = size - 1, larger(walker.values[size - 1] * walk.scale[0], TINY)
    walker.owed[0] = owed
    for i in range(size):
        z = walker.nodes[i]
        prefetch(links.indices, links.indptr[walker.nodes[smaller(i + 2, size - 1)]])
        rate = larger(walker.values[i] * walk.scale[z], TINY)
        if len(links.values):
            for at in range(links.indptr[z], links.indptr[z + 1]):
                _add_and_mark(walker, links.indices[at], larger(rate * links.values[at], TINY))
        else:
            for v in links.indices[links.indptr[z] : links.indptr[z + 1]]:
                _add_and_mark(walker, v, rate)
    if owed and walk.giant.linked[u]:
        _add_and_mark(walker, u, owed)
    if walk.restart:
        _add_and_mark(walker, u, walk.restart)
    count, size = _marked_nodes(walker), 0
    for v in walker.nodes[:count]:
        value, sums[v] = sums[v], 0
        if owed and v != u and walk.giant.linked[v]:
            value += owed
        if walk.flows:
            before = walker.received[v]
            reached = add(walker.received, walker.reached, reached, v, value)
            if before:
                continue
        walker.nodes[np.uint64(size)], walker.values[np.uint64(size)] = v, value
        size += 1
    return size, reached


@helper
def walk_on(walk: Walk, walker: Walker, x: Matrix, row: int, u: int, steps: int, defer: bool) -> tuple[int, int]:
    """Load a row of X, and multiply it so many times. With defer, the last time leaves out the giant's list."""
    size, reached = x.indptr[row + 1] - x.indptr[row], np.int64(0)
    for i in range(size):
        walker.nodes[i], walker.values[i] = x.indices[x.indptr[row] + i], x.values[x.indptr[row] + i]
    if walk.flows:
        reached = add(walker.received, walker.reached, reached, u, 1.0)
    walker.owed[0] = 0
    for step in range(steps):
        size, reached = _multiply(walk, walker, size, u, reached, defer and step == steps - 1)
    return size, int(reached)


@helper
def set_rates(walk: Walk, walker: Walker, size: int) -> None:
    for i in range(size):
        walker.rate[walker.nodes[i]] = larger(walker.values[i] * walk.scale[walker.nodes[i]], TINY)


@helper
def pull(walk: Walk, walker: Walker, v: int) -> float:
    """v's entry after one more multiply."""
    links, total = walk.backward, walker.received[v] if walk.flows else 0.0
    at, first, owed = np.uint64(links.indptr[v + 1]), np.uint64(links.indptr[v]), walker.owed[0]
    while at > first:
        at -= _ONE
        z = links.indices[at]
        rate = walker.rate[z]
        if owed and not rate and walk.giant.linked[z]:
            rate = larger(owed * walk.scale[z], TINY)
        total += rate * links.values[at] if len(links.values) else rate
    return float(total)


@helper
def clear(walker: Walker, size: int, reached: int) -> None:
    for z in walker.nodes[:size]:
        walker.rate[z] = 0
    for v in walker.reached[:reached]:
        walker.received[v] = 0


@kernel
def walk_rows(best: Best, sources: Array, first_row: int, x: Matrix, steps: int, walk: Walk, walker: Walker) -> int:
    """All of X after so many more multiplies, written where lists would be."""
    for row in range(first_row, len(sources)):
        first = best.start[0]
        if first + best.k > best.nodes.shape[1]:
            return row
        size, _ = walk_on(walk, walker, x, row, sources[row], steps, np.bool_(False))
        for i in range(size):
            best.nodes[0, first + i], best.scores[0, first + i] = walker.nodes[i], walker.values[i]
        best.start[0] = best.ends[0, row + 1] = first + size
    return len(sources)


@kernel
def walk_pairs(sources: Array, asked: Matrix, x: Matrix, steps: int, walk: Walk, walker: Walker) -> None:
    """Fill in the values of the asked entries of X after so many more multiplies."""
    for row in range(len(sources)):
        size, reached = walk_on(walk, walker, x, row, sources[row], steps - 1, len(walk.giant.gain) > 0)
        set_rates(walk, walker, size)
        for at in range(asked.indptr[row], asked.indptr[row + 1]):
            asked.values[at] = pull(walk, walker, asked.indices[at])
        clear(walker, size, reached)
