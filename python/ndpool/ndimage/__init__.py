"""The box filters of `scipy.ndimage`, with its signatures.

>>> import numpy as np
>>> from ndpool import ndimage
>>> ndimage.median_filter(np.array([1, 90, 3, 4, 8]), size=3, mode="nearest")
array([1, 3, 4, 4, 8])

SciPy is needed only for what is handed to it, such as a footprint that is not a box.
"""

from ._filters import (
    maximum_filter,
    maximum_filter1d,
    median_filter,
    minimum_filter,
    minimum_filter1d,
    percentile_filter,
    rank_filter,
    uniform_filter,
    uniform_filter1d,
)

__all__ = [
    "maximum_filter",
    "maximum_filter1d",
    "median_filter",
    "minimum_filter",
    "minimum_filter1d",
    "percentile_filter",
    "rank_filter",
    "uniform_filter",
    "uniform_filter1d",
]
