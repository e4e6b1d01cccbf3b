"""Times segments, regions of interest, fractional max and area pooling on one thread."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
import torchvision.ops as vision

import ndpool
import ndpool.torch
from bench.least_times import least_times

PASSES = 11
LAYOUTS = {"channels-first": torch.contiguous_format, "channels-last": torch.channels_last}


class Row(NamedTuple):
    title: str
    peer: str
    theirs: Callable[[], Any]
    ours: Callable[[], Any]


def _boxes(count: int, height: int, width: int) -> torch.Tensor:
    """Each has two corners anywhere in the image."""
    corners = (torch.rand(count, 2, 2) * torch.tensor([width - 1, height - 1])).sort(dim=1).values
    return torch.cat([torch.zeros(count, 1), corners.flatten(1)], dim=1)


def _with_gradient(pool: Callable[..., Any], x: torch.Tensor, *arguments: Any) -> torch.Tensor:
    result = pool(x, *arguments)
    return torch.autograd.grad(result, x, result)[0]


def _roi_rows() -> Iterator[Row]:
    images, boxes = torch.randn(1, 256, 50, 68), _boxes(300, 50, 68)
    for name, title in (("roi_pool", "RoIPool"), ("roi_align", "RoIAlign")):
        pools = getattr(vision, name), getattr(ndpool.torch, name)
        for layout, order in LAYOUTS.items():
            x = images.contiguous(memory_format=order)
            calls = (partial(pool, x, boxes, 7) for pool in pools)
            yield Row(f"{title}, {layout}", "torchvision", *calls)
        x = images.clone().requires_grad_()
        calls = (partial(_with_gradient, pool, x, boxes, 7) for pool in pools)
        yield Row(f"{title} with its gradient, channels-first", "torchvision", *calls)
    calls = (
        partial(pool, images, boxes, 7, 1.0, 2)
        for pool in (vision.roi_align, ndpool.torch.roi_align)
    )
    yield Row("RoIAlign with 2x2 samples, channels-first", "torchvision", *calls)


def _segment_rows() -> Iterator[Row]:
    segments, rows = 4096, 1 << 17
    x = torch.randn(rows, 128)
    inner = torch.randint(rows, (segments - 1,)).sort().values
    offsets = torch.cat([torch.tensor([0]), inner, torch.tensor([rows])])
    every_row = torch.arange(rows)
    for op, mode in (("avg", "mean"), ("max", "max")):
        yield Row(
            f"Segment {mode}",
            "`embedding_bag`",
            partial(F.embedding_bag, every_row, x, offsets, mode=mode, include_last_offset=True),
            partial(ndpool.torch.segment_pool, x, op, offsets),
        )


def _fractional_rows() -> Iterator[Row]:
    for shape, kernel in (((8, 64, 56, 56), 2), ((8, 64, 56, 56), 3), ((2, 32, 16, 56, 56), 2)):
        axes = len(shape) - 2
        name = f"fractional_max_pool{axes}d"
        pools = getattr(F, name), getattr(ndpool.torch.functional, name)
        keywords = {
            "output_ratio": [0.5**0.5] * axes,
            "_random_samples": torch.rand(*shape[:2], axes),
        }
        for layout, order in LAYOUTS.items():
            if axes == 2 or order == torch.contiguous_format:
                x = torch.randn(shape).contiguous(memory_format=order)
                title = f"Fractional max {'x'.join([str(kernel)] * axes)}, {layout}"
                yield Row(title, "PyTorch", *(partial(f, x, kernel, **keywords) for f in pools))


def _area_rows() -> Iterator[Row]:
    import cv2

    cv2.setNumThreads(1)
    for dtype, channels in (("float32", ()), ("uint8", (3,))):
        x = (np.random.default_rng(0).random((2048, 2048, *channels)) * 255).astype(dtype)
        outs = [np.empty((1500, 1500, *channels), dtype) for _ in range(2)]
        yield Row(
            f"Area mean, {dtype}{' RGB' if channels else ''}",
            "OpenCV",
            partial(cv2.resize, x, (1500, 1500), outs[0], interpolation=cv2.INTER_AREA),
            partial(ndpool.area_pool, x, (1500, 1500), axes=(0, 1), out=outs[1]),
        )


def _timed(row: Row) -> str:
    expected, actual = (torch.as_tensor(call()) for call in (row.theirs, row.ours))
    # OpenCV rounds each weight, so an integer near a tie may differ by 1.
    tolerance = 1e-4 * float(expected.abs().max()) if expected.is_floating_point() else 1
    torch.testing.assert_close(actual.double(), expected.double(), rtol=0, atol=tolerance)
    theirs, ours = least_times([row.theirs, row.ours], PASSES)
    times = f"{theirs * 1e3:.3g} | {ours * 1e3:.3g} | {theirs / ours:.1f}"
    return f"| {row.title} | {row.peer} | {times} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-given-windows", description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="only the rows whose title holds it")
    word = parser.parse_args().word
    torch.set_num_threads(1)
    torch.manual_seed(0)
    ndpool.set_num_threads(1)
    print(f"PyTorch {torch.__version__}, {ndpool.build_info()['isa']}\n")
    print("| Pooling | Peer | Peer, ms | ndpool, ms | Speed-up |\n|---|---|---|---|---|")
    for rows in (_roi_rows, _segment_rows, _fractional_rows, _area_rows):
        for row in rows():
            if word in row.title:
                print(_timed(row), flush=True)


if __name__ == "__main__":
    main()
