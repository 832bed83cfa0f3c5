"""Strings put together from pieces. Piece i is text[ends[i] : ends[i + 1]], and a row takes pieces[:, row] in turn."""

import numpy as np

from mrlink.mr_jobs.core.arrays import Array
from mrlink.mr_jobs.core.blocks import Block
from mrlink.mr_jobs.kernels.instructions import copy_sixteen, prefetch, smaller
from mrlink.mr_jobs.kernels.jit import inline, kernel

OVERSHOOT = 16  # bytes that may be written past the last piece


@kernel
def measure_rows(ends: Array, pieces: Array, row_ends: Array) -> None:
    row_ends[0] = total = 0
    for row in range(pieces.shape[1]):
        for column in range(len(pieces)):
            total += ends[pieces[column, row] + np.uint64(1)] - ends[pieces[column, row]]
        row_ends[row + 1] = total


@inline
def copy_piece(copy: Array, place: int, text: Array, start: int, end: int) -> None:
    """Most pieces are short. Copying sixteen bytes at a time spares a loop of unforeseeable length."""
    if end + OVERSHOOT <= len(text):
        copy_sixteen(copy, place, text, start)
        while end - start > 16:
            place, start = place + 16, start + 16
            copy_sixteen(copy, place, text, start)
    else:
        for offset in range(end - start):
            copy[np.uint64(place + offset)] = text[np.uint64(start + offset)]


@kernel
def copy_rows(ends: Array, text: Array, pieces: Array, joined: Array) -> None:
    place, last_row = 0, pieces.shape[1] - 1
    for row in range(pieces.shape[1]):
        prefetch(ends, pieces[0, smaller(row + 32, last_row)])
        prefetch(text, ends[pieces[0, smaller(row + 16, last_row)]])
        for column in range(len(pieces)):
            start, end = ends[pieces[column, row]], ends[pieces[column, row] + np.uint64(1)]
            copy_piece(joined, place, text, start, end)
            place += end - start


def joined(strings: Block, pieces: Array) -> Block:
    """For each column of pieces, the strings with those numbers end to end. Arrow takes three times as long."""
    ends = np.empty(pieces.shape[1] + 1, np.int64)
    measure_rows(strings["ends"], pieces, ends)
    text = np.empty(ends[-1] + OVERSHOOT, np.uint8)
    copy_rows(strings["ends"], strings["text"], pieces, text)
    return {"ends": ends, "text": text[: ends[-1]]}
