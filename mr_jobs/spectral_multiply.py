"""One multiply of the block from which spectral takes its vectors. scores/spectrum.py has the arithmetic.

In:     lines: "i/n" asks for the i-th of n ranges of rows, from 0
Out:    publishes "spectrum": the block for the next multiply or, after the last, each node's vector
Memory: the matrix and the block, which has 4 bytes for each node and column
"""

import dataclasses
import functools
from collections.abc import Iterable, Iterator

from mrjob.step import MRStep

from mrlink.mr_jobs.core.blocks import Block, map_block, save_block
from mrlink.mr_jobs.scores.settings import Scoring
from mrlink.mr_jobs.scores.spectrum import Multiply
from mrlink.mr_jobs.task.job import BlockJob, NoSummary, Records
from mrlink.mr_jobs.task.opening import open_graph


@dataclasses.dataclass
class Factoring:
    rank: int = Scoring.rank


class SpectralMultiply(BlockJob[Factoring, NoSummary]):
    SETTINGS, SIDE_FILES = Factoring, ("graph", "spectrum")
    INPUT = "lines"
    STREAMS_VALUES = True

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper_init=self.open, mapper=self.mapper_multiply_rows, reducer=self.reducer_join_rows)]

    def _multiply(self) -> Multiply:
        before = self.side_file("spectrum")
        return Multiply(open_graph(self), self.settings.rank, map_block(before) if before else {})

    def open(self) -> None:
        self.multiply = self._multiply().seeded()
        self.cuts = functools.cache(self.multiply.cuts)

    def mapper_multiply_rows(self, _: None, line: str) -> Records:
        at, ranges = map(int, line.split("/"))
        yield "all", self.multiply.part(*self.cuts(ranges)[at : at + 2])
        self.advance(1 / ranges)

    def reducer_join_rows(self, _: str, parts: Iterable[Block]) -> None:
        multiply = self._multiply()
        save_block(path := self.publish("spectrum"), multiply.layout())
        multiply.join(self._used_up(parts), map_block(path, writable=True))

    def _used_up(self, parts: Iterable[Block]) -> Iterator[Block]:
        for part in parts:
            yield part
            self.use_up(part)
            self.advance(0)


if __name__ == "__main__":
    SpectralMultiply.run()
