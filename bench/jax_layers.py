"""Times `ndpool.jax.pool` against `lax.reduce_window`, both under `jit`, on the CPU."""

import argparse
import math
import statistics
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import lax

import ndpool
import ndpool.jax
from bench.layers import LAYOUTS, Layer, load_layers
from bench.least_times import least_times

SECONDS_FOR_A_ROW = 0.3
# A callback costs some tens of microseconds, which a smaller layer would show and nothing else.
LEAST_CELLS = 100_000

Pool = Callable[[jax.Array], Any]


def _contenders(layer: Layer, channels_last: bool) -> tuple[Pool, Pool]:
    """An average divides by the whole window, which is all that `reduce_window` offers."""

    def with_other_axes(values: list[Any], other: Any) -> tuple[Any, ...]:
        return (other, *values, other) if channels_last else (other, other, *values)

    kernel, stride, dilation = (layer.each(field) for field in ("kernel", "stride", "dilation"))
    padding = list(zip(layer.each("before"), layer.each("after"), strict=True))
    reduce = partial(
        lax.reduce_window,
        window_dimensions=with_other_axes(kernel, 1),
        window_strides=with_other_axes(stride, 1),
        padding=with_other_axes(padding, (0, 0)),
        window_dilation=with_other_axes(dilation, 1),
    )

    def theirs(x: jax.Array) -> Any:
        if layer.reduction == "max":
            return reduce(x, -math.inf, lax.max)
        return reduce(x, 0.0, lax.add) / math.prod(kernel)

    first = 1 if channels_last else 2
    axes = range(first, first + layer.rank)
    spec = ndpool.Spec(layer.reduction, kernel, stride, padding, dilation, axes=tuple(axes))
    return theirs, partial(ndpool.jax.pool, spec=spec)


def _with_gradient(pool: Pool, x: jax.Array) -> Any:
    result, pull_back = jax.vjp(pool, x)
    return pull_back(result)[0]


def _speed_up(pools: list[Pool], x: jax.Array) -> float:
    calls = [lambda f=jax.jit(pool): f(x).block_until_ready() for pool in pools]  # noqa: B008
    np.testing.assert_allclose(calls[1](), calls[0](), rtol=1e-4, atol=1e-5)
    # Waking XLA's threads makes single calls of a small layer vary severalfold.
    passes = round(SECONDS_FOR_A_ROW / (2 * sum(least_times(calls, 1))))
    theirs, ours = least_times(calls, max(passes, 3))
    return theirs / ours


def main() -> None:
    argparse.ArgumentParser(prog="scripts/bench-jax", description=__doc__).parse_args()
    jax.config.update("jax_platforms", "cpu")  # type: ignore[no-untyped-call]
    rng = np.random.default_rng(0)
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    for layer in load_layers():
        if layer.suite != "layers" or not layer.has_kernel or math.prod(layer.shape) < LEAST_CELLS:
            continue
        for layout, name in LAYOUTS.items():
            cells = rng.random(layer.shape, np.float32)
            x = jax.numpy.asarray(np.moveaxis(cells, 1, -1) if layout == "cl" else cells)
            pools = list(_contenders(layer, layout == "cl"))
            ratios[f"Forward, {name}"][layer.name] = _speed_up(pools, x)
            if layer.reduction == "max" and not layer.is_dilated:  # JAX has no gradient for those.
                trained: list[Pool] = [partial(_with_gradient, pool) for pool in pools]
                ratios[f"Max with its gradient, {name}"][layer.name] = _speed_up(trained, x)
    info = ndpool.build_info()
    print(f"JAX {jax.__version__}, {info['isa']}, threads: {ndpool.get_num_threads()}\n")
    print("| Speed-up over `reduce_window` | Layers | Geometric mean | Least |\n|---|---|---|---|")
    for title, by_layer in sorted(ratios.items()):
        least = sorted(by_layer, key=by_layer.__getitem__)[:3]
        worst = ", ".join(f"{by_layer[name]:.2f} ({name})" for name in least)
        mean = statistics.geometric_mean(by_layer.values())
        print(f"| {title} | {len(by_layer)} | {mean:.1f} | {worst} |")


if __name__ == "__main__":
    main()
