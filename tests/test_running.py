"""The same bytes however the work is divided, and nothing lost when a run goes wrong."""

import fcntl
import gzip
import os
import pty
import random
import re
import resource
import shlex
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import numpy as np
import pytest
from pyarrow import parquet

import mrlink
from mrlink.mr_jobs.task.protocol import hadoop_partition, routed_key
from mrlink.mr_jobs.top_k import TopK
from mrlink.pipelines import plan, progress
from mrlink.pipelines.chain import open_chain
from mrlink.pipelines.dataset import Dataset
from mrlink.pipelines.graphs import prepare_graph
from mrlink.pipelines.launch import Launch, Memory
from mrlink.pipelines.options import Options
from mrlink.pipelines.scoring import Pass
from mrlink.pipelines.sizing import threads_that_fit
from tests.helpers import FOLLOWS, REPOSTS, ROOT, cli, environment, links, random_links, refusal, spawn, write

EVERYTHING = [
    "--score",
    "ppr,cn,aa,ra,jaccard,pa,katz,propflow,rtp,rtv",
    "--combine",
    "ra=1,rtv=1",
    "--borda",
    "ppr=1,rtp=2",
    "--explain",
]


def weighted_graph(name, shuffle=0):
    rows = [(u, v, 0.1 * (1 + at % 7)) for at, (u, v) in enumerate(random_links(1, 300, 4000, hubs=2))]
    random.Random(shuffle).shuffle(rows)
    return write(name, [("follower", "followee", "weight"), *rows])


@pytest.mark.parametrize("weighted", [[], ["--weighted"]])
def test_the_same_bytes_however_the_work_is_divided(weighted):
    options = [*EVERYTHING, *weighted, "--reposts", write("reposts.tsv", random_links(2, 300, 900))]
    expected = cli("predict", weighted_graph("a.tsv"), *options).out
    assert expected.count(b"\n") > 25_000
    for change in (
        ["--block-rows", 7, "--threads", 5],
        ["--threads", 1, "--no-merge-steps"],
        ["--tasks", 4],
        ["-r", "local", "--tasks", 2],
    ):
        assert cli("predict", weighted_graph("b.tsv", shuffle=1), *options, *change).out == expected, change


@pytest.mark.parametrize("form", ["csv", "jsonl.gz", "parquet"])
def test_every_output_form_has_the_same_bytes_for_any_number_of_tasks(form):
    for tasks in (1, 3):
        cli("predict", FOLLOWS, "--tasks", tasks, "--block-rows", 5 * tasks, "-o", f"{tasks}.{form}")
    assert Path(f"1.{form}").read_bytes() == Path(f"3.{form}").read_bytes()


def test_a_folder_of_parts():
    cli("predict", FOLLOWS, "--tasks", 3, "-o", "parts/")
    parts = sorted(Path("parts").glob("part-*"))
    assert len(parts) > 1
    assert b"".join(part.read_bytes() for part in parts) == cli("predict", FOLLOWS).out
    assert "not an empty folder" in refusal("predict", FOLLOWS, "-o", "parts")
    cli("predict", FOLLOWS, "--tasks", 3, "-o", "tables/", "--format", "parquet")
    assert parquet.read_table("tables") == mrlink.predict(FOLLOWS)


def test_the_plan():
    dense = write("dense.tsv", random_links(1, 400, 6000))
    printed = cli("predict", dense, "--plan", "-q", "-o", "out.tsv").out.decode()
    assert re.search(
        "symmetrize.*row-normalize.*start matrix.*multiply 1 .*multiply 2 to 3, merged.*neighbour pairs and top K",
        printed,
        re.S,
    )
    assert cli("predict", dense, "--plan", "--no-merge-steps").out.count(b"PPR multiply") == 3


def test_each_job_runs_alone():
    def run(job, *arguments, stdin=None):
        command = [sys.executable, ROOT / "mr_jobs" / f"{job}.py", "--no-conf", "-q", *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, check=True, env=environment()).stdout

    nodes, graph = ["--nodes", "1/_files/nodes"], ["--graph", "3/_files/graph", "--top-k", "3"]
    run("number_nodes", write("follows.tsv", FOLLOWS.read_bytes()), "-o", "1")
    run("symmetrize", *nodes, *Path("1").glob("part-*"), "-o", "2")
    run("row_normalize", *nodes, *Path("2").glob("part-*"), "-o", "3")
    blocks = b"0/1\n"
    for job in ("start_matrix", "ppr_multiply", "neighbour_pairs", "top_k"):
        blocks = run(job, *graph, stdin=blocks)
    assert blocks == cli("predict", FOLLOWS, "--top-k", 3).out


@pytest.mark.parametrize("reducers", [1, 2, 31, 32, 62, 961, 1000])
def test_keys_reach_the_reducer_they_are_meant_for(reducers):
    assert hadoop_partition("abc", 2**31) == ((31 + 97) * 31 + 98) * 31 + 99
    for reducer in range(0, reducers, 7):
        assert hadoop_partition(routed_key(f"{reducer:04d}", reducer, reducers), reducers) == reducer


def test_scoring_tasks_get_equal_work():
    with open_chain(Options.of("predict", {"tasks": 7})) as chain:
        graph = prepare_graph(Dataset(chain, random_links(1, 3000, 20_000, skew=4, hubs=2)))
        work = list(plan.lay_out([plan.START], Pass(chain, graph, chain.options.scoring())).finish().task_work.values())
    assert len(work) == 7
    assert max(work) < 1.1 * np.mean(work)


def test_a_long_kernel_sends_heartbeats(monkeypatch):
    monkeypatch.setattr("mrlink.mr_jobs.task.job._HEARTBEAT_SECONDS", 0.01)
    job = TopK([]).sandbox()
    with job._alive():
        time.sleep(0.2)
    assert job.stderr.getvalue().startswith(b"reporter:status:")


@pytest.mark.parametrize(
    "options", ["--max-degree 1", "--sources nobody.txt", "--targets nobody.txt", "--threshold 1e9"]
)
def test_nothing_to_suggest_still_gives_a_header(options):
    write("nobody.txt", "stranger\n")
    outcome = cli("predict", graph := links("a-b b-c c-d d-a"), "--reposts", graph, *EVERYTHING, *options.split())
    assert outcome.out == b"source\ttarget\tmethod\trank\tscore\treason\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--score adamic", "unknown score 'adamic'; the scores are ppr, cn, aa"),
        ("--score rtp", "needs --reposts"),
        ("--top-k 0", "--top-k must be"),
        ("--top-k many", "--top-k"),
        ("--alpha 1.5", "--alpha must be"),
        ("--alpha nan", "--alpha must be"),
        ("--directed --undirected", "cannot be used together"),
        ("--top-n 5 --threshold 1", "cannot be used together"),
        ("--combine ra=1", "two or more"),
        ("--borda ra=1,cn=x", "two or more"),
        ("--resume", "needs --work-dir"),
        ("--sources nowhere.txt", "nowhere.txt: no such file"),
        ("-c nowhere.conf", "nowhere.conf"),
        ("-o nowhere/out.tsv", "nowhere/out.tsv"),
        ("-o links.tsv", "also an input"),
        ("-o out.xlsx", "not written"),
        ("-o hdfs:///out/", "-r hadoop"),
        ("--encoding klingon", "unknown"),
        ("--score katz --beta 1e200", "--beta"),
        ("--frobnicate", "--frobnicate"),
    ],
)
def test_impossible_options(arguments, message):
    assert message in refusal("predict", links("a-b b-c"), *arguments.split())


def test_a_mistyped_keyword():
    with pytest.raises(mrlink.InputError, match="did you mean top_k"):
        mrlink.predict(FOLLOWS, topk=3)


def test_a_graph_that_cannot_fit_is_refused():
    launch = Launch(None, ["scoring"], {}, memory=Memory(mapped=10e9, heap=1e9, per_thread=1e9))
    assert threads_that_fit(launch, 8, 16 << 30, mapped_counts=True) == 4
    with pytest.raises(mrlink.InputError, match=r"needs 12\.7 GB.*--max-degree"):
        threads_that_fit(launch, 8, 8 << 30, mapped_counts=True)


def test_the_summary_names_the_settings_file():
    write("mrjob.conf", (ROOT / "mrjob.conf").read_text())
    assert "inline, settings from mrjob.conf" in cli("predict", FOLLOWS).err
    assert "settings from other.conf" in cli("predict", FOLLOWS, "-c", write("other.conf", "runners: {}")).err


@pytest.fixture(scope="module")
def slow_graph(tmp_path_factory):
    """Some seconds of scoring at six iterations."""
    path = tmp_path_factory.mktemp("slow") / "links.tsv"
    np.savetxt(path, np.random.default_rng(1).integers(6000, size=(60_000, 2)), "%d")
    return [path, "--score", "ppr,ra", "--iterations", 6]


def wait_for(pattern, process):
    while not list(Path().glob(pattern)):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)


@pytest.mark.parametrize(("runner", "stop"), [("inline", signal.SIGINT), ("local", signal.SIGTERM)])
def test_an_interrupted_run_leaves_nothing_behind(slow_graph, runner, stop):
    os.mkdir("temp")
    write("out.tsv", "earlier")
    process = spawn("predict", *slow_graph, "-r", runner, "-o", "out.tsv", env={"TMPDIR": os.path.abspath("temp")})
    wait_for("temp/*/ppr_multiply-*", process)
    process.send_signal(stop)
    assert process.communicate()[1].endswith(b"mrlink: interrupted\n")
    assert process.returncode == 130
    assert sorted(map(str, Path().rglob("*"))) == ["out.tsv", "temp"]
    assert Path("out.tsv").read_text() == "earlier"


@pytest.mark.parametrize("limit", [20_000, 900_000])
def test_a_full_disk(limit):
    """A limit on file size fails writes as a full disk does: first while preparing, then at the output."""
    cli("predict", path := write("links.tsv", random_links(1, 3000, 9000)))  # so that no kernel needs saving
    os.mkdir("temp")
    write("out.tsv", "earlier")
    process = spawn(
        "predict",
        path,
        "-q",
        "-o",
        "out.tsv",
        env={"TMPDIR": os.path.abspath("temp")},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    [line] = process.communicate()[1].decode().splitlines()
    assert (process.returncode, "the disk is full" in line) == (1, True)
    assert sorted(map(str, Path().rglob("*"))) == ["links.tsv", "out.tsv", "temp"]
    assert Path("out.tsv").read_text() == "earlier"


def test_a_closed_pipe_ends_quietly():
    process = spawn("predict", write("links.tsv", random_links(1, 3000, 9000)), "-q")
    assert process.stdout.readline().startswith(b"source")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_resume_after_the_driver_is_killed(slow_graph, runner):
    os.mkdir("temp")
    arguments = [
        "predict",
        *slow_graph,
        "--sources",
        write("some.txt", [[at] for at in range(1500)]),
        "-r",
        runner,
        "--work-dir",
        "work",
    ]
    process = spawn(*arguments, env={"TMPDIR": os.path.abspath("temp")}, start_new_session=True)
    wait_for("work/*/ppr_multiply-*", process)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    resumed = cli(*arguments, "--resume")
    assert re.search("reused.*row-normalize.*start matrix", resumed.err, re.S)
    assert " s  start matrix" not in resumed.err
    assert resumed.out == cli(*arguments[:-4]).out


def test_a_work_folder_serves_other_scores_and_is_never_stale():
    path, keep = links("a-b b-c"), write("work/mine.txt", "mine")
    cli("predict", path, "--work-dir", "work", "--score", "cn")
    again = cli("predict", path, "--work-dir", "work", "--score", "ra")
    assert "s  symmetrize" not in again.err
    assert again.rows[0] == ["a", "c", "ra", "1", "0.5"]
    assert len(cli("predict", path, "--work-dir", "work", "--resume", "--score", "ra", "--directed").rows) == 1
    before = os.stat(path)
    os.utime(links("a-b b-d"), ns=(before.st_atime_ns, before.st_mtime_ns))  # the same size and time
    assert cli("predict", path, "--work-dir", "work", "--resume", "--score", "ra").rows[0][:2] == ["a", "d"]
    assert Path(keep).read_text() == "mine"


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_the_time_left(terminal, monkeypatch):
    reader, writer = pty.openpty() if terminal else os.pipe()
    if terminal:
        fcntl.ioctl(writer, termios.TIOCSWINSZ, np.array([24, 80, 0, 0], np.uint16).tobytes())
    clock = iter([0, 0, 20, 21])
    with open(writer, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        patch.setattr(progress, "perf_counter", lambda: next(clock))
        shown = progress.Progress(quiet=False)
        shown.begin("scoring")
        shown.show(0.25)
        shown.end()
        print("the end", file=stream, flush=True)
        with open(reader) as screen:  # a terminal passes text on in pieces, and in its own time
            text = ""
            while "the end" not in text:
                text += screen.readline()
    text = text.removesuffix("the end\n")
    assert re.search(r"scoring +25% \|.*01:00 left", text) if terminal else text == "scoring: 25%, 01:00 left\n"


def test_help_imports_nothing_heavy():
    code = "import sys, mrlink.pipelines.cli as cli; cli._parsers(); "
    code += "print({'numpy', 'mrjob', 'pyarrow'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, env=environment()).stdout == b"set()\n"


def test_the_examples_in_the_readme_and_the_docs(monkeypatch):
    monkeypatch.chdir(ROOT)
    text = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    examples = re.findall(r"```console\n\$ mrlink (.*)\n((?:.*\n)*?)```", text)
    assert len(examples) >= 2
    assert REPOSTS.name in str(examples)
    for command, shown in examples:
        printed = cli(*shlex.split(command.partition(" | head")[0])).out.decode().splitlines()
        assert [line.split() for line in shown.splitlines()] == [
            line.split() for line in printed[: len(shown.splitlines())]
        ]


def test_a_name_that_says_gz_gets_gzip():
    cli("predict", FOLLOWS, "--format", "csv", "-o", "out.gz")
    assert gzip.decompress(Path("out.gz").read_bytes()) == cli("predict", FOLLOWS, "--format", "csv").out
    assert "not written" in refusal("predict", FOLLOWS, "--format", "parquet", "-o", "out.gz")
    assert "not written" in refusal("predict", FOLLOWS, "--format", "csv", "-o", "out.csv.zst")


def test_scores_may_be_listed_one_by_one_and_in_any_case():
    listed = cli("predict", FOLLOWS, "--score", "RA", "--score", "cn,aa", "--combine", "RA=1,CN=1").out
    assert listed.lower() == cli("predict", FOLLOWS, "--score", "ra,cn,aa", "--combine", "ra=1,cn=1").out


@pytest.mark.parametrize("name", ["score", "output", "delimiter", "sources"])
def test_a_number_in_place_of_text(name):
    with pytest.raises(mrlink.InputError, match=f"{name} must be text"):
        mrlink.predict(FOLLOWS, **{name: 5})


def test_a_quiet_run_still_warns_in_one_line():
    [line] = spawn("split", links("a-b b-c"), "--holdout", 1e-9, "-o", "out", "-q").communicate()[1].splitlines()
    assert line == b"mrlink: the test side is empty"
