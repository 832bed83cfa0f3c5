"""Pajek networks: labelled vertices, then sections of arcs and edges. One task holds the whole file."""

import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mrlink.mr_jobs.formats.delimited import adjacency_rows, data_lines, field_at, split_fields
from mrlink.mr_jobs.formats.rows import Chunk, Rows, after_lines


def parse_pajek(chunk: Chunk) -> Iterator[Rows]:
    text = chunk.data
    headings = list(re.finditer(rb"(?m)^[ \t]*\*(\w+).*\n", text))
    numbers = labels = pa.array([], pa.string())
    networks = 0
    in_network = True  # a project file also has partitions and vectors, whose *Vertices hold values
    for heading, end in zip(headings, [*(later.start() for later in headings[1:]), len(text)]):
        kind, before = heading[1].decode().lower(), text.count(b"\n", 0, heading.end())
        if kind in ("network", "partition", "vector", "permutation", "cluster", "hierarchy"):
            in_network = kind == "network"
        if in_network and kind == "vertices" and (networks := networks + 1) > 1:
            raise chunk.dialect.error("a second network begins here; save the one that you want as a .net file", before)
        if not in_network:
            continue
        dialect = chunk.dialect.but(both_ways=kind.startswith("edges"))
        rows = data_lines(Chunk(dialect, text[heading.end() : end], after_lines(dialect.name, before)))
        fields = split_fields(rows.columns["text"], dialect)
        dialect.declares_direction = kind.startswith("arcs") and len(rows) > 0
        if kind == "vertices":
            numbers, labels = _labels(fields)
            rows.columns = {"source": numbers, "target": pa.nulls(len(numbers), pa.string())}
        elif kind in ("arcs", "edges"):
            rows.columns = {"source": field_at(fields, 0), "target": field_at(fields, 1).fill_null("")}
            if "weight" in dialect.wanted:
                rows.columns["weight"] = field_at(fields, 2).fill_null("1")
        elif kind in ("arcslist", "edgeslist"):
            adjacency_rows(rows, fields)
        elif kind == "matrix":
            raise dialect.error("Pajek's *Matrix section is not read; save the network with *Arcs or *Edges", before)
        else:
            continue
        for name in ("source", "target"):
            rows.reject(pc.invert(pc.ascii_is_decimal(rows.columns[name])), "does not name its vertices by number")
            ids = rows.columns[name]
            rows.columns[name] = pc.coalesce(labels.take(pc.index_in(ids, numbers)), ids)
        yield rows


def _labels(fields: Any) -> tuple[Any, Any]:
    """Vertex numbers and the ids to use for them: their labels, unless two vertices would then merge."""
    numbers = field_at(fields, 0)
    labels = pc.utf8_trim_whitespace(pc.coalesce(field_at(fields, 1), numbers))
    return numbers, labels if len(labels.unique()) == len(labels) else numbers
