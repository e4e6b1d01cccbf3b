"""Pooling of any axes of any NumPy or DLPack array.

>>> import numpy as np
>>> import ndpool
>>> images = np.zeros((8, 3, 224, 224), np.float32)
>>> ndpool.max_pool(images, 3, stride=2, padding=1).shape
(8, 3, 112, 112)
"""

from ._adaptive import (
    adaptive_avg_pool,
    adaptive_max_pool,
    area_pool,
    global_avg_pool,
    global_max_pool,
)
from ._core import Quantization, Spec, Stream, __version__
from ._order_statistics import median_pool, mode_pool, quantile_pool
from ._pool import max_unpool, max_unpool_backward, pool, pool_backward
from ._porting import Translation, translate
from ._pyramid import pyramid
from ._rois import roi_align, roi_align_backward, roi_pool, roi_pool_backward
from ._runtime import build_info, get_num_threads, set_num_threads
from ._segments import segment_pool, segment_pool_backward
from ._sliding import (
    avg_pool,
    blend_pool,
    lp_pool,
    max_pool,
    min_pool,
    std_pool,
    sum_pool,
    var_pool,
)

__all__ = [
    "Quantization",
    "Spec",
    "Stream",
    "Translation",
    "__version__",
    "adaptive_avg_pool",
    "adaptive_max_pool",
    "area_pool",
    "avg_pool",
    "blend_pool",
    "build_info",
    "get_num_threads",
    "global_avg_pool",
    "global_max_pool",
    "lp_pool",
    "max_pool",
    "max_unpool",
    "max_unpool_backward",
    "median_pool",
    "min_pool",
    "mode_pool",
    "pool",
    "pool_backward",
    "pyramid",
    "quantile_pool",
    "roi_align",
    "roi_align_backward",
    "roi_pool",
    "roi_pool_backward",
    "segment_pool",
    "segment_pool_backward",
    "set_num_threads",
    "std_pool",
    "sum_pool",
    "translate",
    "var_pool",
]
