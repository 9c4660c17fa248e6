"""Selectivity paths of the Relevance Object Machine, with a duality gap at every point."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kernsift.compute.arrays import Array, dense
from kernsift.compute.backend import Backend
from kernsift.compute.devices import choose_backend
from kernsift.solvers.columns import Design
from kernsift.solvers.convergence import warn_unconverged
from kernsift.solvers.losses import Loss
from kernsift.solvers.newton import NewtonSolver
from kernsift.solvers.penalty import Penalty


class Path(NamedTuple):
    """One row for each point, in the order asked for. `gap` is (primal - dual) / primal."""

    coef: Array
    intercept: Array
    gap: Array
    objective: Array


def hinge_path(
    X: ArrayLike,
    y: ArrayLike,
    mu: ArrayLike,
    beta: ArrayLike,
    C: ArrayLike = 1.0,
    tol: float = 1e-6,
    *,
    nu: ArrayLike = 0.0,
    groups: ArrayLike | None = None,
    device: str = "auto",
) -> Path:
    """For each (mu, beta, nu), minimise over the weights a and the intercept b

        sum_i (beta a_i^2 + mu |a_i|) + nu sum_k ||a[groups == k]||_2 + sum_j C_j max(0, 1 - y_j (a.x_j + b))

    X is used as given, y is -1 or +1, and C is a number or one for each row.
    """
    matrix, signs, weights = _checked(X, y, C, "C")
    if not np.isin(signs, (-1, 1)).all():
        raise ValueError("y must hold only -1 and +1")
    return _path(matrix, Loss.hinge(signs, weights), mu, beta, nu, groups, tol, device)


def squares_path(
    X: ArrayLike,
    y: ArrayLike,
    mu: ArrayLike,
    beta: ArrayLike,
    tol: float = 1e-6,
    *,
    sample_weight: ArrayLike = 1.0,
    nu: ArrayLike = 0.0,
    groups: ArrayLike | None = None,
    device: str = "auto",
) -> Path:
    """As `hinge_path`, with the loss sum_j sample_weight_j (y_j - a.x_j - b)^2."""
    matrix, targets, weights = _checked(X, y, sample_weight, "sample_weight")
    return _path(matrix, Loss.squares(targets, weights), mu, beta, nu, groups, tol, device)


def emptying_factor(design: Design, loss: Loss, shape: Penalty, backend: Backend) -> float:
    """The least factor on the shape's mu and nu that empties the model: mu_max, for the shape mu = 1."""
    solver = NewtonSolver(design, loss, backend)
    upper = shape.dual_norm(solver.correlations, design.groups)
    if loss.curvature or not solver.constant or not upper:
        return upper
    # With a hinge and classes of unequal weight that is only a bound. The true value is the most loss that a
    # unit of penalty can save, and Dinkelbach's iteration climbs to it from any model that is not empty.
    factor, found = upper / 2, False
    for _ in range(40):
        point = solver.solve(Penalty(factor * shape.mu, 0.0, factor * shape.nu), 1e-8)
        saving = solver.empty_objective - point.objective
        if saving > 1e-8 * point.objective:
            factor, found = factor + saving / shape.norm(point.coef, design.groups), True
        elif found or factor < 1e-6 * upper:
            break
        else:
            factor /= 4
    return factor


def leave_one_out(X: Array, residuals: Array, coef: Array, beta: float, weights: Array) -> float:
    """The thesis's mean squared leave-one-out error, without refitting.

    It holds the signs of the weights fixed, and those have seen every row, so it is optimistic.
    """
    share = weights / weights.sum()
    active = X[:, coef != 0]
    vectors, values, _ = np.linalg.svd((active - share @ active) * np.sqrt(weights)[:, None], full_matrices=False)
    ranked = values > 1e-13 * values.max(initial=0)
    leverage = vectors[:, ranked] ** 2 @ (1 / (1 + beta / values[ranked] ** 2)) + share
    return float(share @ (residuals / np.maximum(1 - leverage, 1e-12)) ** 2)


def _checked(X: ArrayLike, y: ArrayLike, weights: ArrayLike, name: str) -> tuple[Array, Array, Array]:
    """Arrays of float64, without the rows of weight zero."""
    matrix, targets, costs = (np.asarray(dense(a), np.float64) for a in (X, y, weights))
    if matrix.ndim != 2 or targets.shape != matrix.shape[:1] or costs.shape not in ((), targets.shape):
        shapes = f"{matrix.shape}, {targets.shape} and {costs.shape}"
        raise ValueError(f"X must be a matrix, with one y and one {name} (or the same) for each row; got {shapes}")
    costs = np.broadcast_to(costs, targets.shape)
    if not np.isfinite(targets).all():
        raise ValueError("y holds NaN or infinity")
    if not (np.isfinite(costs).all() and (costs >= 0).all() and costs.any()):
        raise ValueError(f"{name} must be finite and not negative, and positive for some row")
    if not costs.all():
        matrix, targets, costs = matrix[costs > 0], targets[costs > 0], costs[costs > 0]
    return matrix if matrix.flags.f_contiguous else np.ascontiguousarray(matrix), targets, costs.copy()


def _path(
    X: Array,
    loss: Loss,
    mu: ArrayLike,
    beta: ArrayLike,
    nu: ArrayLike,
    groups: ArrayLike | None,
    tol: float,
    device: str,
) -> Path:
    settings = [np.atleast_1d(np.asarray(values, float)) for values in (mu, beta, nu)]
    if any(a.ndim > 1 for a in settings) or len({len(a) for a in settings} - {1}) > 1:
        raise ValueError("mu, beta and nu must be numbers, or lists of one length")
    table = np.column_stack(np.broadcast_arrays(*settings))
    if not (np.isfinite(table).all() and (table >= 0).all() and table.any(axis=1).all()):
        raise ValueError("mu, beta and nu must be finite and not negative, and one must be positive at each point")
    if not tol > 0:
        raise ValueError(f"tol must be positive, not {tol!r}")
    numbered = None
    if table[:, 2].any():
        if groups is None or np.shape(groups) != X.shape[1:]:
            raise ValueError("nu needs groups: one label for each column of X")
        numbered = np.unique(groups, return_inverse=True)[1]
    solver = NewtonSolver(Design(X, numbered), loss, choose_backend(device, X.size * len(X), exact=True))
    path = Path(np.zeros((len(table), X.shape[1])), *np.zeros((3, len(table))))
    for point in np.argsort(-table[:, 0] - table[:, 2], kind="stable"):
        solution = solver.solve(Penalty(*table[point]), tol)
        path.coef[point], path.intercept[point], path.objective[point], path.gap[point] = solution
    if path.gap.max(initial=0) > tol:
        warn_unconverged(f"point {path.gap.argmax()} of the path", path.gap.max(), tol)
    return path
