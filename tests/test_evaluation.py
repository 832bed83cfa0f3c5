"""Splits, metrics and the report."""

import csv
import json
import math
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import ndcg_score, precision_recall_curve, roc_auc_score

import mrlink
from benchmarks.published import CITESEER_MRR, CLASSIC_AUC
from mrlink.mr_jobs.analysis.metrics import auc
from mrlink.pipelines import analyses
from mrlink.pipelines.report.results import attachment_exponent
from tests.helpers import FOLLOWS, REPOSTS, ROOT, cli, links, random_links, refusal, rows_of, write
from tests.reference import Reference, round36

METHODS = ["ppr", "cn", "ra", "jaccard", "pa", "rtp", "combine:ra=1,rtp=1", "borda:cn=1,pa=1"]


def plain_list_metrics(rows, truth, k):
    values = []
    for source, wanted in truth.items():
        hits = [target in wanted for u, target, *_ in rows if u == source]
        precisions = [sum(hits[:rank]) / rank for rank, hit in enumerate(hits, 1) if hit]
        relevance = hits + [0] * (k - len(hits)) + [1] * (len(wanted) - sum(hits)) + [0]
        ndcg = ndcg_score([relevance], [range(len(relevance), 0, -1)], k=k)
        values.append([sum(precisions) / min(len(wanted), k), sum(hits) / k, sum(hits) / len(wanted), ndcg, bool(hits)])
    return dict(zip([f"map@{k}", f"precision@{k}", f"recall@{k}", f"ndcg@{k}", "coverage"], np.mean(values, axis=0)))


@pytest.mark.parametrize("directed", [False, True])
def test_metrics_against_plain_references(directed):
    every, reposts = random_links(3, count=420), random_links(4, count=100)
    train, test = every[:300], [*every[300:], ("n1", "stranger"), every[0]]
    options = {
        "directed": directed,
        "reposts": reposts,
        "score": METHODS[:-2],
        "combine": "ra=1,rtp=1",
        "borda": "cn=1,pa=1",
    }
    result = mrlink.evaluate(train, test=test, top_k=4, **options)
    reference = Reference(train, directed, reposts=reposts)
    size = len(reference.ids) + 1  # the stranger comes last
    index, candidate = (
        reference.index | {"stranger": size - 1},
        np.pad(reference.candidate, (0, 1), constant_values=True) & ~np.eye(size, dtype=bool),
    )
    truth, true = {}, np.zeros((size, size), bool)
    for u, v in test + ([] if directed else [pair[::-1] for pair in test]):
        if candidate[index[u], index[v]]:
            truth.setdefault(u, set()).add(v)
            true[index[u], index[v]] = True
    assert result["graph"]["test_links_of_unseen_nodes"] == 1
    assert result["graph"]["test_links"] == true.sum() / (2 - directed)
    assert result["graph"]["beyond_two_hops"] == pytest.approx(
        (np.pad(reference.both @ reference.both, (0, 1))[true] == 0).mean()
    )
    for method in METHODS:
        expected = plain_list_metrics(reference.lists([method], 4), truth, 4)
        allowed, scores = reference.eligible(method)
        scores = np.pad(scores * allowed, (0, 1))[candidate]
        expected["auc"] = roc_auc_score(true[candidate], scores)
        assert {name: result["methods"][method][name] for name in expected} == pytest.approx(expected, abs=1e-8), method

        precision, recall, thresholds = precision_recall_curve(true[candidate], scores)
        curve = result["curves"][method]
        at = np.searchsorted(thresholds, np.array(curve["threshold"]) * (1 - 1e-9))
        assert (curve["precision"], curve["recall"]) == (pytest.approx(precision[at]), pytest.approx(recall[at]))
        n = result["top_n"][method]["n"].index(20)
        cut = np.sort(scores)[-20 * (2 - directed)]
        above, tied = true[candidate][scores > cut], true[candidate][scores == cut]
        assert result["top_n"][method]["precision"][n] == pytest.approx(
            (above.sum() + (20 * (2 - directed) - len(above)) * tied.mean()) / (20 * (2 - directed))
        )
    shared = np.pad(reference.scores("cn"), (0, 1))[candidate]
    assert result["chance"]["cn"]["chance"][:3] == pytest.approx(
        [true[candidate][shared == count].mean() for count in range(3)]
    )
    assert (
        sum(row["sources"] for row in result["by_degree"])
        == sum(row["sources"] for row in result["by_activity"])
        == len(truth)
    )
    if directed:
        both = reference.eligible("cn")[0] & reference.eligible("rtp")[0]
        assert {"methods": ["cn", "rtp"], "shared": both.sum(), "right": (both & true[:-1, :-1]).sum()} in result[
            "overlap"
        ]
    assert result["sweep"]["combine"][5] == pytest.approx(result["methods"]["combine:ra=1,rtp=1"]["map@4"])


def test_fixed_negatives_against_a_plain_reference():
    every = random_links(5, count=600)
    reference = Reference(every[:300], directed=True)
    test = sorted({(u, v) for u, v in every[300:400] if reference.candidate[reference.index[u], reference.index[v]]})
    negatives = [*every[400:], ("nobody", "n1")]
    result = mrlink.evaluate(every[:300], directed=True, test=test, negatives=negatives, score="cn,ppr")
    for method in ("cn", "ppr"):
        scores = round36(reference.scores(method))
        true, false = (
            np.array([scores[reference.index[u], reference.index[v]] if u not in (v, "nobody") else 0 for u, v in side])
            for side in (test, negatives)
        )
        mrr = np.mean([1 / (1 + (false > score).sum() + (false == score).sum() / 2) for score in true])
        auc = roc_auc_score([1] * len(true) + [0] * len(false), [*true, *false])
        assert (result["methods"][method]["mrr"], result["methods"][method]["auc"]) == pytest.approx((mrr, auc))


def timed_graph(name="timed.csv", order=1):
    rows = [f"{u},{v},{1 + at % 3},{at}\n" for at, (u, v) in enumerate(random_links(6, 120, 900))]
    return write(name, "source,target,weight,time\n" + "".join(rows[::order]))


@pytest.mark.parametrize("split", [["--holdout", 0.2, "--seed", 5], ["--before", 700]])
@pytest.mark.parametrize("kind", [[], ["--directed", "--weighted"]])
def test_evaluate_equals_split_followed_by_test(split, kind):
    cli("split", timed_graph(), *split, *kind, "-o", "split")
    cli("split", timed_graph("reversed.csv", -1), *split, *kind, "-o", "again", "--tasks", 3)
    assert [Path("split", name).read_bytes() for name in ("train.tsv", "test.tsv")] == [
        Path("again", name).read_bytes() for name in ("train.tsv", "test.tsv")
    ]
    assert Path("split/test.tsv").read_text().startswith("source\ttarget\tweight\ttime\n")
    options = [*kind, "--score", "ppr,ra,pa", "--borda", "cn=1,pa=1", "--json", "--max-degree", 40]
    direct, staged = (
        json.loads(cli("evaluate", *inputs, *options).out)
        for inputs in (["timed.csv", *split], ["split/train.tsv", "--test", "split/test.tsv"])
    )
    assert (direct["methods"], direct["curves"]) == (staged["methods"], staged["curves"])


def test_the_share_that_is_hidden():
    train, test = mrlink.split([(at, at + 1) for at in range(20_000)], holdout=0.1)
    assert len(train) + len(test) == 20_000
    assert len(test) == pytest.approx(2000, abs=4 * math.sqrt(20_000 * 0.09))


def test_no_test_link_or_later_repost_can_change_a_score(monkeypatch):
    from mrlink.mr_jobs.analysis import metrics

    seen, judge = [], metrics.judge_lists

    def spy(scorer, truth, lists, sources):
        own = scorer.graph.ids(sources).to_pylist().index("n1")
        entries = slice(*lists.indptr[own : own + 2])
        seen[-1].append((scorer.graph.ids(lists.indices[entries]).to_pylist(), lists.values[entries].tolist()))
        return judge(scorer, truth, lists, sources)

    monkeypatch.setattr(metrics, "judge_lists", spy)
    monkeypatch.setattr(analyses.AllPairs, "sweep", lambda *_: None)
    for future in (1, 2):
        later = [("n1", "newcomer"), *random_links(future, 60 * future, 100)]
        files = [
            write(
                f"{name}.tsv",
                [
                    ("source", "target", "time"),
                    *((*pair, 1) for pair in random_links(seed)),
                    *((*pair, 9) for pair in later),
                ],
            )
            for name, seed in (("links", 7), ("reposts", 8))
        ]
        seen.append([])
        scores = "ppr,cn,aa,ra,jaccard,pa,katz,propflow,rtp,rtv"
        mrlink.evaluate(
            files[0],
            reposts=files[1],
            before=5,
            weighted=True,
            score=scores,
            combine="ra=1,rtv=1",
            borda="pa=1,rtp=1",
            block_rows=1000,
        )
    assert len(seen[0]) == 12
    assert seen[0] == seen[1]


def test_the_same_figures_on_every_runner():
    arguments = ["evaluate", timed_graph(), "--holdout", 0.2, "--score", "ppr,cn", "--json"]
    assert (
        cli(*arguments).out
        == cli(*arguments, "--tasks", 3, "--block-rows", 5).out
        == cli(*arguments, "-r", "local").out
    )


def test_repeats_give_means_and_spreads():
    graph = nx.powerlaw_cluster_graph(200, 4, 0.5, seed=1)
    singles = [
        mrlink.evaluate(graph, holdout=0.1, seed=seed, score="ra,pa")["methods"]["ra"]["auc"] for seed in (4, 5, 6)
    ]
    result = mrlink.evaluate(graph, holdout=0.1, seed=4, repeats=3, score="ra,pa")
    assert (result["methods"]["ra"]["auc"], result["spread"]["ra"]["auc"]) == pytest.approx(
        (np.mean(singles), np.std(singles, ddof=1))
    )


def test_the_verdict_and_its_noise():
    graph = nx.connected_watts_strogatz_graph(400, 8, 0.05, seed=1)
    clear = mrlink.evaluate(graph, holdout=0.1, score="pa,ra")
    assert re.match("ra wins .* over pa is beyond the noise", clear["verdict"])
    low, high = clear["intervals"]["ra"]["map@10"]
    assert low < clear["methods"]["ra"]["map@10"] < high < low + 0.15
    assert "within the noise" in mrlink.evaluate(graph, holdout=0.1, score="aa,ra")["verdict"]


def test_a_sample_of_sources():
    graph = nx.powerlaw_cluster_graph(900, 4, 0.5, seed=1)
    assert mrlink.evaluate(graph, holdout=0.1, sample=50, combine="ra=1,cn=1")["graph"]["sources"] == 50


@pytest.mark.parametrize("directed", [False, True])
def test_sampled_curves_use_every_test_link(monkeypatch, directed):
    graph = list(nx.powerlaw_cluster_graph(2500, 4, 0.5, seed=1).edges)
    options = {"holdout": 0.1, "score": "ppr,ra,pa", "directed": directed}
    exact = mrlink.evaluate(graph, **options)
    monkeypatch.setattr(analyses, "_WHOLE_ROW_WORK", 1)
    sampled = mrlink.evaluate(graph, **options)
    assert (exact["all_pairs"]["sampled"], sampled["all_pairs"]["sampled"]) == (False, True)
    assert sampled["all_pairs"]["test_links"] == exact["all_pairs"]["test_links"]
    assert sampled["chance"]["cn"]["chance"][:2] == pytest.approx(exact["chance"]["cn"]["chance"][:2], rel=0.05)
    for name, figures in sampled["methods"].items():
        assert figures["auc"] == pytest.approx(exact["methods"][name]["auc"], abs=0.003)
        assert sampled["intervals"][name]["auc"] == pytest.approx(exact["intervals"][name]["auc"], abs=0.004)
        ours, theirs = (dict(zip(*each["top_n"][name].values())) for each in (sampled, exact))
        assert ours[20_000] == pytest.approx(theirs[20_000], rel=0.1)
        ours, theirs = sampled["curves"][name], exact["curves"][name]
        assert np.interp(0.1, ours["recall"], ours["precision"]) == pytest.approx(
            np.interp(0.1, theirs["recall"], theirs["precision"]), rel=0.15
        )
    assert mrlink.evaluate(graph, **options, tasks=3, block_rows=700)["curves"] == sampled["curves"]


def test_the_interval_of_auc_is_as_wide_as_its_spread():
    rng, found = np.random.default_rng(1), []
    for _ in range(400):
        true, false = (
            np.bincount(rng.binomial(9, chance, size), minlength=10) for chance, size in ((0.6, 80), (0.4, 200))
        )
        found.append(auc(true, false, squares=false))
    assert np.mean([each["auc error"] for each in found]) == pytest.approx(
        np.std([each["auc"] for each in found]), rel=0.1
    )


def test_repeats_are_pooled():
    graph = nx.powerlaw_cluster_graph(300, 4, 0.5, seed=1)
    one, nine = (mrlink.evaluate(graph, holdout=0.1, repeats=count, score="cn,ra") for count in (1, 9))
    assert np.diff(nine["lead"]["interval"]) == pytest.approx(np.diff(one["lead"]["interval"]) / 3, rel=0.3)
    assert f"It leads on {nine['lead']['splits']} of 9 splits" in nine["verdict"]


@pytest.mark.parametrize("directed", [False, True])
def test_each_link_among_its_own_negatives(directed):
    every = random_links(5, count=400)
    reference, rng = Reference(every[:300], directed), np.random.default_rng(1)
    test = sorted(
        {(u, v) for u, v in every[300:] if u < v and reference.candidate[reference.index[u], reference.index[v]]}
    )
    rows = [(u, v, u, str(other)) for u, v in test for other in rng.choice([*reference.ids, "nobody"], 9)]
    names = ("source", "target", "negative_source", "negative_target")
    options = {"directed": directed, "test": test, "score": "cn,ppr", "top_k": 3}
    result = mrlink.evaluate(every[:300], negatives=write("own.tsv", [names, *rows]), **options)
    assert (
        mrlink.evaluate(every[:300], negatives=dict(zip(names, zip(*rows))), **options)["methods"] == result["methods"]
    )
    for method, figures in result["methods"].items():
        scores, ranks = np.pad(round36(reference.scores(method)), (0, 1)), []
        np.fill_diagonal(scores, 0)
        ends = np.array([[reference.index.get(name, -1) for name in row] for row in rows]).T
        for matrix in [scores] if directed else [scores, scores.T]:
            own, others = (matrix[u, v].reshape(-1, 9) for u, v in (ends[:2], ends[2:]))
            ranks += list(1 + (others > own).sum(axis=1) + (others == own).sum(axis=1) / 2)
        ranks = np.array(ranks)
        expected = np.mean(1 / ranks), np.mean(ranks <= 3), np.mean((10 - ranks) / 9)
        assert (figures["mrr"], figures["hits@3"], figures["auc"]) == pytest.approx(expected)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("score", ["ra", "ppr"])
def test_given_predictions_are_judged_as_our_own(directed, score):
    train, test = mrlink.split(random_links(3, count=400), holdout=0.2, directed=directed)
    rows = rows_of(mrlink.predict(train, directed=directed, score=score, top_k=99, keep_existing=True))
    # Their scale is their own, and an undirected pair may be listed once.
    rows = [(u, v, math.log(value)) for u, v, *_, value in rows if directed or score == "ppr" or u < v]
    given = {"file": write("mine.tsv", [*rows, ("nobody", "n1", 1)]), "in-memory": rows}
    summary = {}
    found = mrlink.evaluate(train, test=test, directed=directed, score=score, predictions=given, summary=summary)[
        "methods"
    ]
    assert found["file"] == found["in-memory"] == pytest.approx(found[score])
    assert summary["counts"]["file unknown"] == 1
    assert summary["counts"]["file training"] > 100


@pytest.mark.parametrize("header", ["", "source,target,negative_source,other\n"])
def test_own_negatives_are_not_taken_for_shared_ones(header):
    given = [links("1-2 2-3 3-4 4-5"), "--test", links("1-3 2-4", "test.tsv"), "--negatives"]
    assert "most of its pairs are test links" in refusal(
        "evaluate", *given, write("own.csv", header + "1,3,1,5\n1,3,1,4\n2,4,2,5\n")
    )
    shared = write("shared.csv", "negative_source,negative_target\n1,5\n2,5\n")
    assert json.loads(cli("evaluate", *given, shared, "--json").out)["methods"]["cn"]["mrr"] == 1


def test_faulty_predictions_are_refused():
    def refused(content, name="mine="):
        return refusal("evaluate", FOLLOWS, "--holdout", 0.3, "--predictions", name + write("mine.csv", content))

    assert "as in mine=mine.csv" in refused("a,b,1\n", name="")
    assert "cannot be called 'ra'" in refused("a,b,1\n", name="ra=")
    assert "no column is known to hold the score" in refused("source,target\nnew_sam,ride_jo\n")
    assert re.search("line 2.*no number for its score", refused("source,target,score\nnew_sam,ride_jo,high\n"))
    assert "two scores" in refused("source,target,score\nnew_sam,ride_jo,1\nnew_sam,ride_jo,2\n")
    assert "use the graph's own ids" in refused("source,target,score\na,b,1\n")


def test_tables_and_plots_as_files():
    arguments = ["evaluate", FOLLOWS, "--holdout", 0.3, "--score", "ra,pa"]
    result = json.loads(cli(*arguments, "--json", "-o", "table.json", "--plots", "plots").out)
    for ending in ("csv", "md", "tex"):
        cli(*arguments, "-o", f"table.{ending}")
    assert json.loads(Path("table.json").read_text()) == result
    rows = {row["method"]: row for row in csv.DictReader(Path("table.csv").read_text().splitlines())}
    assert float(rows["ra"]["auc"]) == result["methods"]["ra"]["auc"]
    assert f"| ra | {result['methods']['ra']['map@10']:.4f} |" in Path("table.md").read_text()
    assert re.search(r"95\\% interval.*top\\_share \\\\\n", Path("table.tex").read_text())
    assert Path("plots/which-method-wins.pdf").read_bytes().startswith(b"%PDF")
    assert len(list(Path("plots").glob("*.svg"))) == len(list(Path("plots").glob("*.pdf"))) > 5
    assert "use .csv, .md, .tex, .json" in refusal(*arguments, "-o", "table.txt")
    assert "not an empty folder" in refusal(*arguments, "--plots", "plots")


def test_logarithmic_axes_have_plain_numbers():
    mrlink.evaluate(nx.powerlaw_cluster_graph(1500, 3, 0.8, seed=1), holdout=0.1, score="ra,pa", plots="plots")
    for name in ("precision-and-recall", "precision-of-the-top-n"):
        labels = re.findall("<!-- (.*) -->", Path(f"plots/{name}.svg").read_text())  # where matplotlib notes each text
        assert {"0.01", "0.1"} <= set(labels)
        assert not any("$" in label for label in labels)


def test_without_any_non_link_there_is_no_auc():
    found = mrlink.evaluate(nx.complete_graph(12), holdout=0.2, score="learned,ra", report="report.html")["methods"]
    assert [name for name in found if "auc" in found[name]] == []


def test_reconstruction_is_labelled():
    result = mrlink.evaluate(nx.complete_graph(5), keep_existing=True, score="cn")
    assert result["methods"]["cn"]["map@10"] == 1
    assert result["verdict"].startswith("Reconstruction, not a forecast")


def test_the_exponent_of_attachment():
    degree = 2.0 ** np.arange(8)
    fit = attachment_exponent(degree, np.full(8, 100), 300 * degree**0.8)
    assert (fit["alpha"], fit["r2"]) == pytest.approx((0.8, 1))


def test_useless_test_sets_are_refused():
    graph = links("a-b b-c")
    assert "empty" in refusal("evaluate", graph, "--test", write("none.tsv", ""))
    assert "empty, apart from links already in training" in refusal("evaluate", graph, "--test", graph)
    assert re.search("share no node.*other.tsv", refusal("evaluate", graph, "--test", links("x-y", "other.tsv")))
    assert "raise --holdout" in refusal("evaluate", graph, "--holdout", 0.0001)
    assert "needs --holdout or --before" in refusal("evaluate", graph)


def test_the_report_is_self_contained_and_escapes_names():
    path = write("<img src=x onerror=alert(1)>$a$.tsv", FOLLOWS.read_bytes())
    outcome = cli("evaluate", path, "--reposts", REPOSTS, "--holdout", 0.3, "--report", "report.html")
    page = Path("report.html").read_text()
    assert outcome.out.decode().splitlines()[0] in page
    assert "&lt;img src=x" in page
    assert "<img src=x" not in page
    assert "<script" not in page
    assert page.count("<figure>") == 9
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))


def test_split_files_can_be_read_back():
    pairs = [("#tag", "b"), ("b", 'say "hi"'), ("%x", "#tag"), ("=1", "a\tb")]
    mrlink.split(pairs, holdout=0.5, directed=True, output="split")
    found = [rows_of(mrlink.score(pairs, f"split/{side}.tsv", score="cn").select([0, 1])) for side in ("train", "test")]
    assert sorted(found[0] + found[1]) == sorted(pairs)


def test_citeseer_to_the_digit(data):
    train, test, negatives = (data / "citeseer" / f"{name}.txt" for name in ("train_pos", "test_pos", "test_neg"))
    methods = mrlink.evaluate(train, test=test, negatives=negatives, score="cn,aa,ra")["methods"]
    assert {name: round(100 * methods[name]["mrr"], 2) for name in methods} == CITESEER_MRR
    hard = mrlink.evaluate(train, test=test, negatives=data / "citeseer/test_hard_negatives.tsv.gz", score="ra")
    assert round(100 * hard["methods"]["ra"]["mrr"], 2) == 10.84


@pytest.mark.parametrize("name", CLASSIC_AUC)
def test_the_classic_auc_table(data, name):
    methods = mrlink.evaluate(data / "classic" / f"{name}.txt", holdout=0.1, repeats=20, score=list(CLASSIC_AUC[name]))[
        "methods"
    ]
    assert {method: 100 * methods[method]["auc"] for method in methods} == pytest.approx(CLASSIC_AUC[name], abs=1.5)


def test_the_files_of_a_released_split_still_open():
    train, test = (ROOT / "tests/stored/split-1" / name for name in ("train.tsv", "test.tsv"))
    found = mrlink.split([train, test], before="2024-02-15")
    assert [rows_of(side) for side in found] == [
        [
            ("7", "bo", 1, 1704412800),
            ("bo", "007", 1, 1706745600),
            ("bo", 'c"y', 2, 1704153600),
            ("bo", "#ann", 1.5, 1704067200),
            ('c"y', "=dee", 1, 31708800),
        ],
        [("7", "#ann", 3, 1709251200), ("bo", "=dee", 1, 1711929600), ('c"y', "#ann", 1, 1714521600)],
    ]
    assert mrlink.evaluate(train, test=test, weighted=True, score="cn")["graph"]["test_links"] == 3
