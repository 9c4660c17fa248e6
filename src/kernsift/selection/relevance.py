"""The search of a relevance machine: its functions, its ridge term and its size, all on the same folds."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.fitting.relevance import Fit, Method
from kernsift.model.heads import Head
from kernsift.selection.assessment import HeldOut, Verdict, choose, is_better
from kernsift.selection.relevance_folds import Folds
from kernsift.selection.screening import CLEARLY, choose_functions, screen

# benchmarks/relevance.py measures what each of these is worth.
OBJECTS_PER_ERROR = 125  # a model of k objects is charged (k / this)^3 standard errors of its loss
LOOK_AHEAD = 30  # objects past the best size so far, since the loss may be flat before it falls
BETA_STEPS = (10.0, 0.1)  # the factors by which the ridge term is moved, in the order in which they are tried
HEAT_ROWS = 200  # the held-out rows on which a further setting is tried first
HEAT_ERRORS = 1.0  # the standard errors by which it must lead there


class Space(NamedTuple):
    """What a search may vary.

    Attributes
    ----------
    n_functions : int
    max_functions : int or None
        The most functions that it may choose. None means that it must offer them all.
    betas : ndarray
        The ridge terms to screen, ascending. It stays between the first and the last.
    """

    n_functions: int
    max_functions: int | None
    betas: Array


class Trial(NamedTuple):
    """One setting, its fit in each fold, and the verdict on those, before and after the charge for size."""

    functions: tuple[int, ...]
    beta: float
    size: int
    fits: list[Fit]
    verdict: Verdict
    charged: Verdict

    @property
    def n_objects(self) -> float:
        """The mean over the folds."""
        return float(np.mean([len(fit.objects) for fit in self.fits]))

    def function_frequency(self, n_functions: int) -> Array:
        """Return the share of the folds that use each function."""
        used = np.concatenate([fit.functions for fit in self.fits])
        return np.bincount(used, minlength=n_functions) / len(self.fits)


@dataclass
class Search:
    """Cross-validates the models of a method, and remembers every trial."""

    folds: Folds
    method: Method
    head: Head
    charge_for_size: bool
    trials: list[Trial] = field(default_factory=list)

    def run(self, space: Space, seed: int) -> Trial:
        """Return the best trial."""
        best = self._best_functions(space, seed)
        for factor in BETA_STEPS:
            start = best
            while space.betas[0] <= factor * best.beta <= space.betas[-1] and best.beta > 0:
                winner = self._challenge(best, best.functions, factor * best.beta)
                if winner is best:
                    break
                best = winner
            if best is not start:
                break
        return best

    def sparsest_near(self, best: Trial) -> Trial:
        """Return the trial with the fewest objects that is within a standard error of the best."""
        smaller = [trial for trial in self.trials if trial.n_objects < best.n_objects]
        candidates = [*sorted(smaller, key=lambda trial: trial.n_objects), best]
        return candidates[choose([trial.verdict for trial in candidates], "one_se")]

    def held_out(self, trial: Trial) -> HeldOut:
        """Return a trial's held-out scores, with all its rivals."""
        return HeldOut(self.folds.rows, trial.verdict.scores, [rival.charged for rival in self.trials])

    def table(self, best: Trial, selectivity: Any) -> Any:
        """Return a data frame with a row for each trial."""
        import pandas as pd  # slow to import

        sparsest = self.sparsest_near(best)
        return pd.DataFrame(
            {
                "selectivity": selectivity,
                "beta": trial.beta,
                "functions_allowed": len(trial.functions),
                "objects_allowed": trial.size,
                "loss": trial.verdict.loss,
                "standard_error": trial.verdict.error,
                "objects": trial.n_objects,
                "functions": np.mean([len(fit.functions) for fit in trial.fits]),
                "best": trial is best,
                "one_se": trial is sparsest,
            }
            for trial in self.trials
        )

    def _best_functions(self, space: Space, seed: int) -> Trial:
        """Try the functions that screening chooses, and all of them.

        Random columns cannot show that different places need different functions, as a curve with two peaks does.
        """
        everything = tuple(range(space.n_functions))
        if space.max_functions is None or space.n_functions == 1:
            return self._best_size(everything, self._first_beta(everything, space, seed))
        screened = choose_functions(self.folds, space.n_functions, space.max_functions, space.betas, seed)
        best = self._best_size(screened.functions, screened.beta)
        if screened.functions == everything or space.max_functions < space.n_functions:
            return best
        return self._challenge(best, everything, self._first_beta(everything, space, seed), CLEARLY)

    def _first_beta(self, functions: tuple[int, ...], space: Space, seed: int) -> float:
        if len(space.betas) == 1:
            return float(space.betas[0])
        return screen(self.folds, functions, space.betas, seed).beta

    def _challenge(self, best: Trial, functions: tuple[int, ...], beta: float, errors: float = 0.0) -> Trial:
        """Return this setting's best trial if it beats `best`, and otherwise `best`.

        Unless it is smaller, it must win by so many standard errors. Where a few of the folds hold enough rows,
        it must first win a heat on those, at the size of `best`.
        """
        heat = self.folds.first(HEAT_ROWS)
        if 2 * len(heat.folds) < len(self.folds.folds):
            position = self.method.sizes.index(best.size)
            paths = [islice(path, position, None) for path in self._paths(heat, functions, beta)]
            verdict = heat.judge(heat.map(next, paths), self.head)
            if not is_better(verdict, heat.judge(best.fits[: len(heat.folds)], self.head), HEAT_ERRORS):
                return best
        challenger = self._best_size(functions, beta, rival=best)
        margin = errors if challenger.size >= best.size else 0.0
        return challenger if is_better(challenger.charged, best.charged, margin) else best

    def _paths(self, folds: Folds, functions: tuple[int, ...], beta: float) -> list[Iterator[Fit]]:
        return [self.method.rough_fits(fold.problem.with_functions(functions), beta) for fold in folds.folds]

    def _best_size(self, functions: tuple[int, ...], beta: float, rival: Trial | None = None) -> Trial:
        """Try ever larger models, in all the folds together, until they stop improving or have lost to the rival."""
        paths = self._paths(self.folds, functions, beta)
        best = None
        for size in self.method.sizes:
            fits: list[Fit] = self.folds.map(next, paths)
            verdict = self.folds.judge(fits, self.head)
            trial = Trial(functions, beta, size, fits, verdict, self._charged(verdict, size))
            self.trials.append(trial)
            if best is None or is_better(trial.charged, best.charged):
                best = trial
            if size >= best.size + LOOK_AHEAD:
                break
            if rival is not None and size >= rival.size and not is_better(best.charged, rival.charged):
                break
        assert best is not None
        return best

    def _charged(self, verdict: Verdict, size: int) -> Verdict:
        if not self.charge_for_size:
            return verdict
        charge = (size / OBJECTS_PER_ERROR) ** 3 * np.nan_to_num(verdict.error)
        return replace(
            verdict,
            loss=verdict.loss + charge,
            without_block=verdict.without_block + charge,
            without_part=verdict.without_part + charge,
        )
