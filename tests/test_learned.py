"""The learned ranker and its model files."""

import json
import re
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from pyarrow import csv, parquet

import mrlink
from mrlink.mr_jobs.scores.learned.model import load_model
from mrlink.pipelines import boosting, fitting, learning
from tests.helpers import FOLLOWS, ROOT, cli, links, refusal, rows_of, write

STORED = ROOT / "tests" / "stored"


def follower_graph(nodes=500):
    """Circles of 25. Even accounts always follow back and odd ones never, which no single score can know."""
    rng = np.random.default_rng(1)
    sources = rng.integers(nodes, size=nodes * 5)
    targets = np.where(rng.random(len(sources)) < 0.8, sources // 25 * 25, 0) + (
        rng.random(len(sources)) ** 2 * 25
    ).astype(int)
    pairs = list(zip(sources.tolist(), targets.tolist()))
    return [link for u, v in pairs for link in [(u, v), (v, u)][: 2 - v % 2]]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    graph = write(folder / "follows.tsv", [("follower", "followee"), *follower_graph()])
    assert mrlink.train(graph, folder / "model.json")["fallback"] is None
    return graph, folder / "model.json"


def test_it_beats_every_single_score(trained):
    result = mrlink.evaluate(trained[0], holdout=0.1, score="learned,ppr,ra,aa,katz", report="report.html")
    assert result["winner"] == "learned"
    assert "follows back" in list(result["learned"]["importance"])[:5]
    assert "What the ranker uses" in Path("report.html").read_text()
    assert "How well the ranker is calibrated" in Path("report.html").read_text()


@pytest.mark.parametrize("change", [["--threads", 1], ["--threads", 3, "--block-rows", 37, "--tasks", 2]])
def test_the_same_seed_gives_the_same_model(trained, change):
    cli("train", trained[0], "-o", "model.json", *change)
    assert Path("model.json").read_bytes() == trained[1].read_bytes()


def test_a_saved_model_gives_what_self_training_gives(trained):
    graph, model = trained
    expected = cli("predict", graph, "--score", "learned").out
    assert cli("predict", graph, "--model", model, "-r", "local", "--tasks", 2, "--block-rows", 50).out == expected


def test_pairs_score_as_in_lists(trained):
    lists = mrlink.predict(trained[0], model=trained[1], top_k=3)
    pairs = [*rows_of(lists.select([0, 1])), ("1", "499"), ("1", "499"), ("1", "stranger")]
    scores = mrlink.score(trained[0], pairs, model=trained[1])["learned"].to_pylist()
    assert scores[:-3] == lists["score"].to_pylist()
    assert 0 == scores[-1] < scores[-2] == scores[-3] < np.median(scores)


def test_filters_apply_to_it(trained):
    targets = [str(at) for at in range(0, 500, 2)]
    found = mrlink.predict(trained[0], model=trained[1], targets=targets, sources=["1", "30"], top_k=70, explain=True)
    assert set(found["target"].to_pylist()) <= set(targets)
    assert not {(str(u), str(v)) for u, v in follower_graph()}.intersection(rows_of(found.select([0, 1])))
    assert len(found) == 140
    alone = mrlink.score(trained[0], rows_of(found.select([0, 1])), model=trained[1])
    assert alone["learned"].to_pylist() == found["score"].to_pylist()


def test_a_list_is_filled_up_when_all_its_candidates_are_dismissed(trained):
    first = rows_of(mrlink.predict(trained[0], model=trained[1], sources=["30"], top_k=50).select([0, 1]))
    later = mrlink.predict(trained[0], model=trained[1], sources=["30"], top_k=40, dismissed=first)
    assert len(later) == 40
    assert not set(first).intersection(pairs := rows_of(later.select([0, 1])))
    assert mrlink.score(trained[0], pairs, model=trained[1])["learned"].to_pylist() == later["score"].to_pylist()


def test_training_never_sees_the_test_links(trained, monkeypatch):
    models, train = [], learning.Learning.train
    monkeypatch.setattr(learning.Learning, "train", lambda *arguments: models.append(train(*arguments)) or models[-1])
    for test in ("1-499 2-300 newcomer-7", "3-250 400-2 9-x 9-y"):
        mrlink.evaluate(trained[0], test=links(test), score="learned")
    assert models[0]["trees"]
    assert models[0] == models[1]


def test_times_and_reposts_become_features():
    pairs = follower_graph()
    graph = write(
        "timed.tsv", [("follower", "followee", "time"), *((*pair, at + at % 3 * 400) for at, pair in enumerate(pairs))]
    )
    mrlink.train(graph, "model.json", reposts=pairs[::3])
    assert {"target idle time", "rtp / best"} <= set(load_model("model.json")["features"])
    assert "trained with --reposts" in refusal("predict", graph, "--model", "model.json")


def test_a_small_graph_gets_the_order_of_the_best_single_score():
    outcome = cli("predict", FOLLOWS, "--score", "learned")
    single = re.search(r"using (\w+), the best single score: the graph is too small", outcome.err)[1]
    assert [row[:2] for row in outcome.rows] == [row[:2] for row in cli("predict", FOLLOWS, "--score", single).rows]
    chances = sorted(float(row[-1]) for row in outcome.rows)
    assert 0 < chances[0] < chances[-1] < 1
    above = cli("predict", FOLLOWS, "--score", "learned", "--threshold", chances[-20] * 0.9999).rows
    assert sorted(float(row[-1]) for row in above) == [each for each in chances if each > chances[-20] * 0.9999]
    assert cli("predict", links("a-b b-c"), "--score", "learned").rows[0][:3] == ["a", "c", "learned"]


def test_the_chances_are_calibrated_and_compare_sources():
    graph = nx.relaxed_caveman_graph(120, 8, 0.15, seed=1)
    train, test = mrlink.split(graph, holdout=0.1)
    result = mrlink.evaluate(train, test=test, score="learned,ra,ppr")
    classes = result["learned"]["calibration"]
    assert max(classes["predicted"]) > 0.6
    for pairs, predicted, observed in zip(*classes.values()):
        assert observed == pytest.approx(predicted, abs=0.01 + 0.15 * predicted + 1.5 / pairs**0.5)
    assert result["methods"]["learned"]["auc"] > max(result["methods"][name]["auc"] for name in ("ra", "ppr")) - 0.005
    best, hidden = mrlink.predict(train, score="learned", top_n=200), set(map(frozenset, rows_of(test)))
    assert np.mean([frozenset(row[:2]) in hidden for row in rows_of(best)]) == pytest.approx(
        np.mean(best["score"]), abs=0.15
    )


def test_in_a_sparse_graph_it_sees_beyond_three_hops():
    found = mrlink.evaluate(
        nx.convert_node_labels_to_integers(nx.hexagonal_lattice_graph(20, 20)), holdout=0.1, score="learned,ppr"
    )
    assert found["methods"]["ppr"]["auc"] < 0.51 < 0.9 < found["methods"]["learned"]["auc"]


def test_accounts_without_any_link_get_a_low_chance():
    graph = nx.barabasi_albert_graph(400, 1, seed=1)
    graph.add_nodes_from(range(400, 4000))
    pairs = [(1000, other) for other in range(400)]
    assert sum(mrlink.score(graph, pairs, score="learned")["learned"].to_pylist()) < 0.05  # the links that it lacks


def test_a_costly_feature_is_used_only_where_it_pays(monkeypatch):
    monkeypatch.setattr(learning, "_LEAST_SOURCES", 1000)
    monkeypatch.setattr(learning, "_LINKS", 1000)
    graph = nx.random_partition_graph([50] * 12, 0.3, 0.005, seed=1)
    for loss_without, expected in ((1.0, ["nearby"]), (1.1, ["nearby", "spectral"])):

        def boost(problem, path, loss_without=loss_without):
            return [
                each | {"loss": loss_without if at else 1.0} for at, each in enumerate(boosting.boost(problem, path))
            ]

        monkeypatch.setattr(fitting, "boost", boost)
        assert mrlink.train(graph, "model.json")["extras"] == expected
        assert ("spectral score" in load_model("model.json")["features"]) == ("spectral" in expected)
        plan = mrlink.predict(graph, model="model.json", plan=True)["step"].to_pylist()
        assert any("spectral" in step for step in plan) == ("spectral" in expected)
    lists = rows_of(mrlink.predict(graph, model="model.json", top_k=2))
    beside = rows_of(mrlink.predict(graph, model="model.json", top_k=2, score="learned,spectral", rank=8))
    assert [row for row in beside if row[2] == "learned"] == lists
    mrlink.prepare(graph, "graph")
    assert mrlink.open("graph", "model.json").suggest(0, "learned", 2) == [(row[1], row[-1]) for row in lists[:2]]


@pytest.mark.parametrize("ending", ["parquet", "csv.gz"])
def test_examples_are_computed_without_their_links(ending):
    graph = nx.relaxed_caveman_graph(20, 6, 0.2, seed=1)
    mrlink.train(graph, examples=f"rows.{ending}")
    table = (parquet.read_table if ending == "parquet" else csv.read_csv)(f"rows.{ending}")
    assert table.column_names[:3] == ["source", "target", "label"]
    assert [graph.has_edge(*pair) for pair in rows_of(table.select([0, 1]))] == table["label"].to_pylist()
    assert sum(table["label"].to_pylist()) == 2 * (graph.number_of_edges() - nx.number_of_selfloops(graph))
    assert min(table["nearby distance"].to_pylist()) == 2  # a link that was still there would give 1


def test_a_ranker_that_loses_is_not_used(trained, monkeypatch):
    monkeypatch.setattr("mrlink.pipelines.examples.Examples.precision_by_source", lambda self, *_: self.wanted * 0)
    assert "clearly beat the ranker on validation" in cli("train", trained[0], "-o", "model.json").err
    assert load_model("model.json")["trees"] == []


def test_a_model_that_does_not_fit_is_refused(trained):
    graph, model = trained
    text = model.read_text()
    assert "trained with --directed" in refusal("predict", graph, "--model", model, "--undirected")
    assert "trained without --weighted" in refusal("predict", graph, "--model", model, "--weighted")
    assert "damaged" in refusal("predict", graph, "--model", write("cut.json", text[:-200]))
    assert "damaged" in refusal(
        "predict", graph, "--model", write("edited.json", text.replace("leaf_value=", "leaf_value=1"))
    )
    assert "format version 3" in refusal(
        "predict", graph, "--model", write("new.json", json.dumps(json.loads(text) | {"version": 3}))
    )
    assert "not a model" in refusal("predict", graph, "--model", write("model.pickle", b"\x80\x04N."))


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_model_still_gives_its_suggestions(version):
    found = cli("predict", FOLLOWS, "--model", STORED / f"model-{version}.json", "--top-k", 2).out
    assert found == (STORED / f"model-{version}.tsv").read_bytes()


def test_without_lightgbm_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    assert 'pip install ".[learn]"' in refusal("predict", FOLLOWS, "--score", "learned")
