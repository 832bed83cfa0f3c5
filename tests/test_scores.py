"""Every method and option against the dense reference, and against networkx."""

import re

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import mrlink
from benchmarks.make_graph import follower_graph
from mrlink.mr_jobs.kernels import accumulator
from mrlink.mr_jobs.scores import statistics
from tests.helpers import assert_same_rows, cli, random_links, refusal, rows_of, write
from tests.reference import Reference, by_id, round36

GRAPH_SCORES = ["ppr", "cn", "aa", "ra", "jaccard", "cosine", "pa", "katz", "propflow", "lnb", "l3"]
SCORES = [*GRAPH_SCORES, "rtp", "rtv"]
COMBINATIONS = {
    "combine": ["ra=0.3,rtp=0.7", "ppr=1,pa=0.1,lnb=2"],
    "borda": ["ra=0.5,rtp=0.5", "pa=0.25,katz=0.5,rtv=1"],
}
METHODS = SCORES + [f"{kind}:{text}" for kind, texts in COMBINATIONS.items() for text in texts]


def case(seed, weighted=False, links=None, **options):
    """A random graph with reposts: its reference, and the arguments that name it."""
    rng = np.random.default_rng(seed)
    links = [(u, v, round(rng.uniform(0.1, 5), 2) if weighted else 1) for u, v in links or random_links(seed)]
    reposts = [(u, v, int(rng.integers(1, 4))) for u, v in random_links(seed + 100, nodes=66, count=120)]
    files = {"edges": write("links.tsv", [("source", "target", "weight"), *links])}
    files["reposts"] = write("reposts.tsv", [("source", "target", "count"), *reposts])
    return Reference(links, weighted=weighted, reposts=reposts, **options), files | options | {"weighted": weighted}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("directed", "via"), [(False, "path"), *((True, via) for via in ("path", "followees", "followers", "any"))]
)
def test_lists(directed, via, weighted):
    reference, arguments = case(len(via), weighted, directed=directed, via=via)
    found = mrlink.predict(**arguments, score=SCORES, **COMBINATIONS, top_k=7)
    assert_same_rows(rows_of(found), reference.lists(METHODS, 7))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"iterations": 1},
        {"iterations": 2, "alpha": 0.85},
        {"iterations": 6, "beta": 0.1},
        {"alpha": 1},
        {"max_degree": 12},
    ],
)
def test_options(options, directed):
    reference, arguments = case(7, directed=directed, **options)
    assert_same_rows(rows_of(mrlink.predict(**arguments, score=SCORES, top_k=4)), reference.lists(SCORES, 4))


@pytest.mark.parametrize(
    ("directed", "via"), [(False, "path"), (True, "path"), (True, "followers"), (True, "followees")]
)
@pytest.mark.parametrize("top_k", [1, 10, 40])
def test_skipping_hubs_changes_nothing(directed, via, top_k):
    reference, arguments = case(3, links=random_links(3, 900, 1500, hubs=9), directed=directed, via=via)
    for methods in (["ra"], ["cn", "aa", "ra", "ppr", "katz", "propflow"]):
        assert_same_rows(
            rows_of(mrlink.predict(**arguments, score=methods, top_k=top_k)), reference.lists(methods, top_k)
        )


def test_a_graph_too_large_for_the_cache_against_scipy(tmp_path):
    """Only so many nodes make rows use hashed tables, and nodes share the sieve's cells."""
    ends = np.column_stack(follower_graph(300_000, 1_000_000, 1))
    assert len(np.unique(ends)) > accumulator._ALWAYS_CACHED
    np.savetxt("links.txt", ends, "%d")
    assert_matches_scipy(tmp_path / "links.txt", directed=False)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("keep_existing", [False, True])
def test_filters(directed, keep_existing):
    reference, arguments = case(11, directed=directed)
    filters = {
        "sources": reference.ids[::2],
        "targets": [*reference.ids[5:45], "stranger"],
        "keep_existing": keep_existing,
    }
    filters["exclude"] = [*random_links(11, count=900)[300:], ("stranger", "n1"), ("stranger", "other")]
    found = mrlink.predict(**arguments, **filters, score=SCORES, combine=COMBINATIONS["combine"], top_k=5)
    assert_same_rows(rows_of(found), reference.lists(METHODS[:-2], 5, **filters))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("filtered", [False, True])
def test_top_n(directed, filtered):
    reference, arguments = case(5, directed=directed)
    filters = {"sources": reference.ids[10:], "targets": reference.ids[:50]} if filtered else {}
    found = mrlink.predict(**arguments, **filters, score=SCORES, **COMBINATIONS, top_n=40, block_rows=7)
    expected = [
        (u, v, method, rank, score)
        for method in METHODS
        for rank, (u, v, score) in enumerate(reference.all_pairs(method, **filters)[:40], 1)
    ]
    assert_same_rows(rows_of(found), expected)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("threshold", [0, 0.02, 1 / 3, 2, 90, 3000])
def test_threshold(directed, threshold):
    reference, arguments = case(6, directed=directed)
    found = rows_of(mrlink.predict(**arguments, score=SCORES, **COMBINATIONS, threshold=threshold))
    for method in METHODS:
        expected = [pair for pair in reference.all_pairs(method) if pair[2] >= threshold * (1 - 1e-10)]
        assert_same_rows(
            [(u, v, score) for u, v, name, _, score in found if name == method],
            sorted(expected, key=lambda pair: by_id(pair[0])),
        )


@pytest.mark.parametrize(
    ("directed", "weighted", "via"),
    [(False, False, "path"), (True, True, "path"), (True, False, "followees"), (True, False, "any")],
)
def test_given_pairs(directed, weighted, via):
    reference, arguments = case(8, weighted, directed=directed, via=via)
    pairs = [pair for pair in random_links(9, count=700) if pair[0] != pair[1]]
    found = mrlink.score(**arguments, pairs=pairs, score=SCORES, **COMBINATIONS)
    assert found.column_names == ["source", "target", *METHODS]
    assert rows_of(found.select([0, 1])) == pairs
    at = tuple(np.array([[reference.index[name] for name in pair] for pair in pairs]).T)
    for method in METHODS:
        ranked = reference.candidate[at] | (not method.startswith("borda"))  # linked pairs have no rank of their own
        assert found[method].to_numpy()[ranked] == pytest.approx(reference.scores(method)[at][ranked], rel=2e-9), method


def test_lists_and_pairs_agree_to_the_last_digit():
    _, arguments = case(2, links=random_links(2, 600, 2500, hubs=3), directed=True)
    lists = mrlink.predict(**arguments, score=SCORES, **COMBINATIONS)
    scores = mrlink.score(**arguments, pairs=lists.select([0, 1]), score=SCORES, **COMBINATIONS).to_pydict()
    assert [scores[method][at] for at, method in enumerate(lists["method"].to_pylist())] == lists["score"].to_pylist()


@pytest.mark.parametrize(
    ("directed", "via"), [(False, "path"), *((True, via) for via in ("path", "followees", "followers", "any"))]
)
def test_least_plausible_links_are_scored_as_if_absent(directed, via):
    links, methods = random_links(4, 15, 70), ["cn", "aa", "ra", "jaccard", "pa"]
    found = rows_of(mrlink.score(links, least_plausible=1000, score=methods, directed=directed, via=via))
    assert len(found) == len(methods) * len(
        {pair if directed else frozenset(pair) for pair in links if pair[0] != pair[1]}
    )
    for u, v, method, _, score in found:
        rest = [pair for pair in links if pair != (u, v) and (directed or pair != (v, u))]
        without = Reference([*rest, (u, u), (v, v)], directed, via=via)
        assert score == pytest.approx(without.scores(method)[without.index[u], without.index[v]])
    for method in methods:
        scores = [row[4] for row in found if row[2] == method]
        assert scores == sorted(scores)


def test_fill_pads_with_the_most_followed():
    links = [("a", "star"), ("b", "star"), ("c", "star"), ("a", "b"), ("c", "b"), ("d", "a"), ("c", "e")]
    found = mrlink.predict(links, directed=True, score="cn", top_k=3, fill=True, sources=["d", "newcomer"])
    assert rows_of(found.drop_columns("method")) == [
        ("d", "b", 1, 1, ""), ("d", "star", 2, 1, ""), ("d", "e", 3, 0, "popular"),
        ("newcomer", "star", 1, 0, "popular"), ("newcomer", "b", 2, 0, "popular"), ("newcomer", "a", 3, 0, "popular"),
    ]  # fmt: skip


def test_reasons_name_the_neighbours_that_add_most():
    links = random_links(1, count=500)
    reference = Reference(links)
    for u, v, _, _, _, reason, _ in rows_of(mrlink.predict(links, score="ra", explain=True, top_k=2)):
        shared = np.flatnonzero(reference.both[reference.index[u]] * reference.both[reference.index[v]])
        named = [reference.index[name] for name in reason.removeprefix("through ").split(", ")]
        assert set(named) <= set(shared)
        assert reference.degree[named].tolist() == sorted(reference.degree[shared])[:3]


def test_the_window_of_reposts():
    log = write(
        "log.csv",
        "reposter,author,time\nu,a,2024-01-01\nu,a,2024-02-01\nu,b,2024-02-15\nu,b,2024-03-01\nu,u,2024-02-02\n",
    )
    outcome = cli(
        "predict",
        write("g.tsv", "u\tk\n"),
        "--reposts",
        log,
        "--score",
        "rtp",
        "--since",
        "2024-02-01",
        "--until",
        "2024-03-01",
    )
    assert outcome.rows == [["u", "a", "rtp", "1", "1"], ["u", "b", "rtp", "2", "1"]]
    assert "1 self-repost, 2 outside the window" in outcome.err


def test_borda_beyond_the_exact_pairs_is_close_and_says_so(monkeypatch):
    monkeypatch.setattr(statistics, "EXACT_PAIRS", 200)
    links = random_links(1, 150, 900)
    reference, method = Reference(links), "borda:ppr=1,aa=1"
    outcomes = [
        cli("predict", write("g.tsv", links), "--borda", "ppr=1,aa=1", "--top-k", 200, "--block-rows", rows)
        for rows in (3, 1000)
    ]
    assert outcomes[0].out == outcomes[1].out
    assert "come from a histogram" in outcomes[0].err
    scores = reference.scores(method)
    errors = [
        abs(float(score) - scores[reference.index[u], reference.index[v]]) for u, v, _, _, score in outcomes[0].rows
    ]
    assert 0 < max(errors) < 20
    assert errors[np.argmax([float(row[4]) for row in outcomes[0].rows])] == 0


@given(
    st.lists(
        st.tuples(*[st.sampled_from(["a", "b", "c", "10", "9", "007", "é", "a#b", "node with a long name"])] * 2),
        min_size=1,
        max_size=30,
    ),
    st.booleans(),
    st.integers(1, 4),
    st.integers(1, 5),
)
def test_any_small_graph(links, directed, iterations, top_k):
    found = mrlink.predict(
        links, directed=directed, iterations=iterations, top_k=top_k, score=GRAPH_SCORES, combine="cn=1,pa=1"
    )
    assert_same_rows(
        rows_of(found),
        Reference(links, directed, iterations=iterations).lists([*GRAPH_SCORES, "combine:cn=1,pa=1"], top_k),
    )


def test_against_networkx():
    graph = nx.powerlaw_cluster_graph(80, 3, 0.4, seed=1)
    pairs = list(nx.non_edges(graph))
    found = mrlink.score(graph, pairs, score="cn,aa,ra,jaccard,pa,ppr", iterations=40)
    for name, index in {
        "aa": nx.adamic_adar_index,
        "ra": nx.resource_allocation_index,
        "jaccard": nx.jaccard_coefficient,
        "pa": nx.preferential_attachment,
    }.items():
        assert found[name].to_pylist() == pytest.approx([score for _, _, score in index(graph, pairs)])
    assert found["cn"].to_pylist() == [len(nx.common_neighbors(graph, *pair)) for pair in pairs]
    ranks = {u: nx.pagerank(graph, 0.5, {u: 1}, tol=1e-14) for u in graph}
    assert found["ppr"].to_pylist() == pytest.approx([ranks[u][v] for u, v in pairs], rel=1e-5)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_real_reposts(data, weighted):
    follows, reposts = (data / "reposts" / f"olympics-{name}.tsv" for name in ("follows", "retweets"))
    rows = [
        [(u, v, float(w)) for u, v, w in map(str.split, path.read_text().splitlines())] for path in (follows, reposts)
    ]
    columns = {"columns": "source,target,weight", "repost_columns": "source,target,weight"}
    found = mrlink.predict(
        follows, reposts=reposts, directed=True, weighted=weighted, score=SCORES, **COMBINATIONS, **columns
    )
    assert_same_rows(rows_of(found), Reference(rows[0], True, weighted, rows[1]).lists(METHODS))


@pytest.mark.parametrize(
    ("name", "directed"),
    [
        ("ego-twitter.txt.gz", True), ("wiki-Vote.txt.gz", True), ("fb100-Cornell5.txt.gz", False),
        ("musae_git_edges.csv.gz", False), ("musae_twitch_DE_edges.csv.gz", False),
        ("facebook_combined.txt.gz", False), ("ca-CondMat.txt.gz", False), ("ca-GrQc.txt.gz", False),
    ],
)  # fmt: skip
def test_real_graphs_against_scipy(data, name, directed):
    assert_matches_scipy(data / "graphs" / name, directed)


def assert_matches_scipy(path, directed):
    """For some 200 sources, the largest hub among them."""
    ends = np.loadtxt(path, np.int64, **({"delimiter": ",", "skiprows": 1} if ".csv" in path.name else {}))
    ids, ends = np.unique(ends, return_inverse=True)
    ends = ends[ends[:, 0] != ends[:, 1]]
    arcs = sp.csr_array((np.ones(len(ends)), ends.T), shape=(len(ids), len(ids)))
    both = 1.0 * (arcs + arcs.T > 0)
    out, degree = 1.0 * (arcs > 0) if directed else both, both.sum(axis=1)
    sources = np.unique([*np.random.default_rng(0).choice(len(ids), 200), degree.argmax()])
    x = start = sp.eye_array(len(ids), format="csr")[sources]
    for _ in range(3):
        x = 0.5 * start + 0.5 * x @ sp.diags_array(1 / np.maximum(degree, 1)) @ both
    shares = {
        "cn": np.ones(len(ids)),
        "aa": 1 / np.log(np.maximum(degree, 2)),
        "ra": 1 / np.maximum(out.sum(axis=1), 1),
    }
    scores = {"ppr": x} | {method: out[sources] @ sp.diags_array(share) @ out for method, share in shares.items()}
    expected = []
    for row, u in enumerate(sources):
        for method, matrix in scores.items():
            values = round36(matrix[[row]].toarray()[0])
            values[[u, *out[[u]].indices]] = 0
            best = [v for v in np.lexsort((-degree, -values))[:10] if values[v]]
            expected += [(str(ids[u]), str(ids[v]), method, rank, values[v]) for rank, v in enumerate(best, 1)]
    assert_same_rows(rows_of(mrlink.predict(path, directed=directed, sources=ids[sources])), expected)


def square(weight):
    rows = [(u, v, weight) for u, v in ("ab", "bc", "cd", "da", "xy")]
    return write("square.tsv", [("source", "target", "weight"), *rows])


@pytest.mark.parametrize("weight", [1e-150, 1e150])
def test_weights_at_the_limits(weight):
    found = mrlink.predict(square(weight), weighted=True, score="ppr,cn,ra", sources=["a"])
    assert found["score"].to_pylist() == pytest.approx([1 / 16, 2 * weight, 1], abs=0, rel=1e-9)


@pytest.mark.parametrize(
    ("weight", "options", "message"),
    [
        (1e308, "", "line 2: .*outside the limits"),
        (1e-310, "", "line 2: .*outside the limits"),
        (1e145, "--combine cn=1,ra=1", "near 2e.145 cannot be combined"),
        (1e-145, "--combine cn=1,ra=0", "near 2e-145 cannot be combined"),
        (1, "--combine cn=1e308,ra=1e308", "past the limit"),
    ],
)
def test_numbers_that_a_float_cannot_carry_are_refused(weight, options, message):
    assert re.search(message, refusal("predict", square(weight), "--weighted", *options.split()))


def test_a_score_that_underflows_is_not_suggested():
    assert not len(mrlink.predict([("a", "b"), ("b", "c")], score="katz", beta=1e-200))


def test_the_reason_for_a_kept_link():
    found = mrlink.predict([("a", "b")], score="ppr", keep_existing=True, explain=True)
    assert found["reason"].to_pylist() == ["already linked"] * 2
