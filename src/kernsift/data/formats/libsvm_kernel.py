"""LIBSVM's precomputed kernels. Each row starts with 0:serial, and index k holds its kernel with object k."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array, dense, with_width
from kernsift.data.files import DataError
from kernsift.data.formats.libsvm import LibsvmSource, open_libsvm
from kernsift.data.formats.matrices import StackSource, trained_columns

PROBE_ROWS = 50


def is_kernel(source: LibsvmSource) -> bool:
    """Whether index 0 holds the rows' serial numbers, and not a feature of a file that counts from 0."""
    if source.base != 0 or not 2 < len(source) < source.width:
        return False
    rows = source.rows(slice(0, PROBE_ROWS))
    serials = _serials(rows, source.width)
    if serials is None:
        return False
    kernel = dense(rows[:, serials])
    return source.width == len(source) + 1 or np.allclose(kernel, kernel.T, rtol=1e-4)


def open_source(paths: Sequence[Path], options: dict[str, Any], like: Any) -> StackSource:
    """Open a training kernel, or new rows for the model whose inputs are `like`."""
    source = open_libsvm(paths[0], zero_based=True, in_memory=True)
    rows, labels = source.read()
    layout = like.layout if like else {}
    if like is None:
        serials = _serials(rows, source.width)
    else:
        serials = np.array(layout.get("serials") or range(1, layout.get("size", like.shape[0]) + 1))
    if serials is None:
        raise DataError(f"{paths[0]}: each row of a precomputed kernel must start with 0: and its own serial number")
    stack = dense(with_width(rows, max(source.width, serials.max() + 1))[:, serials])[:, :, None]
    described = {"functions": ["kernel"], "size": len(stack), "objects": None, "serials": serials.tolist()}
    return StackSource(trained_columns(stack, layout), labels, {"format": "matrices", **described}, None)


def _serials(rows: Any, width: int) -> Array | None:
    numbers = dense(rows[:, [0]])[:, 0]
    valid = (numbers % 1 == 0) & (numbers >= 1) & (numbers < width)
    return numbers.astype(np.intp) if valid.all() and len(np.unique(numbers)) == len(numbers) else None
