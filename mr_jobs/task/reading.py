"""The base of the jobs whose mappers read users' files."""

import dataclasses
import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from mrjob.protocol import BytesValueProtocol

from mrlink.mr_jobs.core.lazy import lazy
from mrlink.mr_jobs.core.storage import below_host
from mrlink.mr_jobs.formats.dialect import Dialect
from mrlink.mr_jobs.task.job import BlockJob, Records

if TYPE_CHECKING:
    from mrlink.mr_jobs.formats.rows import Chunk

MANIFEST = "mrlink-manifest"  # files in a folder of this name hold lines of [file, start, end]: the pieces to read

Piece = tuple[int, int, Iterator["Chunk"]]  # the file's number, the offset in it, and the chunks from there on


@dataclasses.dataclass
class Reading:
    # Each file's "path" and "size", the number of its "dialect", and the fields in which its own "differs" from that.
    # A job that runs alone looks at its input by itself.
    inputs: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    dialects: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    chunk_bytes: int = 8 << 20

    @lazy
    def _dialects(self) -> list[Dialect]:
        return [Dialect(**fields) for fields in self.dialects]

    def dialect_of(self, file: int) -> Dialect:
        return self._dialects[self.inputs[file]["dialect"]].but(**self.inputs[file]["differs"])


class ReadingJob(BlockJob):
    """Its first mapper is called with ((file, offset, chunk number), chunk)."""

    def input_protocol(self) -> Any:
        return BytesValueProtocol()

    def jobconf(self) -> dict[str, Any]:
        return {}  # unlike part files, these may be split

    def map_pairs(self, pairs: Iterable[tuple[Any, Any]], step_num: int = 0) -> Records:
        from mrlink.mr_jobs.formats.reader import joined_chunks

        self.settled: dict[str, Any] = {}
        uri = self.task.jobconf("mapreduce.map.input.file")
        pieces = map(self._listed_piece, pairs) if uri.split("/")[-2] == MANIFEST else [self._own_split(uri)]
        chunks = (((file, start, at), chunk) for file, start, piece in pieces for at, chunk in enumerate(piece))
        return super().map_pairs(joined_chunks(chunks, self.settings.chunk_bytes), step_num)

    def _listed_piece(self, line: tuple[None, bytes]) -> Piece:
        from mrlink.mr_jobs.formats.reader import file_chunks, range_chunks

        file, start, end = json.loads(line[1])
        path, dialect = self.settings.inputs[file]["path"], self.settings.dialect_of(file)

        def whole_file() -> Iterator["Chunk"]:
            with self.storage.open(path) as stream:
                yield from file_chunks(stream, dialect, self.settings.chunk_bytes, self.settled)

        if end is None:
            return file, 0, whole_file()
        return file, start, range_chunks(path, dialect, start, end, self.settings.chunk_bytes)

    def _own_split(self, uri: str) -> Piece:
        """The runner has cut the file, and feeds this task one split, which is read in bulk."""
        from mrlink.mr_jobs.formats.reader import split_chunks
        from mrlink.mr_jobs.formats.sniff import EmptyFile, sniff

        start = int(self.task.jobconf("mapreduce.map.input.start"))
        if inputs := self.settings.inputs:
            file = [below_host(known["path"]) for known in inputs].index(below_host(uri))
            return file, start, split_chunks(self.stdin, self.settings.dialect_of(file), start)
        path = uri.removeprefix("file://")
        try:
            with self.storage.open(path) as stream:
                return 0, start, split_chunks(self.stdin, sniff(stream, Dialect(path)), start)
        except EmptyFile:
            return 0, start, iter(())
