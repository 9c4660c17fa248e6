"""The parts of the SVM solver, each against a direct calculation."""

import cvxpy
import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from kernsift.objectives import svm_duals
from kernsift.solvers.smo import decomposition
from kernsift.solvers.smo.caches import BlockCache, ScanCache
from kernsift.solvers.smo.kernels import StoredKernel
from kernsift.solvers.smo.newton import newton_step
from kernsift.solvers.smo.solver import solve


@pytest.mark.parametrize("memory", [1e9, 1e4], ids=["one block", "many blocks"])
@pytest.mark.parametrize(
    ("problem", "parameters"),
    [
        (svm_duals.c_classification, {"C": 5}),
        (svm_duals.epsilon_regression, {"C": 2, "epsilon": 0.3}),
        (svm_duals.nu_regression, {"C": 2, "nu": 0.4}),
        (svm_duals.one_class, {"nu": 0.3}),
    ],
)
def test_the_solution_is_that_of_a_general_solver(random, problem, parameters, memory):
    X = random.normal(size=(120, 5))
    K = rbf_kernel(X, gamma=0.5)
    dual = problem(np.arange(120), np.sign(X[:, 0] + X[:, 1] ** 2 - 1), random.uniform(0.5, 2, 120), **parameters)
    variables = cvxpy.Variable(len(dual))
    coef = np.eye(120)[:, dual.rows] @ variables
    sums = [cvxpy.sum((variables - dual.start)[dual.groups == group]) == 0 for group in np.unique(dual.groups)]
    objective = cvxpy.Maximize(dual.linear @ variables - cvxpy.quad_form(coef, cvxpy.psd_wrap(K)) / 2)
    cvxpy.Problem(objective, [dual.lower <= variables, variables <= dual.upper, *sums]).solve(cvxpy.CLARABEL)

    solution = solve(StoredKernel(K, memory), dual, tol=1e-7)
    np.testing.assert_allclose(K[:, solution.rows] @ solution.coef, K @ coef.value, atol=2e-4)


def test_a_newton_step_ends_at_the_optimum_of_the_variables_left_free(random):
    K, residuals = rbf_kernel(random.normal(size=(40, 3))), random.normal(size=40)
    groups = (np.arange(40) % 2).astype(np.int8)
    moved = newton_step(K, residuals, np.zeros(40), np.full(40, -3.0), np.full(40, 3.0), groups)
    free = np.abs(moved) < 3
    assert 4 < free.sum() < 40 and np.abs(moved).max() == 3
    for group in (0, 1):
        assert moved[groups == group].sum() == pytest.approx(0, abs=1e-9)
        assert np.ptp((residuals - K @ moved)[free & (groups == group)]) < 1e-8


def test_a_kept_block_has_the_right_values_and_computes_only_the_new_ones(random, monkeypatch):
    K = rbf_kernel(random.normal(size=(300, 3)))
    K = (K + K.T) / 2  # to the last bit
    kernel, computed = StoredKernel(K, memory=1e7), []
    kernel.cost, between = 1000, kernel.between
    monkeypatch.setattr(kernel, "between", lambda a, b: computed.append(len(a) * len(b)) or between(a, b))
    cache = BlockCache(kernel)
    for first, last in [(0, 100), (10, 105), (20, 200), (150, 210)]:  # replace a few, grow, and shrink
        numbers = np.arange(first, last)
        rows = numbers[cache.load(numbers, numbers // 2, 300)] // 2
        assert np.array_equal(np.sort(rows), numbers // 2)
        assert np.array_equal(cache.block[: len(rows), : len(rows)], K[np.ix_(rows, rows)])
    assert computed == [100 * 100, 5 * 95, 95 * 180, 10 * 60]


def test_scans_compute_each_value_once_and_stay_right_when_memory_runs_short(random, monkeypatch):
    K = rbf_kernel(random.normal(size=(2500, 3)))
    kernel, computed = StoredKernel(K, memory=1e9), []
    between = kernel.between
    monkeypatch.setattr(kernel, "between", lambda a, b: computed.append(len(a) * len(b)) or between(a, b))
    everyone = np.tile(random.permutation(2500), 2)  # a regression has two variables a row
    cache = ScanCache(kernel, everyone)

    def check(rows, columns):
        coef = random.normal(size=len(columns))
        assert cache.product(rows, columns, coef) == pytest.approx(K[np.ix_(rows, columns)] @ coef, abs=1e-10)

    check(everyone[:500], np.arange(100))
    check(everyone, np.arange(300).repeat(2))
    check(everyone[::7], np.arange(50, 400))
    assert sum(computed) == 2500 * 400
    cache.leave_room(1680)  # which leaves 605,200 values
    check(everyone, np.arange(500))
    assert [band.size for band in cache.bands] == [1024 * 500]
    check(everyone, np.arange(600))
    assert not cache.bands


@pytest.mark.parametrize("problem", [svm_duals.c_classification, svm_duals.epsilon_regression])
def test_kept_scans_and_steps_on_the_busiest_variables_reach_the_optimum(random, monkeypatch, problem):
    monkeypatch.setattr(decomposition, "SMALL_BLOCK", 100)
    monkeypatch.setattr(decomposition, "BURST_VISITS", 1e5)
    X = random.normal(size=(2500, 4))
    K = rbf_kernel(X, gamma=0.5)
    kernel = StoredKernel(K, memory=1e9, normalised=True)
    kernel.keeps_scans = True
    parameters = {"C": 5} if problem is svm_duals.c_classification else {"C": 5, "epsilon": 0.9}
    y = np.sign(X[:, 0] + 0.3 * random.normal(size=2500))
    solution = solve(kernel, problem(np.arange(2500), y, np.ones(2500), **parameters), tol=1e-5)

    # The primal objective can only exceed the dual, and meets it at the optimum.
    scores = K[:, solution.rows] @ solution.coef
    norm, epsilon = solution.coef @ scores[solution.rows], parameters.get("epsilon", 0)
    errors = y - scores - solution.intercept
    losses = np.abs(errors) - epsilon if epsilon else y * errors
    primal = norm / 2 + 5 * np.maximum(losses, 0).sum()
    dual = y[solution.rows] @ solution.coef - epsilon * np.abs(solution.coef).sum() - norm / 2
    assert primal == pytest.approx(dual, rel=1e-4)
