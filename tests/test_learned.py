"""The learned ranker and its model files."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import mrlink
from mrlink.mr_jobs.scores.learned.model import load_model
from mrlink.mr_jobs.scores.learned.trees import margins, read_trees
from mrlink.pipelines import learning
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


def test_a_small_graph_gets_the_best_single_score():
    outcome = cli("predict", FOLLOWS, "--score", "learned")
    single = re.search(r"using (\w+), the best single score: the graph is too small", outcome.err)[1]
    assert outcome.out.replace(b"learned", single.encode()) == cli("predict", FOLLOWS, "--score", single).out
    assert cli("predict", links("a-b b-c"), "--score", "learned").rows[0][:3] == ["a", "c", "learned"]


def test_a_random_graph_is_not_called_small():
    mrlink.train(np.random.default_rng(1).integers(20_000, size=(40_000, 2)), "model.json")
    assert "paths and popularity say little" in load_model("model.json")["reason"]


def test_trees_give_the_same_bits_as_lightgbm():
    import lightgbm

    rng = np.random.default_rng(1)
    features = rng.normal(size=(3000, 6)).round(1).astype(np.float32)
    labels = features[:, 0] * features[:, 1] + features[:, 2] ** 2
    features[::7, 2] = np.nan
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(features, labels), 30)
    features[::5, :2] = np.nan  # where training saw none
    trees = read_trees(booster.model_to_string().split("\n"), 6)
    assert margins(trees, features).tolist() == booster.predict(features, raw_score=True, num_threads=1).tolist()
    with pytest.raises(mrlink.InputError, match="train a new one"):
        read_trees(booster.model_to_string().split("\n"), 2)


def test_a_ranker_that_loses_is_not_used(trained, monkeypatch):
    monkeypatch.setattr("mrlink.pipelines.fitting._mean_average_precision", lambda *_: 0.0)
    assert "did not beat it on validation" in cli("train", trained[0], "-o", "model.json").err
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
    assert "format version 2" in refusal(
        "predict", graph, "--model", write("new.json", json.dumps(json.loads(text) | {"version": 2}))
    )
    assert "not a model" in refusal("predict", graph, "--model", write("model.pickle", b"\x80\x04N."))


def test_a_model_of_format_1_still_gives_its_suggestions():
    assert (
        cli("predict", FOLLOWS, "--model", STORED / "model-1.json", "--top-k", 2).out
        == (STORED / "model-1.tsv").read_bytes()
    )


def test_without_lightgbm_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    assert 'pip install ".[learn]"' in refusal("predict", FOLLOWS, "--score", "learned")
