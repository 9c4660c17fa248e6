"""The solvers for smooth losses, against cvxpy, scikit-learn and brute force."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model import Ridge as ScikitRidge

from kernsift.compute.cpu import CPU
from kernsift.objectives.logistic import Logistic
from kernsift.objectives.penalty import Penalty
from kernsift.objectives.softmax import Softmax, log_loss
from kernsift.objectives.squared_hinge import SquaredHinge
from kernsift.objectives.squares import Squares
from kernsift.solvers.forward_selection import forward_selection
from kernsift.solvers.newton.design import Design, WorkingSet
from kernsift.solvers.newton.grams import ColumnGrams
from kernsift.solvers.newton.ridge import Ridge, solve_ridge
from kernsift.solvers.newton.solver import NewtonSolver


def problem(n_classes, rows=30, noise=0.4):
    """Nearly collinear comparisons by three functions, class numbers, and row weights."""
    rng = np.random.default_rng(n_classes)
    inputs = rng.normal(size=(rows, 2))
    distances = cdist(inputs, inputs)
    X = np.hstack([np.exp(-(distances**2)), -distances, np.exp(-0.1 * distances**2)])
    values = np.sin(2 * inputs[:, 0]) + noise * rng.normal(size=rows)
    classes = np.searchsorted(np.quantile(values, [0.6, 0.8][: n_classes - 1]), values)
    return (X - X.mean(axis=0)) / X.std(axis=0), classes, rng.uniform(0.2, 2, rows)


def row_losses(loss, scores):
    if isinstance(loss, Softmax):
        return cp.log_sum_exp(scores, axis=1) - cp.sum(cp.multiply(np.eye(3)[loss.targets], scores), axis=1)
    margins = cp.multiply(2.0 * loss.targets - 1, scores[:, 0])
    return cp.logistic(-margins) if isinstance(loss, Logistic) else cp.square(cp.pos(1 - margins))


@pytest.mark.parametrize("nu", [0.0, 0.5])
@pytest.mark.parametrize(("kind", "n_classes"), [(Logistic, 2), (SquaredHinge, 2), (Softmax, 3)])
def test_smooth_losses_agree_with_cvxpy_from_sparse_to_dense(kind, n_classes, nu):
    X, y, weights = problem(n_classes)
    loss = kind(y, weights, 1 if n_classes == 2 else n_classes)
    groups = np.arange(X.shape[1]) // len(X)
    solver = NewtonSolver(Design(X, groups), loss, CPU)
    for mu, beta in [(3.0, 0.0), (0.2, 1e-4), (0.0, 0.5)]:
        penalty = Penalty(mu, beta, nu)
        ours = solver.solve(penalty, 1e-7)
        a, b = cp.Variable(ours.coef.shape), cp.Variable((1, loss.n_outputs))
        grouped = sum(cp.norm(a[groups == k], "fro") for k in range(3))
        fit = weights @ row_losses(loss, X @ a + np.ones((len(X), 1)) @ b)
        best = cp.Problem(cp.Minimize(fit + beta * cp.sum_squares(a) + mu * cp.sum(cp.abs(a)) + nu * grouped))
        best.solve(cp.CLARABEL)
        reached = loss.value(X @ ours.coef + ours.intercept) + penalty.value(ours.coef, groups)
        assert ours.gap <= 1e-7
        assert reached == pytest.approx(best.value, rel=3e-6)
        assert reached == pytest.approx(ours.objective, rel=1e-9)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_separable_classes_converge_from_a_cold_start(n_classes):
    X, y, weights = problem(n_classes, rows=80, noise=0)
    solver = NewtonSolver(Design(X), log_loss(y, weights, n_classes), CPU)
    mu_max = solver.emptying_factor(Penalty(1, 0))
    assert solver.solve(Penalty(1e-5 * mu_max, 0), 1e-6).gap <= 1e-6
    assert solver.solve(Penalty(0.99 * mu_max, 0), 1e-6).coef.any()
    assert not solver.solve(Penalty(1.01 * mu_max, 0), 1e-6).coef.any()


def test_updated_gram_matrices_equal_fresh_ones():
    rng = np.random.default_rng(0)
    working_set = WorkingSet(Design(rng.normal(size=(50, 40))))
    working_set.change(np.zeros(0, bool), np.arange(40), np.zeros((1, 1)))
    grams, is_active, weights = ColumnGrams(CPU), np.arange(41) < 25, rng.random((2, 50))
    for _ in range(20):
        is_active[rng.choice(41, 3)] ^= True
        weights = np.where(rng.random((2, 50)) < 0.1, rng.random((2, 50)), weights)
        columns = working_set.matrix[grams.update(working_set, np.flatnonzero(is_active), weights)]
        wanted = columns * (2 * weights[0] + 3 * weights[1]) @ columns.T
        assert len(columns) == is_active.sum()
        np.testing.assert_allclose(grams.combination(np.array([2.0, 3.0])), np.tril(wanted), atol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_ridge_is_scikit_learns_logistic_regression(n_classes):
    X, y, weights = problem(n_classes)
    loss = log_loss(y, weights, n_classes)
    start = Ridge(np.vstack([np.ones(len(X)), X.T]), loss, 0.1, np.zeros((1 + X.shape[1], loss.n_outputs)))
    ours, gap = solve_ridge(start, 1e-11)
    peer = LogisticRegression(C=1 / (2 * 0.1), solver="newton-cg", tol=1e-10).fit(X, y, weights)
    logits = ours.scores if n_classes > 2 else np.column_stack([np.zeros(len(X)), ours.scores])
    assert gap <= 1e-11 < start.gap()
    np.testing.assert_allclose(softmax(logits, axis=1), peer.predict_proba(X), atol=1e-5)


def test_forward_selection_finds_the_true_columns_and_ignores_rows_without_weight():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 30))
    X[:, 0] = X[:, 1] + X[:, 2] + 0.7 * X[:, 0]  # the best single column, which an exchange must remove
    y = X[:, 1] + X[:, 2] + 0.01 * rng.normal(size=120)
    y[100:] = 1e6
    loss = Squares(y, 1.0 * (np.arange(120) < 100))
    subsets = list(forward_selection(X.T.copy(), np.arange(30), loss, 0.01, [1, 2, 3, 5], 30, rng))
    assert [len(subset.columns) for subset in subsets] == [1, 2, 3, 5]
    assert [sorted(subset.columns) for subset in subsets[:2]] == [[0], [1, 2]]
    columns = X[:, subsets[3].columns]
    peer = ScikitRidge(alpha=0.01).fit(columns[:100], y[:100])
    np.testing.assert_allclose(subsets[3].ridge.scores[:, 0], peer.predict(columns), atol=1e-8)


def test_forward_selection_takes_only_allowed_columns_that_add_something():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 3)) @ rng.normal(size=(3, 12))
    loss = Squares(rng.normal(size=40), np.ones(40))
    *_, last = forward_selection(X.T.copy(), np.arange(4, 12), loss, 0.0, [2, 6], 30, rng)
    assert len(last.columns) == 3 and last.columns.min() >= 4
