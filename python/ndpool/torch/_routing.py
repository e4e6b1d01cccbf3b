"""The calls that PyTorch's kernels run as fast as ndpool's, and that are left to them.

`scripts/bench-routing` measures the limits for indices. They are for PyTorch 2.16.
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
# With this many, it also wins on half floats in windows that hardly overlap.
_MANY_CHANNELS = 32
# In so long a window the maximum rarely changes, and PyTorch's scalar loop predicts its branches.
_LONG_WINDOW_CELLS = 512


def finds_indices_as_fast(
    spec: Spec,
    dtype: torch.dtype,
    argmax_type: torch.dtype,
    input_size: Sequence[int],
    output_size: Sequence[int],
    channels_last: int,
) -> bool:
    """Sizes are of the pooled axes. `channels_last` is the count of innermost channels, or 0."""
    shrinkage = math.prod(input_size) / math.prod(output_size)
    kernel = spec.kernel
    cells = math.prod(each or 1 for each in kernel) if isinstance(kernel, tuple) else shrinkage
    reads = cells / shrinkage
    if dtype.itemsize < 8:  # A value and its position then fit one of ndpool's vector lanes.
        # Tap numbers win that time back in the gradient.
        is_close = dtype.itemsize == 2 and channels_last >= _MANY_CHANNELS and reads < 2
        return is_close and argmax_type == torch.int64
    if channels_last < _VECTOR_CHANNELS:
        return cells >= _LONG_WINDOW_CELLS and reads < 2
    return reads < _READS_TO_WIN


def is_worth_tap_numbers(x: torch.Tensor) -> bool:
    """They need a gradient function in Python, which costs more than pooling a small tensor."""
    return x.numel() >= LEAST_CELLS_FOR_TAP_NUMBERS


def scatters_as_fast(grad: torch.Tensor, indices: torch.Tensor) -> bool:
    """A max gradient runs at the speed of memory, unless PyTorch first converts between formats."""
    first, second = grad.stride(), indices.stride()
    return first == second or suggested(grad.shape, first) == suggested(indices.shape, second)
