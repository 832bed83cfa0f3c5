"""The times that options give, and the check that they and the files' times can be compared."""

import math
from typing import Any

from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.graph.stored import Manifest
from mrlink.pipelines.options import Options


class Window:
    """--before, --since and --until in Unix seconds, read as times in files are."""

    def __init__(self, options: Options, stored: Manifest | None) -> None:
        self._scales: dict[str, dict[str, str]] = {}
        self.before, self.since, self.until = (
            self._parsed(f"--{name}", getattr(options, name), options.date_order)
            for name in ("before", "since", "until")
        )
        if stored:
            self.since, self.until = stored.since, stored.until
        if self.since is not None and self.until is not None and self.since >= self.until:
            raise InputError("--since must be earlier than --until")

    @property
    def given(self) -> bool:
        return (self.before, self.since, self.until) != (None, None, None)

    def _parsed(self, option: str, value: Any, date_order: str | None) -> float | None:
        if value is None:
            return None
        import pyarrow as pa

        from mrlink.mr_jobs.formats.times import AmbiguousDate, parse_times, settle_date_order

        text = pa.array([str(value)])
        try:
            [seconds], self._scales[option] = parse_times(text, date_order or settle_date_order(text))
        except AmbiguousDate:
            raise InputError(
                f"{option} {value}: day and month could be swapped; pass --date-order dmy or mdy"
            ) from None
        if not math.isfinite(seconds):
            raise InputError(
                f"{option} {value} is not a time; write it as 2024-05-31, 2024-05-31T12:00Z or Unix seconds"
            )
        return float(seconds)

    def check_one_scale(self, of_files: dict[str, dict[str, str]]) -> None:
        """A spreadsheet's day numbers, years or counters have an order, but no place in the calendar."""
        if not of_files:
            return
        from mrlink.mr_jobs.formats.times import DATES, OTHER_NUMBERS, UNIX_TIME

        everywhere = (dict(sorted(of_files.items())) | self._scales).items()
        # Unix time that runs through 1970 has small numbers too.
        unplaced = [(name, scales) for name, scales in everywhere if scales.keys() - {DATES} == {OTHER_NUMBERS}]
        placed = [(name, scales) for name, scales in everywhere if DATES in scales or scales.keys() == {UNIX_TIME}]
        if unplaced and placed:
            (name, numbers), (other, calendar) = unplaced[0], placed[0]
            raise InputError(
                f"{name}: the time {numbers[OTHER_NUMBERS]} could be a spreadsheet's day number, a year or a count, "
                f"so it cannot be compared with {calendar.get(DATES) or calendar[UNIX_TIME]} of {other}; "
                "write all times as dates, such as 2024-05-31, or all as the same kind of number"
            )
