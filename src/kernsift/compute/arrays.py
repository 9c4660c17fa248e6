"""Names for the array types that are passed around, and the ways to cut and join them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # a two-dimensional array, or a SciPy CSR array

MEGABYTE = 1 << 20


def spans(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def stack(parts: Sequence[Matrix]) -> Matrix:
    """Join batches of rows."""
    if len(parts) == 1:
        return parts[0]
    if any(sparse.issparse(part) for part in parts):
        return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    return np.concatenate(parts)


def dense(matrix: Matrix) -> Array:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def with_width(matrix: Matrix, width: int) -> Matrix:
    """The same rows, cut or padded with zeros to `width` columns."""
    if matrix.shape[1] >= width:
        return matrix if matrix.shape[1] == width else matrix[:, :width]
    if sparse.issparse(matrix):
        return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], width))
    return np.pad(matrix, ((0, 0), (0, width - matrix.shape[1])))


def size_in_bytes(matrix: Matrix) -> int:
    if sparse.issparse(matrix):
        return matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes
    return matrix.nbytes
