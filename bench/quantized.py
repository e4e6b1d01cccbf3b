"""Times quantised averages against plain integer averages of the same layers, on one thread.

The layers are those of bench/random_layers.py, with every kind of divisor and quantization. Tune on
other seeds than the default, which is the one whose figures are published.
"""

import argparse
import random
import statistics
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import ndpool
from bench import random_layers
from bench.least_times import least_times

PASSES = 5


def draw_quantization(generator: random.Random, dtype: str) -> ndpool.Quantization:
    limits = np.iinfo(dtype)
    scale = generator.uniform(0.001, 0.1)
    zero_points = [generator.randint(limits.min, limits.max) for _ in range(2)]
    rounding = generator.choice(("half_even", "half_away"))
    if generator.random() < 0.5:
        return ndpool.Quantization(scale, zero_points[0], rounding=rounding)
    output_scale = scale * generator.uniform(0.25, 2)
    return ndpool.Quantization(scale, zero_points[0], output_scale, zero_points[1], rounding)


def measure(generator: random.Random) -> tuple[float, str]:
    """A new layer's time over that of its plain average, and a line that describes it."""
    dtype = generator.choice(("int8", "uint8"))
    layer = replace(random_layers.draw(generator), work="avg", dtype=dtype)
    windows: dict[str, Any] = {"output_size": 1}
    if generator.random() > 0.1:
        windows = {"kernel": layer.kernel, "stride": layer.stride, "padding": layer.padding}
        windows["count_include_pad"] = generator.random() < 0.5
    quantized = ndpool.Spec("avg", **windows, quantization=draw_quantization(generator, dtype))
    x = random_layers.input_of(layer)
    out = ndpool.pool(x, quantized)
    specs = quantized, ndpool.Spec("avg", **windows)
    ours, plain = least_times([partial(ndpool.pool, x, spec, out=out) for spec in specs], PASSES)
    order = "cl" if layer.channels_last else "cf"
    return ours / plain, f"{dtype} {'x'.join(map(str, x.shape))} {order} {quantized}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-quantized", description=__doc__)
    options = random_layers.parse_options(parser)
    ndpool.set_num_threads(1)
    generator = random.Random(options.seed)
    timed = sorted((measure(generator) for _ in range(options.layers)), reverse=True)
    ratios = [ratio for ratio, _ in timed]
    print(f"| {len(timed)} layers, seed {options.seed} | {ndpool.build_info()['isa']} |\n|---|---|")
    print(f"| Time / the plain average, geometric mean | {statistics.geometric_mean(ratios):.2f} |")
    print(f"| Its 90th percentile | {np.percentile(ratios, 90):.2f} |")
    print(f"| The worst | {ratios[0]:.2f} |")
    print("\nThe slowest:")
    for ratio, line in timed[: options.worst]:
        print(f"{ratio:7.2f}x {line}")


if __name__ == "__main__":
    main()
