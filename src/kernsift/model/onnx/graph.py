"""Building an ONNX graph with the arithmetic of arrays."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from kernsift.compute.arrays import Array

# The oldest versions that have every operator used here, so that older runtimes can run the file.
OPSETS = {"": 18, "ai.onnx.ml": 2}
IR_VERSION = 8
LARGEST_BYTES = 2e9  # that Protocol Buffers allow in a file
ROWS = "rows"  # the name of the dimension that any batch may set


class NotExportable(ValueError):
    """ONNX cannot express a model."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"this model cannot be exported to ONNX, because {reason}")


def usual_dtype(array: Array) -> Any:
    """Return the dtype that an array has in a graph. Strings are `object`."""
    return {"f": np.float64, "i": np.int64, "u": np.int64, "b": bool}.get(array.dtype.kind, object)


def element_type(dtype: Any) -> int:
    """Return ONNX's number for a NumPy dtype. Strings are `object`."""
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


@dataclass(frozen=True)
class Tensor:
    """A value in a graph. Arithmetic with other tensors, arrays or floats adds nodes to the graph."""

    graph: "Graph"
    name: str

    __array_ufunc__ = None  # so that `array * tensor` comes here

    def then(self, operator: str, *others: Any, **attributes: Any) -> "Tensor":
        """Apply an operator, with this tensor as its first input."""
        return self.graph.node(operator, self, *others, **attributes)

    def __add__(self, other: Any) -> "Tensor":
        return self.then("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.then("Sub", other)

    def __rsub__(self, other: Any) -> "Tensor":
        return self.graph.node("Sub", other, self)

    def __mul__(self, other: Any) -> "Tensor":
        return self.then("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self.then("Div", other)

    def __floordiv__(self, other: float) -> "Tensor":
        return (self / float(other)).then("Floor")

    def __mod__(self, other: float) -> "Tensor":
        return self - self // other * float(other)

    def __matmul__(self, other: Any) -> "Tensor":
        return self.then("MatMul", other)

    def __neg__(self) -> "Tensor":
        return self.then("Neg")

    __radd__ = __add__
    __rmul__ = __mul__

    def cast(self, dtype: Any) -> "Tensor":
        return self.then("Cast", to=element_type(dtype))

    def sum(self, axis: int, keepdims: bool = True) -> "Tensor":
        return self.then("ReduceSum", [axis], keepdims=int(keepdims))

    def take(self, positions: Any, axis: int) -> "Tensor":
        return self.then("Gather", positions, axis=axis)

    def fill_gaps(self, values: Any) -> "Tensor":
        """Replace NaN by `values`."""
        return self.then("IsNaN").then("Where", values, self)


class Graph:
    """The inputs, nodes, constants and outputs of a graph that is being built."""

    def __init__(self) -> None:
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._numbers = count()
        self._bytes = 0

    def input(self, name: str, dtype: Any, width: int) -> Tensor:
        """Declare an input of shape (rows, width)."""
        self.inputs.append(helper.make_tensor_value_info(name, element_type(dtype), [ROWS, width]))
        return Tensor(self, name)

    def output(self, name: str, value: Tensor, dtype: Any, *row_shape: int) -> None:
        """Declare an output of shape (rows, *row_shape)."""
        if name in (each.name for each in self.inputs):
            raise NotExportable(f"its column {name!r} has the name of an output; rename the column and train again")
        self.nodes.append(helper.make_node("Identity", [value.name], [name]))
        self.outputs.append(helper.make_tensor_value_info(name, element_type(dtype), [ROWS, *row_shape]))

    def make_room(self, n_bytes: int) -> None:
        """Refuse a constant that would make the file too large."""
        if self._bytes + n_bytes > LARGEST_BYTES:
            raise NotExportable("it would be larger than the 2 GB that an ONNX file can hold")

    def constant(self, value: Any, dtype: Any = None) -> Tensor:
        """Return a value as a tensor. Without a `dtype`, floats become double, and whole numbers 64-bit."""
        if isinstance(value, Tensor):
            return value
        array = np.asarray(value)
        array = array.astype(dtype or usual_dtype(array))
        self.make_room(array.nbytes)
        self._bytes += array.nbytes
        tensor = self._fresh()
        self.constants.append(numpy_helper.from_array(array, tensor.name))
        return tensor

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> Tensor:
        """Add a node, and return its output."""
        names = [self.constant(each).name for each in inputs]
        result = self._fresh()
        self.nodes.append(helper.make_node(operator, names, [result.name], **attributes))
        return result

    def side_by_side(self, tensors: Sequence[Tensor]) -> Tensor:
        """Join matrices that have the same rows."""
        return self.node("Concat", *tensors, axis=1)

    def loop(self, most: int | Tensor, body: Callable[..., Sequence[Tensor]], *state: Tensor) -> list[Tensor]:
        """Repeat ``go_on, *state = body(step, *state)`` up to `most` times. The state is matrices of doubles."""

        def declared(tensors: Sequence[Tensor], scalars: Sequence[Any]) -> list[Any]:
            kinds: list[Any] = [(dtype, []) for dtype in scalars] + [(np.float64, [None, None])] * len(state)
            return [
                helper.make_tensor_value_info(tensor.name, element_type(dtype), shape)
                for tensor, (dtype, shape) in zip(tensors, kinds, strict=True)
            ]

        outer, self.nodes = self.nodes, []
        step, going, *before = (self._fresh() for _ in range(2 + len(state)))
        after = body(step, *before)
        arguments = declared([step, going, *before], [np.int64, bool])
        inner = helper.make_graph(self.nodes, "step", arguments, declared(after, [bool]))
        self.nodes = outer
        inputs = [self.constant(each).name for each in (most, True, *state)]
        results = [self._fresh() for _ in state]
        self.nodes.append(helper.make_node("Loop", inputs, [each.name for each in results], body=inner))
        return results

    def serialised(self, metadata: dict[str, Any]) -> bytes:
        """Return the contents of the file, with each item of `metadata` as JSON."""
        graph = helper.make_graph(self.nodes, "kernsift", self.inputs, self.outputs, self.constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="kernsift")
        helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
        onnx.checker.check_model(model)
        return model.SerializeToString()

    def _fresh(self) -> Tensor:
        return Tensor(self, f"/kernsift/{next(self._numbers)}")
