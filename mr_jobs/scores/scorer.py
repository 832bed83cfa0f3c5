"""Any method's lists for a block of sources, or its scores for given pairs. Both give the same bits."""

import bisect
import functools
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, batches, row_numbers, run_starts
from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.core.sparse import NODE, Matrix, diagonal, stack
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.kernels import best, last_multiply, pairs, two_hop, walks
from mrlink.mr_jobs.kernels.matrix import round_all
from mrlink.mr_jobs.scores import definitions
from mrlink.mr_jobs.scores.distribution import Statistics
from mrlink.mr_jobs.scores.methods import (
    MULTI_HOP_SCORES,
    NEIGHBOUR_SCORES,
    REPOST_SCORES,
    Scoring,
    in_full,
    is_combination,
    parse_combination,
    parts_of,
)
from mrlink.mr_jobs.scores.work import row_sizes
from mrlink.mr_jobs.scores.workspace import Selection, Workspace

if TYPE_CHECKING:
    from mrlink.mr_jobs.scores.learned.ranker import Ranker

Made = TypeVar("Made")
ROW_ENTRIES = 1 << 19  # of whole rows at a time: they then stay in the cache


class Scorer:
    """One for each task. Its threads share it."""

    def __init__(
        self, graph: Graph, scoring: Scoring, statistics: Statistics | None = None, ranker: "Ranker | None" = None
    ) -> None:
        self.graph, self.scoring, self.statistics, self.ranker = graph, scoring, statistics, ranker
        self.candidates = Selection(graph.size, ranked=False, existing=graph.matrix("out"))
        self._threads = threading.local()
        self._made: dict[Any, Any] = {}
        self._lock = threading.RLock()

    @property
    def workspace(self) -> Workspace:
        if not hasattr(self._threads, "workspace"):
            self._threads.workspace = Workspace(self.graph.size)
        return self._threads.workspace

    def once(self, key: Any, make: Callable[[], Made]) -> Made:
        """Something as large as the nodes, built by the first thread that needs it."""
        with self._lock:
            if key not in self._made:
                self._made[key] = make()
            return self._made[key]

    def paths(self, names: tuple[str, ...], skip_hubs: bool = False, via: str | None = None) -> two_hop.Paths:
        key = names, via or self.scoring.via, skip_hubs
        return self.once(key, lambda: definitions.two_hop_paths(self.graph, *key))

    def walk(self, name: str) -> walks.Walk:
        return self.once(name, lambda: definitions.walk(self.graph, name, self.scoring))

    def in_full(self, method: str) -> bool:
        return in_full(method, self.graph.weighted)

    def multiply(self, name: str, sources: Array, x: Matrix, steps: int) -> Matrix:
        space = self.workspace
        return space.fill(walks.walk_rows, sources, self.candidates, [True], x, steps, self.walk(name), space.walker)[0]

    def walk_lists(self, name: str, sources: Array, selection: Selection, x: Matrix, steps: int) -> Matrix:
        space = self.workspace
        [lists] = space.fill(
            last_multiply.walk_lists, sources, selection, [False], x, steps, self.walk(name), space.walker
        )
        _check_finite(lists.values)
        return lists

    def lists(self, methods: list[str], sources: Array, selection: Selection) -> dict[str, Matrix]:
        space = self.workspace
        found: dict[str, Matrix] = {}
        pruned = selection.k < self.graph.size or selection.floor > 0
        for names in _two_hop_passes(methods):
            full = [self.in_full(name) for name in names]
            lists = space.fill(two_hop.two_hop_lists, sources, selection, full, self.paths(names, pruned), space.sums)
            _check_finite(*(each.values for each in lists if self.graph.weighted))
            found |= dict(zip(names, lists))
        for name in methods:
            if name in MULTI_HOP_SCORES:
                found[name] = self.walk_lists(name, sources, selection, diagonal(sources), self.scoring.iterations)
        if "pa" in methods:
            found["pa"] = self.by_popularity(
                sources, selection, *definitions.attachment_sides(self.graph, self.scoring.via)
            )
        if "learned" in methods:
            assert self.ranker
            found["learned"] = self.ranker.lists(self, sources, selection)
        if combinations := [name for name in methods if is_combination(name)]:
            found |= self._combined_lists(combinations, sources, selection)
        return {name: found[name] for name in methods}

    def by_popularity(self, sources: Array, selection: Selection, left: Array, right: Array) -> Matrix:
        def order() -> Array:
            nodes = np.arange(len(right)) if selection.targets is None else np.unique(selection.targets)
            return nodes[np.argsort(-right[nodes], kind="stable")].astype(NODE)

        popular = self.once(("order", id(right), id(selection.targets)), order)
        return self.workspace.fill(best.by_popularity, sources, selection, [True], left, right, popular)[0]

    def select(self, sources: Array, selection: Selection, rows: Matrix, full: bool = False) -> Matrix:
        return self.workspace.fill(best.select, sources, selection, [full], rows)[0]

    def in_batches(self, methods: list[str], sources: Array) -> Iterator[Array]:
        """The sources, a few at a time, so that their whole rows fit in memory."""
        return (sources[part] for part in batches(row_sizes(self.graph, sources, methods, self.scoring), ROW_ENTRIES))

    def join(self, rows: list[Matrix]) -> tuple[Array, Array, Array]:
        """Row pointers and nodes of the union of the rows, and each matrix's values there."""
        shift = np.cumsum([0] + [len(each.indices) for each in rows])
        ends = np.array([each.indptr + at for each, at in zip(rows, shift)])
        nodes, values = (np.concatenate(column) for column in list(zip(*rows))[1:])
        indptr, joined_nodes = np.zeros(ends.shape[1], np.int64), np.empty(len(nodes) + 1, NODE)
        joined = np.zeros((len(rows), len(nodes)))
        two_hop.join_rows(
            ends[:, :-1].copy(), ends[:, 1:].copy(), nodes, values, self.workspace.sums, indptr, joined_nodes, joined
        )
        return indptr, joined_nodes[: indptr[-1]], joined[:, : indptr[-1]]

    def _combined_lists(self, methods: list[str], sources: Array, selection: Selection) -> dict[str, Matrix]:
        """Over all candidates: the parts' whole rows, lined up and added, and only then cut."""
        found: dict[str, list[Matrix]] = {name: [] for name in methods}
        groups: dict[tuple[str, ...], list[str]] = {}
        for name in methods:
            groups.setdefault(tuple(parse_combination(name).weights), []).append(name)
        whole = selection._replace(k=self.graph.size, floor=0.0, ranked=False)
        for parts, names in groups.items():
            sparse = [part for part in parts if part != "pa"]
            for batch in self.in_batches(list(parts) if selection.k >= self.graph.size else sparse, sources):
                rows = self.lists(sparse, batch, whole)
                if "pa" in parts:  # everyone has a pa score, but among those with no other, only the best can win
                    floor = min(self._least_attachment(name, selection.floor) for name in names)
                    rows |= self.lists(["pa"], batch, selection._replace(floor=floor))
                indptr, nodes, values = self.join(list(rows.values()))
                columns = dict(zip(rows, values))
                if "pa" in parts:
                    columns["pa"] = self._attachment(batch[row_numbers(indptr)], nodes)
                for name, scores in self._combined(names, columns):
                    found[name].append(self.select(batch, selection, Matrix(indptr, nodes, scores), self.in_full(name)))
        return {name: stack(lists) for name, lists in found.items()}

    def _combined(self, methods: list[str], columns: dict[str, Array]) -> Iterator[tuple[str, Array]]:
        statistics = self.statistics
        assert statistics

        @functools.cache
        def standardized(kind: str, part: str) -> Array:
            return statistics.standardized(kind, part, columns[part])

        for name in methods:
            kind, weights = parse_combination(name)
            yield (
                name,
                functools.reduce(np.add, (weight * standardized(kind, part) for part, weight in weights.items())),
            )

    def _least_attachment(self, method: str, floor: float) -> float:
        """The least pa score that reaches the floor of a combination with no help from its other parts."""

        def alone(score: int) -> float:
            columns = {part: np.array([float(score * (part == "pa"))]) for part in parse_combination(method).weights}
            return float(next(self._combined([method], columns))[1][0])

        return (
            self.once((method, floor), lambda: bisect.bisect_left(range(1 << 62), floor * (1 - 1e-9), key=alone))
            if floor
            else 0
        )

    def _attachment(self, sources: Array, targets: Array) -> Array:
        left, right = definitions.attachment_sides(self.graph, self.scoring.via)
        return left[sources] * right[targets]

    def pairs(self, methods: list[str], sources: Array, targets: Array) -> dict[str, Array]:
        """The scores of pairs of different nodes, linked or not, rounded as in lists."""
        found = self.raw_pairs(list(dict.fromkeys([*methods, *parts_of(methods)])), sources, targets)
        if combinations := [name for name in methods if is_combination(name)]:
            found |= dict(self._combined(combinations, found))
        return {name: self.rounded(name, found[name]) for name in methods}

    def rounded(self, method: str, scores: Array) -> Array:
        if self.in_full(method):
            return scores
        result = np.empty(len(scores))
        round_all(scores, result)
        return result

    def raw_pairs(self, methods: list[str], sources: Array, targets: Array, via: str | None = None) -> dict[str, Array]:
        found: dict[str, Array] = {}
        for names in _two_hop_passes(methods):
            scores = np.zeros((len(names), len(sources)))
            pairs.two_hop_pairs(sources, targets, self.reversed_paths(names, via), scores)
            found |= dict(zip(names, scores))
        if "pa" in methods:
            found["pa"] = self._attachment(sources, targets)
        for name in methods:
            if name in (*MULTI_HOP_SCORES, "learned"):
                order = np.argsort(sources, kind="stable")
                starts = run_starts(sources[order])
                distinct = sources[order[starts]]
                asked = Matrix(np.append(starts, len(order)), targets[order], np.zeros(len(order)))
                if name == "learned":
                    assert self.ranker
                    asked.values[:] = self.ranker.pairs(self, distinct, asked)
                else:
                    steps = self.scoring.iterations
                    walks.walk_pairs(distinct, asked, diagonal(distinct), steps, self.walk(name), self.workspace.walker)
                found[name] = np.empty(len(order))
                found[name][order] = asked.values
        _check_finite(*found.values())
        return found

    def reversed_paths(self, names: tuple[str, ...], via: str | None = None) -> two_hop.Paths:
        """For kernels that start from both ends of a path."""
        paths = self.paths(names, via=via)
        return paths._replace(second=paths.arriving)

    def entries(self, matrix: str, sources: Array, targets: Array, values: str = "weight") -> Array:
        found = np.empty(len(sources))
        pairs.entries(self.graph.matrix(matrix, values), sources, targets, found)
        return found


def _two_hop_passes(methods: list[str]) -> list[tuple[str, ...]]:
    names = [name for name in methods if name in NEIGHBOUR_SCORES]
    size = definitions.SCORES_PER_PASS
    passes = [tuple(names[at : at + size]) for at in range(0, len(names), size)]
    return passes + [(name,) for name in methods if name in REPOST_SCORES]


def _check_finite(*scores: Array) -> None:
    if not all(np.isfinite(each).all() for each in scores):
        raise InputError("the scores grow past what a float can hold; lower --beta, --iterations or the weights")
