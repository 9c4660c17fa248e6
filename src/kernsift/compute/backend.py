"""The interface that every back end has."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from kernsift.compute.arrays import Array
from kernsift.compute.forms import Form
from kernsift.compute.points import Points


class Term(NamedTuple):
    """One embedding's share of an expansion. `weights` is (forms, objects, outputs).

    `reach` is a squared distance beyond which comparisons may be taken as zero. It saves time where neighbouring rows
    are close in space.
    """

    forms: Sequence[Form]
    rows: Points
    objects: Points
    weights: Array
    reach: float = math.inf


Respond: TypeAlias = Callable[[slice, Array], Array]


class Backend(Protocol):
    name: str

    def product(self, left: Array, right: Array) -> Array:
        """left @ right.T"""

    def gram(self, vectors: Array, weights: Array) -> Array:
        """vectors @ diag(weights) @ vectors.T in float64, for weights >= 0. Only the lower half counts."""

    def compare(self, forms: Sequence[Form], rows: Points, objects: Points) -> Array:
        """Every comparison, as (forms, rows, objects), in the points' precision."""

    def apply(self, term: Term) -> Array:
        """Comparisons times weights, as (rows, outputs) in float64, without storing the comparisons.

        Every form is symmetric, so the transposed product is the same call with the points swapped.
        """

    def round_trip(self, terms: Sequence[Term], respond: Respond) -> list[Array]:
        """One pass of a streamed fit: the transposed comparisons times `respond(span, scores)`.

        `scores` is the sum of the terms on a span of their rows. Each result has the shape of its weights.
        """
