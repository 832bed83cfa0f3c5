"""What Hadoop and EMR share: a work folder on the cluster, shipped code, and containers of the right size."""

import contextlib
import math
import os
import re
import uuid
from collections.abc import Iterator
from typing import Any, ClassVar

from mrjob.conf import combine_cmds

from mrlink.mr_jobs.core.errors import InputError, MrlinkError, RunError
from mrlink.mr_jobs.core.lazy import lazy
from mrlink.mr_jobs.core.storage import is_uri, literal
from mrlink.mr_jobs.task.reading import MANIFEST
from mrlink.pipelines.folders import WORK_FOLDER
from mrlink.pipelines.launch import Feed, Launch
from mrlink.pipelines.runners.base import Runner
from mrlink.pipelines.runners.shipping import CODE_NAME, LIBRARIES_NAME, zip_jobs
from mrlink.pipelines.sizing import JVM_HEAP_MB, container_megabytes, threads_that_fit

_MAX_TASKS = 5000
# Each of these otherwise reserves a gigabyte or so of address space, which YARN counts by default.
_JVM_OPTIONS = f"-Xmx{JVM_HEAP_MB}m -XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=64m"
_TASK_ENVIRONMENT = {"MALLOC_ARENA_MAX": "2", "ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}
_TASK_ENVIRONMENT |= {"HADOOP_CLIENT_OPTS": "-Xmx256m", "PYTHONPATH": f"{CODE_NAME}:{LIBRARIES_NAME}"}


class Cluster(Runner):
    on_this_machine = False
    NODE_MEGABYTES: ClassVar[int]  # the largest container, unless mrjob.conf says otherwise
    NODE_CORES = 4
    task_hadoop: list[str]

    def make_folder(self, uri: str) -> None:
        pass

    def arguments(self, temporary: str) -> list[str]:
        raise NotImplementedError

    def stop_job(self) -> None:
        raise NotImplementedError

    @contextlib.contextmanager
    def work_folder(self, temporary_root: str) -> Iterator[None]:
        work_dir = self.options.work_dir
        for uri in filter(None, (work_dir, self.options.output, temporary_root)):
            if is_uri(uri) and (odd := re.search(r"[][{}*?\\,#%]", uri)):
                raise InputError(f"{uri}: Hadoop cannot write to a path with {odd[0]!r} in it; choose another name")
        if work_dir and not is_uri(work_dir):
            raise InputError(
                f"--work-dir {work_dir} is local, but tasks must reach it; give a URI such as {temporary_root}"
            )
        self.root = (
            f"{work_dir.rstrip('/')}/{WORK_FOLDER}"
            if work_dir
            else f"{temporary_root.rstrip('/')}/mrlink-{uuid.uuid4().hex}"
        )
        self.temporary = f"{self.root}/temporary-{uuid.uuid4().hex[:8]}"
        try:
            yield
        finally:
            if "_code" in vars(self):
                self.files.remove(self.temporary if work_dir else self.root)

    @lazy
    def _code(self) -> str:
        """The jobs travel with each run, so nodes never have another version than the driver."""
        self.make_folder(self.temporary)
        self.files.put(zip_jobs(os.path.join(self.scratch, CODE_NAME)), f"{self.temporary}/{CODE_NAME}")
        return f"{self.temporary}/{CODE_NAME}"

    def _new_uri(self) -> str:
        return f"{self._code.rpartition('/')[0]}/{uuid.uuid4().hex[:12]}"

    def tasks(self, size: float, per_task: float) -> int:
        return self.options.tasks or min(max(math.ceil(size / per_task), 1), _MAX_TASKS)

    def share(self, path: str) -> str:
        self.files.put(path, uri := self._new_uri())
        return uri

    def _setting(self, name: str, default: Any) -> Any:
        return (self.conf.get("jobconf") or {}).get(name, default)

    def run(self, launch: Launch, source: str | Feed, side: dict[str, str], folder: str) -> None:
        largest = int(self._setting("mrlink.node.memory.mb", self.NODE_MEGABYTES))
        cores = self.options.threads or int(self._setting("mrlink.node.cores", self.NODE_CORES))
        threads = threads_that_fit(launch, cores, largest << 20, mapped_counts=True)
        jobconf: dict[str, Any] = {}
        for phase in ("map", "reduce"):
            jobconf[f"mapreduce.{phase}.memory.mb"] = container_megabytes(launch.memory, threads)
            jobconf[f"mapreduce.{phase}.cpu.vcores"] = threads
            jobconf[f"mapreduce.{phase}.java.opts"] = _JVM_OPTIONS
        # A large reducer that starts early can keep a large mapper from ever getting its node.
        jobconf |= {"mapreduce.job.reduce.slowstart.completedmaps": 1, "mapreduce.task.io.sort.mb": 128}
        jobconf |= {"mapreduce.reduce.shuffle.input.buffer.percent": 0.3}
        jobconf = {name: self._setting(name, value) for name, value in jobconf.items()}
        # These decide whether the result is right, so a cluster's own defaults must not.
        jobconf |= {"mapreduce.input.linerecordreader.line.maxlength": 2**31 - 1, "mapreduce.job.maps": launch.mappers}
        jobconf |= {"mapreduce.output.fileoutputformat.compress": "false", "mapreduce.job.reduces": launch.reducers}

        temporary = self._new_uri()
        local = os.path.join(self.scratch, temporary.rpartition("/")[2])
        os.makedirs(os.path.join(local, "errors"))
        if isinstance(source, Feed):
            self.write_feed(source, os.path.join(local, MANIFEST))
            inputs = ([f"{temporary}/{MANIFEST}"] if source.lines else []) + source.splittable
            jobconf["mapreduce.input.fileinputformat.split.minsize"] = (
                source.least_split if source.splittable else 1 << 50
            )
        else:
            inputs = [source]
        self.files.put(local, temporary)
        arguments = [
            *self.arguments(temporary),
            "--local-tmp-dir",
            self.scratch,
            "--files",
            f"{self._code}#{CODE_NAME}",
        ]
        arguments += [f"--{name}={uri}#{name}" for name, uri in side.items()]
        if not launch.job([]).steps()[-1].has_explicit_reducer:
            del jobconf["mapreduce.job.reduces"]  # it would override mrjob's 0
        arguments += [f"--jobconf={name}={value}" for name, value in jobconf.items()]
        environment = {
            name: value
            for name, value in _TASK_ENVIRONMENT.items()
            if name == "PYTHONPATH" or name not in (self.conf.get("cmdenv") or {})
        }
        arguments += [f"--cmdenv={name}={value}" for name, value in environment.items()]
        site = {
            "mapper_threads": threads,
            "reducer_threads": threads,
            "errors": f"{temporary}/errors",
            "hadoop": combine_cmds(self._setting("mrlink.node.hadoop.bin", self.task_hadoop)),
        }
        self.progress.say(
            f"{launch.titles[-1]}: submitted to the cluster, in containers of {jobconf['mapreduce.map.memory.mb']} MB"
        )
        try:
            self.start(launch, site, arguments, [literal(uri) for uri in inputs], folder)
        except KeyboardInterrupt:
            with contextlib.suppress(Exception):
                self.stop_job()
            raise

    def failure(self, error: Exception, errors_folder: str) -> MrlinkError:
        found = super().failure(error, errors_folder)
        if isinstance(found, RunError) and not self.files.read_all(errors_folder, "error-"):
            return RunError(
                f"{found}. No task left an error of its own: check that the nodes' python_bin has mrlink's libraries"
            )
        return found
