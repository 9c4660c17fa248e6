"""Choosing selectivity, functions, objects and the ridge term by cross-validation.

One thing is searched at a time, always on the same folds and from the last solutions: the selectivity from
the top down, then ever fewer functions, ever fewer objects, and larger ridge terms. After each change the
selectivity is tuned again nearby; on a narrowed set it tends to fall, which undoes the L1 term's shrinkage.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.threads import map_threads
from kernsift.learners.track import FUNCTIONS, OBJECTS, Cut, Track, fewer
from kernsift.solvers.losses import Loss

THREADS_ABOVE = 2e6  # entries of a fold's matrix; smaller folds are mostly Python, which threads only slow


class Fold(NamedTuple):
    track: Track
    columns: Array  # the held-out rows' secondary features
    losses: Sequence[Loss]


class Setting(NamedTuple):
    selectivity: float
    beta: float
    cuts: tuple[Cut, ...] = ()

    def allowed(self, axis: int, everything: int) -> int:
        return min([everything, *(cut.most for cut in self.cuts if cut.axis == axis)])


class Trial(NamedTuple):
    setting: Setting
    errors: Array  # each held-out row's weighted loss, scaled so that their mean is the weighted mean
    objects: Array  # in each fold
    kept: Array  # (folds, functions): whether the fold's model used the function

    @property
    def loss(self) -> float:
        return float(self.errors.mean())

    @property
    def standard_error(self) -> float:
        return float(self.errors.std() / np.sqrt(len(self.errors)))

    def behind(self, other: "Trial") -> float:
        """How much worse than the other, in standard errors of the row-by-row difference."""
        difference = self.errors - other.errors
        error = difference.std() / np.sqrt(len(difference))
        return float(difference.mean() / (error + 1e-3 * other.loss + 1e-300))


@dataclass
class Search:
    folds: list[Fold]
    grid: Array  # selectivities, descending
    trials: list[Trial] = field(default_factory=list)

    def run(self, start: Setting, betas: Sequence[float], prune: Sequence[int], budgets: dict[int, int]) -> Trial:
        """The best trial within the budgets. Along the axes in `prune`, whatever is kept must earn its place."""
        best = self._tune(start, patience=4)
        for axis in (FUNCTIONS, OBJECTS):
            if axis in prune or axis in budgets:
                best = self._narrow(best, axis, axis in prune, budgets.get(axis))
        current = best
        for beta in betas:
            current = self._tune(current.setting._replace(beta=beta))
            if current.behind(best) < -0.5:
                best = current
            elif current.behind(best) > 2:
                break
        return best

    def sparsest_near(self, best: Trial, budgets: dict[int, int]) -> Trial:
        """The trial with the fewest objects among those within one standard error of the best."""
        limit = best.loss + best.standard_error
        for selectivity in self.grid[self.grid > best.setting.selectivity][::-1]:
            if self._try(best.setting._replace(selectivity=float(selectivity))).loss > limit:
                break
        near = [
            t
            for t in self.trials
            if t.loss <= limit and all(t.setting.allowed(a, b + 1) <= b for a, b in budgets.items())
        ]
        return min(near, key=lambda trial: (trial.objects.mean(), trial.loss))

    def _narrow(self, current: Trial, axis: int, prune: bool, budget: int | None) -> Trial:
        best, chosen, folds = current, None if budget else current, self.folds
        # A hinge is noisy row by row, so a standard error of it is more accuracy than a few objects are worth.
        tolerated = 0.5 if axis == OBJECTS and folds[0].losses[0].bounded else 1.0
        while chosen is None or prune:
            used = current.kept.sum(axis=1).max() if axis == FUNCTIONS else round(current.objects.mean())
            unused = axis == FUNCTIONS and used < current.setting.allowed(axis, current.kept.shape[1])
            most = used if unused else fewer(used)
            if chosen is None:  # down to the budget, and not past it in one step
                most = max(most, budget or 1)
            elif most < 1:
                break
            cut = Cut(axis, int(most), *current.setting[:2])
            self.folds = [fold._replace(track=fold.track.narrowed(cut)) for fold in self.folds]
            current = self._tune(current.setting._replace(cuts=(*current.setting.cuts, cut)))
            if budget and most > budget:
                continue
            if chosen is None or current.loss < best.loss:
                best = current
            if current.behind(best) <= tolerated:
                chosen, folds = current, self.folds
            elif current.behind(best) > 3:
                break
        assert chosen is not None
        self.folds = folds
        return chosen

    def _tune(self, start: Setting, patience: int = 1) -> Trial:
        """Walk down the grid of selectivities while the loss falls, and up if that found nothing."""
        first = best = self._try(start)
        for direction in (self.grid[self.grid < start.selectivity], self.grid[self.grid > start.selectivity][::-1]):
            misses = 0.0
            for selectivity in direction if best is first else ():
                trial = self._try(start._replace(selectivity=float(selectivity)))
                # Near the top a path may be flat for a while, since a few objects cannot show the pattern yet.
                grown = patience == 1 or trial.objects.mean() >= min(8, len(trial.errors) / 8)
                misses = 0 if trial.loss < 0.998 * best.loss else misses + (1 if grown else 0.34)
                best = trial if trial.loss < 0.998 * best.loss else best
                if misses >= patience or (misses >= 2 and trial.behind(best) > 3):
                    break
        return best

    def _try(self, setting: Setting) -> Trial:
        for trial in self.trials:
            if trial.setting == setting:
                return trial

        def validate(fold: Fold) -> tuple[Array, Array, int, Array]:
            fit = fold.track.solve(setting.selectivity, setting.beta)
            errors = [loss.by_row(row) for loss, row in zip(fold.losses, fit.scores(fold.columns), strict=True)]
            return np.sum(errors, axis=0), fold.losses[0].weights, fit.count(OBJECTS), fit.mass(FUNCTIONS) > 0

        most = None if self.folds[0].track.features.design.X.size > THREADS_ABOVE else 1
        errors, weights, objects, kept = zip(*map_threads(validate, self.folds, most), strict=True)
        scaled = np.concatenate(errors) / np.concatenate(weights).mean()
        self.trials.append(Trial(setting, scaled, np.array(objects), np.array(kept)))
        return self.trials[-1]
