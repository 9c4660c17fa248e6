"""A table as a row source. It is converted once into a matrix of numbers, on disk if it is large."""

import json
import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kernsift.compute.arrays import Array
from kernsift.data.columns.column import Column, Schema
from kernsift.data.conversion import Contents, Conversion
from kernsift.data.files import atomic, cached, digest, stamp
from kernsift.data.formats import find_format
from kernsift.data.formats.grid import Dialect
from kernsift.data.roles import Choices
from kernsift.data.sources import RowSource

HOLD_BELOW = 32 << 20  # bytes of cells
CACHE_VERSION = 2  # of what is kept for a large table, and of the rules that made it


@dataclass(frozen=True)
class Request:
    """All that decides how a table is read."""

    path: Path
    choices: Choices
    dialect: Dialect
    like: Any = None


class TableSource(RowSource):
    """A table whose rows are data frames, with numbers and dates as floats and everything else as strings.

    Its `labels` are as they were written, or floats if they are plainly amounts.

    Parameters
    ----------
    contents : Contents
        What the columns of the matrix are.
    store : list of ndarray, or Path
        The columns, or the file that holds them one after another.
    request : Request, default=None
        How the file was read.
    """

    def __init__(self, contents: Contents, store: list[Array] | Path, request: Request | None = None) -> None:
        self.contents, self.store, self.request = contents, store, request
        self.key = request and _key(request)
        self.width, self.count, self.notices = len(contents.features), len(self._matrix()[0]), contents.notices
        if "label" in contents.roles:
            self.labels = self._written("label", slice(None))
        if "group" in contents.roles:
            self.groups = self._matrix()[contents.roles["group"]].astype(np.int64)

    def __len__(self) -> int:
        return self.count

    def rows(self, numbers: Array | slice) -> Any:
        matrix, features, words = self._matrix(), self.contents.features, self.contents.words
        if any(words[place] is not None for place in features.values()):
            columns = {name: _column(matrix[place][numbers], words[place]) for name, place in features.items()}
            table = pd.DataFrame(columns, copy=False)
        else:  # one block, which becomes an array at no cost
            block = np.array([matrix[place][numbers] for place in features.values()], np.float64)
            table = pd.DataFrame(block.T, columns=list(features), copy=False)
        table.attrs["columns"] = self._schema
        return table

    def names(self, numbers: Array) -> list[str]:
        if "identifier" not in self.contents.roles:
            return super().names(numbers)
        return [str(name).removesuffix(".0") for name in self._written("identifier", numbers).tolist()]

    @property
    def layout(self) -> dict[str, Any]:
        return self.contents.layout

    def aligned(self, inputs: Any) -> "TableSource":
        if self.request is None or self.request.like == inputs or list(inputs.columns) == self.contents.columns:
            return self
        return _open(replace(self.request, like=inputs))

    def fingerprint(self) -> object:
        return self.key

    @cached_property
    def _schema(self) -> Schema:
        return Schema({column.name: column for column in self.contents.columns})

    def _matrix(self) -> Any:
        """A file is mapped anew for each use, so that the pages that were read do not stay in this process."""
        if isinstance(self.store, Path):
            return np.asarray(np.memmap(self.store, np.float64, "r")).reshape(len(self.contents.words), -1)
        return self.store

    def _written(self, role: str, numbers: Array | slice) -> Array:
        place = self.contents.roles[role]
        values, words = self._matrix()[place][numbers], self.contents.words[place]
        if words is None:
            return np.array(values)
        if len(words) > len(values):
            return _column(values, words).to_numpy(object, na_value="").astype(str)
        return np.array([*words.to_pylist(), ""])[values.astype(np.intp)]


def _column(values: Array, words: Any) -> Any:
    """A copy of some numbers, or the words at these positions."""
    if words is None:
        return np.array(values, np.float64)
    gaps = values < 0
    return pd.arrays.ArrowStringArray(words.take(pa.array(values.astype(np.int32), mask=gaps if gaps.any() else None)))


def open_table(
    path: str | os.PathLike[str],
    label: str | None = None,
    *,
    group: str | None = None,
    identifier: str | None = None,
    categorical: Sequence[str] = (),
    text: Sequence[str] = (),
    keep: Sequence[str] = (),
    features: Sequence[str] | None = None,
    date_order: str | None = None,
    unlabelled: bool = False,
    like: Any = None,
    **dialect: Any,
) -> TableSource:
    """Open a table: CSV, TSV, columns aligned by spaces, Parquet, ARFF or a workbook.

    Column names are matched without regard to case. The source's `notices` say which columns were set aside.

    Parameters
    ----------
    path : str or path
        The file, which may be gz, bz2 or xz.
    label : str, default=None
        By default the column called label, target, class, outcome or y, or else the last. With no header it is the
        first or the last, whichever has fewer distinct values.
    group : str, default=None
        A column whose equal values mark rows that must stay together in cross-validation.
    identifier : str, default=None
        A column that only names the rows. By default it is the first that is set aside.
    categorical, text : sequence of str, default=()
        Columns to read in that way, whatever they look like.
    keep : sequence of str, default=()
        Columns to use though they seem only to count or name the rows.
    features : sequence of str, default=None
        The columns to use. By default these are all the others.
    date_order : {"dmy", "mdy", "ymd"}, default=None
        How to read a date such as 01/02/03, if the column does not show it.
    unlabelled : bool, default=False
        Whether these are new rows. They need no label, and an empty row before the last filled one is kept.
    like : Inputs, default=None
        A model's `inputs`, whose columns are then read by its rules.
    **dialect
        What is otherwise found: `delimiter`, `quote`, `decimal` (the decimal mark), `skip` (the number of lines above
        the header), `header` (whether there is one) and a workbook's `sheet`. `encoding` is "utf-8" unless it is set.

    Returns
    -------
    TableSource

    Raises
    ------
    DataError
        If the file cannot be read, or can be read in two ways. The message names the line and the option to set.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "cats.csv").write_text("mass;label\\n4,5 kg;ill\\n3,25 kg;well\\n")
    ...     X, y = open_table(Path(folder, "cats.csv")).read()
    >>> X["mass"].tolist(), y.tolist()
    ([4.5, 3.25], ['ill', 'well'])
    """
    choices = Choices(label, group, identifier, features, categorical, text, keep, date_order, unlabelled)
    return _open(Request(Path(path), choices, Dialect(**dialect), like))


def _key(request: Request) -> str:
    like = request.like and (request.like.names, request.like.columns, request.like.layout)
    place = str(request.path.resolve())
    return digest(CACHE_VERSION, place, stamp(request.path), request.choices, request.dialect, like)


def _open(request: Request) -> TableSource:
    path, choices, like = request.path, request.choices, request.like
    names = (choices.label, *(choices.features or ()), *(like.names if like else ()))
    expected = {str(name).casefold() for name in names if isinstance(name, str)}
    grid = find_format(path, "table").load().open_grid(path, request.dialect, expected)
    if grid.size >= HOLD_BELOW:
        with suppress(OSError):  # a cache that is full or read-only costs only memory
            return _open_cached(request, grid)
    columns: list[Array] = []
    return TableSource(Conversion(grid, choices, like, columns.append, None).contents, columns, request)


def _open_cached(request: Request, grid: Any) -> TableSource:
    store = cached("tables", request.path, f"-{_key(request)}.f64").absolute()
    with suppress(OSError, ValueError, TypeError, KeyError):
        return TableSource(_load_contents(store.with_suffix(".arrow")), store, request)
    with (
        atomic(store) as partial,
        open(partial, "wb") as file,
        tempfile.NamedTemporaryFile(prefix=".partial-", dir=store.parent) as scratch,
    ):

        def write(column: Array) -> None:
            file.write(np.ascontiguousarray(column, np.float64).data)

        contents = Conversion(grid, request.choices, request.like, write, Path(scratch.name)).contents
    _save_contents(contents, store.with_suffix(".arrow"))
    return TableSource(contents, store, request)


def _save_contents(contents: Contents, path: Path) -> None:
    """An Arrow file of one row, with a list of words in each cell and all else as JSON in its metadata."""
    lists = {
        str(place): pa.LargeListArray.from_arrays([0, len(words)], words)
        for place, words in enumerate(contents.words)
        if words is not None
    }
    described = asdict(replace(contents, words=[None] * len(contents.words)))
    table = pa.table(lists, metadata={"contents": json.dumps(described)})
    with atomic(path) as partial, pa.OSFile(str(partial), "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)


def _load_contents(path: Path) -> Contents:
    table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
    contents = Contents(**json.loads(table.schema.metadata[b"contents"]))
    for place in table.column_names:
        contents.words[int(place)] = table[place][0].values
    described: list[Any] = contents.columns
    return replace(contents, columns=[Column(**fields) for fields in described])
