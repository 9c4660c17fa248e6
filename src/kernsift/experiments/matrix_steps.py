"""The stage that times matrix steps, for the thesis's figure 1."""

import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from kernsift.compute.arrays import Array
from kernsift.compute.cpu import CPU
from kernsift.compute.devices import choose_backend
from kernsift.compute.jit import compiled
from kernsift.experiments.dispatch import Context
from kernsift.experiments.job_tables import save_tables

NAIVE_UP_TO = 2048  # past this side it takes minutes
REPEATS = 3  # the first compiles


@compiled()
def naive_product(left: Array, right: Array) -> Array:
    """Return the matrix product by the textbook's three loops."""
    out = np.empty((left.shape[0], right.shape[1]), left.dtype)
    for i in range(left.shape[0]):
        for j in range(right.shape[1]):
            total = left.dtype.type(0)
            for k in range(left.shape[1]):
                total += left[i, k] * right[k, j]
            out[i, j] = total
    return out


def run(context: Context) -> None:
    """Time each step at each size."""
    opencl = choose_backend("opencl", 0)
    rows = []
    for size in context.settings["sizes"]:
        matrix = np.random.default_rng(0).normal(size=(size, size)).astype(np.float32)
        positive_definite = CPU.product(matrix, matrix) + np.eye(size)
        steps: list[tuple[str, str, Callable[[], Array]]] = [
            ("OpenCL product, with transfers", opencl.name, partial(opencl.product, matrix, matrix)),
            ("BLAS product", "cpu", partial(CPU.product, matrix, matrix)),
            ("Cholesky solve, float64", "cpu", partial(_cholesky_solve, positive_definite)),
        ]
        if size <= NAIVE_UP_TO:
            steps.insert(0, ("naive product, one core", "cpu", partial(naive_product, matrix, matrix)))
        for method, device, step in steps:
            seconds = min(timeit.repeat(step, number=1, repeat=REPEATS))
            rows.append({"method": method, "size": size, "seconds": seconds, "device": device})
    save_tables(context.folder, {"times": rows})


def _cholesky_solve(matrix: Array) -> Array:
    return cho_solve(cho_factor(matrix), matrix[0])
