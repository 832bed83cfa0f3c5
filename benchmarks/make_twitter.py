"""Write a graph with the counts of twitter-2010 as a folder of Parquet files, a few million follows at a time.

    python -m benchmarks.make_twitter --share 0.1 follows/

Accounts have a rank of popularity, which their ids do not show. Each follows accounts of a better rank: most by a
power law over all ranks, and some in its own circle. Some of those follow back.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

NODES = 41_700_000
DRAWN_PER_NODE, FOLLOWED_BACK = 33.9, 0.22  # repeats are dropped, which leaves 1.2 billion pairs and 1.47 of follows
POPULARITY, ACTIVITY = 0.92, 0.7  # exponents over the rank
FLAT_TOP = 12.5  # so many of the most popular are about equal
CIRCLE, CIRCLE_SHARE = 500, 0.2
_SHUFFLE = 2_654_435_761  # a prime
_FILES = 160


def rank_of(ids, nodes):
    return ids.astype(np.int64) * _SHUFFLE % nodes


def _id_of(ranks, nodes):
    return ranks * pow(_SHUFFLE, -1, nodes) % nodes


def _follows(rng, ids, nodes):
    """Of these accounts, and back to them."""
    ranks = rank_of(ids, nodes)
    counts = rng.poisson(DRAWN_PER_NODE * (1 - ACTIVITY) * ((ranks + FLAT_TOP) / nodes) ** -ACTIVITY)
    own, luck = np.repeat(ranks, counts), rng.random(counts.sum())
    low, high = FLAT_TOP ** (1 - POPULARITY), np.repeat((ranks + FLAT_TOP) ** (1 - POPULARITY), counts)
    anyone = ((low + luck * (high - low)) ** (1 / (1 - POPULARITY)) - FLAT_TOP).astype(np.int64)
    circles = nodes // CIRCLE
    in_circle = own % circles + circles * (luck * (own // circles)).astype(np.int64)
    followed = np.where(rng.random(len(own)) < CIRCLE_SHARE, in_circle, anyone)
    pairs = np.sort((np.repeat(ids, counts) << 32 | _id_of(followed, nodes))[followed < own])
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    source, target, back = (
        (pairs >> 32).astype(np.int32),
        pairs.astype(np.int32),
        rng.random(len(pairs)) < FOLLOWED_BACK,
    )
    return pa.table({"source": np.append(source, target[back]), "target": np.append(target, source[back])})


def write(folder, nodes, seed):
    folder.mkdir(parents=True)
    for part, ids in enumerate(np.array_split(np.arange(nodes), _FILES)):
        table = _follows(np.random.default_rng([seed, part]), ids, nodes)
        path = folder / f"part-{part:03d}.parquet"
        parquet.write_table(table, path, use_dictionary=False, column_encoding="DELTA_BINARY_PACKED")


def pairs_in(folder, nodes):
    """Each linked pair once, a file at a time."""
    for path in sorted(folder.iterdir()):
        source, target = (column.to_numpy() for column in parquet.read_table(path).columns)
        first = rank_of(target, nodes) < rank_of(source, nodes)
        yield source[first], target[first]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--share", type=float, default=1, help="of twitter-2010's nodes")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    write(args.output, int(NODES * args.share), args.seed)
