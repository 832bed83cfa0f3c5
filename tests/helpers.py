import contextlib
import io
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from mrlink.pipelines.cli import main

ROOT = Path(__file__).resolve().parent.parent
FOLLOWS = ROOT / "data_samples" / "follows.tsv"
REPOSTS = ROOT / "data_samples" / "reposts.tsv"
COMMAND = [sys.executable, "-m", "mrlink"]
LINUX_ONLY = pytest.mark.skipif(sys.platform != "linux", reason="the test itself needs /proc or /dev/full")


class Outcome(NamedTuple):
    status: int
    out: bytes
    err: str

    @property
    def rows(self):
        return [line.split("\t") for line in self.out.decode().splitlines()[1:]]


def cli(*arguments, status=0):
    """The command, in this process."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        found = main([str(argument) for argument in arguments])
    out.flush()
    assert status in (None, found), err.getvalue()
    return Outcome(found, out.buffer.getvalue(), err.getvalue())


def refusal(*arguments):
    """The one line with which the command refuses bad input."""
    outcome = cli(*arguments, "--quiet", status=2)
    assert not outcome.out
    [line] = outcome.err.splitlines()
    return line


def environment(**changes):
    return os.environ | changes


def spawn(*arguments, env=None, **options):
    """The command, in a process of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], env=environment(**env or {}), **pipes | options)


def write(name, content):
    """A file in the test's own folder, from text, bytes or rows."""
    if not isinstance(content, str | bytes):
        content = "".join("\t".join(map(str, row)) + "\n" for row in content)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return str(name)


def links(text, name="links.tsv"):
    """A file from "a-b b-c"."""
    return write(name, [pair.split("-") for pair in text.split()])


def random_links(seed, nodes=60, count=300, skew=2.0, hubs=0):
    """With loops, repeats and ids of mixed lengths. A hub is linked with about half of all nodes."""
    rng = np.random.default_rng(seed)
    names = rng.permutation([f"n{at}" if at % 3 else str(at) for at in range(nodes)])
    ends = (rng.random((count, 2)) ** [1, skew] * nodes).astype(int).tolist()
    for hub in range(hubs):
        ends += [[v, hub][:: rng.choice([1, -1])] for v in np.flatnonzero(rng.random(nodes) < 0.9 / (1.5 + hub / 3))]
    return [(str(names[u]), str(names[v])) for u, v in ends]


def rows_of(table):
    return list(zip(*table.to_pydict().values()))


def assert_same_rows(found, expected):
    """Equal but for the last column, a score, which must be within a billionth."""
    assert [row[:-1] for row in found] == [row[:-1] for row in expected]
    assert [row[-1] for row in found] == pytest.approx([row[-1] for row in expected], rel=2e-9)
