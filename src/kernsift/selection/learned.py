"""The search for a learned comparison function: its shape, when its descent stops, and the ridge term after it."""

import math
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.backend import Backend
from kernsift.compute.progress import progress
from kernsift.compute.threads import map_threads
from kernsift.fitting.learned import LearnedTerms, Sample
from kernsift.fitting.training import Training
from kernsift.fitting.weights import newton_steps
from kernsift.objectives.loss import SmoothLoss
from kernsift.selection.splits import Split, hold_out, training_folds
from kernsift.solvers.stochastic.descent import Checkpoint, Plan, descend
from kernsift.solvers.stochastic.stopping import BENDING, STIFF, Run, Stop, at_stop, best_stop, make_plan, watch

ENOUGH_HELD_OUT = 2500  # rows; an accuracy is then good to about a point, and a difference to much less
ONE_SPLIT_ABOVE = 100_000  # rows; then the held-out ones are too few to be missed, and an average gains little
TRIAL_ROWS = 20_000  # the smoothness is chosen by runs no longer than those for this many rows
RIDGE_ROWS = np.geomspace(1e3, 1e-4, 8)  # what the ridge term may be worth, in multiples of the training rows
AVERAGED = 3  # folds, where their functions are to be averaged


@dataclass(frozen=True)
class LearnedFolds:
    """A learned function for each fold.

    Attributes
    ----------
    sample : Sample
    folds : list of (ndarray, ndarray)
        The training rows and the held-out rows of each, as positions in the sample.
    checkpoints : list of Checkpoint
        What each fold learned.
    scores : list of ndarray
        The scores of each fold's held-out rows.
    plan : Plan
    stop : Stop
    seed : int
    """

    sample: Sample
    folds: list[Split]
    checkpoints: list[Checkpoint]
    scores: list[Array]
    plan: Plan
    stop: Stop
    seed: int

    @property
    def n_judged(self) -> int:
        """How many of the first folds hold out enough rows to compare candidates on."""
        return _folds_needed(self.folds)

    def held_out(self) -> tuple[Array, Array]:
        """Return the held-out rows of those folds, as row numbers of the training data, and their scores."""
        positions = np.concatenate([held for _, held in self.folds[: self.n_judged]])
        return self.sample.rows[positions], np.concatenate(self.scores[: self.n_judged])

    def on_all_rows(self) -> Checkpoint:
        """Return one function, learned as the folds' were but from their held-out rows too.

        Descent can miss a pattern that another run finds. So the first fold's function stays if it scores its held-out
        rows better than the new one does, though the new one was trained on them.
        """
        problem, held = self.sample.problem, self.folds[0][1]
        if len(self.sample.rows) > ONE_SPLIT_ABOVE:
            return self.checkpoints[0]
        checkpoints = descend(problem, np.arange(len(self.sample.rows)), self.plan, np.random.default_rng(self.seed))
        *_, last = islice(checkpoints, self.stop.position + 1)
        checkpoints.close()
        last = last.scaled(self.stop.scale)
        loss = problem.loss[held]
        if loss.value(last.scores(problem.design[held])) > loss.value(self.scores[0]):
            return self.checkpoints[0]
        return last


def search_learned(data: Training, sample: Sample, n_objects: int, seed: int, to_average: bool) -> LearnedFolds:
    """Learn a function in each of a few folds.

    Two shapes are tried on the first fold, and the better is used in the others. All folds then stop
    at the checkpoint that is best for their held-out rows together.

    Parameters
    ----------
    data : Training
    sample : Sample
    n_objects : int
    seed : int
    to_average : bool
        Whether the folds' functions will be averaged, which is worth a few more folds than judging needs.

    Returns
    -------
    LearnedFolds
    """
    folds = _make_folds(data, sample.rows, seed)
    folds = folds[: max(_folds_needed(folds), AVERAGED if to_average else 1)]

    def run(job: tuple[int, Plan]) -> Run:
        number, plan = job
        return watch(sample.problem, *folds[number], plan, np.random.default_rng([seed, number]))

    def run_all(jobs: list[tuple[int, Plan]]) -> list[Run]:
        return list(progress(map_threads(run, jobs), len(jobs), "learning the function"))

    n_rows = len(sample.rows)
    starts = [make_plan(min(n_rows, TRIAL_ROWS), n_objects, shape) for shape in (BENDING, STIFF)]
    trials = run_all([(0, start) for start in starts])
    winner = int(np.argmin([trial.losses.min() for trial in trials]))
    plan = make_plan(n_rows, n_objects, starts[winner].shape)
    runs = [trials[winner]] if plan == starts[winner] else []
    runs += run_all([(number, plan) for number in range(len(runs), len(folds))])

    stop = best_stop(runs)
    checkpoints = [at_stop(each, stop) for each in runs]
    scores = [each.scores(sample.problem.design[held]) for each, (_, held) in zip(checkpoints, folds, strict=True)]
    return LearnedFolds(sample, folds, checkpoints, scores, plan, stop, seed)


def choose_ridge(data: Training, loss: SmoothLoss, folds: LearnedFolds, backend: Backend, budget: float) -> float:
    """Return the `beta` of the last, convex step, judged by one Newton step on the first fold.

    Where descent stopped early, fitting the weights freely would undo that. So the strongest ridge term stays, unless
    the held-out rows prefer a weaker one by more than a standard error.
    """
    kept, held = (folds.sample.rows[positions] for positions in folds.folds[0])
    weights = np.zeros(len(loss))
    weights[kept] = loss.weights[kept]
    learned = LearnedTerms.of(data, folds.sample, folds.checkpoints[:1], backend)
    betas = RIDGE_ROWS * weights.sum()
    ridges = [learned.ridge(beta) for beta in betas]
    steps = newton_steps(data, replace(loss, weights=weights), learned.terms, learned.start, ridges, budget)
    held = held[:: math.ceil(len(held) / (4 * ENOUGH_HELD_OUT))]
    columns = learned.terms.columns(data.objects(held))
    losses = np.array([loss[held].by_row(columns.T @ step) for step in steps])
    gains = losses[0] - losses
    return float(betas[np.argmax(gains.mean(axis=1) - gains.std(axis=1) / math.sqrt(len(held)))])


def _make_folds(data: Training, rows: Array, seed: int) -> list[Split]:
    """Folds of these rows, as positions among them. A fold holds out a fifth of small data, and less of large."""
    n_folds = max(5, round(math.sqrt(len(rows)) / 14))
    if len(rows) > ONE_SPLIT_ABOVE:
        folds = [hold_out(data, 1 / n_folds, seed, rows=rows)]
    else:
        folds = training_folds(data, n_folds, seed, rows)
    return [(np.searchsorted(rows, kept), np.searchsorted(rows, held)) for kept, held in folds]


def _folds_needed(folds: list[Split]) -> int:
    held_so_far = np.cumsum([len(held) for _, held in folds])
    return min(int(np.searchsorted(held_so_far, ENOUGH_HELD_OUT)) + 1, len(folds))
