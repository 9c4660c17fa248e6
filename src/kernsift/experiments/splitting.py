"""The rows that a job trains on, and those that it is scored on. `kernsift.selection.splits` deals them out."""

from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from kernsift.baselines.near_duplicates import duplicate_groups, sketch
from kernsift.compare import Table
from kernsift.compare.text import as_strings
from kernsift.compute.arrays import Array
from kernsift.data.files import DataError
from kernsift.data.formats.matrices import StackSource
from kernsift.data.sources import Subset
from kernsift.experiments.datasets import Dataset
from kernsift.fitting.training import Training, find_units
from kernsift.model.inputs import Inputs
from kernsift.selection.splits import hold_out

VALIDATION_SHARE = 0.25  # of a split's training rows, like the default share of test rows
MAX_VALIDATION_ROWS = 50_000  # these settle an accuracy to 0.2 points


class Splitter:
    """Makes the splits of a data set. The same settings give the same rows to every method.

    Parameters
    ----------
    dataset : Dataset
    settings : dict
        A job's `split_by`, `test_share`, `train_size`, `seed` and `part`. The part is "test" for a split into
        training and test rows, "validation" for a split of those training rows, and "all" to train on everything.
    """

    def __init__(self, dataset: Dataset, settings: dict[str, Any]) -> None:
        self.dataset = dataset
        self.settings = settings
        self.units = _units(dataset, settings["split_by"])

    def split(self, number: int) -> tuple[Subset, Subset | None]:
        """Return a split's training rows, and the rows to score on if there are any.

        The groups of both are the sets of rows that were kept whole, so that folds and errors can honour them too.
        """
        dataset, part = self.dataset, self.settings["part"]
        seed = int(np.random.SeedSequence([self.settings["seed"], number]).generate_state(1)[0])
        rows, scored = self._train_and_test(seed)
        if part == "validation":
            data = _training(dataset.train, dataset.regression, self.units)
            rows, scored = hold_out(data, VALIDATION_SHARE, seed, MAX_VALIDATION_ROWS, rows)
        if scored is not None and not len(scored):
            raise ValueError("there are too few rows to hold any out")

        train = self._subset(rows)
        test = dataset.test if part == "test" else None
        if scored is not None:
            test = self._subset(scored)
        if dataset.format == "matrices":
            return self._cut(train, rows), None if test is None else self._cut(test, rows)
        return train, test

    def _train_and_test(self, seed: int) -> tuple[Array, Array | None]:
        dataset, size = self.dataset, self.settings["train_size"]
        rows = np.arange(len(dataset.train))
        holds_out = dataset.test is None and self.settings["part"] != "all"
        tests_the_rest = holds_out and size is not None and (self.units is None or self.settings["split_by"] == "rows")
        tested = None
        if holds_out and not tests_the_rest:
            rows, tested = hold_out(
                _training(dataset.train, dataset.regression, self.units), self.settings["test_share"], seed
            )
        if size is None:
            return rows, tested
        if size > len(rows) or (tests_the_rest and size == len(rows)):
            raise ValueError(
                f"train_size is {size:,}, which is too many: the split has {len(rows):,} rows to draw from"
            )
        drawn = rows[sample_rows(Subset(dataset.train, rows), size, dataset.regression, seed)]
        return drawn, np.setdiff1d(rows, drawn) if tests_the_rest else tested

    def _subset(self, rows: Array) -> Subset:
        subset = Subset(self.dataset.train, rows)
        subset.groups = None if self.units is None else self.units[rows]
        return subset

    def _cut(self, source: Subset, training_rows: Array) -> Subset:
        """Precomputed comparisons keep only the columns of the training rows."""
        whole = self.dataset.train
        stack = source.read()[0]
        if stack.shape[1] != len(whole.whole):
            raise DataError(
                f"each row of a matrix needs a column for each of the {len(whole.whole)} training objects, "
                f"not {stack.shape[1]}"
            )
        columns = whole.numbers[training_rows]
        rows = np.arange(len(source))
        layout = whole.layout | {"columns": columns.tolist()}
        cut = Subset(StackSource(stack[:, columns], source.labels, layout, source.names(rows)), rows)
        cut.groups = source.groups
        return cut


def sample_rows(source: Subset, size: int, regression: bool, seed: int) -> Array:
    """Return `size` rows at random, ascending, with their share of each class or of the range of the targets."""
    if size >= len(source):
        return np.arange(len(source))
    return hold_out(_training(source, regression, None), 1 - size / len(source), seed)[0]


def _training(source: Subset, regression: bool, units: Array | None) -> Training:
    """The rows in the form that `hold_out` takes, with the units settled here."""
    classes, targets = None, np.asarray(source.labels)
    if not regression:
        classes, targets = np.unique(targets, return_inverse=True)
    groups = np.arange(len(source)) if units is None else units
    return Training(source, Inputs.describe(source), targets, np.ones(len(source)), groups, classes)


def _units(dataset: Dataset, split_by: str) -> Array | None:
    """A number for each row, shared by the rows that must stay on one side. None leaves it to each learner."""
    source = dataset.train
    if split_by == "rows":
        return np.arange(len(source))
    if split_by == "near_duplicates":
        texts = row_texts(dataset)
        if not texts:
            raise ValueError("split_by: near_duplicates needs a table with a column of text")
        duplicates = duplicate_groups(sketch(texts))
        return duplicates if source.groups is None else _joined(source.groups, duplicates)
    if split_by == "groups" and source.groups is None:
        raise ValueError("split_by: groups needs data with groups: chains, qid, or a table's group column")
    targets = _training(source, dataset.regression, None).targets
    return find_units(source, targets, source.groups, not dataset.regression).numbers


def row_texts(dataset: Dataset) -> list[str]:
    """Return each training row's free text. The list is empty if the data has no such column."""
    if dataset.format != "table":
        return []
    table = dataset.train.read()[0]
    columns = [as_strings(table, words.column) for words in Table().fit(table).encoding.texts]
    return [" ".join(cells) for cells in zip(*columns, strict=True)]


def _joined(first: Array, second: Array) -> Array:
    """The smallest groups that keep both groupings whole: the components of the graph that links each row's two."""
    n_rows = len(first)
    first_nodes = np.unique(first, return_inverse=True)[1]
    second_nodes = np.unique(second, return_inverse=True)[1] + n_rows
    links = coo_array((np.ones(n_rows), (first_nodes, second_nodes)), shape=(2 * n_rows, 2 * n_rows))
    return connected_components(links, directed=False)[1][first_nodes]
