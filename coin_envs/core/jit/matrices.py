"""A matrix product for compiled code, in which a row's result doesn't depend on the other rows in the batch.

BLAS picks its order of summation by the size of the matrices, so a game would play differently in a batch than alone.
Numba's own loops keep their sums in memory, which is several times slower than the registers used here.
"""

from typing import Any

import llvmlite.binding
import numba
from llvmlite import ir
from numba.extending import intrinsic

from .compiling import Array, compiled

TILE_ROWS = 6
"""`add_product` works on this many rows at a time, so its arrays need room for a whole multiple of it."""
COLUMN_MULTIPLE = 64
"""The number of columns of a product must be a multiple of this."""

# A *tile* is the block of `TILE_ROWS` by `_TILE_COLUMNS` outputs whose running sums stay in vector registers. AVX-512
# has 32 registers of 16 floats. Other CPUs have at most a quarter of that room, so their tiles are a quarter as wide.
_TILE_COLUMNS = COLUMN_MULTIPLE if llvmlite.binding.get_host_cpu_features().get("avx512f") else COLUMN_MULTIPLE // 4


def _add_tile(_typing_context: Any, left: Any, right: Any, out: Any, _depth: Any, _columns: Any) -> Any:
    """Emit the LLVM loop that adds one tile of `left @ right` to `out`. Each array starts at the tile's corner."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left_start, right_start, out_start = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[:3], arguments[:3], strict=True)
        )
        depth, columns = arguments[3:]
        index = depth.type
        vector = ir.VectorType(ir.FloatType(), _TILE_COLUMNS)
        first_lane_everywhere = ir.Constant(ir.VectorType(ir.IntType(32), _TILE_COLUMNS), None)
        multiply_add = builder.module.declare_intrinsic(
            f"llvm.fmuladd.v{_TILE_COLUMNS}f32", fnty=ir.FunctionType(vector, [vector] * 3)
        )

        def vector_at(start: Any, row: Any) -> Any:
            return builder.bitcast(builder.gep(start, [builder.mul(row, columns)]), vector.as_pointer())

        targets = [vector_at(out_start, index(row)) for row in range(TILE_ROWS)]
        first_sums = [builder.load(target, align=4) for target in targets]
        before_loop = builder.block
        loop = builder.append_basic_block("tile.loop")
        after_loop = builder.append_basic_block("tile.end")
        builder.branch(loop)

        builder.position_at_end(loop)
        inner = builder.phi(index)
        sums = [builder.phi(vector) for _ in targets]
        weights = builder.load(vector_at(right_start, inner), align=4)
        new_sums = []
        for row, total in enumerate(sums):
            number = builder.load(builder.gep(left_start, [builder.add(builder.mul(index(row), depth), inner)]))
            lane = builder.insert_element(ir.Constant(vector, ir.Undefined), number, ir.IntType(32)(0))
            repeated = builder.shuffle_vector(lane, lane, first_lane_everywhere)
            new_sums.append(builder.call(multiply_add, [repeated, weights, total]))
            total.add_incoming(first_sums[row], before_loop)
            total.add_incoming(new_sums[row], loop)
        next_inner = builder.add(inner, index(1))
        inner.add_incoming(index(0), before_loop)
        inner.add_incoming(next_inner, loop)
        builder.cbranch(builder.icmp_signed("<", next_inner, depth), loop, after_loop)

        builder.position_at_end(after_loop)
        for target, total in zip(targets, new_sums, strict=True):
            builder.store(total, target, align=4)
        return context.get_dummy_value()

    is_float32 = all(array.dtype == numba.float32 for array in (left, right, out))
    return (numba.void(left, right, out, numba.int64, numba.int64), generate) if is_float32 else None


add_tile = intrinsic(_add_tile)


@compiled
def add_product(left: Array, right: Array, out: Array, rows: int, depth: int, columns: int) -> None:
    """Compute `out += left @ right`, for float32 matrices that are flattened row by row.

    Args:
        left: Of `rows` by `depth`. The rows after those, up to a multiple of `TILE_ROWS`, are read too.
        right: Of `depth` by `columns`.
        out: Of `rows` by `columns`. The rows after those, up to a multiple of `TILE_ROWS`, are overwritten.
        rows: The number of rows that matter.
        depth: At least 1.
        columns: A multiple of `COLUMN_MULTIPLE`.
    """
    for column in range(0, columns, _TILE_COLUMNS):
        for row in range(0, rows, TILE_ROWS):
            # `add_tile` has no bounds checks. These reads are checked under NUMBA_BOUNDSCHECK, and otherwise removed.
            left[(row + TILE_ROWS) * depth - 1], right[depth * columns - 1], out[(row + TILE_ROWS) * columns - 1]
            add_tile(left[row * depth :], right[column:], out[row * columns + column :], depth, columns)
