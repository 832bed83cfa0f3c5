"""Keep each row's best K candidates: the higher score wins, then the smaller node number.

Nodes are numbered by falling degree and then by id, so that is the whole tie rule. A row's list grows in place at
the end of the output, and becomes a heap, worst first, once it holds K. With K past the number of nodes it never
does, and the same kernels deliver whole rows.
"""

from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.instructions import fresh_byte, larger, prefetch
from mrlink.mr_jobs.kernels.jit import helper, inline, kernel, wide
from mrlink.mr_jobs.kernels.matrix import entry_of, rounded, row_of

NOT_A_TARGET, RULED_OUT = 1, 2
_SLACK = 1 - 2.0**-34  # anything that rounds up to x is above x * _SLACK
_STILL_A_TIE = 1 + 2.0**-38  # anything below x times this rounds to x or less
_LEAST_SCORE = 2.0**-1022  # below this a float loses digits, and a score counts as zero


class Best(NamedTuple):
    """Lists under construction, one set for each method m."""

    k: int
    ranked: bool  # sort each finished list, best first
    floor: Array  # [m] the least score to keep
    unrounded: Array  # [m] compare and keep scores in full
    bar: Array  # [m] scores below this cannot enter the current row
    high_bar: Array  # [m] nor can scores below this, for the nodes that would lose a tie
    last: Array  # [m] they are those from this one on
    start: Array  # [m] where the current row begins
    size: Array  # [m]
    ends: Array  # [m, row]
    nodes: Array  # [m, entry]
    scores: Array  # [m, entry]
    barred: Array  # [node] NOT_A_TARGET and RULED_OUT; with one more place, for a newcomer
    floors: Array  # [row] a floor for each, if they differ
    own_rows: Array  # [row] where the source's row is in the matrices of its own links
    existing: Matrix  # one of those: nodes not to suggest; without rows if there are none
    excluded: Matrix  # the same, by node
    groups: Matrix  # by node; a source that has any takes only targets in one of them. Without rows if none has
    mirror: Array  # [node] position in the output of each source, where a symmetric pair is to appear once
    source: Array  # [2] the current one, and its entry of own_rows
    stop: Array  # [1] set from outside when the run is interrupted


@inline
def is_stopped(stop: Array) -> bool:
    return bool(fresh_byte(stop))


@inline
def own_row(best: Best) -> int:
    return best.source[1]  # type: ignore[no-any-return]


@helper
def _rule_out(best: Best, flag: int) -> None:
    u = best.source[0]
    best.barred[u] = best.barred[u] & NOT_A_TARGET | flag
    for matrix, row in ((best.existing, own_row(best)), (best.excluded, u)):
        if len(matrix.indptr):
            for v in row_of(matrix, row):
                best.barred[v] = best.barred[v] & NOT_A_TARGET | flag


@inline
def _is_outside(groups: Matrix, u: int, v: int) -> bool:
    at, other = groups.indptr[u], groups.indptr[v]
    while at < groups.indptr[u + 1] and other < groups.indptr[v + 1]:
        own, theirs = groups.indices[at], groups.indices[other]
        if own == theirs:
            return False
        at, other = at + (own < theirs), other + (own > theirs)
    return bool(groups.indptr[u] < groups.indptr[u + 1])


@helper
def _may_get(excluded: Matrix, groups: Matrix, u: int, v: int) -> bool:
    """As far as the rules go that need not hold both ways."""
    if len(excluded.indptr) and entry_of(excluded, u, v):
        return False
    return not (len(groups.indptr) and _is_outside(groups, u, v))


@inline
def is_barred(best: Best, v: int) -> bool:
    if len(best.groups.indptr) and _is_outside(best.groups, best.source[0], v):
        return True
    if best.barred[v] or not len(best.mirror):
        return bool(best.barred[v])
    u = best.source[0]
    comes_first = best.mirror[v] < best.mirror[u] and not best.barred[u] & NOT_A_TARGET
    return bool(comes_first and _may_get(best.excluded, best.groups, wide(v), wide(u)))


@inline
def restart(best: Best, m: int) -> None:
    best.size[m] = 0
    best.bar[m] = best.high_bar[m] = larger(best.floor[m] * _SLACK, _LEAST_SCORE)


@helper
def open_row(best: Best, sources: Array, row: int) -> bool:
    """Begin a source's lists, unless the output has to grow first or the run has stopped."""
    if len(best.existing.indptr) and row + 2 < len(sources):
        prefetch(best.existing.indptr, best.own_rows[row + 2])
        prefetch(best.existing.indices, best.existing.indptr[best.own_rows[row + 1]])
    for m in range(len(best.size)):
        if best.start[m] + best.k > best.nodes.shape[1] or is_stopped(best.stop):
            return False
        if len(best.floors):
            best.floor[m] = best.floors[row]
        restart(best, m)
    best.source[0], best.source[1] = sources[row], best.own_rows[row]
    _rule_out(best, wide(RULED_OUT))
    return True


@inline
def sink(nodes: Array, scores: Array, size: int, at: int, v: int, score: float) -> None:
    """Sink (v, score) from a vacant place to where it belongs."""
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            left, right = scores[child], scores[child + 1]
            child += (right < left) | ((right == left) & (nodes[child + 1] > nodes[child]))
        if scores[child] > score or (scores[child] == score and nodes[child] < v):
            break
        nodes[at], scores[at] = nodes[child], scores[child]
        at = child
    nodes[at], scores[at] = v, score


@helper
def heapify(nodes: Array, scores: Array, size: int) -> None:
    for at in range(size // 2 - 1, -1, -1):
        sink(nodes, scores, size, at, nodes[at], scores[at])


@inline
def bar_for(v: int, bar: float, high_bar: float, last: int) -> float:
    """The least score with which v has a chance. Scores tie in their thousands, and this turns them away too."""
    return bar if v < last else high_bar


@inline
def can_enter(best: Best, m: int, v: int, score: float) -> bool:
    """Exactly, unless v is barred. If it cannot, then no later node can with that score or less."""
    score = score if best.unrounded[m] else rounded(score)
    if best.size[m] < best.k:
        return bool(score >= larger(best.floor[m], _LEAST_SCORE))
    worst = best.scores[m, best.start[m]]
    return bool(score > worst or (score == worst and v < best.last[m]))


@inline
def keeps_all(best: Best, m: int) -> bool:
    return bool(best.k >= len(best.barred) - 1 and best.floor[m] <= 0)


@inline
def _next_float(score: float) -> float:
    return float(np.int64(np.float64(score).view(np.int64) + 1).view(np.float64))


@helper
def offer(best: Best, m: int, candidates: Array, values: Array, stride: int) -> None:
    """Offer candidates[i] with values[i * stride]."""
    nodes, scores = best.nodes[m, best.start[m] :], best.scores[m, best.start[m] :]
    size, k, unrounded = best.size[m], best.k, best.unrounded[m]
    bar, high_bar, last = best.bar[m], best.high_bar[m], best.last[m]
    # Whole rows need no heap, and so no branch.
    if keeps_all(best, m) and unrounded and not (len(best.mirror) or len(best.groups.indptr)):
        for i in range(len(candidates)):
            v = candidates[i]
            score = values[np.uint64(i * stride)]
            nodes[np.uint64(size)], scores[np.uint64(size)] = v, score
            size += (best.barred[v] == 0) & (score > 0)
        best.size[m] = size
        return
    for i in range(len(candidates)):
        v = candidates[i]
        score = values[np.uint64(i * stride)]
        if score < bar_for(v, bar, high_bar, last) or is_barred(best, v):
            continue
        score = score if unrounded else rounded(score)
        if size < k:
            if score < best.floor[m]:
                continue
            nodes[size], scores[size] = v, score
            size += 1
            if size < k:
                continue
            heapify(nodes, scores, size)
        elif score > scores[0] or (score == scores[0] and v < last):
            sink(nodes, scores, size, wide(0), v, score)
        bar, last = scores[0] * _SLACK, nodes[0]
        high_bar = _next_float(scores[0]) if unrounded else scores[0] * _STILL_A_TIE
    best.size[m], best.bar[m], best.high_bar[m], best.last[m] = size, bar, high_bar, last


@helper
def close_row(best: Best, row: int) -> None:
    for m in range(len(best.size)):
        nodes, scores = best.nodes[m, best.start[m] :], best.scores[m, best.start[m] :]
        if best.ranked:
            if best.size[m] < best.k:
                heapify(nodes, scores, best.size[m])
            for size in range(best.size[m] - 1, 0, -1):
                v, score = nodes[size], scores[size]
                nodes[size], scores[size] = nodes[0], scores[0]
                sink(nodes, scores, size, wide(0), v, score)
        best.start[m] += best.size[m]
        best.ends[m, row + 1] = best.start[m]
    _rule_out(best, wide(0))


@kernel
def select(best: Best, sources: Array, first_row: int, rows: Matrix) -> int:
    """The best of rows that are already scored, of which several sets may be stacked.

    Like every kernel that fills lists, it returns the next row to do.
    """
    for row in range(first_row, len(sources)):
        if not open_row(best, sources, row):
            return row
        for at in range(row, len(rows.indptr) - 1, len(sources)):
            offer(best, wide(0), row_of(rows, at), rows.values[rows.indptr[at] :], wide(1))
        close_row(best, row)
    return len(sources)


@kernel
def by_popularity(best: Best, sources: Array, first_row: int, own: Matrix, right: Array, order: Array) -> int:
    """The best by right[v], times the size of the source's row in own if that has rows. The order runs down right."""
    for row in range(first_row, len(sources)):
        if not open_row(best, sources, row):
            return row
        nodes, scores = best.nodes[0, best.start[0] :], best.scores[0, best.start[0] :]
        left = len(row_of(own, own_row(best))) if len(own.indptr) else 1
        for v in order:
            score = left * right[v]
            if best.size[0] == best.k or score <= 0 or score < best.floor[0]:
                break
            if not is_barred(best, v):
                nodes[best.size[0]], scores[best.size[0]] = v, score
                best.size[0] += 1
        if best.size[0] == best.k:
            heapify(nodes, scores, best.k)
        close_row(best, row)
    return len(sources)
