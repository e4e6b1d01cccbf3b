"""The benchmark's layers as a GPU gets them: in more types and directions, and larger batches."""

import dataclasses
import math
import re

from bench.layers import Layer, load_layers

# The 32 layers in each of the forms that have targets.
TARGET_SUITES = {
    "float32": ("", "float32", False),
    "float16": ("_f16", "float16", False),
    "float32 backward": ("_backward", "float32", True),
    "float16 backward": ("_f16_backward", "float16", True),
}
# In the order of their timing, as a short run stops part of the way through.
PEER_SUITES = (*TARGET_SUITES, "indices", "bfloat16")
ALL_SUITES = (*PEER_SUITES, "added", "uint8", "windows")
ELEMENT_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2, "uint8": 1}
# About five times the cache of an H100, so that no run finds the last one's data there.
INPUT_BYTES = 256 << 20


def _forms(layer: Layer) -> list[Layer]:
    if layer.suite != "layers":
        return [layer]
    return [
        dataclasses.replace(
            layer,
            name=layer.name + suffix,
            suite=suite,
            dtype=dtype,
            direction="backward" if is_backward else layer.direction,
        )
        for suite, (suffix, dtype, is_backward) in TARGET_SUITES.items()
    ]


def chosen(pattern: str, suites: tuple[str, ...] = PEER_SUITES) -> list[tuple[Layer, bool]]:
    """Each layer with whether it is channels-last. One channel has only one order."""
    layers = [form for layer in load_layers() for form in _forms(layer)]
    return [
        (layer, channels_last)
        for suite in suites
        for layer in layers
        if layer.suite == suite and re.search(pattern, layer.name)
        for channels_last in (False, True)[: min(layer.channels, 2)]
    ]


def batched(layer: Layer) -> Layer:
    copies = math.ceil(INPUT_BYTES / (math.prod(layer.shape) * ELEMENT_BYTES[layer.dtype]))
    return dataclasses.replace(layer, batch=layer.batch * copies)


def is_small(layer: Layer) -> bool:
    """Whether the target for bandwidth holds for it: its windows are at most 3x3."""
    kernel = layer.each("kernel")
    return not layer.adaptive and max(kernel) <= 3 and math.prod(kernel) <= 9
