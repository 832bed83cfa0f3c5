"""Settle a file's dialect from its name and its first lines. Where those leave a doubt, say which option ends it."""

import codecs
import dataclasses
import re
from collections import Counter
from typing import IO

import pyarrow as pa

from mrlink.mr_jobs.formats.delimited import COMMENT_MARKS, could_be_rows, split_fields, split_lines
from mrlink.mr_jobs.formats.dialect import SPACES, Dialect, settle_columns
from mrlink.mr_jobs.formats.headers import MAX_TITLE_LINES, are_numbers, find_header, names_ids
from mrlink.mr_jobs.formats.json_lines import sniff_json
from mrlink.mr_jobs.formats.rows import Chunk
from mrlink.mr_jobs.formats.streams import decoded, is_utf8, split_compression, whole_lines
from mrlink.mr_jobs.formats.times import settle_date_order
from mrlink.mr_jobs.scoring.methods import SCORES

_HEAD_BYTES = 1 << 17
_HEAD_ROWS = 1000
_MAX_HEAD_BYTES = 32 << 20
_DELIMITERS = ("\t", ";", "|", ",", SPACES)
_OWN_RESULTS = re.compile(rf'source[\t,]target[\t,]"?(method|combine|borda|{"|".join(SCORES)})\b')
_EXTENSIONS = {"parquet": "parquet", "pq": "parquet", "adjlist": "adjlist", "adj": "adjlist"}
_EXTENSIONS |= {"jsonl": "jsonl", "ndjson": "jsonl"}


class EmptyFile(Exception):
    """The file has no rows. Among the parts of a folder that is no fault."""


@dataclasses.dataclass
class _Line:
    index: int
    text: str
    fields: list[str] = dataclasses.field(default_factory=list)


def sniff(file: IO[bytes], dialect: Dialect) -> Dialect:
    dialect = dataclasses.replace(dialect)
    stem, codec = split_compression(dialect.name)
    dialect.format = dialect.format or _EXTENSIONS.get(stem.rpartition(".")[2])
    head = b"" if dialect.format == "parquet" else _read_head(file, dialect)
    if dialect.format == "parquet" or head.startswith(b"PAR1\x15"):
        dialect.format = "parquet"  # its columns are in its footer, which the task reads
        return dialect
    if b"\0" in head or head.startswith((b"\x1f\x8b", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise dialect.error(
            f"this is not {dialect.encoding} text; pass --encoding (such as utf-16), give a compressed file its "
            "extension (.gz, .bz2, .zst), or save a spreadsheet as CSV"
        )
    multiline, dialect.multiline = dialect.multiline, False
    lines = _lines(head, dialect)
    if dialect.comment is None and lines and _OWN_RESULTS.match(lines[0].text):
        dialect.comment = ""  # what we wrote has no comments
    marks = tuple(COMMENT_MARKS if dialect.comment is None else dialect.comment)
    content = [line for line in lines if not line.text.lstrip().startswith(marks)]
    dialect.multiline = multiline
    if not content:
        _refuse_doubtful_comments(lines, dataclasses.replace(dialect, delimiter=_pick_delimiter(lines, dialect)))
        raise EmptyFile
    first = content[0].text.strip()
    if dialect.format == "pajek" or (not dialect.format and re.match(r"(?i)\*(vertices|network)\b", first)):
        dialect.format, dialect.delimiter, dialect.comment = "pajek", SPACES, "%"
        return dialect
    if dialect.format == "jsonl" or (not dialect.format and re.match(r'\{\s*".*":.*\}$', first)):
        sniff_json([line.text for line in content], dialect)
    elif not dialect.format and re.match(r"<\?xml|<graphml|<gexf|graph\s*\[|\[\s*(\{|$)|\{$", first):
        raise dialect.error("GraphML, GEXF, GML and plain JSON are not read; save the graph as an edge list")
    elif dialect.format == "mtx" or lines[0].text.lower().lstrip("%").startswith("matrixmarket"):
        _sniff_matrix_market(lines[0], content, dialect)
    else:
        _sniff_delimited(head, lines, content, dialect)
    dialect.splittable = not (codec or dialect.multiline) and is_utf8(dialect.encoding) and b"\n" in head
    dialect.preamble_bytes = sum(map(len, head.splitlines(keepends=True)[: dialect.preamble_lines]))
    return dialect


def _read_head(file: IO[bytes], dialect: Dialect) -> bytes:
    """The first lines, whole, and enough of them to get past any comments."""
    head = b""
    for piece in decoded(file, dialect, _HEAD_BYTES):
        head += piece
        cut = max(head.rfind(b"\n"), head.rfind(b"\r")) + 1
        enough = cut and len(re.findall(rb"[\r\n][^#%\r\n]", head[:cut])) > 1
        if len(head) >= _HEAD_BYTES and (enough or b"\0" in piece or len(head) > _MAX_HEAD_BYTES):
            return head[:cut] if enough else head
    return head


def _lines(head: bytes, dialect: Dialect) -> list[_Line]:
    data = b"".join(whole_lines([head], dialect))
    rows = split_lines(Chunk(dialect, data, lambda: 0))
    assert rows.lines is not None
    texts = zip(rows.lines.tolist(), rows.columns["text"].to_pylist())
    return [_Line(index, text.rstrip()) for index, text in texts if text.strip(' \t\n,;|"')]


def _split(lines: list[_Line], dialect: Dialect, delimiter: str) -> list[list[str]]:
    texts = [line.text.strip(" " if delimiter == "\t" else " \t").rstrip(delimiter) for line in lines]
    rows = split_fields(pa.array(texts, pa.string()), dataclasses.replace(dialect, delimiter=delimiter)).to_pylist()
    return [[field.strip() for field in row] for row in rows]


def _pick_delimiter(lines: list[_Line], dialect: Dialect) -> str:
    if dialect.delimiter:
        return dialect.delimiter
    splits = {delimiter: _split(lines[:100], dialect, delimiter) for delimiter in _DELIMITERS}
    if dialect.role == "ids":  # one id a line, unless a header or tabs say that there are more columns
        named = [
            d for d in _DELIMITERS[:-1] if splits[d] and len(splits[d][0]) > 1 and names_ids(splits[d][0], dialect)
        ]
        return named[0] if named else "\t"

    def merit(delimiter: str) -> tuple[bool, int, int]:
        rows = [row for row in splits[delimiter] if len(row) > 1]
        named = delimiter != SPACES and any(names_ids(row, dialect) for row in rows[:MAX_TITLE_LINES])
        # Spaces are common inside fields, so a bad line or a title must not tip the choice to them.
        intact = delimiter != SPACES or not any(re.search("^[,;|]|[,;|]$", row[0] + row[1][:1]) for row in rows[1:])
        share = len(rows) if delimiter in "\t " or 2 * len(rows) < len(splits[delimiter]) else len(splits[delimiter])
        return named, share * intact, sum(are_numbers(row[:2]) for row in rows)

    best = max(_DELIMITERS, key=merit)
    for other in ",|":
        rival = other != best and best in ";|" and merit(other) == merit(best) and merit(best)[1]
        if rival and all(other in "".join(row[:2]) for row in splits[best]):
            raise dialect.error(f"its fields could be separated by {best!r} or by {other!r}; pass --delimiter")
    return best


def _sniff_matrix_market(banner: _Line, content: list[_Line], dialect: Dialect) -> None:
    words, size = banner.text.lower().split(), content[0].text.split()
    if "coordinate" not in words or len(size) != 3 or not are_numbers(size):
        raise dialect.error("only MatrixMarket's coordinate form is read; save the matrix as a sparse one")
    if size[0] != size[1]:
        raise dialect.error("the matrix is not square, so rows and columns are different nodes; give them distinct ids")
    dialect.format, dialect.delimiter, dialect.comment = "mtx", SPACES, "%"
    dialect.both_ways = "general" not in words
    dialect.preamble_lines = content[0].index + 1
    dialect.width = 2 if "pattern" in words else 3
    settle_columns(dialect, [], ["weight"])


def _sniff_delimited(head: bytes, lines: list[_Line], content: list[_Line], dialect: Dialect) -> None:
    content = content[:_HEAD_ROWS]
    dialect.attributes = not dialect.delimiter and bool(
        re.fullmatch(r"\s*\S+\s+\S+\s+\{(|\s*['\"].*)\}", content[0].text)
    )
    dialect.delimiter = SPACES if dialect.attributes else _pick_delimiter(content, dialect)
    if dialect.quotes and (dialect.multiline or _quotes_span_lines(content, dialect.delimiter)):
        dialect.multiline = True
        wanted = {line.index for line in content}
        content = [line for line in _lines(head, dialect) if line.index in wanted] or content
    for line, fields in zip(content, _split(content, dialect, dialect.delimiter)):
        line.fields = fields
    konect = re.match(r"%\s*(sym|asym|bip)\s+\w", lines[0].text)
    if konect and konect[1] == "bip":
        raise dialect.error("this KONECT graph is bipartite and numbers both sides from 1; give them distinct ids")
    if dialect.format == "adjlist":
        # networkx opens its adjacency lists with a comment that has the shape of a row.
        dialect.preamble_lines = content[0].index + bool(dialect.header)
        dialect.positions = {"source": 0, "target": 1}
        dialect.colons = all(re.match(r'[^\s"]+:(\s|$)', line.text) for line in content)
        return
    dialect.format = "edges"
    start, names = find_header([line.fields for line in content], dialect)
    body = content[start:]
    if not body:
        raise EmptyFile
    dialect.preamble_lines = content[start - 1].index + 1 if names else body[0].index
    dialect.width = len(names) or max(Counter(len(line.fields) for line in body).most_common(1)[0][0], 1)
    dialect.width = max(dialect.width, len(dialect.id_columns))
    above = [line for line in lines if line.index < content[0].index]
    if not names and len(dialect.header_names) == dialect.width:  # in a folder, often only the first part has one
        names, dialect.doubtful_first_row = dialect.header_names, []
    if not names and not dialect.columns and not konect and above:  # a header may hide in the last comment
        fields = _split([_Line(0, above[-1].text.lstrip(" #%"))], dialect, dialect.delimiter)[0]
        if len(fields) == dialect.width and names_ids(fields, dialect):
            names, above = fields, above[:-1]
    if not names:
        numeric = all(are_numbers(line.fields[:2]) for line in body)
        _refuse_doubtful_comments(
            [line for line in above if not numeric or are_numbers(line.text.split()[1:2])], dialect
        )
        if not (dialect.columns or dialect.attributes or konect or dialect.role == "ids"):
            _refuse_adjacency_list(body, len(content) < _HEAD_ROWS, dialect)
    if konect:
        dialect.comment, dialect.width = "%", max(2, *(len(line.fields) for line in body))
    settle_columns(dialect, names, ["weight", "time"] if konect else [])
    if konect:
        dialect.both_ways, dialect.declares_direction = konect[1] == "sym", konect[1] == "asym"
    if not dialect.columns and dialect.role != "ids":
        _refuse_ids_saved_as_floats(body, dialect)
    dialect.escaped = dialect.delimiter == "," and names[:2] == ["source", "target"]
    if "time" in dialect.positions and not dialect.date_order:
        at = dialect.positions["time"]
        dates = [row[at] for row in _split(lines, dialect, dialect.delimiter) if len(row) > at]
        dialect.date_order = settle_date_order(pa.array(dates, pa.string()))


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


def _refuse_adjacency_list(body: list[_Line], whole_file: bool, dialect: Dialect) -> None:
    """Stop where extra fields could be more neighbours. An adjacency list gives each node one line."""
    rows = [line.fields for line in body]
    wide = [line for line in body if len(line.fields) > 2]
    if not wide or len({row[0] for row in rows}) < len(rows):
        return
    ids = {field for row in rows for field in row[:2]}
    extras = [field for line in wide for field in line.fields[2:]]
    ragged = len({len(row) for row in rows if len(row) > 1}) > 1 or len(rows) - len(wide) > 1
    if are_numbers(list(ids)):
        top = max(float(field) for field in ids)
        alike = all(field.isdecimal() and float(field) <= 2 * top + 2 * len(extras) for field in extras)
    else:
        alike = not any(re.match(r"[-+.]?\d", field) for field in extras if field not in ids)
    known = 2 * sum(field in ids for field in extras) >= len(extras)
    varied = 2 * len(set(extras)) > len(extras) and (not whole_file or len(extras) > len(rows))
    if ragged or (alike and (known or varied) and all(len(set(row)) == len(row) for row in rows)):
        raise dialect.error(
            f"{wide[0].text[:120]!r} could be a node with several neighbours, or one link with extra columns; "
            f"pass --input-format adjlist or {dialect.columns_option} source,target",
            wide[0].index + 1,
        )


def _refuse_ids_saved_as_floats(body: list[_Line], dialect: Dialect) -> None:
    """pandas turns a column of integers with a gap into floats, whose ids then match none in the other column."""
    ends = [dialect.positions[name] for name in dialect.id_columns]
    rows = [line.fields for line in body if len(line.fields) > max(ends)]
    for whole, floats in (ends, ends[::-1]):
        if rows and all(row[whole].isdecimal() and re.fullmatch(r"\d+\.0", row[floats]) for row in rows):
            raise dialect.error(
                "its ids end in .0 in one column and not in the other; save both as integers, "
                f"or name the columns with {dialect.columns_option} to keep such ids apart",
                body[0].index + 1,
            )
