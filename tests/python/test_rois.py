"""RoIPool and RoIAlign against torchvision's."""

import numpy as np
import pytest
import torch
import torchvision.ops as vision

import ndpool
from helpers import BFLOAT16, LAYOUTS, assert_close, assert_same


def random_problem(seed, dtype):
    """Boxes lie on a grid of quarters or anywhere, and may leave the image or be inside out."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 4), rng.choice([1, 3, 7, 16, 40, 70]), *rng.integers(1, 40, 2)
    scale = rng.choice([1.0, 0.25, 1 / 16, 0.3])
    count = rng.integers(1, 30)
    corners = rng.uniform(-0.4, 1.4, (count, 2, 2)) * shape[:1:-1] / scale
    if seed % 2:
        corners = np.round(corners * 4) / 4
    is_proper = rng.random(count) < 0.8
    corners[is_proper] = np.sort(corners[is_proper], axis=1)
    corners[::7, 1] = corners[::7, 0]
    boxes = np.column_stack((rng.integers(0, shape[0], count), corners.reshape(-1, 4)))
    x = rng.standard_normal(shape).round(1)
    return x.astype(dtype), boxes.astype(dtype), tuple(rng.integers(1, 9, 2).tolist()), scale


def theirs(name, x, boxes, *arguments):
    """The result, a gradient for it, and the gradient of `x`."""
    tensor = torch.from_numpy(x).requires_grad_()
    result = getattr(vision, name)(tensor, torch.from_numpy(boxes), *arguments)
    grad = torch.randn(result.shape, dtype=result.dtype, generator=torch.Generator().manual_seed(0))
    (gradient,) = torch.autograd.grad(result, tensor, grad)
    return result.detach().numpy(), grad.numpy(), gradient.numpy()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_roi_pool_equals_torchvisions(layout, dtype):
    for seed in range(60):
        x, *arguments = random_problem(seed, dtype)
        if seed % 3 == 0:
            x[x > 1] = np.nan
            x[x < -0.5] = -np.inf
        expected, grad, gradient = theirs("roi_pool", x, *arguments)
        x, grad = LAYOUTS[layout](x), LAYOUTS[layout](grad)
        assert_same(ndpool.roi_pool(x, *arguments), expected)
        assert_same(ndpool.roi_pool_backward(x, grad, *arguments), gradient)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_roi_align_equals_torchvisions(layout, dtype):
    for seed in range(60):
        x, *arguments = random_problem(seed, dtype)
        arguments += [(-1, 0, 1, 2, 5)[seed % 5], seed % 3 == 0]
        if arguments[-1] and arguments[-2] <= 0:
            # torchvision fails to allocate a negative number of samples for one inside out.
            arguments[0][:, 3] = np.maximum(arguments[0][:, 3], arguments[0][:, 1])
            arguments[0][:, 4] = np.maximum(arguments[0][:, 4], arguments[0][:, 2])
        expected, grad, gradient = theirs("roi_align", x, *arguments)
        x, grad = LAYOUTS[layout](x), LAYOUTS[layout](grad)
        assert_close(ndpool.roi_align(x, *arguments), expected, 1)
        assert_close(ndpool.roi_align_backward(x.shape, grad, *arguments), gradient, 10)


@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16])
@pytest.mark.parametrize("pool", [ndpool.roi_pool, ndpool.roi_align])
def test_half_floats_are_pooled_in_float32(pool, dtype):
    x, *arguments = random_problem(4, "float32")
    x = x.astype(dtype)
    assert_same(pool(x, *arguments), pool(x.astype("float32"), *arguments).astype(dtype))


def test_the_result_keeps_the_memory_order():
    x = LAYOUTS["channels_last"](np.ones((2, 8, 5, 5), "float32"))
    assert ndpool.roi_align(x, [[1, 0, 0, 3, 3]] * 2, 3).strides == (288, 4, 96, 32)


def test_a_huge_box_costs_no_more_than_its_image():
    x, side = np.ones((1, 1, 8, 8)), 2**29
    box = [[0, -side, -side, side, side]]
    assert ndpool.roi_pool(x, box, 1).item() == 1
    # Of its samples, 9 along each side lie within a cell of the image.
    assert ndpool.roi_align(x, box, 1).item() == pytest.approx((9 / 2**30) ** 2, abs=0)


def test_there_may_be_no_boxes():
    x, boxes = np.ones((2, 3, 4, 4)), np.empty((0, 5))
    assert ndpool.roi_align(x, boxes, 2).shape == (0, 3, 2, 2)
    assert_same(ndpool.roi_pool_backward(x, np.empty((0, 3, 2, 2)), boxes, 2), 0 * x)


@pytest.mark.parametrize("pool", [ndpool.roi_pool, ndpool.roi_align])
@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"boxes": [[2, 0, 0, 1, 1]]}, ValueError, r"boxes\[0, 0\] is 2, but the input has 2 im"),
        ({"boxes": [[-1, 0, 0, 1, 1]]}, ValueError, r"boxes\[0, 0\] is -1"),
        ({"boxes": [[np.nan, 0, 0, 1, 1]]}, ValueError, r"boxes\[0, 0\] is nan"),
        ({"boxes": [[0, 0, np.nan, 1, 1]]}, ValueError, r"boxes\[0, 2\] is nan"),
        ({"boxes": [[0, 0, 0, np.inf, 1]]}, ValueError, r"boxes\[0, 3\] is inf"),
        ({"spatial_scale": 1e10}, ValueError, r"boxes\[0, 3\] is 1; times spatial_scale"),
        ({"spatial_scale": np.nan}, ValueError, "spatial_scale is nan"),
        ({"boxes": [[0, 0, 1, 1]]}, ValueError, r"boxes has shape \(1, 4\)"),
        ({"output_size": 0}, ValueError, "output_size is"),
        ({"output_size": (1, 1, 1)}, ValueError, "give one number or two"),
        ({"x": np.ones((1, 4, 4))}, ValueError, r"give images as \(N, C, H, W\)"),
        ({"x": np.ones((1, 1, 4, 4), "uint8")}, TypeError, "does not take uint8"),
        ({"x": np.ma.ones((1, 1, 4, 4))}, TypeError, "masked"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(pool, changes, error, words):
    out = np.full((1, 1, 1, 1), 7.0)
    good = {"x": np.ones((2, 1, 4, 4)), "boxes": [[0, 0, 0, 1, 1]], "output_size": 1}
    with pytest.raises(error, match=words):
        pool(**good | changes, out=out)
    assert out.item() == 7
