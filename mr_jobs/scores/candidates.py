"""Who is a candidate: for a source u, every other node that u does not follow, or is not linked with."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, row_numbers
from mrlink.mr_jobs.core.sparse import NO_ROWS, NO_VALUES, NODE, Matrix
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import MatrixName, Values

NOBODY = np.zeros(0, NODE)
_TAKEN: MatrixName = "out"


class Origin(Protocol):
    """The sources' own links. They are the graph's, unless a Newcomer stands in, or a block carries them."""

    def row_of(self, sources: Array) -> Array:
        """Where own_rows() has each."""

    def own_rows(self, name: MatrixName, values: Values = "weight") -> Matrix: ...

    def own_degree(self, name: MatrixName, sources: Array) -> Array: ...

    def own_values(self, by_node: Array, sources: Array, missing: float) -> Array: ...


@dataclasses.dataclass(eq=False)
class Targets:
    """The only nodes that may be suggested. What is worked out for them is kept under this object."""

    nodes: Array


class Selection(NamedTuple):
    """Which of a source's candidates to keep."""

    k: int
    floor: float = 0.0
    ranked: bool = True  # false for rows that feed further arithmetic: unsorted and unrounded
    existing: Matrix = NO_ROWS  # the rows of nodes that are not candidates
    excluded: Matrix = NO_ROWS
    targets: Targets | None = None
    mirror: Array = NOBODY  # each source's place in the output, where a symmetric pair is to appear only once
    floors: Array = NO_VALUES  # one for each source, in place of floor
    bounds_will_do: bool = False  # a score that is costly to sum may be listed too high
    row_of: Callable[[Array], Array] = lambda sources: sources  # that of the Origin


def best_candidates(origin: Origin, k: int, keep_existing: bool = False) -> Selection:
    return Selection(k, existing=NO_ROWS if keep_existing else origin.own_rows(_TAKEN), row_of=origin.row_of)


def all_candidates(graph: Graph) -> Selection:
    return best_candidates(graph, graph.size)._replace(ranked=False)


def count_candidates(graph: Graph, sources: Array, among: int | None = None, keep_existing: bool = False) -> Array:
    """For each source. `among` is the number of nodes that count, if not all do."""
    return (graph.size if among is None else among) - 1 - graph.degree(_TAKEN)[sources] * (not keep_existing)


def non_candidates(graph: Graph, sources: Array) -> tuple[Array, Array]:
    """Each pair that is left out, as an index into the sources and a node."""
    taken = graph.rows(_TAKEN, sources)
    return np.append(row_numbers(taken.indptr), np.arange(len(sources))), np.append(taken.indices, sources)
