"""AnyBoost: boosting as gradient descent on a loss of the margin M."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.tree import DecisionTreeClassifier

from kernsift.baselines.scored import ScoredClassifier
from kernsift.compute.arrays import Array, Matrix

# Minus each loss's derivative, and its longest step: a bounded loss would otherwise take an endless one.
PULLS: dict[str, tuple[Callable[[Array], Array], float]] = {
    "exponential": (lambda m: np.exp(-m), 20.0),  # exp(-M)
    "logistic": (lambda m: expit(-m), 20.0),  # ln(1 + exp(-M))
    "hinge": (lambda m: 1.0 * (m < 1), 0.2),  # max(0, 1 - M)
    "gaussian": (lambda m: (m + 2) * np.exp(-m * (m + 4) / 4), 0.5),  # 2 exp(-M (M + 4) / 4)
    "sigmoid": (lambda m: 2 * expit(m) * expit(-m), 0.5),  # 2 / (1 + exp(M))
    "quadratic": (lambda m: 2 * (1 - m), 20.0),  # (1 - M)^2
}
# From zero these weigh right and wrong rows alike after one stump, and would choose it for ever.
STALLING, HEAD_START = ("hinge", "sigmoid"), 10


class AnyBoost(ScoredClassifier):
    """Two classes, on stumps. Rows are weighted by -L'(M), and each step comes from a line search."""

    def __init__(self, loss: str = "exponential", n_estimators: int = 100, random_state: Any = None) -> None:
        self.loss = loss
        self.n_estimators = n_estimators
        self.random_state = random_state

    def fit(self, X: Matrix, y: Array) -> Self:
        if self.loss not in PULLS:
            raise ValueError(f"loss must be one of {', '.join(PULLS)}, not {self.loss!r}")
        indicators = self._indicators(y)
        if len(self.classes_) != 2:
            raise ValueError("AnyBoost takes two classes; make_baseline('anyboost') takes more")
        signs = 2 * indicators[:, 1] - 1
        X = sparse.csc_array(X, dtype=np.float32) if sparse.issparse(X) else np.asfortranarray(X, np.float32)
        margins, self.stumps_, self.steps_ = np.zeros(len(signs)), [], []

        def gain(step: float, agreement: Array, pull: Any) -> float:
            return float(pull(margins + step * agreement) @ agreement)

        for number in range(self.n_estimators):
            pull, longest = PULLS["logistic" if self.loss in STALLING and number < HEAD_START else self.loss]
            if not (weights := pull(margins)).any():
                break
            # A negative weight asks for the other label.
            stump = DecisionTreeClassifier(max_depth=1, random_state=self.random_state)
            stump.fit(X, np.where(weights < 0, -signs, signs), sample_weight=np.abs(weights) / np.abs(weights).sum())
            agreement = signs * stump.predict(X)
            if gain(0, agreement, pull) <= 0:
                break
            step = longest if gain(longest, agreement, pull) >= 0 else brentq(gain, 0, longest, args=(agreement, pull))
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
