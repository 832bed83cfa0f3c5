"""The one reader. A feeder cuts a file into chunks, and parse() turns any chunk into checked rows."""

import dataclasses
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO

import pyarrow as pa

from mrlink.mr_jobs.formats.delimited import parse_adjacency, parse_edges
from mrlink.mr_jobs.formats.dialect import Dialect, settle_columns
from mrlink.mr_jobs.formats.json_lines import parse_json, parse_tweets
from mrlink.mr_jobs.formats.pajek import parse_pajek
from mrlink.mr_jobs.formats.rows import Chunk, Rows
from mrlink.mr_jobs.formats.streams import byte_range, decoded, drop_lines, whole_lines
from mrlink.mr_jobs.formats.times import settle_date_order

CHUNK_BYTES = 8 << 20
_CHUNK_ROWS = 1 << 19
_TEXT_PARSERS = {
    "edges": parse_edges,
    "mtx": parse_edges,
    "adjlist": parse_adjacency,
    "jsonl": parse_json,
    "tweets": parse_tweets,
}


def parse(chunk: Chunk) -> Iterator[Rows]:
    dialect = chunk.dialect
    if not isinstance(chunk.data, bytes):
        columns = {name: chunk.data[dialect.header_names[at]] for name, at in dialect.positions.items()}
        plain = {name: c.dictionary_decode() if pa.types.is_dictionary(c.type) else c for name, c in columns.items()}
        yield Rows(chunk, plain).check()
    elif dialect.format == "pajek":
        yield from (rows.check() for rows in parse_pajek(chunk))
    else:
        yield _TEXT_PARSERS[dialect.format or "edges"](chunk).check()


def file_chunks(file: IO[bytes], dialect: Dialect, size: int = CHUNK_BYTES) -> Iterator[Chunk]:
    """Feed on a whole file, in any format."""
    if dialect.format in ("parquet", "graph"):
        yield from _parquet_chunks(file, dialect)
        return
    pieces = whole_lines(decoded(file, dialect, size), dialect)
    if dialect.format == "pajek":
        pieces = iter([b"".join(pieces)])
    done = 0
    for chunk in _numbered(pieces, dialect, True, lambda: 0):
        if file.seekable():
            chunk.size, done = file.tell() - done, file.tell()
        yield chunk


def range_chunks(path: str, dialect: Dialect, start: int, end: int, size: int = CHUNK_BYTES) -> Iterator[Chunk]:
    """Feed on a byte range of a plain local file. A range that is not the first begins after the preamble."""

    def lines_before() -> int:
        with open(path, "rb") as again:
            return sum(piece.count(b"\n") for piece in whole_lines(byte_range(again, 0, start, size), dialect))

    with open(path, "rb") as file:
        yield from _numbered(whole_lines(byte_range(file, start, end, size), dialect), dialect, not start, lines_before)


def split_chunks(lines: IO[bytes], dialect: Dialect, start: int) -> Iterator[Chunk]:
    """Feed on the lines of an input split, which begins at this offset of its file."""
    if start:
        lines.read(max(dialect.preamble_bytes - start, 0))
    pieces = whole_lines(iter(lambda: lines.read(CHUNK_BYTES), b""), dialect)
    return _numbered(pieces, dialect, not start, lambda: None if start else 0)


def _numbered(
    pieces: Iterable[bytes], dialect: Dialect, at_head: bool, base: Callable[[], int | None]
) -> Iterator[Chunk]:
    preamble = dialect.preamble_lines if at_head else 0
    seen = 0
    for piece in pieces:
        data, left = drop_lines(piece, preamble)
        seen, preamble = seen + preamble - left, left

        def lines_before(seen: int = seen) -> int | None:
            before = base()
            return None if before is None else before + seen

        if data:
            yield Chunk(dialect, data, lines_before, len(piece))
        seen += data.count(b"\n")


def _parquet_chunks(file: IO[bytes], dialect: Dialect) -> Iterator[Chunk]:
    from pyarrow import parquet

    if not file.seekable():  # the footer is read first
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            yield from _parquet_chunks(copy, dialect)
        return
    try:
        table = parquet.ParquetFile(file)
        names = table.schema_arrow.names
        dialect = dataclasses.replace(dialect, width=len(names))
        declared = dialect.declares_direction
        settle_columns(dialect, names)
        dialect.declares_direction |= declared
        row_bytes, seen = os.fstat(file.fileno()).st_size / max(table.metadata.num_rows, 1), 0
        for batch in table.iter_batches(_CHUNK_ROWS, columns=[names[at] for at in dialect.positions.values()]):
            if "time" in dialect.positions and not seen and not dialect.date_order:
                dialect.date_order = settle_date_order(batch[names[dialect.positions["time"]]][:10_000])
            yield Chunk(dialect, batch, seen.__int__, int(row_bytes * len(batch)))
            seen += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise dialect.error(f"the Parquet data is truncated or damaged ({error}); copy the file again") from None
