from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from kernsift import (
    ExactSVC,
    LocalClassifier,
    RelevanceClassifier,
    RelevanceRegressor,
    StreamingRelevanceRegressor,
    compare,
)
from kernsift.compute.forms import Form, Kind
from kernsift.model.heads import OutlierScore, Probabilities

onnxruntime = pytest.importorskip("onnxruntime", reason="the onnx extra and onnxruntime are not installed")


def run(model, X, folder):
    """ONNX Runtime's outputs by name."""
    model.export_onnx(folder / "model.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "model.onnx", options, providers=["CPUExecutionProvider"])
    assert [wanted.name for wanted in session.get_inputs()] == list(getattr(X, "columns", "X"))
    feed = {}
    for wanted in session.get_inputs():
        if not hasattr(X, "columns"):
            feed[wanted.name] = X
        elif wanted.type == "tensor(string)":
            feed[wanted.name] = X[[wanted.name]].fillna("").astype(str).to_numpy(object)
        elif X[wanted.name].dtype.kind == "M":
            feed[wanted.name] = (X[wanted.name] - pd.Timestamp(0)).dt.total_seconds().to_numpy()[:, None]
        else:
            feed[wanted.name] = X[[wanted.name]].to_numpy(float)
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, feed), strict=True))


@pytest.fixture
def table(random):
    rows = 300
    when = pd.Timestamp("1890-01-01") + pd.to_timedelta(random.integers(0, 7e9, rows), "s")
    X = pd.DataFrame(
        {
            "size": np.where(random.random(rows) < 0.1, np.nan, 1e6 + random.normal(size=rows)),
            "when": when.where(random.random(rows) > 0.1),
            "gene": random.choice(["AA", "Aa", "żółw", "7", None], rows),
            "smokes": random.random(rows) < 0.5,
        }
    )
    X.loc[290:, "gene"] = ["unseen", "NA", "nan", " AA", "7.0"] * 2
    y = X["size"].fillna(1e6) - 1e6 + (X["gene"] == "Aa") + np.sin(when.month) + when.weekday / 3 + when.hour / 12
    return X, y.to_numpy()


def test_a_table_with_gaps_dates_and_categories(table, tmp_path):
    X, y = table
    model = RelevanceRegressor(selectivity=0.01).fit(X[:200], y[:200])
    np.testing.assert_allclose(run(model, X, tmp_path)["prediction"], model.predict(X), atol=1e-5 * y.std())


@pytest.mark.parametrize("columns", [["size", "when", "gene", "smokes"], ["gene"], None])
def test_the_learned_embedding_inside_and_outside_its_knots(table, random, tmp_path, columns):
    X, y = table
    if columns is None:
        X = random.normal(size=(300, 4)).round(1) + [0, 0, 5, -5]
        X[200:] *= random.choice([0, 0.77, 3], (100, 4))
        y = X.sum(axis=1)
    else:
        X = X[columns]
    model = StreamingRelevanceRegressor(max_objects=10).fit(X[:200], y[:200])
    assert isinstance(model.model_.expansion.parts[0].comparer.embedding, compare.Learned)
    np.testing.assert_allclose(run(model, X, tmp_path)["prediction"], model.predict(X), atol=1e-5 * y.std())


def test_robust_scaling_with_skew_outliers_and_gaps(table, random, tmp_path):
    X, y = table
    X = X.assign(skewed=np.exp(3 * random.normal(size=300)))
    model = ExactSVC(embedding=compare.Robust()).fit(X[:200], y[:200] > np.median(y))
    assert model.model_.expansion.parts[0].comparer.embedding.log_scales.any()
    X.loc[200:210, "skewed"] = [0, -5, 1e30, -1e30, np.nan, *[1.0] * 6]
    X.loc[211, "size"] = 0
    np.testing.assert_allclose(run(model, X, tmp_path)["scores"][:, 0], model.decision_function(X), atol=1e-6)


def test_a_local_model(random, tmp_path):
    X = random.uniform(size=(3500, 2))
    model = LocalClassifier().fit(X[:3000], (np.floor(9 * X[:3000]).sum(axis=1) + 3 * X[:3000].prod(axis=1) // 1) % 3)
    assert len(model.model_.expansion.parts[-1].centres) > 1
    for rows in (X[3000:], X[-1:]):
        np.testing.assert_allclose(run(model, rows, tmp_path)["probabilities"], model.predict_proba(rows), atol=1e-4)


@pytest.mark.parametrize("kind", Kind)
@pytest.mark.parametrize("embedding", [compare.Raw(), compare.Raw([2, 0]), compare.Standardised()])
def test_every_form(rings, tmp_path, kind, embedding):
    X, y = rings(40)
    model = ExactSVC(embedding=embedding).fit(X, y).model_
    (part,) = model.expansion.parts
    comparer = replace(part.comparer, forms=[Form(kind, gamma=0.3, coef0=0.5, degree=3)])
    model = replace(model, expansion=replace(model.expansion, parts=[replace(part, comparer=comparer, tolerance=0)]))
    found = run(model, X + 0.1, tmp_path)
    np.testing.assert_allclose(found["scores"][:, 0], model.decision_function(X + 0.1), atol=1e-8)
    assert np.array_equal(found["label"], model.predict(X + 0.1))


@pytest.mark.parametrize(("n_classes", "scheme"), [(2, "ovr"), (3, "ovr"), (5, "ovo")])
@pytest.mark.parametrize("rule", ["probable", "thresholds", "vote", "vote with margins"])
def test_every_head(rings, random, tmp_path, n_classes, scheme, rule):
    X, y = rings(400, n_classes)
    model = ExactSVC().fit(X[:100], np.array(list("abcdé"))[y[:100]]).model_
    n_outputs = len(model.expansion.intercept)
    model.head = Probabilities(
        model.classes_,
        scheme,
        slope=random.uniform(1, 4, n_outputs),
        offset=random.normal(size=n_outputs),
        thresholds=random.dirichlet(np.ones(n_classes)) if rule == "thresholds" else None,
        sharpness=1.6,
        keep_vote=rule.startswith("vote"),
        break_ties=rule.endswith("margins"),
    )
    found = run(model, X, tmp_path)
    np.testing.assert_allclose(found["probabilities"], model.predict_proba(X), atol=1e-6)
    assert np.array_equal(found["label"], model.predict(X))


def test_outliers_and_sparse_training_rows(random, tmp_path):
    X = sparse.random_array((80, 60), density=0.05, rng=random, format="csr")
    model = ExactSVC(embedding=compare.Standardised()).fit(X, np.arange(80) % 2).model_
    model.head = OutlierScore()
    assert np.array_equal(run(model, X.toarray(), tmp_path)["label"], model.predict(X))


def test_a_model_without_objects(table, tmp_path):
    X, y = table
    model = RelevanceRegressor(selectivity=1).fit(X, y)
    np.testing.assert_allclose(run(model, X, tmp_path)["prediction"], np.full(300, y.mean()))


def test_what_cannot_be_exported_is_refused_with_the_reason(rings, tmp_path):
    X, y = rings(40)
    notes = [f"a note about class{label} number {row}" for row, label in enumerate(y)]
    for functions, objects, reason in [
        ([lambda a, b: a @ b.T], X, "your own function"),
        ("precomputed", X @ X.T, "precomputed"),
        (None, notes, "strings"),
        (None, pd.DataFrame({"note": notes, "x": X[:, 0]}), "'note' holds text"),
    ]:
        with pytest.raises(ValueError, match=reason):
            RelevanceClassifier(functions, selectivity=0.05).fit(objects, y).export_onnx(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
