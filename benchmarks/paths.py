"""The selectivity paths, in Grams (the time of X @ X.T), and peers with their distance from the optimum."""

import os
import subprocess
import warnings

import numpy as np
from harness import limited, main, row, timed
from problems import SCRATCH, SEED, rs126_columns, secondary
from sklearn.datasets import make_friedman1

from kernsift.compare import RBF, Exponential, InversePower, blosum_functions, thesis_functions
from kernsift.compute.threads import thread_count
from kernsift.solvers import hinge_path, squares_path

THESIS_MU = np.array([0, 0.3, 0.5, 0.6, 0.8, 0.9999, 0.99999])
PEER_SECONDS = 40
ADELIE = """
import sys, time, adelie, numpy as np
with np.load(sys.argv[1]) as d: X, y, mu = np.asfortranarray(d["X"]), d["y"], d["mu"]
began = time.perf_counter()
state = adelie.grpnet(X, adelie.glm.gaussian(y), alpha=1 / 1.01, lmda_path=1.01 * mu / (2 * len(y)), early_exit=False,
                      progress_bar=False, n_threads=int(sys.argv[2]))
np.savez(sys.argv[1], seconds=time.perf_counter() - began, coef=state.betas.toarray())
"""


def report(label, X, solve):
    gram, _ = timed(lambda: X @ X.T, 3)
    seconds, path = timed(solve, 2)
    row(
        label,
        seconds=seconds,
        grams=seconds / gram,
        worst_gap=path.gap.max(),
        most_terms=np.count_nonzero(path.coef, axis=1).max(),
    )
    return path


def dense_problem():
    return rs126_columns(thesis_functions())


def friedman_problem():
    inputs, y = make_friedman1(2000, 5, noise=1, random_state=SEED)
    X = secondary([RBF(1), RBF(4), Exponential(1), InversePower(1)], inputs)
    return X, y - y.mean(), 2 * np.abs(y @ X).max() * np.geomspace(1, 1e-4, 50)


def dense():
    X, y = dense_problem()
    report("hinge_path, dense, 7 points", X, lambda: hinge_path(X, y, THESIS_MU, 1 - THESIS_MU, 0.05))


def sparse():
    X, y = rs126_columns(blosum_functions())
    C = len(y) / 2 / np.where(y > 0, (y > 0).sum(), (y < 0).sum())
    mu = np.abs((y * C) @ X).max() * np.geomspace(1, 0.05, 20)
    report("hinge_path, sparse, 20 points", X, lambda: hinge_path(X, y, mu, 5.0, C))


def squares():
    X, y, mu = friedman_problem()
    report("squares_path, 50 points", X, lambda: squares_path(X, y, mu, 0.005 * mu))


def ten_times_the_columns():
    inputs, y = make_friedman1(2000, 5, noise=1, random_state=SEED)
    X = secondary([RBF(gamma) for gamma in np.geomspace(0.1, 30, 40)], inputs)
    signs = np.where(y > np.median(y), 1.0, -1.0)
    for name, solve, targets, top in (("hinge", hinge_path, signs, 1), ("squares", squares_path, y, 2)):
        mu = top * np.abs(targets @ X).max() * np.geomspace(1, 0.005, 20)
        seconds, path = timed(lambda: solve(X, targets, mu, 0.0))
        row(f"{name}_path, 2,000 x 80,000, beta 0", seconds=seconds, worst_gap=path.gap.max())


def hinge_peers():
    """One point of the dense path."""
    X, y = dense_problem()
    mu, beta, C = 0.5, 0.5, 0.05
    best = hinge_path(X, y, mu, beta, C).objective[0]

    def with_rehline():
        from rehline import plqERM_ElasticNet

        total = mu + 2 * beta
        model = plqERM_ElasticNet({"name": "svm"}, C=C / total, l1_ratio=mu / total, max_iter=1000)
        return model.fit(np.column_stack([X, np.full(len(y), 10.0)]), y).coef_ * np.append(np.ones(X.shape[1]), 10)

    def with_clarabel():
        import cvxpy as cp

        a, b = cp.Variable(X.shape[1]), cp.Variable()
        cost = beta * cp.sum_squares(a) + mu * cp.norm1(a) + C * cp.sum(cp.pos(1 - cp.multiply(y, X @ a + b)))
        cp.Problem(cp.Minimize(cost)).solve(cp.CLARABEL, max_threads=thread_count())
        return np.append(a.value, b.value)

    for name, solve in (("ReHLine", with_rehline), ("Clarabel", with_clarabel)):
        seconds, found = limited(solve, PEER_SECONDS)
        if isinstance(found, str):
            row(f"{name}, one point", outcome=found)
            continue
        a, b = found[:-1], found[-1]
        objective = beta * a @ a + mu * np.abs(a).sum() + C * np.maximum(0, 1 - y * (X @ a + b)).sum()
        row(f"{name}, one point", seconds=seconds, percent_above_optimum=100 * (objective / best - 1))


def squares_peers():
    """adelie needs NumPy 1, so ADELIE_PYTHON names the interpreter of an environment that has it."""
    X, y, mu = friedman_problem()
    best, alphas = squares_path(X, y, mu, 0.005 * mu).objective, 1.01 * mu / (2 * len(y))

    def with_sklearn():
        from sklearn.linear_model import enet_path

        return enet_path(X, y, l1_ratio=1 / 1.01, alphas=alphas)[1].T

    def with_celer():
        from celer import celer_path

        return celer_path(np.asfortranarray(X), y, "lasso", alphas=alphas, l1_ratio=1 / 1.01, tol=1e-4)[1].T

    results = {
        name: limited(solve, PEER_SECONDS) for name, solve in (("scikit-learn", with_sklearn), ("celer", with_celer))
    }
    if python := os.environ.get("ADELIE_PYTHON"):
        SCRATCH.mkdir(exist_ok=True)
        np.savez(exchange := SCRATCH / "adelie.npz", X=X, y=y, mu=mu)
        subprocess.run([python, "-c", ADELIE, exchange, str(thread_count())], check=True)
        with np.load(exchange) as answer:
            results["adelie"] = float(answer["seconds"]), answer["coef"]
    for name, (seconds, coef) in results.items():
        if isinstance(coef, str):
            row(f"{name}, 50 points", outcome=coef)
            continue
        objectives = np.square(y - coef @ X.T).sum(axis=1) + mu * (0.005 * np.square(coef) + np.abs(coef)).sum(axis=1)
        row(f"{name}, 50 points", seconds=seconds, worst_percent_above_optimum=100 * (objectives / best - 1).max())


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn|celer|rehline")
    main(dense, sparse, squares, ten_times_the_columns, hinge_peers, squares_peers)
