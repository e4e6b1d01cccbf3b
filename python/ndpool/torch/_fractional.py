"""Fractional max pooling, for `functional` and for `enable`.

`torch.compile` traces `pool`. The gradient is a plain scatter, and stays PyTorch's.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _core
from . import _context, _library
from ._stats import Declined, count_run


def _empty_results(
    x: Tensor, kernel: Sequence[int], sizes: Sequence[int], samples: Tensor, has_indices: bool
) -> tuple[Tensor, Tensor]:
    shape = (*x.shape[: -len(kernel)], *sizes)
    return x.new_empty(shape), x.new_empty(shape if has_indices else 0, dtype=torch.int64)


def _run(
    x: Tensor, kernel: Sequence[int], sizes: Sequence[int], samples: Tensor, has_indices: bool
) -> tuple[Tensor, Tensor]:
    results = _empty_results(x, kernel, sizes, samples, has_indices)
    is_batched = x.ndim == len(kernel) + 2
    x, values, indices = (each if is_batched else each[None] for each in (x.detach(), *results))
    # On two axes, PyTorch has the sample of the width first.
    samples = samples.detach().flip(-1) if len(kernel) == 2 else samples.detach()
    _core.fractional_max_pool(
        x, kernel, samples, values, indices if has_indices else None, torch.get_num_threads()
    )
    count_run(f"fractional_max_pool{len(kernel)}d")
    return results


POOL = _library.define(
    "fractional_max_pool",
    "(Tensor x, int[] kernel, SymInt[] sizes, Tensor samples, bool has_indices)"
    " -> (Tensor, Tensor)",
    _run,
    _empty_results,
)


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.windows = inputs[1:3]
    ctx.save_for_backward(inputs[0], output[1])


def _gradients(ctx: Any, grad: Tensor, _: Any) -> tuple[Tensor | None, ...]:
    x, indices = ctx.saved_tensors
    backward = getattr(torch.ops.aten, f"fractional_max_pool{len(ctx.windows[0])}d_backward")
    return backward(grad, x, *ctx.windows, indices), None, None, None, None


_library.define_gradient(POOL, _save, _gradients)


def _check_windows(rank: int, x: Tensor, kernel: Sequence[Any], sizes: Sequence[Any]) -> None:
    if x.dtype not in (torch.float32, torch.float64, torch.float16, torch.bfloat16):
        raise Declined("the input has another type")
    if x.ndim - rank not in (1, 2) or x.numel() == 0 or not len(kernel) == len(sizes) == rank:
        raise Declined("the input is empty, or a shape is unusual")
    for length, taps, size in zip(x.shape[-rank:], kernel, sizes):  # noqa: B905
        if not isinstance(taps, int) or not isinstance(size, (int, torch.SymInt)):
            raise Declined("an argument has an unusual type")
        # On three axes, PyTorch wants a cell to spare.
        if taps < 1 or size < 1 or taps + size - 1 > length - int(rank == 3):
            raise Declined("PyTorch refuses it")


def _samples_shape(rank: int, x: Tensor) -> tuple[int, int, int]:
    return x.shape[0] if x.ndim == rank + 2 else 1, x.shape[-rank - 1], rank


def _checked(operator: Any, rank: int, x: Tensor, windows: Any, samples: Tensor, *rest: Any) -> Any:
    if samples.dtype != x.dtype or samples.shape != _samples_shape(rank, x) or not samples.is_cpu:
        raise Declined("the samples have another type, shape or device")
    try:
        return operator(x, *windows, samples, *rest)
    except ValueError:
        raise Declined("a sample or a size is out of range") from None


def aten_kernel(rank: int, x: Tensor, kernel: Any, sizes: Any, samples: Tensor) -> Any:
    _check_windows(rank, x, kernel, sizes)
    return _checked(_run, rank, x, (kernel, sizes), samples, True)


def _per_axis(rank: int, given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, (list, tuple)) else (given,) * rank


def pool(
    rank: int,
    x: Tensor,
    kernel_size: Any,
    output_size: Any,
    output_ratio: Any,
    return_indices: bool,
    samples: Tensor | None,
) -> Any:
    """It draws its samples as PyTorch does, so the same seed gives the same result."""
    # Autocast widens the input on some ranks and releases.
    if not x.is_cpu or (torch.is_autocast_enabled("cpu") and x.dtype.itemsize == 2):
        raise Declined("the input is on a GPU, or autocast is at work")
    if output_size is None and output_ratio is not None:
        ratios = _per_axis(rank, output_ratio)
        if len(ratios) == rank < x.ndim:
            output_size = [torch.sym_int(x.shape[i - rank] * ratios[i]) for i in range(rank)]
    windows = _per_axis(rank, kernel_size), _per_axis(rank, output_size)
    _check_windows(rank, x, *windows)
    if samples is None:
        samples = torch.rand(_samples_shape(rank, x), dtype=x.dtype, device=x.device)
    has_indices = bool(return_indices) or _context.needs_gradient(x)
    results = _checked(POOL, rank, x, windows, samples, has_indices)
    return results if return_indices else results[0]
