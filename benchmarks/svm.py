"""Kernel SVMs beside LIBSVM (through scikit-learn) and oneDAL (scikit-learn-intelex, if it is installed)."""

from importlib.util import find_spec

import numpy as np
from harness import main, row, timed
from peers import onedal
from problems import clusters, real
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from kernsift import ExactSVC, MeanRuleSVC


def dual_objective(model, gamma):
    coef = model.dual_coef_[0]
    return np.abs(coef).sum() - coef @ rbf_kernel(model.support_vectors_, gamma=gamma) @ coef / 2


def one_svm():
    for width, gamma in ((18, 0.05), (784, 1 / 1568)):
        X, y = clusters(5000, width)
        ours, model = timed(lambda: ExactSVC(10, gamma=gamma).fit(X, y), 3)
        theirs, peer = timed(lambda: SVC(C=10, gamma=gamma, cache_size=4000).fit(X, y))
        difference = dual_objective(model, gamma) / dual_objective(peer, gamma) - 1
        row(f"5,000 x {width}", seconds=ours, libsvm=theirs, times_faster=theirs / ours, dual_difference=difference)


def compare(name, libsvm=True):
    X, y, X_test, y_test, settings = real(name)
    ExactSVC(**settings).fit(X[::20], y[::20]).predict(X_test[:9])
    fit, model = timed(lambda: ExactSVC(**settings).fit(X, y), 2)
    predict, labels = timed(lambda: model.predict(X_test), 2)
    row(
        f"{name}: ExactSVC",
        fit=fit,
        predict=predict,
        accuracy=100 * np.mean(labels == y_test),
        objects=len(model.support_),
    )
    seconds, mean = timed(lambda: MeanRuleSVC(**settings).fit(X, y))
    row(f"{name}: MeanRuleSVC", fit=seconds, accuracy=100 * mean.score(X_test, y_test), objects=len(mean.support_))
    peers = {
        "oneDAL": (onedal(**settings) if find_spec("sklearnex") else None, np.float32),
        "LIBSVM": (SVC(**settings, cache_size=4000) if libsvm else None, np.float64),
    }
    for label, (peer, dtype) in peers.items():
        if peer is not None:
            train, test = X.astype(dtype), X_test.astype(dtype)
            their_fit, _ = timed(lambda: peer.fit(train, y))
            their_predict, theirs = timed(lambda: peer.predict(test))
            row(
                f"{name}: {label}",
                fit=their_fit,
                fit_ratio=their_fit / fit,
                predict_ratio=their_predict / predict,
                agreement=100 * np.mean(theirs == labels),
            )


def small():
    for name in ("a9a", "ijcnn1", "letter", "reuters"):
        X, y, _, _, settings = real(name)
        ratios = {}
        for size in (200, 500, 2000):
            rows = np.random.default_rng(0).permutation(len(y))[:size]
            times = [timed(lambda: kind(**settings).fit(X[rows], y[rows]), 7)[0] for kind in (SVC, ExactSVC)]
            ratios[f"at_{size}"] = times[0] / times[1]
        row(f"{name}: times faster than LIBSVM", **ratios)


def case(name, libsvm):
    def run():
        compare(name, libsvm)

    run.__name__ = name if libsvm else f"{name}_onedal"
    return run


if __name__ == "__main__":
    sets = ("ijcnn1", "a9a", "mnist", "letter", "reuters")
    main(one_svm, small, *(case(name, libsvm) for libsvm in (True, False) for name in sets))
