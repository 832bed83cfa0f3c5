"""The exact scores of a walk's last multiply, without walking through the source's hubs.

A walk is linear. What the first of three steps gives to a hub z, its share, adds share * V_z to the scores, where V_z
is what a unit at z gives after two more multiplies. The rest of the walk, up to the last multiply, is a short row Y.

- A giant's list is too long to read. Y's entries push to it, in their order, and V_z there comes from a table.
- Any other node pulls from its neighbours y, from the highest down. Each has Y[y] and then what the hubs add, again
  from the highest down. Short lists of hubs are added to the row for this. A long one is looked for in y's own list.

Lists, pairs and whole rows all add in that order, and so have the same bits.
"""

from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.accumulator import Sums, Table, open_table, place_of
from mrlink.mr_jobs.kernels.best import Best, close_row, is_stopped, offer, open_row
from mrlink.mr_jobs.kernels.hubs import head_of
from mrlink.mr_jobs.kernels.instructions import bit_of, choose, larger, prefetch, smaller
from mrlink.mr_jobs.kernels.jit import helper, inline, kernel, wide
from mrlink.mr_jobs.kernels.marks import Marks, in_falling_order
from mrlink.mr_jobs.kernels.matrix import row_of, value_at
from mrlink.mr_jobs.kernels.walks import (
    NO_NODE,
    TINY,
    Row,
    Walk,
    Walker,
    add_to,
    close_row_of_x,
    pass_down,
    pass_on,
    set_rates,
    walk_on,
)

BIN_SHIFT = 49  # leaves a float its exponent and three more bits
BINS = 1 << (63 - BIN_SHIFT)
# A giant is pushed to only if it has so many neighbours for each entry of Y. Otherwise pulling costs less.
_PUSHED_SIZE = 4
_ONE = np.uint64(1)


class Vectors(NamedTuple):
    """V_z for each hub z. hub_vectors.py fills in those that the sources need."""

    at_giants: Array  # [z, v]
    at_itself: Array  # [z]
    nodes: Array  # [z, rank] the best of all other nodes
    values: Array  # [z, rank] with a last column that no further node exceeds
    missed: Array  # [z] the most by which any of those values is short
    signatures: Array  # [y] see hubs.py
    first_hop: Matrix  # the sources' links
    first_scale: float  # of those links, if it is not the source's own


class Shares(NamedTuple):
    """One thread's scratch, for the source's hubs."""

    hubs: Array
    amounts: Array
    unread_rate: Array  # [z] what a hub whose list is not in the row passes to each neighbour; else zero
    unread_sum: Array  # [giant] what those hubs add to it
    sums: Array  # [giant] what Y pushes to it
    touched: Array  # the giants that have a sum


class Pending(NamedTuple):
    """A row that is ready for its last multiply."""

    row: Row
    pushing: int  # its first places are Y's, and have their entries set
    hubs: int  # of the source
    unread: int  # so many of those are not in the row
    signature: np.uint64  # of those hubs
    giants: int  # the nodes below this one are summed as giants
    pushed: int  # and those below this one have their sums from Y
    touched: int


@inline
def bin_of(value: float) -> int:
    return int((np.float64(value).view(np.int64) >> BIN_SHIFT) & (BINS - 1))


@helper
def _push_to_giants(links: Matrix, entries: Array, giants: int, sums: Array, touched: Array) -> int:
    """Each entry is left with the rest of its list. Returns the number of giants touched."""
    count = np.uint64(0)
    for entry in entries:
        prefetch(links.indices, choose(entry.first < giants, entry.start, np.uint64(0)))
    for entry in entries:
        if entry.first >= giants:
            continue
        at, end = entry.start, entry.start + entry.size
        while at < end and links.indices[at] < giants:
            v = links.indices[at]
            before, touched[count] = sums[v], v
            sums[v] = before + (larger(entry.factor * links.values[at], TINY) if len(links.values) else entry.factor)
            count, at = count + np.uint64(before == 0), at + _ONE
        entry.start, entry.size, entry.first = at, end - at, links.indices[at] if at < end else NO_NODE
    return wide(count)


@helper
def _pull_from_y(links: Matrix, sums: Sums, table: Table, entries: Array, v: int) -> float:
    total = 0.0
    for at in range(links.indptr[v], links.indptr[v + 1]):
        place = wide(place_of(sums, table, len(entries), links.indices[at])[0])
        if place < len(entries):
            total += entries[place].factor * value_at(links, at)
    return total


@helper
def open_pending(
    walk: Walk, vectors: Vectors, walker: Walker, shares: Shares, sums: Sums, x: Matrix, at: int, u: int, steps: int,
    read_all: bool, stop: Array,
) -> Pending:  # fmt: skip
    """Walk up to the last of so many multiplies. With read_all, the row gets the lists of all the source's hubs."""
    links, (start, end) = walk.forward, head_of(vectors.first_hop, u, walk.hubs)
    hubs, long_lists, entries, spare = wide(end - start), 0, 0, wide(0)
    for i in range(hubs - 1, -1, -1):
        z = shares.hubs[i] = vectors.first_hop.indices[start + np.uint64(i)]
        scale = vectors.first_scale if vectors.first_scale else walk.scale[u]
        shares.amounts[i] = larger(scale * value_at(vectors.first_hop, start + np.uint64(i)), TINY)
        entries += walk.outlets[z].size
        long_lists += entries > walk.worth_reading
        spare += 1 + walk.outlets[z].size * (read_all or not long_lists)
        prefetch(links.indices, walk.outlets[z].start)
    row = walk_on(walk, walker, sums, x, at, u, steps - 1, spare, stop)
    set_rates(walk.outlets, sums, walker.entries, row.size)
    pushed = smaller(wide(walk.reaching[bin_of(_PUSHED_SIZE * row.size * walk.mean_weight)]), walk.giants)
    touched = _push_to_giants(links, walker.entries[: row.size], pushed, shares.sums, shares.touched)
    giants = walk.giants if long_lists else pushed
    while read_all and pushed < giants:  # the entries will not stay Y's
        shares.sums[pushed] = _pull_from_y(
            walk.backward, sums, row.table, walker.entries[: row.size], np.uint32(pushed)
        )
        shares.touched[touched], touched, pushed = pushed, touched + 1, pushed + 1

    size, signature = row.size, np.uint64(0)
    for i in range(hubs):
        size = add_to(sums, row.table, size, shares.hubs[i], walk.restart * shares.amounts[i])
    beside = Sums(
        sums.slot, sums.clock, sums.nodes, sums.values[len(sums.nodes) :], sums.bound, sums.bars, sums.hopefuls
    )
    for i in range(hubs):
        z, outlet = shares.hubs[i], walk.outlets[shares.hubs[i]]
        rate, start, end = larger(shares.amounts[i] * outlet.factor, TINY), outlet.start, outlet.start + outlet.size
        if read_all or i >= long_lists:
            size = pass_down(links, start, end, rate, beside if i < long_lists else sums, row.table, size)
            continue
        shares.unread_rate[z], signature = rate, signature | bit_of(z)
        while start < end and links.indices[start] < walk.giants:
            shares.unread_sum[links.indices[start]] += rate * value_at(links, start)
            start += _ONE
    for i in range(size if read_all and long_lists else 0):
        sums.values[i], beside.values[i] = sums.values[i] + beside.values[i], 0
    return Pending(
        Row(row.table, size, row.reached),
        row.size,
        hubs,
        0 if read_all else long_lists,
        signature,
        giants,
        pushed,
        touched,
    )


@helper
def close_pending(walker: Walker, shares: Shares, sums: Sums, pending: Pending, walk_giants: int) -> None:
    close_row_of_x(sums, pending.row)
    for z in shares.hubs[: pending.unread]:
        shares.unread_rate[z] = 0
    for v in range(walk_giants if pending.unread else 0):
        shares.unread_sum[v] = 0
    for v in shares.touched[: pending.touched]:
        shares.sums[v] = 0
    for v in walker.reached[: pending.row.reached]:
        walker.received[v] = 0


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
    for y in row_of(links, v):
        prefetch(signatures, y)
        prefetch(links.indptr, y)
    for y in row_of(links, v):
        if y >= walk.giants and signatures[y] & pending.signature:
            prefetch(links.indices, links.indptr[y])
            prefetch(walk.scale, y)
    while at > np.uint64(links.indptr[v]):
        at -= _ONE
        y = links.indices[at]
        value = sums.values[place_of(sums, pending.row.table, pending.row.size, y)[0]]
        if y < walk.giants:
            value += shares.unread_sum[y]
        elif signatures[y] & pending.signature:
            value += _from_hubs(links, shares.unread_rate, y, shares.hubs[pending.unread - 1])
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
            total = _pull_from_y(walk.backward, sums, pending.row.table, entries, v)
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
        pending = open_pending(walk, vectors, walker, shares, sums, x, at, sources[at], steps, np.bool_(False), stop)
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
        paths += set_rates(walk.outlets, sums, entries, row.size)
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
