"""Settle a file's layout from its name and its first lines. Where those leave a doubt, say what ends it."""

import codecs
import dataclasses
import re
from collections import Counter
from typing import IO

import pyarrow as pa

from mrlink.mr_jobs.formats.columns import look_at_ids, refuse_printed_objects, settle_columns
from mrlink.mr_jobs.formats.compression import without_compression
from mrlink.mr_jobs.formats.delimited import COMMENT_MARKS, could_be_rows, split_fields, split_lines
from mrlink.mr_jobs.formats.dialect import (
    HEAD_BYTES,
    HEAD_ROWS,
    HIVE,
    LIBRARY_FORMATS,
    SPACES,
    TWO_KINDS_REMEDY,
    Dialect,
)
from mrlink.mr_jobs.formats.headers import MAX_TITLE_LINES, find_header
from mrlink.mr_jobs.formats.json_lines import sniff_json
from mrlink.mr_jobs.formats.names import are_own_results, in_order, names_ids
from mrlink.mr_jobs.formats.rows import Chunk, after_lines
from mrlink.mr_jobs.formats.streams import decoded, is_utf8, whole_lines
from mrlink.mr_jobs.formats.values import are_numbers

_MAX_HEAD_BYTES = 32 << 20
_DELIMITERS = (HIVE, "\t", ";", "|", ",", SPACES)
_ENDINGS = {"parquet": "parquet", "pq": "parquet", "adjlist": "adjlist", "adj": "adjlist"}
_ENDINGS |= {"jsonl": "jsonl", "ndjson": "jsonl"}
_OPENINGS = {  # of the text after any comments
    "pajek": r"(?i)\*(vertices|network)\b",
    "jsonl": r'\{\s*".*":.*\}\s*(\n|$)',
    "GraphML": r"(?s)(?=<).*?<graphml\b",
    "GEXF": r"(?s)(?=<).*?<gexf\b",
    "GML": r"((Creator|Version) .*\n\s*)*graph\s*\[",
    "XML or HTML": r"(?i)<(\?xml|!doctype|html)",
    "plain JSON": r"\[\s*([{\[]|$)|\{\s*\n",
    "GDF": r"(?i)(nodedef|edgedef)>",
    "DOT": r"(?i)(strict )?(di)?graph\b[^\n]*\{",
    "UCINET's DL": r"(?i)dl[\s,]+nr?\s*=",
}
_BINARY = {b"SEQ": "a SequenceFile", b"ORC": "ORC", b"Obj\x01": "Avro", b"\x89LZO": "LZO"}
# Whole lines that wrap their ids: Spark's tuples, and adjacency lists with a colon or with brackets.
_TUPLE = re.compile(r"\((u?'[^']*'|[^(),']+)(,[^()]+)+\)")
_WRAPPED_LIST = re.compile(r'[^\s"]+:(\s.*)?|\(?\d+[, ]\s*\[[\d, ]*\]\)?')
_SPLIT_FILE = re.compile(r"(.*/)?(train|test)\.tsv(/part-\d+\.tsv)?")
_SPLIT_HEADER = re.compile(rb"source\ttarget(\tweight)?(\ttime)?\n")


class EmptyFile(Exception):
    """The file has no rows. Among the parts of a folder that is no fault."""


@dataclasses.dataclass
class _Line:
    index: int
    text: str
    fields: list[str] = dataclasses.field(default_factory=list)


def sniff(file: IO[bytes], dialect: Dialect) -> Dialect:
    dialect = dialect.but()
    return sniff_head(read_head(file, dialect), dialect)


def format_by_name(dialect: Dialect) -> str | None:
    return dialect.format or _ENDINGS.get(without_compression(dialect.member or dialect.name).rpartition(".")[2])


def sniff_head(head: bytes, dialect: Dialect) -> Dialect:
    dialect = dialect.but(format=format_by_name(dialect))
    if dialect.format == "parquet" or head.startswith(b"PAR1\x15"):
        if dialect.codec:
            raise dialect.error(f"it is Parquet inside {dialect.codec}; unpack it first")
        return dialect.but(format="parquet")
    _check_is_text(head, dialect)
    lines = _lines(head, dialect.but(multiline=False))
    if (
        dialect.comment is None
        and lines
        and are_own_results(re.split("[\t,]", lines[0].text.replace('"', ""))[:5], dialect.own_columns)
    ):
        dialect.comment = ""  # what we wrote has no comments
    dialect.trusted = bool(_SPLIT_FILE.fullmatch(dialect.name) and _SPLIT_HEADER.match(head))
    marks = tuple(COMMENT_MARKS if dialect.comment is None else dialect.comment)
    content = [line for line in lines if not line.text.lstrip().startswith(marks)][:HEAD_ROWS]
    if not content:
        _refuse_doubtful_comments(lines, dialect.but(delimiter=_pick_delimiter(lines, dialect)))
        raise EmptyFile
    opening = "\n".join(line.text.strip() for line in content[:MAX_TITLE_LINES])
    banner = "mtx" if lines[0].text.lower().lstrip("%").startswith("matrixmarket") else None
    found = (name for name, pattern in _OPENINGS.items() if re.match(pattern, opening))
    dialect.format = banner or dialect.format or next(found, None)
    if dialect.role == "attributes" and dialect.format not in (None, "edges", "jsonl"):
        raise dialect.error(f"attributes are not read from {dialect.format}; save them as CSV, JSON Lines or Parquet")
    if dialect.format in LIBRARY_FORMATS:
        return dialect
    if dialect.format == "pajek":
        return dialect.but(delimiter=SPACES, comment="%", named=True)
    if dialect.format == "jsonl":
        sniff_json([line.text for line in content], dialect)
    elif dialect.format == "mtx":
        _sniff_matrix_market(lines[0], content, dialect)
    elif dialect.format in _OPENINGS:
        raise dialect.error(f"{dialect.format} is not read; save the graph as an edge list, or as GraphML")
    else:
        _sniff_delimited(head, lines, content, dialect)
    dialect.splittable = not (dialect.codec or dialect.multiline) and is_utf8(dialect.encoding) and b"\n" in head
    dialect.preamble_bytes = sum(map(len, head.splitlines(keepends=True)[: dialect.preamble_lines]))
    return dialect


def _check_is_text(head: bytes, dialect: Dialect) -> None:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise dialect.error(f"this is not {dialect.encoding} text; pass --encoding utf-16")
    if b"\0" in head:
        if form := next((name for mark, name in _BINARY.items() if head.startswith(mark)), None):
            raise dialect.error(f"{form} is not read; export the table as text or Parquet")
        raise dialect.error(
            f"this is not {dialect.encoding} text; name its encoding, unpack an archive, or save a spreadsheet as CSV"
        )


def read_head(file: IO[bytes], dialect: Dialect) -> bytes:
    """The first lines, whole, and enough of them to get past any comments."""
    head = b""
    for piece in decoded(file, dialect, HEAD_BYTES) if format_by_name(dialect) != "parquet" else ():
        head += piece
        if len(head) >= HEAD_BYTES:
            cut = max(head.rfind(b"\n"), head.rfind(b"\r")) + 1
            enough = cut and len(re.findall(rb"[\r\n][^#%\r\n]", head[:cut])) > 1
            if enough or b"\0" in piece or head.startswith(b"<") or len(head) > _MAX_HEAD_BYTES:
                return head[:cut] if enough else head
    return head


def _lines(head: bytes, dialect: Dialect) -> list[_Line]:
    data = b"".join(whole_lines([head], dialect))
    rows = split_lines(Chunk(dialect, data, after_lines(dialect.name, 0)))
    texts = zip(rows.lines.tolist(), rows.columns["text"].to_pylist())
    return [_Line(index, text.rstrip()) for index, text in texts if text.strip(' \t\n,;|"')]


def _split(lines: list[_Line], dialect: Dialect, delimiter: str) -> list[list[str]]:
    texts = [line.text.strip(" " if delimiter == "\t" else " \t").rstrip(delimiter) for line in lines]
    rows = split_fields(pa.array(texts, pa.string()), dialect.but(delimiter=delimiter)).to_pylist()
    return [[field.strip() for field in row] for row in rows]


def _pick_delimiter(lines: list[_Line], dialect: Dialect) -> str:
    if dialect.delimiter:
        return dialect.delimiter
    splits = {delimiter: _split(lines[:100], dialect, delimiter) for delimiter in _DELIMITERS}
    if dialect.role == "ids":  # one id a line, unless a header, tabs or numbers say that there are more columns
        named = [d for d in _DELIMITERS[:-1] if _has_header_of_ids(splits[d])]
        numbered = [
            d for d in ";," if len(splits[d]) > 1 and all(row[1:] and are_numbers(row[:1]) for row in splits[d][1:])
        ]
        return [*named, *numbered, "\t"][0]
    if dialect.role == "attributes":  # cells may hold anything, but the header shows it
        for rows in zip(*(splits[delimiter] for delimiter in _DELIMITERS[:-1])):
            if (widths := list(map(len, rows))) != [1] * len(rows):
                return _DELIMITERS[widths.index(max(widths))]
        return SPACES
    if lines and all(re.fullmatch(r"\d+:[\d, ]*", line.text) for line in lines):
        return ":"

    def merit(delimiter: str) -> tuple[bool, bool, int, bool, int]:
        rows = [row for row in splits[delimiter] if len(row) > 1]
        named = delimiter != SPACES and any(names_ids(row, dialect.role) for row in rows[:MAX_TITLE_LINES])
        # What separates a node from its list comes before what separates the list's items.
        first = 2 * sum(
            not re.search(f"[\t{HIVE}]" + r"|^\d+[ ,;|]\d+$" * (delimiter != "\t"), row[0]) for row in rows
        ) > len(rows)
        # Spaces are common inside fields, so a bad line or a title must not tip the choice to them.
        intact = delimiter != SPACES or not any(re.search("^[,;|]|[,;|]$", row[0] + row[1][:1]) for row in rows[1:])
        share = len(rows) if delimiter in "\t " or 2 * len(rows) < len(splits[delimiter]) else len(splits[delimiter])
        return named, first, share * intact, len(set(map(len, rows))) <= 2, sum(are_numbers(row[:2]) for row in rows)

    best = max(_DELIMITERS, key=merit)
    for other in ",|":
        rival = other != best and best in ";|" and merit(other) == merit(best) and merit(best)[2]
        if rival and all(other in "".join(row[:2]) for row in splits[best]):
            remedy = (
                f"pass --delimiter '{best}' or --delimiter '{other}'"
                if dialect.role == "links"
                else "save it with tabs"
            )
            raise dialect.error(f"its fields could be separated by {best!r} or by {other!r}; {remedy}")
    return best if merit(best)[2] else "\t"


def _has_header_of_ids(rows: list[list[str]]) -> bool:
    """Of several columns, and perhaps below a title."""
    return any(len(row) > 1 and names_ids(row, "ids") for row in rows[:MAX_TITLE_LINES])


def _sniff_matrix_market(banner: _Line, content: list[_Line], dialect: Dialect) -> None:
    words, size = banner.text.lower().split(), content[0].text.split()
    if "coordinate" not in words or len(size) != 3 or not are_numbers(size):
        raise dialect.error("only MatrixMarket's coordinate form is read; save the matrix as a sparse one")
    if size[0] != size[1] and not dialect.bipartite:
        raise dialect.error(f"the matrix is not square, so its rows and columns differ; {TWO_KINDS_REMEDY}")
    dialect.delimiter, dialect.comment, dialect.named = SPACES, "%", True
    dialect.both_ways = "general" not in words
    dialect.preamble_lines = content[0].index + 1
    dialect.width = 2 if "pattern" in words else 3
    settle_columns(dialect, [], [line.text.split() for line in content[1:]], ["weight"])


def _sniff_delimited(head: bytes, lines: list[_Line], content: list[_Line], dialect: Dialect) -> None:
    _settle_punctuation(content, dialect)
    assert dialect.delimiter
    if dialect.quotes and (dialect.multiline or _quotes_span_lines(content, dialect.delimiter)):
        dialect.multiline = True
        wanted = {line.index for line in content}
        content = [line for line in _lines(head, dialect) if line.index in wanted] or content
    for line, fields in zip(content, _split(content, dialect, dialect.delimiter)):
        line.fields = [field.strip(dialect.wrapping) for field in fields]
    above = [line for line in lines if line.index < content[0].index]
    implied = [] if dialect.role == "attributes" else _follow_comments(above, dialect)
    start, names = find_header([line.fields for line in content], dialect)
    if not (body := content[start:]):
        raise EmptyFile
    dialect.preamble_lines = content[start - 1].index + 1 if names else body[0].index
    rows = [line.fields for line in body]
    if dialect.format == "adjlist":  # networkx opens these with a comment that has the shape of a row
        dialect.positions, dialect.header_names, dialect.named = {"source": 0, "target": 1}, names, True
        look_at_ids(dialect, *map(list, zip(*((row[0], field) for row in rows for field in row[1:] or [""]))))
        if len(names) > 1:
            dialect.positions, directed, _ = in_order(names, 0, 1)
            dialect.declares_direction |= directed
        return
    dialect.format = "edges"
    widths = Counter(map(len, rows))
    usual = max(widths) if implied else max(widths, key=lambda width: (width > 1, widths[width]))
    dialect.width = max(len(names) or usual, len(dialect.id_columns))
    if not names and len(dialect.header_names) == dialect.width:  # in a folder, often only the first part has one
        names, dialect.inherits_header = dialect.header_names, True
    if not names and not dialect.columns and not implied and above:  # a header may hide in the last comment
        fields = _split([_Line(0, above[-1].text.lstrip(" #%"))], dialect, dialect.delimiter)[0]
        if len(fields) == dialect.width and names_ids(fields, dialect.role):
            names, above, dialect.doubtful_first_row = fields, above[:-1], []
    if not names:
        numeric = all(are_numbers(row[:2]) for row in rows)
        _refuse_doubtful_comments(
            [each for each in above if not numeric or are_numbers(each.text.split()[1:2])], dialect
        )
    ragged = len(widths.keys() - {1}) > 1 and len({row[0] for row in rows}) == len(rows)
    if ragged and not (names or dialect.columns or implied or dialect.attributes or dialect.role == "ids"):
        refuse_printed_objects(dialect, {field for row in rows for field in row})
        wide = next(line for line in body if len(line.fields) > 2)
        raise dialect.error(
            f"{wide.text[:120]!r} could be a node with several neighbours, or one link with extra columns; "
            f"{dialect.how_to_read_lists()}, or {dialect.how_to_name(dialect.id_columns)}",
            wide.index + 1,
        )
    dialect.escaped = dialect.delimiter == "," and names[:2] == ["source", "target"]
    settle_columns(dialect, names, rows, implied)


def _settle_punctuation(content: list[_Line], dialect: Dialect) -> None:
    texts = [line.text.strip() for line in content]
    free = not dialect.delimiter and dialect.role not in ("ids", "attributes")
    if free and re.fullmatch(r"\S+\s+\S+\s+\{(|\s*['\"].*)\}", texts[0]):
        dialect.delimiter, dialect.attributes, dialect.named = SPACES, True, True
        dialect.wanted = dialect.wanted + ["label"] * bool(
            re.search(r"""['"](sign|label)['"]: *(-?[01]|True|False)[,}]""", texts[0])
        )
    elif free and all(map(_WRAPPED_LIST.fullmatch, texts)):
        dialect.format, dialect.wrapping = "adjlist", ":,[]() "
        dialect.delimiter = "," if re.match(r"\(?\d+,", texts[0]) else SPACES
    elif free and all(map(_TUPLE.fullmatch, texts)) and not any("\t" in text for text in texts):
        dialect.delimiter, dialect.wrapping = ",", "()' "
    else:
        dialect.delimiter = _pick_delimiter(content, dialect)


def _follow_comments(comments: list[_Line], dialect: Dialect) -> list[str]:
    """What KONECT and SNAP declare above the links. Returns the columns that follow the ids."""
    if konect := comments and re.match(r"%\s*(sym|asym|bip)\s+(\w+)", comments[0].text):
        if konect[1] == "bip" and not dialect.bipartite:
            raise dialect.error(f"this KONECT graph has two kinds of node; {TWO_KINDS_REMEDY}")
        dialect.comment, dialect.named = "%", True
        dialect.both_ways, dialect.declares_direction = konect[1] == "sym", konect[1] == "asym"
        dialect.has_removals = konect[2] == "dynamic"
        return ["weight", "time"]
    for line in comments:
        if snap := re.match(r"(?i)#\s*(un)?directed\s+(\S+\s+)?(graph|network)\b", line.text):
            dialect.both_ways, dialect.declares_direction = bool(snap[1]), not snap[1]
    return []


def _quotes_span_lines(content: list[_Line], delimiter: str) -> bool:
    """Whether a quoted field opens on one line and closes on a later one."""
    gap = re.escape(delimiter)
    text = "\n".join(line.text for line in content)
    fields = re.findall(rf'(?:^|(?<=[\n{gap}]))"(?:[^"]|"")*+"(?=[\n{gap}]|$)', text)
    return any("\n" in field for field in fields)


def _refuse_doubtful_comments(comments: list[_Line], dialect: Dialect) -> None:
    if dialect.comment is None and comments:
        doubtful = could_be_rows(pa.array([line.text.strip() for line in comments]), dialect)
        if doubtful.any():
            line = comments[int(doubtful.argmax())]
            raise dialect.error(
                f"{line.text[:120]!r} could be a comment or could begin with an id; "
                f"pass --comment '{line.text.strip()[0]}' or --comment none",
                line.index + 1,
            )
