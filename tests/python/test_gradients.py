import numpy as np
import pytest

import ndpool
from helpers import LAYOUTS, assert_close, assert_same
from ndpool import Spec

SHAPE = (2, 3, 5, 6)
WINDOWS = [
    {"kernel": 2},
    {"kernel": (3, 2), "stride": (2, 1), "padding": ((1, 2), (0, 1)), "ceil_mode": True},
    {"kernel": 2, "stride": 1, "dilation": (2, 3), "padding": "same"},
    {"kernel": (2, 3), "stride": 1, "padding": "causal", "axes": (3, 0)},
    {"kernel": (2, 2, 2, 2), "stride": (1, 1, 3, 3)},
    {"output_size": (3, 8)},
    {"output_size": 1},
    {"kernel": (2, None), "output_size": (None, 4)},
]
LINEAR = [
    {"op": "sum"},
    {"op": "avg"},
    {"op": "avg", "count_include_pad": False},
    {"op": "avg", "divisor": "kernel"},
    {"op": "avg", "divisor_override": -3},
]
NONLINEAR = [
    {"op": "max"},
    {"op": "min"},
    {"op": "blend", "blend": 0.3},
    *({"op": "lp", "p": p} for p in (0.5, 1, 2, 3.5)),
]


@pytest.mark.parametrize("window", WINDOWS, ids=str)
@pytest.mark.parametrize("op", LINEAR + NONLINEAR, ids=str)
def test_finite_differences(op, window, rng):
    spec, step = Spec(**op, **window), 1e-6
    # No two values tie and none is zero, so every op is smooth within a step.
    x = (rng.permutation(np.prod(SHAPE)).reshape(SHAPE) - 89.5) / 30
    weights = rng.standard_normal(spec.output_shape(SHAPE))
    expected = np.zeros(SHAPE)
    for cell in np.ndindex(SHAPE):
        nudge = np.zeros(SHAPE)
        nudge[cell] = step
        change = ndpool.pool(x + nudge, spec) - ndpool.pool(x - nudge, spec)
        expected[cell] = np.vdot(change, weights) / (2 * step)
    for arrange in LAYOUTS.values():
        actual = ndpool.pool_backward(arrange(x), arrange(weights), spec)
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("window", WINDOWS, ids=str)
@pytest.mark.parametrize("op", LINEAR + NONLINEAR, ids=str)
def test_adjoint_identity(op, window, rng):
    """<pool(x), g> = <x, backward(g)>, which holds for every op since each scales with x."""
    spec = Spec(**op, **window)
    x = rng.standard_normal((3, 5, 37, 41))
    y = ndpool.pool(x, spec)
    g = rng.standard_normal(y.shape)
    difference = np.vdot(y, g) - np.vdot(x, ndpool.pool_backward(x, g, spec))
    assert abs(difference) < 1e-12 * np.vdot(abs(y), abs(g))


def test_a_linear_op_needs_only_the_shape(rng):
    spec, x, g = Spec("avg", 2), rng.random(SHAPE), rng.random((2, 3, 2, 3))
    out = np.full(SHAPE, np.nan)
    assert ndpool.pool_backward(SHAPE, g, spec, out=out) is out
    assert_same(out, ndpool.pool_backward(x, g, spec))


@pytest.mark.parametrize("index_dtype", [np.int64, np.int32])
def test_the_last_duplicate_is_unpooled_and_alone_gets_the_gradient(index_dtype):
    values, indices = np.array([[1.0, 2], [3, 4]]), np.array([[5, 0], [5, -1]], index_dtype)
    for order in "CF":
        v, i = np.asarray(values, order=order), np.asarray(indices, order=order)
        assert ndpool.max_unpool(v, i, (2, 3)).tolist() == [[2, 0, 0], [0, 0, 3]]
        gradient = np.arange(10.0, 16).reshape(2, 3)
        assert ndpool.max_unpool_backward(gradient, i, axes=(0, 1)).tolist() == [[0, 10], [15, 0]]


def test_unpooling_and_its_gradient_are_adjoint(rng):
    values, g = rng.standard_normal((2, 7, 8, 3)), rng.standard_normal((2, 5, 6, 3))
    indices = rng.integers(-1, 30, values.shape)
    forward = ndpool.max_unpool(values, indices, (5, 6), axes=(1, 2))
    backward = ndpool.max_unpool_backward(g, indices, axes=(1, 2))
    assert_close(np.vdot(forward, g), np.vdot(values, backward))


def test_an_empty_window_has_no_winner_and_no_gradient():
    x, window = np.array([1.0, 2.0]), {"padding": [(2, 0)], "allow_empty_windows": True}
    spec = Spec("max", (2,), **window, return_indices=True)
    values, indices = ndpool.pool(x, spec)
    assert (values.tolist(), indices.tolist()) == ([-np.inf, 2], [-1, 1])
    assert ndpool.pool_backward(x, np.array([5.0, 7.0]), spec, indices=indices).tolist() == [0, 7]
    assert ndpool.pool(x, Spec("avg", (2,), **window, divisor="input")).tolist() == [0, 1.5]
