"""`missing`, `min_count` and `fill_value`, against NumPy, pandas, xarray and PyTorch."""

import json
import pickle
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import torch
import xarray
import zarr
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

import ndpool
from helpers import BFLOAT16, FLOATS, INTEGERS, LAYOUTS, assert_close, assert_same
from ndpool import Spec

NAN = float("nan")
OWN_KEYWORDS = {"lp": {"p": 3}, "blend": {"blend": 0.25}}
REDUCTIONS = {
    "max": lambda cells: cells.max(-1),
    "min": lambda cells: cells.min(-1),
    "avg": lambda cells: cells.mean(-1),
    "sum": lambda cells: cells.sum(-1),
    "lp": lambda cells: (abs(cells) ** 3).sum(-1) ** (1 / 3),
    "blend": lambda cells: 0.75 * cells.max(-1) + 0.25 * cells.mean(-1),
    "var": lambda cells: cells.var(-1),
    "std": lambda cells: cells.std(-1),
}
each_op = pytest.mark.parametrize("op", REDUCTIONS)


def spec_of(op, *window, **keywords):
    return Spec(op, *window, **OWN_KEYWORDS.get(op, {}), **keywords)


def with_holes(rng, shape, missing=NAN, dtype="float64"):
    """Half of the cells are missing, and so is a band that is wider than most windows."""
    x = rng.integers(1, 100, shape).astype(dtype)
    x[rng.random(shape) < 0.5] = missing
    x[..., 2:8] = missing
    return x


def masked_windows(x, missing, kernel, stride, padding):
    """The windows of the last two axes, along a new last one. Holes and padding are masked."""
    sides = [(0, 0)] * (x.ndim - 2) + [(padding, padding)] * 2
    padded = np.pad(
        np.where(x == missing, NAN, x.astype(np.float64)), sides, constant_values=np.nan
    )
    windows = sliding_window_view(padded, kernel, (-2, -1))[..., ::stride, ::stride, :, :]
    return np.ma.masked_invalid(windows.reshape(*windows.shape[:-2], -1))


def reduced(op, cells, min_count, fill_value):
    return np.where(cells.count(-1) < min_count, fill_value, REDUCTIONS[op](cells).filled(0))


@each_op
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("missing", "min_count"), [(NAN, None), (-9999, 2)])
@pytest.mark.parametrize("window", [((2, 2), 2, 0), ((3, 3), 2, 4), ((9, 15), 1, 1)], ids=str)
def test_against_masked_arrays(rng, op, layout, missing, min_count, window):
    x = LAYOUTS[layout](with_holes(rng, (2, 5, 12, 37), missing, "float32"))
    function = getattr(ndpool, f"{op}_pool")
    result = function(x, *window, **OWN_KEYWORDS.get(op, {}), missing=missing, min_count=min_count)
    assert_close(result, reduced(op, masked_windows(x, missing, *window), min_count or 1, missing))


@each_op
def test_each_sliding_function_takes_a_fill_value(op):
    function = getattr(ndpool, f"{op}_pool")
    assert function(np.ones(2), (2,), **OWN_KEYWORDS.get(op, {}), min_count=3, fill_value=7) == [7]


@pytest.mark.parametrize("op", ["avg", "max"])
def test_adaptive_and_global_windows(rng, op):
    x = with_holes(rng, (2, 3, 4, 12))
    keywords = {"missing": NAN, "min_count": 4, "fill_value": -1}
    adaptive = getattr(ndpool, f"adaptive_{op}_pool")(x, (1, 3), **keywords)
    assert_close(adaptive, reduced(op, masked_windows(x, NAN, (4, 4), 4, 0), 4, -1))
    x[0, 0, 0, 0], x[0, 0, 1:], x[0, 0, 0, 1:] = 5, NAN, NAN
    whole = getattr(ndpool, f"global_{op}_pool")(x, **keywords)
    assert_close(whole, reduced(op, masked_windows(x, NAN, (4, 12), 1, 0), 4, -1))


@pytest.mark.parametrize("op", ["max", "min", "avg", "sum", "var", "std"])
def test_against_pandas_and_xarray(rng, op):
    x, name = with_holes(rng, 200), op.replace("avg", "mean")
    ddof = {"ddof": 1} if op in ("var", "std") else {}
    for least in (0, 1, 3):
        rolled = ndpool.pool(x, Spec(op, (5,), 1, "causal", missing=NAN, min_count=least, **ddof))
        expected = getattr(pd.Series(x).rolling(5, min_periods=least), name)()
        np.testing.assert_allclose(rolled, expected, atol=1e-5)
    grid = xarray.DataArray(with_holes(rng, (9, 14)), dims=("y", "x"))
    coarse = ndpool.pool(grid.values, Spec(op, (2, 3), ceil_mode=True, missing=NAN, min_count=0))
    assert_close(coarse, getattr(grid.coarsen(y=2, x=3, boundary="pad"), name)().values)


def test_a_window_with_too_few_cells_has_no_index():
    x = np.array([9, 2, 2, 9, 9, 9, 9, 9, 4])
    values, indices = ndpool.max_pool(x, (3,), return_indices=True, missing=9, min_count=2)
    assert (values.tolist(), indices.tolist()) == ([2, 9, 9], [1, -1, -1])
    values, indices = ndpool.max_pool(
        np.array([NAN, -np.inf]), (2,), return_indices=True, missing=NAN
    )
    assert (values.tolist(), indices.tolist()) == ([-np.inf], [1])


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@pytest.mark.parametrize("make", [int, np.array, lambda value: value], ids=["int", "0-d", "scalar"])
def test_an_integer_is_exact(dtype, make):
    limits = np.iinfo(dtype)
    x = np.array([limits.max, limits.max - 1, limits.max, limits.max], dtype)
    for function in (ndpool.max_pool, ndpool.avg_pool):
        assert_same(function(x, (2,), missing=make(x[0])), x[1:3])
        assert function(x, (2,), missing=make(x[0]), fill_value=limits.min)[1] == limits.min


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_float_is_rounded_to_the_type(dtype):
    x = np.array([0.1, 3, 0.1, 0.1]).astype(dtype)
    for missing in (0.1, x[0]):
        assert_same(ndpool.avg_pool(x, (2,), missing=missing), x[1:3])


@pytest.mark.parametrize(
    ("op", "x", "keywords", "expected"),
    [
        ("avg", [0.0, -0.0, 4.0], {"missing": 0}, 4.0),
        ("max", [np.inf, NAN, 1.0], {"missing": NAN}, np.inf),
        ("max", [np.inf, 2.0, 1.0], {"missing": np.inf}, 2.0),
        ("sum", [NAN, 2.0, 1.0], {"missing": 2}, NAN),
        ("avg", [0, 0, 6], {"missing": NAN}, 2),
        ("avg", [0, 0, 6], {"missing": NAN, "min_count": 4}, 0),
        ("avg", [1.0, 2.0, 6.0], {"min_count": 4}, NAN),
        ("avg", [1.0, 2.0, 6.0], {"fill_value": 9}, 3.0),
        ("lp", [NAN, NAN, NAN], {"missing": NAN, "min_count": 0}, 0.0),
        ("var", [5.0, 5.0, 1.0], {"missing": 5, "ddof": 1}, NAN),
        ("min", [False, True, False], {"missing": False}, True),
        ("min", [False, True, False], {"missing": np.False_}, True),
    ],
    ids=str,
)
def test_the_rules(op, x, keywords, expected):
    assert_same(ndpool.pool(np.array(x), Spec(op, (3,), **keywords)), np.array([expected]))


def test_a_plan_is_not_reused_for_another_value():
    x = np.array([1.0, 3.0])
    assert [ndpool.avg_pool(x, (2,), missing=each).item() for each in (1, 3, None)] == [3, 1, 2]


@each_op
@pytest.mark.parametrize("missing", [NAN, -1])
def test_gradients_against_autograd(rng, op, missing):
    x = with_holes(rng, 60, missing)
    is_valid = x > 0
    x[is_valid] += rng.random(is_valid.sum())
    spec = spec_of(op, (5,), 2, missing=missing, min_count=2)
    grad_output = rng.normal(size=spec.output_shape(x.shape))
    formulas = {
        **{name: getattr(torch, name) for name in ("max", "min", "sum")},
        "avg": torch.mean,
        "lp": lambda cells: cells.norm(3),
        "blend": lambda cells: 0.75 * cells.max() + 0.25 * cells.mean(),
        "var": lambda cells: cells.var(correction=0),
        "std": lambda cells: cells.std(correction=0),
    }
    leaf = torch.tensor(x, requires_grad=True)
    for weight, window in zip(grad_output, sliding_window_view(np.arange(60), 5)[::2], strict=True):
        if len(cells := window[is_valid[window]]) >= 2:
            (formulas[op](leaf[cells]) * weight).backward()
    assert_close(ndpool.pool_backward(x, grad_output, spec), leaf.grad.numpy(), scale=100)


@pytest.mark.parametrize("keywords", [{"missing": 0}, {"min_count": 1}], ids=str)
def test_a_shape_stands_for_the_input_only_with_indices(keywords):
    with pytest.raises(TypeError, match="depends on the input's values"):
        ndpool.pool_backward((4,), np.ones(2), Spec("sum", (2,), **keywords))
    spec, indices = Spec("max", (2,), **keywords), np.array([1, -1])
    assert ndpool.pool_backward((4,), np.ones(2), spec, indices=indices).tolist() == [0, 1, 0, 0]


@each_op
@pytest.mark.parametrize("window", [((3, 3), 2, 4), ((9, 15), 1, 1)], ids=str)
def test_streams(rng, op, window):
    x = with_holes(rng, (12, 90))
    stream = ndpool.Stream(spec_of(op, *window, missing=NAN, min_count=2, fill_value=-1), 1)
    parts = [*map(stream.push, np.split(x, [1, 2, 9, 50], axis=1)), stream.flush()]
    assert_close(np.hstack(parts), reduced(op, masked_windows(x, NAN, *window), 2, -1))


@each_op
@pytest.mark.parametrize(
    ("window", "min_count"), [(((3, 3), 2, 4), 2), (((40, 40), 40, 0), 720)], ids=["halos", "split"]
)
def test_dask(rng, op, window, min_count):
    x = with_holes(rng, (40, 80))
    spec = spec_of(op, *window, missing=NAN, min_count=min_count)
    lazy = pickle.loads(pickle.dumps(ndpool.pool(da.from_array(x, chunks=(7, 4)), spec)))
    expected = reduced(op, masked_windows(x, NAN, *window), min_count, NAN)
    assert 0 < np.isnan(expected).sum() < expected.size
    assert_close(lazy.compute(scheduler="synchronous"), expected)


def test_dask_names_follow_the_values():
    x = da.ones(4, chunks=2)
    fills = [float("nan"), -np.float32("nan"), 0.0, -0.0, 2**63, 2**63 + 1]
    names = [ndpool.avg_pool(x, (2,), min_count=3, fill_value=each).name for each in fills]
    assert names[0] == names[1]
    assert len(set(names)) == len(names) - 1


def test_spellings_of_a_value_are_one_spec():
    for spellings in (
        [NAN, -NAN, np.float32(NAN), BFLOAT16.type(NAN)],
        [1, 1.0, True, np.uint8(1)],
    ):
        assert len({Spec("max", 2, missing=each) for each in spellings}) == 1


@pytest.mark.parametrize(
    ("dtype", "keywords", "kind", "text"),
    [
        ("uint8", {"missing": 256}, ValueError, "missing is 256, which uint8 cannot hold"),
        ("uint64", {"missing": -1}, ValueError, "missing is -1, which uint64"),
        ("int64", {"missing": 2**63}, ValueError, f"missing is {2**63}, which int64"),
        ("int16", {"missing": 0.5}, ValueError, "missing is 0.5, which int16"),
        ("float16", {"missing": 1e20}, ValueError, "which float16 cannot hold"),
        ("int16", {"missing": 0, "fill_value": NAN}, ValueError, "fill_value is nan, which int16"),
        ("float64", {"missing": 2**64}, ValueError, "overflows 64 bits"),
        ("float64", {"missing": -(2**63) - 1}, ValueError, "overflows 64 bits"),
        ("float64", {"missing": "nan"}, TypeError, "missing is 'nan'; use one real number"),
        ("float64", {"missing": np.zeros(2)}, TypeError, "use one real number"),
        ("float64", {"fill_value": np.complex64(1)}, TypeError, "fill_value is"),
        ("float64", {"min_count": -1}, ValueError, "min_count is -1; it must be at least 0"),
        ("float64", {"min_count": 0.5}, TypeError, "min_count is 0.5; use an int"),
        ("float64", {"missing": 0, "divisor_override": 2}, ValueError, "divisor_override is 2"),
    ],
    ids=str,
)
def test_bad_input_is_refused_and_nothing_is_written(dtype, keywords, kind, text):
    out = np.full(2, 7, dtype)
    with pytest.raises(kind, match=text):
        ndpool.avg_pool(np.ones(4, dtype), (2,), out=out, **keywords)
    assert out.tolist() == [7, 7]


@pytest.mark.parametrize("memory", ["1G", "16K"])
@pytest.mark.parametrize("missing", ["nan", "-inf", "-9999", "-.5", "-1e30"])
@pytest.mark.parametrize(("side", "min_count"), [(3, 3), (60, 1700)])
def test_the_command(command, rng, memory, missing, side, min_count):
    x = with_holes(rng, (60, 120), float(missing))
    np.save("in.npy", x)
    command.succeeds(
        f"run in.npy out.npy --op avg --kernel {side},{side} --memory {memory} "
        f"--missing {missing} --min-count {min_count} --fill-value -7"
    )
    expected = reduced(
        "avg", masked_windows(x, float(missing), (side, side), side, 0), min_count, -7
    )
    assert 0 < (expected == -7).sum() < expected.size
    assert_close(np.load("out.npy"), expected)


def test_the_command_keeps_64_bits(command):
    x = np.array([2**64 - 1, 2**64 - 2, 2**64 - 1, 2**64 - 1], np.uint64)
    np.save("in.npy", x)
    command.succeeds(f"run in.npy out.npy --kernel 2 --missing {2**64 - 1}")
    assert_same(np.load("out.npy"), x[1:3])


def test_a_burn_config_takes_a_missing_value(command):
    config = Path(__file__).parents[1] / "data/burn/config/adaptive_avg_pool1d.json"
    np.save("in.npy", np.tile([2.0, NAN], (1, 1, 500)))
    command.succeeds(
        f"run in.npy out.npy --config {config} --layer AdaptiveAvgPool1dConfig --missing nan"
    )
    assert set(np.load("out.npy").flat) == {2}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--op blend --blend 0.5 --missing 255", np.uint8([7, 255, 5])),
        ("--op blend --blend 0.5 --missing 255 --min-count 2 --fill-value 9", np.uint8([7, 9, 9])),
        ("--op blend --blend 0.5 --missing nan --min-count 5", np.uint8([0, 0, 0])),
        ("--op blend --blend 0.5 --min-count 5", np.uint8([0, 0, 0])),
        ("--op lp --p 1 --missing 255 --fill-value nan", np.float32([12, NAN, 5])),
    ],
)
def test_ops_that_take_an_image_as_floats(command, options, expected):
    pixels = np.full((2, 6), 255, np.uint8)
    pixels[0, :2], pixels[1, 5] = (4, 8), 5
    Image.fromarray(pixels).save("in.png")
    command.succeeds(f"run in.png out.npy --kernel 2 {options}")
    assert_same(np.load("out.npy")[0], expected)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ("--missing none", "'none' is not a number"),
        ("--missing 1e999", "'1e999' is not a number"),
        ("--min-count -1", "min_count is -1"),
        ("--missing -1", "missing is -1, which uint8 cannot hold"),
        ("--op lp --missing 0.5", "missing is 0.5, which uint8 cannot hold"),
        ("--op blend --blend 0.5 --missing 256", "missing is 256, which uint8 cannot hold"),
        ("--op blend --blend 0.5 --missing 0 --fill-value nan", "fill_value is nan, which uint8"),
    ],
)
def test_bad_lines(command, options, text):
    Image.new("L", (4, 4)).save("in.png")
    command.fails(f"run in.png out.png --kernel 2 {options}", text)


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize(
    ("dtype", "stored", "options", "expected"),
    [
        ("int16", 7, "--op sum --missing 7", [NAN, 4]),
        ("int16", 7, "--op avg --dtype float32 --missing 7 --fill-value -0.1", [NAN, 2]),
        ("float32", 0.1, "--op var --missing 0.1 --fill-value -1", [NAN, 1]),
        ("float32", NAN, "--op min --missing nan --fill-value -1", [NAN, 1]),
        ("int16", 7, "--op max --missing 3 --fill-value -1", [NAN, 1]),
        ("int16", 4, "--op sum --missing 4 --min-count 0", [0, 4]),
    ],
)
def test_xarray_finds_the_holes_in_zarr(command, zarr_format, dtype, stored, options, expected):
    values = np.full((2, 4), stored, dtype)
    values[0, 2:] = 1, 3
    encoding = {"v": {"_FillValue": values[0, 0]}}
    source = xarray.Dataset({"v": (("y", "x"), values)})
    source.to_zarr("in.zarr", zarr_format=zarr_format, encoding=encoding, consolidated=False)
    zarr.create_group("out", zarr_format=zarr_format)
    command.succeeds(f"run in.zarr/v out/v.zarr --kernel 2,2 {options}")
    read = xarray.open_zarr("out", consolidated=False)["v.zarr"].values[0]
    np.testing.assert_array_equal(read, expected)


@pytest.mark.parametrize("attribute", ["text", [1, 2], 2**70])
def test_a_fill_value_that_no_cell_can_equal_is_dropped(command, attribute):
    zarr.create_array("in.zarr", data=np.ones(4, np.int16), attributes={"_FillValue": attribute})
    command.succeeds("run in.zarr out.zarr --kernel 2 --missing 0")
    assert not zarr.open_array("out.zarr").attrs


def test_explain(command):
    line = "explain --op avg --kernel 2 --padding 3 --shape 1,1,4 --missing nan --min-count 2"
    facts = json.loads(command.succeeds(f"{line} --json"))
    assert facts["op"] == "avg, with missing = nan, min_count = 2"
    assert facts["divisor"] == "the window's valid cells"
    assert {each["divisor"] for each in facts["axes"][0]["examples"][0]["windows"]} == {None}
    assert "unless they are nan; a window with fewer than 2 is allowed" in command.succeeds(line)
