"""JSON Lines, read by Arrow: one link in each object, or tweets as Twitter's API and twarc save them."""

import dataclasses
import json
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.formats.columns import settle_columns
from mrlink.mr_jobs.formats.delimited import split_lines
from mrlink.mr_jobs.formats.dialect import Dialect
from mrlink.mr_jobs.formats.lists import QUOTED
from mrlink.mr_jobs.formats.names import names_ids
from mrlink.mr_jobs.formats.rows import Chunk, Rows, as_mask
from mrlink.mr_jobs.formats.values import as_text

_TEXT = pa.string()
_V1_USER = pa.struct({"id_str": _TEXT, "screen_name": _TEXT})
_V2_USER = pa.struct({"id": _TEXT, "username": _TEXT})
_REFERENCE = pa.struct({"type": _TEXT, "id": _TEXT, "author_id": _TEXT, "author": _V2_USER})
_V2_TWEET = {
    "id": _TEXT,
    "author_id": _TEXT,
    "author": _V2_USER,
    "created_at": _TEXT,
    "referenced_tweets": pa.list_(_REFERENCE),
}
_INCLUDES = pa.struct({"tweets": pa.list_(pa.struct({"id": _TEXT, "author_id": _TEXT})), "users": pa.list_(_V2_USER)})
_TWEET_KEYS = {"retweeted_status", "referenced_tweets", "referenced_posts", "author_id", "id_str"}
_RENAMED = {
    b'"referenced_posts"': b'"referenced_tweets"',
    b'"posts"': b'"tweets"',
    b'"reposted"': b'"retweeted"',
}  # by X
_MOST_BAD_LINES_SOUGHT = 100


def sniff_json(lines: list[str], dialect: Dialect) -> None:
    objects = [parsed for line in lines if isinstance(parsed := _try_json(line), dict)]
    if not objects:
        raise dialect.error("its lines are not JSON objects; save one object on each line")
    keys = list(dict.fromkeys(key for parsed in objects for key in parsed))
    if any(_is_tweet(parsed, dialect.role) for parsed in objects):
        if dialect.role != "reposts":
            raise dialect.error("it holds tweets, which are not follows; give it to --reposts")
        dialect.format, dialect.named = "tweets", True
        return
    dialect.format, dialect.width = "jsonl", len(keys)
    settle_columns(dialect, keys, [[as_text(parsed.get(key)) for key in keys] for parsed in objects])


def _is_tweet(parsed: dict[str, Any], role: str) -> bool:
    """Or a page of them. A link may have a user or an author too, but as a plain id beside that of its other end."""
    holder = parsed.get("data")
    if isinstance(parsed.get("user"), dict) or isinstance(
        holder[0] if isinstance(holder, list) and holder else holder, dict
    ):
        return not names_ids([key for key in parsed if key != "user"], role)
    return bool(_TWEET_KEYS.intersection(parsed)) and not names_ids(list(parsed), role)


def _try_json(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _read(rows: Rows, schema: dict[str, Any]) -> Any:
    """A table with one row for each line. Halving finds the lines that Arrow refuses."""
    from pyarrow import json as arrow_json

    options = arrow_json.ParseOptions(explicit_schema=pa.schema(schema), unexpected_field_behavior="ignore")
    lines = rows.columns["text"]
    ends, text = np.frombuffer(lines.buffers()[1], np.int32), lines.buffers()[2]
    tables, bad = [pa.schema(schema).empty_table()], np.zeros(len(lines), bool)
    spans = [(0, len(lines))] if len(lines) else []
    while spans and (rows.chunk.dialect.skip_bad_lines or bad.sum() < _MOST_BAD_LINES_SOUGHT):
        first, last = spans.pop()
        data = text[int(ends[first]) : int(ends[last])]
        try:
            table = arrow_json.read_json(pa.BufferReader(data), arrow_json.ReadOptions(False, len(data) + 1), options)
        except pa.ArrowException:
            table = None
        if table is not None and len(table) == last - first:
            tables.append(table)
        elif last - first == 1:
            bad[first] = True
        else:
            spans += [((first + last) // 2, last), (first, (first + last) // 2)]
    examined = spans[-1][0] if spans else len(lines)  # the run will stop, so the rest do not matter
    rows.take(np.arange(examined))
    rows.reject(
        bad[:examined], "is not a JSON object of the expected form, whose ids are text or numbers and not objects"
    )
    return pa.concat_tables(tables)


def _objects(chunk: Chunk) -> Rows:
    rows = split_lines(chunk)
    rows.drop(pc.utf8_is_space(rows.columns["text"]))
    rows.reject(pc.invert(pc.starts_with(pc.ascii_ltrim_whitespace(rows.columns["text"]), "{")), "is not a JSON object")
    return rows


def parse_json(chunk: Chunk) -> Rows:
    rows, dialect = _objects(chunk), chunk.dialect
    keys = {name: dialect.header_names[at] for name, at in dialect.positions.items()}
    # Numbers, and lists of them, are read as the text that spells them: Arrow would round a 20-digit id.
    bare = r"-?\d[\d.eE+-]*|true|false" + ("" if QUOTED in dialect.lists.values() else r"|\[[-\d,\s]*\]")
    pattern = rf'("(?:{"|".join(map(re.escape, keys.values()))})"\s*:\s*)({bare})'
    if as_mask(pc.match_substring_regex(rows.columns["text"], pattern)).any():
        rows.columns["text"] = pc.replace_substring_regex(rows.columns["text"], pattern, r'\1"\2"')
    types = {key: pa.list_(_TEXT) if dialect.lists.get(name) == QUOTED else _TEXT for name, key in keys.items()}
    table = _read(rows, types)
    rows.columns = {name: table[key].combine_chunks() for name, key in keys.items()}
    return rows


def parse_tweets(chunk: Chunk) -> Rows:
    for new, old in _RENAMED.items():
        chunk = dataclasses.replace(chunk, data=chunk.data.replace(new, old))
    rows = _objects(chunk)
    # The streaming API puts one tweet under "data", where a page has a list of them.
    streamed = re.search(rb'"data"\s*:\s*\{', chunk.data[:4096])
    tweet = pa.struct(_V2_TWEET)
    schema = {"user": _V1_USER, "retweeted_status": pa.struct({"user": _V1_USER}), "includes": _INCLUDES}
    schema |= _V2_TWEET | {"data": tweet if streamed else pa.list_(tweet), "id_str": _TEXT}
    if b'"id_str"' in chunk.data:  # API v1.1, whose id is a number
        del schema["id"]
    table = _read(rows, schema)
    column = {"id": pa.nulls(len(table), _TEXT)} | {name: table[name].combine_chunks() for name in table.column_names}
    by_name = chunk.dialect.tweet_ids == "name"
    everyone = np.arange(len(table))

    v1_key = "screen_name" if by_name else "id_str"
    v1 = np.flatnonzero(as_mask(column["retweeted_status"].is_valid()))
    found = [
        (
            v1,
            pc.struct_field(column["user"], v1_key).take(v1),
            pc.struct_field(column["retweeted_status"], ["user", v1_key]).take(v1),
            column["created_at"].take(v1),
            column["id_str"].take(v1),
        )
    ]
    flat = pa.StructArray.from_arrays([column[name] for name in _V2_TWEET], fields=list(tweet))
    found.append(_v2_reposts(flat, everyone, column["includes"], by_name))
    pages = column["data"]
    paged: tuple[Any, Any] = (
        (pages, everyone) if streamed else (pc.list_flatten(pages), pc.list_parent_indices(pages).to_numpy())
    )
    found.append(_v2_reposts(*paged, column["includes"], by_name))

    lines, sources, targets, times, tweets = zip(*found)
    rows.columns = {"line": rows.lines}
    rows.take(np.concatenate(lines))
    rows.columns = {"source": pa.concat_arrays(sources), "target": pa.concat_arrays(targets)}
    rows.columns["event"] = _event_keys(pa.concat_arrays(tweets))
    if "time" in chunk.dialect.wanted:
        rows.columns["time"] = pa.concat_arrays(times)
    rows.drop(rows.columns["target"].is_null(), "authorless reposts")
    return rows


def _event_keys(tweet_ids: Any) -> Array:
    """By these, a tweet that was collected twice counts once. 0 stands for a tweet without a number."""
    numbered = pc.match_substring_regex(tweet_ids, r"^\d{1,19}$")
    return pc.if_else(numbered, tweet_ids, None).cast(pa.uint64()).fill_null(0).to_numpy()


def _v2_reposts(tweets: Any, lines: Array, includes: Any, by_name: bool) -> tuple[Array, Any, Any, Any, Any]:
    """Line, reposter, author, time and tweet of each reference of type "retweeted"."""

    def included(kind: str, field: str, ids: Any, at: Array) -> Any:
        """Look only in the same page, so that the answer does not depend on how the file was cut."""
        lists = pc.struct_field(includes, kind)
        items = pc.list_flatten(lists)
        held = pc.binary_join_element_wise(pc.list_parent_indices(lists).cast(_TEXT), pc.struct_field(items, "id"), " ")
        asked = pc.binary_join_element_wise(pa.array(at).cast(_TEXT), ids, " ")
        return pc.struct_field(items, field).take(pc.index_in(asked, held, skip_nulls=True))

    lists = pc.struct_field(tweets, "referenced_tweets")
    references = pc.list_flatten(lists)
    retweeted = as_mask(pc.equal(pc.struct_field(references, "type"), "retweeted"))
    references, parents = references.filter(retweeted), pc.list_parent_indices(lists).to_numpy()[retweeted]
    tweets, lines = tweets.take(parents), lines[parents]
    ids = [
        pc.coalesce(pc.struct_field(each, "author_id"), pc.struct_field(each, ["author", "id"]))
        for each in (tweets, references)
    ]
    ids[1] = pc.coalesce(ids[1], included("tweets", "author_id", pc.struct_field(references, "id"), lines))
    if by_name:
        ids = [
            pc.coalesce(pc.struct_field(each, ["author", "username"]), included("users", "username", number, lines))
            for each, number in zip((tweets, references), ids)
        ]
    return lines, ids[0], ids[1], pc.struct_field(tweets, "created_at"), pc.struct_field(tweets, "id")
