import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn import exceptions

from kernsift.compute.cpu import CPU
from kernsift.objectives.hinge import Hinge
from kernsift.objectives.penalty import Penalty
from kernsift.solvers import ConvergenceWarning, hinge_path, squares_path
from kernsift.solvers.newton.design import Design
from kernsift.solvers.newton.solver import NewtonSolver

SPOILERS = {
    "plain": lambda X, random: X,
    "duplicated": lambda X, random: np.hstack([X, X[:, :20], -X[:, :5]]),
    "constant": lambda X, random: np.hstack([X, np.full((len(X), 2), 3.3), np.zeros((len(X), 1))]),
    "uncentred": lambda X, random: X + 1e3 * random.normal(size=X.shape[1]),
    "badly scaled": lambda X, random: X * 10 ** random.uniform(-3, 3, X.shape[1]),
}


def problem(seed, rows=40, spoiler="plain"):
    random = np.random.default_rng(seed)
    inputs = random.normal(size=(rows, 2))
    distances = cdist(inputs, inputs)
    X = np.hstack([np.exp(-(distances**2)), -distances, np.exp(-0.1 * distances**2)])
    X = SPOILERS[spoiler]((X - X.mean(axis=0)) / X.std(axis=0), random)
    values = np.sin(2 * inputs[:, 0]) + 0.3 * random.normal(size=rows)
    return X, values, np.where(values > np.quantile(values, 0.65), 1.0, -1.0), random.uniform(0.2, 2, rows)


def objective(X, y, weights, a, b, mu, beta, nu, groups, hinge):
    scores = X @ a + b
    loss = cp.pos(1 - cp.multiply(y, scores)) if hinge else cp.square(y - scores)
    grouped = sum(cp.norm2(a[groups == k]) for k in np.unique(groups))
    return beta * cp.sum_squares(a) + mu * cp.norm1(a) + nu * grouped + weights @ loss


@pytest.mark.parametrize("hinge", [True, False])
@pytest.mark.parametrize("spoiler", SPOILERS)
@pytest.mark.parametrize("nu", [0.0, 2.0])
def test_agrees_with_cvxpy(hinge, spoiler, nu):
    X, values, signs, weights = problem(1, spoiler=spoiler)
    groups, mu, beta = np.arange(X.shape[1]) // 40, [0.3, 5.0, 0.0, 1.0], [1e-5, 0.5, 1.0, 0.0]
    if hinge:
        y, path = signs, hinge_path(X, signs, mu, beta, weights, nu=nu, groups=groups)
    else:
        y, path = values, squares_path(X, values, mu, beta, sample_weight=weights, nu=nu, groups=groups)
    assert path.gap.max() <= 1e-6
    for k in range(4):
        best = cp.Problem(
            cp.Minimize(
                objective(
                    X - X.mean(axis=0),
                    y,
                    weights,
                    cp.Variable(X.shape[1]),
                    cp.Variable(),
                    mu[k],
                    beta[k],
                    nu,
                    groups,
                    hinge,
                )
            )
        )
        best.solve(cp.CLARABEL)
        ours = objective(X, y, weights, path.coef[k], path.intercept[k], mu[k], beta[k], nu, groups, hinge).value
        assert ours == pytest.approx(best.value, rel=3e-6)
        assert ours == pytest.approx(path.objective[k], rel=1e-8)
        assert ours * (1 - path.gap[k]) <= best.value * (1 + 1e-7), "the gap must be a true bound"


CASES = {
    "seed": st.integers(0, 10_000),
    "share": st.floats(0.003, 0.9),
    "beta": st.sampled_from([0, 1e-5, 1.0]),
    "spoiler": st.sampled_from(list(SPOILERS)[:3]),
}


@settings(max_examples=40, deadline=None, derandomize=True)
@given(**CASES)
def test_squares_meets_the_optimality_conditions(seed, share, beta, spoiler):
    X, y, _, _ = problem(seed, spoiler=spoiler)
    mu = share * 2 * np.abs((y - y.mean()) @ X).max()
    path = squares_path(X, y, mu, beta, tol=1e-11)
    a = path.coef[0]
    residuals = y - X @ a - path.intercept[0]
    pull = 2 * residuals @ X - 2 * beta * a
    assert abs(residuals.sum()) < 1e-5
    assert np.abs(pull).max() <= mu * (1 + 1e-4)
    np.testing.assert_allclose(pull[a != 0], mu * np.sign(a[a != 0]), rtol=1e-4)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(**CASES)
def test_hinge_has_multipliers_that_prove_it_optimal(seed, share, beta, spoiler):
    """A linear programme looks for multipliers that fit the returned weights, with no help from the solver."""
    X, _, y, C = problem(seed, spoiler=spoiler)
    mu = share * np.abs((y * C) @ (X - X.mean(axis=0))).max() / 2
    path = hinge_path(X, y, mu, beta, C, tol=1e-9)
    a, signed = path.coef[0], X.T * y
    margins = y * (X @ a + path.intercept[0])
    bounds = np.column_stack([C * (margins < 1 - 1e-4), C * (margins < 1 + 1e-4)])
    low, high = (2 * beta * a + mu * np.where(a == 0, side, np.sign(a)) + side * 1e-3 * mu for side in (-1, 1))
    assert linprog(0 * y, np.vstack([signed, -signed]), np.append(high, -low), y[None], [0], bounds).success


@pytest.mark.parametrize("solve", [hinge_path, squares_path])
def test_warm_and_cold_starts_reach_the_same_objective(solve):
    X, _, y, _ = problem(2, rows=300)
    mu = np.geomspace(100, 0.05, 12)
    warm = solve(X, y, mu, 0.01)
    for k in (5, 11):
        assert solve(np.asfortranarray(X), y, mu[k], 0.01).objective[0] == pytest.approx(warm.objective[k], rel=2e-6)


def test_mu_max_with_unequal_classes_is_the_linear_programmes():
    X, _, y, C = problem(3)
    rows, signed, ones = len(y), X.T * y, np.ones((X.shape[1], 1))
    bounds = [(c * (sign > 0), c) for c, sign in zip(C, y, strict=True)] + [(0, None)]
    least = linprog(
        np.eye(rows + 1)[-1],
        np.block([[signed, -ones], [-signed, -ones]]),
        np.zeros(2 * len(ones)),
        [[*y, 0]],
        [0],
        bounds,
    ).fun
    solver = NewtonSolver(Design(X), Hinge((y > 0).astype(int), C), CPU)
    assert solver.emptying_factor(Penalty(1, 0)) == pytest.approx(least, rel=1e-5)
    assert np.count_nonzero(hinge_path(X, y, [least * 1.001, least * 0.99], 0.1, C).coef, axis=1).astype(
        bool
    ).tolist() == [False, True]


def test_the_group_term_drops_whole_functions():
    X, y, _, _ = problem(4)
    groups = np.arange(120) // 40
    top = max(np.linalg.norm(2 * (y - y.mean()) @ X[:, groups == k]) for k in range(3))
    coef = squares_path(X, y, 0, 0.1, nu=[1.001 * top, 0.99 * top], groups=groups).coef
    assert np.count_nonzero(coef, axis=1).tolist() == [0, 40]


def test_one_class_zero_weights_and_no_columns():
    X, values, y, C = problem(6)
    assert hinge_path(X, np.ones(40), 1, 1).intercept.tolist() == [1]
    assert squares_path(X[:, :0], values, 1, 1).intercept[0] == pytest.approx(values.mean())
    assert hinge_path(X, y, 1, 1, C * (np.arange(40) >= 9)).objective == pytest.approx(
        hinge_path(X[9:], y[9:], 1, 1, C[9:]).objective
    )


def test_the_cap_warns_with_the_gap_and_keeps_every_point(monkeypatch):
    monkeypatch.setattr("kernsift.solvers.newton.solver.MAX_ROUNDS", 2)
    X, _, y, _ = problem(7)
    with pytest.warns(ConvergenceWarning, match="gap of") as caught:
        path = hinge_path(X, y, [1, 0.1], 0.01)
    assert isinstance(caught[0].message, exceptions.ConvergenceWarning)
    assert path.coef.shape == (2, 120) and path.gap.max() > 1e-6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.zeros(40)}, "only -1 and"),
        ({"X": np.full((40, 2), np.nan)}, "NaN"),
        ({"mu": [1, 2], "beta": [1, 2, 3]}, "one length"),
        ({"mu": 0, "beta": 0}, "one must be positive"),
        ({"C": -1}, "not negative"),
        ({"nu": 1}, "needs groups"),
    ],
)
def test_bad_input(change, message):
    X, _, y, _ = problem(8)
    with pytest.raises(ValueError, match=message):
        hinge_path(**{"X": X, "y": y, "mu": 1, "beta": 1} | change)
