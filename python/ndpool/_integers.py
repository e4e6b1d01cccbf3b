"""Turns floats into integers, for results that the engine cannot give in their own type."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


def limits(dtype: np.dtype[Any]) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def round_and_saturate(means: NDArray[Any], dtype: np.dtype[Any]) -> None:
    """Does what the engine does for an average that keeps its integer type."""
    low, high = limits(dtype)
    # float64 rounds the largest 64-bit integers up, to a value that they cannot hold.
    top = float(high) if float(high) == high else math.nextafter(high, 0)
    np.clip(np.rint(means, out=means), float(low), top, out=means)
