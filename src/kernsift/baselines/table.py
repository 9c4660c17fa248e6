"""Every method that an experiment can name. Classes are named by path, so reading the table imports nothing."""

from importlib import import_module
from typing import Any, NamedTuple


class Method(NamedTuple):
    """`takes` is "dense" or "sparse" vectors, "few" dense columns, or the "objects" themselves."""

    path: str
    settings: dict[str, Any] = {}  # noqa: RUF012
    grid: dict[str, list[Any]] = {}  # noqa: RUF012
    takes: str = "sparse"
    regression: bool = False
    one_against_rest: bool = False


_LINEAR, _OWN = "sklearn.linear_model", "kernsift.baselines"
_C, _DECAY = {"C": [0.01, 0.1, 1.0, 10.0, 100.0]}, {"alpha": [1e-5, 1e-3, 0.1]}
_RBF: dict[str, list[Any]] = {"C": [1.0, 10.0, 100.0], "gamma": ["scale", 0.01, 0.1]}
_NETWORK = {"hidden_layer_sizes": (64,), "max_iter": 300}
_FOREST: dict[str, list[Any]] = {"max_features": ["sqrt", 0.3]}
_WINDOW = {"bandwidth": [0.05, 0.1, 0.2, 0.4]}
_COMPONENTS = {"share": [0.7, 0.9, 0.99]}

METHODS = {
    "majority": Method("sklearn.dummy.DummyClassifier"),
    "lda": Method("sklearn.discriminant_analysis.LinearDiscriminantAnalysis", takes="dense"),
    "indicator_regression": Method(f"{_LINEAR}.RidgeClassifier", {"alpha": 1e-6}, {"alpha": [1e-6, 1.0, 100.0]}),
    "logistic": Method(f"{_LINEAR}.LogisticRegression", {"max_iter": 1000}, _C),
    "perceptron": Method(f"{_LINEAR}.Perceptron"),
    "widrow_hoff": Method(
        f"{_LINEAR}.SGDClassifier",
        {"loss": "squared_error", "penalty": None, "learning_rate": "invscaling", "eta0": 1e-3, "power_t": 0.1},
        {"eta0": [1e-4, 1e-3, 1e-2]},
    ),
    "mlp": Method("sklearn.neural_network.MLPClassifier", _NETWORK, _DECAY, "dense"),
    "pruned_mlp": Method(f"{_OWN}.surgeon.PrunedMLP", {}, {"share": [0.5, 0.8]}, "few"),
    "naive_bayes": Method(f"{_OWN}.bayes.NaiveBayes", {}, {"var_smoothing": [1e-9, 1e-3, 0.1]}, "dense"),
    "anyboost": Method(f"{_OWN}.anyboost.AnyBoost", {}, {"loss": ["exponential", "logistic"]}, one_against_rest=True),
    "stepwise": Method(f"{_OWN}.stepwise.StepwiseClassifier", takes="dense"),
    "random_forest": Method("sklearn.ensemble.RandomForestClassifier", {}, _FOREST),
    "listbb": Method(f"{_OWN}.listbb.ListBB", takes="few"),
    "parzen": Method(f"{_OWN}.parzen.ParzenClassifier", {}, _WINDOW),
    "tfidf": Method(f"{_OWN}.vector_model.VectorModel"),
    "sgd": Method(f"{_LINEAR}.SGDClassifier", {}, _DECAY),
    "svm": Method("kernsift.ExactSVC", {}, _RBF),
    "svm_one_against_rest": Method("kernsift.ExactSVC", {}, _RBF, one_against_rest=True),
    "svm_linear": Method("kernsift.ExactSVC", {"kernel": "linear"}, {"C": [0.01, 0.1, 1.0]}),
    "svm_polynomial": Method(
        "kernsift.ExactSVC", {"kernel": "poly", "coef0": 1.0}, {"C": [0.1, 1.0, 10.0], "degree": [2, 3]}
    ),
    "hard_margin_svm": Method(f"{_OWN}.hard_margin.HardMarginSVM"),
    "pca": Method(f"{_OWN}.components.ComponentClassifier", {}, _COMPONENTS, "dense"),
    "mean_rule": Method("kernsift.MeanRuleSVC", {}, _RBF),
    "relevance": Method("kernsift.RelevanceClassifier", takes="objects"),
    "streaming": Method("kernsift.StreamingRelevanceClassifier", takes="objects"),
    "mean": Method("sklearn.dummy.DummyRegressor", regression=True),
    "ridge": Method(f"{_LINEAR}.Ridge", {}, {"alpha": [1e-6, 0.01, 1.0, 100.0]}, regression=True),
    "stepwise_regression": Method(f"{_OWN}.stepwise.StepwiseRegressor", takes="dense", regression=True),
    "random_forest_regression": Method("sklearn.ensemble.RandomForestRegressor", {}, _FOREST, regression=True),
    "mlp_regression": Method("sklearn.neural_network.MLPRegressor", _NETWORK, _DECAY, "dense", True),
    "parzen_regression": Method(f"{_OWN}.parzen.ParzenRegressor", {}, _WINDOW, regression=True),
    "sgd_regression": Method(f"{_LINEAR}.SGDRegressor", {}, _DECAY, regression=True),
    "svr": Method("sklearn.svm.SVR", {}, _RBF, regression=True),
    "pca_regression": Method(f"{_OWN}.components.ComponentRegressor", {}, _COMPONENTS, "dense", True),
    "relevance_regression": Method("kernsift.RelevanceRegressor", takes="objects", regression=True),
    "streaming_regression": Method("kernsift.StreamingRelevanceRegressor", takes="objects", regression=True),
}


def make_baseline(name: str, random_state: int = 0, **settings: Any) -> Any:
    """An unfitted estimator, scaling included. `settings` go to the method itself."""
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler

    from kernsift.baselines.vectors import Vectors

    if name not in METHODS:
        raise ValueError(f"no baseline is named {name!r}; there are {', '.join(METHODS)}")
    method = METHODS[name]
    module, _, kind = method.path.rpartition(".")
    estimator = getattr(import_module(module), kind)(**method.settings | settings)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=random_state)
    if method.takes == "objects":
        return estimator
    if method.one_against_rest:
        estimator = OneVsRestClassifier(estimator)
    if method.regression:
        estimator = TransformedTargetRegressor(estimator, transformer=StandardScaler(), check_inverse=False)
    return Pipeline([("vectors", Vectors(method.takes)), ("method", estimator)])


def tuned(
    name: str, folds: Any, random_state: int = 0, grid: dict[str, list[Any]] | None = None, **settings: Any
) -> Any:
    """The baseline, choosing among its grid on these folds. kernsift's relevance machines tune themselves."""
    from sklearn.model_selection import GridSearchCV

    method, estimator = METHODS[name], make_baseline(name, random_state, **settings)
    if "cv" in estimator.get_params():
        estimator.set_params(cv=folds)
    prefix = "method__" * (method.takes != "objects") + "regressor__" * (
        method.regression and method.takes != "objects"
    )
    prefix += "estimator__" * method.one_against_rest
    choices = {
        prefix + key: values for key, values in (method.grid if grid is None else grid).items() if key not in settings
    }
    scoring = "neg_mean_squared_error" if method.regression else "accuracy"
    return GridSearchCV(estimator, choices, cv=folds, scoring=scoring) if choices else estimator
