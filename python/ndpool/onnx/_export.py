"""The steps of a translation as a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from .._steps import Step, as_onnx, gives_indices


def model_of(steps: Sequence[Step], opset: int, x: NDArray[Any]) -> Any:
    """Its input "x" is like this array. The layer's indices, if any, are a second output."""
    make, element = onnx.helper, onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
    nodes: list[Any] = []
    constants, current, more_outputs = [], "x", []
    for step in steps:
        operator, given = as_onnx(step, opset)
        known = onnx.defs.get_schema(operator, opset).attributes
        inputs, current = [current], f"step{len(nodes)}"
        for name, value in given.items():
            if name not in known:
                if value == -np.inf and x.dtype.kind in "iu":
                    value = np.iinfo(x.dtype).min
                array = np.array(value, np.int64 if isinstance(value, list) else x.dtype)
                inputs.append(f"{current}_{name}")
                constants.append(onnx.numpy_helper.from_array(array, inputs[-1]))
        outputs = [current, "indices"] if gives_indices(step) else [current]
        attributes = {name: value for name, value in given.items() if name in known}
        nodes.append(make.make_node(operator, inputs, outputs, **attributes))
        more_outputs += [
            make.make_tensor_value_info(name, onnx.TensorProto.INT64, None) for name in outputs[1:]
        ]
    graph = make.make_graph(
        nodes,
        "pooling",
        [make.make_tensor_value_info("x", element, x.shape)],
        [make.make_tensor_value_info(current, element, None), *more_outputs],
        constants,
    )
    return make.make_model(graph, opset_imports=[make.make_opsetid("", opset)], ir_version=8)
