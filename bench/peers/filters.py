"""Pooling by way of an image filter, which OpenCV and SciPy share.

A filter computes a window at every cell. A pooling with strides or less padding is a part of that.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from bench.layers import Layer
from bench.reference import Array

Call = Callable[[], object]


def has_few_channels(layer: Layer) -> bool:
    return layer.channels <= 4 and layer.direction == "forward" and layer.dtype != "bfloat16"


def is_filter(layer: Layer) -> bool:
    """Whether a filter with a constant border computes every window of the layer."""
    zeros_count = layer.count_include_pad or not layer.is_padded
    return (
        not (layer.adaptive or layer.is_dilated or layer.ceil_mode)
        and (layer.reduction == "max" or zeros_count)
        and all((axis.output - 1) * axis.stride < axis.input for axis in layer.axes)
    )


def in_turn(calls: list[Call]) -> Call:
    def call_all() -> None:
        for call in calls:
            call()

    return calls[0] if len(calls) == 1 else call_all


def filtering(
    apply: Callable[[Array], Call], source: Array, target: Array, strides: list[int]
) -> Call:
    """Pools `source` into `target`. `apply(out)` is a call that filters `source` into `out`."""
    if source.shape == target.shape:
        return apply(target)
    dense = np.empty_like(source)
    wanted = tuple(slice(0, n * s, s) for n, s in zip(target.shape, strides, strict=False))
    return in_turn([apply(dense), partial(np.copyto, target, dense[wanted])])
