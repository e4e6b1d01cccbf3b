"""Variance and standard deviation, against NumPy, exact fractions and PyTorch's autograd."""

import statistics
from fractions import Fraction

import dask.array as da
import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import sliding_window_view

import ndpool
from helpers import DTYPES, FLOATS, LAYOUTS, assert_close, assert_same
from ndpool import Spec

each_op = pytest.mark.parametrize("op", ["var", "std"])
# The input's shape, then the kernel, stride, dilation and padding of its last axes.
WINDOWS = [
    ((2, 3, 40), (5,), (1,), (1,), (2,)),
    ((1, 2, 300), (70,), (3,), (1,), (0,)),
    ((2, 17, 9, 11), (3, 3), (2, 2), (1, 1), (1, 1)),
    ((1, 3, 20, 37), (2, 4), (1, 3), (3, 2), (0, 2)),
    ((1, 2, 30, 30), (15, 15), (1, 1), (1, 1), (7, 7)),
    ((1, 5, 5, 6, 7), (2, 3, 2), (2, 1, 2), (1, 1, 1), (0, 1, 0)),
]
each_window = pytest.mark.parametrize("window", WINDOWS, ids=lambda window: str(window[1]))


def cells_of(x, kernel, stride, dilation, padding):
    """Each window's cells in float64 along a new last axis, with NaN for padding."""
    axes = tuple(range(2, x.ndim))
    sides = [(0, 0), (0, 0), *((n, n) for n in padding)]
    padded = np.pad(x.astype(np.float64), sides, constant_values=np.nan)
    spans = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
    steps = (slice(None, None, step) for step in (1, 1, *stride, *dilation))
    windows = sliding_window_view(padded, spans, axes)[tuple(steps)]
    return windows.reshape(*windows.shape[: x.ndim], -1)


def exact_variance(x, kernel, stride):
    windows = sliding_window_view(x, kernel)[::stride].tolist()
    return np.array([float(statistics.pvariance(map(Fraction, cells))) for cells in windows])


@each_op
@each_window
@pytest.mark.parametrize("layout", LAYOUTS)
def test_against_numpy(rng, op, window, layout):
    shape, kernel, stride, dilation, padding = window
    for dtype in DTYPES:
        x = LAYOUTS[layout](rng.integers(0, 2 if dtype.kind == "b" else 100, shape).astype(dtype))
        ddof = int(rng.integers(2))
        result = getattr(ndpool, f"{op}_pool")(x, kernel, stride, padding, dilation, ddof=ddof)
        assert result.dtype == (dtype if dtype in FLOATS else np.float64)
        assert_close(result, getattr(np, f"nan{op}")(cells_of(x, *window[1:]), -1, ddof=ddof))


@each_op
def test_adaptive_global_and_overhanging_windows(rng, op):
    x, reduce = rng.standard_normal((3, 7)), getattr(np, op)
    parts = [reduce(x[:, start:stop], 1) for start, stop in [(0, 3), (2, 5), (4, 7)]]
    assert_close(ndpool.pool(x, Spec(op, output_size=(3,))), np.stack(parts, 1))
    assert_close(ndpool.pool(x, Spec(op, output_size=(1, 1), ddof=2)), [[reduce(x, ddof=2)]])
    parts = [reduce(x[:, :4], 1), reduce(x[:, 4:], 1)]
    assert_close(ndpool.pool(x, Spec(op, (4,), ceil_mode=True)), np.stack(parts, 1))


@pytest.mark.parametrize(("kernel", "stride"), [(2, 2), (7, 1), (100, 9), (600, 1)])
@pytest.mark.parametrize(
    ("dtype", "offset", "tolerance"),
    [
        ("float32", 1e6, 1e-6),
        ("float64", 1e15, 1e-11),
        ("int32", -(2**31), 1e-11),
        ("uint32", 2**32 - 100, 1e-11),
        ("int64", -(2**63), 1e-11),
        ("int64", 2**63 - 100, 1e-11),
        ("uint64", 2**63 - 50, 1e-11),
        ("uint64", 2**64 - 100, 1e-11),
    ],
)
def test_accuracy_does_not_depend_on_the_distance_from_zero(
    rng, dtype, offset, tolerance, kernel, stride
):
    x = np.array([offset + n for n in rng.integers(0, 100, 600).tolist()], dtype)
    expected = exact_variance(x, kernel, stride)
    np.testing.assert_allclose(ndpool.var_pool(x, (kernel,), stride), expected, rtol=tolerance)


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_cells_may_span_the_whole_type(dtype):
    x = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max] * 2, dtype)
    assert_close(ndpool.var_pool(x, (3,), 1), exact_variance(x, 3, 1))


@each_op
@pytest.mark.parametrize("kernel", [3, 50])
def test_equal_cells_give_exactly_zero_even_after_a_spike(op, kernel):
    x = np.full(200, 0.1)
    x[0] = 1e30
    result = ndpool.pool(x, Spec(op, (kernel,), 1))
    assert result[0] > 0
    assert not result[1:].any()


@each_op
@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("kernel", [1, 3, 40])
def test_nan_and_infinity_spoil_only_their_own_windows(op, special, kernel):
    x = np.arange(100, dtype=np.float32)
    x[50] = special
    holds_it = sliding_window_view(np.arange(100) == 50, kernel).any(axis=-1)
    assert_same(np.isnan(ndpool.pool(x, Spec(op, (kernel,), 1))), holds_it)


def test_a_window_with_no_more_than_ddof_cells_is_nan_and_passes_no_gradient():
    x = np.array([1.0, 4.0, 10.0])
    spec = Spec("var", (2,), 1, 2, ddof=1, allow_empty_windows=True)
    assert_same(ndpool.pool(x, spec), np.array([np.nan, np.nan, 4.5, 18, np.nan, np.nan]))
    assert_close(ndpool.pool_backward(x, np.ones(6), spec), [-3, -3, 6])
    assert np.isnan(ndpool.std_pool(x, (3,), ddof=2**62)).all()


@each_op
@each_window
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_gradient_is_that_of_autograd(rng, op, window, dtype):
    shape, kernel, stride, dilation, padding = window
    x, spec = (rng.random(shape) + 1000).astype(dtype), Spec(op, kernel, stride, padding, dilation)
    positions = cells_of(np.arange(x.size).reshape(shape), *window[1:])
    grad_output = rng.standard_normal(positions.shape[:-1]).astype(dtype)

    # The shift is exact, and spares the reference the rounding that ndpool must avoid by itself.
    leaf = torch.tensor(x - 1000, dtype=torch.float64, requires_grad=True)
    is_cell = torch.from_numpy(~np.isnan(positions))
    cells = leaf.flatten()[torch.from_numpy(np.nan_to_num(positions)).long()] * is_cell
    mean = cells.sum(-1, keepdim=True) / is_cell.sum(-1, keepdim=True)
    variance = ((cells - mean) ** 2 * is_cell).sum(-1) / is_cell.sum(-1)
    (variance if op == "var" else variance.sqrt()).backward(torch.from_numpy(grad_output).double())
    for arrange in LAYOUTS.values():
        gradient = ndpool.pool_backward(arrange(x), arrange(grad_output), spec)
        assert gradient.dtype == dtype
        assert_close(gradient, leaf.grad.numpy(), scale=1)


@each_op
def test_the_gradient_follows_ddof(rng, op):
    leaf = torch.from_numpy(rng.standard_normal(30)).requires_grad_()
    result = getattr(torch, op)(leaf.unfold(0, 6, 2), -1, correction=2)
    grad_output = torch.from_numpy(rng.standard_normal(13))
    result.backward(grad_output)
    gradient = ndpool.pool_backward(leaf, grad_output, Spec(op, (6,), 2, ddof=2))
    assert_close(gradient.numpy(), leaf.grad.numpy(), scale=1)


def test_the_gradient_of_a_zero_deviation_is_zero():
    x = np.array([5.0, 5.0, 1.0, 3.0])
    assert_close(ndpool.pool_backward(x, np.ones(2), Spec("std", (2,))), [0, 0, -0.5, 0.5])


def test_the_gradient_needs_a_float_input_itself():
    with pytest.raises(TypeError, match="depends on the input's values"):
        ndpool.pool_backward((4,), np.ones(2), Spec("var", (2,)))
    with pytest.raises(TypeError, match="int64, which has no gradient"):
        ndpool.pool_backward(np.arange(4), np.ones(2), Spec("var", (2,)))


@pytest.mark.parametrize(("kernel", "stride"), [(5, 1), (90, 7), (250, 250)])
def test_a_stream_stays_accurate_far_from_zero(rng, kernel, stride):
    x = rng.integers(0, 100, 500) + 2**62
    stream = ndpool.Stream(Spec("var", (kernel,), stride), 0)
    result = np.concatenate([*map(stream.push, np.array_split(x, 37)), stream.flush()])
    assert_close(result, exact_variance(x, kernel, stride))


@each_op
def test_dask_merges_a_window_that_is_split_among_chunks(rng, op):
    offsets = rng.integers(0, 100, (40, 40))
    chunked = da.from_array(offsets + 2**62, chunks=(7, 6))
    lazy = ndpool.pool(chunked, Spec(op, output_size=(1, 1), ddof=1))
    needs = lazy.dask.get_all_dependencies().values()
    assert max(sum(key[0] == chunked.name for key in keys) for keys in needs) == 1
    assert lazy.dtype == np.float64
    assert_close(lazy.compute(scheduler="synchronous"), [[getattr(np, op)(offsets, ddof=1)]])


@pytest.mark.parametrize("memory", ["1G", "4K"])
@pytest.mark.parametrize("kernel", [(3, 5), (60, 70)])
def test_the_command_pools_a_file_whole_or_in_tiles(command, rng, memory, kernel):
    offsets = rng.integers(0, 100, (1, 1, 60, 70))
    np.save("in.npy", offsets.astype(np.uint64) + np.uint64(2**63))
    window = f"--kernel {kernel[0]},{kernel[1]} --stride 2"
    printed = command.succeeds(f"run in.npy out.npy --op std --ddof 1 {window} --memory {memory}")
    assert "in.npy uint64" in printed
    assert "out.npy float64" in printed
    expected = cells_of(offsets, kernel, (2, 2), (1, 1), (0, 0)).std(-1, ddof=1)
    assert_close(np.load("out.npy"), expected)
