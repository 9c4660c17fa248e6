import gzip
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.svm import SVC

from kernsift import load_model
from kernsift.compute.budget import OverBudget


def held_out(said):
    """The first score that `fit` printed, its standard error, and the trivial answer's."""
    return map(float, re.search(r"held out: \D+ (\S+) \+- (\S+) \(trivial answer: (\S+)\)", said).groups())


def write(name, X, y):
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(name, index=False)


@pytest.mark.parametrize("options", ["--learner exact", "--learner mean_rule", "--C 3 --gamma 0.5"])
def test_the_held_out_score_and_the_probabilities_hold_on_fresh_rows(rings, command, options):
    X, y = rings(2400, classes=3, width=3)
    write("train.csv", X[:400], y[:400])
    write("new.csv", X[400:], y[400:])
    error, _, said = command("fit", "train.csv", "model", *options.split())
    assert error is None and "warning" not in said
    value, standard_error, trivial = held_out(said)
    _, printed, metrics = command("predict", "model", "new.csv", "--probabilities")
    lines = np.loadtxt(io.StringIO(printed))
    assert np.array_equal(lines[:, 0], lines[:, 1:].argmax(axis=1))
    fresh = log_loss(y[400:], lines[:, 1:] / lines[:, 1:].sum(axis=1, keepdims=True))
    assert abs(fresh - value) < 3 * standard_error < 0.3 and trivial == pytest.approx(np.log(3), abs=0.02)
    assert float(re.search(r"log_loss (\S+)", metrics)[1]) == pytest.approx(fresh, abs=0.02)
    assert re.search(r"held out: .*", said)[0] in command("inspect", "model")[1]


@pytest.mark.parametrize("learner", ["auto", "relevance", "streaming", "local", "exact"])
@pytest.mark.parametrize("regression", [False, True])
def test_noise_gets_a_warning(random, command, regression, learner):
    write("noise.csv", random.normal(size=(300, 4)), random.normal(size=300) if regression else np.arange(300) % 2)
    error, _, said = command("fit", "noise.csv", "model", "--learner", learner)
    assert error is None and "warning: this model is no better than the trivial answer: the columns may" in said


def test_a_metric_that_needs_a_threshold_saves_one(random, command):
    y = (random.random(800) < 0.08).astype(int)
    write("rare.csv", random.normal(size=(800, 2)) + y[:, None], y)
    scores = []
    for metric in ("log_loss", "balanced_accuracy"):
        assert command("fit", "rare.csv", "model", "--learner", "exact", "--metric", metric)[0] is None
        predicted = np.array(command("predict", "model", "rare.csv")[1].split(), int)
        scores.append(balanced_accuracy_score(y, predicted))
    assert scores[1] > scores[0] + 0.1
    assert "its own is above 0.0" in command("inspect", "model")[1]


def test_given_settings_mean_what_they_do_to_libsvm(rings, command, svm_file):
    X, y = rings(150)
    assert command("fit", svm_file(3 * X, y), "model", "--C", 5, "--gamma", 0.02)[0] is None
    assert load_model("model").relevant_objects_.tolist() == sorted(SVC(C=5, gamma=0.02).fit(3 * X, y).support_)
    assert command("export", "model", "svm.model")[0] is None


def test_a_regression_that_tunes_nothing_still_has_a_held_out_score(random, command):
    x = random.normal(size=(400, 1))
    write("curve.csv", x, np.sin(x[:, 0]) + 0.2 * random.normal(size=400))
    value, error, trivial = held_out(command("fit", "curve.csv", "model", "--C", 1, "--gamma", 1)[2])
    assert value == pytest.approx(0.2**2, abs=3 * error) and trivial > 0.3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--learner relevance --gamma 2", "the relevance learner does not take --gamma"),
        ("--kernel linear --max-objects 5", "the exact learner does not take --max-objects"),
        ("--learner exact --metric mae", "must be auto or one of accuracy"),
        ("--learner mean_rule --task regression", "only classifies"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(rings, command, options, message):
    write("train.csv", *rings(50))
    assert message in command("fit", "train.csv", "model", *options.split())[0]


def test_a_refusal_for_memory_names_the_options(rings, command, monkeypatch):
    def refuse(*arguments):
        raise OverBudget("training", 900, 64, ["lower {max_objects}"])

    monkeypatch.setattr("kernsift.commands.fit.make_learner", refuse)
    write("train.csv", *rings(50))
    assert command("fit", "train.csv", "model")[0].endswith("raise --memory-mb to 900, or lower --max-objects")


@pytest.mark.parametrize("name", ["train.csv", "data.svm"])
def test_a_cache_that_cannot_be_written_costs_only_time(rings, command, svm_file, on_disk, monkeypatch, name):
    X, y = rings(100)
    write("train.csv", X, y)
    svm_file(X, y)
    Path(f"{name}.gz").write_bytes(gzip.compress(Path(name).read_bytes()))
    words = "fit", f"{name}.gz", "model", "--C", 1, "--gamma", 0.5
    wanted = command(*words)
    monkeypatch.setenv("KERNSIFT_CACHE", f"{name}/not a folder")
    assert wanted[0] is None and command(*words) == wanted
