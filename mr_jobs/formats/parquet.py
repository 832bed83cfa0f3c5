"""Parquet files as chunks. Their columns are in the footer, so it is the task that settles them."""

import os
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa

from mrlink.mr_jobs.formats.columns import settle_columns
from mrlink.mr_jobs.formats.compression import seekable
from mrlink.mr_jobs.formats.dialect import HEAD_ROWS, Dialect
from mrlink.mr_jobs.formats.rows import Chunk, Rows, after_lines
from mrlink.mr_jobs.formats.values import as_text

_CHUNK_ROWS = 1 << 19

Settled = dict[
    str, tuple[Any, Dialect]
]  # for each group of files, the schema and the dialect of the last that differed


def parquet_chunks(file: IO[bytes], dialect: Dialect, settled: Settled) -> Iterator[Chunk]:
    from pyarrow import parquet

    try:
        with seekable(file) as whole:
            table = parquet.ParquetFile(whole, page_checksum_verification=True)
            if not table.metadata.num_rows:
                return
            schema, own = settled.get(dialect.group, (None, dialect))
            if schema is None or not table.schema_arrow.equals(schema):
                own = _settle(table, dialect if schema is None else dialect.but(like=""))
                settled[dialect.group] = table.schema_arrow, own
            read = list(dict.fromkeys(own.header_names[at] for at in own.positions.values()))
            row_bytes, seen = os.fstat(whole.fileno()).st_size / table.metadata.num_rows, 0
            for batch in table.iter_batches(_CHUNK_ROWS, columns=read, use_threads=False):
                yield Chunk(own, batch, after_lines(dialect.name, seen), int(row_bytes * len(batch)))
                seen += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise dialect.error(f"the Parquet data is truncated or damaged ({error}); copy the file again") from None


def _settle(table: Any, dialect: Dialect) -> Dialect:
    dialect, names = dialect.but(), table.schema_arrow.names
    dialect.width = len(names)
    settle_columns(dialect, names, head_rows(next(table.iter_batches(HEAD_ROWS, use_threads=False))))
    return dialect


def head_rows(table: Any) -> list[list[str]]:
    return [list(row) for row in zip(*map(_spelled, table[:HEAD_ROWS].columns))]


def _spelled(column: Any) -> list[str]:
    try:
        return column.cast(pa.string()).fill_null("").to_pylist()
    except pa.ArrowException:
        return list(map(as_text, column.to_pylist()))


def parse_table(chunk: Chunk) -> Rows:
    dialect = chunk.dialect
    columns = {name: chunk.data[dialect.header_names[at]] for name, at in dialect.positions.items()}
    return Rows(
        chunk, {name: c.dictionary_decode() if pa.types.is_dictionary(c.type) else c for name, c in columns.items()}
    )
