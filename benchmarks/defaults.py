"""The command line, the workflow and the less usual calls, beside the nearest peer where there is one."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from harness import limited, main, row, timed
from problems import SEED, clusters, local, noisy, real
from sklearn.datasets import dump_svmlight_file, load_breast_cancer, make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as gp
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kernsift import ExactSVC, RelevanceClassifier, RelevanceRegressor, load_model
from kernsift.baselines import METHODS, make_baseline
from kernsift.compute.threads import thread_count


def command(*words, folder=None, **environment):
    """The seconds that a command takes."""
    environment = {"OMP_NUM_THREADS": str(thread_count()), "PYTHONDONTWRITEBYTECODE": "", **environment}
    line = [sys.executable, *map(str, words)]
    return timed(
        lambda: subprocess.run(line, cwd=folder, env=os.environ | environment, capture_output=True, check=True)
    )[0]


def grid_search(width, svm=None):
    grid = {"svc__C": [0.1, 1, 10, 100, 1000], "svc__gamma": np.array([0.1, 0.3, 1, 3, 10]) / width}
    return GridSearchCV(
        Pipeline([("scale", StandardScaler()), ("svc", svm or SVC(cache_size=2000))]), grid, n_jobs=thread_count()
    )


def peak_mb(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def start_up():
    with tempfile.TemporaryDirectory() as folder:
        dump_svmlight_file(*clusters(300, 18), f"{folder}/small.svm")
        cold, kernsift = {"NUMBA_CACHE_DIR": f"{folder}/compiled", "folder": folder}, ("-m", "kernsift")
        for learner in ("exact", "relevance", "streaming"):
            fit = (*kernsift, "fit", "small.svm", learner, "--learner", learner)
            cold["NUMBA_CACHE_DIR"] += "1"
            first, later = command(*fit, **cold), command(*fit, **cold)
            row(f"kernsift fit --learner {learner}, 300 rows", seconds=later, first_compiles_for=first - later)
        row("kernsift --help", seconds=min(command(*kernsift, "--help") for _ in range(3)))
        ours = min(command(*kernsift, "predict", "exact", "small.svm", folder=folder) for _ in range(3))
        row("kernsift predict, 300 rows", seconds=ours, importing_sklearn_svm=command("-c", "import sklearn.svm"))
        row("kernsift run", seconds=command(*kernsift, "run", folder=folder))
        row("kernsift run, nothing to do", seconds=command(*kernsift, "run", folder=folder))
        drawing = pd.read_csv(f"{folder}/results/logs/figures/digits.tsv", sep="\t").iloc[0]
        row("a sweep's three figures", seconds=drawing["s"], peak_mb=drawing["max_rss"])


def calls():
    for rows in (200, 2000, 20_000):
        (X, y), (X_test, _) = noisy(rows), noisy(5000, part=1)
        forms = {"float64": X, "data frame": pd.DataFrame(X)} if rows == 2000 else {"float64": X}
        for form, data in forms.items():
            (ours, model), (theirs, peer) = (
                timed(lambda: kind().fit(data, y), 1 + 4 * (rows < 9999)) for kind in (ExactSVC, SVC)
            )
            row(
                f"ExactSVC.fit, {rows:,} rows, {form}",
                seconds=ours,
                times_svc=theirs / ours,
                peak_mb=peak_mb(lambda: ExactSVC().fit(data, y)),
            )
        for label, batch, repeats in (("one row", data[:1], 200), ("5,000 rows", X_test, 1)):
            ours, theirs = (timed(lambda: each.predict(batch), repeats)[0] for each in (model, peer))
            row(f"  predict, {label}", seconds=ours, times_svc=theirs / ours)
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model")
        row(f"load_model, {len(model.support_):,} objects", seconds=timed(lambda: load_model(f"{folder}/model"), 5)[0])
    X, y = clusters(3000, 18)
    ours, theirs = (timed(lambda: kind(kernel="linear").fit(X, y))[0] for kind in (ExactSVC, SVC))
    row("ExactSVC.fit, linear, 3,000 noisy rows", seconds=ours, times_svc=theirs / ours)


def searches():
    """A cross-validated fit with defaults, beside a tuned SVM or a Gaussian process, whose models are far larger."""
    RelevanceClassifier(selectivity=0.1).fit(*noisy(50))
    for rows in (100, 1000):
        (X, y), (X_test, y_test) = noisy(rows), noisy(5000, part=1)
        (ours, model), (theirs, peer) = (
            timed(lambda: each.fit(X, y)) for each in (RelevanceClassifier(), grid_search(18))
        )
        row(
            f"RelevanceClassifier, {rows:,} rows",
            seconds=ours,
            times_grid_search=theirs / ours,
            accuracy=model.score(X_test, y_test),
            theirs=peer.score(X_test, y_test),
            objects=len(model.relevant_objects_),
        )
        X, X_test, y, y_test = train_test_split(
            *make_friedman1(rows + 2000, 5, noise=1, random_state=SEED), train_size=rows, random_state=0
        )
        process = GaussianProcessRegressor(gp.ConstantKernel() * gp.RBF() + gp.WhiteKernel(), normalize_y=True)
        (ours, model), (theirs, peer) = (timed(lambda: each.fit(X, y)) for each in (RelevanceRegressor(), process))
        row(
            f"RelevanceRegressor, {rows:,} rows",
            seconds=ours,
            times_gaussian_process=theirs / ours,
            r2=model.score(X_test, y_test),
            theirs=peer.score(X_test, y_test),
            objects=len(model.relevant_objects_),
        )


def baselines():
    X, y = noisy(10_000)
    times = {}
    for name in (name for name, method in METHODS.items() if method.path.startswith("kernsift.baselines")):
        rows = X + 9 * y[:, None] * (name == "hard_margin_svm")
        make_baseline(name).fit(rows[:50], y[:50])
        times[name] = timed(lambda: make_baseline(name).fit(rows, y).predict(rows))[0]
    row("fit and predict, 10,000 x 18, seconds", **times)


def with_no_options(label, splits, patience=None):
    """`kernsift fit` on columns rescaled at random, beside standardising and a 5-fold, 5 x 5 grid search.

    With `patience`, SVC's search is stopped at that many times kernsift's time, so the ratio is a lower bound;
    the search's accuracy then comes from the same search on ExactSVC, which gives the same answers.
    """
    found = []
    for X, X_test, y, y_test in splits:
        units = 10 ** np.random.default_rng(SEED).uniform(-3, 3, X.shape[1])
        with tempfile.TemporaryDirectory() as folder:
            pd.DataFrame(X * units).add_prefix("x").assign(label=y.astype(int)).to_csv(f"{folder}/t.csv", index=False)
            ours = command("-m", "kernsift", "fit", "t.csv", "model", folder=folder)
            accuracy = np.mean(load_model(Path(folder) / "model").predict(X_test * units).astype(int) == y_test)
        theirs, peer = limited(lambda: grid_search(X.shape[1]).fit(X * units, y), (patience or 1000) * ours)
        if isinstance(peer, str):
            peer = grid_search(X.shape[1], ExactSVC()).fit(X * units, y)
        found.append([ours, theirs / ours, 100 * accuracy, 100 * peer.score(X_test * units, y_test)])
    row(label, **dict(zip(("seconds", "times_grid_search", "accuracy", "theirs"), np.mean(found, axis=0), strict=True)))


def fit_cancer():
    data = load_breast_cancer(return_X_y=True)
    with_no_options("breast cancer, 10 splits", [train_test_split(*data, random_state=SEED + k) for k in range(10)])


def fit_letter():
    X, y, X_test, y_test, _ = real("letter")
    with_no_options("letter", [(X, X_test, y, y_test)], patience=11)


def fit_higgs():
    train, test = (np.loadtxt(local(f"higgs/higgs_{name}.csv"), delimiter=",") for name in ("train_10k", "test_5k"))
    with_no_options("HIGGS sample", [(train[:, 1:], test[:, 1:], train[:, 0], test[:, 0])], patience=11)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn")
    main(start_up, calls, searches, baselines, fit_cancer, fit_letter, fit_higgs)
