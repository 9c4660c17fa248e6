"""The automatic learners beside CatBoost and LightGBM, on real tables.

In each split the rows are shuffled, a quarter (at most 10,000) is tested, and at most 20,000 of the rest train. The
error is the share of wrong labels, or the root mean squared error over the test targets' standard deviation. A
table's ratio is (error + 0.01) / (CatBoost's error + 0.01), with each error a mean over the splits. Every learner
runs on one thread, and its seconds are processor time.
"""

import argparse
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from kernsift import AutoClassifier, AutoRegressor
from kernsift.data.download import fetch
from kernsift.data.real_tables import REAL_TABLES

TABLES = [name for name in REAL_TABLES if name != "covtype"]


def words_as(table, dtype):
    words = [name for name in table if table[name].dtype.kind not in "biuf"]
    return table.fillna(dict.fromkeys(words, "")).astype(dict.fromkeys(words, dtype)), words


def fit_catboost(X, y, regression):
    X, words = words_as(X, object)
    kind = catboost.CatBoostRegressor if regression else catboost.CatBoostClassifier
    model = kind(thread_count=1, verbose=0, allow_writing_files=False, cat_features=words).fit(X, y)
    return model.save_model, lambda new: model.predict(words_as(new, object)[0], thread_count=1).ravel()


def fit_lightgbm(X, y, regression):
    """63 leaves at the rate 0.04, stopped early on a tenth of the rows, and refitted on all."""
    X, words = words_as(X, "category")
    X.columns = names = [f"column{number}" for number in range(X.shape[1])]
    kind = lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier
    settings = {"num_leaves": 63, "learning_rate": 0.04, "n_jobs": 1, "verbose": -1}
    X_kept, X_held, y_kept, y_held = train_test_split(X, y, test_size=0.1, random_state=0)
    seen = np.full(len(y_held), True) if regression else np.isin(y_held, y_kept)
    trial = kind(n_estimators=3000, **settings)
    stopping = lightgbm.early_stopping(50, verbose=False)
    trial.fit(X_kept, y_kept, eval_set=[(X_held[seen], y_held[seen])], callbacks=[stopping])
    model = kind(n_estimators=trial.best_iteration_, **settings).fit(X, y)

    def predict(new):
        new = words_as(new, "category")[0] if words else new
        return model.predict(new.set_axis(names, axis=1))

    return model.booster_.save_model, predict


def fit_kernsift(X, y, regression, max_objects=None):
    model = (AutoRegressor if regression else AutoClassifier)(max_objects).fit(X, y)
    return model.save, model.predict


LEARNERS = {
    "catboost": fit_catboost,
    "lightgbm": fit_lightgbm,
    "auto": fit_kernsift,
    "auto100": lambda X, y, regression: fit_kernsift(X, y, regression, max_objects=100),
}


def measure(job):
    name, seed, learner = job
    table, regression = pd.read_csv(fetch(f"tables/{name}.csv.gz")), REAL_TABLES[name].regression
    table = table.iloc[np.random.default_rng(seed).permutation(len(table))].reset_index(drop=True)
    n_test = min(len(table) // 4, 10_000)
    X, y = table.drop(columns="target"), table["target"].to_numpy()
    train = slice(n_test, n_test + 20_000)

    began = time.process_time()
    save, predict = LEARNERS[learner](X[train], y[train], regression)
    seconds = time.process_time() - began
    predicting = []
    for _ in range(2):
        began = time.perf_counter()
        predicted = predict(X[:n_test])
        predicting.append(time.perf_counter() - began)
    with tempfile.TemporaryDirectory() as folder:
        save(f"{folder}/model")
        size = Path(folder, "model").stat().st_size
    truth = y[:n_test]
    error = np.sqrt(np.mean((predicted - truth) ** 2)) / truth.std() if regression else np.mean(predicted != truth)
    return name, seed, learner, error, seconds, min(predicting), size / 1000


def start_worker():
    """Hold the worker at one thread, and load the compiled code before any clock runs."""
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)))
    for y, regression in ((X[0], True), (X[0] > 0, False), ((X[0] > 0) + 2 * (X[1] > 0), False)):
        fit_kernsift(X, y, regression)[1](X)


def report(results):
    means = results.drop(columns="seed").groupby(["table", "learner"], sort=False).mean().unstack()
    ratios = (means["error"] + 0.01).div(means["error", "catboost"] + 0.01, axis=0).drop(columns="catboost")
    speed_ups = means["predict_seconds"].rdiv(means["predict_seconds", "lightgbm"], axis=0)
    by_table = {
        "error": means["error"][["catboost"]],
        "ratio": ratios,
        "seconds": means["seconds"],
        "kilobytes": means["kilobytes"][["auto100"]],
        "predict x lightgbm": speed_ups[["auto", "auto100"]],
    }
    print(pd.concat(by_table, axis=1).round(3).to_string(), end="\n\n")
    summary = {
        "geometric mean ratio": np.exp(np.log(ratios).mean()),
        "worst ratio": ratios.max(),
        "total seconds": means["seconds"].sum(),
        "median kilobytes": means["kilobytes"].median(),
        "predict x lightgbm, geometric mean": np.exp(np.log(speed_ups).mean()),
        "worst": speed_ups.min(),
    }
    print(pd.DataFrame(summary).T.round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES, metavar="TABLE")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="fits that run side by side, each on a core of its own")
    parser.add_argument("--output", help="a TSV file for every single result")
    arguments = parser.parse_args()
    jobs = [(name, seed, each) for name in arguments.tables for seed in range(arguments.splits) for each in LEARNERS]
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn"), start_worker) as pool:
        columns = ["table", "seed", "learner", "error", "seconds", "predict_seconds", "kilobytes"]
        results = pd.DataFrame(pool.map(measure, jobs), columns=columns)
    if arguments.output:
        results.to_csv(arguments.output, sep="\t", index=False)
    report(results)
