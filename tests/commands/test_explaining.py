import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

OLD = Path(__file__).parents[1] / "model" / "version1"
MARKUP = "<script>alert($1$)</script>"


@pytest.fixture
def trained(rings, command):
    X, y = rings(120, width=3)
    table = pd.DataFrame(X, columns=["a", MARKUP, "noise"]).assign(
        id=[f"{MARKUP}{number}" for number in range(120)],
        site=np.resize(["north", MARKUP], 120),
        day=np.resize(["25/01/2020", "03/06/2021", "14/02/2022"], 120),
        label=np.array(["low", MARKUP])[y],
    )
    table.to_csv("train.csv", index=False)
    error, _, said = command("fit", "train.csv", "model.npz", "--max-objects", 15)
    assert error is None and "holds the names, labels and values of" in said and "--no-examples" in said
    return table


def test_inspect_shows_the_model_and_its_page_escapes_the_users_text(trained, command):
    error, printed, _ = command("inspect", "model.npz", "--html", "page.html")
    assert error is None
    for words in (
        "predicts: 'label', one of 2 classes",
        "category columns site; date columns day",
        "120 rows of 'train.csv'",
    ):
        assert words in printed
    importance, objects = (printed.split(heading)[1].splitlines()[2:4] for heading in ("matter most", "heaviest"))
    assert {line.split()[0] for line in importance} == {"a", MARKUP}
    name, label = objects[0].split()[:2]
    assert trained.set_index("id")["label"][name] == label
    page = Path("page.html").read_text()
    assert page.count("<img") == 3 and "<script" not in page and "&lt;script&gt;" in page


def test_explain_adds_up_to_the_score_that_predict_prints(trained, command):
    predicted = [line.split("\t") for line in command("predict", "model.npz", "train.csv", "--scores")[1].splitlines()]
    printed = command("explain", "model.npz", "train.csv", "--row", 7, "--row", 2, "--json")[1]
    for line, row in zip(map(json.loads, printed.splitlines()), (2, 7), strict=True):
        label, score = predicted[row - 1]
        assert (line["row"], line["name"], line["prediction"]) == (row, trained["id"][row - 1], label)
        total = line["base"] + sum(each["contribution"] for each in line["contributions"])
        assert total == pytest.approx(float(score), abs=1e-4)
        first = line["objects"][0]
        assert first["values"]["a"] == pytest.approx(trained.set_index("id")["a"][first["name"]])
    error, printed, _ = command("explain", "model.npz", "train.csv", "--row", 2, "--figure", "row.png")
    assert error is None and "2021-06-03" in printed and Path("row.png").read_bytes().startswith(b"\x89PNG")
    assert "no row 121" in command("explain", "model.npz", "train.csv", "--row", 121)[0]


def test_a_model_without_examples_is_explained_against_a_background(trained, command):
    assert command("fit", "train.csv", "model.npz", "--max-objects", 15, "--no-examples")[0] is None
    assert f"{MARKUP}1" not in np.load("model.npz")["header"].tobytes().decode()
    assert "--background" in command("explain", "model.npz", "train.csv")[0]
    assert "= base" in command("explain", "model.npz", "train.csv", "--row", 1, "--background", "train.csv")[1]


@pytest.mark.parametrize("path", sorted(OLD.rglob("*.npz")), ids=lambda path: path.stem)
def test_every_old_model_can_be_inspected(path, command):
    error, printed, _ = command("inspect", path)
    assert error is None and printed.startswith("predicts: ")


def test_an_old_model_refuses_probabilities(command):
    folder = OLD / "commands"
    error, printed, _ = command("predict", folder / "headless.npz", folder / "headless.csv", "--probabilities")
    assert "saved by kernsift 0.1" in error and not printed


def test_export_writes_what_the_ending_says_and_never_over_its_model(command):
    shutil.copy(OLD / "pairs_poly.npz", "svm.npz")
    assert command("export", "svm.npz", "svm.model")[0] is None
    assert Path("svm.model").read_text().startswith("svm_type c_svc\nkernel_type polynomial")
    assert "names no format" in command("export", "svm.npz", "svm.txt")[0]
    assert "will not be overwritten" in command("export", "svm.npz", "svm.npz", "--format", "libsvm")[0]
    assert "will not be overwritten" in command("inspect", "svm.npz", "--html", "svm.npz")[0]


def test_predict_imports_no_scikit_learn(python):
    words = ["predict", str(OLD / "commands/one_based.npz"), str(OLD / "commands/one_based.svm")]
    modules = python(f"import sys, kernsift.cli; kernsift.cli.main({words}); print(*sys.modules)").stdout.split()
    assert "numpy" in modules and not {"sklearn", "dask", "pandas"} & set(modules)
