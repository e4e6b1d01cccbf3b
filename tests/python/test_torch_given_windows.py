"""Segments, regions of interest and fractional max pooling in `ndpool.torch`."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F
import torchvision
import torchvision.ops as vision

import ndpool.torch
from torch_helpers import assert_same, both_ways, reasons, saved_by, through

BOXES = torch.tensor([[0, 0.5, 1, 6.2, 4], [1, -2, 0, 3, 9], [1, 2, 2, 2, 2]], dtype=torch.float64)
STARTS, ENDS = torch.tensor([0, 1, 3, 3]), torch.tensor([4, 2, 3, 7])
WHERE = torch.arange(7) != 1


def segments(op, **keywords):
    return partial(ndpool.torch.segment_pool, op=op, starts=STARTS, ends=ENDS, axis=-1, **keywords)


POOLINGS = {
    "segment max": segments("max"),
    "segment avg": segments("avg"),
    "segment weighted": segments("avg", where=WHERE, weights=torch.arange(7.0)),
    "segment std": segments("std", min_count=2),
    "segment quantile": segments("quantile", q=0.3),
    "roi_pool": partial(ndpool.torch.roi_pool, boxes=BOXES, output_size=(2, 3)),
    "roi_align": partial(ndpool.torch.roi_align, boxes=BOXES, output_size=2, aligned=True),
}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def images(dtype=torch.float64):
    return torch.randn(2, 3, 5, 7, dtype=dtype, requires_grad=True)


def with_gradient(pool, x):
    result = pool(x)
    values = result[0] if isinstance(result, tuple) else result
    (gradient,) = torch.autograd.grad(values, x, values.detach())
    return *(result if isinstance(result, tuple) else (result,)), gradient


@pytest.mark.parametrize("name", POOLINGS)
def test_gradients_match_finite_differences(name):
    assert torch.autograd.gradcheck(POOLINGS[name], images(), fast_mode=True)


@pytest.mark.slow
def test_they_compile_whole_with_dynamic_shapes():
    def pool(x):
        fractional = ndpool.torch.functional.fractional_max_pool2d(
            x, 2, output_ratio=0.6, _random_samples=torch.full((len(x), 3, 2), 0.3, dtype=x.dtype)
        )
        return torch.cat(
            [each.flatten() for each in (*(f(x) for f in POOLINGS.values()), fractional)]
        )

    compiled = torch.compile(pool, fullgraph=True, dynamic=True, backend="aot_eager")
    for count in (2, 3):
        x = torch.randn(count, 3, 5, 7, dtype=torch.float64, requires_grad=True)
        assert_same(with_gradient(compiled, x), with_gradient(pool, x))


@pytest.mark.slow
def test_the_operators_pass_opcheck():
    ops, x = torch.ops.ndpool, images()
    text = repr(ndpool.Spec("max", output_size=(1,), axes=(3,), fill_value=0, return_indices=True))
    torch.library.opcheck(ops.segment_pool, (x, text, STARTS, ENDS, WHERE, None))
    torch.library.opcheck(ops.rois, (x, BOXES, "max", (2, 3), 0.5, -1, False))
    torch.library.opcheck(ops.fractional_max_pool, (x, (2, 2), (3, 4), torch.rand(2, 3, 2), True))


def test_linear_poolings_do_not_keep_their_input():
    x = images()
    for name in ("segment avg", "roi_align"):
        assert (x.dtype, x.shape) not in saved_by(partial(POOLINGS[name], x))


@pytest.mark.parametrize("name", ["segment avg", "roi_align"])
def test_derivatives_that_it_lacks_are_refused(name):
    x = images()
    with pytest.raises(NotImplementedError, match="no forward-mode derivative"):
        torch.func.jvp(POOLINGS[name], (x,), (x,))
    (gradient,) = torch.autograd.grad(POOLINGS[name](x).square().sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="no second derivative"):
        gradient.sum().backward()


@pytest.mark.parametrize("name", ["roi_pool", "roi_align"])
def test_boxes_may_be_a_list_for_each_image(name):
    x, boxes = images(), [BOXES[:1, 1:], BOXES[1:, 1:]]
    ours, theirs = (
        partial(getattr(m, name), boxes=boxes, output_size=3) for m in (ndpool.torch, vision)
    )
    assert_same(with_gradient(ours, x), with_gradient(theirs, x))


@pytest.mark.parametrize("order", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("name", ["roi_pool", "roi_align"])
def test_enable_takes_torchvisions_operators(name, order):
    x = images(torch.float32).contiguous(memory_format=order)
    pool = partial(getattr(vision, name), boxes=BOXES.float(), output_size=(3, 2))
    expected = with_gradient(pool, x)
    with through("enable"):
        assert_same(with_gradient(pool, x), expected)
    assert set(ndpool.torch.stats().ran) - {"roi_align_backward"} == {name}
    assert ("roi_align_backward" in ndpool.torch.stats().ran) == (name == "roi_align")


def test_enable_leaves_what_only_torchvision_defines_and_refuses_a_missing_image():
    x = images().detach()
    with through("enable"):
        vision.roi_align(x.half(), BOXES.half(), 2)
        vision.roi_align(x, BOXES * torch.tensor([1, 1, 1, 1e10, 1]), 2, 1.0, 2)
        with pytest.raises(RuntimeError, match="but the input has 1 images"):
            vision.roi_align(x[:1], BOXES, 2)
    assert reasons() == {
        "the input or the boxes have another type",
        "a box or a size is out of range",
    }


@pytest.mark.slow
def test_a_detector_finds_the_same_boxes_under_enable():
    detector = torchvision.models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        weights_backbone=None,
        num_classes=3,
        box_detections_per_img=10,
        box_score_thresh=0,
        rpn_score_thresh=0,
    )
    pictures = torch.rand(2, 3, 200, 240)
    # Without statistics from some data, the features of untrained weights would all be near zero.
    for layer in detector.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    with torch.no_grad():
        detector.backbone(detector.transform(list(pictures))[0].tensors)
        expected = detector.eval()(list(pictures))
        with through("enable"):
            found = detector(list(pictures))
    assert ndpool.torch.stats().ran["roi_align"] > 0
    assert min(len(each["boxes"]) for each in expected) >= 5
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


@both_ways
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("rank", [2, 3])
def test_fractional_max_equals_pytorchs_for_the_same_seed(way, dtype, rank):
    name = f"fractional_max_pool{rank}d"
    for seed in range(25):
        torch.manual_seed(seed)
        kernel = torch.randint(1, 5, (rank,))
        sizes = torch.randint(1, 90 // rank**2, (rank,))
        lengths = kernel + sizes + torch.randint(0, 20, (rank,))
        x = torch.randn(*(2, 17)[seed % 5 == 0 :], *lengths.tolist()).round(decimals=1).to(dtype)
        x[x > 2], x[x < 0] = torch.nan, -torch.inf
        if seed % 2 and x.ndim == rank + 2:
            x = x.movedim(1, -1).contiguous().movedim(-1, 1)

        windows = kernel.tolist(), sizes.tolist()

        def pool(module, x, seed=seed, windows=windows):
            torch.manual_seed(seed)
            return getattr(module, name)(x, *windows, return_indices=True)

        expected = with_gradient(partial(pool, F), x.requires_grad_())
        with through(way) as module:
            assert_same(with_gradient(partial(pool, module), x), expected, exact=True)
        assert ndpool.torch.stats().ran == {name: 1}


@both_ways
def test_fractional_max_takes_a_ratio_and_refuses_as_pytorch_does(way):
    x, samples = images().detach(), torch.rand(2, 3, 2, dtype=torch.float64)
    expected = F.fractional_max_pool2d(x, 2, output_ratio=(0.5, 0.8), _random_samples=samples)
    with through(way) as module:
        actual = module.fractional_max_pool2d(x, 2, None, (0.5, 0.8), False, samples)
        assert_same(actual, expected, exact=True)
        with pytest.raises(RuntimeError, match="too large relative to input"):
            module.fractional_max_pool2d(x, 3, (4, 4))
        with pytest.raises(ValueError, match="either an output_size or an output_ratio"):
            module.fractional_max_pool2d(x, 3)
