"""The model file: a zip of NumPy arrays, one of which is JSON that describes the rest. Nothing is pickled.

In the JSON, a list or a plain value is itself, and anything else is {"type": name, ...}. Only the types
listed here can be named, so loading runs no code that the file chooses.
"""

import dataclasses
import json
import os
import zipfile
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from kernsift.compare import Raw, Standardised, Table, TfIdf, Window
from kernsift.compare.comparers import CustomComparer, EditComparer, StackComparer, VectorComparer
from kernsift.compute.arrays import Array
from kernsift.compute.forms import Form
from kernsift.data.files import DataError, atomic
from kernsift.model.expansion import Expansion, Part
from kernsift.model.inputs import Inputs
from kernsift.model.voting import Voting

FORMAT_VERSION = 1
RECORDS = (
    *(Raw, Standardised, Table, TfIdf, Window),
    *(Form, VectorComparer, EditComparer, CustomComparer, StackComparer),
    *(Part, Expansion, Voting, Inputs),
)
COLLECTIONS = {kind.__name__: kind for kind in (tuple, set, frozenset)}
Root = TypeVar("Root")


def save(path: str | os.PathLike[str], root: Any) -> None:
    arrays: dict[str, Any] = {}
    header = {"format": "kernsift", "version": FORMAT_VERSION, "model": _encode(root, arrays, type(root))}
    with atomic(path) as scratch, open(scratch, "wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def load(path: str | os.PathLike[str], root: type[Root]) -> Root:
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                header = json.loads(arrays["header"].tobytes())
                if (version := header["version"]) <= FORMAT_VERSION:
                    model = _decode(header["model"], arrays, {kind.__name__: kind for kind in (*RECORDS, root)})
                    if not isinstance(model, root):
                        raise TypeError("it holds no model")
                    return model
        except (zipfile.BadZipFile, *_DAMAGE) as error:
            raise DataError(f"{path}: not a kernsift model, or truncated or damaged ({error})") from None
    raise DataError(f"{path}: model format {version} is newer than this kernsift's {FORMAT_VERSION}; upgrade kernsift")


_DAMAGE = ValueError, LookupError, TypeError, AttributeError, EOFError, OSError, RuntimeError, MemoryError


def _encode(value: Any, arrays: dict[str, Array], root: type) -> Any:
    def each(items: Any) -> list[Any]:
        return [_encode(item, arrays, root) for item in items]

    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return each(value)
    if type(value) in COLLECTIONS.values():
        return {"type": type(value).__name__, "items": each(value)}
    if isinstance(value, bytes):
        return {"type": "bytes", "hex": value.hex()}
    if isinstance(value, dict):
        return {"type": "dict", "items": each(map(list, value.items()))}
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return {"type": "objects", "items": each(value)}
        arrays[name := f"array{len(arrays)}"] = value
        return {"type": "array", "name": name}
    if sparse.issparse(value):
        return {"type": "sparse", "items": each([value.data, value.indices, value.indptr, value.shape])}
    if hasattr(value, "iloc"):
        if value.ndim == 2:
            return {"type": "table", "items": each(map(list, value.items()))}
        if value.dtype == "category":
            parts = [value.cat.codes.to_numpy(), value.cat.categories.to_series(), value.cat.ordered]
            return {"type": "categories", "items": each(parts)}
        if zone := getattr(value.dtype, "tz", None):
            return {"type": "times", "items": each([value.dt.tz_convert(None), str(zone)])}
        return _encode(value.to_numpy(na_value=np.nan) if value.hasnans else value.to_numpy(), arrays, root)
    if type(value) in (*RECORDS, root):
        names = [f.name for f in dataclasses.fields(value) if f.metadata.get("saved", True)]
        return {
            "type": type(value).__name__,
            "fields": {name: _encode(getattr(value, name), arrays, root) for name in names},
        }
    raise TypeError(
        f"a model that holds a {type(value).__name__} cannot be saved: objects must be made of arrays, strings, "
        "numbers, lists, sets and dicts, and embeddings must be kernsift's own (or pickle the estimator)"
    )


def _decode(node: Any, arrays: Any, records: dict[str, Any]) -> Any:
    if isinstance(node, list):
        return [_decode(item, arrays, records) for item in node]
    if not isinstance(node, dict):
        return node
    items = _decode(node.get("items", []), arrays, records)
    match node["type"]:
        case "array":
            return arrays[node["name"]]
        case "bytes":
            return bytes.fromhex(node["hex"])
        case "dict":
            return dict(items)
        case "objects":
            return np.fromiter(items, object, len(items))
        case "sparse":
            matrix = sparse.csr_array(tuple(items[:3]), items[3])
            matrix.check_format(full_check=True)  # compiled loops trust these indices
            return matrix
        case "table" | "categories" | "times" as kind:
            return _of_pandas(kind, items)
        case name if name in COLLECTIONS:
            return COLLECTIONS[name](items)
    record = records[node["type"]]
    saved = {f.name for f in dataclasses.fields(record) if f.metadata.get("saved", True)}
    if saved != set(node["fields"]):
        raise ValueError(f"{node['type']} has the wrong fields")
    return record(**{name: _decode(value, arrays, records) for name, value in node["fields"].items()})


def _of_pandas(kind: str, items: list[Any]) -> Any:
    import pandas as pd

    if kind == "categories":
        return pd.Categorical.from_codes(*items)
    if kind == "times":
        return pd.DatetimeIndex(items[0], tz="UTC").tz_convert(items[1])
    return pd.DataFrame(dict(items))
