"""Lines a second from a file to checked columns, in each form, on every core as in a task."""

import time

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from benchmarks import inputs
from benchmarks.measure import heading, row
from mrlink.mr_jobs.formats.dialect import Dialect
from mrlink.mr_jobs.formats.reader import file_chunks, parse
from mrlink.mr_jobs.formats.sniff import sniff
from mrlink.mr_jobs.runtime.strings import text_bytes
from mrlink.mr_jobs.runtime.threads import available_cores, in_threads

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
    ("adjacency list", "adjlist", "", "account_{u} account_{v}\n", {}),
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
    heading("Parsing", "form", "million lines a second", "share of the rate for text ids")
    rates = []
    for name, extension, head, pattern, settings in FORMS:
        save(path := inputs.FOLDER / f"parsing.{extension}", head, pattern, fields)
        rates.append(sorted(rate(path, settings) for _ in range(3))[1])
        path.unlink()
        row(name, f"{rates[-1]:.1f}", rates[-1] / rates[0])
