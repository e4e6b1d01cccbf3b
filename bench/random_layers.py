"""Times layers that are drawn from a seed against the memory floor, on one thread.

Tune on other seeds than the default, which is the one whose figures are published.
"""

import argparse
import math
import random
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

import ndpool
from bench.least_times import least_times
from ndpool import _core

CELLS = 500_000
PASSES = 5
FLOATS = ("float32", "float64", "float16", "bfloat16")
INTEGERS = ("int8", "uint8", "int16", "uint16", "int32")
# Each kind of work, and whether integers have it too.
WORK = {
    "max": True,
    "min": True,
    "avg": True,
    "lp": False,
    "max indices": True,
    "max gradient": False,
    "avg gradient": False,
}
_PAIRS = [("max", "min"), ("int8", "uint8"), ("int16", "uint16"), ("float16", "bfloat16")]
TWINS = dict(_PAIRS) | {second: first for first, second in _PAIRS}


@dataclass(frozen=True)
class Layer:
    work: str
    dtype: str
    shape: tuple[int, ...]
    channels_last: bool
    kernel: int
    stride: int
    padding: int

    def __str__(self) -> str:
        return (
            f"{self.work} {self.dtype} {'x'.join(map(str, self.shape))} "
            f"{'cl' if self.channels_last else 'cf'} k{self.kernel} s{self.stride} p{self.padding}"
        )

    def twins(self) -> Iterator["Layer"]:
        if self.work in TWINS:
            yield replace(self, work=TWINS[self.work])
        if self.dtype in TWINS:
            yield replace(self, dtype=TWINS[self.dtype])


def draw(generator: random.Random) -> Layer:
    work = generator.choice(list(WORK))
    rank, kernel = generator.randint(1, 3), generator.randint(2, 15)
    channels = generator.choice((1, 3, 4, 16, 40, 64, 192))
    # Lengths are even in their logarithm, from one window up to a batch of one.
    longest = max((CELLS / channels) ** (1 / rank), kernel)
    lengths = [round(kernel * (longest / kernel) ** generator.random()) for _ in range(rank)]
    batch = max(round(CELLS / channels / math.prod(lengths)), 1)
    return Layer(
        work=work,
        dtype=generator.choice(FLOATS + INTEGERS if WORK[work] else FLOATS),
        shape=(batch, channels, *lengths),
        channels_last=generator.random() < 0.5,
        kernel=kernel,
        stride=generator.choice((1, 2, kernel)),
        padding=generator.choice((0, kernel // 2)),
    )


def input_of(layer: Layer) -> NDArray[Any]:
    batch, channels, *lengths = layer.shape
    shape = (batch, *lengths, channels) if layer.channels_last else layer.shape
    dtype = ml_dtypes.bfloat16 if layer.dtype == "bfloat16" else layer.dtype
    x = (np.random.default_rng(0).random(shape, np.float32) * 100).astype(dtype)
    return np.moveaxis(x, -1, 1) if layer.channels_last else x


def _calls(layer: Layer) -> tuple[Callable[[], object], Callable[[], object]]:
    """The layer with preallocated results, and the floor for as many bytes."""
    op, _, variant = layer.work.partition(" ")
    has_indices = op == "max" and variant != ""
    spec = ndpool.Spec(op, layer.kernel, layer.stride, layer.padding, return_indices=has_indices)
    x = input_of(layer)
    pooled = ndpool.pool(x, spec)
    results = list(pooled) if has_indices else [pooled]
    call: Callable[[], object] = partial(ndpool.pool, x, spec, out=pooled)
    read, written = x.nbytes, sum(result.nbytes for result in results)
    if variant == "gradient":
        indices = results[1] if has_indices else None
        call = partial(ndpool.pool_backward, x.shape, results[0], spec, indices=indices, out=x)
        read, written = written, read
    return call, partial(_core.move_bytes, np.ones(read, np.uint8), np.ones(written, np.uint8), 1)


@dataclass(frozen=True)
class Timed:
    layer: Layer
    over_floor: float
    over_float32: float
    over_twins: list[float]  # the slower of each pair over the faster


def measure(layer: Layer) -> Timed:
    others = [replace(layer, dtype="float32"), *layer.twins()]
    calls = [*_calls(layer), *(_calls(other)[0] for other in others)]
    own, floor, wide, *twins = least_times(calls, PASSES)
    return Timed(layer, own / floor, own / wide, [max(own / t, t / own) for t in twins])


def summary(timed: Sequence[Timed]) -> dict[str, float]:
    """A figure is left out if no layer bears on it."""

    def over_float32(bits: str) -> list[float]:
        return [each.over_float32 for each in timed if each.layer.dtype.endswith(bits)]

    def percentile(rank: int) -> Callable[[list[float]], float]:
        return lambda ratios: float(np.percentile(ratios, rank))

    over_floor = [each.over_floor for each in timed]
    figures: list[tuple[str, Callable[[list[float]], float], list[float]]] = [
        ("Time / floor, geometric mean", statistics.geometric_mean, over_floor),
        ("Its 90th percentile", percentile(90), over_floor),
        ("8-bit / the same layer in float32", statistics.geometric_mean, over_float32("8")),
        ("16-bit / the same layer in float32", statistics.geometric_mean, over_float32("16")),
        ("The worst narrow layer / float32", max, over_float32("8") + over_float32("16")),
        ("Twins, 95th percentile", percentile(95), [r for t in timed for r in t.over_twins]),
    ]
    return {title: statistic(ratios) for title, statistic, ratios in figures if ratios}


def parse_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--layers", type=int, default=300, metavar="N", help="default: 300")
    parser.add_argument("--worst", type=int, default=10, metavar="N", help="list this many layers")
    options = parser.parse_args()
    if options.layers < 1:
        parser.error(f"--layers is {options.layers}; give at least 1")
    return options


def main() -> None:
    options = parse_options(
        argparse.ArgumentParser(prog="scripts/bench-random", description=__doc__)
    )
    ndpool.set_num_threads(1)
    generator = random.Random(options.seed)
    timed = [measure(draw(generator)) for _ in range(options.layers)]
    print(f"| {len(timed)} layers, seed {options.seed} | {ndpool.build_info()['isa']} |\n|---|---|")
    for title, figure in summary(timed).items():
        print(f"| {title} | {figure:.2f} |")
    print("\nThe furthest from the floor:")
    for each in sorted(timed, key=lambda each: -each.over_floor)[: options.worst]:
        print(f"{each.over_floor:7.1f}x {each.layer}")


if __name__ == "__main__":
    main()
