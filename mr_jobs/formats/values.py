"""What a field's text can stand for. Both the head of a file and its rows are judged by these."""

import json
import re
from collections.abc import Iterable

NULL_MARK = "\\N"  # of Postgres, MySQL and Hive; missing wherever it stands
MISSING = {"", NULL_MARK, "NULL", "null", "Null", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "None", "nil"}

_YES = "1 +1 1.0 + true t yes y positive pos follow add added"
_NO = "0 -1 0.0 -1.0 - false f no n negative neg unfollow remove removed delete deleted"
YES_OR_NO = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)  # in lower case
ONE_WAY = {"directed": True, "undirected": False, "mutual": False}  # Gephi's Type

ROUNDED = r"^-?\d([.,]\d+)?[eE]\+\d+$|^-?\d[.,]\d+[eE]\d+$"  # 1.23457E+18


def are_numbers(fields: Iterable[str]) -> bool:
    return all(re.fullmatch(r"-?\d+(\.0+)?", field) for field in fields)


def is_quantity(field: str) -> bool:
    """A number of any sort, or a date."""
    return re.fullmatch(r"[-+]?[.,]?\d[\d\s.,:/TZeE+-]*", field) is not None


def kind_of(fields: Iterable[str]) -> str:
    """What nearly all of a column's values are."""
    present = {field for field in fields if field not in MISSING}
    if present and all(field.lower() in YES_OR_NO and not are_numbers([field]) for field in present):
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
