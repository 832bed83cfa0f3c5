"""Each source's best K by the sums of paths.py, with the lists of its hubs left unread as far as bounds allow.

The nodes that the other paths reach are offered first. A node's signature bounds what the hubs add to it, and only if
that could lift it into a list are the hubs looked for in its row. hub_lists.py then finds the nodes that only hubs
reach.
"""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.kernels.accumulator import Sums, Table, is_touched, open_table, touch
from mrlink.mr_jobs.kernels.best import Best, bar_for, close_row, is_barred, keeps_all, offer, open_row, own_row
from mrlink.mr_jobs.kernels.hub_lists import HubLists, Search, catch_in_window, most_from, open_window
from mrlink.mr_jobs.kernels.hubs import MOST_COUNTED, NAMED_HUBS, forget_unread, head_of, leave_unread
from mrlink.mr_jobs.kernels.instructions import add_four, any_of_four, larger, leading_zeros, prefetch, smaller
from mrlink.mr_jobs.kernels.jit import helper, inline, kernel, wide
from mrlink.mr_jobs.kernels.matrix import row_of
from mrlink.mr_jobs.kernels.paths import (
    SIZE_GROUP,
    Paths,
    add_lists,
    add_unread,
    count_and_fetch,
    divisor_of,
    is_divided,
    terms_of,
)
from mrlink.mr_jobs.kernels.sieve import forget_seen

BATCH = 256
# A hub's list is left unread if it is a quarter as long as all the other paths, or longer than this.
_WORTH_LEAVING, _ALWAYS_LEFT = 4, 2000
_ONE = np.uint64(1)


@helper
def _offer_and_clear(best: Best, nodes: Array, values: Array, width: int) -> None:
    for m in range(len(best.size) if len(nodes) else 0):
        offer(best, m, nodes, values[m:], width)
    for cell in range(len(values)):
        values[cell] = 0


@inline
def _has_a_chance(best: Best, paths: Paths, own: float, v: int, values: Array, cell: int, more: Array) -> bool:
    """With so much more. A ratio is bounded without fetching the node's size."""
    chance = False
    for c in range(len(best.size)):
        most = values[cell + c] + more[c]
        if len(paths.divisor) and is_divided(paths.divisor, c):
            least_size = larger(paths.least_arriving[v // np.uint32(SIZE_GROUP)], most)
            most /= divisor_of(terms_of(paths.divisor, c), own, least_size, most)
        chance |= most >= bar_for(v, best.bar[c], best.high_bar[c], best.last[c])
    return chance


@helper
def _find_hopefuls(best: Best, paths: Paths, sums: Sums, own: float, nodes: Array, values: Array) -> int:
    """The places of the nodes that the hubs' bound could lift into some list. Few are, so there is no branch."""
    hopefuls, count, bars, high_bars = sums.hopefuls, np.uint64(0), sums.bars[0], sums.bars[1]
    width = paths.share.shape[1]
    if len(paths.divisor):
        for i in range(len(nodes)):
            hopefuls[i] = 0
        for c in range(len(best.size)):
            bar, bound, terms = best.bar[c], sums.bound[c], terms_of(paths.divisor, c)
            divided = is_divided(paths.divisor, c)
            for i in range(len(nodes)):
                most = values[np.uint64(i * width + c)] + bound
                least_size = larger(paths.least_arriving[nodes[i] // np.uint32(SIZE_GROUP)], most)
                hopefuls[i] |= most >= bar * (divisor_of(terms, own, least_size, most) if divided else 1.0)
        for i in range(len(nodes)):
            is_hopeful, hopefuls[count] = hopefuls[i], i
            count += np.uint64(is_hopeful)
        return wide(count)
    for c in range(width):
        bars[c], high_bars[c] = best.bar[c] - sums.bound[c], best.high_bar[c] - sums.bound[c]
    bar, high_bar, last = bars[0], high_bars[0], best.last[0]
    for i in range(len(nodes)):
        v, hopefuls[count] = nodes[i], i
        if width == 1:
            count += np.uint64(values[i] >= bar_for(v, bar, high_bar, last))
        else:
            count += np.uint64(any_of_four(values, 4 * i, v, bars, high_bars, best.last))
    return wide(count)


@helper
def _add_hubs(
    best: Best, paths: Paths, lists: HubLists, search: Search, hubs: int, signature: np.uint64, nodes: Array,
    values: Array,
) -> None:  # fmt: skip
    """Complete the sums of those nodes that have a chance by their signatures. The others stay too low to enter."""
    width, u, doubtful = paths.share.shape[1], own_row(best), 0
    own, more, by_bit = float(len(row_of(paths.first, u))), search.more, search.by_bit
    for i in range(len(nodes)):
        bits = lists.signatures[nodes[i]] & signature
        if not bits or nodes[i] < lists.cuts[0]:
            continue
        for c in range(4):  # a node with few hubs cannot have many of the source's
            more[c] = lists.counts[nodes[i]] * search.most_of_one[c]
        is_counted = hubs > 4 and lists.counts[nodes[i]] < MOST_COUNTED
        if is_counted and not _has_a_chance(best, paths, own, nodes[i], values, i * width, more):
            continue
        for c in range(4):
            more[c] = 0
        while bits:
            bit = np.uint64(63) - leading_zeros(bits)
            bits ^= _ONE << bit
            add_four(more, 0, by_bit[bit])
        if _has_a_chance(best, paths, own, nodes[i], values, i * width, more):
            prefetch(paths.arriving.indptr, nodes[i])
            search.doubtful[doubtful], doubtful = i, doubtful + 1
    for i in search.doubtful[:doubtful]:
        prefetch(paths.arriving.indices, paths.arriving.indptr[nodes[i]])
    for i in search.doubtful[:doubtful]:
        add_unread(
            paths, search.unread, hubs, paths.first.indptr[u], nodes[i], lists.signatures[nodes[i]], values, i * width
        )


@inline
def _are_named(paths: Paths, lists: HubLists) -> bool:
    """Whether a signature tells all that the hubs add."""
    return len(lists.starts) <= NAMED_HUBS and not len(paths.mix)


@inline
def _add_signed_hubs(share: Array, bits: np.uint64, values: Array, cell: int) -> None:
    while bits:
        z = np.uint64(63) - leading_zeros(bits)
        bits ^= _ONE << z
        for c in range(share.shape[1]):
            values[cell + c] += share[z, c]


@helper
def _offer_candidates(
    best: Best, paths: Paths, lists: HubLists, sums: Sums, search: Search, hubs: int, signature: np.uint64,
    candidates: Array, first: int,
) -> None:  # fmt: skip
    """Offer these nodes from the first on, and clear their sums, which are in the same places of the accumulator."""
    width, hopefuls, step = paths.share.shape[1], sums.hopefuls, 32
    own = float(len(row_of(paths.first, own_row(best))))
    while first < len(candidates):
        nodes, values = candidates[first : first + step], sums.values[first * width :]
        kept = _find_hopefuls(best, paths, sums, own, nodes, values)
        for i in range(kept):
            at = hopefuls[i]
            hopefuls[i] = nodes[at]
            prefetch(lists.signatures, nodes[at] if hubs else 0)
            if len(paths.divisor):
                prefetch(paths.arriving.indptr, nodes[at])
            for c in range(width):
                values[i * width + c] = values[at * width + c]
        if hubs and _are_named(paths, lists):
            for i in range(kept):
                _add_signed_hubs(paths.share, lists.signatures[hopefuls[i]] & signature, values, i * width)
        elif hubs and kept:
            _add_hubs(best, paths, lists, search, hubs, signature, hopefuls[:kept], values)
        for c in range(len(paths.divisor)):
            for i in range(kept if is_divided(paths.divisor, c) else 0):
                shared, size = values[i * width + c], float(len(row_of(paths.arriving, hopefuls[i])))
                values[i * width + c] = (
                    shared / divisor_of(terms_of(paths.divisor, c), own, size, shared) if shared else 0.0
                )
        _offer_and_clear(best, hopefuls[:kept], values[: len(nodes) * width], width)
        first, step = first + step, smaller(2 * step, BATCH)


@inline
def _set_bounds(
    paths: Paths, lists: HubLists, sums: Sums, search: Search, first_at: int, hubs: int, lanes: int
) -> None:
    """The most that all unread hubs can add, and those with each bit. They are a little high, to cover rounding."""
    for c in range(4):
        sums.bound[c] = search.most_of_one[c] = 0
        for z in search.unread.hubs[:hubs]:
            search.by_bit[z & 63, c] = 0
    for i in range(hubs):
        z = search.unread.hubs[i]
        for c in range(lanes):
            most = most_from(paths, first_at + i, c, lists.heaviest[z] if len(paths.mix) else 1.0)
            most *= 1.0 if most == 1.0 and not len(paths.mix) else 1 + 1e-9
            sums.bound[c], search.most_of_one[c] = sums.bound[c] + most, larger(search.most_of_one[c], most)
            search.by_bit[z & 63, c] += most


@inline
def _count_unread(paths: Paths, lists: HubLists, u: int) -> tuple[int, int]:
    """How many of the source's hubs to leave unread, and the number of paths through its other nodes."""
    start, end = head_of(paths.first, u, len(lists.starts))
    middles = row_of(paths.first, u)
    hubs = wide(end - start)
    others = count_and_fetch(paths, middles[hubs:])
    least = 0 if _are_named(paths, lists) else smaller(others // _WORTH_LEAVING, _ALWAYS_LEFT)
    while hubs and len(row_of(paths.second, middles[hubs - 1])) <= least:
        hubs, others = hubs - 1, others + len(row_of(paths.second, middles[hubs - 1]))
    return hubs, others


@helper
def _offer_hub_lists(
    best: Best, paths: Paths, lists: HubLists, sums: Sums, search: Search, table: Table, hubs: int, signature: np.uint64
) -> None:
    """Offer the nodes that only the unread hubs reach. A ratio favours small nodes, so for one they come first."""
    windows, sieve = len(lists.cuts) - 1, search.sieve
    for turn in range(windows):
        window = windows - 1 - turn if len(paths.divisor) else turn
        if not (
            len(paths.divisor)
            or _has_a_chance(best, paths, 0.0, np.uint32(lists.cuts[window]), search.nothing, wide(0), sums.bound)
        ):
            return
        start, step = open_window(lists, search, hubs, window), wide(64)
        while start < lists.cuts[window + 1]:
            start, caught = catch_in_window(best, paths, lists, search, hubs, window, start, step)
            forget_seen(sieve, caught)
            count = wide(0)
            for v in sieve.seen[:caught]:
                sieve.seen[count] = v
                count += not (is_barred(best, v) or is_touched(sums, table, v))
            if count:
                _offer_candidates(best, paths, lists, sums, search, hubs, signature, sieve.seen[:count], wide(0))
            step *= 2 if caught > BATCH // 4 else 16


@kernel
def two_hop_lists(
    best: Best, sources: Array, first_row: int, paths: Paths, lists: HubLists, sums: Sums, search: Search
) -> int:
    """Each source's best K. Returns the next row to do, which is before the end if the lists need more room."""
    width = paths.share.shape[1]
    heads = Paths(paths.first, lists.heads, *paths[2:])
    for row in range(first_row, len(sources)):
        u = best.own_rows[row]
        if not open_row(best, sources, row):
            return row
        (hubs, others), first_at = _count_unread(paths, lists, u), paths.first.indptr[u]
        signature = leave_unread(search.unread, row_of(paths.first, u)[:hubs])
        if hubs and lists.cuts[0]:
            others += count_and_fetch(heads, search.unread.hubs[:hubs])
        table = open_table(sums, others + hubs * lists.heavy.shape[1])
        count = reached = add_lists(paths, sums, table, wide(0), first_at + hubs, paths.first.indptr[u + 1])
        if hubs and lists.cuts[0]:
            count = add_lists(heads, sums, table, count, first_at, first_at + hubs)
        for z in search.unread.hubs[:hubs]:
            for v in lists.heavy[z]:
                count = touch(sums.slot, sums.nodes, table, count, v)[1]
        sums.clock[0] += count
        if keeps_all(best, 0) and not hubs and not len(paths.divisor):
            _offer_and_clear(best, sums.nodes[:count], sums.values[: count * width], width)
        else:
            _set_bounds(paths, lists, sums, search, first_at, hubs, len(best.size))
            if count > reached:  # these are likely to raise the bar
                _offer_candidates(best, paths, lists, sums, search, hubs, signature, sums.nodes[:count], reached)
            _offer_candidates(best, paths, lists, sums, search, hubs, signature, sums.nodes[:reached], wide(0))
        if hubs:
            _offer_hub_lists(best, paths, lists, sums, search, table, hubs, signature)
        forget_unread(search.unread, hubs)
        close_row(best, row)
    return len(sources)
