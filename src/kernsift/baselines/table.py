"""Every method that a comparison can name. Classes are named by reference, so reading the table imports nothing."""

from typing import Any, NamedTuple

from kernsift.baselines.references import is_learner, is_reference


class Method(NamedTuple):
    """A row of the table.

    Attributes
    ----------
    reference : str
        The estimator's class, as ``module:Class``.
    settings : dict
        Its fixed arguments.
    grid : dict
        The arguments to tune, with their values.
    takes : {"sparse", "dense", "few", "objects"}
        Vectors that may be sparse, dense vectors, a few dense columns, or the objects themselves.
    regression : bool or None
        Whether it predicts numbers. None for a user's estimator, which says so itself.
    one_against_rest : bool
        Whether it needs one copy for each class.
    shared : tuple of str
        The keys of an experiment that are passed on to it.
    """

    reference: str
    settings: dict[str, Any] = {}  # noqa: RUF012
    grid: dict[str, list[Any]] = {}  # noqa: RUF012
    takes: str = "sparse"
    regression: bool | None = False
    one_against_rest: bool = False
    shared: tuple[str, ...] = ()

    @property
    def ours(self) -> bool:
        """Whether it is one of kernsift's learners, with nothing around it, so that it can be saved as a model file."""
        return is_learner(self.reference) and not self.one_against_rest


_LINEAR = "sklearn.linear_model"
_OWN = "kernsift.baselines"
_C = {"C": [0.01, 0.1, 1.0, 10.0, 100.0]}
_DECAY = {"alpha": [1e-5, 1e-3, 0.1]}
_RBF: dict[str, list[Any]] = {"C": [1.0, 10.0, 100.0], "gamma": ["scale", 0.01, 0.1]}
_NETWORK = {"hidden_layer_sizes": (64,), "max_iter": 300}
_FOREST: dict[str, list[Any]] = {"max_features": ["sqrt", 0.3]}
_WINDOW = {"bandwidth": [0.05, 0.1, 0.2, 0.4]}
_COMPONENTS = {"share": [0.7, 0.9, 0.99]}
_BOOSTING: dict[str, list[Any]] = {"max_leaf_nodes": [7, 31]}
_SVM = ("C", "gamma")
_BUDGET = ("max_objects",)

METHODS = {
    "majority": Method("sklearn.dummy:DummyClassifier"),
    "lda": Method("sklearn.discriminant_analysis:LinearDiscriminantAnalysis", takes="dense"),
    "indicator_regression": Method(f"{_LINEAR}:RidgeClassifier", {"alpha": 1e-6}, {"alpha": [1e-6, 1.0, 100.0]}),
    "logistic": Method(f"{_LINEAR}:LogisticRegression", {"max_iter": 1000}, _C, shared=("C",)),
    "perceptron": Method(f"{_LINEAR}:Perceptron"),
    "widrow_hoff": Method(
        f"{_LINEAR}:SGDClassifier",
        {"loss": "squared_error", "penalty": None, "learning_rate": "invscaling", "eta0": 1e-3, "power_t": 0.1},
        {"eta0": [1e-4, 1e-3, 1e-2]},
    ),
    "mlp": Method("sklearn.neural_network:MLPClassifier", _NETWORK, _DECAY, "dense"),
    "pruned_mlp": Method(f"{_OWN}.surgeon:PrunedMLP", {}, {"share": [0.5, 0.8]}, "few"),
    "naive_bayes": Method(f"{_OWN}.bayes:NaiveBayes", {}, {"var_smoothing": [1e-9, 1e-3, 0.1]}, "dense"),
    "anyboost": Method(f"{_OWN}.anyboost:AnyBoost", {}, {"loss": ["exponential", "logistic"]}, one_against_rest=True),
    "stepwise": Method(f"{_OWN}.stepwise:StepwiseClassifier", takes="dense"),
    "random_forest": Method("sklearn.ensemble:RandomForestClassifier", {}, _FOREST),
    "boosting": Method("sklearn.ensemble:HistGradientBoostingClassifier", {}, _BOOSTING, "dense"),
    "listbb": Method(f"{_OWN}.listbb:ListBB", takes="few"),
    "parzen": Method(f"{_OWN}.parzen:ParzenClassifier", {}, _WINDOW),
    "tfidf": Method(f"{_OWN}.vector_model:VectorModel"),
    "sgd": Method(f"{_LINEAR}:SGDClassifier", {}, _DECAY),
    "svm": Method("kernsift:ExactSVC", {}, _RBF, shared=_SVM),
    "svm_one_against_rest": Method("kernsift:ExactSVC", {}, _RBF, one_against_rest=True, shared=_SVM),
    "svm_linear": Method("kernsift:ExactSVC", {"kernel": "linear"}, {"C": [0.01, 0.1, 1.0]}, shared=("C",)),
    "svm_polynomial": Method(
        "kernsift:ExactSVC", {"kernel": "poly", "coef0": 1.0}, {"C": [0.1, 1.0, 10.0], "degree": [2, 3]}, shared=("C",)
    ),
    "hard_margin_svm": Method(f"{_OWN}.hard_margin:HardMarginSVM"),
    "pca": Method(f"{_OWN}.components:ComponentClassifier", {}, _COMPONENTS, "dense"),
    "mean_rule": Method("kernsift:MeanRuleSVC", {}, _RBF, shared=_SVM),
    "auto": Method("kernsift:AutoClassifier", takes="objects", shared=_BUDGET),
    "local": Method("kernsift:LocalClassifier", takes="objects"),
    "relevance": Method("kernsift:RelevanceClassifier", takes="objects", shared=_BUDGET),
    "streaming": Method("kernsift:StreamingRelevanceClassifier", takes="objects", shared=_BUDGET),
    "mean": Method("sklearn.dummy:DummyRegressor", regression=True),
    "ridge": Method(f"{_LINEAR}:Ridge", {}, {"alpha": [1e-6, 0.01, 1.0, 100.0]}, regression=True),
    "stepwise_regression": Method(f"{_OWN}.stepwise:StepwiseRegressor", takes="dense", regression=True),
    "random_forest_regression": Method("sklearn.ensemble:RandomForestRegressor", {}, _FOREST, regression=True),
    "boosting_regression": Method(
        "sklearn.ensemble:HistGradientBoostingRegressor", {}, _BOOSTING, "dense", regression=True
    ),
    "mlp_regression": Method("sklearn.neural_network:MLPRegressor", _NETWORK, _DECAY, "dense", regression=True),
    "parzen_regression": Method(f"{_OWN}.parzen:ParzenRegressor", {}, _WINDOW, regression=True),
    "sgd_regression": Method(f"{_LINEAR}:SGDRegressor", {}, _DECAY, regression=True),
    "svr": Method("kernsift.svm:SVR", {}, _RBF, regression=True, shared=_SVM),
    "pca_regression": Method(f"{_OWN}.components:ComponentRegressor", {}, _COMPONENTS, "dense", regression=True),
    "auto_regression": Method("kernsift:AutoRegressor", takes="objects", shared=_BUDGET, regression=True),
    "local_regression": Method("kernsift:LocalRegressor", takes="objects", regression=True),
    "relevance_regression": Method("kernsift:RelevanceRegressor", takes="objects", shared=_BUDGET, regression=True),
    "streaming_regression": Method(
        "kernsift:StreamingRelevanceRegressor", takes="objects", shared=_BUDGET, regression=True
    ),
}
TRIVIAL = ("majority", "mean")


def baseline_method(name: str) -> Method:
    """Return the table's row for a name, or a row for a user's ``module:Class``."""
    if is_reference(name):
        return Method(name, regression=None)
    if name not in METHODS:
        raise ValueError(f"no baseline is named {name!r}; there are {', '.join(METHODS)}")
    return METHODS[name]


def name_for_task(name: str, regression: bool) -> str:
    """Return the name of a classifier's counterpart for numbers, if the task is regression and it has one.

    Examples
    --------
    >>> name_for_task("boosting", regression=True), name_for_task("svm", regression=True)
    ('boosting_regression', 'svr')
    """
    counterpart = {"majority": "mean", "svm": "svr"}.get(name, f"{name}_regression")
    return counterpart if regression and counterpart in METHODS else name
