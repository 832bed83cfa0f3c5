"""Runs jobs in order, in a work folder that remembers which of them finished."""

import contextlib
import dataclasses
import functools
import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from mrlink.mr_jobs.core.blocks import Block, deserialize
from mrlink.mr_jobs.core.kernel_cache import source_digest
from mrlink.mr_jobs.core.lazy import lazy
from mrlink.mr_jobs.task.job import PUBLISHED
from mrlink.pipelines.folders import temporary_folder
from mrlink.pipelines.options import Options
from mrlink.pipelines.progress import Progress
from mrlink.pipelines.runners import open_runner
from mrlink.pipelines.runners.base import Feed, Launch, Runner


def fingerprint(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:20]


@dataclasses.dataclass
class Job:
    """One mrjob job. It runs when its result is first asked for, unless the work folder already holds that."""

    chain: "Chain"
    launch: Launch
    source: "Job | Feed"
    side: dict[str, "Job | SideFile"]
    reusable: bool = False  # part of a prepared graph, which later runs may use without --resume
    discard_source: bool = False

    @lazy
    def key(self) -> str:
        """Changes whenever the code, the settings or anything that the job reads has changed."""
        sides = {name: each.key for name, each in self.side.items()}
        settings = {
            name: value
            for name, value in self.launch.settings.items()
            if name not in ("inputs", "dialects", "chunk_bytes")
        }
        digest = fingerprint(source_digest("mrlink.mr_jobs"), self.chain.root, settings, self.source.key, sides)
        return f"{self.launch.job.__module__.rpartition('.')[2]}-{digest}"

    @lazy
    def _result(self) -> dict[str, Any]:
        return self.chain.stored_result(self) or self.chain.run(self)

    @property
    def summary(self) -> dict[str, Any]:
        return self._result["summary"]

    @property
    def folder(self) -> str:
        """Stored files are checked only here, so a run that needs just a job's summary does not pay for that."""
        if "unchecked" in self._result and not self.chain.is_intact(self, self._result.pop("unchecked")):
            self._result = self.chain.run(self)
        return f"{self.chain.root}/{self.key}/{self._result['attempt']}/out"

    def path(self, name: str) -> str:
        return f"{self.folder}/{PUBLISHED}/{name}"

    def block(self, name: str) -> Block:
        """A small file that the job published."""
        with self.chain.files.open(self.path(name)) as file:
            return deserialize(file.read())


@dataclasses.dataclass
class SideFile:
    """A file that the driver made."""

    key: str
    locate: Callable[[], str]

    def path(self, name: str) -> str:
        return self.locate()


class Chain:
    def __init__(self, options: Options, progress: Progress, runner: Runner, scratch: str) -> None:
        self.options, self.progress, self.runner, self.scratch = options, progress, runner, scratch
        self.root, self.files = runner.root, runner.files
        self.touched: dict[str, Job] = {}
        self.pipes_read: set[str] = set()

    def job(
        self, launch: Launch, source: "Job | Feed", reusable: bool = False, discard_source: bool = False, **side: Any
    ) -> Job:
        job = Job(self, launch, source, {name: each for name, each in side.items() if each}, reusable, discard_source)
        return self.touched.get(job.key, job)

    def side_file(self, write: Callable[[str], Any]) -> SideFile:
        path = self.scratch_path()
        write(path)
        with open(path, "rb") as file:
            key = hashlib.file_digest(file, "sha256").hexdigest()
        return SideFile(key, functools.cache(lambda: self.runner.share(path)))

    def scratch_path(self) -> str:
        return os.path.join(self.scratch, uuid.uuid4().hex)

    def stored_result(self, job: Job) -> dict[str, Any] | None:
        if not (self.options.work_dir and (job.reusable or self.options.resume)):
            return None
        if not (text := self.files.read_all(f"{self.root}/{job.key}", "finished")):
            return None
        try:
            result, checksum = json.loads(text)
        except (ValueError, TypeError):
            result = checksum = None
        if checksum != fingerprint(job.key, result):
            self._note_damage(job)
            return None
        self.touched[job.key] = job
        self.progress.note("reused", self._stored_name(job))
        return result

    def is_intact(self, job: Job, checksum: str) -> bool:
        intact = checksum == self.files.checksum(job.folder.removesuffix("/out"))
        if not intact:
            self._note_damage(job)
        return intact

    def _stored_name(self, job: Job) -> str:
        return f"{job.launch.titles[-1]}, from {self.options.work_dir}"

    def _note_damage(self, job: Job) -> None:
        self.progress.retract("reused", self._stored_name(job))
        self.progress.warn(f"the stored work of {self._stored_name(job)}, was damaged, so it was rebuilt")

    def run(self, job: Job) -> dict[str, Any]:
        if isinstance(job.source, Feed):
            job.source.ready()
        source = job.source.folder if isinstance(job.source, Job) else job.source
        side = {name: each.path(name) for name, each in job.side.items()}
        # A killed driver's job may still be running on the cluster, so each attempt has a folder of its own.
        home, attempt = f"{self.root}/{job.key}", uuid.uuid4().hex[:8]
        if self.options.work_dir:
            self.files.remove(home)
        try:
            with job.source.unchanged() if isinstance(job.source, Feed) else contextlib.nullcontext():
                self.runner.run(job.launch, source, side, f"{home}/{attempt}")
        except BaseException:
            with contextlib.suppress(Exception):
                self.files.remove(home)
            raise
        summary: dict[str, Any] = {}
        if job.launch.reports:
            for line in self.files.read_all(f"{home}/{attempt}/out/{PUBLISHED}", "summary-").splitlines():
                _add(summary, json.loads(line))
        result: dict[str, Any] = {"attempt": attempt, "summary": summary}
        if self.options.work_dir:
            with open(path := self.scratch_path(), "w") as file:
                record = result | {"unchecked": self.files.checksum(f"{home}/{attempt}")}
                json.dump([record, fingerprint(job.key, record)], file)
            self.files.put(path, f"{home}/finished")
        self.touched[job.key] = job
        if job.discard_source and isinstance(job.source, Job):
            self.discard(job.source)
        return result

    def discard(self, job: Job) -> None:
        """Free the disk early, where that is cheap."""
        if self.runner.on_this_machine and job.key in self.touched:
            del self.touched[job.key]
            self.files.remove(f"{self.root}/{job.key}")
            del job._result

    def discard_unless_reusable(self) -> None:
        for job in [job for job in self.touched.values() if not job.reusable]:
            self.discard(job)


def _add(total: dict[str, Any], part: dict[str, Any]) -> None:
    for name, value in part.items():
        total[name] = total.get(name, {}) | value if isinstance(value, dict) else total.get(name, 0) + value


@contextlib.contextmanager
def open_chain(options: Options) -> Iterator[Chain]:
    progress = Progress(options.quiet)
    with (
        temporary_folder() as scratch,
        open_runner(options, progress, scratch) as runner,
    ):
        chain = Chain(options, progress, runner, scratch)
        try:
            yield chain
        finally:
            progress.end()
        if options.work_dir:  # the run is complete, so only the prepared graph is worth keeping
            chain.files.remove(*(f"{chain.root}/{key}" for key, job in chain.touched.items() if not job.reusable))
    progress.note(
        "runner",
        f"{options.runner}, " + (f"settings from {runner.conf_path}" if runner.conf_path else "no settings file"),
    )
    progress.close()
