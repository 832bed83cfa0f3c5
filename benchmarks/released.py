"""The learned ranker on ego-twitter, against version 0.1.0, which is taken from git."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import OURS, heading, row, run

RELEASED = "32abe77"
ROOT = Path(__file__).resolve().parent.parent


def main():
    graph = inputs.medium()
    with tempfile.TemporaryDirectory(dir=inputs.FOLDER) as home:
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASED])
        subprocess.run(["tar", "-x", "-C", home], input=archive, check=True)
        start = f"import os, sys; os.environ['PYTHONPATH'] = {home!r}; os.execv(sys.executable, sys.argv[1:])"
        old, new = ["-c", start, sys.executable, "-P", "-m", "pipelines"], ["-m", "mrlink"]

        def seconds(program, *options):
            OURS.unlink(missing_ok=True)
            return run(*program, "predict", graph, *options, "-o", OURS).seconds

        def with_model(program):
            run(*program, "train", graph, "-o", model := Path(home, f"{len(program)}.json"))
            seconds(program, "--model", model, "--sources", inputs.sources_for(graph, 10))  # to compile its kernels
            return seconds(program, "--model", model)

        heading("Against 0.1.0", "run", "s", "0.1.0, s", "ratio", "at most")
        for title, timing, limit in (
            ("learned, saved model", with_model, "0.5"),
            ("learned, with training", lambda program: seconds(program, "--score=learned"), "1"),
        ):
            ours, theirs = timing(new), timing(old)
            row(title, ours, theirs, ours / theirs, limit)
