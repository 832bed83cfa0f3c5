"""What Hadoop and EMR share: a work folder on the cluster, shipped code, and jobs that stop when we do."""

import contextlib
import math
import os
import re
import uuid
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from mrjob.conf import combine_cmds

from mrlink.mr_jobs.core.errors import InputError, RunError, explain
from mrlink.mr_jobs.core.lazy import lazy
from mrlink.mr_jobs.core.storage import is_uri, literal, split_uri
from mrlink.mr_jobs.task.reading import MANIFEST
from mrlink.pipelines.folders import WORK_FOLDER
from mrlink.pipelines.launch import Feed, Launch
from mrlink.pipelines.runners.base import Runner
from mrlink.pipelines.runners.containers import Containers
from mrlink.pipelines.runners.shipping import CODE_NAME, LIBRARIES_NAME, zip_jobs

_MAX_TASKS = 5000
_TASK_ENVIRONMENT = {"MALLOC_ARENA_MAX": "2", "ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}
_TASK_ENVIRONMENT |= {"HADOOP_CLIENT_OPTS": "-Xmx256m", "PYTHONPATH": f"{CODE_NAME}:{LIBRARIES_NAME}"}


class Cluster(Runner):
    on_this_machine, jobs_start_slowly = False, True
    containers: Containers
    task_hadoop: list[str]
    task_python: list[str]

    def make_folder(self, uri: str) -> None:
        pass

    def arguments(self, temporary: str) -> list[str]:
        """The options that this kind of cluster needs for one job."""
        raise NotImplementedError

    def stop_job(self) -> None:
        raise NotImplementedError

    @property
    def own_jobconf(self) -> dict[str, Any]:
        return self.conf.get("jobconf") or {}

    def added_to(self, name: str, values: list[str]) -> list[str]:
        """The option that adds to a list among Hadoop's settings, and keeps what the user has in it."""
        listed = ",".join(filter(None, [self.own_jobconf.get(name), *values]))
        return [f"--jobconf={name}={listed}"] if values else []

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
        self.check_reach(self.root)
        self._keeps_results = False
        try:
            yield
        finally:
            if "_temporary" in vars(self):
                self._clean_up(self._temporary if work_dir or self._keeps_results else self.root)

    def _clean_up(self, folder: str) -> None:
        """A failure here must not hide the run's own, nor fail a run whose output is whole."""
        try:
            self.files.remove(folder)
        except Exception as error:
            self.progress.warn_now(f"{folder} is left over, and can be removed: {explain(error)}")

    @contextlib.contextmanager
    def keeping(self, results: str) -> Iterator[None]:
        then = (
            "run again with --resume, or copy them" if self.options.work_dir else f"copy them, then remove {self.root}"
        )
        where = f"The results are kept in {results}; {then}"
        try:
            yield
        except BrokenPipeError:
            raise
        except KeyboardInterrupt:
            self._keeps_results = True
            self.progress.warn_now(f"{where}.")
            raise
        except Exception as error:
            self._keeps_results = True
            raise RunError(f"cannot write the output: {explain(error)}. {where}") from error

    @lazy
    def _temporary(self) -> str:
        try:
            self.make_folder(folder := f"{self.root}/temporary-{uuid.uuid4().hex[:8]}")
        except RunError as error:
            raise RunError(f"{error}; give --work-dir, or hadoop_tmp_dir in mrjob.conf, a folder of yours") from None
        return folder

    @lazy
    def _code(self) -> str:
        """The jobs travel with each run, so nodes never have another version than the driver."""
        return zip_jobs(os.path.join(self.scratch, CODE_NAME))

    def new_folder(self) -> tuple[str, str]:
        """A local folder to fill, and a URI to put it at."""
        os.mkdir(local := os.path.join(self.scratch, name := uuid.uuid4().hex[:12]))
        return local, f"{self._temporary}/{name}"

    def tasks(self, size: float, per_task: float) -> int:
        return self.options.tasks or min(max(math.ceil(size / per_task), 1), _MAX_TASKS)

    @property
    def largest_task(self) -> int:
        return self.containers.largest << 20

    @property
    def task_cores(self) -> int:
        return self.containers.cores

    def share(self, paths: list[str]) -> list[str]:
        if not paths:
            return []
        local, uri = self.new_folder()
        for number, path in enumerate(paths):
            os.symlink(os.path.abspath(path), os.path.join(local, str(number)))
        self.files.put(local, uri)
        return [f"{uri}/{number}" for number in range(len(paths))]

    def run(self, launch: Launch, source: str | Feed, side: dict[str, str], folder: str) -> None:
        jobconf, threads = self.containers.jobconf(launch), self.containers.threads(launch)
        local, temporary = self.new_folder()
        arguments = ["--local-tmp-dir", self.scratch, "--files", f"{self._code}#{CODE_NAME}"]
        if isinstance(source, Feed):
            inputs = list(source.splittable)
            if source.lines:
                self.write_feed(source, os.path.join(local, MANIFEST))
                self.files.put(local, temporary)
                inputs.append(f"{temporary}/{MANIFEST}")
            least = source.least_split if source.splittable else 1 << 50
            jobconf["mapreduce.input.fileinputformat.split.minsize"] = least
            # With Kerberos, a task has tokens only for the file systems that Hadoop knows it will read.
            systems = sorted({f"{split_uri(uri)[0]}/" for uri in source.opened})
            arguments += self.added_to("mapreduce.job.hdfs-servers", systems)
        else:
            inputs = [source]
        arguments += [f"--jobconf={name}={value}" for name, value in jobconf.items()]
        arguments += [
            f"--cmdenv={name}={value}"
            for name, value in _TASK_ENVIRONMENT.items()
            if name == "PYTHONPATH" or name not in (self.conf.get("cmdenv") or {})
        ]
        arguments += ["--task-python-bin", launch.wrapper] if launch.wrapper else []
        # With -files, Hadoop would first copy one that is on another file system to HDFS, for every step.
        shipped = [f"{quote(uri, safe=':/@')}#{name}" for name, uri in side.items()]
        arguments += [*self.added_to("mapreduce.job.cache.files", shipped), *self.arguments(temporary)]
        site = {
            "mapper_threads": threads,
            "reducer_threads": threads,
            "paths": {name: name for name in side},
            "errors": f"{temporary}-error-",
            "hadoop": combine_cmds(self.own_jobconf.get("mrlink.node.hadoop.bin", self.task_hadoop)),
        }
        self.progress.say(
            f"{launch.titles[-1]}: submitted to the cluster, in containers of {jobconf['mapreduce.map.memory.mb']} MB"
        )
        try:
            self.start(launch, site, arguments, [literal(uri) for uri in inputs], folder)
        except KeyboardInterrupt:
            try:
                self.stop_job()
            except Exception as error:
                self.progress.warn_now(f"The job may still be running, as it could not be stopped: {explain(error)}")
            raise
