"""A source whose links are not those in the stored graph: a new account, or one whose follows have changed."""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.sparse import NO_VALUES, NODE, Matrix
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import MatrixName, Values


class Newcomer:
    """It replaces the source's first hop. An account that the graph lacks has the number after the last node."""

    def __init__(self, graph: Graph, node: int, links: Array, pointers: Array) -> None:
        """`pointers` is scratch: two rows of zeros, each with two places more than the graph has nodes."""
        self.graph, self.node, self.links = graph, node, np.unique(links[links != node]).astype(NODE)
        self._with_links, self._empty = pointers
        self._with_links[node : node + 2] = 0, len(self.links)  # kernels read only their source's two pointers

    def row_of(self, sources: Array) -> Array:
        return sources

    def own_rows(self, name: MatrixName, values: Values = "weight") -> Matrix:
        stored = self.graph.matrix(name, values)
        if name in ("out", "neighbours") or (name == "in" and not self.graph.directed):
            value = self.graph.latest_time if values == "time" else 1.0
            return Matrix(
                self._with_links, self.links, np.full(len(self.links), value) if len(stored.values) else NO_VALUES
            )
        return stored if self.node < self.graph.size else stored._replace(indptr=self._empty)

    def own_degree(self, name: MatrixName, sources: Array) -> Array:
        indptr = self.own_rows(name).indptr
        return (indptr[sources + 1] - indptr[sources]).astype(float)

    def own_values(self, by_node: Array, sources: Array, missing: float) -> Array:
        return by_node[sources] if self.node < self.graph.size else np.full(len(sources), missing)
