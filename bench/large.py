"""Times streams, Dask arrays and large files from Python. Prints Markdown tables."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import bottleneck
import dask.array as da
import numpy as np
import zarr
from skimage.measure import block_reduce

import ndpool

ROUNDS = 5
REDUCERS = {"max": np.max, "avg": np.mean}
RANDOM = np.random.default_rng(0)
# The peak is read by the command's own process, since `getrusage` counts its parent's too.
MEASURED_RUN = """
import re, sys
from ndpool.__main__ import main
status = main(sys.argv[1:])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
sys.exit(status)
"""


def header(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n|{'---|' * len(titles)}")


def race(work: str, theirs: Callable[[], Any], ours: Callable[[], Any], tolerance: float) -> None:
    """Checks that both agree, then times them in turn."""
    np.testing.assert_allclose(np.ravel(ours()), np.ravel(theirs()), rtol=tolerance)
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(ROUNDS):
        for contender, taken in zip((theirs, ours), times, strict=True):
            start = time.perf_counter()
            contender()
            taken.append(time.perf_counter() - start)
    peer, own = map(statistics.median, times)
    print(f"| {work} | {peer * 1e3:.1f} | {own * 1e3:.1f} | {peer / own:.1f} |", flush=True)


def streamed(signal: Any, spec: ndpool.Spec) -> Any:
    stream = ndpool.Stream(spec, 0)
    return np.concatenate([stream.push(chunk) for chunk in signal.reshape(-1, 4096)])


def moving(function: Any, signal: Any, window: int) -> Any:
    return function(signal, window)[window - 1 :]


def signals() -> None:
    signal = RANDOM.random(1 << 22, np.float32)
    ndpool.set_num_threads(1)
    header("Work", "bottleneck, ms", "ndpool, ms", "Ratio")
    for op, function in (("max", bottleneck.move_max), ("avg", bottleneck.move_mean)):
        for window in (10, 1000):
            spec = ndpool.Spec(op, (window,), 1)
            peer = partial(moving, function, signal, window)
            # bottleneck's running sum drifts, hence the tolerance.
            for how, ours in (("whole", ndpool.pool), ("in chunks", streamed)):
                race(f"{op} {window}, {how}", peer, partial(ours, signal, spec), 1e-2)


def computed(function: Any, *arguments: Any) -> Any:
    return function(*arguments).compute()


def dask_arrays() -> None:
    image = RANDOM.random((4096, 4096), np.float32)
    chunked = da.from_array(image, chunks=1024).persist()
    ndpool.set_num_threads(1)
    for peer in ("coarsen", "block_reduce"):
        header("Work", f"`{peer}`, ms", "ndpool, ms", "Ratio")
        for op, reducer in REDUCERS.items():
            for side in (2, 8):
                spec = ndpool.Spec(op, (side, side))
                if peer == "coarsen":
                    theirs = partial(computed, da.coarsen, reducer, chunked, {0: side, 1: side})
                    ours = partial(computed, ndpool.pool, chunked, spec)
                else:
                    theirs = partial(block_reduce, image, side, reducer)
                    ours = partial(ndpool.pool, image, spec)
                race(f"{op} {side}x{side}", theirs, ours, 1e-5)


def files(budget_mib: int = 128) -> None:
    shape, band = (budget_mib * 128, 16384), 1024
    header("File", "Pooling", f"Peak, MiB (budget {budget_mib})", "Seconds")
    with tempfile.TemporaryDirectory(dir="build") as name:
        folder = Path(name)
        rows = RANDOM.random((band, shape[1]), np.float32)
        stores = {
            ".npy": np.lib.format.open_memmap(folder / "in.npy", "w+", np.float32, shape),
            ".zarr": zarr.create_array(
                folder / "in.zarr", shape=shape, chunks=(band, band), dtype="f4"
            ),
        }
        for suffix, store in stores.items():
            for start in range(0, shape[0], band):
                store[start : start + band] = rows
            for options in ("--kernel 3,3 --stride 2 --padding 1", "--op avg --global --axes 0,1"):
                paths = [str(folder / f"{stem}{suffix}") for stem in ("in", "out")]
                words = ["run", *paths, "--memory", f"{budget_mib}M", *options.split()]
                started = time.perf_counter()
                printed = subprocess.check_output([sys.executable, "-c", MEASURED_RUN, *words])
                peak, taken = int(printed.split()[-1]) / 1024, time.perf_counter() - started
                print(f"| {suffix} | `{options}` | {peak:.0f} | {taken:.1f} |", flush=True)


def main() -> None:
    parts: dict[str, Callable[[], None]] = {"signals": signals, "dask": dask_arrays, "files": files}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()


if __name__ == "__main__":
    main()
