from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.inspection import partial_dependence

from kernsift import ExactSVC, LocalRegressor, RelevanceClassifier, RelevanceRegressor, load_model
from kernsift.compare import Table
from kernsift.figures.explanations import plot_effects
from kernsift.model.explanations.predictions import explain_predictions


def exact_shapley(score, row, background):
    """By the definition, on data frames."""
    columns = list(background.columns)
    values = {
        frozenset(members): score(background.assign(**{name: row[name] for name in members})).mean()
        for size in range(len(columns) + 1)
        for members in combinations(columns, size)
    }
    return {
        name: sum(
            (values[members | {name}] - value) / (len(columns) * comb(len(columns) - 1, len(members)))
            for members, value in values.items()
            if name not in members
        )
        for name in columns
    }


@pytest.fixture
def patients(random):
    X = pd.DataFrame(
        {
            "dose": np.where(random.random(150) < 0.1, np.nan, random.normal(size=150)),
            "age": random.integers(20, 80, 150),
            "site": random.choice(["north", "south", None], 150),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, 150), "D"),
        },
        index=[f"patient {number}" for number in range(150)],
    )
    return X, X["dose"].fillna(0).to_numpy() * np.where(X["site"] == "north", 3, 1) + X["age"].to_numpy() / 40


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_contributions_are_the_exact_shapley_values(patients, n_classes):
    X, y = patients
    if n_classes:
        model = ExactSVC(embedding=Table()).fit(X, pd.qcut(y, n_classes, labels=False))
    else:
        model = RelevanceRegressor(selectivity=0.01).fit(X, y)
    explanation = model.explain_predictions(X[:2], background=X[100:120])

    for row, answer in explanation.predictions.iterrows():

        def score(rows, answer=answer):
            values = model.model_.decision_function(rows)
            return values if values.ndim == 1 else values[:, answer["prediction"]]

        found = explanation.contributions.query("row == @row").set_index("column")["contribution"]
        assert found.to_dict() == pytest.approx(exact_shapley(score, X.iloc[row], X[100:120]), abs=1e-6)
        assert (answer["score"], answer["base"]) == pytest.approx((score(X[:2])[row], score(X[100:120]).mean()))
        assert answer["name"] == f"patient {row}"


@pytest.mark.parametrize(("kernel", "error"), [("poly", 1e-6), ("rbf", 0.05)])
def test_with_more_columns_they_add_up_and_pairs_are_still_exact(random, kernel, error):
    X = pd.DataFrame(random.normal(size=(200, 8)), columns=list("abcdefgh"))
    model = ExactSVC(kernel=kernel, degree=2, coef0=1).fit(X, X["a"] * X["b"] + X["c"] > 0)
    explanation = model.explain_predictions(X[:1], background=X[100:])
    found, answer = explanation.contributions.set_index("column")["contribution"], explanation.predictions.iloc[0]
    assert found.sum() == pytest.approx(answer["score"] - answer["base"], abs=1e-6)
    wanted = exact_shapley(model.decision_function, X.iloc[0], X[100:])
    assert found.to_dict() == pytest.approx(wanted, abs=error * found.abs().max())


def test_sparse_rows_of_a_linear_model(random):
    X = sparse.random_array((60, 100_000), density=5e-5, rng=random, format="csr")
    model = ExactSVC(kernel="linear").fit(X, np.arange(60) % 2)
    found = model.explain_predictions(X[:2], background=X[50:]).contributions.query("row == 1")
    columns = found["column"].str[1:].astype(int).to_numpy()
    units = sparse.eye_array(100_000, format="csr")[columns]
    slopes = model.decision_function(units) - model.decision_function(0 * units)
    offsets = X[[1]].toarray()[0, columns] - X[50:].mean(axis=0)[columns]
    np.testing.assert_allclose(found["contribution"], slopes * offsets, atol=1e-6)
    assert set(X[[1]].indices) <= set(columns)


def test_the_deciding_objects_are_those_with_the_largest_terms(rings):
    X, y = rings(100)
    model = ExactSVC(gamma=0.5).fit(X, y)
    weights = model.explain()
    kernel = np.exp(-0.5 * cdist(X[weights["row"]], X, "sqeuclidean"))
    explanation = model.explain_predictions(X[:4], background=X, n_objects=3)
    for row, objects in explanation.objects.groupby("row"):
        pushes = weights["weight"].to_numpy() * (kernel[:, row] - kernel.mean(axis=1))
        strongest = np.argsort(-pushes if model.predict(X[[row]])[0] else pushes)[:3]
        assert objects["training_row"].tolist() == weights["row"][strongest].tolist()
        np.testing.assert_allclose(objects["push"], pushes[strongest], atol=1e-6)
        assert objects["label"].tolist() == y[objects["training_row"]].tolist()
        np.testing.assert_array_equal(explanation.object_values.loc[objects.index], X[objects["training_row"]])


def test_in_a_local_model_the_objects_of_the_rows_cell_push(random):
    X = random.uniform(size=(3000, 2))
    model = LocalRegressor().fit(X, np.sin(30 * X[:, 0] * X[:, 1])).model_
    cells = replace(model.expansion, parts=model.expansion.parts[-1:], intercept=np.zeros(1))
    assert len(cells.parts[0].centres) > 1
    whole = explain_predictions(model, X[:2])
    answers = whole.predictions
    np.testing.assert_allclose(
        whole.contributions.groupby("row")["contribution"].sum(), answers["score"] - answers["base"], atol=1e-4
    )
    alone = explain_predictions(replace(model, expansion=cells), X[:2], n_objects=3000)
    np.testing.assert_allclose(alone.objects.groupby("row")["push"].sum(), alone.predictions["score"], atol=1e-3)
    assert len(alone.objects) < 2 * 3000


def test_texts_have_deciding_objects_and_no_columns():
    notes = ["win cash now", "lunch at noon", "free cash", "noon is fine"]
    model = RelevanceClassifier(selectivity=0.1).fit(notes, ["spam", "ham"] * 2)
    explanation = model.explain_predictions(["cash prize"], n_objects=1)
    text, resemblance = explanation.object_values["object"][0], explanation.objects["resemblance"][0]
    assert explanation.contributions.empty and text in notes
    assert resemblance == ("more than usual" if "cash" in text else "less than usual")


def test_a_saved_model_is_inspected_under_the_users_names(patients, tmp_path):
    X, y = patients
    RelevanceRegressor(selectivity=0.01).fit(X, y).save(tmp_path / "model")
    inspection = load_model(tmp_path / "model").inspect()
    assert inspection.importance["column"][0] == "dose" and inspection.importance["column"][3] == "seen"
    objects = inspection.objects
    assert objects["name"].tolist() == X.index[objects["row"]].tolist()
    assert objects["label"].tolist() == y[objects["row"]].tolist()
    for name in ("age", "seen"):
        assert inspection.object_values[name].tolist() == X.loc[objects["name"], name].tolist()


def test_an_effect_is_the_partial_dependence(rings):
    X, y = rings(80)
    model = ExactSVC().fit(X, y)
    effect = model.inspect(X).effect("x1")
    grid = {1: effect.index.to_numpy()}
    wanted = partial_dependence(model, X, [1], response_method="decision_function", custom_values=grid)["average"][0]
    np.testing.assert_allclose(effect[1], wanted, atol=1e-6)


def test_the_figure_of_effects_draws_them_even_for_true_and_false(patients):
    X, y = patients
    inspection = ExactSVC(embedding=Table()).fit(X, y > 1).inspect()
    panels = {axes.get_title(): axes.get_lines()[0] for axes in plot_effects(inspection).axes}
    assert set(panels) == set(X.columns)
    for name, line in panels.items():
        assert np.array_equal(line.get_ydata(), inspection.effect(name).to_numpy()[:, 0])


def test_the_map_keeps_the_distances_of_a_plane(rings):
    X, y = rings(60, width=2)
    model = ExactSVC().fit(X @ [[0.6, 0, 0.8], [0, 1, 0]], y)
    places = model.inspect().map
    rows = places["name"].str[4:].astype(int) - 1
    np.testing.assert_allclose(cdist(places[["x", "y"]], places[["x", "y"]]), cdist(X[rows], X[rows]), atol=1e-5)


def test_names_and_raw_values_can_be_left_out(patients, tmp_path):
    X, y = patients
    model = RelevanceRegressor(selectivity=0.01).fit(X, y)
    for examples in (True, False):
        model.save(tmp_path / "model.npz", examples=examples)
        header = np.load(tmp_path / "model.npz")["header"].tobytes().decode()
        assert ("patient " in header) == examples
        assert (sum(repr(dose) in header for dose in X["dose"].dropna().tolist()) > 2) == examples  # 2 are its range
    loaded = load_model(tmp_path / "model.npz")
    assert np.array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="background"):
        loaded.explain_predictions(X[:1])
    assert loaded.explain_predictions(X[:1], background=X).objects["name"].str.startswith("row ").all()
