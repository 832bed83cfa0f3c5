"""User 7 is not item 7, and neither is an attribute. So their names carry a mark, from reading until writing."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mrlink.mr_jobs.formats.dialect import ATTRIBUTE_MARK, ITEM_MARK


def marked(ids: Any, mark: str = ITEM_MARK) -> Any:
    return pc.binary_join_element_wise(mark, ids, "")


def unmarked(ids: Any) -> Any:
    return pc.ascii_ltrim(ids, ITEM_MARK + ATTRIBUTE_MARK)


def ids_among(names: Any) -> Any:
    """Those of users and of items, as they were given."""
    return unmarked(names.filter(pc.invert(pc.starts_with(names, ATTRIBUTE_MARK))))


def as_either_kind(ids: list[str]) -> Any:
    """Each id as a user's, and then each as an item's. No graph of one kind has the latter."""
    return pa.array([*ids, *(ITEM_MARK + name for name in ids)], pa.string())
