"""The compiled loops of the NumPy back end. Each works on a tile that fits the processor's cache."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import overload

from kernsift.compute.arrays import Array
from kernsift.compute.forms import Kind
from kernsift.compute.jit import compiled, intrinsic

STRIP_BYTES = 256  # eight AVX2 registers of sums


def _decay(x: Any) -> Any:
    """exp(-x) for x >= 0, as a polynomial that vectorises. Tiny values become 0: subnormals are slow."""
    raise NotImplementedError("only compiled code calls this")


@overload(_decay, jit_options={"fastmath": {"contract"}})
def _decay_by_type(x: Any) -> Any:
    real: Any
    whole: Any
    real, whole, terms, limit = (np.float32, np.int32, 7, 60) if x == types.float32 else (np.float64, np.int64, 13, 600)
    mantissa, bias = np.finfo(real).nmant, np.finfo(real).maxexp - 1
    # Interpolation at Chebyshev points is nearly the best polynomial for exp on [-ln 2 / 2, ln 2 / 2].
    series = np.polynomial.Chebyshev.interpolate(np.exp, 6, (-0.347, 0.347)).convert(kind=np.polynomial.Polynomial)
    taylor = 1 / np.cumprod([1.0, *range(1, terms)])
    coefficients = tuple(real(c) for c in (series.coef if real is np.float32 else taylor)[::-1])
    # Adding this rounds to a whole number, and leaves the biased exponent in the low bits.
    rounder = real(1.5 * 2.0**mantissa + bias)
    inverse, high, low = real(1 / np.log(2)), real(0.693359375), real(-2.1219444005469058277e-4)

    def implementation(x: Any) -> Any:
        shifted = real(rounder - x * inverse)
        power = shifted - rounder
        rest = (-x - power * high) - power * low
        value = coefficients[0]
        for term in range(1, terms):
            value = value * rest + coefficients[term]
        scale = whole(shifted.view(whole) << mantissa).view(real)
        return value * scale if x < real(limit) else real(0)

    return implementation


@compiled()
def apply_form(products: Array, row_terms: Array, column_terms: Array, kind: int, settings: Array, out: Array) -> None:
    """Turn dot products into comparisons; `out` may be `products`.

    The terms are squared lengths for a form of distance, and otherwise what undoes the centring.
    `settings` holds gamma, coef0, degree and the relative size below which a distance is rounding error.
    """
    real = out.dtype.type
    gamma, coef0, degree, noise = settings[0], settings[1], settings[2], settings[3]
    zero, one = real(0), real(1)
    width = out.shape[1]
    work = np.empty(width, out.dtype)
    for i in range(out.shape[0]):
        product, row, term = products[i], out[i], row_terms[i]
        if kind == Kind.LINEAR.value or kind == Kind.POLYNOMIAL.value or kind == Kind.SIGMOID.value:
            for j in range(width):
                work[j] = product[j] + (term + column_terms[j])
        else:
            for j in range(width):
                lengths = term + column_terms[j]
                square = lengths - (product[j] + product[j])
                work[j] = square if square > noise * lengths else zero
        if kind == Kind.DISTANCE.value or kind == Kind.EXPONENTIAL.value:
            for j in range(width):
                work[j] = np.sqrt(work[j])
        if kind == Kind.RBF.value or kind == Kind.EXPONENTIAL.value:
            for j in range(width):
                row[j] = _decay(gamma * work[j])
        elif kind == Kind.POLYNOMIAL.value:
            for j in range(width):
                row[j] = one
            for _ in range(int(degree)):
                for j in range(width):
                    row[j] *= gamma * work[j] + coef0
        elif kind == Kind.SIGMOID.value:
            for j in range(width):
                argument = gamma * work[j] + coef0
                decayed = _decay(abs(argument + argument))
                row[j] = np.copysign((one - decayed) / (one + decayed), argument)
        elif kind == Kind.INVERSE_POWER.value:
            for j in range(width):
                row[j] = one / (one + gamma * work[j])
            if degree != one:
                for j in range(width):
                    row[j] = row[j] ** degree
        else:
            sign = one if kind == Kind.LINEAR.value else -one
            for j in range(width):
                row[j] = sign * work[j]


@compiled(fastmath=True)
def add_rbf_sums(products: Array, row_norms: Array, norms: Array, settings: Array, weights: Array, out: Array) -> None:
    """out += the RBF of these dot products, times a vector of weights: `apply_form` and a product in one pass."""
    gamma, noise, zero = settings[0], settings[3], products.dtype.type(0)
    for i in range(len(out)):
        product, own, total = products[i], row_norms[i], zero
        for j in range(len(weights)):
            lengths = own + norms[j]
            square = lengths - (product[j] + product[j])
            total += weights[j] * _decay(gamma * (square if square > noise * lengths else zero))
        out[i] += total


@compiled(fastmath=True)
def square_distances_to_box(inside: Array, others: Array) -> Array:
    """The squared distance from each of `others` to the smallest box that holds the rows of `inside`."""
    low, high, zero = inside[0].copy(), inside[0].copy(), inside.dtype.type(0)
    for row in inside:
        for k in range(len(row)):
            low[k], high[k] = min(low[k], row[k]), max(high[k], row[k])
    squares = np.empty(len(others), inside.dtype)
    for i in range(len(others)):
        other, total = others[i], zero
        for k in range(len(other)):
            gap = max(low[k] - other[k], other[k] - high[k], zero)
            total += gap * gap
        squares[i] = total
    return squares


@intrinsic
def _combine_rows(context: Any, *argument_types: Any) -> Any:
    """(values, indices, start, stop, slots, table, out, at): out[at:] = the sum over entries k in
    start..stop of values[k] * table[slots[indices[k]]]. The sums are one wide vector, so they stay in
    registers, which the compiler does not arrange for a plain loop.
    """

    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> None:
        kinds = signature.args[0]
        arguments = cgutils.unpack_tuple(builder, packed[0])
        values, indices, slots, table, out = (
            context.make_array(kinds[k])(context, builder, arguments[k]).data for k in (0, 1, 4, 5, 6)
        )
        start, stop, at = (context.cast(builder, arguments[k], kinds[k], types.intp) for k in (2, 3, 7))
        size = kinds[0].dtype.bitwidth // 8
        lanes = STRIP_BYTES // size
        vector = ir.VectorType(context.get_value_type(kinds[0].dtype), lanes)
        first = ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)
        sums = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        rows = builder.bitcast(table, vector.as_pointer())
        with cgutils.for_range(builder, stop, start=start) as loop:
            slot = builder.load(builder.gep(slots, [builder.load(builder.gep(indices, [loop.index]))]))
            value = builder.load(builder.gep(values, [loop.index]))
            single = builder.insert_element(ir.Constant(vector, None), value, ir.IntType(32)(0))
            row = builder.load(builder.gep(rows, [slot]), align=size)
            term = builder.fmul(builder.shuffle_vector(single, single, first), row, flags=["contract"])
            builder.store(builder.fadd(builder.load(sums), term, flags=["contract"]), sums)
        target = builder.bitcast(builder.gep(out, [at]), vector.as_pointer())
        builder.store(builder.load(sums), target, align=size)

    return types.void(types.StarArgTuple.from_types(argument_types)), generate


@compiled()
def sparse_products(
    values: Array,
    indices: Array,
    starts: Array,
    other_values: Array,
    other_indices: Array,
    other_starts: Array,
    width: int,
    out: Array,
) -> None:
    """Dot products of two sets of CSR rows. The rows of `out` are padded to whole strips.

    A strip of the other rows is spread into a small dense table, with a line for each column that it uses.
    """
    lanes = STRIP_BYTES // values.itemsize
    count = len(other_starts) - 1
    most = 0
    for first in range(0, count, lanes):
        most = max(most, other_starts[min(first + lanes, count)] - other_starts[first])
    storage = np.empty((min(most, width) + 2) * lanes, values.dtype)
    table = storage[(-np.int64(storage.ctypes.data) % 64) // values.itemsize :]  # on a cache line
    slots = np.zeros(width, np.int32)
    for first in range(0, count, lanes):
        last = min(first + lanes, count)
        table[:lanes] = 0
        used = 1
        for j in range(first, last):
            for k in range(other_starts[j], other_starts[j + 1]):
                if slots[other_indices[k]] == 0:
                    slots[other_indices[k]] = used
                    table[used * lanes : (used + 1) * lanes] = 0
                    used += 1
                table[slots[other_indices[k]] * lanes + j - first] = other_values[k]
        for i in range(len(starts) - 1):
            _combine_rows(values, indices, starts[i], starts[i + 1], slots, table, out, i * out.shape[1] + first)
        for k in range(other_starts[first], other_starts[last]):
            slots[other_indices[k]] = 0


@compiled()
def compress_rows(matrix: Array, values: Array, indices: Array, starts: Array) -> None:
    """Dense rows to CSR, without a branch on each value. The outputs have one spare entry."""
    used = 0
    starts[0] = 0
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            values[used] = matrix[i, j]
            indices[used] = j
            used += matrix[i, j] != 0
        starts[i + 1] = used
