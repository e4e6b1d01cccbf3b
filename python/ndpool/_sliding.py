"""Pooling with sliding windows."""

from typing import Any

from ._core import Quantization, Spec
from ._pool import pool_valid_cells
from ._types import Array, Padding, PadMode, PerAxis, ResultType, Scalar, Sizes, SupportsDLPack


def max_pool(
    x: Array,
    kernel: Sizes,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    axes: PerAxis | None = None,
    return_indices: bool = False,
    out: Array | tuple[Array, Array] | None = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    pad_mode: PadMode = None,
    pad_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
    quantization: Quantization | None = None,
) -> Any:
    """The largest value in each window. NaN propagates.

    x: any NumPy or DLPack array. The result has its kind, type and memory order. Whatever else
        NumPy can view as an array gives a NumPy array.
    kernel: the window's taps: an int for every pooled axis, or one for each.
    stride: the step between windows. None means the kernel.
    padding: an int, an int or (before, after) per axis, or "valid", "same", "same_upper",
        "same_lower" or "causal".
    dilation: the step between taps.
    ceil_mode: keep a last window that overhangs, unless it starts past the input.
    axes: the pooled axes; (1, 2) for NHWC. Without it, a sequence for `kernel` pools that many last
        axes, and an int pools every axis after the first two.
    return_indices: return (values, indices). An index is a cell's row-major offset within the
        pooled axes; the first of equal values wins.
    out: an array to fill and return, or with `return_indices` a pair of them.
    missing: cells that equal it are skipped. NaN skips every NaN.
    min_count: a window with fewer valid cells gives `fill_value`, at index -1. With `missing` or
        `where`, None means 1.
    fill_value: None means `missing` if that is given, and otherwise NaN, or 0 for integers.
    pad_mode: what the padding holds, by the names of `numpy.pad`: "constant", "edge", "reflect",
        "symmetric" or "wrap", or one for each pooled axis. With None it holds no cells.
    pad_value: for "constant". None means 0.
    where: a bool array that broadcasts to `x`. The cells where it is false are skipped, as are the
        masked cells of a masked array.
    quantization: for max, min and avg of int8 and uint8: see `Quantization`. A `pad_value` or
        `fill_value` that would be 0 by default is then the zero point.

    >>> x = np.array([[1, 2, 5, 3], [4, 0, 1, 5]])
    >>> max_pool(x, (2, 2))
    array([[4, 5]])
    >>> max_pool(x, (2, 2), return_indices=True)
    (array([[4, 5]]), array([[4, 2]]))
    >>> max_pool(x, (2, 2), missing=5)
    array([[4, 3]])
    >>> max_pool(x, (2, 2), where=np.array([False, True, False, True]))
    array([[2, 5]])
    >>> max_pool(x[0], (3,), stride=1, padding="same", pad_mode="wrap")
    array([3, 5, 5, 5])
    """
    spec = Spec(
        "max",
        kernel,
        stride,
        padding,
        dilation,
        ceil_mode=ceil_mode,
        axes=axes,
        return_indices=return_indices,
    )
    return pool_valid_cells(
        x, spec, out, missing, min_count, fill_value, pad_mode, pad_value, where, None, quantization
    )


def min_pool(
    x: Array,
    kernel: Sizes,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    axes: PerAxis | None = None,
    return_indices: bool = False,
    out: Array | tuple[Array, Array] | None = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    pad_mode: PadMode = None,
    pad_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
    quantization: Quantization | None = None,
) -> Any:
    """The smallest value in each window. The arguments are those of `max_pool`.

    >>> min_pool(np.array([3, 1, 4, 1, 5]), (3,), stride=1, padding="causal")
    array([3, 1, 1, 1, 1])
    """
    spec = Spec(
        "min",
        kernel,
        stride,
        padding,
        dilation,
        ceil_mode=ceil_mode,
        axes=axes,
        return_indices=return_indices,
    )
    return pool_valid_cells(
        x, spec, out, missing, min_count, fill_value, pad_mode, pad_value, where, None, quantization
    )


def avg_pool(
    x: Array,
    kernel: Sizes,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    axes: PerAxis | None = None,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    dtype: ResultType = None,
    out: Array | None = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    pad_mode: PadMode = None,
    pad_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    quantization: Quantization | None = None,
) -> Array:
    """The sum of each window over its number of cells. See `max_pool` for the shared arguments.

    Padding counts as zeros, unless `count_include_pad` is False. `divisor_override` replaces the
    count. With `missing`, `min_count`, `where` or `weights`, only valid cells count. An integer
    average is exact, and rounds half to even.

    dtype: float32 or float64, by name or as a type, for a result of that type with no rounding on
        the way. With it, `x` may have any type.
    weights: an array that broadcasts to `x`. The result is then sum(weights * x) / sum(weights)
        over the valid cells, or `fill_value` if their weights sum to 0.

    >>> x = np.array([2.0, 4.0, 6.0, 8.0])
    >>> avg_pool(x, (2,), padding=1)
    array([1., 5., 4.])
    >>> avg_pool(x, (2,), padding=1, count_include_pad=False)
    array([2., 5., 8.])
    >>> avg_pool(np.array([2.0, np.nan, np.nan, np.nan]), (2,), missing=np.nan)
    array([ 2., nan])
    >>> avg_pool(x, (2,), weights=np.array([3, 1, 0, 1]))
    array([2.5, 8. ])
    >>> avg_pool(np.array([True, False, True, True]), (2,), dtype="float32")
    array([0.5, 1. ], dtype=float32)
    """
    spec = Spec(
        "avg",
        kernel,
        stride,
        padding,
        dilation,
        ceil_mode=ceil_mode,
        axes=axes,
        count_include_pad=count_include_pad,
        divisor_override=divisor_override,
        dtype=dtype,
    )
    result: Array = pool_valid_cells(
        x,
        spec,
        out,
        missing,
        min_count,
        fill_value,
        pad_mode,
        pad_value,
        where,
        weights,
        quantization,
    )
    return result


def sum_pool(
    x: Array,
    kernel: Sizes,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    axes: PerAxis | None = None,
    dtype: ResultType = None,
    out: Array | None = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    pad_mode: PadMode = None,
    pad_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
) -> Array:
    """The sum of each window. It is int64 for integers and bools, but uint64 for uint64.

    See `max_pool` for the shared arguments and `avg_pool` for `dtype`.

    >>> sum_pool(np.array([200, 100, 1, 2], np.uint8), (2,))
    array([300,   3])
    """
    spec = Spec(
        "sum", kernel, stride, padding, dilation, ceil_mode=ceil_mode, axes=axes, dtype=dtype
    )
    result: Array = pool_valid_cells(
        x, spec, out, missing, min_count, fill_value, pad_mode, pad_value, where
    )
    return result


def lp_pool(
    x: Array,
    kernel: Sizes,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    axes: PerAxis | None = None,
    p: float = 2.0,
    dtype: ResultType = None,
    out: Array | None = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    pad_mode: PadMode = None,
    pad_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
) -> Array:
    """sum(abs(x) ** p) ** (1 / p) over each window, for any finite p above 0.

    See `max_pool` for the shared arguments and `avg_pool` for `dtype`, which integers need.

    >>> lp_pool(np.array([3.0, -4.0, 0.0, 2.0]), (2,))
    array([5., 2.])
    """
    spec = Spec(
        "lp", kernel, stride, padding, dilation, ceil_mode=ceil_mode, axes=axes, p=p, dtype=dtype
    )
    result: Array = pool_valid_cells(
        x, spec, out, missing, min_count, fill_value, pad_mode, pad_value, where
    )
    return result


def blend_pool(
    x: Array,
    kernel: Sizes,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    axes: PerAxis | None = None,
    blend: float,
    count_include_pad: bool = True,
    out: Array | None = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    pad_mode: PadMode = None,
    pad_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
) -> Array:
    """(1 - blend) * max + blend * average over each window, for floats and a blend from 0 to 1.

    See `max_pool` for the shared arguments and `avg_pool` for `count_include_pad`.

    >>> blend_pool(np.array([0.0, 8.0, 2.0, 2.0]), (2,), blend=0.25)
    array([7., 2.])
    """
    spec = Spec(
        "blend",
        kernel,
        stride,
        padding,
        dilation,
        ceil_mode=ceil_mode,
        axes=axes,
        blend=blend,
        count_include_pad=count_include_pad,
    )
    result: Array = pool_valid_cells(
        x, spec, out, missing, min_count, fill_value, pad_mode, pad_value, where
    )
    return result


def var_pool(
    x: Array,
    kernel: Sizes,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    axes: PerAxis | None = None,
    ddof: int = 0,
    dtype: ResultType = None,
    out: Array | None = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    pad_mode: PadMode = None,
    pad_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
) -> Array:
    """sum((x - mean) ** 2) / (n - ddof) over the n cells of each window.

    The result has the type of a float `x`, and is otherwise float64. It is NaN where n is no more
    than `ddof`. See `max_pool` for the shared arguments and `avg_pool` for `dtype`.

    >>> x = np.array([1, 3, 5, 5]) + 10**15
    >>> var_pool(x, (2,))
    array([1., 0.])
    >>> var_pool(x, (2,), stride=1, padding="causal", ddof=1)
    array([nan,  2.,  2.,  0.])
    """
    spec = Spec(
        "var",
        kernel,
        stride,
        padding,
        dilation,
        ceil_mode=ceil_mode,
        axes=axes,
        ddof=ddof,
        dtype=dtype,
    )
    result: Array = pool_valid_cells(
        x, spec, out, missing, min_count, fill_value, pad_mode, pad_value, where
    )
    return result


def std_pool(
    x: Array,
    kernel: Sizes,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    axes: PerAxis | None = None,
    ddof: int = 0,
    dtype: ResultType = None,
    out: Array | None = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    pad_mode: PadMode = None,
    pad_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
) -> Array:
    """The standard deviation of each window: the square root of `var_pool`, with its arguments.

    >>> std_pool(np.array([1.0, 7.0, 2.0, 2.0]), (2,))
    array([3., 0.])
    """
    spec = Spec(
        "std",
        kernel,
        stride,
        padding,
        dilation,
        ceil_mode=ceil_mode,
        axes=axes,
        ddof=ddof,
        dtype=dtype,
    )
    result: Array = pool_valid_cells(
        x, spec, out, missing, min_count, fill_value, pad_mode, pad_value, where
    )
    return result
