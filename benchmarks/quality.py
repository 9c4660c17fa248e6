"""How good and how small the relevance machines' default models are, beside peers on the same splits."""

import warnings

import numpy as np
from harness import main, row
from problems import SEED, local
from scipy.io import loadmat
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as gp
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, LinearSVC

from kernsift import RelevanceClassifier, RelevanceRegressor
from kernsift.compare import RBF
from kernsift.data.download import fetch

CURVES = {
    "peaks": lambda x: np.exp(-(((x - 0.3) / 0.03) ** 2)) + 0.7 * np.exp(-(((x - 0.7) / 0.1) ** 2)),
    "steps": lambda x: (x > 0.25) - 1.5 * (x > 0.55) + 0.8 * (x > 0.8),
    "oscillation": lambda x: np.sin(12 * np.pi * x),
    "chirp": lambda x: np.sqrt(x * (1 - x)) * np.sin(2.3 * np.pi / (x + 0.15)),
    "sinc": lambda x: np.sinc(6 * x - 3),
}


def seeds(count):
    return range(SEED, SEED + count)


def squared_error(model, X, y):
    return np.mean((model.predict(X) - y) ** 2)


def bennett5():
    y, x = np.loadtxt(fetch("nist/Bennett5.dat"), skiprows=60, unpack=True)
    found = []
    for seed in seeds(20):
        X, X_test, y_train, y_test = train_test_split(x[:, None], y, train_size=75, random_state=seed)
        ours = RelevanceRegressor().fit(X, y_train)
        quadratic = make_pipeline(PolynomialFeatures(2), LinearRegression()).fit(X, y_train)
        found.append(
            [squared_error(ours, X_test, y_test), len(ours.explain()), squared_error(quadratic, X_test, y_test)]
        )
    error, terms, peer = np.median(found, axis=0)
    row("Bennett5, median of 20", mse=error, terms=terms, most_terms=max(f[1] for f in found), quadratic_mse=peer)


def curves():
    for name, curve in CURVES.items():
        found = []
        for seed in seeds(7):
            random = np.random.default_rng(seed)
            X, X_test = random.random((200, 1)), random.random((2000, 1))
            y = curve(X[:, 0]) + 0.1 * random.normal(size=200)
            ours = RelevanceRegressor().fit(X, y)
            kernel = gp.ConstantKernel() * gp.RBF(0.05) + gp.WhiteKernel(0.05)
            process = GaussianProcessRegressor(kernel, normalize_y=True, n_restarts_optimizer=2, random_state=0).fit(
                X, y
            )
            errors = [squared_error(model, X_test, curve(X_test[:, 0])) for model in (ours, process)]
            found.append(
                [*errors, errors[0] / errors[1], (errors[0] + 0.01) / (errors[1] + 0.01), len(ours.relevant_objects_)]
            )
        mse, peer, ratio, noisy, objects = np.median(found, axis=0)
        row(name, mse_to_truth=mse, gaussian_process=peer, ratio=ratio, ratio_with_noise=noisy, objects=objects)


def functions():
    exact = 0
    for seed in seeds(20):
        random = np.random.default_rng(seed)
        X = random.normal(size=(250, 20))
        y = np.sin(X[:, 0]) * np.cos(X[:, 1]) + np.tanh(X[:, 6] + X[:, 7]) + 0.3 * random.normal(size=250)
        model = RelevanceRegressor([RBF(0.5, columns=[2 * k, 2 * k + 1]) for k in range(10)]).fit(X, y)
        exact += model.relevant_functions_.tolist() == [0, 3]
    row("two informative functions of ten", exactly_right=exact, seeds=20)


def similarity():
    for name in ("AuraSonar", "Protein", "Voting"):
        content = loadmat(local(f"similarity/{name}.mat"))
        matrix, y = content["A"].astype(float), content["C"].ravel()
        found = {"kernsift": [], "L1 SVM on rows": [], "SVC, clipped": []}
        for seed in seeds(20):
            a, b = train_test_split(np.arange(len(y)), test_size=0.2, random_state=seed, stratify=y)
            train, test = matrix[np.ix_(a, a)], matrix[np.ix_(b, a)]
            model = RelevanceClassifier("precomputed").fit(train, y[a])
            found["kernsift"].append([1 - model.score(test, y[b]), len(model.relevant_objects_)])
            lasso = make_pipeline(StandardScaler(), LinearSVC(penalty="l1", max_iter=300, random_state=0))
            lasso = GridSearchCV(lasso, {"linearsvc__C": np.logspace(-2, 1, 7)}).fit(train, y[a])
            found["L1 SVM on rows"].append(
                [1 - lasso.score(test, y[b]), lasso.best_estimator_[-1].coef_.any(axis=0).sum()]
            )
            values, vectors = np.linalg.eigh(train)
            clip = vectors[:, values > 0] @ vectors[:, values > 0].T
            svc = GridSearchCV(SVC(kernel="precomputed"), {"C": np.logspace(-2, 3, 6)}).fit(train @ clip, y[a])
            found["SVC, clipped"].append([1 - svc.score(test @ clip, y[b]), len(a)])
        for label, results in found.items():
            errors, objects = np.transpose(results)
            row(
                f"{name}: {label}",
                error_percent=100 * errors.mean(),
                standard_error=100 * errors.std(ddof=1) / 20**0.5,
                objects=objects.mean(),
            )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn")
    main(bennett5, curves, functions, similarity)
