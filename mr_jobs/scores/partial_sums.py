"""The exact best K of a score that is a sum of one part from each panel, without sending all the parts.

This is a threshold algorithm (after Cao and Wang 2004), in at most two rounds of two shuffles:

1. Each panel proposes its best nodes by its own part, and says the most that any other node has there. For a node with
   a long list it gives only the most that the part can be. The K-th best is estimated from that, on the low side, and
   a node that could not reach the estimate, even with the most from the panels that did not list it, is dropped.
2. Each panel gives its part for all that remain, which makes their sums whole. A row is settled if its K-th best
   reaches the estimate, and the nodes that no panel listed cannot reach it, or could only tie with it and lose.

For any other row, some of the K-th best is shared out among the panels as floors, and each proposes all that reach its
floor. A node that reaches none cannot reach their sum, so the second round settles every row.
"""

from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, row_numbers
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.sparse import Matrix, keep, union
from mrlink.mr_jobs.scores.candidates import Selection
from mrlink.mr_jobs.scores.scorer import Scorer, check_finite

_SLACK = 1 - 1e-9  # for rounding in the bounds
_A_TIE = 1 + 2.0**-34  # parts are rounded as scores are
_LOOSE = 0.3  # a listed bound is seldom too high by more than this share of what the unlisted nodes may have
_SHARED_OUT = 0.6  # if the floors added up to the K-th best, no proposal could be dropped
NO_FLOOR = np.inf  # a panel has nothing more to propose for this row


class Proposal(NamedTuple):
    lists: Matrix
    unlisted: Array  # [row] the most that any other node has
    last: Array  # [row] the node at which the list was cut short, or -1


def proposals(k: int, panels: int) -> int:
    """So many from each panel settle most rows in one round. What unlisted nodes may have adds up over the panels."""
    return (k + 5) * min(max(panels**2 // 4, 3), 16)


def first_selection(selection: Selection, panels: int, nodes: int) -> Selection:
    return selection._replace(k=min(proposals(selection.k, panels), nodes), floor=selection.floor / panels * _SLACK)


def proposal(lists: Matrix, k: int, floors: Array | float) -> Proposal:
    value, node = _kth(lists, k)
    return Proposal(lists, np.maximum(value, np.where(floors == NO_FLOOR, 0, floors)), node)


def _kth(lists: Matrix, k: int) -> tuple[Array, Array]:
    """The score and the node at the end of each full list. Else 0 and -1."""
    full = np.diff(lists.indptr) == k
    value, node, ends = np.zeros(len(full)), np.full(len(full), -1), lists.indptr[1:][full] - 1
    value[full], node[full] = lists.values[ends], lists.indices[ends]
    return value, node


def finalists(
    scorer: Scorer, sources: Array, k: int, proposals: list[Proposal], so_far: Matrix | None
) -> tuple[Matrix, Block]:
    """The nodes that are worth summing in full, and what further_floors() will need to know."""
    pool, place = union([each.lists for each in proposals])
    row, unlisted = row_numbers(pool.indptr), np.array([each.unlisted for each in proposals])
    listed = np.bincount(place, np.concatenate([each.lists.values for each in proposals]), len(row)).astype(float)
    instead_of = np.concatenate([each.unlisted[row_numbers(each.lists.indptr)] for each in proposals])
    instead_of = np.bincount(place, instead_of, len(row))
    if not so_far:
        likely = pool._replace(values=listed - _LOOSE * instead_of)
        so_far = scorer.select(sources, Selection(k), likely, in_full=True)
    bar, most = _kth(so_far, k)[0], listed + (unlisted.sum(axis=0)[row] - instead_of)
    bounds = {"estimate": bar, "unlisted": unlisted, "last": np.max([each.last for each in proposals], axis=0)}
    return keep(pool._replace(values=most[:0]), most >= bar[row] * _SLACK), bounds


def best_sums(
    scorer: Scorer, sources: Array, selection: Selection, pool: Matrix, parts: list[Array], so_far: Matrix | None
) -> Matrix:
    """Parts are added in the order of the panels, so a sum has the same bits in any round and on any runner."""
    pool = pool._replace(values=sum(parts[1:], parts[0]))
    check_finite(pool.values)
    if so_far:
        values, (pool, place) = np.append(so_far.values, pool.values), union([so_far, pool])
        pool.values[place] = values
    return scorer.select(sources, Selection(selection.k, selection.floor), pool)


def further_floors(lists: Matrix, k: int, estimate: Array, unlisted: Array, last: Array) -> Array:
    """[panel, row], for the second round."""
    (bar, node), most = _kth(lists, k), unlisted.sum(axis=0)
    beyond_reach = (last < 0) | (most < bar * _SLACK) | ((most <= bar * _A_TIE) & (node <= last))
    dropped_too_many = bar * _A_TIE < estimate * _SLACK
    shares = np.where(dropped_too_many, 1.0, np.where(beyond_reach, 0.0, unlisted))
    floors = np.divide(shares, shares.sum(axis=0), where=shares > 0, out=np.zeros(shares.shape)) * bar * _SHARED_OUT
    return np.where(shares > 0, floors, NO_FLOOR)
