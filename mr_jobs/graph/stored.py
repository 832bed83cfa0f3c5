"""The folder that `mrlink prepare` writes. Every later release must open it.

    mrlink-graph.json   the manifest: the options that shaped the graph, and each file's size and checksum
    links-N.parquet     every line that was read, with its ids as text; these alone are the record
    reposts-N.parquet
    attributes-N.parquet  a node and one of its attributes in each row
    derived.bin         the matrices, as kernels map them; of a graph in panels, only its nodes
    panel-N.bin         the matrices of each panel, if there are several

The .bin files have a version of their own. A release that lays the matrices out differently raises that version, and
builds them anew from the lines whenever it meets an older one.
"""

import dataclasses
import hashlib
import json
import os
from typing import Any

from mrlink.mr_jobs.core.checksum import checksum
from mrlink.mr_jobs.core.errors import InputError
from mrlink.mr_jobs.graph.schema import panel_names

MANIFEST, DERIVED = "mrlink-graph.json", "derived.bin"
FORMAT, VERSION, DERIVED_VERSION = "mrlink graph", 1, 1


def derived_files(panels: int) -> dict[str, str]:
    """Their names in the folder, by the names under which tasks get them."""
    return {"graph": DERIVED} | {name: f"{name}.bin" for name in panel_names(panels)}


@dataclasses.dataclass
class Manifest:
    directed: bool
    direction_declared: bool  # by the input, not by an option
    weighted: bool
    max_degree: int | None
    since: float | None
    until: float | None
    integer_type: str | None
    numbered_ids: bool  # they are whole numbers, though perhaps as text
    columns: dict[str, list[str]]  # of "links", and of any "reposts" and "attributes"
    time_scales: dict[str, dict[str, str]]  # of the first two
    files: dict[str, tuple[int, str]]  # each one's size and checksum
    derived: dict[str, Any]  # its "version", and the graph's "summary" in the form of that version
    bipartite: bool = False

    def text(self) -> str:
        content = {"format": FORMAT, "version": VERSION} | dataclasses.asdict(self)
        return json.dumps(content | {"sha256": _digest(content)}, indent=1) + "\n"

    @classmethod
    def parse(cls, text: bytes, folder: str) -> "Manifest":
        try:
            content = json.loads(text)
            form, version, digest = content["format"], content["version"], content.pop("sha256")
        except (ValueError, TypeError, KeyError):
            raise damaged(folder, MANIFEST) from None
        if form == FORMAT and isinstance(version, int) and version > VERSION:
            raise InputError(
                f"{folder}: it has format version {version}, and this mrlink reads {VERSION}; upgrade mrlink"
            )
        if digest != _digest(content):
            raise damaged(folder, MANIFEST)
        return cls(**{field.name: content[field.name] for field in dataclasses.fields(cls) if field.name in content})

    @property
    def derived_is_current(self) -> bool:
        return bool(self.derived["version"] == DERIVED_VERSION)

    @property
    def panels(self) -> int:
        return int(self.derived["summary"].get("panels", 1))

    def parts(self, role: str) -> list[str]:
        return sorted(name for name in self.files if name.startswith(f"{role}-"))

    def is_intact(self, folder: str, name: str) -> bool:
        """Of a file on this machine."""
        path = os.path.join(folder, name)
        return os.path.isfile(path) and checksum(path) == self.files[name][1]


def damaged(folder: str, name: str) -> InputError:
    return InputError(f"{folder}: its file {name} is missing or damaged; copy the folder again, or prepare it anew")


def _digest(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
