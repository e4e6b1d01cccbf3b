"""`ndpool explain` beside what pooling really gives, and the options that name a layer."""

import json

import numpy as np
import pytest

from layers import DIALECTS, ONE_AXIS_DIALECTS, RandomLayer
from ndpool import _core
from ndpool._porting import Layer

IMAGE = "--shape 1,3,224,224"
EXPLICIT = """'padding={"Explicit": [1, 1]}'"""
STEM = "explain --from torch MaxPool2d kernel_size=3 stride=2 padding=1"


def facts_of(layer, shape):
    return _core.explain(Layer(layer.dialect, layer.name, layer.version, layer.attributes), shape)


@pytest.mark.parametrize("dialect", ONE_AXIS_DIALECTS)
def test_windows_and_divisors_are_those_that_pooling_uses(rng, dialect):
    divisors = 0
    for _ in range(150):
        layer = RandomLayer(rng, dialect, axes=1)
        position, length = (
            layer.layout.index("S"),
            layer.random_input(40).shape[layer.layout.index("S")],
        )
        shape = [length if each == "S" else 1 for each in layer.layout]
        facts = facts_of(layer, shape)
        (axis,) = facts["axes"]
        (example,) = axis["examples"]
        # Each row is the result for an input with a single one.
        weights = np.array([layer(unit.reshape(shape)).ravel() for unit in np.eye(length)])
        assert tuple(facts["output_shape"]) == layer(np.zeros(shape)).shape
        assert (axis["axis"], axis["output"]) == (position, weights.shape[1])
        for window, line in zip(example["windows"], example["drawing"][1:], strict=True):
            column = weights[:, window["window"]]
            cells = np.flatnonzero(column > 0)
            assert (window["cells"], window["first_cell"]) == (len(cells), next(iter(cells), None))
            if "~" not in example["drawing"][0]:
                inputs = [at for at, symbol in enumerate(example["drawing"][0]) if symbol == "x"]
                assert [cell for cell, at in enumerate(inputs) if line[at] == "x"] == list(cells)
            if facts["op"] == "avg" and len(cells):
                assert np.allclose(column[cells], 1 / window["divisor"]), layer
                assert line.endswith(f"divisor {window['divisor']}")
                divisors += 1
    assert divisors > 50


@pytest.mark.parametrize("dialect", DIALECTS)
def test_formulas_give_the_numbers(rng, dialect):
    for _ in range(60):
        layer = RandomLayer(rng, dialect)
        x = layer.random_input()
        names = [f"n{axis}" for axis in range(x.ndim)]
        lengths = dict(zip(names, x.shape, strict=True))
        known, unknown = facts_of(layer, x.shape), facts_of(layer, names)
        for numbers, formulas in [
            (known["output_shape"], unknown["output_shape"]),
            *(
                (a.get("padding", []), b.get("padding", []))
                for a, b in zip(known["axes"], unknown["axes"], strict=True)
            ),
        ]:
            assert [eval(str(each), {}, lengths) for each in formulas] == numbers, layer


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("--from torch MaxPool1d kernel_size=2 --shape 1,5", "The last cell is in no window."),
        (
            "--from torch MaxPool1d kernel_size=2 padding=1 ceil_mode=True --shape 1,5",
            "is dropped.",
        ),
        (
            "--from onnx:21 MaxPool kernel_shape=[2] strides=2, pads=1,1 ceil_mode=1 --shape 1,1,5",
            "Window 3 holds no input cell.",
        ),
        ("--from keras GlobalMaxPooling2D", "output    (N, C)"),
        ("--from keras MaxPooling1D --shape N,2*T,C", "output    (N, T, C)"),
        ("--from onnx GlobalAveragePool", "(N, C, 1, 1)"),
        ("--from torch AvgPool2d kernel_size=2 divisor_override=3", "always 3"),
        ("--from torch MaxPool2d kernel_size=2 --shape ?,H,None,-1", "input     (N, H, H_, W)"),
        ("--op avg --kernel 3 --padding causal --axes 0 --shape 9", "2 before and 0 after"),
        (f"--kernel {2**39}, --stride 1 --shape {2**40}", f"window {2**39} "),
    ],
)
def test_what_is_said(command, line, text):
    printed = command.succeeds(f"explain {line}")
    assert text in printed
    assert len(printed) < 3000


@pytest.mark.parametrize(
    "line",
    [
        f"{STEM} --shape 1x3x224x224",
        f"{STEM} --shape 1X3X224X224",
        f"{STEM} --shape '(1, 3, 224, 224)'",
        f"{STEM} --shape 'torch.Size([1, 3, 224, 224])'",
        f"explain nn.MaxPool2d --from torch kernel_size=3 {IMAGE} stride=2 padding=1",
        f"explain MaxPool2d kernel_size=3x3 'stride=(2, 2)' padding=[1,1] --from torch {IMAGE}",
        f"explain --from Torch --layer MaxPool2d kernel_size=3 stride=2 padding=1 {IMAGE}",
        f"explain --from torch 'nn.MaxPool2d(kernel_size=3, stride=2, padding=1)' {IMAGE}",
        f"explain --from burn:0.19 MaxPool2dConfig kernel_size=3,3 strides=2,2 {EXPLICIT} {IMAGE}",
        f"explain --kernel 3 --stride 2 --padding 1 {IMAGE}",
    ],
)
def test_ways_to_write_one_layer(command, line):
    facts = json.loads(command.succeeds(f"{line} --json"))
    assert facts["output_shape"] == [1, 3, 112, 112]
    assert [axis["padding"] for axis in facts["axes"]] == [[1, 1], [1, 1]]


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("explain", "name a dialect and a layer"),
        ("explain MaxPool2d kernel_size=3", "name a dialect and a layer"),
        ("explain --from caffe Pooling", "it must be burn"),
        ("explain --from torch MaxPool 'kernel_size=\x1b[2J'", "it must be MaxPool1d"),
        ("explain --from torch MaxPool2d 'kernel_size=\x1b[2J'", "must be a whole number"),
        ("explain --from torch MaxPool2d kernel_size={[]:1}", "must be a whole number"),
        (f"{STEM} --strid 2", "unrecognized arguments: --strid"),
        ("explain --from torch MaxPool2d 3", "not NAME=VALUE"),
        ("explain --from torch 'MaxPool2d(3, 2)'", "name every argument"),
        ("explain --from torch MaxPool2d --kernel 3", "its own attributes"),
        (f"{STEM} stride=1", "stride is given twice"),
        (f"{STEM} --shape 224,224", "rank 2"),
        (f"{STEM} --shape 1,,3", "not a shape"),
        (f"{STEM} --shape 1,3,-5,5", "negative"),
        (f"{STEM} --shape 1,3,0,5", "axis 2"),
        (f"{STEM} --shape 1,3,H-,W", "H-"),
        (f"{STEM} --shape {'1,' * 9}", "limit is 8"),
        (f"{STEM} --config pool.json", "leave out the other layer"),
    ],
)
def test_bad_lines(command, line, text):
    command.fails(line, text)


@pytest.mark.parametrize(
    ("options", "op", "divisor"),
    [
        ("--op var", "var, with ddof = 0", "the window's cells within the input"),
        (
            "--op std --ddof 1 --dtype float32",
            "std, with ddof = 1, dtype = float32",
            "the window's cells within the input, less 1",
        ),
        ("--op lp --p 3 --dtype float64", "lp, with p = 3, dtype = float64", None),
        ("--op sum", "sum", None),
        ("--op quantile --q 0.25", "quantile, with q = 0.25, method = linear", None),
        (
            "--op std --pad-mode wrap",
            "std, with ddof = 0, pad_mode = wrap",
            "the window's cells within the input or padding that has a mode",
        ),
    ],
)
def test_an_op_is_shown_with_its_settings(command, options, op, divisor):
    facts = json.loads(command.succeeds(f"explain {options} --kernel 3 --padding 1 --json"))
    assert (facts["op"], facts["divisor"]) == (op, divisor)
