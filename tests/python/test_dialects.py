"""`Spec.from_dialect` and symbolic shapes as Python sees them. The C++ tests have the rules."""

import copy
import doctest
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from helpers import assert_same
from ndpool import Spec, pool

BURN_FILES = Path(__file__).parents[1] / "data" / "burn"
FIVE = np.array([[[1.0, 2.0, 3.0, 4.0, 5.0]]])
SAME = {"kernel_size": 3, "stride": 2, "padding": "Same"}
ONE_EACH_SIDE = {"kernel_shape": [2], "strides": [2], "padding": {"Explicit": [[1], [1], True]}}

# Between them, these use every field and value that only dialects need.
LAYERS = [
    ("burn", "MaxPool1dConfig", "0.19", SAME, [-np.inf, 2, 4, 5, -np.inf]),
    ("burn", "MaxPool1dConfig", "0.21", {**SAME, "dilation": 2}, [4, 4]),
    ("burn", "AvgPool1dConfig", "0.21", {**SAME, "count_include_pad": False}, [1.5, 3, 4.5]),
    ("burn", "AvgPool1dConfig", "0.21", SAME, [1, 3, 3]),
    ("burn", "AdaptiveAvgPool1dConfig", None, {"output_size": 3}, [1.5, 3, 4.5]),
    ("tract", "MaxPool", None, ONE_EACH_SIDE, [1, 3, 5, -np.inf]),
    (
        "tract",
        "SumPool",
        None,
        {**ONE_EACH_SIDE, "count_include_pad": True, "normalize": True},
        [0.5, 2.5, 4.5, 0],
    ),
    (
        "tensorrt",
        "kMAX_AVERAGE_BLEND",
        None,
        {"window_size": [2], "stride": [2], "padding_mode": "kCAFFE_ROUND_DOWN", "blend_factor": 1},
        [1.5, 3.5],
    ),
    ("onnx", "MaxPool", 22, {"kernel_shape": [4]}, [4, 5]),
    ("onnx", "MaxPool", "12", {"kernel_shape": [4], "storage_order": 1}, [4, 5]),
    ("onnx", "GlobalLpPool", None, {"p": 1}, [15]),
    ("torch", "AvgPool2d", None, {"kernel_size": (1, 2), "divisor_override": 1}, [3, 7]),
    ("torch", "AdaptiveMaxPool2d", None, {"output_size": (None, 1)}, [5]),
    ("keras", "AveragePooling1D", None, {"padding": "same"}, [1, 2, 3, 4, 5]),
]
SPECS = [Spec.from_dialect(*layer[:3], **layer[3]) for layer in LAYERS]


@pytest.mark.parametrize(
    ("spec", "expected"), [(spec, layer[4]) for spec, layer in zip(SPECS, LAYERS, strict=True)]
)
def test_specs_survive_repr_and_pickle(spec, expected):
    for twin in (spec, eval(repr(spec)), pickle.loads(pickle.dumps(spec)), copy.deepcopy(spec)):
        assert (twin, hash(twin)) == (spec, hash(spec))
        assert (twin.min_rank, twin.index_base) == (spec.min_rank, spec.index_base)
        np.testing.assert_allclose(pool(FIVE, twin).ravel(), expected)


def test_specs_that_differ_compare_unequal():
    assert len(set(SPECS)) == len(SPECS)


@pytest.mark.parametrize(
    ("dialect", "layer", "attributes", "dtype"),
    [
        ("torch", "MaxPool1d", {"kernel_size": 5, "return_indices": True}, np.int64),
        ("tract", "MaxPool", {"kernel_shape": [5], "with_index_outputs": "I32"}, np.int32),
        ("burn", "MaxPool1dWithIndicesOpIr", {"kernel_size": 5}, np.int64),
        ("burn", "MaxPool1dWithIndicesOpIr", {"kernel_size": 5, "dtype_indices": "I32"}, np.int32),
    ],
)
def test_layers_with_indices_return_them(dialect, layer, attributes, dtype):
    _, indices = pool(FIVE, Spec.from_dialect(dialect, layer, **attributes))
    assert_same(indices, np.array([[[4]]], dtype))


@pytest.mark.parametrize("path", sorted(BURN_FILES.glob("ir/[A-Z]*.json")), ids=lambda p: p.stem)
def test_an_ir_ops_fields_are_its_attributes(path):
    fields = json.loads(path.read_text())["Module"][path.stem]
    spec = Spec.from_dialect("burn", f"{path.stem}OpIr", **fields)
    pooled = fields.get("grad", fields["out"])
    assert spec.output_shape(fields["x"]["shape"]["dims"]) == tuple(pooled["shape"]["dims"])
    fields["out"]["shape"]["dims"][0] += 1
    with pytest.raises(ValueError, match=r"out\.shape is \(2, "):
        Spec.from_dialect("burn", f"{path.stem}OpIr", **fields)


def test_attributes_as_other_libraries_give_them():
    plain = {"kernel_shape": [2, 3], "auto_pad": "SAME_UPPER", "ceil_mode": 1}
    for attributes in (
        {"kernel_shape": np.array([2, 3]), "auto_pad": b"SAME_UPPER", "ceil_mode": np.True_},
        {**plain, "kernel_shape": (np.int32(2), np.uint8(3)), "strides": None},
        {**plain, "kernel_shape": range(2, 4)},
    ):
        spec = Spec.from_dialect("onnx", "MaxPool", np.int64(22), **attributes)
        assert spec == Spec.from_dialect("onnx", "MaxPool", **plain)


def endless_list():
    nested = []
    nested += [nested, nested]
    return nested


@pytest.mark.parametrize(
    ("attributes", "error", "text"),
    [
        ({"strides": 2}, ValueError, '"strides" is unknown.*stride'),
        ({"\x1b\ud800": 2}, ValueError, r'"\\x1b\\ud800" is unknown'),
        ({"stride": -1}, ValueError, "stride is -1"),
        ({"stride": 1.5}, ValueError, r"stride is 1\.5"),
        ({"stride": 2**64}, ValueError, r"stride is 18446744073709551616.*2\^60"),
        ({"stride": 10**5000}, ValueError, "stride is inf"),
        ({"stride": (1, 1, 1)}, ValueError, r"stride is \[1,1,1\].*list of 2"),
        ({"stride": b"\xff"}, ValueError, r'stride is "\\xff"'),
        ({"stride": endless_list()}, ValueError, "stride nests more than 64 deep"),
        ({"stride": range(10**18)}, ValueError, "stride holds more than"),
        ({"stride": object()}, TypeError, "stride holds <object"),
        ({"stride": {1: 2}}, TypeError, "a key in stride is 1"),
        ({"version": 2.1}, TypeError, r"version is 2\.1; use a string"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_attribute(attributes, error, text):
    with pytest.raises(error, match=text):
        Spec.from_dialect("torch", "MaxPool2d", kernel_size=2, **attributes)


def test_symbolic_shapes_chain():
    stem = Spec("max", (3, 3), stride=2, padding=1)
    once = stem.output_shape(("N", 3, 224, "W"))
    assert once == ("N", 3, 112, "(W+1)//2")
    assert stem.output_shape(once) == ("N", 3, 56, "(W+3)//4")
    assert Spec("avg", output_size=7).output_shape(["N", "C", "T"]) == ("N", "C", 7)


@pytest.mark.parametrize("spec", SPECS)
def test_symbolic_sizes_are_python_expressions(spec):
    shape = spec.output_shape(spec.output_shape(("N", "C", "T")))
    for length in range(20, 40):
        values = {"N": 2, "C": 9, "T": length}
        evaluated = tuple(eval(str(size), values) for size in shape)
        assert evaluated == spec.output_shape(spec.output_shape((2, 9, length)))


@pytest.mark.parametrize(
    ("shape", "error", "text"),
    [
        (("N", 3, "batch size"), ValueError, '"batch size" cannot be read'),
        (("N", 3, 1), ValueError, "no window fits on axis 2"),
        (("N", -3, "T"), ValueError, "negative"),
        (("N", None, "T"), TypeError, "shape is None"),
        (("N",) * 9, ValueError, "8 axes"),
    ],
)
def test_bad_symbolic_shapes(shape, error, text):
    with pytest.raises(error, match=text):
        Spec("max", 2).output_shape(shape)


def test_the_examples_in_the_manual_and_the_docstring():
    manual = (Path(__file__).parents[2] / "docs/reference/dialects.md").read_text()
    text = manual.replace("```", "") + Spec.from_dialect.__doc__
    examples = doctest.DocTestParser().get_doctest(text, {}, "dialects.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert failed == 0 < attempted
