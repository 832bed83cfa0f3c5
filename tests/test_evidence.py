"""A reading is right or the run stops, and every remedy that a message offers works when followed to the letter."""

import ast
import bz2
import gzip
import json
import lzma
import re
import shlex
import sys
import zipfile
import zlib
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import mrlink
from tests.helpers import cli, refusal, rows_of, write

_RANDOM = np.random.default_rng(5)
_PAIRS = sorted({(u, v) for u, v in _RANDOM.integers(1, 41, (260, 2)).tolist() if u != v})
LINKS = [(str(u), str(v)) for u, v in _PAIRS[::2]]
OTHERS = [(str(u), str(v)) for u, v in _PAIRS[1::2][:30]]  # not links
NAME = {str(at): f"{'bcdfghjk'[at % 8]}{'aeiouy'[at // 8]}lin" for at in range(1, 41)}
NAMED = [(NAME[u], NAME[v]) for u, v in LINKS]


def lines(pattern, pairs=LINKS):
    """{0} and {1} are the ids, and {2} the number of the row."""
    return "".join(pattern.format(*pair, at) + "\n" for at, pair in enumerate(pairs, 1))


def lists(pattern, separator, item="{}", pairs=LINKS):
    neighbours = {}
    for u, v in pairs:
        neighbours.setdefault(u, []).append(item.format(v))
    return "".join(pattern.format(u, separator.join(each)) + "\n" for u, each in neighbours.items())


def seen(*arguments):
    """The links that the command reads, with their direction."""
    if "--bipartite" in arguments:  # one step of a walk reaches just the links
        outcome = cli("predict", *arguments, "--keep-existing", "--iterations", 1, "--top-k", 100)
    else:
        outcome = cli("score", *arguments, "--directed", "--least-plausible", 10**6, "--score", "cn")
    return sorted(tuple(row[:2]) for row in outcome.rows)


def options_offered(message):
    return [
        shlex.split(text)
        for text in re.findall(
            r"(?:pass|as in|or) (--[a-z-]+(?: '.'| [^ ;]*[^ ;,])?(?: --header)?)(?=[;,]| or |$)", message
        )
    ]


READ_AS_THEY_ARE = {
    "a tab and commas": lists("{}\t{}", ","),
    "the same with nodes that have no list": "41\t\n42\n" * 20 + lists("{}\t{}", ","),
    "a tab and spaces": lists("{}\t{}", " "),
    "a space and commas": lists("{} {}", ","),
    "a comma and spaces, under a header": "source_node,destination_nodes\n" + lists("{},{}", " "),
    "a quoted field": "user,friends\n" + lists('{},"{}"', ", "),
    "pipes in a table": "name,user_id,following\n" + lists("x,{},{}", "|"),
    "lists of followers": "user\tfollowers\n" + lists("{}\t{}", ",", pairs=[pair[::-1] for pair in LINKS]),
    "a colon": lists("{}: {}", ", "),
    "a bare colon": lists("{}:{}", ","),
    "mrjob": lists('"{}"\t[{}]', ", "),
    "mrjob with text": lists('"{}"\t[{}]', ", ", '"{}"'),
    "Python lists": "id,neighbors\n" + lists('{},"[{}]"', ", ", "'{}'"),
    "Postgres arrays": lists("{}\t{{{}}}", ","),
    "Pig bags": lists("{}\t{{{}}}", ",", "({})"),
    "Spark tuples": lines("({},{})"),
    "Spark tuples of text": lines("('{}', '{}')"),
    "Spark lists": lists("({}, [{}])", ", "),
    "JSON lists of numbers": lists('{{"user": {}, "following": [{}]}}', ", "),
    "JSON lists of text": lists('{{"id": "{}", "friends": [{}]}}', ", ", '"{}"'),
    "lists as Spark prints them": lists("{}\tWrappedArray({})", ", "),
    "lists as numpy prints them": lists("{}\t[{}]", " "),
    "lists of numpy's numbers, with gaps": lists("{}\t[{}, None]", ", ", "np.int64({})"),
    "a colon under a header of followers": "user: followers\n" + lists("{}: {}", " ", pairs=[pair[::-1] for pair in LINKS]),
    "follower of": "user,follower_of\n" + lines("{},{}"),
    "a yes-or-no column with the name of an end": "user_id,friend_id,followed\n" + lines("{},{},true"),
    "dates with the names of ends": "user_id,friend_id,from,to\n" + lines("{0},{1},2024-01-02,2024-02-0{2}"),
    "a third id": "user_id,mentioned_user_id,tweet_id\n" + lines("{0},{1},9{2:03d}"),
    "Bluesky": "actor_did,subject_did\n" + lines("{},{}"),
    "labels as floats": "from,to,label\n" + lines("{},{},1.000e+00") + lines("{},{},0.00", OTHERS),
    "a sign among attributes": lines("{} {} {{'sign': 1}}") + lines("{} {} {{'sign': -1}}", OTHERS),
    "Hive": lines("{}\x01{}\x012024-01-02 10:00:00\x01\\N"),
    "Hive arrays": lists("{}\x01{}", "\x02") + "41\x01\\N\n",
    "R": '"from" "to"\n' + lines('"{2}" {0} {1}'),
    "R without names": '"V1" "V2"\n' + lines('"{2}" "{0}" "{1}"'),
    "a label": "from,to,label\n" + lines("{},{},1") + lines("{},{},0", OTHERS),
    "a sign in a comment": "# FromNodeId\tToNodeId\tSign\n" + lines("{}\t{}\t-1", OTHERS) + lines("{}\t{}\t1"),
    "a label in JSON": lines('{{"src":{},"dst":{},"label":true}}') + lines('{{"src":{},"dst":{},"label":false}}', OTHERS),
    "a column that is always 0": lines("{} {} 0"),
    "a column that says mutual": "src,dst,is_mutual\n" + lines("{},{},true", LINKS[:9]) + lines("{},{},false", LINKS[9:]),
    "names beside ids": "source_name,source_id,target_name,target_id\n" + lines("x,{},y,{}"),
    "followers second": "account,followers\n" + lines("{1},{0}"),
    "followed first": "followed_user_id,following_user_id\n" + lines("{1},{0}"),
    "followed by": "name,followed_by\n" + lines("{1},{0}"),
    "one kind of thing": "citing_paper,cited_paper\n" + lines("{},{}"),
    "a user and a contact": "user_id,contact_id\n" + lines("{},{}"),
    "a Pajek project": "*Network n\n*Vertices 40\n*Arcs\n" + lines("{} {}") + "*Partition p\n*Vertices 2\n77\n78\n",
}  # fmt: skip


@pytest.mark.parametrize("name", READ_AS_THEY_ARE)
def test_read_as_they_are(name):
    assert seen(write("links.txt", READ_AS_THEY_ARE[name])) == sorted(LINKS)
    assert re.search(r"\b4[0-2] nodes", cli("predict", "links.txt", "--plan").err)


@pytest.mark.parametrize("name", ["a tab and commas", "a tab and spaces", "a space and commas", "a colon", "mrjob"])
def test_saying_adjlist_does_no_harm(name):
    assert seen(write("links.txt", READ_AS_THEY_ARE[name]), "--input-format", "adjlist") == sorted(LINKS)


@pytest.mark.parametrize("separator", [",", ", ", ";", " "])
def test_lists_of_names(separator):
    assert seen(write("links.txt", lists("{}\t{}", separator, pairs=NAMED))) == sorted(NAMED)


def test_names_with_commas_and_escapes_are_not_lists():
    pairs = [(f"{u}, é", f"{v}, é") for u, v in NAMED]
    firms = [(f"person {at}", f"Firm {at % 9}, LLC") for at in range(90)]
    assert seen(write("firms.txt", "source\ttarget\n" + lines("{}\t{}", firms))) == sorted(firms)
    assert seen(write("plain.txt", lines("{}\t{}", pairs))) == sorted(pairs)
    escaped = [tuple(json.dumps(name) for name in pair) for pair in pairs]
    assert seen(write("mrjob.txt", lists("{}\t[{}]", ", ", pairs=escaped))) == sorted(pairs)


@given(
    st.dictionaries(st.integers(1, 9), st.lists(st.integers(1, 9), max_size=4), min_size=1),
    st.sampled_from([",", ", ", "|", ";"]),
)
def test_any_lists_give_their_links(neighbours, separator):
    neighbours = {10: [11, 12]} | neighbours
    expected = sorted({(str(u), str(v)) for u, each in neighbours.items() for v in each if u != v})
    text = "".join(f"{u}\t{separator.join(map(str, each))}\n" for u, each in neighbours.items())
    parquet.write_table(pa.table({"user": list(neighbours), "friends": list(neighbours.values())}), "lists.parquet")
    assert seen(write("lists.txt", text)) == seen("lists.parquet") == expected


def hadoop_blocks(codec, data, parts):
    halves = data[:300], data[300:]
    blocks = [
        len(half).to_bytes(4) + b"".join(len(part).to_bytes(4) + part for part in packed)
        for half in halves
        if (packed := [pa.compress(half[at : at + 400 // parts], codec, asbytes=True) for at in range(0, len(half), 400 // parts)])
    ]  # fmt: skip
    return b"".join(blocks)


def zipped(data, *names):
    with zipfile.ZipFile("made.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return Path("made.zip").read_bytes()


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("links", gzip.compress),
        ("links.txt", bz2.compress),
        ("links.gz", lzma.compress),
        ("links", lambda data: pa.compress(data, "zstd", asbytes=True)),
        ("links.lz4", lambda data: pa.compress(data, "lz4", asbytes=True)),
        ("part-00000.deflate", zlib.compress),
        ("part-00000.deflate", lambda data: zlib.compress(data, 1)),
        ("part-00000.snappy", lambda data: hadoop_blocks("snappy", data, 1)),
        ("part-00000.snappy", lambda data: hadoop_blocks("snappy", data, 3)),
        ("part-00000.lz4", lambda data: hadoop_blocks("lz4_raw", data, 3)),
        ("links.zip", lambda data: zipped(data, "folder/links.tsv", "__MACOSX/._links.tsv")),
    ],
)
def test_compression(name, pack):
    packed = pack(lines("{}\t{}").encode())
    assert seen(write(name, packed)) == sorted(LINKS)
    assert "truncated or damaged" in refusal("predict", write(name, packed[:-9]))


def test_a_name_does_not_make_a_file_compressed():
    assert seen(write("links.tsv.gz", lines("{}\t{}"))) == sorted(LINKS)
    assert seen(write("a.zip", zipped(lists("{} {}", " "), "graph.adjlist"))) == sorted(LINKS)
    assert "holds 2 files" in refusal("predict", write("b.zip", zipped("1 2\n", "edges.csv", "nodes.csv")))


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("save", [nx.write_graphml, nx.write_gexf, nx.write_gml])
def test_graph_files(save, kind, monkeypatch):
    graph = kind([(u, v, {"weight": 1.0 + at % 3}) for at, (u, v) in enumerate(NAMED)])
    save(graph, "graph.gz")
    assert mrlink.predict("graph.gz", weighted=True) == mrlink.predict(graph, weighted=True)
    monkeypatch.setitem(sys.modules, "networkx", None)
    assert 'pip install ".[formats]"' in refusal("predict", "graph.gz")


def test_a_graph_file_with_signs_and_with_igraphs_names():
    graph = nx.DiGraph(
        [(f"n{u}", f"n{v}", {"sign": sign}) for sign, pairs in ((1, LINKS), (-1, OTHERS)) for u, v in pairs]
    )
    nx.set_node_attributes(graph, {node: NAME[node[1:]] for node in graph}, "name")
    nx.write_graphml(graph, "graph.graphml")
    assert seen("graph.graphml") == sorted(NAMED)


def test_a_label_in_the_names_of_folders():
    write("pairs/label=1/part-0", lines("{},{}")), write("pairs/label=0/part-0", lines("{},{}", OTHERS))
    assert "label=1 and label=0" in refusal("predict", "pairs")
    assert seen("pairs/label=1") == sorted(LINKS)


def test_ids_in_the_first_column_of_a_table():
    expected = mrlink.predict(LINKS, sources=["5", "7"])
    for content in ('"","x"\n"1",5\n"2",7\n', "nr,name\n5,ann\n7,bo\n"):
        assert mrlink.predict(LINKS, sources=write("ids.csv", content)) == expected


def direction_of(content, *options):
    return re.search(r"links, (\w+)", cli("predict", write("links.txt", content), "--plan", *options).err)[1]


def test_a_declared_direction_is_followed():
    assert direction_of("Source,Target,Type\n" + lines("{},{},Directed")) == "directed"
    assert direction_of("Source,Target,Type\n" + lines("{},{},Undirected")) == "undirected"
    assert direction_of("source,target,type\n" + lines("{},{},friend")) == "undirected"
    assert direction_of("# Directed graph: g.txt\n" + lines("{} {}")) == "directed"
    assert direction_of("# Directed graph: g.txt\n" + lines("{} {}"), "--undirected") == "undirected"
    assert direction_of("# Undirected graph: g.txt\n" + lines("{} {}")) == "undirected"
    mixed = write("mixed.csv", "Source,Target,Type\n1,2,Directed\n2,3,Undirected\n")
    assert seen(mixed) == [("1", "2"), ("2", "3"), ("3", "2")]


def test_where_every_link_is_mutual_a_split_does_not_leak():
    mutual = "# Directed graph (each unordered pair of nodes is saved once)\n" + lines("{0} {1}\n{1} {0}\n{0} {1}")
    assert direction_of(mutual + "1 41\n") == direction_of(mutual, "--directed") == "directed"
    assert direction_of(mutual) == "undirected"
    assert mrlink.split("links.txt", holdout=0.3) == mrlink.split(LINKS, holdout=0.3)
    assert direction_of("follower,followee,weight\n1,2,5\n2,1,3\n", "--weighted") == "directed"


def test_the_sides_of_a_split_declare_what_its_input_did():
    path = write("links.csv", "follower,followee\n" + lines("{},{}"))
    expected = mrlink.evaluate(path, holdout=0.3, score="ra")["methods"]
    mrlink.split(path, holdout=0.3, output="out")
    for train, test in (mrlink.split(path, holdout=0.3), ("out/train.tsv", "out/test.tsv")):
        assert mrlink.evaluate(train, test=test, score="ra")["methods"] == expected


def test_the_files_of_a_split_are_read_as_they_were_written():
    rows = [("source", "target", "weight"), (1, 2, 1), (2, 3, -1), (3, "NULL", 0)]
    assert len(seen(write("old/train.tsv", rows))) == 3


STAR = [(str(at), "1") for at in range(2, 90)]
DISJOINT = [(u, str(100 + int(v))) for u, v in LINKS]
ALL = LINKS + OTHERS
FLAGGED = lines("{},{},1") + lines("{},{},0", OTHERS)

# The file, the cause, the arguments that it needs, and what each option in the message gives, in turn.
STOPS = {
    "arrows": (lines("{} -> {}", NAMED), "hardly varies.*'->'", "", [NAMED, ...]),
    "a key between": ("did,rkey,subject\n" + lines("{0},k{2},{1}", NAMED), "share hardly any", "", [NAMED, ..., None]),
    "a time between": (lines("{0},17000{2:05d},{1}"), "share hardly any", "", [LINKS, ..., ...]),
    "a number beside a name": (lines("{0},{2}", NAMED[:40]), "text and the other whole numbers", "", [...]),
    "a row key": (lines("{2},{0},{1}"), "never repeats", "", [LINKS, ..., ...]),
    "row numbers that start again": (lines("{2},{0},{1}", LINKS[:60]) + lines("{2},{0},{1}", LINKS[60:]), "row key", "", [LINKS, ..., ...]),
    "a named row key": ("id,liker,liked\n" + lines("{2},{0},{1}"), "names do not say", "", [LINKS, ...]),
    "a weight in the second field": (lines("{}\t{},5"), "several numbers", "", []),
    "all follow one": (lines("{} {}", STAR), "hardly varies", "", [STAR]),
    "no id in common": (lines("{} {}", DISJOINT), "share hardly any", "", [DISJOINT, DISJOINT]),
    "two kinds": ("userId,movieId,rating\n" + lines("{},{},4", DISJOINT), "--bipartite", "", [DISJOINT, DISJOINT]),
    "an unknown kind": ("customer_id,sku_id\n" + lines("{},{}", DISJOINT), "--bipartite", "", [DISJOINT, DISJOINT]),
    "neighbours after spaces": (lists("{} {}", " "), "several neighbours", "", [LINKS, ...]),
    "zeros and ones": (FLAGGED, "line 1.*says no in column 3", "", [LINKS, ALL]),
    "signs": (FLAGGED.replace(",0\n", ",-1\n"), "says no", "", [LINKS, ALL]),
    "a weight of zero": ("src,dst,weight\n" + FLAGGED, "column 'weight'", "", [LINKS, ALL]),
    "an unknown label": ("src,dst,y\n" + lines("{},{},False", OTHERS) + lines("{},{},True"), "says yes", "", [LINKS, ALL]),
    "removals": ("% asym dynamic\n" + lines("{} {} +1 5") + lines("{} {} -1 9", LINKS[:5]), "undoes", "", [LINKS]),
    "a label with a gap": ("from,to,label\n" + FLAGGED + "1,41,NA\n", "neither yes nor no", "", [LINKS, ...]),
    "true or blank": ("src,dst,deleted\n" + lines("{},{},") + lines("{},{},true", OTHERS), "says yes", "", [None, ALL]),
    "printed objects": (lines("Row(src={}, dst={})"), "as a program prints them", "", []),
    "a list cut short": ("id,friends\n" + lists('{},"[{}, ...]"', ", "), "cut short", "", []),
    "counts": ("user_id,followers_count\n" + lines("{2},{1}"), "no column is known", "", []),
    "a bad label": (FLAGGED + "1,41,maybe\n", "neither yes nor no", "--columns source,target,label", [LINKS, ...]),
    "Postgres' null": (lines("{}\t{}", NAMED) + "ann\t\\N\n", "missing value", "", [NAMED]),
    "MySQL's null": ("u\tv\n1\tNULL\n" + lines("{}\t{}"), "missing value", "", [LINKS]),
    "R's NA": (lines("{} {}") + "NA 4\n", "missing value", "", [LINKS]),
    "mostly nulls": (lines("{}\t{}", LINKS[:5]) + lines("{}\t\\N"), "most lines are bad", "", []),
    "one field": (lines("{}"), "most lines are bad", "", []),
    "rounded ids": (lines("{},{}") + "3,1.23457E+18\n", "spreadsheet", "", []),
    "ids that R rounded": (lines("{} {}") + "1e+05 3\n", "rounds", "", []),
    "ids that lost their last digits": (lines("1234567890123{:0>2}0000,1234567890123{:0>2}0000"), "15 digits", "", []),
    "a matrix": ("".join(" ".join("01"[(u + v) % 2] for v in range(9)) + "\n" for u in range(9)), "matrix", "", []),
    "one account's follows": ("Address,Boosts\n" + lines("u{2}@example.org,true"), "hardly varies", "", []),
    "an unknown header": ("who,whom\n" + lines("{},{}", NAMED), "neither", "", [NAMED, [*NAMED, ("who", "whom")]]),
    "a header or a link": ("ann,bo\n" + lines("{},{}") * 9 + "ann,1\n", "also an id", "", [[*LINKS, ("ann", "1")], ...]),
    "a comment or a link": (lines("{} {}") + "#1 2\n", "comment", "", [LINKS, [*LINKS, ("#1", "2")]]),
    "a stray quote": (lines("{},{}") + '"1,2\n', "unclosed", "", [None, ...]),
    "two delimiters": ("a;b,c\nb;c,d\n", "separated", "--no-header", [[("a", "b,c"), ("b", "c,d")], [("a;b", "c"), ("b;c", "d")]]),
    "a late third field": (lines("{} {}") * 9 + "1 41 42\n", "more than", "", [LINKS, [*LINKS, ("1", "41"), ("1", "42")], [*LINKS, ("1", "41")]]),
    "cp1252": ((lines("{} {}") + "1 zoë\n").encode("cp1252"), "not UTF-8", "", [[*LINKS, ("1", "zoë")]]),
    "UTF-16": (lines("{} {}").encode("utf-16"), "not utf-8", "", [LINKS]),
    "an unnamed weight": (lines("{} {} 2.5"), "hold the weight", "--weighted", [LINKS]),
}  # fmt: skip


@pytest.mark.parametrize("name", STOPS)
def test_a_stop_names_the_cause_and_its_remedies_work(name):
    """`...` stands for a reading that must run, though it is not this file's, and None for one that cannot apply."""
    content, cause, needs, readings = STOPS[name]
    arguments = [write("links.txt", content), *needs.split()]
    message = refusal("predict", *arguments)
    assert re.search(f"links.txt.*{cause}", message)
    for remedy, expected in zip(options_offered(message), readings, strict=True):
        if expected is not None:
            found = seen(*arguments[: 1 if remedy[0] in arguments else None], *remedy)
            assert found if expected is ... else found == sorted(expected), remedy


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lines("{2},{0},{1}", OTHERS), "never repeats"),
        (lines("{0},x{2},{1}", OTHERS), "only one of them holds ids of the graph"),
        ("id,blocker,blocked\n" + lines("{2},{0},{1}", OTHERS), "names do not say"),
    ],
)
@pytest.mark.parametrize("command", ["predict --exclude", "evaluate --test", "score --pairs"])
def test_the_remedy_for_a_side_file_is_its_header(command, content, cause):
    command, option = command.split()
    arguments = [command, write("links.tsv", LINKS), "--score", "cn", option]
    message = refusal(*arguments, write("side.csv", content))
    assert cause in message
    how, header = re.search(r"(replace its header with|begin it with) the line ('[^']*')", message).groups()
    mended = f"{ast.literal_eval(header)}\n" + (content.partition("\n")[2] if how.startswith("replace") else content)
    assert cli(*arguments, write("side.csv", mended)).out == cli(*arguments, write("side.csv", OTHERS)).out


def test_side_files_follow_the_kind_of_id_that_the_graph_has():
    graph = write("links.tsv", LINKS)
    assert "ends in .0" in refusal("predict", graph, "--exclude", write("blocks.csv", "1.0,2.0\n"))
    assert "ends in .0" in refusal("predict", graph, "--targets", write("targets.csv", "1.0\n2.0\n"))


def test_a_thin_sample_of_a_large_graph_runs():
    sample = np.random.default_rng(1).integers(20_000, size=(300, 2)).tolist()
    assert len(seen(write("sample.tsv", sample))) == 300


def test_labels_in_test_files_and_in_negatives():
    def figures(test, negatives):
        return mrlink.evaluate(LINKS, test=test, negatives=negatives, score="ra")["methods"]

    rows = [(*pair, at % 2) for at, pair in enumerate(OTHERS)]
    both = write("both.tsv", [("source", "target", "label"), *rows])
    frame = pd.DataFrame(rows, columns=["source", "target", "label"]).astype({"label": bool})
    assert figures(both, both) == figures(frame, frame) == figures(OTHERS[1::2], OTHERS[::2])
    assert len(mrlink.score(LINKS, both)) == len(OTHERS)
    for unnamed in (rows, write("unnamed.tsv", rows)):
        with pytest.raises(mrlink.InputError, match="says yes"):
            figures(unnamed, None)


@pytest.mark.parametrize("command", ["predict", "score links.tsv --pairs", "predict links.tsv --exclude"])
def test_most_of_a_file_is_never_skipped(command):
    write("links.tsv", LINKS)
    assert "most of them" in refusal(*command.split(), write("bad.txt", "1 2\n3\n4\n"), "--skip-bad-lines")


NODES = [(str(at), NAME[str(at)]) for at in range(1, 41)]


@pytest.mark.parametrize(
    ("edges", "stranger", "cause"),
    [
        ("Source,Target\n" + lines("{},{}"), "Id,Label\n" + lines("{},{}", NODES), "does not agree"),
        ("Source,Target\n" + lines("{},{}"), lines("{},{}", NODES), "table of nodes"),
        (lines("{},{}"), lines("{},{},x", NODES), "does not agree"),
        (lines("{} {}"), "".join(f"{at} {at % 4 + 1}\n" for at in range(1, 41)), "table of nodes"),
        ("src,dst\n" + lines("{},{}", NAMED), "handle,city\n" + lines("{1},town of {1}", NODES), "table of nodes"),
        (lines("{},{},1"), lines("{},{},0", OTHERS), "yes in one and no in the other"),
    ],
)
def test_files_in_a_folder_must_agree(edges, stranger, cause):
    write("graph/edges.csv", edges), write("graph/nodes.csv", stranger)
    for folder in ("graph", "graph/*.csv"):
        assert re.search(f"nodes.csv.*{cause}", refusal("predict", folder))


def test_a_table_of_nodes_among_parquet_parts():
    Path("graph").mkdir()
    parquet.write_table(pa.table(list(zip(*LINKS)), ["src", "dst"]), "graph/part-0.parquet")
    parquet.write_table(pa.table(list(zip(*NODES)), ["key", "title"]), "graph/part-1.parquet")
    assert "part-1.parquet: it does not agree" in refusal("predict", "graph")


@pytest.mark.parametrize(
    ("header", "everywhere", "options"),
    [("", True, []), ("dst,src\n", True, []), ("dst,src\n", False, []), ("a,b\n", False, ["--header"]), ("a,b\n", True, ["--header"])],
)  # fmt: skip
def test_many_small_parts(header, everywhere, options):
    pattern = "{1},{0}" if "dst" in header else "{},{}"
    for at in range(0, len(NAMED), 2):
        text = header * (everywhere or not at) + lines(pattern, NAMED[at : at + 2]).rstrip("\n" * (at % 3))
        write(f"parts/part-{at:05d}", gzip.compress(text.encode()) if at % 10 == 4 else text)
    write("parts/part-00001", "")
    write("parts/part-00003", "ann,bo\n" if options else "source,target\nann,bo\n")
    assert seen("parts", *options) == sorted([*NAMED, ("ann", "bo")])
    write("parts/part-00051", header * everywhere + lines(pattern, NAMED[:2]) + "oops\n")
    assert f"parts/part-00051, line {3 + bool(header and everywhere)}: 'oops'" in refusal("predict", "parts", *options)


def test_a_small_first_part_does_not_hide_the_lists_of_the_others():
    write("parts/part-0", "ann\tcalin\n"), write("parts/part-1", lists("{}\t{}", ",", pairs=NAMED))
    assert seen("parts") == sorted([*NAMED, ("ann", "calin")])


def test_posts_are_tweets():
    page = {
        "data": [{"id": "5", "author_id": "1", "referenced_posts": [{"type": "reposted", "id": "9"}]}],
        "includes": {"posts": [{"id": "9", "author_id": "2"}]},
    }
    found = mrlink.predict([(1, 3)], reposts=write("posts.jsonl", json.dumps(page)), score="rtp")
    assert rows_of(found) == [(1, 2, "rtp", 1, 1)]


def test_the_collected_misreads(data, monkeypatch):
    monkeypatch.chdir(data / "misreads")
    cases = re.findall(r"(?m)^\| (.+) \| (same|stop|either) \| (.*?) ?\|", Path("README.md").read_text())
    assert len(cases) >= 28
    for arguments, must, clean in cases:
        outcome = cli("predict", *arguments.split(), "--score", "cn", status=None)
        if outcome.status == 0:
            assert must != "stop" and outcome.out == cli("predict", *clean.split(), "--score", "cn").out, arguments
        else:
            assert must != "same" and outcome.status == 2, outcome.err
