"""Time whole processes, and check that two results agree."""

import contextlib
import dataclasses
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from pyarrow import csv

from benchmarks.inputs import FOLDER

OURS, THEIRS = FOLDER / "ours.tsv", FOLDER / "theirs.tsv"


@dataclasses.dataclass
class Run:
    seconds: float
    resident: float  # the peak, in GB, with mapped files; not a number where there is no /proc
    log: str
    peaks: dict  # by job: [heap, scratch disk] in GB

    @property
    def steps(self):
        return {name: float(seconds) for seconds, name in re.findall(r"([\d.]+) s  (.*)", self.log)}


def run(*command, watch=False):
    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch, tempfile.TemporaryFile("w+") as log:
        environment = os.environ | {"TMPDIR": scratch, "MRJOB_CONF": os.devnull}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed copy has its bytecode, as the libraries do
        peaks, finished = {"resident": float("nan")}, threading.Event()
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, command)], stdout=subprocess.DEVNULL, stderr=log, env=environment
        )
        watcher = threading.Thread(target=_watch, args=(process.pid, Path(scratch) if watch else None, peaks, finished))
        watcher.start()
        process.wait()
        seconds = time.perf_counter() - started
        finished.set()
        watcher.join()
        log.seek(0)
        if process.returncode:
            raise SystemExit(f"{command} failed:\n{log.read()}")
        return Run(seconds, peaks.pop("resident"), log.read(), peaks)


def _watch(pid, scratch, peaks, finished):
    """The process's own high-water mark is read here, because getrusage() would add that of this parent."""
    free = shutil.disk_usage(FOLDER).free
    while not finished.wait(0.1):
        with contextlib.suppress(OSError, TypeError, ValueError):
            status = Path(f"/proc/{pid}/status").read_text()
            heap, peaks["resident"] = (
                int(re.search(rf"{name}:\s+(\d+)", status)[1]) * 1024e-9 for name in ("RssAnon", "VmHWM")
            )
            if scratch:
                job = max(scratch.glob("*/*/*/temporary"), key=os.path.getmtime).parts[-3].partition("-")[0]
                peaks[job] = np.maximum(peaks.get(job, 0), [heap, (free - shutil.disk_usage(FOLDER).free) / 1e9])


def timed(*arguments, repeats=1):
    """The median run."""
    runs = [run("-m", "mrlink", *arguments) for _ in range(repeats)]
    return sorted(runs, key=lambda each: each.seconds)[repeats // 2]


def predict(graph, *options, repeats=1):
    OURS.unlink(missing_ok=True)
    return timed("predict", graph, *options, "-o", OURS, repeats=repeats)


def _scores_in_order(path):
    table = csv.read_csv(
        path,
        parse_options=csv.ParseOptions(delimiter="\t"),
        convert_options=csv.ConvertOptions(
            include_columns=["source", "method", "rank", "score"], column_types={"score": "float64"}
        ),
    )
    method = pc.index_in(table["method"], table["method"].unique().sort()).to_numpy()
    keys = (table["source"].to_numpy() * 16 + method) * 1024 + table["rank"].to_numpy()
    order = np.argsort(keys)
    return keys[order], table["score"].to_numpy()[order]


def check_same_scores(ours=OURS, theirs=THEIRS):
    """The same score at each rank of each list. Others use float32 and break ties their own way."""
    (our_keys, our_scores), (their_keys, their_scores) = map(_scores_in_order, (ours, theirs))
    if not (
        len(our_keys)
        and np.array_equal(our_keys, their_keys)
        and np.allclose(our_scores, their_scores, rtol=1e-3, atol=0)
    ):
        raise SystemExit(f"{ours} and {theirs} disagree, so no ratio is reported")


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells):
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
