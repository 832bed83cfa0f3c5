"""Checksums of large files, fast enough to be taken whenever such a file is used."""

import mmap
import os

from mrlink.mr_jobs.core.blocks import HUGE_FILE, ask_for_huge_pages
from mrlink.mr_jobs.core.threads import available_cores, in_threads

_PIECE_BYTES = 32 << 20  # part of the stored format of a graph


def checksum(path: str) -> str:
    """XXH3 of the XXH3 of each piece, so that all cores can work on one file."""
    import xxhash

    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size

        def of_piece(start: int) -> bytes:
            with mmap.mmap(file.fileno(), min(size - start, _PIECE_BYTES), prot=mmap.PROT_READ, offset=start) as piece:
                if size > HUGE_FILE:  # this is what brings a prepared graph into memory
                    ask_for_huge_pages(piece)
                return xxhash.xxh3_64_digest(piece)

        starts = range(0, size, _PIECE_BYTES)
        pieces = in_threads(of_piece, starts, available_cores()) if len(starts) > 1 else map(of_piece, starts)
        return xxhash.xxh3_64_hexdigest(b"".join(pieces))
