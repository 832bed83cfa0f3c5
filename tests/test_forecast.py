"""What a run says before work that is large by nature, and how it stops."""

import os
import re
import shutil
import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest

import mrlink
from mrlink.mr_jobs.core.blocks import map_block
from mrlink.mr_jobs.core.threads import in_threads, stop_flag
from mrlink.mr_jobs.graph.graph import Graph
from mrlink.mr_jobs.graph.stored import DERIVED
from mrlink.mr_jobs.scores.candidates import best_candidates
from mrlink.mr_jobs.scores.families.walks import PPR
from mrlink.mr_jobs.scores.scorer import Scorer
from mrlink.mr_jobs.scores.settings import Scoring
from tests.helpers import FOLLOWS, cli, random_links, refusal, spawn, write


def star(leaves):
    return write("star.tsv", [("source", "target"), *(("hub", leaf) for leaf in range(leaves))])


@pytest.fixture
def advice(monkeypatch):
    monkeypatch.setattr("mrlink.pipelines.forecast._WORTH_ADVICE", 1)


def test_lists_that_cannot_fit_the_disk_are_refused(monkeypatch):
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=10**9))
    message = refusal("predict", star(20_000), "--score", "ra", "--threshold", 0)
    # Each pair of leaves appears once.
    assert float(re.search(r"about ([\d.]+) million rows", message)[1]) == pytest.approx(200, rel=0.05)
    assert "1.0 GB free; raise the threshold" in message
    assert cli("predict", star(20_000), "--score", "ra", "--threshold", 0.5).rows == []


def test_the_cause_and_the_way_out_are_named(advice):
    assert "--iterations 3 would spare" in cli("predict", FOLLOWS, "--iterations", 10).err
    said = cli("predict", star(1000), "--combine", "ra=1,cn=1").err
    assert re.search(r"pass over all pairs.*--work-dir", said)
    assert re.search(r"hub \(1,000 neighbours\).*--max-degree", said)
    assert "--max-degree" not in cli("predict", star(1000)).err


def test_a_work_folder_keeps_the_pass_over_all_pairs(advice):
    edges = write("links.tsv", random_links(1))
    plain = cli("predict", edges, "--borda", "ra=1,cn=3", "--sources", write("some.txt", "n1\nn2\n"))
    assert "pass over all pairs" in cli("predict", edges, "--combine", "ra=1,cn=1", "--work-dir", "work").err
    again = cli("predict", edges, "--borda", "ra=1,cn=3", "--sources", "some.txt", "--work-dir", "work")
    assert again.out == plain.out
    assert "score statistics, from work" in again.err
    assert "pass over all pairs" not in again.err


def test_kernels_stop_when_nobody_waits_for_them():
    mrlink.prepare(FOLLOWS, output="graph")
    graph, started, outcome = Graph(map_block(f"graph/{DERIVED}")), threading.Event(), []

    def work(item):
        if not item:
            started.wait()
            raise ValueError
        started.set()
        while not stop_flag.get()[0]:
            pass
        try:
            (scorer := Scorer(graph, Scoring())).lists([PPR], np.zeros(5, np.uint32), best_candidates(scorer, 3))
        except CancelledError:
            outcome.append("stopped")

    with pytest.raises(ValueError):
        list(in_threads(work, [0, 1], 2))
    assert outcome == ["stopped"]


def test_the_first_run_compiles_on_two_cores_and_leaves_nothing(tmp_path):
    os.mkdir("tmp")
    environment = {"MRLINK_CACHE_DIR": str(tmp_path / "cache"), "TMPDIR": str(tmp_path / "tmp")}
    assert spawn("predict", FOLLOWS, env=environment).communicate()[0] == cli("predict", FOLLOWS).out
    assert os.listdir("tmp") == []
