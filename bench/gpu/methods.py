"""Has cuda_time_methods time every way to run each layer, and adds what it prints to a file."""

import subprocess
import sys
from pathlib import Path

from bench.gpu.layers import ALL_SUITES, batched, chosen
from bench.layers import Layer

_VARIED = ("avg", "forward", "float32")


def variants_of(layer: Layer) -> list[str]:
    """The layer as it is, and a sliding average also in forms that need the counted kernels."""
    if layer.adaptive or (layer.reduction, layer.direction, layer.dtype) != _VARIED:
        return [""]
    return ["", "missing", "std", *["reflect"] * layer.is_padded]


def line_of(layer: Layer, channels_last: bool, variant: str) -> str:
    name = f"{layer.name}_{variant}" if variant else layer.name
    words: list[object] = [name, "cl" if channels_last else "cf", layer.dtype]
    words += [layer.reduction, layer.direction, int(layer.ceil_mode), int(layer.count_include_pad)]
    words += [layer.batch, layer.channels, layer.rank]
    for axis in layer.axes:
        size = axis.output if layer.adaptive else 0
        words += [axis.input, size, axis.kernel, axis.stride, axis.dilation, axis.before]
    return " ".join(map(str, [*words, variant])) + "\n"


def main(device: str, pattern: str, file: str, program: str) -> None:
    lines = [
        line_of(batched(layer) if device == "cuda" else layer, channels_last, variant)
        for layer, channels_last in chosen(pattern, ALL_SUITES)
        for variant in variants_of(layer)
    ]
    with Path(file).open("a", encoding="utf-8") as results:
        ended = subprocess.run([program], input="".join(lines), text=True, stdout=results)
    sys.exit(ended.returncode)


if __name__ == "__main__":
    main(*sys.argv[1:])
