"""The table of a learned embedding, and the parameters that it is built from.

A column's lines form a tree. Its root is the line of the value zero, which stays at the origin. Every other knot
hangs from its neighbour on the side of the root, and the line for gaps hangs from the median. Categories hang from
the origin. For a line k of column j,

    table[k] = table[parent of k] + gate_j * (s_k u_j + n_k v_j + roughness_j * c_k * increments[k])

Here s_k and n_k are the changes in the column's standard score and normal score along that link, so the vectors
u_j and v_j are smooth trends. The increments let the column bend. The gate and the roughness are learned too, which
lets descent silence a useless column, or give fine detail to one that needs it.

A discrete column, such as one of days or of codes, may also have an effect for each value that its neighbours do not
share. Its chain of knots is then kept in hidden lines at the end of the table, and each of its own lines hangs from
the hidden one like a category.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from kernsift.compute.arrays import Array, Matrix
from kernsift.solvers.stochastic.lookup import block_products, build_table, table_gradients

SOFT_LIMIT = 3.0  # standard scores level off here, so that an outlier cannot dominate a distance
LEAST_SPREAD = 0.3  # of a score; a rare value would otherwise be scaled up without limit
CATEGORY_STRIDE = 0.5  # of a category's increment, against a trend's
MANY_LEVELS = 20  # with fewer values, the chain of knots can follow any pattern
FINEST_CHAIN = 64  # knots; the increments of a longer chain move together, so each must move less
PRIOR_ROWS = 20  # a category of this many rows moves at half the variance of a common one


class TableParameters(NamedTuple):
    """The vectors u and v of each column, the increments of each line, and the logarithms of the two factors."""

    trends: Array
    increments: Array
    log_gates: Array
    log_roughness: Array


class Shape(NamedTuple):
    """How freely a numeric column bends, and how freely each value of a discrete one moves alone, at the start."""

    roughness: float
    levels: float


class _Column(NamedTuple):
    """The links of one column of the tree, and the slopes of its lines."""

    lines: Array
    parents: Array
    slopes: Array
    is_category: Array


@dataclass(frozen=True)
class Tree:
    """How the lines of a table hang together.

    Attributes
    ----------
    starts : ndarray of shape (n_columns + 1,)
        The first line of each column, hidden ones included.
    links : ndarray of shape (n_links, 3)
        A line, its parent (-1 for the origin) and its column. Parents come before their children.
    slopes : ndarray of shape (n_lines, 3)
        s_k, n_k and c_k.
    is_category : ndarray of shape (n_lines,)
        True for categories and gaps, which start apart from each other.
    """

    starts: Array
    links: Array
    slopes: Array
    is_category: Array

    @staticmethod
    def of(design: Matrix, starts: Array, knots: Array, shape: Shape) -> "Tree":
        """Return the tree of a basis with these `starts` and `knots`, for the rows that it expanded to `design`."""
        n_rows, n_lines = design.shape
        counts = line_counts(design, starts, knots)
        between = np.bincount(design.indices[design.data < 1], minlength=n_lines)
        columns = [_categories(0, counts[:0], 0)]  # an empty one, since there may be no others
        hidden = []
        for start, stop in pairwise(starts.tolist()):
            own = slice(start, stop)
            if start >= len(knots):
                columns.append(_categories(start, counts[own], CATEGORY_STRIDE))
                continue
            root = int(np.abs(knots[start : stop - 1]).argmin())
            is_discrete = stop - start > MANY_LEVELS and between[own].sum() < n_rows / 10  # most rows are on a knot
            if shape.levels and is_discrete:
                hidden.append(_chain(n_lines, knots[own], counts[own], root, shape.roughness))
                leaves = _categories(start, counts[own], shape.levels)
                leaves.slopes[root] = 0
                leaves.is_category[:] = False
                columns.append(leaves._replace(parents=leaves.lines - start + n_lines))
                n_lines += stop - start
            else:
                columns.append(_chain(start, knots[own], counts[own], root, shape.roughness))
        columns += hidden
        links = [
            np.column_stack([column.lines, column.parents, np.full(len(column.lines), number)])
            for number, column in enumerate(columns)
        ]
        return Tree(
            starts=np.cumsum([0, *(len(column.slopes) for column in columns)]),
            links=np.concatenate(links[::-1]),
            slopes=np.concatenate([column.slopes for column in columns], dtype=np.float32),
            is_category=np.concatenate([column.is_category for column in columns]),
        )

    def build(self, parameters: TableParameters) -> Array:
        """Return the table, of shape (n_lines, n_dimensions)."""
        table = np.zeros(parameters.increments.shape, np.float32)
        gates, roughness = np.exp(parameters.log_gates), np.exp(parameters.log_roughness)
        build_table(self.links, self.slopes, gates, roughness, parameters.trends, parameters.increments, table)
        return table

    def gradients(self, parameters: TableParameters, table_gradient: Array) -> TableParameters:
        """Return the gradient by the parameters, from that by the table, which is overwritten."""
        found = TableParameters(*(np.zeros(values.shape, np.float32) for values in parameters))
        gates, roughness = np.exp(parameters.log_gates), np.exp(parameters.log_roughness)
        table_gradients(self.links, self.slopes, gates, roughness, found.trends, found.increments, table_gradient)
        # Scaling a factor has the same effect as scaling what it multiplies.
        width = table_gradient.shape[1]
        block_products(
            found.increments.ravel(), parameters.increments.ravel(), self.starts * width, found.log_roughness
        )
        trend_starts = np.arange(len(self.starts)) * (2 * width)
        block_products(found.trends.ravel(), parameters.trends.ravel(), trend_starts, found.log_gates)
        np.add(found.log_gates, found.log_roughness, out=found.log_gates)
        return found


def _categories(start: int, counts: Array, stride: float) -> _Column:
    slopes = np.zeros((len(counts), 3))
    slopes[:, 2] = stride * np.sqrt(counts / (counts + PRIOR_ROWS))
    return _Column(start + np.arange(len(counts)), np.full(len(counts), -1), slopes, np.ones(len(counts), bool))


def _chain(start: int, knots: Array, counts: Array, root: int, roughness: float) -> _Column:
    """The last of the knots and counts is for gaps."""
    gap = len(knots) - 1
    scores = knot_scores(knots[:gap], counts[:gap])
    lines = np.concatenate([np.arange(root + 1, gap), np.arange(root - 1, -1, -1)])
    parents = lines - np.sign(lines - root)
    slopes = _categories(start, counts, CATEGORY_STRIDE).slopes
    slopes[lines, :2] = scores[lines] - scores[parents]
    slopes[:gap, 2] = roughness / max(np.sqrt(gap), gap / np.sqrt(FINEST_CHAIN))
    median = np.abs(scores[:, 1]).argmin()
    return _Column(start + np.append(lines, gap), start + np.append(parents, median), slopes, np.isnan(knots))


def line_counts(design: Matrix, starts: Array, knots: Array) -> Array:
    """Return how many rows each line has. Zeros take no line, and are counted for the knot nearest to them."""
    counts = np.bincount(design.indices, design.data, design.shape[1]).astype(np.float64)
    for start, stop in pairwise(starts[starts <= len(knots)].tolist()):
        if stop > start:
            root = start + np.abs(knots[start : stop - 1]).argmin()
            counts[root] += max(design.shape[0] - counts[start:stop].sum(), 0)
    return counts


def knot_scores(knots: Array, counts: Array) -> Array:
    """Return the knots' softly clipped standard scores and their normal scores, as two columns of unit spread."""
    shares = (counts + 1e-3) / (counts + 1e-3).sum()  # a knot that no row reaches still needs a finite score
    deviations = knots - shares @ knots
    deviations /= np.abs(deviations).max() or 1.0  # their squares might overflow
    standard = deviations / (np.sqrt(shares @ deviations**2) or 1.0)
    standard /= np.sqrt(1 + (standard / SOFT_LIMIT) ** 2)
    scores = np.column_stack([standard, ndtri(np.cumsum(shares) - shares / 2)])
    spreads = np.sqrt(shares @ (scores - shares @ scores) ** 2)
    return scores / np.maximum(spreads, LEAST_SPREAD)
