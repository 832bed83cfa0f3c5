"""Every option, once: its default, its help, the commands that take it, and its checks."""

import codecs
import dataclasses
import difflib
import math
import numbers
import os
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import TYPE_CHECKING, Any

from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.formats.dialect import COLUMNS, FORMATS, OUTPUT_FORMATS, SPACES
from mrlink.mr_jobs.graph.schema import VIA, Via
from mrlink.mr_jobs.scores.settings import DEFAULT_SCORES, Scoring

if TYPE_CHECKING:
    from mrlink.mr_jobs.scores.score import Score

ALL_SCORES = "<scores>"  # in a help text; the command fills in their names

_RUNS = "predict score split evaluate train"
_ALL = f"{_RUNS} prepare"
_ON_CLUSTERS = f"{_ALL} check"
_WRITING = f"{_ON_CLUSTERS} pack"
_GRAPH = "predict score evaluate train prepare"
_SCORING = "predict score evaluate"
_RULED = "predict evaluate"
_MAX_ITERATIONS = 1000
_MAX_RANK = 512
MAX_PANELS = 256

_POSITIVE = (lambda value: value > 0, "above 0")
_SHARE = (lambda value: 0 < value < 1, "between 0 and 1")
_ANY = (lambda value: True, "")


class FileName(str):
    """Text from the command line that names a file, where a Python caller's list of strings would hold ids."""

    def __fspath__(self) -> str:
        return str(self)


def _files(group: str, commands: str, text: str, action: str = "append", **parser: Any) -> Any:
    """An option that takes files, which add up, or in Python a table."""
    return _option(group, commands, text, None, FileName, action=action, metavar="FILE", **parser)


def _option(
    group: str, commands: str, text: str, default: Any = None, kind: type = str,
    must: tuple[Callable[[Any], bool], str] = _ANY, **parser: Any,
) -> Any:  # fmt: skip
    kind = bool if default is False else kind
    metadata = {
        "group": group,
        "commands": commands.split(),
        "help": text,
        "kind": kind,
        "must": must,
        "parser": parser,
    }
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass
class Options:
    command: str

    # fmt: off
    output: Any = _option("output", _WRITING, "a file, a folder or a cluster URI; for evaluate, its table as .csv, .md, .tex or .json", short="-o", metavar="PATH")
    format: str | None = _option("output", "predict score", "by default, from the extension of -o", choices=OUTPUT_FORMATS)
    report: Any = _option("output", "evaluate", "write an HTML page with plots", metavar="FILE.html")
    plots: Any = _option("output", "evaluate", "write each plot as SVG and as PDF into this new folder", metavar="DIR")
    examples: Any = _option("output", "train", "write the rows that it trains on: source, target, label and features", metavar="FILE")
    summary: Any = _option("output", _WRITING, "write the run's counts, times and figures, for machines", metavar="FILE.json")
    quiet: bool = _option("output", _WRITING, "no progress and no summary", False, short="-q")

    score: Any = _option("scores", _SCORING, f"any of {ALL_SCORES} (default: {','.join(DEFAULT_SCORES)}; with --attributes also attr, and with --bipartite only the first; evaluate compares most of them)", action="append", metavar="NAME,...")
    top_k: int = _option("scores", "predict evaluate", "suggestions for each node", Scoring.top_k, int, _POSITIVE, metavar="K")
    combine: Any = _option("scores", _SCORING, "a sum of standardized scores", action="append", metavar="ra=0.5,rtp=0.5")
    borda: Any = _option("scores", _SCORING, "a sum of ranks", action="append", metavar="ra=0.5,rtp=0.5")
    alpha: float = _option("scores", _SCORING, "ppr: the chance of moving on", Scoring.alpha, float, (lambda value: 0 < value <= 1, "above 0 and at most 1"))
    beta: float = _option("scores", _SCORING, "katz: the weight of each step", Scoring.beta, float, _POSITIVE)
    iterations: int = _option("scores", _SCORING, "steps of ppr, katz and propflow", Scoring.iterations, int, (lambda value: 0 < value <= _MAX_ITERATIONS, f"from 1 to {_MAX_ITERATIONS}"), metavar="N")
    rank: int = _option("scores", _SCORING, "spectral: the number of vectors", Scoring.rank, int, (lambda value: 0 < value <= _MAX_RANK, f"from 1 to {_MAX_RANK}"), metavar="N")
    via: Via = _option("scores", _SCORING, "the shared neighbours on a directed graph; with --bipartite, followees lists similar users and followers similar items", Scoring.via, choices=tuple(VIA))
    model: Any = _option("scores", _SCORING, "a ranker saved by `mrlink train`", metavar="FILE")
    predictions: Any = _option("scores", "evaluate", "judge your own method too, from rows of source, target and score", action="append", metavar="NAME=FILE")
    seed: int = _option("scores", _RUNS, "for hiding links, sampling and training", 1, int, (lambda value: 0 <= value < 2**31, "from 0 to 2147483647"), metavar="N")

    directed: bool | None = _option("graph", _ALL, "a line `u v` means that u follows v", None, bool)
    undirected: bool = _option("graph", _ALL, "links hold both ways, whatever the input declares", False)
    bipartite: bool = _option("graph", _ALL, "a line `u v` means that user u has item v; their ids are separate", False)
    weighted: bool = _option("graph", _ALL, "follow the links' weights; repeats add up", False)
    max_degree: int | None = _option("graph", _GRAPH, "first remove the nodes with more neighbours", None, int, _POSITIVE, metavar="N")
    remove: Any = _files("graph", _GRAPH, "first delete these ids, with all their links and reposts")
    reposts: Any = _files("graph", _GRAPH, "who reposted whom, for rtp and rtv", nargs="+", action="extend")
    attributes: Any = _files("graph", _GRAPH, "tables with a header: an id, and then what is known about it; for attr and learned", nargs="+", action="extend")
    since: Any = _option("graph", _GRAPH, "only reposts from this time on", metavar="TIME")
    until: Any = _option("graph", _GRAPH, "only reposts before this time", metavar="TIME")

    sources: Any = _files("suggestions", _RULED, "only for these ids, one on each line")
    targets: Any = _files("suggestions", _RULED, "only these ids may be suggested")
    exclude: Any = _files("suggestions", _RULED, "pairs never to suggest, in either direction")
    dismissed: Any = _files("suggestions", _RULED, "pairs whose target is never suggested to the source")
    unnamed: Any = _files("suggestions", _RULED, "ids that count in scores, but that no reason names")
    same: str | None = _option("suggestions", _RULED, "only targets that share a value of this attribute with the source", metavar="COLUMN")
    keep_existing: bool = _option("suggestions", "predict evaluate", "existing links are candidates too", False)
    top_n: int | None = _option("suggestions", "predict", "the N best of all pairs", None, int, _POSITIVE, metavar="N")
    threshold: float | None = _option("suggestions", "predict", "all pairs that score at least T", None, float, metavar="T")
    explain: bool = _option("suggestions", "predict", "add a column of reasons", False)
    fill: bool = _option("suggestions", _RULED, "pad short lists with popular accounts", False)

    pairs: Any = _files("pairs", "score", "the pairs to score")
    least_plausible: int | None = _option("pairs", "score", "instead, list the N weakest existing links", None, int, _POSITIVE, metavar="N")

    holdout: float | None = _option("test links", "split evaluate", "hide this share of the links", None, float, _SHARE, metavar="SHARE")
    before: Any = _option("test links", "split evaluate", "hide the links that first appear from this time on", metavar="TIME")
    test: Any = _files("test links", "evaluate", "new links, or a later snapshot")
    negatives: Any = _files("test links", "evaluate", "fixed non-links, for auc and mrr")
    repeats: int = _option("test links", "evaluate", "holdouts to average over", 1, int, _POSITIVE, metavar="N")
    sample: int | None = _option("test links", "evaluate", "score only N random sources", None, int, _POSITIVE, metavar="N")

    columns: Any = _option("reading", _ALL, "what each column holds; - skips one", metavar="source,target,weight,time,label")
    repost_columns: Any = _option("reading", _GRAPH, "the same for --reposts; weight is the count", metavar="NAMES")
    delimiter: str | None = _option("reading", _ALL, "one character, `tab` or `space`", metavar="CHAR")
    header: bool | None = _option("reading", _ALL, "whether the first row names the columns", None, bool, negatable=True)
    comment: str | None = _option("reading", _ALL, "the characters that open a comment line, or `none`", metavar="CHARS")
    encoding: str = _option("reading", _ALL, "of text files", "utf-8", metavar="NAME")
    input_format: str | None = _option("reading", _ALL, "by default, from the name and the first lines", choices=FORMATS)
    no_quotes: bool = _option("reading", _ALL, "quotation marks are part of ids", False)
    multiline: bool = _option("reading", _ALL, "quoted fields may span lines", False)
    date_order: str | None = _option("reading", _ALL, "for dates such as 01/02/2024", choices=("dmy", "mdy"))
    tweet_ids: str = _option("reading", _GRAPH, "know tweets' authors by number or by handle", "id", choices=("id", "name"))
    skip_bad_lines: bool = _option("reading", _ALL, "count malformed lines instead of stopping", False)

    runner: str = _option("running", _ON_CLUSTERS, "where the jobs run", "inline", short="-r", choices=("inline", "local", "hadoop", "emr"))
    conf_path: Any = _option("running", _ON_CLUSTERS, "runner settings; by default ./mrjob.conf, else where mrjob looks", short="-c", metavar="FILE")
    cluster_id: str | None = _option("running", _ON_CLUSTERS, "an EMR cluster of your own, which is left running", metavar="ID")
    work_dir: Any = _option("running", _ON_CLUSTERS, "keep the prepared graph here, for later runs", metavar="DIR")
    resume: bool = _option("running", _ALL, "continue after the last job that finished in --work-dir", False)
    plan: bool = _option("running", "predict", "prepare the graph, print the chain, and stop", False)
    no_merge_steps: bool = _option("running", "predict evaluate", "one step for each stage and each multiply, whatever its size", False)
    threads: int | None = _option("running", _ALL, "by default, every core", None, int, _POSITIVE, metavar="N")
    tasks: int | None = _option("running", _ON_CLUSTERS, "in each step; by default, from the size of the work", None, int, _POSITIVE, metavar="N")
    panels: int | None = _option("running", "predict evaluate prepare", "cut the graph into so many; by default, the fewest that fit a task", None, int, (lambda value: 0 < value <= MAX_PANELS, f"from 1 to {MAX_PANELS}"), metavar="N")
    block_rows: int | None = _option("running", _ALL, "sources in a block; by default, from their work", None, int, _POSITIVE, metavar="N")
    # fmt: on

    @classmethod
    def fields_of(cls, command: str) -> list[dataclasses.Field[Any]]:
        return [field for field in dataclasses.fields(cls) if command in field.metadata.get("commands", ())]

    @classmethod
    def file_options(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls) if field.metadata.get("kind") is FileName]

    @classmethod
    def of(cls, command: str, keywords: dict[str, Any]) -> "Options":
        """Checked options. A Python call is quiet unless it asks otherwise."""
        fields = {field.name: field for field in cls.fields_of(command)}
        for name in keywords.keys() - fields.keys():
            close = "".join(f"; did you mean {match}?" for match in difflib.get_close_matches(name, fields, 1))
            raise InputError(f"{command} has no option {name}{close}")
        given: dict[str, Any] = {
            name: _checked(fields[name], value) for name, value in keywords.items() if value is not None
        }
        options = cls(command, **{"quiet": True, **given})
        options._check_together(given)
        options._normalize()
        return options

    def _check_together(self, given: dict[str, Any]) -> None:
        used = {name for name, value in given.items() if value is not False}
        for group in _EXCLUSIVE:
            if len(clash := [flag(name) for name in group if name in used]) > 1:
                raise InputError(f"{' and '.join(clash)} cannot be used together")
        for name, needs in _NEEDS.items():
            if name in used and needs not in used:
                raise InputError(f"{flag(name)} needs {flag(needs)}")
        choices = _ONE_OF.get(self.command, ())
        if choices and not used.intersection(choices):
            raise InputError(f"{self.command} needs {' or '.join(map(flag, choices))}")
        if self.cluster_id and self.runner != "emr":
            raise InputError("--cluster-id needs -r emr")
        if self.repeats > 1 and self.holdout is None:
            raise InputError("--repeats needs --holdout: the other splits are the same every time")

    def _normalize(self) -> None:
        self.directed = True if self.bipartite else False if self.undirected else self.directed
        for name in ("output", "report", "plots", "examples", "summary", "model", "conf_path", "work_dir"):
            if isinstance(path := getattr(self, name), os.PathLike):
                setattr(self, name, os.fspath(path))
        self.score = None if self.score is None else _names(self.score)
        self.predictions = _by_name(self.predictions)
        self.columns, self.repost_columns = (
            _columns("columns", self.columns),
            _columns("repost_columns", self.repost_columns),
        )
        self.delimiter = {"tab": "\t", "\\t": "\t", "space": SPACES}.get(self.delimiter or "", self.delimiter)
        if self.delimiter is not None and not (
            len(self.delimiter) == 1 and self.delimiter.isascii() and self.delimiter not in '"\r\n\0'
        ):
            raise InputError(f"--delimiter must be one ASCII character, `tab` or `space`, not {self.delimiter!r}")
        self.comment = "" if self.comment == "none" else self.comment
        try:
            "".encode(self.encoding), codecs.getincrementaldecoder(self.encoding)
        except LookupError:
            raise InputError(f"--encoding {self.encoding} is unknown; try utf-8, utf-16 or cp1252") from None
        from mrlink.pipelines.choosing import check_methods  # it loads numpy, which --help does without

        check_methods(self)

    @property
    def methods(self) -> list["Score"]:
        """Those that the user listed, or else the defaults, which may depend on what a prepared graph holds."""
        from mrlink.pipelines.choosing import chosen_methods

        return chosen_methods(self)

    @property
    def single_scores(self) -> list["Score"]:
        """The methods, with each combination's parts in its place."""
        return [score for each in self.methods for score in each.parts or [each]]

    @property
    def trains(self) -> bool:
        return self.command == "train" or (any(each.needs_model for each in self.methods) and not self.model)

    def scoring(self, methods: list["Score"] | None = None, **changes: Any) -> Scoring:
        """The settings of a scoring job."""
        methods = self.methods if methods is None else methods
        settings: dict[str, Any] = {
            field.name: getattr(self, field.name, None) for field in dataclasses.fields(Scoring)
        }
        settings["score"] = ",".join(method.name for method in methods if not (method.parts or method.is_given))
        settings["given"] = [method.name for method in methods if method.is_given]
        settings["combinations"] = [method.name for method in methods if method.parts]
        return Scoring(**settings | changes)


_EXCLUSIVE = [
    ("directed", "undirected"),
    ("bipartite", "undirected"),
    ("bipartite", "reposts"),
    ("bipartite", "attributes"),
    ("top_k", "top_n", "threshold"),
    ("fill", "top_n", "threshold"),
    ("holdout", "before", "test"),
    ("pairs", "least_plausible"),
    ("keep_existing", "test"),
    ("keep_existing", "negatives"),
]
_NEEDS = {"resume": "work_dir", "since": "reposts", "until": "reposts", "repost_columns": "reposts"}
_ONE_OF = {
    "score": ("pairs", "least_plausible"),
    "split": ("holdout", "before"),
    "evaluate": ("holdout", "before", "test", "keep_existing"),
    "train": ("output", "examples"),
    "prepare": ("output",),
    "pack": ("output",),
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _is_text(field: dataclasses.Field[Any], value: Any) -> bool:
    """Whether a Python value can stand for what the command line would give as text."""
    parser = field.metadata["parser"]
    if isinstance(value, os.PathLike):
        return parser.get("metavar", "").startswith(("PATH", "FILE", "DIR"))
    if isinstance(value, str) or parser.get("metavar") == "TIME":
        return True
    if isinstance(value, Mapping) and field.name in ("predictions", "summary"):
        return field.name == "predictions" or isinstance(value, dict)
    if field.name in ("combine", "borda"):
        return all(isinstance(each, str | dict) for each in (value if isinstance(value, list | tuple) else [value]))
    listed = field.name in ("score", "columns", "repost_columns", "predictions") and isinstance(value, Collection)
    return listed and all(isinstance(each, str) for each in value)


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    kind, (test, demand) = field.metadata["kind"], field.metadata["must"]
    if (kind is str and not _is_text(field, value)) or (kind is FileName and isinstance(value, numbers.Number)):
        raise InputError(f"{flag(field.name)} must be text, not {value!r}")
    if (choices := field.metadata["parser"].get("choices")) and value not in choices:
        raise InputError(f"{flag(field.name)} must be one of {', '.join(choices)}, not {value!r}")
    if kind is bool and not (isinstance(value, Hashable) and value in (True, False)):
        raise InputError(f"{flag(field.name)} must be True or False, not {value!r}")
    if kind in (int, float):
        number = isinstance(value, numbers.Integral if kind is int else numbers.Real) and math.isfinite(value)
        if not (number and test(value)):
            raise InputError(
                f"{flag(field.name)} must be a {'whole ' * (kind is int)}number {demand}".rstrip() + f", not {value!r}"
            )
    return value if issubclass(kind, str) else kind(value)


def _names(value: Any) -> list[str]:
    text = value if isinstance(value, str) else ",".join([] if value is None else value)
    return [name for name in text.split(",") if name]


def _columns(option: str, value: Any) -> list[str] | None:
    if value is None:
        return None
    names = [name.strip().lower() for name in _names(value)]
    named = [name for name in names if name != "-"]
    if not {"source", "target"} <= set(named) <= set(COLUMNS) or len(set(named)) < len(named):
        raise InputError(
            f"{flag(option)} must list source, target and any of weight, time, label and -, in the file's order"
        )
    return names


def _by_name(predictions: Any) -> Any:
    """From NAME=FILE, as the command line gives it. Files of one name add up."""
    if predictions is None or isinstance(predictions, Mapping):
        return predictions
    files: dict[str, list[str]] = {}
    for text in [predictions] if isinstance(predictions, str) else predictions:
        name, _, path = text.partition("=")
        if not path:
            raise InputError(f"--predictions takes a name and a file, as in mine={text or 'scores.tsv'}")
        files.setdefault(name, []).append(path)
    return files
