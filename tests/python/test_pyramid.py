"""`ndpool.pyramid`. test_cli_pyramid.py has the command."""

import dask.array as da
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import ndpool
from helpers import DTYPES, assert_close, assert_same
from ndpool import Spec, _core
from problems import examples

OPS = {
    **{op: {} for op in ("max", "min", "avg", "sum", "mode")},
    "lp": {"p": 3, "dtype": "float64"},
    "var": {"ddof": 1},
    "std": {},
    "median": {"dtype": "float32"},
    "quantile": {"q": 0.3, "method": "lower"},
    "blend": {"blend": 0.25},
}


def directly(x, factors, level, op, axes, where=None, weights=None, **keywords):
    sides = tuple(factor**level for factor in factors)
    padding = [(0, -x.shape[axis] % side) for axis, side in zip(axes, sides, strict=True)]
    spec = Spec(op, sides, padding=padding, axes=axes, count_include_pad=False, **keywords)
    return ndpool.pool(x, spec, where=where, weights=weights)


def assert_equivalent(actual, expected):
    """Only the last bits of a float may differ."""
    if actual.dtype.kind in "iub":
        assert_same(actual, expected)
    else:
        assert actual.dtype == expected.dtype
        assert_close(actual, expected.astype(np.float64))


@examples(600)
@given(st.data())
def test_each_level_is_the_input_pooled_directly(data):
    draw = data.draw
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    rank = draw(st.integers(1, 4))
    shape = (
        rng.integers(1, [0, 70_000, 700, 70, 20][rank], rank) // draw(st.sampled_from([1, 9])) + 1
    )
    op, dtype = draw(st.sampled_from(list(OPS))), draw(st.sampled_from(DTYPES))
    is_float = dtype.kind not in "iub"
    if (op == "blend" and not is_float) or (op in ("avg", "quantile") and dtype.kind == "b"):
        dtype = np.dtype("float32")
    x = rng.integers(0, 2 if dtype.kind == "b" else 100, shape).astype(dtype)
    x = x.transpose(rng.permutation(rank))[:: draw(st.sampled_from([1, 1, -1]))]
    axes = tuple(rng.permutation(rank)[: draw(st.integers(1, rank))])
    factors = tuple(draw(st.sampled_from([1, 2, 2, 2, 3, 5])) for _ in axes)
    keywords = OPS[op] | draw(
        st.sampled_from(
            [
                *[{}] * 3,
                {"missing": 1},
                {"missing": np.nan, "min_count": 3, "fill_value": 1},
                {"where": rng.random(x.shape[-1]) < 0.6},
                {"weights": rng.random(x.shape)} if op == "avg" and is_float else {},
            ]
        )
    )
    if keywords.get("missing", 0) != keywords.get("missing", 0) and dtype.kind == "f":
        x[x < 30] = np.nan
    count = draw(st.integers(1, 9 if rank < 3 and op not in ("mode", "median", "quantile") else 4))
    levels = ndpool.pyramid(x, factors, count, op, axes=axes, **keywords)
    assert len(levels) == count
    for number, level in enumerate(levels, 1):
        assert_equivalent(level, directly(x, factors, number, op, axes, **keywords))


def test_no_level_inherits_the_rounding_of_another(rng):
    # No block of the first level holds more than 4 counts, so each rounds to 0.
    counts = (rng.random((64, 64, 64)) < 0.1).astype(np.uint16)
    exact = ndpool.pyramid(counts, 2, 4, dtype="float64")
    assert_same(exact[3], counts.reshape(4, 16, 4, 16, 4, 16).mean(axis=(1, 3, 5)))
    halves = np.array([0, 1, 0, 1, 1, 2, 1, 0], np.uint8)
    assert [level.tolist() for level in ndpool.pyramid(halves, 2, 3)] == [[0, 0, 2, 0], [0, 1], [1]]


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32", "uint64"])
def test_the_largest_values_do_not_overflow(dtype):
    most = np.iinfo(dtype).max
    for levels in (2, 4, 10):
        for level in ndpool.pyramid(np.full((1000, 1030), most, dtype), 2, levels):
            assert (level == most).all()


def test_many_channels_and_any_number_of_threads(rng):
    x = rng.random((90, 70, 300), np.float32)
    ndpool.set_num_threads(1)
    alone = ndpool.pyramid(x, 2, 7, axes=(0, 1))
    ndpool.set_num_threads(3)
    for number, level in enumerate(ndpool.pyramid(x, 2, 7, axes=(0, 1))):
        assert_same(level, alone[number])
        assert_equivalent(level, directly(x, (2, 2), number + 1, "avg", (0, 1)))


def test_other_kinds_of_array(rng):
    x = rng.integers(0, 9, (10, 13)).astype(np.int16)
    expected = ndpool.pyramid(x, 2, 2)[1]
    assert_same(ndpool.pyramid(torch.from_numpy(x), 2, 2)[1].numpy(), expected)
    assert_same(ndpool.pyramid(da.from_array(x, (3, 5)), 2, 2)[1].compute(), expected)
    assert_same(ndpool.pyramid(x.astype(">i2"), 2, 2)[1], expected)
    masked = ndpool.pyramid(np.ma.masked_equal([7, 7, 1, 7], 7), 2, 2)
    assert [level.tolist() for level in masked] == [[None, 1], [1]]
    assert ndpool.pyramid(np.zeros((0, 8)), 2, 2, axes=1)[1].shape == (0, 2)


def test_what_numpy_can_view_is_read_once():
    reads = []

    class Column:
        def __array__(self, dtype=None, copy=None):
            reads.append(self)
            return np.arange(8.0)

    assert ndpool.pyramid(Column(), 2, 3, where=[True] * 7 + [False])[-1].tolist() == [3]
    assert len(reads) == 1


@pytest.mark.parametrize(
    ("arguments", "keywords", "text"),
    [
        ((0, 2), {}, "factor is 0"),
        (((2,), 2), {}, r"factor is \(2,\) but the pooled axes are \(0, 1\)"),
        ((2.0, 2), {}, "factor is 2.0"),
        ((2, 0), {}, "levels is 0"),
        ((2, 1000), {}, "levels is 1000"),
        ((2, 1.5), {}, "levels is 1.5"),
        ((2, 2, "mean"), {}, "op is 'mean'"),
        ((2, 2, "lp"), {}, "does not take uint8"),
        ((2, 2), {"axes": 2}, "axes is"),
        ((2, 2), {"missing": -1}, "missing is -1"),
        ((2, 2), {"where": np.ones(3, bool)}, "does not broadcast"),
    ],
)
def test_bad_arguments(arguments, keywords, text):
    with pytest.raises((TypeError, ValueError), match=text):
        ndpool.pyramid(np.zeros((4, 4), np.uint8), *arguments, **keywords)


@pytest.mark.parametrize(("begin", "length"), [(2, 4), (0, 6), (8, 4), (-4, 4)])
def test_a_tile_must_be_made_of_whole_blocks(begin, length):
    tiles = _core.Pyramid(Spec("avg", (2,)), 3, 2, np.zeros(0), (10,), None, None)
    with pytest.raises(ValueError, match="whole blocks"):
        tiles.pool(np.zeros(length), None, None, (begin,), 0)
