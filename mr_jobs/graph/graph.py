"""The prepared graph, as tasks map it. Nodes are numbered by falling degree, and then in the order of their ids."""

from typing import Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, batches, offsets, ranges
from mrlink.mr_jobs.core.blocks import Block, unnest
from mrlink.mr_jobs.core.lazy import lazy
from mrlink.mr_jobs.core.sparse import NO_VALUES, NODE, Matrix, pairs_of

_TIME_SAMPLE = 1 << 16


class Graph:
    def __init__(self, block: Block) -> None:
        self.block = block
        self.directed: bool = block["directed"]
        self.position: Array = block["position"]  # of each node among all ids, in output order
        self.known: Array = block["known"]  # false for a node that only test links or --sources name
        self.size = len(self.position)
        self.weighted = "neighbours/weight" in block
        self._degrees: dict[str, Array] = {}

    def _stored_as(self, name: str) -> str:
        return "neighbours" if name in ("out", "in") and not self.directed else name

    def has(self, name: str) -> bool:
        return f"{self._stored_as(name)}/indptr" in self.block

    def matrix(self, name: str, values: str = "weight") -> Matrix:
        """One of the matrices that symmetrize names. One that the input lacks is empty."""
        if not self.has(name):
            return Matrix(self._no_entries, np.zeros(0, NODE), NO_VALUES)
        stored = unnest(self._stored_as(name), self.block)
        return Matrix(stored["indptr"], stored["columns"], stored.get(values, NO_VALUES))

    @lazy
    def _no_entries(self) -> Array:
        return np.zeros(self.size + 1, np.int64)

    def degree(self, name: str = "neighbours") -> Array:
        name = self._stored_as(name)
        if name not in self._degrees:
            self._degrees.setdefault(name, np.diff(self.matrix(name).indptr).astype(float))  # threads may race
        return self._degrees[name]

    def strength(self, name: str = "neighbours") -> Array:
        """Each row's total weight."""
        return self.block.get(f"{self._stored_as(name)}/strength", self.degree(name))

    def rows(self, name: str, sources: Array, values: str = "weight") -> Matrix:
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

    def find(self, names: Block) -> Array:
        """The node with each id, or -1."""
        from mrlink.mr_jobs.graph.names import Names

        positions = Names(unnest("names", self.block)).find(names)
        return np.where(positions >= 0, self.block["number"][positions], -1) if self.size else positions * 0 - 1

    def ids(self, nodes: Array) -> Any:
        """The nodes' ids, as an Arrow array."""
        from mrlink.mr_jobs.core.strings import joined, to_strings

        return to_strings(joined(unnest("names", self.block), self.position[nodes][np.newaxis]))

    def hashes(self, nodes: Array) -> Array:
        """A key for each node that depends on its id alone."""
        return self.block["names/keys"][self.position[nodes]]

    def count_tested(self) -> dict[str, int]:
        """How the test links meet the nodes that training knows."""
        known_ends = np.zeros(3, np.int64)
        for part in batches(self.degree("test"), 1 << 22) if self.has("test") else ():
            nodes = np.arange(part.start, part.stop)
            u, v = pairs_of(self.rows("test", nodes), nodes)
            known_ends += np.bincount(self.known[u].astype(np.int8) + self.known[v], minlength=3)
        known_ends //= 1 if self.directed else 2
        return {
            "test links of unseen nodes": int(known_ends[:2].sum()),
            "test links of known nodes": int(known_ends[1:].sum()),
        }

    def facts(self) -> dict[str, Any]:
        """What the driver needs to plan, without the graph itself."""
        degree = self.degree()
        facts: dict[str, Any] = {"directed": self.directed, "weighted": self.weighted, "entries": int(degree.sum())}
        facts["paths"] = {kind: float(paths.sum(dtype=float)) for kind, paths in unnest("paths", self.block).items()}
        facts["matrix bytes"] = {}
        for name, array in self.block.items():
            if "/" in name:
                group = name.partition("/")[0]
                facts["matrix bytes"][group] = facts["matrix bytes"].get(group, 0) + array.nbytes
        # A node of degree d is the middle of d² paths.
        top = np.arange(min(self.size, 5))
        share = degree[top] ** 2 / max((degree**2).sum(), 1)
        facts["hubs"] = list(zip(self.ids(top).to_pylist(), degree[top].tolist(), share.tolist()))
        times = self.matrix("neighbours", "time").values
        if len(times):
            sample = times[:: len(times) // _TIME_SAMPLE + 1]
            facts["time percentiles"] = np.quantile(sample, np.linspace(0, 1, 101), method="lower").tolist()
        return facts
