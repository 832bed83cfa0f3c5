"""Features that look one hop past the two-hop sums: what a candidate's neighbours have in common with the source."""

import math

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.accumulator import Sums, Table, open_table, touch
from mrlink.mr_jobs.kernels.hubs import Unread, forget_unread, leave_unread
from mrlink.mr_jobs.kernels.instructions import larger, prefetch, prefetch_ahead, smaller
from mrlink.mr_jobs.kernels.jit import helper, kernel, wide
from mrlink.mr_jobs.kernels.matrix import row_of
from mrlink.mr_jobs.kernels.pairs import next_shared
from mrlink.mr_jobs.kernels.paths import Paths, add_lists, add_unread

# The candidate's own two-hop sums, then sums over its neighbours w.
DIRECT = ("cn", "ra", "aa", "root")
THROUGH = ("l3", "walk3", "cosine2", "jaccard3", "tie share", "tie overlap", "triangles")
COLUMNS = (*DIRECT, *THROUGH, "nearest", "source clustering")

_WIDTH = len(DIRECT)
_CN, _RA, _AA, _ROOT = range(_WIDTH)
_L3, _WALK3, _COSINE2, _JACCARD3, _TIE_SHARE, _TIE_OVERLAP, _TRIANGLES = range(len(THROUGH))
_NEAREST, _SOURCE_CLUSTERING = len(COLUMNS) - 2, len(COLUMNS) - 1

_MAX_READ = 1024  # of a hub's neighbours, evenly spaced
_LONG_LIST = 1000
_LOOK_UP = 2  # finding a node's hubs costs as much as so many entries of their lists
_CLUSTERING_SAMPLE = 12


@helper
def _add_paths(paths: Paths, last: Matrix, sums: Sums, unread: Unread, table: Table, u: int, asked: Array) -> int:
    """The two-hop sums of at least those nodes that the features read. Returns the number of places."""
    own, first_at, hubs, saved = row_of(paths.first, u), paths.first.indptr[u], 0, 0
    while hubs < len(own) and own[hubs] < len(unread.number) and len(row_of(paths.second, own[hubs])) > _LONG_LIST:
        hubs, saved = hubs + 1, saved + len(row_of(paths.second, own[hubs]))
    for v in asked[: len(asked) if hubs else 0]:
        saved -= _LOOK_UP * smaller(len(row_of(last, v)) + 1, _MAX_READ)
    hubs = hubs if saved > _LOOK_UP * len(own) else 0
    count = add_lists(paths, sums, table, wide(0), first_at + hubs, first_at + len(own))
    if not hubs:
        return count
    for z in own:
        count = touch(sums.slot, sums.nodes, table, count, z)[1]
    for v in asked:
        count, neighbours = touch(sums.slot, sums.nodes, table, count, v)[1], row_of(last, v)
        for w in neighbours[:: len(neighbours) // _MAX_READ + 1]:
            count = touch(sums.slot, sums.nodes, table, count, w)[1]
    signature = leave_unread(unread, own[:hubs])
    for place in range(count):
        prefetch_ahead(paths.arriving.indptr, sums.nodes[:count], place)
        prefetch(paths.arriving.indices, paths.arriving.indptr[sums.nodes[smaller(place + 8, count - 1)]])
        add_unread(paths, unread, hubs, first_at, sums.nodes[place], signature, sums.values, _WIDTH * place)
    forget_unread(unread, hubs)
    return count


@kernel
def three_hop_features(
    sources: Array, asked: Matrix, paths: Paths, last: Matrix, sums: Sums, unread: Unread, through: Array, result: Array
) -> None:
    """result[column, pair]. The paths' four shares are those of DIRECT, and last lists each candidate's w."""
    for row in range(len(sources)):
        u, table = sources[row], open_table(sums, len(sums.slot))  # a slot for every node
        clock = table.clock
        own = row_of(paths.first, u)
        count = _add_paths(paths, last, sums, unread, table, u, row_of(asked, row))
        sums.clock[0] += count
        # Row 0 of through stays zero, for the nodes that were not reached.
        for place in range(count):
            w, shared, cell = sums.nodes[place], sums.values[_WIDTH * place + _CN], through[place + 1]
            size = larger(len(row_of(paths.arriving, w)), 1)
            shared *= w != u
            jaccard = shared / (len(own) + size - shared)
            cell[_L3] = sums.values[_WIDTH * place + _ROOT] / math.sqrt(size)
            cell[_WALK3] = sums.values[_WIDTH * place + _RA] / size
            cell[_COSINE2] = shared * shared / (len(own) * size)
            cell[_JACCARD3] = jaccard * jaccard * jaccard
            cell[_TIE_SHARE] = cell[_TIE_OVERLAP] = cell[_TRIANGLES] = 0
        triangles = 0.0
        for z in own:
            if sums.slot[z] >= clock and sums.values[_WIDTH * (sums.slot[z] - clock) + _CN]:
                place = sums.slot[z] - clock
                shared, size = sums.values[_WIDTH * place + _CN], larger(len(row_of(paths.arriving, z)), 1)
                through[place + 1, _TIE_SHARE] = shared / size
                through[place + 1, _TIE_OVERLAP] = 1 / (len(own) + size - 2 * shared + 1)
                through[place + 1, _TRIANGLES] = shared
                triangles += shared
        for pair in range(asked.indptr[row], asked.indptr[row + 1]):
            v = asked.indices[pair]
            for c in range(_WIDTH):
                result[c, pair] = sums.values[_WIDTH * (sums.slot[v] - clock) + c] if sums.slot[v] >= clock else 0
            neighbours = row_of(last, v)
            step = len(neighbours) // _MAX_READ + 1
            l3 = walk3 = cosine2 = jaccard3 = tie_share = tie_overlap = tied = nearest = np.float32(0)
            for at in range(0, len(neighbours), step):
                cell = through[np.uint64(larger(sums.slot[neighbours[np.uint64(at)]] - clock + 1, 0))]
                l3, walk3, cosine2, jaccard3 = (
                    l3 + cell[_L3],
                    walk3 + cell[_WALK3],
                    cosine2 + cell[_COSINE2],
                    jaccard3 + cell[_JACCARD3],
                )
                tie_share, tie_overlap, tied = (
                    tie_share + cell[_TIE_SHARE],
                    tie_overlap + cell[_TIE_OVERLAP],
                    tied + cell[_TRIANGLES],
                )
                nearest = larger(nearest, cell[_COSINE2])
            for column, total in enumerate((l3, walk3, cosine2, jaccard3, tie_share, tie_overlap, tied)):
                result[_WIDTH + column, pair] = total * step
            result[_NEAREST, pair] = nearest
            result[_SOURCE_CLUSTERING, pair] = triangles / larger(len(own) * (len(own) - 1), 1)
        for cell_number in range(_WIDTH * count):
            sums.values[cell_number] = 0


@kernel
def clustering(links: Matrix, nodes: Array, known: Array) -> None:
    """Fill in the local clustering of those nodes for which known is negative, from a few of their neighbours."""
    for v in nodes:
        if known[v] >= 0:
            continue
        neighbours, closed, tried = row_of(links, v), 0, 0
        for at in range(len(neighbours) - 1, -1, -(len(neighbours) // _CLUSTERING_SAMPLE + 1)):
            z = neighbours[at]
            i, j = next_shared(links, v, links.indptr[v + 1] - 1, links, z, links.indptr[z + 1] - 1)
            while i >= 0:
                closed += 1
                i, j = next_shared(links, v, i - 1, links, z, j - 1)
            tried += len(neighbours) - 1
        known[v] = closed / larger(tried, 1)
