"""The model file: a zip of NumPy arrays, one of which is JSON that describes the rest. Nothing is pickled.

In the JSON, a list or a plain value is itself. A record is {"type": tag, "fields": {...}}, and any other value is
{"type": kind, ...}. Only the classes declared with `kernsift.compute.records.record` have tags, so loading runs no
code that the file chooses.
"""

import dataclasses
import json
import os
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import Array
from kernsift.compute.records import CLASS_OF_TAG, TAG_OF_CLASS
from kernsift.data.files import DataError, atomic
from kernsift.model.migrations import Stored, map_records, upgrade

FORMAT_VERSION = 2
COMPRESS_BELOW = 2 << 20  # bytes; a larger model would take noticeably longer to write and to open
COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
# What reading a truncated, damaged or foreign file can raise.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)
Root = TypeVar("Root")


def save(path: str | os.PathLike[str], root: Any) -> None:
    """Write a record and all that it holds to one file, whole or not at all."""
    arrays: dict[str, Any] = {}
    header = {"format": "kernsift", "version": FORMAT_VERSION, "model": _encode(root, arrays)}
    arrays = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays}
    is_small = sum(array.nbytes for array in arrays.values()) < COMPRESS_BELOW
    write = np.savez_compressed if is_small else np.savez
    with atomic(path) as scratch, open(scratch, "wb") as file:
        write(file, **arrays)


def load(path: str | os.PathLike[str], root: type[Root]) -> Root:
    """Read a file of this or any earlier format, which must hold a record of the class `root`."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                header = json.loads(arrays["header"].tobytes())
                version = header["version"]
                if version <= FORMAT_VERSION:
                    return _build(_decode(header["model"], arrays), version, root)
        except DAMAGE as error:
            raise DataError(f"{path}: not a kernsift model, or truncated or damaged ({error})") from None
    raise DataError(f"{path}: model format {version} is newer than this kernsift's {FORMAT_VERSION}; upgrade kernsift")


def _build(tree: Any, version: int, root: type[Root]) -> Root:
    """Turn a tree of stored records into instances of today's classes."""
    if version < 1:
        raise ValueError(f"there is no format {version}")
    for older in range(version, FORMAT_VERSION):
        tree = upgrade(tree, older)
    model = map_records(tree, _instantiate)
    if not isinstance(model, root):
        raise TypeError("it holds no model")
    return model


def _instantiate(tag: str, fields: dict[str, Any]) -> Any:
    cls = CLASS_OF_TAG[tag]
    if not set(fields) <= set(_saved_fields(cls)):
        raise ValueError(f"the record {tag} has the wrong fields")
    return cls(**fields)


def _saved_fields(cls: type) -> list[str]:
    return [field.name for field in dataclasses.fields(cls) if field.metadata.get("saved", True)]


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    """Return the JSON for a value, and add the arrays in it to `arrays`."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, bytes):
        return {"type": "bytes", "hex": value.hex()}
    if isinstance(value, np.ndarray) and value.dtype != object:
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"type": "array", "name": name}
    if type(value) in TAG_OF_CLASS:
        fields = {name: _encode(getattr(value, name), arrays) for name in _saved_fields(type(value))}
        return {"type": TAG_OF_CLASS[type(value)], "fields": fields}
    if hasattr(value, "iloc") and value.ndim == 1:
        return _encode_column(value, arrays)
    kind, items = _take_apart(value)
    return {"type": kind, "items": _encode(list(items), arrays)}


def _take_apart(value: Any) -> tuple[str, Iterable[Any]]:
    """Return the kind of a container, and the items from which `_put_together` makes it again."""
    if type(value) in COLLECTIONS.values():
        return type(value).__name__, value
    if isinstance(value, dict):
        return "dict", map(list, value.items())
    if isinstance(value, np.ndarray):
        return "objects", value
    if sparse.issparse(value):
        matrix = value.tocsr()
        return "sparse", [matrix.data, matrix.indices, matrix.indptr, matrix.shape]
    if hasattr(value, "iloc"):
        return "table", map(list, value.items())
    raise TypeError(
        f"a model that holds a {type(value).__name__} cannot be saved: objects must be made of arrays, strings, "
        "numbers, lists, sets and dicts, and embeddings must be kernsift's own (or pickle the estimator)"
    )


def _encode_column(column: Any, arrays: dict[str, Array]) -> Any:
    """Return the JSON for one column of a data frame."""
    if column.dtype == "category":
        items = [column.cat.codes.to_numpy(), column.cat.categories.to_series(), column.cat.ordered]
        return {"type": "categories", "items": _encode(items, arrays)}
    if zone := getattr(column.dtype, "tz", None):
        return {"type": "times", "items": _encode([column.dt.tz_convert(None), str(zone)], arrays)}
    values = column.to_numpy(na_value=np.nan) if column.hasnans else column.to_numpy()
    if values.dtype.kind in "biuf":  # in the JSON, since an array of the zip for each of many columns is slow
        return {"type": "numbers", "items": [values.dtype.name, values.tolist()]}
    return _encode(values, arrays)


def _decode(node: Any, arrays: Mapping[str, Array]) -> Any:
    """Return the value that some JSON describes, with each record as a `Stored`."""
    if isinstance(node, list):
        return [_decode(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    if "fields" in node:
        return Stored(node["type"], {name: _decode(value, arrays) for name, value in node["fields"].items()})
    if node["type"] == "array":
        return arrays[node["name"]]
    if node["type"] == "bytes":
        return bytes.fromhex(node["hex"])
    return _put_together(node["type"], _decode(node["items"], arrays))


def _put_together(kind: str, items: list[Any]) -> Any:
    if kind in COLLECTIONS:
        return COLLECTIONS[kind](items)
    if kind == "dict":
        return dict(items)
    if kind == "numbers":
        dtype, values = items
        return np.array(values, dtype)
    if kind == "objects":
        return np.fromiter(items, object, len(items))
    if kind == "sparse":
        data, indices, indptr, shape = items
        matrix = sparse.csr_array((data, indices, indptr), shape)
        matrix.check_format(full_check=True)  # compiled loops trust these indices
        return matrix

    import pandas as pd  # here, because most models hold nothing of pandas, and it is slow to import

    if kind == "categories":
        codes, categories, ordered = items
        return pd.Categorical.from_codes(codes, categories, ordered)
    if kind == "times":
        times, zone = items
        return pd.DatetimeIndex(times, tz="UTC").tz_convert(zone)
    if kind == "table":
        return pd.DataFrame(dict(items))
    raise ValueError(f"unknown kind of value {kind!r}")
