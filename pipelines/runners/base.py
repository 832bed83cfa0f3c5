"""What every runner does: find its settings, start an mrjob job, follow it, and explain a failure."""

import contextlib
import io
import json
import logging
import os
import re
import sys
from typing import Any, ClassVar

from mrjob.conf import combine_opts, find_mrjob_conf, load_opts_from_mrjob_confs
from mrjob.options import _combiners

from mrlink.mr_jobs.core.errors import InputError, MrlinkError, RunError, explain
from mrlink.mr_jobs.core.storage import is_uri
from mrlink.pipelines import sizing
from mrlink.pipelines.launch import Feed, Launch, Memory
from mrlink.pipelines.options import Options
from mrlink.pipelines.progress import Progress
from mrlink.pipelines.runners.filesystems import Files

_TOLD_TO_TASKS = ("mappers", "reducers", "panels", "checksums", "is_last_reader")


class Runner:
    MRJOB_RUNNER: ClassVar[Any]
    on_this_machine: ClassVar[bool]
    jobs_start_slowly: ClassVar[bool] = False  # so that it pays to run several as one
    root: str  # the work folder
    files: Files

    def __init__(self, options: Options, progress: Progress, scratch: str) -> None:
        self.options, self.progress, self.scratch = options, progress, scratch
        self.launch: Launch | None = None
        self.logged_errors: list[str] = []

    def opened(self) -> contextlib.AbstractContextManager[None]:
        """Set root and files, and clean up afterwards."""
        raise NotImplementedError

    def tasks(self, size: float, per_task: float) -> int:
        """How many tasks share work of this size, where per_task is a few minutes' worth."""
        raise NotImplementedError

    @property
    def largest_task(self) -> int:
        """In bytes."""
        raise NotImplementedError

    @property
    def task_cores(self) -> int:
        raise NotImplementedError

    def task_bytes(self, memory: Memory, threads: int) -> float:
        """All that a task needs, with the pages that it maps."""
        return sizing.task_bytes(memory, threads, with_jvm=not self.on_this_machine)

    def threads(self, launch: Launch) -> int:
        return sizing.threads_that_fit(launch, self.task_cores, self.largest_task, not self.on_this_machine)

    def share(self, paths: list[str]) -> list[str]:
        """Where tasks find these local files."""
        raise NotImplementedError

    def keeping(self, results: str) -> contextlib.AbstractContextManager[None]:
        """Surrounds the delivery of a folder of results, which a cluster keeps if that fails."""
        return contextlib.nullcontext()

    def run(self, launch: Launch, source: str | Feed, side: dict[str, str], folder: str) -> None:
        """Run a job. Its output goes to folder/out."""
        raise NotImplementedError

    def check_reach(self, path: str) -> None:
        if is_uri(path) and self.on_this_machine:
            raise InputError(f"{path} is on a cluster; pass -r {'emr' if path.startswith('s3') else 'hadoop'}")

    def read_conf(self) -> None:
        here = "mrjob.conf" if os.path.isfile("mrjob.conf") else None
        path = self.options.conf_path or here or find_mrjob_conf()
        self.conf_path = path
        self.conf_paths = [os.path.abspath(path)] if path else []
        try:
            found = [settings for _, settings in load_opts_from_mrjob_confs(self.options.runner, self.conf_paths)]
            self.conf: dict[str, Any] = combine_opts(_combiners(self.MRJOB_RUNNER.OPT_NAMES), *found)
        except Exception as error:  # YAML has many
            raise InputError(
                f"{path}: cannot read these runner settings ({error}); correct them, or pass -c FILE"
            ) from None

    def hear(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if (step := re.match(r"Running step (\d+) of", text)) and self.launch:
            self.begin_step(int(step[1]) - 1)
        elif record.levelno >= logging.ERROR:
            self.logged_errors.append(text)
        elif text.startswith("Unexpected option"):
            self.progress.say(text)

    def begin_step(self, number: int) -> None:
        assert self.launch
        self.progress.begin(self.launch.titles[number])

    def start(self, launch: Launch, site: dict[str, Any], arguments: list[str], inputs: list[str], folder: str) -> None:
        """Run the job to its end through mrjob."""
        settings_path = os.path.join(self.scratch, "settings.json")
        site = site | {name: getattr(launch, name) for name in _TOLD_TO_TASKS}
        with open(settings_path, "w") as file:
            file.write(json.dumps({"settings": launch.settings, "site": site}))
        arguments = [
            *arguments,
            "-r",
            self.options.runner,
            "--settings",
            settings_path,
            "--output-dir",
            f"{folder}/out",
        ]
        arguments += ["-c", *self.conf_paths] if self.conf_paths else ["--no-conf"]
        arguments += [
            "--cleanup",
            "LOCAL_TMP",
            "--cleanup-on-failure",
            "LOCAL_TMP",
            "--no-check-input-paths",
            "--no-bootstrap-mrjob",
        ]
        job = launch.job([*arguments, *inputs])
        self.launch, self.logged_errors = launch, []
        try:
            # make_runner() would mistake some of a Python caller's own arguments for those of a task.
            with self.MRJOB_RUNNER(**job._runner_kwargs() | {"stdin": io.BytesIO()}) as self.current:
                self.current.owner = self
                self.current.run()
        except MrlinkError:
            raise
        except Exception as error:
            raise self.failure(error, site["errors"]) from error
        finally:
            self.progress.end()

    def failure(self, error: Exception, errors: str) -> MrlinkError:
        """The task's own error if it left one, else the best that mrjob found."""
        assert self.launch
        last_words = [json.loads(line) for line in self.files.read_all(errors).splitlines()]
        if bad_input := [words["message"] for words in last_words if words["bad_input"]]:
            return InputError(
                min(
                    bad_input,
                    key=lambda text: [int(line) for line in re.findall(r", line (\d+):", text)] or [sys.maxsize],
                )
            )
        cause = last_words[0]["message"] if last_words else self.cause_of(error)
        return RunError(f"the job '{self.launch.titles[-1]}' failed: {cause}")

    def cause_of(self, error: Exception) -> str:
        """For a failure of which no task has told."""
        logged = [line.strip() for text in self.logged_errors for line in text.splitlines()]
        causes = [
            line
            for line in logged
            if re.search(r"Error\b|Exception\b|beyond|exceeded", line) and not line.startswith("Error while")
        ]
        return str(explain(RuntimeError(causes[-1]) if causes else error))

    def write_feed(self, feed: Feed, folder: str) -> None:
        os.makedirs(folder)
        for task, lines in enumerate(feed.lines):
            with open(os.path.join(folder, f"part-{task:05d}"), "w") as file:
                file.writelines(f"{line}\n" for line in lines)
