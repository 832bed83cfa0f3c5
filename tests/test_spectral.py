"""spectral, against exact vectors and against itself."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrlink
from mrlink.mr_jobs.scores import spectrum
from tests.helpers import FOLLOWS, cli, random_links, rows_of, spawn, write
from tests.reference import Reference


def circles(seed, count=6, size=30):
    """Dense circles, so that as many vectors stand out from the rest."""
    rng = np.random.default_rng(seed)
    pairs = itertools.permutations(range(count * size), 2)
    return [(f"n{u}", f"n{v}") for u, v in pairs if rng.random() < (0.35 if u // size == v // size else 0.004)]


LINKS = circles(1)


def all_scores(edges, ids, **options):
    pairs = list(itertools.product(ids, ids))
    return mrlink.score(edges, pairs, score="spectral", **options)["spectral"].to_numpy().reshape(len(ids), -1)


def assert_close(found, expected, share):
    np.fill_diagonal(expected, 0)
    assert np.abs(found - expected).max() <= share * max(np.abs(expected).max(), 1)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_against_exact_vectors(directed, weighted):
    rows = [(u, v, 1 + len(u + v) % 3) for u, v in LINKS]
    reference, edges = Reference(rows, directed, weighted), write("links.tsv", [("source", "target", "weight"), *rows])
    found = all_scores(edges, reference.ids, rank=6, directed=directed, weighted=weighted)
    assert found.min() < 0
    assert_close(found, reference.spectral(6), 0.05)
    assert directed or np.array_equal(found, found.T)


@given(st.integers(0, 10**6), st.booleans())
def test_a_small_graph_comes_back_as_it_is(seed, directed):
    reference = Reference(links := [("a", "b"), *random_links(seed, 25, seed % 90)], directed)
    assert_close(all_scores(links, reference.ids, directed=directed), reference.out, 0.01)


def test_the_summary_says_when_the_rank_is_too_high():
    assert "--rank 128 gives so small a graph back" in cli("predict", FOLLOWS, "--score", "spectral").err


@pytest.mark.parametrize("directed", [False, True])
def test_lists_are_the_true_best_for_those_vectors(directed):
    reference = Reference(links := random_links(3, 300, 1500, hubs=2), directed)
    scores = all_scores(links, reference.ids, rank=12, directed=directed)
    reference.scores = lambda method: scores
    for filters in ({}, {"targets": reference.ids[::7], "exclude": random_links(3, 300, 4000)}):
        found = rows_of(mrlink.predict(links, score="spectral", rank=12, directed=directed, top_k=5, **filters))
        expected = reference.lists(["spectral"], 5, **filters)
        assert [row[:4] for row in found] == [row[:4] for row in expected]
        assert [row[4] for row in found] == pytest.approx([row[4] for row in expected], rel=1e-9)


def test_the_same_bytes_however_it_is_run(monkeypatch):
    words = "predict", write("links.tsv", LINKS), "--score", "spectral", "--rank", 20, "--directed"
    plain = cli(*words).out
    assert spawn(*words, env={"OPENBLAS_CORETYPE": "Nehalem"}).communicate()[0] == plain
    monkeypatch.setattr(spectrum, "_RANGE_WORK", 3000)
    assert cli(*words, "--tasks", 3, "--threads", 1).out == plain
    assert cli(*words, "-r", "local").out == plain


def test_the_plan_lists_the_multiplies_and_a_work_folder_keeps_the_last():
    words = "predict", write("links.tsv", LINKS), "--score", "spectral", "--rank", 6, "--work-dir", "work"
    assert len(re.findall("spectral multiply", cli(*words, "--plan").out.decode())) == spectrum.MULTIPLIES
    first, again = cli(*words), cli(*words)
    assert "s  spectral multiply 1" in first.err
    assert "s  spectral multiply" not in again.err
    assert again.out == first.out


def test_it_is_evaluated_and_combined_without_seeing_test_links():
    train, test = mrlink.split(LINKS, holdout=0.2)
    options = {"score": "spectral,pa", "rank": 6, "combine": "spectral=1,ra=1"}
    found = mrlink.evaluate(train, test=test, **options)["methods"]
    assert found["spectral"]["auc"] > 0.9 > 0.6 > found["pa"]["auc"]
    assert found["combine:spectral=1,ra=1"]["auc"] > 0.9
    wanted = {pair for u, v in rows_of(test) for pair in ((u, v), (v, u))}
    listed = rows_of(mrlink.predict(train, score="spectral", rank=6))
    right = sum(row[:2] in wanted for row in listed)
    assert found["spectral"]["precision@10"] == pytest.approx(right / 10 / len({u for u, _ in wanted}))


@pytest.mark.parametrize("directed", [False, True])
def test_an_open_graph(directed):
    mrlink.prepare(LINKS, "graph", directed=directed)
    graph, listed = mrlink.open("graph"), rows_of(mrlink.predict("graph", score="spectral", sources=["n7"]))
    assert graph.suggest("n7", "spectral") == [row[1::3] for row in listed]
    reference = Reference(LINKS, directed)
    own = [reference.ids[v] for v in np.flatnonzero(reference.out[reference.index["n7"]])]
    again = dict(graph.suggest("n7", "spectral", 20, links=own))
    assert [again[row[1]] for row in listed[:3]] == pytest.approx([row[4] for row in listed[:3]], rel=0.1)
