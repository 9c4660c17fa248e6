"""Stacks of precomputed comparisons, from npy, npz and CSV files."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.files import DataError, text_lines
from kernsift.data.reading import dialect_of
from kernsift.data.sources import ArraySource


class StackSource(ArraySource):
    """Precomputed comparisons, as a row source.

    Parameters
    ----------
    stack : ndarray of shape (n_objects, n_training_objects, n_functions)
        The comparisons.
    labels : ndarray of shape (n_objects,) or None
    layout : dict
        The "functions" by name; the training file's "size", and its "objects" if it named them; and for a model that
        was trained on some of those, their "columns".
    identifiers : list of str or None
        The names of the rows.
    """

    def __init__(
        self, stack: Array, labels: Array | None, layout: dict[str, Any], identifiers: list[str] | None
    ) -> None:
        super().__init__(stack, labels)
        self._layout = layout
        self.identifiers = identifiers

    @property
    def layout(self) -> dict[str, Any]:
        return self._layout

    def names(self, numbers: Array) -> list[str]:
        if self.identifiers is None:
            return super().names(numbers)
        return [self.identifiers[number] for number in numbers]


class TextMatrix(NamedTuple):
    """A matrix from a table. The names are None where the file gives none."""

    values: Array
    row_names: list[str] | None
    column_names: list[str] | None


def open_source(paths: Sequence[Path], options: dict[str, Any], like: Any) -> StackSource:
    """Open matrices for the command line or a config."""
    labels = Path(options["labels"]) if "labels" in options else None
    return open_matrices(paths, labels, like and like.layout, **dialect_of(options))


def open_matrices(
    paths: Sequence[Path], labels: Path | None = None, like: dict[str, Any] | None = None, **dialect: Any
) -> StackSource:
    """Open files of precomputed comparisons as one stack.

    Parameters
    ----------
    paths : sequence of Path
        Each file holds a matrix or a stack, and an npz file may hold several.
    labels : Path, default=None
        A text file with a label on each line.
    like : dict, default=None
        The layout of training. Matrices and columns that have its names are put in its order.
    **dialect
        As for `open_table`.

    Returns
    -------
    StackSource
    """
    like = like or {}
    objects, identifiers = like.get("objects"), None
    layers: list[tuple[str, Array]] = []
    for path in paths:
        if path.suffix.lower() in (".npy", ".npz"):
            layers += _layers(_arrays(path), path, layers)
            continue
        matrix = _text_matrix(path, dialect)
        if identifiers and matrix.row_names not in (None, identifiers):
            raise DataError(f"{path}: its rows are not named as the previous matrix's are, or are in another order")
        identifiers = matrix.row_names or identifiers
        if matrix.column_names and not like and objects is None:
            is_reordered = sorted(identifiers or ()) == sorted(matrix.column_names)
            objects = identifiers if is_reordered else matrix.column_names
        layers += _layers({path.stem: _in_order(matrix, objects, path)}, path, layers)
    if not layers:
        raise DataError(f"{paths[0]}: the file holds no matrix")
    by_name = dict(layers)
    if len(by_name) == len(layers) and sorted(by_name) == sorted(like.get("functions", ())):
        layers = [(name, by_name[name]) for name in like["functions"]]
    stack = trained_columns(np.stack([array for _, array in layers], axis=2, dtype=np.float64), like)
    layout = {"format": "matrices", "functions": [name for name, _ in layers], "size": len(stack), "objects": objects}
    return StackSource(stack, None if labels is None else _read_labels(labels, len(stack)), layout, identifiers)


def trained_columns(stack: Array, layout: dict[str, Any]) -> Array:
    """Return only the columns that a model was trained on, if new rows have one for each object of its file."""
    if "columns" in layout and stack.shape[1] == layout["size"]:
        return stack[:, layout["columns"]]
    return stack


def _read_labels(path: Path, count: int) -> Array:
    labels = np.array([line.strip() for line in text_lines(path) if line.strip()])
    if len(labels) != count:
        raise DataError(f"{path}: {len(labels)} labels for {count} objects; give one a line, with no header")
    return labels


def _layers(arrays: dict[str, Array], path: Path, earlier: list[tuple[str, Array]]) -> list[tuple[str, Array]]:
    """Check a file's arrays, and return a named matrix for each comparison function in them."""
    layers: list[tuple[str, Array]] = []
    for name, array in arrays.items():
        if array.ndim not in (2, 3) or array.dtype.kind not in "biuf":
            raise DataError(f"{path}: {name} is not a numeric matrix or stack; its shape is {array.shape}")
        if not np.isfinite(array).all():
            row = np.argwhere(~np.isfinite(array))[0, 0]
            raise DataError(f"{path}, row {row + 1}: a comparison is missing or infinite")
        for other, matrix in (earlier or layers)[:1]:
            if array.shape[:2] != matrix.shape:
                raise DataError(f"{path}: the shape is {array.shape[:2]}, but {other} is {matrix.shape}")
        if array.ndim == 2:
            layers.append((name, array))
        else:
            layers.extend((f"{name} {k}", array[:, :, k]) for k in range(array.shape[2]))
    return layers


def _in_order(matrix: TextMatrix, objects: list[str] | None, path: Path) -> Array:
    """Headings that share no name with the training objects, such as V1 and V2, only number them."""
    position_of = {name: position for position, name in enumerate(matrix.column_names or ())}
    if not objects or position_of.keys().isdisjoint(objects):
        return matrix.values
    if absent := [name for name in objects if name not in position_of]:
        raise DataError(f"{path}: no column is named {absent[0]!r}, as a training object is")
    return matrix.values[:, [position_of[name] for name in objects]]


def _arrays(path: Path) -> dict[str, Array]:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {path.stem: loaded}
        with loaded:
            return dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise DataError(f"{path}: not a NumPy file of numbers, or truncated ({str(error)[:80]})") from None


def _text_matrix(path: Path, dialect: dict[str, Any]) -> TextMatrix:
    """Words in the first column name the rows."""
    from kernsift.data.tables import open_table  # imports pandas

    source = open_table(path, unlabelled=True, **dialect)
    table, _ = source.read()
    row_names = None
    if source.layout["identifier"] is not None:
        row_names = source.names(np.arange(len(source)))
    elif table.dtypes.iloc[0].kind != "f":
        row_names, table = table.iloc[:, 0].tolist(), table.iloc[:, 1:]
    if words := [name for name, dtype in table.dtypes.items() if dtype.kind != "f"]:
        raise DataError(f"{path}: the column {words[0]!r} is not numeric")
    has_header = source.layout["header"] is None
    return TextMatrix(table.to_numpy(np.float64), row_names, list(table.columns) if has_header else None)
