"""The one reader. A feeder cuts a file into chunks, and parse() turns any chunk into checked rows."""

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TypeVar

import pyarrow as pa

from mrlink.mr_jobs.formats.checks import checked
from mrlink.mr_jobs.formats.delimited import parse_adjacency, parse_edges
from mrlink.mr_jobs.formats.dialect import Dialect
from mrlink.mr_jobs.formats.json_lines import parse_json, parse_tweets
from mrlink.mr_jobs.formats.pajek import parse_pajek
from mrlink.mr_jobs.formats.parquet import Settled, parquet_chunks, parse_table
from mrlink.mr_jobs.formats.rows import Chunk, Place, Rows
from mrlink.mr_jobs.formats.streams import byte_range, decoded, drop_lines, whole_lines

Key = TypeVar("Key")

CHUNK_BYTES = 8 << 20
_PARSERS = {
    "edges": parse_edges,
    "mtx": parse_edges,
    "adjlist": parse_adjacency,
    "jsonl": parse_json,
    "tweets": parse_tweets,
    "parquet": parse_table,
    "graph": parse_table,  # a graph object or a prepared graph, which we have saved as Parquet
}


def parse(chunk: Chunk) -> Iterator[Rows]:
    form = chunk.dialect.format or "edges"
    for rows in parse_pajek(chunk) if form == "pajek" else [_PARSERS[form](chunk)]:
        yield from checked(rows)


def file_chunks(
    file: IO[bytes], dialect: Dialect, size: int = CHUNK_BYTES, settled: Settled | None = None
) -> Iterator[Chunk]:
    """Feed on a whole file, in any format."""
    if dialect.format in ("parquet", "graph"):
        yield from parquet_chunks(file, dialect, {} if settled is None else settled)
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

        def locate(line: int, seen: int = seen) -> Place:
            before = base()
            return dialect.name, None if before is None else before + seen + line + 1

        if data:
            yield Chunk(dialect, data, locate, len(piece))
        seen += data.count(b"\n")


def joined_chunks(chunks: Iterable[tuple[Key, Chunk]], size: int) -> Iterator[tuple[Key, Chunk]]:
    """Small parts of one table as larger chunks, each under the key of its first: a chunk costs a millisecond."""
    for _, alike in itertools.groupby(chunks, lambda pair: pair[1].dialect.group):
        waiting: list[tuple[Key, Chunk]] = []
        held = 0
        for key, chunk in alike:
            waiting.append((key, chunk))
            held += len(chunk.data) if isinstance(chunk.data, bytes) else chunk.data.nbytes
            if held >= size // 2 or chunk.dialect.multiline:  # there, an unclosed quote would run into the next file
                yield waiting[0][0], _joined([chunk for _, chunk in waiting])
                waiting, held = [], 0
        if waiting:
            yield waiting[0][0], _joined([chunk for _, chunk in waiting])


def _joined(chunks: list[Chunk]) -> Chunk:
    if len(chunks) == 1:
        return chunks[0]
    parts, is_text = [chunk.data for chunk in chunks], isinstance(chunks[0].data, bytes)

    def locate(line: int) -> Place:
        starts = [0, *itertools.accumulate(part.count(b"\n") if is_text else len(part) for part in parts)]
        at = bisect.bisect(starts, line) - 1
        return chunks[at].locate(line - starts[at])

    data = b"".join(parts) if is_text else pa.concat_batches(parts)
    return Chunk(chunks[0].dialect, data, locate, sum(chunk.size for chunk in chunks))
