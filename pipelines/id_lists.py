"""Lists of ids, such as those of --sources and --remove. They are small, so the driver reads them."""

from typing import IO, TYPE_CHECKING, Any

from mrlink.mr_jobs.formats.evidence import check_skipped
from mrlink.mr_jobs.formats.names import heads_items
from mrlink.pipelines.chain import Chain, SideFile
from mrlink.pipelines.inputs import InputFile
from mrlink.pipelines.listing import read_each, unchanged

if TYPE_CHECKING:
    from mrlink.mr_jobs.formats.rows import Rows


def read_ids(chain: Chain, files: list[InputFile]) -> tuple[SideFile | None, int]:
    """As a side file, and how many there are.

    What looked like the heading of a single column may be an id after all. So those come last among the ids, and the
    file's "headings" says where each stood.
    """
    if not files:
        return None, 0
    import pyarrow as pa

    from mrlink.mr_jobs.core.blocks import save_block
    from mrlink.mr_jobs.core.strings import from_strings
    from mrlink.mr_jobs.formats.dialect import ITEM_MARK
    from mrlink.mr_jobs.formats.reader import file_chunks, parse

    def rows_in(number: int, stream: IO[bytes]) -> list["Rows"]:
        return [rows for chunk in file_chunks(stream, files[number].dialect) for rows in parse(chunk)]

    with unchanged(chain, found := [file.found for file in files]):
        of_each_file = list(read_each(chain, found, rows_in))
    columns: list[Any] = []
    places = {}
    for dialect, parsed in zip((file.dialect for file in files), of_each_file):
        check_skipped(dialect, sum(rows.dropped["skipped lines"] for rows in parsed), sum(map(len, parsed)))
        columns += map(_ids_in, parsed)
        if dialect.width == 1 and not (dialect.hides and dialect.bipartite):  # there, the heading says which kind
            for heading in dialect.header_names:
                places[ITEM_MARK * bool(dialect.items) + heading] = f"{dialect.name}, line {dialect.preamble_lines}"
    listed = pa.chunked_array(columns, pa.string()).unique()
    ids = pa.concat_arrays([listed, pa.array(list(places), pa.string())]).unique()
    headings = [(heading, places[heading]) for heading in ids[len(listed) :].to_pylist()]
    return chain.side_file(lambda path: save_block(path, from_strings(ids) | {"headings": headings})), len(listed)


def _ids_in(rows: "Rows") -> Any:
    """A list of nodes to hide may hold users or items, and its heading says which."""
    from mrlink.mr_jobs.formats.marks import marked

    dialect, ids = rows.chunk.dialect, rows.columns["source"]
    if not (dialect.hides and dialect.bipartite):
        return ids
    are_items = heads_items(dialect.header_names[dialect.positions["source"]]) if dialect.header_names else None
    if are_items is None:
        raise dialect.error("its ids could be those of users or of items; begin it with the line user, or item")
    return marked(ids) if are_items else ids
