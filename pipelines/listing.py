"""From a name that the user gives to the files behind it, and whether those are still as they were."""

import contextlib
import glob
import hashlib
import itertools
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import IO, NamedTuple

from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.core.storage import is_uri
from mrlink.mr_jobs.formats.names import only_describes_a_link
from mrlink.mr_jobs.formats.values import as_flag
from mrlink.mr_jobs.graph.stored import MANIFEST
from mrlink.pipelines.chain import Chain
from mrlink.pipelines.folders import is_own_folder
from mrlink.pipelines.runners.filesystems import Entry, Files, Result

# Such a table keeps the files of its earlier versions, and only its log knows which rows still count.
_TABLE_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


class Found(NamedTuple):
    name: str  # as the user knows the file
    entry: Entry
    origin: str | None = None  # the path to list again; None for a copy that we made
    outright: bool = True  # false for a file that a folder or a pattern brought along


def files_for(chain: Chain, path: str) -> Files:
    """A cluster run may read local files too."""
    return chain.files if is_uri(path) else Files()


def read_each(chain: Chain, files: Sequence[Found], read: Callable[[int, IO[bytes]], Result]) -> Iterator[Result]:
    """What read() gives for each file's number and stream, in order."""
    for _, run in itertools.groupby(enumerate(file.entry for file in files), lambda each: is_uri(each[1].path)):
        numbered = list(run)
        yield from files_for(chain, numbered[0][1].path).read_each(numbered, read)


def own_copy(name: str, path: str) -> Found:
    """A file that we wrote for this run is known by its contents."""
    with open(path, "rb") as file:
        return Found(name, Entry(path, os.path.getsize(path), hashlib.file_digest(file, "sha256").hexdigest()))


def listing(chain: Chain, path: str) -> list[Entry]:
    """Taken once for each path, since on a cluster it is slow."""
    chain.runner.check_reach(path)
    if path not in chain.listings:
        chain.listings[path] = files_for(chain, path).list_inputs(path)
    return chain.listings[path]


def find_files(chain: Chain, path: str) -> list[Found]:
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)):
        return [_copy_of_pipe(chain, path)]
    entries = listing(chain, path)
    if not entries and not os.path.isdir(path):
        if not is_uri(path) and (matches := sorted(glob.glob(path))):
            return [found._replace(outright=False) for match in matches for found in find_files(chain, match)]
        raise InputError(f"{path}: no such file or folder; check the name")
    depth = len(path.rstrip("/").split("/"))
    below = {entry: entry.path.split("/")[depth:] for entry in entries}
    if logs := _TABLE_LOGS.keys() & {part for parts in below.values() for part in parts}:
        raise InputError(
            f"{path}: this is a {_TABLE_LOGS[min(logs)]} table, whose files include deleted rows; "
            "export its current rows as Parquet"
        )
    entries = [entry for entry, parts in below.items() if not _is_skipped(path, parts)]
    if manifests := [entry.path for entry in entries if entry.path.endswith(f"/{MANIFEST}")]:
        raise InputError(
            f"{os.path.dirname(manifests[0])} is a prepared graph; give it alone as EDGES, or move it out of the way"
        )
    _check_partitions(path, {part for entry in entries for part in below[entry][:-1]})
    outright = all(re.fullmatch(r"(part-\d+[^/]*)?", "/".join(below[entry])) for entry in entries)  # one table
    origin = absolute(path)
    return [Found(entry.path, entry._replace(path=absolute(entry.path)), origin, outright) for entry in entries]


def _check_partitions(path: str, folders: set[str]) -> None:
    """Spark and Hive keep a column in the names of folders, which are not read. It must not be one of yes and no."""
    answers = {
        (name, as_flag(value)): f"{name}={value}"
        for name, _, value in (each.partition("=") for each in sorted(folders))
    }
    for name, answer in answers:
        if answer and (name, False) in answers and (name, None) not in answers and not only_describes_a_link(name):
            raise InputError(
                f"{path}: its folders {answers[name, True]} and {answers[name, False]} may not both hold links; "
                "name those that do"
            )


def absolute(path: str) -> str:
    return path if is_uri(path) else os.path.join(os.getcwd(), path)


def _is_skipped(path: str, below: list[str]) -> bool:
    """Hadoop's rule for hidden files, and our own work, even where a shell's * has named its folder."""
    folders = [os.path.basename(path.rstrip("/")), *below[:-1]]
    return any(part.startswith(("_", ".")) for part in below) or any(map(is_own_folder, folders))


def _copy_of_pipe(chain: Chain, path: str) -> Found:
    name = "standard input" if path == "-" else path
    identity = os.path.realpath("/dev/stdin" if path == "-" else path)
    if identity in chain.pipes_read and identity != os.devnull:
        raise InputError(f"{name} is given twice, but can be read only once; save it to a file first")
    chain.pipes_read.add(identity)
    with open(copy := chain.scratch_path(), "wb") as target:
        if path != "-":
            with open(path, "rb") as pipe:
                shutil.copyfileobj(pipe, target)
        elif hasattr(sys.stdin, "buffer"):
            shutil.copyfileobj(sys.stdin.buffer, target)
        elif sys.stdin:
            target.write(sys.stdin.read().encode())
    return own_copy(name, copy)


@contextlib.contextmanager
def unchanged(chain: Chain, files: Sequence[Found], only_on_failure: bool = False) -> Iterator[None]:
    """Surrounds the reading of these files. If one has changed, that is the error, and not what it led to."""
    try:
        yield
    except Exception:
        _check_unchanged(chain, files)
        raise
    if not only_on_failure:
        _check_unchanged(chain, files)


def _check_unchanged(chain: Chain, files: Sequence[Found]) -> None:
    origins = {file.origin for file in files if file.origin}
    now = {entry for origin in origins for entry in files_for(chain, origin).list_inputs(origin)}
    for file in files:
        if file.origin and file.entry not in now:
            raise InputError(f"{file.name}: it changed while it was being read; run again once it is complete")
