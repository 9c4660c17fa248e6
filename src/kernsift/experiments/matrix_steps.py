"""The experiment kind `matrix_steps`: the thesis's figure 1."""

import timeit
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.jit import compiled
from kernsift.config import MatrixSteps
from kernsift.experiments.dispatch import Context
from kernsift.experiments.tables import Collected, Tables, save_job

NAIVE_UP_TO = 2048  # past this side it takes minutes


@compiled()
def naive_product(left: Array, right: Array) -> Array:
    out = np.empty((left.shape[0], right.shape[1]), left.dtype)
    for i in range(left.shape[0]):
        for j in range(right.shape[1]):
            total = left.dtype.type(0)
            for k in range(left.shape[1]):
                total += left[i, k] * right[k, j]
            out[i, j] = total
    return out


def time_steps(context: Context, experiment: MatrixSteps) -> None:
    from scipy.linalg import cho_factor, cho_solve

    from kernsift.compute.cpu import CPU
    from kernsift.compute.devices import choose_backend

    opencl, rows = choose_backend("opencl", 0), []
    for size in experiment.sizes:
        matrix = np.random.default_rng(0).normal(size=(size, size)).astype(np.float32)
        positive = CPU.product(matrix, matrix) + np.eye(size)
        steps: dict[tuple[str, str], Any] = {
            ("naive product, one core", "cpu"): partial(naive_product, matrix, matrix),
            ("OpenCL product, with transfers", opencl.name): partial(opencl.product, matrix, matrix),
            ("BLAS product", "cpu"): partial(CPU.product, matrix, matrix),
            ("Cholesky solve, float64", "cpu"): lambda a=positive: cho_solve(cho_factor(a), a[0]),
        }
        for (method, device), run in list(steps.items())[size > NAIVE_UP_TO :]:
            rows.append(
                {
                    "method": method,
                    "size": size,
                    "seconds": min(timeit.repeat(run, number=1, repeat=3)),
                    "device": device,
                }
            )
    save_job(context.output, {"summary": rows})


def collect_matrix_steps(experiment: MatrixSteps, jobs: Tables, folders: list[Path]) -> Collected:
    table = jobs["summary"]
    largest = table[
        table["size"] == max(size for size in experiment.sizes if size <= max(NAIVE_UP_TO, min(experiment.sizes)))
    ]
    times = "; ".join(f"{row.method} ({row.device}) {row.seconds:.3g} s" for row in largest.itertuples())
    return Collected({"summary": table}, f"At size {largest['size'].iloc[0]:,}: {times}.")
