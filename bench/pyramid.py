"""Times four levels of a pyramid, in memory and on the disk. Prints Markdown tables."""

import argparse
import contextlib
import io
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ndpool
from bench.least_times import least_times
from ndpool._cli import main as ndpool_command

LEVELS = 4
SHAPE = (256, 512, 512)


def _scan() -> NDArray[np.uint16]:
    """Smooth brightness under a camera's noise, which compresses as a microscope's volumes do."""
    generator = np.random.default_rng(0)
    z, y, x = (np.sin(np.arange(n, dtype=np.float32) / 40) for n in SHAPE)
    brightness: NDArray[np.uint16] = (2000 + 1500 * z[:, None, None] * y[:, None] * x).astype(
        np.uint16
    )
    brightness += generator.integers(0, 128, SHAPE, np.uint16)
    return brightness


def _memory_rows(scan: NDArray[Any]) -> Iterator[str]:
    import tinybrain

    # tinybrain's fast kernels need x, y and z in Fortran's order, which is the same memory.
    jobs = [
        ("mean", scan, (2, 2, 2), "avg", tinybrain.downsample_with_averaging),
        ("mean", scan, (2, 2, 1), "avg", tinybrain.downsample_with_averaging),
        (
            "mean",
            (scan >> 4).astype(np.uint8),
            (2, 2, 2),
            "avg",
            tinybrain.downsample_with_averaging,
        ),
        ("mean", scan.astype(np.float32), (2, 2, 2), "avg", tinybrain.downsample_with_averaging),
        ("max", scan, (2, 2, 2), "max", tinybrain.downsample_with_max_pooling),
    ]
    for title, volume, factor, op, peer in jobs:
        ours = partial(ndpool.pyramid, volume.T, factor, LEVELS, op)
        theirs = partial(peer, volume.T, factor, num_mips=LEVELS)
        for level, other in zip(ours(), theirs(), strict=True):
            # tinybrain rounds down.
            np.testing.assert_allclose(level, other.reshape(level.shape), rtol=0, atol=1)
        own, peers = least_times([ours, theirs], passes=3)
        sides = "x".join(map(str, factor[::-1]))
        yield f"| {title} of {volume.dtype}, {sides} | {own * 1e3:.0f} | {peers / own:.2f} |"


def _open(path: Path, **options: Any) -> Any:
    import tensorstore

    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path)}, **options}
    return tensorstore.open(spec, create="metadata" in options).result()


def _with_tensorstore(source: Path, output: Path, metadata: list[Any]) -> None:
    """Writes the same arrays. Each level is made from the one before, which is its quickest way."""
    import tensorstore

    shutil.rmtree(output, ignore_errors=True)
    below = _open(source)
    for number, each in enumerate(metadata):
        level = _open(output / str(number), metadata=each)
        level.write(tensorstore.downsample(below, [2] * 3, "mean") if number else below).result()
        below = level


def _with_ndpool(words: list[str]) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        if ndpool_command(words):
            raise SystemExit("error: ndpool pyramid failed")


def _peak_mebibytes(words: list[str]) -> float:
    code = (
        "import sys; from ndpool._cli import main; assert not main(sys.argv[1:]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    return int(subprocess.check_output([sys.executable, "-c", code, *words]).split()[-1]) / 1024


def _disk_rows(scan: NDArray[Any], folder: Path) -> Iterator[str]:
    import zarr

    source, ours, theirs = folder / "in.zarr", folder / "ours.zarr", folder / "theirs.zarr"
    zarr.create_array(source, data=scan, chunks=(64, 128, 128))
    for memory in ("1G", "160M"):
        words = ["pyramid", str(source), str(ours), "--levels", str(LEVELS), "--memory", memory]
        peak = _peak_mebibytes(words)
        metadata = [json.loads((ours / f"{n}/zarr.json").read_text()) for n in range(LEVELS + 1)]
        calls: list[Callable[[], object]] = [
            partial(_with_ndpool, words),
            partial(_with_tensorstore, source, theirs, metadata),
        ]
        own, peers = least_times(calls, passes=3)
        for number in range(LEVELS + 1):
            # tensorstore rounds at each level.
            written = (_open(each / str(number)).read().result() for each in (ours, theirs))
            np.testing.assert_allclose(next(written), next(written), rtol=0, atol=number)
        yield f"| {memory} | {peak:.0f} | {own:.2f} | {own / peers:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-pyramid", description=__doc__)
    parser.add_argument("part", nargs="?", choices=("memory", "disk"), help="both by default")
    part = parser.parse_args().part
    scan = _scan()
    print(f"{ndpool.build_info()['isa']}, {'x'.join(map(str, SHAPE))}, {LEVELS} levels")
    if part != "memory":
        print("\n| --memory | Peak, MiB | Seconds | Time / tensorstore |\n|---|---|---|---|")
        with tempfile.TemporaryDirectory() as folder:
            for row in _disk_rows(scan, Path(folder)):
                print(row, flush=True)
    if part != "disk":
        ndpool.set_num_threads(1)
        print("\n| On one thread | ms | Speed-up over tinybrain |\n|---|---|---|")
        for row in _memory_rows(scan):
            print(row, flush=True)


if __name__ == "__main__":
    main()
