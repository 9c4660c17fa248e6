"""The search for a local model: the learned functions, plus kernel ridge regression in cells.

Each cell fits two targets, the labels and what the learned function leaves of them, with each of two ridge
penalties. Held-out rows blend these four scores with the learned function's own. So on noisy data the cells get
little weight or none. This is done in the plain space and in the joint one, and the better is kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from kernsift.compare.comparers import VectorComparer
from kernsift.compare.learned import Learned
from kernsift.compute.arrays import Array
from kernsift.compute.forms import Form, Kind
from kernsift.compute.neighbours import nearest
from kernsift.fitting.cells import BORDER_SHARE, CellProblem, Cells, fit_cells, rows_by_cell
from kernsift.fitting.spaces import joint_space, plain_space
from kernsift.model.expansion import Expansion
from kernsift.model.local import LocalPart
from kernsift.selection.blend import Blend, blend
from kernsift.selection.learned import LearnedFolds
from kernsift.selection.streaming import Streaming, with_learned_function
from kernsift.solvers.stochastic.descent import Checkpoint, Problem

SPACES = ("joint", "plain")
RIDGES = (0.03, 0.5)  # for rows with little noise, and with much
N_TARGETS = 2
JUDGED_ROWS = 4000  # of a fold's held-out rows; they are taken cell by cell, so that few cells need solving
CELLS_SHARE = 1 / 4  # of the budget, for the rows of the cells; they exist twice while the model is put together


class Option(NamedTuple):
    """A way to finish the model: its space, or None for no cells, and its blend."""

    space: str | None
    blend: Blend


@dataclass(frozen=True)
class LocalSearch:
    """The options, simplest first, with their scores on the held-out `rows` of the training data."""

    rows: Array
    options: list[Option]
    plain: Array


class _FoldScores(NamedTuple):
    """Held-out rows as positions in the sample, and for each space the five scores that are blended."""

    positions: Array
    by_space: dict[str, Array]


def search_local(job: Streaming, folds: LearnedFolds) -> LocalSearch:
    """Score the learned function alone, and with the cells of each space."""
    problem, rng = folds.sample.problem, np.random.default_rng(job.seed)
    plain = plain_space(problem)
    found = [_score_fold(job, folds, number, plain, rng) for number in range(folds.n_judged)]
    positions = np.concatenate([fold.positions for fold in found])
    rows, constant = folds.sample.rows[positions], folds.checkpoints[0].constant
    by_space = {space: np.concatenate([fold.by_space[space] for fold in found], axis=1) for space in SPACES}

    options = [Option(None, Blend(np.ones(1), constant + by_space["plain"][0]))]
    for space, scores in by_space.items():
        options.append(Option(space, blend(problem.loss[positions], constant, scores, job.data.units.of(rows))))
    return LocalSearch(rows, options, plain)


def _score_fold(
    job: Streaming, folds: LearnedFolds, number: int, plain: Array, rng: np.random.Generator
) -> _FoldScores:
    whole, checkpoint = folds.sample.problem, folds.checkpoints[number]
    tables = {"joint": joint_space(whole, plain, [checkpoint.table]), "plain": plain}
    kept, held = folds.folds[number]
    kept = _affordable_rows(job, kept, tables["joint"], rng)
    rows = np.concatenate([kept, held])
    problem = whole.of_rows(rows)
    learned = checkpoint.scores(problem.design)
    targets = _targets(problem, learned)

    queries = np.arange(len(kept), len(rows))
    by_space = {}
    for space in SPACES:
        vectors = problem.design @ tables[space]
        cells = Cells.of(vectors, np.arange(len(kept)), rng)
        routes = nearest(vectors[queries], cells.centres)
        if len(queries) > JUDGED_ROWS:  # this happens in the first space, and the second gets the same rows
            in_first_cells = np.argsort(routes, kind="stable")[:JUDGED_ROWS]
            queries, routes = queries[in_first_cells], routes[in_first_cells]
        of_cells = _score_cells(problem, cells, vectors, targets, queries, routes)
        by_space[space] = np.concatenate([[learned[queries] - checkpoint.constant], of_cells])
    return _FoldScores(rows[queries], by_space)


def finish_local(
    job: Streaming, folds: LearnedFolds, search: LocalSearch, chosen: Option
) -> tuple[Expansion, dict[str, Any]]:
    """Return the chosen option's expansion on all the rows, with its number of cells and the gap of its convex fit."""
    learned = with_learned_function(job, folds, folds.checkpoints)
    factors, constant = chosen.blend.factors, folds.checkpoints[0].constant
    expansion = learned.expansion
    parts = [replace(part, weights=factors[0] * part.weights) for part in expansion.parts if factors[0]]
    intercept = constant + factors[0] * (expansion.intercept - constant)
    names, about = list(expansion.functions), {"gap": learned.fitted.gap}
    if factors[1:].any():
        table = search.plain
        if chosen.space == "joint":
            table = joint_space(folds.sample.problem, table, [each.table for each in folds.checkpoints])
        local = _local_part(job, folds, table, factors[1:], len(names))
        parts.append(local)
        about["cells"] = len(local.centres)
        names.append(f"cells in the {chosen.space} space")
    return Expansion(parts, intercept, names), about


def _affordable_rows(job: Streaming, rows: Array, table: Array, rng: np.random.Generator) -> Array:
    row_bytes = (1 + BORDER_SHARE) * (4 * table.shape[1] + 16 * N_TARGETS * job.loss.n_outputs + 16)
    size = max(int(CELLS_SHARE * job.budget / row_bytes), 100)
    return rows if len(rows) <= size else np.sort(rng.permutation(rows)[:size])


def _targets(problem: Problem, scores: Array) -> Array:
    """Return what a constant leaves of the labels, and beside that what the scores leave."""
    loss = problem.loss
    return np.hstack([loss.residuals(), -loss.gradient(scores)]) / loss.weights[:, None]


def _score_cells(
    problem: Problem, cells: Cells, vectors: Array, targets: Array, queries: Array, routes: Array
) -> Array:
    """Return the queries' scores for each ridge penalty and target, of shape (candidates, queries, outputs)."""
    weights = problem.loss.weights / problem.loss.weights.mean()
    routed = rows_by_cell(routes)
    problems = []
    for cell, positions in routed:
        rows = cells.members[cell]
        problems.append(
            CellProblem(
                vectors[rows], weights[rows], RIDGES, [targets[rows]] * len(RIDGES), vectors[queries[positions]]
            )
        )
    scores = np.empty((len(queries), len(RIDGES) * targets.shape[1]))
    for (_, positions), fit in zip(routed, fit_cells(problems), strict=True):
        scores[positions] = np.hstack(fit.scores)
    return np.array(np.hsplit(scores, len(RIDGES) * N_TARGETS))


def _local_part(job: Streaming, folds: LearnedFolds, table: Array, factors: Array, position: int) -> LocalPart:
    """Fit the cells of all the rows. The fit is linear in its targets, so they are blended before it."""
    sample, rng = folds.sample, np.random.default_rng(job.seed)
    rows = _affordable_rows(job, np.arange(len(sample.rows)), table, rng)
    problem = sample.problem.of_rows(rows)
    both = np.array(np.hsplit(_targets(problem, _mean_scores(folds.checkpoints, problem)), N_TARGETS))
    by_ridge = dict(zip(RIDGES, factors.reshape(len(RIDGES), N_TARGETS), strict=True))
    targets = {ridge: np.tensordot(shares, both, 1) for ridge, shares in by_ridge.items() if shares.any()}

    vectors = problem.design @ table
    weights = problem.loss.weights / problem.loss.weights.mean()
    cells = Cells.of(vectors, np.arange(len(rows)), rng)
    members = np.concatenate(cells.members)
    starts = np.cumsum([0, *map(len, cells.members)])
    stored = vectors[members]
    problems = [
        CellProblem(own, weights[each], list(targets), [values[each] for values in targets.values()], own[:0])
        for each, own in zip(cells.members, np.split(stored, starts[1:-1]), strict=True)
    ]
    fits = list(fit_cells(problems))
    return LocalPart(
        VectorComparer([position], Learned(basis=sample.basis, table=table), [Form(Kind.EXPONENTIAL)]),
        stored,
        sample.rows[rows[members]],
        np.concatenate([np.sum(fit.weights, axis=0) for fit in fits])[None],
        centres=cells.centres,
        starts=starts,
        gammas=np.array([fit.gamma for fit in fits]),
    )


def _mean_scores(checkpoints: Sequence[Checkpoint], problem: Problem) -> Array:
    return np.mean([checkpoint.scores(problem.design) for checkpoint in checkpoints], axis=0)
