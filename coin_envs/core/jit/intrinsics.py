"""Machine instructions that Numba has no name for. Only compiled code can call them."""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

_LINE_BYTES = 64
_HEAD_BYTES = 640  # A state keeps its busiest fields first
_FOR_WRITING, _KEEP_IN_ALL_CACHES, _DATA = 1, 3, 1


def _prefetch(_typing_context: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        start, word = builder.bitcast(arguments[0], ir.IntType(8).as_pointer()), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [start.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [start.type], kind)
        for offset in range(0, min(record.size, _HEAD_BYTES), _LINE_BYTES):
            line = builder.gep(start, [word(offset)])
            builder.call(function, [line, word(_FOR_WRITING), word(_KEEP_IN_ALL_CACHES), word(_DATA)])
        return context.get_dummy_value()

    return numba.void(record), generate


def _count_trailing_zeros(_typing_context: Any, _bits: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), generate


def _count_ones(_typing_context: Any, _bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), generate


def _store_word(_typing_context: Any, array: Any, _start: Any, _word: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        target, start, word = arguments
        first = builder.gep(context.make_array(array)(context, builder, target).data, [start])
        builder.store(word, builder.bitcast(first, word.type.as_pointer()), align=1)
        return context.get_dummy_value()

    return numba.void(array, numba.int64, numba.uint64), generate


def _copy_record(_typing_context: Any, source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        byte_pointer, length = ir.IntType(8).as_pointer(), ir.IntType(64)(source.size)
        start, destination = (builder.bitcast(argument, byte_pointer) for argument in arguments)
        move = builder.module.declare_intrinsic("llvm.memmove", [byte_pointer, byte_pointer, length.type])
        builder.call(move, [destination, start, length, ir.IntType(1)(0)])
        return context.get_dummy_value()

    return (numba.void(source, target), generate) if source == target else None


def _atomic_add(_typing_context: Any, array: Any, _index: Any, _amount: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        target, index, amount = arguments
        number = builder.gep(context.make_array(array)(context, builder, target).data, [index])
        return builder.atomic_rmw("add", number, amount, "seq_cst")

    return numba.int64(array, numba.int64, numba.int64), generate


atomic_add = intrinsic(_atomic_add)
"""Add to an element of an int64 array in one step, whatever other threads do, and give its old value."""
prefetch = intrinsic(_prefetch)
"""Ask the CPU for a record before it is needed. Games lie too far apart for it to guess the next by itself."""
count_trailing_zeros = intrinsic(_count_trailing_zeros)
count_ones = intrinsic(_count_ones)
store_word = intrinsic(_store_word)
copy_record = intrinsic(_copy_record)
