"""The few instructions that numba lacks. They are written in LLVM's own terms, and so compile on any processor."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from mrlink.mr_jobs.kernels.jit import inline

_intrinsic: Callable[[Callable[..., Any]], Any] = intrinsic
_WORD = ir.IntType(32)
_NODES_PER_LINE = 16
_TURNS_AHEAD = 32


@inline
def smaller(one: Any, other: Any) -> Any:
    """numba's own min() and max() are calls, which empty the registers of the loop around them."""
    return one if one < other else other


@inline
def larger(one: Any, other: Any) -> Any:
    return one if one > other else other


@inline
def bit_of(number: Any) -> np.uint64:
    """A word with bit number % 64."""
    return np.uint64(1) << (np.uint64(number) & np.uint64(63))


@_intrinsic
def leading_zeros(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctlz(args[0], ir.Constant(ir.IntType(1), False))

    return word(word), generate


@_intrinsic
def choose(typing_context: Any, condition: Any, one: Any, other: Any) -> Any:
    """`one if condition else other`, without a branch to mispredict."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return one(condition, one, one), generate


def _cell(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    """A pointer to array[index]."""
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


@_intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start to load array[index]. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.bitcast(_cell(context, builder, array, *args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _WORD, _WORD, _WORD])
        instruction = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(instruction, [address, _WORD(0), _WORD(3), _WORD(1)])
        return context.get_dummy_value()

    return numba.void(array, numba.intp), generate


@inline
def prefetch_list(nodes: Any, start: int, size: int) -> None:
    """Start to load a list of nodes, or the head of a long one: the processor sees where that is going."""
    for offset in range(0, smaller(np.int64(size), 256) + _NODES_PER_LINE - 1, _NODES_PER_LINE):
        prefetch(nodes, np.int64(start) + offset)


@inline
def prefetch_ahead(array: Any, nodes: Any, at: int) -> None:
    """For a loop over array[nodes[at]], start to load the cell of a later turn."""
    prefetch(array, nodes[np.uint64(smaller(np.int64(at) + _TURNS_AHEAD, len(nodes) - 1))])


def _four_cells(context: Any, builder: Any, kind: Any, array: Any, index: Any = None) -> tuple[Any, Any]:
    """A pointer to array[index : index + 4], and what it holds."""
    vector = ir.VectorType(context.get_data_type(kind.dtype), 4)
    pointer = builder.bitcast(_cell(context, builder, kind, array, index or _WORD(0)), vector.as_pointer())
    return pointer, builder.load(pointer, align=4, typ=vector)


@_intrinsic
def add_four(typing_context: Any, array: Any, index: Any, terms: Any) -> Any:
    """array[index : index + 4] += terms[:4]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer, held = _four_cells(context, builder, array, *args[:2])
        builder.store(builder.fadd(held, _four_cells(context, builder, terms, args[2])[1]), pointer, align=8)
        return context.get_dummy_value()

    return numba.void(array, numba.intp, terms), generate


@_intrinsic
def any_of_four(typing_context: Any, values: Any, index: Any, v: Any, bars: Any, high_bars: Any, lasts: Any) -> Any:
    """Whether values[index + c] >= (bars[c] if v < lasts[c] else high_bars[c]) for any c below 4."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        low, high, last = (_four_cells(context, builder, *each)[1] for each in zip(signature.args[3:], args[3:]))
        zeros = ir.Constant(last.type, None)
        nodes = builder.shuffle_vector(builder.insert_element(zeros, args[2], _WORD(0)), zeros, zeros)
        bar = builder.select(builder.icmp_unsigned("<", nodes, last), low, high)
        reached = builder.fcmp_ordered(">=", _four_cells(context, builder, values, *args[:2])[1], bar)
        return builder.icmp_unsigned("!=", builder.bitcast(reached, ir.IntType(4)), ir.IntType(4)(0))

    return numba.boolean(values, numba.intp, lasts.dtype, bars, high_bars, lasts), generate


@_intrinsic
def copy_sixteen(typing_context: Any, copy: Any, place: Any, text: Any, start: Any) -> Any:
    """copy[place : place + 16] = text[start : start + 16]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cells = _cell(context, builder, copy, *args[:2]), _cell(context, builder, text, *args[2:])
        cgutils.raw_memcpy(builder, *cells, cgutils.intp_t(16), 1)
        return context.get_dummy_value()

    return numba.void(copy, numba.intp, text, numba.intp), generate


@_intrinsic
def eight_bytes(typing_context: Any, text: Any, start: Any) -> Any:
    """text[start : start + 8] as one word, in the processor's byte order."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(64)
        return builder.load(builder.bitcast(_cell(context, builder, text, *args), word.as_pointer()), align=1, typ=word)

    return numba.uint64(text, numba.intp), generate


@_intrinsic
def fresh_byte(typing_context: Any, flag: Any) -> Any:
    """flag[0], read anew each time, since another thread sets it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cell = _cell(context, builder, flag, args[0], _WORD(0))
        return builder.load_atomic(cell, "monotonic", 1, typ=ir.IntType(8))

    return numba.uint8(flag), generate
