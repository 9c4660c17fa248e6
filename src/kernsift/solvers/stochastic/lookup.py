"""The compiled loops that build the table from its parameters, look rows up in it, and carry gradients back.

Every matrix here is in single precision, with a multiple of `LANES` columns.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from kernsift.compute.arrays import Array
from kernsift.compute.jit import compiled, intrinsic

LANES = 8


@intrinsic
def _add_row(context: Any, target: Any, i: Any, factor: Any, source: Any, k: Any) -> Any:
    """target[i] += factor * source[k]. On rows this short, a plain loop spends its time checking for overlap."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)
        target = context.make_array(signature.args[0])(context, builder, arguments[0])
        source = context.make_array(signature.args[3])(context, builder, arguments[3])
        n_vectors = builder.udiv(builder.extract_value(target.shape, 1), context.get_constant(types.intp, LANES))

        def row(matrix: Any, number: Any) -> Any:
            return builder.gep(builder.bitcast(matrix.data, vector.as_pointer()), [builder.mul(number, n_vectors)])

        target_row = row(target, arguments[1])
        source_row = row(source, arguments[4])
        single = builder.insert_element(ir.Constant(vector, None), arguments[2], ir.IntType(32)(0))
        factors = builder.shuffle_vector(single, single, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))
        with cgutils.for_range(builder, n_vectors) as loop:
            place = builder.gep(target_row, [loop.index])
            values = builder.load(builder.gep(source_row, [loop.index]), align=4)
            term = builder.fmul(factors, values, flags=["contract"])
            builder.store(builder.fadd(builder.load(place, align=4), term, flags=["contract"]), place, align=4)

    matrix = types.float32[:, ::1]
    return types.void(matrix, types.intp, types.float32, matrix, types.intp), generate


@compiled()
def look_up(shares: Array, lines: Array, row_starts: Array, rows: Array, table: Array, vectors: Array) -> None:
    """Add design[rows] @ table to `vectors`, for the design in CSR form."""
    for i in range(len(rows)):
        for entry in range(np.uint64(row_starts[rows[i]]), np.uint64(row_starts[rows[i] + 1])):
            _add_row(vectors, i, shares[entry], table, lines[entry])


@compiled()
def spread_back(shares: Array, lines: Array, row_starts: Array, rows: Array, gradient: Array, total: Array) -> None:
    """Add design[rows].T @ gradient to `total`."""
    for i in range(len(rows)):
        for entry in range(np.uint64(row_starts[rows[i]]), np.uint64(row_starts[rows[i] + 1])):
            _add_row(total, lines[entry], shares[entry], gradient, i)


@compiled()
def build_table(
    links: Array, slopes: Array, gates: Array, roughness: Array, trends: Array, increments: Array, table: Array
) -> None:
    """Fill a table of zeros, by the formula of `kernsift.solvers.stochastic.table`."""
    for position in range(len(links)):
        line, parent, column = links[position, 0], links[position, 1], links[position, 2]
        gate = gates[column]
        if parent >= 0:
            _add_row(table, line, np.float32(1), table, parent)
        _add_row(table, line, gate * slopes[line, 0], trends, 2 * column)
        _add_row(table, line, gate * slopes[line, 1], trends, 2 * column + 1)
        _add_row(table, line, gate * slopes[line, 2] * roughness[column], increments, line)


@compiled()
def table_gradients(
    links: Array, slopes: Array, gates: Array, roughness: Array, trends: Array, increments: Array, table: Array
) -> None:
    """The transpose of `build_table`: from the gradient in `table`, which it uses up, fill the two arrays of zeros."""
    for position in range(len(links) - 1, -1, -1):
        line, parent, column = links[position, 0], links[position, 1], links[position, 2]
        gate = gates[column]
        _add_row(increments, line, gate * slopes[line, 2] * roughness[column], table, line)
        _add_row(trends, 2 * column + 1, gate * slopes[line, 1], table, line)
        _add_row(trends, 2 * column, gate * slopes[line, 0], table, line)
        if parent >= 0:
            _add_row(table, parent, np.float32(1), table, line)


@compiled(fastmath=True)
def block_products(left: Array, right: Array, starts: Array, products: Array) -> None:
    """Fill `products` with the dot product of two vectors within each of the blocks that `starts` marks."""
    for block in range(len(products)):
        total = np.float32(0)
        for i in range(np.uint64(starts[block]), np.uint64(starts[block + 1])):
            total += left[i] * right[i]
        products[block] = total
