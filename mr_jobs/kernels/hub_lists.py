"""Find the nodes that a source's hubs alone could lift into its lists, reading as little of their lists as will do.

This is the MaxScore rule of search engines (Turtle and Flood 1995). If the longest lists together cannot reach what a
node needs, then it must be in the shorter ones, with the rest of that need. Only those are read, into the sieve.

The lists are taken a window of nodes at a time. Nodes in a window have much the same degree, which bounds a ratio, and
the need rises from one step to the next. Of nodes that would tie, only the first K are ever looked at.
"""

from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.best import Best, bar_for, can_enter, own_row
from mrlink.mr_jobs.kernels.hubs import Unread
from mrlink.mr_jobs.kernels.instructions import larger, prefetch, smaller
from mrlink.mr_jobs.kernels.jit import helper, inline, wide
from mrlink.mr_jobs.kernels.matrix import row_of
from mrlink.mr_jobs.kernels.paths import Paths, divisor_of, factors, is_divided, share_row, terms_of
from mrlink.mr_jobs.kernels.sieve import Sieve, as_gain, note, open_mesh, sift

_MARGIN = 1 + 1e-6  # for rounding in the bounds
# Looking a node up costs many times what reading it does. So a further list is read while a node needs fewer than
# this many terms, unless that list is so many times as long as all that are read.
_LEAST_TERMS, _TOO_LONG = 2.5, 4
_ONE = np.uint64(1)

# A hub's list in the current window. An entry of weight w covers at most gain + slope * w of what its node needs.
CURSOR = np.dtype([("at", np.uint64), ("end", np.uint64), ("gain", float), ("slope", float), ("weight", float)])


class HubLists(NamedTuple):
    signatures: Array  # [v] see hubs.py
    counts: Array  # [v] of its hubs
    heads: Matrix  # each hub's list up to the first window. It is always read: those nodes' rows are slow to search
    cuts: Array  # [window] its first node, and then the end of the last
    least_arriving: Array  # [window] the size of the shortest row of arriving
    starts: Array  # [z, cut] where the window begins in hub z's list
    # Where links have weights. A list's heaviest nodes are always candidates, so that they do not loosen its bounds.
    heavy: Array  # [z, rank] nodes
    heaviest: Array  # [z] weight
    heaviest_other: Array  # [z, window] weight


class Search(NamedTuple):
    """One thread's scratch."""

    unread: Unread
    sieve: Sieve
    cursors: Array  # [index of hub] CURSOR
    by_bit: Array  # [bit, c] the most that the unread hubs with this bit of the signature add
    most_of_one: Array  # [c] and the most that any one adds
    more: Array  # [c]
    nothing: Array  # [c] zeros
    doubtful: Array  # the candidates whose rows are to be searched


@inline
def most_from(paths: Paths, first_at: int, c: int, weight: float) -> float:
    """The most that a path adds to score c, if it starts with this entry and goes on with at most this weight."""
    if not len(paths.mix):
        return float(larger(paths.share[share_row(paths, first_at), c], 0.0))
    fixed, slope, share = factors(paths, first_at, c)
    return (fixed + slope * weight) * larger(share, 0.0)  # type: ignore[no-any-return]


@inline
def open_window(lists: HubLists, search: Search, hubs: int, window: int) -> int:
    """Returns its first node."""
    for i in range(hubs):
        z, cursor = search.unread.hubs[i], search.cursors[i]
        cursor.at, cursor.end = lists.starts[z, window], lists.starts[z, window + 1]
        cursor.weight = lists.heaviest_other[z, window] if len(lists.heaviest) else 1.0
    return lists.cuts[window]  # type: ignore[no-any-return]


@inline
def _need(best: Best, paths: Paths, c: int, v: int, most: float, lists_left: int, least_size: float) -> float:
    """The least sum with which a node from v on could enter list c. It is infinite if the most is not enough."""
    if not (len(paths.divisor) and is_divided(paths.divisor, c)):
        if not can_enter(best, c, v, most):
            return np.inf
        need = bar_for(v, best.bar[c], best.high_bar[c], best.last[c])
        is_count = not len(paths.mix) and most == lists_left  # only if every hub's share is 1
        return float(np.ceil(need)) if is_count else need
    own, terms = float(len(row_of(paths.first, own_row(best)))), terms_of(paths.divisor, c)
    need = np.inf
    for shared in range(lists_left, 0, -1):
        if not can_enter(best, c, v, shared / divisor_of(terms, own, larger(least_size, float(shared)), float(shared))):
            break
        need = float(shared)
    return need


@helper
def catch_in_window(
    best: Best, paths: Paths, lists: HubLists, search: Search, hubs: int, window: int, start: int, step: int
) -> tuple[int, int]:
    """Go on from the start, by up to so many entries of a list. Returns the next start and the count of seen nodes."""
    cursors, first_at, links, end = (
        search.cursors[:hubs],
        paths.first.indptr[own_row(best)],
        paths.second,
        lists.cuts[window + 1],
    )
    lists_left = 0
    for cursor in cursors:
        cursor.gain = cursor.slope = 0
        lists_left += cursor.at < cursor.end
    hopeful = False
    for c in range(len(best.size)):
        most = 0.0
        for i in range(hubs - 1, -1, -1):  # in the order of the true sums, so that a tie is known as one
            most += most_from(paths, first_at + i, c, cursors[i].weight) if cursors[i].at < cursors[i].end else 0.0
        need = _need(best, paths, c, start, most, lists_left, lists.least_arriving[window])
        hopeful |= need < np.inf
        for i in range(hubs if need < np.inf else 0):
            cursors[i].gain = larger(cursors[i].gain, most_from(paths, first_at + i, c, 0.0) / need)
            if len(paths.mix):
                cursors[i].slope = larger(
                    cursors[i].slope, paths.mix[c, 1] * paths.share[search.unread.hubs[i], c] / need
                )
    if not hopeful:
        return end, wide(0)

    skipped, covered, entries = 0, 0.0, wide(0)  # the first lists are the longest
    for cursor in cursors:
        covered_then = covered + (cursor.gain + cursor.slope * cursor.weight if cursor.at < cursor.end else 0.0)
        if not covered_then * _MARGIN * _MARGIN < 1:
            break
        skipped, covered = skipped + 1, covered_then
    for cursor in cursors[skipped:]:
        entries += wide(cursor.end - cursor.at)
    while skipped:
        cursor = cursors[skipped - 1]
        size, gain = wide(cursor.end - cursor.at), cursor.gain + cursor.slope * cursor.weight
        if size and (1 - covered > _LEAST_TERMS * gain or size > _TOO_LONG * entries):
            break
        skipped, covered, entries = skipped - 1, covered - (gain if size else 0.0), entries + size

    for cursor in cursors[skipped:]:
        prefetch(links.indices, cursor.at)
    for cursor in cursors[skipped:]:
        while cursor.at < cursor.end and links.indices[cursor.at] < start:
            cursor.at += _ONE
        if wide(cursor.end - cursor.at) > step:
            end = smaller(end, wide(links.indices[cursor.at + np.uint64(step)]))
    sieve, seen = search.sieve, wide(0)
    mesh = open_mesh(sieve, smaller(entries, end - start), 1 / _MARGIN - larger(covered, 0.0), wide(0))
    for cursor in cursors[skipped:]:
        at, last, caught, gain = cursor.at, cursor.end, wide(0), as_gain(cursor.gain)
        while at < last and links.indices[at] < end:
            if len(paths.mix):
                gain = as_gain(cursor.gain + cursor.slope * links.values[at])
            caught, at = sift(sieve, mesh, caught, links.indices[at], gain), at + _ONE
        cursor.at, seen = at, note(sieve, caught, seen)
    return end, seen
