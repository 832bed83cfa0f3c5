"""The exact scores of a walk's last multiply, from the row that pending.py leaves.

- A giant's list may be too long to read. It scores what Y gives it, plus each hub's share times V_z from a table.
- Any other node pulls from its neighbours y, from the highest down. y holds its entry of the row, plus what the hubs
  with long lists add, which are found at the head of y's own list.

Lists, pairs and whole rows all add in this order, and so have the same bits.
"""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.accumulator import Sums, open_table, place_of
from mrlink.mr_jobs.kernels.best import Best, close_row, is_stopped, offer, open_row
from mrlink.mr_jobs.kernels.instructions import choose, prefetch
from mrlink.mr_jobs.kernels.jit import helper, inline, kernel, wide
from mrlink.mr_jobs.kernels.marks import Marks, in_falling_order
from mrlink.mr_jobs.kernels.matrix import row_of, value_at
from mrlink.mr_jobs.kernels.pending import Pending, Shares, Vectors, close_pending, open_pending, pull_from_y
from mrlink.mr_jobs.kernels.walks import (
    Row,
    Walk,
    Walker,
    add_to,
    close_row_of_x,
    pass_on,
    set_rates,
)

_ONE = np.uint64(1)


@inline
def _with_hubs(at_giants: Array, shares: Shares, hubs: int, v: int, total: float) -> float:
    for i in range(hubs):
        total += shares.amounts[i] * at_giants[shares.hubs[i], v]
    return total


@helper
def _pull(links: Matrix, scale: Array, sums: Sums, row: Row, v: int) -> float:
    total, at = 0.0, np.uint64(links.indptr[v + 1])
    while at > np.uint64(links.indptr[v]):
        at -= _ONE
        y = links.indices[at]
        place, found = place_of(sums, row.table, row.size, y)
        rate = sums.values[place] * scale[choose(found, y, np.uint32(0))]
        total += rate * links.values[at] if len(links.values) else rate
    return total


@inline
def _from_hubs(links: Matrix, rates: Array, y: int, last_hub: int) -> float:
    total, at, end = 0.0, np.uint64(links.indptr[y]), np.uint64(links.indptr[y + 1])
    while at < end and links.indices[at] <= last_hub:
        total, at = total + rates[links.indices[at]] * value_at(links, at), at + _ONE
    return total


@helper
def _pull_beside_long_lists(
    walk: Walk, signatures: Array, shares: Shares, sums: Sums, pending: Pending, v: int
) -> float:
    links, total, at = walk.backward, 0.0, np.uint64(walk.backward.indptr[v + 1])
    whole = walk.forward  # walks with hubs follow links both ways, so a node's row lists those that reach it
    for y in row_of(links, v):
        prefetch(signatures, y)
        prefetch(whole.indptr, y)
    for y in row_of(links, v):
        if y >= walk.giants and signatures[y] & pending.signature:
            prefetch(whole.indices, whole.indptr[y])
            prefetch(walk.scale, y)
    while at > np.uint64(links.indptr[v]):
        at -= _ONE
        y = links.indices[at]
        value = sums.values[place_of(sums, pending.row.table, pending.row.size, y)[0]]
        if y < walk.giants:
            value += shares.unread_sum[y]
        elif signatures[y] & pending.signature:
            value += _from_hubs(whole, shares.unread_rate, y, shares.hubs[pending.unread - 1])
        if value:
            total += value * walk.scale[y] * value_at(links, at)
    return total


@inline
def score_of(
    walk: Walk, vectors: Vectors, walker: Walker, shares: Shares, sums: Sums, pending: Pending, v: int
) -> float:
    if v < pending.giants:
        total, entries = shares.sums[v], walker.entries[: pending.pushing]
        if v >= pending.pushed:
            total = pull_from_y(walk.backward, sums, pending.row.table, entries, v)
        total = _with_hubs(vectors.at_giants, shares, pending.hubs, v, total)
    elif pending.unread:
        total = _pull_beside_long_lists(walk, vectors.signatures, shares, sums, pending, v)
    else:
        total = _pull(walk.backward, walk.scale, sums, pending.row, v)
    return float(total + walker.received[v]) if walk.flows else total


@kernel
def walk_pairs(
    sources: Array, asked: Matrix, x: Matrix, steps: int, walk: Walk, vectors: Vectors, walker: Walker, shares: Shares,
    sums: Sums, stop: Array,
) -> None:  # fmt: skip
    """Fill in the values of the asked entries of X after so many more multiplies."""
    for at in range(len(sources)):
        if is_stopped(stop):
            return
        if asked.indptr[at] == asked.indptr[at + 1]:
            continue
        for v in row_of(asked, at):
            prefetch(walk.backward.indptr, v)
        pending = open_pending(walk, vectors, walker, shares, sums, x, at, sources[at], steps, np.bool_(False), stop)
        for v in row_of(asked, at):
            prefetch(walk.backward.indices, walk.backward.indptr[v])
        for pair in range(asked.indptr[at], asked.indptr[at + 1]):
            asked.values[pair] = score_of(walk, vectors, walker, shares, sums, pending, asked.indices[pair])
        close_pending(walker, shares, sums, pending, walk.giants)


@kernel
def walk_whole_rows(
    best: Best, sources: Array, first_row: int, x: Matrix, steps: int, walk: Walk, vectors: Vectors, walker: Walker,
    shares: Shares, sums: Sums, marks: Marks, order: Array,
) -> int:  # fmt: skip
    """All entries of X after so many more multiplies."""
    for at in range(first_row, len(sources)):
        if not open_row(best, sources, at):
            return at
        pending = open_pending(
            walk, vectors, walker, shares, sums, x, at, sources[at], steps, np.bool_(True), best.stop
        )
        row, entries, paths = pending.row, walker.entries, pending.row.reached
        in_falling_order(marks, sums.nodes[: row.size], order)
        for i in range(row.size):
            entries[i].factor = sums.values[place_of(sums, row.table, row.size, order[i])[0]]
        for i in range(row.size):
            sums.nodes[i], sums.values[i] = order[i], entries[i].factor
        paths += set_rates(walk, sums, entries, row.size)
        close_row_of_x(sums, row)
        table = open_table(sums, paths)
        size = pass_on(walk.forward, entries[: row.size], sums, table)
        for i in range(size):
            v = sums.nodes[i]
            if v < pending.giants:
                sums.values[i] = _with_hubs(vectors.at_giants, shares, pending.hubs, v, shares.sums[v])
        for v in walker.reached[: row.reached]:
            size = add_to(sums, table, size, v, walker.received[v])
        offer(best, wide(0), sums.nodes[:size], sums.values, wide(1))
        last = Pending(Row(table, size, row.reached), 0, pending.hubs, 0, pending.signature, 0, 0, pending.touched)
        close_pending(walker, shares, sums, last, walk.giants)
        close_row(best, at)
    return len(sources)
