"""Times jobs where another library is strong or a cliff is likely. Prints Markdown tables."""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import bottleneck
import cv2
import dask
import dask.array as da
import numpy as np
import polars
import torch
from numpy.typing import NDArray

import ndpool
from bench.least_times import least_times

# After its first pass, a row takes as many more as fit in this time.
ROW_SECONDS = 1.0
MOST_PASSES = 25
PEERS = bottleneck, cv2, dask, np, polars, torch


class Row(NamedTuple):
    """Its calls have been checked. The first is the yardstick, and the second is ndpool's."""

    job: str
    yardstick: str
    calls: tuple[Callable[[], object], Callable[[], object]]


def _noise(shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    random = np.random.default_rng(0)
    if np.dtype(dtype).kind == "f":
        return random.random(shape).astype(dtype)
    return random.integers(0, np.iinfo(dtype).max, shape, np.dtype(dtype), endpoint=True)


def _pooling(x: Any, spec: ndpool.Spec, expected: Any, atol: float = 0) -> Callable[[], object]:
    """The call, with its output allocated, once it has given what is expected."""
    out = ndpool.pool(x, spec)
    np.testing.assert_allclose(out, expected, rtol=0, atol=atol)
    return partial(ndpool.pool, x, spec, out=out)


def _opencv() -> Iterator[Row]:
    # OpenCV rounds ties up and ndpool to even, so the results may differ by 1.
    shapes = {"grey": (2048, 2048), "RGB": (2048, 2048, 3)}
    for colours, shape in shapes.items():
        x = _noise(shape, "uint8")
        out = np.empty((1024, 1024, *shape[2:]), x.dtype)
        resize = partial(cv2.resize, x, (1024, 1024), out, interpolation=cv2.INTER_AREA)
        ours = _pooling(x, ndpool.Spec("avg", 2, axes=(0, 1)), resize(), 1)
        yield Row(f"Halving 2048x2048 {colours} uint8", "cv2.resize", (resize, ours))
    for colours, dtype in (("grey", "uint16"), ("RGB", "uint8"), ("RGB", "float32")):
        x = _noise(shapes[colours], dtype)
        for side in (15, 31, 101):
            blur = partial(cv2.blur, x, (side, side), np.empty_like(x))
            spec = ndpool.Spec("avg", side, 1, side // 2, axes=(0, 1), pad_mode="reflect")
            ours = _pooling(x, spec, blur(), 1e-5 if dtype == "float32" else 1)
            yield Row(f"{side}x{side} mean, 2048x2048 {colours} {dtype}", "cv2.blur", (blur, ours))


def _rolling() -> Iterator[Row]:
    window = 100_001
    x = _noise((1 << 22,), "float64")
    peers: list[tuple[str, str, Callable[[], Any]]] = [
        ("max", "polars", partial(polars.Series(x).rolling_max, window)),
        ("avg", "bottleneck", partial(bottleneck.move_mean, x, window)),
    ]
    for op, name, theirs in peers:
        expected = np.asarray(theirs())[window - 1 :]
        spec = ndpool.Spec(op, (window,), 1)
        np.testing.assert_allclose(ndpool.pool(x, spec), expected, rtol=0 if op == "max" else 1e-9)
        # Neither peer takes an output, so ndpool allocates its own too.
        calls = theirs, partial(ndpool.pool, x, spec)
        yield Row(f"Rolling {op} of {window:,} over 2^22 float64", name, calls)


def _max_gradient() -> Iterator[Row]:
    spec = ndpool.Spec("max", (501, 501), 1, return_indices=True)
    for side in (2048, 3162):
        x = _noise((side, side), "float32")
        values, indices = ndpool.pool(x, spec)
        # Sums of small whole numbers are exact in any order.
        grad_output = (_noise(values.shape, "uint8") % 4).astype(np.float32)
        theirs = partial(np.bincount, indices.ravel(), grad_output.ravel(), x.size)
        ours = partial(ndpool.pool_backward, x.shape, grad_output, spec, indices=indices)
        np.testing.assert_array_equal(ours().ravel(), theirs())
        job = f"Gradient of max 501x501, stride 1, from indices, {side}x{side}"
        yield Row(job, "np.bincount", (theirs, ours))


def _lp() -> Iterator[Row]:
    x = _noise((4, 2048, 16, 16), "float32") + np.float32(0.01)
    tensor = torch.from_numpy(x)
    for side in (16, 2):
        theirs = partial(torch.nn.functional.lp_pool2d, tensor, 3, side)
        spec = ndpool.Spec("lp", side, p=3)
        np.testing.assert_allclose(ndpool.pool(x, spec), theirs(), rtol=1e-5)
        job = f"Lp {side}x{side}, p = 3, 4x2048x16x16"
        yield Row(job, "PyTorch", (theirs, partial(ndpool.pool, x, spec)))

    def torch_step(side: int, grad_output: Any) -> tuple[Any, Any]:
        leaf = tensor.detach().requires_grad_()
        y = torch.nn.functional.lp_pool2d(leaf, 2, side)
        return y.detach(), torch.autograd.grad(y, leaf, torch.from_numpy(grad_output))[0]

    def own_step(spec: ndpool.Spec, grad_output: Any) -> tuple[Any, Any]:
        return ndpool.pool(x, spec), ndpool.pool_backward(x, grad_output, spec)

    for side in (16, 2):
        spec = ndpool.Spec("lp", side, p=2)
        grad_output = _noise(spec.output_shape(x.shape), "float32")
        steps = partial(torch_step, side, grad_output), partial(own_step, spec, grad_output)
        for expected, actual in zip(steps[0](), steps[1](), strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-5)
        yield Row(f"Lp {side}x{side}, p = 2, forward and backward, 4x2048x16x16", "PyTorch", steps)


def _dask() -> Iterator[Row]:
    def both(x: Any) -> tuple[Callable[[], Any], Callable[[], Any]]:
        return partial(da.coarsen, np.max, x, {0: 2, 1: 2}), partial(ndpool.max_pool, x, (2, 2))

    def optimize(build: Callable[[], Any]) -> object:
        lazy = build()
        return lazy.__dask_optimize__(lazy.__dask_graph__(), lazy.__dask_keys__())

    theirs, ours = both(da.from_array(_noise((256, 256), "float32"), chunks=64))
    np.testing.assert_array_equal(ours().compute(), theirs().compute())
    calls = both(da.zeros((16384, 16384), chunks=64, dtype="float32"))
    yield Row("Building the graph of max 2x2 over 65,536 chunks", "coarsen", calls)
    # ndpool leaves making its tasks to this step, so the row above does not tell the whole cost.
    theirs, ours = both(da.zeros((4096, 4096), chunks=64, dtype="float32"))
    calls = partial(optimize, theirs), partial(optimize, ours)
    yield Row("Building and optimizing it over 4,096 chunks", "coarsen", calls)


def _frames() -> Iterator[Row]:
    pushes = 100
    frames = _noise((pushes, 1024), "float32")

    def push_all(stream: ndpool.Stream, chunks: list[NDArray[Any]]) -> list[NDArray[Any]]:
        return [stream.push(chunk) for chunk in chunks]

    def pushing(op: str, window: int, axis: int) -> Callable[[], object]:
        stream = ndpool.Stream(ndpool.Spec(op, window, 1, axes=axis), axis)
        chunks = [np.expand_dims(frame, axis) for frame in frames]
        windows = np.lib.stride_tricks.sliding_window_view(frames, window, 0)
        expected = windows.max(-1) if op == "max" else windows.mean(-1)
        actual = np.concatenate(push_all(stream, chunks), axis)
        np.testing.assert_allclose(np.moveaxis(actual, axis, 0), expected, rtol=1e-5)
        return partial(push_all, stream, chunks)

    for op, window in (("max", 3), ("max", 64), ("avg", 64)):
        job = f"{pushes} pushes of one frame of 1,024 channels as (C, T), {op} of {window}"
        yield Row(job, "as (T, C)", (pushing(op, window, 0), pushing(op, window, 1)))


def _windows() -> Iterator[Row]:
    x = _noise((1500, 1500), "float32")

    def mean(side: int) -> Callable[[], object]:
        half = side // 2
        expected = cv2.blur(x, (side, side))[half:-half, half:-half]
        return _pooling(x, ndpool.Spec("avg", (side, side), 1), expected, 1e-5)

    yield Row("101x101 mean, 1500x1500 float32", "15x15", (mean(15), mean(101)))


def _row_to_column() -> Iterator[Row]:
    def column(op: str, length: int) -> Callable[[], object]:
        x = _noise((1, length), "float32")
        expected = np.full((length, 1), x.max() if op == "max" else x.mean(dtype=np.float64))
        return _pooling(x, ndpool.Spec(op, output_size=(length, 1)), expected, 1e-5)

    for op in ("max", "avg"):
        job = f"Adaptive {op} of (1, N) to (N, 1), N = 40,000"
        yield Row(job, "N = 10,000", (column(op, 10_000), column(op, 40_000)))


def _nans() -> Iterator[Row]:
    clean = _noise((4, 64, 56, 56), "float32")
    holed = clean.copy()
    planes = holed.reshape(-1, 56 * 56)
    planes[np.arange(len(planes)), _noise((len(planes),), "uint16") % planes.shape[1]] = np.nan

    def maximum(x: NDArray[Any], side: int, stride: int, padding: int) -> Callable[[], object]:
        expected = torch.nn.functional.max_pool2d(torch.from_numpy(x), side, stride, padding)
        return _pooling(x, ndpool.Spec("max", side, stride, padding), expected)

    for window in ((2, 2, 0), (3, 2, 1), (3, 1, 1)):
        job = "Max {0}x{0}, stride {1}, 4x64x56x56 with a NaN in each plane".format(*window)
        yield Row(job, "clean data", (maximum(clean, *window), maximum(holed, *window)))


AGAINST_PEERS = {
    "opencv": _opencv,
    "rolling": _rolling,
    "gradient": _max_gradient,
    "lp": _lp,
    "dask": _dask,
}
AGAINST_ITSELF = {"frames": _frames, "windows": _windows, "column": _row_to_column, "nan": _nans}


def _times(row: Row) -> list[float]:
    start = time.perf_counter()
    first = least_times(row.calls, 1)
    passes = min(int(ROW_SECONDS / (time.perf_counter() - start)), MOST_PASSES)
    return list(map(min, first, least_times(row.calls, passes)))


def _print_table(parts: list[Callable[[], Iterator[Row]]], *, is_speed_up: bool) -> None:
    if not parts:
        return
    ratio = "Speed-up" if is_speed_up else "Times as long"
    print(f"\n| Job | ndpool, ms | Against | Its ms | {ratio} |\n|---|---|---|---|---|")
    for part in parts:
        for row in part():
            other, own = _times(row)
            cells = f"{own * 1e3:.3g} | {row.yardstick} | {other * 1e3:.3g}"
            quotient = other / own if is_speed_up else own / other
            print(f"| {row.job} | {cells} | {quotient:.2f} |", flush=True)


def main() -> None:
    names = [*AGAINST_PEERS, *AGAINST_ITSELF]
    parser = argparse.ArgumentParser(prog="scripts/bench-cliffs", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(names)}")
    chosen = parser.parse_args().parts or names
    if unknown := set(chosen) - set(names):
        parser.error(f"there is no part {min(unknown)!r}; choose from {', '.join(names)}")
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    ndpool.set_num_threads(1)
    versions = (f"{each.__name__} {each.__version__}" for each in PEERS)
    print(f"{ndpool.build_info()['isa']}, one thread; {', '.join(versions)}.")
    for parts in (AGAINST_PEERS, AGAINST_ITSELF):
        wanted = [part for name, part in parts.items() if name in chosen]
        _print_table(wanted, is_speed_up=parts is AGAINST_PEERS)


if __name__ == "__main__":
    main()
