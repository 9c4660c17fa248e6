"""The default functions of a streaming learner, chosen by small trial models on held-out rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kernsift.compare import RBF, Embedding, Function, Linear, Raw, Standardised
from kernsift.compare.comparers import summed_variance
from kernsift.compare.families import default_embedding, default_functions
from kernsift.compute.arrays import Array, dense
from kernsift.data.sources import Objects
from kernsift.fitting.dictionary import make_entries
from kernsift.fitting.pursuit import Pursuit

EMPHASIS_BELOW = 200  # features
WIDTHS = (0.6, 1.5, 4)  # times the best gamma: with more objects, the full model affords narrower functions
ROUNDS, MOVES = 3, 8  # of new objects, and of the scales for the same objects


class Trial(NamedTuple):
    error: float
    embedding: Embedding
    relative: float
    found: Pursuit


def choose_functions(objects: Objects, pilot: Callable[[list[Function]], Pursuit]) -> list[Function]:
    """RBFs near the best width, on the best scaling: standardised, as given, or learned for each feature.

    In a regression the dot product joins them.
    """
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
        learned = 1 < objects.shape[1] < EMPHASIS_BELOW
        as_given = best if learned else best_width(Raw(), best.relative)
        used, emphasis = standard.fit(objects).used, np.ones(objects.shape[1] * learned)
        for _ in range(ROUNDS if learned else 0):
            if (better := _better_scales(best.found, best.relative)) is None:
                break
            emphasis[used] *= better[0]
            emphasis[used] /= emphasis[used].max()
            trial = attempt(replace(standard, emphasis=tuple(emphasis.round(4).tolist())), better[1])
            gain, best = 1 - trial.error / best.error, min(best, trial, key=lambda each: each.error)
            if gain < 0.02:
                break
        best = as_given if as_given.error < 0.98 * best.error else best
    widths = [float(f"{best.relative * factor:.2g}") for factor in WIDTHS]
    functions: list[Function] = [RBF(embedding=best.embedding, relative=r, name=f"RBF {r:g}") for r in widths]
    # RBFs fade away from their objects, so they lose a trend among the far rows of a skewed feature.
    return functions + [Linear(embedding=best.embedding, name="dot product")] * (not best.found.loss.bounded)


def _better_scales(found: Pursuit, relative: float) -> tuple[Array, float] | None:
    """A factor for each feature and a relative gamma that lower the held-out loss, if resilient descent finds them."""
    if not len(found) or not found.errors().any():
        return None
    vectors = dense(found.entries[0].prepared)
    gamma, count = relative / summed_variance(vectors), vectors.shape[1]
    best, least, misses = None, 0.997 * found.errors().sum(), 0
    scales, strides, before = np.ones(count), np.full(count, 0.2), np.zeros(count)
    for _ in range(MOVES):
        signs = np.sign(_slopes(found, vectors * scales))
        strides = np.minimum(strides * np.choose((signs * before + 1).astype(int), (0.5, 1.0, 1.3)), 0.7)
        scales, before = scales * np.exp(-signs * strides), signs
        found = found.on(make_entries([RBF(gamma)], vectors * scales, found.dtype is np.float32, found.backend)[0])
        found.refit(rounds=2)
        if (error := found.errors().sum()) < least:
            best, least, misses = scales, error, 0
        elif (misses := misses + 1) == 3:
            break
    return None if best is None else (best, gamma * summed_variance(vectors * best))


def _slopes(found: Pursuit, vectors: Array) -> Array:
    """Of the fitted loss along each feature's scale, up to a factor. The weights are optimal, so they may stay."""
    fitted, objects = slice(found.fitted), vectors[found.objects[1:]]
    responses = found.loss[fitted].multipliers(found.scores(rows=fitted))
    pairs = found.weights[1:].astype(found.dtype) @ responses.T.astype(found.dtype)
    pairs *= found.columns[1:, fitted] + found.means[1:, None].astype(found.dtype)
    rows = vectors[fitted]
    return pairs.sum(axis=0) @ rows**2 + ((pairs.sum(axis=1)[:, None] * objects - 2 * pairs @ rows) * objects).sum(
        axis=0
    )
