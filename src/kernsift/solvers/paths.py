"""Selectivity paths of the Relevance Object Machine, with a duality gap at every point."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kernsift.compute.arrays import Array, dense
from kernsift.compute.devices import choose_backend
from kernsift.objectives.hinge import Hinge
from kernsift.objectives.loss import Loss
from kernsift.objectives.penalty import Penalty
from kernsift.objectives.squares import Squares
from kernsift.solvers.convergence import warn_unconverged
from kernsift.solvers.newton.design import Design
from kernsift.solvers.newton.solver import NewtonSolver


class Path(NamedTuple):
    """The solutions along a path, in the order in which the points were asked for.

    Attributes
    ----------
    coef : ndarray of shape (n_points, n_columns)
        The weights. Their zeros are exact.
    intercept : ndarray of shape (n_points,)
    gap : ndarray of shape (n_points,)
        (objective - lower bound) / objective, where the bound holds for any weights on all the columns.
    objective : ndarray of shape (n_points,)
    """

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
    """Solve the elastic-net support vector machine for each (mu, beta, nu).

    It minimises, over the weights a and the intercept b,

        sum_i (beta a_i^2 + mu |a_i|) + nu sum_k ||a[groups == k]||_2 + sum_j C_j max(0, 1 - y_j (a.x_j + b))

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        It is used as given, without scaling.
    y : array-like of shape (n_rows,)
        -1 or +1.
    mu, beta : float or array-like of shape (n_points,)
        The weights of the L1 term and of the ridge term.
    C : float or array-like of shape (n_rows,), default=1.0
        The weight of each row's loss.
    tol : float, default=1e-6
        The relative duality gap at which a point is solved.
    nu : float or array-like of shape (n_points,), default=0.0
        The weight of the group term.
    groups : array-like of shape (n_columns,), default=None
        A label for each column, which `nu` needs.
    device : {"auto", "cpu", "opencl"}, default="auto"

    Returns
    -------
    Path

    Warns
    -----
    ConvergenceWarning
        If a point keeps a gap above `tol`. The path still holds every point.

    Examples
    --------
    >>> path = hinge_path([[-2.0], [-1.0], [1.0], [2.0]], [-1, -1, 1, 1], mu=[10, 1], beta=0)
    >>> path.coef.round(3).tolist()
    [[0.0], [1.0]]
    """
    matrix, signs, weights = _checked_rows(X, y, C, "C")
    if not np.isin(signs, (-1, 1)).all():
        raise ValueError("y must hold only -1 and +1")
    loss = Hinge((signs > 0).astype(np.intp), weights)
    return _solve_path(matrix, loss, _penalties(mu, beta, nu), groups, tol, device)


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
    """Solve the elastic net for each (mu, beta, nu).

    The penalty is that of `hinge_path`, and the loss is sum_j sample_weight_j (y_j - a.x_j - b)^2.

    Parameters
    ----------
    X, mu, beta, tol, nu, groups, device
        As for `hinge_path`.
    y : array-like of shape (n_rows,)
        The values to fit.
    sample_weight : float or array-like of shape (n_rows,), default=1.0

    Returns
    -------
    Path

    Examples
    --------
    >>> path = squares_path([[-1.0], [0.0], [1.0]], [-2.0, 0.0, 2.0], mu=[8, 4], beta=0)
    >>> path.coef.round(3).tolist()
    [[0.0], [1.0]]
    """
    matrix, targets, weights = _checked_rows(X, y, sample_weight, "sample_weight")
    return _solve_path(matrix, Squares(targets, weights), _penalties(mu, beta, nu), groups, tol, device)


def _checked_rows(X: ArrayLike, y: ArrayLike, weights: ArrayLike, name: str) -> tuple[Array, Array, Array]:
    """X, y and the weights as arrays of float64, without the rows of weight zero."""
    matrix, targets, costs = (np.asarray(dense(values), np.float64) for values in (X, y, weights))
    if matrix.ndim != 2 or targets.shape != matrix.shape[:1] or costs.shape not in ((), targets.shape):
        shapes = f"{matrix.shape}, {targets.shape} and {costs.shape}"
        raise ValueError(f"X must be a matrix, with one y and one {name} (or the same) for each row; got {shapes}")
    costs = np.broadcast_to(costs, targets.shape)
    if not np.isfinite(targets).all():
        raise ValueError("y holds NaN or infinity")
    if not (np.isfinite(costs).all() and (costs >= 0).all() and costs.any()):
        raise ValueError(f"{name} must be finite and not negative, and positive for some row")
    used = costs > 0
    if not used.all():
        matrix = matrix[used]
    if not matrix.flags.f_contiguous:
        matrix = np.ascontiguousarray(matrix)
    return matrix, targets[used], costs[used]


def _penalties(mu: ArrayLike, beta: ArrayLike, nu: ArrayLike) -> list[Penalty]:
    settings = [np.atleast_1d(np.asarray(values, float)) for values in (mu, beta, nu)]
    lengths = {len(values) for values in settings} - {1}
    if len(lengths) > 1 or any(values.ndim > 1 for values in settings):
        raise ValueError("mu, beta and nu must be numbers, or lists of one length")
    table = np.column_stack(np.broadcast_arrays(*settings))
    if not (np.isfinite(table).all() and (table >= 0).all() and table.any(axis=1).all()):
        raise ValueError("mu, beta and nu must be finite and not negative, and one must be positive at each point")
    return [Penalty(*point) for point in table.tolist()]


def _solve_path(
    X: Array, loss: Loss, penalties: list[Penalty], groups: ArrayLike | None, tol: float, device: str
) -> Path:
    if not tol > 0:
        raise ValueError(f"tol must be positive, not {tol!r}")
    group_numbers = None
    if any(penalty.nu for penalty in penalties):
        if groups is None or np.shape(groups) != X.shape[1:]:
            raise ValueError("nu needs groups: one label for each column of X")
        group_numbers = np.unique(groups, return_inverse=True)[1]
    backend = choose_backend(device, X.size * len(X), exact=True)
    solver = NewtonSolver(Design(X, group_numbers), loss, backend)
    n_points = len(penalties)
    path = Path(np.zeros((n_points, X.shape[1])), np.zeros(n_points), np.zeros(n_points), np.zeros(n_points))
    # From the sparsest point on, each is a good start for the next.
    for point in sorted(range(n_points), key=lambda point: -penalties[point].mu - penalties[point].nu):
        solution = solver.solve(penalties[point], tol)
        path.coef[point] = solution.coef[:, 0]
        path.intercept[point] = solution.intercept[0]
        path.gap[point] = solution.gap
        path.objective[point] = solution.objective
    if path.gap.max(initial=0) > tol:
        warn_unconverged(f"point {path.gap.argmax()} of the path", path.gap.max(), tol)
    return path
