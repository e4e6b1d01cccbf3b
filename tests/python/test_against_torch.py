"""Seeded random problems, with PyTorch in float64 as the reference."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import ndpool
from helpers import DTYPES, FLOATS, INTEGERS, LAYOUTS, assert_close, assert_same
from ndpool import Spec

PROBLEMS_PER_TEST = 40
LARGEST_VALUE = 6


def every(dtypes):
    return pytest.mark.parametrize("dtype", dtypes, ids=str)


@pytest.fixture(params=LAYOUTS)
def arrange(request):
    return LAYOUTS[request.param]


def draws(rng, low, high, count):
    return tuple(int(n) for n in rng.integers(low, high, count, endpoint=True))


def problems(dtype, arrange, *, specials=False, dilated=False):
    """Inputs of a few distinct values, so that ties abound, each with a window that fits."""
    for seed in range(PROBLEMS_PER_TEST):
        print("seed", seed)
        rng = np.random.default_rng([seed, DTYPES.index(dtype)])
        rank = seed % 3 + 1
        kernel = draws(rng, 1, 8 - rank, rank)
        dilation = draws(rng, 1, 2 if dilated else 1, rank)
        window = {
            "stride": draws(rng, 1, 3, rank),
            "padding": tuple(int(rng.integers(k // 2 + 1)) for k in kernel),
            "ceil_mode": bool(rng.integers(2)),
        }
        if dilated:
            window["dilation"] = dilation
        slack = draws(rng, 0, (70, 34, 6)[rank - 1], rank)
        lengths = [k * d + s for k, d, s in zip(kernel, dilation, slack, strict=True)]
        shape = (*draws(rng, 1, 2, 1), int(rng.choice([1, 3, 8, 17])), *lengths)
        values = rng.integers(0 if dtype.kind in "ub" else -LARGEST_VALUE, LARGEST_VALUE, shape)
        x = values > 4 if dtype.kind == "b" else values.astype(dtype)
        if specials and dtype in FLOATS:
            x[rng.random(shape) < rng.choice([0, 0.1, 0.9])] = -np.inf
            x[rng.random(shape) < rng.choice([0, 0.01, 0.3])] = np.nan
        yield rng, arrange(x), kernel, window


def reference(name, x, *arguments, **keywords):
    """PyTorch's results, and a function from the output's gradient to the input's."""
    tensor = torch.tensor(np.ascontiguousarray(x, np.float64), requires_grad=True)
    result = getattr(F, f"{name}{x.ndim - 2}d")(tensor, *arguments, **keywords)
    values, *indices = result if isinstance(result, tuple) else (result,)

    def backward(gradient):
        weights = torch.from_numpy(np.ascontiguousarray(gradient, np.float64))
        return torch.autograd.grad(values, tensor, weights)[0].numpy()

    return values.detach().numpy(), *(each.numpy() for each in indices), backward


def check_backward(rng, x, spec, backward, arrange, indices=None):
    if x.dtype not in FLOATS:
        return
    gradient = arrange(rng.integers(-4, 5, spec.output_shape(x.shape)).astype(x.dtype))
    expected = backward(gradient)
    assert_close(ndpool.pool_backward(x, gradient, spec), expected, scale=16)
    if indices is not None:
        assert_close(ndpool.pool_backward(x.shape, gradient, spec, indices=indices), expected)


def check_average(actual, expected, dtype):
    assert actual.dtype == dtype
    if dtype in FLOATS:
        assert_close(actual, expected, scale=LARGEST_VALUE)
    else:
        assert_same(actual, np.rint(expected.round(9)).astype(dtype))


@every(DTYPES)
@pytest.mark.parametrize(("op", "sign"), [("max", 1), ("min", -1)])
def test_extremes(op, sign, dtype, arrange):
    function = getattr(ndpool, f"{op}_pool")
    for rng, x, kernel, window in problems(dtype, arrange, specials=True, dilated=True):
        signed = sign * x.astype(np.float64)
        values, indices, backward = reference(
            "max_pool", signed, kernel, **window, return_indices=True
        )
        expected = (sign * values).astype(dtype)
        assert_same(function(x, kernel, **window), expected)
        actual, actual_indices = function(x, kernel, **window, return_indices=True)
        assert_same(actual, expected)
        assert_same(actual_indices, indices)
        check_backward(rng, x, Spec(op, kernel, **window), backward, arrange, actual_indices)


@every(FLOATS + INTEGERS)
def test_average(dtype, arrange):
    for rng, x, kernel, window in problems(dtype, arrange, specials=True):
        window["count_include_pad"] = bool(rng.integers(2))
        if x.ndim > 3 and dtype in FLOATS and rng.random() < 0.3:
            window["divisor_override"] = int(rng.choice([-3, 5]))
        values, backward = reference("avg_pool", x, kernel, **window)
        check_average(ndpool.avg_pool(x, kernel, **window), values, dtype)
        check_backward(rng, x, Spec("avg", kernel, **window), backward, arrange)


@every(DTYPES)
def test_sum(dtype, arrange):
    for rng, x, kernel, window in problems(dtype, arrange, specials=True):
        if x.ndim == 3:  # PyTorch has no divisor for one axis.
            continue
        values, backward = reference("avg_pool", x, kernel, **window, divisor_override=1)
        expected = values.astype(dtype if dtype in (*FLOATS, np.uint64) else np.int64)
        assert_same(ndpool.sum_pool(x, kernel, **window), expected)
        check_backward(rng, x, Spec("sum", kernel, **window), backward, arrange)


@every(FLOATS)
def test_blend(dtype, arrange):
    for rng, x, kernel, window in problems(dtype, arrange):
        share, counts = rng.random(), {"count_include_pad": bool(rng.integers(2))}
        largest, max_backward = reference("max_pool", x, kernel, **window)
        mean, avg_backward = reference("avg_pool", x, kernel, **window, **counts)
        actual = ndpool.blend_pool(x, kernel, **window, **counts, blend=share)
        assert_close(actual, (1 - share) * largest + share * mean, scale=LARGEST_VALUE)

        def backward(g, share=share, parts=(max_backward, avg_backward)):
            return (1 - share) * parts[0](g) + share * parts[1](g)

        spec = Spec("blend", kernel, **window, **counts, blend=share)
        check_backward(rng, x, spec, backward, arrange)


@every(FLOATS)
def test_lp(dtype, arrange):
    for rng, x, kernel, window in problems(dtype, arrange):
        # PyTorch has no padding here, needs positive values and rescales an overhanging window.
        positive, stride = arrange((abs(x) + 1).astype(dtype)), window["stride"]
        p = float(rng.choice([0.75, 1, 2, 3]))
        sizes = (kernel[0], stride[0]) if x.ndim == 3 else (kernel, stride)
        values, backward = reference("lp_pool", positive, p, *sizes)
        assert_close(ndpool.lp_pool(positive, kernel, stride, p=p), values)
        if p >= 1:
            check_backward(rng, positive, Spec("lp", kernel, stride, p=p), backward, arrange)


@every(DTYPES)
def test_adaptive(dtype, arrange):
    for rng, x, _, _ in problems(dtype, arrange, specials=True):
        size = tuple(int(rng.choice([1, rng.integers(1, n + 4)])) for n in x.shape[2:])
        values, indices, backward = reference("adaptive_max_pool", x, size, return_indices=True)
        actual, actual_indices = ndpool.adaptive_max_pool(x, size, return_indices=True)
        assert_same(actual, values.astype(dtype))
        assert_same(actual_indices, indices)
        check_backward(rng, x, Spec("max", output_size=size), backward, arrange, actual_indices)
        if dtype.kind != "b":
            values, backward = reference("adaptive_avg_pool", x, size)
            check_average(ndpool.adaptive_avg_pool(x, size), values, dtype)
            check_backward(rng, x, Spec("avg", output_size=size), backward, arrange)


@every(FLOATS + INTEGERS)
def test_global(dtype, arrange):
    for _, x, _, _ in problems(dtype, arrange, specials=True):
        wide, axes = x.astype(np.float64), tuple(range(2, x.ndim))
        assert_same(ndpool.global_max_pool(x), wide.max(axes, keepdims=True).astype(dtype))
        check_average(ndpool.global_avg_pool(x), wide.mean(axes, keepdims=True), dtype)


@every(DTYPES)
def test_unpool(dtype, arrange):
    for rng, x, kernel, _ in problems(dtype, arrange, specials=True):
        # Windows that do not overlap: among duplicate indices PyTorch's result is unspecified.
        values, indices = ndpool.max_pool(x, kernel, return_indices=True)
        saved = torch.from_numpy(np.ascontiguousarray(indices))
        expected, backward = reference("max_unpool", values, saved, kernel, output_size=x.shape[2:])
        assert_same(ndpool.max_unpool(values, indices, x.shape[2:]), expected.astype(dtype))
        if dtype in FLOATS:
            gradient = arrange(rng.integers(-4, 5, x.shape).astype(dtype))
            actual = ndpool.max_unpool_backward(gradient, indices)
            assert_same(actual, backward(gradient).astype(dtype))


def test_lp_of_negative_values_is_a_norm_where_torch_gives_nan():
    x = torch.tensor([[[-3.0, 1.0, -2.0, -2.0]]])
    assert ndpool.lp_pool(x, 2, p=3).ravel().tolist() == pytest.approx(
        [28 ** (1 / 3), 16 ** (1 / 3)]
    )


@pytest.mark.parametrize(("dtype", "value"), [("float32", 1e30), ("float64", 1e-300), ("f2", 3e3)])
def test_lp_does_not_overflow_or_underflow_on_the_way(dtype, value):
    x = np.array([3 * value, -4 * value], dtype)
    assert_close(ndpool.lp_pool(x, (2,)), [5 * value])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32], ids=str)
def test_a_large_adaptive_average_of_ones_is_one_where_torch_stalls(dtype):
    x = torch.ones(1, 1, 1, 1, 1, dtype=dtype).expand(1, 1, 64, 256, 256).contiguous()
    assert ndpool.adaptive_avg_pool(x, (2, 1, 1)).ravel().tolist() == [1, 1]
