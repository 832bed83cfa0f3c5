"""The sparse accumulator: it gives each node that a row touches one place, however often it comes up."""

from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.kernels.instructions import choose, leading_zeros
from mrlink.mr_jobs.kernels.jit import helper, inline, kernel

_SPARSENESS = 6  # slots for each node in a hashed table, which makes collisions rare
_ALWAYS_CACHED = 1 << 17  # up to so many nodes, a slot for each takes half of a 1 MB cache
_MIX = np.uint64(0x9E3779B97F4A7C15)
_ONE = np.uint64(1)


class Sums(NamedTuple):
    """One thread's accumulator. Sums are packed in the order of first touch, so that they stay in the cache."""

    slot: Array  # clock + a place in nodes; anything below clock is left from earlier rows, so none is ever cleared
    clock: Array  # [1]
    nodes: Array
    values: Array  # [place * width + c], all zero between rows
    bound: Array  # [c] the most that the unread hubs can add
    bars: Array  # [2, c] bar and high_bar, less that
    hopefuls: Array


class Table(NamedTuple):
    """Where a row looks for a node's slot: from the top bits of its hash on or, without a shift, in slot v."""

    clock: int
    shift: np.uint64
    mask: np.uint64


@helper
def open_table(sums: Sums, entries: int) -> Table:
    """A table for a row with at most so many nodes. A small one stays in the cache; one for all nodes cannot."""
    if sums.clock[0] + len(sums.slot) >= 1 << 32:
        for v in range(len(sums.slot)):
            sums.slot[v] = 0
        sums.clock[0] = 1
    bits = 64 - leading_zeros(np.int64(_SPARSENESS * entries + 1))
    if 2 << bits > len(sums.slot) or len(sums.slot) < _ALWAYS_CACHED:
        return Table(sums.clock[0], np.uint64(0), ~np.uint64(0))
    return Table(sums.clock[0], np.uint64(64 - bits), np.uint64((1 << bits) - 1))


@inline
def _home(table: Table, v: int) -> np.uint64:
    return (np.uint64(v) * _MIX) >> table.shift if table.shift else np.uint64(v)


@inline
def touch(slot: Array, nodes: Array, table: Table, count: int, v: int) -> tuple[np.uint64, int]:
    """v's place, and the new count of places. Whether v is new cannot be predicted, so that takes no branch."""
    nodes[np.uint64(count)] = v
    at = _home(table, v)
    while True:
        new = slot[at] < table.clock
        place = choose(new, np.int64(count), slot[at] - table.clock)
        if not table.shift or nodes[np.uint64(place)] == v:
            slot[at] = place + table.clock
            return np.uint64(place), count + new
        at = (at + _ONE) & table.mask


@inline
def place_of(sums: Sums, table: Table, count: int, v: int) -> tuple[np.uint64, bool]:
    """v's place among so many, and whether it has one. If not, the place is the next free one, whose sums are zero."""
    at = _home(table, v)
    while True:
        found = sums.slot[at] >= table.clock
        place = np.uint64(choose(found, sums.slot[at] - table.clock, np.int64(count)))
        if not table.shift or not found & (sums.nodes[place] != v):
            return place, found
        at = (at + _ONE) & table.mask


@inline
def is_touched(sums: Sums, table: Table, v: int) -> bool:
    return place_of(sums, table, 0, v)[1]


@kernel
def join_rows(
    starts: Array, ends: Array, nodes: Array, values: Array, sums: Sums,
    indptr: Array, joined_nodes: Array, joined: Array,
) -> None:  # fmt: skip
    """Line up several methods' rows: joined[m, entry] for every node that any of them lists. joined starts at 0."""
    for row in range(starts.shape[1]):
        entries = 0
        for m in range(len(starts)):
            entries += ends[m, row] - starts[m, row]
        table, count, first = open_table(sums, entries), 0, indptr[row]
        for m in range(len(starts)):
            room = joined[m, first:]
            for at in range(starts[m, row], ends[m, row]):
                place, count = touch(sums.slot, joined_nodes[first:], table, count, nodes[at])
                room[place] = values[at]
        sums.clock[0] += count
        indptr[row + 1] = first + count
