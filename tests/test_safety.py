"""Under default settings no input is dropped or mistaken, no damage goes unseen, and nothing of the user's is lost."""

import gzip
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

import mrlink
from mrlink.mr_jobs.core.kernel_cache import cache_folder
from mrlink.mr_jobs.formats import reader
from mrlink.pipelines.folders import temporary_folder
from tests.helpers import COMMAND, FOLLOWS, LINUX_ONLY, cli, links, random_links, refusal, spawn, write


def test_files_of_ids_and_pairs_add_up():
    graph = links("u-z z-a z-b z-c z-d")

    def twice(option, first, second):
        return [option, write(f"{option[2:]}-1.csv", first), option, write(f"{option[2:]}-2.csv", second)]

    options = [*twice("--exclude", "u,a\n", "b,u\n"), *twice("--sources", "u\n", "d\n")]
    options += twice("--targets", "a\nb\n", "c\n")
    assert ["".join(row[:2]) for row in cli("predict", graph, "--score", "cn", *options).rows] == [
        "da",
        "db",
        "dc",
        "uc",
    ]
    assert ["".join(row[:2]) for row in cli("score", graph, *twice("--pairs", "u,a\n", "b,c\n")).rows] == ["ua", "bc"]
    tested = cli("evaluate", graph, *twice("--test", "u,a\n", "b,c\n"), *twice("--negatives", "u,z\n", "u,d\n"))
    assert "Of 2 test links" in tested.out.decode()
    assert set(mrlink.predict(graph, sources=list(Path().glob("sources-*")))["source"].to_pylist()) == {"u", "d"}
    with pytest.raises(mrlink.InputError, match="an id or a file"):
        mrlink.predict(graph, sources=["sources-1.csv", "sources-2.csv"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("links.tsv --top-k 3 --top-k 4", "--top-k is given twice"),
        ("links.tsv -o a.tsv --output b.tsv", "--output is given twice"),
        ("links.tsv --header --no-header", "--header is given twice"),
        ("links.tsv --exclude a.csv b.csv", "EDGES stand on both sides of an option, so b.csv"),
        ("--exclude a.csv b.csv links.tsv", "b.csv could be links or another file for --exclude"),
        ("--sources=a.csv b.csv links.tsv", "b.csv could be links"),
        ("- --exclude -", "standard input is given twice"),
        (". --exclude a.csv", "a.csv: it is given as exclude, but also lies among the links"),
    ],
)
def test_arguments_that_would_be_lost(arguments, message):
    links("a-b b-c"), write("a.csv", "a,c\n"), write("b.csv", "a,d\n")
    process = spawn("predict", *arguments.split(), stdin=subprocess.PIPE)
    out, error = process.communicate(b"a b\nb c\n")
    assert (out, process.returncode) == (b"", 2)
    assert message in error.decode()


def test_an_option_may_be_repeated_and_may_come_first():
    graph, blocked = links("a-b b-c b-d"), write("a.csv", "a,c\n")
    expected = cli("predict", graph, "--exclude", blocked, "--top-k", 1).out
    assert cli("predict", "--top-k", 1, "--top-k", 1, "--exclude", blocked, graph).out == expected


@pytest.mark.parametrize("output", ["day1.tsv", "day1.csv.gz", "day1.jsonl", "day1.parquet", "day1/"])
@pytest.mark.parametrize("command", [["predict"], ["score", "--pairs", FOLLOWS]])
def test_our_own_results_are_links_only_when_named_outright(command, output):
    write("graph/follows.tsv", FOLLOWS.read_bytes())
    cli(command[0], "graph", *command[1:], "-o", f"graph/{output}")
    for edges in ("graph", "graph/*"):
        assert "mrlink's own suggestions" in refusal("predict", edges)
    assert cli("predict", f"graph/{output}").rows


def test_our_own_work_is_never_links(monkeypatch):
    expected = cli("predict", write("graph/follows.tsv", FOLLOWS.read_bytes())).out
    monkeypatch.setattr("tempfile.tempdir", os.path.abspath("graph"))
    for _ in range(2):
        assert cli("predict", "graph", "--work-dir", "graph").out == expected
    assert cli("predict", *Path("graph").iterdir()).out == expected


def test_a_table_that_keeps_deleted_rows_is_refused():
    write("follows/_delta_log/0.json", "{}")
    assert "Delta Lake" in refusal("predict", Path(links("a-b", "follows/part-0")).parent)


@pytest.mark.parametrize("change", ["truncate", "replace", "append", "remove"])
@pytest.mark.parametrize("role", ["links", "--exclude", "--sources", "--pairs"])
def test_an_input_that_changes_while_it_is_read(change, role, monkeypatch):
    text = "1\n2\n" if role == "--sources" else "1 2\n2 3\n"
    path, numbered = Path(write("changing.txt", text * 2)).resolve(), reader._numbered

    def meddle(pieces, dialect, *arguments):
        if dialect.name == path.name:
            if change in ("replace", "remove"):
                path.unlink()
            if change != "remove":
                path.write_text(text * {"truncate": 1, "replace": 2, "append": 3}[change])
        return numbered(pieces, dialect, *arguments)

    monkeypatch.setattr(reader, "_numbered", meddle)
    arguments = [path.name] if role == "links" else [links("1-2 2-3"), role, path.name]
    message = refusal("score" if role == "--pairs" else "predict", *arguments, "--work-dir", "work", "-o", "out.tsv")
    assert "changing.txt: it changed while it was being read" in message
    assert not Path("out.tsv").exists()


def damage(path, how):
    data = path.read_bytes()
    middle = len(data) // 2
    flipped = data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]
    path.write_bytes({"flip": flipped, "truncate": data[:middle], "zero": bytes(len(data))}[how])


@pytest.mark.parametrize("how", ["flip", "truncate", "zero"])
@pytest.mark.parametrize("files", ["row_normalize-*/**/graph", "*/finished", "**/*"])
def test_a_damaged_work_folder_is_rebuilt(how, files):
    arguments = ["predict", write("links.tsv", random_links(1, 300, 3000)), "--work-dir", "work"]
    expected = cli(*arguments).out
    for path in Path("work/mrlink-work").glob(files):
        if path.is_file() and path.stat().st_size:
            damage(path, how)
    rebuilt, reused = cli(*arguments), cli(*arguments)
    assert rebuilt.out == reused.out == expected
    assert "was damaged, so it was rebuilt" in rebuilt.err
    assert "damaged" not in reused.err
    assert "s  symmetrize" not in reused.err


def test_a_damaged_kernel_cache_is_rebuilt():
    def run():
        return spawn(
            "predict", FOLLOWS, "--score", "pa", env={"MRLINK_CACHE_DIR": os.path.abspath("cache")}
        ).communicate()

    expected, first = run()
    kernels = sorted(Path("cache").glob("*/*-*"))
    for path, how in zip(kernels, ["flip", "truncate", "zero"]):
        damage(path, how)
    kernels[3].write_bytes(b"")
    (out, rebuilt), (_, later) = run(), run()
    assert out == expected
    assert [b"Compiling kernels" in each for each in (first, rebuilt, later)] == [True, True, False]
    assert [b"was damaged" in each for each in (first, rebuilt, later)] == [False, True, False]


def test_kernels_are_not_kept_where_others_could_change_them(monkeypatch):
    def kept_in(name):
        monkeypatch.setenv("MRLINK_CACHE_DIR", name)
        return Path(cache_folder.__wrapped__()).parent == Path(name).absolute()

    assert kept_in("own")
    os.symlink("own", "link")
    assert kept_in("link")
    if os.getuid() == 0:
        os.lchown("link", 1234, -1)
        assert not kept_in("link")
    os.chmod("own", 0o777)
    assert not kept_in("own")


@pytest.mark.parametrize(
    "name", ["/dev/fd/1", "/dev/stdout", pytest.param("/proc/self/fd/1", marks=LINUX_ONLY), "link", "-"]
)
@pytest.mark.parametrize("redirect", [">>", ">"])
def test_an_open_file_is_appended_to(name, redirect):
    os.symlink("/dev/fd/1", "link")
    script = f'(echo before; "$@"; echo after) {redirect} log'
    subprocess.run(["sh", "-c", script, "sh", *COMMAND, "predict", links("a-b b-c"), "-q", "-o", name], check=True)
    assert Path("log").read_bytes() == b"before\n" + cli("predict", "links.tsv").out + b"after\n"


@LINUX_ONLY
@pytest.mark.parametrize("arguments", ["evaluate --holdout 0.3 --score cn", "predict", "predict --plan"])
def test_a_full_standard_output_is_one_line(arguments):
    with open("/dev/full", "w") as full:
        process = spawn(*arguments.split(), FOLLOWS, "-q", stdout=full, env={"PYTHONUNBUFFERED": ""})
    [line] = process.communicate()[1].splitlines()
    assert (process.returncode, b"the disk is full" in line) == (1, True)


@LINUX_ONLY
def test_ctrl_c_during_start_up_is_one_line():
    graph = write("links.tsv", random_links(1, 20_000, 200_000))
    for pause in (0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.45):
        process = spawn("predict", graph, "-q", "--iterations", 5)
        status = Path(f"/proc/{process.pid}/status")
        while not int(status.read_text().partition("SigCgt:")[2].split()[0], 16) >> signal.SIGTERM - 1 & 1:
            time.sleep(0.001)  # until Python itself has started
        time.sleep(pause)
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"mrlink: interrupted\n", 130)


@pytest.mark.parametrize(
    "options",
    [{"score": lambda u, v: 0}, {"combine": [1]}, {"directed": "no"}, {"output": ["a"]}, {"columns": 5.5}, {"via": []}],
)
def test_a_value_of_the_wrong_type(options):
    with pytest.raises(mrlink.InputError, match=f"--{next(iter(options))} must be"):
        mrlink.predict(FOLLOWS, **options)


@pytest.mark.parametrize(
    "arguments",
    [
        "evaluate --holdout 0.3 --report r.pdf",
        "evaluate --holdout 0.3 --report r.html.gz",
        "train -o m.pkl",
        "predict -o out.feather",
    ],
)
def test_a_name_never_promises_another_format(arguments):
    assert "this form is not written" in refusal(*arguments.split(), FOLLOWS)
    assert not os.listdir()


def test_ids_and_names_cannot_steer_the_terminal():
    evil = "\x1b[2J\x9b\u202e"
    star = write(f"{evil}.tsv", [(f"hub{evil}", f"leaf{leaf}") for leaf in range(1001)])
    said = [
        cli("predict", star, "--score", "ra").err,
        refusal("predict", f"no{evil}"),
        refusal("predict", write(f"{evil}.gz", gzip.compress(b"a b\nb c\nc\n"))),
        refusal("predict", star, f"--{evil}"),
    ]
    assert all("\\x1b" in text and text.replace("\n", "").isprintable() for text in said)


def test_a_later_run_removes_the_folders_of_a_killed_one_and_no_others():
    temporary = {"TMPDIR": os.path.abspath("temp")}
    mine = [write("temp/mrlink-notes/owner", "me"), write(f"temp/mrlink-{'0' * 32}/owner", "me")]
    process = spawn("predict", write("links.tsv", random_links(1, 20_000, 200_000)), "--iterations", 5, env=temporary)
    while not list(Path("temp").glob("*/number_nodes-*")):
        assert process.poll() is None
        time.sleep(0.01)
    with temporary_folder("temp") as living:
        process.kill()
        process.communicate()
        assert len(os.listdir("temp")) == 5
        spawn("predict", FOLLOWS, env=temporary).communicate()
        assert set(Path("temp").resolve().iterdir()) == {Path(living), *(Path(path).resolve().parent for path in mine)}
