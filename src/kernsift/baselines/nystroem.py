"""scikit-learn's Nystroem features, on the same kernel as the SVMs beside them."""

from typing import Any

from sklearn.kernel_approximation import Nystroem

from kernsift.data.sources import ArraySource


class ScaledNystroem(Nystroem):
    """It also takes gamma="scale", which `fit` replaces by its value."""

    gamma: Any

    def fit(self, X: Any, y: Any = None) -> Any:
        if self.gamma == "scale":
            self.gamma = 1 / (X.shape[1] * ArraySource(X).variance() or 1)
        return super().fit(X, y)
