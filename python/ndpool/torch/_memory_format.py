"""The order in memory of a result's axes. PyTorch's own rule is not exposed to Python."""

from collections.abc import Sequence

import torch

_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


def _innermost_first(ndim: int) -> list[int]:
    return [1, *range(ndim - 1, 1, -1), 0]


def suggested(shape: Sequence[int], strides: Sequence[int]) -> torch.memory_format:
    """As `Tensor::suggest_memory_format`, where strides of axes of length 1 settle doubts."""
    if len(shape) not in _CHANNELS_LAST or strides[1] == 0:
        return torch.contiguous_format
    extent = 0
    for axis in _innermost_first(len(shape)):
        if strides[axis] < extent or (axis == 0 and extent == strides[1]):
            return torch.contiguous_format
        extent = strides[axis] * shape[axis]
    return _CHANNELS_LAST[len(shape)]


def evident(x: torch.Tensor) -> torch.memory_format:
    """Ignores strides of axes of length 1, which differ between a trace and its runs."""
    if x.ndim not in _CHANNELS_LAST or x.shape[1] == 1 or x.stride(1) == 0:
        return torch.contiguous_format
    longer = [axis for axis in range(2, x.ndim) if x.shape[axis] != 1]
    if longer and all(x.stride(1) < x.stride(axis) for axis in longer):
        return _CHANNELS_LAST[x.ndim]
    return torch.contiguous_format


def empty_like_evident(
    model: torch.Tensor, shape: Sequence[int], dtype: torch.dtype, rank: int
) -> torch.Tensor:
    """For a pooling of `rank` axes. Without a batch axis it is contiguous."""
    memory_format = evident(model) if model.ndim == rank + 2 else torch.contiguous_format
    return torch.empty(shape, dtype=dtype, device=model.device, memory_format=memory_format)


def empty_in_order_of(
    model: torch.Tensor, shape: Sequence[int], dtype: torch.dtype
) -> torch.Tensor:
    """Dense, with its axes in the memory order of `model`. Axes that show none stay in place."""
    strides = model.stride()
    order = list(range(model.ndim))
    places = [axis for axis in order if model.shape[axis] != 1 and strides[axis] != 0]
    for place, axis in zip(places, sorted(places, key=lambda axis: -strides[axis]), strict=True):
        order[place] = axis
    return torch.empty_permuted(shape, order, dtype=dtype, device=model.device)
