import subprocess
import sys

import ml_dtypes
import numpy as np

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = [np.dtype(name) for name in ("float32", "float64", "float16", BFLOAT16)]
INTEGERS = [np.dtype(f"{sign}int{bits}") for bits in (8, 16, 32, 64) for sign in ("", "u")]
DTYPES = [*FLOATS, *INTEGERS, np.dtype(bool)]


def channels_last(x):
    """The same values and shape, with axis 1 innermost in memory."""
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(x, 1, -1)), -1, 1)


LAYOUTS = {"channels_first": np.ascontiguousarray, "channels_last": channels_last}


def assert_same(actual, expected):
    """Equal type, shape and values, where NaN equals NaN."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    wide = np.float32 if actual.dtype == BFLOAT16 else actual.dtype
    np.testing.assert_array_equal(actual.astype(wide), expected.astype(wide))


def assert_close(actual, expected, scale=None):
    """Within the rounding of `actual`'s type. `scale` is the size of the terms that were summed."""
    assert actual.shape == np.shape(expected)
    relative = {"float64": 1e-12, "float32": 1e-5, "float16": 2**-10, "bfloat16": 2**-7}
    tolerance = relative[actual.dtype.name]
    absolute = 0 if scale is None else min(tolerance, 1e-5) * scale
    np.testing.assert_allclose(actual.astype(np.float64), expected, rtol=tolerance, atol=absolute)


def blocks(x, side=2):
    """The non-overlapping windows of the first two axes, on axes 1 and 3."""
    rows, columns = x.shape[0] // side, x.shape[1] // side
    return x[: rows * side, : columns * side].reshape(rows, side, columns, side, *x.shape[2:])


def block_max(x):
    return blocks(x).max(axis=(1, 3))


def run_python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
