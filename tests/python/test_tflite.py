"""The tflite dialect beside LiteRT itself."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import OpResolverType

from helpers import assert_close, assert_same
from layers import RandomLayer
from litert_models import in_litert
from ndpool import Spec, pool, translate

WINDOW = {"filter_height": 3, "filter_width": 2, "stride_h": 2, "stride_w": 1, "padding": "SAME"}
KERNELS = [
    OpResolverType.AUTO,
    OpResolverType.BUILTIN_REF,
    OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
]


def random_integers(rng, dtype, shape):
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def in_ndpool(name, attributes, x):
    return pool(x, Spec.from_dialect("tflite", name, **attributes | {"type": x.dtype.name.upper()}))


@pytest.mark.parametrize("kernels", KERNELS, ids=lambda kernels: kernels.name)
@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_bytes_have_the_same_bits(rng, dtype, kernels):
    for _ in range(150):
        layer = RandomLayer(rng, "tflite")
        x = random_integers(rng, dtype, (*layer.random_input().shape[:3], rng.choice([1, 3, 40])))
        quantization = rng.uniform(0.01, 2), int(random_integers(rng, dtype, ()))
        theirs = in_litert(layer.name, layer.attributes, x, quantization, kernels)
        assert_same(in_ndpool(layer.name, layer.attributes, x), theirs)


@pytest.mark.parametrize("side", [7, 14, 16, 56, 112, 128, 130])
@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_large_windows_at_and_beside_halves(dtype, side):
    taps = side * side
    sums = np.add.outer(np.arange(0, 255, 11) * taps + taps // 2, [-1, 0, 1]).ravel()
    above_lowest = np.add.outer(np.arange(taps), sums) // taps
    x = (above_lowest + np.iinfo(dtype).min).astype(dtype).reshape(1, side, side, -1)
    window = WINDOW | {"filter_height": side, "filter_width": side, "padding": "VALID"}
    theirs = in_litert("AVERAGE_POOL_2D", window, x, (0.1, 5))
    assert_same(in_ndpool("AVERAGE_POOL_2D", window, x), theirs)


def test_floats_and_the_max_of_int16(rng):
    for _ in range(100):
        layer = RandomLayer(rng, "tflite")
        x = rng.standard_normal(layer.random_input().shape, np.float32)
        theirs = in_litert(layer.name, layer.attributes, x)
        if layer.name == "AVERAGE_POOL_2D":
            assert_close(layer(x), theirs, scale=1)
            continue
        assert_same(layer(x), theirs)
        x = random_integers(rng, "int16", x.shape)
        theirs = in_litert(layer.name, layer.attributes, x, (0.5, 0))
        assert_same(in_ndpool(layer.name, layer.attributes, x), theirs)


def test_a_quantised_average_is_explained_but_stays_in_its_dialect(command):
    words = " ".join(f"{name}={value}" for name, value in WINDOW.items())
    printed = command.succeeds(f"explain --from tflite AVERAGE_POOL_2D {words} type=INT8")
    assert "rounding='half_away'" in printed
    assert "(N, (H+1)//2, W, C)" in printed
    given = WINDOW | {"type": "INT8"}
    assert translate("tflite", "AVERAGE_POOL_2D", **given, to="tflite").layer.arguments == given
    for target in ("torch", "onnx"):
        (reason,) = translate("tflite", "AVERAGE_POOL_2D", **given, to=target).reasons
        assert "quantization" in reason
