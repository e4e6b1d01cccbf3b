"""The QLinear operators in the backend, and the linter's findings on them and on the QDQ form."""

import json
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from helpers import assert_same
from layers import Dice, run_steps
from ndpool._steps import Step
from ndpool.onnx import Backend
from ndpool.onnx._export import model_of
from onnx_models import in_runtime, model_around

NINETY = np.full((1, 1, 4, 4), 90, np.uint8)
OVERHANGING = {
    "kernel_shape": [3, 3],
    "strides": [2, 2],
    "pads": [1] * 4,
    "ceil_mode": 1,
    "count_include_pad": 1,
}
INPUTS = ["x", "x_scale", "x_zero_point", "y_scale", "y_zero_point"]


def with_constants(model, x, quantization):
    types = [np.float32, x.dtype] * 2
    for name, value, dtype in zip(INPUTS[1:], quantization, types, strict=True):
        model.graph.initializer.append(numpy_helper.from_array(np.array(value, dtype), name))
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model


def qlinear(name, x, attributes, quantization=(1, 0, 1, 0), inputs=INPUTS):
    node = helper.make_node(name, inputs, ["y"], domain="com.microsoft", **attributes)
    return with_constants(model_around([node], 22, x=x), x, quantization)


def qdq(nodes, x, quantization=(1, 0, 1, 0)):
    """`nodes` turn "real" into "pooled"."""
    first = helper.make_node("DequantizeLinear", INPUTS[:3], ["real"])
    last = helper.make_node("QuantizeLinear", ["pooled", *INPUTS[3:]], ["y"])
    return with_constants(model_around([first, *nodes, last], 22, x=x), x, quantization)


def pooling(attributes, name="AveragePool"):
    return helper.make_node(name, ["real"], ["pooled"], **attributes)


def as_floats(attributes, x):
    model = model_around([pooling(attributes)], 22, real=x.astype(np.float32))
    return in_runtime(model, real=x.astype(np.float32))[0]


def findings_of(command, model):
    onnx.save(model, "model.onnx")
    status = command.status("lint model.onnx --json")
    report = json.loads(command.capture.readouterr().out)
    assert (status, report["unchecked"]) == (bool(report["findings"]), [])
    return {finding["rule"]: finding for finding in report["findings"]}


def random_window(dice):
    kernel = dice.sizes(1, 4)
    given = {
        "kernel_shape": kernel,
        "ceil_mode": dice.pick(0, 1),
        "count_include_pad": dice.pick(0, 1),
    }
    if dice.pick(True, True, False):
        most = np.subtract(kernel, 1)
        return given | {
            "strides": dice.sizes(1, 4),
            "pads": dice.sizes(0, most) + dice.sizes(0, most),
        }
    # A larger stride can make the padding negative, which the linter reports.
    return given | {
        "strides": dice.sizes(1, kernel),
        "auto_pad": dice.pick("VALID", "SAME_UPPER", "SAME_LOWER"),
    }


@pytest.mark.parametrize("channels_last", [0, 1])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_the_backend_beside_the_runtime(rng, dtype, channels_last):
    limits, counts = np.iinfo(dtype), Counter()
    for _ in range(120):
        dice = Dice(rng)
        is_global = dice.pick(True, False, False, False)
        name = f"QLinear{'Global' if is_global else ''}AveragePool"
        attributes = ({} if is_global else random_window(dice)) | {"channels_last": channels_last}
        lengths = dice.sizes(4, 9)
        shape = (2, *lengths, 5) if channels_last else (2, 5, *lengths)
        x = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        zero_points = rng.integers(limits.min + 64, limits.max - 64, 2)
        scales = dice.pick((0.5, 0.5), (0.25, 1), (0.031, 0.017))
        model = qlinear(name, x, attributes, (scales[0], zero_points[0], scales[1], zero_points[1]))
        (ours,), (theirs,) = Backend.run_model(model, x), in_runtime(model, x=x)
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), attributes

        # The runtime may round a half, and only a half, the other way.
        nudged = [
            Backend.run_model(
                qlinear(
                    name,
                    x,
                    attributes,
                    (scales[0] * factor, zero_points[0], scales[1], zero_points[1]),
                ),
                x,
            ).y
            for factor in (1 - 1e-5, 1 + 1e-5)
        ]
        assert ((theirs == nudged[0]) | (theirs == nudged[1])).all(), attributes
        if not is_global and scales[0] != 0.031 and zero_points[1] % 2 == 0 and ours.size > 10:
            assert_same(ours, theirs)
            counts["exact"] += 1
    assert counts["exact"] > 10


def test_a_model_needs_no_opset_of_the_default_domain(command):
    model = qlinear("QLinearAveragePool", NINETY, OVERHANGING)
    del model.opset_import[0]
    assert_same(Backend.run_model(model, NINETY).y, in_runtime(model, x=NINETY)[0])
    assert list(findings_of(command, model)) == ["quantized-overhang"]


def test_inputs_that_are_left_out_or_faulty():
    window = {"kernel_shape": [3, 3], "pads": [1] * 4, "count_include_pad": 1}
    model = qlinear(
        "QLinearAveragePool", NINETY, window, (1, 9, 2, 9), ["x", "x_scale", "", "y_scale"]
    )
    assert Backend.is_compatible(model)
    assert Backend.run_model(model, NINETY).y[0, 0, 0].tolist() == [20, 30, 30, 20]
    with pytest.raises(TypeError, match="x_zero_point has type uint8; give it that of X, int8"):
        Backend.run_model(qlinear("QLinearAveragePool", NINETY, window), NINETY.view(np.int8))
    with pytest.raises(ValueError, match=r"x_scale has shape \(2,\)"):
        Backend.run_model(qlinear("QLinearAveragePool", NINETY, window, ([1, 1], 0, 1, 0)), NINETY)
    with pytest.raises(ValueError, match='"dilations" is unknown'):
        Backend.prepare(qlinear("QLinearAveragePool", NINETY, window | {"dilations": [1, 1]}))
    with pytest.raises(ValueError, match="give 4 or 5"):
        Backend.prepare(
            qlinear("QLinearAveragePool", NINETY, window, inputs=["x", "", "", "y_scale"])
        )


@pytest.mark.parametrize("form", ["operator", "qdq"])
def test_quantising_changes_the_divisor_in_the_overhang(command, form):
    model = qlinear("QLinearAveragePool", NINETY, OVERHANGING)
    assert Backend.run_model(model, NINETY).y[0, 0, 1].tolist() == [60, 90, 30]
    if form == "qdq":
        model = qdq([pooling(OVERHANGING)], NINETY)
    assert as_floats(OVERHANGING, NINETY)[0, 0, 1].tolist() == [60, 90, 45]
    assert in_runtime(model, x=NINETY)[0][0, 0, 1].tolist() == [60, 90, 30]

    steps = [
        Step(*step.values())
        for step in findings_of(command, model)["quantized-overhang"]["replacement"]
    ]
    mended = model_of(steps, 22, NINETY.astype(np.float32)).graph
    mended.node[0].input[0], mended.node[-1].output[0] = "real", "pooled"
    model = qdq(mended.node, NINETY)
    model.graph.initializer.extend(mended.initializer)
    assert in_runtime(model, x=NINETY)[0][0, 0, 1].tolist() == [60, 90, 45]
    assert not findings_of(command, model)


def test_findings_are_where_quantising_changes_more_than_the_rounding(command, rng):
    seen = Counter()
    for _ in range(100):
        dice = Dice(rng, int(rng.integers(1, 3)))
        attributes = random_window(dice) | {
            name: dice.pick(0, 1, 1, 1, 1) for name in ("ceil_mode", "count_include_pad")
        }
        x = rng.integers(200, 256, (1, 2, *dice.sizes(4, 9)), np.uint8)
        floats = as_floats(attributes, x)
        for model in (qlinear("QLinearAveragePool", x, attributes), qdq([pooling(attributes)], x)):
            differs = np.abs(in_runtime(model, x=x)[0] - floats).max() > 0.51
            finding = findings_of(command, model).get("quantized-overhang")
            assert differs == bool(finding), (attributes, x.shape)
            seen[differs] += 1
            if finding:
                steps = [step.values() for step in finding["replacement"]]
                np.testing.assert_allclose(
                    run_steps(steps, "onnx", 22, x.astype("f4")), floats, rtol=1e-6
                )
    assert min(seen[True], seen[False]) > 20


@pytest.mark.parametrize(
    ("dilation", "fix"), [(1, "Remove the attribute"), (2, "Leave this node out")]
)
def test_the_runtime_refuses_dilations_in_qdq_form(command, dilation, fix):
    model = qdq([pooling({"kernel_shape": [2, 2], "dilations": [dilation, 1]})], NINETY)
    with pytest.raises(Exception, match="dilations"):
        in_runtime(model, x=NINETY)
    assert fix in findings_of(command, model)["quantized-dilations"]["fix"]


def test_only_an_average_of_bytes_is_fused(command):
    wide = NINETY.astype(np.uint16)
    model = qdq([pooling(OVERHANGING)], wide)
    assert in_runtime(model, x=wide)[0][0, 0, 1].tolist() == [60, 90, 45]
    assert set(findings_of(command, model)) == {"ceil-mode-overhang"}
    dilated = pooling({"kernel_shape": [2, 2], "dilations": [2, 2]}, "MaxPool")
    assert not findings_of(command, qdq([dilated], NINETY))


@pytest.mark.parametrize(
    ("name", "attributes", "rules"),
    [
        ("Global", {}, []),
        ("Global", {"channels_last": 1}, []),
        ("Global", {"kernel_shape": [2]}, ["invalid"]),
        ("", {"kernel_shape": [2], "strides": [2], "pads": [1, 1], "ceil_mode": 1}, []),
        ("", {"kernel_shape": [2], "dilations": [1]}, ["invalid"]),
        ("", {"kernel_shape": [2], "pads": [2, 2]}, ["pads-reach-kernel"]),
        (
            "",
            {"kernel_shape": [1], "strides": [4], "auto_pad": "SAME_UPPER"},
            ["same-with-large-stride"],
        ),
    ],
)
def test_other_findings_are_where_the_runtime_and_the_backend_part(
    command, name, attributes, rules
):
    x = np.arange(10, 80, 10, np.uint8).reshape(1, 1, 7)
    model = qlinear(f"QLinear{name}AveragePool", x, attributes)
    assert list(findings_of(command, model)) == rules
    try:
        agree = np.array_equal(in_runtime(model, x=x)[0], Backend.run_model(model, x).y)
    except Exception:  # The runtime has a kind for each status.
        agree = False
    assert agree == (not rules)
