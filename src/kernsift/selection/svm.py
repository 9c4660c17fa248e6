"""Held-out scores of an SVM, and the search for its C and gamma.

The search climbs a logarithmic grid from the usual defaults, and so visits about a dozen of its points. The distances
between rows are computed once for all of them, and each solve starts from the solution at a neighbouring point.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kernsift.compare.comparers import summed_variance
from kernsift.compute.arrays import Array
from kernsift.compute.progress import meter
from kernsift.compute.threads import map_threads
from kernsift.data.sources import Subset
from kernsift.fitting.svm.family import KernelFamily
from kernsift.fitting.svm.machine import Machine
from kernsift.fitting.svm.settings import SvmSettings
from kernsift.fitting.svm.training import make_kernel, train_exact
from kernsift.fitting.training import Training
from kernsift.model.heads import Head, Number, Vote
from kernsift.model.metrics import Metric
from kernsift.selection.assessment import HeldOut, Verdict, is_better, judge
from kernsift.selection.calibration import calibrate
from kernsift.selection.splits import Split, hold_out, training_folds
from kernsift.solvers.smo.kernels import Kernel

N_FOLDS = 5
SEARCH_ROWS = 20_000  # a larger file is searched on a sample
HELD_OUT_ROWS = 5000  # folds are scored until they hold this many; an accuracy is then good to about half a point
SEARCH_TOL = 0.01  # of the margin, or of the targets' standard deviation
STEPS_PER_ROW = 300  # settings that need more are scored as they stand
USUAL_POINTS = 14  # that a search visits
UNEQUAL = 5  # the ratio of class sizes from which weighing the classes equally is tried
MIN_GAIN = 0.25  # standard errors; smaller gains would let the search wander over a plateau

# C is a power of 4, times the targets' standard deviation in a regression. Gamma is a power of 3 over the summed
# variance. Good settings lie along a ridge of larger C and smaller gamma, so the search also moves diagonally.
C_STEP, C_POWERS = 4.0, range(-3, 7)
GAMMA_STEP, GAMMA_POWERS = 3.0, range(-6, 6)
MOVES = ((1, 0), (0, 1), (0, -1), (-1, 0), (1, -1), (-1, 1))


class _Point(NamedTuple):
    c_power: int
    gamma_power: int
    balanced: bool = False


def search_svm(
    data: Training, settings: SvmSettings, metric: Metric | str, seed: int, folds: Sequence[Split] | None = None
) -> tuple[SvmSettings, HeldOut]:
    """Choose the settings that are "cv".

    With unequal classes, the hinge loss is often least for a model that ignores the rare class. So the search for C
    also tries weighing the classes equally, and says so in `balanced`.

    Parameters
    ----------
    data : Training
    settings : SvmSettings
        Its `gamma`, its parameter C, or both, are "cv". The search stays within its memory budget.
    metric : Metric or str
    seed : int
    folds : sequence of (training rows, held-out rows), default=None
        By default, folds of all the rows or of a sample.

    Returns
    -------
    settings : SvmSettings
        With numbers in place of "cv".
    held_out : HeldOut
        The scores of those settings, with the verdicts on all that were tried.
    """
    if folds is None:
        rows = data.sample(_search_size(data, settings), np.random.default_rng(seed))
        folds = _enough_folds(data, training_folds(data, N_FOLDS, seed, rows), settings.budget / USUAL_POINTS)
    search = _Search(data, settings, metric, folds)
    best = _Point(1, 0)
    with meter("searching") as report:
        search.try_point(best, None)
        if search.may_balance and search.improves(best._replace(balanced=True), best):
            best = best._replace(balanced=True)
        moves = list(MOVES)
        while True:
            for move in moves:
                point = _Point(best.c_power + move[0], best.gamma_power + move[1], best.balanced)
                improves = search.allows(point) and search.improves(point, best)
                report(len(search.verdicts) / (len(search.verdicts) + USUAL_POINTS / 3))
                if improves:
                    best = point
                    moves.sort(key=lambda each: each != move)
                    break
            else:
                held_out = HeldOut(search.held_out, search.verdicts[best].scores, list(search.verdicts.values()))
                return search.settings_at(best), held_out


def search_sees_all(data: Training, settings: SvmSettings) -> bool:
    """Whether `search_svm` takes all the rows by default, so that its scores stand for those of the final model."""
    return _search_size(data, settings) >= len(data)


def undo_balancing(data: Training, machine: Machine, held_out: HeldOut, head: Head) -> tuple[Machine, HeldOut]:
    """Move the intercepts of a machine whose classes were weighed equally, so that it votes for the likelier class."""
    assert isinstance(head, Vote)
    truth, weights = data.targets[held_out.rows], data.sample_weights(held_out.rows)
    calibrated = calibrate(head, held_out.scores, truth, weights)
    shift = calibrated.offset / calibrated.slope
    return replace(machine, intercept=machine.intercept + shift), replace(held_out, scores=held_out.scores + shift)


def score_held_out(
    data: Training,
    settings: SvmSettings,
    kernel: Kernel,
    train: Callable[[Kernel, Array], Machine],
    seed: int,
    cv: int | None = None,
) -> HeldOut:
    """Score rows with machines that `train` makes from the other rows.

    Given `cv`, every row is scored, by that many folds. Otherwise only as many are as calibration needs.
    """
    if cv is not None:
        folds = training_folds(data, cv, seed)
    elif len(data) > N_FOLDS * HELD_OUT_ROWS:
        folds = _enough_folds(data, [hold_out(data, 1 / N_FOLDS, seed, HELD_OUT_ROWS)], settings.budget)
    else:
        folds = _enough_folds(data, training_folds(data, N_FOLDS, seed), settings.budget)
    scores = []
    for kept, held in folds:
        if settings.supervised:
            kernel = make_kernel(data, settings, kept).holding_all()
        scores.append(train(kernel, kept).scores(kernel, held))
    return HeldOut(np.concatenate([held for _, held in folds]), np.concatenate(scores))


def _search_size(data: Training, settings: SvmSettings) -> int:
    """The most rows for which either their points or their kernel matrix fit the budget."""
    as_points = settings.budget / 4 / max(data.source.row_bytes, 1)
    return int(min(SEARCH_ROWS, max(as_points, KernelFamily.max_stored(settings.budget), 10 * N_FOLDS)))


def _enough_folds(data: Training, folds: Sequence[Split], budget: float) -> list[Split]:
    """The first folds, with no more held-out rows than are needed, nor than a quarter of the budget has scores for."""
    n_classes = 2 if data.classes is None else len(data.classes)
    affordable = max(int(budget / 4 / (8 * n_classes * (n_classes - 1) / 2)), 10 * N_FOLDS)
    enough, count = [], 0
    for kept, held in folds:
        if count < min(HELD_OUT_ROWS, affordable) and len(held):
            enough.append((kept, np.sort(np.random.default_rng(0).permutation(held)[: affordable - count])))
            count += len(enough[-1][1])
    return enough


class _Search:
    """The verdicts on the points that were tried, and each fold's solution at them."""

    def __init__(self, data: Training, settings: SvmSettings, metric: Metric | str, folds: Sequence[Split]) -> None:
        self.data, self.settings, self.metric = data, settings, metric
        self.held_out = np.concatenate([held for _, held in folds])
        self.head = Number() if data.classes is None else Vote(data.classes, "ovo")
        self.verdicts: dict[_Point, Verdict] = {}
        self.machines: dict[_Point, list[Machine]] = {}

        # From here on, rows are numbered within the sample. That is sorted by class, so that the values of a pair of
        # classes lie together. A precomputed matrix keeps its own order.
        self.sample = data
        if settings.kernel != "precomputed":
            rows = np.unique(np.concatenate([np.concatenate(fold) for fold in folds]))
            if data.classes is not None:
                rows = rows[np.argsort(data.targets[rows], kind="stable")]
            source = Subset(data.source, rows)
            self.sample = Training(source, data.inputs, data.targets[rows], data.weights[rows], None, data.classes)
            places = np.zeros(len(data), np.intp)
            places[rows] = np.arange(len(rows))
            folds = [(np.sort(places[kept]), places[held]) for kept, held in folds]
        self.folds = [(kept[self.sample.weights[kept] > 0], held) for kept, held in folds]
        if settings.supervised:
            share = replace(settings, memory_mb=settings.memory_mb / len(folds))
            self.families = [KernelFamily(self.sample, share, kept) for kept, _ in self.folds]
        else:
            self.families = [KernelFamily(self.sample, settings)] * len(folds)

        self.tunes_c = settings.parameters["C"] == "cv"
        self.tunes_gamma = settings.has_gamma and settings.gamma == "cv"
        self.unit = float(self.sample.targets.std() or 1.0) if data.classes is None else 1.0
        vectors = self.families[0].vectors
        self.usual_gamma = 1 / (summed_variance(vectors.sample) or 1.0) if vectors else 1.0

    @property
    def may_balance(self) -> bool:
        if self.data.classes is None or self.data.class_weights is not None or not self.tunes_c:
            return False
        totals = np.bincount(self.sample.targets, self.sample.weights)
        return bool(totals.max() >= UNEQUAL * totals.min())

    def allows(self, point: _Point) -> bool:
        c_allowed = point.c_power in C_POWERS if self.tunes_c else point.c_power == 1
        gamma_allowed = point.gamma_power in GAMMA_POWERS if self.tunes_gamma else point.gamma_power == 0
        return c_allowed and gamma_allowed and point not in self.verdicts

    def settings_at(self, point: _Point) -> SvmSettings:
        settings = replace(self.settings, balanced=point.balanced)
        if self.tunes_c:
            settings = replace(settings, parameters=settings.parameters | {"C": self.unit * C_STEP**point.c_power})
        if self.tunes_gamma:
            settings = replace(settings, gamma=self.usual_gamma * GAMMA_STEP**point.gamma_power)
        return settings

    def improves(self, point: _Point, best: _Point) -> bool:
        self.try_point(point, best if best.balanced == point.balanced else None)
        better = is_better(self.verdicts[point], self.verdicts[best], MIN_GAIN)
        del self.machines[best if better else point]
        return better

    def try_point(self, point: _Point, neighbour: _Point | None) -> None:
        settings = replace(
            self.settings_at(point),
            tol=max(self.settings.tol, SEARCH_TOL * self.unit),
            max_iter=STEPS_PER_ROW * max(len(self.sample), 100),
        )
        kernels = [family.kernel(settings) for family in self.families]

        def run(fold: int) -> tuple[Machine, Array]:
            kept, held = self.folds[fold]
            start = None
            if neighbour is not None:
                start = self._start(self.machines[neighbour][fold], self.settings_at(neighbour), settings)
            machine = train_exact(kernels[fold], self.sample, settings, kept, start)
            return machine, machine.scores(kernels[fold], held)

        at_once = max(1, int((kernels[0].max_block / len(self.sample)) ** 2)) if kernels[0].thread_safe else 1
        machines, scores = zip(*map_threads(run, range(len(self.folds)), at_once), strict=True)
        self.machines[point] = list(machines)
        self.verdicts[point] = judge(self.data, self.held_out, np.concatenate(scores), self.metric, self.head)

    def _start(self, machine: Machine, old: SvmSettings, new: SvmSettings) -> Array:
        """A neighbour's solution. It shrinks with C, to stay feasible, and grows with C if it is mostly bounded."""
        ratio = new.parameters["C"] / old.parameters["C"]
        bounds = old.parameters["C"] * old.weights(self.sample)[machine.rows]
        mostly_bounded = 2 * np.count_nonzero(np.abs(machine.coef) >= bounds[:, None]) > np.count_nonzero(machine.coef)
        start = np.zeros((len(self.sample), machine.coef.shape[1]))
        start[machine.rows] = machine.coef * (ratio if mostly_bounded else min(ratio, 1.0))
        return start
