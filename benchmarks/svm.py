"""Kernel SVMs beside oneDAL (scikit-learn-intelex) and LIBSVM (through scikit-learn), with 4 GB for caches.

`ratio` is the faster peer's time over ours. A peer is stopped once it has taken STOP_AT times our time (from the
environment; default 6, and 0 runs no peer), and the ratio is then a lower bound, marked with >.
`objective` is the relative difference between our dual objective and that peer's.
"""

import os
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
from harness import limited, main, row, timed
from problems import SEED, clusters, real
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, train_test_split

import kernsift.svm
from kernsift.compute.threads import thread_count
from kernsift.data.download import fetch

STOP_AT = float(os.environ.get("STOP_AT", 6))
CACHE_MB = 4000
PEERS = {"oneDAL": "sklearnex.svm", "LIBSVM": "sklearn.svm"}
TABLES = ("adult", "coil2000", "credit_default", "letter", "phoneme", "satimage", "shuttle", "spambase", "splice")
GRID_POINTS = ((1, 1.0), (16, 4.0), (256, 0.25))  # C, and gamma times the number of columns


def table(name, rows=None, numbers_only=False):
    """Standardised float32 columns and the target, in random order."""
    frame = pd.read_csv(fetch(f"tables/{name}.csv.gz")).sample(frac=1, random_state=SEED)[:rows]
    features = frame.drop(columns="target")
    features = features.select_dtypes("number") if numbers_only else pd.get_dummies(features)
    X = features.fillna(features.median()).to_numpy(np.float64)
    return ((X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)).astype(np.float32), frame.target


def covtype_rows(rows):
    values = pd.read_csv(fetch("tables/covtype.csv.gz")).sample(frac=1, random_state=SEED).to_numpy(np.float32)
    X = (values[:, :-1] - values[:, :-1].min(axis=0)) / np.ptp(values[:, :-1], axis=0)
    return np.ascontiguousarray(X[:rows]), values[:rows, -1] == 2


def make_peer(peer, name, **settings):
    model = getattr(import_module(PEERS[peer]), name)(**settings, cache_size=CACHE_MB)
    if peer == "oneDAL":
        model.n_jobs = thread_count()
    return model


def dual_objective(model, name, y):
    """For one output; computed in pieces, since there may be many support vectors."""
    if model.dual_coef_.shape[0] > 1 or len(model.support_) > 25_000 or sparse.issparse(model.dual_coef_):
        return np.nan
    coef, vectors = model.dual_coef_[0].astype(np.float64), model.support_vectors_.astype(np.float64)
    scores = [rbf_kernel(part, vectors, model.gamma) @ coef for part in np.array_split(vectors, 20)]
    linear = np.abs(coef).sum() if name == "SVC" else 0.0
    if name == "SVR":
        linear = y[model.support_] @ coef - model.epsilon * np.abs(coef).sum()
    return linear - coef @ np.concatenate(scores) / 2


def race(label, X, y, name="SVC", **settings):
    """Print one line, and return the ratio if the faster peer takes over half a second."""
    y = np.asarray(y)
    ours = getattr(kernsift.svm, name)(**settings, memory_mb=CACHE_MB)
    ours.fit(X[:: len(y) // 2100 or 1], y[:: len(y) // 2100 or 1])  # loads the compiled code
    seconds, _ = timed(lambda: ours.fit(X, y))
    best, winner, theirs = max(STOP_AT * seconds, 0.6), None, None
    for peer in PEERS if STOP_AT else ():
        if find_spec(PEERS[peer].split(".")[0]) and (peer == "LIBSVM" or name != "OneClassSVM"):
            import_module(PEERS[peer])  # here, so that its import is not timed
            taken, fitted = limited(lambda: make_peer(peer, name, **settings).fit(X, y), best)
            if not isinstance(fitted, str) and taken < best:
                best, winner, theirs = taken, peer, fitted
    figures = {"seconds": seconds, "support": len(ours.support_)}
    if winner:
        difference = dual_objective(ours, name, y) / dual_objective(theirs, name, y) - 1
        figures |= {"ratio": best / seconds, "peer": winner, "objective": difference}
    elif STOP_AT:
        figures["ratio"] = f">{best / seconds:.3g}"
    row(label, **figures)
    return best / seconds if best > 0.5 else None


def summarise(label, ratios):
    ratios = [ratio for ratio in ratios if ratio is not None]
    if STOP_AT and ratios:
        row(label, worst=min(ratios), geometric_mean_at_least=float(np.exp(np.mean(np.log(ratios)))))


def usual():
    ratios = []
    for name in ("ijcnn1", "a9a", "mnist", "letter", "reuters"):
        X, y, _, _, settings = real(name)
        ratios.append(race(name, X.astype(np.float32), y, **settings))
    for width, gamma in ((18, 0.05), (784, 1 / 1568)):
        X, y = clusters(5000, width)
        ratios.append(race(f"generated, 5,000 x {width}", X.astype(np.float32), y, C=10, gamma=gamma))
    summarise("usual problems", ratios)


def images():
    X, y, _, _, settings = real("mnist")
    rotation = np.linalg.qr(np.random.default_rng(SEED).normal(size=(784, 784)))[0]
    race("MNIST, rotated, 30,000 rows", (X[:30_000] @ rotation).astype(np.float32), y[:30_000], **settings)


def credit():
    race("credit_default, 20,000 rows", *table("credit_default", 20_000), C=64, gamma=0.1)


def california():
    X, prices = table("california", 20_000, numbers_only=True)
    race("california, 20,000 rows", X, prices > prices.median(), C=64, gamma=1.5)


def covtype():
    race("covtype, 50,000 rows", *covtype_rows(50_000), C=32, gamma=32)


def tables():
    ratios = []
    for name in TABLES:
        X, y = table(name)
        for C, relative in GRID_POINTS:
            label = f"{name}, C {C}, gamma {relative:g} / columns"
            ratios.append(race(label, X, pd.factorize(y)[0], C=C, gamma=relative / X.shape[1]))
    summarise("tables", ratios)


def regression_and_outliers():
    for name in ("california", "house_16h"):
        X, y = table(name, 20_000)
        y = (y - y.mean()) / y.std()
        race(f"SVR, {name}", X, y, "SVR", C=4, gamma=1 / X.shape[1])
        race(f"OneClassSVM, {name}", X, y, "OneClassSVM", nu=0.2, gamma=1 / X.shape[1])


def search():
    """C="cv" and gamma="cv" beside a 5-fold, 5 x 5 grid over oneDAL, which is stopped at twice STOP_AT."""
    for name in ("phoneme", "spambase", "satimage"):
        X, y = table(name)
        X, X_test, y, y_test = train_test_split(X, pd.factorize(y)[0], test_size=0.25, random_state=SEED)
        grid = {"C": np.geomspace(0.25, 1000, 5), "gamma": np.geomspace(0.03, 8, 5) / X.shape[1]}
        ours = kernsift.svm.SVC(C="cv", gamma="cv", memory_mb=CACHE_MB).fit(X[:200], y[:200])
        seconds, _ = timed(lambda: ours.fit(X, y))
        figures = {"seconds": seconds, "accuracy": 100 * ours.score(X_test, y_test)}
        if STOP_AT:
            peer = GridSearchCV(make_peer("oneDAL", "SVC"), grid)
            taken, score = limited(lambda: peer.fit(X, y).score(X_test, y_test), 2 * STOP_AT * seconds)
            figures["ratio"] = taken / seconds
            if isinstance(score, str):  # our SVC gives the same answers, sooner
                figures["ratio"] = f">{taken / seconds:.3g}"
                score = GridSearchCV(kernsift.svm.SVC(), grid).fit(X, y).score(X_test, y_test)
            figures["grid_accuracy"] = 100 * score
        row(f"search, {name}", **figures)


def many_classes():
    rng = np.random.default_rng(SEED)
    for n_classes in (300, 1000):
        y = np.arange(3000) % n_classes
        X = 2 * rng.normal(size=(n_classes, 10))[y] + rng.normal(size=(3000, 10))
        ours, peer = kernsift.svm.SVC().fit(X[y < 9], y[y < 9]), make_peer("LIBSVM", "SVC")
        fits = [timed(lambda: model.fit(X, y))[0] for model in (ours, peer)]
        predictions = [timed(lambda: model.predict(X[:200]))[0] for model in (ours, peer)]
        ratios = {"fit_ratio": fits[1] / fits[0], "predict_ratio": predictions[1] / predictions[0]}
        row(f"{n_classes} classes, 3,000 rows, LIBSVM", seconds=fits[0], **ratios)


def small():
    for name in ("a9a", "ijcnn1", "letter", "reuters"):
        X, y, _, _, settings = real(name)
        ratios = {}
        for size in (200, 500, 2000):
            rows = np.random.default_rng(0).permutation(len(y))[:size]
            models = make_peer("LIBSVM", "SVC", **settings), kernsift.svm.SVC(**settings)
            theirs, ours = (timed(lambda: model.fit(X[rows], y[rows]), 5)[0] for model in models)
            ratios[f"at_{size}"] = theirs / ours
        row(f"{name}: times faster than LIBSVM", **ratios)


def covtype_whole():
    """All the training rows, beside oneDAL on 200,000, which is stopped at our time."""
    X, y = covtype_rows(464_810)
    seconds, model = timed(lambda: kernsift.svm.SVC(C=32, gamma=32, memory_mb=CACHE_MB).fit(X, y))
    row("covtype, 464,810 rows", seconds=seconds, support=len(model.support_))
    if STOP_AT:
        peer = make_peer("oneDAL", "SVC", C=32, gamma=32)
        taken, status = limited(lambda: peer.fit(X[:200_000], y[:200_000]) and "done", seconds)
        row("oneDAL, 200,000 rows", seconds=taken, status=status)


if __name__ == "__main__":
    hard = images, credit, california, covtype
    main(usual, *hard, tables, regression_and_outliers, search, many_classes, small, covtype_whole)
