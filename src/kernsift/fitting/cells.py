"""Kernel ridge regression in each cell of a space. The cells are independent tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from kernsift.compute.arrays import Array
from kernsift.compute.cpu import CPU
from kernsift.compute.forms import Form, Kind
from kernsift.compute.neighbours import k_means, two_nearest
from kernsift.compute.points import Frame
from kernsift.parallel import Tasks

CELL_ROWS = 500  # on average, before the rows of its neighbours are added
ONE_CELL_UP_TO = 2000  # rows
MAX_MEMBERS = 3000  # of a cell; k-means cannot split a heap of equal rows
MAX_WEIGHT = 3.0  # of a row, against the mean; a heavier one's ridge would drown in rounding errors
BORDER_SHARE = 0.7  # of the rows, those nearest a border, which join their second cell too


@dataclass(frozen=True)
class Cells:
    """Overlapping neighbourhoods.

    Attributes
    ----------
    centres : ndarray of shape (n_cells, n_dimensions)
    members : list of ndarray
        The rows of each cell.
    """

    centres: Array
    members: list[Array]

    @staticmethod
    def of(vectors: Array, rows: Array, rng: np.random.Generator) -> "Cells":
        """Divide these rows of `vectors` by k-means."""
        points = vectors[rows]
        if len(rows) <= ONE_CELL_UP_TO:
            return Cells(points.mean(axis=0, keepdims=True, dtype=np.float64), [rows])
        centres = k_means(points, len(rows) // CELL_ROWS, rng)
        first, second, margins = two_nearest(points, centres)
        near_border = (margins <= np.quantile(margins, BORDER_SHARE, method="lower")) & (first != second)
        joined = np.concatenate([rows, rows[near_border]])
        cells = rows_by_cell(np.concatenate([first, second[near_border]]))
        members = [np.sort(rng.permutation(joined[positions])[:MAX_MEMBERS]) for _, positions in cells]
        return Cells(centres[[cell for cell, _ in cells]].astype(np.float64), members)


class CellProblem(NamedTuple):
    """One cell's rows, with targets for each ridge penalty, and any other rows that it should score."""

    vectors: Array
    weights: Array
    ridges: Sequence[float]
    targets: Sequence[Array]
    queries: Array


class CellFit(NamedTuple):
    """For each ridge penalty, the weights of the cell's rows, and the scores of the queries."""

    gamma: float
    weights: list[Array]
    scores: list[Array]


def fit_cells(problems: Sequence[CellProblem]) -> Iterator[CellFit]:
    """Solve each cell, on the current Dask client if there is one."""
    return Tasks().map(_fit_cell, problems, label="cells")


def _fit_cell(problem: CellProblem) -> CellFit:
    """The comparison is exp(-gamma d), where 1 / gamma is the root mean square distance between the cell's rows."""
    vectors = problem.vectors
    gamma = 1 / (np.sqrt(2 * vectors.var(axis=0, dtype=np.float64).sum()) or 1.0)
    forms = [Form(Kind.EXPONENTIAL, float(gamma))]
    frame = Frame(vectors.shape[1], compressed=False, centre=vectors.mean(axis=0), dtype=np.float32)
    points = frame.place(vectors)
    kernel = CPU.compare(forms, points, points)[0]
    across = CPU.compare(forms, frame.place(problem.queries), points)[0]
    weights = []
    for ridge, targets in zip(problem.ridges, problem.targets, strict=True):
        matrix = kernel.copy()
        matrix.flat[:: len(matrix) + 1] += ridge / np.minimum(problem.weights, MAX_WEIGHT)
        factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
        weights.append(cho_solve(factor, targets.astype(np.float32), check_finite=False))
    return CellFit(float(gamma), weights, [across @ each for each in weights])


def rows_by_cell(cells: Array) -> list[tuple[int, Array]]:
    """Return each cell that occurs, with the positions where it does."""
    order = np.argsort(cells, kind="stable")
    distinct, firsts = np.unique(cells[order], return_index=True)
    return list(zip(distinct.tolist(), np.split(order, firsts[1:]), strict=True))
