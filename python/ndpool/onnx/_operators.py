"""The operators that the backend runs. To add one, write its `prepare` and list it in OPERATORS."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray

from .. import Spec, _core, max_unpool, pool
from ._nodes import MICROSOFT, POOLS, QLINEAR_POOLS, UNPOOL, attributes_of, layer_of, text_of
from ._rois import prepare_max_roi_pool, prepare_roi_align

Function = Callable[..., Any]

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


def _one_value(name: str, array: NDArray[Any]) -> Any:
    if array.size != 1:
        raise ValueError(f"{name} has shape {array.shape}; give one value for the whole tensor")
    return array.item()


def _qlinear_pool(node: Any, x: NDArray[Any], *quantization: NDArray[Any] | None) -> Any:
    """The scales and zero points are inputs, so each run makes its own spec."""
    names = "x_scale", "x_zero_point", "y_scale", "y_zero_point"
    given = {}
    for name, array in zip(names, quantization, strict=False):
        if array is None:
            continue
        if name.endswith("zero_point") and array.dtype != x.dtype:
            raise TypeError(f"{name} has type {array.dtype}; give it that of X, {x.dtype}")
        given[name] = _one_value(name, array)
    if node.op_type == "QLinearGlobalAveragePool":
        given["rank"] = x.ndim
    return pool(x, Spec.from_dialect("onnx", node.op_type, **attributes_of(node) | given))


def _prepare_pool(node: Any, opset: int) -> Function:
    layer = layer_of(node, opset)
    return partial(pool, spec=Spec.from_dialect("onnx", layer.name, opset, **layer.attributes))


def _prepare_qlinear_pool(node: Any, opset: int) -> Function:
    Spec.from_dialect("onnx", node.op_type, **attributes_of(node) | {"x_scale": 1, "y_scale": 1})
    return partial(_qlinear_pool, node)


def _prepare_unpool(node: Any, opset: int) -> Function:
    if opset < 9:
        raise ValueError(f"opset {opset} lacks it; use opset 9 or later")
    return partial(_unpool, attributes_of(node))


class Operator(NamedTuple):
    # Checks a node, and returns its function. It is given the opset of the default domain, which a
    # node of another domain must ignore. The function takes the node's inputs in order, with None
    # for one that is left out, and gives an array or a tuple of them.
    prepare: Callable[[Any, int], Function]
    fewest_inputs: int = 1
    most_inputs: int = 1
    most_outputs: int = 1
    # The positions among the fewest inputs that may have an empty name.
    optional_inputs: tuple[int, ...] = ()


_RESHAPE = Operator(lambda node, opset: partial(_reshape, node), most_inputs=2)

# By domain and name, as `operator_of` gives them.
OPERATORS = {
    **{("", name): Operator(_prepare_pool) for name in POOLS},
    ("", "MaxPool"): Operator(_prepare_pool, most_outputs=2),
    ("", UNPOOL): Operator(_prepare_unpool, 2, 3),
    ("", "MaxRoiPool"): Operator(prepare_max_roi_pool, 2, 2),
    ("", "RoiAlign"): Operator(prepare_roi_align, 3, 3),
    **{
        (MICROSOFT, name): Operator(_prepare_qlinear_pool, 4, 5, optional_inputs=(2,))
        for name in QLINEAR_POOLS
    },
    # Exporters put these around a pooling, for instance to give a 1-D one a second axis.
    ("", "Constant"): Operator(lambda node, opset: _constant(node).copy, 0, 0),
    ("", "Identity"): Operator(lambda node, opset: np.copy),
    ("", "Squeeze"): _RESHAPE,
    ("", "Unsqueeze"): _RESHAPE,
}
