"""Studies: their cells, their shared jobs, and the choice among them."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

from kernsift.experiments.intervals import Runs

GUESSER = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

class Guesser(ClassifierMixin, BaseEstimator):
    def __init__(self, salt=0):
        self.salt = salt

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return self.classes_[(np.sin(1000 * (self.salt + 1) * X[:, 0]) > 0).astype(int)]
"""


def read(path):
    return pd.read_csv(path, sep="\t")


def answers(folder):
    return json.loads((folder / "settings.json").read_text())["answers"]


def test_two_keys_make_a_grid_and_methods_that_ignore_one_share_their_jobs(tmp_path, run_in_process):
    study = {"name": "grid", "kind": "baselines", "data": "breast_cancer", "splits": 1, "methods": ["svm", "logistic"]}
    vary = {"C": [1e-4, 10], "gamma": [0.01, 100]}
    ran = run_in_process(tmp_path, {"experiments": [study | {"vary": vary}]})
    summary = read(tmp_path / "results/grid/summary.tsv")
    assert len(summary) == 8 and summary.columns[:2].tolist() == ["C", "gamma"]
    assert sum(job.name.startswith("logistic") for job in ran) == 2
    (answer,) = answers(tmp_path / "results/grid")
    assert answer["recommended"] == "svm, C 10, gamma 0.01" and answer["baseline"] == "logistic, C 10"
    assert (answer["model"], answer["rows"]) == ("model.npz", 569)

    other = study | {"name": "other", "C": 10, "methods": ["logistic"]}
    ran = run_in_process(tmp_path, {"experiments": [study | {"vary": vary}, other]})
    assert "baselines" not in {job.stage for job in ran}
    assert pickle.loads((tmp_path / "results/other/model.pkl").read_bytes()).classes_.tolist() == [
        "benign",
        "malignant",
    ]


def test_the_choice_among_many_guessers_does_not_flatter_the_winner(tmp_path, run_in_process, random):
    (tmp_path / "guessers.py").write_text(GUESSER)
    pd.DataFrame({"x": random.normal(size=200), "label": random.permutation(200) % 2}).to_csv(
        tmp_path / "noise.csv", index=False
    )
    methods = [{"method": "guessers:Guesser", "settings": {"salt": salt}} for salt in range(12)]
    study = {"name": "noise", "kind": "large_scale", "data": {"train": "noise.csv"}, "standardise": True}
    run_in_process(tmp_path, {"experiments": [study | {"methods": methods}]})
    (answer,) = answers(tmp_path / "results/noise")
    assert answer["low"] < 0.5 < answer["high"] and "trivial answer" in answer["verdict"]
    assert answer["score"] < read(tmp_path / "results/noise/summary.tsv")["score"].max()


def test_the_choice_ignores_the_test_labels(tmp_path, run_in_process, random):
    x = random.normal(size=300)
    pd.DataFrame({"x": x[:200], "label": x[:200] > 0}).to_csv(tmp_path / "train.csv", index=False)
    pd.DataFrame({"x": x[200:], "label": x[200:] < 0}).to_csv(tmp_path / "reversed.csv", index=False)
    study = {
        "name": "fixed",
        "kind": "large_scale",
        "data": {"train": "train.csv", "test": "reversed.csv"},
        "methods": ["sklearn.dummy:DummyClassifier", "sklearn.tree:DecisionTreeClassifier"],
    }
    run_in_process(tmp_path, {"experiments": [study]})
    (answer,) = answers(tmp_path / "results/fixed")
    assert answer["recommended"] == "sklearn.tree:DecisionTreeClassifier" and answer["score"] < 0.1
    assert answer["verdict"] == "Nothing clearly beats the trivial answer."


def runs_of(right):
    """One run's accuracy, with each row left out in turn."""
    left_out = (right.sum() - right) / (len(right) - 1)
    return Runs("accuracy", np.array([right.mean()]), [left_out], np.array([len(right)]), np.array([1000]), True)


def test_a_difference_is_judged_on_paired_rows():
    rows = np.arange(400)
    better, worse, other = runs_of(rows < 300), runs_of(rows < 290), runs_of(rows >= 110)
    assert better.half_width() == pytest.approx(1.96 * np.sqrt(0.75 * 0.25 / 399))
    assert better.clearly_beats(worse)  # ten rows gained and none lost, though the intervals overlap
    assert not better.clearly_beats(other)  # the same gain, with a hundred rows lost


def test_a_perfect_score_on_few_rows_is_not_certain():
    assert runs_of(np.ones(30)).interval() == pytest.approx((0.9, 1))
