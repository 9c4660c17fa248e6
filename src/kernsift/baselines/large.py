"""The methods that a large-scale experiment can name. Reading the table imports nothing."""

import inspect
from typing import Any, NamedTuple

from kernsift.baselines.references import is_learner, is_reference, resolve

SVM_KEYS = ("C", "kernel", "gamma", "degree", "coef0")


class LargeMethod(NamedTuple):
    """A row of the table.

    Attributes
    ----------
    title : str
        What tables call it.
    classifier, regressor : str or None
        What makes it for each task, as ``module:name``. None if it cannot do the task.
    settings : tuple of str
        The keys of a config's method that it takes. With "settings", it takes any argument of its class.
    svm_keys : tuple of str
        Those of the experiment's `SVM_KEYS` that it takes.
    takes : {"source", "sparse", "dense"}
        A row source that it reads itself, or all the rows in memory: as vectors that may be sparse, or dense ones.
    fixed : dict
        Arguments that it always gets.
    """

    title: str
    classifier: str | None
    regressor: str | None
    settings: tuple[str, ...] = ()
    svm_keys: tuple[str, ...] = ()
    takes: str = "source"
    fixed: dict[str, Any] = {}  # noqa: RUF012

    @property
    def ours(self) -> bool:
        """Whether it is one of kernsift's learners."""
        return is_learner(str(self.classifier or self.regressor))


_SVR = "kernsift.svm:SVR"
_PEERS = "kernsift.baselines.peers"
_SAMPLING = ("n_estimators", "sample_size", "subsample_size", "sampling", "multiclass", "max_seconds", "memory_mb")
_CACHE = {"cache_size": 1000}  # in MB, like the default budget of kernsift's SVMs

LARGE_METHODS = {
    "auto": LargeMethod("automatic", "kernsift:AutoClassifier", "kernsift:AutoRegressor", ("max_objects", "memory_mb")),
    "streaming": LargeMethod(
        "streaming relevance",
        "kernsift:StreamingRelevanceClassifier",
        "kernsift:StreamingRelevanceRegressor",
        ("max_objects", "functions", "memory_mb"),
    ),
    "local": LargeMethod("local models", "kernsift:LocalClassifier", "kernsift:LocalRegressor", ("memory_mb",)),
    "mean_rule": LargeMethod("mean rule", "kernsift:MeanRuleSVC", None, _SAMPLING, SVM_KEYS),
    "subsample": LargeMethod(
        "SVM on a subsample",
        "kernsift:MeanRuleSVC",
        None,
        ("sample_size",),
        SVM_KEYS,
        fixed={"n_estimators": 1, "sampling": "random"},
    ),
    "exact": LargeMethod("ExactSVC", "kernsift:ExactSVC", _SVR, ("epsilon", "memory_mb"), SVM_KEYS),
    "svr": LargeMethod("SVR", None, _SVR, ("epsilon", "memory_mb"), SVM_KEYS),
    "boosting": LargeMethod(
        "gradient boosting",
        "sklearn.ensemble:HistGradientBoostingClassifier",
        "sklearn.ensemble:HistGradientBoostingRegressor",
        ("settings",),
        takes="dense",
    ),
    "libsvm": LargeMethod("LIBSVM", "sklearn.svm:SVC", "sklearn.svm:SVR", ("epsilon",), SVM_KEYS, "sparse", _CACHE),
    "onedal": LargeMethod("oneDAL", "sklearnex.svm:SVC", "sklearnex.svm:SVR", ("epsilon",), SVM_KEYS, "sparse", _CACHE),
    "bagging": LargeMethod(
        "bagged LIBSVM",
        f"{_PEERS}:bagging",
        f"{_PEERS}:bagging",
        ("n_estimators",),
        SVM_KEYS,
        "sparse",
        _CACHE,
    ),
    "sgd": LargeMethod("SGD", f"{_PEERS}:sgd", f"{_PEERS}:sgd", (), ("C",), "sparse"),
    "averaged_sgd": LargeMethod(
        "averaged SGD",
        f"{_PEERS}:sgd",
        f"{_PEERS}:sgd",
        (),
        ("C",),
        "sparse",
        {"average": True},
    ),
    "nystroem": LargeMethod(
        "Nystroem and ridge",
        f"{_PEERS}:nystroem",
        f"{_PEERS}:nystroem",
        ("max_objects",),
        SVM_KEYS,
        "sparse",
    ),
    "block_minimisation": LargeMethod(
        "block minimisation",
        "kernsift.baselines.block_minimisation:BlockMinimisation",
        None,
        ("blocks", "sweeps"),
        ("C",),
    ),
}


def large_method(name: str) -> LargeMethod:
    """Return the table's row for a name, or a row for a user's ``module:Class``."""
    if is_reference(name):
        return LargeMethod(name, name, name, ("settings",), takes="sparse")
    return LARGE_METHODS[name]


def make_large(name: str, regression: bool, arguments: dict[str, Any], offered: dict[str, Any]) -> Any:
    """Return an unfitted estimator.

    Parameters
    ----------
    name : str
        A key of `LARGE_METHODS`, or ``module:Class``.
    regression : bool
        Whether it must predict numbers.
    arguments : dict
        What the method must take.
    offered : dict
        What it gets only if it has a parameter of that name, such as ``random_state`` and ``class_weight``.

    Raises
    ------
    ValueError
        If the method cannot do the task.

    Examples
    --------
    >>> make_large("libsvm", True, {"C": 2.0}, {"class_weight": "balanced"})
    SVR(C=2.0, cache_size=1000)
    """
    about = large_method(name)
    reference = about.regressor if regression else about.classifier
    if reference is None:
        raise ValueError(f"this method is for {'classification' if regression else 'regression'}")
    make = resolve(reference)
    parameters = inspect.signature(make).parameters
    accepted = {key: value for key, value in (offered | {"regression": regression}).items() if key in parameters}
    return make(**accepted | about.fixed | arguments)
