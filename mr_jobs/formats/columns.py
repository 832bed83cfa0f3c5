"""Which field of a table holds what, from the user's list, the header's names and the first rows. For every format."""

import itertools
import re
from collections.abc import Iterable, Sequence

import pyarrow as pa

from mrlink.mr_jobs.formats import names as known
from mrlink.mr_jobs.formats.attributes import settle_attributes
from mrlink.mr_jobs.formats.dialect import COLUMNS, HEAD_ROWS, OWN_NEGATIVE, TWO_KINDS_REMEDY, Dialect
from mrlink.mr_jobs.formats.lists import list_separator, split_head
from mrlink.mr_jobs.formats.times import settle_date_order
from mrlink.mr_jobs.formats.values import (
    MISSING,
    are_numbers,
    as_flag,
    as_label,
    as_one_way,
    is_cut_short,
    is_quantity,
    kind_of,
)

Column = list[str]

_SAMPLE_ROWS = 100
_SEARCHED_COLUMNS = 12
_SPREADSHEET_DIGITS = 15
_NEVER_IDS = ("yes or no", "fractions or dates")


def settle_columns(dialect: Dialect, names: Sequence[str], rows: list[list[str]], implied: Sequence[str] = ()) -> None:
    """`implied` are the columns that the format itself has after the ids."""
    dialect.header_names = list(names)
    width = max(dialect.width, len(dialect.id_columns))
    table = [[row[at] if at < len(row) else "" for row in rows] for at in range(width)]
    if (
        not dialect.outright
        and dialect.role in ("links", "reposts", "test")
        and known.are_own_results(names, dialect.own_columns)
    ):
        raise dialect.error(
            "it holds mrlink's own suggestions or scores, which are not links; move it out of the folder, "
            "or name it outright to read it all the same"
        )
    if dialect.role == "attributes":
        settle_attributes(dialect, names, table)
        dialect.numbered &= _mostly_numbers(set(table[dialect.positions["source"]]) - MISSING) and not dialect.trusted
        return
    dialect.positions = {}
    positions = _positions(dialect, table, implied)
    if dialect.role == "predictions" and "weight" not in positions:
        if len(spare := set(range(dialect.width)) - set(positions.values())) != 1:
            raise dialect.error("no column is known to hold the score; give the columns source, target and score")
        positions["weight"] = spare.pop()
    read = [*dialect.id_columns, *dialect.wanted]
    dialect.positions = {column: positions[column] for column in read if column in positions}
    if dialect.format == "graph":  # we wrote it, and its further columns mean what they do in a block
        dialect.positions |= {name: at for at, name in enumerate(names) if name in ("type", "event")}
    _check_complete(dialect, positions)
    if "time" in dialect.positions and not dialect.date_order:
        dialect.date_order = settle_date_order(pa.array(table[positions["time"]], pa.string()))
    if dialect.hides and not known.names_ids(names, "ids"):
        _check_is_one_column(dialect, table)
    if dialect.role == "ids" or dialect.trusted:
        dialect.numbered &= _mostly_numbers(set(table[positions["source"]]) - MISSING) and not dialect.trusted
        return
    ids = look_at_ids(dialect, *(table[positions[end]] for end in dialect.id_columns))
    if dialect.role == "negatives" and (own := known.own_negative(names)) and positions["source"] not in own:
        dialect.positions |= zip(OWN_NEGATIVE, own)
        dialect.items = ["target", OWN_NEGATIVE[1]] * dialect.bipartite
        return
    if not dialect.attributes:
        _look_for_verdicts(dialect, positions, table)
    if not dialect.named:
        dialect.sample = ids[:_SAMPLE_ROWS]
        below_any_header = [column[1:] or column for column in table]
        dialect.likely_columns = _likely_columns(below_any_header, range(len(table)))
        dialect.next_could_be_ids = _next_could_be_ids(positions, table)
        dialect.first_counts_rows = dialect.next_could_be_ids and _counts_up(table[min(positions.values())])


def _check_is_one_column(dialect: Dialect, table: list[Column]) -> None:
    """No header says which column of a list holds its ids, so it must not look as if it had several."""
    gap = r"[,;|]|^\d+ " if dialect.numbered else "[,;|]"
    if len(table) > 1 or 2 * sum(bool(re.search(gap, field)) for field in table[0]) > len(table[0]):
        raise dialect.error(
            "it may have several columns, and none is named id; give it a header such as id,reason, or only id if "
            "each line is one"
        )


def _positions(dialect: Dialect, table: list[Column], implied: Sequence[str]) -> dict[str, int]:
    names = dialect.header_names
    kinds = [kind_of(column[:_SAMPLE_ROWS]) for column in table] if len(names) > 2 else []
    found = known.by_name(names, dialect.role, [at for at, kind in enumerate(kinds) if kind in _NEVER_IDS])
    if "source" not in found.positions:  # ids such as 10.0.0.1 look like dates
        found = known.by_name(names, dialect.role, [at for at, kind in enumerate(kinds) if kind == _NEVER_IDS[0]])
    positions, declared, certain = found
    dialect.named = dialect.named or bool(dialect.columns) or (certain and not dialect.inherits_header)
    if dialect.columns:
        positions = {column: at for at, column in enumerate(dialect.columns) if column != "-"}
        positions |= {"type": found.positions["type"]} if "type" in found.positions else {}
    elif not names:
        positions = dict(zip([*dialect.id_columns, *implied], range(len(table))))
    elif "source" not in positions:
        if len(names) - len(positions) < 2:  # as in Id,Label
            positions = {column: at for column, at in positions.items() if column in ("weight", "time")}
        ends, declared, _ = _under_unknown_names(dialect, table, taken=set(positions.values()))
        positions |= ends
    dialect.declares_direction |= declared
    if not dialect.named and _is_a_matrix(table):
        raise dialect.error("it looks like an adjacency matrix; save it with one link on each line, or as MatrixMarket")
    return positions


def _under_unknown_names(dialect: Dialect, table: list[Column], taken: set[int]) -> known.Named:
    """The ids come first, unless the names themselves speak against that."""
    names = dialect.header_names
    index = names[0] in ("", "Unnamed: 0")  # as pandas and R write it
    free = [at for at in range(index, len(names)) if at not in taken and not known.is_count(names[at])]
    if dialect.role == "ids" or len(free) < 2:
        return known.Named(dict(zip(dialect.id_columns, free)))
    first, second, *others = (names[at] for at in free)
    as_they_come = dialect.listing(source=free[0], target=free[1])
    likely = _likely_columns(table, free) or as_they_come
    keys = [known.is_key(name) for name in (first, second, *others[:1])]
    if len(keys) == 3 and (keys[0] != keys[1] or all(keys)) and likely != as_they_come:
        ends = " and ".join(repr(names[likely.index(end)]) for end in dialect.id_columns)
        raise dialect.error(
            f"its names do not say which columns are the ends of a link; for {ends}, {dialect.how_to_name(likely)}; "
            f"for {first!r} and {second!r}, {dialect.how_to_name(as_they_come)}"
        )
    if dialect.bipartite:
        return known.user_first(names, *free[:2])
    strictly = dialect.role in ("links", "reposts") and kind_of(table[free[1]]) == "whole numbers"
    if not {kind_of(table[at]) for at in free[:2]}.intersection(_NEVER_IDS) and known.are_two_kinds(
        first, second, strictly
    ):
        raise dialect.error(
            f"{first!r} and {second!r} look like two kinds of thing; {TWO_KINDS_REMEDY}; "
            f"if no id means two things, {dialect.how_to_name(as_they_come)}"
        )
    return known.in_order(names, *free[:2])


def _is_a_matrix(table: list[Column]) -> bool:
    """Square, apart from any row names, or cut short and all zeros and ones."""
    cells = {cell for column in table[1:] for cell in column}
    square = len(table) - len(table[0]) in (0, 1) and all(map(is_quantity, cells)) and bool({"0", "0.0"} & cells)
    return len(table) > len(COLUMNS) and (square or (None not in map(as_label, cells) and len(table[0]) > 1))


def _check_complete(dialect: Dialect, positions: dict[str, int]) -> None:
    if dialect.columns and max([*dialect.positions.values(), positions.get("label", 0)]) >= max(dialect.width, 2):
        raise dialect.error(f"it has {dialect.width} columns, too few for {','.join(dialect.columns)}; list no more")
    spare = [] if dialect.columns or dialect.attributes else sorted(set(range(dialect.width)) - {*positions.values()})
    if dialect.id_columns[-1] not in positions:
        remedy = "give a file with two ids in each row, under the names source and target"
        raise dialect.error(f"no column is known to hold the {dialect.id_columns[-1]}; {remedy}")
    for column in dialect.needed:
        # With no column that could be a weight, each line weighs 1. Attributes are looked at line by line.
        if column not in positions and (spare or (column == "time" and not dialect.attributes)):
            remedy = "give a file that has one, and name it"
            for at in spare[-1:] if column == "time" else spare[:1]:
                remedy = f"if it is column {at + 1}, {dialect.how_to_name(dialect.listing(**{column: at}))}"
            raise dialect.error(f"no column is known to hold the {column}; {remedy}")
    if dialect.role == "reposts" and spare and not dialect.header_names:
        raise dialect.error(
            "without a header, its third column could be a count or a time; "
            "pass --repost-columns source,target,weight or --repost-columns source,target,time"
        )


def look_at_ids(dialect: Dialect, sources: Column, targets: Column) -> list[list[str]]:
    """Settle whether a field holds lists, and whether ids are numbers. Returns the first links as they are read."""
    ends = {"source": sources, "target": targets}
    ends = {end: [field.strip(dialect.wrapping) for field in column] for end, column in ends.items()}
    for end, other in (("target", "source"), ("source", "target")):
        if not dialect.lists and (
            separator := list_separator(ends[end], ends[other], dialect.named, _is_plural(dialect, end))
        ):
            dialect.lists = {end: separator}
    items = [
        split_head(column, dialect.lists[end]) if end in dialect.lists else [[field] for field in column]
        for end, column in ends.items()
    ]
    links = [[u, v] for us, vs in zip(*items) for u in us for v in vs][: 2 * HEAD_ROWS]
    ids = set(itertools.chain(*links)) - MISSING
    refuse_printed_objects(dialect, ids)
    # A side file is numbered from the start if the graph is, so that 7.0 in it cannot silently miss the graph's 7.
    dialect.numbered = _mostly_numbers(ids) and (dialect.numbered or any(map(str.isdecimal, ids)))
    long = [field for field in ids if field.isdecimal() and len(field) > _SPREADSHEET_DIGITS + 1]
    if len(long) > 2 and not any(field[_SPREADSHEET_DIGITS:].strip("0") for field in long):
        raise dialect.error(
            f"a spreadsheet has rounded its long ids, such as {min(long)}, to {_SPREADSHEET_DIGITS} digits; "
            "export them again, as text"
        )
    return links


def _is_plural(dialect: Dialect, end: str) -> bool:
    names = dialect.header_names
    return dialect.positions[end] < len(names) and known.names_lists(["id", names[dialect.positions[end]]])


def refuse_printed_objects(dialect: Dialect, ids: set[str]) -> None:
    broken = sorted(filter(is_cut_short, ids))
    if len(broken) > max(len(ids) / 10, 5):
        raise dialect.error(
            f"it would give ids such as {broken[0][:40]!r}, so it seems to hold objects as a program prints them; "
            "save the links as CSV, JSON Lines or Parquet"
        )


def _mostly_numbers(ids: set[str]) -> bool:
    return sum(map(is_quantity, ids)) >= 0.9 * len(ids)


def _look_for_verdicts(dialect: Dialect, positions: dict[str, int], table: list[Column]) -> None:
    """Columns that say whether a row is a link at all, and which way it holds."""
    if "type" in positions and any(types := table[positions["type"]]) and None not in map(as_one_way, set(types)):
        dialect.positions["type"] = positions["type"]
    if dialect.role in ("exclude", "pairs", "predictions"):  # every row of those is meant
        return
    explained = {positions.get(column) for column in (*dialect.id_columns, "time")}
    explained |= {positions.get("weight")} if dialect.positive_weights or dialect.role == "reposts" else set()
    for at, column in enumerate(table):
        name, words = dialect.header_names[at] if dialect.header_names else "", set(column) - MISSING
        if at == positions.get("label") and (dialect.columns or (words and None not in map(as_label, words))):
            dialect.positions["label"] = at
        elif words and None not in map(as_flag, words):
            if dialect.columns or at in explained or known.only_describes_a_link(name):
                continue
            flag = f"column {name!r}" if name else f"column {at + 1}"
            only_true = {word.lower() for word in words} <= {"true", "yes"}
            first = column[0] or "no" if only_true else next(field for field in column if field not in MISSING)
            dialect.positions[flag], dialect.flags = at, dialect.flags | {flag: bool(as_flag(first))}
            dialect.blank_says_no = dialect.blank_says_no + [flag] * only_true


def _overlap(one: Column, other: Column) -> float:
    """The share of the values of both that each has."""
    return len(set(one) & set(other) - MISSING) / max(len({*one, *other}), 1)


def _counts_up(column: Column) -> bool:
    steps = [float(later) - float(one) for one, later in itertools.pairwise(column)] if are_numbers(column) else []
    return steps.count(1) > 0.9 * len(steps) > 0


def _likely_columns(table: list[Column], among: Iterable[int]) -> list[str]:
    """The two columns that look most like the ends of links, as a value of --columns. None, if no two could be."""
    kinds = {at: kind_of(table[at][:_SAMPLE_ROWS]) for at in itertools.islice(among, _SEARCHED_COLUMNS)}
    possible = [at for at, kind in kinds.items() if kind not in _NEVER_IDS]

    def merit(pair: tuple[int, int]) -> tuple[bool, bool, float]:
        one, other = (table[at] for at in pair)
        vary = len(set(other)) > min(len(other) // 8, 10) and not _counts_up(one)
        return kinds[pair[0]] == kinds[pair[1]], vary, _overlap(one, other)

    if len(possible) < 2:
        return []
    source, target = max(itertools.combinations(possible, 2), key=merit)
    return [{source: "source", target: "target"}.get(at, "-") for at in range(target + 1)]


def _next_could_be_ids(positions: dict[str, int], table: list[Column]) -> bool:
    """Whether the column after the two that are read has the same values as they have, or looks as if it could."""
    at = max(positions["source"], positions["target"]) + 1
    if at >= len(table) or at in positions.values() or not any(table[at]):
        return False
    first, second, third = table[at - 2 : at + 1]
    values = set(third) - MISSING
    if len(values) <= min(len(third) // 4, 10) or (len(values) == 1 and len(third) > 1):
        return False
    shapes = [{re.sub(r"\d", "0", re.sub(r"[^\W\d]+", "a", field)) for field in column} for column in (second, values)]
    return 2 * len(values & {*first, *second}) >= len(values) or (len(third) > 20 and bool(shapes[0] & shapes[1]))
