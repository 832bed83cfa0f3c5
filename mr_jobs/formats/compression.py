"""Compressed files, known by their first bytes or, for Hadoop's codecs, which have no mark, by their names."""

import bisect
import contextlib
import io
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa

from mrlink.mr_jobs.formats.dialect import Dialect

_MARKS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "lz4": rb"\x04\x22\x4d\x18",
    "xz": rb"\xfd7zXZ\x00",
    "zip": rb"PK\x03\x04",
    "deflate": rb"\x78[\x9c\xda]",
}
_MARK = re.compile(b"|".join(b"(?P<%b>%b)" % (name.encode(), pattern) for name, pattern in _MARKS.items()))
_MARK_BYTES = 10
_HADOOP_ENDINGS = {".deflate": "deflate", ".snappy": "Hadoop snappy", ".lz4": "Hadoop lz4"}
_ENDING = re.compile(r"\.(gz|bz2|zst|xz|zip|deflate|snappy|lz4)$")
_MAX_BLOCK_BYTES = 1 << 28
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


def without_compression(name: str) -> str:
    """The name in lower case, without the ending of a codec."""
    return _ENDING.sub("", name.lower())


class LeftOpen(io.RawIOBase):
    """Arrow closes what it reads from, but the owner of a pipe still has to see how it ended."""

    def __init__(self, file: IO[bytes], already_read: bytes = b"") -> None:
        self.file, self.waiting = file, already_read

    def read(self, size: int = -1) -> bytes:
        if not self.waiting:
            return self.file.read(size)
        first, self.waiting = (self.waiting, b"") if size < 0 else (self.waiting[:size], self.waiting[size:])
        return first + self.file.read(size - len(first) if size >= 0 else size)

    def readable(self) -> bool:
        return True


@contextlib.contextmanager
def seekable(file: IO[bytes], already_read: bytes = b"") -> Iterator[IO[bytes]]:
    """For formats whose index is at the end. A stream from a cluster is copied first."""
    if file.seekable():
        file.seek(0)
        yield file
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(LeftOpen(file, already_read), copy)
        copy.seek(0)
        yield copy


def unpacked(file: IO[bytes], dialect: Dialect, size: int) -> Iterator[bytes]:
    """What the file holds, in pieces of about this size. Notes the codec, and the name inside a zip, in the dialect."""
    mark = file.read(_MARK_BYTES)
    known, ending = _MARK.match(mark), dialect.name[dialect.name.rfind(".") :].lower()
    codec = dialect.codec = known.lastgroup if known else _HADOOP_ENDINGS.get(ending)
    stream: Any = LeftOpen(file, mark)
    try:
        with contextlib.ExitStack() as opened:
            if codec == "zip":
                archive = opened.enter_context(zipfile.ZipFile(opened.enter_context(seekable(file, mark))))
                dialect.member = _only_member(archive, dialect)
                stream = opened.enter_context(archive.open(dialect.member))
            elif codec == "xz":
                stream = opened.enter_context(lzma.open(stream))
            elif codec and codec.startswith("Hadoop"):
                yield from _hadoop_blocks(stream, pa.Codec("snappy" if codec.endswith("snappy") else "lz4_raw"), size)
                return
            elif codec:
                stream = pa.CompressedInputStream(stream, "gzip" if codec == "deflate" else codec)
            yield from iter(lambda: stream.read(size), b"")
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException) as error:
        if not codec:
            raise
        raise dialect.error(f"the {codec} data is truncated or damaged ({error}); copy the file again") from None


def _only_member(archive: zipfile.ZipFile, dialect: Dialect) -> str:
    members = [each for each in archive.infolist() if not re.search(r"/$|(^|/)(\.|__MACOSX/)", each.filename)]
    if len(members) != 1:
        raise dialect.error(
            f"this zip holds {len(members)} files; unpack it and name the file of links, or save a spreadsheet as CSV"
        )
    if members[0].flag_bits & 1 or members[0].compress_type not in _ZIP_METHODS:
        raise dialect.error("this zip is encrypted, or packed in a way that Python cannot read; unpack it first")
    return members[0].filename


def _hadoop_blocks(stream: IO[bytes], codec: Any, size: int) -> Iterator[bytes]:
    """Hadoop's own framing: a block's length, then each of its compressed parts behind that part's length."""

    def length(field: bytes) -> int:
        if len(field) < 4 or int.from_bytes(field) > _MAX_BLOCK_BYTES:
            raise EOFError("a block has no length")
        return int.from_bytes(field)

    def fits(part: bytes, room: int) -> bool:
        with contextlib.suppress(OSError, pa.ArrowException):
            return room > 0 and codec.decompress(part, room) is not None
        return False

    pieces, held = [], 0
    while field := stream.read(4):
        left = length(field)
        while left:
            part = stream.read(length(stream.read(4)))
            # A part usually fills its block. Arrow does not say how much it wrote, only whether there was room.
            room = left if not fits(part, left - 1) else bisect.bisect(range(left), 0, key=lambda at: fits(part, at))
            pieces.append(codec.decompress(part, room, asbytes=True))
            left, held = left - room, held + room
        if held >= size:
            yield b"".join(pieces)
            pieces, held = [], 0
    yield b"".join(pieces)
