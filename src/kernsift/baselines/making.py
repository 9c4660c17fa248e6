"""Estimators from the names in the table of baselines."""

from typing import Any

from kernsift.baselines.references import resolve
from kernsift.baselines.table import Method, baseline_method

SVR_DEFAULTS = {"C": 1.0, "epsilon": 0.1, "tol": 1e-3}  # LIBSVM's; each is in the units of the target


def make_baseline(name: str, random_state: int = 0, **settings: Any) -> Any:
    """Return an unfitted estimator that scales and encodes its input.

    Parameters
    ----------
    name : str
        A name from the table of baselines, or a scikit-learn estimator as ``module:Class``.
    random_state : int, default=0
        The seed, for a method that takes one.
    **settings
        Arguments of the method itself. An SVM that is given an ``embedding`` does its own scaling.

    Examples
    --------
    >>> make_baseline("lda").fit([[0.0], [1.0], [4.0], [5.0]], ["a", "a", "b", "b"]).predict([[6.0]]).tolist()
    ['b']
    """
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler

    from kernsift.baselines.vectors import Vectors

    method = baseline_method(name)
    estimator = resolve(method.reference)(**method.settings | settings)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=random_state)
    if _stands_alone(method, settings):
        return estimator
    if method.one_against_rest:
        estimator = OneVsRestClassifier(estimator)
    if method.regression:
        estimator = TransformedTargetRegressor(estimator, transformer=StandardScaler(), check_inverse=False)
    return Pipeline([("vectors", Vectors(method.takes)), ("method", estimator)])


def tuning_grid(name: str, settings: dict[str, Any], grid: dict[str, list[Any]] | None = None) -> dict[str, list[Any]]:
    """Return the parameter grid of ``make_baseline(name, **settings)``, for scikit-learn's searches.

    Parameters
    ----------
    name, settings
        As for `make_baseline`. An argument that `settings` fixes is not tuned.
    grid : dict, optional
        The method's arguments to tune; by default, those in the table.

    Examples
    --------
    >>> tuning_grid("svm_polynomial", {"C": 1.0})
    {'method__degree': [2, 3]}
    """
    method = baseline_method(name)
    prefix = ""
    if not _stands_alone(method, settings):
        prefix = "method__"
        if method.regression:
            prefix += "regressor__"
        if method.one_against_rest:
            prefix += "estimator__"
    choices = method.grid if grid is None else grid
    return {prefix + key: values for key, values in choices.items() if key not in settings}


def in_target_units(arguments: dict[str, Any], spread: float) -> dict[str, Any]:
    """Return an SVR's arguments for a target of this standard deviation, given those for a standardised target.

    The solution is the same, and the model needs nothing around it to scale its predictions back.

    Examples
    --------
    >>> in_target_units({"C": "cv", "epsilon": 0.5}, 1000.0)
    {'C': 'cv', 'epsilon': 500.0, 'tol': 1.0}
    """
    scaled = dict(arguments)
    for key, default in SVR_DEFAULTS.items():
        value = arguments.get(key, default)
        scaled[key] = value if value == "cv" else value * spread
    return scaled


def _stands_alone(method: Method, settings: dict[str, Any]) -> bool:
    return method.takes == "objects" or (method.ours and "embedding" in settings)
