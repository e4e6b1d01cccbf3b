"""Pooling to a given output size."""

from typing import Any

from ._core import Quantization, Spec
from ._pool import pool_valid_cells
from ._types import Array, PerAxis, ResultType, Scalar, Sizes, SupportsDLPack


def adaptive_avg_pool(
    x: Array,
    output_size: Sizes,
    *,
    axes: PerAxis | None = None,
    dtype: ResultType = None,
    out: Array | None = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    quantization: Quantization | None = None,
) -> Array:
    """Averages over windows that cut each pooled axis into `output_size` parts.

    Window i of m on an axis of length n covers floor(i * n / m) up to ceil((i + 1) * n / m).
    `output_size` chooses the axes as the kernel of `max_pool` does; None keeps an axis's length.
    See `avg_pool` for `dtype` and `weights`, and `max_pool` for the other arguments.

    >>> adaptive_avg_pool(np.array([1.0, 2.0, 3.0, 4.0, 5.0]), (2,))
    array([2., 4.])
    """
    spec = Spec("avg", output_size=output_size, axes=axes, dtype=dtype)
    result: Array = pool_valid_cells(
        x, spec, out, missing, min_count, fill_value, None, None, where, weights, quantization
    )
    return result


def area_pool(
    x: Array,
    output_size: Sizes,
    *,
    axes: PerAxis | None = None,
    dtype: ResultType = None,
    out: Array | None = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
) -> Array:
    """Averages over equal parts of each pooled axis, so that the mean of the array is kept.

    Window i of m on an axis of length n covers i * n / m up to (i + 1) * n / m, and a cell counts
    by the share of it that lies inside. The arguments are those of `adaptive_avg_pool`.

    >>> area_pool(np.array([0.0, 9.0, 0.0]), (2,))
    array([3., 3.])
    """
    spec = Spec("area", output_size=output_size, axes=axes, dtype=dtype)
    result: Array = pool_valid_cells(
        x, spec, out, missing, min_count, fill_value, None, None, where, weights
    )
    return result


def adaptive_max_pool(
    x: Array,
    output_size: Sizes,
    *,
    axes: PerAxis | None = None,
    return_indices: bool = False,
    out: Array | tuple[Array, Array] | None = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
    quantization: Quantization | None = None,
) -> Any:
    """The largest value in each window of `adaptive_avg_pool`. Indices are those of `max_pool`.

    >>> adaptive_max_pool(np.array([1, 2, 9, 4, 5]), (2,), return_indices=True)
    (array([9, 9]), array([2, 2]))
    """
    spec = Spec("max", output_size=output_size, axes=axes, return_indices=return_indices)
    return pool_valid_cells(
        x, spec, out, missing, min_count, fill_value, None, None, where, None, quantization
    )


def global_avg_pool(
    x: Array,
    *,
    axes: PerAxis | None = None,
    dtype: ResultType = None,
    out: Array | None = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    quantization: Quantization | None = None,
) -> Array:
    """The average over `axes`, by default all after the first two. They stay, with length 1.

    >>> global_avg_pool(np.array([[1.0, 3.0], [5.0, 9.0]]), axes=-1)
    array([[2.],
           [7.]])
    """
    return adaptive_avg_pool(
        x,
        1,
        axes=axes,
        dtype=dtype,
        out=out,
        missing=missing,
        min_count=min_count,
        fill_value=fill_value,
        where=where,
        weights=weights,
        quantization=quantization,
    )


def global_max_pool(
    x: Array,
    *,
    axes: PerAxis | None = None,
    return_indices: bool = False,
    out: Array | tuple[Array, Array] | None = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
    quantization: Quantization | None = None,
) -> Any:
    """The largest value over `axes`, by default all after the first two. They stay, with length 1.

    >>> global_max_pool(np.arange(8).reshape(1, 2, 2, 2)).tolist()
    [[[[3]], [[7]]]]
    """
    return adaptive_max_pool(
        x,
        1,
        axes=axes,
        return_indices=return_indices,
        out=out,
        missing=missing,
        min_count=min_count,
        fill_value=fill_value,
        where=where,
        quantization=quantization,
    )
