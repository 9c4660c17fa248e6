"""Stacks of precomputed comparisons, from npy, npz and CSV files."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.files import DataError, read_text
from kernsift.data.sources import ArraySource
from kernsift.data.tables import open_table


class StackSource(ArraySource):
    """Shape (objects, training objects, functions)."""

    def __init__(self, stack: Array, labels: Array | None, functions: list[str], identifiers: list[str] | None) -> None:
        super().__init__(stack, labels)
        self.functions, self.identifiers = functions, identifiers

    @property
    def layout(self) -> dict[str, Any]:
        return {"format": "matrices", "functions": self.functions}

    def names(self, numbers: Array) -> list[str]:
        return super().names(numbers) if self.identifiers is None else [self.identifiers[k] for k in numbers]


def open_matrices(paths: Sequence[Path], labels: Path | None = None, **dialect: Any) -> StackSource:
    """Each file holds a matrix or a stack, or for npz several. `labels` is a text file with a label a line."""
    layers: list[tuple[str, Array]] = []
    identifiers = None
    for path in paths:
        if path.suffix.lower() in (".npy", ".npz"):
            found = _arrays(path)
        else:
            found, identifiers = _text_matrix(path, dialect, identifiers)
        for name, array in found.items():
            if array.ndim not in (2, 3) or array.dtype.kind not in "biuf":
                raise DataError(f"{path}: {name} is not a numeric matrix or stack; its shape is {array.shape}")
            if not np.isfinite(array).all():
                raise DataError(
                    f"{path}, row {np.argwhere(~np.isfinite(array))[0, 0] + 1}: a comparison is missing or infinite"
                )
            if layers and array.shape[:2] != layers[0][1].shape:
                raise DataError(f"{path}: the shape is {array.shape[:2]}, but {layers[0][0]} is {layers[0][1].shape}")
            layers += (
                [(name, array)] if array.ndim == 2 else [(f"{name} {k}", array[:, :, k]) for k in range(array.shape[2])]
            )
    if not layers:
        raise DataError(f"{paths[0]}: the file holds no matrix")
    stack, values = np.stack([array for _, array in layers], axis=2, dtype=np.float64), None
    if labels is not None:
        values = np.array([line.strip() for line in read_text(labels).splitlines() if line.strip()])
        if len(values) != len(stack):
            raise DataError(f"{labels}: {len(values)} labels for {len(stack)} objects; give one a line, with no header")
    return StackSource(stack, values, [name for name, _ in layers], identifiers)


def _arrays(path: Path) -> dict[str, Array]:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {path.stem: loaded}
        with loaded:
            return dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise DataError(f"{path}: not a NumPy file of numbers, or truncated ({str(error)[:80]})") from None


def _text_matrix(
    path: Path, dialect: dict[str, Any], before: list[str] | None
) -> tuple[dict[str, Array], list[str] | None]:
    """A first column of words, or one with no heading, names the rows."""
    source = open_table(path, unlabelled=True, **dialect)
    table, names = source.read()[0], None
    if source.schema.identifier is not None:
        names = source.names(np.arange(len(source)))
    elif table.dtypes.iloc[0].kind != "f":
        names, table = table.iloc[:, 0].tolist(), table.iloc[:, 1:]
    if words := [name for name, dtype in table.dtypes.items() if dtype.kind != "f"]:
        raise DataError(f"{path}: the column {words[0]!r} is not numeric")
    if names and before and names != before:
        raise DataError(f"{path}: its rows are not named as the previous matrix's are, or are in another order")
    if names and sorted(names) == sorted(table.columns):
        table = table[names]
    return {path.stem: table.to_numpy(np.float64)}, names or before
