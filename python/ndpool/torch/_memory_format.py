"""The memory format that PyTorch gives a result. Its own rule is not exposed to Python."""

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
