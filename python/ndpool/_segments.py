"""Pooling of segments of one axis, whose bounds are data."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from . import _core
from ._array_likes import is_masked_array, viewed
from ._core import Spec
from ._types import Array, Scalar, SupportsDLPack

Positions = SupportsDLPack | Sequence[int]


def segment_spec(op: str, axis: int, fill_value: Scalar | None, keywords: dict[str, Any]) -> Spec:
    """Each segment is pooled as this spec pools the whole axis."""
    if not hasattr(axis, "__index__"):
        raise TypeError(f"axis is {axis!r}; give the one axis that the segments lie along")
    for name in ("kernel", "output_size", "axes"):
        if name in keywords:
            raise TypeError(f"{name} is given, but starts and axis say what to pool; leave it out")
    return Spec(op, output_size=(1,), axes=(axis,), fill_value=fill_value, **keywords)


def _bounds(name: str, positions: Any) -> Any:
    if isinstance(positions, Sequence) and len(positions) == 0:
        return np.empty(0, np.int64)  # NumPy would make floats of it.
    return viewed(name, positions)


def segment_pool(
    x: Array,
    op: str,
    starts: Positions,
    ends: Positions | None = None,
    *,
    axis: int = 0,
    fill_value: Scalar | None = 0,
    out: Array | tuple[Array, Array] | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    **keywords: Any,
) -> Any:
    """Pools the positions from `starts[i]` up to `ends[i]` along `axis`, for each i.

    Segments may overlap, be empty and come in any order. Without `ends`, `starts` holds ascending
    offsets, one more than there are segments. An empty segment gives `fill_value`, at index -1.

    `op` is any of `Spec`'s but "area". The other keywords are also `Spec`'s: `return_indices`, `p`,
    `blend`, `ddof`, `q`, `method`, `dtype`, `missing` and `min_count`. Indices count along `axis`
    from its start. See `pool` for `out`, `where` and `weights`.

    >>> x = np.array([1.0, 5.0, 2.0, 4.0])
    >>> segment_pool(x, "avg", [0, 1, 1, 4])
    array([1.        , 0.        , 3.66666667])
    >>> segment_pool(x, "max", [0, 2], [3, 4], return_indices=True)
    (array([5., 4.]), array([1, 3]))
    """
    spec = segment_spec(op, axis, fill_value, keywords)
    x, where, weights = viewed("x", x), viewed("where", where), viewed("weights", weights)
    engine = partial(_core.segment_pool, _bounds("starts", starts), _bounds("ends", ends))
    if not is_masked_array(x):
        return engine(x, spec, out, 0, where, weights)
    from . import _masked

    return _masked.pool(x, spec, out, where, weights, engine)


def segment_pool_backward(
    x: Array | tuple[int, ...],
    grad_output: Array,
    op: str,
    starts: Positions,
    ends: Positions | None = None,
    *,
    axis: int = 0,
    fill_value: Scalar | None = 0,
    out: Array | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    **keywords: Any,
) -> Array:
    """The gradient with respect to `x`, given the gradient with respect to `segment_pool(x, ...)`.

    For avg and sum that skip no cells and have no weights, the shape of `x` will do in its place.

    >>> segment_pool_backward((4,), np.array([10.0, 20.0]), "avg", [0, 1], [2, 3])
    array([ 5., 15., 10.,  0.])
    """
    spec = segment_spec(op, axis, fill_value, keywords)
    x = x if isinstance(x, tuple) else viewed("x", x)
    grad_output = viewed("grad_output", grad_output)
    where, weights = viewed("where", where), viewed("weights", weights)
    engine = partial(_core.segment_pool_backward, _bounds("starts", starts), _bounds("ends", ends))
    if not is_masked_array(x):
        return engine(x, grad_output, spec, out, 0, where, weights)
    from . import _masked

    gradient: Array = _masked.pool_backward(x, grad_output, spec, out, where, weights, engine)
    return gradient
