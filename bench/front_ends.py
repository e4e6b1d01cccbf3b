"""Times `ndpool.ndimage` and `ndpool.xarray` against SciPy and xarray, on one thread.

Both sides get the same call. Prints a Markdown table for each part.
"""

import argparse
import importlib.metadata
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ndpool
from bench.least_times import least_times

MISSING_SHARE = 0.3
MOST_PASSES = 7
SECONDS_PER_JOB = 1.0

STATISTICS = ("mean", "sum", "min", "max", "std", "var", "median", "count")
FILTERS = ("maximum", "uniform", "median", "percentile")


@dataclass(frozen=True)
class Job:
    ours: Callable[[], Any]
    peer: Callable[[], Any]
    check: Callable[[Any, Any], None]


# A title, and a job for each column.
Row = tuple[str, list[Job]]


def _noise(shape: tuple[int, ...], dtype: str, missing_share: float = 0) -> NDArray[Any]:
    generator = np.random.default_rng(0)
    values = (generator.random(shape) * 250).astype(dtype)
    if missing_share:
        values[generator.random(shape) < missing_share] = np.nan
    return values


def _filter_row(shape: tuple[int, ...], dtype: str, size: int) -> Row:
    from scipy import ndimage as theirs

    from ndpool import ndimage as ours

    x = _noise(shape, dtype)
    jobs = []
    for name in FILTERS:
        arguments = (x, 25, size) if name == "percentile" else (x, size)
        calls = (partial(getattr(each, f"{name}_filter"), *arguments) for each in (ours, theirs))
        # SciPy truncates an integer mean after each axis.
        tolerance = 0 if name != "uniform" else 1e-3 if x.dtype.kind == "f" else x.ndim
        check = partial(np.testing.assert_allclose, rtol=0, atol=tolerance)
        jobs.append(Job(next(calls), next(calls), check))
    return f"{'x'.join(map(str, shape))} {dtype}, size {size}", jobs


def _ndimage_rows() -> Iterator[Row]:
    for dtype in ("uint8", "float32"):
        yield _filter_row((1024, 1024), dtype, 3)
        yield _filter_row((512, 512), dtype, 15)
    yield _filter_row((64, 128, 128), "uint16", 3)
    yield _filter_row((1 << 20,), "float64", 101)


def _check_labelled(ours: Any, theirs: Any) -> None:
    import xarray

    # bottleneck's float32 sums drift, and a variance is up to 250 ** 2 / 4.
    scale = float(abs(theirs).max())
    xarray.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3 * scale)


def _xarray_row(title: str, array: Any, kind: str, **arguments: Any) -> Row:
    def call(name: str, is_ours: bool) -> Any:
        return getattr(getattr(array.ndpool if is_ours else array, kind)(**arguments), name)()

    calls = [(partial(call, name, True), partial(call, name, False)) for name in STATISTICS]
    given = ", ".join(f"{key}={value!r}" for key, value in arguments.items())
    return f"{title} `{given}`", [Job(*each, _check_labelled) for each in calls]


def _labelled(dtype: str, missing_share: float, **sizes: int) -> Any:
    import xarray

    import ndpool.xarray  # noqa: F401

    # By default xarray leaves bottleneck unused, and is far slower at rolling extremes and medians.
    xarray.set_options(use_bottleneck=True, use_numbagg=True)  # type: ignore[no-untyped-call]
    coords: dict[str, Any] = {dim: np.linspace(0, 90, length) for dim, length in sizes.items()}
    if "time" in sizes:
        coords["time"] = np.datetime64("2000", "ns") + np.arange(sizes["time"]).astype("m8[h]")
    values = _noise(tuple(sizes.values()), dtype, missing_share)
    return xarray.DataArray(values, coords, tuple(sizes))


def _coarsen_rows() -> Iterator[Row]:
    grid = _labelled("float32", MISSING_SHARE, time=48, lat=180, lon=360)
    yield _xarray_row("Grid", grid, "coarsen", lat=4, lon=4)
    yield _xarray_row("Grid", grid, "coarsen", time=7, boundary="pad")
    raster = _labelled("uint16", 0, y=2048, x=2048)
    yield _xarray_row("Raster", raster, "coarsen", y=2, x=2)
    yield _xarray_row("Series", _labelled("float64", 0, time=24 << 16), "coarsen", time=24)


def _rolling_rows() -> Iterator[Row]:
    grid = _labelled("float32", MISSING_SHARE, time=48, lat=180, lon=360)
    yield _xarray_row("Grid", grid, "rolling", time=7, min_periods=4)
    series = _labelled("float64", 0, time=24 << 16)
    yield _xarray_row("Series", series, "rolling", time=24)
    gappy = _labelled("float64", MISSING_SHARE, time=24 << 16)
    yield _xarray_row("Series with gaps", gappy, "rolling", time=24, min_periods=12)
    yield _xarray_row("Short series", series[: 1 << 18], "rolling", time=1000)
    yield _xarray_row("Map", grid[:4], "rolling", lat=5, lon=5, center=True, min_periods=1)


PARTS = {
    "ndimage": (_ndimage_rows, FILTERS, ("scipy",)),
    "coarsen": (_coarsen_rows, STATISTICS, ("xarray", "bottleneck", "numbagg")),
    "rolling": (_rolling_rows, STATISTICS, ("xarray", "bottleneck", "numbagg")),
}


def _speed_up(job: Job) -> float:
    job.check(job.ours(), job.peer())
    start = time.perf_counter()
    first = least_times([job.ours, job.peer], 1)
    passes = min(int(SECONDS_PER_JOB / (time.perf_counter() - start)), MOST_PASSES) - 1
    ours, theirs = map(min, first, least_times([job.ours, job.peer], passes))
    return theirs / ours


def _print_part(name: str) -> list[float]:
    rows, columns, peers = PARTS[name]
    versions = ", ".join(f"{peer} {importlib.metadata.version(peer)}" for peer in peers)
    print(f"\n{name}: speed-up over {versions}\n")
    print(f"| Job | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    ratios = []
    for title, jobs in rows():
        row = list(map(_speed_up, jobs))
        cells = (f"{each:.{0 if each >= 10 else 1 if each >= 2 else 2}f}" for each in row)
        print(f"| {title} | {' | '.join(cells)} |", flush=True)
        ratios += row
    print(f"\nGeometric mean {geometric_mean(ratios):.1f}, least {min(ratios):.2f}")
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-front-ends", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}; choose from {', '.join(PARTS)}")
    os.environ["NUMBA_NUM_THREADS"] = "1"  # Numba reads it when it is imported.
    ndpool.set_num_threads(1)
    print(ndpool.build_info()["isa"])
    ratios = {name: _print_part(name) for name in names}
    if {"coarsen", "rolling"} <= set(ratios):
        both = geometric_mean(ratios["coarsen"] + ratios["rolling"])
        print(f"\nGeometric mean over coarsening and rolling {both:.1f}")


if __name__ == "__main__":
    main()
