"""The places where jobs run: this machine, Hadoop and EMR. Each wraps one of mrjob's runners."""

import contextlib
import importlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mrlink.pipelines.options import Options
from mrlink.pipelines.progress import Progress

if TYPE_CHECKING:
    from mrlink.pipelines.runners.base import Runner

_CLASSES = {"inline": "machine.Inline", "local": "machine.Local", "hadoop": "hadoop.Hadoop", "emr": "emr.EMR"}


@contextlib.contextmanager
def open_runner(options: Options, progress: Progress, scratch: str) -> Iterator["Runner"]:
    from mrlink.pipelines.runners.listening import listening

    module, name = _CLASSES[options.runner].split(".")
    runner = getattr(importlib.import_module(f"{__name__}.{module}"), name)(options, progress, scratch)
    with listening(runner.hear), runner.opened():
        yield runner
