import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import kernsift
from kernsift import (
    ExactSVC,
    MeanRuleSVC,
    RelevanceClassifier,
    RelevanceRegressor,
    StreamingRelevanceClassifier,
    load_model,
)
from kernsift.compare import RBF, EditDistance, Standardised
from kernsift.data.files import DataError

HERE = Path(__file__).parent


def overlap(sets, stored):
    return [[len(a & b) for b in stored] for a in sets]


def cases():
    """One model for each kind of thing that a file can hold: name -> (estimator, X, y)."""
    steps = np.arange(48)
    X, y = (np.column_stack([np.sin(steps), np.cos(2.3 * steps), steps % 3]), np.array(["a", "b", "c"])[steps % 3])
    words = [f"{label * 3} word{k % 5} and some more {k}" for k, label in enumerate(y)]
    windows = [("ACDEFGHIKLMNPQRSTVWY" * 4)[k % 20 : k % 20 + 35] for k in steps]
    table = pd.DataFrame({"x": np.where(steps % 7, X[:, 0], np.nan), "kind": y, "note": words})
    quick = {"selectivity": 0.05}
    return {
        "svm": (ExactSVC(embedding=Standardised()), X, y),
        "sparse": (MeanRuleSVC(kernel="poly", multiclass="ovr"), sparse.csr_array(np.eye(9)[steps % 9]), steps % 3),
        "regression": (RelevanceRegressor(**quick), X, X[:, 0] ** 2),
        "table": (RelevanceClassifier(**quick), table, y),
        "text": (RelevanceClassifier(**quick), words, y),
        "edit": (RelevanceClassifier([EditDistance()], **quick), words, y),
        "windows": (StreamingRelevanceClassifier(max_objects=8), windows, steps % 2 == 0),
        "stack": (RelevanceClassifier("precomputed", **quick), np.dstack([X @ X.T, np.abs(X[:, :1] - X[:, 2])]), y),
        "custom": (RelevanceClassifier([overlap], **quick), [{int(k % 3), f"n{k % 4}"} for k in steps], y),
        "empty": (RelevanceClassifier(selectivity=1), X, steps % 4 > 0),
    }


@pytest.mark.parametrize("name", cases())
def test_a_saved_model_predicts_the_same(name, tmp_path):
    estimator, X, y = cases()[name]
    estimator.fit(X, y).save(tmp_path / "model")
    model = load_model(tmp_path / "model", [overlap] if name == "custom" else None)
    assert np.array_equal(model.predict(X), estimator.predict(X))
    assert np.array_equal(model.decision_function(X), estimator.model_.decision_function(X))
    assert model.explain().equals(estimator.explain())


@pytest.mark.parametrize("name", cases())
def test_format_version_1_still_opens(name):
    """These files and their scores were written by the first version. Never write them again."""
    model = load_model(HERE / "version1" / f"{name}.npz", [overlap] if name == "custom" else None)
    wanted = json.loads((HERE / "version1" / "scores.json").read_text())[name]
    np.testing.assert_allclose(model.decision_function(cases()[name][1])[:4], wanted, atol=1e-7)


def later_cases():
    """The rows for the other files that the first version wrote: several classes, every form, and a data frame."""
    steps = np.arange(60)
    X = np.column_stack([np.sin(steps), np.cos(2.3 * steps), steps % 5])
    frame = pd.DataFrame(
        {
            "x": X[:, 0],
            "day": pd.date_range("2020-01-01", periods=60, tz="Asia/Tokyo"),
            "gene": np.array(["AA", "Aa", "bb", None])[steps % 4],
            "size": pd.Categorical(steps % 3),
            "ok": steps % 2 == 0,
            "wait": pd.to_timedelta(steps % 7, "h"),
        }
    )
    return dict.fromkeys(["pairs", "pairs_poly", "pairs_linear", "mean_linear", "forms"], X) | {"frame": frame}


@pytest.mark.parametrize("name", later_cases())
def test_format_version_1_gives_the_same_scores_when_saved_again(name, tmp_path):
    load_model(HERE / "version1" / f"{name}.npz").save(tmp_path / "again")
    wanted = json.loads((HERE / "version1" / "scores.json").read_text())[name]
    for path in (HERE / "version1" / f"{name}.npz", tmp_path / "again"):
        np.testing.assert_allclose(load_model(path).decision_function(later_cases()[name])[:4], wanted, atol=1e-7)


PRINTED = json.loads((HERE / "version1" / "commands" / "printed.json").read_text())


@pytest.mark.parametrize("name", PRINTED)
def test_format_version_1_reads_files_as_it_was_trained_to(name, command):
    """The first version's `kernsift fit` wrote these models, and its `predict --scores` printed these lines."""
    folder = HERE / "version1" / "commands"
    error, output, _ = command("predict", folder / f"{name}.npz", folder / PRINTED[name]["data"], "--scores")
    assert error is None
    found, wanted = (
        pd.read_table(io.StringIO(text), header=None) for text in (output, "\n".join(PRINTED[name]["lines"]))
    )
    pd.testing.assert_frame_equal(found, wanted, atol=2e-6, rtol=0)


def test_every_record_is_known_to_a_process_that_only_loads(python):
    source = "".join(path.read_text() for path in Path(kernsift.__file__).parent.rglob("*.py"))
    code = "import kernsift.model.predictor, kernsift.compute.records as r; print(*r.CLASS_OF_TAG)"
    assert set(python(code).stdout.split()) == set(re.findall(r'^@record\("(\w+)"\)', source, re.MULTILINE))


def test_a_users_function_is_asked_for_by_name():
    with pytest.raises(ValueError, match="your own 'overlap'"):
        load_model(HERE / "version1" / "custom.npz")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace('"version": 1', '"version": 3'), "format 3 is newer"),
        (lambda text: text.replace('"Standardised"', '"os.system"'), "not a kernsift model"),
        (lambda text: text[:-9], "damaged"),
    ],
)
def test_other_headers_are_refused(tmp_path, change, message):
    arrays = dict(np.load(HERE / "version1" / "svm.npz"))
    np.savez(
        tmp_path / "m.npz",
        **arrays | {"header": np.frombuffer(change(arrays["header"].tobytes().decode()).encode(), np.uint8)},
    )
    with pytest.raises(DataError, match=message):
        load_model(tmp_path / "m.npz")


@pytest.mark.parametrize("length", [0, 10, -1])
def test_a_truncated_file(tmp_path, length):
    (tmp_path / "m").write_bytes((HERE / "version1" / "svm.npz").read_bytes()[:length])
    with pytest.raises(DataError, match="truncated"):
        load_model(tmp_path / "m")


def test_a_full_disk_leaves_the_old_model(tmp_path, monkeypatch):
    def fill(file, **arrays):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    (tmp_path / "m").write_bytes(b"old")
    monkeypatch.setattr(np, "savez_compressed", fill)
    with pytest.raises(OSError, match="No space"):
        load_model(HERE / "version1" / "svm.npz").save(tmp_path / "m")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("m", b"old")]


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("learner", [ExactSVC, MeanRuleSVC])
def test_libsvm_predicts_the_same_labels_from_an_export(rings, tmp_path, learner, kernel, classes):
    svmutil = pytest.importorskip("libsvm.svmutil", reason="libsvm-official is not installed; it needs a C++ compiler")
    X, y = rings(900, classes)
    X[:, 3] += y
    model = learner(kernel=kernel, coef0=1, **({"sample_size": 200} if learner is MeanRuleSVC else {})).fit(
        X, 3 - 2 * y
    )
    model.export_libsvm(tmp_path / "model.txt")
    theirs = svmutil.svm_predict([], X.tolist(), svmutil.svm_load_model(str(tmp_path / "model.txt")), "-q")[0]
    assert theirs == model.predict(X).tolist()


def test_what_libsvm_cannot_hold_is_refused(rings, tmp_path):
    X, y = rings(60)
    for model, labels, message in (
        (ExactSVC(embedding=Standardised()), y, "not scaled"),
        (ExactSVC(), y.astype(str), "whole numbers"),
    ):
        with pytest.raises(ValueError, match=message):
            model.fit(X, labels).export_libsvm(tmp_path / "model.txt")


def test_prediction_keeps_to_its_memory_budget(random, svm_file, on_disk):
    import tracemalloc

    from kernsift import open_libsvm

    X = random.normal(size=(1500, 1000))
    model, source = (RelevanceRegressor([RBF()], 0.5).fit(X[:50], X[:50, 0]).model_, open_libsvm(svm_file(X, X[:, 0])))
    wanted, model.memory_mb = model.predict(source), 4
    tracemalloc.start()
    found, peak = model.predict(source), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 << 20
    np.testing.assert_allclose(found, wanted)


def test_a_users_function_gets_its_data_frame_back_whole(tmp_path):
    def same(a, b):
        hours = a["at"].dt.hour.to_numpy()[:, None] == b["at"].dt.hour.to_numpy()
        return hours + 2.0 * (a["size"].cat.codes.to_numpy()[:, None] == b["size"].cat.codes.to_numpy())

    at = pd.date_range("2020-01-01", periods=40, freq="6h", tz="Asia/Tokyo")
    table = pd.DataFrame({"at": at, "size": pd.Categorical.from_codes(np.arange(40) % 3, ["small", "mid", "big"])})
    estimator = RelevanceRegressor([same], 0.01).fit(table, at.hour + np.arange(40) % 3)
    estimator.save(tmp_path / "model")
    assert np.array_equal(load_model(tmp_path / "model", [same]).predict(table), estimator.predict(table))
