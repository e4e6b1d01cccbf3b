"""The filters. Each one either describes a box, or hands its arguments to SciPy."""

import importlib
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._array_likes import MAX_RANK
from .._types import PerAxis
from ._box import (
    Box,
    Modes,
    box_of,
    checked_axes,
    integer,
    pad_mode_for,
    padding_for,
    per_axis,
    real,
)
from ._output import Output, filtered


def maximum_filter(
    input: ArrayLike,
    size: PerAxis | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: PerAxis = 0,
    *,
    axes: PerAxis | None = None,
) -> NDArray[Any]:
    """The largest value in the window around each cell. NaN propagates.

    size: the window's length: one for all filtered axes, or one for each.
    footprint: the window's cells, in place of `size`. Unless all are true, SciPy does the work.
    output: an array to fill and return, or the result's type. It may be `input`.
    mode: what lies past the edges: "reflect" (b a | a b c), "mirror" (c b | a b c), "nearest",
        "wrap" or "constant"; or one for each filtered axis.
    cval: the value for "constant".
    origin: moves the window this many cells towards the start of each axis.
    axes: the filtered axes. None means all.

    >>> maximum_filter([1, 5, 2, 4, 0], size=3)
    array([5, 5, 5, 4, 4])
    """
    x, size = np.asarray(input), _size_unless_ignored(size, footprint)
    return _extreme("max", x, size, footprint, output, mode, cval, origin, axes)


def minimum_filter(
    input: ArrayLike,
    size: PerAxis | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: PerAxis = 0,
    *,
    axes: PerAxis | None = None,
) -> NDArray[Any]:
    """The smallest value in the window around each cell. See `maximum_filter` for the arguments.

    >>> minimum_filter([1, 5, 2, 4, 3], size=3, mode="wrap")
    array([1, 1, 2, 2, 1])
    """
    x, size = np.asarray(input), _size_unless_ignored(size, footprint)
    return _extreme("min", x, size, footprint, output, mode, cval, origin, axes)


def uniform_filter(
    input: ArrayLike,
    size: PerAxis = 3,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: PerAxis = 0,
    *,
    axes: PerAxis | None = None,
) -> NDArray[Any]:
    """The mean of the window around each cell. See `maximum_filter` for the arguments.

    An integer result is rounded once, half to even, where SciPy truncates it after each axis.

    >>> uniform_filter([0, 0, 5, 0, 0])
    array([0, 2, 2, 2, 0])
    """
    x = np.asarray(input)
    if reason := _why_not_pooled(x):
        return _from_scipy("uniform_filter", reason)(x, size, output, mode, cval, origin, axes=axes)
    return filtered(x, _separable_box(x, size, origin, mode, axes), output, cval, "avg")


def median_filter(
    input: ArrayLike,
    size: PerAxis | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: PerAxis = 0,
    *,
    axes: PerAxis | None = None,
) -> NDArray[Any]:
    """The median of the window around each cell. See `maximum_filter` for the arguments.

    An even number of cells gives the higher of the middle two.

    >>> median_filter([1, 90, 3, 4, 8], size=2)
    array([ 1, 90, 90,  4,  8])
    """
    x, size = np.asarray(input), _size_unless_ignored(size, footprint)
    if reason := _why_not_pooled(x, footprint):
        theirs = _from_scipy("median_filter", reason)
        return theirs(x, size, footprint, output, mode, cval, origin, axes=axes)
    box = _rank_box(x, size, footprint, origin, mode, axes)
    return _ranked(x, box, box.cells // 2, output, mode, cval)


def percentile_filter(
    input: ArrayLike,
    percentile: float,
    size: PerAxis | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: PerAxis = 0,
    *,
    axes: PerAxis | None = None,
) -> NDArray[Any]:
    """`rank_filter` at the rank `int(n * percentile / 100)`, for a window of n cells.

    A negative percentile counts down from 100.

    >>> percentile_filter([1, 5, 2, 4, 3], 25, size=5)
    array([1, 1, 2, 3, 3])
    """
    x, size = np.asarray(input), _size_unless_ignored(size, footprint)
    if reason := _why_not_pooled(x, footprint):
        theirs = _from_scipy("percentile_filter", reason)
        return theirs(x, percentile, size, footprint, output, mode, cval, origin, axes=axes)
    real("percentile", percentile)
    if not -100 <= percentile <= 100:
        raise RuntimeError(f"percentile is {percentile}; use one from -100 to 100")
    box = _rank_box(x, size, footprint, origin, mode, axes)
    # These are SciPy's steps in SciPy's order, so that the product rounds to the same rank.
    share = percentile + 100.0 if percentile < 0 else percentile
    rank = box.cells - 1 if share == 100 else int(float(box.cells) * share / 100.0)
    return _ranked(x, box, rank, output, mode, cval)


def rank_filter(
    input: ArrayLike,
    rank: int,
    size: PerAxis | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: PerAxis = 0,
    *,
    axes: PerAxis | None = None,
) -> NDArray[Any]:
    """The value at `rank` among the sorted cells of the window around each cell.

    Rank 0 is the smallest, and -1 the largest. See `maximum_filter` for the other arguments.

    >>> rank_filter([1, 5, 2, 4, 3], -2, size=5)
    array([5, 4, 4, 4, 4])
    """
    x, size = np.asarray(input), _size_unless_ignored(size, footprint)
    if reason := _why_not_pooled(x, footprint):
        theirs = _from_scipy("rank_filter", reason)
        return theirs(x, rank, size, footprint, output, mode, cval, origin, axes=axes)
    box = _rank_box(x, size, footprint, origin, mode, axes)
    return _ranked(x, box, integer("rank", rank), output, mode, cval)


def maximum_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> NDArray[Any]:
    """`maximum_filter` along one axis.

    >>> maximum_filter1d([[1, 5, 2], [4, 0, 3]], 2)
    array([[1, 5, 5],
           [4, 4, 3]])
    """
    x = _checked_line(input, size, axis, mode, origin)
    return maximum_filter(x, size, None, output, mode, cval, origin, axes=axis)


def minimum_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> NDArray[Any]:
    """`minimum_filter` along one axis.

    >>> minimum_filter1d([[1, 5, 2], [4, 0, 3]], 2, axis=0)
    array([[1, 5, 2],
           [1, 0, 2]])
    """
    x = _checked_line(input, size, axis, mode, origin)
    return minimum_filter(x, size, None, output, mode, cval, origin, axes=axis)


def uniform_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> NDArray[Any]:
    """`uniform_filter` along one axis.

    >>> uniform_filter1d([2.0, 4.0, 8.0], 2, mode="constant")
    array([1., 3., 6.])
    """
    x = _checked_line(input, size, axis, mode, origin)
    return uniform_filter(x, size, output, mode, cval, origin, axes=axis)


def _why_not_pooled(x: NDArray[Any], footprint: ArrayLike | None = None) -> str | None:
    if footprint is not None and not (np.size(footprint) and np.all(footprint)):
        return "footprint is not a box"
    if x.dtype.kind not in "biuf" or x.dtype.itemsize > 8:
        return f"input has the type {x.dtype}"
    return f"input has {x.ndim} axes" if x.ndim > MAX_RANK else None


def _from_scipy(name: str, reason: str) -> Callable[..., NDArray[Any]]:
    try:
        module = importlib.import_module("scipy.ndimage")
    except ImportError as error:
        raise ImportError(
            f"{reason}, so {name} needs the module scipy; "
            "install it with: pip install 'ndpool[scipy]'"
        ) from error
    function: Callable[..., NDArray[Any]] = getattr(module, name)
    return function


def _size_unless_ignored(size: PerAxis | None, footprint: ArrayLike | None) -> PerAxis | None:
    if footprint is None:
        if size is None:
            raise RuntimeError("size and footprint are both None; give one of them")
        return size
    if size is not None:
        warnings.warn("ignoring size because footprint is set", UserWarning, stacklevel=3)
    return None


def _check_size(size: object, entries: list[int]) -> None:
    if any(entry < 1 for entry in entries):
        raise RuntimeError(f"size is {size!r}; a window must be at least 1 long")


def _checked_line(input: ArrayLike, size: int, axis: int, mode: str, origin: int) -> NDArray[Any]:
    """Unlike the others, the filters along one axis also check a window of less than two cells."""
    x = np.asarray(input)
    checked_axes(integer("axis", axis), x.ndim, "axis")
    _check_size(size, [integer("size", size)])
    padding_for(size, origin)
    pad_mode_for(mode)
    return x


def _separable_box(
    x: NDArray[Any], size: Any, origin: PerAxis, mode: Modes, axes: PerAxis | None
) -> Box:
    """SciPy's maximum, minimum and uniform filters truncate a size that is a float."""
    filtered_axes = checked_axes(axes, x.ndim)
    sizes = [
        int(each) if isinstance(each, float | np.floating) else integer("size", each)
        for each in per_axis("size", size, filtered_axes)
    ]
    return box_of(filtered_axes, sizes, origin, mode)


def _extreme(
    op: str,
    x: NDArray[Any],
    size: PerAxis | None,
    footprint: ArrayLike | None,
    output: Output,
    mode: Modes,
    cval: float,
    origin: PerAxis,
    axes: PerAxis | None,
) -> NDArray[Any]:
    if reason := _why_not_pooled(x, footprint):
        theirs = _from_scipy(f"{op}imum_filter", reason)
        return theirs(x, size, footprint, output, mode, cval, origin, axes=axes)
    box = _separable_box(x, size if footprint is None else np.shape(footprint), origin, mode, axes)
    return filtered(x, box, output, cval, op)


def _rank_box(
    x: NDArray[Any],
    size: PerAxis | None,
    footprint: ArrayLike | None,
    origin: PerAxis,
    mode: Modes,
    axes: PerAxis | None,
) -> Box:
    filtered_axes = checked_axes(axes, x.ndim)
    if footprint is None:
        sizes = [integer("size", each) for each in per_axis("size", size, filtered_axes)]
        _check_size(size, sizes)
    elif len(sizes := list(np.shape(footprint))) != len(filtered_axes):
        raise RuntimeError(
            f"footprint.ndim ({len(sizes)}) must match len(axes) ({len(filtered_axes)}); "
            "give the footprint one axis for each filtered axis"
        )
    for length, shift in zip(sizes, per_axis("origin", origin, filtered_axes), strict=True):
        padding_for(length, shift)
    return box_of(filtered_axes, sizes, origin, mode)


def _ranked(
    x: NDArray[Any], box: Box, rank: int, output: Output, mode: Modes, cval: float
) -> NDArray[Any]:
    last = box.cells - 1
    if not -box.cells <= rank <= last:
        raise RuntimeError(
            f"rank is {rank}, but the window has {box.cells} cells; "
            f"use one from {-box.cells} to {last}"
        )
    rank %= box.cells
    if rank in (0, last):
        return filtered(x, box, output, cval, "max" if rank else "min")
    if not isinstance(mode, str):
        raise RuntimeError(f"mode is {mode!r}, but a rank filter takes one mode for all axes")
    # In floating point, q * last may fall just short of the rank or just past it.
    return filtered(x, box, output, cval, "quantile", q=rank / last, method="nearest")
