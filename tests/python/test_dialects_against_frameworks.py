"""The torch, onnx and tract dialects beside PyTorch, ONNX Runtime and tract, on random layers."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import tract

from helpers import LAYOUTS, assert_close, assert_same
from ndpool import Spec, pool, pool_backward

pytestmark = pytest.mark.slow

TRIALS = 120


def sizes(rng, count, low, high):
    return rng.integers(low, high + 1, count).tolist()


def coin(rng):
    return bool(rng.integers(2))


def random_input(rng, shape):
    """Few distinct values, so that ties are common. All are positive for PyTorch's Lp."""
    return rng.integers(1, 6, shape).astype(np.float32)


def torch_attributes(rng, family, axes):
    def per_axis(low, high):
        return tuple(sizes(rng, axes, low, high)) if coin(rng) else int(rng.integers(low, high + 1))

    if family.startswith("Adaptive"):
        kept = tuple(size or None for size in sizes(rng, axes, 0, 9))
        return {"output_size": kept if axes > 1 and coin(rng) else per_axis(1, 9)}
    optional = {"stride": per_axis(1, 3)}
    if family == "LPPool":
        required = {
            "norm_type": float(rng.choice([1, 2, 3.5])),
            "kernel_size": sizes(rng, 1, 1, 3)[0],
        }
    else:
        required = {"kernel_size": per_axis(1, 4)}
        optional |= {"padding": per_axis(0, 2), "ceil_mode": True}
    if family == "MaxPool":
        optional["dilation"] = per_axis(1, 2)
    if family == "AvgPool":
        optional["count_include_pad"] = False
    if family == "AvgPool" and axes > 1:
        optional["divisor_override"] = int(rng.choice([-2, 3]))
    return required | {name: value for name, value in optional.items() if coin(rng)}


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize(
    "family", ["MaxPool", "AvgPool", "LPPool", "AdaptiveMaxPool", "AdaptiveAvgPool"]
)
def test_torch(rng, family, axes):
    layer, is_max, compared = f"{family}{axes}d", "Max" in family, 0
    for _ in range(TRIALS):
        attributes = torch_attributes(rng, family, axes) | (
            {"return_indices": True} if is_max else {}
        )
        # AvgPool3d alone refuses an input shorter than its kernel, however it is padded.
        lengths = sizes(rng, axes, 4 if layer == "AvgPool3d" else 2, 9)
        x = random_input(rng, [2] * coin(rng) + [3, *lengths])
        tracked = torch.from_numpy(x).requires_grad_()
        try:
            theirs = getattr(torch.nn, layer)(**attributes)(tracked)
        except RuntimeError:
            with pytest.raises(ValueError, match=r"half of kernel_size|no window fits"):
                pool(x, Spec.from_dialect("torch", layer, **attributes))
            continue
        spec = Spec.from_dialect("torch", layer, **attributes)
        ours = pool(x, spec)
        if is_max:
            (ours, indices), (theirs, their_indices) = ours, theirs
            # PyTorch's index of an empty window lies outside the input.
            assert_same(indices, np.where(np.isinf(ours), -1, their_indices.numpy()))
        assert_close(ours, theirs.detach().numpy())
        if np.isfinite(ours).all():
            grad = random_input(rng, ours.shape)
            theirs.backward(torch.from_numpy(grad))
            assert_close(pool_backward(x, grad, spec), tracked.grad.numpy(), scale=10)
        compared += 1
    assert compared > TRIALS / 2


def onnx_model(layer, opset, attributes, shape, outputs=("y",)):
    make, float32, int64 = onnx.helper, onnx.TensorProto.FLOAT, onnx.TensorProto.INT64
    graph = make.make_graph(
        [make.make_node(layer, ["x"], outputs, **attributes)],
        "pool",
        [make.make_tensor_value_info("x", float32, shape)],
        [make.make_tensor_value_info(n, float32 if n == "y" else int64, None) for n in outputs],
    )
    return make.make_model(graph, opset_imports=[make.make_opsetid("", opset)], ir_version=10)


def onnx_attributes(rng, layer, opset, axes):
    """Random values for some of the attributes that the standard lists at this opset."""
    if layer.startswith("Global"):
        return {"p": sizes(rng, 1, 1, 3)[0]} if "Lp" in layer else {}
    kernel = sizes(rng, axes, 2, 4)
    optional = {
        "strides": sizes(rng, axes, 1, 3),
        "pads": [int(rng.integers(size)) for size in kernel * 2],
        "dilations": sizes(rng, axes, 1, 2),
        "p": sizes(rng, 1, 1, 3)[0],
        "ceil_mode": 1,
        "count_include_pad": 1,
        "storage_order": 1,
    }
    known = onnx.defs.get_schema(layer, opset).attributes
    chosen = {name: value for name, value in optional.items() if name in known and coin(rng)}
    if "pads" not in chosen and "ceil_mode" not in chosen and coin(rng):
        chosen["auto_pad"] = str(rng.choice(["VALID", "SAME_UPPER", "SAME_LOWER"]))
    return {"kernel_shape": kernel, **chosen}


def runtime_leaves_the_standard(layer, opset, attributes):
    """docs/reference/dialects.md lists these."""
    if attributes.get("auto_pad", "").startswith("SAME"):
        steps = zip(attributes.get("strides", ()), attributes["kernel_shape"], strict=False)
        return "dilations" in attributes or any(stride > size for stride, size in steps)
    return "ceil_mode" in attributes and opset < 22


SLIDING_OPERATORS = [
    *[("MaxPool", opset) for opset in (7, 8, 10, 12, 21, 22)],
    *[("AveragePool", opset) for opset in (7, 10, 19, 22)],
    *[("LpPool", opset) for opset in (11, 18, 22)],
]
GLOBAL_OPERATORS = [("GlobalMaxPool", 22), ("GlobalAveragePool", 22), ("GlobalLpPool", 21)]


@pytest.mark.parametrize(("layer", "opset"), SLIDING_OPERATORS + GLOBAL_OPERATORS)
def test_onnx_runtime(rng, layer, opset):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    outputs = ("y", "indices") if layer == "MaxPool" and opset >= 8 else ("y",)
    asks = {"return_indices": True} if len(outputs) == 2 else {}
    compared = 0
    for _ in range(TRIALS):
        axes = int(rng.integers(1, 4))
        attributes = onnx_attributes(rng, layer, opset, axes)
        if runtime_leaves_the_standard(layer, opset, attributes):
            continue
        x = random_input(rng, [2, 3, *sizes(rng, axes, 7, 11)]) - 3
        model = onnx_model(layer, opset, attributes, x.shape, outputs).SerializeToString()
        theirs = onnxruntime.InferenceSession(model, options).run(None, {"x": x})
        spec = Spec.from_dialect("onnx", layer, opset, **attributes, **asks)
        for arrange in LAYOUTS.values():
            ours = pool(arrange(x), spec)
            assert_close(ours[0] if asks else ours, theirs[0], scale=1)
            if asks:
                assert_same(ours[1], theirs[1])
        compared += 1
    assert compared > TRIALS / 4


@pytest.mark.parametrize(("layer", "opset"), SLIDING_OPERATORS)
def test_onnx_shape_inference(rng, layer, opset):
    """This covers the layers on which the runtime leaves the standard, too."""
    for _ in range(TRIALS):
        attributes = onnx_attributes(rng, layer, opset, 2)
        shape = (1, 1, *sizes(rng, 2, 7, 11))
        model = onnx.shape_inference.infer_shapes(onnx_model(layer, opset, attributes, shape))
        inferred = tuple(dim.dim_value for dim in model.graph.output[0].type.tensor_type.shape.dim)
        spec = Spec.from_dialect("onnx", layer, opset, **attributes)
        assert spec.output_shape(shape) == inferred, attributes


@pytest.mark.parametrize("layer", ["MaxPool", "AveragePool", "LpPool"])
def test_each_opset_has_the_attributes_of_its_schema(layer):
    values = {"dilations": [1], "ceil_mode": 0, "count_include_pad": 0, "storage_order": 0, "p": 2}
    for opset in range(1, onnx.defs.onnx_opset_version() + 1):
        for name, value in values.items():
            attributes = {"kernel_shape": [2], name: value}
            if name in onnx.defs.get_schema(layer, opset).attributes:
                assert Spec.from_dialect("onnx", layer, opset, **attributes).kernel == (2,)
            else:
                with pytest.raises(ValueError, match=f"{name}.? is unknown"):
                    Spec.from_dialect("onnx", layer, opset, **attributes)


@pytest.mark.parametrize("layer", ["MaxPool", "AveragePool"])
def test_tract(rng, layer, tmp_path):
    """tract's Python package reaches its operators only through a model, such as an ONNX one."""
    paddings = {"VALID": "Valid", "SAME_UPPER": "SameUpper", "SAME_LOWER": "SameLower"}
    differs_without_a_version = 0
    for _ in range(TRIALS):
        axes = int(rng.integers(1, 4))
        given = onnx_attributes(rng, layer, 19, axes)
        given.pop("storage_order", None)
        if "auto_pad" not in given:
            given.setdefault("pads", [0] * 2 * axes)
        x = random_input(rng, [2, 3, *sizes(rng, axes, 7, 11)])
        onnx.save(onnx_model(layer, 19, given, x.shape), tmp_path / "pool.onnx")
        runnable = tract.onnx().load(tmp_path / "pool.onnx").into_model().into_runnable()
        theirs = runnable.run([x])[0].to_numpy()

        attributes = {name: given.get(name) for name in ("kernel_shape", "strides", "dilations")}
        attributes |= {"input_channels": 3, "output_channels": 3}
        if pads := given.get("pads"):
            sides = [pads[:axes], pads[axes:], "ceil_mode" in given]
            attributes["padding"] = {"ExplicitOnnxPool": sides}
        else:
            attributes["padding"] = paddings[given["auto_pad"]]
        if layer == "AveragePool":
            attributes |= {"normalize": True, "count_include_pad": "count_include_pad" in given}
        name = "MaxPool" if layer == "MaxPool" else "SumPool"
        ours, unversioned = (
            pool(x, Spec.from_dialect("tract", name, version, **attributes))
            for version in ("0.23.8", None)
        )
        assert_close(ours, theirs)
        differs_without_a_version += not np.array_equal(ours, unversioned)
    assert (differs_without_a_version > 0) == (layer == "AveragePool")
