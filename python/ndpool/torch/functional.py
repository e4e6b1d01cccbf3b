"""The pooling functions of `torch.nn.functional`, under the same names and signatures.

Results, memory formats, gradients and refusals are PyTorch's. What ndpool does not cover is handed
to PyTorch's function, and `ndpool.torch.stats()` gives the reason.

>>> functional.max_pool1d(torch.tensor([[1.0, 5.0, 2.0, 4.0]]), 2, return_indices=True)
(tensor([[5., 4.]]), tensor([[1, 3]]))
"""

from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torch.nn import functional as _theirs

from .._types import PerAxis, Sizes
from . import _calls, _fractional

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool1d_with_indices",
    "adaptive_max_pool2d",
    "adaptive_max_pool2d_with_indices",
    "adaptive_max_pool3d",
    "adaptive_max_pool3d_with_indices",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "max_pool1d",
    "max_pool1d_with_indices",
    "max_pool2d",
    "max_pool2d_with_indices",
    "max_pool3d",
    "max_pool3d_with_indices",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]


def max_pool1d(
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """As `torch.nn.functional.max_pool1d`."""
    return _calls.attempt(
        _theirs.max_pool1d,
        _calls.max_pool,
        1,
        input,
        kernel_size,
        stride,
        padding,
        dilation,
        ceil_mode,
        return_indices,
    )


def max_pool2d(
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """As `torch.nn.functional.max_pool2d`."""
    return _calls.attempt(
        _theirs.max_pool2d,
        _calls.max_pool,
        2,
        input,
        kernel_size,
        stride,
        padding,
        dilation,
        ceil_mode,
        return_indices,
    )


def max_pool3d(
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """As `torch.nn.functional.max_pool3d`."""
    return _calls.attempt(
        _theirs.max_pool3d,
        _calls.max_pool,
        3,
        input,
        kernel_size,
        stride,
        padding,
        dilation,
        ceil_mode,
        return_indices,
    )


def max_pool1d_with_indices(
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    """As `torch.nn.functional.max_pool1d_with_indices`."""
    return _calls.attempt(
        _theirs.max_pool1d_with_indices,
        _calls.max_pool,
        1,
        input,
        kernel_size,
        stride,
        padding,
        dilation,
        ceil_mode,
        True,
    )


def max_pool2d_with_indices(
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    """As `torch.nn.functional.max_pool2d_with_indices`."""
    return _calls.attempt(
        _theirs.max_pool2d_with_indices,
        _calls.max_pool,
        2,
        input,
        kernel_size,
        stride,
        padding,
        dilation,
        ceil_mode,
        True,
    )


def max_pool3d_with_indices(
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    """As `torch.nn.functional.max_pool3d_with_indices`."""
    return _calls.attempt(
        _theirs.max_pool3d_with_indices,
        _calls.max_pool,
        3,
        input,
        kernel_size,
        stride,
        padding,
        dilation,
        ceil_mode,
        True,
    )


def avg_pool1d(
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """As `torch.nn.functional.avg_pool1d`."""
    return _calls.attempt(
        _theirs.avg_pool1d,
        _calls.avg_pool,
        1,
        input,
        kernel_size,
        stride,
        padding,
        ceil_mode,
        count_include_pad,
    )


def avg_pool2d(
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """As `torch.nn.functional.avg_pool2d`."""
    return _calls.attempt(
        _theirs.avg_pool2d,
        _calls.avg_pool,
        2,
        input,
        kernel_size,
        stride,
        padding,
        ceil_mode,
        count_include_pad,
        divisor_override,
    )


def avg_pool3d(
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """As `torch.nn.functional.avg_pool3d`."""
    return _calls.attempt(
        _theirs.avg_pool3d,
        _calls.avg_pool,
        3,
        input,
        kernel_size,
        stride,
        padding,
        ceil_mode,
        count_include_pad,
        divisor_override,
    )


def lp_pool1d(
    input: Tensor,
    norm_type: float,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """As `torch.nn.functional.lp_pool1d`."""
    return _calls.attempt(
        _theirs.lp_pool1d, _calls.lp_pool, 1, input, norm_type, kernel_size, stride, ceil_mode
    )


def lp_pool2d(
    input: Tensor,
    norm_type: float,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """As `torch.nn.functional.lp_pool2d`."""
    return _calls.attempt(
        _theirs.lp_pool2d, _calls.lp_pool, 2, input, norm_type, kernel_size, stride, ceil_mode
    )


def lp_pool3d(
    input: Tensor,
    norm_type: float,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """As `torch.nn.functional.lp_pool3d`."""
    return _calls.attempt(
        _theirs.lp_pool3d, _calls.lp_pool, 3, input, norm_type, kernel_size, stride, ceil_mode
    )


def adaptive_max_pool1d(input: Tensor, output_size: Sizes, return_indices: bool = False) -> Any:
    """As `torch.nn.functional.adaptive_max_pool1d`."""
    return _calls.attempt(
        _theirs.adaptive_max_pool1d, _calls.adaptive_max_pool, 1, input, output_size, return_indices
    )


def adaptive_max_pool2d(input: Tensor, output_size: Sizes, return_indices: bool = False) -> Any:
    """As `torch.nn.functional.adaptive_max_pool2d`."""
    return _calls.attempt(
        _theirs.adaptive_max_pool2d, _calls.adaptive_max_pool, 2, input, output_size, return_indices
    )


def adaptive_max_pool3d(input: Tensor, output_size: Sizes, return_indices: bool = False) -> Any:
    """As `torch.nn.functional.adaptive_max_pool3d`."""
    return _calls.attempt(
        _theirs.adaptive_max_pool3d, _calls.adaptive_max_pool, 3, input, output_size, return_indices
    )


def adaptive_max_pool1d_with_indices(
    input: Tensor, output_size: Sizes, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    """As `torch.nn.functional.adaptive_max_pool1d_with_indices`."""
    return _calls.attempt(
        _theirs.adaptive_max_pool1d_with_indices,
        _calls.adaptive_max_pool,
        1,
        input,
        output_size,
        True,
    )


def adaptive_max_pool2d_with_indices(
    input: Tensor, output_size: Sizes, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    """As `torch.nn.functional.adaptive_max_pool2d_with_indices`."""
    return _calls.attempt(
        _theirs.adaptive_max_pool2d_with_indices,
        _calls.adaptive_max_pool,
        2,
        input,
        output_size,
        True,
    )


def adaptive_max_pool3d_with_indices(
    input: Tensor, output_size: Sizes, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    """As `torch.nn.functional.adaptive_max_pool3d_with_indices`."""
    return _calls.attempt(
        _theirs.adaptive_max_pool3d_with_indices,
        _calls.adaptive_max_pool,
        3,
        input,
        output_size,
        True,
    )


def adaptive_avg_pool1d(input: Tensor, output_size: Sizes) -> Tensor:
    """As `torch.nn.functional.adaptive_avg_pool1d`."""
    return _calls.attempt(
        _theirs.adaptive_avg_pool1d, _calls.adaptive_avg_pool, 1, input, output_size
    )


def adaptive_avg_pool2d(input: Tensor, output_size: Sizes) -> Tensor:
    """As `torch.nn.functional.adaptive_avg_pool2d`."""
    return _calls.attempt(
        _theirs.adaptive_avg_pool2d, _calls.adaptive_avg_pool, 2, input, output_size
    )


def adaptive_avg_pool3d(input: Tensor, output_size: Sizes) -> Tensor:
    """As `torch.nn.functional.adaptive_avg_pool3d`."""
    return _calls.attempt(
        _theirs.adaptive_avg_pool3d, _calls.adaptive_avg_pool, 3, input, output_size
    )


def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """As `torch.nn.functional.max_unpool1d`."""
    return _calls.attempt(
        _theirs.max_unpool1d,
        _calls.max_unpool,
        1,
        input,
        indices,
        kernel_size,
        stride,
        padding,
        output_size,
    )


def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """As `torch.nn.functional.max_unpool2d`."""
    return _calls.attempt(
        _theirs.max_unpool2d,
        _calls.max_unpool,
        2,
        input,
        indices,
        kernel_size,
        stride,
        padding,
        output_size,
    )


def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """As `torch.nn.functional.max_unpool3d`."""
    return _calls.attempt(
        _theirs.max_unpool3d,
        _calls.max_unpool,
        3,
        input,
        indices,
        kernel_size,
        stride,
        padding,
        output_size,
    )


def fractional_max_pool2d(
    input: Tensor,
    kernel_size: PerAxis,
    output_size: PerAxis | None = None,
    output_ratio: float | Sequence[float] | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """As `torch.nn.functional.fractional_max_pool2d`."""
    return _calls.attempt(
        _theirs.fractional_max_pool2d,
        _fractional.pool,
        2,
        input,
        kernel_size,
        output_size,
        output_ratio,
        return_indices,
        _random_samples,
    )


def fractional_max_pool3d(
    input: Tensor,
    kernel_size: PerAxis,
    output_size: PerAxis | None = None,
    output_ratio: float | Sequence[float] | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """As `torch.nn.functional.fractional_max_pool3d`."""
    return _calls.attempt(
        _theirs.fractional_max_pool3d,
        _fractional.pool,
        3,
        input,
        kernel_size,
        output_size,
        output_ratio,
        return_indices,
        _random_samples,
    )
