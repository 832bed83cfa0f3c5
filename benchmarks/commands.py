"""Every command and method, through the command line and the Python API, on a generator seed of this run's own."""

import os
import random
import re
import shutil
import time
from pathlib import Path

from pyarrow import csv

import mrlink
from benchmarks import inputs
from benchmarks.measure import OURS, heading, row, timed

NEIGHBOURS = "cn,aa,ra,jaccard,pa"
COSTLY = "default|ppr|katz|propflow|l3|spectral|learned"
OUTPUTS = {"split": inputs.FOLDER / "split", "train": inputs.FOLDER / "model.json"}


def cases(reposts, pairs):
    """Name, command, options, and the case to compare with and the ratio that must hold, if any."""
    with_reposts = {"reposts": reposts}
    yield "ra", "predict", {"score": "ra"}, None, None
    yield "default scores", "predict", {}, None, None
    yield "ppr", "predict", {"score": "ppr"}, None, None
    for name in ("cn", "aa", "jaccard", "pa"):
        yield name, "predict", {"score": name}, "ra", 1.5
    for name in ("rtp", "rtv"):
        yield name, "predict", {"score": name} | with_reposts, "ra", 1.5
    yield "lnb", "predict", {"score": "lnb"}, "ra", 2
    for name in ("katz", "propflow", "l3", "spectral"):
        yield name, "predict", {"score": name}, "ppr", 2
    yield "ppr, directed", "predict", {"score": "ppr", "directed": True}, None, None
    for name in ("katz", "propflow"):
        yield f"{name}, directed", "predict", {"score": name, "directed": True}, "ppr, directed", 2
    yield "ra,rtv", "predict", {"score": "ra,rtv"} | with_reposts, None, None
    for kind in ("combine", "borda"):
        yield f"{kind} of ra and rtv", "predict", {kind: "ra=0.5,rtv=0.5"} | with_reposts, "ra,rtv", 3
    yield "ra, weighted", "predict", {"score": "ra", "weighted": True}, "ra", None
    yield "ra, explained", "predict", {"score": "ra", "explain": True}, "ra", None
    yield "ra, top 1,000 of all pairs", "predict", {"score": "ra", "top_n": 1000}, "ra", None
    yield "score a million pairs", "score", {"pairs": pairs, "score": NEIGHBOURS}, "ra", 2
    yield "least plausible links", "score", {"least_plausible": 1000}, "ra", None
    yield "split", "split", {"holdout": 0.1}, None, None
    yield "evaluate ra", "evaluate", {"holdout": 0.1, "score": "ra"}, "ra", 3
    yield "evaluate default scores", "evaluate", {"holdout": 0.1, "score": "ppr,cn,aa,ra"}, "default scores", 3
    yield "train", "train", {}, None, None
    yield "learned, with training", "predict", {"score": "learned"}, "default scores", 10


def through_cli(graph, command, options):
    words = [
        word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value) if word is not True
    ]
    output = OUTPUTS.get(command, OURS)
    OURS.unlink(missing_ok=True)
    run = timed(command, graph, *words, *([] if command == "evaluate" else ["-o", output]))
    shutil.rmtree(output, ignore_errors=True)
    return run


def through_api(graph, command, options):
    """The seconds, and the last column of scores if the command gives a table."""
    started = time.perf_counter()
    result = getattr(mrlink, command)(graph, **options, **{"output": OUTPUTS["train"]} if command == "train" else {})
    seconds = time.perf_counter() - started
    if command not in ("predict", "score"):
        return seconds, None
    return seconds, result.select(["score" if "score" in result.column_names else result.num_columns - 1])


def _check_same(scores):
    only = csv.ConvertOptions(include_columns=scores.column_names, column_types=scores.schema)
    if not len(scores) or csv.read_csv(OURS, None, csv.ParseOptions(delimiter="\t"), only) != scores:
        raise SystemExit("the command and the Python call disagree")


def table(title, graph, repost_count, sample=None):
    """With a sample, only the command is timed, and the cases that walk take only so many sources."""
    heading(title, "case", "command, s", "Python call, s", "peak GB", "ratio", "at most")
    seconds = {}
    reposts, pairs = inputs.reposts_for(graph, repost_count), inputs.pairs_for(graph, 10**6)
    for name, command, options, base, limit in cases(reposts, pairs):
        label = name
        if sample and command in ("predict", "evaluate") and re.search(COSTLY, name):
            options |= {"sources": inputs.sources_for(graph, sample)} if command == "predict" else {"sample": sample}
            label = f"{name}, {sample:,} sources"
        called, scores = ("", None) if sample else through_api(graph, command, options)
        run = through_cli(graph, command, options)
        if scores is not None:
            _check_same(scores)
        seconds[name] = run.seconds
        ratio = f"{run.seconds / seconds[base]:.2f} × {base}" if base else ""
        row(label, run.seconds, called, run.resident, ratio, str(limit or ""))


def main():
    sample = Path(__file__).parent.parent / "data_samples" / "follows.tsv"
    heading("The sample", "case", "s")
    os.environ["MRLINK_CACHE_DIR"] = str(cache := inputs.FOLDER / "empty-cache")
    row("the very first run", timed("predict", sample).seconds)
    row("later runs", timed("predict", sample, repeats=3).seconds)
    row("under -r local", timed("predict", sample, "-r", "local").seconds)
    shutil.rmtree(cache)
    del os.environ["MRLINK_CACHE_DIR"]

    seed = random.randrange(2, 10**6)
    small = inputs.generated(10_000, 100_000, seed)
    for _, command, options, _, _ in cases(inputs.reposts_for(small, 10_000), inputs.pairs_for(small, 100)):
        through_api(small, command, options)  # compiles the kernels
    table(f"10,000 nodes and 100,000 links, seed {seed}", small, 50_000)
    table("ego-twitter", inputs.medium(), 1_000_000)
    table(f"The large graph, seed {seed}", inputs.generated(*inputs.LARGE, seed), 1_000_000, sample=20_000)
    for path in inputs.FOLDER.glob(f"*-{seed}*"):
        path.unlink()
