"""Work out each hub's vector V_z: what every node gets if a walk starts at the hub z and takes two more steps.

Many sources share a hub, so this is done once and pending.py reuses it. A whole vector would be too large to keep.
What is kept is its values at the giants, its highest values, and a bound for all the others.
"""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.accumulator import Sums, open_table
from mrlink.mr_jobs.kernels.best import Best, close_row, offer, open_row
from mrlink.mr_jobs.kernels.instructions import larger, prefetch, prefetch_list, smaller
from mrlink.mr_jobs.kernels.jit import brief, inline, kernel, wide
from mrlink.mr_jobs.kernels.matrix import row_of, value_at
from mrlink.mr_jobs.kernels.pending import Vectors
from mrlink.mr_jobs.kernels.twins import Twins, is_thinned
from mrlink.mr_jobs.kernels.walks import TINY, Row, Walk, add_to, close_row_of_x, outlet_of, pass_down

LONG_LIST = 1000  # it adds little to each node, so only the giants get their part, and the rest is bounded


@brief
def lacking_hubs(first_hop: Matrix, rows: Array, ready: Array, found: Array) -> int:
    """List the sources' hubs that are not ready, once each. found has room for all, and ready is left as it was."""
    count = 0
    for row in rows:
        for z in row_of(first_hop, row):
            if z >= len(ready):
                break
            if not ready[z]:
                ready[z], found[count] = True, z
                count += 1
    for z in found[:count]:
        ready[z] = False
    return count


@inline
def _pass_to_giants(links: Matrix, at: np.uint64, end: np.uint64, rate: float, totals: Array) -> np.uint64:
    """Giants are few and often reached, so their sums need no table. Returns where the rest of the list begins."""
    while at < end and links.indices[at] < len(totals):
        totals[links.indices[at]] += larger(rate * links.values[at], TINY) if len(links.values) else rate
        at += np.uint64(1)
    return at


@kernel
def fill_vectors(
    best: Best, hubs: Array, first_row: int, walk: Walk, twins: Twins, vectors: Vectors, heaviest: Array,
    only_giants: bool, sums: Sums, totals: Array,
) -> int:  # fmt: skip
    """Fill in all but the best nodes, which go to the lists.

    heaviest is the largest weight in each long list. totals is scratch, with a zero for each giant.
    """
    outlets, own = walk.outlets, walk.early
    for row in range(first_row, len(hubs)):
        if not open_row(best, hubs, row):
            return row
        z, size, missed = hubs[row], wide(0), 0.0
        first, last = own.indptr[z], own.indptr[z + 1]
        paths = wide(outlets[outlet_of(walk, z)].size)
        for at in range(first, first if only_giants else last):
            prefetch(outlets, outlet_of(walk, own.indices[smaller(at + 16, last - 1)]))
            paths += outlets[outlet_of(walk, own.indices[at])].size
        table = open_table(sums, smaller(paths, len(walk.scale)))
        for at in range(first, last + (walk.restart > 0)):  # z's neighbours, and then z, to which the walk restarts
            if at + 8 < last:
                prefetch(outlets, outlet_of(walk, own.indices[at + 8]))
                later = outlets[outlet_of(walk, own.indices[at + 3])]
                prefetch_list(walk.forward.indices, later.start, later.size)
            y, held = (own.indices[at], walk.scale[z] * value_at(own, at)) if at < last else (z, walk.restart)
            outlet = outlets[outlet_of(walk, y)]
            rate, links = larger(held * outlet.factor, TINY), walk.forward
            start, end = outlet.start, outlet.start + outlet.size
            if is_thinned(twins, y):
                links = twins.thinned
                start, end = np.uint64(links.indptr[y]), np.uint64(links.indptr[y + 1])
            rest = _pass_to_giants(links, start, end, rate, totals) if outlet.first < walk.giants else start
            if y < len(heaviest) and y != z and end - start > LONG_LIST:
                missed += rate * heaviest[y]
            elif not only_giants:
                size = pass_down(links, rest, end, rate, sums, table, size)
        for v in range(walk.giants):
            vectors.at_giants[z, v] = totals[v]
            if totals[v] and not only_giants:
                size = add_to(sums, table, size, np.uint32(v), totals[v])
            totals[v] = 0
        for i in range(size):
            if sums.nodes[i] == z:
                vectors.at_itself[z] = sums.values[i]
        offer(best, wide(0), sums.nodes[:size], sums.values, wide(1))
        vectors.missed[z] = missed
        close_row_of_x(sums, Row(table, size, wide(0)))
        close_row(best, row)
    return len(hubs)
