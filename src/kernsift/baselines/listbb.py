"""Donskoy's LISTBB decision tree, reconstructed from an outline."""

from typing import Self

import numpy as np

from kernsift.baselines.scored import ScoredClassifier
from kernsift.compute.arrays import Array
from kernsift.compute.jit import compiled


@compiled()
def best_split(columns: Array, orders: Array, codes: Array, totals: Array) -> tuple[int, int]:
    """(feature, rows on the left), or (-1, 0). `orders` holds the node's rows, sorted by each feature.

    Fewest classes on both sides; then the largest branch of one class; then most pairs of classes separated.
    """
    count, present = orders.shape[1], (totals > 0).sum()
    best, merit = (-1, 0), (-len(totals) - 1, 0, 0)
    for feature in range(len(orders)):
        left = np.zeros(len(totals), np.int64)
        on_left, on_right, alike = 0, present, 0  # `alike` counts separated pairs of one class
        for size in range(1, count):
            row = orders[feature, size - 1]
            code = codes[row]
            alike += totals[code] - 2 * left[code] - 1
            left[code] += 1
            on_left += left[code] == 1
            on_right -= left[code] == totals[code]
            if columns[feature, row] < columns[feature, orders[feature, size]]:
                pure = max(size * (on_left == 1), (count - size) * (on_right == 1))
                candidate = (present - on_left - on_right, pure, size * (count - size) - alike)
                if candidate > merit:
                    best, merit = (feature, size), candidate
    return best


class ListBB(ScoredClassifier):
    """Grown until every leaf has one class or equal rows. A node is (feature, threshold, left, right)."""

    def fit(self, X: Array, y: Array) -> Self:
        codes, columns = self._indicators(y).argmax(axis=1), np.ascontiguousarray(X.T, np.float64)
        nodes, shares = [(-1, 0.0, 0, 0)], [np.zeros(0)]
        waiting, goes_left = [(0, np.argsort(columns, axis=1).astype(np.int32))], np.zeros(len(codes), bool)
        while waiting:
            node, orders = waiting.pop()
            totals = np.bincount(codes[orders[0]], minlength=len(self.classes_))
            shares[node] = totals / totals.sum()
            feature, size = best_split(columns, orders, codes, totals) if totals.max() < totals.sum() else (-1, 0)
            if feature < 0:
                continue
            below, above = columns[feature, orders[feature, size - 1 : size + 1]]
            nodes[node] = (feature, min((below + above) / 2, np.nextafter(above, below)), len(nodes), len(nodes) + 1)
            goes_left[orders[feature]] = np.arange(orders.shape[1]) < size
            mask = goes_left[orders]
            for side in (mask, ~mask):
                waiting.append((len(nodes), orders[side].reshape(len(orders), -1)))
                nodes.append((-1, 0.0, 0, 0))
                shares.append(np.zeros(0))
        self.nodes_, self.shares_ = np.array(nodes), np.array(shares)
        return self

    def _scores(self, X: Array) -> Array:
        features, children = self.nodes_[:, 0].astype(int), self.nodes_[:, 2:].astype(int)
        at, moving = np.zeros(len(X), int), np.arange(len(X))
        while len(moving := moving[features[at[moving]] >= 0]):
            nodes = at[moving]
            at[moving] = children[nodes, (X[moving, features[nodes]] > self.nodes_[nodes, 1]).astype(int)]
        return self.shares_[at]
