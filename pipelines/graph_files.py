"""GraphML, GEXF and GML, which networkx reads whole, on the driver."""

import io
import re
from typing import IO, Any

from mrlink.mr_jobs.formats.compression import unpacked
from mrlink.mr_jobs.formats.dialect import Dialect

_PIECE_BYTES = 1 << 22


def read_graph(file: IO[bytes], dialect: Dialect) -> Any:
    """A networkx graph whose nodes are text."""
    try:
        import networkx
    except ImportError:
        raise dialect.error(
            f'{dialect.format} needs networkx; in a copy of mrlink\'s source, run: pip install ".[formats]"'
        ) from None
    data = b"".join(unpacked(file, dialect, _PIECE_BYTES))
    try:
        graph = _parsed(networkx, data, dialect)
    except Exception as error:  # its parsers raise many kinds
        raise dialect.error(
            f"networkx cannot read this {dialect.format} ({error}); correct it, or save the graph as an edge list"
        ) from None
    # GML, and igraph in GraphML, number the nodes and keep their ids beside. As in Pajek, no two nodes may merge.
    numbered = dialect.format == "GML" or all(re.fullmatch(r"n\d+", node) for node in graph)
    for key in ("name", "label") if numbered else ():
        labels = {node: str(label) for node, label in graph.nodes(data=key) if label not in (None, "")}
        if len(set(labels.values())) == len(graph) and (key == "name" or dialect.format == "GML"):
            return networkx.relabel_nodes(graph, labels)
    return networkx.relabel_nodes(graph, str) if dialect.format == "GML" else graph


def _parsed(networkx: Any, data: bytes, dialect: Dialect) -> Any:
    if dialect.format != "GML":
        return (networkx.read_graphml if dialect.format == "GraphML" else networkx.read_gexf)(io.BytesIO(data))
    text = data.decode("utf-8-sig" if dialect.encoding == "utf-8" else dialect.encoding)
    if not re.search(r"\bmultigraph\s+\d", text):  # without this, networkx refuses a repeated link
        text = re.sub(r"(?m)^\s*graph\s*\[", "graph [ multigraph 1", text, count=1)
    return networkx.parse_gml(text, label=None)
