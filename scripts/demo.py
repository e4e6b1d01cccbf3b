"""The second half of scripts/demo: pools a file, times it against NumPy and draws the results.

Usage: demo.py PICTURE [FILE]
"""

import itertools
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import cbook
from matplotlib.figure import Figure
from numpy.typing import NDArray

import ndpool
from ndpool._cli import files
from ndpool._cli.atomic import replace_files
from ndpool._cli.formats.contents import Contents
from ndpool._cli.messages import CommandError, printable

# Large enough for the three poolings to look different.
KERNEL, STRIDE, BLEND = 5, 4, 0.5
OPS = {"max": "max", "avg": "average", "blend": "blend"}


def pooled_axes(source: Contents) -> tuple[int, ...]:
    """Height and width, or the only axis of a signal."""
    shape = source.array.shape
    looks_like_image = len(shape) == 3 and shape[2] <= 4 < shape[0]
    return (0, 1) if source.is_image or looks_like_image else tuple(range(len(shape))[-2:])


def numpy_pool(x: NDArray[Any], op: str, kernel: list[int], axes: tuple[int, ...]) -> NDArray[Any]:
    """NumPy's quick way: fold one strided slice per tap in place."""
    if op == "blend":
        largest, mean = (numpy_pool(x, part, kernel, axes) for part in ("max", "avg"))
        return np.asarray((1 - BLEND) * largest + BLEND * mean)
    taps = []
    for offsets in itertools.product(*map(range, kernel)):
        index = [slice(None)] * x.ndim
        for axis, size, offset in zip(axes, kernel, offsets, strict=True):
            index[axis] = slice(offset, offset + x.shape[axis] - size + 1, STRIDE)
        taps.append(x[tuple(index)])
    fold = np.maximum if op == "max" else np.add
    result = taps[0].copy(order="K")
    for tap in taps[1:]:
        fold(result, tap, out=result)
    return result if op == "max" else result / len(taps)


def best_time(call: Callable[[], object]) -> float:
    best, deadline = float("inf"), time.perf_counter() + 0.3
    while (start := time.perf_counter()) < deadline:
        call()
        best = min(best, time.perf_counter() - start)
    return best


def compare(x: NDArray[Any], op: str, axes: tuple[int, ...]) -> NDArray[Any]:
    """Prints one op's report, having checked its result against NumPy's."""
    kernel = [min(KERNEL, x.shape[axis]) for axis in axes]
    spec = ndpool.Spec(op, kernel, STRIDE, axes=axes, blend=BLEND if op == "blend" else None)
    ours, theirs = partial(ndpool.pool, x, spec), partial(numpy_pool, x, op, kernel, axes)
    result: NDArray[Any] = ours()
    scale = np.abs(x[np.isfinite(x)]).max(initial=0)
    if not np.allclose(result, theirs(), rtol=0, atol=1e-5 * scale, equal_nan=True):
        raise CommandError(f"{spec} disagrees with NumPy")
    our_time, their_time = best_time(ours), best_time(theirs)
    print(f"\n{spec}\n  shape   {x.shape} -> {result.shape}\n  kernel  {spec.describe(x)}")
    print(
        f"  speed   ndpool {our_time * 1e3:.3f} ms, NumPy {their_time * 1e3:.3f} ms "
        f"({their_time / our_time:.1f}x), same result"
    )
    return result


def drawable(x: NDArray[Any], axes: tuple[int, ...]) -> NDArray[Any]:
    """A signal, a colour image, or else the first plane."""
    if axes == (0, 1) and x.ndim == 3:
        return x[..., :3] if x.shape[2] >= 3 else x[..., 0]
    plane: NDArray[Any] = x[(0,) * (x.ndim - len(axes))]
    return plane


def draw(panels: dict[str, NDArray[Any]], axes: tuple[int, ...], picture: Path) -> None:
    shown = drawable(panels["input"], axes)
    finite = shown[np.isfinite(shown)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    figure = Figure(figsize=(14, 4.5), layout="constrained")
    for plot, (title, array) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        plot.set_title(f"{title} {array.shape}")
        if len(axes) == 1:
            plot.plot(array, linewidth=0.8)
        else:
            levels = np.clip((drawable(array, axes) - low) / ((high - low) or 1), 0, 1)
            plot.imshow(levels, cmap="gray", vmin=0, vmax=1)
            plot.set_axis_off()
    picture.parent.mkdir(parents=True, exist_ok=True)
    replace_files({picture: partial(figure.savefig, format="png")})


def main(picture: str, file: str | None = None) -> None:
    path = Path(file or str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    with ExitStack() as resources:
        source = files.read(path, resources)
        array = np.asarray(source.array)
    if array.dtype.kind not in "biuf" or array.ndim == 0 or array.size == 0:
        raise CommandError(f"{path} is {array.dtype} {array.shape}; give an array of real numbers")
    x = np.array(array, np.promote_types(array.dtype, np.float32).name)
    axes = pooled_axes(source)
    print(f"{printable(path.name)}: {array.dtype.name} {array.shape}, pooled as {x.dtype.name}")
    ndpool.set_num_threads(1)
    print(f"Instruction set {ndpool.build_info()['isa']}; one thread, as NumPy has")
    panels = {"input": x} | {title: compare(x, op, axes) for op, title in OPS.items()}
    draw(panels, axes, Path(picture))
    print(f"\nWrote {printable(picture)}")


if __name__ == "__main__":
    try:
        with np.errstate(all="ignore"):
            main(*sys.argv[1:])
    except (CommandError, TypeError, ValueError) as error:
        sys.exit(f"error: {printable(str(error))}")
