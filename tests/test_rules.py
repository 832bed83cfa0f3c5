"""The rules for what is shipped, in predict, evaluate and open, and the summary of a run."""

import json
import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import mrlink
from tests.helpers import FOLLOWS, REPOSTS, cli, links, random_links, refusal, rows_of, write
from tests.test_evaluation import plain_list_metrics

SCORES = "ppr,cn,jaccard,pa,katz,l3"
LINKS = random_links(1, nodes=150, count=500, hubs=3)
IDS = sorted({name for pair in LINKS for name in pair})
# Some have no city, and some have two.
CITIES = [(name, f"c{at % 4}") for at, name in enumerate(IDS) if at % 7] + [(name, "c0") for name in IDS[1::9]]
ATTRIBUTES = {"id": [name for name, _ in CITIES], "city": [city for _, city in CITIES], "cityhall": ["x"] * len(CITIES)}


def best_allowed(rows, is_allowed, k):
    taken, result = Counter(), []
    for source, target, method, _, score in rows:
        if is_allowed(source, target) and taken[source, method] < k:
            taken[source, method] += 1
            result.append((source, target, method, taken[source, method], score))
    return result


def shares_a_city(source, target):
    own, other = ({city for name, city in CITIES if name == each} for each in (source, target))
    return not own or bool(own & other)


@pytest.mark.parametrize("directed", [False, True])
def test_dismissed_and_same_apply_before_the_cut(small_hubs, directed):
    options = {"directed": directed, "score": SCORES, "combine": "ra=1,pa=1", "attributes": ATTRIBUTES}
    whole = rows_of(mrlink.predict(LINKS, top_k=150, **options))
    dismissed = {row[:2] for row in whole if row[3] <= 2 and row[0] < row[1]}
    found = rows_of(mrlink.predict(LINKS, top_k=3, dismissed=dismissed, **options))
    assert found == best_allowed(whole, lambda *pair: pair not in dismissed, 3)
    assert any((target, source) in dismissed for source, target, *_ in found)
    assert rows_of(mrlink.predict(LINKS, top_k=3, same="city", **options)) == best_allowed(whole, shares_a_city, 3)


def test_the_same_file_may_be_excluded_and_dismissed():
    graph, one, other = links("a-x b-x c-x"), [("a", "b")], [("a", "c")]
    found = mrlink.predict(graph, score="cn", exclude=one, dismissed=other)
    assert rows_of(found.select([0, 1])) == [("b", "c"), ("c", "a"), ("c", "b")]


def test_same_on_an_open_graph_and_its_refusals():
    mrlink.prepare(LINKS, "graph", attributes=ATTRIBUTES)
    graph, expected = mrlink.open("graph"), rows_of(mrlink.predict("graph", score="ppr", same="city"))
    for source in IDS[:10]:
        assert graph.suggest(source, same="city") == [(row[1], row[-1]) for row in expected if row[0] == source]
    assert graph.suggest(links=IDS[:3], same="city") == graph.suggest(links=IDS[:3])
    assert "the columns are city, cityhall" in refusal("predict", "graph", "--same", "town")
    assert "--same needs --attributes" in refusal("predict", FOLLOWS, "--same", "city")


def without(path, gone):
    lines = Path(path).read_text().splitlines(keepends=True)
    return write(f"less-{path.name}", "".join(line for line in lines if not set(gone).intersection(line.split())))


def test_removed_ids_are_as_if_they_had_never_been_there():
    gone = ["star_mei", "ride_jo"]
    remove = ["--remove", write("gone.txt", "star_mei\nnobody\n"), "--remove", write("more.txt", "ride_jo\n")]
    for command in (["predict", "--score", "ppr,rtv", "--explain", "--fill"], ["evaluate", "--holdout", 0.3]):
        expected = cli(command[0], without(FOLLOWS, gone), "--reposts", without(REPOSTS, gone), *command[1:]).out
        assert cli(command[0], FOLLOWS, "--reposts", REPOSTS, *command[1:], *remove).out == expected
    mrlink.prepare(FOLLOWS, "whole")
    mrlink.prepare(FOLLOWS, "less", remove=gone)
    expected = cli("predict", without(FOLLOWS, gone)).out
    assert cli("predict", "whole", *remove).out == cli("predict", "less").out == expected
    assert b"star_mei" in Path("whole/derived.bin").read_bytes()
    assert b"star_mei" not in Path("less/derived.bin").read_bytes()
    assert mrlink.open("whole", remove=gone).suggest("new_sam") == mrlink.open("less").suggest("new_sam")
    assert cli("predict", FOLLOWS, "--remove", write("none.txt", "")).out == cli("predict", FOLLOWS).out


@pytest.mark.parametrize("option", ["--remove", "--unnamed"])
@pytest.mark.parametrize(
    "content",
    ["Closed accounts\n\nuser_id,reason\nstar_mei,spam\n", "sep=;\nreason;id\nspam;star_mei\n", "closed\nstar_mei\n"],
)
def test_a_list_to_hide_as_people_save_it(option, content):
    command = ["predict", FOLLOWS, "--explain", option]
    assert cli(*command, write("list.csv", content)).out == cli(*command, write("plain.txt", "star_mei\n")).out


@pytest.mark.parametrize("option", ["--remove", "--unnamed"])
def test_a_list_to_hide_is_never_missed_in_silence(option):
    for content in ("star_mei,spam\nride_jo,left\n", "closed_on\tlogin\nMonday\tstar_mei\n"):
        assert "none is named id" in refusal("predict", FOLLOWS, option, write("list.csv", content))
    assert "none is named id" in refusal("predict", links("1-2 2-3"), option, write("list.csv", "1 spam\n2 left\n"))
    assert f"{option} has no id of the" in cli("predict", FOLLOWS, option, write("list.csv", "@star_mei\n")).err
    assert "has no id" not in cli("predict", FOLLOWS, option, write("list.csv", "id\nstar_mei\n@x\n")).err


def test_a_heading_that_is_also_an_account_is_not_guessed_at():
    graph = write("links.tsv", [("source", "target"), ("a", "user"), ("user", "b"), ("a", "c"), ("c", "d"), ("e", "c")])

    def sources(content):
        return {row[0] for row in cli("predict", graph, "--remove", write("gone.txt", content)).rows}

    message = refusal("predict", graph, "--remove", write("gone.txt", "user\ne\n"))
    assert "gone.txt, line 1: 'user' looks like a heading, but is also an id" in message
    assert sources("node_id\ne\n") == {"a", "b", "c", "d", "user"}
    assert sources("node_id\nuser\ne\n") == {"a", "d"}


@pytest.mark.parametrize("cut", [{"top_n": 9}, {"threshold": 0.5}])
def test_a_pair_that_one_end_may_not_get_is_listed_under_the_other(cut):
    def pairs(**rules):
        return sorted(rows_of(mrlink.predict(links("a-x b-x c-x"), score="cn", **cut, **rules).select([0, 1])))

    assert pairs(dismissed=[("a", "b"), ("c", "a")]) == [("a", "c"), ("b", "a"), ("b", "c")]
    assert pairs(attributes={"id": ["a", "c"], "city": ["p", "q"]}, same="city") == [("b", "a"), ("b", "c")]


def test_every_rule_gives_the_same_under_the_local_runner():
    table = write("cities.tsv", [("id", "city"), *CITIES])
    rules = [
        "--attributes",
        table,
        "--same",
        "city",
        "--fill",
        "--dismissed",
        write("no.tsv", LINKS[::2]),
        "--directed",
    ]
    rules += ["--remove", write("gone.txt", "n1\n"), "--unnamed", write("private.txt", "n2\nn4\n"), "--score", "ppr,ra"]
    for command, *more in (["predict", "--explain"], ["evaluate", "--holdout", 0.2, "--json"]):
        words = command, write("links.tsv", LINKS), *rules, *more
        assert cli(*words, "-r", "local", "--tasks", 2).out == cli(*words).out


def test_pack_writes_a_summary(monkeypatch):
    monkeypatch.setattr("mrlink.pipelines.runners.shipping.LIBRARIES", ["xxhash"])
    assert "upload_archives" in cli("pack", "-o", "libraries.tar.gz", "--summary", "run.json").err
    assert list(json.loads(Path("run.json").read_text())["seconds"]["steps"]) == ["pack the libraries"]
    assert "pack needs --output" in refusal("pack")


def test_a_list_to_remove_says_whether_it_holds_users_or_items():
    graph = write("ratings.tsv", [("user", "item"), (1, 1), (1, 2), (2, 1), (2, 3), (3, 1), (3, 4)])

    def left(content):
        return {(u, v) for u, v, *_ in cli("predict", graph, "--bipartite", "--remove", write("ids.txt", content)).rows}

    assert left("user\n2\n") == {("1", "4"), ("3", "2")}
    assert left("item\n2\n") == {("1", "3"), ("1", "4"), ("2", "4"), ("3", "3")}
    assert "users or of items" in refusal("predict", graph, "--bipartite", "--remove", write("ids.txt", "2\n"))


@pytest.mark.parametrize("panels", [1, 2])
def test_no_reason_names_an_unnamed_account(panels):
    options = {"score": "ppr,ra,rtv", "reposts": random_links(2), "explain": True, "panels": panels, "directed": True}
    plain, hiding = (mrlink.predict(LINKS, unnamed=unnamed, **options) for unnamed in ([], IDS[::2]))
    assert hiding.select(range(5)) == plain.select(range(5))
    kinds = Counter()
    for before, after in zip(plain["because"].to_pylist(), hiding["because"].to_pylist()):
        named_before, named = ({each["id"] for each in reasons} - {None} for reasons in (before, after))
        assert named_before - set(IDS[::2]) <= named <= set(IDS[1::2]) | (named - set(IDS))
        assert (after[0]["kind"] == "longer_path") == (before[0]["kind"] == "longer_path")
        kinds[after[0]["kind"]] += 1
    assert kinds["unnamed"] > 10


def test_no_reason_names_an_unnamed_item():
    graph = [("u", "a"), ("u", "b"), ("v", "a"), ("v", "b"), ("v", "c")]
    [reason] = mrlink.predict(graph, bipartite=True, explain=True, unnamed=write("ids.txt", "item\na\n"))["reason"]
    assert reason.as_py() == "shares users with b (which the source has)"


def concentration(rows, sources, targets):
    times = sorted(Counter(row[1] for row in rows).values(), reverse=True)
    return {
        "coverage": len({row[0] for row in rows}) / sources,
        "catalog": len(times) / targets,
        "top_share": sum(times[: math.ceil(targets / 100)]) / len(rows),
    }


def test_evaluate_measures_what_predict_ships():
    train, test = mrlink.split(LINKS, holdout=0.2, directed=True)
    sources = sorted({row[0] for row in rows_of(test)})[::2]
    rules = {"targets": IDS[:120], "exclude": LINKS[::3], "dismissed": rows_of(test)[::5], "same": "city", "fill": True}
    rules |= {"sources": sources, "unnamed": IDS[:5], "attributes": ATTRIBUTES, "directed": True, "score": "ra"}
    rows = rows_of(mrlink.predict(train, **rules))
    truth = {source: {v for u, v in rows_of(test) if u == source} for source in sources}
    known = {name for pair in rows_of(train) for name in pair}.union(ATTRIBUTES["id"])
    expected = plain_list_metrics(rows, truth, 10) | concentration(rows, len(sources), len(known & set(IDS[:120])))
    found = mrlink.evaluate(train, test=test, **rules)["methods"]["ra"]
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("more", [{}, {"tasks": 3}, {"panels": 2}, {"top_n": 50}, {"top_n": 50, "panels": 2}])
def test_the_summary_of_predict(more):
    summary = {}
    rows = rows_of(mrlink.predict(LINKS, directed=True, score="ppr,cn", summary=summary, **more))
    for method, figures in summary["methods"].items():
        assert figures == pytest.approx(concentration([row for row in rows if row[2] == method], len(IDS), len(IDS)))
    assert list(summary["methods"]) == ["ppr", "cn"]
    assert (summary["counts"]["suggestions"], summary["counts"]["nodes"]) == (len(rows), len(IDS))
    assert 0 < sum(summary["seconds"]["steps"].values()) < summary["seconds"]["total"] + 0.01


@pytest.mark.parametrize(
    "command",
    ["predict", "score --least-plausible 3", "split --holdout 0.3 -o s", "evaluate --holdout 0.3", "prepare -o g"],
)
def test_every_command_writes_a_summary(command):
    name, *options = command.split()
    cli(name, FOLLOWS, *options, "--summary", "run.json", "--quiet")
    summary = json.loads(Path("run.json").read_text())
    assert (summary["command"], summary["counts"]["self_loops"]) == (name, 0)


def test_a_summary_replaces_no_input_or_output():
    graph = write("links.json", '{"source": "a", "target": "b"}\n')
    assert "also an input" in refusal("predict", graph, "--summary", graph)
    assert "would replace" in refusal("predict", graph, "--summary", "out.json", "-o", "out.json")
    assert "use .json" in refusal("predict", graph, "--summary", "run.csv")


def test_score_counts_the_pairs_that_are_already_linked():
    mrlink.score(links("a-b b-c"), [("a", "b"), ("c", "b"), ("a", "c")], summary=(summary := {}))
    assert summary["counts"]["linked_pairs"] == 2


def test_the_help_of_predict_begins_with_what_most_people_need(capsys):
    from mrlink.pipelines.cli import main

    with pytest.raises(SystemExit):
        main(["predict", "--help"])
    first = capsys.readouterr().out.partition("most used:")[2].partition("\n\n")[0]
    assert np.count_nonzero([line.startswith("  -") for line in first.splitlines()]) == 12
