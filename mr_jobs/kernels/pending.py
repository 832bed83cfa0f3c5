"""A walk up to its last multiply, with the shares of the source's hubs kept apart.

A walk is linear. What the first of three steps gives to a hub z, its share, adds share * V_z to the scores, where V_z
is what a unit at z gives after two more multiplies (after Jeh and Widom 2003). The rest of the walk is a short row Y.
The short lists among the hubs' are then added to that row, since pulling from it is cheaper than looking them up.
"""

from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.accumulator import Sums, Table, place_of
from mrlink.mr_jobs.kernels.hubs import head_of
from mrlink.mr_jobs.kernels.instructions import bit_of, choose, larger, prefetch, smaller
from mrlink.mr_jobs.kernels.jit import helper, inline, wide
from mrlink.mr_jobs.kernels.matrix import value_at
from mrlink.mr_jobs.kernels.walks import (
    NO_NODE,
    TINY,
    Row,
    Walk,
    Walker,
    add_to,
    close_row_of_x,
    early_list,
    pass_down,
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
    own_rows: Array  # [row] where each source's are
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
def pull_from_y(links: Matrix, sums: Sums, table: Table, entries: Array, v: int) -> float:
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
    links, (start, end) = walk.early, head_of(vectors.first_hop, vectors.own_rows[at], walk.hubs)
    hubs, long_lists, entries, spare = wide(end - start), 0, 0, wide(0)
    for i in range(hubs - 1, -1, -1):
        z = shares.hubs[i] = vectors.first_hop.indices[start + np.uint64(i)]
        scale = vectors.first_scale if vectors.first_scale else walk.scale[u]
        shares.amounts[i] = larger(scale * value_at(vectors.first_hop, start + np.uint64(i)), TINY)
        _, first, count = early_list(walk, z)
        entries += count
        long_lists += entries > walk.worth_reading
        spare += 1 + count * (read_all or not long_lists)
        prefetch(links.indices, first)
    row = walk_on(walk, walker, sums, x, at, u, steps - 1, spare, stop)
    set_rates(walk, sums, walker.entries, row.size)
    pushed = smaller(wide(walk.reaching[bin_of(_PUSHED_SIZE * row.size * walk.mean_weight)]), walk.most_pushed)
    touched = _push_to_giants(walk.forward, walker.entries[: row.size], pushed, shares.sums, shares.touched)
    giants = walk.giants if long_lists else pushed
    while read_all and pushed < giants:  # the entries will not stay Y's
        shares.sums[pushed] = pull_from_y(walk.backward, sums, row.table, walker.entries[: row.size], np.uint32(pushed))
        shares.touched[touched], touched, pushed = pushed, touched + 1, pushed + 1

    size, signature = row.size, np.uint64(0)
    for i in range(hubs):
        size = add_to(sums, row.table, size, shares.hubs[i], walk.restart * shares.amounts[i])
    beside = Sums(
        sums.slot, sums.clock, sums.nodes, sums.values[len(sums.nodes) :], sums.bound, sums.bars, sums.hopefuls
    )
    for i in range(hubs):
        z, (scale, start, count) = shares.hubs[i], early_list(walk, shares.hubs[i])
        rate, end = larger(shares.amounts[i] * scale, TINY), start + count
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
def close_pending(walker: Walker, shares: Shares, sums: Sums, pending: Pending, giants: int) -> None:
    close_row_of_x(sums, pending.row)
    for z in shares.hubs[: pending.unread]:
        shares.unread_rate[z] = 0
    for v in range(giants if pending.unread else 0):
        shares.unread_sum[v] = 0
    for v in shares.touched[: pending.touched]:
        shares.sums[v] = 0
    for v in walker.reached[: pending.row.reached]:
        walker.received[v] = 0
