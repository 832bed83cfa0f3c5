"""Every reason is true of the graph, and its text says what its data says."""

import json
import re

import pytest

import mrlink
from tests.helpers import ROOT, cli, links, random_links, write

FOLLOWS = {(u, v) for u, v in random_links(3, 150, 400) if u != v}
REPOSTS = [(u, v) for u, v in random_links(4, 150, 300) if u != v]


def is_true(reason, u, v, follows):
    z = reason["id"]
    near = {frozenset(link) for link in follows}
    reached = {u}
    for _ in range(3 * (reason["kind"] == "longer_path")):
        reached |= {node for link in near if link & reached for node in link}
    return {
        "shared_neighbour": {frozenset((u, z)), frozenset((z, v))} <= near,
        "followed_by": {(u, z), (z, v)} <= follows,
        "both_follow": {(u, z), (v, z)} <= follows,
        "follows_both": {(z, u), (z, v)} <= follows,
        "follows_follower": {(z, u), (v, z)} <= follows,
        "reposted_by_followee": (u, z) in follows and (z, v) in REPOSTS,
        "reposted_by_neighbour": frozenset((u, z)) in near and (z, v) in REPOSTS,
        "reposted": REPOSTS.count((u, v)) == reason["count"],
        "follows_source": (v, u) in follows,
        "longer_path": v in reached,
        "many_links": any(v in link for link in follows),
    }[reason["kind"]]


@pytest.mark.parametrize(
    ("options", "kinds"),
    [
        ({"score": "ppr,katz"}, "followed_by both_follow follows_both follows_follower follows_source longer_path"),
        ({"score": "cn,aa,ra,jaccard"}, "followed_by"),
        ({"score": "ra", "via": "followees"}, "both_follow"),
        ({"score": "ra", "via": "followers"}, "follows_both"),
        ({"score": "ra", "via": "any"}, "followed_by both_follow follows_both follows_follower"),
        ({"score": "propflow,pa"}, "followed_by longer_path many_links"),
        ({"score": "rtp,rtv"}, "reposted reposted_by_followee"),
        ({"score": "ra,rtv", "directed": False}, "shared_neighbour reposted_by_neighbour"),
    ],
)
def test_reasons_are_true(options, kinds):
    rows = mrlink.predict(FOLLOWS, reposts=REPOSTS, explain=True, top_k=4, **{"directed": True} | options).to_pylist()
    assert {reason["kind"] for row in rows for reason in row["because"]} == set(kinds.split())
    for row in rows:
        assert row["because"]
        assert all(is_true(reason, row["source"], row["target"], FOLLOWS) for reason in row["because"]), row
        named = re.findall(r"\bn?\d+\b(?! times)", row["reason"])
        assert named == [reason["id"] for reason in row["because"] if reason["id"]]


def test_the_words_of_each_kind():
    graph = links("u-a a-v u-b v-b c-u c-v d-u d-v v-u x-u w-x u-y y-w")
    rows = cli("predict", graph, "--directed", "--score", "ppr", "--explain", "--sources", write("u.txt", "u\n")).rows
    reasons = {row[1]: row[-1] for row in rows}
    assert reasons["v"] == "follows the source; both follow b; c, d follow both"
    assert reasons["w"] == "follows x (who follows the source); followed by y (whom the source follows)"


def test_the_ranker_does_not_invent_a_path():
    graph = links("u-a h-b h-c h-d b-h c-h d-h")
    found = mrlink.predict(graph, directed=True, model=ROOT / "tests/stored/model-1.json", explain=True, sources=["u"])
    assert set(found["reason"].to_pylist()) == {"many links"}


def test_json_lines_hold_the_same_data_as_a_table():
    options = {"reposts": [("u", 'x"y')] * 2, "combine": "ra=1,rtp=1", "explain": True, "fill": True}
    graph = [("u", "a\\b"), ("a\\b", 'x"y'), ("p", "q")]
    mrlink.predict(graph, output="out.jsonl", **options)
    with open("out.jsonl") as file:
        written = [json.loads(line)["because"] for line in file]
    expected = mrlink.predict(graph, **options)["because"].to_pylist()
    assert written == [[{key: value for key, value in each.items() if value} for each in row] for row in expected]
    assert [{"kind": "reposted", "count": 2}, {"kind": "shared_neighbour", "id": "a\\b"}] in written
    assert [{"kind": "popular"}] in written
