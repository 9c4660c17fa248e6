"""A multilayer perceptron, pruned by optimal brain surgeon."""

import math
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.neural_network import MLPClassifier

from kernsift.baselines.scored import ScoredClassifier
from kernsift.compute.arrays import Array
from kernsift.solvers.greedy import cheapest_removals, inverse_of, without

STAGES = 5  # the Hessian is renewed this often, since its quadratic model holds only nearby
HESSIAN_ROWS = 1500  # several times the number of weights in a usual network
DAMPING = 1e-3  # keeps the Hessian invertible where units are redundant


class PrunedMLP(ScoredClassifier):
    """A network with one tanh layer, some of whose weights are removed while the rest move to make up for them.

    Parameters
    ----------
    hidden : int, default=12
        The number of hidden units.
    share : float, default=0.5
        The share of the weights, biases aside, that end at zero.
    random_state : int, optional

    Attributes
    ----------
    weights_ : ndarray
        Both layers, flattened. Each has its biases as its last row.
    shapes_ : list of tuple
        The shapes of the layers.
    """

    def __init__(self, hidden: int = 12, share: float = 0.5, random_state: Any = None) -> None:
        self.hidden = hidden
        self.share = share
        self.random_state = random_state

    def fit(self, X: Array, y: Array) -> Self:
        network = MLPClassifier(
            (self.hidden,), "tanh", alpha=0.1, learning_rate_init=0.01, random_state=self.random_state
        )
        self.classes_ = network.fit(X, y).classes_
        layers = [np.vstack([w, b]) for w, b in zip(network.coefs_, network.intercepts_, strict=True)]
        self.shapes_ = [layer.shape for layer in layers]
        self.weights_ = np.concatenate([layer.ravel() for layer in layers])
        is_bias = np.concatenate([np.arange(layer.size) >= layer[:-1].size for layer in layers])
        sample = X[:: math.ceil(len(X) / HESSIAN_ROWS)]
        removed_by_stage = np.linspace(0, self.share * np.count_nonzero(~is_bias), STAGES + 1).astype(int)
        alive = np.arange(len(is_bias))
        for count in np.diff(removed_by_stage):
            inverse = inverse_of(self.hessian(sample, alive), np.full(len(alive), DAMPING))
            removed = cheapest_removals(inverse, self.weights_[alive, None], count, is_bias[alive])
            self.weights_[alive] = without(inverse, self.weights_[alive, None], removed)[:, 0]
            alive = alive[~removed]
        return self

    def hessian(self, X: Array, alive: Array) -> Array:
        """The Gauss-Newton Hessian of the mean cross-entropy, over these weights, one output at a time."""
        inputs, hidden, outputs, second = self._forward(X)
        chances = expit(outputs) if outputs.shape[1] == 1 else softmax(outputs, axis=1)
        total = np.zeros((len(alive), len(alive)))
        for k, chance in enumerate(chances.T):
            back = (1 - hidden[:, :-1] ** 2) * second[:-1, k]
            slopes = (inputs[:, :, None] * back[:, None], hidden[:, :, None] * np.eye(outputs.shape[1])[k])
            jacobian = np.hstack([part.reshape(len(X), -1) for part in slopes])[:, alive]
            jacobian *= np.sqrt(chance * (1 - chance) / len(X))[:, None]
            total += jacobian.T @ jacobian
        return total

    def _forward(self, X: Array) -> tuple[Array, Array, Array, Array]:
        """The inputs and the hidden values, each with a constant 1, the outputs, and the second layer's weights."""
        n_first = math.prod(self.shapes_[0])
        first = self.weights_[:n_first].reshape(self.shapes_[0])
        second = self.weights_[n_first:].reshape(self.shapes_[1])
        inputs = np.column_stack([X, np.ones(len(X))])
        hidden = np.column_stack([np.tanh(inputs @ first), np.ones(len(X))])
        return inputs, hidden, hidden @ second, second

    def _scores(self, X: Array) -> Array:
        outputs = self._forward(X)[2]
        return np.hstack([np.zeros_like(outputs), outputs]) if outputs.shape[1] == 1 else outputs
