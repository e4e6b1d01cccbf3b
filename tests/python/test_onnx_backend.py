"""`ndpool.onnx.Backend` on the onnx package's own test cases, and beside ONNX Runtime."""

import doctest
import importlib
import pkgutil
from pathlib import Path

import numpy as np
import onnx
import onnx.backend.test.case.node as node_cases
import pytest
from onnx import helper, numpy_helper

import ndpool.onnx
from helpers import BFLOAT16, assert_close, assert_same, run_python
from layers import RandomLayer
from ndpool import _core
from ndpool.onnx import Backend, _operators
from ndpool.onnx._nodes import layer_of
from onnx_models import in_runtime, model_around

pytestmark = pytest.mark.slow

VERSION = tuple(map(int, onnx.__version__.split(".")[:2]))
DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
# onnx 1.24 computes this case's result with the overhang in the divisor. The same case in 1.22 and
# 1.23 leaves it out, as ONNX Runtime does, and the operator's definition has not changed.
COUNTS_THE_OVERHANG = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
FOUR = np.array([[[1, 5, 2, 4]]], np.float32)
UNPOOL = helper.make_node(
    "MaxUnpool", ["x", "i", "shape"], ["y"], kernel_shape=[2, 2], strides=[2, 2]
)


def standard_cases():
    """Files up to onnx 1.22; from then on the cases of nodes are made on import."""
    cases = {}
    for module in pkgutil.iter_modules(node_cases.__path__):
        if ("pool" in module.name or "roi" in module.name) and not (DATA / "node").exists():
            importlib.import_module(f"{node_cases.__name__}.{module.name}")
    for case in node_cases._NodeTestCases:
        cases[case.name] = case.model, *case.data_sets[0]
    for path in (*DATA.glob("*/*[Pp]ool*/model.onnx"), *DATA.glob("*/*roialign*/model.onnx")):
        arrays = [
            [numpy_helper.to_array(onnx.load_tensor(str(file))) for file in sorted(files)]
            for files in (path.parent.glob(f"*_0/{kind}_*.pb") for kind in ("input", "output"))
        ]
        cases[path.parent.name] = onnx.load(str(path)), *arrays
    return cases


def test_the_standard_cases():
    cases = standard_cases()
    assert len(cases) >= 50
    assert {"test_roialign_aligned_true", "test_roialign_mode_max"} <= set(cases)
    for name, (model, inputs, outputs) in cases.items():
        assert Backend.is_compatible(model), name
        if name == COUNTS_THE_OVERHANG and VERSION >= (1, 24):
            outputs = in_runtime(model, x=inputs[0])
        for ours, theirs in zip(Backend.prepare(model).run(inputs), outputs, strict=True):
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), name
            # The tolerance is that of the package's runner.
            np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-7, err_msg=name)


@pytest.mark.parametrize("opset", [7, 8, 10, 11, 12, 18, 19, 22])
def test_random_nodes_beside_onnx_runtime(rng, opset):
    compared = 0
    for _ in range(80):
        layer = RandomLayer(rng, "onnx", version=opset)
        x = layer.random_input() // 10  # Ties.
        has_indices = layer.name == "MaxPool" and opset >= 8
        order = {"storage_order": layer.dice.pick(0, 1)} if has_indices else {}
        outputs = ["y", "i"] if has_indices else ["y"]
        node = helper.make_node(layer.name, ["x"], outputs, **layer.attributes, **order)
        # test_lint.py shows that the runtime leaves the standard on just these.
        if _core.lint_pool(layer_of(node, opset), x.shape):
            continue
        model = model_around([node], opset, x=x)
        ours, theirs = Backend.run_model(model, [x]), in_runtime(model, x=x)
        assert_close(ours[0], theirs[0], scale=5)
        if has_indices:
            assert_same(ours.i, theirs[1])
        compared += 1
    assert compared > 30


@pytest.mark.parametrize("opset", [9, 11, 22])
def test_unpooling_beside_onnx_runtime(rng, monkeypatch, opset):
    monkeypatch.setattr(_operators, "_COUNTS_IN_OUTPUT_SHAPE", True)
    for trial in range(30):
        axes = trial % 3 + 1
        kernel = rng.integers(2, 4, axes)
        window = {
            "kernel_shape": kernel.tolist(),
            "strides": kernel.tolist(),
            "pads": [trial % 2] * 2 * axes,
        }
        x = rng.random((2, 3, *rng.integers(4, 9, axes)), np.float32)
        inputs = {"x": x, "shape": np.array(x.shape)}
        if trial % 5 < 2:  # The default shape, which is the input's if the windows tile it.
            lengths = kernel * rng.integers(2, 4, axes) - trial % 2 * 2
            inputs = {"x": rng.random((2, 3, *lengths), np.float32)}
        nodes = [
            helper.make_node("MaxPool", ["x"], ["v", "i"], **window),
            helper.make_node("MaxUnpool", ["v", "i", *list(inputs)[1:]], ["y"], **window),
        ]
        model = model_around(nodes, opset, **inputs)
        assert_same(Backend.run_model(model, inputs).y, in_runtime(model, **inputs)[0])


def test_unpooling_as_onnx_defined_it_up_to_1_23(monkeypatch):
    monkeypatch.setattr(_operators, "_COUNTS_IN_OUTPUT_SHAPE", False)
    x, indices = np.array([[[[5, 6]]]], np.float32), np.array([[[[4, 7]]]])
    y = Backend.run_node(UNPOOL, [x, indices, np.array([1, 1, 3, 5])]).y
    assert y.tolist() == [[[[0, 0, 0, 0, 0], [5, 0, 0, 6, 0], [0, 0, 0, 0, 0]]]]
    with pytest.raises(ValueError, match=r"at least the default shape, \(1, 1, 2, 4\)"):
        Backend.run_node(UNPOOL, [x, indices, np.array([1, 1, 2, 3])])


def test_every_opset():
    expected = {"Max": 5, "Average": 3, "Lp": np.sqrt(46)}
    for opset in range(1, onnx.defs.onnx_opset_version() + 1):
        for kind, value in expected.items():
            for node in (
                helper.make_node(f"{kind}Pool", ["x"], ["y"], kernel_shape=[4]),
                helper.make_node(f"Global{kind}Pool", ["x"], ["y"]),
            ):
                assert_close(Backend.run_node(node, [FOUR], opset_version=opset).y, [[[value]]])
    ceil = helper.make_node("MaxPool", ["x"], ["y"], kernel_shape=[1], strides=[2], ceil_mode=1)
    assert Backend.run_node(ceil, [FOUR], opset_version=21).y.tolist() == [[[1, 2, -np.inf]]]
    assert Backend.run_node(ceil, [FOUR], opset_version=22).y.tolist() == [[[1, 2]]]
    fractional = helper.make_node("GlobalLpPool", ["x"], ["y"], p=0.5)
    assert_close(
        Backend.run_node(fractional, [FOUR], opset_version=1).y, [[[np.sqrt(FOUR).sum() ** 2]]]
    )


@pytest.mark.parametrize("dtype", ["float16", BFLOAT16, "float64", "int8", "uint8"], ids=str)
def test_types(dtype):
    node = helper.make_node("MaxPool", ["x"], ["y", ""], kernel_shape=[2], strides=[2])
    (y,) = Backend.run_node(node, [FOUR.astype(dtype)])
    assert_same(y, np.array([[[5, 4]]]).astype(dtype))


@pytest.mark.parametrize("opset", [6, 13])
def test_the_nodes_that_exporters_put_around_a_pooling(opset):
    inputs, axes = ([], {"axes": [3]}) if opset < 13 else (["axes"], {})
    nodes = [
        helper.make_node("Constant", [], ["axes"], value=numpy_helper.from_array(np.array([3]))),
        helper.make_node("Unsqueeze", ["x", *inputs], ["a"], **axes),
        helper.make_node("AveragePool", ["a"], ["b"], kernel_shape=[2, 1], strides=[2, 1]),
        helper.make_node("Squeeze", ["b", *inputs], ["c"], **axes),
        helper.make_node("Identity", ["c"], ["y"]),
    ]
    assert Backend.run_model(model_around(nodes, opset, x=FOUR), [FOUR]).y.tolist() == [[[3, 3]]]


def test_ways_to_give_inputs():
    model = model_around([helper.make_node("GlobalMaxPool", ["x"], ["0:y"])], 22, x=FOUR)
    prepared = Backend.prepare(model)
    for inputs in (FOUR, [FOUR], {"x": FOUR}):
        assert prepared.run(inputs)["0:y"] == 5
    for inputs, text in (([], "has 0 arrays"), ({"z": FOUR}, r"give \['x'\]"), (FOUR[0], "rank 2")):
        with pytest.raises(ValueError, match=text):
            prepared.run(inputs)
    model.graph.initializer.append(numpy_helper.from_array(-FOUR, "x"))
    assert Backend.prepare(model).run([])[0] == -1
    assert Backend.prepare(model).run([FOUR])[0] == 5


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes", "opset", "text"),
    [
        ("MaxPool", ["x"], {}, 22, "'MaxPool' node 'y': kernel_shape is missing"),
        ("MaxPool", ["x"], {"kernel_shape": [2], "ceil_mode": 1}, 9, "use opset 10"),
        ("MaxPool", ["x"], {"kernel_shape": [9]}, 22, "node 'y': no window fits"),
        ("MaxPool", ["z"], {"kernel_shape": [2]}, 22, "no earlier node gives its input 'z'"),
        ("GlobalMaxPool", ["x", "x"], {}, 22, "give 1"),
        ("MaxUnpool", ["x", "i"], {"kernel_shape": [2]}, 8, "use opset 9"),
        ("MaxUnpool", ["x", "i"], {"kernel_shape": [2, 2]}, 22, "an axis for each entry"),
        ("MaxUnpool", ["x", "i"], {"kernel_shape": [1], "pads": [3, 3]}, 22, "smaller pads"),
        ("MaxUnpool", ["x", "i"], {"kernel_shape": [1]}, 22, "9"),
    ],
)
def test_faulty_nodes(operator, inputs, attributes, opset, text):
    given = {"x": FOUR, "i": np.array([[[0, 1, 2, 9]]])}
    model = model_around([helper.make_node(operator, inputs, ["y"], **attributes)], opset, **given)
    with pytest.raises(ValueError, match=text):
        Backend.run_model(model, given)


def test_other_operators_and_devices():
    model = model_around([helper.make_node("Relu", ["x"], ["y"])], 22, x=FOUR)
    assert not Backend.is_compatible(model)
    with pytest.raises(NotImplementedError, match="'Relu' node 'y' is not one that ndpool runs"):
        Backend.prepare(model)
    assert issubclass(Backend, onnx.backend.base.Backend)
    assert Backend.supports_device("CPU")
    assert not Backend.supports_device("CUDA:0")
    with pytest.raises(ValueError, match="use 'CPU'"):
        Backend.prepare(model, "CUDA")
    with pytest.raises(TypeError, match=r"onnx\.load"):
        Backend.prepare("model.onnx")


def test_the_missing_extra_is_named():
    finished = run_python("-c", "import sys; sys.modules['onnx'] = None; import ndpool.onnx")
    assert "ImportError: ndpool.onnx needs" in finished.stderr
    assert "pip install 'ndpool[onnx]'" in finished.stderr


def test_the_docstring():
    outcome = doctest.testmod(ndpool.onnx)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


@pytest.mark.parametrize("opset", [10, 16, 22])
def test_regions_of_interest_beside_onnx_runtime(rng, opset):
    x = rng.standard_normal((2, 3, 9, 12)).astype(np.float32)
    rois = np.sort(rng.uniform(-6, 30, (20, 2, 2)), axis=1).reshape(-1, 4).astype(np.float32)
    images = rng.integers(0, 2, 20)
    numbered = np.column_stack((images, rois)).astype(np.float32)
    node = helper.make_node("MaxRoiPool", ["x", "r"], ["y"], pooled_shape=[2, 3], spatial_scale=0.5)
    cases = [(node, {"x": x, "r": numbered})]
    for mode, ratio in [("avg", 0), ("avg", 2), ("max", 0), ("max", 3)]:
        sizes = {"output_height": 3, "output_width": 2, "spatial_scale": 0.5}
        node = helper.make_node(
            "RoiAlign", ["x", "r", "i"], ["y"], mode=mode, sampling_ratio=ratio, **sizes
        )
        cases.append((node, {"x": x, "r": rois, "i": images}))
    for node, inputs in cases:
        model = model_around([node], opset, **inputs)
        # ONNX Runtime has no kernel for later versions, which only add types.
        (expected,) = in_runtime(model_around([node], min(opset, 16), **inputs), **inputs)
        assert_close(Backend.prepare(model).run(inputs)[0], expected, 1)


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"mode": "sum"}, "mode is b'sum'; use avg or max"),
        ({"output_height": 0}, "output_size is"),
        ({"coordinate_transformation_mode": "half_pixel"}, "it has the attribute 'coordinate_"),
    ],
)
def test_a_faulty_roi_align_is_refused(attributes, words):
    node = helper.make_node("RoiAlign", ["x", "r", "i"], ["y"], **attributes)
    with pytest.raises(ValueError, match=words):
        Backend.prepare(model_around([node], 10, x=FOUR, r=FOUR, i=FOUR))
