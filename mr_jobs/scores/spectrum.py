"""The leading eigenvectors, or singular vectors, of M = diag(1/q) A diag(1/q), by subspace iteration.

A seeded block is multiplied by M a fixed number of times, and made orthonormal in between (after Halko, Martinsson and
Tropp 2011). Each multiply is worked out a range of rows at a time, and then joined.

Every dense product is of whole numbers that are small enough for all its partial sums to be exact. So the result has
the same bits under any BLAS, and however the rows are divided.
"""

from collections.abc import Iterable

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, batches, even_cuts, inverse, scramble
from mrlink.mr_jobs.core.blocks import Block, Later
from mrlink.mr_jobs.core.sparse import NODE
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.schema import MatrixName

MULTIPLIES = 8
SPARE_COLUMNS = 16  # they speed up the convergence of the others
_COLUMN_LENGTH = 2.0**24  # a float32 then holds each entry
_ROW_LENGTH = 2.0**26  # and a float64 each product of two rows
_NEGLIGIBLE = 1e-3  # a direction so much weaker than the strongest is dropped
_ROW_WORK, _RANGE_WORK = 100, 400_000  # in entries of the matrix


def count_ranges(nodes: int, entries: int) -> int:
    return (entries + _ROW_WORK * nodes) // _RANGE_WORK + 1


def damping(graph: Graph, matrix: MatrixName) -> Array:
    """q, for the rows of a matrix."""
    strength, nodes = graph.strength(matrix), np.count_nonzero(graph.known & graph.of_kind(items=matrix == "in"))
    return np.sqrt(strength + strength[strength > 0].sum() / max(nodes, 1))


def rounded_rows(rows: Array, length: float, kind: type) -> tuple[Array, Array]:
    from mrlink.mr_jobs.kernels.dense import round_rows

    whole: Array = np.empty(rows.shape, kind)
    round_rows(np.ascontiguousarray(rows), length, whole, scales := np.empty(len(rows)))
    return whole, scales


def _product(one: Array, other: Array) -> Array:
    """one @ other.T, to about eight digits."""
    (left, left_scales), (right, right_scales) = (rounded_rows(each, _ROW_LENGTH, float) for each in (one, other))
    result = left @ right.T
    result *= left_scales[:, np.newaxis]
    result *= right_scales
    return result


def _orthonormal_basis(gram: Array) -> Array:
    """Rows that say how to combine a block's columns into orthonormal ones. A column that adds nothing gets zeros."""
    rest, basis = gram / _COLUMN_LENGTH**2, np.eye(len(gram))
    least = _NEGLIGIBLE**2 * rest.diagonal().max()
    for at in range(len(gram)):
        if (pivot := rest[at, at]) <= least:
            basis[at] = 0
            continue
        factors = rest[at + 1 :, at : at + 1] / pivot
        rest[at + 1 :] -= factors * rest[at]
        basis[at + 1 :] -= factors * basis[at]
        basis[at] /= np.sqrt(pivot)
    return basis


class Multiply:
    """One of them. `before` is what the last one gave, and empty for the first."""

    def __init__(self, graph: Graph, rank: int, before: Block) -> None:
        self.graph, self.rank, self.before = graph, rank, before
        self.number, self.width = before.get("multiplied", 0) + 1, rank + SPARE_COLUMNS
        self.is_last = self.number == MULTIPLIES
        self.linked = int(np.count_nonzero(graph.degree()))  # they come first, and all others have no vector
        # The last leads from the targets' vectors to the sources'.
        sides: list[MatrixName] = ["out", "in"]
        self.matrix, other = sides[:: -1 if (MULTIPLIES - self.number) % 2 else 1]
        self.left, self.right = inverse(damping(graph, self.matrix)), inverse(damping(graph, other))

    def seeded(self) -> "Multiply":
        """Ready for part()."""
        if not self.before:
            words = scramble(np.arange(self.linked * self.width // 64 + 1, dtype=np.uint64)).astype("<u8")
            bits = np.unpackbits(words.view(np.uint8), count=self.linked * self.width).reshape(-1, self.width)
            size = _COLUMN_LENGTH / np.sqrt(max(self.linked, 1))
            self.before = {"rows": np.where(bits, np.float32(size), np.float32(-size)), "basis": np.eye(self.width)}
        return self

    def cuts(self, ranges: int) -> list[int]:
        return even_cuts(self.graph.degree(self.matrix)[: self.linked] + _ROW_WORK, ranges).tolist()

    def part(self, first: int, end: int) -> Block:
        from mrlink.mr_jobs.kernels.dense import sum_rows

        sums, links = np.zeros((end - first, self.width), np.float32), self.graph.matrix(self.matrix)
        sum_rows(links, np.arange(first, end, dtype=NODE), self.left[first:end], self.right, self.before["rows"], sums)
        rows = np.rint(_product(sums, self.before["basis"]).astype(np.float32))
        whole = rows.astype(float)
        if not self.is_last:
            return {"first": first, "rows": rows, "gram": whole.T @ whole}
        return {"gram": (whole if self.graph.directed else self.before["rows"][first:end].astype(float)).T @ whole}

    def layout(self) -> Block:
        """Of what join() fills in."""
        floats, size = np.dtype(float), self.graph.size
        if self.is_last:
            vectors = {"whole": Later(np.dtype(np.int16), (size, self.rank)), "scales": Later(floats, (size,))}
            return vectors | {"values": Later(floats, (self.rank,))}
        rows = Later(np.dtype(np.float32), (self.linked, self.width))
        return {"rows": rows, "basis": Later(floats, (self.width, self.width)), "multiplied": self.number}

    def join(self, parts: Iterable[Block], result: Block) -> None:
        gram = np.zeros((self.width, self.width))
        for part in parts:
            gram += part["gram"]
            if not self.is_last:
                result["rows"][part["first"] :][: len(part["rows"])] = part["rows"]
        if self.is_last:
            self._finish(gram / _COLUMN_LENGTH**2, result)
        else:
            result["basis"][:] = _orthonormal_basis(gram)

    def _finish(self, gram: Array, result: Block) -> None:
        """Each target's vector is q √|λ| V, with the λ in "values"."""
        from mrlink.mr_jobs.kernels.dense import diagonalize
        from mrlink.mr_jobs.kernels.low_rank import LENGTH

        small = gram if self.graph.directed else _product(self.before["basis"], gram.T)
        diagonalize(small := (small + small.T) / 2, vectors := np.eye(self.width))
        values = np.sqrt(np.maximum(small.diagonal(), 0)) if self.graph.directed else small.diagonal()
        leading = np.argsort(-np.abs(values), kind="stable")[: self.rank]
        values = np.where(np.abs(values) > _NEGLIGIBLE * np.abs(values).max(), values, 0)[leading]
        combined = _product(vectors[leading] * np.sqrt(np.abs(values))[:, np.newaxis], self.before["basis"].T)
        result["values"][:] = values
        for part in batches(np.full(self.linked, _ROW_WORK), _RANGE_WORK):
            whole, scales = rounded_rows(_product(self.before["rows"][part], combined), LENGTH, np.int16)
            result["whole"][part], result["scales"][part] = whole, scales / self.right[part] / _COLUMN_LENGTH


def in_one_process(graph: Graph, rank: int) -> Block:
    """What the chain of jobs gives."""
    result: Block = {}
    for _ in range(MULTIPLIES):
        multiply = Multiply(graph, rank, result).seeded()
        cuts = multiply.cuts(count_ranges(graph.size, int(graph.degree().sum())))
        result = {
            name: np.zeros(each.shape, each.dtype) if isinstance(each, Later) else each
            for name, each in multiply.layout().items()
        }
        multiply.join(map(multiply.part, cuts, cuts[1:]), result)
    return result
