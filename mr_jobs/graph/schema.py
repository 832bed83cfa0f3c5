"""What a prepared graph holds: its matrices, the rule for each, and what is known about it without opening it."""

import dataclasses
from typing import Any, Literal, NamedTuple

# A layer is a set of pairs from the input. Each gives one or more matrices.
Layer = Literal["links", "reposts", "attributes", "test", "negatives", "known", "asked"]
MatrixName = Literal[
    "neighbours", "out", "in", "reposted", "reposted by", "attributes", "holders", "test", "negatives", "known", "asked"
]
Values = Literal["weight", "time", "none"]
Via = Literal["path", "followees", "followers", "any"]
PathKind = Literal[Via, "to reposts", "three hops"]

OUT, IN, EITHER = 1, 2, 3  # bits: an entry in row u stands for u → v, for v → u, or for both


class Rule(NamedTuple):
    layer: Layer
    direction: int
    only_if_directed: bool = False  # on an undirected graph, "neighbours" stands in for it
    # Whether its rows' nodes are known to training, are merely in the graph, or must be there for another reason.
    # Or its rows are not nodes but attributes, which have numbers of their own, from the most common down.
    nodes: Literal["known", "present", "borrowed", "attributes"] = "known"
    outlives_removal: bool = False  # its links to nodes that --max-degree removes stay
    stored: bool = True  # else it only says which nodes exist
    transpose_of: MatrixName | None = None  # where paths go on along that one, so that panels need its columns


MATRICES: dict[MatrixName, Rule] = {
    "out": Rule("links", OUT, only_if_directed=True, transpose_of="in"),  # followees
    "in": Rule("links", IN, only_if_directed=True, transpose_of="out"),  # followers
    "neighbours": Rule("links", EITHER, transpose_of="neighbours"),
    "reposted": Rule("reposts", OUT),
    "reposted by": Rule("reposts", IN, transpose_of="reposted"),
    "attributes": Rule("attributes", OUT),
    "holders": Rule("attributes", IN, nodes="attributes"),
    "test": Rule("test", OUT, nodes="present", outlives_removal=True),  # such a link counts as a miss
    "negatives": Rule("negatives", OUT, nodes="borrowed"),
    "known": Rule("known", EITHER, stored=False),  # nodes that the input lists without a link
    "asked": Rule("asked", EITHER, nodes="present", stored=False),  # sources that are to get popular accounts
}


def stored_as(name: MatrixName, directed: bool) -> MatrixName:
    return "neighbours" if MATRICES[name].only_if_directed and not directed else name


def cut_name(name: MatrixName) -> str:
    """Under which a panel stores its columns of a matrix."""
    return f"cut {name}"


def panel_name(panel: int) -> str:
    return f"panel-{panel}"


def panel_names(panels: int) -> list[str]:
    """Of their files. A single panel is in the graph's own."""
    return [panel_name(panel) for panel in range(panels if panels > 1 else 0)]


class Steps(NamedTuple):
    """The matrices that list, for a path u → z → v, the z of u, the v of z, and the z of v."""

    first: MatrixName
    second: MatrixName
    arriving: MatrixName


VIA: dict[Via, Steps] = {
    "path": Steps("out", "out", "in"),
    "followees": Steps("out", "in", "out"),
    "followers": Steps("in", "out", "in"),
    "any": Steps("neighbours", "neighbours", "neighbours"),
}
# On a bipartite graph, the ends of a suggestion that are items. The others are users.
ITEM_ENDS: dict[Via, list[str]] = {
    "path": ["target"],
    "any": ["target"],
    "followees": [],
    "followers": ["source", "target"],
}
TO_REPOSTS = Steps("out", "reposted", "reposted by")
THROUGH_ATTRIBUTES = Steps("attributes", "holders", "attributes")
PATHS: dict[PathKind, Steps] = {**VIA, "to reposts": TO_REPOSTS, "three hops": VIA["any"]}  # type: ignore[dict-item]


@dataclasses.dataclass
class ReadSummary:
    """Of the job that reads the files. Its dicts of counts go by the role of a file."""

    ids: int = 0
    dictionary_bytes: int = 0
    lines: dict[str, int] = dataclasses.field(default_factory=dict)
    with_weight: dict[str, int] = dataclasses.field(default_factory=dict)
    with_time: dict[str, int] = dataclasses.field(default_factory=dict)
    with_event: dict[str, int] = dataclasses.field(default_factory=dict)  # tweets, which may repeat
    dropped: dict[str, int] = dataclasses.field(default_factory=dict)  # by reason
    declares_direction: bool = False
    integer_type: str | None = None  # of all ids, if the links came with integers
    # The evidence for the reading, in the terms of formats/evidence.py.
    groups: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    ends: list[int] = dataclasses.field(default_factory=list)
    uses: dict[str, list[Any]] = dataclasses.field(default_factory=dict)

    def is_timed(self, role: str = "links") -> bool:
        return self.with_time.get(role, 0) >= self.lines.get(role, 0) > 0


@dataclasses.dataclass
class GraphSummary:
    """What the driver knows of a prepared graph. It plans and reports by this alone."""

    directed: bool = False
    all_mutual: bool = False  # found out only where the input declares the direction
    nodes: int = 0
    items: int = 0  # those among them, if the graph is bipartite
    known_items: int = 0
    known_nodes: int = 0
    removed_nodes: int = 0
    links: int = 0
    entries: int = 0  # of the matrix of neighbours
    read: dict[str, int] = dataclasses.field(default_factory=dict)  # pairs with their repeats, by layer
    loops: dict[str, int] = dataclasses.field(default_factory=dict)

    repost_pairs: int = 0
    reposts_outside_window: int = 0
    reposting_nodes: int = 0
    reposting_nodes_with_links: int = 0

    attributes: int = 0
    nodes_with_attributes: int = 0
    nodes_with_attributes_and_links: int = 0

    test_links: int = 0
    test_links_in_training: int = 0
    test_links_of_known_nodes: int = 0
    test_links_of_unseen_nodes: int = 0

    panels: int = 1
    paths: dict[PathKind, float] = dataclasses.field(default_factory=dict)
    list_beside_hubs: float = 0.0  # see Graph
    # Also of "names" and "paths". With panels, of the largest, and "cut ..." are its columns.
    matrix_bytes: dict[str, int] = dataclasses.field(default_factory=dict)
    hubs: list[tuple[str, float, float]] = dataclasses.field(default_factory=list)  # id, degree and share of all paths
    time_percentiles: list[float] = dataclasses.field(default_factory=list)
