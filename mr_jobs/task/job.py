"""The base of every job: records are blocks, and a task works on several of them at once."""

import contextlib
import dataclasses
import functools
import gc
import itertools
import json
import os
import shutil
import tempfile
import threading
import uuid
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Generic, Literal, TypeVar, cast

from mrjob.job import MRJob
from mrjob.protocol import RawValueProtocol

from mrlink.mr_jobs.core.blocks import Block, StoredBlock, save_block
from mrlink.mr_jobs.core.checksum import checksum
from mrlink.mr_jobs.core.errors import InputError, explain
from mrlink.mr_jobs.core.kernel_cache import compile_watcher
from mrlink.mr_jobs.core.process import start_quickly
from mrlink.mr_jobs.core.storage import Storage, is_uri
from mrlink.mr_jobs.core.threads import available_cores, in_threads
from mrlink.mr_jobs.task.context import GuestRunner, Task
from mrlink.mr_jobs.task.protocol import BlockProtocol, routed_key

Records = Iterator[tuple[str, Block]]
Settings = TypeVar("Settings")
Summary = TypeVar("Summary")

PUBLISHED = "_files"  # beside a job's part files; Hadoop skips names with an underscore when it reads a folder
SUMMARIES = "_summaries"
_HEARTBEAT_SECONDS = 10


@dataclasses.dataclass
class Site:
    """What the driver tells a job about the place where it runs. A job that runs alone takes the defaults."""

    mappers: int = 1
    reducers: int = 1
    panels: int = 1  # with more, a mapper's input is one line that names its panel and a file of blocks
    mapper_threads: int = 0  # 0: every core
    reducer_threads: int = 0
    shuffle_spill: str | None = None  # folders for blocks that travel by name, on one machine
    output_spill: str | None = None
    is_last_reader: bool = False  # no later job needs this one's input
    paths: dict[str, str] = dataclasses.field(default_factory=dict)  # side files that need no shipping
    checksums: dict[str, str] = dataclasses.field(default_factory=dict)  # of side files that the driver cannot check
    progress: str | None = None  # a file that the driver watches
    errors: str | None = None  # how the path begins of each file in which a failing task leaves its last words
    hadoop: list[str] = dataclasses.field(default_factory=lambda: ["hadoop"])


@dataclasses.dataclass
class NoSummary:
    pass


class BlockJob(MRJob, Generic[Settings, Summary]):
    """Every job inherits from this, and from nothing else."""

    SETTINGS: type[Settings]  # a dataclass; its fields are also the job's command-line options
    SUMMARY: type[Summary] = NoSummary  # type: ignore[assignment]  # a dataclass; the driver adds up those of all tasks
    SIDE_FILES: ClassVar[tuple[str, ...]] = ()
    INPUT: ClassVar[Literal["blocks", "lines", "files"]] = "blocks"  # for files, see reading.py
    STREAMS_VALUES: ClassVar[bool] = False  # the reducer's values are too many to hold at once

    def __init__(self, args: list[str] | None = None, task: Task | None = None) -> None:
        self.task = task or Task()
        super().__init__(args)

    def _runner_class(self) -> Any:
        return GuestRunner if self.options.runner in (None, "inline") else super()._runner_class()

    @classmethod
    def run(cls) -> None:
        start_quickly()
        super().run()
        gc.freeze()

    def configure_args(self) -> None:
        super().configure_args()
        self.add_file_arg("--settings", help="a JSON file with the options below, as the driver writes it")
        for name in self.SIDE_FILES:
            self.add_file_arg(f"--{name}", help=f"the {name} file that an earlier job published")
        for field in self._options():
            self.add_passthru_arg("--" + field.name.replace("_", "-"), type=_option_value)

    def _options(self) -> tuple[dataclasses.Field[Any], ...]:
        return dataclasses.fields(cast(Any, self.SETTINGS))

    def load_args(self, args: list[str]) -> None:
        super().load_args(args)
        if self.options.runner in (None, "inline", "local"):  # tasks use these paths too, from another folder
            self.options.args = [path if path == "-" else os.path.abspath(path) for path in self.options.args]
            self.options.output_dir = self.options.output_dir and os.path.abspath(self.options.output_dir)
        stored: dict[str, Any] = {"settings": {}, "site": {}}
        if self.options.settings:
            with open(self.task.path(self.options.settings)) as file:
                stored = json.load(file)
        typed = {field.name: getattr(self.options, field.name) for field in self._options()}
        self.settings = self.SETTINGS(**stored["settings"] | {k: v for k, v in typed.items() if v is not None})
        self.site = Site(**stored["site"])
        self.storage = Storage(self.site.hadoop, self.task.jobconf("mapreduce.job.user.name"))
        self.threads = self.site.mapper_threads if self.options.run_mapper else self.site.reducer_threads
        self.threads = self.threads or available_cores()
        self.summary = self.SUMMARY()
        self.panel: int | None = None  # of a mapper, where there are several

    def input_protocol(self) -> Any:
        return BlockProtocol() if self.INPUT == "blocks" and self.site.panels == 1 else RawValueProtocol()

    def internal_protocol(self) -> Any:
        return BlockProtocol(self.site.shuffle_spill)

    def output_protocol(self) -> Any:
        return BlockProtocol(self.site.output_spill)

    def jobconf(self) -> dict[str, Any]:
        # Each part file was made to be one task's share. Users' files may be split.
        return {} if self.INPUT == "files" else {"mapreduce.input.fileinputformat.split.minsize": 1 << 50}

    def map_pairs(self, pairs: Iterable[tuple[Any, Any]], step_num: int = 0) -> Records:
        if self.site.panels > 1:
            [(_, line)] = pairs
            self.panel, path = json.loads(line)
            pairs = self._blocks_in(path)
        return self._run_in_threads("mapper", pairs, step_num)

    def _blocks_in(self, path: str) -> Records:
        with self.storage.open(path) as file:
            yield from (BlockProtocol().read(line.rstrip(b"\r\n")) for line in file)

    def reduce_pairs(self, pairs: Iterable[tuple[str, Block]], step_num: int = 0) -> Records:
        if self.STREAMS_VALUES:
            return super().reduce_pairs(pairs, step_num)
        groups = itertools.groupby(pairs, key=lambda pair: pair[0])
        return self._run_in_threads("reducer", ((key, [block for _, block in run]) for key, run in groups), step_num)

    def _run_in_threads(self, phase: str, pairs: Iterable[tuple[Any, Any]], step_num: int) -> Records:
        step = self.steps()[step_num]
        if step[f"{phase}_init"]:
            step[f"{phase}_init"]()
        for records in in_threads(lambda pair: list(step[phase](*pair) or ()), pairs, self.threads):
            yield from records
        if step[f"{phase}_final"]:
            yield from step[f"{phase}_final"]() or ()

    def side_file(self, name: str) -> str | None:
        shipped = getattr(self.options, name, None)
        path = self.site.paths.get(name) or (shipped and self.task.path(shipped))
        if path and name in self.site.checksums and checksum(path) != self.site.checksums[name]:
            raise InputError(f"the stored {name} is damaged; copy its folder again, or prepare it anew")
        return path

    def on_disk(self, block: Block) -> str:
        """The path of a file that holds it, for a reducer that reads its blocks more than once."""
        if isinstance(block, StoredBlock):
            return block.path
        save_block(path := os.path.join(self.scratch, uuid.uuid4().hex), block)
        return path

    def use_up(self, block: Block) -> None:
        """Free the disk that a block takes if it came by name, unless another job is to read it too."""
        if isinstance(block, StoredBlock) and (self.site.is_last_reader or not self.options.run_mapper):
            os.remove(block.path)

    def required_file(self, name: str) -> str:
        if path := self.side_file(name):
            return path
        raise InputError(f"this job needs --{name} FILE, from the {PUBLISHED} folder of an earlier job's output")

    def key_for(self, label: str, share: float) -> str:
        """The key for a label that lies at this share of the whole: reducer i gets the i-th range."""
        reducers = self.site.reducers
        return _routed_key(label, min(int(share * reducers), reducers - 1), reducers)

    def publish(self, name: str, folder: str = PUBLISHED) -> str:
        """A path to write to. The file joins the job's output if and when this task succeeds."""
        os.makedirs(os.path.join(self._outbox, folder), exist_ok=True)
        return os.path.join(self._outbox, folder, name)

    @property
    def _outbox(self) -> str:
        return os.path.join(self.scratch, "outbox")

    def advance(self, amount: float | str) -> None:
        """Tell the driver of finished work, or of news about kernels. It removes the file to stop us."""
        if self.site.progress:
            try:
                with open(os.open(self.site.progress, os.O_WRONLY | os.O_APPEND), "w") as file:
                    file.write(f"{amount}\n")
            except FileNotFoundError:
                raise SystemExit(1) from None
        elif isinstance(amount, str):  # on a cluster, for the task's log
            self.stderr.write(f"mrlink: kernel cache: {amount}\n".encode())
            self.stderr.flush()

    def execute(self) -> None:
        if not self.is_task():
            super().execute()
            return
        own = set(vars(self))
        try:
            with self._alive(), self._with_scratch():
                super().execute()
                self._commit()
        except Exception as error:
            with contextlib.suppress(Exception):
                self._leave_last_words(error)
            raise
        finally:
            # A job refers to itself, so under the inline runner its arrays would linger through later tasks.
            for name in set(vars(self)) - own:
                delattr(self, name)

    @contextlib.contextmanager
    def _with_scratch(self) -> Iterator[None]:
        """Not a TemporaryDirectory, which a process forked from the caller's would remove when it exits."""
        self.scratch = os.path.abspath(tempfile.mkdtemp(dir=self.site.shuffle_spill or self.task.path(".")))
        try:
            yield
        finally:
            shutil.rmtree(self.scratch, ignore_errors=True)

    @contextlib.contextmanager
    def _alive(self) -> Iterator[None]:
        """Hadoop kills a task that stays silent for ten minutes, and one row of a hub can take longer."""
        finished = threading.Event()

        def beat() -> None:
            while not finished.wait(_HEARTBEAT_SECONDS):
                self.set_status("working")

        heart = threading.Thread(target=beat, daemon=True)
        heart.start()
        watching = compile_watcher.set(self.advance)
        try:
            yield
        finally:
            compile_watcher.reset(watching)
            finished.set()
            heart.join()

    def summaries(self) -> list[Any]:
        return [self.summary]

    def _commit(self) -> None:
        """Move published files into this attempt's output folder. Hadoop keeps that of one attempt only."""
        if told := {type(each).__name__: vars(each) for each in self.summaries() if each != type(each)()}:
            kind = "m" if self.options.run_mapper else "r"
            with open(self.publish(f"{kind}{self.task.number}", SUMMARIES), "w") as file:
                print(json.dumps(told), file=file)
        output = self.task.jobconf("mapreduce.task.output.dir", ".")
        if not os.path.exists(self._outbox):
            return
        if not os.path.isabs(output) and ":/" in output:
            self.stdout.flush()
            # The path's last two folders may not exist yet. They travel with the files, which spares a JVM.
            existing, outer, inner = output.rsplit("/", 2)
            os.renames(self._outbox, os.path.join(self.scratch, outer, inner))
            self.storage.put(os.path.join(self.scratch, outer), existing)
            return
        for folder in os.listdir(self._outbox):
            os.makedirs(os.path.join(output, folder), exist_ok=True)
            for name in os.listdir(os.path.join(self._outbox, folder)):
                shutil.move(os.path.join(self._outbox, folder, name), os.path.join(output, folder, name))

    def _leave_last_words(self, error: Exception) -> None:
        """Task logs are hard to reach on a cluster, so the driver reads the error from the work folder."""
        if not self.site.errors:
            return
        words = json.dumps({"message": str(explain(error)), "bad_input": isinstance(error, InputError)})
        target = self.site.errors + uuid.uuid4().hex
        path = os.path.abspath(self.task.path("last-words")) if is_uri(target) else target
        with open(path, "w") as file:
            print(words, file=file)
        if is_uri(target):
            self.storage.put(path, target)


_routed_key = functools.cache(routed_key)


def _option_value(text: str) -> Any:
    """Numbers, true and false are JSON. Anything else is text."""
    try:
        return json.loads(text)
    except ValueError:
        return text
