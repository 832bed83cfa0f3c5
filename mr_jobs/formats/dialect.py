"""How a file is to be read: what the user said, what the head of the file showed, and the limits."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from mrlink.mr_jobs.core.errors import InputError

MAX_ID_BYTES = 4096
MAX_LINE_BYTES = 16 << 20
MIN_WEIGHT, MAX_WEIGHT = 1e-150, 1e150  # a float then holds their sums and their ratios
MAX_NODES = 2_000_000_000  # a node number takes 31 bits
HEAD_BYTES, HEAD_ROWS = 1 << 17, 1000  # what settles a layout

FORMATS = ("edges", "adjlist", "mtx", "pajek", "parquet", "jsonl")
LIBRARY_FORMATS = ("GraphML", "GEXF", "GML")  # networkx reads these
OUTPUT_FORMATS = ("tsv", "csv", "jsonl", "parquet", "tsv.gz", "csv.gz", "jsonl.gz")
COLUMNS = ("source", "target", "weight", "time", "label")
OWN_NEGATIVE = ("negative_source", "negative_target")  # beside a test link
ONE_WAY = "dismissed"
SPACES = " "  # as a delimiter: any run of spaces and tabs
HIVE = "\x01"

ITEM_MARK, ATTRIBUTE_MARK = "\0", "\x1f"  # no id may hold these; see marks.py
TWO_KINDS_REMEDY = "if they are users and items, pass --bipartite"

_DELIMITER_NAMES = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "pipe", SPACES: "space", HIVE: "Ctrl-A"}
_FORMAT_NAMES = {
    "graph": "a graph",
    "adjlist": "adjacency list",
    "mtx": "MatrixMarket",
    "jsonl": "JSON Lines",
    "tweets": "tweets",
}


@dataclasses.dataclass
class Dialect:
    name: str  # as the user knows the file
    role: str = "links"  # links, reposts, attributes, test, negatives, exclude, pairs, predictions or ids
    tag: str = ""  # tells apart the files of one role: their option, or the name of a method
    wanted: list[str] = dataclasses.field(default_factory=list)  # weight and time, to be read if the file has them
    needed: list[str] = dataclasses.field(default_factory=list)  # those of them that it must have
    positive_weights: bool = False
    bipartite: bool = False
    items: list[str] = dataclasses.field(default_factory=list)  # the columns of ids that then hold items
    own_columns: list[str] = dataclasses.field(default_factory=list)  # the names under which we write scores
    outright: bool = True  # false for a file that a folder or a pattern brought along
    folder: str = ""  # what the user named to bring it along
    like: str = ""  # for a part that is read just as an earlier file is, that file's name

    # The user's options. Looking at the file settles those that are None.
    format: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    columns: list[str] | None = None
    comment: str | None = None
    quotes: bool = True
    multiline: bool = False
    encoding: str = "utf-8"
    date_order: str | None = None
    tweet_ids: str = "id"
    skip_bad_lines: bool = False

    # The layout that the head showed.
    codec: str | None = None
    member: str = ""  # the file inside a zip
    splittable: bool = False
    preamble_lines: int = 0
    preamble_bytes: int = 0
    header_names: list[str] = dataclasses.field(default_factory=list)
    inherits_header: bool = False  # from another part in its folder
    width: int = 2
    attributes: bool = False  # the third field is a networkx dict
    wrapping: str = ""  # characters around ids that are not part of them, as in ('a', 'b') or "a: b c"
    escaped: bool = False  # our own CSV, with formulas disarmed
    trusted: bool = False  # we wrote it, so its values mean what they say

    # What its fields hold.
    positions: dict[str, int] = dataclasses.field(default_factory=dict)  # of COLUMNS, "type" and each of the flags
    lists: dict[str, str] = dataclasses.field(
        default_factory=dict
    )  # the id column that holds lists, and their separator
    flags: dict[str, bool] = dataclasses.field(
        default_factory=dict
    )  # unexplained columns of yes and no: the first value
    blank_says_no: list[str] = dataclasses.field(default_factory=list)  # the flags that are true or empty
    integer_type: str | None = None  # that its ids had before we stored them as text
    numbered: bool = False  # its ids are whole numbers
    has_removals: bool = False  # a no undoes an earlier link
    both_ways: bool = False
    declares_direction: bool = False

    # What the whole graph will have to confirm.
    named: bool = False  # its names, its format or the user say which columns are the ends of links
    sample: list[list[str]] = dataclasses.field(default_factory=list)  # the ids of the first rows, unless it is named
    likely_columns: list[str] = dataclasses.field(default_factory=list)  # what to try if they are not
    next_could_be_ids: bool = False  # the column after the two that are read
    first_counts_rows: bool = False  # as in parts that each number their rows from 0
    doubtful_first_row: list[str] = dataclasses.field(default_factory=list)  # a header, or a link?

    @property
    def id_columns(self) -> tuple[str, ...]:
        if self.role in ("ids", "attributes"):
            return ("source",)
        return ("source", "target", *OWN_NEGATIVE) if OWN_NEGATIVE[0] in self.positions else ("source", "target")

    @property
    def hides(self) -> bool:
        """Whether it lists nodes that must not be shown. An id that is misread there would be shown, unnoticed."""
        return self.role == "ids" and bool(self.tag)

    @property
    def has_own_header(self) -> bool:
        return bool(self.header_names) and not self.inherits_header

    @property
    def group(self) -> str:
        """The same for all files that are read, and judged, as one."""
        return f"{self.role} {self.tag} {self.like or self.name}"

    def but(self, **changes: Any) -> "Dialect":
        """A changed copy. dataclasses.replace takes ten times as long, which thousands of parts would feel."""
        changed = object.__new__(Dialect)
        changed.__dict__ = self.__dict__ | changes
        return changed

    def error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name}{f', line {line}' if line else ''}: {problem}")

    def listing(self, **changes: int | None) -> list[str]:
        """The value of --columns for this reading, with some columns moved, added or left out."""
        kept = {name: at for name, at in self.positions.items() if name in COLUMNS and name not in changes}
        names = {at: name for name, at in (kept | changes).items() if at is not None}
        return [names.get(at, "-") for at in range(max(names) + 1)]

    def how_to_name(self, columns: Sequence[str]) -> str:
        """The remedy that gives this file these columns. Only links and reposts have an option for it."""
        if self.role in ("links", "reposts"):
            return f"pass {'--repost-columns' if self.role == 'reposts' else '--columns'} {','.join(columns)}"
        if self.format != "edges":
            return f"keep only those columns, and name them {', '.join(name for name in columns if name != '-')}"
        how = "replace its header with" if self.has_own_header else "begin it with"
        return f"{how} the line {self.header_line(columns)!r}"

    def header_line(self, columns: Sequence[str]) -> str:
        return (self.delimiter or SPACES).join([*columns, *["-"] * (self.width - len(columns))])

    def how_to_read_lists(self) -> str:
        return "pass --input-format adjlist" if self.role == "links" else "give it the ending .adjlist"

    def describe(self) -> str:
        parts = [_FORMAT_NAMES.get(self.format or "", str(self.format).capitalize())]
        if self.format == "edges":
            parts = [f"{_DELIMITER_NAMES.get(self.delimiter or '', repr(self.delimiter))}-separated"]
            parts += [] if self.header_names else ["no header"]
        if self.role == "attributes":
            return ", ".join(
                [*parts, f"attributes under {len(self.positions) - 1} of its columns"][: 1 + bool(self.positions)]
            )
        read = {column: at for column, at in self.positions.items() if column not in self.flags}
        if self.header_names:
            parts += [f"{column} = {self.header_names[at]!r}" for column, at in read.items()]
        parts += [f"a list of {column}s in each row" for column in self.lists]
        if self.format == "edges" and (above := self.preamble_lines - bool(self.header_names)) > 0:
            parts.append(f"{above} line{'s' * (above > 1)} of title or comments")
        if self.format == "edges" and not self.attributes and (spare := self.width - len(read)) > 0:
            parts.append(f"{spare} column{'s' * (spare > 1)} unused")
        return ", ".join(parts + (["links hold both ways"] if self.both_ways else []))
