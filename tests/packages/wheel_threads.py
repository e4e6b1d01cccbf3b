"""A wheel pools on its own threads, and then on those of an OpenMP runtime that the host loads.

The argument is such a runtime. It is loaded as PyTorch loads its own.
"""

import ctypes
import sys
from pathlib import Path

import numpy as np

import ndpool

x = np.random.default_rng(0).random((8, 64, 64, 64), np.float32)
expected = x.reshape(8, 64, 32, 2, 32, 2).max(axis=(3, 5))


def threads_started_by_pooling():
    before = len(list(Path("/proc/self/task").iterdir()))
    np.testing.assert_array_equal(ndpool.max_pool(x, 2), expected)
    return len(list(Path("/proc/self/task").iterdir())) - before


ndpool.set_num_threads(3)
assert threads_started_by_pooling() == 2
assert not ndpool.build_info()["openmp"]

openmp = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
do_nothing = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
openmp.GOMP_parallel(do_nothing, None, 5, 0)
ndpool._core.adopt_loaded_openmp()
ndpool.set_num_threads(5)
assert threads_started_by_pooling() == 0  # Its own pool would need two more.
assert ndpool.build_info()["openmp"]
