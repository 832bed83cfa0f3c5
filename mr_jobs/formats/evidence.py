"""A reading is accepted on evidence that its two columns are the ends of links.

Known names are such evidence, and so is --columns. Without either, the data must look like a graph: both columns
hold the same kind of value and share many ids, and the second varies. That is judged here, once all ids are numbered.
"""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.formats.dialect import TWO_KINDS_REMEDY, Dialect
from mrlink.mr_jobs.formats.names import names_ids
from mrlink.mr_jobs.formats.values import kind_of

_FEW_LINES = 20  # too few to judge
_FEW_LINES_TO_SHARE = 64  # the first lines of a large graph may well have no id in common
_LEAST_SHARED = 0.05  # of the ids in the column that has fewer
_FEW_VALUES = 10  # as ratings or classes have
_LINES_PER_CLASS = 8
_SHOWN_ROWS = 3


@dataclasses.dataclass
class Tally:
    """Of the files that are read with one dialect. The counts of distinct ids are sums over chunks."""

    dialect: Dialect
    rows: int = 0  # all that were not bad
    links: int = 0
    skipped: int = 0
    sources: int = 0
    targets: int = 0

    @property
    def lists_each_source_once(self) -> bool:
        return self.sources >= self.links > 1


class Ends(NamedTuple):
    """Distinct ids in the whole graph."""

    sources: int
    targets: int
    shared: int


class Use(NamedTuple):
    """Of one id."""

    mentions: int = 0
    is_source: bool = False  # of a link in the graph
    is_target: bool = False


def check_links(tallies: list[Tally], ends: Ends, uses: Mapping[str, Use]) -> None:
    links = sum(tally.links for tally in tallies)
    for tally in (tally for tally in tallies if not tally.dialect.named):
        sample = tally.dialect.sample
        if len(tallies) > 1 and _is_a_table_of_nodes(tally, uses):
            raise tally.dialect.error(
                f"it looks like a table of nodes, not of links: {_first_rows(tally.dialect)}; leave it out, or if "
                f"these are links, {tally.dialect.how_to_name(tally.dialect.listing())}"
            )
        _check_no_row_key(tally, uses)
        if links <= _FEW_LINES or not sample:
            continue
        kinds = [kind_of(column) for column in zip(*sample)]
        fewer = min(ends.sources, ends.targets)
        is_thin_sample = 2 * fewer > links and tally.dialect.width == 2  # hardly any id repeats, in any column
        shares = tally.dialect.bipartite or ends.shared >= (1 if is_thin_sample else _LEAST_SHARED * fewer)
        is_crawl = ends.sources <= _FEW_VALUES and tally.dialect.width == 2  # the follows of a few accounts
        classes = len(tallies) == 1 and tally.lists_each_source_once and ends.targets * _LINES_PER_CLASS < links
        if ends.targets <= min(_FEW_VALUES, max(ends.sources / 5, 2)) or classes:
            raise _unproven(tally.dialect, "the second hardly varies", uses)
        if not shares and kinds[0] != kinds[1]:
            raise _unproven(tally.dialect, f"one holds {kinds[0]} and the other {kinds[1]}", uses)
        if not (shares or is_crawl or links <= _FEW_LINES_TO_SHARE):
            raise _unproven(tally.dialect, "they share hardly any id", uses, f"; {TWO_KINDS_REMEDY}")


def check_side_file(tally: Tally, uses: Mapping[str, Use]) -> None:
    """Its pairs need not look like a graph, but if the graph has one column's ids, it should have the other's."""
    if tally.dialect.named or not tally.dialect.sample:
        return
    _check_no_row_key(tally, uses)
    columns = [set(column) for column in zip(*tally.dialect.sample)]
    known = sorted(sum(uses[name].is_source or uses[name].is_target for name in ids) / len(ids) for ids in columns)
    kinds = {kind_of(column) for column in columns}
    odd = len(kinds) > 1 or (tally.links > _FEW_LINES and tally.dialect.width > 2)
    if known[0] < _LEAST_SHARED and known[1] >= 0.5 and odd and tally.links > 1:
        raise _unproven(tally.dialect, "only one of them holds ids of the graph", uses)


def _is_a_table_of_nodes(tally: Tally, uses: Mapping[str, Use]) -> bool:
    """Each node has a line, and what follows it is a class, or something that is never a source itself."""
    values = {target for _, target in tally.dialect.sample}
    if not tally.lists_each_source_once or tally.targets < 2 or not values or tally.dialect.bipartite:
        return False
    kinds = {kind_of(column) for column in zip(*tally.dialect.sample)}
    strangers = sum(uses[name].is_source for name in values) < _LEAST_SHARED * len(values)
    classes = tally.targets * _LINES_PER_CLASS / 2 < tally.links
    return (strangers and len(kinds) > 1) or (
        tally.links > _FEW_LINES and (classes or (strangers and kinds == {"text"}))
    )


def _check_no_row_key(tally: Tally, uses: Mapping[str, Use]) -> None:
    dialect = tally.dialect
    if dialect.next_could_be_ids and (tally.lists_each_source_once or dialect.first_counts_rows):
        lists = (
            ""
            if dialect.header_names
            else f"; if each line is a node and its neighbours, {dialect.how_to_read_lists()}"
        )
        after = max(dialect.positions[end] for end in dialect.id_columns)
        dialect = dialect.but(likely_columns=["-"] * after + ["source", "target"])
        raise _unproven(dialect, "the first never repeats, as a row key does, and a third could hold ids", uses, lists)


def _first_rows(dialect: Dialect) -> str:
    rows = dialect.sample[:_SHOWN_ROWS]
    return "the first rows were read as " + ", ".join(f"{u[:40]!r} → {v[:40]!r}" for u, v in rows)


def _unproven(dialect: Dialect, doubt: str, uses: Mapping[str, Use], more: str = "") -> InputError:
    remedy = "give a file with two ids in each row"
    if columns := dialect.likely_columns:
        unnoticed = not dialect.header_names and dialect.doubtful_first_row and dialect.role == "links"
        header = (
            " --header" if unnoticed and all(uses[name].mentions <= 1 for name in dialect.doubtful_first_row) else ""
        )
        source, target = (columns.index(end) + 1 for end in dialect.id_columns)
        remedy = f"if the ends are columns {source} and {target}, {dialect.how_to_name(columns)}{header}"
        if columns != dialect.listing()[: len(columns)]:
            remedy += f"; if that reading is right, {dialect.how_to_name(dialect.listing())}{header}"
    return dialect.error(
        f"its two columns do not look like the ends of links, as {doubt}: {_first_rows(dialect)}; {remedy}{more}"
    )


def check_skipped(dialect: Dialect, skipped: int, kept: int) -> None:
    if skipped > kept:
        raise dialect.error(
            f"{skipped:,} of its lines are bad, which is most of them, so it is probably being misread; "
            "run without --skip-bad-lines to see the first"
        )


def check_first_row(dialect: Dialect, ids_elsewhere: Sequence[str]) -> None:
    """Given which of its fields are ids elsewhere. A header's names are not, and a link's ids nearly always are."""
    fields, as_header = dialect.doubtful_first_row, dialect.has_own_header
    if dialect.role == "attributes":
        remedy = "begin the file with a header, such as id,city,school"
    elif dialect.inherits_header:
        line = dialect.header_line(dialect.header_names)
        remedy = f"if it is a header, move the file out of {dialect.folder}; if not, put the line {line!r} above it"
    elif dialect.role == "links":
        remedy = "if it is a header, pass --header; if not, pass --no-header"
    else:
        line = dialect.header_line(dialect.listing())
        remedy = f"if it is a header, replace it with the line {line!r}; if not, put that line above it"
    if as_header and ids_elsewhere:
        raise dialect.error(
            f"it looks like a header, but {ids_elsewhere[0]!r} is also an id; {remedy}", dialect.preamble_lines
        )
    if fields and not as_header and not ids_elsewhere and dialect.role != "exclude":  # there it would do no harm
        doubt = f"neither {fields[0]!r} nor {fields[1]!r} appears again, so they may not be ids"
        raise dialect.error(f"{doubt}; {remedy}", dialect.preamble_lines + 1)


def check_agreement(dialects: Sequence[Dialect]) -> None:
    """A file that a folder brings along must name its ends, or be laid out as the others are."""
    together = sorted(
        (each for each in dialects if each.folder and each.positions and each.role not in ("ids", "attributes")),
        key=lambda each: (each.role, each.folder),
    )
    for _, group in itertools.groupby(together, lambda each: (each.role, each.folder)):
        model, *others = sorted(group, key=lambda each: (not _names_its_ends(each), not each.named, each.name))
        for other in others:
            if difference := _difference(model, other):
                raise other.error(
                    f"it does not agree with {model.name}, as {difference}; move whichever holds no links out of "
                    f"{other.folder}, or name the files of links one by one"
                )


def _names_its_ends(dialect: Dialect) -> bool:
    return dialect.has_own_header and names_ids(dialect.header_names, dialect.role)


def _difference(model: Dialect, other: Dialect) -> str | None:
    if turned := [flag for flag, first in other.flags.items() if model.flags.get(flag, first) != first]:
        return f"{turned[0]} says yes in one and no in the other"
    if other.header_names not in ([], model.header_names) and not _names_its_ends(other):
        return f"its columns are {', '.join(other.header_names)}"
    if other.width != model.width and not other.named and "adjlist" not in (model.format, other.format):
        return f"it has {other.width} columns, not {model.width}"
    return None
