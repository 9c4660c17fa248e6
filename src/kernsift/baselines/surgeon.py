"""A multilayer perceptron, pruned by optimal brain surgeon."""

from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.neural_network import MLPClassifier

from kernsift.baselines.scored import ScoredClassifier
from kernsift.compute.arrays import Array
from kernsift.solvers.greedy import cheapest_removals, inverse_of, without

STAGES = 5  # the Hessian is renewed this often, since its quadratic model holds only nearby
HESSIAN_ROWS = 1500
DAMPING = 1e-3


class PrunedMLP(ScoredClassifier):
    """One tanh layer. `share` of the weights, biases aside, end at zero, and the rest move to make up for it."""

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
        biases = np.concatenate([np.arange(layer.size) >= layer.size - layer.shape[1] for layer in layers])
        alive, sample = np.arange(len(biases)), X[:: -(-len(X) // HESSIAN_ROWS)]
        for count in np.diff(np.linspace(0, self.share * (~biases).sum(), STAGES + 1).astype(int)):
            inverse = inverse_of(self.hessian(sample, alive), np.full(len(alive), DAMPING))
            gone = cheapest_removals(inverse, self.weights_[alive, None], count, biases[alive])
            self.weights_[alive] = without(inverse, self.weights_[alive, None], gone)[:, 0]
            alive = alive[~gone]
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
        first, second = (
            w.reshape(s) for w, s in zip(np.split(self.weights_, [np.prod(self.shapes_[0])]), self.shapes_, strict=True)
        )
        inputs = np.column_stack([X, np.ones(len(X))])
        hidden = np.column_stack([np.tanh(inputs @ first), np.ones(len(X))])
        return inputs, hidden, hidden @ second, second

    def _scores(self, X: Array) -> Array:
        outputs = self._forward(X)[2]
        return np.hstack([0 * outputs, outputs]) if outputs.shape[1] == 1 else outputs
