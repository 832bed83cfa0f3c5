"""Lines of delimited text into fields, by Arrow: its CSV reader for a regular chunk, its string kernels otherwise."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from mrlink.mr_jobs.core.arrays import Array, ranges
from mrlink.mr_jobs.formats.dialect import SPACES, Dialect
from mrlink.mr_jobs.formats.rows import Chunk, Rows, as_mask

# Arrow builds its table of casts on first use, under a lock that a forked child would inherit. Forks wait for imports.
pa.nulls(0).cast(pa.string())

COMMENT_MARKS = "#%"

# While quotes are resolved, a field reads: quoted text, _UNQUOTED, unquoted text, _NEXT.
_UNQUOTED, _NEXT = "\x1e", "\x1f"


def parse_edges(chunk: Chunk) -> Rows:
    dialect = chunk.dialect
    rows = _read_regular(chunk) or _read_line_by_line(chunk)
    if dialect.header_names:  # files that were joined end to end repeat their header
        names = {name: dialect.header_names[dialect.positions[name]] for name in dialect.id_columns}
        repeated = [as_mask(pc.ends_with(rows.columns[name], text)) for name, text in names.items()]
        if np.all(repeated, axis=0).any():
            trimmed = {name: pc.utf8_trim(rows.columns[name], " ") for name in names}
            rows.drop(np.all([as_mask(pc.equal(trimmed[name], text)) for name, text in names.items()], axis=0))
    return rows


def parse_adjacency(chunk: Chunk) -> Rows:
    rows = data_lines(chunk)
    return adjacency_rows(rows, split_fields(rows.columns["text"], chunk.dialect))


def adjacency_rows(rows: Rows, fields: Any) -> Rows:
    """A node and then its neighbours, as one row for each link, or one without a target for a lone node."""
    starts, widths = fields.offsets.to_numpy()[:-1], pc.list_value_length(fields).to_numpy()
    counts = np.maximum(widths - 1, 1)
    targets = pa.array(ranges(starts + (widths > 1), counts), mask=np.repeat(widths == 1, counts))
    rows.columns = {"source": fields.values.take(starts)}
    rows.take(np.repeat(np.arange(len(starts)), counts))
    rows.columns["target"] = fields.values.take(targets)
    return rows


def _marks(dialect: Dialect) -> str:
    return COMMENT_MARKS if dialect.comment is None else dialect.comment


def _read_regular(chunk: Chunk) -> Rows | None:
    """The rows of a chunk in which every line is a plain row of the same width, else None."""
    dialect, data = chunk.dialect, chunk.data
    delimiter = dialect.delimiter or SPACES
    quoted = dialect.quotes and b'"' in data
    if delimiter == SPACES and b"\t" in data:
        delimiter = "\t"
    if dialect.attributes or (delimiter != dialect.delimiter and b" " in data):
        return None
    if quoted and not _quotes_are_tidy(data, delimiter):
        return None
    names = [str(at) for at in range(dialect.width)]
    # With runs of spaces, an empty field anywhere shifts the ones after it.
    last = max(dialect.positions.values())
    read = names[: last + 1] if dialect.delimiter == SPACES else [names[at] for at in {0, *dialect.positions.values()}]
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(delimiter=delimiter, quote_char=quoted and '"', ignore_empty_lines=False),
            csv.ConvertOptions(column_types=dict.fromkeys(read, pa.string()), include_columns=read),
        )
    except pa.ArrowInvalid:
        return None
    columns = {name: table[name].combine_chunks() for name in read}
    if quoted and len(table) != data.count(b"\n"):
        return None
    if any(not pc.min(pc.binary_length(column)).as_py() for column in columns.values()):
        return None
    if b" " in data and as_mask(pc.utf8_is_space(columns["0"])).any():
        return None
    for mark in _marks(dialect):
        if mark.encode() in data and as_mask(pc.starts_with(pc.utf8_ltrim_whitespace(columns["0"]), mark)).any():
            return None
    return Rows(chunk, {name: columns[str(at)] for name, at in dialect.positions.items()})


def _quotes_are_tidy(data: bytes, delimiter: str) -> bool:
    """Whether quotes come in pairs around whole fields. Arrow would quietly drop any others."""
    text = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    boundary = np.zeros(256, bool)
    boundary[list(f'\n"{delimiter}'.encode())] = True
    return bool(
        len(quotes) % 2 == 0 and boundary[text[quotes[::2] - 1]].all() and boundary[text[quotes[1::2] + 1]].all()
    )


def split_lines(chunk: Chunk) -> Rows:
    """The chunk's records, in the column "text"."""
    text = np.frombuffer(chunk.data, np.uint8)
    breaks = np.flatnonzero(text == ord("\n"))
    last_lines = np.arange(len(breaks))
    if chunk.dialect.multiline and len(breaks):
        closed = np.searchsorted(np.flatnonzero(text == ord('"')), breaks) % 2 == 0
        closed[-1] = True
        last_lines = last_lines[closed]
    ends = np.concatenate(([0], breaks[last_lines] + 1)).astype(np.int32)
    lines = pa.Array.from_buffers(pa.binary(), len(last_lines), [None, pa.py_buffer(ends), pa.py_buffer(chunk.data)])
    rows = Rows(chunk, {"text": lines}, np.concatenate(([0], last_lines + 1))[:-1])
    try:
        rows.columns["text"] = lines.cast(pa.string())
    except pa.ArrowInvalid:
        # Decoding changes exactly the lines that are not UTF-8.
        mended = split_lines(Chunk(chunk.dialect, chunk.data.decode(errors="replace").encode(), chunk.locate))
        rows.columns = mended.columns
        broken = pc.not_equal(lines, mended.columns["text"].cast(pa.binary()))
        rows.refuse(broken, "is not UTF-8 text; name the file's encoding, as in --encoding cp1252")
    return rows


def data_lines(chunk: Chunk) -> Rows:
    """The records that are neither blank nor comments."""
    dialect = chunk.dialect
    rows = split_lines(chunk)
    delimiter = dialect.delimiter or SPACES
    text = pc.utf8_rtrim(rows.columns["text"], f" \t\n{delimiter}")
    rows.columns["text"] = pc.utf8_ltrim(text, " " if delimiter == "\t" else " \t")
    rows.drop(pc.equal(pc.utf8_trim(rows.columns["text"], f" \t{delimiter}" + ('"' if dialect.quotes else "")), ""))
    for mark in _marks(dialect):
        marked = as_mask(pc.starts_with(rows.columns["text"], mark))
        if dialect.comment is None and marked.any():
            doubtful = marked.copy()
            doubtful[marked] = could_be_rows(rows.columns["text"].filter(marked), dialect)
            rows.refuse(
                doubtful, f"could be a comment or could begin with an id; pass --comment '{mark}' or --comment none"
            )
        rows.drop(marked)
    return rows


def could_be_rows(marked: Any, dialect: Dialect) -> Array:
    """Which of these lines, all with a comment mark in front, have the shape of a row."""
    widths = pc.list_value_length(split_fields(marked, dialect)).to_numpy()
    fits = widths > 1 if dialect.format == "adjlist" else widths == dialect.width
    return fits & as_mask(pc.match_substring_regex(marked, r"^[#%]+[^\s#%]"))


def split_fields(lines: Any, dialect: Dialect, unclosed: list[Array] | None = None) -> Any:
    """A list of fields for each line. Marks the lines with an unclosed quote in `unclosed`."""
    delimiter = dialect.delimiter or SPACES
    if dialect.attributes or not (dialect.quotes and as_mask(pc.match_substring(lines, '"')).any()):
        if delimiter == SPACES:
            return pc.ascii_split_whitespace(lines, max_splits=2 if dialect.attributes else None)
        return pc.split_pattern(lines, delimiter)
    stops = r" \t" if delimiter == SPACES else re.escape(delimiter).replace("\\\t", r"\t")
    padding, gap = ("", f"[{stops}]+") if delimiter == SPACES else (" *", stops)
    field = rf'{padding}(?:"((?:[^"]|"")*)"{padding}|([^{stops}]*)){gap}'
    lines = pc.binary_join_element_wise(pc.replace_substring_regex(lines, "[\x1e\x1f]", "\x00"), "", delimiter)
    resolved = pc.utf8_rtrim(pc.replace_substring_regex(lines, field, rf"\1{_UNQUOTED}\2{_NEXT}"), _NEXT)
    if unclosed is not None:
        unclosed.append(as_mask(pc.match_substring_regex(resolved, rf'{_UNQUOTED}"(?:[^"]|"")*$')))
    fields = pc.split_pattern(resolved, _NEXT)
    values = pc.if_else(
        pc.ends_with(fields.values, _UNQUOTED), pc.replace_substring(fields.values, '""', '"'), fields.values
    )
    return pa.ListArray.from_arrays(fields.offsets, pc.utf8_trim(values, _UNQUOTED))


def field_at(fields: Any, position: int) -> Any:
    """One field of each line, or null where the line is too short."""
    ends = fields.offsets.to_numpy()
    return fields.values.take(pa.array(ends[:-1] + position, mask=np.diff(ends) <= position))


def _read_line_by_line(chunk: Chunk) -> Rows:
    dialect = chunk.dialect
    rows = data_lines(chunk)
    unclosed: list[Array] = []
    fields = split_fields(rows.columns["text"], dialect, unclosed)
    rows.columns = {name: field_at(fields, at) for name, at in dialect.positions.items()}
    rows.columns["width"] = pc.list_value_length(fields).to_numpy()
    if dialect.attributes:
        rows.columns["attributes"] = field_at(fields, 2).fill_null("{}")
    if unclosed:
        # Skipping it would read the rest of the field as links.
        rows.refuse(
            unclosed[0],
            "has an unclosed quote; if fields span lines, pass --multiline; if it is part of an id, pass --no-quotes",
        )
    if not dialect.lists:  # else it is a node without neighbours
        rows.reject(rows.columns["width"] < len(dialect.id_columns[:2]), "has one field, but a link needs two ids")
    if dialect.attributes:
        _read_attributes(rows)
    elif not dialect.columns and dialect.format == "edges":
        rows.reject(
            rows.columns["width"] > dialect.width,
            f"has more than the {dialect.width} fields of the first rows",
            _with_more_fields(dialect),
        )
    del rows.columns["width"]
    return rows


def _with_more_fields(dialect: Dialect) -> str:
    """The remedy."""
    if dialect.role == "attributes":
        return "put quotes around a cell that holds the delimiter"
    ignoring = f"; to ignore them, {dialect.how_to_name(dialect.listing())}" * (dialect.role in ("links", "reposts"))
    return f"if they are more neighbours, {dialect.how_to_read_lists()}{ignoring}"


def _read_attributes(rows: Rows) -> None:
    """Take weights and times out of networkx's dicts, without evaluating them."""
    rows.reject(pc.invert(pc.match_substring_regex(rows.columns["attributes"], r"^\{.*\}$")), "has no {...} attributes")
    attributes = rows.columns.pop("attributes")
    dialect = rows.chunk.dialect
    keys = {"weight": "weight|count", "time": "time|timestamp|date", "label": "sign|label"}
    for name in dialect.wanted:
        found = pc.extract_regex(
            attributes, rf"""['"](?:{keys[name]})['"]:\s*(?:np\.\w+\()?['"]?(?P<value>[^,'")}}]*)"""
        )
        values = pc.struct_field(found, "value")
        if name in dialect.needed or values.null_count < len(values):
            rows.columns[name] = values if name == "time" else values.fill_null("1")
