"""svm-train and svm-predict, against LIBSVM itself where it is installed."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

FLAGS = [
    "-c 4 -w3 2 -w-1 0.5",
    "-t 0 -h 0",
    "-s 1 -n 0.4 -t 1 -d 2 -r 1",
    "-t 3 -g 0.01 -r -1e-1",
    "-s 2 -n 0.2",
    "-s 3 -p 0.2 -c 2 -m 50",
    "-s 4 -g 0.5",
    "-t 4",
]


@pytest.fixture
def libsvm():
    return pytest.importorskip("libsvm.svmutil", reason="libsvm-official is not installed; it needs a C++ compiler")


@pytest.fixture
def write(rings, tmp_path):
    def write(classes, precomputed=False):
        X, y = rings(240, classes)
        X[:, 3] += y
        labels = np.array([3, -1, 7])[y]
        with open(tmp_path / "data", "w") as file:
            for serial, (label, row) in enumerate(zip(labels, rbf_kernel(X) if precomputed else X, strict=True), 1):
                pairs = [f"0:{serial}"] * precomputed + [f"{k}:{value:.8g}" for k, value in enumerate(row, 1)]
                print(label, *pairs, file=file)
        return X, labels

    return write


def train_theirs(libsvm, flags):
    y, x = libsvm.svm_read_problem("data")
    model = libsvm.svm_train(libsvm.svm_problem(y, x, isKernel="-t 4" in flags), f"{flags} -q")
    libsvm.svm_save_model("theirs", model)


def predict_theirs(libsvm, path, flags="-q"):
    model = libsvm.svm_load_model(path)
    if model.param.svm_type == 1:  # it predicts as C-SVC does, but the binding allots nu-SVC only one decision value
        model.param.svm_type = 0
    labels, _, values = libsvm.svm_predict(*libsvm.svm_read_problem("data"), model, flags)
    return np.array(labels), np.array(values)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("flags", FLAGS)
def test_each_reads_the_others_model_and_both_are_the_same(command, libsvm, write, flags, classes):
    write(classes, precomputed=flags == "-t 4")
    flags = f"{flags} -e 1e-6"
    train_theirs(libsvm, flags)
    assert command("svm-train", *flags.split(), "-q", "data") == (None, "", "")
    labels, values = predict_theirs(libsvm, "theirs")
    np.testing.assert_allclose(predict_theirs(libsvm, "data.model")[1], values, atol=1e-3)
    assert command("svm-predict", "data", "theirs", "output")[0] is None
    on_the_boundary = np.abs(values).min(axis=1) < 1e-6
    np.testing.assert_allclose(np.loadtxt("output")[~on_the_boundary], labels[~on_the_boundary], atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_go_both_ways(command, libsvm, write, classes):
    write(classes)
    train_theirs(libsvm, "-b 1")
    command("svm-train", "-b", "1", "data", "ours")
    found = {}
    for model in ("ours", "theirs"):
        labels, found[model] = predict_theirs(libsvm, model, "-b 1 -q")
        command("svm-predict", "-b", "1", "data", model, "output")
        order = libsvm.svm_load_model("theirs").get_labels()
        assert Path("output").read_text().splitlines()[0].split() == ["labels", *map(str, order)]
        np.testing.assert_allclose(np.loadtxt("output", skiprows=1), np.column_stack([labels, found[model]]), atol=1e-5)
    assert np.abs(found["ours"] - found["theirs"]).mean() < 0.03


def test_scores_are_printed_in_the_lines_that_scripts_parse(command, write):
    X, y = write(3)
    command("svm-train", "data")
    right = np.count_nonzero(SVC(gamma=0.25).fit(X, y).predict(X) == y)
    said = command("svm-predict", "data", "data.model", "output")[1]
    assert said == f"Accuracy = {right / 2.4:g}% ({right}/240) (classification)\n"
    said = command("svm-train", "-v", "5", "data", "unwritten")[1]
    assert said.startswith("Cross Validation Accuracy = ") and not Path("unwritten").exists()
    assert right / 2.4 - 15 < float(said.split()[-1].rstrip("%")) < right / 2.4


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("-x 1 data", "-x"),
        ("-t 5 data", "-t takes"),
        ("-c 0 data", "-c takes"),
        ("-s 2 -b 1 data", "-b 1"),
        ("-s 3 -w1 2 data", "-wi"),
        ("data data", "also an input"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(command, write, words, named):
    write(2)
    error, _, said = command("svm-train", *words.split())
    assert error and named in f"{error}{said}"


def test_a_truncated_model_is_refused(command, write):
    write(2)
    command("svm-train", "data", "model")
    Path("model").write_text("".join(Path("model").read_text().splitlines(keepends=True)[:-3]))
    assert "truncated" in command("svm-predict", "data", "model", "output")[0]
    assert not Path("output").exists()
