"""Which of a delimited file's first rows is its header, if any."""

import re
from collections import Counter

from mrlink.mr_jobs.formats.dialect import Dialect, positions_by_name

MAX_TITLE_LINES = 20

Row = list[str]
Found = tuple[int, Row]  # where the links begin among the rows, and the header's fields if there is one


def are_numbers(fields: Row) -> bool:
    return all(re.fullmatch(r"-?\d+(\.0+)?", field) for field in fields)


def names_ids(fields: Row, dialect: Dialect) -> bool:
    return "source" in positions_by_name(fields, dialect.role)[0]


def find_header(rows: list[Row], dialect: Dialect) -> Found:
    if dialect.header is False or dialect.attributes:
        return 0, []
    if found := _by_names_of_ids(rows, dialect):
        return found
    if dialect.role != "ids" and (_names_a_value(rows, dialect) or _has_unnamed_index(rows, dialect)):
        return 1, rows[0]
    if dialect.header:
        width = Counter(map(len, rows)).most_common(1)[0][0]
        return next((at + 1, row) for at, row in enumerate(rows) if len(row) >= width)
    return _above_numeric_ids(rows, dialect)


def _by_names_of_ids(rows: list[Row], dialect: Dialect) -> Found | None:
    for at, fields in enumerate(rows[:MAX_TITLE_LINES]):
        if not names_ids(fields, dialect):
            continue
        positions = [positions_by_name(fields, dialect.role)[0][name] for name in dialect.id_columns]
        others = {row[p] for row in rows if row != fields for p in positions if p < len(row)}
        reused = any(fields[p] in others for p in positions)
        # user1 and user2 are ids where user3 is one.
        patterned = any(re.sub(r"\d", "0", fields[p]) == re.sub(r"\d", "0", o) for p in positions for o in others)
        links_above = sum(len(row) == len(fields) and all(row) for row in rows[:at]) > (len(positions) > 1)
        certain = dialect.header or (at, fields[:2]) == (0, ["source", "target"])
        if certain or not (reused or patterned or links_above):
            return at + 1, fields
    return None


def _names_a_value(rows: list[Row], dialect: Dialect) -> bool:
    """Such as "weight" above numbers."""
    named = [at for at in positions_by_name(rows[0], dialect.role)[0].values() if len(rows[0][at]) > 1]
    return len(rows) > 1 and any(
        all(at < len(row) and re.match(r"[-+.]?\d", row[at]) for row in rows[1:]) for at in named
    )


def _has_unnamed_index(rows: list[Row], dialect: Dialect) -> bool:
    """pandas and R write row numbers under an empty name. pandas numbers any columns that have no name."""
    (corner, *names), numbered = rows[0], [str(at) for at in range(len(rows[0]) - 1)]
    named = names == numbered or (all(names) and not dialect.columns)
    return not corner and len(names) > 1 and named and len(rows) > 1 and all(are_numbers(row[:1]) for row in rows[1:])


def _above_numeric_ids(rows: list[Row], dialect: Dialect) -> Found:
    """Text above numeric ids is a title or a header. A first row of text is a doubt, which the graph settles."""
    ends = len(dialect.id_columns)
    ids = [dialect.columns.index(name) for name in dialect.id_columns] if dialect.columns else range(ends)
    id_fields = [[row[at] for at in ids if at < len(row)] for row in rows]
    start = next((at for at, fields in enumerate(id_fields) if any(are_numbers([field]) for field in fields)), 0)
    numeric = all(are_numbers(fields) for fields in id_fields[start:] if len(fields) == ends)
    shaped = [at for at in range(start) if len(rows[at]) == len(rows[start])]
    if numeric and 0 < start <= MAX_TITLE_LINES and shaped in ([], [start - 1]) and len(rows[start]) >= ends:
        dialect.doubtful_first_row = id_fields[start - 1] if shaped else []
        return start, rows[start - 1] if shaped else []
    others = [field for fields in id_fields[1:] for field in fields]
    if others and len(id_fields[0]) == 2 and all(_could_be_a_name(field, others) for field in id_fields[0]):
        dialect.doubtful_first_row = id_fields[0]
    return 0, []


def _could_be_a_name(field: str, ids: Row) -> bool:
    """Of a column, that is. Not so a number, an address, or what is built like the ids below it, as n12 is like n7."""
    if len(field) == 1 and all(len(other) == 1 for other in ids):
        return False
    pattern = re.sub(r"\d+", "0", field)
    patterned = pattern != field and any(re.sub(r"\d+", "0", other) == pattern for other in ids if other != field)
    return not patterned and not re.search(r"^\W*\d|\d.*\d.*\d|\w@\w", field)
