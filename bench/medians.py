"""Times medians, quantiles and modes on one thread. Prints Markdown tables."""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

import ndpool
from bench.least_times import least_times
from ndpool import Spec

Call = Callable[[], Any]

IMAGE = (1024, 1024)
VOLUME = (32, 256, 256)
SIGNAL = (1 << 22,)
LABELS = (128, 512, 512)
MISSING_SHARE = 0.3
MOST_PASSES = 15
CHECKED_OUTPUTS = 200

TYPES = ("uint8", "int8", "uint16", "int16", "float16", "int32", "float32", "uint64", "float64")
SIDES = (2, 3, 4, 5, 6, 7, 8, 9, 11, 15, 16, 21, 25, 31, 33, 63)


def _noise(shape: Sequence[int], dtype: str) -> NDArray[Any]:
    generator = np.random.default_rng(0)
    if np.dtype(dtype).kind == "f":
        return generator.random(shape).astype(dtype)
    limits = np.iinfo(dtype)
    return generator.integers(limits.min, limits.max, shape, np.dtype(dtype), endpoint=True)


def _times(calls: Sequence[Call], seconds: float) -> list[float]:
    """As many passes as fit in `seconds`, and at least one."""
    start = time.perf_counter()
    first = least_times(calls, 1)
    passes = min(int(seconds / (time.perf_counter() - start)), MOST_PASSES) - 1
    return list(map(min, first, least_times(calls, passes)))


@dataclass(frozen=True)
class Race:
    title: str
    ours: Call
    peer_name: str
    peer: Call
    # Given ndpool's result and the peer's.
    check: Callable[[Any, Any], None] = np.testing.assert_array_equal


def _filter_race(shape: Sequence[int], side: int, dtype: str, peer_name: str) -> Race:
    """Both repeat the edge, which is all that OpenCV can do."""
    import cv2
    from scipy import ndimage

    x = _noise(shape, dtype)
    window = (side,) * x.ndim
    spec = Spec("median", window, 1, side // 2, pad_mode="edge")
    peer = {
        "OpenCV": partial(cv2.medianBlur, x, side, np.empty_like(x)),
        "SciPy": partial(ndimage.median_filter, x, side, output=np.empty_like(x), mode="nearest"),
    }[peer_name]
    title = f"{_text(window)} median of {_text(shape)} {dtype}"
    return Race(title, partial(ndpool.pool, x, spec, out=np.empty_like(x)), peer_name, peer)


def _rolling_race(window: int) -> Race:
    import bottleneck

    x = _noise(SIGNAL, "float64")
    return Race(
        f"Rolling median of {window:,}, {x.size:,} float64",
        partial(ndpool.median_pool, x, (window,), 1),
        "bottleneck",
        lambda: bottleneck.move_median(x, window)[window - 1 :],
    )


def _mode_race(is_noisy: bool) -> Race:
    """Smooth labels fill boxes that the windows do not line up with. Noisy ones are of 8 values."""
    import tinybrain

    generator = np.random.default_rng(0)
    if is_noisy:
        x = generator.integers(1, 9, LABELS, np.uint32)
    else:
        boxes = generator.integers(1, 2**32, [length // 15 + 1 for length in LABELS], np.uint32)
        x = boxes[np.ix_(*(np.arange(length) // 15 for length in LABELS))]

    def counts(chosen: NDArray[Any]) -> Any:
        corners = (x[i::2, j::2, k::2] for i, j, k in np.ndindex(2, 2, 2))
        return sum((corner == chosen).astype(np.uint8) for corner in corners)

    return Race(
        f"2x2x2 mode of {_text(LABELS)} uint32, {'noisy' if is_noisy else 'smooth'}",
        partial(ndpool.mode_pool, x, (2, 2, 2)),
        "tinybrain",
        # It works in Fortran's order.
        lambda: tinybrain.downsample_segmentation(x.T, (2, 2, 2))[0].T,
        # It breaks ties in another way.
        lambda ours, theirs: np.testing.assert_array_equal(counts(ours), counts(theirs)),
    )


def _races() -> Iterator[Race]:
    for side in (3, 5):
        for dtype in ("uint8", "uint16", "float32"):
            yield _filter_race(IMAGE, side, dtype, "OpenCV")
    for side in (7, 15, 31):
        yield _filter_race(IMAGE, side, "uint8", "OpenCV")
    for side in (7, 15):
        yield _filter_race(IMAGE, side, "float32", "SciPy")
    yield _filter_race(VOLUME, 3, "uint16", "SciPy")
    yield from map(_rolling_race, (11, 101, 1001))
    yield from map(_mode_race, (False, True))


def _peers() -> Iterator[str]:
    import cv2

    cv2.setNumThreads(1)
    versions = (f"{name} {version(name)}" for name in ("SciPy", "bottleneck", "tinybrain"))
    yield f"OpenCV {cv2.__version__}, {', '.join(versions)}\n"
    yield "| Job | ms | Peer | Its ms | Speed-up |\n|---|---|---|---|---|"
    for race in _races():
        race.check(race.ours(), race.peer())
        ours, theirs = _times([race.ours, race.peer], seconds=2)
        # A slow peer allows few passes, which are too few for a short call.
        ours = min(ours, *_times([race.ours], seconds=0.3)) if theirs > 0.5 else ours
        figures = f"{ours * 1e3:.3g} | {race.peer_name} | {theirs * 1e3:.4g} | {theirs / ours:.2f}"
        yield f"| {race.title} | {figures} |"


def _checked(x: NDArray[Any], spec: Spec, where: NDArray[Any] | None = None) -> Call:
    """A call, some of whose outputs agree with their sorted windows. The spec has no padding."""
    out = ndpool.pool(x, spec, where=where)
    kernel: Any = spec.kernel
    axes = spec.axes or tuple(range(x.ndim))
    steps = [spec.stride if axis in axes else 1 for axis in range(x.ndim)]
    is_valid = np.ones(x.shape, bool) if where is None else where
    if spec.missing is not None:
        is_valid = is_valid & (x == x) & (x != spec.missing)
    windows, validity = (sliding_window_view(each, kernel, axes) for each in (x, is_valid))
    for at in np.random.default_rng(0).integers(0, out.shape, (CHECKED_OUTPUTS, x.ndim)):
        start = tuple(at * steps)
        cells = np.sort(windows[start][validity[start]])
        if not cells.size:
            continue
        low = high = cells[int(spec.q * (cells.size - 1))]
        if spec.op == "mode":
            values, counts = np.unique(cells, return_counts=True)
            low = high = values[counts.argmax()]
        elif spec.q * (cells.size - 1) % 1:
            high = cells[int(spec.q * (cells.size - 1)) + 1]
        if not low <= out[tuple(at)] <= high:
            raise SystemExit(f"error: {spec} of {x.dtype} {x.shape} is wrong at {at}")
    return partial(ndpool.pool, x, spec, out=out, where=where)


def _size_row(title: str, shape: Sequence[int], spec: Spec) -> str:
    figures = []
    for dtype in TYPES:
        x = _noise(shape, dtype)
        if spec.op == "mode":
            x = (_noise(shape, "uint8") % 8).astype(dtype)
        (taken,) = _times([_checked(x, spec)], seconds=0.05)
        figures.append(f"{taken * 1e9 / np.prod(spec.output_shape(x.shape)):.3g}")
    return f"| {title} | {' | '.join(figures)} |"


def _sizes() -> Iterator[str]:
    """The rows beside those of `_peers`, where a cliff would show."""
    plane, volume, signal = (320, 512), (24, 64, 128), (1 << 18,)
    yield f"Nanoseconds an output\n\n| Window | {' | '.join(TYPES)} |\n{'|---' * (len(TYPES) + 1)}|"
    for window in [*((side, side) for side in SIDES), (3, 7), (7, 3)]:
        yield _size_row(f"Median {_text(window)}", plane, Spec("median", window, 1))
    yield _size_row("Quantile 0.9, 5x5", plane, Spec("quantile", (5, 5), 1, q=0.9))
    yield _size_row(
        "Median 5x5, 3 channels last", (256, 256, 3), Spec("median", (5, 5), 1, axes=(0, 1))
    )
    for side, stride in ((2, 2), (3, 2), (8, 8)):
        title = f"Median {side}x{side}, stride {stride}"
        yield _size_row(title, IMAGE, Spec("median", (side, side), stride))
    for side in (3, 5):
        yield _size_row(f"Median {side}x{side}x{side}", volume, Spec("median", (side,) * 3, 1))
    for length in (10, 11, 33, 101, 1000, 1001, 10_001):
        yield _size_row(f"Rolling median of {length:,}", signal, Spec("median", (length,), 1))
    for shape, side in ((IMAGE, 2), (IMAGE, 4), (VOLUME, 2), (VOLUME, 3)):
        block = (side,) * len(shape)
        yield _size_row(f"Mode {_text(block)}, stride {side}", shape, Spec("mode", block, side))
    yield _size_row("Mode 5x5", plane, Spec("mode", (5, 5), 1))


def _holes() -> Iterator[str]:
    yield f"Time / that on clean data, with {MISSING_SHARE:.0%} of the cells skipped\n"
    yield "| Job | Clean, ms | `missing` | `where` |\n|---|---|---|---|"
    jobs: list[tuple[str, tuple[int, ...], int, int, str]] = [
        *(("median", IMAGE, side, 1, t) for side in (3, 5, 7, 15) for t in ("uint8", "float32")),
        ("median", VOLUME, 3, 1, "uint16"),
        *(("median", (1 << 20,), length, 1, "float64") for length in (11, 1001)),
        ("mode", VOLUME, 2, 2, "uint32"),
    ]
    for op, shape, side, stride, dtype in jobs:
        clean, window = _noise(shape, dtype), (side,) * len(shape)
        missing = np.nan if clean.dtype.kind == "f" else 0
        where = np.random.default_rng(1).random(shape) >= MISSING_SHARE
        holed = clean.copy()
        holed[~where] = missing
        spec = partial(Spec, op, window, stride)
        calls = [
            _checked(clean, spec()),
            _checked(holed, spec(missing=missing)),
            _checked(clean, spec(), where),
        ]
        plain, *others = _times(calls, seconds=1)
        ratios = " | ".join(f"{each / plain:.2f}" for each in others)
        yield f"| {_text(window)} {op} of {_text(shape)} {dtype} | {plain * 1e3:.3g} | {ratios} |"


def _text(sizes: Sequence[int]) -> str:
    return "x".join(map(str, sizes))


TABLES = {"peers": _peers, "sizes": _sizes, "holes": _holes}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-medians", description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of {', '.join(TABLES)}")
    names = parser.parse_args().tables
    for name in set(names) - TABLES.keys():
        parser.error(f"no table {name!r}; choose from {', '.join(TABLES)}")
    ndpool.set_num_threads(1)
    print(ndpool.build_info()["isa"])
    for name in names or TABLES:
        print()
        for line in TABLES[name]():
            print(line, flush=True)


if __name__ == "__main__":
    main()
