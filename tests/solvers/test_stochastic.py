"""The parts of the descent that learns a comparison function, against finite differences and plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from kernsift.compare.basis import Basis
from kernsift.objectives.softmax import log_loss
from kernsift.objectives.squares import Squares
from kernsift.solvers.stochastic import descent
from kernsift.solvers.stochastic.adam import Adam
from kernsift.solvers.stochastic.gaussians import Network, forward
from kernsift.solvers.stochastic.table import Shape


@pytest.fixture
def table(random):
    """A column of each kind: signed, discrete, with gaps, mostly zeros, and categorical."""
    return pd.DataFrame(
        {
            "signed": random.normal(size=600),
            "code": random.integers(5, 35, 600),
            "gappy": np.where(random.random(600) < 0.2, np.nan, random.lognormal(size=600)),
            "rare": random.exponential(size=600) * (random.random(600) < 0.1),
            "colour": random.choice(["red", "green", "blue"], 600),
        }
    )


def test_the_basis_interpolates_between_knots_and_is_flat_outside(random):
    X = random.lognormal(size=(500, 2)) - [0, 1]
    basis = Basis.fit(X)
    lines = random.normal(size=basis.starts[-1])
    new = np.vstack([X[:50], 3 * random.normal(size=(50, 2)), [[0, 0], [1e9, -1e9]]])
    expected = 0
    for column, (start, stop) in enumerate(zip(basis.starts[:-1], basis.starts[1:] - 1, strict=True)):
        knots = basis.knots[start:stop]
        lines[start + np.abs(knots).argmin()] = 0  # as descent keeps it
        expected += np.interp(new[:, column], knots, lines[start:stop])
    np.testing.assert_allclose(basis.expand(new) @ lines, expected, atol=1e-5)


def test_the_forward_pass_is_the_formula(random):
    shapes = (7, 8), (7, 3), (3, 8), (3,), (8,)
    network = Network(*(0.4 * random.normal(size=shape).astype(np.float32) for shape in shapes))
    vectors = 0.4 * random.normal(size=(20, 8)).astype(np.float32)
    expected = np.exp(-cdist(vectors, network.objects, "sqeuclidean")) @ network.weights
    expected += (vectors - network.centre) @ network.linear.T + network.intercept
    np.testing.assert_allclose(forward(network, vectors).scores, expected, atol=1e-5)


@pytest.mark.parametrize("n_classes", [None, 2, 3])
def test_every_gradient_matches_finite_differences(table, random, monkeypatch, n_classes):
    monkeypatch.setattr(descent, "LOGIT_DECAY", 0)
    weights = random.uniform(0.5, 1.5, 600)
    if n_classes is None:
        loss = Squares(5 + 3 * random.normal(size=600), weights)
    else:
        loss = log_loss(random.integers(n_classes, size=600), weights, n_classes)
    basis = Basis.fit(table)
    problem = descent.Problem(basis.expand(table), basis.starts, basis.knots, loss)
    plan = descent.Plan(n_objects=9, n_dimensions=8, n_steps=1, n_chunks=2, rate=0.1, shape=Shape(1.0, 0.3))
    objective = descent._Objective(problem, np.arange(600), plan, random)
    assert len(objective.tree.slopes) > problem.design.shape[1]  # the discrete column has hidden lines

    def noise(values):
        return random.normal(size=values.shape).astype(np.float32)

    at = descent.Parameters(*(values + 0.2 * noise(values) for values in objective.start(random)))
    batch = np.arange(200).reshape(2, 100)

    def value(parameters):
        scores = objective.checkpoint(parameters).scores(problem.design[:200])
        return loss[:200].value(scores) / (weights.mean() * objective.unit**2)

    for name, gradient in objective.gradients(at, batch, map)._asdict().items():
        step = 2e-3 * noise(gradient)
        above, below = (at._replace(**{name: getattr(at, name) + sign * step}) for sign in (1, -1))
        assert np.vdot(gradient, step) == pytest.approx((value(above) - value(below)) / 2, rel=0.02, abs=2e-5), name


def test_adam_finds_the_minimum_of_a_badly_scaled_bowl():
    values, scales = np.zeros(3, np.float32), np.array([1e-3, 1, 1e3], np.float32)
    adam = Adam([values], strides=[1.0], decays=[0.0])
    for step in range(600):
        adam.step([scales * (values - np.float32([1, -2, 3]))], rate=0.05 * (1 - step / 600), averaging=0.1)
    np.testing.assert_allclose(adam.averages[0], [1, -2, 3], atol=0.01)
