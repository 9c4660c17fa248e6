"""Donskoy's LISTBB decision tree, reconstructed from an outline."""

from typing import Self

import numpy as np

from kernsift.baselines.scored import ScoredClassifier
from kernsift.compute.arrays import Array
from kernsift.compute.jit import compiled

LEAF = -1  # in place of a feature


@compiled()
def best_split(columns: Array, orders: Array, codes: Array, totals: Array) -> tuple[int, int]:
    """Return the feature to split a node on and the number of rows that go left, or (LEAF, 0).

    The best split has the fewest classes on both sides. Ties go to the largest branch of one class, and then to the
    most pairs of different classes separated.

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
    orders : ndarray of shape (n_features, n_node_rows)
        The node's rows, sorted by each feature.
    codes : ndarray of shape (n_rows,)
        The class numbers.
    totals : ndarray of shape (n_classes,)
        The node's rows of each class.
    """
    n_rows = orders.shape[1]
    n_present = (totals > 0).sum()
    best = (LEAF, 0)
    best_merit = (-len(totals) - 1, 0, 0)
    for feature in range(len(orders)):
        left = np.zeros(len(totals), np.int64)
        classes_left = 0
        classes_right = n_present
        alike_pairs = 0  # of one class, that the split separates
        for size in range(1, n_rows):
            row = orders[feature, size - 1]
            code = codes[row]
            alike_pairs += totals[code] - 2 * left[code] - 1
            left[code] += 1
            if left[code] == 1:
                classes_left += 1
            if left[code] == totals[code]:
                classes_right -= 1
            if columns[feature, row] == columns[feature, orders[feature, size]]:
                continue
            pure_left = size if classes_left == 1 else 0
            pure_right = n_rows - size if classes_right == 1 else 0
            on_both_sides = classes_left + classes_right - n_present
            merit = (-on_both_sides, max(pure_left, pure_right), size * (n_rows - size) - alike_pairs)
            if merit > best_merit:
                best = (feature, size)
                best_merit = merit
    return best


class ListBB(ScoredClassifier):
    """A binary tree, grown until every leaf has one class or equal rows.

    Attributes
    ----------
    nodes_ : ndarray of shape (n_nodes, 4)
        Each node's feature, threshold, left child and right child.
    shares_ : ndarray of shape (n_nodes, n_classes)
        The share of each class among a node's training rows.

    Examples
    --------
    >>> ListBB().fit(np.array([[0.0], [1.0], [2.0]]), ["a", "b", "a"]).predict(np.array([[1.2]])).tolist()
    ['b']
    """

    def fit(self, X: Array, y: Array) -> Self:
        """Grow the tree."""
        codes = self._indicators(y).argmax(axis=1)
        columns = np.ascontiguousarray(X.T, np.float64)
        nodes = [(LEAF, 0.0, 0, 0)]
        shares = {}
        goes_left = np.zeros(len(codes), bool)
        waiting = [(0, np.argsort(columns, axis=1).astype(np.int32))]
        while waiting:
            node, orders = waiting.pop()
            totals = np.bincount(codes[orders[0]], minlength=len(self.classes_))
            shares[node] = totals / totals.sum()
            if np.count_nonzero(totals) == 1:
                continue
            feature, size = best_split(columns, orders, codes, totals)
            if feature == LEAF:
                continue
            below, above = columns[feature, orders[feature, size - 1 : size + 1]]
            threshold = min((below + above) / 2, np.nextafter(above, below))  # the midpoint may round up to `above`
            nodes[node] = (feature, threshold, len(nodes), len(nodes) + 1)
            goes_left[orders[feature]] = np.arange(orders.shape[1]) < size
            is_left = goes_left[orders]
            for side in (is_left, ~is_left):
                waiting.append((len(nodes), orders[side].reshape(len(orders), -1)))
                nodes.append((LEAF, 0.0, 0, 0))
        self.nodes_ = np.array(nodes)
        self.shares_ = np.array([shares[node] for node in range(len(nodes))])
        return self

    def _scores(self, X: Array) -> Array:
        features, left, right = self.nodes_[:, [0, 2, 3]].astype(int).T
        thresholds = self.nodes_[:, 1]
        node_of_row = np.zeros(len(X), int)
        moving = np.flatnonzero(features[node_of_row] != LEAF)
        while len(moving):
            nodes = node_of_row[moving]
            goes_right = X[moving, features[nodes]] > thresholds[nodes]
            node_of_row[moving] = np.where(goes_right, right[nodes], left[nodes])
            moving = moving[features[node_of_row[moving]] != LEAF]
        return self.shares_[node_of_row]
