"""What each rule, and each further output, adds to a run on ego-twitter."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks import inputs
from benchmarks.measure import OURS, heading, predict, row, timed


def _in_turns(command, *variants):
    """The median seconds of each, since single runs differ by more than the limit."""
    return np.median([[timed(*command, *more).seconds for more in variants] for _ in range(3)], axis=0)


def main():
    graph, rng = inputs.medium(), np.random.default_rng(inputs.SEED)
    ids, pairs = inputs.sources_for(graph, 8000), inputs.pairs_for(graph, 200_000)
    nodes = np.unique(np.concatenate(inputs.ends_of(graph)))
    with tempfile.TemporaryDirectory(dir=inputs.FOLDER) as home:
        table = np.column_stack([nodes, rng.integers(10, size=len(nodes))])
        np.savetxt(countries := Path(home, "countries.tsv"), table, "%d", "\t", header="id\tcountry", comments="")
        heading("Rules", "option", "s", "without it, s", "ratio", "at most")
        for option, value, beside in (
            ("--remove", ids, []),
            ("--dismissed", pairs, []),
            ("--summary", Path(home, "run.json"), []),
            ("--unnamed", ids, ["--explain"]),
            ("--same", "country", ["--attributes", countries, "--score", "ppr,cn,aa,ra"]),
        ):
            plain, ruled = _in_turns(["predict", graph, "-o", OURS, *beside], [], [option, value])
            row(option, ruled, plain, ruled / plain, "1.2")
        predict(graph, "--score", "ra")
        judging = "evaluate", graph, "--holdout", 0.1, "--score"
        plain, given = _in_turns(judging, ["ra,cn"], ["ra", "--predictions", f"mine={OURS}"])
        row("--predictions, in place of cn", given, plain, given / plain, "1.2")
