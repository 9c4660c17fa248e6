"""Every kind of experiment, on small files."""

import json
import lzma

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, load_diabetes

from kernsift import load_model
from kernsift.compute.devices import find_devices

FILE = {"train": "rows.svm.xz", "test_rows": 500}
SMALL = {"method": "mean_rule", "n_estimators": 2, "sample_size": 300}
EXPERIMENTS = [
    {
        "name": "curve",
        "kind": "sweep",
        "data": {"train": "curve.csv"},
        "splits": 1,
        "functions": [{"form": "rbf"}, "mine:gap"],
    },
    {
        "name": "stack",
        "kind": "sweep",
        "data": {"train": "stack.npy", "labels": "labels.txt"},
        "splits": 1,
        "mu": [0, 0.5],
        "selectivity": 0.1,
    },
    {"name": "large", "kind": "large_scale", "data": FILE, "C": 10, "methods": [SMALL, "libsvm", "block_minimisation"]},
    {
        "name": "numbers",
        "kind": "large_scale",
        "data": {"train": "curve.csv"},
        "C": "cv",
        "gamma": "cv",
        "methods": ["svr", "libsvm", "sgd", "mean_rule"],
    },
    {"name": "capped", "kind": "large_scale", "data": FILE, "memory_limit_mb": 1, "methods": ["sgd"]},
    {"name": "scaling", "kind": "scaling", "data": FILE, "workers": [1], "n_estimators": 2, "sample_size": 300},
    {
        "name": "plain",
        "kind": "baselines",
        "data": "patients",
        "textbook": True,
        "splits": 3,
        "time_limit": 5,
        "methods": [
            "majority",
            "lda",
            "hard_margin_svm",
            {"method": "random_forest", "settings": {"n_estimators": 100_000}},
        ],
    },
    {
        "name": "growth",
        "kind": "learning_curve",
        "data": FILE,
        "splits": 1,
        "sizes": [200, 2000],
        "methods": ["parzen"],
    },
    {"name": "svr", "kind": "baselines", "data": "diabetes", "splits": 1, "methods": ["svm"]},
    {"name": "fixed", "kind": "baselines", "data": FILE, "splits": 2, "methods": ["majority"]},
]


@pytest.fixture(scope="module")
def results(tmp_path_factory, run_in_process):
    folder, random = tmp_path_factory.mktemp("kinds"), np.random.default_rng(0)
    X = random.normal(size=(3000, 3))
    y = np.hypot(X[:, 0], X[:, 1]) > 1.2
    with lzma.open(folder / "rows.svm.xz", "wb") as file:
        dump_svmlight_file(X, y, file, zero_based=False)
    pd.DataFrame({"x": X[:80, 0], "y": np.sin(X[:80, 0]) + 0.05 * X[:80, 1]}).to_csv(folder / "curve.csv", index=False)
    (folder / "mine.py").write_text("def gap(a, b):\n    return abs(a - b.T)\n")
    np.save(folder / "stack.npy", np.square(X[:120, None] - X[:120]))
    np.savetxt(folder / "labels.txt", y[:120], "%d")
    steps = [{"name": "steps", "kind": "matrix_steps", "sizes": [16, 64]}] if find_devices() else []
    run_in_process(folder, {"experiments": EXPERIMENTS + steps, "results": "out put", "scheduler": "threads"})
    return folder / "out put"


def summary(results, name):
    return pd.read_csv(results / name / "summary.tsv", sep="\t")


def test_sweeps_show_the_trivial_baselines(results):
    errors = summary(results, "curve").set_index("method")["mse"]
    assert errors["relevance machine"] < 0.01 < errors["linear"] < errors["mean"] and "random objects" in errors
    assert summary(results, "stack")["accuracy"][0] > 0.85
    assert pd.read_csv(results / "stack/path.tsv", sep="\t")["beta"].tolist() == [1, 0.5]


def test_large_scale(results):
    assert (summary(results, "large")["accuracy"] > 0.95).tolist() == [True, True, False]
    assert load_model(results / "large/model.npz").predict([[0, 0, 0], [3, 0, 0]]).tolist() == [0, 1]
    assert summary(results, "capped")["status"].tolist() == ["over the limit of 1 MB"]
    timing = summary(results, "scaling").iloc[0]
    assert timing["sampling_seconds"] + timing["training_seconds"] == pytest.approx(timing["fit_seconds"], rel=1e-5)


def test_large_scale_regression(results):
    table = summary(results, "numbers")
    assert (table["mse"][:2] < 0.02).all() and table["mse"][2] < table["trivial"][2]
    assert table["mse"][0] == pytest.approx(table["mse"][1], rel=0.05) and table["chosen_gamma"][0] > 0
    assert table["status"][3] == "failed: this method is for classification"


def test_the_svr_baseline_is_saved_as_a_model_in_the_targets_units(results):
    X, y = load_diabetes(return_X_y=True)
    assert load_model(results / "svr/model.npz").score(X, y) > 0.45


def test_a_sweeps_model_is_refitted_on_every_row(results):
    (answer,) = json.loads((results / "curve/settings.json").read_text())["answers"]
    assert answer["rows"] == 80 and summary(results, "curve")["rows"][0] == 60
    assert answer["command"] == "kernsift predict 'out put/curve/model.npz' DATA --function mine:gap"


def test_the_overview_spans_the_experiments(results):
    overview = pd.read_csv(results / "overview.tsv", sep="\t").set_index("experiment")
    assert overview.index.tolist()[: len(EXPERIMENTS)] == [experiment["name"] for experiment in EXPERIMENTS]
    assert overview.loc["fixed", "verdict"] == "Nothing clearly beats the trivial answer."
    assert overview.loc["large", "baseline"] == "LIBSVM"


def test_textbook_figures_are_shown_only_when_asked_for(results):
    assert (results / "report.html").read_text().count("<figcaption>Left: the training rows along Fisher") == 1
    assert (results / "fixed/geometry.png").exists()


def test_a_method_that_fails_or_overruns_sinks_no_other(results):
    table = summary(results, "plain")
    assert (
        table["method"][:2].tolist() == ["lda", "majority"]
        and table["low"][0] < table["accuracy"][0] < table["high"][0]
    )
    assert "not linearly separable" in table["status"][2] and table["status"][3] == "over the limit of 5 s"
    assert "invented" in json.loads((results / "plain/settings.json").read_text())["data"]["about"]


def test_given_test_rows_get_the_binomial_interval(results):
    row = summary(results, "fixed").iloc[0]
    half = 1.96 * np.sqrt(row["accuracy"] * (1 - row["accuracy"]) / 500)
    assert (row["low"], row["high"]) == pytest.approx((row["accuracy"] - half, row["accuracy"] + half), abs=1e-4)


def test_a_stored_sample_grows_linearly(results):
    assert summary(results, "growth")["model_bytes_exponent"][0] == pytest.approx(1, abs=0.1)


def test_a_sweeps_model_reads_matrices_with_every_objects_column(results, command):
    _, predicted, _ = command("predict", results / "stack/model.npz", results.parent / "stack.npy")
    assert np.mean(np.array(predicted.split(), int) == np.loadtxt(results.parent / "labels.txt")) > 0.85
