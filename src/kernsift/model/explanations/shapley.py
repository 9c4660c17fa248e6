"""Shapley values: the fair share of each column in the difference between a row's score and the background's.

A coalition is a set of columns. Its value is the mean score of the background rows with those columns replaced by the
explained row's. A column's Shapley value is the mean gain from adding it, over all the orders in which the columns
can join.
"""

from collections.abc import Callable
from math import factorial

import numpy as np

from kernsift.compute.arrays import Array

EXACT_COLUMNS = 7  # up to this many, all coalitions are scored: 128 for each background row
# The scores of mixed rows. It gets each one's background row, and a mask of the columns that come from the explained.
Game = Callable[[Array, Array], Array]


def shapley_values(game: Game, n_columns: int, n_background: int) -> Array:
    """Return each column's contribution. They add up to the row's score less the background's mean score.

    With many columns, each background row gets one random order and its reverse. That is still exact for effects of
    single columns and of pairs; only interactions of three or more are estimated.

    Examples
    --------
    >>> row, background = np.array([2.0, 3.0]), np.zeros((1, 2))
    >>> shapley_values(lambda others, own: np.where(own, row, background[others]).prod(axis=1), 2, 1)
    array([3., 3.])
    """
    if n_columns <= EXACT_COLUMNS:
        return _from_all_coalitions(game, n_columns, n_background)
    return _from_random_orders(game, n_columns, n_background)


def _from_all_coalitions(game: Game, n_columns: int, n_background: int) -> Array:
    coalitions = np.arange(2**n_columns)
    members = (coalitions[:, None] >> np.arange(n_columns)) % 2 == 1
    scores = game(np.repeat(np.arange(n_background), len(coalitions)), np.tile(members, (n_background, 1)))
    values = scores.reshape(n_background, -1).mean(axis=0)
    # The share of all orders in which a column joins a given coalition of each size.
    shares = np.array([factorial(size) * factorial(n_columns - size - 1) for size in range(n_columns)])
    shares = shares / factorial(n_columns)
    contributions = np.zeros(n_columns)
    for column in range(n_columns):
        without = coalitions[~members[:, column]]
        gains = values[without + 2**column] - values[without]
        contributions[column] = shares[members[without].sum(axis=1)] @ gains
    return contributions


def _from_random_orders(game: Game, n_columns: int, n_background: int) -> Array:
    turns = np.random.default_rng(0).permuted(np.tile(np.arange(n_columns), (n_background, 1)), axis=1)
    turns = np.concatenate([turns, n_columns - 1 - turns])  # when each column joins, in each order
    joined = turns[:, None, :] < np.arange(n_columns + 1)[:, None]
    others = np.repeat(np.arange(len(turns)) % n_background, n_columns + 1)
    scores = game(others, joined.reshape(-1, n_columns)).reshape(len(turns), n_columns + 1)
    return np.take_along_axis(np.diff(scores, axis=1), turns, axis=1).mean(axis=0)
