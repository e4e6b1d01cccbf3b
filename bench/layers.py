"""The layers to time, read from the two workload files."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

SUITES = {
    "layers": "The 32 layers",
    "added": "The added layers",
    "backward": "Backward",
    "indices": "Indices",
    "bfloat16": "bfloat16",
    "uint8": "uint8",
    "windows": "Large windows",
    "scaling": "Scaling",
    "tiny": "Tiny calls",
}
LAYOUTS = {"cf": "channels-first", "cl": "channels-last"}


class Axis(NamedTuple):
    """One pooled axis, as in native/contender.hpp.

    The benchmark works these out itself, so that the check of ndpool does not rest on ndpool.
    """

    input: int
    output: int
    kernel: int  # 0 for adaptive windows that no sliding window reproduces
    stride: int
    dilation: int
    before: int
    after: int  # with whatever ceil mode adds


@dataclass(frozen=True)
class Layer:
    name: str
    suite: str
    reduction: str  # "max" or "avg"
    direction: str  # "forward", "indices" or "backward"
    dtype: str
    batch: int
    channels: int
    axes: tuple[Axis, ...]
    adaptive: bool  # global pooling too
    ceil_mode: bool
    count_include_pad: bool
    baseline: str | None  # the layer whose time this one's is divided by

    def each(self, field: str) -> list[int]:
        return [getattr(axis, field) for axis in self.axes]

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.batch, self.channels, *self.each("input"))

    @property
    def pooled_shape(self) -> tuple[int, ...]:
        return (self.batch, self.channels, *self.each("output"))

    @property
    def has_kernel(self) -> bool:
        return self.axes[0].kernel > 0

    @property
    def is_global(self) -> bool:
        return self.adaptive and math.prod(self.each("output")) == 1

    @property
    def is_padded(self) -> bool:
        return any(axis.before or axis.after for axis in self.axes)

    @property
    def is_dilated(self) -> bool:
        return max(self.each("dilation")) > 1

    def describe(self) -> str:
        """For example "max 1x64x112x112 k3x3 s2x2 p1x1"."""

        def sizes(field: str) -> str:
            return "x".join(map(str, self.each(field)))

        words = [self.reduction, "x".join(map(str, self.shape))]
        if self.adaptive:
            words.append("global" if self.is_global else f"to {sizes('output')}")
        else:
            words += [f"k{sizes('kernel')}", f"s{sizes('stride')}"]
            words += [f"p{sizes('before')}"] * any(self.each("before"))
            words += [f"d{sizes('dilation')}"] * self.is_dilated + ["ceil"] * self.ceil_mode
        return " ".join(words + ["indices"] * (self.direction == "indices"))


def _sliding_axis(length: int, kernel: int, stride: int, pad: int, gap: int, ceil: bool) -> Axis:
    span = (kernel - 1) * gap + 1
    room = length + 2 * pad - span
    output = (room + (stride - 1 if ceil else 0)) // stride + 1
    if ceil and (output - 1) * stride >= length + pad:
        output -= 1
    after = max(pad, (output - 1) * stride + span - length - pad)
    return Axis(length, output, kernel, stride, gap, pad, after)


def _axes(entry: dict[str, Any]) -> tuple[Axis, ...]:
    lengths = entry["shape"][2:]

    def per_axis(field: str, default: int) -> list[int]:
        return list(entry.get(field) or [default] * len(lengths))

    if entry.get("kernel"):
        fields = entry["kernel"], entry["stride"], per_axis("padding", 0), per_axis("dilation", 1)
        ceil = bool(entry.get("ceil_mode"))
        return tuple(
            _sliding_axis(length, kernel, stride, pad, gap, ceil)
            for length, kernel, stride, pad, gap in zip(lengths, *fields, strict=True)
        )
    pairs = list(zip(lengths, per_axis("output_size", 1), strict=True))
    even = all(length % output == 0 for length, output in pairs)
    return tuple(Axis(n, m, n // m if even else 0, n // m, 1, 0, 0) for n, m in pairs)


def _layer(suite: str, entry: dict[str, Any]) -> Layer:
    words = entry["op"].split("_")
    return Layer(
        name=entry["name"],
        suite=suite,
        reduction="max" if "max" in words else "avg",
        direction=words[-1] if words[-1] in ("indices", "backward") else "forward",
        dtype=entry.get("dtype", "float32"),
        batch=entry["shape"][0],
        channels=entry["shape"][1],
        axes=_axes(entry),
        adaptive=not entry.get("kernel"),
        ceil_mode=bool(entry.get("ceil_mode")),
        count_include_pad=entry.get("count_include_pad") is not False,
        baseline=entry.get("baseline"),
    )


def load_layers() -> list[Layer]:
    """Every layer. An entry takes the fields it lacks from the earlier one that "like" names."""

    def read(name: str) -> Any:
        return json.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))

    entries: dict[str, dict[str, Any]] = {}
    layers = []
    for suite, listed in {"layers": read("workloads.json"), **read("more_workloads.json")}.items():
        for entry in listed:
            whole = (entries[entry["like"]] if "like" in entry else {}) | entry
            entries[entry["name"]] = whole
            layers.append(_layer(suite, whole))
    return layers
