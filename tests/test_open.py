"""mrlink.open, which answers for one account at a time."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrlink
from mrlink.mr_jobs.scores.registry import SCORES
from tests.helpers import FOLLOWS, ROOT, random_links, rows_of
from tests.reference import Reference, over, round36

PLAIN = [
    name for name, each in SCORES.items() if not (each.needs_model or each.needs_spectrum or each.needs_attributes)
]
MODEL = ROOT / "tests" / "stored" / "model-1.json"


@pytest.fixture(scope="module", params=[False, True], ids=["undirected", "directed"])
def case(request, tmp_path_factory):
    folder, pairs, reposts = tmp_path_factory.mktemp("open") / "graph", random_links(4, hubs=2), random_links(5)
    mrlink.prepare(pairs, folder, directed=request.param, reposts=reposts)
    return folder, mrlink.open(folder), Reference(pairs, request.param, reposts=reposts)


def all_lists(graph, ids, scores, **options):
    return [
        (u, v, name, rank, value)
        for u in ids
        for name in scores
        for rank, (v, value) in enumerate(graph.suggest(u, name, **options), 1)
    ]


@pytest.mark.parametrize("top_k", [1, 10, 10**9])
def test_lists_are_those_of_predict(case, top_k):
    folder, graph, reference = case
    expected = rows_of(mrlink.predict(folder, score=PLAIN, top_k=min(top_k, 99)))
    assert all_lists(graph, reference.ids, PLAIN, top_k=top_k) == expected


def test_exclusions_apply_before_the_cut_and_to_one_call(case):
    _, graph, reference = case
    for u in reference.ids[:15]:
        for name in PLAIN:
            whole = graph.suggest(u, name, 9)
            assert graph.suggest(u, name, 6, exclude=["stranger", *(v for v, _ in whole[:3])] * 400) == whole[3:]
            assert graph.suggest(u, name, 6) == whole[:6]


def test_pairs_are_those_of_score(case):
    folder, graph, reference = case
    pairs = [(u, v) for u in reference.ids[::9] for v in reference.ids[::3]]
    found = [(u, v, *(graph.score(u, v, name) for name in PLAIN)) for u, v in pairs]
    assert found == rows_of(mrlink.score(folder, pairs, score=PLAIN))


def assert_best(found, scores, reference, barred):
    allowed = [v for v in np.flatnonzero(scores > 0) if v not in barred]
    best = sorted(allowed, key=lambda v: (-round36(scores[v]), -reference.degree[v], v))[:10]
    assert found == [(reference.ids[v], pytest.approx(scores[v], rel=2e-9)) for v in best]


def test_similar_is_the_cosine_of_followers(case):
    _, graph, reference = case
    followers = reference.out.sum(axis=0)
    cosine = over(reference.out.T @ reference.out, np.sqrt(np.outer(followers, followers)))
    for u, name in enumerate(reference.ids):
        assert_best(graph.similar(name), cosine[u], reference, [u])


@given(st.sets(st.integers(0, 50), min_size=1, max_size=12), st.none() | st.integers(51, 55))
def test_links_replace_the_first_hop(case, chosen, source):
    _, graph, reference = case
    first, out, both = np.isin(np.arange(len(reference.ids)), list(chosen)) * 1.0, reference.out, reference.both
    step, common, start = over(both, both.sum(axis=1, keepdims=True)), first @ out, first / first.sum()
    expected = {
        "cn": common,
        "ra": over(first, out.sum(axis=1)) @ out,
        "jaccard": over(common, first.sum() + out.sum(axis=0) - common),
        "cosine": over(common, np.sqrt(first.sum() * out.sum(axis=0))),
        "pa": first.sum() * out.sum(axis=0),
        "rtv": first @ reference.reposts,
        "ppr": start / 4 + start @ step / 8 + start @ step @ step / 8,
        "l3": first @ over(both, np.sqrt(np.outer(*[both.sum(axis=1)] * 2))) @ both,
        "katz": first * 0.005 + first @ both * 0.005**2 + first @ both @ both * 0.005**3,
    }
    account, follows = source and reference.ids[source], [reference.ids[v] for v in chosen]
    for name, scores in expected.items():
        assert_best(graph.suggest(account, name, links=follows), scores, reference, [*chosen, source])


def test_links_leave_the_graph_as_it_was(case):
    _, graph, reference = case
    before = all_lists(graph, reference.ids, PLAIN)
    for name in PLAIN:
        assert graph.suggest("newcomer", name, links=[]) == []
        for u in ("newcomer", *reference.ids[:5]):
            assert not {u, "n1", "n2"} & {v for v, _ in graph.suggest(u, name, links=["n1", "n2", "n1"])}
    assert all_lists(graph, reference.ids, PLAIN) == before


def test_a_model():
    mrlink.prepare(FOLLOWS, "graph", directed=False)
    with pytest.raises(mrlink.InputError, match="directed"):
        mrlink.open("graph", MODEL)
    mrlink.prepare(FOLLOWS, "plain")
    graph, expected = mrlink.open("plain", model=MODEL), rows_of(mrlink.predict("plain", model=MODEL, score="learned"))
    assert all_lists(graph, dict.fromkeys(row[0] for row in expected), ["learned"]) == expected
    assert graph.score(*expected[0][:2], "learned") == expected[0][-1]
    assert len(graph.suggest(score="learned", links=["ride_gus", "ride_jo"], top_k=3)) == 3


def test_bad_questions(case):
    _, graph, _ = case
    for ask in (graph.suggest, graph.similar, lambda u: graph.score("n1", u), lambda u: graph.suggest(links=[u])):
        with pytest.raises(KeyError, match="stranger"):
            ask("stranger")
    for options, message in [({"score": "x"}, "unknown"), ({"score": "learned"}, "model="), ({"top_k": 0}, "top_k")]:
        with pytest.raises(mrlink.InputError, match=message):
            graph.suggest("n1", **options)
    with pytest.raises(mrlink.InputError, match="mrlink prepare"):
        mrlink.open(FOLLOWS)


def test_threads_and_forks_share_one_graph(case):
    folder, graph, reference = case
    expected, shared = all_lists(graph, reference.ids, PLAIN), mrlink.open(folder)

    def check():
        assert all_lists(shared, reference.ids, PLAIN) == expected

    with ThreadPoolExecutor(4) as pool:
        threads = [pool.submit(check) for _ in range(8)]
        forks = [multiprocessing.get_context("fork").Process(target=check, daemon=True) for _ in range(3)]
        for fork in forks:
            fork.start()
        for fork in forks:
            fork.join(60)
    assert [each.result() for each in threads] == [None] * 8
    assert [fork.exitcode for fork in forks] == [0] * 3


def test_it_loads_no_mrjob(case):
    ask = f"graph = mrlink.open({str(case[0])!r}); [graph.suggest('n1', name) for name in {PLAIN}]"
    code = f"import sys, mrlink; {ask}; print(sorted({{'mrjob', 'numba', 'pyarrow'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['numba']\n"
