"""ONNX Runtime: a prebuilt session for each graph, with its input and outputs bound."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import onnxruntime as ort
from onnx import NodeProto, helper, numpy_helper

from bench.contender import Form, Library, Outputs, python_form
from bench.layers import Layer
from bench.problem import Problem

_OPSET = 17  # AveragePool takes a slower path from opset 19 on.
_MICROSOFT = "com.microsoft"
_LEVELS = {
    "optimised": ort.GraphOptimizationLevel.ORT_ENABLE_ALL,
    "as written": ort.GraphOptimizationLevel.ORT_DISABLE_ALL,
}
Graphs = Iterator[list[NodeProto]]  # Each takes "x" and gives "y", and "i" for indices.


def _window(layer: Layer) -> dict[str, Any]:
    window: dict[str, Any] = {
        "kernel_shape": layer.each("kernel"),
        "strides": layer.each("stride"),
        "pads": layer.each("before") * 2,
        "ceil_mode": int(layer.ceil_mode),
    }
    if layer.reduction == "avg":
        window["count_include_pad"] = int(layer.count_include_pad)
    elif layer.is_dilated:
        window["dilations"] = layer.each("dilation")
    return window


def _uint8_graphs(layer: Layer, channels_last: bool) -> Graphs:
    node = partial(helper.make_node, outputs=["y"], domain=_MICROSOFT)
    if layer.reduction == "max":
        if channels_last:
            yield [node("NhwcMaxPool", ["x"], **_window(layer))]
        else:
            yield [helper.make_node("MaxPool", ["x"], ["y"], **_window(layer))]
        return
    constants = [
        helper.make_node("Constant", [], [name], value=numpy_helper.from_array(np.array(value)))
        for name, value in (("scale", np.float32(1)), ("zero", np.uint8(0)))
    ]
    inputs = ["x", "scale", "zero", "scale", "zero"]
    kind = "QLinearGlobalAveragePool" if layer.is_global else "QLinearAveragePool"
    window = {} if layer.is_global else _window(layer)
    yield [*constants, node(kind, inputs, channels_last=int(channels_last), **window)]


def _float_graphs(layer: Layer, channels_last: bool) -> Graphs:
    is_max = layer.reduction == "max"
    if layer.is_global:
        axes = [axis + (1 if channels_last else 2) for axis in range(layer.rank)]
        yield [helper.make_node("ReduceMax" if is_max else "ReduceMean", ["x"], ["y"], axes=axes)]
    kind = "Global" * layer.is_global + ("MaxPool" if is_max else "AveragePool")
    window = {} if layer.is_global else _window(layer)
    outputs = ["y", "i"] if layer.direction == "indices" else ["y"]
    if not channels_last:
        yield [helper.make_node(kind, ["x"], outputs, **window)]
        return
    # Float pooling is channels-first only; the optimiser folds these into its own reorders.
    to_first = [0, layer.rank + 1, *range(1, layer.rank + 1)]
    to_last = [0, *range(2, layer.rank + 2), 1]
    yield [
        helper.make_node("Transpose", ["x"], ["x_first"], perm=to_first),
        helper.make_node(kind, ["x_first"], [f"{name}_first" for name in outputs], **window),
        *(helper.make_node("Transpose", [f"{n}_first"], [n], perm=to_last) for n in outputs),
    ]


def _outputs(call: partial[Any], problem: Problem) -> Outputs:
    call()
    if problem.indices is None:
        return problem.result, None
    # ONNX counts from the start of the whole array.
    cells = math.prod(problem.layer.each("input"))
    return problem.result, np.where(problem.indices < 0, -1, problem.indices % cells)


class Peer(Library):
    version = ort.__version__
    thread_pool = "a session's own"

    def forms(self, problem: Problem, threads: int) -> Iterator[Form]:
        layer = problem.layer
        if layer.direction == "backward" or layer.dtype == "bfloat16" or not layer.has_kernel:
            return
        channels_last = problem.channels_last
        arrays = {
            name: problem.in_memory_order(array)
            for name, array in (("x", problem.full), ("y", problem.pooled), ("i", problem.indices))
            if array is not None
        }
        types = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for name, a in arrays.items()
        ]
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_MICROSOFT, 1)]
        graphs = _uint8_graphs if layer.dtype == "uint8" else _float_graphs
        for nodes in graphs(layer, channels_last):
            graph = helper.make_graph(nodes, layer.name, types[:1], types[1:])
            model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
            kind = next(n.op_type for n in nodes if n.op_type not in ("Constant", "Transpose"))
            # The optimiser only changes 2-D float pooling, which it moves to a blocked layout.
            blockable = layer.rank == 2 and layer.dtype == "float32" and "Pool" in kind
            for level in list(_LEVELS)[: 2 if blockable else 1]:
                options = ort.SessionOptions()
                options.intra_op_num_threads = threads
                options.graph_optimization_level = _LEVELS[level]
                # Long enough to span the gap between calls; the default only delays the next peer.
                options.add_session_config_entry("session.intra_op.spin_duration_us", "3000")
                options.log_severity_level = 3
                session = ort.InferenceSession(
                    model.SerializeToString(), options, providers=["CPUExecutionProvider"]
                )
                binding = session.io_binding()
                for name, a in arrays.items():
                    bind = binding.bind_input if name == "x" else binding.bind_output
                    bind(name, "cpu", 0, a.dtype, a.shape, a.ctypes.data)
                call = partial(session.run_with_iobinding, binding)
                yield python_form(f"{kind}, {level}", call, partial(_outputs, call, problem))
