"""The inputs of an ONNX graph, and their encoding as numbers and category codes."""

from typing import Any

import numpy as np

from kernsift.compare.encoding import DAY, Categories, Encoding
from kernsift.data.columns.column import GAP_WORDS, MATCHING
from kernsift.model.inputs import Inputs
from kernsift.model.onnx.graph import Graph, NotExportable, Tensor

MATRIX = "X"  # the one input of a model whose columns have no names


class Columns:
    """The graph's inputs, each declared when it is first used.

    A table has an input of shape (rows, 1) for each column: doubles with NaN for gaps, or strings for categories.
    """

    def __init__(self, graph: Graph, inputs: Inputs) -> None:
        if inputs.kind == "stack":
            raise NotExportable("it takes precomputed comparisons")
        if inputs.kind == "objects":
            raise NotExportable("its objects are strings, sequences or the like, and not rows of columns")
        self.graph = graph
        self.inputs = inputs
        self._declared: dict[str, tuple[Tensor, Any]] = {}

    def matrix(self, chosen: Any = None) -> Tensor:
        """Return all the columns as a matrix of numbers, or those `chosen` by name or by position."""
        if self.inputs.kind == "vectors":
            whole = self._input(MATRIX, np.float64, self.inputs.shape[0])
            return whole if chosen is None else whole.take(list(chosen), axis=1)
        names = self.inputs.names
        if chosen is not None:
            names = [each if isinstance(each, str) else names[each] for each in chosen]
        return self.graph.side_by_side([self._input(name, np.float64) for name in names])

    def numbers(self, encoding: Encoding) -> list[Tensor]:
        """Return a column for each of ``encoding.numeric``. A date enters as seconds since 1970 in UTC."""
        if encoding.texts:
            raise NotExportable(
                f"its column {encoding.texts[0].column!r} holds text or sequences, "
                "which ONNX's standard operators cannot split as kernsift does"
            )
        return [CALENDAR[numeric.part](self._input(numeric.name, np.float64)) for numeric in encoding.numeric]

    def codes(self, categories: Categories) -> Tensor:
        """Return a column of category codes, with -1 for any other string."""
        if categories.column.matching != "exact":
            raise NotExportable("it was saved by kernsift 0.1, which read categories in any case; train it again")
        matching = MATCHING["exact"]
        code_of = {value: code for code, value in enumerate(categories.values)}
        codes = {"": code_of.get("", -1)}
        for value in (*categories.values, *GAP_WORDS, "NaN"):
            for spelling in (value, value.upper(), value.title(), f"{value}.0", f" {value}", f"{value} "):
                if matching(spelling) in code_of:
                    codes[spelling] = code_of[matching(spelling)]
        keys = sorted(codes)
        table = {"keys_strings": keys, "values_int64s": [codes[key] for key in keys], "default_int64": -1}
        return self._input(categories.name, object).then("LabelEncoder", domain="ai.onnx.ml", **table)

    def declare_rest(self) -> None:
        """Declare the columns that the model takes but does not use, and put all in the order of training."""
        if self.inputs.kind == "vectors":
            self.matrix()
            return
        for name in self.inputs.names:
            column = self.inputs.schema.get(name)
            if str(name) not in self._declared and not (column is not None and column.is_set_aside):
                self._input(name, np.float64 if column is None or column.is_numeric else object)
        positions = {str(name): position for position, name in enumerate(self.inputs.names)}
        self.graph.inputs.sort(key=lambda declared: positions[declared.name])

    def zeros(self) -> Tensor:
        """Return a zero for each row, as a column. Some input must have been declared."""
        first, _ = next(iter(self._declared.values()))
        shape = self.graph.node("Concat", first.then("Shape", end=1), [1], axis=0)
        return self.graph.node("Expand", 0.0, shape)

    def _input(self, name: Any, dtype: Any, width: int = 1) -> Tensor:
        if str(name) not in self._declared:
            self._declared[str(name)] = self.graph.input(str(name), dtype, width), dtype
        tensor, declared_dtype = self._declared[str(name)]
        if dtype is not declared_dtype:
            raise NotExportable(f"it reads the column {name!r} both as numbers and as categories")
        return tensor


def _month(seconds: Tensor) -> Tensor:
    """The month from 1 to 12, by Hinnant's method: the Gregorian calendar repeats in eras of 400 years from March."""
    day_of_era = (seconds // DAY + 719_468.0) % 146_097
    year_of_era = (day_of_era - day_of_era // 1460 + day_of_era // 36_524 - day_of_era // 146_096) // 365
    day_of_year = day_of_era - (365.0 * year_of_era + year_of_era // 4 - year_of_era // 100)
    months_since_march = (5.0 * day_of_year + 2.0) // 153
    return (months_since_march + 2.0) % 12 + 1.0


# The same parts as in `kernsift.compare.encoding`.
CALENDAR = {
    "value": lambda seconds: seconds,
    "month": _month,
    "weekday": lambda seconds: (seconds // DAY + 3.0) % 7,
    "time of day": lambda seconds: seconds % DAY / 3600.0,
}
