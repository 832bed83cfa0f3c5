"""Times in their common spellings, as Unix seconds. A time without a zone is UTC."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mrlink.mr_jobs.core.arrays import Array

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_ZONE_HOURS = {"": 0, "z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "jst": 9}
_ZONE_HOURS |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?\s*(?:(?P<half>[ap])\.?m\.?)?"
    r"\s*(?P<zone>[a-z]*)\s*(?:(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
_THEN_CLOCK = rf"(?:(?:t|,?\s+(?:at\s+)?){_CLOCK})?$"
_NAME = r"(?P<month>[a-z]{3})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_SWAPPABLE = r"^(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.](?P<year>\d{4}|\d\d)" + _THEN_CLOCK
_SPELLINGS = [
    r"^(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)" + _THEN_CLOCK,
    rf"^{_WEEKDAY}{_NAME}\s+{_DAY}\s+{_CLOCK}\s+(?P<year>\d{{4}})$",  # Twitter and ctime
    _SWAPPABLE,
    rf"^{_WEEKDAY}{_DAY}[-\s]{_NAME},?[-\s](?P<year>\d{{4}}|\d\d){_THEN_CLOCK}",
    rf"^{_WEEKDAY}{_NAME}\s+{_DAY},?\s+(?P<year>\d{{4}}){_THEN_CLOCK}",
]


class AmbiguousDate(Exception):
    def __init__(self, rows: Array) -> None:
        self.rows = rows


# How times are written. A number far from any likely Unix time may count days, years or anything else.
DATES, UNIX_TIME, OTHER_NUMBERS = "dates", "Unix time", "other numbers"


class Times(NamedTuple):
    seconds: Array  # NaN for what cannot be read
    scales: dict[str, str]  # each way of writing that occurs, with an example


def parse_times(values: Any, date_order: str | None) -> Times:
    numbers, seconds = _numbers_and_dates(values, date_order)
    size, is_number = np.abs(numbers), ~np.isnan(numbers)
    as_unix_time = _from_number(size)
    likely = (as_unix_time >= 1e8) & (as_unix_time < 5e9) & ((size < 1e11) | (size >= 3e11))  # 202405311200 is a date
    written = {DATES: np.isfinite(seconds), UNIX_TIME: likely, OTHER_NUMBERS: (size > 0) & ~likely}
    scales = {name: str(values[int(rows.argmax())]) for name, rows in written.items() if rows.any()}
    return Times(np.where(is_number, np.copysign(as_unix_time, numbers), seconds), scales)


def _numbers_and_dates(values: Any, date_order: str | None) -> tuple[Array, Array]:
    """The values that are bare numbers, and Unix seconds for the others. Each is NaN in the other's places."""
    nothing = np.full(len(values), np.nan)
    if pa.types.is_date(values.type) or pa.types.is_timestamp(values.type):
        return nothing, _seconds(values)
    # A failed cast is slow, so the first value picks the one to try.
    for kind in (pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            values[:1].cast(kind, safe=False)
            typed = values.cast(kind, safe=False)
        except pa.ArrowException:
            continue
        return (_floats(typed), nothing) if kind == pa.float64() else (nothing, _seconds(typed))
    text = _tidy(values)
    return _floats(pc.if_else(pc.match_substring_regex(text, NUMBER), text, None)), _parse_spellings(text, date_order)


def settle_date_order(values: Any) -> str | None:
    """The order of day and month, where some date shows it."""
    parts = pc.extract_regex(_tidy(values), _SWAPPABLE).drop_null()
    day_first, month_first = ((_field(parts, name) > 12).any() for name in ("day", "month"))
    return None if day_first == month_first else "dmy" if day_first else "mdy"


def _tidy(values: Any) -> Any:
    return pc.utf8_lower(pc.utf8_trim_whitespace(values.cast(pa.string()))).fill_null("")


def _floats(values: Any) -> Array:
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _seconds(values: Any) -> Array:
    return _floats(values.cast(pa.timestamp("us"), safe=False).cast(pa.int64())) / 1e6


def _from_number(numbers: Array) -> Array:
    """Past the year 5000 in seconds, a number counts milliseconds, and so on down to nanoseconds."""
    return numbers / np.array([1, 1e3, 1e6, 1e9])[np.searchsorted([1e11, 1e14, 1e17], numbers, side="right")]


def _field(parts: Any, name: str) -> Array:
    text = pc.replace_substring(parts.field(name), ",", ".")
    return _floats(pc.if_else(pc.equal(text, ""), "0", text))


def _lookup(words: Any, table: dict[str, int]) -> Array:
    return _floats(pa.array(list(table.values())).take(pc.index_in(words, pa.array(list(table)))))


def _parse_spellings(text: Any, date_order: str | None) -> Array:
    result = np.full(len(text), np.nan)
    for spelling in _SPELLINGS:
        unread = np.flatnonzero(np.isnan(result))
        rows = unread[pc.match_substring_regex(text.take(unread), spelling).to_numpy(zero_copy_only=False)]
        parts = pc.extract_regex(text.take(rows), spelling)
        day = _field(parts, "day")
        if _NAME in spelling:
            month = _lookup(parts.field("month"), {name: at + 1 for at, name in enumerate(_MONTHS)})
        else:
            month = _field(parts, "month")
        if spelling == _SWAPPABLE and date_order is None and (day != month).any():
            doubtful = np.zeros(len(text), bool)
            doubtful[rows] = day != month
            raise AmbiguousDate(doubtful)
        if spelling == _SWAPPABLE and date_order == "mdy":
            day, month = month, day
        result[rows] = _midnight(_field(parts, "year"), month, day) + _clock(parts)
    return result


def _midnight(year: Array, month: Array, day: Array) -> Array:
    year = year + np.select([year < 69, year < 100], [2000, 1900])
    months = ((year - 1970) * 12 + np.nan_to_num(month) - 1).astype(np.int64).astype("datetime64[M]")
    first, after = (each.astype("datetime64[D]").astype(np.int64) for each in (months, months + 1))
    real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= after - first)
    return np.where(real, (first + day - 1) * 86400.0, np.nan)


def _clock(parts: Any) -> Array:
    hour, minute, second = (_field(parts, name) for name in ("hour", "minute", "second"))
    real = (hour <= 24) & (minute < 60) & (second < 61)
    half = _lookup(parts.field("half"), {"a": 0, "p": 12})
    hour = np.where(np.isnan(half), hour, hour % 12 + half) - _lookup(parts.field("zone"), _ZONE_HOURS)
    offset = _field(parts, "zone_hour") * 3600 + _field(parts, "zone_minute") * 60
    offset *= _lookup(parts.field("sign"), {"": 0, "+": 1, "-": -1})
    return np.where(real, hour * 3600 + minute * 60 + second - offset, np.nan)
