"""Sparse rows, as kernels take them and as blocks carry them."""

from typing import NamedTuple

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, offsets, row_numbers, run_starts
from mrlink.mr_jobs.core.blocks import Block, nest, unnest

NODE = np.uint32  # unsigned, so numba does not check for negative indices
NO_VALUES = np.zeros(0)


class Matrix(NamedTuple):
    """CSR. In a graph's matrices each row is sorted, and so runs from high degree to low."""

    indptr: Array  # int64
    indices: Array  # NODE
    values: Array  # float64; empty when every value is 1


NO_ROWS = Matrix(np.zeros(0, np.int64), np.zeros(0, NODE), NO_VALUES)


def diagonal(nodes: Array) -> Matrix:
    """The given rows of the identity matrix."""
    return Matrix(np.arange(len(nodes) + 1), nodes, np.ones(len(nodes)))


def stack(matrices: list[Matrix]) -> Matrix:
    if len(matrices) == 1:
        return matrices[0]
    sizes, indices, values = zip(*((np.diff(each.indptr), *each[1:]) for each in [NO_ROWS, *matrices]))
    return Matrix(offsets(np.concatenate(sizes)), np.concatenate(indices), np.concatenate(values))


def keep(matrix: Matrix, mask: Array) -> Matrix:
    """Only the marked entries."""
    values = matrix.values[mask] if len(matrix.values) else NO_VALUES
    return Matrix(offsets(mask)[matrix.indptr], matrix.indices[mask], values)


def pairs_of(matrix: Matrix, sources: Array) -> tuple[Array, Array]:
    return sources[row_numbers(matrix.indptr)], matrix.indices


def pack(name: str, matrix: Matrix) -> Block:
    return nest(name, matrix._asdict())


def unpack(name: str, block: Block) -> Matrix | None:
    fields = unnest(name, block)
    return Matrix(**fields) if fields else None


def by_source(sources: Array, targets: Array) -> tuple[Array, Matrix, Array]:
    """Pairs as rows: the distinct sources, their sorted rows with values of 0, and each pair's entry among those."""
    keys, place = np.unique(sources.astype(np.int64) << 32 | targets, return_inverse=True)
    starts = run_starts(keys >> 32)
    rows = Matrix(np.append(starts, len(keys)), keys.astype(NODE), np.zeros(len(keys)))
    return (keys[starts] >> 32).astype(NODE), rows, place
