"""OpenVINO: a compiled model and one request that shares the problem's arrays."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from bench.contender import Form, Library, python_form
from bench.layers import Layer
from bench.problem import Problem
from bench.reference import Array

# The model converter, which is not needed, would report the import over the network.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

_TYPES = {"float32": ov.Type.f32, "bfloat16": ov.Type.bf16, "uint8": ov.Type.u8}


def _poolings(x: Any, layer: Layer) -> Iterator[tuple[str, Any]]:
    """Each way to pool the channels-first `x`."""
    if layer.is_global and layer.dtype != "uint8":  # Its 8-bit mean is wrong.
        reduce = ops.reduce_max if layer.reduction == "max" else ops.reduce_mean
        yield "Reduce", reduce(x, np.arange(2, 2 + layer.rank), True)
    if not layer.has_kernel:
        if layer.reduction == "avg":
            yield "AdaptiveAvgPool", ops.adaptive_avg_pool(x, np.array(layer.each("output")))
        return
    window = {
        "strides": layer.each("stride"),
        "pads_begin": layer.each("before"),
        "pads_end": layer.each("before"),
        "kernel_shape": layer.each("kernel"),
        "rounding_type": "ceil" if layer.ceil_mode else "floor",
    }
    if layer.reduction == "max":
        pool = ops.max_pool(x, dilations=layer.each("dilation"), **window)
        yield "MaxPool", pool.output(0)
    else:
        yield "AvgPool", ops.avg_pool(x, exclude_pad=not layer.count_include_pad, **window)


def _shared(array: Array) -> Any:
    return ov.Tensor(array.view(f"u{array.itemsize}"), array.shape, _TYPES[array.dtype.name])


class Peer(Library):
    version = ov.__version__.split("-")[0]
    thread_pool = "TBB"

    def __init__(self) -> None:
        self._core = ov.Core()
        # It still claims bfloat16 when capped, and then finds no kernel.
        capabilities = self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self._has_bfloat16 = "BF16" in capabilities and "ONEDNN_MAX_CPU_ISA" not in os.environ

    def forms(self, problem: Problem, threads: int) -> Iterator[Form]:
        layer = problem.layer
        # It has no backward pass, and only a scalar reference kernel for indices and dilation.
        if layer.direction != "forward" or layer.is_dilated:
            return
        if layer.dtype == "bfloat16" and not self._has_bfloat16:
            return
        source, target = map(problem.in_memory_order, (problem.full, problem.pooled))
        config = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": "bf16" if layer.dtype == "bfloat16" else "f32",
            "ENABLE_CPU_PINNING": False,  # No contender's threads are pinned.
        }
        x = parameter = ops.parameter(list(source.shape), _TYPES[layer.dtype])
        if problem.channels_last:  # As its preprocessing API does for such data.
            x = ops.transpose(x, np.array([0, layer.rank + 1, *range(1, layer.rank + 1)]))
        to_last = np.array([0, *range(2, layer.rank + 2), 1])
        for label, pooled in _poolings(x, layer):
            y = ops.transpose(pooled, to_last) if problem.channels_last else pooled
            model = ov.Model([ops.result(y)], [parameter])
            request = self._core.compile_model(model, "CPU", config).create_infer_request()
            request.set_input_tensor(_shared(source))
            request.set_output_tensor(_shared(target))
            # The base class's method skips the Python wrapper, and `True` the copy of the outputs.
            call = partial(ov._pyopenvino.InferRequest.infer, request, {}, True, False)
            yield python_form(label, call, problem)
