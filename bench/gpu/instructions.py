"""Counts each CUDA kernel's registers, spills and instructions per byte moved. It needs no GPU.

It fails if a kernel for small windows is over its budget. docs/networks/cuda.md has the method.
"""

import argparse
import re
import sys
from pathlib import Path
from typing import NamedTuple

from bench.gpu.report import table
from bench.gpu.sass import Kernel, kernels_in

# The windows that have a budget, and their strides.
WINDOWS = {"k2s2": 2, "k3s2": 2, "k3s1": 1}
TYPES = ("float32", "float16", "bfloat16")
_STRIP_ROWS = 8  # Of the direct kernels.
_STAGED_WARPS = 4
_PACKET_BYTES = 16


class Count(NamedTuple):
    """Instructions per byte: without the code that a branch can skip, and with all of it."""

    least: float
    most: float


def _runs_per_thread(kernel: Kernel, stride: int) -> tuple[list[float], float]:
    """How often a thread runs each instruction on a 2-D layer, and the bytes that it writes."""
    code = kernel.code
    runs = [1.0] * len(code)

    def repeat(part: range, times: float) -> None:
        for at in part:
            runs[at] *= times

    def written(part: range, opcode: str) -> float:
        return sum(runs[at] * code[at].width for at in part if code[at].opcode == opcode)

    for loop in kernel.loops():
        if kernel.has(loop, "DADD", "DFMA") and not kernel.has(loop, "FADD", "LDG.E.128"):
            repeat(loop, 0)  # Only a sum that is not finite is repaired, in double.
    loops = [loop for loop in kernel.loops() if runs[loop.start] > 0]

    if kernel.name.startswith("staged"):
        barriers = [at for at, each in enumerate(code) if each.opcode == "BAR"]
        repeat(range(barriers[0]), 1 / _STAGED_WARPS)  # One warp describes the tile.
        result = written(range(barriers[1], barriers[2]), "STS")  # A thread has just one patch.
        for mnemonic, size in (("LDGSTS", result * stride**2), ("STG.E.128", result)):
            innermost = [loop for loop in loops if kernel.has(loop, mnemonic)][-1]
            repeat(innermost, size / _PACKET_BYTES)
        return runs, result

    if not re.search(r"_k\ds\d_", kernel.name):  # A direct kernel reads only a window's new rows.
        strip, rows, *_ = (loop for loop in loops if kernel.has(loop, "LDG"))
        repeat(strip, _STRIP_ROWS)
        repeat(rows, stride)
    return runs, written(range(len(code)), "STG")


def count(kernel: Kernel, stride: int) -> Count:
    runs, written = _runs_per_thread(kernel, stride)
    skipped: set[int] = set()
    for at, each in enumerate(kernel.code):
        passed = range(at + 1, each.target or 0)
        if not kernel.has(passed, "LDG", "STG", "LDS", "STS"):
            skipped.update(passed)
    moved = written * (stride**2 + 1)
    return Count((sum(runs) - sum(runs[at] for at in skipped)) / moved, sum(runs) / moved)


def budget(layout: str, accumulator: str, window: str, dtype: str) -> int:
    return (
        12 if (layout, accumulator, window) == ("cf", "total", "k3s1") and dtype != "float32" else 8
    )


def small_windows(kernels: dict[str, Kernel]) -> tuple[str, list[str]]:
    """The table of the windows that have a budget, and the kernels that are over it."""
    lines, faults = [], []
    for layout, patch, direct in (("cf", "staged", "spaced"), ("cl", "packed", "packed")):
        for accumulator, op in (("max", "max"), ("total", "avg")):
            for dtype in TYPES:
                line = [layout, op, dtype]
                for window, stride in WINDOWS.items():
                    general = count(kernels[f"{direct}_{accumulator}_{dtype}"], stride)
                    own = kernels.get(f"{patch}_{accumulator}_{window}_{dtype}")
                    most = count(own, stride).most if own else general.most
                    line.append(f"{most:.1f} ({general.least:.1f} to {general.most:.1f})")
                    if most > budget(layout, accumulator, window, dtype):
                        faults.append(f"{layout} {op} {window} in {dtype} takes {most:.1f} a byte")
                lines.append(line)
    return table(["Layout", "Op", "Type", *WINDOWS], lines), faults


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/gpu-instructions", description=__doc__)
    parser.add_argument("image", type=Path, help="a build's src/cuda/kernels.fatbin")
    parser.add_argument("--architecture", default="sm_90")
    options = parser.parse_args()
    if not options.image.is_file():
        parser.error(f"image is {options.image}, which does not exist; build with nvcc first")
    kernels = {each.name: each for each in kernels_in(options.image, options.architecture)}

    def line(kernel: Kernel) -> list[str]:
        window = re.fullmatch(r"\w+_(?:max|total)_k\ds(\d)_[a-z]+\d+", kernel.name)
        per_byte = f"{count(kernel, int(window[1])).most:.1f}" if window else ""
        return [
            *map(str, (kernel.name, kernel.registers, kernel.spills, len(kernel.code))),
            per_byte,
        ]

    header = ["Kernel", "Registers", "Spills", "Instructions", "At most, a byte"]
    print(table(header, map(line, kernels.values())))
    text, faults = small_windows(kernels)
    print(f"Instructions a byte at most; in brackets, those of the direct kernel.\n\n{text}")
    faults += [f"{kernel.name} spills" for kernel in kernels.values() if kernel.spills]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
