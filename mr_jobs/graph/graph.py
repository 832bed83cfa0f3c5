"""The prepared graph, as tasks map it. Nodes are numbered by falling degree, and then in the order of their ids."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, offsets, ranges
from mrlink.mr_jobs.core.blocks import Block, unnest
from mrlink.mr_jobs.core.lazy import lazy
from mrlink.mr_jobs.core.sparse import NO_VALUES, NODE, Matrix
from mrlink.mr_jobs.graph.schema import MATRICES, VIA, MatrixName, PathKind, Values

if TYPE_CHECKING:
    from mrlink.mr_jobs.graph.names import Names


class Graph:
    def __init__(self, block: Block) -> None:
        self.block = block
        self.directed: bool = block["directed"]
        self.position: Array = block["position"]  # of each node among all ids, in output order
        self.known: Array = block["known"]  # false for a node that only test links or --sources name
        self.size = len(self.position)
        self.weighted = "neighbours/weight" in block
        self._degrees: dict[str, Array] = {}

    def _stored_as(self, name: MatrixName) -> MatrixName:
        return "neighbours" if MATRICES[name].only_if_directed and not self.directed else name

    def has(self, name: MatrixName) -> bool:
        return f"{self._stored_as(name)}/indptr" in self.block

    def matrix(self, name: MatrixName, values: Values = "weight") -> Matrix:
        """One of the matrices of the schema. One that the input lacks is empty."""
        if not self.has(name):
            return Matrix(self._no_entries, np.zeros(0, NODE), NO_VALUES)
        block, name = self.block, self._stored_as(name)
        return Matrix(block[f"{name}/indptr"], block[f"{name}/columns"], block.get(f"{name}/{values}", NO_VALUES))

    @lazy
    def _no_entries(self) -> Array:
        return np.zeros(self.size + 1, np.int64)

    def degree(self, name: MatrixName = "neighbours") -> Array:
        name = self._stored_as(name)
        if name not in self._degrees:
            self._degrees.setdefault(name, np.diff(self.matrix(name).indptr).astype(float))  # threads may race
        return self._degrees[name]

    def strength(self, name: MatrixName = "neighbours") -> Array:
        """Each row's total weight."""
        return self.block.get(f"{self._stored_as(name)}/strength", self.degree(name))

    def rows(self, name: MatrixName, sources: Array, values: Values = "weight") -> Matrix:
        """The rows of the given nodes."""
        matrix = self.matrix(name, values)
        sizes = matrix.indptr[sources + 1] - matrix.indptr[sources]
        entries = ranges(matrix.indptr[sources], sizes)
        return Matrix(
            offsets(sizes), matrix.indices[entries], matrix.values[entries] if len(matrix.values) else NO_VALUES
        )

    def in_output_order(self) -> Array:
        numbers = self.block["number"]
        return numbers[numbers >= 0].astype(NODE)

    @lazy
    def names(self) -> "Names":
        from mrlink.mr_jobs.graph.names import Names

        return Names(unnest("names", self.block))

    def find(self, names: Block) -> Array:
        """The node with each id, or -1."""
        positions = self.names.find(names)
        return np.where(positions >= 0, self.block["number"][positions], -1) if self.size else positions * 0 - 1

    def ids(self, nodes: Array) -> Any:
        """The nodes' ids, as an Arrow array."""
        from mrlink.mr_jobs.core.strings import to_strings
        from mrlink.mr_jobs.kernels.text import joined

        return to_strings(joined(unnest("names", self.block), self.position[nodes][np.newaxis]))

    def hashes(self, nodes: Array) -> Array:
        """A key for each node that depends on its id alone."""
        return self.block["names/keys"][self.position[nodes]]

    @lazy
    def latest_time(self) -> float:
        return float(self.matrix("neighbours", "time").values.max(initial=0))

    def paths(self, kind: PathKind) -> Array:
        """How many paths of this kind lead away from each node. On an undirected graph, every --via is "any"."""
        return self.block[f"paths/{'any' if kind in VIA and not self.directed else kind}"]

    # How a kernel sees the sources of a run. scores.newcomer.Newcomer has the same three methods.

    def own_rows(self, name: MatrixName, values: Values = "weight") -> Matrix:
        return self.matrix(name, values)

    def own_degree(self, name: MatrixName, sources: Array) -> Array:
        return self.degree(name)[sources]

    def own_values(self, by_node: Array, sources: Array, missing: float) -> Array:
        return by_node[sources]
