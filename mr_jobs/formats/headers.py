"""Which of a delimited file's first rows is its header, if any."""

import re
from collections import Counter

from mrlink.mr_jobs.formats.dialect import Dialect
from mrlink.mr_jobs.formats.names import by_name, names_lists
from mrlink.mr_jobs.formats.values import MISSING, are_numbers, is_quantity

MAX_TITLE_LINES = 20

Row = list[str]
Found = tuple[int, Row]  # where the links begin among the rows, and the header's fields if there is one


def find_header(rows: list[Row], dialect: Dialect) -> Found:
    if dialect.role == "attributes":  # they always have one, below any title
        at = next((at for at, row in enumerate(rows[:MAX_TITLE_LINES]) if len(row) > 1), 0)
        return _above_row_names(rows, dialect) or (at + 1, rows[at])
    if dialect.header is False or dialect.attributes:
        return 0, []
    if rows[0] == dialect.header_names:  # those of an earlier file in its folder
        return 1, rows[0]
    if found := _above_row_names(rows, dialect) or _by_names_of_ids(rows, dialect):
        return found
    if dialect.header:
        width = Counter(map(len, rows)).most_common(1)[0][0]
        return next((at + 1, row) for at, row in enumerate(rows) if len(row) >= width)
    return _above_numbers(rows, dialect)


def _above_row_names(rows: list[Row], dialect: Dialect) -> Found | None:
    """pandas and R number the rows. That column's name is empty or, in R's write.table, left out."""
    names, body = rows[0], rows[1:]
    if not body or not all(are_numbers(row[:1]) for row in body):
        return None
    if not names[0] and len(names) > len(dialect.id_columns):  # pandas also numbers any columns that have no name
        named = names[1:] == [str(at) for at in range(len(names) - 1)] or (all(names[1:]) and not dialect.columns)
        return (1, names) if named else None
    numbers = [float(row[0]) for row in body]
    one_short = len(names) > 1 and dialect.role != "ids" and all(len(row) == len(names) + 1 for row in body)
    row_names = len(set(numbers)) == len(numbers) and (len(numbers) > MAX_TITLE_LINES or numbers == sorted(numbers))
    return (1, ["", *names]) if one_short and row_names and not any(map(is_quantity, names)) else None


def _by_names_of_ids(rows: list[Row], dialect: Dialect) -> Found | None:
    for at, fields in enumerate(rows[:MAX_TITLE_LINES]):
        known = by_name(fields, dialect.role).positions
        if "source" not in known and not names_lists(fields):
            continue
        positions = [known.get(name, at) for at, name in enumerate(dialect.id_columns)]
        others = {row[p] for row in rows if row != fields for p in positions if p < len(row)}
        # user1 and user2 are ids where user3 is one.
        like_ids = {_pattern(fields[p]) for p in positions} & set(map(_pattern, others))
        links_above = sum(len(row) == len(fields) and all(row) for row in rows[:at]) > (len(positions) > 1)
        certain = dialect.header or (at, fields[:2]) == (0, ["source", "target"])
        if certain or not (like_ids or links_above):
            return at + 1, fields
    return None


def _pattern(field: str) -> str:
    return re.sub(r"\d+", "0", field)


def _above_numbers(rows: list[Row], dialect: Dialect) -> Found:
    """Words above numbers are a title or a header. Any other first row of words is a doubt, which the graph settles."""
    ends = len(dialect.id_columns)
    ids = [dialect.columns.index(name) for name in dialect.id_columns] if dialect.columns else range(ends)
    id_fields = [[row[at] for at in ids if at < len(row)] for row in rows]
    start = next((at for at, fields in enumerate(id_fields) if any(map(is_quantity, fields))), 0)
    numeric = all(_are_quantities(fields) for fields in id_fields[start:] if len(fields) == ends)
    shaped = [at for at in range(start) if len(rows[at]) == len(rows[start])]
    if numeric and 0 < start <= MAX_TITLE_LINES and shaped in ([], [start - 1]) and len(rows[start]) >= ends:
        dialect.doubtful_first_row = id_fields[start - 1] if shaped else []
        return start, rows[start - 1] if shaped else []
    others = [field for fields in id_fields[1:] for field in fields]
    if not (others and len(id_fields[0]) == 2 and all(_could_be_a_name(field, others) for field in id_fields[0])):
        return 0, []
    dialect.doubtful_first_row = id_fields[0]
    for at, name in enumerate(rows[0]):  # such as "weight" above numbers
        below = [row[at] for row in rows[1:] if at < len(row) and row[at] not in MISSING]
        if below and _are_quantities(below) and not _are_quantities([name]):
            return 1, rows[0]
    return 0, []


def _are_quantities(fields: Row) -> bool:
    """Or lists of them, or gaps."""
    return all(field in MISSING or is_quantity(field) or re.fullmatch(r"[][(){}\d,;| ]+", field) for field in fields)


def _could_be_a_name(field: str, ids: Row) -> bool:
    """Of a column, that is. Not so a number, an address, or what is built like the ids below it, as n12 is like n7."""
    if len(field) == 1 and all(len(other) == 1 for other in ids):
        return False
    patterned = _pattern(field) != field and any(_pattern(other) == _pattern(field) for other in ids if other != field)
    return not patterned and not re.search(r"^\W*\d|\d.*\d.*\d|\w@\w", field)
