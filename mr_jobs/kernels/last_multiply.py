"""The exact best K of a walk's last multiply, without doing most of it.

With rate[z] = X[u,z] * scale[z], a score is the sum of rate over v's neighbours. A node of degree d can collect at
most the d largest of the rates that were not pushed to it. So small rates are pushed only to nodes of high degree,
which are the head of each list, in such a way that every score is short by at most tau. tau is lowered until it is
well under the K-th best, and the few candidates that are within tau of that are then summed in full.
"""

import numpy as np

from mr_jobs.kernels.best import Best, close_row, is_barred, keeps_all, offer, open_row, restart
from mr_jobs.kernels.jit import helper, kernel, larger, prefetch, smaller
from mr_jobs.kernels.walks import TINY, Walk, Walker, add, clear, pull, walk_on
from mr_jobs.runtime.arrays import Array
from mr_jobs.runtime.sparse import Matrix

_BIN_SHIFT = 50  # leaves a float its exponent and two more bits
BINS = 1 << 63 - _BIN_SHIFT
# As shares of the K-th best. A higher tau saves pushes and costs sums; the total is flat around these.
_FIRST_TAU = 0.48
_LAST_TAU = 0.75
_HUBS = 256  # at most; a hub has more neighbours than the row has entries
_MARGIN = 1 + 1e-6  # for rounding in the bounds
_ONE = np.uint64(1)


@helper
def _set_rates(walk: Walk, walker: Walker, size: int) -> tuple[int, int]:
    """Returns the range of the rates' bins."""
    low, high = BINS, 0
    for i in range(size):
        z = walker.nodes[i]
        walker.rate[z] = rate = larger(walker.values[i] * walk.scale[z], TINY)
        walker.cursor[i], walker.next_reach[i] = walk.forward.indptr[z], walk.head_reach[z]
        walker.bin[i] = at = np.float64(rate).view(np.int64) >> _BIN_SHIFT & BINS - 1
        if not walker.next_reach[i]:
            continue  # it passes nothing on, and its rate of next to zero would stretch the range over all bins
        walker.rates[at, 0] += 1
        walker.rates[at, 1] += rate
        low, high = smaller(low, at), larger(high, at + 1)
    return low, high


@helper
def _set_limits(walk: Walk, rates: Array, low: int, high: int, tau: float, hub_reach: float) -> None:
    """For each bin, the most neighbours that a node may have and still collect only tau from it and those below."""
    for top in range(low, high):
        if not rates[top, 0]:
            continue
        left, limit = tau, 0.0
        for at in range(top, low - 1, -1):
            # With weights, a node could put all of its strength on the largest rate.
            if rates[at, 1] > left or len(walk.forward.values):
                limit += left / np.int64(at + 1 << _BIN_SHIFT).view(np.float64)
                break
            left, limit = left - rates[at, 1], limit + rates[at, 0] if at > low else np.inf
        rates[top, 2] = smaller(limit, hub_reach) if limit > 0 else 0.0


@helper
def _push(walk: Walk, walker: Walker, size: int, count: int) -> tuple[int, bool]:
    """Push on down each list to its limit. Returns the number of nodes touched, and whether any list has more."""
    links, sums, touched, reach = walk.forward, walker.sums, walker.touched, walk.reach
    chosen, busy, unfinished = walker.touched[len(walker.sums) + 1 :], np.uint64(0), 0
    for i in range(size):
        chosen[busy] = i
        busy += np.uint64(walker.next_reach[i] > walker.rates[walker.bin[i], 2])
        unfinished += walker.next_reach[i] > 0
    for j in range(np.int64(busy)):
        prefetch(links.indices, walker.cursor[chosen[smaller(j + 8, np.int64(busy) - 1)]])
        i = chosen[j]
        z, limit = walker.nodes[i], walker.rates[walker.bin[i], 2]
        rate, at, end = walker.rate[z], np.uint64(walker.cursor[i]), np.uint64(links.indptr[z + 1])
        while at < end and reach[links.indices[at]] > limit:
            amount = larger(rate * links.values[at], TINY) if len(links.values) else rate
            count = add(sums, touched, count, links.indices[at], amount)
            at += _ONE
        walker.cursor[i], walker.next_reach[i] = at, reach[links.indices[at]] if at < end else 0.0
        unfinished -= at == end
    return count, unfinished > 0


@helper
def _sum_finalists(best: Best, walk: Walk, walker: Walker, count: int, short: float, hub_reach: float) -> None:
    """Replace the partial scores in the list by full ones. The leaders go first, to raise the bar for the rest."""
    sums, finalists, leaders = walker.sums, walker.touched[len(walker.sums) + 1 :], best.size[0]
    for i in range(leaders):
        finalists[i] = best.nodes[0, best.start[0] + i]
    restart(best, 0)
    owed, giant = walker.owed[0], walk.giant
    for nodes in (finalists[:leaders], walker.touched[:count]):
        for i in range(len(nodes)):
            v = nodes[i]
            most = sums[v] + short + (owed * giant.gain[v] if owed else 0.0)
            if most * _MARGIN >= best.bar[0] and not is_barred(best, v):
                if walk.reach[v] <= hub_reach:
                    sums[v] = pull(walk, walker, v)
                offer(best, 0, nodes[i : i + 1], sums, 0)
                sums[v] = -np.inf
    for i in range(len(giant.by_gain) if owed else 0):
        v = giant.by_gain[i]
        if (short + owed * giant.gain[v]) * _MARGIN < best.bar[0]:
            break
        if not sums[v] and not is_barred(best, v):
            sums[v] = pull(walk, walker, v)
            offer(best, 0, giant.by_gain[i : i + 1], sums, 0)
            sums[v] = 0


@helper
def _offer_last_multiply(best: Best, walk: Walk, walker: Walker, size: int, reached: int, whole_row: bool) -> None:
    sums, touched, count = walker.sums, walker.touched, np.int64(0)
    for v in walker.reached[:reached]:
        count = add(sums, touched, count, v, walker.received[v])
    low, high = _set_rates(walk, walker, size)
    # A hub gets every push, all in the first round and so in the right order: summing it would cost far more.
    hub_reach = 0.0 if whole_row else larger(size * walk.mean_weight, walk.reach[smaller(_HUBS, len(sums) - 1)])
    hub_reach = np.inf if walker.owed[0] else hub_reach  # the giant's other neighbours push nothing

    # The row before this multiply gives a first idea of the K-th best.
    offer(best, 0, walker.nodes[: size * (not whole_row)], walker.values, 1)
    known = best.size[0] == best.k or best.floor[0] > 0
    tau = best.bar[0] * _FIRST_TAU if known else np.int64(smaller(high, BINS - 5) << _BIN_SHIFT).view(np.float64)
    while True:
        _set_limits(walk, walker.rates, low, high, tau, hub_reach)
        count, unfinished = _push(walk, walker, size, count)
        restart(best, 0)
        offer(best, 0, touched[:count], sums, 0)
        if not unfinished or not tau or (tau <= _LAST_TAU * best.bar[0] and tau < best.bar[0]):
            break
        tau = larger(0.9 * _LAST_TAU * best.bar[0], tau / 8) if 1e-300 < tau < np.inf else 0.0
    if not whole_row:
        _sum_finalists(best, walk, walker, count, tau if unfinished else 0.0, hub_reach)
    for v in touched[:count]:
        sums[v] = 0
    for at in range(low, high):
        walker.rates[at, 0] = walker.rates[at, 1] = 0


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
        clear(walker, size, reached)
        close_row(best, row)
    return len(sources)
