"""Turns the arguments of torch.nn.functional's pooling functions into calls of the operators.

`torch.compile` traces this file. Whatever is unusual raises `Declined`, and `attempt` then hands
the arguments to PyTorch as they came.
"""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from .. import _core
from .._torch_private import unpool_output_size
from . import _context, _routing
from ._gradient import Tracked, TrackedByTapNumbers
from ._graph_ops import GRAPH_OPS, NUMBERING_GRAPH_OPS
from ._operators import NUMBERING, OPERATORS
from ._stats import Declined, count_fallback

_Result = TypeVar("_Result")

# `isinstance` gets tuples in all that is compiled, as PyTorch 2.9 cannot trace a union of types.
_SEQUENCES = (list, tuple)
_UNUSUAL = "an argument has an unusual type or length"


def attempt(
    theirs: Callable[..., _Result],
    ours: Callable[..., _Result],
    rank: int,
    x: Tensor,
    *arguments: Any,
) -> _Result:
    try:
        _context.check_function_call(x)
        return ours(rank, x, *arguments)
    except Declined as reason:
        # Where kernels are replaced, they count the call when it arrives.
        if not _context.is_compiling() and not _is_enabled_for(x):
            count_fallback(theirs.__name__, reason)
    return theirs(x, *arguments)


def _is_enabled_for(x: object) -> bool:
    return isinstance(x, Tensor) and x.device.type in _context.enabled_devices


def _apply(name: str, x: Tensor, *attributes: Any) -> Any:
    if _context.is_compiling():
        if x.dtype not in OPERATORS[name].dtypes:
            raise Declined("the input has another type")
        return GRAPH_OPS[name](x, *attributes)
    if _context.needs_gradient(x):
        return Tracked.apply(OPERATORS[name], x, *attributes)
    return OPERATORS[name].forward(x, *attributes)


def _pool(pattern: str, rank: int, x: Tensor, *attributes: Any) -> Any:
    if rank > 1:
        return _apply(pattern.format(rank), x, *attributes)
    result = _apply(pattern.format(2), _as_row(x), *attributes)
    if isinstance(result, Tensor):
        return result.squeeze(-2)
    return result[0].squeeze(-2), result[1].squeeze(-2)


def _as_row(x: Tensor) -> Tensor:
    if x.ndim not in (2, 3):
        raise Declined("PyTorch refuses it")
    return x.unsqueeze(-2)


def _integer(value: Any) -> Any:
    if type(value) is int or isinstance(value, torch.SymInt):
        return value
    if isinstance(value, np.integer):
        return int(value)
    raise Declined(_UNUSUAL)


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise Declined(_UNUSUAL)
    return value


def _integers(value: Any, count: int) -> list[Any]:
    if isinstance(value, _SEQUENCES):
        return [_integer(each) for each in value]
    return [_integer(value)] * count


def _per_axis(rank: int, value: Any, of_row: int = 1) -> list[Any]:
    """`of_row` is the value for the axis that 1-D pooling gains."""
    values = [value] * rank if type(value) is int else _integers(value, rank)
    if rank > 1:
        return values
    if len(values) != 1:
        raise Declined(_UNUSUAL)
    return [of_row, *values]


def _window(rank: int, kernel: Any, stride: Any, padding: Any) -> list[Any]:
    if stride is None or (isinstance(stride, _SEQUENCES) and not stride):
        stride = kernel
    return [_per_axis(rank, kernel), _per_axis(rank, stride), _per_axis(rank, padding, 0)]


def _output_size(rank: int, x: Tensor, size: Any) -> list[Any]:
    if rank > 1 and isinstance(size, _SEQUENCES):
        if len(size) != rank or x.ndim <= rank:
            raise Declined("PyTorch refuses it")
        size = [x.shape[i - rank] if size[i] is None else size[i] for i in range(rank)]
    elif rank > 1 and isinstance(size, np.integer):
        raise Declined("PyTorch refuses it")
    return _per_axis(rank, size)


def _autocast(x: Tensor) -> Tensor:
    """For the operators that autocast runs in float32 on the CPU."""
    is_half = x.dtype in (torch.float16, torch.bfloat16)
    return x.float() if is_half and x.is_cpu and torch.is_autocast_enabled("cpu") else x


def _tracked_max(rank: int, x: Tensor, kernel: Any, *window: Any) -> Any:
    """Saves tap numbers for the gradient where they apply, and otherwise indices."""
    name = f"max_pool{rank}d"
    if not _context.is_compiling():
        if _routing.is_worth_tap_numbers(x):
            with contextlib.suppress(Declined):
                return TrackedByTapNumbers.apply(NUMBERING[name], x, kernel, *window)[0]
    elif x.is_cpu and x.dtype in NUMBERING[name].dtypes:
        taps = _product(kernel * rank if len(kernel) == 1 else kernel)
        if taps <= _core.most_numbered_taps:
            return NUMBERING_GRAPH_OPS[name](x, kernel, *window)[0]
    return _apply(f"{name}_with_indices", x, kernel, *window)[0]


def _product(lengths: list[Any]) -> Any:
    cells = 1
    for length in lengths:
        cells *= length
    return cells


def max_pool(
    rank: int,
    x: Tensor,
    kernel: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: Any = False,
    return_indices: Any = False,
) -> Any:
    window = *_window(rank, kernel, stride, padding), _per_axis(rank, dilation), _flag(ceil_mode)
    if return_indices:
        return _pool("max_pool{}d_with_indices", rank, x, *window)
    if rank == 3:
        x = _autocast(x)
    if _context.needs_gradient(x):
        if rank == 1:
            return _tracked_max(2, _as_row(x), *window).squeeze(-2)
        return _tracked_max(rank, x, *window)
    if rank == 1:
        # In place, since PyTorch's result is no view here.
        return _apply("max_pool1d", _as_row(x), *window).squeeze_(-2)
    return _pool("max_pool{}d", rank, x, *window)


def avg_pool(
    rank: int,
    x: Tensor,
    kernel: Any,
    stride: Any,
    padding: Any,
    ceil_mode: Any,
    count_include_pad: Any,
    divisor: Any = None,
) -> Any:
    window = *_window(rank, kernel, stride, padding), _flag(ceil_mode), _flag(count_include_pad)
    divisor = None if divisor is None else _integer(divisor)
    return _pool("avg_pool{}d", rank, _autocast(x) if rank == 3 else x, *window, divisor)


def adaptive_max_pool(rank: int, x: Tensor, size: Any, return_indices: Any) -> Any:
    sizes = _output_size(rank, x, size)
    if rank == 3:
        x = _autocast(x)
    if not return_indices and not _context.needs_gradient(x):
        return _pool("adaptive_max_pool{}d", rank, x, sizes)
    result = _pool("adaptive_max_pool{}d_with_indices", rank, x, sizes)
    return result if return_indices else result[0]


def adaptive_avg_pool(rank: int, x: Tensor, size: Any) -> Any:
    sizes = _output_size(rank, x, size)
    is_global = all(each == 1 for each in sizes)
    if is_global and (_context.is_compiling() or _context.needs_gradient(x)):
        raise Declined("PyTorch takes a mean, whose gradient needs no memory")
    pattern = "global_avg_pool{}d" if is_global else "adaptive_avg_pool{}d"
    return _pool(pattern, rank, _autocast(x) if rank == 3 else x, sizes)


def max_unpool(
    rank: int, x: Tensor, indices: Tensor, kernel: Any, stride: Any, padding: Any, size: Any
) -> Any:
    _context.check_function_call(indices)
    given = kernel, kernel if stride is None else stride, padding
    window = [list(each) if isinstance(each, _SEQUENCES) else [each] * rank for each in given]
    if any(len(each) != rank for each in window) or not isinstance(size, (*_SEQUENCES, type(None))):
        raise Declined(_UNUSUAL)
    if x.ndim - rank not in (1, 2):
        raise Declined("PyTorch refuses it")
    _, strides, paddings = (_integers(each, rank) for each in window)
    sizes = _integers(unpool_output_size(x, window[0], window[1], window[2], size), rank)
    x = _autocast(x)
    if rank == 1:
        column = _apply("max_unpool2d", x.unsqueeze(-1), indices.unsqueeze(-1), [*sizes, 1])
        return column.squeeze(-1)
    if rank == 2:
        return _apply("max_unpool2d", x, indices, sizes)
    return _apply("max_unpool3d", x, indices, sizes, strides, paddings)


def lp_pool(rank: int, x: Tensor, p: Any, kernel: Any, stride: Any, ceil_mode: Any) -> Any:
    """PyTorch's formula around ndpool's average. `ndpool.lp_pool` is the true norm, and differs."""
    lengths = _integers(kernel, rank)
    if not isinstance(p, (int, float)) or p == 0 or len(lengths) != rank:
        raise Declined(_UNUSUAL)
    if rank == 1 and isinstance(kernel, _SEQUENCES):
        raise Declined(_UNUSUAL)
    if p == float("inf"):
        return max_pool(rank, x.abs(), kernel, stride, ceil_mode=ceil_mode)
    if p == -float("inf"):
        return -max_pool(rank, -x.abs(), kernel, stride, ceil_mode=ceil_mode)
    mean = avg_pool(rank, x.pow(p), kernel, stride, 0, ceil_mode, True)
    # The identity, but with a gradient of 0 at 0, where the root's is infinite.
    mean = mean.sign() * mean.abs().relu()
    return (mean * _product(lengths)).pow(1 / p)
