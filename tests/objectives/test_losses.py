import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit, softmax
from sklearn import metrics

from kernsift.objectives.hinge import Hinge
from kernsift.objectives.logistic import Logistic
from kernsift.objectives.penalty import Penalty
from kernsift.objectives.softmax import Softmax
from kernsift.objectives.squared_hinge import SquaredHinge
from kernsift.objectives.squares import Squares

SMOOTH = [(Squares, 1), (Logistic, 1), (Softmax, 3), (SquaredHinge, 1), (SquaredHinge, 3)]
ALL = [*SMOOTH, (Hinge, 1), (Hinge, 3)]


def problem(kind, outputs, rows=12):
    rng = np.random.default_rng(0)
    targets = rng.normal(size=rows) if kind is Squares else np.arange(rows) % max(outputs, 2)
    return kind(targets, rng.uniform(0.5, 2, rows), outputs), 2 * rng.normal(size=(rows, outputs))


@pytest.mark.parametrize(
    ("kind", "outputs", "metric", "link"),
    [
        (Squares, 1, metrics.mean_squared_error, np.ravel),
        (Hinge, 1, metrics.hinge_loss, np.ravel),
        (Logistic, 1, metrics.log_loss, expit),
        (Softmax, 3, metrics.log_loss, lambda scores: softmax(scores, axis=1)),
    ],
)
def test_values_are_scikit_learns(kind, outputs, metric, link):
    loss, scores = problem(kind, outputs)
    wanted = metric(loss.targets, link(scores), sample_weight=loss.weights)
    assert loss.value(scores) / loss.weights.sum() == pytest.approx(wanted)


@pytest.mark.parametrize(("kind", "outputs"), ALL)
def test_the_gradient_is_the_slope_and_meets_the_conjugate(kind, outputs):
    loss, scores = problem(kind, outputs)
    gradient = loss.gradient(scores)
    slopes = approx_fprime(scores.ravel(), lambda flat: loss.value(flat.reshape(scores.shape)))
    np.testing.assert_allclose(gradient.ravel(), slopes, atol=1e-5)
    assert loss.value(scores) + loss.conjugate(gradient) == pytest.approx(np.sum(gradient * scores))


@pytest.mark.parametrize(("kind", "outputs"), SMOOTH)
def test_second_derivatives(kind, outputs):
    loss, scores = problem(kind, outputs)
    matrix = approx_fprime(scores.ravel(), lambda flat: loss.gradient(flat.reshape(scores.shape)).ravel())
    change = np.random.default_rng(1).normal(size=scores.shape)
    np.testing.assert_allclose(loss.curvature(scores).ravel(), np.diag(matrix), atol=1e-5)
    np.testing.assert_allclose(loss.hessian(scores).times(change).ravel(), matrix @ change.ravel(), atol=1e-5)


@pytest.mark.parametrize(("kind", "outputs"), ALL)
def test_no_constant_beats_the_best(kind, outputs):
    loss, _ = problem(kind, outputs, rows=11)

    def value(constant):
        return loss.value(np.tile(constant, (len(loss), 1)))

    assert value(loss.best_constant()) <= minimize(value, np.zeros(outputs), method="Powell").fun + 1e-9


@pytest.mark.parametrize(("kind", "outputs"), ALL)
def test_some_rows_in_single_precision_and_far_scores(kind, outputs):
    loss, scores = problem(kind, outputs)
    scores[3] *= 1e4
    rows = np.array([7, 3])
    gradient = loss[rows].gradient(scores[rows].astype(np.float32))
    assert gradient.dtype == np.float32
    np.testing.assert_allclose(gradient, loss.gradient(scores)[rows], rtol=1e-5, atol=1e-6)
    assert np.isfinite(loss.by_row(scores)).all()


def test_the_penalty_meets_its_conjugate_and_its_dual_norm_empties_it():
    correlations, groups = np.random.default_rng(0).normal(size=(12, 2)), np.arange(12) // 4
    penalty = Penalty(mu=0.3, beta=0.7, nu=1.0)
    coef = np.sign(correlations) * penalty.excess(correlations, groups) / (2 * penalty.beta)
    assert coef.any()
    total = penalty.value(coef, groups) + penalty.conjugate(correlations, groups)
    assert total == pytest.approx(np.sum(coef * correlations))
    factor = penalty.dual_norm(correlations, groups)
    assert not penalty.excess(correlations / (1.001 * factor), groups).any()
    assert penalty.excess(correlations / (0.999 * factor), groups).any()
