"""Times pooling that skips missing cells, on one thread. Prints a Markdown table."""

import argparse
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ndpool
from bench.least_times import least_times

MISSING_SHARE = 0.3
NODATA = -9999
PASSES = 7


@dataclass(frozen=True)
class Job:
    title: str
    skipping: Callable[[], Any]
    plain: Callable[[], Any]  # the same windows on clean data
    peer_name: str
    peer: Callable[[], Any]
    tolerance: float


def _clean_and_holed(
    shape: tuple[int, ...], dtype: str, missing: float
) -> tuple[NDArray[Any], NDArray[Any]]:
    generator = np.random.default_rng(0)
    clean = (generator.random(shape, np.float32) * 100).astype(dtype)
    holed = clean.copy()
    holed[generator.random(shape, np.float32) < MISSING_SHARE] = missing
    return clean, holed


def _grid_jobs() -> Iterator[Job]:
    import bottleneck
    import numbagg

    clean, holed = _clean_and_holed((24, 720, 1440), "float32", np.nan)
    blocks = holed.reshape(24, 180, 4, 360, 4)
    functions: list[tuple[str, Callable[..., Any], Callable[..., Any]]] = [
        ("mean", ndpool.avg_pool, numbagg.nanmean),
        ("max", ndpool.max_pool, numbagg.nanmax),
    ]
    for name, ours, theirs in functions:
        yield Job(
            f"4x4 {name} of 24x720x1440 float32",
            partial(ours, holed, (4, 4), missing=np.nan),
            partial(ours, clean, (4, 4)),
            f"numbagg {numbagg.__version__}",
            partial(theirs, blocks, axis=(2, 4)),
            tolerance=1e-3,
        )
    yield Job(
        "4x4 mean of the same, by `where`",
        partial(ndpool.avg_pool, clean, (4, 4), where=~np.isnan(holed)),
        partial(ndpool.avg_pool, clean, (4, 4)),
        f"numbagg {numbagg.__version__}",
        partial(numbagg.nanmean, blocks, axis=(2, 4)),
        tolerance=1e-3,
    )
    area = np.cos(np.linspace(-1.5, 1.5, 720, dtype=np.float32))[:, None]
    area_blocks = area.reshape(180, 4, 1, 1)
    yield Job(
        "4x4 mean of the same, with a weight for each row",
        partial(ndpool.avg_pool, holed, (4, 4), missing=np.nan, weights=area),
        partial(ndpool.avg_pool, clean, (4, 4)),
        f"numbagg {numbagg.__version__}",
        lambda: (
            numbagg.nansum(blocks * area_blocks, axis=(2, 4))
            / numbagg.nansum((blocks == blocks) * area_blocks, axis=(2, 4))
        ),
        tolerance=1e-3,
    )
    rolling = partial(ndpool.avg_pool, kernel=(7,), stride=1, padding="causal", axes=0)
    yield Job(
        "Rolling mean of 7 down its first axis, at least 4 valid",
        partial(rolling, holed, missing=np.nan, min_count=4),
        partial(rolling, clean),
        f"bottleneck {bottleneck.__version__}",
        partial(bottleneck.move_mean, holed, 7, min_count=4, axis=0),
        tolerance=1e-3,
    )


def _raster_jobs() -> Iterator[Job]:
    import rasterio

    side = 4096
    clean, holed = _clean_and_holed((side, side), "int16", NODATA)
    with rasterio.open(
        "", "w+", "MEM", side, side, 1, None, rasterio.Affine.scale(30), "int16", NODATA
    ) as raster:
        raster.write(holed, 1)
        average = rasterio.enums.Resampling.average
        yield Job(
            "2x2 mean of 4096x4096 int16",
            partial(ndpool.avg_pool, holed, (2, 2), missing=NODATA),
            partial(ndpool.avg_pool, clean, (2, 2)),
            f"GDAL {rasterio.__gdal_version__}",
            partial(raster.read, 1, out_shape=(side // 2, side // 2), resampling=average),
            tolerance=1,  # GDAL rounds halves up.
        )


def _row(job: Job) -> str:
    np.testing.assert_allclose(job.skipping(), job.peer(), rtol=0, atol=job.tolerance)
    ours, plain, theirs = least_times([job.skipping, job.plain, job.peer], PASSES)
    figures = f"{ours * 1e3:.0f} | {ours / plain:.2f} | {job.peer_name} | {theirs / ours:.2f}"
    return f"| {job.title} | {figures} |"


def main() -> None:
    argparse.ArgumentParser(prog="scripts/bench-missing", description=__doc__).parse_args()
    os.environ["NUMBA_NUM_THREADS"] = "1"  # Numba reads it when it is imported.
    ndpool.set_num_threads(1)
    print(f"{ndpool.build_info()['isa']}, {MISSING_SHARE:.0%} of the cells missing\n")
    print("| Job | ms | Time / plain | Peer | Speed-up |\n|---|---|---|---|---|")
    for jobs in (_grid_jobs, _raster_jobs):
        for job in jobs():
            print(_row(job), flush=True)


if __name__ == "__main__":
    main()
