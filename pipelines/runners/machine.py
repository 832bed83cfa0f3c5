"""The inline and local runners. Blocks travel by name, and side files by path."""

import contextlib
import contextvars
import glob
import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

from mrjob.local import LocalMRJobRunner

import mrlink
from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.core.kernel_cache import COMPILING, DAMAGED
from mrlink.mr_jobs.core.storage import is_uri
from mrlink.mr_jobs.core.threads import available_cores
from mrlink.mr_jobs.task.context import GuestRunner
from mrlink.mr_jobs.task.reading import MANIFEST
from mrlink.pipelines.folders import WORK_FOLDER, locked, temporary_folder
from mrlink.pipelines.launch import Feed, Launch
from mrlink.pipelines.runners.base import Runner
from mrlink.pipelines.runners.filesystems import Files

_POLL_SECONDS = 0.2
_LOCAL_TASK_SHARE = 1 / 200  # of a cluster's task: about a second of work, which is what a process costs to start


def package_home() -> str:
    return os.path.dirname(os.path.dirname(os.path.abspath(mrlink.__file__)))


class _PlannedTasks:
    """mrjob's simulated runners cut each step into twice as many tasks as cores. Run the planned ones instead."""

    owner: Any  # the Inline or Local that started this runner

    def _pick_mapper_split_size(self, input_paths: list[str], step_num: int) -> float:
        return math.inf

    def _num_reducers(self, step_num: int) -> float:
        return float(self.owner.launch.reducers / 2)


class _InlineRunner(_PlannedTasks, GuestRunner):
    pass


class _LocalRunner(_PlannedTasks, LocalMRJobRunner):
    def _run_multiple(self, funcs: Iterable[Callable[[], None]], num_processes: int | None = None) -> None:
        """Each only waits for a subprocess, so threads do. Forking the caller's process would not be safe."""
        with ThreadPoolExecutor(self._num_cores()) as pool:
            try:
                for running in [pool.submit(contextvars.copy_context().run, task) for task in funcs]:
                    running.result()
            except BaseException:
                self.owner.stop_tasks()
                pool.shutdown(cancel_futures=True)
                raise


class Inline(Runner):
    MRJOB_RUNNER: ClassVar[Any] = _InlineRunner
    on_this_machine = True

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        self.read_conf()
        self.files = Files()
        self.cores = self.options.threads or self.conf.get("num_cores") or available_cores()
        self._watching = threading.Lock()
        work_dir = self.options.work_dir
        if not work_dir:
            with temporary_folder(self.conf.get("local_tmp_dir")) as self.root:
                yield
            return
        if is_uri(work_dir):
            raise InputError(f"--work-dir {work_dir} is on a cluster; pass -r hadoop or -r emr, or a local folder")
        self.root = os.path.join(os.path.realpath(work_dir), WORK_FOLDER)
        with contextlib.ExitStack() as stack:
            try:
                os.makedirs(self.root, mode=0o700, exist_ok=True)  # it holds a copy of the links
                stack.enter_context(locked(os.path.join(self.root, "lock")))
            except BlockingIOError:
                raise InputError(
                    f"another run is using --work-dir {work_dir}; wait for it, or choose another"
                ) from None
            except (PermissionError, NotADirectoryError, FileExistsError) as error:
                raise InputError(
                    f"--work-dir {work_dir}: {error.strerror}; choose a folder that you can write to"
                ) from None
            yield

    def tasks(self, size: float, per_task: float) -> int:
        return self.options.tasks or 1

    @property
    def largest_task(self) -> int:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")

    @property
    def task_cores(self) -> int:
        return int(self.cores)

    def share(self, paths: list[str]) -> list[str]:
        return paths

    def _at_once(self, tasks: int) -> int:
        return 1

    def run(self, launch: Launch, source: str | Feed, side: dict[str, str], folder: str) -> None:
        temporary = f"{folder}/temporary"
        self.progress_path = f"{temporary}/progress"
        for path in (f"{folder}/blocks", temporary):
            os.makedirs(path)
        if isinstance(source, Feed):
            self.write_feed(source, source := f"{temporary}/{MANIFEST}")
        threads = self.threads(launch)
        site: dict[str, Any] = {"paths": side, "progress": self.progress_path, "errors": f"{temporary}/error-"}
        site |= {"shuffle_spill": temporary, "output_spill": f"{folder}/blocks"}
        site |= {"mapper_threads": math.ceil(threads / self._at_once(launch.mappers))}
        site |= {"reducer_threads": math.ceil(threads / self._at_once(launch.reducers))}
        arguments = ["--local-tmp-dir", temporary, "--num-cores", str(self.cores), *self._arguments()]
        with self._watched(launch.total()):
            self.start(launch, site, arguments, [f"{glob.escape(source)}/part-*"], folder)
        self.files.remove(temporary)

    def _arguments(self) -> list[str]:
        return []

    def stop_tasks(self) -> None:
        """Tasks fail when they next report progress."""
        with self._watching, contextlib.suppress(FileNotFoundError):
            os.remove(self.progress_path)

    def begin_step(self, number: int) -> None:
        with self._watching:
            super().begin_step(number)

    @contextlib.contextmanager
    def _watched(self, total: float) -> Iterator[None]:
        finished = threading.Event()

        def watch() -> None:
            done, last_look = 0.0, False
            while not last_look:
                last_look = finished.wait(_POLL_SECONDS)
                lines = file.read().split()
                done += sum(float(line) for line in lines if line not in (COMPILING, DAMAGED))
                with self._watching:
                    if DAMAGED in lines:
                        self.progress.warn("the cache of compiled kernels was damaged, so they were compiled again")
                    if COMPILING in lines:
                        self.progress.say("Compiling kernels for this machine. This happens only the first time.")
                    if not last_look:
                        self.progress.show(done / max(total, 1e-9))

        with open(self.progress_path, "w+") as file:
            watcher = threading.Thread(target=watch, daemon=True)
            watcher.start()
            try:
                yield
            finally:
                finished.set()
                watcher.join()


class Local(Inline):
    MRJOB_RUNNER = _LocalRunner

    def tasks(self, size: float, per_task: float) -> int:
        return self.options.tasks or min(self.cores, int(size / (per_task * _LOCAL_TASK_SHARE)) + 1)

    def _at_once(self, tasks: int) -> int:
        return min(tasks, self.cores)

    def _arguments(self) -> list[str]:
        """Tasks run elsewhere, and must find this very copy of the jobs."""
        return ["--cmdenv", f"PYTHONPATH={package_home()}"]
