"""Pools a dataset's coordinates and cell bounds, whatever op its variables get."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import Spec, pool
from .._core import Regions
from .dimensions import by_position, named_axes
from .formats.contents import Spacing

_WINDOW_KEYWORDS = ("kernel", "output_size", "stride", "dilation", "padding", "ceil_mode", "axes")


def moved_dims(keywords: Mapping[str, Any], sizes: Mapping[str, int]) -> set[str]:
    """The pooled dimensions whose cells change. A filter keeps its cells, and so its labels."""

    def is_filter(dim: str) -> bool:
        spec = Spec("max", **_windows(keywords, (dim,)), allow_empty_windows=True)
        stride = spec.kernel if spec.stride is None else spec.stride
        return stride in (None, 1, (1,)) and spec.output_shape((sizes[dim],)) == (sizes[dim],)

    return {dim for dim in named_axes(keywords) or () if not is_filter(dim)}


def _windows(keywords: Mapping[str, Any], dims: Sequence[str]) -> dict[str, Any]:
    given = {name: each for name, each in keywords.items() if name in _WINDOW_KEYWORDS}
    return by_position(given, dims)


def _spec(op: str, keywords: Mapping[str, Any], dims: Sequence[str], **others: Any) -> Spec:
    """Padding holds no coordinates, whatever it holds for the values."""
    return Spec(op, **_windows(keywords, dims), missing=np.nan, **others)


def _mean_op(keywords: Mapping[str, Any]) -> str:
    return "area" if keywords["op"] == "area" else "avg"


def centres(
    values: NDArray[Any], dims: Sequence[str], keywords: Mapping[str, Any], is_longitude: bool
) -> NDArray[Any]:
    """The mean of each window. Integers become floats if a mean is not whole."""
    mean = _spec(_mean_op(keywords), keywords, dims, dtype="float64")
    means: NDArray[Any] = pool(values, mean)
    if is_longitude:
        means = _across_the_seam(values.astype(np.float64), means, dims, keywords)
    elif values.dtype.kind != "f":
        # Floats cannot tell nanoseconds since 1970 apart.
        rounded: NDArray[Any] = pool(values, _spec(_mean_op(keywords), keywords, dims))
        return rounded if np.array_equal(rounded, means) else means
    return means.astype(values.dtype) if values.dtype.kind == "f" else means


def keeps_even_grid(dim: str, keywords: Mapping[str, Any]) -> bool:
    """Whether all windows are equally long, as areas are and those whose padding holds cells."""
    has_edges = by_position(keywords, (dim,)).get("pad_mode") not in (None, (None,))
    return has_edges or keywords["op"] == "area"


def on_even_grid(
    given: Spacing, length: int, dim: str, keywords: Mapping[str, Any]
) -> NDArray[Any]:
    """The centres of windows that keep the grid even."""
    regions = Regions(_spec("max", keywords, (dim,)), np.empty(0), (length,))
    first, step, _ = given.pooled(*regions.output_grid(0))
    return first + step * np.arange(regions.output_shape[0])


def _across_the_seam(
    degrees: NDArray[Any], means: NDArray[Any], dims: Sequence[str], keywords: Mapping[str, Any]
) -> NDArray[Any]:
    """The mean of 179 and -177 is -179, not 1, and that of 359 and 3 is 1."""

    def spread(values: NDArray[Any]) -> Any:
        return pool(values, _spec("max", keywords, dims)) - pool(
            values, _spec("min", keywords, dims)
        )

    west = -180 if np.nanmin(degrees) < 0 else 0
    # With the seam on the other side of the globe, a window that crossed it is narrow again.
    turned = (degrees - west + 180) % 360
    crosses = (spread(degrees) > 180) & (spread(turned) < 180)
    mended = (pool(turned, _spec(_mean_op(keywords), keywords, dims)) - 180) % 360 + west
    return np.where(crosses, mended, means)


def bounds(values: NDArray[Any], dim: str, keywords: Mapping[str, Any]) -> NDArray[Any]:
    """`values` has the two ends of each cell of `dim`. They stay in their order."""
    if keywords["op"] == "area":
        return _bounds_of_areas(values, _spec("area", keywords, (dim,)))
    lowest = pool(values.min(axis=1), _spec("min", keywords, (dim,)))
    highest = pool(values.max(axis=1), _spec("max", keywords, (dim,)))
    is_rising = values[0, 0] <= values[0, 1]
    return np.stack((lowest, highest) if is_rising else (highest, lowest), axis=1)


def _bounds_of_areas(values: NDArray[Any], spec: Spec) -> NDArray[Any]:
    """A window may end within a cell, at the same share of that cell's extent."""
    (count,) = spec.output_shape((len(values),))
    # Bounds are listed along the axis, or else each pair against it.
    runs_along = (values[0, 0] <= values[0, 1]) == (values[0, 0] <= values[-1, 0])
    order = slice(None, None, 1 if runs_along or len(values) == 1 else -1)
    starts, ends = values[:, order].T
    cuts = np.arange(count + 1) * len(values)
    cells = np.stack((cuts[:-1] // count, (cuts[1:] - 1) // count))
    shares = np.stack((cuts[:-1], cuts[1:])) / count - cells
    result: NDArray[Any] = (starts[cells] + shares * (ends - starts)[cells]).T[:, order]
    return result.astype(values.dtype) if values.dtype.kind == "f" else result
