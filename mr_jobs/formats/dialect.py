"""How a file is to be read: what the user said, what the head of the file showed, and the limits."""

import dataclasses
import re
from collections.abc import Sequence

from mrlink.mr_jobs.runtime.errors import InputError
from mrlink.mr_jobs.scoring.methods import SCORES

MAX_ID_BYTES = 4096
MAX_LINE_BYTES = 16 << 20
MIN_WEIGHT, MAX_WEIGHT = 1e-150, 1e150  # a float then holds their sums and their ratios
MAX_NODES = 2_000_000_000  # a node number takes 31 bits

FORMATS = ("edges", "adjlist", "mtx", "pajek", "parquet", "jsonl")
OUTPUT_FORMATS = ("tsv", "csv", "jsonl", "parquet", "tsv.gz", "csv.gz", "jsonl.gz")
COLUMNS = ("source", "target", "weight", "time")
SPACES = " "  # as a delimiter: any run of spaces and tabs


@dataclasses.dataclass
class Dialect:
    name: str  # as the user knows the file
    role: str = "links"  # links, reposts, test, negatives, exclude, pairs or ids
    wanted: list[str] = dataclasses.field(default_factory=list)  # weight and time, to be read if the file has them
    needed: list[str] = dataclasses.field(default_factory=list)  # those of them that it must have
    positive_weights: bool = False
    outright: bool = True  # false for a file that a folder or a pattern brought along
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
    # What the head showed.
    positions: dict[str, int] = dataclasses.field(default_factory=dict)
    header_names: list[str] = dataclasses.field(default_factory=list)
    width: int = 2
    preamble_lines: int = 0
    preamble_bytes: int = 0
    attributes: bool = False  # the third field is a networkx dict
    colons: bool = False  # an adjacency list written as "a: b c"
    escaped: bool = False  # our own CSV, with formulas disarmed
    both_ways: bool = False
    declares_direction: bool = False
    splittable: bool = False
    doubtful_first_row: list[str] = dataclasses.field(default_factory=list)  # the whole graph will tell

    @property
    def id_columns(self) -> tuple[str, ...]:
        return ("source",) if self.role == "ids" else ("source", "target")

    @property
    def columns_option(self) -> str:
        return "--repost-columns" if self.role == "reposts" else "--columns"

    def error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name}{f', line {line}' if line else ''}: {problem}")

    def check_first_row(self, ids_elsewhere: list[str]) -> None:
        """Given which of its fields are ids elsewhere. A header's names are not, and a link's ids nearly always are."""
        fields, line = self.doubtful_first_row, self.preamble_lines + (not self.header_names)
        if self.role == "links":
            remedy = "pass --header or --no-header"
        else:
            remedy = "begin the file with the names source and target, in place of any header that it has"
        if self.header_names and ids_elsewhere:
            raise self.error(f"it looks like a header, but {ids_elsewhere[0]!r} is also an id; {remedy}", line)
        if not self.header_names and not ids_elsewhere and self.role != "exclude":  # there it would do no harm
            doubt = f"neither {fields[0]!r} nor {fields[1]!r} appears again, so they could be a header or a pair of ids"
            raise self.error(f"{doubt}; {remedy}", line)

    def describe(self) -> str:
        if self.format != "edges":
            names = {"adjlist": "adjacency list", "mtx": "MatrixMarket", "jsonl": "JSON Lines", "tweets": "tweets"}
            parts = [names.get(self.format or "", str(self.format).capitalize())]
        else:
            names = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "pipe", SPACES: "space"}
            parts = [f"{names.get(self.delimiter or '', repr(self.delimiter))}-separated"]
            parts += [] if self.header_names else ["no header"]
        if self.header_names:
            parts += [f"{column} = {self.header_names[at]!r}" for column, at in self.positions.items()]
        if self.format == "edges" and (above := self.preamble_lines - bool(self.header_names)):
            parts.append(f"{above} line{'s' * (above > 1)} of title or comments")
        if self.format == "edges" and not self.attributes and (spare := self.width - len(self.positions)) > 0:
            parts.append(f"{spare} column{'s' * (spare > 1)} unused")
        return ", ".join(parts + (["links hold both ways"] if self.both_ways else []))


# Names as they read in lower case, without punctuation, and without endings such as "id".
_DIRECTED_PAIRS = {
    ("follower", "followee"), ("follower", "followed"), ("follower", "following"), ("follower", "leader"),
    ("follower", "user"), ("user", "followee"), ("user", "followed"), ("user", "following"), ("user", "follows"),
}  # fmt: skip
_PAIRS = _DIRECTED_PAIRS | {
    ("source", "target"), ("source", "destination"), ("source", "dest"), ("source", "sink"), ("from", "to"),
    ("src", "dst"), ("src", "dest"), ("src", "tgt"), ("src", "trg"), ("src", "target"), ("start", "end"),
    ("origin", "destination"), ("sender", "receiver"), ("sender", "recipient"), ("user", "friend"),
    ("id1", "id2"), ("node1", "node2"), ("user1", "user2"), ("nodea", "nodeb"), ("usera", "userb"),
    ("reposter", "author"), ("retweeter", "author"), ("user", "author"), ("reposter", "reposted"),
    ("retweeter", "retweeted"), ("user", "retweeted"), ("user", "reposted"),
}  # fmt: skip
_ORDERED_PAIRS = sorted(
    _PAIRS, key=lambda pair: (pair != ("source", "target"), "user" in pair, pair == ("start", "end"), pair)
)
_ID_LIST_NAMES = {"id", "ids", "source", "sources", "target", "targets", "user", "node", "account", "handle"}
_KEY_NAME = re.compile(r"(?i:(^|[\W_])(u?u?id|key|pk|index|idx|row|no|nr|number|#))$|[a-z]I[dD]$")
_VALUE_NAMES = {
    "weight": {"weight", "weights", "count", "counts", "n", "w", "strength", "reposts", "retweets"},
    "time": {"time", "timestamp", "ts", "date", "datetime", "created", "createdat", "followedat", "unixtime", "epoch"},
}


def _plain(name: str) -> str:
    word = re.sub(r"[\W_]+", "", name.lower())
    return re.sub(r"(?<=..)(node|user|account|vertex|screen)?(id|name|handle)?$", "", word, count=1)


def positions_by_name(names: Sequence[str], role: str) -> tuple[dict[str, int], bool]:
    """The columns that a header names, and whether it declares a direction. Ids may be missing."""
    plain = [_plain(name) for name in names]
    found = {}
    for column, known in _VALUE_NAMES.items():
        if matches := [at for at, name in enumerate(plain) if name in known]:
            found[column] = matches[0]
    if role == "ids":
        matches = [at for at, name in enumerate(plain) if name in _ID_LIST_NAMES]
        return {"source": matches[0]} if matches else {}, False
    for source, target in _ORDERED_PAIRS:
        if source in plain and target in plain:
            ends = {"source": plain.index(source), "target": plain.index(target)}
            return ends | found, (source, target) in _DIRECTED_PAIRS
    return found, False


def _first_free_columns(dialect: Dialect, names: Sequence[str], taken: set[int]) -> dict[str, int]:
    """Under unknown names the ids come first, unless the names suggest that a key of the rows does."""
    index = names[0] in ("", "Unnamed: 0")  # as pandas and R write it
    free = [at for at in range(index, len(names)) if at not in taken]
    keys = [bool(_KEY_NAME.search(names[at])) for at in free[:3]]
    if dialect.role != "ids" and len(keys) == 3 and (keys[0] != keys[1] or all(keys)):
        raise dialect.error(
            f"any two of {', '.join(repr(names[at]) for at in free[:3])} could be the ends of a link; "
            f"name the columns in order, as in {dialect.columns_option} -,source,target"
        )
    return dict(zip(dialect.id_columns, free))


def are_own_results(names: Sequence[str]) -> bool:
    """Whether these are the columns that predict or score writes."""
    methods = [name.partition(":")[0] in (*SCORES, "combine", "borda") for name in names[2:]]
    ranked = list(names[2:5]) == ["method", "rank", "score"]
    return list(names[:2]) == ["source", "target"] and (ranked or (bool(methods) and all(methods)))


def settle_columns(dialect: Dialect, names: Sequence[str], implied: Sequence[str] = ()) -> None:
    """Fix which field holds what: from the user's list, the header's names, or the format's own order."""
    if not dialect.outright and dialect.role in ("links", "reposts", "test") and are_own_results(names):
        raise dialect.error(
            "it holds mrlink's own suggestions or scores, which are not links; move it out of the folder, "
            "or name it outright to read it all the same"
        )
    positions, dialect.declares_direction = positions_by_name(names, dialect.role)
    dialect.header_names = list(names)
    listed = dialect.columns or ([] if names else [*dialect.id_columns, *implied][: max(dialect.width, 2)])
    if listed:
        positions = {column: at for at, column in enumerate(listed) if column != "-"}
    elif "source" not in positions:
        positions |= _first_free_columns(dialect, names, taken=set(positions.values()))
    read = [*dialect.id_columns, *dialect.wanted]
    dialect.positions = {column: positions[column] for column in read if column in positions}
    if listed and max(dialect.positions.values(), default=0) >= max(dialect.width, 2):
        raise dialect.error(f"it has {dialect.width} columns, too few for {dialect.columns_option} {','.join(listed)}")
    unexplained = not dialect.columns and dialect.width > len(positions) and not dialect.attributes
    for column in [*dialect.id_columns, *dialect.needed]:
        # With no column that could be a weight, each line weighs 1. Attributes are looked at line by line.
        excused = not unexplained if column == "weight" else column == "time" and dialect.attributes
        if column not in positions and not excused:
            raise dialect.error(
                f"no column is known to hold the {column}; name the columns in order, as in "
                f"{dialect.columns_option} source,target{f',{column}' * (column in _VALUE_NAMES)}"
            )
    if dialect.role == "reposts" and unexplained and not names:
        raise dialect.error(
            "without a header, its third column could be a count or a time; "
            "say which with --repost-columns source,target,weight or source,target,time"
        )
