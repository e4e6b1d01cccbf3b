"""Every translation is proved by running it, and every refusal by its counterexample."""

import itertools
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch

from layers import (
    DIALECTS,
    ONE_AXIS_DIALECTS,
    VERSIONS,
    Dice,
    RandomLayer,
    run_layer,
    run_steps,
    with_numbers,
)
from litert_models import in_litert
from ndpool import Spec, _core, pool, translate
from ndpool._porting import Layer, translate_layer
from ndpool.onnx._export import model_of
from onnx_models import in_runtime

TRIALS = 60
KERAS_SAME = {"pool_size": 3, "strides": 2, "padding": "same"}


def translated(layer, to, version=None, shape=None):
    # A global ONNX layer does not say its rank.
    shape = shape or [None] * len(layer.layout)
    source = (layer.dialect, layer.name, layer.version)
    return translate(*source, **layer.attributes, to=to, to_version=version, shape=shape)


def in_torch(translation, x):
    names = {"torch": torch, "x": torch.from_numpy(x)}
    exec(translation.code, names)
    return [names[name].numpy() for name in ("x", "indices") if name in names]


def in_onnx_runtime(steps, opset, x):
    values, *indices = in_runtime(model_of(steps, int(opset), x), x=x)
    # Its max of padding alone is the lowest finite value.
    return [np.where(values == np.finfo(x.dtype).min, -np.inf, values), *indices]


def assert_agree(actual, expected, context):
    assert actual.shape == expected.shape, context
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4, err_msg=context)


def prove(layer, translation, x):
    expected, context = layer(x), f"{layer} on {x.shape}\n{translation}"
    to, version = translation.dialect, translation.version
    steps = with_numbers(translation.steps, translation.input_shape, x)
    assert_agree(run_steps(steps, to, version, x), expected, context)
    # Within PyTorch, a layer is handed back as it was given.
    may_refuse = any("AvgPool3d refuses" in note for note in translation.notes) and min(x.shape) < 5
    if to == "torch" and layer.dialect != to and not may_refuse:
        assert_agree(in_torch(translation, x)[0], expected, context)
    if to == "onnx" and translation.layer.name != "GlobalLpPool":
        assert_agree(in_onnx_runtime(steps, version, x)[0], expected, context)
    if to == "tflite":
        position = next(i for i, step in enumerate(steps) if step.name == translation.layer.name)
        pooled = in_litert(*steps[position], run_steps(steps[:position], to, version, x))
        # Its max of padding alone is the lowest finite value.
        pooled[pooled == np.finfo(x.dtype).min] = -np.inf
        assert_agree(run_steps(steps[position + 1 :], to, version, pooled), expected, context)


def refute(layer, translation):
    example, context = translation.counterexample, f"{layer}\n{translation}"
    assert translation.reasons
    assert example is not None, context
    assert example.input.size <= 4000, context
    assert_agree(example.expected, layer(example.input), context)
    if example.actual is None:
        assert "pools at most" in context
        return
    actual = run_steps(example.nearest, translation.dialect, translation.version, example.input)
    assert_agree(example.actual, actual, context)
    assert actual.shape != example.expected.shape or not np.allclose(actual, example.expected)


@pytest.mark.parametrize("to", DIALECTS)
@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.slow
def test_any_two_dialects(rng, dialect, to):
    found = Counter()
    for trial in range(TRIALS):
        layer = RandomLayer(rng, dialect)
        version = layer.dice.pick(*VERSIONS.get(to, [None]))
        x = layer.random_input()
        shape = x.shape if trial % 2 else None
        translation = translated(layer, to, version, shape)
        found[bool(translation)] += 1
        if not translation:
            refute(layer, translation)
            continue
        prove(layer, translation, x)
        if not any("not for all" in note for note in translation.notes):
            for longest in (4, 40 // layer.dice.axes):
                prove(layer, translation, layer.random_input(longest))
    assert found[True] > TRIALS / 3


@pytest.mark.parametrize("dialect", ONE_AXIS_DIALECTS)
def test_even_lengths(rng, dialect):
    for _ in range(TRIALS):
        layer = RandomLayer(rng, dialect, axes=1)
        axis = layer.layout.index("S")
        shape = ["2*T" if each == "S" else None for each in layer.layout]
        translation = translated(layer, "keras", shape=shape)
        for _ in range(3 if translation else 0):
            x = np.repeat(layer.random_input(), 2, axis)
            prove(layer, translation, x + rng.integers(9, size=x.shape).astype(x.dtype))


@pytest.mark.parametrize("opset", VERSIONS["onnx"])
def test_an_onnx_translation_is_portable(rng, opset):
    for dialect in DIALECTS * 20:
        layer = RandomLayer(rng, dialect)
        x = layer.random_input()
        if translation := translated(layer, "onnx", opset, x.shape):
            before = translation.steps[: translation.steps.index(translation.layer)]
            shape = run_steps(before, "onnx", opset, x).shape
            name, attributes = translation.layer
            findings = _core.lint_pool(Layer("onnx", name, opset, attributes), shape)
            assert {each["rule"] for each in findings} <= {"empty-window", "no-kernel"}, layer


@pytest.mark.parametrize("to", DIALECTS)
def test_poolings_of_no_dialect(rng, to):
    """The command line also takes ndpool's own options, with any axes."""
    found = 0
    for _ in range(TRIALS):
        dice = Dice(rng, 2)
        op = dice.pick("max", "min", "avg", "sum", "lp", "blend")
        options = {"blend": 0.25} if op == "blend" else {}
        if op in ("avg", "blend"):
            options["divisor"] = dice.pick("input", "padded", "kernel")
        x = rng.integers(-9, 9, rng.integers(4, 9, dice.pick(2, 3, 4))).astype(np.float32)
        options["axes"] = rng.permutation(x.ndim)[:2].tolist()
        options["padding"] = dice.pick(0, 1, "causal", "same_lower")
        spec = Spec(op, dice.sizes(2, 4), dice.sizes(1, 3), ceil_mode=dice.coin(), **options)
        if translation := translate_layer(spec, x.shape, to, None):
            actual = run_steps(translation.steps, to, translation.version, x)
            assert_agree(actual, pool(x, spec), f"{spec}\n{translation}")
            found += 1
        else:
            assert translation.counterexample is not None, spec
            assert (op, to) != ("blend", "tensorrt")
    assert found > TRIALS / 4


def averages_of(dialect, version, kernel, stride):
    """Every 1-D average that the target has with this kernel and stride."""
    flags = (False, True)
    if dialect == "keras":
        window = {"pool_size": kernel, "strides": stride, "data_format": "channels_first"}
        return [("AveragePooling1D", window | {"padding": each}) for each in ("valid", "same")]
    window = {"kernel_size": kernel, "stride": stride}
    if dialect == "torch":
        name, pads = "AvgPool1d", range(kernel // 2 + 1)
    else:
        name, pads = "AvgPool1dConfig", [{"Explicit": amount} for amount in range(7)]
    roundings = [{}] if version == "0.19" else [{}, {"ceil_mode": True}]
    return [
        (name, window | rounding | {"padding": pad, "count_include_pad": counts})
        for pad, rounding, counts in itertools.product(pads, roundings, flags)
    ]


@pytest.mark.parametrize(("to", "version"), [("torch", None), ("keras", None)])
def test_a_refused_average_has_no_pad_and_crop(rng, to, version):
    """Pooling the unit vectors gives all of an average's weights."""
    refused = 0
    while refused < 15:
        layer = RandomLayer(rng, "tensorrt", axes=1)
        x = layer.random_input()
        if layer.name != "kAVERAGE" or translated(layer, to, version, x.shape):
            continue
        refused += 1
        units = np.eye(x.shape[-1])[None]
        wanted = layer(units)
        (kernel,), (stride,) = layer.attributes["window_size"], layer.attributes["stride"]
        # Windows at either end that hold no input cell could be padded on.
        live = np.flatnonzero(wanted.any(axis=(0, 1)))
        wanted = wanted[..., live[0] : live[-1] + 1]
        for sides in itertools.product(range(6), repeat=2):
            padded = np.pad(units, [(0, 0), (0, 0), sides])
            for name, attributes in averages_of(to, version, kernel, stride):
                if padded.shape[-1] < kernel:
                    continue
                got = run_layer(to, name, version, attributes, padded)
                starts = range(got.shape[-1] - wanted.shape[-1] + 1)
                crops = (got[..., start : start + wanted.shape[-1]] for start in starts)
                is_tiny = x.shape[-1] <= kernel  # Other windows can then hold the same cells.
                assert is_tiny or not any(np.array_equal(crop, wanted) for crop in crops), (
                    f"{layer} on {x.shape} is {name} {attributes} after padding {sides}"
                )


@pytest.mark.parametrize("op", ["Max", "Avg"])
def test_adaptive_windows_slide_wherever_they_can(rng, op):
    for length, outputs in itertools.product(range(1, 26), range(2, 9)):
        bounds = [(o * length // outputs, -(-(o + 1) * length // outputs)) for o in range(outputs)]
        can_slide = any(
            bounds == [(max(o * s - b, 0), min(o * s - b + k, length)) for o in range(outputs)]
            for k in range(1, max(length, outputs) + 1)
            for s in (length // outputs, length // outputs + 1)
            for b in [k - bounds[0][1]]
        )
        name, x = f"Adaptive{op}Pool1d", rng.random((1, 1, length))
        found = translate("torch", name, output_size=outputs, to="tract", shape=x.shape)
        assert bool(found) == can_slide, (length, outputs)
        if found:
            expected = run_layer("torch", name, None, {"output_size": outputs}, x)
            assert_agree(run_steps(found.steps, "tract", None, x), expected, str(found))


def test_indices_are_the_same_or_noted(rng):
    same = 0
    for _ in range(TRIALS * 2):
        layer = RandomLayer(rng, "tract")
        if layer.name != "MaxPool":
            continue
        layer.attributes["with_index_outputs"] = "I64"
        x = layer.random_input()
        translation = translated(layer, "torch", shape=x.shape)
        (values, indices), (wanted, wanted_indices) = in_torch(translation, x), layer(x)
        assert_agree(values, wanted, str(translation))
        assert indices.shape == values.shape
        if not any("indices" in note for note in translation.notes):
            has_cells = np.isfinite(wanted)
            assert np.array_equal(indices[has_cells], wanted_indices[has_cells]), layer
            same += 1
    assert same > 10


@pytest.mark.parametrize(
    ("to", "note"),
    [("onnx", "through the whole tensor"), ("keras", "gives no indices"), ("tract", None)],
)
def test_notes_on_indices(to, note):
    notes = translate("torch", "MaxPool1d", kernel_size=2, return_indices=True, to=to).notes
    assert [note in each for each in notes] == ([True] if note else [])


def test_the_plainest_equivalent_is_chosen():
    def layer(*source, **given):
        translation = translate(*source, **given)
        assert len(translation.steps) == 1
        return translation.layer

    stem = {"kernel_size": 3, "stride": 2, "padding": 1}
    onnx_stem = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}
    for shape in (None, (1, 64, 112, 112)):
        assert layer("torch", "MaxPool2d", **stem, to="onnx", shape=shape) == ("MaxPool", onnx_stem)
        assert layer("onnx", "MaxPool", **onnx_stem, to="torch", shape=shape) == ("MaxPool2d", stem)
    assert layer("keras", "MaxPool2D", **KERAS_SAME, to="tract").arguments["padding"] == "SameUpper"
    assert layer("torch", "AdaptiveAvgPool2d", output_size=1, to="onnx") == (
        "GlobalAveragePool",
        {},
    )
    # Burn changed its default stride in 0.18.
    newer = layer("burn", "MaxPool1dConfig", "0.17", kernel_size=3, to="burn", to_version="0.21")
    assert newer.arguments == {"kernel_size": 3, "stride": 1}


STEM = {"kernel_size": 3, "stride": 2, "padding": 1}


@pytest.mark.parametrize(
    ("version", "sides", "channels"),
    [(None, [[1], [1]], 5), ("0.20.18", [[1], [1]], None), ("0.17", [[1], [1], False], None)],
)
def test_tract_is_written_as_its_release_takes_it(version, sides, channels):
    old = {"kernel_shape": [3], "strides": [2], "padding": {"Explicit": [[1], [1], False]}}
    for source, given in ((("torch", "MaxPool1d"), STEM), (("tract", "MaxPool"), old)):
        found = translate(*source, **given, to="tract", to_version=version, shape=(1, 5, 9))
        arguments = found.layer.arguments
        assert arguments["padding"] == {"Explicit": sides}
        assert arguments.get("input_channels") == arguments.get("output_channels") == channels


def test_tract_gets_unknown_channels_from_the_input():
    first = translate("torch", "MaxPool1d", **STEM, to="tract")
    assert "input_channels=x.shape[1], output_channels=x.shape[1])" in first.code
    last = translate("keras", "MaxPooling1D", to="tract")
    assert "input_channels=x.shape[-1], output_channels=x.shape[-1])" in last.code
    assert (
        translate("keras", "MaxPooling1D", to="tract", shape=(1, 9, 4)).layer.arguments[
            "input_channels"
        ]
        == 4
    )


def test_tensorrt_is_written_as_release_10_takes_it():
    assert translate("keras", "MaxPooling2D", **KERAS_SAME, to="tensorrt").layer == (
        "MAX",
        {"window_size_nd": [3, 3], "stride_nd": [2, 2], "padding_mode": "SAME_UPPER"},
    )
    old = {"window_size": [3, 3], "stride": [2, 2], "padding": [1, 1]}
    assert translate("tensorrt", "kAVERAGE", **old, padding_mode=1, to="tensorrt").layer == (
        "AVERAGE",
        {f"{name}_nd": value for name, value in old.items()}
        | {"padding_mode": "EXPLICIT_ROUND_UP"},
    )
    caffe = translate("tensorrt", "kMAX", **old, padding_mode="kCAFFE_ROUND_UP", to="tensorrt")
    assert caffe.layer.name == "MAX"
    assert "CAFFE" not in caffe.code


def test_keras_has_adaptive_pooling():
    found = translate("torch", "AdaptiveAvgPool2d", output_size=(7, 5), to="keras")
    assert found.code.splitlines()[0] == (
        "layer = keras.layers.AdaptiveAveragePooling2D("
        "output_size=(7, 5), data_format='channels_first')"
    )


def test_burn_leaves_out_uneven_padding_from_release_022():
    window = {"pool_size": 2, "strides": 1, "padding": "same", "data_format": "channels_first"}
    found = translate("keras", "AveragePooling1D", **window, to="burn", to_version="0.22")
    assert len(found.steps) == 1
    x = np.array([[[1.0, 2, 3, 4]]])
    assert run_steps(found.steps, "burn", "0.22", x).ravel().tolist() == [1.5, 2.5, 3.5, 4]


@pytest.mark.parametrize("opset", [17, 19, 22])
def test_no_pad_comes_before_an_average_in_ceil_mode(opset):
    """ONNX Runtime 1.26 would fold the two, and drop the last window, which starts in the pad."""
    window = {"window_size": [2, 5], "stride": [2, 3], "padding": [1, 0], "padding_mode": 1}
    window["average_count_excludes_padding"] = False
    found = translate(
        "tensorrt", "kAVERAGE", **window, to="onnx", to_version=opset, shape=(1, 1, 3, 13)
    )
    assert found.steps[0].name == "pad"
    assert "ceil_mode" not in found.layer.arguments


def test_code_says_which_names_it_cannot_set():
    found = translate("keras", "MaxPooling1D", **KERAS_SAME, to="torch", shape=(1, "3*T", 2))
    assert "# Set T so that x.shape[1] is 3*T." in found.code
    x = np.arange(18.0).reshape(1, 9, 2)
    names = {"torch": torch, "x": torch.from_numpy(x), "T": 3}
    exec(found.code, names)
    assert np.array_equal(names["x"], run_layer("keras", "MaxPooling1D", None, KERAS_SAME, x))


def test_a_refusal_says_when_a_shape_would_help():
    found = translate("keras", "AveragePooling2D", **KERAS_SAME, to="torch")
    assert not found
    assert "give the input's shape" in found.reasons[-1]
    with pytest.raises(ValueError, match="no equivalent: PyTorch cannot divide"):
        _ = found.layer
    for side in (224, 225, "2*S", "2*S+1"):
        assert translate(
            "keras", "AveragePooling2D", **KERAS_SAME, to="torch", shape=(1, side, side, 3)
        )
    dilated = translate("torch", "MaxPool1d", kernel_size=2, dilation=2, to="keras")
    assert dilated.reasons == ("Keras has no dilation for this kind of pooling.",)


def test_huge_sizes_cost_nothing():
    window = {"kernel_shape": [2**38], "pads": [2**39, 1], "dilations": [3]}
    assert translate("onnx", "MaxPool", **window, to="torch")
    refused = translate("onnx", "MaxPool", **window, to="keras")
    assert refused.reasons
    assert refused.counterexample is None


@pytest.mark.parametrize(
    ("given", "kind", "text"),
    [
        ({"to": "caffe"}, ValueError, "it must be burn, keras"),
        ({"to": "torch", "to_version": 2}, ValueError, "has no versions"),
        ({"to": "burn", "to_version": "0.9"}, ValueError, "Burn release"),
        ({"to": None}, TypeError, "to is None"),
        ({"shape": (4, 4)}, ValueError, "rank 2"),
        ({"shape": "NCHW"}, TypeError, "shape is 'NCHW'"),
        ({"shape": (1, 1, "in", 9)}, ValueError, "the name 'in'"),
        ({"shape": (1, 1, 9, "2*layer")}, ValueError, "the name 'layer'"),
        ({"shape": (1, 1, 1, 9)}, ValueError, "no window fits"),
        ({"shape": (1, 1, 2**41, 9)}, ValueError, r"limit of 2\^40"),
        ({"stride": 2**17}, ValueError, "give the input's shape"),
        ({"strides": 2}, ValueError, "unknown to this layer"),
    ],
)
def test_bad_arguments(given, kind, text):
    with pytest.raises(kind, match=text):
        translate("torch", "MaxPool2d", **{"kernel_size": 2, "to": "onnx", **given})


def test_the_command(command):
    line = "translate --from keras --to torch MaxPooling2D pool_size=3 strides=2,2 padding=same"
    x = np.random.default_rng(0).random((1, 7, 8, 2), np.float32)
    for options, name in (("", "x"), ("--shape n,y,x,c", "tensor")):
        names = {"torch": torch, name: torch.from_numpy(x)}
        exec(command.succeeds(f"{line} {options}"), names)
        assert np.array_equal(names[name], run_layer("keras", "MaxPool2D", None, KERAS_SAME, x))
    tree = json.loads(command.succeeds(f"{line} --json"), parse_constant=pytest.fail)
    assert [step["name"] for step in tree["steps"]] == [
        "transpose",
        "pad",
        "MaxPool2d",
        "transpose",
    ]
    assert tree["steps"][1]["arguments"]["value"] == "-inf"


def test_the_command_fails_without_an_equivalent(command):
    line = "translate --from onnx:18 --to burn:0.20 LpPool kernel_shape=[2] p=1"
    assert command.status(line) == 1
    assert "Burn 0.20 has no Lp pooling" in command.capture.readouterr().out
    assert command.status(f"{line} --json") == 1
    tree = json.loads(command.capture.readouterr().out)
    assert not tree["equivalent"]
    assert tree["counterexample"]["input"] == [[[1, 2]]]
    assert tree["counterexample"]["expected"] == [[[3]]]


def test_a_burn_file(command):
    path = Path(__file__).parents[1] / "data/burn/config/max_pool2d.v0.21.explicit.json"
    printed = command.succeeds(f"translate --config '{path}' --layer MaxPool2dConfig --to onnx")
    pads = json.loads(path.read_text())["padding"]["Explicit"]
    assert f"pads={pads}" in printed


@pytest.mark.parametrize("target", DIALECTS)
@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--op var", "has no var pooling"),
        ("--op std --ddof 1", "has no std pooling"),
        ("--op avg --dtype float64", "has no pooling layer that takes dtype"),
        ("--missing nan", "has no pooling layer that takes missing"),
        ("--min-count 0", "has no pooling layer that takes min_count"),
        ("--fill-value 0", "has no pooling layer that takes fill_value"),
        ("--op median", "has no median pooling"),
        ("--op mode", "has no mode pooling"),
        ("--padding 1 --pad-mode reflect", "numpy.pad's mode reflect"),
        ("--padding 1 --pad-mode constant --pad-value 3", "mode constant and the value 3"),
    ],
)
def test_what_no_framework_has_is_not_dropped(command, target, options, reason):
    assert command.status(f"translate {options} --kernel 2 --to {target}") == 1
    printed = command.capture.readouterr().out
    assert printed.startswith("No equivalent")
    assert reason in printed
