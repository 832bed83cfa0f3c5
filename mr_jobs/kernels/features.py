"""Features that look one hop past the two-hop sums: what a candidate's neighbours have in common with the source."""

import math

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.accumulator import Sums, open_table
from mrlink.mr_jobs.kernels.instructions import larger
from mrlink.mr_jobs.kernels.jit import kernel
from mrlink.mr_jobs.kernels.matrix import row_of
from mrlink.mr_jobs.kernels.pairs import next_shared
from mrlink.mr_jobs.kernels.two_hop import Paths, add_lists

# The candidate's own two-hop sums, then sums over its neighbours w.
DIRECT = ("cn", "ra", "aa", "root")
THROUGH = ("l3", "walk3", "cosine2", "jaccard3", "tie share", "tie overlap", "triangles")
COLUMNS = (*DIRECT, *THROUGH, "nearest", "source clustering")

_WIDTH = len(DIRECT)
_CN, _RA, _AA, _ROOT = range(_WIDTH)
_L3, _WALK3, _COSINE2, _JACCARD3, _TIE_SHARE, _TIE_OVERLAP, _TRIANGLES = range(len(THROUGH))
_NEAREST, _SOURCE_CLUSTERING = len(COLUMNS) - 2, len(COLUMNS) - 1

_MAX_READ = 1024  # of a hub's neighbours, evenly spaced
_CLUSTERING_SAMPLE = 12


@kernel
def three_hop_features(
    sources: Array, asked: Matrix, paths: Paths, last: Matrix, sums: Sums, through: Array, result: Array
) -> None:
    """result[column, pair]. The paths' four shares are those of DIRECT, and last lists each candidate's w."""
    for row in range(len(sources)):
        u, table = sources[row], open_table(sums, len(sums.slot))  # a slot for every node
        clock = table.clock
        own = row_of(paths.first, u)
        count = add_lists(paths, sums, table, paths.first.indptr[u], paths.first.indptr[u + 1])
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
            if sums.slot[z] >= clock:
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
