"""`kernsift fit` with no options beside a grid search, and the baselines that are written here."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from harness import command, limited, main, row, timed
from peers import grid_search
from problems import SEED, local, noisy, real
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from kernsift import ExactSVC, load_model
from kernsift.baselines import METHODS, make_baseline


def baselines():
    X, y = noisy(10_000)
    times = {}
    for name in (name for name, method in METHODS.items() if method.reference.startswith("kernsift.baselines")):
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
    main(baselines, fit_cancer, fit_letter, fit_higgs)
