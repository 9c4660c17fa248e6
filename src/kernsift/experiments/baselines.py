"""The stage that tunes and scores one method on every split of a comparison."""

from kernsift.data.sources import Subset
from kernsift.experiments.datasets import Dataset
from kernsift.experiments.dispatch import Context
from kernsift.experiments.fitter import run_splits


def run(context: Context) -> None:
    """Fit the method once in each split."""
    run_splits(context, _whole_split)


def _whole_split(context: Context, dataset: Dataset, train: Subset, seed: int) -> list[Subset]:
    return [train]
