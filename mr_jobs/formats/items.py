"""In a bipartite graph, user 7 is not item 7. So an item's id carries a mark, from reading until writing."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mrlink.mr_jobs.formats.dialect import ITEM_MARK


def marked(ids: Any) -> Any:
    return pc.binary_join_element_wise(ITEM_MARK, ids, "")


def unmarked(ids: Any) -> Any:
    return pc.ascii_ltrim(ids, ITEM_MARK)


def as_either_kind(ids: list[str]) -> Any:
    """Each id as a user's, and then each as an item's. No graph of one kind has the latter."""
    return pa.array([*ids, *(ITEM_MARK + name for name in ids)], pa.string())
