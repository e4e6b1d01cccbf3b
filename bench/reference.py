"""The expected results, in plain NumPy on row-major arrays, one axis at a time."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.layers import Axis, Layer

Array = NDArray[Any]


def _taps(axis: Axis) -> Iterator[tuple[slice, slice]]:
    """For each tap, the outputs where it is inside the input, and the cells it reads there."""
    for tap in range(axis.kernel):
        offset = tap * axis.dilation - axis.before
        first = max(0, -(offset // axis.stride))
        last = min(axis.output - 1, (axis.input - 1 - offset) // axis.stride)
        if first <= last:
            start, stop = first * axis.stride + offset, last * axis.stride + offset + 1
            yield slice(first, last + 1), slice(start, stop, axis.stride)


def _bins(axis: Axis) -> list[slice]:
    n, m = axis.input, axis.output
    return [slice(i * n // m, -(-(i + 1) * n // m)) for i in range(m)]


def _along(dimension: int, part: slice) -> tuple[slice, ...]:
    return (slice(None),) * dimension + (part,)


def _resized(x: Array, dimension: int, length: int) -> tuple[int, ...]:
    return (*x.shape[:dimension], length, *x.shape[dimension + 1 :])


def _fold(x: Array, layer: Layer, combine: np.ufunc, identity: Any) -> Array:
    """Reduces every window, in the type of `identity`."""
    for dimension, axis in enumerate(layer.axes, 2):
        if layer.adaptive:
            parts = [x[_along(dimension, cells)] for cells in _bins(axis)]
            x = np.stack([combine.reduce(p, dimension, identity.dtype) for p in parts], dimension)
            continue
        folded = np.full(_resized(x, dimension, axis.output), identity)
        for outputs, cells in _taps(axis):
            target = folded[_along(dimension, outputs)]
            combine(target, x[_along(dimension, cells)], out=target)
        x = folded
    return x


def _divide(sums: Array, layer: Layer) -> Array:
    if layer.has_kernel and not layer.is_padded:
        sums /= math.prod(layer.each("kernel"))
        return sums
    for dimension, axis in enumerate(layer.axes, 2):
        if layer.adaptive:
            counts = np.array([cells.stop - cells.start for cells in _bins(axis)])
        else:
            pad = axis.before if layer.count_include_pad else 0
            counts = np.zeros(axis.output, np.int64)
            for outputs, _ in _taps(
                axis._replace(input=axis.input + 2 * pad, before=axis.before - pad)
            ):
                counts[outputs] += 1
        sums /= counts.reshape(-1, *[1] * (sums.ndim - dimension - 1))
    return sums


def pool(x: Array, layer: Layer) -> Array:
    if layer.reduction == "max":
        return _fold(x, layer, np.maximum, np.float32(-np.inf))
    averages = _divide(_fold(x, layer, np.add, np.float64(0)), layer)
    return np.rint(averages) if layer.dtype == "uint8" else averages


def winners(x: Array, layer: Layer) -> Array:
    """The offset within its plane of each window's first maximum. `x` is float32, without NaN."""
    cells = math.prod(layer.each("input"))
    bits = x.view(np.int32).astype(np.int64)
    ordered = np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)
    # A key orders by value, then prefers the earlier cell.
    keys = (ordered << 32) + np.arange(cells)[::-1].reshape(layer.each("input"))
    best = _fold(keys, layer, np.maximum, np.int64(np.iinfo(np.int64).min))
    return cells - 1 - (best & 0xFFFFFFFF)


def max_gradient(gradient: Array, indices: Array, layer: Layer) -> Array:
    cells = math.prod(layer.each("input"))
    planes = layer.batch * layer.channels
    flat = indices.reshape(planes, -1) + cells * np.arange(planes)[:, None]
    return np.bincount(flat.ravel(), gradient.ravel(), planes * cells).reshape(layer.shape)


def average_gradient(gradient: Array, layer: Layer) -> Array:
    shares = _divide(gradient.astype(np.float64), layer)
    for dimension, axis in enumerate(layer.axes, 2):
        spread = np.zeros(_resized(shares, dimension, axis.input))
        for outputs, cells in _taps(axis):
            spread[_along(dimension, cells)] += shares[_along(dimension, outputs)]
        shares = spread
    return shares
