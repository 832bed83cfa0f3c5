"""Files as people save them give the same graph, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import json
import re
from datetime import UTC, datetime
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import mrlink
from mrlink.mr_jobs.formats.dialect import MAX_ID_BYTES, MAX_LINE_BYTES, Dialect
from mrlink.mr_jobs.formats.reader import file_chunks, parse, range_chunks
from mrlink.mr_jobs.formats.sniff import EmptyFile, sniff
from mrlink.mr_jobs.formats.times import parse_times
from mrlink.mr_jobs.formats.values import ALWAYS_MISSING, MISSING, ROUNDED, is_quantity
from tests.helpers import cli, refusal, rows_of, spawn, write

CLEAN = [("ann", "bo"), ("bo", "cy"), ("ann", "cy"), ("cy", "dee")]
NUMBERED = [("1", "2"), ("2", "3"), ("1", "3"), ("3", "4")]


def lines(pattern, pairs=CLEAN):
    return "".join(pattern.format(*pair) for pair in pairs)


def read(path, size=1 << 20, **settings):
    """The rows of a file, through the reader alone."""
    with open(path, "rb") as file:
        dialect = sniff(file, Dialect(str(path), own_columns=["cn"], **settings))
        file.seek(0)
        return rows_in(file_chunks(file, dialect, size))


def rows_in(chunks):
    columns = (rows.columns.values() for chunk in chunks for rows in parse(chunk))
    return [row for each in columns for row in zip(*(column.tolist() for column in each))]


def graph_of(edges, **options):
    """The links that a command sees."""
    return sorted(row[:2] for row in rows_of(mrlink.score(edges, least_plausible=1000, score="cn", **options)))


SAME = {
    "tabs": lines("{}\t{}\n"),
    "runs of spaces": lines("  {}   {} \n"),
    "tabs and spaces mixed": "ann bo\nbo\tcy\nann \t cy\ncy dee",
    "commas with spaces": lines("{} , {}\n"),
    "semicolons and decimal commas": lines("{};{};0,5\n"),
    "pipes": lines("{}|{}\n"),
    "quotes": lines('"{}","{}"\n'),
    "quotes after spaces": lines('"{}", "{}"\n'),
    "quotes between spaces": lines('"{}" "{}"\n'),
    "byte-order mark": "\ufeffsource,target\n" + lines("{},{}\n"),
    "byte-order mark and no header": "\ufeff" + lines("{},{}\n"),
    "two byte-order marks": "\ufeff\ufeff" + lines("{},{}\n"),
    "CRLF": lines("{},{}\r\n"),
    "CR": "from,to\r" + lines("{},{}\r"),
    "blank rows": "\n\n" + lines("{},{}\n\n,\n  \n,,,\n"),
    "trailing separators": "source,target,,\n" + lines("{},{},,\n"),
    "comments": "# made today\n% by hand\n" + lines("{} {}\n# and so on\n"),
    "header in a comment": "# dst\tsrc\n" + lines("{1}\t{0}\n"),
    "title": "Who follows whom, March\n\nsource,target,note\n" + lines("{},{},x\n"),
    "Excel's hint": "sep=;\nSource;Target\n" + lines("{};{}\n"),
    "columns in another order": "Note,TARGET,Source\n" + lines("hi,{1},{0}\n"),
    "spaced names": " Source Node , Destination Node \n" + lines("{},{}\n"),
    "names with ids": "followee_id,follower_id\n" + lines("{1},{0}\n"),
    "numbered names": "id_1,id_2\n" + lines("{},{}\n"),
    "only the weight has a known name": "who,whom,Weight\n" + lines("{},{},2\n"),
    "pandas index": ",src,dst\n" + lines("0,{},{}\n"),
    "pandas index and no names": ",0,1\n" + lines("0,{},{}\n"),
    "pandas index and unknown names": ",who,whom\n" + lines("0,{},{}\n"),
    "joined files": "from,to\n" + lines("{},{}\n", CLEAN[:2]) + "\ufefffrom,to\n" + lines("{},{}\n", CLEAN[2:]),
    "line breaks in a note": "source,note,target\n" + lines('{},"one\ntwo, ""three""\n",{}\n'),
    "networkx attributes": lines("{} {} {{'weight': 1, 'kind': 'a b'}}\n"),
    "JSON Lines": lines('{{"source": "{}", "target": "{}"}}\n'),
}


@pytest.mark.parametrize("size", [7, 1 << 20])
@pytest.mark.parametrize("name", SAME)
def test_ordinary_variations(name, size):
    assert read(write("links.txt", SAME[name]), size) == CLEAN


@pytest.mark.parametrize("name", [name for name in SAME if name not in ("CR", "line breaks in a note")])
def test_byte_ranges_read_each_line_once(name):
    path = write("links.txt", SAME[name])
    with open(path, "rb") as file:
        dialect = sniff(file, Dialect(path))
    for cut in range(dialect.preamble_bytes + 4, len(SAME[name].encode())):
        assert rows_in(range_chunks(path, dialect, 0, cut)) + rows_in(range_chunks(path, dialect, cut, 1000)) == CLEAN


@pytest.mark.parametrize(
    "head", ["who whom\n", "A title of some length\n", "A title of some length\nwho whom\n", "#who whom\n"]
)
def test_anything_above_numeric_ids_is_not_a_link(head):
    assert read(write("links.txt", head + lines("{} {}\n", NUMBERED))) == NUMBERED


def test_ids_that_look_like_column_names_stay_ids():
    pairs = [("user1", "user2"), ("user3", "user4")]
    assert read(write("links.csv", lines("{},{}\n", pairs))) == pairs


@pytest.mark.parametrize("names", ["who,whom", "u,v", "account1,account2", "Fan Name,Star Name"])
def test_an_unknown_header_above_text_ids_is_never_a_link(names):
    path, clean = write("links.csv", f"{names}\n" + lines("{},{}\n")), write("clean.csv", lines("{},{}\n"))
    assert re.search("links.csv, line 1: neither .*--header.*--no-header", refusal("predict", path))
    assert graph_of(path, header=True, directed=True) == graph_of(clean, directed=True) == sorted(CLEAN)
    assert len(graph_of(path, header=False)) == len(CLEAN) + 1
    assert "neither" in refusal("predict", path, write("copy.csv", Path(path).read_text()))
    for command, *option in map(str.split, ["predict --reposts", "evaluate --test", "score --pairs"]):
        assert "replace it with the line 'source,target'" in refusal(command, clean, *option, path)


def test_digits_in_the_first_lines_decide_nothing():
    many = lines("{} {}\n", [(at, at + 1) for at in range(40_000)])
    outcome = cli(
        "score",
        write("late.txt", many + "007 5\n12345678901234567890 5\n"),
        "--pairs",
        write("pairs.txt", "007 12345678901234567890\n7 12345678901234567890\n"),
        "--score",
        "cn",
    )
    assert [row[2] for row in outcome.rows] == ["1", "0"]
    assert "--no-header" in refusal("predict", write("first.txt", "ann bo\n" + many + "ann 5\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "links.txt: it is empty"),
        ("source,target\n# nothing\n", "links.txt: it is empty"),
        ("a b\nb c\nlonely\nc d\n", "links.txt, line 3: 'lonely' has one field"),
        ("a,b\r\n\r\nb,\r\n", "links.txt, line 3: 'b,' has one field"),
        ("a,b\n,c\n", "line 2: ',c' has no source id"),
        ("source,target\na,b\nSmith, J,c\n", "line 3: 'Smith, J,c' has more than the 2 fields"),
        ('a,b\nb,"c\nc,d\n', "line 2.*unclosed quote.*--multiline"),
        ("a b\n#tag b\n", "line 2.*--comment"),
        ("#tag b\na b\n", "line 1.*--comment"),
        ("1 2\n#3 4\n", "line 2.*--comment"),
        ("1 2 3 4\n2 1\n3 1 4\n", "--input-format adjlist"),
        ("a b c\nb c a\nc a b\n", "--input-format adjlist"),
        (lines("{} {}\n", [(at, at + 1) for at in range(30_000)]) + "7 8 9 10\n", "line 30001.*adjlist"),
        ("a;b,c\nb;c,d\n", "--delimiter"),
        ("id,liker_id,liked_id\n1,10,20\n2,20,30\n", "'liker_id' and 'liked_id', pass --columns -,source,target"),
        ("eventId,actor,object\n1,10,20\n2,20,30\n", "--columns -,source,target"),
        ("from,to\n1,2.0\n2,3.0\n", "line 2.*save all as integers"),
        ("a b\nzoë b\n".encode("cp1252"), "line 2.*--encoding"),
        ("a b\n".encode("utf-16"), "--encoding"),
        (f"a b\n{'x' * (MAX_ID_BYTES + 1)} b\n", "line 2.*limit of 4096 bytes"),
        ("a b\nb c\nc d\n" + "x" * (MAX_LINE_BYTES + 1), "limit of 16 MiB"),
        ('{"source": "a", "target": "b"}\n{"source": "a", "tar\n', "line 2.*JSON"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 3\n", "not square"),
        ("% bip unweighted\n1 1\n", "bipartite"),
        ('<?xml version="1.0"?>\n<graphml a="b">\n', "cannot read this GraphML"),
        ("nodedef>name VARCHAR\n1\nedgedef>node1,node2\n1,2\n", "GDF is not read"),
        ('digraph g {\n"a" -> "b"\n}\n', "DOT is not read"),
        (b"SEQ\x06\x19org.apache.hadoop.io.Text\0", "SequenceFile"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_refusals_name_the_place_and_the_cause(content, message):
    assert re.search(message, refusal("predict", write("links.txt", content)))


@pytest.mark.parametrize("arguments", [[], ["-r", "local", "--tasks", 3]])
def test_a_late_bad_line_has_its_number(arguments):
    content = "# head\nsource target\n" + "123456 654321\r\n" * 200_000 + "oops\r\n" + "1 2\r\n" * 9
    assert "line 200003: 'oops'" in refusal("predict", write("links.txt", content), *arguments)


def test_options_settle_the_rest():
    expected = sorted(CLEAN)
    assert (
        graph_of(write("a.txt", lines("x:{1}:{0}\n")), delimiter=":", columns="-,target,source", directed=True)
        == expected
    )
    assert graph_of(write("b.txt", "zoë,bo\n".encode("utf-16")), encoding="utf-16", directed=True) == [("zoë", "bo")]
    assert graph_of(write("c.txt", "#a b\nb %c\n"), comment="none", directed=True) == [("#a", "b"), ("b", "%c")]
    assert graph_of(write("d.txt", "#a b\n%b c\n"), comment="#", directed=True) == [("%b", "c")]
    assert graph_of(write("e.txt", "from to\n"), header=False, directed=True) == [("from", "to")]
    assert graph_of(write("f.txt", '"a\tb\n'), no_quotes=True, directed=True) == [('"a', "b")]
    assert graph_of(write("g.txt", "a b c\nd\n"), input_format="adjlist") == [("a", "b"), ("a", "c")]
    assert graph_of(write("g.adjlist", "a: b c\nd:\n")) == [("a", "b"), ("a", "c")]
    assert "2 bad lines skipped" in cli("predict", write("h.txt", "a,b\nlonely\nb,c\n,d\n"), "--skip-bad-lines").err
    assert len(cli("predict", write("i.txt", lines("x {} {}\n")), "--columns", "-,source,target").rows) == 16


@pytest.mark.parametrize(
    ("extension", "compress"),
    [("gz", gzip.compress), ("bz2", bz2.compress), ("zst", lambda data: pa.compress(data, "zstd", asbytes=True))],
)
def test_compressed_files(extension, compress):
    members = compress(lines("{} {}\n", CLEAN[:2]).encode()) + compress(lines("{} {}\n", CLEAN[2:]).encode())
    assert read(write(f"links.txt.{extension}", members)) == CLEAN
    long = compress(lines("{} {}\n", [(at, at * 7919 % 100_003) for at in range(200_000)]).encode())
    for damaged in (members[:-5], long[:-100]):
        assert re.search(f"cut.{extension}: .*truncated", refusal("predict", write(f"cut.{extension}", damaged)))


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_folders_and_odd_paths(runner):
    folder = "граф [1] *#,"
    write(f"{folder}/part-0", "target,source\n" + lines("{1},{0}\n", CLEAN[:2]))
    write(f"{folder}/part-1.gz", gzip.compress(lines("{1},{0}\n", CLEAN[2:]).encode()))
    for name, content in {
        "part-2": "",
        "_SUCCESS": "x y\n",
        ".part-0.crc": b"\0\1",
        "_temporary/part-9": "p q\n",
    }.items():
        write(f"{folder}/{name}", content)
    assert graph_of(folder, directed=True, runner=runner, work_dir="work [2] #ü") == sorted(CLEAN)


def test_standard_input():
    out, _ = spawn("predict", "-", "--score", "cn", stdin=-1).communicate(b"a b\nb c\n")
    assert out.splitlines()[1:] == [b"a\tc\tcn\t1\t1", b"c\ta\tcn\t1\t1"]


@pytest.mark.parametrize(
    ("content", "declared", "when_directed"),
    [
        ("follower,followee\n1,2\n", True, ["12"]),
        ("source,target\n1,2\n", False, ["12"]),
        ("% asym unweighted\n% 1 2 2\n1 2\n", True, ["12"]),
        ("% sym unweighted\n1 2\n", False, ["12", "21"]),
        ("%%MatrixMarket matrix coordinate real symmetric\n%\n2 2 1\n2 1 0.5\n", False, ["12", "21"]),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n", False, ["12"]),
        ('*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n*Arcs\n1 2\n*Edges\n2 3 1.0\n', True, ["ab", "bc", "cb"]),
        ("*Vertices 3\n*Arcs\n*Edgeslist\n1 2 3\n", False, ["12", "13", "21", "31"]),
    ],
)
def test_what_a_format_says_about_direction(content, declared, when_directed):
    path = write("links.txt", content)
    assert ("directed, as the input declares" in cli("predict", path).err) == declared
    assert ", undirected" in cli("predict", path, "--undirected").err
    assert ["".join(pair) for pair in graph_of(path, directed=True)] == when_directed


@pytest.mark.parametrize(
    "content",
    [
        "a b {'weight': 2}\nb c {'x': 9, 'weight': 4.0}\n",
        "source;target;Weight\na;b;2,0\nb;c;1,5\nc;b;2,5\n",
        "*Vertices 3\n1 a\n2 b\n3 c\n*Edges\n1 2 2\n2 3 4\n",
        "% sym positive\na b 2\nb c 4\n",
    ],
)
def test_weights(content):
    assert cli("predict", write("links.txt", content), "--weighted", "--score", "cn").rows[0] == [
        "a",
        "c",
        "cn",
        "1",
        "3",
    ]


@pytest.mark.parametrize("weight", ["0", "-1", "nan", "inf", "heavy", "", "1,234"])
def test_bad_weights(weight):
    assert "line 3" in refusal(
        "predict", write("links.txt", f"source;target;weight\na;b;1\nb;c;{weight}\n"), "--weighted"
    )


def test_thousands_among_decimal_commas():
    assert "line 3" in refusal(
        "predict", write("links.txt", "source;target;weight\na;b;0,5\nb;c;1.200\n"), "--weighted"
    )


def test_a_column_without_a_name_is_not_guessed():
    path = write("links.txt", "a b 5\na c 7\n")
    assert "--columns source,target,weight" in refusal("predict", path, "--weighted")
    assert "--columns source,target,time" in refusal("split", path, "--before", 6, "-o", "out")
    assert "--repost-columns" in refusal("predict", path, "--reposts", path)


@pytest.mark.parametrize(
    "text",
    [
        "1717243200", "1717243200000", "1717243200.0", " 1717243200000000 ", "2024-06-01T12:00:00Z", "2024-06-01 12:00",
        "2024-06-01T14:00:00+02:00", "2024-06-01 07:00:00.000-0500", "2024/06/01 12:00:00 UTC", "01/06/2024 12:00",
        "1.6.24 12:00", "Sat Jun 01 12:00:00 +0000 2024", "Sat, 1 Jun 2024 08:00:00 EDT", "June 1st, 2024 12:00 PM",
        "01-Jun-2024 12:00",
    ],
)  # fmt: skip
def test_spellings_of_a_time(text):
    moment = datetime(2024, 6, 1, 12, tzinfo=UTC).timestamp()
    assert parse_times(pa.array([text]), "dmy").seconds.tolist() == [moment]
    assert parse_times(pa.array([text, "Jan 2, 1970"]), "dmy").seconds.tolist() == [moment, 86400]


def test_what_is_not_a_time():
    assert np.isnan(
        parse_times(
            pa.array(["soon", "2023-02-29", "2024-13-01", "2024-01-01 25:00", "2024-01-01 10:00 XYZ", ""]), "dmy"
        ).seconds
    ).all()


def test_day_and_month_are_never_guessed():
    content = "source,target,date\na,b,01/02/2024\nb,c,03/01/2024\n"
    assert re.search(
        "line 2.*--date-order", refusal("split", write("a.csv", content), "--before", "2024-01-15", "-o", "out")
    )
    assert mrlink.split("a.csv", before="2024-01-15", date_order="mdy")[0]["source"].to_pylist() == ["a"]
    assert mrlink.split(write("b.csv", content + "c,d,25/02/2024\n"), before="2024-01-15")[0]["source"].to_pylist() == [
        "b"
    ]


@pytest.mark.parametrize(
    "numbers", [(45300, 45400.5), (2023, 2025), (20230105, 20250105), (20230105120000, 20250105120000)]
)
def test_numbers_that_are_not_unix_time_are_never_compared_with_dates(numbers):
    numbered, dated = (
        write(name, [("source", "target", "date"), ("a", "b", early), ("b", "c", late)])
        for name, (early, late) in {"numbers.tsv": numbers, "dates.tsv": ("2023-01-05", "2025-01-05")}.items()
    )
    for arguments in (
        ["evaluate", numbered, "--before", "2024-03-01"],
        ["predict", dated, "--reposts", numbered, "--until", "2024-03-01"],
        ["predict", dated, "--reposts", dated, "--since", numbers[1]],
        ["split", dated, numbered, "--holdout", 0.5, "-o", "out"],
        ["split", write("both.tsv", Path(dated).read_text() + f"c\td\t{numbers[0]}\n"), "--holdout", 0.5, "-o", "out"],
    ):
        assert "day number" in refusal(*arguments)
    assert [side["source"].to_pylist() for side in mrlink.split(numbered, before=numbers[1])] == [["a"], ["b"]]


def test_unix_time_may_run_through_1970():
    path = write("links.tsv", [("source", "target", "time"), ("a", "b", -3e8), ("b", "c", 45300), ("c", "d", 1.7e9)])
    assert [len(side) for side in mrlink.split(path, before="2000-01-01")] == [2, 1]


def test_a_hive_folder_of_parquet():
    table = pa.table({"dst": [2, 3, 3], "src": [1, 2, 1], "day": [1, 1, 2]})
    parquet.write_to_dataset(table, "hive", partition_cols=["day"])
    write("hive/_SUCCESS", "")
    assert graph_of("hive", directed=True) == [(1, 2), (1, 3), (2, 3)]
    parquet.write_table(pa.table({"src": [1, None], "dst": [2, 3]}), "holes.parquet")
    assert "holes.parquet, row 2" in refusal("predict", "holes.parquet")
    assert "damaged" in refusal("predict", write("cut.parquet", b"PAR1\x15 and no more"))


@pytest.mark.parametrize(
    ("edges", "kind"),
    [
        (pd.DataFrame({"target": [1, 2], "source": [0, 1]}, index=[5, 9]), pa.int64()),
        (pd.DataFrame({"a": ["0", "1"], "b": ["1", "2"]}).astype("category"), None),
        (pl.DataFrame({"from": [0, 1], "to": [1, 2]}, dict.fromkeys(["from", "to"], pl.UInt16)), pa.uint16()),
        (pa.table({"src": ["0", "1"], "dst": ["1", "2"]}), pa.string()),
        (nx.path_graph(3), pa.int64()),
        (nx.path_graph("012"), pa.string()),
        (sp.csr_array(([1, 1, 0], ([0, 1, 0], [1, 2, 2])), shape=(3, 3)), pa.int64()),
        (np.array([[0, 1], [1, 2]], np.int32), pa.int32()),
    ],
)
def test_objects_in_memory_keep_their_id_type(edges, kind):
    found = mrlink.predict(edges, score="cn")
    assert [(str(u), str(v)) for u, v, *_ in rows_of(found)] == [("0", "2"), ("2", "0")]
    assert found["source"].type == found["target"].type
    assert found["source"].type == kind if kind else isinstance(found["source"][0].as_py(), str)


def test_graph_objects_carry_direction_and_weight():
    assert rows_of(mrlink.predict(nx.DiGraph([(0, 1), (1, 2)]), score="cn")) == [(0, 2, "cn", 1, 1)]
    graph = nx.Graph([(0, 1, {"weight": 2}), (1, 2, {"weight": 4})])
    for edges in (graph, nx.to_scipy_sparse_array(graph)):
        assert mrlink.predict(edges, score="cn", weighted=True, directed=True)["score"].to_pylist() == [3, 3]


def tweet(author, *references):
    return {
        "id": "0",
        "author_id": author,
        "created_at": "2024-06-01T12:00:00.000Z",
        "referenced_tweets": list(references),
    }


def test_tweets():
    users = [{"id": number, "username": f"u{number}"} for number in "123"]
    includes = {"tweets": [{"id": "90", "author_id": "2"}, {"id": "91", "author_id": "3"}], "users": users}
    retweet, quote, lost = (
        {"type": "retweeted", "id": "90"},
        {"type": "quoted", "id": "91"},
        {"type": "retweeted", "id": "99"},
    )
    old = {"user": {"id_str": "1", "screen_name": "u1"}, "created_at": "Sat Jun 01 12:00:00 +0000 2024"}
    forms = {
        "v1": [old, old | {"retweeted_status": {"user": {"id_str": "2", "screen_name": "u2"}}}, {"delete": {}}],
        "pages": [{"data": [tweet("1", quote), tweet("1", quote, retweet), tweet("3", lost)], "includes": includes}],
        "stream": [{"data": tweet("1", retweet), "includes": includes}],
        "flat": [tweet("1", quote | {"author_id": "3"}, retweet | {"author": users[1]}) | {"author": users[0]}],
    }
    for name, objects in forms.items():
        path = write(f"{name}.jsonl", "".join(json.dumps(each) + "\n" for each in objects))
        assert read(path, role="reposts", wanted=["time"]) == [("1", "2", 0, 1717243200)], name
        assert read(path, role="reposts", tweet_ids="name") == [("u1", "u2", 0)], name
    assert "share no id" in refusal("predict", write("handles.txt", "u1 u3\n"), "--reposts", "v1.jsonl")


@pytest.mark.parametrize("version", [1, 2])
def test_a_tweet_that_was_collected_twice_counts_once(version):
    def retweet(number):
        if version == 2:
            return tweet("1", {"type": "retweeted", "id": "90", "author_id": "2"}) | {"id": str(number)}
        users = {"user": {"id_str": "1"}, "retweeted_status": {"user": {"id_str": "2"}}}
        return users | {"id": number, "id_str": str(number)}

    days = {"monday.jsonl": [2**60, 2**60, 2**60 + 1], "tuesday.jsonl": [2**60 + 1, 2**60 + 2]}
    logs = [write(name, "".join(json.dumps(retweet(at)) + "\n" for at in ids)) for name, ids in days.items()]
    found = mrlink.predict([(1, 3)], reposts=[*logs, write("more.txt", "1 2\n1 2\n")], score="rtp")
    assert rows_of(found) == [(1, 2, "rtp", 1, 3 + 2)]


@pytest.mark.parametrize("kind", [pa.int64(), pa.uint16()])
def test_integer_ids_of_parquet_stay_integers(kind):
    parquet.write_table(pa.table({"src": pa.array([1, 2], kind), "dst": pa.array([2, 3], kind)}), path := "in.parquet")
    cli("predict", path, "--explain", "-o", "out.parquet")
    cli("predict", path, "--tasks", 2, "--format", "parquet", "-o", "parts/")
    cli("score", path, "--pairs", path, "-o", "scores.parquet")
    cli("score", path, "--least-plausible", 1, "-o", "weak.parquet")
    stored = map(parquet.read_table, ["out.parquet", "parts", "scores.parquet", "weak.parquet"])
    for table in (*stored, mrlink.predict(path), mrlink.split(path, holdout=0.5, quiet=False)[0]):
        assert table["source"].type == table["target"].type == kind
    assert parquet.read_table("out.parquet")["because"][0].as_py()[0]["id"] == 2
    for newcomer in ("ann", "007"):
        mrlink.predict(path, sources=["1", newcomer], fill=True, top_k=1, score="cn", output="filled.parquet")
        assert parquet.read_table("filled.parquet")["source"].to_pylist() == ["1", newcomer]


awkward_ids = (
    st.sampled_from(
        [
            "007",
            "7",
            "1" * 25,
            "#tag",
            "%p",
            "=1+1",
            "'=x",
            "-5",
            "@me",
            'a"b',
            '"q"',
            "a,b",
            "a;b",
            "a\tb",
            "a b",
            "NA",
            "null",
            "\\",
            "日本",
            "source",
        ]
    )
    | st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=12)
).filter(lambda text: text == text.strip() and text not in ALWAYS_MISSING and not re.search(ROUNDED, text))
awkward_links = st.lists(
    st.tuples(awkward_ids, awkward_ids).filter(lambda pair: pair[0] != pair[1] and pair != ("source", "target")),
    min_size=1,
    max_size=8,
    unique=True,
).filter(lambda pairs: not all(is_quantity(name) or name in MISSING for pair in pairs for name in pair))


@given(
    awkward_links,
    st.sampled_from(",;\t| "),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_awkward_ids_in_delimited_text(pairs, delimiter, ending, quoting):
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if delimiter == " " or "\ufeff" in str(pairs).encode().decode("unicode_escape") else quoting
    csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerows([("src", "dst"), *pairs])
    found = read(write("links.txt", text.getvalue()), comment="", delimiter=delimiter, header=True)
    assert found == pairs


@given(awkward_links, st.sampled_from(["tsv", "csv", "jsonl", "parquet", "tsv.gz", "csv.gz", "jsonl.gz"]))
def test_awkward_ids_survive_every_output_form(pairs, form):
    mrlink.score(pairs, pairs, score="cn", output=f"out.{form}")
    assert read(f"out.{form}") == pairs


@given(awkward_links)
def test_awkward_ids_in_graph_formats(pairs):
    ids = sorted({name for pair in pairs for name in pair})
    quoted = {name: '"' + name.replace('"', '""') + '"' for name in ids}
    vertices = "".join(f"{at} {quoted[name]}\n" for at, name in enumerate(ids, 1))
    arcs = "".join(f"{ids.index(u) + 1} {ids.index(v) + 1}\n" for u, v in pairs)
    assert read(write("g.net", f"*Vertices {len(ids)}\n{vertices}*Arcs\n{arcs}"))[len(ids) :] == pairs
    assert (
        read(write("g.adjlist", "".join(f"{quoted[u]} {quoted[v]}\n" for u, v in pairs)), delimiter=" ", header=False)
        == pairs
    )
    assert (
        read(
            write("out.konect", "% asym unweighted\n" + "".join(f"{quoted[u]} {quoted[v]}\n" for u, v in pairs)),
            delimiter=" ",
            header=False,
        )
        == pairs
    )


def test_csv_disarms_formulas_and_says_so():
    path = write("links.tsv", "=cmd()\tb\nb\t@c\n")
    assert "leave ids untouched" in cli("predict", path, "--score", "cn", "-o", "out.csv").err
    assert pd.read_csv("out.csv")["source"].tolist() == ["'@c", "'=cmd()"]
    assert [row[0] for row in cli("predict", path, "--score", "cn").rows] == ["@c", "=cmd()"]


FRAGMENTS = [
    *"ab12,;|\t\"' \n\n\n\r#%{}:*\0é", "\ufeff", "source", "target", "weight", "time", "1.5",
    "2024-01-02", "01/02/03", "*Vertices 2\n", "*Arcs\n",
    "*Edgeslist\n", "%%MatrixMarket matrix coordinate real general\n", "2 2 1\n",
    "% sym x\n", "{'weight': 1}", '{"source":"a","target":1}\n',
    '{"data":[{"author_id":"1"}]}\n', "source,target,weight,time\n", "a b\n", "1,2\n",
]  # fmt: skip


@given(
    st.lists(st.sampled_from([fragment.encode() for fragment in FRAGMENTS] + [b"\xff"]), max_size=25).map(b"".join),
    st.sampled_from(["links", "reposts", "ids"]),
    st.fixed_dictionaries(
        {},
        optional={
            "skip_bad_lines": st.just(True),
            "multiline": st.just(True),
            "header": st.booleans(),
            "wanted": st.just(["weight", "time"]),
            "format": st.sampled_from(["adjlist", "jsonl", "pajek", "mtx", "edges"]),
            "columns": st.just(["-", "target", "source"]),
        },
    ),
)
def test_any_bytes_give_rows_or_a_message(content, role, settings):
    """Chunks of any size agree, too: small ones take the CSV reader where a large one goes line by line."""
    if role != "links":
        settings = {name: value for name, value in settings.items() if name in ("skip_bad_lines", "multiline")}
    outcomes = []
    for size in (1, 1 << 20):
        try:
            outcomes.append(read(write("fuzz", content), size, role=role, **settings))
        except EmptyFile:
            outcomes.append([])
        except mrlink.InputError as error:
            assert str(error).startswith("fuzz")
            outcomes.append("refused")
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize(
    ("name", "nodes", "pairs"),
    [
        ("graphs/ego-twitter.txt.gz", 81306, 1342296), ("graphs/fb100-Cornell5.txt.gz", 18660, 790777),
        ("graphs/musae_git_edges.csv.gz", 37700, 289003), ("graphs/musae_twitch_DE_edges.csv.gz", 9498, 153138),
        ("graphs/wiki-Vote.txt.gz", 7115, 100762), ("graphs/facebook_combined.txt.gz", 4039, 88234),
        ("graphs/ca-CondMat.txt.gz", 23133, 93439), ("graphs/ca-GrQc.txt.gz", 5242, 14484),
        ("forms/ca-GrQc.mtx", 5242, 14484), ("temporal/CollegeMsg.txt.gz", 1899, 13838),
        ("temporal/sx-mathoverflow.txt.gz", 24818, 187986), ("temporal/soc-sign-bitcoinotc.csv.gz", 5881, 21492),
        ("forms/gephi_bitcoinotc_dates.csv.gz", 5881, 21492), ("reposts/olympics-follows.tsv", 463, 7787),
        ("reposts/olympics-retweets.tsv", 440, 2841), ("forms/konect_out.dnc-corecipient", 906, 10429),
        ("forms/networkx_congress.edgelist", 475, 10222), ("forms/socfb-Caltech36.mtx", 769, 16656),
        ("forms/pajek_Caltech36.net", 769, 16656), ("forms/karate.adjlist", 34, 78),
        ("forms/USAir_weighted_padded.txt", 332, 2126), ("forms/kaggle_fb_train_first50.csv", 66, 50),
    ],
)  # fmt: skip
def test_real_files_load_without_options(data, name, nodes, pairs):
    assert f"{nodes:,} nodes, {pairs:,} links, undirected" in cli("predict", data / name, "--plan").err


def test_large_numbers_are_written_as_they_were_read():
    weights = ["10000000000.1", "12345678901234.5", "20000000000", "9007199254740994"]
    path = write("links.tsv", [("source", "target", "weight"), *(("a", f"b{at}", w) for at, w in enumerate(weights))])
    cli("split", path, "--holdout", 1e-9, "-o", "out")
    assert Path("out/train.tsv").read_text() == Path(path).read_text()


@pytest.mark.parametrize(
    ("row", "columns"), [("x,b,,c,2024-01-02", "-,source,-,target,time"), ("x,b,1,c,", "-,source,weight,target")]
)
def test_a_gap_in_a_column_that_is_not_needed(row, columns):
    path = write("links.csv", f"note,source,weight,target,date\nx,a,1,b,2024-01-01\n{row}\n")
    assert f", pass --columns {columns}" in refusal("split", path, "--holdout", 0.5, "-o", "out")
    assert sum(map(len, mrlink.split(path, holdout=0.5, columns=columns, quiet=False))) == 2


@pytest.mark.parametrize("names", ["liker,liked,stars", "liker_id,liked_id,stars", "who,whom,post_id"])
def test_unknown_names_with_the_ids_first(names):
    assert read(write("links.csv", f"{names}\n" + lines("{},{},5\n", NUMBERED))) == NUMBERED


@pytest.mark.parametrize(
    "make",
    [
        lambda: nx.path_graph(3).edges,
        lambda: nx.path_graph(3).edges(data=False),
        lambda: zip([0, 1], [1, 2]),
        lambda: {(0, 1), (1, 2)},
        lambda: [{"to": 1, "from": 0}, {"to": 2, "from": 1}],
        lambda: pd.DataFrame({"note": [1, "x"], "source": [0, 1], "target": [1, 2]}),
    ],
)
def test_any_collection_of_links(make):
    assert rows_of(mrlink.predict(make(), score="cn")) == [(0, 2, "cn", 1, 1), (2, 0, "cn", 1, 1)]


FRAME = pd.DataFrame(CLEAN, columns=["source", "target"])


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        (nx.to_numpy_array(nx.path_graph(3)), "scipy.sparse"),
        (nx.to_numpy_array(nx.path_graph(9)).tolist(), "scipy.sparse"),
        (nx.to_pandas_adjacency(nx.path_graph(9), dtype=int), "scipy.sparse"),
        (np.array([range(9), range(1, 10)]), "transpose"),
        ([FRAME, FRAME], "a DataFrame where a pair should be"),
        (FRAME.groupby(["source", "target"]).size(), "reset_index"),
        (FRAME.assign(weight=1).set_index(["source", "target"]), "reset_index"),
        (FRAME[:0], "empty"),
        (5, "give a path"),
    ],
)
def test_objects_that_are_not_links(edges, message):
    with pytest.raises(mrlink.InputError, match=message):
        mrlink.predict(edges)


def test_nothing_to_exclude():
    for nothing in ([], FRAME[:0], write("blocks.csv", "source,target\n")):
        assert mrlink.predict(CLEAN, exclude=nothing) == mrlink.predict(CLEAN)
