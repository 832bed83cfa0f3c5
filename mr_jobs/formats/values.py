"""What a field's text can stand for. Both the head of a file and its rows are judged by these."""

import json
import re
from collections.abc import Iterable

NULL_MARK = "\\N"  # of Postgres, MySQL and Hive; missing wherever it stands
MISSING = {"", NULL_MARK, "NULL", "null", "Null", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "None", "nil"}
MISSING |= {"(null)", "[NULL]", "undefined", ".", "?", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"}
ALWAYS_MISSING = {NULL_MARK} | {word for word in MISSING if word.startswith("#")}  # even among text ids

_YES = {"+", "true", "t", "yes", "y", "positive", "pos", "link", "edge"}
_NO = {"-", "false", "f", "no", "n", "negative", "neg", "no_link", "no_edge", "non_link", "non_edge"}
_DONE, _UNDONE = {"follow", "add", "added"}, {"unfollow", "remove", "removed", "delete", "deleted", "block", "mute"}

ROUNDED = r"^-?\d([.,]\d+)?[eE]\+\d+$|^-?\d[.,]\d+[eE]\d+$"  # 1.23457E+18


def as_label(field: str) -> bool | None:
    """Yes or no, in words or as 1 against 0 or -1."""
    word = field.strip().lower()
    if re.fullmatch(r"[-+]?[01](\.0*)?(e[-+]?0+)?", word):
        return float(word) > 0
    return True if word in _YES else False if word in _NO else None


def as_flag(field: str) -> bool | None:
    """The same, or an action such as follow or unfollow."""
    word = field.strip().lower()
    return True if word in _DONE else False if word in _UNDONE else as_label(word)


def as_one_way(field: str) -> bool | None:
    """Gephi's Type."""
    return {"directed": True, "undirected": False, "mutual": False, "": False}.get(field.strip().lower())


def is_cut_short(field: str) -> bool:
    """As `Row(src=1` is: a piece of something that a program printed."""
    return any(field.count(pair[0]) != field.count(pair[1]) for pair in ("()", "[]", "{}"))


def are_numbers(fields: Iterable[str]) -> bool:
    return all(re.fullmatch(r"-?\d+(\.0+)?", field) for field in fields)


def is_quantity(field: str) -> bool:
    """A number of any sort, or a date."""
    return re.fullmatch(r"[-+]?[.,]?\d[\d\s.,:/TZeE+-]*", field) is not None


def kind_of(fields: Iterable[str]) -> str:
    """What nearly all of a column's values are."""
    present = {field for field in fields if field not in MISSING}
    if present and all(len(field) > 1 and as_flag(field) is not None and not is_quantity(field) for field in present):
        return "yes or no"
    shares = {
        "whole numbers": sum(are_numbers([field]) for field in present),
        "fractions or dates": sum(is_quantity(field) and not are_numbers([field]) for field in present),
    }
    shares["text"] = len(present) - sum(shares.values())
    return next((kind for kind, count in shares.items() if count > 0.95 * len(present)), "mixed values")


def as_text(value: object) -> str:
    """A typed value of the first rows, as it would stand in a text file."""
    return "" if value is None else json.dumps(value, default=str) if isinstance(value, list) else str(value)
