"""Comparison functions from their names in a config or on the command line."""

import os
from dataclasses import dataclass
from typing import Any

from scipy import sparse

from kernsift import compare
from kernsift.baselines.references import resolve
from kernsift.compare.families import default_embedding
from kernsift.compare.functions import Precomputed, ScaledFunction
from kernsift.compare.text import as_strings
from kernsift.compute.arrays import with_width
from kernsift.data.sources import Objects, RowSource

FAMILIES = {
    "protein": compare.protein_functions,
    "blosum": compare.blosum_functions,
    "thesis": compare.thesis_functions,
}
FORMS = {
    "linear": compare.Linear,
    "polynomial": compare.Polynomial,
    "rbf": compare.RBF,
    "distance": compare.Distance,
    "squared_distance": compare.SquaredDistance,
    "exponential": compare.Exponential,
    "inverse_power": compare.InversePower,
}
DENSE_BELOW = 10_000  # columns


@dataclass(frozen=True)
class Imported:
    """A user's `module:function`, looked for in the working folder first, and given the plainest batches."""

    reference: str
    folder: str

    def load(self) -> Any:
        """Import the function."""
        try:
            return resolve(self.reference, self.folder)
        except ModuleNotFoundError as error:
            raise ValueError(f"the function {self.reference} cannot be imported: {error}") from None

    def __call__(self, objects: Objects, stored: Objects) -> Any:
        if sparse.issparse(objects):
            objects = with_width(objects, stored.shape[1])
        function = self.load()
        try:
            return function(_plain(objects), _plain(stored))
        except Exception as error:
            raise ValueError(f"the function {self.reference} raised {type(error).__name__}: {error}") from error


def _plain(batch: Objects) -> Objects:
    """Numbers as an array, one column of words as strings, and any other table as it is."""
    if sparse.issparse(batch):
        return batch.toarray() if batch.shape[1] < DENSE_BELOW else batch
    if hasattr(batch, "iloc"):
        if all(dtype.kind == "f" for dtype in batch.dtypes):
            return batch.to_numpy()
        return as_strings(batch) if batch.shape[1] == 1 else batch
    return [item.decode() if isinstance(item, bytes) else item for item in batch] if isinstance(batch, list) else batch


def own_function(reference: str) -> compare.Custom:
    """Return the comparison function that ``module:function`` names."""
    imported = Imported(reference, os.getcwd())
    if not callable(imported.load()):
        raise ValueError(f"{reference} is not a function; give it as module:function")
    return compare.Custom(imported, name=reference)


def make_functions(given: Any, source: RowSource) -> Any:
    """What a learner takes as `functions`. `given` is a config's value."""
    if source.layout.get("format") == "matrices":
        if given not in ("auto", None):
            raise ValueError("precomputed matrices are the functions; name no others")
        return [Precomputed(k, name=name) for k, name in enumerate(source.layout["functions"])]
    if given in ("auto", None):
        return None
    if isinstance(given, str):
        return FAMILIES[given]()
    first = source.rows(slice(0, 1))
    return [own_function(entry) if isinstance(entry, str) else _listed(entry, first) for entry in given]


def _listed(entry: dict[str, Any], first_row: Objects) -> compare.Function:
    """The function that a config describes with the keys of `FunctionSettings`."""
    columns = entry["columns"] and tuple(entry["columns"])
    text_column = str(columns[0]) if columns else None
    if entry["form"] == "edit":
        return compare.EditDistance(text_column, name=entry["name"] or "edit distance")
    if entry["form"] == "cosine":
        return compare.Linear(embedding=compare.TfIdf(text_column), name=entry["name"] or "TF-IDF cosine")

    form = FORMS[entry["form"]]
    settings = {}
    if issubclass(form, ScaledFunction):
        settings["gamma"] = entry["gamma"]
    if entry["degree"] is not None and hasattr(form, "degree"):
        settings["degree"] = entry["degree"]
    embedding: compare.Embedding
    if not entry["standardise"]:
        embedding = compare.Raw(columns)
    elif columns is None:
        embedding = default_embedding(first_row)
    else:
        embedding = compare.Standardised(columns)
    details = [str(value) for value in (*settings.values(), *(columns or ())) if value != "scale"]
    name = entry["name"] or " ".join([entry["form"].replace("_", " "), *details])
    return form(**settings, embedding=embedding, name=name)
