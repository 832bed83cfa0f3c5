"""The sources' own rows, where no task has them all: their block then carries them along the chain."""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.core.sparse import NODE, Matrix, unpack
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import MatrixName, Values, stored_as

OWN = "own/"  # in a block, the start of those matrices' names


class Carried:
    """An Origin. Its matrices have one row for each source of the block."""

    def __init__(self, graph: Graph, block: Block) -> None:
        self.graph, self.block, self.sources = graph, block, block["sources"]
        self._order = np.argsort(self.sources).astype(NODE)

    def row_of(self, sources: Array) -> Array:
        if sources is self.sources:
            return np.arange(len(sources), dtype=NODE)
        return self._order[np.searchsorted(self.sources[self._order], sources)]

    def own_rows(self, name: MatrixName, values: Values = "weight") -> Matrix:
        rows = unpack(OWN + stored_as(name, self.graph.directed), self.block)
        assert rows, f"the block carries no rows of {name}"
        return rows if values == "weight" else rows._replace(values=rows.values[:0])

    def own_degree(self, name: MatrixName, sources: Array) -> Array:
        return self.graph.own_degree(name, sources)

    def own_values(self, by_node: Array, sources: Array, missing: float) -> Array:
        return self.graph.own_values(by_node, sources, missing)
