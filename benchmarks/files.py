"""Training from generated files of the real sets' sizes. Their accuracy says nothing about the real sets.

The files take 20 GB under KERNSIFT_SCRATCH (default: the temporary folder), and minutes to write the first time.
"""

import os
import time
from functools import partial

import numpy as np
from harness import main, row, timed
from problems import SCRATCH, noisy_file
from sklearn.datasets import load_svmlight_file

from kernsift import MeanRuleSVC, StreamingRelevanceClassifier, open_libsvm
from kernsift.compare import RBF
from kernsift.experiments.limits import run_limited
from kernsift.parallel import cluster

DISTINCT_WIDE_ROWS = 40_000


def unindexed(path):
    os.utime(path)
    return path


def warm_up():
    few = open_libsvm(noisy_file(20_000, 18))
    MeanRuleSVC(10, gamma=0.03, n_estimators=2).fit(few).predict(few)
    StreamingRelevanceClassifier([RBF(0.03)], 100).fit(few).predict(few)


def with_peak(function):
    """(seconds, result, the peak of anonymous memory in MB), in a process of its own."""

    def work():
        yield None
        yield dict(zip(("seconds", "result"), timed(function), strict=True))

    outcome = run_limited(work, (), 3600)
    return *outcome.rows[0].values(), outcome.peak_mb


def reading():
    warm_up()
    for rows in (100_000, 1_000_000):
        path = noisy_file(rows, 18)
        megabytes = path.stat().st_size / 1e6
        check, _ = timed(lambda: open_libsvm(unindexed(path)), 3)
        both, (X, y) = timed(lambda: open_libsvm(unindexed(path), in_memory=True).read(), 3)
        peer, (X_peer, y_peer) = timed(partial(load_svmlight_file, path))
        equal = np.array_equal(X.data, X_peer.data) and np.array_equal(y, y_peer)
        row(
            f"{megabytes:.0f} MB",
            check_mb_per_s=megabytes / check,
            check_ratio=peer / check,
            check_and_load_ratio=peer / both,
            equal=equal,
        )


def susy_sized():
    """Run it with --threads 2."""
    warm_up()
    path = noisy_file(4_500_000, 18)
    ours, model = timed(lambda: MeanRuleSVC(10, gamma=0.03, n_estimators=32).fit(open_libsvm(unindexed(path))))
    peer, _ = timed(partial(load_svmlight_file, path))
    accuracy = model.score(open_libsvm(noisy_file(100_000, 18, part=1)))
    row(
        "4,500,000 x 18, (32; 5,000)", seconds=ours, loading_in_sklearn=peer, ratio=peer / ours, accuracy=100 * accuracy
    )


def epsilon_sized():
    """The large file repeats the small one's rows ten times, which is the same to a reader."""
    warm_up()
    small, large = noisy_file(DISTINCT_WIDE_ROWS, 2000), SCRATCH / "wide.svm"
    if not large.exists() or large.stat().st_size != 10 * small.stat().st_size:
        with open(large, "wb") as file:
            for _ in range(10):
                file.write(small.read_bytes())
    for path in (small, large):
        model = MeanRuleSVC(10, gamma=1 / 4000, subsample_size=200)
        seconds, objects, peak = with_peak(lambda: len(model.fit(open_libsvm(unindexed(path))).support_))
        row(
            f"{path.stat().st_size / 1e9:.1f} GB, 2,000 features, (8; 5,000)",
            seconds=seconds,
            peak_mb=peak,
            objects=objects,
        )


def efficiency():
    source, seconds = open_libsvm(noisy_file(1_000_000, 18)), {}
    for workers in (1, 2):
        with cluster("local", workers):
            MeanRuleSVC(10, gamma=0.03, n_estimators=4).fit(source)
            began = time.perf_counter()
            MeanRuleSVC(10, gamma=0.03, n_estimators=200).fit(source)
            seconds[workers] = time.perf_counter() - began
    row(
        "(200; 5,000) on Dask processes",
        one_worker=seconds[1],
        two_workers=seconds[2],
        efficiency=seconds[1] / seconds[2] / 2,
    )


def higgs_sized():
    warm_up()
    test = open_libsvm(noisy_file(100_000, 28, part=1))
    for rows in (1_050_000, 10_500_000):
        path = noisy_file(rows, 28)
        seconds, model, peak = with_peak(lambda: StreamingRelevanceClassifier().fit(open_libsvm(unindexed(path))))
        row(
            f"streaming, {rows:,} x 28",
            seconds=seconds,
            passes=model.n_passes_,
            peak_mb=peak,
            accuracy=100 * model.score(test),
        )


if __name__ == "__main__":
    main(reading, susy_sized, epsilon_sized, efficiency, higgs_sized)
