"""The compiled parser of libsvm text. It checks every token, and rounds numbers as Python's float does."""

from enum import IntEnum
from fractions import Fraction
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from kernsift.compute.arrays import Array
from kernsift.compute.jit import compiled, intrinsic

PADDING = 16  # line ends that must follow the text, so that looking ahead needs no check
NO_GROUP = np.iinfo(np.int64).min


class Fault(IntEnum):
    NONE = 0
    LABEL = 1
    PAIR = 2
    VALUE = 3
    REPEAT = 4


def _powers_of_ten() -> Array:
    """10^k for |k| <= 350 as (high, low, scale): (high + low) * scale * scale, with high near 1."""
    table = []
    for exponent in range(-350, 351):
        half = round(exponent * 1.660964)
        exact = Fraction(10) ** exponent / Fraction(4) ** half
        table.append((float(exact), float(exact - Fraction(float(exact))), 2.0**half))
    return np.array(table)


POWERS = _powers_of_ten()
EXACT_POWERS = np.array([float(10**k) for k in range(23)])
WHOLE_POWERS = 10 ** np.arange(9, dtype=np.uint64)
BYTES = np.uint64(0x0101010101010101)
ONE, TEN, ZERO_CODE = np.uint64(1), np.uint64(10), np.uint64(ord("0"))
NEWLINE, RETURN, TAB, SPACE, HASH, COLON, POINT, PLUS, MINUS, QUESTION = b"\n\r\t #:.+-?"
_pread: Any = types.ExternalFunction("pread", types.intp(types.intc, types.uintp, types.intp, types.int64))


@intrinsic
def _fused(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c with one rounding."""
    return types.float64(a, b, c), lambda context, builder, signature, arguments: builder.fma(*arguments)


@intrinsic
def _trailing_zeros(context: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, _, arguments: builder.cttz(*arguments, cgutils.false_bit)


@intrinsic
def _eight_bytes(context: Any, text: Any, at: Any) -> Any:
    """text[at : at + 8] as one little-endian number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])
        return builder.load(builder.bitcast(start, context.get_value_type(types.uint64).as_pointer()), align=1)

    return types.uint64(text, at), generate


@compiled(inline=True)
def _fraction(text: Array, at: np.uint64, value: np.uint64) -> tuple[np.uint64, np.uint64]:
    """As `_digits`, but up to eight at a time and with no branch on how many: fractions are long and uneven."""
    while True:
        digits = _eight_bytes(text, at) ^ (BYTES * ZERO_CODE)
        others = ((digits + BYTES * np.uint64(0x76)) | digits) & (BYTES * np.uint64(0x80))
        count = _trailing_zeros(others) >> np.uint64(3)
        shift = np.uint64(32) - np.uint64(4) * count
        digits = (digits << shift) << shift
        digits = ((digits * np.uint64(10 * 2**8 + 1)) >> np.uint64(8)) & np.uint64(0x00FF00FF00FF00FF)
        digits = ((digits * np.uint64(100 * 2**16 + 1)) >> np.uint64(16)) & np.uint64(0x0000FFFF0000FFFF)
        value = value * WHOLE_POWERS[count] + ((digits * np.uint64(10_000 * 2**32 + 1)) >> np.uint64(32))
        at += count
        if np.uint64(text[at]) - ZERO_CODE >= TEN:
            return value, at


@compiled(inline=True)
def _ends_token(code: int) -> bool:
    return (code == SPACE) | (code == NEWLINE) | (code == TAB) | (code == RETURN) | (code == HASH)


@compiled(inline=True)
def _digits(text: Array, at: np.uint64, value: np.uint64) -> tuple[np.uint64, np.uint64]:
    while True:
        digit = np.uint64(text[at]) - ZERO_CODE
        if digit >= TEN:
            return value, at
        value = value * TEN + digit
        at += ONE


@compiled()
def _long_number(text: Array, start: np.uint64, stop: np.uint64, exponent: int) -> float:
    """The digits in start..stop times 10^exponent, in twice the working precision."""
    mantissa, used, tail, place = np.uint64(0), 0, 0.0, 1.0  # the first 19 digits, and the others as a fraction
    for at in range(start, stop):
        if text[at] != POINT:
            if used < 19:
                mantissa = mantissa * TEN + (np.uint64(text[at]) - ZERO_CODE)
                used += mantissa != 0
            else:
                exponent, place = exponent + 1, place / 10
                tail += place * (np.uint64(text[at]) - ZERO_CODE)
    if mantissa == 0 or exponent < -350:
        return 0.0
    if exponent > 350:
        return np.inf
    high = np.float64(mantissa)
    low = np.float64(np.int64(mantissa - np.uint64(high))) + tail
    power, rest, scale = POWERS[exponent + 350, 0], POWERS[exponent + 350, 1], POWERS[exponent + 350, 2]
    product = high * power
    return (product + (_fused(high, power, -product) + (high * rest + low * power))) * scale * scale


@compiled(inline=True)
def _number(text: Array, at: np.uint64) -> tuple[float, np.uint64]:
    """The number that starts here and where it ends; NaN if it is not one whole, finite token."""
    sign = 1.0 - 2.0 * (text[at] == MINUS)
    start = at + np.uint64((text[at] == MINUS) | (text[at] == PLUS))
    mantissa, at = _digits(text, start, np.uint64(0))
    count, exponent = int(np.int64(at - start)), 0
    if text[at] == POINT:
        mantissa, stop = _fraction(text, at + ONE, mantissa)
        exponent = 1 - int(np.int64(stop - at))
        count, at = count - exponent, stop
    stop = at
    if text[at] | 32 == 101:  # e or E
        negative = text[at + ONE] == MINUS
        first = at + ONE + np.uint64(negative | (text[at + ONE] == PLUS))
        power, at = _digits(text, first, np.uint64(0))
        exponent += int(np.int64(power)) * (-1 if negative else 1)
        if at == first or at - first > 9:
            count = 0
    if count <= 15 and -22 <= exponent <= 0:  # both are exact, so one division rounds correctly
        value = np.float64(np.int64(mantissa)) / EXACT_POWERS[np.uint64(-exponent)]
    else:
        value = _long_number(text, start, stop, exponent)
    return (sign * value if count and value < np.inf and _ends_token(text[at]) else np.nan), at


@compiled()
def _unusual_value(text: Array, at: np.uint64, index: np.uint64) -> tuple[float, np.uint64]:
    """As `_number`, for what else LIBSVM takes: blanks after the colon, and a test kernel's 0:?, which is read as 0."""
    if index == 0 and text[at] == QUESTION and _ends_token(text[at + ONE]):
        return 0.0, at + ONE
    while text[at] == SPACE or text[at] == TAB:
        at += ONE
    return _number(text, at)


@compiled()
def _sort(indices: Array, values: Array) -> int:
    """Shell sort by index. Returns an index that is there twice, or -1."""
    gap = len(indices)
    while gap > 1:
        gap = 1 if gap < 5 else (5 * gap - 1) // 11
        for i in range(gap, len(indices)):
            index, value, j = indices[i], values[i], i
            while j >= gap and indices[j - gap] > index:
                indices[j], values[j] = indices[j - gap], values[j - gap]
                j -= gap
            indices[j], values[j] = index, value
    for i in range(1, len(indices)):
        if indices[i] == indices[i - 1]:
            return indices[i]
    return -1


@compiled()
def parse(
    text: Array, offsets: Array, labels: Array, groups: Array, starts: Array, indices: Array, values: Array
) -> tuple[int, int, Any, int]:
    """Fill the outputs, which must have room for any text of this length. A missing label is NaN.

    Returns (rows, fault, where the faulty token or row starts, the repeated index).
    """
    at, end = np.uint64(0), np.uint64(len(text) - PADDING)
    rows, used = 0, np.uint64(0)
    starts[0] = 0
    while at < end:
        if text[at] == HASH:
            while text[at] != NEWLINE and text[at] != RETURN:
                at += ONE
        elif _ends_token(text[at]):
            at += ONE
        elif text[at] == 0xEF and text[at + ONE] == 0xBB and text[at + ONE + ONE] == 0xBF:
            at += np.uint64(3)  # a byte-order mark; joined files have one for each part
        else:
            offsets[rows], groups[rows] = at, NO_GROUP
            labels[rows], after = _number(text, at)
            if not np.isnan(labels[rows]):
                at = after
            elif text[after] != COLON:
                return rows, Fault.LABEL.value, np.int64(at), 0
            previous, ordered = -1, True
            while True:
                while text[at] == SPACE or text[at] == TAB:
                    at += ONE
                index, after = _digits(text, at, np.uint64(0))
                if text[after] == COLON and np.uint64(after - at - ONE) < 18:
                    value, stop = _number(text, after + ONE)
                    if np.isnan(value):
                        value, stop = _unusual_value(text, after + ONE, index)
                        if np.isnan(value):
                            return rows, Fault.VALUE.value, np.int64(at), 0
                    after = stop
                    indices[used], values[used] = index, value
                    ordered &= int(np.int64(index)) > previous
                    previous, used = int(np.int64(index)), used + ONE
                elif _ends_token(text[at]):
                    break
                elif text[at] == 113 and text[at + 1] == 105 and text[at + 2] == 100 and text[at + 3] == COLON:  # qid:
                    group, after = _digits(text, at + np.uint64(4), np.uint64(0))
                    if not (4 < after - at < 23 and _ends_token(text[after])):
                        return rows, Fault.PAIR.value, np.int64(at), 0
                    groups[rows] = group
                else:
                    return rows, Fault.PAIR.value, np.int64(at), 0
                at = after
            starts[rows + 1] = used
            if not ordered:
                repeated = _sort(indices[starts[rows] : starts[rows + 1]], values[starts[rows] : starts[rows + 1]])
                if repeated >= 0:
                    return rows, Fault.REPEAT.value, offsets[rows], repeated
            rows += 1
    return rows, Fault.NONE.value, 0, 0


@compiled()
def gather(descriptor: int, starts: Array, stops: Array, text: Array) -> bool:
    """Read byte ranges of a file into `text`, each followed by a line end. False if the file falls short."""
    used = 0
    for k in range(len(starts)):
        at = starts[k]
        while at < stops[k]:
            count = _pread(np.int32(descriptor), np.uintp(text.ctypes.data) + np.uintp(used), stops[k] - at, at)
            if count <= 0:
                return False
            at, used = at + count, used + count
        text[used] = NEWLINE
        used += 1
    return True
