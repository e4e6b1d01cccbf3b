"""PyTorch's native functions, called directly, with and without a preallocated output."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

from bench.contender import Form, Library, Outputs, python_form
from bench.problem import DTYPES, Problem
from bench.reference import Array

Calls = Iterator[tuple[str, Callable[[], Any]]]

# These skip the Python wrappers of torch.nn.functional, and take `out`.
_nn: Any = torch._C._nn


def _tensor(array: Array) -> torch.Tensor:
    if array.dtype == DTYPES["bfloat16"]:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _array(tensor: torch.Tensor) -> Array:
    if tensor.dtype == torch.bfloat16:
        return np.asarray(tensor.view(torch.int16).numpy().view(DTYPES["bfloat16"]))
    return (tensor.int_repr() if tensor.is_quantized else tensor).numpy()


class _Operands:
    """The problem with at least two pooled axes: PyTorch has no channels-last form of one."""

    def __init__(self, problem: Problem) -> None:
        layer = self.layer = problem.layer
        self.problem = problem
        self.rank = max(layer.rank, 2)
        self.full, self.pooled = self.lifted(problem.full), self.lifted(problem.pooled)
        self.window = [self.each("kernel", 1), self.each("stride", 1), self.each("before", 0)]
        self.max_window = (*self.window, self.each("dilation", 1), layer.ceil_mode)
        self.average_window = (*self.window, layer.ceil_mode, layer.count_include_pad, None)

    def lifted(self, array: Array) -> torch.Tensor:
        stored = _tensor(self.problem.in_memory_order(array))
        if self.layer.rank == 1:
            stored = stored.unsqueeze(1 if self.problem.channels_last else 2)
        return stored.movedim(-1, 1) if self.problem.channels_last else stored

    def each(self, field: str, extra: int) -> list[int]:
        return [extra] * (self.rank - self.layer.rank) + self.layer.each(field)

    def call(self, owner: Any, name: str, *args: Any, **kwargs: Any) -> tuple[str, Any]:
        name = name.format(self.rank)
        label = name + (", preallocated" if kwargs else "")
        function = getattr(owner, name)
        if "grad_input" in kwargs:
            function = function.grad_input
        return label, partial(function, *args, **kwargs)


def _max_calls(o: _Operands) -> Calls:
    layer, problem = o.layer, o.problem
    indices = problem.indices
    if indices is None:
        indices = problem.empty(layer.pooled_shape, np.int64)
    out = (o.pooled, o.lifted(indices))
    yield o.call(_nn, "max_pool{}d_with_indices", o.full, *o.max_window, out=out)
    if layer.rank == 1 and layer.direction == "forward" and not problem.channels_last:
        window = [layer.each(field) for field in ("kernel", "stride", "before", "dilation")]
        yield o.call(torch, "max_pool1d", _tensor(problem.full), *window, layer.ceil_mode)


def _quantized_calls(o: _Operands) -> Calls:
    """PyTorch's vectorised 8-bit kernels take only quantized tensors, and are channels-last."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are deprecated.
        x = torch._make_per_tensor_quantized_tensor(o.full, 1.0, 0)
    if o.layer.reduction == "max":
        yield o.call(torch, "quantized_max_pool{}d", x, *o.max_window)
    elif o.layer.adaptive:
        yield o.call(_nn, "adaptive_avg_pool{}d", x, o.each("output", 1))
    else:
        yield o.call(_nn, "avg_pool{}d", x, *o.average_window)


def _forward_calls(o: _Operands) -> Calls:
    layer = o.layer
    if layer.dtype == "uint8" and o.problem.channels_last:
        yield from _quantized_calls(o)
        return
    if layer.dtype == "uint8" and layer.reduction == "avg":
        return
    if layer.is_global:
        name = "amax" if layer.reduction == "max" else "mean"
        yield o.call(torch, name, o.full, tuple(range(2, 2 + o.rank)), True, out=o.pooled)
    if layer.reduction == "max":
        yield from _max_calls(o)
    elif layer.adaptive:
        yield o.call(_nn, "adaptive_avg_pool{}d", o.full, o.each("output", 1), out=o.pooled)
    elif o.rank == 3 and o.problem.channels_last:
        # This kernel is channels-first only, and with `out=` it ignores the output's strides.
        label, call = o.call(_nn, "avg_pool{}d", o.full, *o.average_window)
        yield label, lambda: o.pooled.copy_(call())
    elif not layer.is_dilated:
        yield o.call(_nn, "avg_pool{}d", o.full, *o.average_window, out=o.pooled)


def _backward_calls(o: _Operands) -> Calls:
    x, aten = o.lifted(o.problem.forward_input), torch.ops.aten
    if o.problem.indices is not None:
        arguments = (o.pooled, x, *o.max_window, o.lifted(o.problem.indices))
        yield o.call(aten, "max_pool{}d_with_indices_backward", *arguments, grad_input=o.full)
        return
    yield o.call(aten, "avg_pool{}d_backward", o.pooled, x, *o.average_window, grad_input=o.full)
    if o.layer.is_global:
        cells = o.full[0, 0].numel()
        yield "div and copy", lambda: o.full.copy_(o.pooled / cells)


class Peer(Library):
    version = f"{torch.__version__} ({torch.backends.cpu.get_cpu_capability()})"

    def forms(self, problem: Problem, threads: int) -> Iterator[Form]:
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)
        torch.set_grad_enabled(False)

        def outputs(call: Callable[[], Any]) -> Outputs:
            result = call()
            values = result[0] if isinstance(result, tuple) else result
            array = _array(values)
            if array.ndim > problem.result.ndim:
                array = array[:, :, 0]
            return array, problem.indices

        calls = _backward_calls if problem.layer.direction == "backward" else _forward_calls
        for label, call in calls(_Operands(problem)):
            yield python_form(label, call, partial(outputs, call))
