"""An embedding that is learned from the labels."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kernsift.compare.basis import Basis
from kernsift.compare.embeddings import Embedding
from kernsift.compute.arrays import Array
from kernsift.compute.records import record
from kernsift.data.sources import Objects
from kernsift.objectives.loss import SmoothLoss

HELD_OUT_SHARE = 0.15  # of the rows, which tell when to stop


@record("learned")
@dataclass(frozen=True)
class Learned(Embedding):
    """Each column's value looks up a short vector in a table, and a row is the sum of its columns' vectors.

    A number is interpolated between knots, and has the vector of the nearest knot outside them. A gap and each
    category have vectors of their own. So outliers, skew and units do no harm. The table is learned from the labels,
    so that rows with like labels come close and useless columns fall silent.

    The streaming, local and automatic learners use this embedding by default. Give it to any other learner, which
    fits it to its own labels. It takes arrays, sparse matrices, data frames, strings and protein windows.

    Parameters
    ----------
    seed : int, default=0
        For the random start and the order of the rows.

    Attributes
    ----------
    basis : Basis
        Which lines of the table each value takes.
    table : ndarray of shape (n_lines, n_dimensions)
        In half or single precision.

    Examples
    --------
    >>> from kernsift.svm import SVC
    >>> X = np.random.default_rng(0).normal(size=(1200, 30))
    >>> y = X[:, 0] ** 2 + X[:, 1] ** 2 > 1.4  # the other 28 columns are noise
    >>> SVC(embedding=Learned()).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.9
    True
    """

    supervised = True

    seed: int = 0
    basis: Any = field(default=None, compare=False, repr=False)
    table: Any = field(default=None, compare=False, repr=False)

    def fit(self, objects: Objects) -> Self:
        raise ValueError("the embedding Learned() needs labels, and this learner has none to give it")

    def fit_to_loss(self, objects: Objects, loss: SmoothLoss) -> Self:
        # Prediction does not need the solver, which is slow to import.
        from kernsift.solvers.stochastic.descent import Problem
        from kernsift.solvers.stochastic.stopping import at_stop, best_stop, make_plan, usual_objects, watch

        basis = Basis.fit(objects)
        problem = Problem(basis.expand(objects), basis.starts, basis.knots, loss)
        rng = np.random.default_rng(self.seed)
        rows = rng.permutation(len(loss))
        n_held = int(HELD_OUT_SHARE * len(rows))
        kept = rows[n_held:]
        held = rows[:n_held] if n_held else kept
        run = watch(problem, kept, held, make_plan(len(kept), usual_objects(len(kept))), rng)
        return replace(self, basis=basis, table=at_stop(run, best_stop([run])).table)

    def transform(self, objects: Objects) -> Array:
        return self.basis.expand(objects) @ self.single_table

    @cached_property
    def single_table(self) -> Array:
        """The table in single precision."""
        return self.table.astype(np.float32, copy=False)
