"""An experiment's data, and its splits."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.config import OnData
from kernsift.data.catalogue import CATALOGUE
from kernsift.data.download import fetch
from kernsift.data.files import DataError
from kernsift.data.labels import like_classes
from kernsift.data.reading import open_file, spelt_like, training_labels
from kernsift.data.sources import RowSource, Subset
from kernsift.model.inputs import Inputs

COPIES_BELOW = 32 << 20  # bytes of rows, which are read to find them


@dataclass
class Dataset:
    train: Subset
    test: Subset | None
    regression: bool

    @property
    def format(self) -> str:
        return self.train.layout["format"]

    @cached_property
    def texts(self) -> list[str]:
        """Each row's free text; none if the data has no such column."""
        from kernsift.compare import Table
        from kernsift.compare.text import as_strings

        if self.format != "table":
            return []
        table = self.train.read()[0]
        columns = [as_strings(table, words.column) for words in Table().fit(table).encoding.texts]
        return [" ".join(cells) for cells in zip(*columns, strict=True)]

    @cached_property
    def copies(self) -> Array | None:
        from kernsift.selection.splits import find_copies

        return find_copies(self.train.read()[0], np.asarray(self.train.labels))

    @cached_property
    def duplicate_groups(self) -> Array:
        from kernsift.baselines.near_duplicates import duplicate_groups, sketch

        if not self.texts:
            raise ValueError("split_by: near_duplicates needs a table with a column of text")
        return duplicate_groups(sketch(self.texts))


def open_dataset(data: Any, folder: Path, positive: str | None = None) -> Dataset:
    """`data` is a catalogue name, whose derived files are in `folder`, or the settings of the user's files."""
    if isinstance(data, str):
        entry = CATALOGUE[data]
        train, test = (
            [str(fetch(f) if f in entry.downloads else folder / f)] if f else [] for f in (entry.train, entry.test)
        )
        task = "regression" if entry.regression else "classification"
        options: dict[str, Any] = {"train": train, "test": test, "test_rows": entry.test_rows, "task": task}
    else:
        options = dict(data)
    path, source = options["train"][0], open_file(options["train"], options)
    labels, regression = training_labels(source, path, options)
    parts: list[tuple[RowSource, Array, Array]] = [(source, np.arange(len(source)), labels)]
    classes = None if regression else np.unique(labels)
    if options["test"]:
        other = open_file(options["test"], options | {"labels": options.get("test_labels")}, Inputs.describe(source))
        parts.append((other, np.arange(len(other)), spelt_like(other, options["test"][0], classes)))
    elif last := options["test_rows"]:
        if last >= len(source):
            raise DataError(f"{path}: test_rows is {last:,}, and there are only {len(source):,} rows")
        parts = [(source, rows, labels) for rows in np.split(np.arange(len(source)), [-last])]
    if positive is not None:
        if classes is None or (chosen := like_classes(np.array([positive]), classes)[0]) not in classes.tolist():
            raise DataError(f"{path}: positive is {positive!r}, which is not one of its classes")
        names = np.array([f"not {chosen}", str(chosen)])
        parts = [(whole, rows, names[(values == chosen).view(np.int8)]) for whole, rows, values in parts]
    subsets = [Subset(*part) for part in parts]
    return Dataset(subsets[0], subsets[1] if len(subsets) > 1 else None, regression)


def split(dataset: Dataset, experiment: OnData, seed: int, number: int) -> tuple[Subset, Subset]:
    """One training and test set. The training set's groups are what its own folds must keep whole."""
    whole, random, size = dataset.train, np.random.default_rng([seed, number]), experiment.train_size
    assert whole.labels is not None
    groups = None if experiment.split_by == "rows" else whole.groups
    copies = None
    if experiment.split_by == "near_duplicates":
        groups = dataset.duplicate_groups if groups is None else _joined(groups, dataset.duplicate_groups)
    elif experiment.split_by == "auto" and groups is None and len(whole) * whole.row_bytes < COPIES_BELOW:
        groups = copies = dataset.copies
    elif experiment.split_by == "groups" and groups is None:
        raise ValueError("split_by: groups needs data with groups: chains, qid, or a table's group column")
    if dataset.test is not None:
        rows, held_out = np.arange(len(whole)) if size is None else mixed(whole, dataset.regression, random), None
    elif groups is not None:
        units, firsts = np.unique(groups, return_index=True)
        # Copies share their label, so each class can have its share of them. The end of that order is held out.
        by_class = copies is not None and not dataset.regression
        units = units[mixed(Subset(whole, firsts), False, random)[::-1]] if by_class else random.permutation(units)
        if len(units) < 2:
            raise ValueError("a split by groups needs at least two groups")
        tested = np.isin(groups, units[: np.clip(round(experiment.test_share * len(units)), 1, len(units) - 1)])
        rows, held_out = random.permutation(np.flatnonzero(~tested)), np.flatnonzero(tested)
    else:
        rows, held_out = np.split(
            mixed(whole, dataset.regression, random),
            [size or len(whole) - max(1, round(experiment.test_share * len(whole)))],
        )
    if size is not None and (size > len(rows) or (held_out is not None and not len(held_out))):
        raise ValueError(f"train_size is {size:,}, which is too many: the split has {len(rows):,} rows to draw from")
    if dataset.format == "matrices":
        return _slices(dataset, np.sort(rows[:size]), held_out)
    train = Subset(whole, np.sort(rows[:size]))
    train.groups = None if groups is None else groups[train.numbers]
    return train, dataset.test or Subset(whole, np.sort(held_out))  # type: ignore[arg-type]


def _joined(first: Array, second: Array) -> Array:
    """The smallest groups that keep both groupings whole."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, second = (np.unique(groups, return_inverse=True)[1] for groups in (first, second))
    links = coo_array((np.ones(len(first)), (first, second + len(first))), (2 * len(first),) * 2)
    return connected_components(links, directed=False)[1][first]


def mixed(source: Subset, regression: bool, random: np.random.Generator) -> Array:
    """A random order in which every stretch has its share of each class."""
    assert source.labels is not None
    order = random.permutation(len(source))
    if regression:
        return order
    labels, places = source.labels[order], np.empty(len(order))
    for label in np.unique(labels):
        members = labels == label
        places[members] = np.arange(members.sum()) / members.sum()
    return order[np.argsort(places, kind="stable")]


def _slices(dataset: Dataset, rows: Array, held_out: Array | None) -> tuple[Subset, Subset]:
    """Precomputed comparisons are cut on both axes."""
    from kernsift.data.formats.matrices import StackSource

    def cut(source: Subset, numbers: Array) -> Subset:
        if (shape := source.rows(slice(0, 1)).shape)[1] != len(dataset.train.whole):
            raise DataError(
                f"each row of a matrix needs a column for each of the "
                f"{len(dataset.train.whole)} training objects, not {shape[1]}"
            )
        assert source.labels is not None
        columns = dataset.train.numbers[rows]
        stack, layout = source.rows(numbers)[:, columns], dataset.train.layout | {"columns": columns.tolist()}
        return Subset(
            StackSource(stack, source.labels[numbers], layout, source.names(numbers)), np.arange(len(numbers))
        )

    tested = dataset.test or dataset.train
    return cut(dataset.train, rows), cut(tested, np.arange(len(tested)) if held_out is None else np.sort(held_out))
