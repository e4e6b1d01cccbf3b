"""Runs graphs of pooling nodes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.backend import base

from .. import Spec, _core, max_unpool, pool
from ._nodes import POOLS, UNPOOL, attributes_of, is_standard, layer_of, opset_of, text_of

# Exporters put these around a pooling, for instance to give a 1-D one a second axis.
_PLUMBING = ("Constant", "Identity", "Squeeze", "Unsqueeze")
_OPERATORS = (*POOLS, UNPOOL, *_PLUMBING)

# The standard's tests and reference changed with this release, at every opset.
_COUNTS_IN_OUTPUT_SHAPE = tuple(map(int, onnx.__version__.split(".")[:2])) >= (1, 24)


def _unpool(
    attributes: dict[str, Any],
    values: NDArray[Any],
    indices: NDArray[Any],
    output_shape: NDArray[Any] | None = None,
) -> NDArray[Any]:
    if indices.shape != values.shape:
        raise ValueError(f"I has shape {indices.shape}; give it that of X, {values.shape}")
    if output_shape is None:
        return _scatter(values, indices, _core.onnx_unpooled_shape(attributes, values.shape))
    wanted = tuple(output_shape.ravel().tolist())
    if len(wanted) != values.ndim or min(wanted) < 0:
        raise ValueError(f"output_shape is {wanted}; give a length for each of {values.ndim} axes")
    if _COUNTS_IN_OUTPUT_SHAPE:
        _core.onnx_unpooled_shape(attributes | {"pads": None}, values.shape)  # For its checks.
        return _scatter(values, indices, wanted)
    usual = _core.onnx_unpooled_shape(attributes, values.shape)
    if any(length < least for length, least in zip(wanted, usual, strict=True)):
        raise ValueError(f"output_shape is {wanted}; give at least the default shape, {usual}")
    result = np.zeros(wanted, values.dtype)
    result[tuple(map(slice, usual))] = _scatter(values, indices, usual)
    return result


def _scatter(values: NDArray[Any], indices: NDArray[Any], shape: Sequence[int]) -> NDArray[Any]:
    """The indices count through the whole tensor, so all of it is one plane."""
    result = np.empty(shape, values.dtype.newbyteorder("="))
    if result.size > 0 or values.size > 0:
        max_unpool(values.ravel(), indices.ravel(), (result.size,), out=result.reshape(-1))
    return result


def _constant(node: Any) -> NDArray[Any]:
    (attribute,) = node.attribute
    value = onnx.helper.get_attribute_value(attribute)
    if attribute.name == "value":
        return np.asarray(onnx.numpy_helper.to_array(value))
    if not attribute.name.startswith(("value_int", "value_float")):
        raise ValueError(f"it has {text_of(attribute.name)!r}; give a dense tensor or numbers")
    return np.array(value, np.int64 if attribute.name.startswith("value_int") else np.float32)


def _reshape(node: Any, x: NDArray[Any], axes: NDArray[Any] | None = None) -> NDArray[Any]:
    listed = attributes_of(node).get("axes") if axes is None else axes.tolist()
    if node.op_type == "Squeeze":
        return np.squeeze(x, None if listed is None else tuple(listed))
    return np.expand_dims(x, tuple(listed or ()))


def _function_of(node: Any, opset: int) -> tuple[Callable[..., Any], int, int]:
    """With the fewest and the most inputs that it takes."""
    if node.op_type in POOLS:
        layer = layer_of(node, opset)
        spec = Spec.from_dialect("onnx", layer.name, opset, **layer.attributes)
        return partial(pool, spec=spec), 1, 1
    if node.op_type == UNPOOL:
        if opset < 9:
            raise ValueError(f"opset {opset} lacks it; use opset 9 or later")
        return partial(_unpool, attributes_of(node)), 2, 3
    if node.op_type == "Constant":
        return _constant(node).copy, 0, 0
    return (np.copy, 1, 1) if node.op_type == "Identity" else (partial(_reshape, node), 1, 2)


def _label(node: Any) -> str:
    name = node.name or next(iter(node.output), "")
    return f"the {text_of(node.op_type)!r} node {text_of(name)!r}"


@contextmanager
def _blaming(node: Any) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{_label(node)}: {error}") from None


class _Call(NamedTuple):
    node: Any
    function: Callable[..., Any]


class _Prepared(base.BackendRep):  # type: ignore[misc]
    def __init__(self, graph: Any, opset: int | None) -> None:
        self._constants = {t.name: onnx.numpy_helper.to_array(t) for t in graph.initializer}
        self._inputs = [each.name for each in graph.input]
        self._outputs = [each.name for each in graph.output]
        self._result = base.namedtupledict("Outputs", self._outputs)
        self._calls: list[_Call] = []
        known = {*self._constants, *self._inputs}
        for node in graph.node:
            if not _is_supported(node):
                raise NotImplementedError(
                    f"{_label(node)} is not one that ndpool runs: {', '.join(_OPERATORS)}"
                )
            with _blaming(node):
                self._calls.append(_Call(node, _checked_function(node, opset, known)))
            known.update(node.output if node.op_type == "MaxPool" else node.output[:1])
        if missing := [name for name in self._outputs if name not in known]:
            raise ValueError(f"no node gives the output {missing[0]!r}; correct the graph")

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes arrays in the order of the graph's inputs, a dict of them, or a single one."""
        values = self._constants | self._named(inputs)
        for node, function in self._calls:
            with _blaming(node):
                result = function(*(values[name] for name in node.input if name))
            results = result if isinstance(result, tuple) else (result,)
            values.update(zip(node.output, results, strict=False))
        outputs: tuple[Any, ...] = self._result(*(values[name] for name in self._outputs))
        return outputs

    def _named(self, inputs: Any) -> dict[str, NDArray[Any]]:
        required = [name for name in self._inputs if name not in self._constants]
        if not isinstance(inputs, Mapping):
            arrays = inputs if isinstance(inputs, list | tuple) else [inputs]
            names = self._inputs if len(arrays) == len(self._inputs) else required
            if len(arrays) != len(names):
                raise ValueError(
                    f"inputs has {len(arrays)} arrays; give one for each of {required}"
                )
            inputs = dict(zip(names, arrays, strict=True))
        if not set(required) <= set(inputs) <= set(self._inputs):
            raise ValueError(f"inputs has the names {list(inputs)}; give {required}")
        return {name: np.asarray(array) for name, array in inputs.items()}


def _is_supported(node: Any) -> bool:
    return is_standard(node) and node.op_type in _OPERATORS


def _checked_function(node: Any, opset: int | None, known: set[str]) -> Callable[..., Any]:
    if opset is None:
        raise ValueError("the model imports no opset of the default domain; add one")
    function, fewest, most = _function_of(node, opset)
    if not fewest <= len(node.input) <= most or not all(node.input[:fewest]):
        counts = f"{fewest} or {most}" if fewest < most else most
        raise ValueError(f"its inputs are {list(node.input)}; give {counts}")
    if missing := [name for name in node.input if name and name not in known]:
        raise ValueError(f"no earlier node gives its input {missing[0]!r}; sort the graph")
    return function


class Backend(base.Backend):  # type: ignore[misc]
    """Runs MaxPool, AveragePool, LpPool, the three global pools and MaxUnpool, at every opset.

    Constant, Identity, Squeeze and Unsqueeze may stand between them. Any other operator raises
    NotImplementedError, and a faulty node ValueError.
    """

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: Any, device: str = "CPU", **kwargs: Any) -> bool:
        return cls.supports_device(device) and all(map(_is_supported, model.graph.node))

    @classmethod
    def prepare(cls, model: Any, device: str = "CPU", **kwargs: Any) -> Any:
        """Checks every node. The result's `run(inputs)` may be called from many threads."""
        if not isinstance(model, onnx.ModelProto):
            raise TypeError(f"model is a {type(model).__name__}; use what onnx.load returns")
        if not cls.supports_device(device):
            raise ValueError(f"device is {device!r}; use 'CPU'")
        return _Prepared(model.graph, opset_of(model))

    @classmethod
    def run_node(
        cls, node: Any, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> Any:
        """The opset is `opset_version`, or else the latest."""
        make = onnx.helper
        ends = [
            [make.make_empty_tensor_value_info(name) for name in names if name]
            for names in (node.input, node.output)
        ]
        opset = make.make_opsetid("", kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        model = make.make_model(make.make_graph([node], "node", *ends), opset_imports=[opset])
        return cls.run_model(model, inputs, device)
