"""CUDA arrays without a GPU. Each test has a process of its own, as a driver cannot be unloaded."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest

import ndpool

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def has_driver():
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def run_python(*arguments, **environment):
    finished = subprocess.run(
        [sys.executable, *arguments],
        cwd=HERE,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.mark.skipif(not ndpool.build_info()["cuda"], reason="built without CUDA")
def test_arrays_on_the_simulator(tmp_path):
    driver = tmp_path / "libcuda.so.1"
    includes = [f"-I{ROOT / folder}" for folder in ("include", "src", "tests")]
    flags = ["-std=c++20", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", *includes]
    source = ROOT / "tests/cuda/simulator.cpp"
    subprocess.run([os.environ.get("CXX", "c++"), *flags, source, "-o", driver], check=True)
    options = ["-q", "-p", "no:cacheprovider", "-o", "addopts="]
    run_python(
        *("-m", "pytest", *options, "cuda_simulated.py"),
        NDPOOL_SIMULATOR=str(driver),
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )


@pytest.mark.skipif(has_driver(), reason="this machine has a CUDA driver")
def test_without_a_driver_cuda_is_refused_and_the_cpu_works():
    printed = run_python(
        "-c",
        """if True:
        import numpy as np, ndpool, cuda_stand_ins
        try:
            ndpool.max_pool(cuda_stand_ins.CuPyArray.without_memory(), (2,))
        except RuntimeError as error:
            print(error)
        print(ndpool.max_pool(np.arange(4), (2,)))
        """,
    )
    built = ndpool.build_info()["cuda"]
    assert ("driver could not be loaded" if built else "built without CUDA") in printed
    assert printed.endswith("use the CPU\n[1 3]\n")
