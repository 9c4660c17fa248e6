"""Local models: a learned function, refined by a kernel machine in each neighbourhood."""

from typing import Any, Self

from kernsift.estimators.base import Classifier, Regressor
from kernsift.estimators.streaming import MAX_VALUES_A_ROW, StreamedLearner, can_learn_function
from kernsift.selection.assessment import choose
from kernsift.selection.candidates import judge_all, local_candidates


class LocalMachine(StreamedLearner):
    """The base of `LocalClassifier` and `LocalRegressor`."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the function, divide the rows into cells, and fit each cell.

        Parameters
        ----------
        X : array, sparse matrix, data frame or row source
        y : array-like of shape (n_rows,), default=None
            The labels or values. A row source brings its own.
        sample_weight : array-like of shape (n_rows,), default=None
        groups : array-like of shape (n_rows,), default=None
            Rows of one group are held out together.

        Returns
        -------
        self
        """
        data = self._training(X, y, sample_weight, groups)
        if not can_learn_function(data):
            raise ValueError(f"a local model needs protein windows, or rows of at most {MAX_VALUES_A_ROW:,} values")
        job = self._job(data, max_objects=None)
        _, candidates = local_candidates(job, self._head(data))
        verdicts, held_out = judge_all(data, candidates, self._metric(data))
        best = choose(verdicts)
        expansion, about = candidates[best].finish()
        self._check_gap(about["gap"], job.tol)
        self.n_cells_ = about.get("cells", 0)
        self._finish(data, expansion, candidates[best].head, held_out[best], device=job.backend.name, **about)
        return self


class LocalClassifier(Classifier, LocalMachine):
    """A classifier with a model for each neighbourhood, for data with more detail than a few objects can hold.

    A learned function gives the broad picture. The rows are then divided into cells of about 500 neighbours, and
    kernel ridge regression in each cell adds the detail. A new row is compared only with the rows of its own cell.
    Held-out rows decide how much the cells count, so on noisy data they count little or are left out. Each cell is a
    task for the current Dask client, if there is one.

    The model keeps a vector for every training row that the memory budget allows, so it is large.

    Parameters
    ----------
    metric : str, default="auto"
        What the candidates are compared by. "auto" is the log loss.
    random_state : int, default=None
        A fit is repeatable without one too, and does not depend on the number of threads or workers.
    class_weight : dict or "balanced", default=None
    memory_mb : float, default=None
        None means 2,048, or less where the process may not use that much.
    device : {"auto", "cpu", "opencl"}, default="auto"

    Attributes
    ----------
    n_cells_ : int
        0 if the cells did not help.
    held_out_ : HeldOutScore

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> LocalClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.96
    True
    """

    def __init__(
        self,
        metric: str = "auto",
        random_state: Any = None,
        *,
        class_weight: Any = None,
        memory_mb: float | None = None,
        device: str = "auto",
    ) -> None:
        self.metric = metric
        self.random_state = random_state
        self.class_weight = class_weight
        self.memory_mb = memory_mb
        self.device = device


class LocalRegressor(Regressor, LocalMachine):
    """A regressor with a model for each neighbourhood. It works as `LocalClassifier` does.

    Parameters
    ----------
    metric : str, default="auto"
        What the candidates are compared by. "auto" is the squared error.
    random_state : int, default=None
    memory_mb : float, default=None
        None means 2,048, or less where the process may not use that much.
    device : {"auto", "cpu", "opencl"}, default="auto"

    Attributes
    ----------
    n_cells_ : int
        0 if the cells did not help.
    held_out_ : HeldOutScore

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(900, random_state=0)
    >>> LocalRegressor().fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.95
    True
    """

    def __init__(
        self, metric: str = "auto", random_state: Any = None, *, memory_mb: float | None = None, device: str = "auto"
    ) -> None:
        self.metric = metric
        self.random_state = random_state
        self.memory_mb = memory_mb
        self.device = device
