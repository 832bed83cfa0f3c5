"""Every core, inside one task. Kernels, numpy and Arrow all release the interpreter lock."""

import contextvars
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from mrlink.mr_jobs.core.arrays import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

# Set in the threads of in_threads() when nobody waits for their work any more. Kernels look at it for each row.
stop_flag = contextvars.ContextVar("stop_flag", default=np.zeros(1, np.uint8))  # noqa: B039 (that one is never set)


def check_not_stopped(flag: Array) -> None:
    if flag[0]:
        raise CancelledError


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Like map(), in order, with only a few items in memory at a time."""
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    stop = np.zeros(1, np.uint8)
    try:
        for item in items:
            context = contextvars.copy_context()
            context.run(stop_flag.set, stop)
            pending.append(pool.submit(context.run, work, item))
            if len(pending) > threads + threads // 2:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        stop[0] = 1
        pool.shutdown(cancel_futures=True)
