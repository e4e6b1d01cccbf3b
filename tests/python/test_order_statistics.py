"""The median, quantiles and the mode, against NumPy, SciPy, pandas, xarray and PyTorch."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import torch
import xarray
import zarr
from PIL import Image
from scipy import ndimage, stats

import ndpool
from definitions import pooled, spec_of, streamed
from helpers import DTYPES, FLOATS, INTEGERS, LAYOUTS, assert_close, assert_same, blocks
from ndpool import Spec

METHODS = ["linear", "lower", "higher", "nearest", "midpoint"]
each_op = pytest.mark.parametrize("op", ["median", "quantile", "mode"])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("q", [0, 0.1, 0.25, 0.5, 0.7, 1])
@pytest.mark.parametrize("window", [((3, 3), 1, 1), ((2, 7), 2, 0)], ids=str)
def test_against_numpy_quantile(rng, method, q, window):
    x = rng.integers(-9, 9, (7, 12)).astype(np.float64)
    x[0, 0] = np.nan
    expected = pooled(lambda cells: np.quantile(cells, q, method=method), x, window)
    assert_close(ndpool.quantile_pool(x, *window, q=q, method=method), expected.data, scale=10)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("size", [(3, 3), (5, 5), (4, 6), (15, 15), (3, 3, 3)], ids=str)
def test_against_scipy(rng, dtype, layout, size):
    x = LAYOUTS[layout]((rng.random((1, 3, 20, 45)) * 200).astype(dtype))
    result = ndpool.median_pool(x, size, 1, "same_lower", pad_mode="symmetric", method="higher")
    assert_same(result, ndimage.median_filter(x, (1,) * (4 - len(size)) + size))


@pytest.mark.parametrize("window", [2, 11, 101])
@pytest.mark.parametrize("method", METHODS)
def test_against_pandas(rng, window, method):
    x = np.where(rng.random(400) < 0.3, np.nan, rng.standard_normal(400))
    rolling = pd.Series(x).rolling(window, min_periods=2)
    keywords = {"stride": 1, "padding": "causal", "missing": np.nan, "min_count": 2}
    assert_close(ndpool.median_pool(x, (window,), **keywords), rolling.median(), scale=1)
    result = ndpool.quantile_pool(x, (window,), **keywords, q=0.75, method=method)
    assert_close(result, rolling.quantile(0.75, method), scale=1)


def test_against_xarray(rng):
    grid = xarray.DataArray(rng.random((9, 14)), dims=("y", "x"))
    grid = grid.where(grid > 0.3)
    result = ndpool.median_pool(grid.values, (2, 3), ceil_mode=True, missing=np.nan)
    assert_close(result, grid.coarsen(y=2, x=3, boundary="pad").median().values)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("side", [2, 5])
def test_the_mode_against_scipy(rng, dtype, side):
    x = rng.integers(0, 4, (20, 30)).astype(dtype)
    expected = stats.mode(blocks(x.astype(np.float64), side), axis=(1, 3)).mode
    assert_same(ndpool.mode_pool(x, (side, side)), expected.astype(dtype))


@each_op
def test_adaptive_and_global_windows(rng, op):
    x = rng.integers(0, 9, (2, 6, 20)).astype(np.float64)
    for output_size, kernel in [((1, 1), (6, 20)), ((1, 4), (6, 5))]:
        result = ndpool.pool(x, spec_of(op, output_size=output_size))
        assert_close(result, pooled(op, x, (kernel, kernel[1], 0)).data)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integers_round_half_to_even_and_do_not_overflow(dtype):
    top = np.iinfo(dtype).max
    x = np.array([1, 2, 2, 3, top - 2, top], dtype)
    assert_same(ndpool.median_pool(x, (2,)), np.array([2, 2, top - 1], dtype))
    assert ndpool.median_pool(x, (2,), dtype="float32")[:2].tolist() == [1.5, 2.5]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_infinities(dtype):
    x = np.array([np.inf, np.inf, 1, np.inf, -np.inf, 1]).astype(dtype)
    assert_same(ndpool.median_pool(x, (2,)), x[[0, 0, 4]])


@pytest.mark.parametrize("method", METHODS)
def test_the_gradient_against_autograd(rng, method):
    x, grad_output = rng.standard_normal(30), rng.standard_normal(13)
    leaf = torch.tensor(x, requires_grad=True)
    leaf.unfold(0, 6, 2).quantile(0.35, 1, interpolation=method).backward(torch.tensor(grad_output))
    gradient = ndpool.pool_backward(
        x, grad_output, Spec("quantile", (6,), 2, q=0.35, method=method)
    )
    assert_close(gradient, leaf.grad.numpy(), scale=10)


@each_op
@pytest.mark.parametrize("window", [((3, 3), 1, 1), ((2, 31), 1, "causal"), ((6, 40), 40)], ids=str)
def test_streams_and_dask(rng, op, window):
    x, spec = rng.integers(0, 9, (6, 90)).astype(np.float32), spec_of(op, *window, missing=4)
    expected = ndpool.pool(x, spec)
    assert_same(streamed(ndpool.Stream(spec, 1), [1, 2, 9, 50], x), expected)
    lazy = ndpool.pool(da.from_array(x, chunks=(4, 7)), spec)
    assert_same(lazy.compute(scheduler="synchronous"), expected)


@pytest.mark.parametrize("memory", ["1G", "16K"])
@pytest.mark.parametrize("out", ["out.npy", "out.zarr"])
@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("--op median", {"op": "median"}),
        ("--op mode --missing 0", {"op": "mode", "missing": 0}),
        ("--op quantile --q .9 --method Lower", {"op": "quantile", "q": 0.9, "method": "lower"}),
    ],
)
def test_the_command(command, rng, memory, out, options, keywords):
    x = rng.integers(0, 9, (40, 60)).astype(np.uint16)
    np.save("in.npy", x)
    command.succeeds(f"run in.npy {out} --kernel 4,5 --stride 2 --memory {memory} {options}")
    result = np.load(out) if out == "out.npy" else zarr.open_array(out)[:]
    assert_same(result, ndpool.pool(x, Spec(kernel=(4, 5), stride=2, **keywords)))


def test_a_median_filter_of_an_image(command, rng):
    pixels = rng.integers(0, 256, (20, 30, 3), np.uint8)
    Image.fromarray(pixels).save("in.png")
    command.succeeds(
        "run in.png out.png --op median --kernel 3 --stride 1 --padding same --pad-mode edge"
    )
    expected = ndimage.median_filter(pixels, (3, 3, 1), mode="nearest")
    assert_same(np.asarray(Image.open("out.png")), expected)


@each_op
@pytest.mark.parametrize("out", ["out.npy", "out.zarr"])
@pytest.mark.parametrize("length", [100_000, 5000], ids=["the input", "the workspace"])
def test_a_window_larger_than_the_memory_limit_is_refused(command, op, out, length):
    np.save("in.npy", np.ones(length, np.uint8))
    command.fails(f"run in.npy {out} --op {op} --global --memory 64K", "--memory")


@pytest.mark.parametrize(
    ("keywords", "kind", "text"),
    [
        ({"op": "quantile", "q": 1.5}, ValueError, "q is 1.5; it must be from 0 to 1"),
        ({"op": "quantile", "q": np.nan}, ValueError, "q is nan"),
        ({"op": "quantile", "q": [0.1, 0.9]}, TypeError, r"q is \[0.1, 0.9\]"),
        ({"op": "median", "q": 0.1}, ValueError, "which median pooling does not use"),
        ({"op": "median", "method": "hazen"}, ValueError, "method is 'hazen'; use one of 'linear'"),
        ({"op": "mode", "method": "lower"}, ValueError, "which mode pooling does not use"),
        ({"op": "mode", "dtype": float}, ValueError, "dtype is float64"),
        ({"op": "median", "return_indices": True}, ValueError, "median pooling does not use"),
    ],
    ids=str,
)
def test_bad_specs(keywords, kind, text):
    with pytest.raises(kind, match=text):
        Spec(kernel=2, **keywords)


def test_what_has_no_meaning_is_refused():
    with pytest.raises(TypeError, match="bool"):
        ndpool.median_pool(np.ones(2, bool), (2,))
    with pytest.raises(ValueError, match="mode"):
        ndpool.pool_backward(np.ones(2), np.ones(1), Spec("mode", (2,)))
