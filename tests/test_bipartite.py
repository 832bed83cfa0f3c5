"""Users and items whose ids overlap, against the reference on the same graph with ids that do not."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import mrlink
from tests.helpers import assert_same_rows, cli, refusal, rows_of, write
from tests.reference import Reference, over

FOR_ITEMS = ["ppr", "katz", "l3", "pa"]


def choices(seed, users=50, items=40, count=260):
    rng = np.random.default_rng(seed)
    ends = (rng.random((count, 2)) ** [1, 2] * [users, items]).astype(int)
    return list(dict.fromkeys((str(u), str(v)) for u, v in ends))


LINKS = choices(1)


def reference_of(links, via="path"):
    """It tells the kinds apart by a letter, which keeps their order."""
    reference = Reference([(f"u{u}", f"i{v}") for u, v in links], directed=True, via=via)
    source, target = {"path": "ui", "followees": "uu", "followers": "ii"}[via]
    reference.candidate &= np.outer(*([name[0] == kind for name in reference.ids] for kind in (source, target)))
    return reference


def plain(rows):
    return [(u[1:], v[1:], *rest) for u, v, *rest in rows]


def test_user_7_is_not_item_7():
    found = mrlink.predict([("7", "a"), ("8", "a"), ("8", "7")], bipartite=True)
    assert [row[:3] for row in rows_of(found)] == [("7", "7", "ppr")]


@pytest.mark.parametrize(
    ("via", "scores"),
    [("path", FOR_ITEMS), ("followees", ["cosine", "ra", "ppr"]), ("followers", ["cn", "pa", "katz"])],
)
def test_lists(small_hubs, via, scores):
    combined = {"combine": f"{scores[0]}=1,pa=0.1", "borda": f"{scores[0]}=1,pa=0.1"}
    found = mrlink.predict(LINKS, bipartite=True, via=via, score=scores, **combined, top_k=4)
    methods = scores + [f"{kind}:{text}" for kind, text in combined.items()]
    assert_same_rows(rows_of(found), plain(reference_of(LINKS, via).lists(methods, 4)))


def test_filters_pairs_and_panels():
    reference, sources, targets, exclude = reference_of(LINKS), list("13579"), list("0123456"), choices(2)
    filters = {"sources": sources, "targets": targets, "exclude": exclude}
    expected = reference.lists(
        ["ppr"], sources=["u" + u for u in sources], targets=["i" + v for v in targets],
        exclude=[("u" + u, "i" + v) for u, v in exclude],
    )  # fmt: skip
    for panels in (1, 3):
        assert_same_rows(rows_of(mrlink.predict(LINKS, bipartite=True, **filters, panels=panels)), plain(expected))
    scores, pairs = reference.scores("l3"), [("1", "1"), ("2", "7"), ("7", "2")]
    expected = [(u, v, scores[reference.index["u" + u], reference.index["i" + v]]) for u, v in pairs]
    assert_same_rows(rows_of(mrlink.score(LINKS, pairs, bipartite=True, score="l3")), expected)
    filled = mrlink.predict(LINKS, bipartite=True, sources=["newcomer"], fill=True, top_k=1)
    assert rows_of(filled) == [("newcomer", "0", "ppr", 1, 0, "popular")]


def test_spectral_takes_each_kind_with_its_own_mean():
    reference = reference_of(LINKS)
    users, items = ([at for at, name in enumerate(reference.ids) if name[0] == kind] for kind in "ui")
    reference.out = reference.out[np.ix_(users, items)]
    pairs = [(reference.ids[u][1:], reference.ids[v][1:]) for u in users for v in items]
    found = mrlink.score(LINKS, pairs, bipartite=True, score="spectral", rank=25)["spectral"].to_numpy()
    assert found == pytest.approx(reference.spectral(25).ravel(), abs=0.005)


def test_reasons_name_the_own_items_that_add_most():
    reference = reference_of(LINKS)
    step = over(reference.both, reference.degree[:, None])
    for u, v, *_, reason, because in rows_of(mrlink.predict(LINKS, bipartite=True, explain=True, top_k=2)):
        adds = reference.out[reference.index["u" + u]] * (step @ step)[:, reference.index["i" + v]]
        named = [each["id"] for each in because]
        assert [adds[reference.index["i" + name]] for name in named] == pytest.approx(sorted(adds[adds > 0])[::-1][:3])
        assert reason == f"shares users with {', '.join(named)} (which the source has)"


def test_metrics_count_items_alone():
    train, test = map(rows_of, mrlink.split(LINKS, bipartite=True, holdout=0.2))
    assert sorted(train + test) == sorted(LINKS)
    found = mrlink.evaluate(LINKS, bipartite=True, holdout=0.2, rank=5, report="report.html")
    assert list(found["methods"]) == ["ppr", "pa", "katz", "l3", "spectral"]
    assert found["methods"] == mrlink.evaluate(train, test=test, bipartite=True, rank=5)["methods"]

    ids = sorted({"u" + u for u, _ in LINKS} | {"i" + v for _, v in LINKS})
    reference = Reference([*(("u" + u, "i" + v) for u, v in train), *zip(ids, ids)], directed=True)
    kinds = [[name[0] == kind for name in reference.ids] for kind in "ui"]
    candidate, hidden = (
        reference.candidate & np.outer(*kinds),
        reference.dense([("u" + u, "i" + v) for u, v in test]) > 0,
    )
    true, false = (reference.scores("pa")[candidate & (hidden == side)] for side in (True, False))
    assert found["all_pairs"]["pairs"] == candidate.sum()
    assert found["methods"]["pa"]["auc"] == pytest.approx((np.sign(np.subtract.outer(true, false)).mean() + 1) / 2)
    judged = hidden.any(axis=1)
    by_chance = (hidden.sum(axis=1)[judged] / candidate.sum(axis=1)[judged]).mean()
    assert found["methods"]["pa"]["lift"] == pytest.approx(found["methods"]["pa"]["precision@10"] / by_chance)


def test_a_prepared_graph_and_an_open_one():
    frame = pd.DataFrame(np.array(LINKS, int)[:, ::-1], columns=["movieId", "userId"])
    mrlink.prepare(frame, "graph", bipartite=True)
    listed = mrlink.predict("graph")
    assert listed == mrlink.predict(frame, bipartite=True)
    assert rows_of(listed) == [
        (int(u), int(v), *rest) for u, v, *rest in rows_of(mrlink.predict(LINKS, bipartite=True))
    ]
    assert mrlink.split("graph", holdout=0.3) == mrlink.split(frame, bipartite=True, holdout=0.3)

    graph, own = mrlink.open("graph"), [row[1::3] for row in rows_of(listed) if row[0] == 3]
    assert graph.suggest(3) == own
    assert graph.suggest(3, top_k=9, exclude=[own[0][0]]) == own[1:]
    assert graph.score(3, own[0][0]) == own[0][1]
    similar = mrlink.predict("graph", score="cosine", via="followers", sources=[3])
    assert graph.similar(3) == [row[1::3] for row in rows_of(similar)]
    items = [int(v) for u, v in LINKS if u == "3"]
    assert [v for v, _ in graph.suggest(score="l3", links=items)] == [v for v, _ in graph.suggest(3, "l3")]
    with pytest.raises(KeyError):
        graph.similar(45)  # only a user has that id
    with pytest.raises(mrlink.InputError, match="ra cannot lead from a user to an item"):
        graph.suggest(3, "ra")


def test_a_model_knows_its_kind_of_graph():
    links = choices(3, 600, 300, 9000)
    mrlink.train(links, "model.json", bipartite=True)
    found = rows_of(mrlink.predict(links, bipartite=True, model="model.json", top_k=3))
    assert len(found) == 3 * 600
    assert {row[1] for row in found} <= {v for _, v in links}
    assert not {row[:2] for row in found} & set(links)
    with pytest.raises(mrlink.InputError, match="trained with --bipartite"):
        mrlink.predict(links, directed=True, model="model.json")


def test_forms_of_input():
    expected, lines = mrlink.predict(LINKS, bipartite=True), "".join(f"{u} {v}\n" for u, v in LINKS)
    lists = [[u, *(v for each, v in LINKS if each == u)] for u in dict(LINKS)]
    for edges in (
        write("plain.txt", lines),
        write("out.konect", "% bip unweighted\n" + lines),
        write("matrix.mtx", f"%%MatrixMarket matrix coordinate pattern general\n50 40 {len(LINKS)}\n{lines}"),
        write("ratings.csv", "userId,movieId,rating\n" + lines.replace(" ", ",").replace("\n", ",4.5\n")),
        write("lists.adjlist", lists),
    ):
        assert mrlink.predict(edges, bipartite=True) == expected, edges
    matrix = sp.coo_array((np.ones(len(LINKS)), np.array(LINKS, int).T))
    assert mrlink.predict(matrix, bipartite=True).cast(expected.schema) == expected
    graph = nx.DiGraph(("u" + u, "i" + v) for u, v in LINKS)
    assert plain(rows_of(mrlink.predict(graph, bipartite=True))) == rows_of(expected)
    with pytest.raises(mrlink.InputError, match="which end is the user"):
        mrlink.predict(graph.to_undirected(), bipartite=True)
    nx.set_node_attributes(graph, {node: int(node[0] == "i") for node in graph}, "bipartite")
    assert plain(rows_of(mrlink.predict(graph.to_undirected(), bipartite=True))) == rows_of(expected)
    words = "predict", "plain.txt", "--bipartite", "--explain"
    assert cli(*words, "-r", "local", "--tasks", 2).out == cli(*words).out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("predict --score ra", "ra cannot lead from a user to an item; use ppr, pa, katz, l3, spectral or learned"),
        ("predict --combine ppr=1,propflow=1", "propflow cannot lead"),
        ("predict --score l3 --via followees", "l3 cannot find similar"),
        ("predict --iterations 2", "needs 3 steps"),
        ("predict --undirected", "cannot be used together"),
        ("evaluate --holdout 0.1 --via followers", "cannot judge"),
        ("score --least-plausible 3", "use --pairs"),
    ],
)
def test_what_cannot_work_is_refused(words, message):
    command, *options = words.split()
    assert message in refusal(command, write("links.tsv", LINKS), "--bipartite", *options)
