"""The graphs that benchmarks run on: public ones from MRLINK_DATA, and generated ones, which are kept for reuse."""

import functools
import os
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from benchmarks import make_twitter
from benchmarks.make_graph import follower_graph, with_celebrities

FOLDER = Path(os.environ.get("MRLINK_BENCH_DIR") or Path(tempfile.gettempdir(), "mrlink-bench"))
SEED = int(os.environ.get("MRLINK_BENCH_SEED", 1))
TEXT_PREFIX = "account"
LARGE = (2_000_000, 20_000_000)
WITH_CELEBRITIES = (1_000_000, 8_000_000)


def real(name):
    if not os.environ.get("MRLINK_DATA"):
        raise SystemExit("set MRLINK_DATA to a folder of the public graphs; see docs/development.md")
    return Path(os.environ["MRLINK_DATA"], name)


def kept(make):
    """Turns a function that returns columns into one that returns a headerless TSV file of them."""

    @functools.wraps(make)
    def path_of(*arguments):
        name = "-".join([make.__name__, *(getattr(each, "stem", str(each)) for each in arguments)])
        path = FOLDER / f"{name}.tsv"
        if not path.exists():
            FOLDER.mkdir(parents=True, exist_ok=True)
            table = pa.table({str(at): column for at, column in enumerate(make(*arguments))})
            csv.write_csv(
                table,
                draft := path.with_suffix(".draft"),
                csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none"),
            )
            draft.rename(path)
        return path

    return path_of


def ends_of(path, delimiter="\t"):
    table = csv.read_csv(path, csv.ReadOptions(autogenerate_column_names=True), csv.ParseOptions(delimiter=delimiter))
    return table[0].to_numpy(), table[1].to_numpy()


@kept
def generated(nodes, links, seed):
    return follower_graph(nodes, links, seed)


@kept
def celebrities(count, seed):
    return with_celebrities(*follower_graph(*WITH_CELEBRITIES, seed), WITH_CELEBRITIES[0], count, seed)


def twitter(nodes):
    """A folder of Parquet files."""
    if not (path := FOLDER / f"twitter-{nodes}-{SEED}").exists():
        with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
            make_twitter.write(draft := Path(scratch, "follows"), nodes, SEED)
            draft.rename(path)
    return path


def large():
    return generated(*LARGE, SEED)


@kept
def _ego_twitter():
    return ends_of(real("graphs/ego-twitter.txt.gz"), " ")


@kept
def _github():
    table = csv.read_csv(real("graphs/musae_git_edges.csv.gz"))
    return table[0], table[1]


@kept
def _mathoverflow():
    return ends_of(real("temporal/sx-mathoverflow.txt.gz"), " ")


def sparse_real():
    """Heavy-tailed, by name."""
    return {"GitHub": _github(), "MathOverflow": _mathoverflow()} if os.environ.get("MRLINK_DATA") else {}


def medium():
    """ego-twitter, or without the public graphs a generated one of its size."""
    if os.environ.get("MRLINK_DATA"):
        return _ego_twitter()
    print("MRLINK_DATA is not set: a generated graph stands in for ego-twitter.")
    return generated(81_306, 1_768_149, SEED)


@kept
def with_text_ids(graph):
    return [pc.binary_join_element_wise(TEXT_PREFIX, pa.array(ids).cast(pa.string()), "_") for ids in ends_of(graph)]


@kept
def with_weights(graph):
    u, v = ends_of(graph)
    return u, v, np.random.default_rng(SEED).integers(1, 10, len(u))


@kept
def with_hub(graph, followers):
    u, v = ends_of(graph)
    hub = max(u.max(), v.max()) + 1
    return np.append(u, np.random.default_rng(SEED).choice(hub, followers, replace=False)), np.append(
        v, np.full(followers, hub)
    )


@kept
def reposts_for(graph, count):
    """Most reposts are of an account that the reposter follows, and the rest of a popular one."""
    (u, v), rng = ends_of(graph), np.random.default_rng(SEED)
    picked = rng.choice(rng.integers(len(u), size=count // 3), count)
    return u[picked], np.where(rng.random(count) < 0.7, v[picked], rng.choice(v, count))


@kept
def pairs_for(graph, count):
    """Both ends in proportion to degree, which is harder than uniform pairs."""
    return [np.random.default_rng([SEED, at]).choice(ids, count) for at, ids in enumerate(ends_of(graph))]


@kept
def sources_for(graph, count):
    return [np.random.default_rng(SEED).choice(np.unique(np.concatenate(ends_of(graph))), count, replace=False)]
