"""The search for a streaming model on given functions: its terms, its functions and its ridge penalty."""

import math
from dataclasses import replace

import numpy as np

from kernsift.fitting.pursuit import Pursuit

FIRST_TERMS = 8
GROWTH_SHARE = 0.25  # of the budget; the most terms that a round adds
EXCHANGES = 3  # rounds at the full budget
PENALTY_STEP = 4.0
LEAST_PENALTY = {np.float32: 1e-5, np.float64: 1e-9}  # for each unit of weight; below it, rounding rules
MIN_GAIN = 0.002  # the share of the held-out loss that a change must save
DROP_WITHIN = 0.5  # standard errors; a function goes if the model is no worse than this without it


def search_terms(pursuit: Pursuit, budget: int, has_all_rows: bool, rng: np.random.Generator) -> Pursuit:
    """Grow a model to the budget, and then exchange its weakest terms while that helps on the held-out rows.

    Parameters
    ----------
    pursuit : Pursuit
        The model with only an intercept.
    budget : int
        The most terms.
    has_all_rows : bool
        Whether the sample is all the data. Then terms that it cannot support are of no use, and growth stops when
        two rounds have gained nothing.
    rng : numpy.random.Generator

    Returns
    -------
    Pursuit
    """
    stride = math.ceil(GROWTH_SHARE * budget)
    best, n_misses = pursuit, 0
    while len(pursuit) < budget and n_misses < 2:
        grown = pursuit.grown(min(budget - len(pursuit), stride, max(FIRST_TERMS, len(pursuit))), rng)
        if len(grown) == len(pursuit):
            break
        pursuit = _tune_penalty(grown, rng)
        if _gains(pursuit, best) or not has_all_rows:
            best, n_misses = pursuit, 0
        else:
            n_misses += 1
    was_full = len(best) == budget
    best = _drop_functions(best, rng)
    for _ in range(EXCHANGES if was_full else 0):
        exchanged = best.grown(budget - len(best) + stride, rng).shrunk(budget, rng)
        exchanged = _drop_functions(_tune_penalty(exchanged, rng), rng)
        if not _gains(exchanged, best):
            break
        best = exchanged
    return best


def _gains(candidate: Pursuit, incumbent: Pursuit) -> bool:
    return bool(candidate.held_out_losses().sum() < (1 - MIN_GAIN) * incumbent.held_out_losses().sum())


def _tune_penalty(best: Pursuit, rng: np.random.Generator) -> Pursuit:
    """Walk the ridge penalty up or down while the held-out loss falls.

    With little noise the loss can be flat over a short step and much lower far below, so a long step is tried too.
    """
    least = best.loss.weights.mean() * LEAST_PENALTY[best.columns.dtype.type]
    start = best
    for step in (PENALTY_STEP, 1 / PENALTY_STEP, PENALTY_STEP**-4):
        while best.beta * step >= least:
            candidate = replace(best, beta=best.beta * step).refitted(rng)
            if not _gains(candidate, best):
                break
            best = candidate
        if best is not start:
            break
    return best


def _drop_functions(pursuit: Pursuit, rng: np.random.Generator) -> Pursuit:
    """Drop, one at a time, the functions that the held-out rows do not miss."""
    while len(used := np.unique(pursuit.functions[1:])) > 1:
        losses = pursuit.held_out_losses()
        excesses = []
        for function in used:
            changes = pursuit.without_function(function).held_out_losses() - losses
            excesses.append(changes.sum() - DROP_WITHIN * changes.std() * np.sqrt(len(changes)))
        if min(excesses) > 0:
            break
        pursuit = pursuit.without_function(used[np.argmin(excesses)]).refitted(rng)
    return pursuit
