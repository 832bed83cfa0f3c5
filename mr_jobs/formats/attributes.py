"""Tables of attributes: an id, and then cells. Each that is not empty becomes a pair of the id and column=value."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mrlink.mr_jobs.formats.dialect import ATTRIBUTE_MARK, Dialect
from mrlink.mr_jobs.formats.marks import marked
from mrlink.mr_jobs.formats.names import names_ids
from mrlink.mr_jobs.formats.rows import Rows, as_mask
from mrlink.mr_jobs.formats.values import ALWAYS_MISSING, MISSING, is_quantity

_TEXT, _NUMBERS = "column ", "column of numbers "  # how the name of a position begins


def settle_attributes(dialect: Dialect, names: Sequence[str], table: list[list[str]]) -> None:
    """`table` has the first cells of each column."""
    # pandas and R put the numbers of the rows in front.
    first = int(len(names) > 2 and names[0] in ("", "Unnamed: 0") and names_ids(names[1:2], "ids"))
    if len(names) < 2:
        raise dialect.error("it has no column of attributes; give a table with a header, such as id,city,school")
    dialect.positions, dialect.named = {"source": first}, True
    if dialect.format == "graph":  # as we stored them
        dialect.positions["target"] = 1
        return
    for at in range(first + 1, len(names)):
        values = set(table[at]) - MISSING
        dialect.positions[f"{_NUMBERS if values and all(map(is_quantity, values)) else _TEXT}{at}"] = at
    dialect.doubtful_first_row = [names[first]] * (dialect.format == "edges")


def spread_attributes(rows: Rows) -> None:
    """One row for each attribute, which becomes its target."""
    dialect = rows.chunk.dialect
    if "target" in rows.columns:
        rows.columns["target"] = marked(rows.columns["target"], ATTRIBUTE_MARK)
        return
    owners, attributes = [], []
    for position, at in dialect.positions.items():
        if position == "source":
            continue
        name = dialect.header_names[at]
        values, owner = _as_text(dialect, name, rows.columns.pop(position))
        gaps = MISSING if position.startswith(_NUMBERS) else {"", *ALWAYS_MISSING}
        given = as_mask(values.is_valid()) & ~as_mask(pc.is_in(values, pa.array(sorted(gaps))))
        attributes.append(pc.binary_join_element_wise(f"{name}=", values.filter(given), ""))
        owners.append(owner[given])
    rows.take(np.concatenate(owners))
    on_one_line = pc.replace_substring_regex(pa.concat_arrays(attributes), r"[\x00-\x1f]+", " ")
    rows.columns["target"] = marked(on_one_line, ATTRIBUTE_MARK)


def _as_text(dialect: Dialect, name: str, cells: Any) -> tuple[Any, Any]:
    """Each value, and its row. A cell may hold a list of them."""
    owner = np.arange(len(cells))
    try:
        if pa.types.is_nested(cells.type):
            cells, owner = pc.list_flatten(cells), pc.list_parent_indices(cells).to_numpy()
        return pc.utf8_trim_whitespace(cells.cast(pa.string())), owner
    except pa.ArrowException:
        raise dialect.error(f"the column {name!r} holds {cells.type}; leave it out, or store it as text") from None
