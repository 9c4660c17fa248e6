"""The default functions of a streaming learner, chosen by small trial models on held-out rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kernsift.compare import RBF, Embedding, Function, Raw, Standardised
from kernsift.compare.families import default_embedding, default_functions
from kernsift.compute.arrays import Array, dense
from kernsift.data.sources import Objects
from kernsift.learners.pursuit import Pursuit

EMPHASIS_BELOW = 200  # features; each costs a trial prediction
PROBE_ROWS = 1000


class Trial(NamedTuple):
    error: float
    embedding: Embedding
    relative: float
    found: Pursuit


def choose_functions(objects: Objects, pilot: Callable[[list[Function]], Pursuit]) -> list[Function]:
    """RBFs near the best width, on the best scaling: standardised, as given, or weighted by a trial model."""
    if objects.ndim != 2:
        return default_functions(objects)

    def attempt(embedding: Embedding, relative: float) -> Trial:
        found = pilot([RBF(embedding=embedding, relative=relative)])
        return Trial(found.errors().sum(), embedding, relative, found)

    def best_width(embedding: Embedding, relative: float) -> Trial:
        best = attempt(embedding, relative)
        for step in (3, 1 / 3):
            while (
                0.03 < best.relative * step < 1e5
                and (trial := attempt(embedding, best.relative * step)).error < best.error
            ):
                best = trial
            if best.relative != relative:
                break
        return best

    best = best_width(standard := default_embedding(objects), 1.0)
    if isinstance(standard, Standardised):
        as_given = best_width(Raw(), best.relative)
        used, emphasis = standard.fit(objects).used, np.ones(min(objects.shape[1], EMPHASIS_BELOW))
        for _ in range(3 if 1 < objects.shape[1] < EMPHASIS_BELOW and len(best.found) else 0):
            influence = _influence(best.found)
            emphasis[used] = np.sqrt(emphasis[used] * influence / influence.max())
            weighted = best_width(replace(standard, emphasis=tuple(emphasis.round(3).tolist())), best.relative)
            if weighted.error > 0.997 * best.error:
                break
            best = weighted
        best = as_given if as_given.error < 0.98 * best.error else best
    # The full model has more objects than a trial one, so it may afford a narrower function.
    widths = [float(f"{best.relative * factor:.2g}") for factor in (0.5, 1, 2)]
    return [RBF(embedding=best.embedding, relative=relative, name=f"RBF {relative:g}") for relative in widths]


def _influence(found: Pursuit) -> Array:
    """How far the scores move when one embedded feature is shuffled, plus a floor."""
    vectors = dense(found.entries[0].prepared[:: -(-found.fitted // PROBE_ROWS)])
    own = found.entries[0]
    part = own.part(found.objects[1:], np.arange(found.fitted), found.weights[1:], 0.0)
    part = replace(part, comparer=replace(own.comparer, embedding=Raw()))  # type: ignore[call-arg]

    def scores(shuffled: int) -> Array:
        changed = np.where(
            np.arange(vectors.shape[1]) == shuffled, np.roll(vectors, len(vectors) // 2, axis=0), vectors
        )
        return part.scores(changed, found.backend)

    base = scores(-1)
    moves = np.array([np.sqrt(np.square(scores(column) - base).mean()) for column in range(vectors.shape[1])])
    return moves + 0.01 * moves.max() + 1e-100
