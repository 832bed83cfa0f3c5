"""The exact best K of a walk's last multiply, without doing most of it.

With rate[z] = X[u,z] * scale[z], a score is the sum of rate over v's neighbours. A node of degree d can collect at
most the d largest of the rates that were not pushed to it. So small rates are pushed only to nodes of high degree,
which are the head of each list, in such a way that every score is short by at most tau. tau is lowered until it is
well under the K-th best, and the few candidates that are within tau of that are then summed in full.
"""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.best import Best, close_row, is_barred, keeps_all, offer, open_row, restart
from mrlink.mr_jobs.kernels.instructions import larger, prefetch, prefetch_list, smaller
from mrlink.mr_jobs.kernels.jit import helper, inline, kernel
from mrlink.mr_jobs.kernels.walks import (
    BIN_SHIFT,
    NO_NODE,
    TINY,
    Walk,
    Walker,
    add,
    bin_of,
    clear,
    fetch_if_large,
    is_large,
    pull,
    set_rates,
    walk_on,
)

_INFINITE_BIN = 2047 << (52 - BIN_SHIFT)
# As shares of the K-th best. A higher tau saves pushes and costs sums; the total is flat around these.
_FIRST_TAU = 0.44
_LAST_TAU = 0.75
_HUBS = 256  # at most
_HUB_SIZE = 4  # a hub has this many neighbours for each entry of the row. Below that, a sum costs less than pushes
_MARGIN = 1 + 1e-6  # for rounding in the bounds
QUEUE = 256
_ONE = np.uint64(1)


@inline
def _edge(at: int) -> float:
    """The least value in a bin."""
    return float(np.int64(smaller(at, _INFINITE_BIN) << BIN_SHIFT).view(np.float64))


@helper
def _set_limits(walk: Walk, walker: Walker, low: int, high: int, tau: float, hubs: int) -> None:
    """For each bin, the first node with so few neighbours that it can collect only tau from it and those below."""
    counts, weighted = walker.counts, len(walk.forward.values) > 0
    # A window of bins, from bottom to top, whose rates add up to at most tau.
    bottom, window_count, window_sum = low, 0, 0.0
    for top in range(low, high):
        if not counts[top]:
            continue
        bin_sum = counts[top] * _edge(top + 1)
        if bin_sum > tau or weighted:  # with weights, a node could put all of its strength on the largest rate
            bottom, window_count, window_sum = top + 1, 0, 0.0
        else:
            window_count += counts[top]
            window_sum += bin_sum
        while window_sum > tau and bottom < top:
            window_count -= counts[bottom]
            window_sum -= counts[bottom] * _edge(bottom + 1)
            bottom += 1
        safe_degree = window_count + (tau - window_sum) / _edge(bottom) if bottom > low else np.inf
        walker.limits[top] = larger(walk.reaching[bin_of(safe_degree if safe_degree > 0 else 0.0)], hubs)


@inline
def _add_queued(walker: Walker, queued: int, count: int) -> int:
    for i in range(queued):
        count = add(walker.sums, walker.touched, count, walker.queued_nodes[i], walker.queued_amounts[i])
    return count


@helper
def _push(walk: Walk, walker: Walker, size: int, count: int) -> int:
    """Push on down each list to its limit. Returns the number of nodes touched."""
    links, queued = walk.forward, np.uint64(0)
    chosen, busy = walker.busy, np.uint64(0)
    for i in range(size):
        chosen[busy] = i
        busy += np.uint64(walker.next_node[i] < walker.limits[walker.bin[i]])
    for j in range(np.int64(busy)):
        later = chosen[smaller(j + 16, np.int64(busy) - 1)]
        prefetch(walk.outlets, walker.nodes[later])
        prefetch_list(links.indices, walker.cursor[later], 32)
        i = chosen[j]
        outlet, limit = walk.outlets[walker.nodes[i]], walker.limits[walker.bin[i]]
        rate, at, end = larger(walker.values[i] * outlet.scale, TINY), walker.cursor[i], outlet.start + outlet.size
        while at < end and links.indices[at] < limit:
            amount = larger(rate * links.values[at], TINY) if len(links.values) else rate
            v, at = links.indices[at], at + _ONE
            if not is_large(walker):
                count = add(walker.sums, walker.touched, count, v, amount)
                continue
            prefetch(walker.sums, v)
            walker.queued_nodes[queued], walker.queued_amounts[queued] = v, amount
            queued += _ONE
            if queued == QUEUE:
                count, queued = _add_queued(walker, queued, count), np.uint64(0)
        walker.cursor[i], walker.next_node[i] = at, links.indices[at] if at < end else NO_NODE
    return _add_queued(walker, queued, count)


@helper
def _has_more(walker: Walker, size: int) -> bool:
    while size and walker.next_node[size - 1] == NO_NODE:
        size -= 1
    return size > 0


@helper
def _offer_in_full(best: Best, walk: Walk, walker: Walker, finalists: Array, short: float, hubs: int) -> None:
    sums, links = walker.sums, walk.backward
    for v in finalists:
        prefetch(links.indptr, v)
    for i in range(len(finalists)):
        later, v = finalists[smaller(i + 2, len(finalists) - 1)], finalists[i]
        prefetch_list(links.indices, links.indptr[later], links.indptr[later + 1] - links.indptr[later])
        if _is_hopeful(best, walk, walker, v, sums[v] + short) and not is_barred(best, v):
            if v >= hubs:
                sums[v] = pull(walk, walker, v)
            offer(best, 0, finalists[i : i + 1], sums[v:], 1)
            sums[v] = -np.inf  # so that it is not offered again


@inline
def _is_hopeful(best: Best, walk: Walk, walker: Walker, v: int, most: float) -> bool:
    owed = walker.owed[0]
    return bool((most + (owed * walk.giant.gain[v] if owed else 0.0)) * _MARGIN >= best.bar[0])


@helper
def _sum_finalists(best: Best, walk: Walk, walker: Walker, count: int, short: float, hubs: int) -> None:
    """Replace the partial scores in the list by full ones. The leaders go first, to raise the bar for the rest."""
    sums, finalists, leaders = walker.sums, walker.finalists, best.size[0]
    for i in range(leaders):
        finalists[i] = best.nodes[0, best.start[0] + i]
    restart(best, 0)
    _offer_in_full(best, walk, walker, finalists[:leaders], short, hubs)
    found = np.uint64(0)
    for i in range(count):
        finalists[found] = v = walker.touched[i]
        found += np.uint64(_is_hopeful(best, walk, walker, v, walker.partial[i] + short))
    _offer_in_full(best, walk, walker, finalists[:found], short, hubs)
    owed, giant = walker.owed[0], walk.giant
    for i in range(len(giant.by_gain) if owed else 0):
        v = giant.by_gain[i]
        if (short + owed * giant.gain[v]) * _MARGIN < best.bar[0]:
            break
        if not sums[v] and not is_barred(best, v):
            sums[v] = pull(walk, walker, v)
            offer(best, 0, giant.by_gain[i : i + 1], sums[v:], 1)
            sums[v] = 0


@inline
def _next_tau(tau: float, bar: float) -> float:
    """Low enough to be the last, but by steps while the bar may still rise. Near a float's ends, push everything."""
    return float(larger(0.9 * _LAST_TAU * bar, tau / 8)) if 1e-300 < tau < np.inf else 0.0


@helper
def _offer_last_multiply(best: Best, walk: Walk, walker: Walker, size: int, reached: int, whole_row: bool) -> None:
    sums, touched, count = walker.sums, walker.touched, np.int64(0)
    for v in walker.reached[:reached]:
        count = add(sums, touched, count, v, walker.received[v])
    low, high = set_rates(walk, walker, size)
    # A hub gets every push, all in the first round and so in the right order: summing it would cost far more.
    if whole_row:
        hubs = len(sums)
    elif walker.owed[0]:  # the giant's other neighbours push nothing, so no sum is complete
        hubs = 0
    else:
        hubs = smaller(walk.reaching[bin_of(_HUB_SIZE * size * walk.mean_weight)], _HUBS)

    # The row before this multiply gives a first idea of the K-th best. Its best entries tend to come last.
    end = 0 if whole_row else size
    while end:
        first = larger(2 * end - size - 64, 0)
        offer(best, 0, walker.nodes[first:end], walker.values[first:], 1)
        end = first
    known = best.size[0] == best.k or best.floor[0] > 0
    tau = best.bar[0] * _FIRST_TAU if known else _edge(smaller(high, _INFINITE_BIN - 1))
    while True:
        _set_limits(walk, walker, low, high, tau, hubs)
        count = _push(walk, walker, size, count)
        unfinished = _has_more(walker, size)
        restart(best, 0)
        for i in range(count):
            fetch_if_large(walker, sums, touched, i)
            walker.partial[i] = sums[touched[i]]
        offer(best, 0, touched[:count], walker.partial, 1)
        if not unfinished or not tau or (tau <= _LAST_TAU * best.bar[0] and tau < best.bar[0]):
            break
        tau = _next_tau(tau, best.bar[0])
    if not whole_row:
        _sum_finalists(best, walk, walker, count, tau if unfinished else 0.0, hubs)
    for v in touched[:count]:
        sums[v] = 0
    clear(walker, size, reached, low, high)


@kernel
def walk_lists(best: Best, sources: Array, first_row: int, x: Matrix, steps: int, walk: Walk, walker: Walker) -> int:
    """The best entries of X after so many more multiplies."""
    whole_row = keeps_all(best, 0)
    for row in range(first_row, len(sources)):
        if not open_row(best, sources, row):
            return row
        size, reached = walk_on(
            walk, walker, x, row, sources[row], steps - 1, len(walk.giant.gain) > 0 and not whole_row
        )
        _offer_last_multiply(best, walk, walker, size, reached, whole_row)
        close_row(best, row)
    return len(sources)
