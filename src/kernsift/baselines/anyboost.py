"""AnyBoost: boosting as gradient descent on a loss of the margin M."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.tree import DecisionTreeClassifier

from kernsift.baselines.scored import ScoredClassifier
from kernsift.compute.arrays import Array, Matrix


class MarginLoss(NamedTuple):
    """Minus a loss's derivative, and its longest step. A bounded loss would otherwise take an endless one."""

    descent: Callable[[Array], Array]
    max_step: float


LOSSES = {
    "exponential": MarginLoss(lambda m: np.exp(-m), 20.0),  # exp(-M)
    "logistic": MarginLoss(lambda m: expit(-m), 20.0),  # ln(1 + exp(-M))
    "hinge": MarginLoss(lambda m: np.where(m < 1, 1.0, 0.0), 0.2),  # max(0, 1 - M)
    "gaussian": MarginLoss(lambda m: (m + 2) * np.exp(-m * (m + 4) / 4), 0.5),  # 2 exp(-M (M + 4) / 4)
    "sigmoid": MarginLoss(lambda m: 2 * expit(m) * expit(-m), 0.5),  # 2 / (1 + exp(M))
    "quadratic": MarginLoss(lambda m: 2 * (1 - m), 20.0),  # (1 - M)^2
}
# From zero, these losses weigh right and wrong rows alike after one stump, and would choose it for ever.
STALLING = ("hinge", "sigmoid")
LOGISTIC_ROUNDS = 10  # with which they start


class AnyBoost(ScoredClassifier):
    """Boosted stumps for two classes. Rows are weighted by -L'(M), and each step comes from a line search.

    Parameters
    ----------
    loss : str, default="exponential"
        A key of `LOSSES`. The exponential loss gives AdaBoost.
    n_estimators : int, default=100
        The most stumps.
    random_state : int, optional
        Breaks ties between stumps.

    Attributes
    ----------
    stumps_ : list of DecisionTreeClassifier
    steps_ : list of float
        The weight of each stump.

    Examples
    --------
    >>> AnyBoost().fit(np.array([[0.0], [1.0], [2.0]]), [0, 0, 1]).predict(np.array([[3.0]])).tolist()
    [1]
    """

    def __init__(self, loss: str = "exponential", n_estimators: int = 100, random_state: Any = None) -> None:
        self.loss = loss
        self.n_estimators = n_estimators
        self.random_state = random_state

    def fit(self, X: Matrix, y: Array) -> Self:
        """Add stumps until there are `n_estimators`, or none lowers the loss."""
        if self.loss not in LOSSES:
            raise ValueError(f"loss must be one of {', '.join(LOSSES)}, not {self.loss!r}")
        indicators = self._indicators(y)
        if len(self.classes_) != 2:
            raise ValueError("AnyBoost takes two classes; make_baseline('anyboost') takes more")
        signs = 2 * indicators[:, 1] - 1
        X = sparse.csc_array(X, dtype=np.float32) if sparse.issparse(X) else np.asfortranarray(X, np.float32)
        margins = np.zeros(len(signs))
        self.stumps_ = []
        self.steps_ = []
        for number in range(self.n_estimators):
            loss = LOSSES["logistic" if self.loss in STALLING and number < LOGISTIC_ROUNDS else self.loss]
            weights = loss.descent(margins)
            if not weights.any():
                break
            wanted = np.where(weights < 0, -signs, signs)  # a negative weight asks for the other label
            stump = DecisionTreeClassifier(max_depth=1, random_state=self.random_state)
            stump.fit(X, wanted, sample_weight=np.abs(weights) / np.abs(weights).sum())
            agreement = signs * stump.predict(X)
            step = _line_search(loss, margins, agreement)
            if step is None:
                break
            margins += step * agreement
            self.stumps_.append(stump)
            self.steps_.append(step)
            if (agreement > 0).all():
                break
        return self

    def _scores(self, X: Matrix) -> Array:
        scores = np.zeros((X.shape[0], 2))
        for step, stump in zip(self.steps_, self.stumps_, strict=True):
            scores[:, 1] += step * stump.predict(X)
        return scores


def _line_search(loss: MarginLoss, margins: Array, agreement: Array) -> float | None:
    """The step along `agreement` at which the loss stops falling, or None if it does not fall at all."""

    def fall(step: float) -> float:
        return float(loss.descent(margins + step * agreement) @ agreement)

    if fall(0) <= 0:
        return None
    if fall(loss.max_step) >= 0:
        return loss.max_step
    return brentq(fall, 0, loss.max_step)
