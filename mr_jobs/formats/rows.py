"""A chunk of a file, and its rows, which remember their lines so that any fault can be shown where it is."""

import dataclasses
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.formats.dialect import Dialect

Place = tuple[str, int | None]  # a file's name and a line in it, which a later split on Hadoop cannot know


@dataclasses.dataclass
class Chunk:
    """A piece of one file, or a few small parts of one table, that can be parsed on its own."""

    dialect: Dialect
    data: Any  # whole lines as bytes, or an Arrow table
    locate: Callable[
        [int], Place
    ]  # the line with this index in the chunk; it may count lines, so it is for errors only
    size: int = 0  # of the file's own bytes, for progress

    def error(self, line: int, problem: str) -> InputError:
        if isinstance(self.data, bytes):
            unit, text = "line", self.data.split(b"\n", line + 1)[line].decode(errors="replace")
        else:
            unit, text = "row", ", ".join(str(column[line]) for column in self.data.columns)
        name, number = self.locate(line)
        place = "" if number is None else f", {unit} {number}"
        return InputError(f"{name}{place}: {text[:120] + '...' * (len(text) > 120)!r} {problem}")


def after_lines(name: str, before: int) -> Callable[[int], Place]:
    return lambda line: (name, before + line + 1)


class Rows:
    """Columns of equal length."""

    def __init__(self, chunk: Chunk, columns: dict[str, Any], lines: Array | None = None) -> None:
        self.chunk, self.columns = chunk, columns
        self._lines = lines
        self.dropped: Counter[str] = Counter()  # by reason
        self.first_bad: tuple[int, str, str] | None = None  # its line, the problem, and a remedy besides correcting it
        self.time_scales: dict[str, str] = {}
        self.integer_type = chunk.dialect.integer_type  # of the ids, where the format has types

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def lines(self) -> Array:
        """The index in the chunk of each row's line."""
        return np.arange(len(self)) if self._lines is None else self._lines

    def take(self, rows: Array) -> None:
        self._lines = self.lines[rows]
        self.columns = {name: column.take(rows) for name, column in self.columns.items()}

    def drop(self, mask: Any, reason: str | None = None) -> None:
        mask = as_mask(mask)
        if mask.any():
            self.take(np.flatnonzero(~mask))
            self.dropped.update({reason: int(mask.sum())} if reason else {})

    def refuse(self, mask: Any, problem: str) -> None:
        """Stop at the first marked row."""
        mask = as_mask(mask)
        if mask.any():
            raise self.chunk.error(int(self.lines[mask.argmax()]), problem)

    def reject(self, mask: Any, problem: str, remedy: str = "") -> None:
        """Set the marked rows aside as bad. stop_if_bad() follows, once it is known how many there are."""
        mask = as_mask(mask)
        if mask.any():
            bad = int(self.lines[mask.argmax()]), problem, remedy
            self.first_bad = min(self.first_bad or bad, bad)
            self.drop(mask, "skipped lines")

    def stop_if_bad(self) -> None:
        if self.first_bad and not self.chunk.dialect.skip_bad_lines:
            line, problem, other = self.first_bad
            few = self.dropped["skipped lines"] <= len(np.unique(self.lines)) + self.dropped["labelled rows"]
            remedy = "correct it, or pass --skip-bad-lines" if few else "most lines are bad, so correct the file"
            raise self.chunk.error(line, f"{problem}; {remedy}{other and f'; or, {other}'}")


def as_mask(mask: Any) -> Array:
    return mask if isinstance(mask, np.ndarray) else mask.fill_null(False).to_numpy(zero_copy_only=False)
