"""A saved model as a fitted scikit-learn estimator."""

import os
from typing import Any, NoReturn

from kernsift.compute.arrays import Array
from kernsift.estimators.base import Classifier, Learner, Regressor
from kernsift.model.heads import Number, Vote
from kernsift.model.loading import read_model
from kernsift.model.predictor import Model


class LoadedModel(Learner):
    """A model that was read by `load_model`. It predicts, scores, explains and exports, but cannot be fitted again.

    Parameters
    ----------
    model : Model
    device : {"auto", "cpu", "opencl"}, default="auto"
        Where predictions are computed.

    Attributes
    ----------
    relevant_objects_, relevant_functions_ : ndarray
        The training rows that the model keeps, and the positions of the functions that it uses.
    """

    def __init__(self, model: Model, device: str = "auto") -> None:
        self.model = model
        self.device = device
        self._adopt(model)
        self.relevant_objects_ = model.expansion.relevant_objects
        self.relevant_functions_ = model.expansion.relevant_functions

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        """Refuse, since a cross-validation that seemed to refit the model would report a false score."""
        raise TypeError(
            "a loaded model cannot be fitted again: train a new estimator, or wrap this one in "
            "sklearn.frozen.FrozenEstimator where fitting should do nothing"
        )

    def decision_function(self, X: Any) -> Array:
        """Return the decision values of each row. Those of a regression are its predictions."""
        return self._model().decision_function(X)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{type(self).__name__}(<{self.model_.about.get('learner', 'model')}>)"


class LoadedClassifier(Classifier, LoadedModel):
    """A classifier that was read by `load_model`."""

    @property
    def predict_proba(self) -> Any:
        """The method that gives probabilities. A model without them lacks it, so scikit-learn uses decision values."""
        self.model_.head.require_probabilities()
        return self._model().predict_proba


class LoadedRegressor(Regressor, LoadedModel):
    """A regressor that was read by `load_model`."""


def load_model(path: str | os.PathLike[str], functions: Any = None, device: str = "auto") -> LoadedModel:
    """Open a saved model as a fitted scikit-learn estimator.

    No code in the file, or named by it, is run.

    Parameters
    ----------
    path : str or path
        A file that ``save`` or ``kernsift fit`` wrote, in this or any earlier version.
    functions : list, default=None
        If training used your own comparison functions, pass them again: the whole list, or just your own. These are
        matched by name if they have the same names as in training, and otherwise by order.
    device : {"auto", "cpu", "opencl"}, default="auto"
        Where predictions are computed.

    Returns
    -------
    LoadedModel
        A classifier or a regressor, as the model is.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from kernsift import ExactSVC
    >>> with TemporaryDirectory() as folder:
    ...     ExactSVC().fit([[0.0], [1.0]], ["low", "high"]).save(f"{folder}/model.npz")
    ...     loaded = load_model(f"{folder}/model.npz")
    >>> loaded.score([[0.1], [0.9]], ["low", "high"])
    1.0
    """
    model = read_model(path, functions, device)
    if isinstance(model.head, Vote):
        return LoadedClassifier(model, device)
    if isinstance(model.head, Number):
        return LoadedRegressor(model, device)
    return LoadedModel(model, device)
