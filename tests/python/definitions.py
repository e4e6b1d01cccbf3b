"""Pooling by its definition in NumPy: pad, take the windows, and reduce each one's valid cells."""

import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ndpool import Spec

OWN_KEYWORDS = {"lp": {"p": 3}, "blend": {"blend": 0.25}, "quantile": {"q": 0.3}}
PAD_MODES = ["constant", "edge", "reflect", "symmetric", "wrap"]


def commonest(cells):
    values, counts = np.unique(cells, return_counts=True)
    return np.nan if np.isnan(values[-1]) else values[counts.argmax()]


STATISTICS = {
    "max": np.max,
    "min": np.min,
    "avg": np.mean,
    "sum": np.sum,
    "lp": lambda cells: np.linalg.norm(cells, 3),
    "blend": lambda cells: 0.75 * cells.max() + 0.25 * cells.mean(),
    "var": np.var,
    "std": np.std,
    "median": np.median,
    "quantile": lambda cells: np.quantile(cells, 0.3),
    "mode": commonest,
}


def spec_of(op, *window, **keywords):
    return Spec(op, *window, **OWN_KEYWORDS.get(op, {}) | keywords)


def windows(x, kernel, stride, padding, modes, constant, nothing):
    """The windows of the last two axes along a new last one. `nothing` pads without a mode."""
    modes = modes if isinstance(modes, tuple) else (modes, modes)
    # A corner holds nothing if either of its axes does, and else the constant if either does.
    for axis in sorted((-2, -1), key=lambda i: {"constant": 1, None: 2}.get(modes[i], 0)):
        sides = [(0, 0)] * x.ndim
        sides[axis] = (padding, padding)
        if modes[axis] in (None, "constant"):
            x = np.pad(x, sides, constant_values=nothing if modes[axis] is None else constant)
        else:
            x = np.pad(x, sides, modes[axis])
    view = sliding_window_view(x, kernel, (-2, -1))[..., ::stride, ::stride, :, :]
    return view.reshape(*view.shape[:-2], -1)


def pooled(
    op, x, window, *, pad_mode=None, pad_value=0, where=True, weights=None, min_count=1
) -> np.ma.MaskedArray:
    """A float64 result, masked where a window has too few valid cells or no weight."""

    def windows_of(array, constant, nothing):
        return windows(np.broadcast_to(array, x.shape), *window, pad_mode, constant, nothing)

    cells, valid = windows_of(x.astype(np.float64), pad_value, 0), windows_of(where, True, False)
    shares = windows_of(1 if weights is None else weights, 1, 0).astype(np.float64)
    result = np.ma.masked_all(cells.shape[:-1])
    statistic = STATISTICS.get(op, op)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        for at in np.ndindex(result.shape):
            kept, share = cells[at][valid[at]], shares[at][valid[at]]
            if len(kept) >= min_count and share.sum() != 0:
                result[at] = statistic(kept) if weights is None else np.average(kept, weights=share)
    return result


def streamed(stream, cuts, x, axis=-1, **masks):
    """The joined results of pushing `x` in the chunks that `cuts` make."""
    parts = []
    for index in np.split(np.arange(x.shape[axis]), cuts):
        own = {
            name: each if each.shape[axis] == 1 else each.take(index, axis)
            for name, each in masks.items()
        }
        parts.append(stream.push(x.take(index, axis), **own))
    join = np.ma.concatenate if np.ma.isMaskedArray(parts[0]) else np.concatenate
    return join([*parts, stream.flush()], axis)
