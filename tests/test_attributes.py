"""--attributes and attr, against sets in plain Python."""

import json
import math
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import mrlink
from tests.helpers import assert_same_rows, cli, links, random_links, refusal, rows_of, write
from tests.reference import Reference

HEADER = ("id", "sex", "city", "word")
LINKS = random_links(1, 90, 200, hubs=1)


def profiles(seed, ids, words=40):
    """One to three rows for each id, with gaps. Some values are held by half of all, and many by few."""
    rng = np.random.default_rng(seed)
    return [
        (name, *("" if rng.random() < 0.3 else int(rng.random() ** 2 * count) for count in (2, 8, words)))
        for name in ids
        for _ in range(rng.integers(1, 4))
    ]


def sets_of(rows):
    held = {}
    for name, *cells in rows:
        held.setdefault(name, set()).update(f"{c}={cell}" for c, cell in zip(HEADER[1:], cells) if cell != "")
    return {name: each for name, each in held.items() if each}


def reference_of(edges, rows, directed=False):
    held = sets_of(rows)
    reference, counts = Reference([*edges, *zip(held, held)], directed), Counter(a for s in held.values() for a in s)
    sets = [held.get(name, set()) for name in reference.ids]
    scores = np.array([[sum(1 / math.log(max(counts[a], 2)) for a in one & other) for other in sets] for one in sets])
    of_links = reference.scores
    reference.scores = lambda method: scores if method == "attr" else of_links(method)
    return reference


ROWS = profiles(1, [*sorted({u for u, _ in LINKS})[5:], "new", "newer"])


@given(st.integers(0, 10**6), st.booleans(), st.integers(1, 6), st.sampled_from([5, 60, 900]))
def test_lists(small_hubs, seed, directed, top_k, words):
    edges = [("a", "b"), *random_links(seed, 120, seed % 200)]
    rows = [("a", 1, 1, 1), *profiles(seed, [f"n{at}" for at in range(seed % 170)], words)]
    table = write("profiles.tsv", [HEADER, *rows])
    found = mrlink.predict(edges, attributes=table, directed=directed, score="attr,ra", top_k=top_k)
    assert_same_rows(rows_of(found), reference_of(edges, rows, directed).lists(["attr", "ra"], top_k))


def test_pairs_combinations_and_runners():
    reference, table = reference_of(LINKS, ROWS), write("profiles.tsv", [HEADER, *ROWS])
    found = mrlink.predict(LINKS, attributes=table, combine="attr=1,ra=2", top_k=3)
    assert_same_rows(rows_of(found), reference.lists(["combine:attr=1,ra=2"], 3))
    pairs = [("new", "newer"), *(pair for pair in LINKS if pair[0] != pair[1])]
    expected = [(u, v, reference.scores("attr")[reference.index[u], reference.index[v]]) for u, v in pairs]
    assert_same_rows(rows_of(mrlink.score(LINKS, pairs, attributes=table, score="attr")), expected)
    words = "predict", write("links.tsv", LINKS), "--attributes", table, "--explain", "--max-degree", 20
    assert cli(*words, "-r", "local", "--tasks", 2).out == cli(*words).out
    assert "attr" in mrlink.evaluate(LINKS, attributes=table, holdout=0.2)["methods"]


def test_a_new_account_gets_and_gives_suggestions_by_default():
    table = pd.DataFrame({"id": [1, 3, 9], "city": ["Oslo", "Rome", "Oslo"], "year": [2008, None, 2008]})
    found = mrlink.predict(pd.DataFrame({"source": [1, 2], "target": [2, 3]}), attributes=table, explain=True)
    by_attributes = [row for row in rows_of(found) if row[2] == "attr"]
    assert [row[:2] for row in by_attributes] == [(1, 9), (9, 1)]
    assert by_attributes[1][4:6] == (pytest.approx(2 / math.log(2)), "both have city=Oslo, year=2008")
    assert [(each["kind"], each["attribute"]) for each in by_attributes[1][6]] == [
        ("shared_attribute", "city=Oslo"),
        ("shared_attribute", "year=2008"),
    ]


def test_tables_as_people_save_them():
    edges, frame = write("links.tsv", LINKS), pd.DataFrame(ROWS, columns=HEADER).replace("", None)
    frame = frame.astype(dict.fromkeys(HEADER[1:], "Int64"))
    frame.to_csv("index.csv")
    frame.to_csv("r.csv.gz", index=False, na_rep="NA", quoting=2)
    frame.to_csv("excel.csv", index=False, sep=";", lineterminator="\r\n", encoding="utf-8-sig")
    frame.to_parquet("table.parquet", index=False)
    frame.to_json("table.jsonl", orient="records", lines=True)
    frame.iloc[:, :2].to_csv("part1.csv", index=False)
    frame.iloc[:, [0, 2]].to_csv("part2.csv", index=False)
    parquet.write_table(
        pa.table(frame.dropna(subset="word"))
        .group_by("id")
        .aggregate([("word", "list")])
        .rename_columns(["id", "word"]),
        "lists.parquet",
    )

    def lists_with(attributes):
        return mrlink.predict(edges, attributes=attributes, score="attr", explain=True)

    expected = lists_with(write("plain.tsv", [HEADER, *ROWS]))
    for given_as in (
        "index.csv",
        "r.csv.gz",
        "excel.csv",
        "table.parquet",
        "table.jsonl",
        ["part*.csv", "lists.parquet"],
    ):
        assert lists_with(given_as) == expected, given_as
    assert lists_with(frame.set_index("id")) == expected


def test_a_cell_may_hold_anything():
    table = write("bios.csv", 'id,bio\na,"x,\n""y"""\nc,"x,\n""y"""\nb,user\n')
    [row, _] = cli("predict", links("a-b b-c"), "--attributes", table, "--score", "attr", "--explain").rows
    assert row[5] == 'both have bio=x, "y"'


def test_a_prepared_graph_keeps_them():
    options = {"attributes": write("profiles.tsv", [HEADER, *ROWS])}
    mrlink.prepare(LINKS, "graph", **options)
    listed = mrlink.predict("graph", explain=True)
    assert listed == mrlink.predict(LINKS, **options, explain=True)
    assert mrlink.evaluate("graph", holdout=0.2)["methods"] == mrlink.evaluate(LINKS, **options, holdout=0.2)["methods"]
    graph, own = mrlink.open("graph"), [row[1:5:3] for row in rows_of(listed) if row[0] == "new"]
    assert graph.suggest("new", "attr") == graph.suggest("new", "attr", links=[]) == own
    assert graph.suggest("stranger", "attr", links=["n1"]) == []
    with pytest.raises(KeyError):
        graph.suggest("\x1fsex=1")


def test_the_ranker_learns_from_them():
    rng = np.random.default_rng(1)
    ends = rng.integers(12, size=(2500, 2)) + 12 * rng.integers(150, size=(2500, 1))  # sparse, within clubs of twelve
    table = pd.DataFrame({"id": [*range(1800), 5000], "club": [*(at // 12 for at in range(1800)), 7]})
    trained = mrlink.train(ends, "model.json", attributes=table)
    assert any(name.startswith("attr") for name in list(trained["importance"])[:3]) or trained["fallback"] == "attr"
    found = rows_of(mrlink.predict(ends, attributes=table, model="model.json", sources=[5000], explain=True))
    assert [(row[1] // 12, row[5]) for row in found] == [(7, "both have club=7")] * 10
    with open("model.json") as file:
        assert json.load(file)["graph"]["attributes"]
    with pytest.raises(mrlink.InputError, match="trained with --attributes"):
        mrlink.predict(ends, model="model.json")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,Oslo\nb,Oslo\nc,Rome\n", "", "line 1: it looks like a header, but 'a' is also an id; begin the file with"),
        ("id\na\n", "", "no column of attributes"),
        ("city,id\nOslo,a\n", "", "no node of the graph has an attribute"),
        ("id,city\na,Oslo\nb,Rome,Italy\n", "", "line 3: 'b,Rome,Italy' has more than the 2 fields"),
        ("id,city\n", "", "it is empty"),
        ("id,city\na,Oslo\n", "--bipartite", "cannot be used together"),
        ("id,city\na,Oslo\n", "--panels 2", "--attributes needs the whole graph"),
    ],
)
def test_refusals(content, options, message):
    assert message in refusal("predict", links("a-b b-c"), "--attributes", write("t.csv", content), *options.split())


def test_attr_needs_them():
    assert "attr needs --attributes FILE" in refusal("predict", links("a-b b-c"), "--score", "attr")
