"""An ONNX graph under construction, described one row at a time.

Shapes here leave out the batch axis, which every tensor of the file has in front. Between the ports
everything is float32, booleans and integers too, since runtimes offer few operators for other types.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparring import __version__
from sparring.policies.export.files import PRODUCER, import_onnx

Shape = tuple[int, ...]

OPSET = 9  # That of ML-Agents' own files.
BATCH = "batch"
_IR_VERSION = 4  # The one released with that opset.


@dataclass(frozen=True)
class Tensor:
    """A tensor is a value that depends on the inputs. Reshaping is put off until an operator needs it."""

    name: str
    shape: Shape
    layout: Shape
    """The shape that the named value has in the file."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def reshape(self, shape: Sequence[int]) -> "Tensor":
        return replace(self, shape=tuple(shape))


Value = Tensor | np.ndarray
"""An array is a constant, the same for every row."""


class Graph:
    """A graph collects ports, constants and nodes."""

    def __init__(self) -> None:
        self._onnx = import_onnx()
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._first_input: Tensor | None = None
        self.inputs: list[dict[str, Any]] = []
        self.outputs: list[dict[str, Any]] = []

    def input(self, name: str, shape: Shape, dtype: str) -> Tensor:
        self.inputs.append({"name": name, "shape": [BATCH, *shape], "type": dtype})
        tensor = Tensor(name, shape, shape)
        if dtype != "float32":
            tensor = self.cast(tensor, "float32")
        self._first_input = self._first_input or tensor
        return tensor

    def optional_input(self, name: str, default: np.ndarray) -> None:
        """Add an input that may be left out. Its default is one row, so its users must broadcast it."""
        self.input(name, default.shape, "float32")
        self._constants.append(self._onnx.numpy_helper.from_array(np.float32(default[None]), name))

    def output(self, name: str, value: Value, dtype: str) -> None:
        tensor = self.rows(value)
        if dtype != "float32":
            tensor = self.cast(tensor, dtype)
        self.outputs.append({"name": name, "shape": [BATCH, *value.shape], "type": dtype})
        self._add("Identity", [self._name(tensor)], name)

    def constant_output(self, name: str, value: np.ndarray) -> None:
        """Add an output without a batch axis."""
        self.outputs.append({"name": name, "shape": list(value.shape), "type": "float32"})
        self._add("Identity", [self._name(value)], name)

    def apply(self, operator: str, operands: Sequence[Value], shape: Shape, /, **attributes: Any) -> Tensor:
        """Add a node whose result has this shape. Axes among the attributes count the batch axis."""
        return Tensor(self._add(operator, list(map(self._name, operands)), **attributes), shape, shape)

    def cast(self, tensor: Tensor, dtype: str) -> Tensor:
        name = self._add("Cast", [tensor.name], to=self._type(dtype))
        return replace(tensor, name=name)

    def take(self, tensor: Tensor, indices: np.ndarray) -> Tensor:
        """Pick the elements at these indices of the flattened row, by the cheapest operator that will do."""
        flat, size = tensor.reshape([tensor.size]), indices.size
        start = int(indices.flat[0])
        if not np.array_equal(indices.ravel(), start + np.arange(size)):
            name = self._add("Gather", [self._name(flat), self._constant(indices.ravel(), "int64")], axis=1)
            flat = Tensor(name, (size,), (size,))
        elif size < tensor.size:
            flat = self.apply("Slice", [flat], (size,), axes=[1], starts=[start], ends=[start + size])
        return flat.reshape(indices.shape)

    def look_up(self, table: np.ndarray, indices: Tensor) -> Tensor:
        """Pick rows of a constant, at indices that depend on the inputs. As in JAX, they are clipped."""
        within = self.apply("Clip", [indices], indices.shape, min=0.0, max=len(table) - 1.0)
        shape = (*indices.shape, *table.shape[1:])
        return self.apply("Gather", [table, self.cast(within, "int32")], shape, axis=0)

    def rows(self, value: Value) -> Tensor:
        """Give a value the batch axis. A constant gets it by the addition of a column of zeros."""
        if isinstance(value, Tensor):
            return value
        assert self._first_input is not None
        column = self.take(self._first_input, np.zeros(1, int))
        zeros = self.cast(self.apply("Less", [column, column], (1,)), "float32")
        return self.apply("Add", [zeros, value.ravel()], (value.size,)).reshape(value.shape)

    def model(self, title: str, description: str) -> Any:
        """Return the model, after ONNX's own check of every type and shape."""
        helper = self._onnx.helper
        inputs, outputs = (
            [helper.make_tensor_value_info(p["name"], self._type(p["type"]), p["shape"]) for p in ports]
            for ports in (self.inputs, self.outputs)
        )
        nodes, used = self._live()
        constants = [constant for constant in self._constants if constant.name in used]
        model = helper.make_model(
            helper.make_graph(nodes, title, inputs, outputs, constants),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=_IR_VERSION,
            producer_name=PRODUCER,
            producer_version=__version__,
            doc_string=description,
        )
        self._onnx.checker.check_model(model, full_check=True)
        return model

    def _live(self) -> tuple[list[Any], set[str]]:
        """Return the nodes that some output depends on, and the names that they read."""
        nodes, used = [], {port["name"] for port in self.outputs}
        for node in reversed(self._nodes):
            if node.output[0] in used:
                nodes.append(node)
                used.update(node.input)
        return nodes[::-1], used

    def _name(self, value: Value) -> str:
        if not isinstance(value, Tensor):
            return self._constant(value, "float32")
        if value.shape == value.layout:
            return value.name
        return self._add("Reshape", [value.name, self._constant([-1, *value.shape], "int64")])

    def _constant(self, values: Any, dtype: str) -> str:
        name = f"/constant_{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def _add(self, operator: str, operands: list[str], result: str = "", **attributes: Any) -> str:
        label = f"/{operator}_{len(self._nodes)}"
        node = self._onnx.helper.make_node(operator, operands, [result or label], label, **attributes)
        self._nodes.append(node)
        return result or label

    def _type(self, dtype: str) -> int:
        return self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
