"""Large-scale methods that are put together from scikit-learn's parts. Each takes the C of an SVM."""

from typing import Any

from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.linear_model import Ridge, RidgeClassifier, SGDClassifier, SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR

from kernsift.baselines.nystroem import ScaledNystroem

RIDGE_TIMES_C = 0.1  # the ridge term of the Nystroem model, so that a larger C regularises it less too


def bagging(regression: bool, random_state: int, class_weight: Any = None, n_estimators: int = 10, **svm: Any) -> Any:
    """Return LIBSVM's SVM on bootstrap samples."""
    if regression:
        return BaggingRegressor(SVR(**svm), n_estimators, random_state=random_state)
    return BaggingClassifier(SVC(**svm, class_weight=class_weight), n_estimators, random_state=random_state)


def sgd(
    regression: bool,
    random_state: int,
    n_rows: int,
    C: float,
    class_weight: Any = None,
    average: bool = False,
) -> Any:
    """Return a linear model by stochastic gradient, with the penalty that a linear SVM has on `n_rows` rows."""
    alpha = 1 / (C * n_rows)
    if regression:
        return SGDRegressor(alpha=alpha, average=average, random_state=random_state)
    return SGDClassifier(alpha=alpha, average=average, class_weight=class_weight, random_state=random_state)


def nystroem(
    regression: bool,
    random_state: int,
    C: float,
    class_weight: Any = None,
    max_objects: int = 1000,
    **kernel: Any,
) -> Any:
    """Return ridge regression on the kernel values of random rows."""
    features = ScaledNystroem(**kernel, n_components=max_objects, random_state=random_state)
    if regression:
        return make_pipeline(features, Ridge(RIDGE_TIMES_C / C))
    return make_pipeline(features, RidgeClassifier(RIDGE_TIMES_C / C, class_weight=class_weight))
