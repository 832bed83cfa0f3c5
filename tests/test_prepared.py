"""The folder that `mrlink prepare` writes, given in place of EDGES."""

import json
import os
import re
import shutil
from pathlib import Path

import pyarrow as pa
import pytest

import mrlink
from mrlink.mr_jobs.graph import stored
from tests.helpers import FOLLOWS, REPOSTS, ROOT, cli, random_links, refusal, write

PINNED = ROOT / "tests" / "stored" / "graph-1"
SHAPES = {
    "undirected": [],
    "directed": ["--directed"],
    "weighted": ["--directed", "--weighted"],
    "capped": ["--max-degree", 20],
    "reposts": ["--directed", "--reposts", "reposts.tsv"],
}
COMMANDS = [
    "predict --score ppr,cn,aa,ra,jaccard,cosine,pa,katz,propflow --explain",
    "predict --sources ids.txt --targets targets.txt --exclude pairs.tsv --fill",
    "predict --top-n 30 --combine ra=1,ppr=2 --keep-existing",
    "score --pairs pairs.tsv",
    "score --least-plausible 9 --score ra",
    "evaluate --holdout 0.2 --json",
    "evaluate --before 1600000250 --json --score ra",
    "evaluate --test pairs.tsv --json --score cn",
]


@pytest.fixture
def edges():
    def timed(name, seed, step):
        rows = [(u, v, 1 + at % 5 * step, 1_600_000_000 + at) for at, (u, v) in enumerate(random_links(seed, hubs=1))]
        return write(name, [("source", "target", "weight", "time"), *rows])

    timed("reposts.tsv", 2, 1)
    write("pairs.tsv", [*random_links(3, count=40), ("n1", "stranger")])
    write("ids.txt", "n1\nn2\n3\nnewcomer\n")
    write("targets.txt", [[f"n{at}"] for at in range(40) if at % 3])
    return timed("links.tsv", 1, 0.25)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def output_of(command, *arguments):
    """Without the names of the files, which an evaluation records."""
    return re.sub(rb'"files": \[[^]]*]', b"", cli(*command.split(), *arguments).out)


def flip_a_bit(path):
    content = bytearray(Path(path).read_bytes())
    content[len(content) // 2] ^= 1
    write(path, bytes(content))


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_every_command_gives_what_the_files_give(edges, shape):
    expected = [output_of(command, edges, *shape) for command in COMMANDS]
    cli("prepare", edges, *shape, "-o", "first")
    os.remove(edges), os.remove("reposts.tsv"), os.rename("first", "moved")
    before = contents("moved")
    for command, output in zip(COMMANDS, expected):
        assert output_of(command, "moved") == output, command
    assert contents("moved") == before


@pytest.mark.parametrize("how", ["--holdout 0.2", "--before 1600000250"])
def test_split_keeps_weights_and_times(edges, how):
    cli("prepare", edges, "--directed", "-o", "graph")
    cli("split", edges, "--directed", *how.split(), "-o", "from files")
    cli("split", "graph", *how.split(), "-o", "from graph")
    assert contents("from graph") == contents("from files")


def test_train_gives_the_same_model(edges):
    write(edges, random_links(1, nodes=400, count=4000))
    cli("prepare", edges, "--directed", "-o", "graph")
    cli("train", edges, "--directed", "-o", "1.json"), cli("train", "graph", "-o", "2.json")
    assert Path("1.json").read_bytes() == Path("2.json").read_bytes()


def test_the_local_runner_prepares_and_reads_it():
    cli("prepare", FOLLOWS, "--reposts", REPOSTS, "-r", "local", "--tasks", 2, "-o", "graph")
    expected = cli("predict", FOLLOWS, "--reposts", REPOSTS, "--score", "rtv").out
    assert cli("predict", "graph", "--score", "rtv", "-r", "local").out == expected


def test_scoring_starts_at_once():
    cli("prepare", FOLLOWS, "-o", "graph")
    assert "symmetrize" in cli("predict", FOLLOWS).err
    assert "symmetrize" not in cli("predict", "graph").err


def test_integer_ids_stay_integers():
    table = pa.table({"source": pa.array([1, 2, 3], pa.int32()), "target": pa.array([2, 3, 4], pa.int32())})
    mrlink.prepare(table, "graph")
    assert mrlink.predict("graph") == mrlink.predict(table)
    assert mrlink.open("graph").suggest(1, "cn") == [(3, 1)]


@pytest.mark.parametrize(
    "option", ["--undirected", "--weighted", "--max-degree 5", "--reposts reposts.tsv", "--columns target,source"]
)
def test_an_option_that_would_reshape_it_is_refused(edges, option):
    cli("prepare", edges, "--directed", "-o", "graph")
    assert f"{option.split()[0]} would change this prepared graph" in refusal("predict", "graph", *option.split())
    cli("predict", "graph", "--directed")


def test_columns_describe_a_side_file(edges):
    cli("prepare", edges, "-o", "graph")
    [row] = cli("score", "graph", "--pairs", write("pair.tsv", "n1\tn2\n"), "--columns", "target,source").rows
    assert row[:2] == ["n2", "n1"]


def test_it_is_not_overwritten_or_read_as_links():
    cli("prepare", FOLLOWS, "-o", "all/graph")
    before = contents("all/graph")
    assert "not an empty folder" in refusal("prepare", FOLLOWS, "-o", "all/graph")
    assert "input" in refusal("predict", "all/graph", "-o", "all/graph/links-00000.parquet")
    assert "prepared graph" in refusal("predict", "all")
    assert "prepared graph" in refusal("predict", "all/graph", FOLLOWS)
    assert contents("all/graph") == before


@pytest.mark.parametrize("harm", [flip_a_bit, os.remove])
def test_damaged_matrices_are_built_again_and_a_damaged_record_is_refused(harm):
    cli("prepare", FOLLOWS, "-o", "graph")
    expected, lists = cli("predict", "graph").out, mrlink.open("graph").suggest("new_sam")
    harm("graph/derived.bin")
    outcome = cli("predict", "graph")
    assert outcome.out == expected
    assert "derived.bin is missing or damaged" in outcome.err
    with pytest.warns(UserWarning, match="built again"):
        assert mrlink.open("graph").suggest("new_sam") == lists
    harm("graph/links-00000.parquet")
    assert "links-00000.parquet is missing or damaged" in cli("predict", "graph", status=2).err
    cli("prepare", FOLLOWS, "-o", "other")
    harm(f"other/{stored.MANIFEST}")
    assert f"{stored.MANIFEST} is missing or damaged" in refusal("predict", "other")


def test_a_later_format_asks_for_an_upgrade():
    manifest = Path(shutil.copytree(PINNED, "graph"), stored.MANIFEST)
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 2}))
    assert "upgrade mrlink" in refusal("predict", "graph")


@pytest.mark.parametrize("derived_version", [stored.DERIVED_VERSION, stored.DERIVED_VERSION + 1])
def test_a_graph_of_format_1_still_gives_its_suggestions(monkeypatch, derived_version):
    monkeypatch.setattr(stored, "DERIVED_VERSION", derived_version)
    outcome = cli("predict", PINNED, "--score", "ppr,ra,rtv", "--top-k", 2)
    assert outcome.out == PINNED.with_suffix(".tsv").read_bytes()
    assert ("built again" in outcome.err) == (derived_version != 1)
