"""The parts of one table, such as Spark writes by the thousand. Only the first gets a full look."""

import json
import re

from mrlink.mr_jobs.formats.delimited import COMMENT_MARKS
from mrlink.mr_jobs.formats.dialect import SPACES, Dialect
from mrlink.mr_jobs.formats.names import names_ids

_LINE = re.compile(rb"[^\r\n]*")


def _line_at(head: bytes, start: int) -> bytes:
    return next(_LINE.finditer(head, start))[0]


def family_of(name: str) -> str:
    """The same for names that differ only in their numbers."""
    return re.sub(r"[0-9a-f]*\d[0-9a-f]*", "0", name)


class FirstPart:
    def __init__(self, dialect: Dialect, head: bytes) -> None:
        self.dialect, self.preamble = dialect, head[: dialect.preamble_bytes]
        self._opening = self.preamble if dialect.has_own_header else self.preamble + _line_at(head, len(self.preamble))
        self._delimiter = None if dialect.delimiter in (SPACES, None) else dialect.delimiter

    def skipped_bytes(self, head: bytes) -> int | None:
        """Where the rows begin in another file with this head, or None if it is not plainly one more part."""
        if self.dialect.format == "parquet":
            return 0 if not head or head.startswith(b"PAR1") else None
        if self.dialect.format not in ("edges", "adjlist", "jsonl", "tweets"):
            return None
        start = len(self.preamble) if head.startswith(self.preamble) else 0
        if self.dialect.role == "attributes" and not start:  # it has another header
            return None
        return start if self._is_a_row(_line_at(head, start).decode(errors="replace")) else None

    def _is_a_row(self, line: str) -> bool:
        dialect = self.dialect
        if dialect.format in ("jsonl", "tweets"):
            return line.startswith("{") and (dialect.format == "tweets" or _keys(line) == set(dialect.header_names))
        if not line or line[0] in COMMENT_MARKS + "\ufeff":
            return False
        fields = [field.strip(f'" {dialect.wrapping}') for field in line.split(self._delimiter)]
        loose = dialect.format == "adjlist" or dialect.lists or dialect.attributes
        if not loose and len(fields) != dialect.width:
            return False
        if dialect.numbered:
            ends = [
                at for end, at in dialect.positions.items() if end in dialect.id_columns and end not in dialect.lists
            ]
            return all(at >= len(fields) or fields[at].isdecimal() for at in ends)
        return not names_ids(fields, dialect.role)

    def dialect_of(self, name: str, head: bytes, codec: str | None, skipped_bytes: int) -> Dialect:
        part = self.dialect.but(name=name, like=self.dialect.name)
        part.splittable &= not codec
        if not skipped_bytes:
            part.preamble_lines = part.preamble_bytes = 0
        if not head.startswith(self._opening):
            part.doubtful_first_row = []
        return part


def _keys(line: str) -> set[str]:
    try:
        return set(json.loads(line))
    except (ValueError, RecursionError):
        return set()
