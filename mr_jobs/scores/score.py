"""What every score can do and say about itself. Each family of scores subclasses this, in a file of its own."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from mrlink.mr_jobs.core.arrays import Array
    from mrlink.mr_jobs.core.sparse import Matrix
    from mrlink.mr_jobs.graph.graph import Graph
    from mrlink.mr_jobs.graph.schema import MatrixName, PathKind, Via
    from mrlink.mr_jobs.scores.candidates import Selection
    from mrlink.mr_jobs.scores.scorer import Scorer
    from mrlink.mr_jobs.scores.settings import Scoring

SCORES_PER_PASS = 4
CACHED_NODES = 1 << 17

# Gives the lists of each score in a pass, for whichever nodes its array of sources holds at the time.
Lister = Callable[[], list["Matrix"]]


class Why(NamedTuple):
    """What the reasons for a score's suggestions show."""

    follow_back: bool = False
    own_reposts: bool = False
    reposters: Score | None = None  # the score whose largest terms name them
    middles: tuple[tuple[Score, Via | None], ...] = ()  # the same for shared neighbours, with a --via of their own
    popularity: bool = False  # a pair with nothing else to show is suggested for its degrees...
    walk: Score | None = None  # ...unless this walk, with the default settings, reaches it


class Reach(NamedTuple):
    """What lies ahead of some sources, as arrays, or of an average one."""

    paths: Mapping[PathKind, Any]
    links: Any
    short_paths: Any  # of two hops, without most of those through long lists
    entries: float  # of the whole graph, which no hop exceeds
    nodes: int
    in_panels: bool
    list_beside_hubs: float  # as in Graph

    @property
    def far_paths(self) -> Any:
        """The two-hop paths that must be read and wait for memory, because the graph is too large for the cache."""
        return self.links * self.list_beside_hubs * (self.nodes >= CACHED_NODES)


class Score:
    name: str
    symmetric = False  # on an undirected graph, u's score for v is v's for u
    needs_reposts = False
    needs_attributes = False
    needs_model = False
    is_given = False  # its values come from the user's file
    needs_spectrum = False  # the graph's leading vectors, which jobs of their own find first
    reaches_items = False  # on a bipartite graph, from a user
    finds_similar = True  # there, nodes of the source's own kind
    iterates = False  # it takes as many steps as --iterations says
    dense = False  # nearly every pair has a score, so whole rows are never listed; see tally()
    leaves_links_out = False  # it has without_link()
    by_panels = False  # it can list its best where no task has the whole graph
    counts = ""  # what it counts, if evaluate should show the chance of a link by that count
    parts: tuple[Score, ...] = ()  # the scores whose whole rows it is made from

    # Its values.

    def shares_pass(self) -> Hashable:
        """Scores that return the same value are computed together, and then handed to each other as `together`."""
        return self.name

    def lister(self, scorer: Scorer, together: Sequence[Any], sources: Array, selection: Selection) -> Lister:
        raise NotImplementedError

    def pairs(self, scorer: Scorer, together: Sequence[Any], sources: Array, targets: Array) -> Sequence[Array]:
        """Of any pairs of different nodes, linked or not. Once rounded, they have the same bits as in lists."""
        raise NotImplementedError

    def without_link(self, scorer: Scorer, together: Sequence[Any], sources: Array, targets: Array) -> Sequence[Array]:
        """Of linked pairs, each as if its own link were absent."""
        raise NotImplementedError

    def tally(self, scorer: Scorer, sources: Array) -> tuple[dict[str, Any], Array]:
        """For a dense score: the tally of all these sources' candidates, and the moments of each row."""
        raise NotImplementedError

    def in_full(self, graph: Graph) -> bool:
        """Whether its values are compared and printed without rounding, as whole numbers are."""
        return False

    def gives_chances(self, scorer: Scorer) -> bool:
        """Whether its values are the chance of a link."""
        return False

    def why(self, graph: Graph) -> Why:
        raise NotImplementedError

    # Its cost. Work is counted in two-hop paths.

    row_work = 0.0  # for each source, beyond its paths
    pair_slowdown = 1  # of scoring given pairs, against reading them
    panel_slowdown = 2  # of a graph in panels, against a whole one

    def work(self, reach: Reach, scoring: Scoring, whole_rows: bool) -> Any:
        """Of one pass."""
        return 0.0

    def why_slow(self, scoring: Scoring) -> str | None:
        """Where the settings make its work large by nature: the cause, and the way out."""
        return None

    def reads_hubs(self, scoring: Scoring) -> bool:
        """Whether even its best few take a hub's whole list for each of the hub's neighbours."""
        return False

    def row_size(self, graph: Graph, sources: Array, scoring: Scoring) -> Array | float:
        """About how many candidates score above zero, for each source."""
        return graph.paths("any")[sources]

    # Its memory, in bytes for each node of the graph.

    heap_bytes = 0
    thread_bytes = 0  # of scratch, which scores share

    def table_bytes(self, nodes: int, scoring: Scoring) -> int:
        """Of further heap, in all."""
        return 0

    def matrices(self, scoring: Scoring) -> Iterable[MatrixName]:
        """Those that it reads."""
        return ()

    def own_matrices(self, scoring: Scoring) -> Iterable[MatrixName]:
        """Those in which it reads the source's row."""
        return list(self.matrices(scoring))[:1]

    def __repr__(self) -> str:
        return self.name


def passes(scores: Iterable[Score]) -> list[list[Score]]:
    """The scores in groups that are computed together."""
    groups: dict[Hashable, list[Score]] = {}
    for score in scores:
        groups.setdefault(score.shares_pass(), []).append(score)
    return [part for group in groups.values() for part in _cut(group)]


def _cut(group: list[Score]) -> list[list[Score]]:
    size = len(group) if group[0].parts else SCORES_PER_PASS
    return [group[at : at + size] for at in range(0, len(group), size)]


def parts_of(scores: Iterable[Score]) -> list[Score]:
    return list(dict.fromkeys(part for score in scores for part in score.parts))
