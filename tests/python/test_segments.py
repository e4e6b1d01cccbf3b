"""`segment_pool` as a Python function. The engine's tests hold it to the oracle."""

import numpy as np
import pandas as pd
import pytest
import torch

import ndpool
from helpers import LAYOUTS, assert_close, assert_same
from ndpool import Spec, segment_pool, segment_pool_backward

OPS = {
    **{op: {} for op in ("max", "min", "avg", "sum", "median", "mode")},
    "lp": {"p": 3},
    "blend": {"blend": 0.25},
    "var": {},
    "std": {},
    "quantile": {"q": 0.3},
}


def bounds_of(kind, length, rng):
    if kind == "partition":
        offsets = np.sort(rng.integers(0, length + 1, 30))
        return offsets[:-1], offsets[1:]
    if kind == "rolling":
        starts = np.arange(0, length, length // 40)
        return starts, np.minimum(starts + length // 2, length)
    starts, ends = np.sort(rng.integers(0, length + 1, (2, 30)), axis=0)
    return starts, np.where(rng.random(30) < 0.2, starts, ends)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", ["partition", "rolling", "anywhere"])
@pytest.mark.parametrize("op", OPS)
def test_a_segment_is_pooled_as_a_whole_axis_is(op, kind, layout):
    rng = np.random.default_rng(0)
    x = LAYOUTS[layout](rng.standard_normal((2, 5, 3000)))
    x[rng.random(x.shape) < 0.1] = np.nan
    starts, ends = bounds_of(kind, 3000, rng)
    keywords = {**OPS[op], "missing": np.nan, "fill_value": -7}
    whole = Spec(op, output_size=(1,), **keywords)
    parts = [x[..., start:end] for start, end in zip(starts, ends, strict=True)]
    result = segment_pool(x, op, starts, ends, axis=-1, **keywords)
    assert_close(result, np.concatenate([ndpool.pool(part, whole) for part in parts], -1), 100)
    if op == "mode":
        return
    grad = rng.standard_normal(result.shape)
    expected = np.zeros_like(x)
    for i, part in enumerate(parts):
        expected[..., starts[i] : ends[i]] += ndpool.pool_backward(part, grad[..., [i]], whole)
    actual = segment_pool_backward(x, grad, op, starts, ends, axis=-1, **keywords)
    assert_close(actual, expected, 100)


@pytest.mark.parametrize(("op", "mode"), [("avg", "mean"), ("sum", "sum"), ("max", "max")])
def test_offsets_give_what_embedding_bag_does(op, mode):
    x = torch.randn(500, 70, generator=torch.Generator().manual_seed(0), requires_grad=True)
    offsets = torch.tensor([0, 0, 1, 7, 7, 300, 500, 500])
    expected = torch.nn.functional.embedding_bag(
        torch.arange(500), x, offsets, mode=mode, include_last_offset=True
    )
    torch.testing.assert_close(segment_pool(x.detach(), op, offsets), expected)
    (gradient,) = torch.autograd.grad(expected, x, expected)
    actual = segment_pool_backward(x.detach(), expected.detach(), op, offsets)
    torch.testing.assert_close(actual, gradient)


@pytest.mark.parametrize(("op", "name"), [("avg", "mean"), ("max", "max"), ("median", "median")])
def test_a_rolling_window_by_time_is_that_of_pandas(op, name):
    rng = np.random.default_rng(0)
    times = np.datetime64("2026-01-01") + np.cumsum(rng.integers(1, 90, 5000)).astype("m8[s]")
    values = rng.standard_normal(5000)
    starts = np.searchsorted(times, times - np.timedelta64(3, "h"), side="right")
    expected = getattr(pd.Series(values, times).rolling("3h"), name)()
    assert_close(segment_pool(values, op, starts, np.arange(1, 5001)), expected, 10)


def test_indices_count_from_the_start_of_the_axis():
    x = np.array([[3, 9, 9, 1], [5, 4, 8, 8]], np.uint8)
    values, indices = segment_pool(
        x, "max", [1, 2, 3], [4, 2, 4], axis=1, return_indices=True, index_dtype="int32"
    )
    assert_same(values, np.array([[9, 0, 1], [8, 0, 8]], np.uint8))
    assert_same(indices, np.array([[1, -1, 3], [2, -1, 3]], np.int32))


def test_weights_where_and_dtype_combine():
    x = np.array([1, 2, 4, 100], np.int16)
    result = segment_pool(
        x, "avg", [0, 3, 4], where=x < 50, weights=[1, 1, 2, 1], dtype="float32", fill_value=None
    )
    assert_same(result, np.array([2.75, np.nan], np.float32))


def test_a_masked_array_is_masked_where_a_segment_has_no_valid_cell():
    x = np.ma.masked_greater([1.0, 9.0, 3.0, 8.0], 5)
    assert segment_pool(x, "avg", [0, 3, 3, 4]).tolist() == [2, None, None]
    gradient = segment_pool_backward(x, np.ones(3), "avg", [0, 3, 3, 4])
    assert gradient.tolist() == [0.5, None, 0.5, None]


@pytest.mark.parametrize("dtype", ["int8", "uint16", ">i4", "uint64"])
def test_bounds_may_have_any_integer_type_and_stride(dtype):
    offsets = np.array([4, 9, 1, 9, 0], dtype)[::-2]
    assert segment_pool(np.arange(4), "sum", offsets).tolist() == [0, 6]


def test_there_may_be_no_segments_or_no_cells():
    assert segment_pool(np.ones((4, 2)), "max", [], []).shape == (0, 2)
    assert segment_pool(np.ones((0, 2)), "var", [0, 0], fill_value=5).tolist() == [[5, 5]]
    assert segment_pool_backward((2,), np.ones(0), "sum", [1]).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "words"),
    [
        (("avg", [0, -1]), {}, ValueError, r"starts\[1\] is -1; it must be from 0 to 4"),
        (("avg", [0, 5]), {}, ValueError, r"starts\[1\] is 5; it must be from 0 to 4"),
        (("avg", [3, 2]), {}, ValueError, r"starts\[1\] is 2, but the offset before it is 3"),
        (("avg", [3], [2]), {}, ValueError, r"ends\[0\] is 2, but starts\[0\] is 3"),
        (("avg", [0], np.array([2**63], np.uint64)), {}, ValueError, "is 9223372036854775808"),
        (("avg", [0.0, np.nan]), {}, TypeError, "starts has type float64"),
        (("avg", [[0, 1]]), {}, ValueError, r"starts has shape \(1, 2\)"),
        (("avg", [0], [1, 2]), {}, ValueError, "ends has 2 entries but starts has 1"),
        (("avg", []), {}, ValueError, "starts is empty"),
        (("avg", None), {}, TypeError, "starts"),
        (("area", [0, 1]), {}, ValueError, "op is area"),
        (("avg", [0, 1]), {"axis": 1}, ValueError, "is .1.* but the input has 1 axes"),
        (("avg", [0, 1]), {"axis": (0,)}, TypeError, r"axis is \(0,\)"),
        (("avg", [0, 1]), {"kernel": 2}, TypeError, "kernel is given"),
        (("avg", [0, 1]), {"divisor_override": 2}, ValueError, "divides by its cells"),
        (("avg", [0, 1]), {"return_indices": True}, ValueError, "indices"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(arguments, keywords, error, words):
    out = np.full(1, 7.0)
    with pytest.raises(error, match=words):
        segment_pool(np.ones(4), *arguments, out=out, **keywords)
    assert out.tolist() == [7]


def test_a_gradient_that_needs_the_values_refuses_a_shape():
    with pytest.raises(TypeError, match="depends on the input's values"):
        segment_pool_backward((4,), np.ones(1), "max", [0, 4])
