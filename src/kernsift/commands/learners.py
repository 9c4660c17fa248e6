"""From the options of `kernsift fit` to an estimator."""

from typing import Any

import numpy as np

import kernsift
from kernsift import svm
from kernsift.compare.families import default_embedding
from kernsift.data.sources import RowSource
from kernsift.estimators.base import Learner

# Each learner's classifier and regressor.
LEARNERS = {
    "auto": ("AutoClassifier", "AutoRegressor"),
    "relevance": ("RelevanceClassifier", "RelevanceRegressor"),
    "streaming": ("StreamingRelevanceClassifier", "StreamingRelevanceRegressor"),
    "local": ("LocalClassifier", "LocalRegressor"),
    "exact": ("SVC", "SVR"),
    "mean_rule": ("MeanRuleSVC", None),
}
SVM_SETTINGS = {"C", "gamma", "kernel"}
OPTION_OF_SETTING = {"functions": "--function", "max_objects": "--max-objects", "class_weight": "--class-weight"}


def make_learner(learner: str, source: RowSource, regression: bool, settings: dict[str, Any]) -> Learner:
    """Return an unfitted estimator.

    Parameters
    ----------
    learner : str
        A key of `LEARNERS`. "auto" becomes "exact" if an SVM's setting is given.
    source : RowSource
        The training rows.
    regression : bool
    settings : dict
        The estimator's arguments. Those that are None keep their defaults.

    Raises
    ------
    ValueError
        If the learner does not do this task, or lacks one of the settings.
    """
    settings = {name: value for name, value in settings.items() if value is not None}
    if learner == "auto" and SVM_SETTINGS & set(settings):
        learner = "exact"
    if regression and "class_weight" in settings:
        raise ValueError("class weights do not apply to regression")
    classifier, regressor = LEARNERS[learner]
    name = regressor if regression else classifier
    if name is None:
        raise ValueError(f"the {learner} learner only classifies")
    estimator = getattr(svm if learner == "exact" else kernsift, name)()
    for setting in settings.keys() - estimator.get_params().keys():
        option = OPTION_OF_SETTING.get(setting, f"--{setting}")
        raise ValueError(f"the {learner} learner does not take {option}")
    if learner in ("exact", "mean_rule"):
        settings = _svm_defaults(source, regression, settings) | settings
        estimator.most_probable = True
    return estimator.set_params(**settings)


def _svm_defaults(source: RowSource, regression: bool, given: dict[str, Any]) -> dict[str, Any]:
    """C and gamma are tuned, and features scaled. A gamma for a libsvm file means what it would to LIBSVM."""
    defaults: dict[str, Any] = {"C": "cv", "gamma": "cv"}
    if source.layout.get("format") != "libsvm" or given.get("gamma", "cv") == "cv":
        defaults["embedding"] = default_embedding(source.rows(slice(0, 1)))
    if not regression:
        return defaults | {"probability": True}
    spread = float(np.std(np.asarray(source.labels))) or 1.0  # scikit-learn's defaults suit a target of unit spread
    return defaults | {"epsilon": 0.1 * spread, "tol": 1e-3 * spread}
