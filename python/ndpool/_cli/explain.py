"""Show a layer's output shape, its padding and the windows at its edges."""

import argparse
import json
from collections.abc import Iterator
from typing import Any

from .. import _core
from .._porting import shape_text
from .layer_options import add_layer_options, read_layer

_SYMBOLS = {
    "x": "input",
    "p": "padding",
    "o": "overhang past the padding",
    ".": "between taps",
    "~": "not drawn",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_layer_options(parser, "the input's, as in 1,3,224,224 or N,3,H,W (default: all unknown)")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def execute(arguments: argparse.Namespace) -> None:
    facts = _core.explain(read_layer(arguments), arguments.shape)
    print(json.dumps(facts) if arguments.json else "\n".join(_report(facts)))


def _report(facts: dict[str, Any]) -> Iterator[str]:
    yield f"op        {facts['op']}"
    yield f"input     {shape_text(facts['input_shape'])}"
    yield f"output    {shape_text(facts['output_shape'])}"
    yield from (
        f"{name:<10}{facts[name]}" for name in ("rounding", "cells", "divisor") if facts[name]
    )
    axes = facts["axes"]
    for axis in axes:
        yield ""
        yield f"axis {axis['axis']}: {axis['input']} -> {axis['output']}, {_windows_text(axis)}"
        twin = next(other for other in axes if other["examples"] == axis["examples"])
        if twin is axis:
            yield from (f"  {line}" for line in _example_lines(axis))
        else:
            yield f"  The windows are as on axis {twin['axis']}."
    examples = [example for axis in axes for example in axis["examples"]]
    drawn = {word for each in examples for line in each["drawing"] for word in line.split()}
    yield ""
    yield ", ".join(
        f"{symbol} {meaning}" for symbol, meaning in _SYMBOLS.items() if symbol in drawn
    )
    if len(axes) > 1 and examples[0]["windows"][0]["divisor"] is not None:
        yield "A window's divisor is the product of those on its axes."


def _windows_text(axis: dict[str, Any]) -> str:
    if "kernel" not in axis:
        return "one window over all of it" if axis["output"] == 1 else "adaptive"
    dilation = f", dilation {axis['dilation']}" if axis["dilation"] > 1 else ""
    before, after = axis["padding"]
    return (
        f"kernel {axis['kernel']}, stride {axis['stride']}{dilation}, "
        f"padding {before} before and {after} after"
    )


def _example_lines(axis: dict[str, Any]) -> Iterator[str]:
    for example in axis["examples"]:
        lines = example["drawing"] + example["notes"]
        if example["length"] == axis["input"]:
            yield from lines
        else:
            yield f"if {axis['input']} = {example['length']}:"
            yield from (f"  {line}" for line in lines)
