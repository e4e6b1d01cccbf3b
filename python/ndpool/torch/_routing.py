"""The calls that PyTorch's kernels run as fast as ndpool's, and that are left to them.

The CPU's limits were measured with PyTorch 2.16 and AVX2.
"""

import math
from collections.abc import Sequence

import torch

from .._core import Spec
from ._memory_format import suggested

FINDS_INDICES_AS_FAST = "PyTorch finds these indices as fast"
SCATTERS_AS_FAST = "PyTorch scatters this gradient as fast"

# ndpool's CUDA kernels take other types an axis at a time, which reads the memory several times.
CUDA_TYPES = (torch.float32, torch.float16, torch.bfloat16, torch.uint8, torch.int8)

LEAST_CELLS_FOR_TAP_NUMBERS = 4096

# From this many channels on, PyTorch's channels-last kernel is vectorised.
_VECTOR_CHANNELS = 8
# That kernel reads a cell once for each window that holds it, and ndpool's cost grows more slowly.
_READS_TO_WIN = 32
# ndpool has quicker kernels for small float32 windows.
_READS_TO_WIN_SMALL_FLOAT32 = 2
_SMALL_WINDOW_CELLS = 32
# In so long a window the maximum rarely changes, and PyTorch's scalar loop predicts its branches.
_LONG_WINDOW_CELLS = 512


def finds_indices_as_fast(
    spec: Spec,
    dtype: torch.dtype,
    input_size: Sequence[int],
    output_size: Sequence[int],
    channels_last: int,
) -> bool:
    """Sizes are of the pooled axes. `channels_last` is the count of innermost channels, or 0."""
    shrinkage = math.prod(input_size) / math.prod(output_size)
    kernel = spec.kernel
    cells = math.prod(each or 1 for each in kernel) if isinstance(kernel, tuple) else shrinkage
    reads = cells / shrinkage
    if dtype.itemsize == 8:  # A value and its position no longer fit one of ndpool's vector lanes.
        return channels_last > 0 or (cells > _SMALL_WINDOW_CELLS and reads < 2)
    if channels_last < _VECTOR_CHANNELS:
        return cells >= _LONG_WINDOW_CELLS and reads < 2
    is_small_float32 = dtype == torch.float32 and cells <= _SMALL_WINDOW_CELLS
    return reads < (_READS_TO_WIN_SMALL_FLOAT32 if is_small_float32 else _READS_TO_WIN)


def is_worth_tap_numbers(x: torch.Tensor) -> bool:
    """They need a gradient function in Python, which costs more than pooling a small tensor."""
    return x.numel() >= LEAST_CELLS_FOR_TAP_NUMBERS


def scatters_as_fast(grad: torch.Tensor, indices: torch.Tensor) -> bool:
    """A max gradient runs at the speed of memory, unless PyTorch first converts between formats."""
    first, second = grad.stride(), indices.stride()
    return first == second or suggested(grad.shape, first) == suggested(indices.shape, second)
