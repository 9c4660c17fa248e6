"""Every kind of experiment, through `kernsift run`, on small files."""

import json
import lzma
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.datasets import dump_svmlight_file

from kernsift import load_model
from kernsift.compute.devices import find_devices
from kernsift.config import Sweep
from kernsift.data.download import REMOTES
from kernsift.experiments.datasets import open_dataset, split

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
    {"name": "capped", "kind": "large_scale", "data": FILE, "memory_limit_mb": 1, "methods": ["sgd"]},
    {"name": "scaling", "kind": "scaling", "data": FILE, "workers": [1], "n_estimators": 2, "sample_size": 300},
    {
        "name": "plain",
        "kind": "baselines",
        "data": "patients",
        "splits": 3,
        "time_limit": 8,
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
    {"name": "fixed", "kind": "baselines", "data": FILE, "splits": 2, "methods": ["majority"]},
]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("kinds"), np.random.default_rng(0)
    X = random.normal(size=(3000, 3))
    y = np.hypot(X[:, 0], X[:, 1]) > 1.2
    with lzma.open(folder / "rows.svm.xz", "wb") as file:
        dump_svmlight_file(X, y, file, zero_based=False)
    pd.DataFrame({"x": X[:80, 0], "y": np.sin(X[:80, 0]) + 0.05 * X[:80, 1]}).to_csv(folder / "curve.csv", index=False)
    (folder / "mine.py").write_text("def gap(a, b):\n    return abs(a - b.T)\n")
    np.save(folder / "stack.npy", np.square(X[:120, None] - X[:120]))
    np.savetxt(folder / "labels.txt", y[:120], "%d")
    steps = [{"name": "steps", "kind": "matrix_steps", "sizes": [16, 64]}] * bool(find_devices())
    (folder / "c.yaml").write_text(yaml.safe_dump({"experiments": EXPERIMENTS + steps, "results": "out put"}))
    result = subprocess.run(
        [sys.executable, "-m", "kernsift", "run", "c.yaml", "--", "--cores", "2"],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr[-3000:]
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


def test_a_method_that_fails_or_overruns_sinks_no_other(results):
    table = summary(results, "plain")
    assert (
        table["method"][:2].tolist() == ["lda", "majority"]
        and table["low"][0] < table["accuracy"][0] < table["high"][0]
    )
    assert "not linearly separable" in table["status"][2] and table["status"][3] == "over the limit of 8 s"
    assert "invented" in json.loads((results / "plain/settings.json").read_text())["data"]["about"]


def test_given_test_rows_get_the_binomial_interval(results):
    row = summary(results, "fixed").iloc[0]
    half = 1.96 * np.sqrt(row["accuracy"] * (1 - row["accuracy"]) / 500)
    assert (row["low"], row["high"]) == pytest.approx((row["accuracy"] - half, row["accuracy"] + half), abs=1e-4)


def test_a_stored_sample_grows_linearly(results):
    assert summary(results, "growth")["model_bytes_exponent"][0] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("name", "sizes"), [("susy", (30, 10)), ("higgs", (30, 10)), ("epsilon", (40, 40))])
def test_the_large_catalogue_entries_on_small_files_of_their_form(name, sizes, tmp_path, monkeypatch, random):
    from kernsift.data.catalogue import CATALOGUE
    from kernsift.data.files import OPENERS

    entry = CATALOGUE[name]
    monkeypatch.setitem(CATALOGUE, name, entry._replace(test_rows=entry.test_rows and 10))
    monkeypatch.setenv("KERNSIFT_DATA", str(tmp_path))
    (tmp_path / "libsvm").mkdir()
    for file in entry.downloads:
        width = REMOTES[file].shape[1]
        monkeypatch.setitem(REMOTES, file, REMOTES[file]._replace(shape=(40, width)))
        with OPENERS[os.path.splitext(file)[1]](tmp_path / file, "wb") as packed:
            dump_svmlight_file(random.normal(size=(40, width)), np.arange(40) % 2, packed, zero_based=False)
    dataset = open_dataset(name, tmp_path)
    assert (len(dataset.train), len(dataset.test)) == sizes


def test_no_chain_and_no_near_duplicate_straddles_a_split(real_data):
    texts = {
        "train": [str(real_data / "text/SMSSpamCollection")],
        "format": "table",
        "header": False,
        "test": [],
        "test_rows": None,
    }
    for data, by in (("rs126", "groups"), (texts, "near_duplicates")):
        dataset = open_dataset(data, real_data)
        train, test = split(dataset, Sweep(name="a", kind="sweep", data="digits", split_by=by), 0, 0)
        groups = dataset.train.groups if by == "groups" else dataset.duplicate_groups
        assert len(train) + len(test) == len(groups) and not set(groups[train.numbers]) & set(groups[test.numbers])
    assert 4900 < len(set(groups)) < 5171  # that many are distinct to the letter


def test_a_split_by_near_duplicates_keeps_groups_whole_too(tmp_path, random):
    texts = [" ".join(map(str, random.integers(1e6, size=6))) for _ in range(40)]
    rows = np.arange(80)
    table = pd.DataFrame({"site": rows // 8 * 10 + (rows % 8 + 1) // 2, "note": np.repeat(texts, 2), "label": rows % 2})
    table.to_csv(tmp_path / "t.csv", index=False)
    data = {"train": [str(tmp_path / "t.csv")], "group": "site", "text": ["note"], "test": [], "test_rows": None}
    experiment = Sweep(name="a", kind="sweep", data="digits", split_by="near_duplicates")
    train, test = split(open_dataset(data, tmp_path), experiment, 0, 0)
    assert len(test) and not set(train.numbers // 8) & set(test.numbers // 8)  # each eight rows form a chain


def test_a_sweeps_model_reads_matrices_with_every_objects_column(results, command):
    _, predicted, _ = command("predict", results / "stack/model.npz", results.parent / "stack.npy")
    assert np.mean(np.array(predicted.split(), int) == np.loadtxt(results.parent / "labels.txt")) > 0.85


def test_a_split_keeps_copies_together_and_a_rare_class_on_both_sides(tmp_path, random):
    origins = np.append(np.arange(200), np.arange(180, 200))
    table = pd.DataFrame({"x": random.normal(size=200)[origins], "label": origins < 6})
    table.to_csv(tmp_path / "t.csv", index=False)
    dataset = open_dataset({"train": [str(tmp_path / "t.csv")], "test": [], "test_rows": None}, tmp_path)
    for number in range(20):
        train, test = split(dataset, Sweep(name="a", kind="sweep", data="digits"), 0, number)
        assert not set(origins[train.numbers]) & set(origins[test.numbers])
        assert len(set(train.labels)) == len(set(test.labels)) == 2
