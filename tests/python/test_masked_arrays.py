"""NumPy's masked arrays, in and out."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
import torch

import ndpool
from definitions import STATISTICS, pooled, spec_of, streamed
from helpers import DTYPES, assert_close, assert_same
from ndpool import Spec, _masked

WINDOW = ((3, 2), 2, 2)


def with_holes(rng, shape=(2, 9, 14)):
    """The masked cells hold NaN, which would show in any result that they reached."""
    return np.ma.masked_invalid(
        np.where(rng.random(shape) < 0.5, np.nan, rng.integers(0, 6, shape))
    )


def assert_equal_where_unmasked(actual, expected):
    assert isinstance(actual, np.ma.MaskedArray)
    assert_same(actual.mask, np.ma.getmaskarray(expected))
    assert_close(actual.filled(0), expected.filled(0), scale=10)


def whole(x, spec, monkeypatch, **masks):
    return ndpool.pool(x, spec, **masks)


def tiled(x, spec, monkeypatch, **masks):
    monkeypatch.setattr(_masked, "_TILE_BYTES", 1000)
    return ndpool.pool(x, spec, **masks)


def in_a_stream(x, spec, monkeypatch, **masks):
    return streamed(ndpool.Stream(spec, -1), [1, 1, 6], x, **masks)


def chunked(x, spec, monkeypatch, **masks):
    lazy = ndpool.pool(da.from_array(x, chunks=4, asarray=False), spec, **masks)
    return lazy.compute(scheduler="synchronous")


each_way = pytest.mark.parametrize("pool", [whole, tiled, in_a_stream, chunked])


@each_way
@pytest.mark.parametrize("op", STATISTICS)
def test_against_numpy(rng, monkeypatch, pool, op):
    x = with_holes(rng)
    expected = pooled(op, x.data, WINDOW, where=~x.mask)
    assert_equal_where_unmasked(pool(x, spec_of(op, *WINDOW), monkeypatch), expected)


@each_way
@pytest.mark.parametrize("min_count", [1, 3])
@pytest.mark.parametrize("pad_mode", [("wrap", "constant"), (None, "reflect")], ids=str)
@pytest.mark.parametrize("has_weights", [False, True])
def test_the_mask_combines_with_the_other_rules(
    rng, monkeypatch, pool, min_count, pad_mode, has_weights
):
    x, masks = with_holes(rng), {"where": rng.random((9, 1)) < 0.8}
    if has_weights:
        masks["weights"] = rng.integers(0, 2, 14)
    keywords = {"min_count": min_count, "pad_mode": pad_mode}
    # The fill value is also an ordinary result.
    result = pool(x, Spec("avg", *WINDOW, missing=3, **keywords), monkeypatch, **masks)
    masks["where"] = masks["where"] & ~x.mask & (x.data != 3)
    assert_equal_where_unmasked(result, pooled("avg", x.data, WINDOW, **masks, **keywords))
    assert set(result.data[result.mask]) == {3}


@each_way
@pytest.mark.parametrize("op", ["avg", "median"])
def test_global_windows(rng, monkeypatch, pool, op):
    x = with_holes(rng, (3, 300, 2))
    x[1] = np.ma.masked
    expected = {"avg": np.ma.mean, "median": np.ma.median}[op](x, axis=1, keepdims=True)
    assert_equal_where_unmasked(pool(x, Spec(op, output_size=1, axes=1), monkeypatch), expected)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_type(dtype):
    x = np.ma.MaskedArray(np.array([0, 1, 1, 1]).astype(dtype), [0, 1, 1, 1])
    values, indices = ndpool.max_pool(x, (2,), return_indices=True)
    assert (values.dtype, values.data[0], values.mask.tolist()) == (dtype, 0, [False, True])
    assert (type(indices), indices.tolist()) == (np.ndarray, [0, -1])


def test_only_a_fill_value_is_masked():
    x = np.ma.MaskedArray([np.nan, 1, 2, 3], [0, 0, 1, 1], fill_value=-5)
    assert_same(ndpool.sum_pool(x, (2,)).filled(), np.array([np.nan, -5]))
    assert_same(ndpool.sum_pool(x, (2,), min_count=0).filled(), np.array([np.nan, 0]))
    assert ndpool.sum_pool(x, (2,), missing=np.nan, min_count=2).tolist() == [None, None]
    assert ndpool.avg_pool(np.ma.asarray([2.0, 4.0]), (2,), padding=1).tolist() == [2, 4]


def test_a_large_arrays_mask_is_not_inverted_whole():
    x = np.ma.MaskedArray(np.ones((4000, 4000), np.float32), np.eye(4000, dtype=bool))
    tracemalloc.start()
    result = ndpool.sum_pool(x, (40, 40))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same(result.filled(), 1600 - 40 * np.eye(100, dtype=np.float32))
    assert peak < x.size / 2


def test_out_must_be_masked_too():
    x, out = np.ma.masked_greater([1, 2, 7, 8], 5), np.ma.masked_all(2, int).harden_mask()
    assert ndpool.max_pool(x, (2,), out=out) is out
    assert (out.tolist(), out.hardmask) == ([2, None], True)
    with pytest.raises(TypeError, match="out is not"):
        ndpool.max_pool(x, (2,), out=out.data)
    with pytest.raises(TypeError, match="out is a masked array"):
        ndpool.max_pool(x.data, (2,), out=out)
    with pytest.raises(TypeError, match=r"pass out\[1\]\.data"):
        ndpool.max_pool(x, (2,), return_indices=True, out=(out, out.copy()))
    with pytest.raises(TypeError, match="out is a list"):
        ndpool.max_pool(x, (2,), return_indices=True, out=[out, np.empty(2, int)])


@pytest.mark.parametrize("pool", [whole, tiled, chunked])
@pytest.mark.parametrize("dtype", ["=i2", ">i2"])
def test_the_inputs_fill_value_is_kept(monkeypatch, pool, dtype):
    x = np.ma.masked_equal(np.tile([-9, -9, 3, -9], 200).astype(dtype), -9)
    assert pool(x, Spec("max", (2,)), monkeypatch).filled().tolist() == [-9, 3] * 200


def test_the_fill_value_is_kept_through_two_lazy_poolings_and_in_a_gradient():
    x, spec = np.array([-9.0, -9, -9, -9, 3, -9, 4, 5]), Spec("max", (2,))
    lazy = da.ma.masked_array(da.from_array(x, chunks=4), x == -9, fill_value=-9)
    assert ndpool.pool(ndpool.pool(lazy, spec), spec).compute().filled().tolist() == [-9, 5]
    assert ndpool.pool_backward(np.ma.masked_equal(x, -9), np.ones(4), spec).fill_value == -9


@pytest.mark.parametrize("pool", [whole, tiled, chunked])
@pytest.mark.parametrize("shape", [(), (14,)])
def test_weights_may_be_a_bfloat16_tensor(rng, monkeypatch, pool, shape):
    x, spec = with_holes(rng), Spec("avg", *WINDOW)
    weights = torch.tensor(rng.integers(1, 9, shape), dtype=torch.bfloat16)
    expected = ndpool.pool(x, spec, weights=weights.float().numpy())
    assert_equal_where_unmasked(pool(x, spec, monkeypatch, weights=weights), expected)


@pytest.mark.parametrize("name", ["missing", "fill_value", "pad_value"])
def test_the_masked_constant_is_not_taken_for_zero(name):
    with pytest.raises(TypeError, match=f"{name} is masked"):
        ndpool.max_pool(np.ones(4), (2,), pad_mode="constant", **{name: np.ma.masked})
    assert getattr(Spec("max", 2, pad_mode="constant", **{name: np.ma.asarray(3)}), name) == 3


def test_an_array_with_fields_is_refused():
    with pytest.raises(TypeError, match=r"pool one, as x\['rain'\]"):
        ndpool.max_pool(np.ma.zeros(4, [("rain", "f4"), ("wind", "f4")]), (2,))


def test_the_gradient_has_the_inputs_mask():
    x, spec = np.ma.masked_greater([1.0, 2, 3, 9, 9, 9], 5), Spec("avg", (2,))
    gradient = ndpool.pool_backward(x, np.ones_like(ndpool.pool(x, spec)), spec)
    assert gradient.tolist() == [0.5, 0.5, 1, None, None, None]


def test_a_streams_first_chunk_says_whether_results_are_masked():
    stream, masked = ndpool.Stream(Spec("sum", (2,)), 0), np.ma.masked_all(3)
    assert stream.push(masked).tolist() == [None]
    assert (stream.outputs_for(1), stream.latency) == (1, 1)
    with pytest.raises(ValueError, match="does not broadcast"):
        stream.push(masked, where=np.ones(2, bool))
    assert stream.push(np.ones(3)).tolist() == [1, 2]
    stream.reset()
    assert type(stream.push(np.ones(2))) is np.ndarray
    with pytest.raises(TypeError, match="first chunk was not"):
        stream.push(masked)
