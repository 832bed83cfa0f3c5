"""Rows on their way from a chunk of a file to checked ids, weights and times."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mrlink.mr_jobs.formats.dialect import MAX_ID_BYTES, MAX_WEIGHT, MIN_WEIGHT, Dialect
from mrlink.mr_jobs.formats.times import NUMBER, AmbiguousDate, parse_times
from mrlink.mr_jobs.runtime.arrays import Array
from mrlink.mr_jobs.runtime.errors import InputError
from mrlink.mr_jobs.runtime.strings import text_bytes


@dataclasses.dataclass
class Chunk:
    """A piece of one file that can be parsed on its own."""

    dialect: Dialect
    data: Any  # whole lines as bytes, or an Arrow table
    lines_before: Callable[[], int | None]  # counted only for an error; None where it cannot be known
    size: int = 0  # of the file's own bytes, for progress

    def error(self, line: int, problem: str) -> InputError:
        """An error about the line with this index in the chunk."""
        if isinstance(self.data, bytes):
            unit, text = "line", self.data.split(b"\n", line + 1)[line].decode(errors="replace")
        else:
            unit, text = "row", ", ".join(str(column[line]) for column in self.data.columns)
        before = self.lines_before()
        place = "" if before is None else f", {unit} {before + line + 1}"
        return InputError(f"{self.dialect.name}{place}: {text[:120] + '...' * (len(text) > 120)!r} {problem}")


class Rows:
    """Columns of equal length that remember which line each row came from."""

    def __init__(self, chunk: Chunk, columns: dict[str, Any], lines: Array | None = None) -> None:
        self.chunk, self.columns, self.lines = chunk, columns, lines
        self.skipped = 0  # bad lines, under --skip-bad-lines
        self.authorless = 0  # reposts of tweets that the file does not hold
        self.time_scales: dict[str, str] = {}
        self.integer_type: str | None = None  # of the ids, where the format has types

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def drop(self, mask: Any) -> None:
        mask = as_mask(mask)
        if mask.any():
            kept = np.flatnonzero(~mask)
            self.columns = {name: column.take(kept) for name, column in self.columns.items()}
            self.lines = kept if self.lines is None else self.lines[kept]

    def refuse(self, mask: Any, problem: str) -> None:
        """Stop at the first marked row."""
        mask = as_mask(mask)
        if mask.any():
            row = int(mask.argmax())
            raise self.chunk.error(row if self.lines is None else int(self.lines[row]), problem)

    def reject(self, mask: Any, problem: str, column: str | None = None) -> None:
        """Stop at the first marked row or, if the user said so, skip them all. The fault may lie in one column."""
        dialect, remedy = self.chunk.dialect, "correct it, or pass --skip-bad-lines"
        if column in dialect.positions and column not in dialect.needed and dialect.format in ("edges", "parquet"):
            others = {at: name for name, at in dialect.positions.items() if name != column}
            listed = ",".join(others.get(at, "-") for at in range(max(others) + 1))
            remedy += f" to drop such links, or {dialect.columns_option} {listed} to do without the {column}"
        if not dialect.skip_bad_lines:
            self.refuse(mask, f"{problem}; {remedy}")
        self.skipped += int(as_mask(mask).sum())
        self.drop(mask)

    def check(self) -> "Rows":
        """Turn ids into trimmed text and values into numbers, rejecting what is neither."""
        dialect = self.chunk.dialect
        types = {self.columns[name].type for name in dialect.id_columns}
        if all(map(pa.types.is_integer, types)):
            self.integer_type = str(types.pop()) if len(types) == 1 else "int64"
        for name in dialect.id_columns:
            self._check_ids(name)
        if "weight" in self.columns:
            self._check_weights()
        if "time" in self.columns:
            try:
                self.columns["time"], self.time_scales = parse_times(self.columns["time"], dialect.date_order)
            except AmbiguousDate as doubt:
                self.refuse(doubt.rows, "has a date whose day and month could be swapped; pass --date-order dmy or mdy")
            self.reject(
                ~np.isfinite(self.columns["time"]), "has no time that we can read, such as 2024-05-31 12:00", "time"
            )
        return self

    def _check_ids(self, name: str) -> None:
        dialect = self.chunk.dialect
        ids = self.columns[name]
        if pa.types.is_floating(ids.type):
            self.reject(pc.or_(pc.not_equal(pc.floor(ids), ids), pc.greater(pc.abs(ids), 2.0**53)), _FLOAT_ID)
            ids = self.columns[name].cast(pa.int64())
        try:
            ids = ids.cast(pa.string())
        except pa.ArrowException:
            raise dialect.error(f"the {name} column holds {ids.type}, but ids are text or whole numbers") from None
        text = np.frombuffer(text_bytes(ids), np.int8)
        plain = text.min(initial=127) > ord(" ")  # no space, control or non-ASCII byte: the usual case
        ids = ids if plain else pc.utf8_trim_whitespace(ids)
        if dialect.escaped and (text == ord("'")).any():
            ids = pc.replace_substring_regex(ids, r"^'('*[=+\-@])", r"\1")
        self.columns[name] = ids
        lengths = pc.binary_length(ids)
        shortest, longest = (end.as_py() or 0 for end in pc.min_max(lengths).values())
        if longest > MAX_ID_BYTES:
            self.refuse(pc.greater(lengths, MAX_ID_BYTES), f"has an id past the limit of {MAX_ID_BYTES} bytes")
        if not shortest or ids.null_count:
            # In lists of nodes, a missing target stands for a node without links.
            lone_nodes = name == "target" and dialect.format in ("adjlist", "pajek", "graph")
            self.reject(pc.equal(lengths, 0).fill_null(not lone_nodes), f"has no {name} id")
        if not plain:
            broken = pc.match_substring_regex(self.columns[name], r"[\x00\r\n\x1e\x1f]")
            self.reject(broken, "has a line break or a control character inside an id")

    def _check_weights(self) -> None:
        dialect = self.chunk.dialect
        weights = self.columns["weight"]
        try:
            weights = weights.cast(pa.float64(), safe=False)
        except pa.ArrowException:
            text = pc.utf8_trim_whitespace(weights.cast(pa.string()))
            doubtful = pc.match_substring_regex(text, r"^[1-9]\d{0,2}[,.]\d{3}$")
            doubtful = pc.and_(doubtful, pc.any(pc.match_substring(text, ",")))
            self.refuse(doubtful, "has a mark that could be for decimals or thousands; write 1234.5, with no commas")
            text = pc.replace_substring(text, ",", ".")
            weights = pc.if_else(pc.match_substring_regex(text, NUMBER), text, None).cast(pa.float64())
        weights = self.columns["weight"] = weights.to_numpy(zero_copy_only=False)
        usable = np.isfinite(weights)
        if dialect.role == "reposts":
            self.reject(~(usable & (weights > 0) & (weights == np.floor(weights))), "has no whole, positive count")
        elif dialect.positive_weights:
            self.reject(~(usable & (weights > 0)), "has a weight that is not a finite positive number")
        else:
            self.reject(~usable, "has a weight that is not a finite number", "weight")
        if dialect.positive_weights or dialect.role == "reposts":
            extreme = (self.columns["weight"] < MIN_WEIGHT) | (self.columns["weight"] > MAX_WEIGHT)
            self.refuse(extreme, f"has a weight outside the limits, {MIN_WEIGHT} to {MAX_WEIGHT}; rescale the weights")


_FLOAT_ID = "has an id that was stored as a fraction or has lost digits (store ids as text or integers)"


def as_mask(mask: Any) -> Array:
    return mask if isinstance(mask, np.ndarray) else mask.fill_null(False).to_numpy(zero_copy_only=False)
