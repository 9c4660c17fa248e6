from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from kernsift import ExactSVC, load_model, open_table
from kernsift.data.reading import training_labels
from kernsift.data.sources import ArraySource


@pytest.fixture
def table(rings, command):
    X, y = rings(300)
    table = pd.DataFrame(X * [1e4, 1e-3, 1, 1], columns=list("abcd")).assign(
        site=np.resize(["n", "s"], 300), Diagnosis=np.array(["=ill", "007"])[y]
    )
    table.to_csv("train.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    return table


def test_a_spreadsheet_export(table, command):
    error, _, said = command("fit", "train.csv", "model")
    assert error is None and "chose: AutoClassifier" in said and "'Diagnosis'" in said and "numbers: site)" in said
    _, labelled, metrics = command("predict", "model", "train.csv")
    assert np.mean(labelled.split() == table["Diagnosis"]) > 0.9 and metrics.startswith("accuracy 0.9")
    table[["site", "d", "c", "b", "a"]].rename(columns=str.upper).assign(note="x").to_csv("new.csv", index=False)
    assert command("predict", "model", "new.csv")[1:] == (labelled, "")
    scores = [
        line.split("\t") for line in command("predict", "model", "new.csv", "--scores", "--names")[1].splitlines()
    ]
    assert scores[4][0] == "row 5" and all((label == "=ill") == (float(score) > 0) for _, label, score in scores)


def test_libsvm_labels_come_back_as_written(rings, command, svm_file):
    X, y = rings(200)
    path = svm_file(X, 2 * y - 1)
    path.write_text("".join(f"+{line}" if line[0] == "1" else line for line in path.read_text().splitlines(True)))
    assert "AutoClassifier" in command("fit", path, "model", "--max-objects", 5)[2]
    assert set(command("predict", "model", path)[1].split()) == {"+1", "-1"}
    assert len(load_model("model").relevant_objects_) <= 5


@pytest.mark.parametrize(("rows", "embedding"), [(100, "Robust"), (2500, "Learned")])
def test_a_small_curve_gets_a_plain_function_and_a_large_one_a_learned(random, command, rows, embedding):
    x = random.normal(size=rows)
    pd.DataFrame({"x": x, "target": np.sin(x)}).to_csv("curve.tsv", sep="\t")
    assert f"embedding {embedding}" in command("fit", "curve.tsv", "model", "--max-objects", 30)[2]
    np.testing.assert_allclose(
        np.array(command("predict", "model", "curve.tsv")[1].split(), float), np.sin(x), atol=0.05
    )


def test_fasta_gets_a_prediction_for_every_residue(random, command):
    chains = ["".join(np.repeat(random.choice(list("VDKI"), 10), 6)) for _ in range(6)]
    Path("a.fasta").write_text("".join(f">c{k}\n{chain}\n" for k, chain in enumerate(chains)))
    Path("s.fasta").write_text(
        "".join(f">c{k}\n{chain.translate(str.maketrans('VIDK', 'EECH'))}\n" for k, chain in enumerate(chains))
    )
    assert command("fit", "a.fasta", "model", "--labels", "s.fasta")[0] is None
    predicted = np.array(command("predict", "model", "a.fasta")[1].split())
    assert np.mean((predicted == "strand") == np.isin(list("".join(chains)), ["V", "I"])) > 0.8


def test_two_matrices(rings, command):
    X, y = rings(90, width=2)
    for name, rows in (("train", X[:60]), ("new", X[60:])):
        np.save(f"{name}.npy", cdist(rows, X[:60]))
        np.savetxt(f"{name}.csv", rows @ X[:60].T, delimiter=",")
    np.savetxt("labels.txt", y[:60], "%d")
    assert (
        "functions: train" in command("fit", "train.npy", "model", "--matrix", "train.csv", "--labels", "labels.txt")[2]
    )
    assert (
        np.mean(np.array(command("predict", "model", "new.npy", "--matrix", "new.csv")[1].split(), int) == y[60:]) > 0.8
    )
    assert "needs (objects, 60, 2)" in command("predict", "model", "new.npy")[0]


def test_an_own_function_is_passed_again(rings, command, svm_file):
    Path("own_measures.py").write_text("def city(a, b):\n    return abs(a[:, None, :2] - b[:, :2]).sum(axis=2)\n")
    path = svm_file(*rings(100))
    assert command("fit", path, "model", "--function", "own_measures:city")[0] is None
    assert "'own_measures:city'" in command("predict", "model", path)[0]
    assert "accuracy 0.9" in command("predict", "model", path, "--function", "own_measures:city")[2]
    assert "cannot be imported" in command("fit", path, "model", "--function", "own_measures:town")[0]


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("", ["missing.csv", "model"], "missing.csv: No such file"),
        ("x,label\n1,a\n2,b\nthree,a\n", ["bad.csv", "model"], "bad.csv, line 4: 'three'"),
        ("x,label\n1,a\n2,a\n", ["bad.csv", "model"], "two classes"),
        ("x,label\n1,a\n2,A\n3,b\n", ["bad.csv", "model"], "differ only in case"),
        ("x,label\n1,a\n2,b\n", ["bad.csv", "model", "--task", "regression"], "row 1 is 'a'"),
        ("x,label\n1,1.1\n2,1.10\n", ["bad.csv", "model"], "how a number is written"),
        ("1 1:2\n0 1:3\n", ["bad.csv", "model", "--format", "libsvm", "--group", "site"], "group names a table"),
        ("x,label\n1,a\n2,b\n", ["model", "bad.csv"], "will not be overwritten"),
        ("x,label\n1,a\n2,b\n", ["bad.csv", "model", "--format", "libsvm"], "line 1: the label"),
    ],
)
def test_bad_input_gets_one_line_and_harms_nothing(command, text, words, message):
    Path("bad.csv").write_text(text)
    Path("model").write_bytes(saved := (Path(__file__).parents[1] / "model/version1/svm.npz").read_bytes())
    error = command("fit", *words)[0]
    assert message in error and "\n" not in error
    assert (Path("model").read_bytes(), Path("bad.csv").read_text()) == (saved, text)


def test_init_never_overwrites(command):
    assert command("init")[0] is None
    assert "File exists" in command("init")[0]


def test_help_imports_nothing_heavy(python):
    assert (
        python("import sys, kernsift.cli; kernsift.cli.build_parser(); print('numpy' in sys.modules)").stdout.strip()
        == "False"
    )


def test_own_functions_are_matched_by_name(rings, command, svm_file):
    body = "(a, b):\n    return abs(a[:, None, {0}] - b[:, {0}])\n"
    Path("axes.py").write_text("".join(f"def {name}{body.format(k)}" for k, name in enumerate(["x", "y", "z"])))
    path = svm_file(*rings(100))

    def run(*words, names):
        return command(*words, *(f"--function=axes:{name}" for name in names))

    assert run("fit", path, "model", names="xy")[0] is None
    assert run("predict", "model", path, names="yx") == run("predict", "model", path, names="xy")
    assert "trained with axes:y" in run("predict", "model", path, names="xz")[0]


@pytest.mark.parametrize("end", ["\n", ",\n"])
def test_a_model_from_a_file_with_no_header_reads_rows_with_no_label(rings, command, end):
    X, y = rings(200)
    np.savetxt("train.csv", np.column_stack([y, X]), "%g", ",", end)
    np.savetxt("new.csv", X, "%g", ",", end)
    assert command("fit", "train.csv", "model")[0] is None
    assert command("predict", "model", "new.csv")[1:] == (command("predict", "model", "train.csv")[1], "")


@pytest.mark.parametrize(("column", "words"), [("id", []), ("patient", ["--identifier", "patient"])])
def test_predictions_carry_the_rows_names(table, command, column, words):
    table.rename_axis(column).rename(index="p{}".format).to_csv("named.csv")
    assert command("fit", "named.csv", "model", *words)[0] is None
    assert command("predict", "model", "named.csv", "--names")[1].startswith("p0\t")
    assert command("predict", "model", "train.csv", "--names")[1].startswith("row 1\t")


def test_labels_are_scored_by_what_they_mean(command):
    x = np.arange(60) % 3
    pd.DataFrame({"x": x, "label": x}).to_csv("whole.csv", index=False)
    pd.DataFrame({"x": x, "label": x * 1.0}).to_csv("pointed.csv", index=False)
    assert ExactSVC().fit(open_table("whole.csv")).score(open_table("pointed.csv")) == 1
    ExactSVC().fit(pd.DataFrame({"x": x}), np.where(x == 2, "2", "not 2")).save("model")
    assert command("predict", "model", "pointed.csv", "--label", "label")[2].startswith("accuracy 1,")


def test_new_rows_may_lack_some_labels(table, command):
    assert command("fit", "train.csv", "model")[0] is None
    table.assign(Diagnosis=table["Diagnosis"].mask(table.index >= 100, np.resize(["", "?"], 300))).to_csv("new.csv")
    table[:100].to_csv("known.csv")
    _, labels, metrics = command("predict", "model", "new.csv")
    assert len(labels.split()) == 300 and metrics == command("predict", "model", "known.csv")[2]


@pytest.mark.parametrize("regression", [False, True])
def test_many_whole_numbers_are_classes_only_if_numbered_like_them(random, regression):
    labels = np.round(random.normal(40, 10, 20_000)) if regression else np.arange(20_000.0) % 100
    assert training_labels(ArraySource(labels[:, None], labels), "", {})[1] == regression
