"""Find the large sets of twins, which kernels/twins.py defines."""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, batches, offsets, run_starts
from mrlink.mr_jobs.core.sparse import NO_ROWS, NODE, keep, rows_of, stack
from mrlink.mr_jobs.kernels.twins import Twins, first_twins
from mrlink.mr_jobs.scores import hubs
from mrlink.mr_jobs.scores.candidates import NOBODY, Targets
from mrlink.mr_jobs.scores.scorer import Scorer

NO_TWINS = Twins(NOBODY, np.zeros(0, bool), np.zeros(0, bool), NO_ROWS)
_BATCH_ENTRIES = 1 << 22


def _sets(scorer: Scorer, first_node: int) -> tuple[Array, Array]:
    """The members of the large sets, one set after another, and a label for each member's set."""
    graph, least = scorer.graph, hubs.LEAST_DEGREE
    links, degree = graph.columns("neighbours"), graph.degree()
    nodes = (first_node + np.flatnonzero(links.indptr[first_node + 1 :] > links.indptr[first_node:-1])).astype(NODE)
    # Every neighbour of a large set has a long list. The last one has the shortest.
    nodes = nodes[links.indices[links.indptr[nodes + 1] - 1] < np.count_nonzero(degree >= least)]
    if len(nodes) < least:
        return NOBODY, NOBODY
    first_twins(links, nodes, np.full(2 * len(nodes), -1, np.int32), labels := np.empty(len(nodes), np.int32))
    large = np.flatnonzero(np.bincount(labels)[labels] >= least)
    order = large[np.argsort(labels[large], kind="stable")]
    return nodes[order], labels[order]


def find_twins(scorer: Scorer, first_node: int, targets: Targets | None) -> Twins:
    """Among the nodes from this one on. Those that are not targets are left out of the thinned lists altogether."""
    graph, (members, labels) = scorer.graph, scorer.once(_sets, first_node)
    if not len(members):
        return NO_TWINS
    listing = np.unique(rows_of(graph.columns("neighbours"), members[run_starts(labels)]).indices)
    dropped, following = np.zeros(graph.size, bool), np.zeros(graph.size, NODE)
    dropped[members] = True
    if targets:
        wanted = np.isin(members, targets.nodes)
        members, labels = members[wanted], labels[wanted]
    dropped[members[run_starts(labels)]] = False
    following[members[:-1]] = np.where(labels[:-1] == labels[1:], members[1:], 0)

    parts = (graph.rows("neighbours", listing[part]) for part in batches(graph.degree()[listing], _BATCH_ENTRIES))
    rows = stack([keep(each, ~dropped[each.indices]) for each in parts])
    is_thinned, sizes = np.zeros(listing[-1] + 1, bool), np.zeros(listing[-1] + 1, np.int64)
    is_thinned[listing], sizes[listing] = True, np.diff(rows.indptr)
    return Twins(following, dropped, is_thinned, rows._replace(indptr=offsets(sizes)))
