"""From what the user names to files with settled dialects, and from those to the pieces that mappers read."""

import contextlib
import dataclasses
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from mrlink.mr_jobs.formats.dialect import Dialect
from mrlink.mr_jobs.formats.sniff import EmptyFile, sniff
from mrlink.mr_jobs.runtime.errors import InputError
from mrlink.mr_jobs.runtime.storage import below_host, is_uri
from mrlink.mr_jobs.runtime.threads import in_threads
from mrlink.pipelines.chain import Chain, SideFile, fingerprint
from mrlink.pipelines.listing import Found, files_for, find_files, own_copy, unchanged
from mrlink.pipelines.progress import counted
from mrlink.pipelines.runners.base import Feed
from mrlink.pipelines.runners.filesystems import Entry

_HEADS_AT_ONCE = 8
_CHUNKS_PER_CORE = 4
_DESCRIBED_FILES = 6


@dataclasses.dataclass
class InputFile:
    found: Found
    dialect: Dialect
    id_type: Any = None  # of a table in memory

    @property
    def entry(self) -> Entry:
        return self.found.entry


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
    if not (isinstance(given, list | tuple) and all(isinstance(each, str | os.PathLike) for each in given)):
        return []
    if role != "ids" or any(isinstance(each, os.PathLike) for each in given):
        return [os.fspath(each) for each in given]
    if given and all(re.search("[./]", each) and os.path.isfile(each) for each in given):
        raise InputError(
            f"{given[0]!r} could be an id or a file of ids; give files as pathlib.Path objects, or ids as a set"
        )
    return []


def _table_file(chain: Chain, given: Any, template: Dialect) -> list[InputFile]:
    from mrlink.pipelines.tables import save_table

    try:
        dialect, id_type = save_table(given, path := chain.scratch_path(), template)
    except EmptyFile:
        return []
    return [InputFile(own_copy(dialect.name, path), dialect, id_type)]


def _sniffed(chain: Chain, entry: Entry, dialect: Dialect) -> Dialect:
    with files_for(chain, entry.path).open(entry.path) as file:
        return sniff(file, dialect)


def _files_at(chain: Chain, path: str, template: Dialect, look: Any) -> Iterator[InputFile]:
    try:
        waiting = find_files(chain, path)
        first: Dialect | None = None

        def settle(found: Found) -> InputFile | None:
            # Often only the first part in a folder has the header.
            names = first.header_names if first and first.format == "edges" else []
            dialect = dataclasses.replace(template, name=found.name, outright=found.outright, header_names=names)
            try:
                return InputFile(found, look(found.entry, dialect))
            except EmptyFile:
                return None
            except (InputError, FileNotFoundError):
                with unchanged(chain, [found]):
                    raise

        while waiting and not first:
            if file := settle(waiting.pop(0)):
                first = file.dialect
                yield file
        yield from filter(None, in_threads(settle, waiting, _HEADS_AT_ONCE))
    except PermissionError as error:
        raise InputError(f"{error.filename}: no permission to read it") from None


class Reading:
    """The settings and the feed of a job that reads files."""

    def __init__(self, chain: Chain, files: list[InputFile], bytes_per_mapper: float) -> None:
        self.size = sum(file.entry.size for file in files)
        self.mappers = chain.runner.tasks(self.size, bytes_per_mapper)
        identities = [(file.found.origin and file.entry.path, *file.entry[1:], vars(file.dialect)) for file in files]
        self.feed = Feed(fingerprint(identities), [])
        self.inputs = [
            {"path": file.entry.path, "size": file.entry.size, "dialect": vars(file.dialect)} for file in files
        ]
        self.settings = {
            "inputs": self.inputs,
            "chunk_bytes": min(max(self.size // _CHUNKS_PER_CORE // (os.cpu_count() or 1), 1 << 20), 8 << 20),
        }
        self.feed.ready = lambda: self._cut(chain, files)
        self.feed.unchanged = lambda: unchanged(chain, [file.found for file in files])

    def _cut(self, chain: Chain, files: list[InputFile]) -> None:
        feed, share = self.feed, self.size / self.mappers
        pieces: list[tuple[float, list[Any]]] = []
        # A task that Hadoop feeds knows its file by the path alone, without the host or the role.
        uses = Counter(below_host(file.entry.path) for file in files)
        for number, (file, described) in enumerate(zip(files, self.inputs)):
            entry, dialect = file.entry, file.dialect
            path = described["path"] = entry.path if is_uri(entry.path) else chain.runner.share(entry.path)
            mistakable = is_uri(entry.path) and uses[below_host(entry.path)] > 1
            if not dialect.splittable or mistakable or path.rpartition("/")[2].startswith(("_", ".")):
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
        with unchanged(chain, [file.found]), files_for(chain, file.entry.path).open(file.entry.path) as stream:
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
