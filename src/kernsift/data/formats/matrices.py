"""Stacks of precomputed comparisons, from npy, npz and CSV files."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.files import DataError, text_lines
from kernsift.data.reading import dialect_of
from kernsift.data.sources import ArraySource


class StackSource(ArraySource):
    """Shape (objects, training objects, functions).

    Its layout has the functions' names; the training file's `size`, and its `objects` if it named them; and for a
    model that was trained on some of those, their `columns`.
    """

    def __init__(
        self, stack: Array, labels: Array | None, layout: dict[str, Any], identifiers: list[str] | None
    ) -> None:
        super().__init__(stack, labels)
        self._layout, self.identifiers = layout, identifiers

    @property
    def layout(self) -> dict[str, Any]:
        return self._layout

    def names(self, numbers: Array) -> list[str]:
        return super().names(numbers) if self.identifiers is None else [self.identifiers[k] for k in numbers]


def open_source(paths: Sequence[Path], options: dict[str, Any], like: Any) -> StackSource:
    """Open matrices for the command line or a config."""
    labels = Path(options["labels"]) if "labels" in options else None
    return open_matrices(paths, labels, like and like.layout, **dialect_of(options))


def trained_columns(stack: Array, layout: dict[str, Any]) -> Array:
    """Return only the columns that a model was trained on, if new rows have one for each object of its file."""
    return stack[:, layout["columns"]] if "columns" in layout and stack.shape[1] == layout["size"] else stack


def open_matrices(
    paths: Sequence[Path], labels: Path | None = None, like: dict[str, Any] | None = None, **dialect: Any
) -> StackSource:
    """Each file holds a matrix or a stack, or for npz several. `labels` is a text file with a label a line.

    `like` is the layout of training. Matrices and columns that have its names are put in its order.
    """
    layers: list[tuple[str, Array]] = []
    like, identifiers = like or {}, None
    objects = like.get("objects")
    for path in paths:
        if path.suffix.lower() in (".npy", ".npz"):
            found = _arrays(path)
        else:
            table, identifiers, named = _text_matrix(path, dialect, identifiers)
            if named and not like and objects is None:
                objects = identifiers if sorted(identifiers or ()) == sorted(table.columns) else list(table.columns)
            found = {path.stem: (_in_order(table, objects, path) if named and objects else table).to_numpy(np.float64)}
        for name, array in found.items():
            _check(array, name, path, layers[:1])
            layers += (
                [(name, array)] if array.ndim == 2 else [(f"{name} {k}", array[:, :, k]) for k in range(array.shape[2])]
            )
    if not layers:
        raise DataError(f"{paths[0]}: the file holds no matrix")
    if sorted(like.get("functions", ())) == sorted(by_name := dict(layers)) and len(by_name) == len(layers):
        layers = [(name, by_name[name]) for name in like["functions"]]
    stack = trained_columns(np.stack([array for _, array in layers], axis=2, dtype=np.float64), like)
    values = None
    if labels is not None:
        values = np.array([line.strip() for line in text_lines(labels) if line.strip()])
        if len(values) != len(stack):
            raise DataError(f"{labels}: {len(values)} labels for {len(stack)} objects; give one a line, with no header")
    layout = {"format": "matrices", "functions": [name for name, _ in layers], "size": len(stack), "objects": objects}
    return StackSource(stack, values, layout, identifiers)


def _check(array: Array, name: str, path: Path, earlier: list[tuple[str, Array]]) -> None:
    if array.ndim not in (2, 3) or array.dtype.kind not in "biuf":
        raise DataError(f"{path}: {name} is not a numeric matrix or stack; its shape is {array.shape}")
    if not np.isfinite(array).all():
        raise DataError(
            f"{path}, row {np.argwhere(~np.isfinite(array))[0, 0] + 1}: a comparison is missing or infinite"
        )
    for other, matrix in earlier:
        if array.shape[:2] != matrix.shape:
            raise DataError(f"{path}: the shape is {array.shape[:2]}, but {other} is {matrix.shape}")


def _in_order(table: Any, objects: list[str], path: Path) -> Any:
    """Headings that share no name with the training objects, such as V1 and V2, only number them."""
    if not (shared := set(objects) & set(table.columns)):
        return table
    if len(shared) < len(objects):
        raise DataError(f"{path}: no column is named {min(set(objects) - shared)!r}, as a training object is")
    return table[objects]


def _arrays(path: Path) -> dict[str, Array]:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {path.stem: loaded}
        with loaded:
            return dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise DataError(f"{path}: not a NumPy file of numbers, or truncated ({str(error)[:80]})") from None


def _text_matrix(path: Path, dialect: dict[str, Any], before: list[str] | None) -> tuple[Any, list[str] | None, bool]:
    """(the numbers, the rows' names, whether there is a header). Words in the first column name the rows."""
    from kernsift.data.tables import open_table  # imports pandas

    source = open_table(path, unlabelled=True, **dialect)
    table, names = source.read()[0], None
    if source.layout["identifier"] is not None:
        names = source.names(np.arange(len(source)))
    elif table.dtypes.iloc[0].kind != "f":
        names, table = table.iloc[:, 0].tolist(), table.iloc[:, 1:]
    if words := [name for name, dtype in table.dtypes.items() if dtype.kind != "f"]:
        raise DataError(f"{path}: the column {words[0]!r} is not numeric")
    if names and before and names != before:
        raise DataError(f"{path}: its rows are not named as the previous matrix's are, or are in another order")
    return table, names or before, source.layout["header"] is None
