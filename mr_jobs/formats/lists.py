"""A field that holds a list of ids, as in `1<tab>2,14,17`, `[2, 14, 17]` or `['ann', 'bo']`."""

import json
import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mrlink.mr_jobs.core.strings import text_bytes
from mrlink.mr_jobs.formats.values import MISSING, NULL_MARK, are_numbers

_HIVE = "\x02"
_SEPARATORS = (_HIVE, ",", ";", "|", " ")
_BRACKETED = re.compile(r"\[.*\]|\{(?!.*: ).*\}|(c|set|List|WrappedArray|ArraySeq|CompactBuffer)?\(.*\)")

# As a separator, these stand for lists in brackets: of numbers between commas, which are quick to split, and any other.
_NUMBERS, QUOTED = "[]", "['']"
_ITEM = (
    r"""(?:u?"((?:[^"\\]|\\.)*)"|u?'((?:[^'\\]|\\.)*)'|(?:None|NULL|null|nan)\b|([^\s,"'()\[\]{}]+))[\s,()\[\]{}]*"""
)
_NEXT = "\x1f"


def list_separator(fields: list[str], others: list[str], named: bool, plural: bool) -> str | None:
    """What separates the items, if these fields are lists. `others` are the ids at the links' other end."""
    fields = [field for field in fields if field not in MISSING]
    if fields and all(map(_BRACKETED.fullmatch, fields)) and not any(map(_BRACKETED.fullmatch, others)):
        return _NUMBERS if all(re.fullmatch(r"[\[{](-?\d+(, ?|[]}]$))*[]}]?", field) for field in fields) else QUOTED
    for separator in _SEPARATORS:
        if separator in "".join(others) or not (long := [field for field in fields if separator in field]):
            continue
        lists = split_head(long, separator)
        items = [item for each in lists for item in each]
        if len(long) == len(fields) and len(set(map(len, lists))) == 1 and len(set(others)) < len(others):
            continue  # as in `1<tab>2,5`, which could be a link and its weight
        if separator == _HIVE or plural or (are_numbers(items) and are_numbers(set(others) - MISSING)):
            return separator
        # Text such as "Smith, J" could be one id. In a list the parts are ids, or the lists differ in length.
        ids = {*others, *fields}
        parts_are_ids = 2 * sum(item in ids for item in items) >= len(items) and len(long) > named
        if parts_are_ids or (not named and separator != " " and len(set(map(len, lists))) > 2):
            return separator
    return None


def split_head(fields: list[str], separator: str) -> list[list[str]]:
    return [list(filter(None, items)) for items in split_lists(pa.array(fields, pa.string()), separator).to_pylist()]


def split_lists(fields: Any, separator: str) -> Any:
    """The items of each field, as an Arrow list. Some may be empty."""
    fields = pc.if_else(pc.is_in(fields, pa.array([NULL_MARK, "NULL", "None", "NA"])), "", fields).fill_null("")
    if separator == QUOTED:
        inside = pc.replace_substring_regex(fields, r"^\w*[\s(\[{]+[)\]}]*|np\.\w+\(", "")
        lists = pc.split_pattern(pc.replace_substring_regex(inside, _ITEM, rf"\1\2\3{_NEXT}"), _NEXT)
        return pa.ListArray.from_arrays(lists.offsets, unescaped(lists.values))
    lists = pc.split_pattern(fields, "," if separator == _NUMBERS else separator)
    return pa.ListArray.from_arrays(
        lists.offsets, pc.ascii_trim(lists.values, "[]{} " if separator == _NUMBERS else " ")
    )


def unescaped(ids: Any) -> Any:
    """JSON spells letters beyond ASCII as escapes."""
    if b"\\" not in bytes(text_bytes(ids)):
        return ids
    coded = ids.dictionary_encode()
    return pa.array(list(map(_unescape, coded.dictionary.to_pylist())), pa.string()).take(coded.indices)


def _unescape(text: str) -> str:
    try:
        return json.loads(f'"{text}"').encode().decode()  # which fails for half of a surrogate pair
    except ValueError:
        return text
