"""Asks the CPU for a record before it is needed. GameBatch lie too far apart for it to guess the next by itself."""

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


prefetch = intrinsic(_prefetch)
