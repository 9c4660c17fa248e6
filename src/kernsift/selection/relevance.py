"""Choosing selectivity, functions, objects and the ridge term by cross-validation.

One thing is searched at a time, always on the same folds and from the last solutions: the selectivity from
the top down, then ever fewer functions, ever fewer objects, and larger ridge terms. On a narrowed set the best
selectivity tends to fall, which undoes the L1 term's shrinkage, so each cut looks lower and each stage both ways.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.threads import map_threads
from kernsift.fitting.track import FUNCTIONS, OBJECTS, Cut, Fold, Track, fewer, row_losses
from kernsift.selection.screening import losses_alone

THREADS_ABOVE = 2e6  # entries of a fold's matrix; smaller folds are mostly Python, which threads only slow
PRICE = 0.2  # the share of the loss that a step would have to save, were it to make every row an object
AHEAD = 5  # steps at its latest gain, within which a walk must be able to reach a rival


class Setting(NamedTuple):
    selectivity: float
    beta: float
    cuts: tuple[Cut, ...] = ()
    alone: int | None = None  # the one function allowed from the start

    def allowed(self, axis: int, everything: int) -> int:
        everything = 1 if axis == FUNCTIONS and self.alone is not None else everything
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

    def error_against(self, other: "Trial") -> float:
        """The standard error of the row-by-row difference."""
        return float((self.errors - other.errors).std() / np.sqrt(len(self.errors)) + 1e-3 * other.loss + 1e-300)

    def behind(self, other: "Trial") -> float:
        """How much worse than the other, in those standard errors."""
        return (self.loss - other.loss) / self.error_against(other)


@dataclass
class Search:
    folds: list[Fold]
    grid: Array  # selectivities, descending
    trials: list[Trial] = field(default_factory=list)

    @property
    def regression(self) -> bool:
        return not self.folds[0].losses[0].bounded

    def run(self, start: Setting, betas: Sequence[float], prune: Sequence[int], budgets: dict[int, int]) -> Trial:
        """The best trial within the budgets. Along the axes in `prune`, whatever is kept must earn its place."""
        best = self._first_walks(start, screen=self.regression and FUNCTIONS in prune)
        for axis in (FUNCTIONS, OBJECTS):
            if axis in prune or axis in budgets:
                best = self._tune(self._narrow(best, axis, axis in prune, budgets.get(axis)).setting)
        current = best
        for beta in betas:
            before, current = current, self._try(current.setting._replace(beta=beta))
            if abs(current.loss - before.loss) > 0.003 * before.loss:
                current = self._tune(current.setting, rise=False, rival=best.loss)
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

    def _first_walks(self, start: Setting, screen: bool) -> Trial:
        """Down from the top with all the functions, and with one alone if a quick look says that it does better."""
        together = self.folds
        screened = losses_alone(together) if screen and together[0].track.features.shape[0] > 1 else np.array([np.inf])
        best = self._tune(start, patience=4, rival=screened.min())
        if not screened.min() < 0.97 * best.loss:
            return best
        function = int(screened.argmin())
        alone = self.folds = [fold._replace(track=fold.track.alone(function)) for fold in together]
        single = self._tune(start._replace(alone=function), patience=8)
        self.folds = together
        best = self._tune(start, patience=4, rival=single.loss)  # it goes on if the look promised too much
        best, self.folds = (single, alone) if single.loss < best.loss else (best, together)
        return best

    def _narrow(self, current: Trial, axis: int, prune: bool, budget: int | None) -> Trial:
        best, chosen, folds = current, None if budget else current, self.folds
        # In standard errors. A hinge is noisy row by row, so one of its errors is much accuracy to give up.
        tolerated = 1.0 if axis == FUNCTIONS else 0.8 if self.regression else 0.25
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
            current = self._try(current.setting._replace(cuts=(*current.setting.cuts, cut)))
            if axis == OBJECTS or current.behind(best) > tolerated:
                rival = np.inf if chosen is None else best.loss + tolerated * current.error_against(best)
                current = self._tune(current.setting, rise=False, rival=rival)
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

    def _tune(self, start: Setting, patience: int = 1, rise: bool = True, rival: float = np.inf) -> Trial:
        """Walk down the grid of selectivities while the loss falls, and up if that found nothing.

        A walk ends early if it gains too slowly to reach the `rival` loss.
        """
        first = best = self._try(start)
        rows = len(first.errors)
        lower, higher = self.grid[self.grid < start.selectivity], self.grid[self.grid > start.selectivity][::-1]
        for direction in (lower, higher) if rise else (lower,):
            misses, last = 0.0, first
            for selectivity in direction if best is first else ():
                trial = self._try(start._replace(selectivity=float(selectivity)))
                objects = trial.objects.mean()
                # Near the top a path may be flat for a while, since a few objects cannot show the pattern yet.
                grown = patience == 1 or objects >= min(8, rows / 8)
                # Solves grow dear with the objects, most of which will be cut again, so more must bring more.
                better = trial.loss < (0.998 - PRICE * max(objects - best.objects.mean(), 0) / rows) * best.loss
                misses = 0 if better else misses + (0.34 if not grown else 1 + 3 * objects / rows)
                best = trial if better else best
                if misses >= patience or misses * trial.behind(best) > 4:
                    break
                hoped = trial.loss - AHEAD * max(last.loss - trial.loss, 0)
                if hoped > rival and (patience == 1 or objects > rows / 6):
                    break
                last = trial
        return best

    def _try(self, setting: Setting) -> Trial:
        for trial in self.trials:
            if trial.setting == setting:
                return trial

        def validate(fold: Fold) -> tuple[Array, Array, int, Array]:
            fit = fold.track.solve(setting.selectivity, setting.beta)
            errors = row_losses(fold.losses, fit.scores(fold.columns))
            return errors, fold.losses[0].weights, fit.count(OBJECTS), fit.mass(FUNCTIONS) > 0

        most = None if self.folds[0].track.features.design.X.size > THREADS_ABOVE else 1
        errors, weights, objects, kept = zip(*map_threads(validate, self.folds, most), strict=True)
        scaled = np.concatenate(errors) / np.concatenate(weights).mean()
        scaled = _tamed(scaled) if self.regression else scaled
        self.trials.append(Trial(setting, scaled, np.array(objects), np.array(kept)))
        return self.trials[-1]


def _tamed(errors: Array) -> Array:
    """One far row's squared error would decide every choice, so it counts for little more than all the others."""
    worst = errors.argmax()
    if len(errors) >= 20 and 0 < (others := np.delete(errors, worst).sum()) < errors[worst]:
        errors[worst] = others * (1 + 0.1 * np.log(errors[worst] / others))
    return errors


def follow(
    track: Track, setting: Setting, grid: Array, promised: float, budgets: dict[int, int]
) -> tuple[Track, Setting]:
    """Make a setting's cuts on all the rows. Returns the narrowed track, and the setting that it ends with.

    These rows rank the objects afresh, and may cut one that the folds kept. So if the loss on them is above
    the one `promised` by held-out rows, the fewest cuts that mend it are undone.
    """
    tracks = [track if setting.alone is None else track.alone(setting.alone)]
    first = setting.cuts[0] if setting.cuts else setting
    for higher in grid[grid > first.selectivity][1::2] if first.selectivity else ():
        tracks[0].solve(higher, first.beta)  # a few steps down beat one cold start
    for cut in setting.cuts:
        tracks.append(tracks[-1].narrowed(cut))
    undone = setting
    for narrowed in reversed(tracks) if setting.cuts else ():
        if narrowed.loss(undone.selectivity, undone.beta) <= 1.1 * promised:
            return narrowed, undone
        if not undone.cuts or (last := undone.cuts[-1]).axis in budgets:
            break
        undone = Setting(last.selectivity, last.beta, undone.cuts[:-1], setting.alone)
    return tracks[-1], setting
