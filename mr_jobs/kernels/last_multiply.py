"""The exact best K of a walk's last multiply, without doing most of it.

A round finds every node that scores a certain level or more. It adds a part of each score in the sieve, and leaves
out two things, each with a bound that all nodes have in common:

- Pushes, up to tau. With rate[z] = X[u,z] * scale[z], a score is the sum of rate over v's neighbours. A node of degree
  d can collect at most the d largest of the rates that were not pushed to it. So small rates are pushed only to nodes
  of high degree, which are the head of each list, in such a way that every score is short by at most tau.
- The tails of the hubs' vectors (see pending.py). A vector is read from its best entry down to some value. No node
  has more than that value and what was read for it beyond.

The nodes that the sieve catches are summed in full, the most promising first. If the K-th best then reaches the level,
no other node can enter. Otherwise the next round has a lower level. Where the tails alone could reach the K-th best,
the row is done again, and the hubs' lists are walked like any others.

A panel only proposes nodes, and most of them are dropped later. So it may list a node whose list is long with the most
that the sieve allows it, in place of its sum.
"""

from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.accumulator import Sums
from mrlink.mr_jobs.kernels.best import (
    Best,
    can_enter,
    close_row,
    heapify,
    is_barred,
    offer,
    open_row,
    restart,
    sink,
)
from mrlink.mr_jobs.kernels.instructions import larger, prefetch, prefetch_list, smaller
from mrlink.mr_jobs.kernels.jit import helper, inline, kernel, wide
from mrlink.mr_jobs.kernels.pending import (
    BIN_SHIFT,
    BINS,
    Pending,
    Shares,
    Vectors,
    bin_of,
    close_pending,
    open_pending,
)
from mrlink.mr_jobs.kernels.sieve import MOST_UNNOTED, Mesh, Sieve, as_gain, forget_seen, most_of, note, open_mesh, sift
from mrlink.mr_jobs.kernels.twins import Twins, is_later_twin, is_thinned, next_twin
from mrlink.mr_jobs.kernels.walk_scores import score_of
from mrlink.mr_jobs.kernels.walks import NO_NODE, Walk, Walker, set_rates

_INFINITE_BIN = 2047 << (52 - BIN_SHIFT)
# As shares of the level. A higher bound saves pushes and costs sums; the total is flat around these.
_TAU = 0.3
_TAU_BESIDE_LONG_LISTS = 0.15
_TAU_OF_LONG_ROWS, _LONG_ROW = 0.55, 1024
_UNREAD = 0.1  # of all the hubs' vectors together
_TIGHTER = 0.8  # about what becomes of the K-th best bound in the next round
_MARGIN = 1 + 1e-6  # for rounding in the bounds
_HIGHEST_LEVEL = 1e300
_ONE = np.uint64(1)


class Contest(NamedTuple):
    """One thread's scratch."""

    sieve: Sieve
    counts: Array  # [bin] of rates; all zero between rows
    limits: Array  # [bin] its rates are pushed to the nodes below this one
    busy: Array  # the entries that have something to push
    finalists: Array  # a heap of nodes to be summed in full
    lateness: Array  # its keys: minus the most that each can score


@inline
def _edge(at: int) -> float:
    """The least value in a bin."""
    return float(np.int64(smaller(at, _INFINITE_BIN) << BIN_SHIFT).view(np.float64))


@helper
def _set_limits(walk: Walk, entries: Array, counts: Array, limits: Array, tau: float) -> None:
    """For each bin, the first node with so few neighbours that it can collect only tau from it and those below."""
    low, high, weighted = BINS, 0, len(walk.forward.values) > 0
    for entry in entries:
        if entry.first != NO_NODE:
            at = bin_of(entry.factor)
            counts[at] += 1
            low, high = smaller(low, at), larger(high, at + 1)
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
        limits[top] = walk.reaching[bin_of(safe_degree if safe_degree > 0 else 0.0)]
    for at in range(low, high):
        counts[at] = 0


@helper
def _push(
    forward: Matrix, twins: Twins, nodes: Array, entries: Array, contest: Contest, mesh: Mesh, level: float, seen: int
) -> tuple[int, bool]:
    """Push each entry down its list, as far as its limit. Returns the count of seen nodes, and if any push is left."""
    sieve, busy, caught, left = contest.sieve, np.uint64(0), wide(0), False
    for i in range(len(entries)):
        contest.busy[busy], has_work = i, entries[i].first < contest.limits[bin_of(entries[i].factor)]
        busy, left = busy + np.uint64(has_work), left | ((not has_work) & (entries[i].first != NO_NODE))
    for j in range(smaller(wide(busy), 24)):
        prefetch(forward.indices, entries[contest.busy[j]].start)
    for j in range(wide(busy)):
        prefetch_list(forward.indices, entries[contest.busy[smaller(j + 24, wide(busy) - 1)]].start, 16)
        entry, z, links = entries[contest.busy[j]], nodes[contest.busy[j]], forward
        at, end, limit, rate = entry.start, entry.start + entry.size, contest.limits[bin_of(entry.factor)], entry.factor
        if is_thinned(twins, z):
            links = twins.thinned
            at, end = np.uint64(links.indptr[z]), np.uint64(links.indptr[z + 1])
            while at < end and links.indices[at] < entry.first:
                at += _ONE
        rate /= level
        if len(links.values):
            while at < end and links.indices[at] < limit:
                caught, at = sift(sieve, mesh, caught, links.indices[at], as_gain(rate * links.values[at])), at + _ONE
        else:
            gain = as_gain(rate)
            while at < end and links.indices[at] < limit:
                caught, at = sift(sieve, mesh, caught, links.indices[at], gain), at + _ONE
        left |= at < end
        if caught > MOST_UNNOTED:
            seen, caught = note(sieve, caught, seen), 0
    return note(sieve, caught, seen), left


@helper
def _read_vectors(
    vectors: Vectors, shares: Shares, hubs: int, contest: Contest, mesh: Mesh, level: float, unread: float, seen: int
) -> int:
    """Add what each vector has beyond its last value and unread. Returns the count of seen nodes."""
    sieve, per_level = contest.sieve, 1 / level  # applied last: under a tiny level, an amount alone could overflow
    for i in range(hubs):
        z, amount = shares.hubs[i], shares.amounts[i]
        nodes, values, later = vectors.nodes[z], vectors.values[z], shares.hubs[smaller(i + 1, hubs - 1)]
        prefetch_list(vectors.nodes, later * len(nodes), 128)
        for rank in range(0, 128, 8):
            prefetch(vectors.values, later * len(nodes) + rank)
        enough, at = amount * values[-1] + unread, np.uint64(0)
        caught = wide(0)
        if vectors.at_itself[z]:
            caught = sift(sieve, mesh, caught, z, as_gain(amount * vectors.at_itself[z] * per_level))
        while amount * values[at] > enough:  # the last never is
            gain = as_gain((amount * values[at] - enough) * per_level)
            caught, at = sift(sieve, mesh, caught, nodes[at], gain), at + _ONE
        seen = note(sieve, caught, seen)
    return seen


@helper
def _add_known(nodes: Array, values: Array, contest: Contest, mesh: Mesh, level: float, seen: int) -> int:
    caught = wide(0)
    for v in nodes:
        caught = sift(contest.sieve, mesh, caught, v, as_gain(values[v] / level))
    return note(contest.sieve, caught, seen)


@helper
def _offer_in_full(
    best: Best, walk: Walk, twins: Twins, vectors: Vectors, walker: Walker, shares: Shares, sums: Sums,
    contest: Contest, pending: Pending, count: int, unsummed: int,
) -> None:  # fmt: skip
    """Sum and offer the finalists, the most promising first, until none of the rest could enter."""
    finalists, lateness, links = contest.finalists, contest.lateness, walk.backward
    heapify(finalists, lateness, count)
    for v in finalists[: smaller(count, 32)]:
        prefetch_list(
            links.indices, links.indptr[v], links.indptr[v + 1] - links.indptr[v] if v >= pending.pushed else 0
        )
        for i in range(pending.hubs if v < pending.giants else 0):
            prefetch(vectors.at_giants, shares.hubs[i] * walk.giants + v)
    while count and -lateness[0] * _MARGIN >= best.bar[0]:
        v, score, count = finalists[0], -lateness[0] * _MARGIN, count - 1
        sink(finalists, lateness, count, wide(0), finalists[count], lateness[count])
        if v < pending.pushed or v >= unsummed or score == np.inf:
            score = score_of(walk, vectors, walker, shares, sums, pending, v)
        finalists[count], lateness[count] = v, score
        while can_enter(best, 0, finalists[count], lateness[count]):
            offer(best, wide(0), finalists[count : count + 1], lateness[count:], wide(1))
            finalists[count] = next_twin(twins, finalists[count])
            if not finalists[count]:
                break


@helper
def _find_leaders(best: Best, twins: Twins, sums: Sums, contest: Contest, size: int) -> int:
    """The best of the row before this multiply become the first finalists. Returns their number."""
    offer(best, wide(0), sums.nodes[:size], sums.values, wide(1))
    count = wide(0)
    for v in best.nodes[0, best.start[0] : best.start[0] + best.size[0]]:
        if not is_later_twin(twins, v):
            contest.finalists[count], contest.lateness[count] = v, -np.inf
            contest.sieve.seen[count], contest.sieve.is_seen[v], count = v, True, count + 1
    restart(best, 0)
    return count


@inline
def _first_level(best: Best, vectors: Vectors, shares: Shares, sums: Sums, rates: Array, size: int, hubs: int) -> float:
    """What the leaders reach, or else a guess at the K-th best: from a rate or a hub alone, or from the best entry."""
    level = best.bar[0]
    for entry in rates:
        level = larger(level, entry.factor if entry.size else 0.0)
    for i in range(hubs):
        rank = smaller(best.k + hubs, vectors.values.shape[1] - 1)
        level = larger(level, shares.amounts[i] * vectors.values[shares.hubs[i], rank])
    for i in range(size if level == best.bar[0] and best.size[0] < best.k and best.floor[0] <= 0 else 0):
        level = larger(level, sums.values[i] / 8)
    return float(level)


@kernel
def walk_lists(
    best: Best, sources: Array, first_row: int, x: Matrix, steps: int, walk: Walk, vectors: Vectors, walker: Walker,
    shares: Shares, sums: Sums, twins: Twins, contest: Contest, unsummed: int,
) -> int:  # fmt: skip
    """The best entries of X after so many more multiplies. For the nodes below `unsummed`, a bound will do."""
    at, through_hubs = first_row, bool(np.bool_(False))
    while at < len(sources) and open_row(best, sources, at):
        pending = open_pending(walk, vectors, walker, shares, sums, x, at, sources[at], steps, through_hubs, best.stop)
        size, hubs, giants = pending.pushing, pending.hubs, pending.touched
        if through_hubs:
            size, hubs, giants = pending.row.size, wide(0), wide(0)
            set_rates(walk, sums, walker.entries, size)
        tails, entries = 0.0, walker.entries[:size]
        for i in range(hubs):
            z = shares.hubs[i]
            tails += shares.amounts[i] * (vectors.values[z, -1] + vectors.missed[z]) * _MARGIN
            prefetch(vectors.values, z * vectors.values.shape[1])
        # A panel's leaders get most of their scores through other panels, so its highest rate is the better guess.
        has_leaders, cuts = walk.panels == 1, best.k < len(walk.scale)
        seen = _find_leaders(best, twins, sums, contest, pending.row.size * (cuts and has_leaders))
        _offer_in_full(best, walk, twins, vectors, walker, shares, sums, contest, pending, seen, unsummed)
        rates = entries[: size * (cuts and not has_leaders)]
        level = larger(_first_level(best, vectors, shares, sums, rates, size, hubs), 1.25 * tails)
        level, sure, last_round = smaller(level, _HIGHEST_LEVEL), False, False
        share = _TAU_OF_LONG_ROWS if size >= _LONG_ROW else _TAU
        if pending.unread and not unsummed:  # a sum is then costly
            share = _TAU_BESIDE_LONG_LISTS
        while not sure and level > 1.02 * tails:
            if unsummed:  # the bounds from a higher level are too loose
                forget_seen(contest.sieve, seen)
                restart(best, 0)
                seen = 0
            tau = 0.0 if last_round else share * (level - tails)
            unread, before = 0.0 if last_round else _UNREAD * (level - tails) / larger(hubs, 1), seen
            short = tau + tails
            for i in range(hubs):
                values = vectors.values[shares.hubs[i]]
                short += smaller(unread, shares.amounts[i] * (values[0] - values[-1]))
            mesh = open_mesh(contest.sieve, 4 * size, 0.0 if last_round else 1 / _MARGIN - short / level, unsummed)
            _set_limits(walk, entries, contest.counts, contest.limits, tau)
            seen, left = _push(walk.forward, twins, sums.nodes, entries, contest, mesh, level, seen)
            seen = _read_vectors(vectors, shares, hubs, contest, mesh, level, unread, seen)
            seen = _add_known(shares.touched[:giants], shares.sums, contest, mesh, level, seen)
            seen = _add_known(walker.reached[: pending.row.reached], walker.received, contest, mesh, level, seen)
            count = wide(0)
            for v in contest.sieve.seen[before:seen]:
                prefetch(walk.backward.indptr, v)
                contest.finalists[count], contest.lateness[count] = v, -most_of(contest.sieve, mesh, v) * level - short
                count += next_twin(twins, v) > 0 or not is_barred(best, v)
            _offer_in_full(best, walk, twins, vectors, walker, shares, sums, contest, pending, count, unsummed)
            sure, last_round = last_round or best.bar[0] >= level, not left and not tails
            if not last_round:
                level = larger(best.bar[0] * (_TIGHTER if unsummed else 1.0), tails + (level - tails) / 8)
        forget_seen(contest.sieve, seen)
        close_pending(walker, shares, sums, pending, walk.giants)
        through_hubs = not sure
        if sure:
            close_row(best, at)
            at += 1
    return at
