"""From what the user names to files with settled dialects, and from those to the pieces that mappers read."""

import contextlib
import dataclasses
import glob
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator
from typing import Any

from mrlink.mr_jobs.formats.dialect import Dialect
from mrlink.mr_jobs.formats.sniff import EmptyFile, sniff
from mrlink.mr_jobs.runtime.errors import InputError
from mrlink.mr_jobs.runtime.storage import is_uri
from mrlink.mr_jobs.runtime.threads import in_threads
from mrlink.pipelines.chain import Chain, SideFile, fingerprint
from mrlink.pipelines.progress import counted
from mrlink.pipelines.runners.base import Feed
from mrlink.pipelines.runners.filesystems import Entry, Files

_HEADS_AT_ONCE = 8
_CHUNKS_PER_CORE = 4
_DESCRIBED_FILES = 6


@dataclasses.dataclass
class InputFile:
    entry: Entry
    dialect: Dialect
    id_type: Any = None  # of a table in memory


def open_inputs(
    chain: Chain,
    given: Any,
    role: str,
    wanted: tuple[str, ...] = (),
    needed: tuple[str, ...] = (),
    like: Dialect | None = None,
) -> list[InputFile]:
    """The files behind a path, a list of paths or a table. `like` is the dialect of the graph's own files."""
    options = chain.options
    template = Dialect(
        "", role, [*wanted, *needed], list(needed), positive_weights=options.weighted, comment=options.comment,
        quotes=not options.no_quotes, multiline=options.multiline, encoding=options.encoding,
        date_order=options.date_order, tweet_ids=options.tweet_ids, skip_bad_lines=options.skip_bad_lines,
        columns=options.repost_columns if role == "reposts" else None,
    )  # fmt: skip
    layout: dict[str, Any] = {
        "format": options.input_format,
        "delimiter": options.delimiter,
        "columns": options.columns,
    }
    layout |= {"header": options.header} if role in ("links", "test") else {}
    if role == "links":
        template = dataclasses.replace(template, **layout)

    def look(entry: Entry, dialect: Dialect) -> Dialect:
        if not (like and any(layout.values())):
            return _sniffed(chain, entry, dialect)
        # Options about the layout describe the graph's files. They carry over to a side file of the same shape, and
        # to one that cannot be read without them.
        with contextlib.suppress(InputError):
            found = _sniffed(chain, entry, dialect)
            if found.header_names or found.width != like.width:
                return found
        return _sniffed(chain, entry, dataclasses.replace(dialect, **layout))

    if paths := _as_paths(given, role):
        files = [file for path in paths for file in _files_at(chain, path, template, look)]
        empty = f"{paths[0]}: it is empty, or has only a header and comments"
    else:
        files, empty = _table_file(chain, given, template), f"the {type(given).__name__} of {role}: it is empty"
    if not files and role != "exclude":
        raise InputError(f"{empty}; give {'one id' if role == 'ids' else 'two ids'} on each line")
    if not files:
        chain.progress.note("input", f"{empty}, so no pair is excluded")
    return files


def _as_paths(given: Any, role: str) -> list[str]:
    """Empty for anything but a path or a list of them. Where ids are expected, a list of strings holds ids."""
    if isinstance(given, str | os.PathLike):
        return [os.fspath(given)]
    if role != "ids" and isinstance(given, list | tuple) and all(isinstance(each, str | os.PathLike) for each in given):
        return [os.fspath(each) for each in given]
    return []


def _table_file(chain: Chain, given: Any, template: Dialect) -> list[InputFile]:
    from mrlink.pipelines.tables import save_table

    try:
        dialect, id_type = save_table(given, path := chain.scratch_path(), template)
    except EmptyFile:
        return []
    return [InputFile(_own_copy(path), dialect, id_type)]


def _files_for(chain: Chain, path: str) -> Files:
    """A cluster run may read local files too."""
    return chain.files if is_uri(path) else Files()


def _sniffed(chain: Chain, entry: Entry, dialect: Dialect) -> Dialect:
    with _files_for(chain, entry.path).open(entry.path) as file:
        return sniff(file, dialect)


def _own_copy(path: str) -> Entry:
    """A file that we wrote for this run is known by its contents."""
    with open(path, "rb") as file:
        return Entry(path, os.path.getsize(path), "copy " + hashlib.file_digest(file, "sha256").hexdigest())


def _files_at(chain: Chain, path: str, template: Dialect, look: Any) -> Iterator[InputFile]:
    try:
        entries = _entries(chain, path)
        first: Dialect | None = None

        def settle(named: tuple[str, Entry]) -> InputFile | None:
            # Often only the first part in a folder has the header.
            inherited = {"header_names": first.header_names} if first and first.format == "edges" else {}
            try:
                return InputFile(named[1], look(named[1], dataclasses.replace(template, name=named[0], **inherited)))  # type: ignore[arg-type]
            except EmptyFile:
                return None

        while entries and not first:
            if file := settle(entries.pop(0)):
                first = file.dialect
                yield file
        yield from filter(None, in_threads(settle, entries, _HEADS_AT_ONCE))
    except PermissionError as error:
        raise InputError(f"{error.filename}: no permission to read it") from None


def _entries(chain: Chain, path: str) -> list[tuple[str, Entry]]:
    """Each file, and the name by which the user knows it."""
    chain.runner.check_reach(path)
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)):
        # A pipe can be read only once.
        with open(copy := chain.scratch_path(), "wb") as target:
            if path == "-":
                shutil.copyfileobj(sys.stdin.buffer, target)
            else:
                with open(path, "rb") as pipe:
                    shutil.copyfileobj(pipe, target)
        return [("standard input" if path == "-" else path, _own_copy(copy))]
    entries = _files_for(chain, path).list_inputs(path)
    if not entries and not os.path.isdir(path):
        if not is_uri(path) and (matches := sorted(glob.glob(path))):
            return [named for match in matches for named in _entries(chain, match)]
        raise InputError(f"{path}: no such file or folder; check the name")
    depth = len(path.rstrip("/").split("/"))
    visible = [
        entry for entry in entries if not any(part.startswith(("_", ".")) for part in entry.path.split("/")[depth:])
    ]
    return [
        (entry.path, entry if is_uri(path) else entry._replace(path=os.path.abspath(entry.path))) for entry in visible
    ]


class Reading:
    """The settings and the feed of a job that reads files."""

    def __init__(self, chain: Chain, files: list[InputFile], bytes_per_mapper: float) -> None:
        self.size = sum(file.entry.size for file in files)
        self.mappers = chain.runner.tasks(self.size, bytes_per_mapper)
        identities = [
            (None if file.entry.stamp.startswith("copy") else file.entry.path, *file.entry[1:], vars(file.dialect))
            for file in files
        ]
        self.feed = Feed(fingerprint(identities), [])
        self.inputs = [
            {"path": file.entry.path, "size": file.entry.size, "dialect": vars(file.dialect)} for file in files
        ]
        self.settings = {
            "inputs": self.inputs,
            "chunk_bytes": min(max(self.size // _CHUNKS_PER_CORE // (os.cpu_count() or 1), 1 << 20), 8 << 20),
        }
        self.feed.ready = lambda: self._cut(chain, files)

    def _cut(self, chain: Chain, files: list[InputFile]) -> None:
        feed, share = self.feed, self.size / self.mappers
        pieces: list[tuple[float, list[Any]]] = []
        for number, (file, described) in enumerate(zip(files, self.inputs)):
            entry, dialect = file.entry, file.dialect
            path = described["path"] = entry.path if is_uri(entry.path) else chain.runner.share(entry.path)
            if not dialect.splittable or path.rpartition("/")[2].startswith(("_", ".")):
                pieces.append((entry.size, [number, 0, None]))
            elif chain.runner.on_this_machine:
                parts = max(round(entry.size / share), 1)
                cuts = [0] + [dialect.preamble_bytes + 4 + entry.size * part // parts for part in range(1, parts)]
                pieces += [
                    (entry.size / parts, [number, start, end]) for start, end in zip(cuts, [*cuts[1:], entry.size + 1])
                ]
            else:
                feed.splittable.append(path)
                feed.least_split = max(feed.least_split, dialect.preamble_bytes + 4, int(share))
        tasks: dict[int, list[str]] = {}
        done = 0.0
        for size, piece in pieces:
            tasks.setdefault(int((done + size / 2) / share), []).append(json.dumps(piece))
            done += size
        feed.lines = list(tasks.values())


def read_ids(chain: Chain, files: list[InputFile]) -> tuple[SideFile, int]:
    """A list of ids as a side file, and how many there are."""
    import pyarrow as pa

    from mrlink.mr_jobs.formats.reader import file_chunks, parse
    from mrlink.mr_jobs.runtime.blocks import save_block
    from mrlink.mr_jobs.runtime.strings import from_strings

    columns, headings = [], []
    for file in files:
        with _files_for(chain, file.entry.path).open(file.entry.path) as stream:
            columns += [rows.columns["source"] for chunk in file_chunks(stream, file.dialect) for rows in parse(chunk)]
        if file.dialect.width == 1:  # what looked like a heading is an id after all, if the graph has it
            headings.append(pa.array(file.dialect.header_names, pa.string()))
    ids = pa.chunked_array(columns + headings, pa.string()).unique()
    listed = len(pa.chunked_array(columns, pa.string()).unique())
    return chain.side_file(lambda path: save_block(path, from_strings(ids))), listed


def describe(chain: Chain, files: list[InputFile], understood: dict[str, str]) -> None:
    """Tell the summary how the files were read. Tasks know more than the driver about some formats."""
    groups: dict[tuple[str, str], list[str]] = {}
    for file in files:
        name = file.dialect.name
        groups.setdefault((file.dialect.role, understood.get(name) or file.dialect.describe()), []).append(name)
    for (_, description), names in list(groups.items())[:_DESCRIBED_FILES]:
        more = f" and {counted(len(names) - 1, 'more file')}" if len(names) > 1 else ""
        chain.progress.note("input", f"{names[0]}{more}: {description}")
    if len(groups) > _DESCRIBED_FILES:
        chain.progress.note("input", f"and files in {counted(len(groups) - _DESCRIBED_FILES, 'more layout')}")


def parse_time(option: str, value: Any, date_order: str | None) -> float | None:
    """A time given as an option, read as those in files are."""
    import math

    import pyarrow as pa

    from mrlink.mr_jobs.formats.times import AmbiguousDate, parse_times, settle_date_order

    if value is None:
        return None
    text = pa.array([str(value)])
    try:
        seconds = float(parse_times(text, date_order or settle_date_order(text))[0])
    except AmbiguousDate:
        raise InputError(f"{option} {value}: day and month could be swapped; pass --date-order dmy or mdy") from None
    if not math.isfinite(seconds):
        raise InputError(f"{option} {value} is not a time; write it as 2024-05-31, 2024-05-31T12:00Z or Unix seconds")
    return seconds
