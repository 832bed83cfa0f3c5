"""What the cluster runners do that can be tried without a cluster. tests/cluster has the real thing."""

import json
import sys
from pathlib import Path

import pytest

from mrlink.mr_jobs.core.errors import RunError
from mrlink.mr_jobs.core.storage import Storage, may_be_one_file
from mrlink.pipelines.runners.filesystems import Entry
from mrlink.pipelines.runners.hadoop_files import HadoopFiles
from mrlink.pipelines.runners.machine import Inline
from mrlink.pipelines.runners.shipping import unmet_requirements
from tests.helpers import FOLLOWS, cli, random_links, refusal, write


def printing(output):
    """A `hadoop` command that prints this, whatever it is asked."""
    return Storage([sys.executable, "-c", f"import sys; sys.stdout.write({output!r})"])


@pytest.mark.parametrize("tasks", [1, 3])
@pytest.mark.parametrize(
    "command",
    [
        "predict --score ppr,katz,ra --explain --fill --sources ids.txt",
        "predict --directed --weighted --top-n 20 --combine ppr=1,cn=1",
        "evaluate --holdout 0.2 --score ppr,ra --json",
        "score --least-plausible 10",
    ],
)
def test_merged_jobs_give_the_same_result(command, tasks, monkeypatch):
    write("ids.txt", "n1\nn2\nnobody\n")
    name, *options = command.split()
    links = write("links.tsv", [("source", "target", "weight"), *((u, v, 2) for u, v in random_links(1, hubs=1))])
    arguments = [name, links, *options, "--tasks", tasks]
    apart = cli(*arguments)
    monkeypatch.setattr(Inline, "jobs_start_slowly", True)
    merged = cli(*arguments)
    assert merged.out == apart.out
    assert "s  start matrix, " in merged.err
    assert ("s  symmetrize, row-normalize" in merged.err) == (tasks == 1)
    assert merged.err.partition("    input")[2].partition("     time")[0] in apart.err


def test_the_plan_shows_what_is_merged(monkeypatch):
    monkeypatch.setattr(Inline, "jobs_start_slowly", True)
    assert cli("predict", FOLLOWS, "--plan").out.decode().splitlines() == [
        "1. read and number nodes",
        "2. symmetrize, row-normalize",
        "3. start matrix, PPR multiply 1 to 3, neighbour pairs and top K: ppr, cn, aa, ra (1 task)",
    ]
    assert len(cli("predict", FOLLOWS, "--plan", "--no-merge-steps").out.splitlines()) == 8


def test_a_listing_with_spaces_in_its_names():
    listing = (
        "drwxr-xr-x   - ann domain users    0 2024-01-02 03:04 hdfs:///a\n"
        "-rw-r--r--+  3 ann domain users   12 2024-01-02 03:04 hdfs:///a/7 2024-05-06 07:08 x\n"
        "-rw-rw-rw-   1                   345 2024-01-02 03:05 s3a://b/c\n"
    )
    assert HadoopFiles(printing(listing)).list("hdfs:///") == [
        Entry("hdfs:///a/7 2024-05-06 07:08 x", 12, "2024-01-02 03:04"),
        Entry("s3a://b/c", 345, "2024-01-02 03:05"),
    ]


def test_files_that_share_a_stream_are_told_apart_by_their_sizes():
    files = [("hdfs:///a", 3), ("hdfs:///b", 0), ("hdfs:///c", 4)]
    assert [each.read(2) for each in printing("abcdefg").open_each(files)] == [b"ab", b"", b"de"]
    for changed in ("abcdef", "abcdefgh"):
        with pytest.raises(RunError, match="changed its size"):
            list(printing(changed).open_each(files))


@pytest.mark.parametrize(
    ("uri", "other", "same"),
    [
        ("hdfs:///a", "hdfs://master:8020/a", True),
        ("hdfs://Master/a", "hdfs://master:8020/a", True),
        ("file:///a", "file:/a", True),
        ("s3://y2024/a", "s3a://y2024/a", True),
        ("s3://y2024/a", "s3://y2025/a", False),
        ("abfs://one@account/a", "abfs://two@account/a", False),
        ("hdfs:///a", "hdfs:///b/a", False),
    ],
)
def test_which_uris_a_task_could_mistake(uri, other, same):
    assert may_be_one_file(uri, other) == may_be_one_file(other, uri) == same


def test_a_node_with_an_old_library_is_found_out():
    assert unmet_requirements({"numpy": "1.26.4", "mrjob": "0.7.4"}) == ["numpy is 1.26.4, but mrlink needs numpy>=2"]


def test_check_needs_a_cluster():
    assert "pass -r hadoop or -r emr" in refusal("check")
    assert "unrecognized arguments: links.tsv" in refusal("check", "links.tsv")


def test_a_hadoop_without_a_cluster_is_refused():
    script = 'echo "mkdir: \\`file:/home/ann/${3%/folder}\': No such file or directory" >&2; exit 1'
    Path("mrjob.conf").write_text(json.dumps({"runners": {"hadoop": {"hadoop_bin": ["sh", "-c", script, "sh"]}}}))
    assert "keep the work in file:/home/ann/tmp/mrjob, where no other" in refusal("predict", FOLLOWS, "-r", "hadoop")
