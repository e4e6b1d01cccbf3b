"""Times the max with indices against PyTorch's, to check which calls `enable()` leaves to it."""

import argparse
import itertools
from collections.abc import Iterator
from functools import partial

import torch
from torch.nn import functional

import ndpool
from bench.least_times import least_times
from ndpool.torch import _routing

PASSES = 3
CELLS = 1 << 19
SIDE = 48
WINDOWS = [(2, 2), (3, 2), (3, 1), (4, 4), (5, 1), (7, 2), (8, 8), (9, 1), (24, 24), (48, 48)]


def _cells(dtype: torch.dtype, channels: int) -> Iterator[str]:
    """`channels` is the count of innermost channels, or 0."""
    planes = CELLS // SIDE**2
    shape = (planes // channels, channels, SIDE, SIDE) if channels else (1, planes, SIDE, SIDE)
    order = torch.channels_last if channels else torch.contiguous_format
    x = torch.randn(shape).to(dtype).contiguous(memory_format=order)
    for kernel, stride in WINDOWS:
        spec = ndpool.Spec("max", (kernel, kernel), stride, return_indices=True)
        calls = [
            partial(functional.max_pool2d_with_indices, x, [kernel], [stride]),
            partial(ndpool.pool, x, spec),
        ]
        theirs, ours = least_times(calls, PASSES)
        sizes = spec.output_shape(shape)[2:]
        is_left = _routing.finds_indices_as_fast(
            spec, dtype, torch.int64, (SIDE, SIDE), sizes, channels
        )
        yield f"({theirs / ours:.2f})" if is_left else f"{theirs / ours:.2f}"


def main() -> None:
    argparse.ArgumentParser(prog="scripts/bench-routing", description=__doc__).parse_args()
    torch.set_num_threads(1)
    ndpool.set_num_threads(1)
    print(f"PyTorch {torch.__version__}, {ndpool.build_info()['isa']}, one thread.")
    print("Each figure is ndpool's speed-up. Those in brackets are left to PyTorch.\n")
    print(f"| Type | Channels | {' | '.join(f'{k}x{k}/{s}' for k, s in WINDOWS)} |")
    print("|---" * (2 + len(WINDOWS)) + "|")
    types = torch.float32, torch.bfloat16, torch.float64
    for dtype, channels in itertools.product(types, (0, 3, 8, 64)):
        layout = f"{channels}, last" if channels else "first"
        print(f"| {dtype} | {layout} | {' | '.join(_cells(dtype, channels))} |", flush=True)


if __name__ == "__main__":
    main()
