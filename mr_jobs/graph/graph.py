"""The prepared graph, as tasks map it. Nodes are numbered by falling degree, and then in the order of their ids.

A large graph is dealt into panels: node v belongs to panel v % panels. A task then sees every node's degree, but of
the links only those of its panel's nodes, in two forms: matrix() has their whole rows, and columns() has every
node's row, cut down to them. With one panel, those are the same. A task that is given no panel sees no links.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.blocks import Block, unnest
from mrlink.mr_jobs.core.lazy import lazy
from mrlink.mr_jobs.core.sparse import NO_VALUES, NODE, Matrix, rows_of
from mrlink.mr_jobs.graph.schema import MATRICES, PATHS, VIA, MatrixName, PathKind, Values, cut_name, stored_as

if TYPE_CHECKING:
    from mrlink.mr_jobs.graph.names import Names

_USUAL_HUBS = 4096


class Graph:
    def __init__(self, block: Block) -> None:
        self.block = block
        self.directed: bool = block["directed"]
        self.position: Array = block["position"]  # of each node among all ids, in output order
        self.known: Array = block["known"]  # false for a node that only test links or --sources name
        self.size = len(self.position)
        self.bipartite = "items" in block
        self.panel: int = block.get("panel", 0)
        self.panels: int = block.get("panels", 1)
        self.is_whole = "neighbours/degree" not in block  # else degrees are stored, as no task could count them
        self.weighted = "neighbours/strength" in block
        self._by_node: dict[str, Array] = {}

    @property
    def own_nodes(self) -> slice:
        return slice(self.panel, self.size, self.panels)

    def of_kind(self, items: bool) -> Array:
        """Marks the items, or the users. Where there is one kind of node, all count as both."""
        return self.block["items"] == items if self.bipartite else np.ones(self.size, bool)

    def holds(self, nodes: Array) -> Array:
        """Which of them are this panel's."""
        return nodes % self.panels == self.panel

    def _stored_as(self, name: MatrixName) -> MatrixName:
        return stored_as(name, self.directed)

    def has(self, name: MatrixName) -> bool:
        return f"{self._stored_as(name)}/{'indptr' if self.is_whole else 'degree'}" in self.block

    def matrix(self, name: MatrixName, values: Values = "weight") -> Matrix:
        """One of the matrices of the schema. One that the input lacks is empty."""
        return self._stored(name, self._stored_as(name), values)

    def columns(self, name: MatrixName) -> Matrix:
        return self.matrix(name) if self.is_whole else self._stored(name, cut_name(self._stored_as(name)), "weight")

    def _stored(self, name: MatrixName, key: str, values: Values) -> Matrix:
        if not self.has(name):
            return Matrix(self._no_entries, np.zeros(0, NODE), NO_VALUES)
        block = self.block
        return Matrix(block[f"{key}/indptr"], block[f"{key}/columns"], block.get(f"{key}/{values}", NO_VALUES))

    @lazy
    def _no_entries(self) -> Array:
        return np.zeros(self.size + 1, np.int64)

    def degree(self, name: MatrixName = "neighbours") -> Array:
        name = self._stored_as(name)
        return self._stored_or(f"{name}/degree", lambda: np.diff(self.matrix(name).indptr).astype(float))

    def _stored_or(self, key: str, make: Callable[[], Array]) -> Array:
        found = self.block.get(key, self._by_node.get(key))
        return self._by_node.setdefault(key, make()) if found is None else found  # threads may race

    def strength(self, name: MatrixName = "neighbours") -> Array:
        """Each row's total weight."""
        return self.block.get(f"{self._stored_as(name)}/strength", self.degree(name))

    def rows(self, name: MatrixName, sources: Array, values: Values = "weight") -> Matrix:
        """The rows of the given nodes."""
        return rows_of(self.matrix(name, values), sources)

    def in_output_order(self) -> Array:
        numbers = self.block["number"]
        return numbers[numbers >= 0].astype(NODE)

    @lazy
    def names(self) -> "Names":
        from mrlink.mr_jobs.graph.names import Names

        return Names(unnest("names", self.block))

    @lazy
    def places_of_names(self) -> Array:
        """The position of each node, and then of each attribute."""
        return np.append(self.position, self.block["attribute position"]) if self.has("attributes") else self.position

    def find(self, names: Block) -> Array:
        """The node with each id, or -1."""
        positions = self.names.find(names)
        return np.where(positions >= 0, self.block["number"][positions], -1) if self.size else positions * 0 - 1

    def ids(self, nodes: Array) -> Any:
        """The nodes' ids, as an Arrow array. The numbers after the last node stand for attributes."""
        from mrlink.mr_jobs.core.strings import to_strings
        from mrlink.mr_jobs.formats.marks import unmarked
        from mrlink.mr_jobs.kernels.text import joined

        ids = to_strings(joined(unnest("names", self.block), self.places_of_names[nodes][np.newaxis]))
        return unmarked(ids) if self.bipartite or self.has("attributes") else ids

    def hashes(self, nodes: Array) -> Array:
        """A key for each node that depends on its id alone."""
        return self.block["names/keys"][self.position[nodes]]

    @lazy
    def latest_time(self) -> float:
        return float(self.matrix("neighbours", "time").values.max(initial=0))

    def paths(self, kind: PathKind) -> Array:
        """How many paths of this kind lead away from each node. On an undirected graph, every --via is "any"."""
        kind = "any" if kind in VIA and not self.directed else kind
        return self._stored_or(f"paths/{kind}", lambda: self._likely_paths(kind))

    def _likely_paths(self, kind: PathKind) -> Array:
        """No panel can count them, so each link is taken to lead to as many as the average link does."""
        first, second, _ = PATHS[kind]
        onward = self.paths("any") if kind == "three hops" else self.degree(second)
        return self.degree(first).astype(np.float32) * np.float32(self.mean_along_links(first, onward))

    def mean_along_links(self, name: MatrixName, by_node: Array) -> float:
        """Of a value, over the nodes that the entries of a matrix lead to."""
        arriving = self.degree(MATRICES[name].transpose_of or name)
        return float(arriving @ by_node / max(arriving.sum(), 1))

    @lazy
    def list_beside_hubs(self) -> float:
        """The mean degree at the end of a link, where that of a hub counts as 0."""
        degree = self.degree()
        return float(degree[_USUAL_HUBS:] @ degree[_USUAL_HUBS:] / max(degree.sum(), 1))

    # How a kernel sees the sources of a run, as an Origin of scores/candidates.py.

    def row_of(self, sources: Array) -> Array:
        return sources

    def own_rows(self, name: MatrixName, values: Values = "weight") -> Matrix:
        return self.matrix(name, values)

    def own_degree(self, name: MatrixName, sources: Array) -> Array:
        return self.degree(name)[sources]

    def own_values(self, by_node: Array, sources: Array, missing: float) -> Array:
        return by_node[sources]
