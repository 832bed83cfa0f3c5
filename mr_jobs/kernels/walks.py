"""Rows of X_t = restart * I + X_(t-1) @ diag(scale) @ A, for PPR and Katz, and the levels of PropFlow.

A row lives in the accumulator, in the order in which its nodes were first reached. Where a walk has hubs, the source
passes nothing to them here: their shares are kept apart, as pending.py explains.

In a panel, a multiply before the last reaches only the panel's nodes, and the last starts only from them. It then
gives the part of each score that passes through that panel.
"""

from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.accumulator import Sums, Table, open_table, touch
from mrlink.mr_jobs.kernels.best import Best, is_stopped
from mrlink.mr_jobs.kernels.hubs import head_of
from mrlink.mr_jobs.kernels.instructions import choose, larger, prefetch, prefetch_ahead, prefetch_list, smaller
from mrlink.mr_jobs.kernels.jit import helper, inline, kernel, wide

TINY = 5e-324  # what is passed on never underflows to zero, which would mean that a node was not reached
NO_NODE = (1 << 32) - 1
_AHEAD = 32

# A node's list, and what is needed to pass something down it, in one cache line. For a node of the graph, the factor
# is its scale. For an entry of a row, it is the rate that each neighbour gets. first is the list's head, or NO_NODE.
OUTLET = np.dtype([("factor", float), ("start", np.uint64), ("size", np.uint32), ("first", np.uint32)])


class Walk(NamedTuple):
    forward: Matrix  # the links of the last multiply
    backward: Matrix  # its transpose
    early: Matrix  # the links of the multiplies before it; with one panel, forward
    panel: np.uint32
    panels: np.uint32
    outlets: Array  # OUTLET into forward, for each of the panel's nodes, and then an empty one
    scale: Array  # [z]
    restart: float
    flows: bool  # PropFlow: only nodes reached for the first time pass anything on, and all levels add up
    reaching: Array  # [bin] from this node on, no row of backward weighs more than the bin's lower edge
    mean_weight: float
    hubs: int  # the nodes below this number are hubs
    giants: int  # and those below this one have lists that may be too long to read even once
    most_pushed: int  # of the giants, whose sums are then worked out for every source
    worth_reading: int  # so many entries of a source's hubs cost less to add than to look for
    seeds: Matrix  # one row with what a restart adds where, if that is not `restart` at the source


class Walker(NamedTuple):
    """One thread's scratch, beside the accumulator."""

    entries: Array  # [place] OUTLET
    received: Array  # [node] PropFlow's earlier levels; all zero between rows
    reached: Array  # the nodes that have received


class Row(NamedTuple):
    table: Table
    size: int
    reached: int


@inline
def outlet_of(walk: Walk, y: int) -> np.uint32:
    """Its place among the outlets."""
    if walk.panels == 1:
        return np.uint32(y)
    place = np.uint32(np.uint32(y) // walk.panels)
    return choose(place * walk.panels + walk.panel == y, place, np.uint32(len(walk.outlets) - 1))


@helper
def set_rates(walk: Walk, sums: Sums, entries: Array, size: int) -> int:
    """Get the row's entries ready for the last multiply. Returns the number of paths that lead on from them."""
    paths, nodes, outlets = 0, sums.nodes[:size], walk.outlets
    for i in range(size):
        prefetch(outlets, outlet_of(walk, nodes[smaller(i + _AHEAD, size - 1)]))
        outlet, entry, value = outlets[outlet_of(walk, nodes[i])], entries[i], sums.values[i]
        entry.factor, entry.start = larger(value * outlet.factor, TINY), outlet.start
        entry.size, entry.first = (outlet.size, outlet.first) if value else (np.uint32(0), np.uint32(NO_NODE))
        paths += entry.size
    return paths


@inline
def early_list(walk: Walk, y: int) -> tuple[float, np.uint64, np.uint32]:
    """The node's scale, and the start and size of its row of early."""
    if walk.panels == 1:
        return walk.outlets[y].factor, walk.outlets[y].start, walk.outlets[y].size
    start = walk.early.indptr[y]
    return walk.scale[y], np.uint64(start), np.uint32(walk.early.indptr[y + 1] - start)


@helper
def _set_early_rates(walk: Walk, sums: Sums, entries: Array, size: int) -> int:
    paths, nodes = 0, sums.nodes[:size]
    for i in range(size):
        if walk.panels == 1:
            prefetch_ahead(walk.outlets, nodes, i)
        (scale, start, count), entry = early_list(walk, nodes[i]), entries[i]
        entry.factor, entry.start = larger(sums.values[i] * scale, TINY), start
        entry.size = count if sums.values[i] else np.uint32(0)
        paths += entry.size
    return paths


@inline
def close_row_of_x(sums: Sums, row: Row) -> None:
    for i in range(row.size):
        sums.values[i] = 0
    sums.clock[0] = row.table.clock + row.size


@inline
def add_to(sums: Sums, table: Table, size: int, v: int, amount: float) -> int:
    place, size = touch(sums.slot, sums.nodes, table, size, v)
    sums.values[place] += amount
    return size


@helper
def pass_down(links: Matrix, start: int, end: int, rate: float, sums: Sums, table: Table, size: int) -> int:
    """Add the rate along these links. Returns the row's new size."""
    if len(links.values):
        for at in range(start, end):
            size = add_to(sums, table, size, links.indices[at], larger(rate * links.values[at], TINY))
    else:
        for v in links.indices[start:end]:
            size = add_to(sums, table, size, v, rate)
    return size


@helper
def pass_on(links: Matrix, entries: Array, sums: Sums, table: Table) -> int:
    """Fill an empty row from these entries. Returns its size."""
    size = wide(0)
    for i in range(smaller(len(entries), 16)):
        prefetch(links.indices, entries[i].start)
    for i in range(len(entries)):
        entry, later = entries[i], entries[smaller(i + 3, len(entries) - 1)]
        prefetch_list(links.indices, later.start, later.size)
        size = pass_down(links, entry.start, entry.start + entry.size, entry.factor, sums, table, size)
    return size


@inline
def _keep_the_new(walker: Walker, sums: Sums, size: int, reached: int) -> int:
    for i in range(size):
        v = sums.nodes[i]
        before, walker.reached[reached] = walker.received[v], v
        walker.received[v] += sums.values[i]
        sums.values[i], reached = 0.0 if before else sums.values[i], reached + int(before == 0 and sums.values[i] > 0)
    return reached


@helper
def walk_on(
    walk: Walk, walker: Walker, sums: Sums, x: Matrix, at: int, u: int, steps: int, spare: int, stop: Array
) -> Row:
    """Load the row of X that is at this place, and multiply it so many times. It keeps room for spare entries."""
    table, size, reached = open_table(sums, x.indptr[at + 1] - x.indptr[at] + spare), wide(0), wide(0)
    for i in range(x.indptr[at], x.indptr[at + 1]):
        size = add_to(sums, table, size, x.indices[i], x.values[i])
    seeded = len(walk.seeds.indptr) > 0  # the source is then a node like any other
    if walk.flows:
        reached = _keep_the_new(walker, sums, size, reached)
        if seeded and u < len(walker.received):
            walker.received[u], walker.reached[reached], reached = 1.0, u, reached + 1
    for _ in range(steps):
        if is_stopped(stop):
            break
        paths = _set_early_rates(walk, sums, walker.entries, size)
        for i in range(size if walk.hubs and not seeded else 0):
            if sums.nodes[i] == u:
                start, end = head_of(walk.early, u, walk.hubs)
                walker.entries[i].start, walker.entries[i].size = end, walker.entries[i].size - (end - start)
        close_row_of_x(sums, Row(table, size, reached))
        table = open_table(sums, paths + len(walk.seeds.indices) + 1 + spare)
        size = pass_on(walk.early, walker.entries[:size][::-1], sums, table)
        for i in range(len(walk.seeds.indices) if walk.restart else 0):
            size = add_to(sums, table, size, walk.seeds.indices[i], walk.seeds.values[i])
        if walk.restart and not seeded:
            size = add_to(sums, table, size, u, walk.restart)
        if walk.flows:
            reached = _keep_the_new(walker, sums, size, reached)
    return Row(table, size, reached)


@kernel
def walk_rows(
    best: Best, sources: Array, first_row: int, x: Matrix, steps: int, walk: Walk, walker: Walker, sums: Sums
) -> int:
    """X after so many more multiplies, written where lists would be."""
    for at in range(first_row, len(sources)):
        first = best.start[0]
        if first + best.k > best.nodes.shape[1] or is_stopped(best.stop):
            return at
        row = walk_on(walk, walker, sums, x, at, sources[at], steps, wide(0), best.stop)
        for i in range(row.size):
            best.nodes[0, first + i], best.scores[0, first + i] = sums.nodes[i], sums.values[i]
        best.start[0] = best.ends[0, at + 1] = first + row.size
        close_row_of_x(sums, row)
    return len(sources)
