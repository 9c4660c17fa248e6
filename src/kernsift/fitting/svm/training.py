"""Training the exact SVM: training rows and settings in, a machine out."""

from dataclasses import replace

import numpy as np

from kernsift.compute.arrays import Array, size_in_bytes
from kernsift.compute.devices import choose_backend
from kernsift.compute.progress import meter
from kernsift.fitting.svm.kernels import FunctionKernel, PrecomputedKernel, TrainingKernel, VectorKernel
from kernsift.fitting.svm.machine import Machine, Solutions
from kernsift.fitting.svm.pairs import train_pairs
from kernsift.fitting.svm.settings import SvmSettings
from kernsift.fitting.svm.vectors import Vectors
from kernsift.fitting.training import Training
from kernsift.model.expansion import Expansion
from kernsift.solvers.convergence import warn_unconverged
from kernsift.solvers.smo.kernels import Kernel
from kernsift.solvers.smo.solver import solve


def fit_expansion(data: Training, settings: SvmSettings) -> Expansion:
    """Train the exact SVM on all the rows. Several classes get an output for each pair."""
    kernel = make_kernel(data, settings).holding_all()
    machine = train_exact(kernel, data, settings, data.usable())
    check_convergence(machine, settings)
    return machine.expansion(kernel, machine.part(kernel, settings.tol))


def make_kernel(data: Training, settings: SvmSettings, seen: Array | None = None) -> TrainingKernel:
    """The kernel matrix of all the rows. If `seen` is given, an embedding is fitted on those rows only."""
    if callable(settings.kernel):
        return FunctionKernel(data, settings.kernel, settings.budget)
    if settings.kernel == "precomputed":
        return PrecomputedKernel(data, settings.budget)
    vectors = Vectors.fit(data, settings.embedding, settings.budget, seen)
    return replace(vector_kernel(vectors, settings), limits_support=True)


def vector_kernel(vectors: Vectors, settings: SvmSettings, max_rows: float = np.inf) -> VectorKernel:
    """The kernel of these vectors, for problems of at most `max_rows` rows."""
    form = settings.form(vectors.gamma(settings.gamma) if settings.has_gamma else 1.0)
    multiplications = size_in_bytes(vectors.sample) / vectors.sample.shape[0] / 8 + 20
    backend = choose_backend(settings.device, min(len(vectors.data) / 2, max_rows) ** 2 * multiplications)
    bound = settings.parameters.get("C", 1.0) * float(settings.weights(vectors.data).max())
    return VectorKernel.choose(vectors, form, backend, settings.budget, settings.tol, bound)


def train_exact(
    kernel: Kernel, data: Training, settings: SvmSettings, rows: Array, start: Array | None = None
) -> Machine:
    """Train on some of the rows, whose weights are not zero.

    `start` is a feasible `Machine.coef` to begin from, with a row for every row of the data.
    """
    weights = settings.weights(data)
    if data.classes is not None and len(data.classes) > 2:
        return train_pairs(kernel, settings, rows, data.targets, len(data.classes), weights, start)
    targets = data.targets[rows] if data.classes is None else np.where(data.targets[rows] == 1, 1.0, -1.0)
    dual = settings.dual(rows, targets, weights[rows])
    if start is not None:
        dual = dual.starting_from(start[dual.rows, 0])
    with meter("solving") as report:
        solution = solve(kernel, dual, settings.tol, settings.max_iter, report)
    return Machine.collect([Solutions.of_one(solution, 0)], None if data.classes is None else data.targets)


def check_convergence(machine: Machine, settings: SvmSettings) -> bool:
    """Whether the machine is optimal, allowing for rounding. If it is not, warn."""
    if machine.violation <= 2 * settings.tol:
        return True
    limited = settings.max_iter is not None and machine.steps.max() >= settings.max_iter
    solver = (
        f"the SVM, limited by max_iter={settings.max_iter}," if limited else "the SVM, whose features may need scaling,"
    )
    warn_unconverged(solver, machine.violation, settings.tol)
    return False
