"""An array at several resolutions."""

import operator
from collections.abc import Iterable
from typing import Any, cast

import numpy as np

from . import _core
from ._array_likes import viewed
from ._core import Quantization, Spec
from ._pool import pool
from ._types import Array, PerAxis, ResultType, Scalar, SupportsDLPack


def pyramid(
    x: Array,
    factor: PerAxis,
    levels: int,
    op: str = "avg",
    *,
    axes: PerAxis | None = None,
    p: float = 2.0,
    blend: float | None = None,
    ddof: int = 0,
    q: float = 0.5,
    method: str = "linear",
    dtype: ResultType = None,
    missing: Scalar | None = None,
    min_count: int | None = None,
    fill_value: Scalar | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    quantization: Quantization | None = None,
) -> list[Array]:
    """A list of `levels` arrays, of which number i is `x` pooled in blocks of `factor ** (i + 1)`.

    `factor` is an int, or one for each pooled axis. Without `axes`, every axis is pooled. A partial
    block at the end of an axis is kept. `op` and the other keywords are those of `Spec` and `pool`.

    Each level is pooled from `x`, so none inherits the rounding of another. Even so `x` is read
    only once, unless `op` is a quantile or the mode.

    >>> pyramid(np.array([0, 1, 1, 1, 9], np.uint8), 2, 2)
    [array([0, 1, 9], dtype=uint8), array([1, 9], dtype=uint8)]
    >>> [level.shape for level in pyramid(np.zeros((10, 64, 64)), (1, 2, 2), 2, "max")]
    [(10, 32, 32), (10, 16, 16)]
    """
    x, where, weights = viewed("x", x), viewed("where", where), viewed("weights", weights)
    shape = np.shape(cast(Any, x))
    first = Spec(
        op,
        **first_windows(factor, axes, len(shape)),
        p=p,
        blend=blend,
        ddof=ddof,
        q=q,
        method=method,
        dtype=dtype,
        missing=missing,
        min_count=min_count,
        fill_value=fill_value,
        quantization=quantization,
    )
    try:
        return _core.pyramid(x, first, levels, where, weights)
    except TypeError:
        # `pool` takes further kinds of array, such as Dask's, and refuses the rest again.
        specs = _core.pyramid_specs(first, levels, shape)
    return [pool(x, spec, where=where, weights=weights) for spec in specs]


def first_windows(factor: PerAxis, axes: PerAxis | None, rank: int) -> dict[str, Any]:
    """The keywords of `Spec` for a pyramid's first level. A refusal names `factor`."""
    if rank == 0:
        raise ValueError("x has no axes; give an array with at least one")
    pooled = tuple(range(rank)) if axes is None else axes
    count = np.size(pooled)
    try:
        given = factor if isinstance(factor, Iterable) else [factor] * count
        factors = tuple(map(operator.index, given))
    except TypeError:
        raise TypeError(f"factor is {factor!r}; give an int, or one for each pooled axis") from None
    if len(factors) != count:
        raise ValueError(
            f"factor is {factor!r} but the pooled axes are {pooled}; give one factor for each, "
            "or choose others with axes"
        )
    if min(factors, default=1) < 1:
        raise ValueError(f"factor is {factor!r}; every entry must be at least 1")
    return {"kernel": factors, "axes": pooled}
