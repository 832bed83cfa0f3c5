"""The matrices of a graph's file, or of a panel's. They are written in place on disk, a range of rows at a time."""

from collections.abc import Iterable

import numpy as np

from mrlink.mr_jobs.core.arrays import Array, offsets, ranges
from mrlink.mr_jobs.core.blocks import Block, Later, nest, unnest
from mrlink.mr_jobs.core.sparse import NO_VALUES, NODE, Matrix
from mrlink.mr_jobs.graph.schema import MATRICES, MatrixName, cut_name


def empty_matrix(sizes: Array, values: Iterable[str]) -> Block:
    """Its row pointers, and room for its entries."""
    indptr = offsets(sizes)
    entries = (int(indptr[-1]),)
    room = {name: Later(np.dtype(float), entries) for name in values}
    return {"indptr": indptr, "columns": Later(np.dtype(NODE), entries)} | room


def renumbered(rows: Block, number: Array) -> Block:
    """Rows in the graph's numbers, each sorted again."""
    keys = number[rows["columns"]].astype(np.uint64)
    keys |= np.repeat(np.arange(len(rows["rows"]), dtype=np.uint64) << 32, rows["sizes"])
    values = {name: rows[name] for name in rows.keys() & {"weight", "time"}}
    if values:
        order = np.argsort(keys)
        keys, values = keys[order], {name: column[order] for name, column in values.items()}
    else:
        keys.sort()
    return {"rows": number[rows["rows"]], "sizes": rows["sizes"], "columns": keys.astype(NODE)} | values


def some_rows(rows: Block, chosen: Array) -> Block:
    sizes = rows["sizes"][chosen]
    entries = ranges(offsets(rows["sizes"])[chosen], sizes)
    columns = {name: rows[name][entries] for name in rows.keys() - {"rows", "sizes"}}
    return {"rows": rows["rows"][chosen], "sizes": sizes} | columns


def write_rows(matrix: Block, rows: Block) -> None:
    places = ranges(matrix["indptr"][rows["rows"]], rows["sizes"])
    for name in rows.keys() - {"rows", "sizes"}:
        matrix[name][places] = rows[name]


def empty_panel(nodes: Block, panel: int, panels: int) -> Block:
    """The layout of a panel's file. graph.py says what it holds."""
    size, layout = len(nodes["position"]), dict[str, object](panel=panel, panels=panels)
    for name, rule in MATRICES.items():
        if f"{name}/degree" not in nodes:
            continue
        sizes = np.zeros(size, np.int32)
        sizes[panel::panels] = nodes[f"{name}/degree"][panel::panels]
        rows = empty_matrix(sizes, ["weight"] * (f"{name}/strength" in nodes))
        layout |= nest(name, rows)
        if rule.transpose_of:
            layout |= nest(cut_name(rule.transpose_of), rows | {"indptr": Later(np.dtype(np.int64), (size + 1,))})
    return layout


def write_columns(panel: Block, name: MatrixName) -> None:
    """A panel's rows of one matrix, turned over, are its columns of another."""
    from mrlink.mr_jobs.kernels.matrix import transpose

    if (other := MATRICES[name].transpose_of) and f"{name}/indptr" in panel:
        both = unnest(name, panel), unnest(cut_name(other), panel)
        transpose(*(Matrix(each["indptr"], each["columns"], each.get("weight", NO_VALUES)) for each in both))
