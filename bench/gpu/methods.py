"""Has cuda_time_methods time every way to run each layer, and adds what it prints to a file."""

import subprocess
import sys
from pathlib import Path

from bench.gpu.layers import ALL_SUITES, batched, chosen
from bench.layers import Layer


def line_of(layer: Layer, channels_last: bool) -> str:
    words: list[object] = [layer.name, "cl" if channels_last else "cf", layer.dtype]
    words += [layer.reduction, layer.direction, int(layer.ceil_mode), int(layer.count_include_pad)]
    words += [layer.batch, layer.channels, layer.rank]
    for axis in layer.axes:
        size = axis.output if layer.adaptive else 0
        words += [axis.input, size, axis.kernel, axis.stride, axis.dilation, axis.before]
    return " ".join(map(str, words)) + "\n"


def main(device: str, pattern: str, file: str, program: str) -> None:
    lines = [
        line_of(batched(layer) if device == "cuda" else layer, channels_last)
        for layer, channels_last in chosen(pattern, ALL_SUITES)
    ]
    with Path(file).open("a", encoding="utf-8") as results:
        ended = subprocess.run([program], input="".join(lines), text=True, stdout=results)
    sys.exit(ended.returncode)


if __name__ == "__main__":
    main(*sys.argv[1:])
