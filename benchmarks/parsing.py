"""Links a second from a file to checked columns, in each form, on every core as in a task."""

import re
import shutil
import time

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from benchmarks import inputs
from benchmarks.measure import OURS, heading, predict, row
from mrlink.mr_jobs.core.strings import text_bytes
from mrlink.mr_jobs.core.threads import available_cores, in_threads
from mrlink.mr_jobs.formats.dialect import Dialect
from mrlink.mr_jobs.formats.reader import file_chunks, parse
from mrlink.mr_jobs.formats.sniff import sniff

LINES = 5_000_000
TEXT = "account_{u}\taccount_{v}\n"
TIMED = {"needed": ["time"], "wanted": ["time"]}
FORMS = [
    ("text ids", "tsv", "", TEXT, {}),
    ("integer ids", "tsv", "", "{u}\t{v}\n", {}),
    ("CRLF", "csv", "source,target\r\n", "account_{u},account_{v}\r\n", {}),
    ("quoted", "csv", "", '"account_{u}","account_{v}"\n', {}),
    ("padded with spaces", "txt", "", "  account_{u}   account_{v} \n", {}),
    ("quoted, after spaces", "csv", "", '"account_{u}", "account_{v}"\n', {}),
    ("ISO times", "csv", "source,target,time\n", "account_{u},account_{v},2024-05-31T12:{m}:00Z\n", TIMED),
    ("day/month/year times", "csv", "source,target,time\n", "account_{u},account_{v},31/05/2024 12:{m}\n", TIMED),
    ("cp1252", "tsv", "", TEXT, {"encoding": "cp1252"}),
    ("gzip", "tsv.gz", "", TEXT, {}),
    ("zstd", "tsv.zst", "", TEXT, {}),
    ("bzip2", "tsv.bz2", "", TEXT, {}),
    ("MatrixMarket", "mtx", "%%MatrixMarket matrix coordinate pattern general\n9 9 9\n", "{u} {v}\n", {}),
    ("networkx attributes", "txt", "", "{u} {v} {'weight': 0.{m}}\n", {"wanted": ["weight"]}),
    ("adjacency list", "adjlist", "", "{u} {list of  }\n", {}),
    ("a list in one field", "txt", "", "{u}\t{list of ,}\n", {}),
    ("a list as mrjob writes it", "txt", "", '"{u}"\t[{list of , }]\n', {}),
    ("Hive", "hive", "", "{u}\x01{v}\n", {}),
    ("JSON Lines", "jsonl", "", '{"source":"account_{u}","target":"account_{v}"}\n', {}),
    (
        "tweets",
        "jsonl",
        "",
        '{"user":{"id_str":"{u}"},"retweeted_status":{"user":{"id_str":"{v}"}}}\n',
        {"role": "reposts"},
    ),
    ("Parquet", "parquet", "", "", {}),
]


def save(path, head, pattern, fields):
    if path.suffix == ".parquet":
        parquet.write_table(pa.table({"source": fields["u"], "target": fields["v"]}), path)
        return
    if listed := re.search(r"\{(list of (.*))\}", pattern):  # the same links, with a line for each source
        lists = pa.table(fields).group_by("u", use_threads=False).aggregate([("v", "list")]).combine_chunks()
        fields = {"u": lists["u"].chunk(0), listed[1]: pc.binary_join(lists["v_list"].chunk(0), listed[2])}
    for name in fields:
        pattern = pattern.replace(f"{{{name}}}", f"\0{name}\0")
    with pa.output_stream(path) as file:
        file.write(head.encode())
        file.write(
            text_bytes(pc.binary_join_element_wise(*(fields.get(part, part) for part in pattern.split("\0")), ""))
        )


def rate(path, settings):
    started = time.perf_counter()
    with open(path, "rb") as file:
        dialect = sniff(file, Dialect(str(path), **settings))
        file.seek(0)
        lines = sum(
            in_threads(lambda chunk: sum(map(len, parse(chunk))), file_chunks(file, dialect), available_cores())
        )
    if lines != LINES:
        raise SystemExit(f"{path} gave {lines} rows")
    return lines / (time.perf_counter() - started) / 1e6


def main():
    u, v = (ids[:LINES] for ids in inputs.ends_of(inputs.large()))
    fields = {name: pa.array(values).cast(pa.string()) for name, values in {"u": u, "v": v, "m": 10 + u % 50}.items()}
    heading("Parsing", "form", "million links a second", "share of the rate for text ids")
    rates = []
    for name, extension, head, pattern, settings in FORMS:
        save(path := inputs.FOLDER / f"parsing.{extension}", head, pattern, fields)
        rates.append(sorted(rate(path, settings) for _ in range(3))[1])
        path.unlink()
        row(name, f"{rates[-1]:.1f}", rates[-1] / rates[0])
    _many_parts(inputs.medium())


def _many_parts(graph, count=5000, rounds=5):
    """The whole process, on the same links in one file and in many, in turns."""
    heading(f"{count:,} part files", "scores", "one file, s", "parts, s", "ratio", "at most")
    shutil.rmtree(folder := inputs.FOLDER / "parts", ignore_errors=True)
    folder.mkdir()
    lines = graph.read_bytes().splitlines(keepends=True)
    for at in range(count):
        (folder / f"part-{at:05d}").write_bytes(b"".join(lines[at::count]))
    for scores in ("ra", "ppr,cn,aa,ra"):
        times, outputs = {graph: [], folder: []}, set()
        for edges in [graph, folder] * rounds:
            times[edges].append(predict(edges, "--score", scores).seconds)
            outputs.add(hash(OURS.read_bytes()))
        if len(outputs) > 1:
            raise SystemExit("the parts give other lists, so no ratio is reported")
        one, many = (sorted(each)[rounds // 2] for each in times.values())
        row(scores, one, many, many / one, "2")
    shutil.rmtree(folder)
