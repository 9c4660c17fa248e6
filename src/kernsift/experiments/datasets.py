"""An experiment's data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.catalogue import CATALOGUE
from kernsift.data.download import fetch
from kernsift.data.files import DataError
from kernsift.data.labels import like_classes
from kernsift.data.reading import open_file, spelt_like, training_labels
from kernsift.data.sources import RowSource, Subset
from kernsift.experiments.dispatch import Context, read_record
from kernsift.model.inputs import Inputs


@dataclass
class Dataset:
    """Labelled rows.

    Attributes
    ----------
    train : Subset
        The rows that models may learn from.
    test : Subset or None
        The test rows, if the data comes with them.
    regression : bool
        Whether the labels are numbers to predict.
    """

    train: Subset
    test: Subset | None
    regression: bool

    @property
    def format(self) -> str:
        """The format of the files."""
        return self.train.layout["format"]

    @property
    def labels(self) -> Array:
        """The labels of `train`."""
        return np.asarray(self.train.labels)


def job_dataset(context: Context) -> Dataset:
    """Open the data of a job that trains."""
    folder = context.work / context.settings["features"]
    return open_dataset(read_record(folder)["settings"]["data"], folder, context.settings["positive"])


def open_dataset(data: str | dict[str, Any], folder: Path, positive: str | None = None) -> Dataset:
    """Open a data set.

    Parameters
    ----------
    data : str or dict
        A name from the catalogue, or the settings of the user's files.
    folder : Path
        Where a catalogue entry's derived files are.
    positive : str, optional
        A label to set against all the others.
    """
    options = _catalogue_options(data, folder) if isinstance(data, str) else data
    path = options["train"][0]
    source = open_file(options["train"], options)
    labels, regression = training_labels(source, path, options)
    classes = None if regression else np.unique(labels)

    def labelled(whole: RowSource, rows: Array, values: Array) -> Subset:
        return Subset(whole, rows, values if positive is None else _against_rest(values, positive, classes, path))

    rows = np.arange(len(source))
    if options.get("test"):
        test_options = options | {"labels": options.get("test_labels")}
        every_residue = options.get("states") == 3  # Q3 counts the ends of the chains too
        other = open_file(options["test"], test_options, Inputs.describe(source), ends=every_residue)
        test = labelled(other, np.arange(len(other)), spelt_like(other, options["test"][0], classes))
        return Dataset(labelled(source, rows, labels), test, regression)
    if last := options.get("test_rows"):
        if last >= len(source):
            raise DataError(f"{path}: test_rows is {last:,}, and there are only {len(source):,} rows")
        return Dataset(labelled(source, rows[:-last], labels), labelled(source, rows[-last:], labels), regression)
    return Dataset(labelled(source, rows, labels), None, regression)


def _catalogue_options(name: str, folder: Path) -> dict[str, Any]:
    entry = CATALOGUE[name]

    def path(file: str) -> str:
        return str(fetch(file) if file in entry.downloads else folder / file)

    return {
        "train": [path(entry.train)],
        "test": [path(entry.test)] if entry.test else [],
        "test_rows": entry.test_rows,
        "task": "regression" if entry.regression else "classification",
        **entry.options,
    }


def _against_rest(labels: Array, positive: str, classes: Array | None, path: str) -> Array:
    chosen = None if classes is None else like_classes(np.array([positive]), classes)[0]
    if classes is None or chosen not in classes.tolist():
        raise DataError(f"{path}: positive is {positive!r}, which is not one of its classes")
    return np.where(labels == chosen, str(chosen), f"not {chosen}")
