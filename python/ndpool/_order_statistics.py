"""Pooling by the order of a window's cells: the median, quantiles and the mode."""

from ._core import Spec
from ._pool import pool_valid_cells
from ._types import Array, Padding, PadMode, PerAxis, ResultType, Scalar, Sizes, SupportsDLPack


def median_pool(
    x: Array,
    kernel: Sizes,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    axes: PerAxis | None = None,
    method: str = "linear",
    dtype: ResultType = None,
    out: Array | None = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    pad_mode: PadMode = None,
    pad_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
) -> Array:
    """The median of each window: `quantile_pool` with q=0.5, and with its other arguments.

    An even number of cells gives the mean of the middle two, unless `method` chooses one of them.

    >>> x = np.array([1.0, 90.0, 3.0, 4.0, 8.0])
    >>> median_pool(x, (3,), stride=1, padding="same", pad_mode="edge")
    array([1., 3., 4., 4., 8.])
    >>> median_pool(x, (2,), method="lower")
    array([1., 3.])
    """
    spec = Spec(
        "median",
        kernel,
        stride,
        padding,
        dilation,
        ceil_mode=ceil_mode,
        axes=axes,
        method=method,
        dtype=dtype,
    )
    result: Array = pool_valid_cells(
        x, spec, out, missing, min_count, fill_value, pad_mode, pad_value, where
    )
    return result


def quantile_pool(
    x: Array,
    kernel: Sizes,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    axes: PerAxis | None = None,
    q: float,
    method: str = "linear",
    dtype: ResultType = None,
    out: Array | None = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    pad_mode: PadMode = None,
    pad_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
) -> Array:
    """`numpy.quantile` of the cells of each window. NaN propagates.

    q: from 0 (the min) to 1 (the max). It selects position q * (n - 1) among n sorted cells.
    method: what a position between two cells gives: "linear", "lower", "higher", "nearest" or
        "midpoint".

    The result has the type of `x`, so integers round half to even. See `max_pool` for the shared
    arguments and `avg_pool` for `dtype`.

    >>> x = np.array([40, 10, 30, 20])
    >>> quantile_pool(x, (4,), q=0.25, dtype=float)
    array([17.5])
    >>> quantile_pool(x, (4,), q=0.25, method="lower")
    array([10])
    """
    spec = Spec(
        "quantile",
        kernel,
        stride,
        padding,
        dilation,
        ceil_mode=ceil_mode,
        axes=axes,
        q=q,
        method=method,
        dtype=dtype,
    )
    result: Array = pool_valid_cells(
        x, spec, out, missing, min_count, fill_value, pad_mode, pad_value, where
    )
    return result


def mode_pool(
    x: Array,
    kernel: Sizes,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    axes: PerAxis | None = None,
    out: Array | None = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    pad_mode: PadMode = None,
    pad_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
) -> Array:
    """The commonest value in each window, and among ties the smallest. NaN propagates.

    See `max_pool` for the arguments.

    >>> labels = np.array([[7, 7, 0, 0], [2, 9, 0, 4]])
    >>> mode_pool(labels, (2, 2))
    array([[7, 0]])
    >>> mode_pool(labels, (2, 2), missing=0)
    array([[7, 4]])
    """
    spec = Spec("mode", kernel, stride, padding, dilation, ceil_mode=ceil_mode, axes=axes)
    result: Array = pool_valid_cells(
        x, spec, out, missing, min_count, fill_value, pad_mode, pad_value, where
    )
    return result
