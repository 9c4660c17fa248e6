"""The default relevance machines on real tables: beside a grid search of SVC, and without each of their heuristics."""

import os
import pickle
import subprocess
import sys
import time
import warnings
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import pandas as pd
from harness import main, row, timed
from problems import SEED
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import kernsift
from kernsift import RelevanceClassifier, RelevanceRegressor
from kernsift.compute.threads import thread_count
from kernsift.data.download import fetch
from kernsift.data.real_tables import REAL_TABLES
from kernsift.selection.relevance import Space

SPLITS = int(os.environ.get("SPLITS", 3))
TEST_ROWS = 4000
CLASSIFICATION = [name for name, table in REAL_TABLES.items() if not table.regression and name != "covtype"]
ABLATED_TABLES = ("phoneme", "spambase", "satimage", "digits", "shuttle", "california", "cpu_act", "kin8nm")
# For each heuristic, the values that turn it off.
ABLATIONS = {
    "nothing": {},
    "exchanges": {"solvers.forward_selection.EXCHANGED": 0},
    "the larger final sample": {"fitting.growth.FINAL_SAMPLE": 200},
    "the charge for size": {"selection.relevance.OBJECTS_PER_ERROR": np.inf},
    "looking ahead": {"selection.relevance.LOOK_AHEAD": 1},
    "moving the ridge term": {"selection.relevance.BETA_STEPS": ()},
    "the heats": {"selection.relevance.HEAT_ROWS": np.inf},
    "trying all the functions": {"selection.relevance.CLEARLY": np.inf},
    "screening": {"estimators.relevance_machine.Space": lambda count, _, betas: Space(count, None, betas)},
    "the larger of equal ridge terms": {"selection.screening.SAME_ERROR": 0},
    "the widest RBF": {"compare.families.WIDEST": 0},
    "limiting the worst row": {
        "selection.screening.limit_worst": np.asarray,
        "selection.relevance_folds.limit_worst": np.asarray,
    },
}
TIMED_REGRESSOR = """
import pickle, sys, time
from kernsift import RelevanceRegressor
X, y, X_test, y_test = pickle.load(sys.stdin.buffer)
RelevanceRegressor().fit(X[:200], y[:200])
began = time.perf_counter()
model = RelevanceRegressor().fit(X, y)
print(time.perf_counter() - began, model.score(X_test, y_test), len(model.relevant_objects_))
"""


def chosen(names):
    """The environment variable TABLES, a list with commas, narrows any case."""
    return [name for name in names if name in os.environ.get("TABLES", name).split(",")]


def splits(name, n_rows, count=SPLITS):
    """Yield (X, y, test X, test y), with categories one-hot and gaps filled, so that every peer gets the same."""
    if name == "digits":
        X, y = load_digits(return_X_y=True)
    else:
        table = pd.read_csv(fetch(f"tables/{name}.csv.gz"))
        y = table.pop("target").to_numpy()
        numbers = pd.get_dummies(table).astype(float)
        X = numbers.fillna(numbers.mean()).to_numpy()
    for seed in range(SEED, SEED + count):
        train, test = np.split(np.random.default_rng(seed).permutation(len(y))[: n_rows + TEST_ROWS], [n_rows])
        if not is_regression(name):
            test = test[np.isin(y[test], y[train])]
        yield X[train], y[train], X[test], y[test]


def is_regression(name):
    return name in REAL_TABLES and REAL_TABLES[name].regression


def machine(name):
    return RelevanceRegressor() if is_regression(name) else RelevanceClassifier()


def fresh_loss(model, X, y):
    if isinstance(model, RelevanceRegressor):
        return np.mean((model.predict(X) - y) ** 2)
    return log_loss(y, model.predict_proba(X), labels=model.classes_)


def svc_grid(X, y):
    settings = {"svc__C": np.geomspace(0.25, 1000, 5), "svc__gamma": np.geomspace(0.03, 8, 5) / X.shape[1]}
    return GridSearchCV(make_pipeline(StandardScaler(), SVC()), settings, n_jobs=thread_count()).fit(X, y)


def warm_up():
    X, y = load_digits(return_X_y=True)
    RelevanceClassifier().fit(X[:60], y[:60])
    svc_grid(X[:60], y[:60] % 2)


def grid():
    """Speed, accuracy and size beside a 5-fold, 5 x 5 search of SVC."""
    warm_up()
    sizes = {"phoneme": 2000, "spambase": 2000, "satimage": 1000, "digits": 1000}
    for name in chosen(sizes):
        found = []
        for X, y, X_test, y_test in splits(name, sizes[name]):
            seconds, ours = timed(lambda: RelevanceClassifier().fit(X, y))
            peer_seconds, peer = timed(lambda: svc_grid(X, y))
            accuracies = [100 * model.score(X_test, y_test) for model in (ours, peer)]
            objects = len(ours.relevant_objects_), len(peer.best_estimator_[-1].support_)
            found.append([seconds, peer_seconds, *accuracies, *objects])
        seconds, peer_seconds, accuracy, peer_accuracy, objects, peer_objects = np.mean(found, axis=0)
        row(
            f"{name}, {sizes[name]:,} rows",
            seconds=seconds,
            times_as_fast=peer_seconds / seconds,
            accuracy=accuracy,
            grid_accuracy=peer_accuracy,
            objects=objects,
            share_of_grid_objects=objects / peer_objects,
        )


def probabilities():
    """Log loss on 2,000 rows of each classification table, beside the searched SVC with calibration. One split."""
    ratios = []
    for name in chosen(CLASSIFICATION):
        X, y, X_test, y_test = next(splits(name, 2000))
        ours = RelevanceClassifier().fit(X, y)
        # The folds are listed, since a class may have fewer rows than folds.
        folds = [(np.flatnonzero(np.arange(len(y)) % 5 != k), np.arange(k, len(y), 5)) for k in range(5)]
        peer = CalibratedClassifierCV(svc_grid(X, y).best_estimator_, cv=folds).fit(X, y)
        loss, peer_loss = fresh_loss(ours, X_test, y_test), fresh_loss(peer, X_test, y_test)
        ratios.append(loss / peer_loss)
        row(name, log_loss=loss, calibrated_svc=peer_loss, ratio=ratios[-1], objects=len(ours.relevant_objects_))
    row("all", mean_ratio=np.mean(ratios), worst_ratio=max(ratios))


def regressor():
    """Time on 2,000 rows. RELEASED_SOURCE may name the src folder of another version, to time that too."""
    sources = {"now": os.path.dirname(kernsift.__path__[0]), "released": os.environ.get("RELEASED_SOURCE")}
    for name in chosen(("california", "cpu_act", "kin8nm", "power_plant")):
        data = pickle.dumps(next(splits(name, 2000)))
        for version, source in sources.items():
            if source:
                environment = os.environ | {"PYTHONPATH": source, "OMP_NUM_THREADS": str(thread_count())}
                output = subprocess.check_output([sys.executable, "-c", TIMED_REGRESSOR], input=data, env=environment)
                seconds, r2, objects = map(float, output.split())
                row(f"{name}, {version}", seconds=seconds, r2=r2, objects=objects)


def held_out():
    """The loss that a fit reports over its loss on fresh rows, on 500 rows. Below 1, the report flatters."""
    ratios = []
    for name in chosen(ABLATED_TABLES):
        found = []
        for X, y, X_test, y_test in splits(name, 500):
            model = machine(name).fit(X, y)
            found.append([model.held_out_.estimates[0].value, fresh_loss(model, X_test, y_test)])
        reported, fresh = np.mean(found, axis=0)
        ratios.append(reported / fresh)
        row(name, reported=reported, fresh=fresh, ratio=ratios[-1])
    row("all", geometric_mean_ratio=np.exp(np.mean(np.log(ratios))))


def ablations():
    """The test loss without each heuristic, over that with all of them, on 1,000 rows."""
    warm_up()
    tables = {name: list(splits(name, 1000, count=2)) for name in chosen(ABLATED_TABLES)}
    reference = None
    for label, changes in ABLATIONS.items():
        losses, objects, began = [], [], time.process_time()
        with ExitStack() as stack:
            for target, value in changes.items():
                stack.enter_context(patch(f"kernsift.{target}", value))
            for name, parts in tables.items():
                models = [machine(name).fit(X, y) for X, y, _, _ in parts]
                losses.append(np.mean([fresh_loss(m, *part[2:]) for m, part in zip(models, parts, strict=True)]))
                objects += [len(model.relevant_objects_) for model in models]
        reference = reference or losses
        ratios = np.divide(losses, reference)
        row(
            f"without {label}",
            loss_ratio=np.exp(np.log(ratios).mean()),
            worst=f"{ratios.max():.2f} ({list(tables)[ratios.argmax()]})",
            best=f"{ratios.min():.2f} ({list(tables)[ratios.argmin()]})",
            objects=np.mean(objects),
            seconds=time.process_time() - began,
        )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn")
    main(grid, probabilities, regressor, held_out, ablations)
