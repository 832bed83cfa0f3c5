"""From a file to chunks of whole lines in UTF-8, with line feeds only."""

import codecs
import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import IO

from mrlink.mr_jobs.formats.compression import unpacked
from mrlink.mr_jobs.formats.dialect import MAX_LINE_BYTES, Dialect

_MARKS = re.compile(b"\n%b(?:%b)*" % (codecs.BOM_UTF8, codecs.BOM_UTF8))


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def decoded(file: IO[bytes], dialect: Dialect, size: int) -> Iterator[bytes]:
    """The file's text as UTF-8, in pieces of about this size."""
    pieces = unpacked(file, dialect, size)
    try:
        if is_utf8(dialect.encoding):
            yield from pieces
        else:
            yield from (text.encode() for text in codecs.iterdecode(pieces, dialect.encoding))
    except UnicodeError:
        raise dialect.error(f"this is not {dialect.encoding} text; name its encoding with --encoding") from None


def byte_range(file: IO[bytes], start: int, end: int, size: int) -> Iterator[bytes]:
    """The lines that begin in [start, end) of a plain file."""

    def next_line(at: int) -> int:
        file.seek(at - 1)
        return at - 1 + len(file.readline(MAX_LINE_BYTES + 1))  # a longer line is refused by the piece where it begins

    last, first = end and next_line(end), start and next_line(start)
    file.seek(first)
    for at in range(first, last, size):
        yield file.read(min(size, last - at))


def whole_lines(pieces: Iterable[bytes], dialect: Dialect) -> Iterator[bytes]:
    """Regroup pieces so that each ends where a record does."""
    rest, after_return = b"", False
    for piece in pieces:
        piece, after_return = piece.removeprefix(b"\n") if after_return else piece, piece.endswith(b"\r")
        if b"\r" in piece:
            piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        first_break = piece.find(b"\n") if not dialect.multiline else -1
        data = rest + piece
        cut = _last_record_end(data, dialect.multiline)
        if max(len(data) - cut, len(rest) + first_break) > MAX_LINE_BYTES:
            raise dialect.error(
                f"the line that begins {(rest or piece)[:40]!r} is longer than the limit of {MAX_LINE_BYTES >> 20} "
                "MiB; look for an unclosed quote or missing line breaks"
            )
        rest = data[cut:]
        if cut:
            yield _without_marks(data[:cut])
    if rest:
        yield _without_marks(rest + b"\n")


def _without_marks(lines: bytes) -> bytes:
    """A byte-order mark opens a file, or any line where files were joined. Saving again may add another."""
    return _MARKS.sub(b"\n", b"\n" + lines)[1:] if codecs.BOM_UTF8[0] in lines else lines


def _last_record_end(data: bytes, multiline: bool) -> int:
    cut = data.rfind(b"\n") + 1
    open_quotes = multiline and data.count(b'"', 0, cut) % 2
    while cut and open_quotes:
        earlier = data.rfind(b"\n", 0, data.rfind(b'"', 0, cut)) + 1
        open_quotes ^= data.count(b'"', earlier, cut) % 2
        cut = earlier
    return cut


def drop_lines(data: bytes, count: int) -> tuple[bytes, int]:
    """The data after its first lines, and how many of them are still to be dropped."""
    at = 0
    with contextlib.suppress(ValueError):
        while count:
            at, count = data.index(b"\n", at) + 1, count - 1
    return data[at:], count
