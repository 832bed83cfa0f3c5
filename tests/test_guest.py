"""A call leaves the caller's process alone, and so works from threads, after a fork and in a notebook."""

import inspect
import io
import logging
import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbclient
import nbformat
import pytest

import mrlink
from mrlink.pipelines.options import Options
from tests.helpers import FOLLOWS, cli, environment, random_links, write
from tests.test_learned import follower_graph


def run_python(code, **changes):
    """In a fresh process, where nothing is imported yet."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        capture_output=True,
        text=True,
        env=environment(**changes),
        timeout=240,
    )
    assert not done.returncode, done.stderr
    return done.stdout


def test_the_process_is_not_changed_even_for_a_moment():
    write("follows.tsv", follower_graph())
    changes = run_python("""
        import os, sys
        import numpy  # its own first import sets a variable for a moment
        import mrlink

        changes, streams = set(), (sys.stdin, sys.stdout, sys.stderr)
        sys.addaudithook(lambda event, _: event in ("os.chdir", "os.putenv", "os.unsetenv") and changes.add(event))

        def watch(*_):
            if (sys.stdin, sys.stdout, sys.stderr) != streams:
                changes.add("streams")

        mrlink.evaluate("follows.tsv", holdout=0.1, score="ra,learned", report="report.html")
        sys.setprofile(watch)
        for runner in ("inline", "local"):
            mrlink.predict("follows.tsv", score="cn", runner=runner)
        print(sorted(changes))
    """)
    assert changes == "[]\n"


def test_logging_is_left_as_it_was(capfd, caplog):
    def state():
        return [(each.level, each.handlers[:], each.propagate) for each in map(logging.getLogger, ("", "mrjob"))]

    before, rounds = state(), 0
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(mrlink.predict, FOLLOWS, score="cn", runner=runner) for runner in ("inline", "local")]
        failing = pool.submit(mrlink.predict, write("bad.txt", "a b\nb c\nc\n"))
        while not all(call.done() for call in calls):
            logging.getLogger("mrjob.own").warning("the caller's own job")
            logging.getLogger("mrjob.own").info("below the caller's level")
            rounds += 1
            threading.Event().wait(0.05)
    assert calls[0].result() == calls[1].result()
    assert isinstance(failing.exception(), mrlink.InputError)
    assert state() == before
    assert capfd.readouterr() == ("", "")
    assert caplog.messages == ["the caller's own job"] * rounds


def test_calls_in_several_threads_run_at_once(monkeypatch):
    from mrlink.mr_jobs.symmetrize import Symmetrize

    graphs = [random_links(seed, 200, 2000) for seed in range(4)]
    expected = [mrlink.predict(graph) for graph in graphs]
    together, open_nodes = threading.Barrier(len(graphs), timeout=60), Symmetrize.open_nodes
    monkeypatch.setattr(Symmetrize, "open_nodes", lambda job: (together.wait(), open_nodes(job)))
    with ThreadPoolExecutor(len(graphs)) as pool:
        assert list(pool.map(mrlink.predict, graphs)) == expected


def test_output_goes_where_the_call_began(monkeypatch):
    from mrlink.mr_jobs.symmetrize import Symmetrize

    home, open_nodes = Path.cwd(), Symmetrize.open_nodes
    os.mkdir("elsewhere")
    monkeypatch.setattr(Symmetrize, "open_nodes", lambda job: (os.chdir(home / "elsewhere"), open_nodes(job)))
    mrlink.predict(write("links.tsv", random_links(1)), output="out.tsv")
    assert (home / "out.tsv").exists()


def test_the_ranker_trains_again_in_a_forked_worker():
    write("follows.tsv", follower_graph())
    assert "True" in run_python("""
        import multiprocessing, mrlink

        def learned(_):
            return mrlink.predict("follows.tsv", directed=True, score="learned")

        first = learned(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(learned, range(2)) == [first] * 2)
    """)


def test_a_fork_while_another_thread_imports_compiles_or_scores():
    """Children leave by sys.exit, which must not take the parent's folders with it."""
    statuses = run_python(
        f"""
        import os, signal, sys, threading, time
        import mrlink

        def call():
            return len(mrlink.predict({str(FOLLOWS)!r}, score="pa"))

        found, children = [], []
        thread = threading.Thread(target=lambda: found.extend(call() for _ in range(20)))
        thread.start()
        for pause in (0, 0.02, 0.1, 0.3, 0.6, 1.5, 3):
            time.sleep(pause)
            if not (child := os.fork()):
                signal.alarm(200)
                sys.exit(call() != 190)
            children.append(child)
        thread.join()
        print(set(found), {{os.waitpid(child, 0)[1] for child in children}}, len(found))
        """,
        MRLINK_CACHE_DIR=os.path.abspath("cache"),
    )
    assert statuses == "{190} {0} 20\n"


def test_streams_that_take_only_text_or_are_missing(monkeypatch):
    expected = cli("predict", FOLLOWS).out.decode()
    monkeypatch.setattr(sys, "stdout", io.StringIO())
    monkeypatch.setattr(sys, "stdin", io.StringIO(FOLLOWS.read_text()))
    monkeypatch.setattr(sys, "stderr", None)
    mrlink.predict("-", output="-", quiet=False)
    assert sys.stdout.getvalue() == expected
    with pytest.raises(mrlink.InputError, match="only text"):
        mrlink.predict(FOLLOWS, output="-", format="parquet")
    for name in ("stdin", "stdout"):
        monkeypatch.setattr(sys, name, None)
    assert mrlink.predict(FOLLOWS, output="-", quiet=False) is None
    assert len(mrlink.predict(FOLLOWS)) == expected.count("\n") - 1


def test_in_a_notebook(monkeypatch):
    for name in ("JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, os.path.abspath(name))
    cells = [
        f"import mrlink; mrlink.predict({str(FOLLOWS)!r}, output='-', quiet=False)",
        "from IPython.core.completer import provisionalcompleter\n"
        "with provisionalcompleter():\n"
        "    print(*(each.text for each in get_ipython().Completer.completions('mrlink.predict(x, top_', 22)))",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.execute(notebook, timeout=200)

    def printed(cell, stream):
        return "".join(each.text for each in notebook.cells[cell].outputs if each.get("name") == stream)

    assert printed(0, "stdout") == cli("predict", FOLLOWS).out.decode()
    assert "449 suggestions" in printed(0, "stderr")
    assert {"top_k=", "top_n="} <= set(printed(1, "stdout").split())


@pytest.mark.parametrize("command", ["predict", "score", "split", "evaluate", "train", "prepare"])
def test_every_option_is_a_typed_keyword(command):
    parameters = inspect.signature(getattr(mrlink, command)).parameters
    assert parameters.keys() == {"edges", *(field.name for field in Options.fields_of(command))}
    assert all(each.annotation is not each.empty for each in parameters.values())


def test_a_type_checker_sees_the_keywords():
    write(
        "mine.py",
        "import mrlink\nmrlink.predict('a', top_k=3)\nmrlink.predict('a', top_k='3')\nmrlink.split('a', top_k=3)\n",
    )
    found = subprocess.run([sys.executable, "-m", "mypy", "mine.py"], capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in found.splitlines() if ": error:" in line] == ["3", "4"]
