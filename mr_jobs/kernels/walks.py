"""Rows of X_t = restart * I + X_(t-1) @ diag(scale) @ A, for PPR and Katz, and the levels of PropFlow.

Every sum runs from the highest-numbered z down, whether it is pushed from z or pulled by v.
"""

from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.best import Best
from mrlink.mr_jobs.kernels.instructions import (
    choose,
    larger,
    leading_zeros,
    prefetch,
    prefetch_ahead,
    prefetch_list,
    smaller,
)
from mrlink.mr_jobs.kernels.jit import helper, inline, kernel

BIN_SHIFT = 49  # leaves a float its exponent and three more bits
BINS = 1 << (63 - BIN_SHIFT)
GROUP_WORDS = 64
_ONE, _WORD, _GROUP = np.uint64(1), np.uint64(6), np.uint64(12)
TINY = 5e-324  # a sum that underflows still has to mark its node as touched
NO_NODE = (1 << 32) - 1
_ALWAYS_CACHED = 1 << 18  # up to so many nodes, most rates are found in the cache

# What a node's entry needs in order to be passed on, in one cache line. first is the head of its list, or NO_NODE.
OUTLET = np.dtype([("scale", float), ("start", np.uint64), ("size", np.uint32), ("first", np.uint32)])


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
    outlets: Array  # [z] OUTLET
    restart: float
    flows: bool  # PropFlow: only nodes reached for the first time pass anything on, and all levels add up
    reaching: Array  # [bin] from this node on, no row of backward weighs more than the bin's lower edge
    mean_weight: float
    giant: Giant
    seeds: Matrix  # one row with what a restart adds where, if that is not `restart` at the source


class Walker(NamedTuple):
    """One thread's scratch space. The arrays by node are all zero between rows."""

    nodes: Array  # the current row of X, in falling order
    values: Array
    touched: Array  # the nodes that have a sum
    partial: Array  # their sums, side by side
    words: Array  # those of one group's words of bits that have a mark
    busy: Array  # the entries whose lists are to be pushed further
    finalists: Array  # the nodes to be summed in full
    sums: Array  # [node] of the last multiply
    rate: Array  # [node] what it passes to each neighbour or, during a multiply, has collected; then a spare 0
    received: Array  # [node] PropFlow's earlier levels
    reached: Array  # the nodes that have received
    cursor: Array  # [entry] how far its list has been pushed
    next_node: Array  # [entry] in its list
    bin: Array  # [entry] of its rate
    counts: Array  # [bin] of rates
    limits: Array  # [bin] its rates are pushed to the nodes below this one
    queued_nodes: Array  # pushes that wait for their sums to load
    queued_amounts: Array
    owed: Array  # [1] what the giant has not passed on to its neighbours outside the row
    bits: Array  # one for each node that has a rate
    groups: Array  # whether any of GROUP_WORDS words of bits is set


@inline
def bin_of(value: float) -> int:
    return int((np.float64(value).view(np.int64) >> BIN_SHIFT) & (BINS - 1))


@inline
def add(sums: Array, touched: Array, count: int, v: int, amount: float) -> int:
    before = sums[v]
    sums[v] = before + amount
    touched[np.uint64(count)] = v
    return count + int(before == 0)


@inline
def is_large(walker: Walker) -> bool:
    return len(walker.rate) > _ALWAYS_CACHED


@inline
def fetch_if_large(walker: Walker, array: Array, nodes: Array, at: int) -> None:
    """On a graph that fits the cache, prefetching costs more than it saves."""
    if is_large(walker):
        prefetch_ahead(array, nodes, at)


@inline
def _bit(v: int) -> np.uint64:
    return _ONE << (np.uint64(v) & np.uint64(63))


@inline
def _add_and_mark(walker: Walker, v: int, amount: float, scattered: bool) -> None:
    walker.rate[v] += amount
    walker.bits[np.uint64(v) >> _WORD] |= _bit(v)
    if scattered:
        walker.groups[np.uint64(v) >> _GROUP] = True


@helper
def _marked_nodes(walker: Walker, scattered: bool) -> int:
    """List the marked nodes in falling order, and clear their marks."""
    bits, nodes, count = walker.bits, walker.nodes, np.uint64(0)
    for group in range(len(walker.groups) - 1, -1, -1):
        if scattered and not walker.groups[group]:
            continue
        walker.groups[group] = False
        # A branch on each word and each bit would be mispredicted, so words are listed first, and bits go by fours.
        words, found = walker.words, np.uint64(0)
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
    links, outlets, owed = walk.forward, walk.outlets, 0.0
    if defer and size and walker.nodes[size - 1] == 0:
        size, owed = size - 1, larger(walker.values[size - 1] * outlets[0].scale, TINY)
    walker.owed[0] = owed
    paths = 0
    for z in walker.nodes[:size]:
        prefetch(links.indices, outlets[z].start)
        paths += outlets[z].size
    scattered = paths < len(walker.bits)  # otherwise reading every word of bits costs less than marking groups
    for i in range(size):
        later, outlet = outlets[walker.nodes[smaller(i + 2, size - 1)]], outlets[walker.nodes[i]]
        prefetch_list(links.indices, later.start, later.size)
        rate = larger(walker.values[i] * outlet.scale, TINY)
        if len(links.values):
            for at in range(outlet.start, outlet.start + outlet.size):
                _add_and_mark(walker, links.indices[at], larger(rate * links.values[at], TINY), scattered)
        else:
            for at in range(outlet.start, outlet.start + outlet.size):
                fetch_if_large(walker, walker.rate, links.indices, at)
                _add_and_mark(walker, links.indices[at], rate, scattered)
    if len(walk.seeds.indices):
        u = np.uint32(NO_NODE)  # type: ignore[assignment]  # the source is a node like any other now
        for at in range(len(walk.seeds.indices) if walk.restart else 0):
            _add_and_mark(walker, walk.seeds.indices[at], walk.seeds.values[at], scattered)
    else:
        if owed and walk.giant.linked[u]:
            _add_and_mark(walker, u, owed, scattered)
        if walk.restart:
            _add_and_mark(walker, u, walk.restart, scattered)
    count, size = _marked_nodes(walker, scattered), 0
    for i in range(count):
        fetch_if_large(walker, walker.rate, walker.nodes, i)
        v = walker.nodes[i]
        value, walker.rate[v] = walker.rate[v], 0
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
        if u < len(walker.received):
            reached = add(walker.received, walker.reached, reached, u, 1.0)
        for at in range(len(walk.seeds.indices)):
            reached = add(walker.received, walker.reached, reached, walk.seeds.indices[at], 1.0)
    walker.owed[0] = 0
    for step in range(steps):
        size, reached = _multiply(walk, walker, size, u, reached, defer and step == steps - 1)
    return size, int(reached)


@inline
def _count_rate(walker: Walker, i: int, low: int, high: int) -> tuple[int, int]:
    if walker.next_node[i] == NO_NODE:  # its rate is next to zero, and would stretch the range over all bins
        return low, high
    walker.counts[walker.bin[i]] += 1
    return smaller(low, np.int64(walker.bin[i])), larger(high, np.int64(walker.bin[i]) + 1)


@helper
def set_rates(walk: Walk, walker: Walker, size: int) -> tuple[int, int]:
    """Get the current row ready for its last multiply. Returns the range of the rates' bins."""
    low, high = BINS, 0
    for i in range(size):
        prefetch_ahead(walk.outlets, walker.nodes, i)
        fetch_if_large(walker, walker.rate, walker.nodes, i)
        z = walker.nodes[i]
        outlet = walk.outlets[z]
        walker.rate[z] = rate = larger(walker.values[i] * outlet.scale, TINY)
        walker.bin[i], walker.cursor[i], walker.next_node[i] = bin_of(rate), outlet.start, outlet.first
        if not is_large(walker):
            low, high = _count_rate(walker, i, low, high)
    if is_large(walker):  # there, counting in the loop above would hold up its loads
        for i in range(size):
            walker.bits[np.uint64(walker.nodes[i]) >> _WORD] |= _bit(walker.nodes[i])
            low, high = _count_rate(walker, i, low, high)
    return low, high


@helper
def pull(walk: Walk, walker: Walker, v: int) -> float:
    """v's entry after one more multiply."""
    links, total = walk.backward, walker.received[v] if walk.flows else 0.0
    at, first, owed = np.uint64(links.indptr[v + 1]), np.uint64(links.indptr[v]), walker.owed[0]
    nobody = np.uint64(len(walker.rate) - 1)
    while at > first:
        at -= _ONE
        z = np.uint64(links.indices[at])
        # Most neighbours have no rate, and their bit says so without a trip to memory.
        rate = walker.rate[choose(walker.bits[z >> _WORD] & _bit(z) != 0, z, nobody) if is_large(walker) else z]
        if owed and not rate and walk.giant.linked[z]:
            rate = larger(owed * walk.outlets[z].scale, TINY)
        total += rate * links.values[at] if len(links.values) else rate
    return float(total)


@helper
def clear(walker: Walker, size: int, reached: int, low: int, high: int) -> None:
    for at in range(low, high):
        walker.counts[at] = 0
    for z in walker.nodes[:size]:
        walker.rate[z] = walker.bits[np.uint64(z) >> _WORD] = 0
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
        low, high = set_rates(walk, walker, size)
        for at in range(asked.indptr[row], asked.indptr[row + 1]):
            asked.values[at] = pull(walk, walker, asked.indices[at])
        clear(walker, size, reached, low, high)
