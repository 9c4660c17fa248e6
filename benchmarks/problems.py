"""The problems that several benchmarks share."""

import os
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification

from kernsift import open_chains, open_libsvm
from kernsift.compute.cpu import CPU
from kernsift.data.catalogue import MNIST
from kernsift.data.derive import read_mnist, write_libsvm
from kernsift.data.download import fetch
from kernsift.data.generated import noisy_rows
from kernsift.fitting.secondary import SecondaryFeatures

SEED = int(os.environ.get("SEED", 100))  # seeds below 100 were used in development
SCRATCH = Path(os.environ.get("KERNSIFT_SCRATCH") or tempfile.gettempdir()) / f"kernsift-benchmarks-{os.getuid()}"


def local(name):
    """A file that has no download address, under KERNSIFT_DATA."""
    return Path(os.environ["KERNSIFT_DATA"]) / name


def secondary(functions, objects):
    return np.ascontiguousarray(SecondaryFeatures(functions, objects, np.arange(len(objects)), None, CPU).columns.T)


def rs126_columns(functions, rows=1600):
    windows = open_chains(fetch("protein/rs_126.data"))
    chosen = np.random.default_rng(SEED).choice(len(windows), rows, replace=False)
    return secondary(functions, windows.rows(chosen)), np.where(windows.labels[chosen] == "strand", 1.0, -1.0)


def clusters(rows, width):
    X, y = make_classification(
        rows, width, n_informative=min(width - 4, 30), n_clusters_per_class=8, flip_y=0.2, random_state=SEED
    )
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def noisy(rows, part=0):
    return [np.concatenate(blocks) for blocks in zip(*noisy_rows(rows, seed=SEED, part=part), strict=True)]


def noisy_file(rows, width, part=0):
    """Made once and kept in the scratch folder. Values have seven digits."""
    path = SCRATCH / f"noisy-{rows}x{width}-{SEED}-{part}.svm"
    if not path.exists():
        write_libsvm(path, noisy_rows(rows, width, SEED, part), "generated")
    return path


def real(name):
    """(X, y, test X, test y, the SVM's settings)"""
    if name == "mnist":
        (X, y), (X_test, y_test) = read_mnist(*MNIST[:2]), read_mnist(*MNIST[2:])
        return X, y == 8, X_test, y_test == 8, {"C": 10, "gamma": 0.02}
    train, test, settings = {
        "ijcnn1": ("ijcnn1.trn.bz2", "ijcnn1.tst.bz2", {"C": 32, "gamma": 2}),
        "a9a": ("a9a", "a9a.t", {"C": 1, "gamma": 0.05}),
        "letter": ("letter.scale", "letter.scale.t", {"C": 16, "gamma": 4}),
        "reuters": ("reuters.trn.bz2", "reuters.tst.bz2", {"C": 10, "gamma": 1}),
    }[name]
    find = local if name in ("letter", "reuters") else fetch
    X, y = open_libsvm(find(f"libsvm/{train}")).read()
    X_test, y_test = open_libsvm(find(f"libsvm/{test}"), width=X.shape[1]).read()
    return (
        (X, y, X_test, y_test, settings) if name == "reuters" else (X.toarray(), y, X_test.toarray(), y_test, settings)
    )
