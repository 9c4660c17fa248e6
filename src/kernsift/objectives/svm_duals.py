"""The duals of the five support vector machines, in one form.

Each is the quadratic programme

    maximise  linear . c  -  c' K c / 2     subject to  lower <= c <= upper,

in which the sum of c over each group of variables keeps the value that it has at a feasible start. A variable c is
LIBSVM's alpha times its sign, so it is the weight of its row in the model. The problems are those of Chang and Lin,
"LIBSVM: a library for support vector machines" (2011), sections 2 and 4.1.

Every function here takes the rows' numbers in the kernel matrix, their targets, and their weights, which are positive.
"""

from dataclasses import dataclass, replace

import numpy as np

from kernsift.compute.arrays import Array


@dataclass(frozen=True)
class Dual:
    """One quadratic programme. Each array has an entry for each variable.

    Attributes
    ----------
    rows : ndarray of int
        The variable's row in the kernel matrix. A regression has two variables on each row.
    linear, lower, upper : ndarray of float
        The linear term and the box.
    start : ndarray of float
        A feasible point.
    groups : ndarray of int8
        The equality that the variable belongs to: 0, or in the nu forms 0 or 1.
    rescale : bool
        Whether the solution is to be divided by its margin, so that the margin becomes one.
    """

    rows: Array
    linear: Array
    lower: Array
    upper: Array
    start: Array
    groups: Array
    rescale: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    def starting_from(self, coef: Array) -> "Dual":
        """The same problem from a feasible weight for each variable's row, such as a solution for other settings."""
        return replace(self, start=np.clip(coef, self.lower, self.upper))


def c_classification(rows: Array, signs: Array, weights: Array, *, C: float) -> Dual:
    """C-SVC: the hinge loss, at a cost of C for each unit of weight."""
    return _from_zero(rows, signs, signs * C * weights)


def nu_classification(rows: Array, signs: Array, weights: Array, *, nu: float) -> Dual:
    """nu-SVC: at most a share nu of the weight violates the margin, and at least that share supports it."""
    total = nu * weights.sum() / 2
    if total > min(weights[signs > 0].sum(), weights[signs < 0].sum()):
        raise ValueError(f"nu={nu:g} is infeasible: it can be at most twice the smaller class's share of a pair")
    dual = _from_zero(rows, np.zeros(len(rows)), signs * weights)
    return replace(_with_total_by_sign(dual, total), rescale=True)


def epsilon_regression(rows: Array, values: Array, weights: Array, *, C: float, epsilon: float) -> Dual:
    """epsilon-SVR: errors beyond epsilon cost C. One variable of a row raises the function, and one lowers it."""
    signs = np.tile([1.0, -1.0], len(rows))
    return _from_zero(rows.repeat(2), values.repeat(2) - signs * epsilon, signs * C * weights.repeat(2))


def nu_regression(rows: Array, values: Array, weights: Array, *, C: float, nu: float) -> Dual:
    """nu-SVR: epsilon is found, so that about a share nu of the weight lies outside the tube."""
    dual = epsilon_regression(rows, values, weights, C=C, epsilon=0.0)
    return _with_total_by_sign(dual, C * nu * weights.sum() / 2)


def one_class(rows: Array, targets: Array, weights: Array, *, nu: float) -> Dual:
    """The one-class SVM: about a share nu of the weight is left outside a region. The targets are not used."""
    dual = _from_zero(rows, np.zeros(len(rows)), weights)
    return replace(dual, start=_fill(weights, nu * weights.sum()))


def _from_zero(rows: Array, linear: Array, bounds: Array) -> Dual:
    """Variables that lie between zero and their bound, start at zero, and sum to zero."""
    return Dual(
        rows=rows,
        linear=np.asarray(linear, np.float64),
        lower=np.minimum(bounds, 0.0),
        upper=np.maximum(bounds, 0.0),
        start=np.zeros(len(rows)),
        groups=np.zeros(len(rows), np.int8),
    )


def _with_total_by_sign(dual: Dual, total: float) -> Dual:
    """The same box, where the positive variables sum to `total` and the negative ones to minus `total`."""
    start = _fill(dual.upper, total) - _fill(-dual.lower, total)
    return replace(dual, start=start, groups=(dual.lower < 0).astype(np.int8))


def _fill(capacities: Array, total: float) -> Array:
    """Share out `total` by filling the variables in order."""
    before = np.cumsum(capacities) - capacities
    return np.clip(total - before, 0.0, capacities)
