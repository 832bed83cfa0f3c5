"""From files with settled dialects to the pieces that mappers read."""

import json
import os
from typing import Any

from mrlink.mr_jobs.core.storage import is_uri, may_be_one_file
from mrlink.mr_jobs.formats.compression import without_compression
from mrlink.pipelines.chain import Chain, Stage, fingerprint
from mrlink.pipelines.inputs import InputFile
from mrlink.pipelines.launch import Feed, Launch, Memory
from mrlink.pipelines.listing import unchanged

_CHUNKS_PER_CORE = 4
_INPUT_CHARACTERS = 3000  # for the names of files on Hadoop's command line; an EMR step may have 10,240 in all
_OWN_FIELDS = ("name", "like", "preamble_lines", "preamble_bytes")  # in which a part differs from the first


class Reading:
    """The settings and the feed of a job that reads files."""

    def __init__(self, chain: Chain, files: list[InputFile], bytes_per_mapper: float) -> None:
        self.size = sum(file.entry.size for file in files)
        self.mappers = chain.runner.tasks(self.size, bytes_per_mapper)
        firsts = {file.dialect.group: file.dialect for file in reversed(files)}
        numbers = {group: number for number, group in enumerate(firsts)}
        self.inputs: list[dict[str, Any]] = [
            {
                "path": file.entry.path,
                "size": file.entry.size,
                "dialect": numbers[file.dialect.group],
                "differs": {field: getattr(file.dialect, field) for field in _OWN_FIELDS},
            }
            for file in files
        ]
        dialects = list(map(vars, firsts.values()))
        identities = [(file.found.origin and file.entry.path, *file.entry[1:], file.dialect.group) for file in files]
        self.feed = Feed(fingerprint(identities, dialects), [])
        self.settings = {
            "inputs": self.inputs,
            "dialects": dialects,
            "chunk_bytes": min(max(self.size // _CHUNKS_PER_CORE // (os.cpu_count() or 1), 1 << 20), 8 << 20),
        }
        self.feed.ready = lambda: self._cut(chain, files)
        self.feed.unchanged = lambda: unchanged(chain, [file.found for file in files])

    def launch(self, stage: Stage, settings: dict[str, Any], reducers: int, memory: Memory) -> Launch:
        return Launch(
            stage.job, [stage.title], settings | self.settings, lambda: self.size, self.mappers, reducers, memory
        )

    def _cut(self, chain: Chain, files: list[InputFile]) -> None:
        feed, share = self.feed, self.size / self.mappers
        pieces: list[tuple[float, list[Any]]] = []
        local = [each for each in self.inputs if not is_uri(each["path"])]
        for described, shared in zip(local, chain.runner.share([each["path"] for each in local])):
            described["path"] = shared
        fed = set() if chain.runner.on_this_machine else self._for_hadoop_to_feed(files, share)
        for number, (file, described) in enumerate(zip(files, self.inputs)):
            entry, dialect = file.entry, file.dialect
            if number in fed:
                feed.splittable.append(described["path"])
                feed.least_split = max(feed.least_split, dialect.preamble_bytes + 4, int(share))
            elif dialect.splittable and chain.runner.on_this_machine:
                parts = max(round(entry.size / share), 1)
                cuts = [0] + [dialect.preamble_bytes + 4 + entry.size * part // parts for part in range(1, parts)]
                pieces += [
                    (entry.size / parts, [number, start, end]) for start, end in zip(cuts, [*cuts[1:], entry.size + 1])
                ]
            else:
                pieces.append((entry.size, [number, 0, None]))
                feed.opened.append(described["path"])
        tasks: dict[int, list[str]] = {}
        done = 0.0
        for size, piece in pieces:
            tasks.setdefault(int((done + size / 2) / share), []).append(json.dumps(piece))
            done += size
        feed.lines = list(tasks.values())

    def _for_hadoop_to_feed(self, files: list[InputFile], share: float) -> set[int]:
        """The largest files, each of which is worth a task or more. Tasks open the others themselves, many at once."""
        paths, room, fed = [each["path"] for each in self.inputs], _INPUT_CHARACTERS, set()
        for number in sorted(range(len(files)), key=lambda number: -files[number].entry.size):
            path, file = paths[number], files[number]
            if file.entry.size <= share / 2 or len(path) > room:
                break
            # A task that is fed knows its file only by the URI, so that must not stand for two inputs.
            if file.dialect.splittable and _is_plain(path) and sum(may_be_one_file(path, each) for each in paths) == 1:
                fed.add(number)
                room -= len(path) + len(" -input ")
        return fed


def _is_plain(uri: str) -> bool:
    """Hadoop would skip a hidden file, pick a codec by the ending, and cut the URI at a comma."""
    name = uri.rpartition("/")[2]
    return not name.startswith(("_", ".")) and without_compression(name) == name.lower() and "," not in uri
