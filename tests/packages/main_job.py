"""Pools an array as a function and as a command. It runs where only ndpool and NumPy are."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import ndpool

assert Path(ndpool.__file__).is_relative_to(sys.prefix)

x = np.random.default_rng(0).random((2, 8, 96, 96), np.float32)
windows = x.reshape(2, 8, 48, 2, 48, 2)
np.testing.assert_array_equal(ndpool.max_pool(x, 2), windows.max(axis=(3, 5)))

np.save("x.npy", x)
subprocess.run(["ndpool", "run", "x.npy", "y.npy", "--op", "avg", "--kernel", "2,2"], check=True)
np.testing.assert_allclose(np.load("y.npy"), windows.mean(axis=(3, 5)), rtol=1e-5)
