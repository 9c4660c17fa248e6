"""`kernsift fit` with no options on small classic data sets, and on NIST's curve Bennett5.

It uses only the command and `load_model`, so PYTHONPATH can point it at another version of kernsift.
"""

import contextlib
import io
import tempfile

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split

from kernsift import load_model
from kernsift.cli import main as kernsift
from kernsift.data.download import fetch

FIRST_SEED = 100  # lower ones were used in development


def bennett5():
    y, x = np.loadtxt(fetch("nist/Bennett5.dat"), skiprows=60, unpack=True)
    return x[:, None], y


# Each set's rows, its task, the share that is tested, and the number of splits.
SETS = {
    "breast cancer": (datasets.load_breast_cancer(return_X_y=True), "classification", 0.25, 10),
    "wine": (datasets.load_wine(return_X_y=True), "classification", 0.25, 10),
    "digits": (datasets.load_digits(return_X_y=True), "classification", 0.25, 5),
    "diabetes": (datasets.load_diabetes(return_X_y=True), "regression", 0.25, 10),
    "Bennett5": (bennett5(), "regression", 79, 10),
}


def error_of(X, X_test, y, y_test, task, folder):
    """The share of wrong labels, or the mean squared error."""
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(f"{folder}/train.csv", index=False)
    with contextlib.redirect_stderr(io.StringIO()):
        kernsift(["fit", f"{folder}/train.csv", f"{folder}/model.npz", "--task", task])
    predicted = load_model(f"{folder}/model.npz").predict(pd.DataFrame(X_test).add_prefix("x")).astype(float)
    return np.mean((predicted - y_test) ** 2 if task == "regression" else predicted != y_test)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, (data, task, test_size, n_splits) in SETS.items():
            seeds = range(FIRST_SEED, FIRST_SEED + n_splits)
            splits = (train_test_split(*data, test_size=test_size, random_state=seed) for seed in seeds)
            errors = [error_of(*split, task, folder) for split in splits]
            spread = np.std(errors, ddof=1) / np.sqrt(n_splits)
            print(f"{name:<16} mean={np.mean(errors):.4g} +- {spread:.2g}  median={np.median(errors):.4g}", flush=True)
