"""The base of the jobs whose reducers write results: reducer i writes part i, and only part 0 has the header."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterable
from typing import IO, Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.task.job import BlockJob, Records

_DIGITS = 10  # 36 bits hold a little more
_POWERS = np.array([float(f"1e{exponent}") for exponent in range(309)])


@dataclasses.dataclass
class Writing:
    form: str | None = None  # an output format, or "arrow". None: TSV on standard output, as mrjob scripts do
    id_type: str | None = None  # for Parquet and Arrow: an integer type that holds every id

    @property
    def holds_lists(self) -> bool:
        return (self.form or "").removesuffix(".gz") in ("jsonl", "parquet", "arrow")


class WritingJob(BlockJob):
    """Its reducer yields what encoded() returns."""

    QUOTE_COMMENTS = False

    def open_encoder(self) -> None:
        from mrlink.mr_jobs.formats.writer import TextEncoder

        form = (self.settings.form or "tsv").removesuffix(".gz")
        self.encoder = None if form in ("parquet", "arrow") else TextEncoder(form, self.QUOTE_COMMENTS)

    def encoded(self, key: str, columns: dict[str, Any], id_type: str | None = None) -> tuple[str, Block]:
        """Runs on the reducer's threads, so that only writing is left for one."""
        import pyarrow as pa

        from mrlink.mr_jobs.formats.writer import plain, with_id_type

        table, id_type = pa.table(columns), id_type or self.settings.id_type
        return key, {
            "names": list(columns),
            "rows": len(table),
            "data": self.encoder.encode(table)
            if self.encoder
            else with_id_type(plain(table), id_type and pa.type_for_alias(id_type)),
        }

    def reduce_pairs(self, pairs: Iterable[tuple[str, Block]], step_num: int = 0) -> Records:
        from mrlink.mr_jobs.formats.writer import gzipped, write_binary

        self.open_encoder()
        results = (self._counted(result) for _, result in self.results(pairs, step_num))
        first = next(results, None)
        if first is None:
            return
        form, part = self.settings.form, self.task.number
        data = (result["data"] for result in itertools.chain([first], results))
        with contextlib.ExitStack() as stack:
            file: IO[bytes] | Any = self.stdout
            if form:
                file = stack.enter_context(open(self.publish(f"part-{part:05d}.{form}"), "wb"))
                file = stack.enter_context(gzipped(file)) if form.endswith(".gz") else file
            if self.encoder:
                file.write(b"" if part else self.encoder.header(first["names"]))
                file.writelines(data)
                self.summary["formulas disarmed"] += sum(self.encoder.disarmed)
            else:
                write_binary(file, form, first["data"].schema, data)
        yield from ()

    def results(self, pairs: Iterable[tuple[str, Block]], step_num: int) -> Records:
        return super().reduce_pairs(pairs, step_num)

    def _counted(self, result: Block) -> Block:
        self.summary["rows"] += result["rows"]
        self.summary.update(result.get("counts", {}))
        return result


def printable(scores: Array, in_full: bool) -> Array:
    """Scores as users get them, in every output form: to ten digits, unless they are to be given in full."""
    if in_full:
        return scores
    shift = np.clip(_DIGITS - 1 - (np.searchsorted(_DECADES, scores, side="right") - 301), -308, 308)
    power = _POWERS[np.abs(shift)]
    with np.errstate(over="ignore"):
        return np.where(shift >= 0, np.rint(scores * power) / power, np.rint(scores / power) * power)


_DECADES = np.array([float(f"1e{exponent}") for exponent in range(-300, 309)])
