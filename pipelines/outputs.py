"""Where results go. They appear whole or not at all, and nothing that we did not write is removed."""

import contextlib
import os
import shutil
import stat
import sys
import uuid
from collections.abc import Iterator, Sequence
from typing import IO, TYPE_CHECKING, Any

from mrlink.mr_jobs.formats.dialect import OUTPUT_FORMATS
from mrlink.mr_jobs.runtime.errors import InputError
from mrlink.mr_jobs.runtime.job import PUBLISHED
from mrlink.mr_jobs.runtime.storage import is_uri

if TYPE_CHECKING:
    from mrlink.pipelines.chain import Chain, Job

_COPY_BYTES = 1 << 22
_ALIASES = {"pq": "parquet", "ndjson": "jsonl", "json": "jsonl"}
_NOT_WRITTEN = ("xlsx", "xls", "bz2", "zst", "zip", "xz")


def _is_stream(path: str) -> bool:
    return path.startswith("/dev/std") or (
        os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    )


def check_writable(path: str, inputs: Sequence[str] = ()) -> None:
    if is_uri(path) or os.path.isdir(path):
        raise InputError(f"{path}: this output is a single local file; give a file name")
    if _is_stream(path):
        return
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder) or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: its folder is missing or not writable; create it, or choose another")
    if os.path.exists(path) and any(os.path.exists(other) and os.path.samefile(path, other) for other in inputs):
        raise InputError(f"{path} is also an input; choose another name for the output")


def _beside(path: str) -> str:
    return os.path.join(os.path.dirname(path), f".mrlink-{uuid.uuid4().hex}")


@contextlib.contextmanager
def whole_path(path: str) -> Iterator[str]:
    """A name to write to. The file takes the path's place only if the block succeeds."""
    if _is_stream(path):
        yield path
        return
    path = os.path.realpath(path)
    draft = _beside(path)
    try:
        yield draft
        if os.path.exists(path):
            os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
        os.replace(draft, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(draft)


@contextlib.contextmanager
def whole_file(path: str) -> Iterator[IO[bytes]]:
    check_writable(path)
    with whole_path(path) as draft, open(draft, "ab") as file:
        yield file


def check_empty_folder(chain: "Chain", path: str) -> None:
    chain.runner.check_reach(path)
    if is_uri(path):
        taken = bool(chain.files.list(path))
    else:
        taken = bool(os.listdir(path)) if os.path.isdir(path) else os.path.lexists(path.rstrip("/"))
    if taken:
        raise InputError(f"{path} is not an empty folder; choose a new one, or empty it yourself")
    if f"{chain.root}/".startswith(f"{path.rstrip('/') if is_uri(path) else os.path.realpath(path)}/"):
        raise InputError(f"{path} holds the work folder; choose another")


@contextlib.contextmanager
def whole_folder(path: str) -> Iterator[str]:
    """A folder to fill. It becomes the given one, which is empty or missing, only if the block succeeds."""
    path = os.path.realpath(path)
    # A folder that exists may be a mount point or someone's working directory, so it is filled, not replaced.
    existing = os.path.isdir(path)
    os.makedirs(draft := _beside(os.path.join(path, "") if existing else path))
    try:
        yield draft
        for name in sorted(os.listdir(draft), reverse=True) if existing else ():
            os.rename(os.path.join(draft, name), os.path.join(path, name))
        if not existing:
            os.rename(draft, path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


class Destination:
    """A table in memory (None), standard output ("-"), a local file, or a folder of parts."""

    def __init__(self, chain: "Chain", path: str | None, form: str | None = None, inputs: Sequence[str] = ()) -> None:
        self.chain, self.path = chain, path
        self.is_folder = bool(path and (is_uri(path) or path.endswith(os.sep) or os.path.isdir(path)))
        self.form = "arrow" if path is None else _form_of(path, form)
        # One file is put together by the driver, so that its bytes do not depend on the number of parts.
        self.part_form = self.form if self.is_folder else self.form.removesuffix(".gz").replace("parquet", "arrow")
        if path and self.is_folder:
            check_empty_folder(chain, path)
        elif path and path != "-":
            check_writable(path, inputs)

    def deliver(self, job: "Job", id_type: Any = None) -> Any:
        """Move the job's parts here. Returns the table, if that is the destination."""
        chain, path, published = self.chain, self.path, f"{job.folder}/{PUBLISHED}"
        if job.summary.get("formulas disarmed"):
            chain.progress.note(
                "output",
                "ids that begin like a formula got a leading ', which mrlink removes on reading; "
                "TSV, JSON Lines and Parquet leave ids untouched",
            )
        if path and is_uri(path):
            chain.files.move_parts(published, path.rstrip("/"))
            return None
        parts = [
            entry.path for entry in chain.files.list(published) if entry.path.rpartition("/")[2].startswith("part-")
        ]
        if path is None:
            import pyarrow as pa

            from mrlink.pipelines.tables import with_id_type

            tables = self._tables(parts)
            return with_id_type(pa.concat_tables([next(tables).empty_table(), *tables]), id_type)
        chain.progress.begin("write the output")
        if self.is_folder:
            with whole_folder(path) as draft:
                for part in parts:
                    self._fetch([part], os.path.join(draft, part.rpartition("/")[2]))
                open(os.path.join(draft, "_SUCCESS"), "w").close()
        elif path == "-":
            sys.stdout.flush()
            self._join(parts, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        else:
            with whole_path(path) as draft:
                self._fetch(parts, draft)
        chain.progress.end()
        return None

    def _fetch(self, parts: list[str], path: str) -> None:
        if self.chain.runner.on_this_machine and self.form == self.part_form:
            with contextlib.suppress(OSError):  # on the same disk, the first part need not be copied
                os.link(parts[0], path)
                parts = parts[1:]
        with open(path, "ab") as file:
            self._join(parts, file)

    def _join(self, parts: list[str], file: IO[bytes]) -> None:
        if self.form != self.part_form:
            from mrlink.mr_jobs.formats.writer import gzipped, write_binary

            if self.form == "parquet":
                tables = self._tables(parts)
                write_binary(file, "parquet", next(tables), tables)
                return
        with gzipped(file) if self.form != self.part_form else contextlib.nullcontext(file) as target:
            for part in parts:
                with self.chain.files.open(part) as source:
                    shutil.copyfileobj(source, target, _COPY_BYTES)

    def _tables(self, parts: list[str]) -> Iterator[Any]:
        """The schema, and then the rows batch by batch."""
        import pyarrow as pa

        from mrlink.mr_jobs.formats.streams import LeftOpen

        for part in parts:
            with self.chain.files.open(part) as source:
                reader = pa.ipc.open_stream(LeftOpen(source))
                if part == parts[0]:
                    yield reader.schema
                yield from (pa.table(batch) for batch in reader)


def _form_of(path: str, asked: str | None) -> str:
    """--format wins over the extension, but a name that says .gz always gets gzip."""
    stem = path.rstrip("/").lower()
    extension = stem.removesuffix(".gz").rpartition(".")[2]
    extension = _ALIASES.get(extension, extension)
    form = asked or (extension if extension in OUTPUT_FORMATS else "tsv")
    if stem.endswith(".gz"):
        form = form.removesuffix(".gz") + ".gz"
    if extension in _NOT_WRITTEN or form not in OUTPUT_FORMATS:
        raise InputError(f"{path}: this form is not written; use one of .{', .'.join(OUTPUT_FORMATS)}")
    return form
