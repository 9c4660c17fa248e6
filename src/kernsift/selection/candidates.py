"""The kinds of model that the automatic learners compare, each scored on the same held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from kernsift.compare.robust import Robust
from kernsift.compute.arrays import Array
from kernsift.fitting.svm.settings import SvmSettings
from kernsift.fitting.svm.training import fit_expansion
from kernsift.fitting.training import Training
from kernsift.model.expansion import Expansion
from kernsift.model.heads import Head, Vote
from kernsift.model.metrics import Metric
from kernsift.objectives.svm_duals import c_classification
from kernsift.selection.assessment import HeldOut, Verdict, is_better, judge
from kernsift.selection.learned import LearnedFolds
from kernsift.selection.local import finish_local, search_local
from kernsift.selection.splits import Split
from kernsift.selection.streaming import Streaming, learn_folds, with_learned_function
from kernsift.selection.svm import search_svm

GLOBAL_OBJECTS = 256  # of each learned function in a local model, whose cells hold the detail
HOPELESS = 3.0  # standard errors; an untuned SVM that is this far behind is not worth tuning
UNTUNED_C = 4.0

Finished = tuple[Expansion, dict[str, Any]]  # the second says what was chosen


@dataclass(frozen=True)
class Candidate:
    """A model that has been scored on held-out rows. `finish` trains it on all the rows."""

    held_out: HeldOut
    head: Head
    finish: Callable[[], Finished]


def judge_all(data: Training, candidates: Sequence[Candidate], metric: Metric) -> tuple[list[Verdict], list[HeldOut]]:
    """Judge the candidates on the rows that they all held out. Return the verdicts, and each one's scores there."""
    rows = np.sort(candidates[0].held_out.rows)
    for candidate in candidates[1:]:
        rows = np.intersect1d(rows, candidate.held_out.rows)
    verdicts = [judge(data, rows, _scores_of(each.held_out, rows), metric, each.head) for each in candidates]
    return verdicts, [HeldOut(rows, verdict.scores, verdicts) for verdict in verdicts]


def _scores_of(held_out: HeldOut, rows: Array) -> Array:
    order = np.argsort(held_out.rows)
    return held_out.scores[order[np.searchsorted(held_out.rows, rows, sorter=order)]]


def small_candidates(job: Streaming, head: Head) -> tuple[list[Split], list[Candidate]]:
    """Return the folds, and the one learned function that keeps to the budget of objects."""
    folds = learn_folds(job)

    def finish() -> Finished:
        found = with_learned_function(job, folds, [folds.on_all_rows()])
        return found.expansion, {"gap": found.fitted.gap}

    held_out = HeldOut(*folds.held_out())
    return _splits(folds, held_out.rows), [Candidate(held_out, head, finish)]


def local_candidates(job: Streaming, head: Head) -> tuple[list[Split], list[Candidate]]:
    """Return the folds, and the average of their learned functions: alone, and with the cells of each space."""
    folds = learn_folds(job, GLOBAL_OBJECTS, to_average=True)
    search = search_local(job, folds)
    candidates = [
        Candidate(HeldOut(search.rows, option.blend.scores), head, partial(finish_local, job, folds, search, option))
        for option in search.options
    ]
    return _splits(folds, search.rows), candidates


def svm_candidates(job: Streaming, folds: list[Split], rivals: list[Candidate], metric: Metric) -> list[Candidate]:
    """Return a tuned RBF SVM on robustly scaled columns, or nothing if an untuned one shows that it cannot win."""
    data = job.data
    assert data.classes is not None
    head = Vote(data.classes, "ovo")
    settings = SvmSettings(c_classification, {"C": "cv"}, gamma="cv", embedding=Robust(), memory_mb=job.memory_mb)

    def searched(asked: SvmSettings, own_folds: list[Split]) -> Candidate:
        chosen, held_out = search_svm(data, asked, metric, job.seed, own_folds)
        about = {"C": chosen.parameters["C"], "gamma": chosen.gamma}
        return Candidate(held_out, head, lambda: (fit_expansion(data, chosen), about))

    untuned = searched(replace(settings, parameters={"C": UNTUNED_C}, gamma="scale"), folds[:1])
    *others, verdict = judge_all(data, [*rivals, untuned], metric)[0]
    if any(is_better(other, verdict, HOPELESS) for other in others):
        return []
    return [searched(settings, folds)]


def _splits(folds: LearnedFolds, judged: Array) -> list[Split]:
    """The folds as row numbers of the training data, holding out only the rows that were judged."""
    rows = folds.sample.rows
    return [(rows[kept], np.intersect1d(rows[held], judged)) for kept, held in folds.folds[: folds.n_judged]]
