"""The stage that scores one method on growing parts of every split's training rows."""

from kernsift.data.sources import Subset
from kernsift.experiments.datasets import Dataset
from kernsift.experiments.dispatch import Context
from kernsift.experiments.fitter import run_splits
from kernsift.experiments.splitting import sample_rows

DEFAULT_SIZES = 5
MIN_SIZE = 4


def run(context: Context) -> None:
    """Fit the method at each size in each split."""
    run_splits(context, _growing_sets)


def _growing_sets(context: Context, dataset: Dataset, train: Subset, seed: int) -> list[Subset]:
    if dataset.format == "matrices":
        raise ValueError("learning curves need objects, not precomputed matrices")
    wanted = context.settings["sizes"] or [len(train) // 2**halvings for halvings in range(DEFAULT_SIZES)]
    if context.settings["part"] == "validation":  # it has fewer rows than the split that the sizes were chosen for
        wanted = [min(size, len(train)) for size in wanted]
    sizes = sorted({size for size in wanted if MIN_SIZE <= size <= len(train)})
    if not sizes:
        raise ValueError(f"no size is from {MIN_SIZE} to {len(train):,}, the number of training rows")
    return [Subset(train, sample_rows(train, size, dataset.regression, seed)) for size in sizes]
