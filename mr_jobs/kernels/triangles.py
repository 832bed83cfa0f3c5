"""Triangles, each found once from its node of least degree, so that a hub's long list is never read."""

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import Matrix
from mrlink.mr_jobs.kernels.hubs import head_of
from mrlink.mr_jobs.kernels.instructions import prefetch
from mrlink.mr_jobs.kernels.jit import kernel
from mrlink.mr_jobs.kernels.matrix import row_of


@kernel
def count_triangles(links: Matrix, marked: Array, counts: Array) -> None:
    """Those at each node. marked and counts start at 0."""
    for v in range(len(counts)):
        start, end = head_of(links, v, v)
        before = links.indices[start:end]
        for z in before:
            marked[z] = 1
            prefetch(links.indices, links.indptr[z])
        for z in before:
            found = 0
            for w in row_of(links, z):
                if w >= z:
                    break
                if marked[w]:
                    counts[w] += 1
                    found += 1
            counts[z] += found
            counts[v] += found
        for z in before:
            marked[z] = 0
